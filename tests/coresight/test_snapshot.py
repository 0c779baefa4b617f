"""Arm's snapshot folders."""
from captures import BASE, NOISE, NOP, RET, CaptureTest, Etm4, frames, words

TRACE = Etm4.START + Etm4.context(BASE, el=1) + Etm4.atoms("E")
FILES = {
    "snapshot.ini": "[snapshot]\nversion=1.0\n[device_list]\na=big.ini\nb=little.ini\n"
                    "c=etm0.ini\nd=etm1.ini\n[trace]\nmetadata=trace.ini\n",
    "big.ini": "[device]\nname=big\nclass=core\ntype=Cortex-A57\n[regs]\nPC(size:64)=0\n"
               "[dump]\nfile=dumps/code.bin\naddress=0x1000\n",
    "little.ini": "[device]\nname=little\nclass=core\ntype=Cortex-A53\n"
                  "[dump]\nfile=dumps/code.bin\naddress=4096\noffset=4\nlength=8\n",
    "etm0.ini": "[device]\nname=etm0\nclass=trace_source\ntype=ETM4\n"
                "[regs]\nTRCTRACEIDR(id:0x10)=0x10\n",
    "etm1.ini": "[device]\nname=etm1\nclass=trace_source\ntype=ETM4.2\n[regs]\nTRCTRACEIDR=18\n",
    "trace.ini": "[trace_buffers]\nbuffers=first,\n[first]\nname=ETB\nfile=etb.bin\n"
                 "format=coresight\n[source_buffers]\netm0=ETB\netm1=ETB\nabsent=ETB\n"
                 "[core_trace_sources]\nbig=etm0\nlittle=etm1\n",
    "etb.bin": frames((18, TRACE), (16, TRACE)),
    "dumps/code.bin": words(NOP, NOP, RET),
}
EXPECTED = ["range 1000-100c E", "range 1000-1008 E"]


class Snapshot(CaptureTest):
    def snapshot(self, name=None, old="", new=""):
        for each, content in FILES.items():
            self.write(f"snapshot/{each}", content.replace(old, new) if each == name else content)
        return self.scratch / "snapshot"

    def test_each_core_sees_its_own_dumps(self):
        folder = self.snapshot()
        self.assertEqual(self.flow(folder), EXPECTED)
        self.assertEqual(self.flow(folder / "snapshot.ini"), EXPECTED)
        self.assertEqual(self.warnings(folder), "")
        self.assertRegex(self.unspool("info", folder).stdout, "\n18 .* ETMv4 of little in ETB\n")

    def test_files_as_editors_leave_them(self):
        changes = (("\n", "\r\n"), ("\n", " ; why\n"), ("\n", "\n  # why\n\t"), ("=", " = "),
                   ("[device]", "\ufeff[Device]"), ("dumps/", "dumps\\"),
                   ("dumps/", "./" * 200 + "dumps/"), ("dumps/code.bin", '"dumps/code.bin"'))
        for old, new in changes:
            self.assertEqual(self.flow(self.snapshot("little.ini", old, new)), EXPECTED, new)
        self.assertEqual(self.flow(self.snapshot("trace.ini", "little=", "LITTLE=")), EXPECTED)

    def test_a_dump_serves_only_its_space(self):
        secure = "[dump]\nfile=dumps/code.bin\naddress=0x1000\noffset=8\nspace={}\n[dump]"
        for space, first in (("EL1S", EXPECTED[0]), ("EL2", EXPECTED[0]),
                             ("EL1N", "range 1000-1004 E"), ("N", "range 1000-1004 E")):
            self.assertEqual(self.flow(self.snapshot("big.ini", "[dump]", secure.format(space)))[0],
                             first)

    def test_buffers_come_in_order_and_may_lack_frames(self):
        folder = self.snapshot("trace.ini", "first,\n", "raw, first\n[raw]\nname=../TRBE\n"
                               "file=trbe.bin\nformat=source_data\n")
        self.write("snapshot/trbe.bin", TRACE)
        trace = folder / "trace.ini"
        trace.write_text(trace.read_text().replace("etm1=ETB", "etm1=../TRBE"))
        self.assertEqual(self.flow(folder), EXPECTED[::-1])
        self.unspool("deformat", "-o", self.scratch / "out", folder)
        self.assertEqual(sorted(path.name for path in (self.scratch / "out").iterdir()),
                         [".._TRBE-18.bin", "ETB-16.bin", "ETB-18.bin"])

    def test_cores_that_share_an_id_are_told_apart(self):
        folder = self.snapshot("etm1.ini", "=18", "=16")
        self.write("snapshot/etb.bin", frames((16, TRACE)))
        self.write("snapshot/trace.ini", FILES["trace.ini"].replace("etm1=ETB", "etm1=ETF").replace(
            "first,\n", "first, other\n[other]\nname=ETF\nfile=etb.bin\nformat=coresight\n"))
        for cpu in (0, 1):
            self.assertEqual(self.flow(folder, f"--where=cpu_id == {cpu}"), [EXPECTED[cpu]])

    def test_a_gap_names_its_core(self):
        folder = self.snapshot("etm1.ini", "=18", "=18")
        self.write("snapshot/etb.bin", frames((16, TRACE), (18, TRACE + Etm4.OVERFLOW)))
        self.assertEqual(self.lines("sql", "--format=csv", "SELECT cpu, stream FROM coverage_gaps",
                                    folder)[1:], ["1,18"])

    def test_a_missing_dump_is_not_sought_under_a_sysroot(self):
        message = self.warnings(self.snapshot("big.ini", "code.bin", "gone.bin\nlength=12"))
        self.assertIn("gone.bin", message)
        self.assertNotIn("--sysroot", message)

    def test_an_idle_core_is_no_cause_for_a_warning(self):
        folder = self.snapshot()
        self.write("snapshot/etb.bin", frames((18, Etm4.START), (16, TRACE)))
        self.assertEqual((self.flow(folder), self.warnings(folder)), (EXPECTED[:1], ""))

    def test_stale_memory_is_told_from_a_source_without_a_device(self):
        folder = self.snapshot()
        self.write("snapshot/etb.bin", FILES["etb.bin"] + frames((5, bytes(100))) + NOISE)
        self.assertEqual(self.flow(folder), EXPECTED)
        self.assertRegex(self.warnings(folder),
                         r"174 bytes have IDs at random.*\n.* for source 5 \(100 bytes\);")

    def test_options_override_it(self):
        self.assertEqual(self.flow("--reg=18:TRCIDR8=4", self.snapshot()), EXPECTED[:1])

    def test_what_is_left_out_is_named(self):
        cases = (("etm1.ini", "ETM4.2", "ETM9", "etm1 is left out: its type"),
                 ("etm1.ini", "=18", "=16", "another source of its buffer has its ID"),
                 ("etm1.ini", "TRCTRACEIDR", "OTHER", "no ID"),
                 ("trace.ini", "etm1=ETB", "etm1=ETF", "line 9 gives it the buffer 'ETF'"),
                 ("trace.ini", "etm1=ETB", "etn1=ETB", "etm1 is given no buffer, while line 9"),
                 ("little.ini", "=little", "=small", "small is given no source, while line 13"),
                 ("big.ini", "code.bin", "gone.bin", "this dump, which line 8 of big.ini"))
        for name, old, new, message in cases:
            self.assertIn(message, self.warnings(self.snapshot(name, old, new)))

    def test_errors_name_the_place_and_the_cause(self):
        cases = (("big.ini", "0x1000", "0x10zz", "big.ini:9:9: address is '0x10zz'"),
                 ("big.ini", "address=", "address ", "big.ini:9:1: expected"),
                 ("big.ini", "address=", "place=",
                  r"big.ini:7:1: section \[dump\] has no 'address'"),
                 ("big.ini", "[device]", "[\0d\0", "UTF-16"),
                 ("trace.ini", "=coresight", "=zip", "trace.ini:6:8: the format 'zip'"),
                 ("trace.ini", "[first]", "[other]", r"section \[first\] is missing"),
                 ("trace.ini", "etb.bin", "gone.bin", "gone.bin: cannot open"),
                 ("snapshot.ini", "1.0", "2.0", "version"),
                 ("snapshot.ini", "big.ini", "gone.ini", "gone.ini: cannot open"))
        for name, old, new, pattern in cases:
            self.assert_refused(pattern, self.snapshot(name, old, new), status=1)
