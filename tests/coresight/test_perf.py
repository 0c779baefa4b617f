"""perf.data files, made here in the layout that Linux defines."""
import json
import struct

from captures import BASE, BLR, NOP, RET, TWO_FUNCTIONS, CaptureTest, Etm4, frames, words

SAMPLE_TYPE = 1 << 1 | 1 << 2 | 1 << 7 | 1 << 16  # thread, time, CPU, event ID
RAW, TRUNCATED, OVERWRITE, PARTIAL, COLLISION = 0x100, 1, 2, 4, 8
NONE = 0xFFFFFFFF


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def sampled(kind, body, time, thread=0, cpu=0, misc=2):
    return record(kind, body + struct.pack("<IIQIIQ", thread, thread, time, cpu, 0, 1), misc)


def padded(text):
    return text.encode() + bytes(8 - len(text) % 8)


def metadata(*ids, version=1, configuration=0x41, architecture=None):
    body = struct.pack("<II3Q", 3, 0, version, 8 << 32 | len(ids), 0)
    for cpu, source in enumerate(ids):
        values = [configuration, source, 0x28000EA1, 0x4100F403, 0x1088, 0, 0xCC]
        values += [architecture] if architecture else []
        head = [0x5050505050505050 if architecture else 0x4040404040404040, cpu]
        values = head + [len(values)] * (version > 0) + values
        body += struct.pack(f"<{len(values)}Q", *values)
    return record(70, body)


def mapping(process, path, time, offset=0, protection=5, size=0x1000):
    body = struct.pack("<II3Q24xII", process, process, BASE, size, offset, protection, 2)
    return sampled(10, body + padded(path), time)


def fork(process, thread, parent, time):
    return sampled(7, struct.pack("<4IQ", process, parent, thread, parent, time), time)


def execute(process, time):
    return sampled(3, struct.pack("<II", process, process) + padded("new"), time, misc=1 << 13)


def aux(start, size, time, flags=RAW, **where):
    return sampled(11, struct.pack("<3Q", start, size, flags), time, **where)


def data(content, start=0, cpu=0, thread=0):
    content += b"\x08" * (-len(content) % 8)
    return record(71, struct.pack("<3Q4I", len(content), start, 0, 0, thread, cpu, 0)) + content


def span(content, time, start=0, flags=RAW, cpu=0):
    return aux(start, len(content), time, flags, cpu=cpu) + data(content, start, cpu)


ATTRIBUTE = struct.pack("<II5Q", 8, 64, 0, 1, SAMPLE_TYPE, 0, 1 << 18).ljust(64, b"\0")


def perf_file(*records, build_ids=b""):
    body = b"".join(records)
    start = 104 + 80
    header = b"PERFILE2" + struct.pack("<12Q", 104, 80, 104, 80, start, len(body), 0, 0,
                                       4 if build_ids else 0, 0, 0, 0)
    table = struct.pack("<2Q", start + len(body) + 16, len(build_ids))
    return header + ATTRIBUTE + bytes(16) + body + table + build_ids


def run_by(*threads):
    return Etm4.START + b"".join(Etm4.context(BASE, thread=thread) + Etm4.atoms("E")
                                 for thread in threads)


class Perf(CaptureTest):
    def setUp(self):
        super().setUp()
        for size in (1, 2, 3):
            self.write(f"root/bin/{size}", words(*[NOP] * (size - 1), RET))

    def arguments(self, content):
        return ["--sysroot", self.scratch / "root", self.write("perf.data", content)]

    def programs(self, *records, **options):
        """The source of each range, and which of the programs it is from."""
        return [(int(event["stream"]), event["fields"]["count"]) for event in
                self.events("--event=cs:range", *self.arguments(perf_file(*records)), **options)]

    def test_the_context_id_picks_the_process(self):
        for version in (0, 1, 2):
            self.assertEqual(self.programs(
                metadata(16, version=version), mapping(5, "/bin/1", 1), mapping(6, "/bin/2", 2),
                fork(6, 7, 6, 3), span(run_by(5, 7, 6), 9)), [(16, 1), (16, 2), (16, 2)])

    def test_a_stack_does_not_lead_from_one_span_into_the_next(self):
        self.write("root/bin/calls", words(BLR, NOP, RET))
        later = Etm4.START + Etm4.context(BASE + 8, thread=5) + Etm4.atoms("E")
        content = perf_file(metadata(16), mapping(5, "/bin/calls", 1), span(run_by(5), 5),
                            span(later, 9, start=1000))
        self.assertEqual([(row["source"], row["tid"], row["depth"], row["binary"]) for row in
                          self.rows("calls", "--table", "last", *self.arguments(content))],
                         [("16", "5", "0", "calls")])

    def test_the_vmid_may_hold_the_thread(self):
        trace = Etm4.START + Etm4.address(BASE, header=0x85) + b"\x70" + words(6) + Etm4.atoms("E")
        self.assertEqual(self.programs(
            metadata(1, configuration=0x8081, architecture=0x47705A13), mapping(5, "/bin/1", 1),
            mapping(6, "/bin/2", 2), span(trace, 9)), [(1, 2)])

    def test_mappings_change_with_time_whatever_the_order_of_the_records(self):
        trace = run_by(5, 6)
        self.assertEqual(self.programs(
            metadata(16), span(trace, 5), span(trace, 9, start=1000), mapping(5, "/bin/2", 6),
            execute(6, 7), mapping(6, "/bin/3", 8), mapping(5, "/bin/1", 1), fork(6, 6, 5, 2),
            mapping(5, "/bin/3", 3, protection=3)), [(16, 1), (16, 1), (16, 2), (16, 3)])

    def test_a_mapping_has_an_offset_and_hides_only_what_it_overlaps(self):
        self.assertEqual(self.programs(
            metadata(16), mapping(5, "/bin/3", 1), mapping(5, "/bin/3", 2, offset=4, size=4),
            span(run_by(5), 9)), [(16, 3)])
        self.assertEqual(self.programs(metadata(16), mapping(5, "/bin/3", 1, offset=4),
                                       span(run_by(5), 9)), [(16, 2)])

    def test_frames_mix_cpus_whose_ids_the_kernel_gives_out(self):
        ids = [sampled(21, struct.pack("<Q", source), 1, cpu=cpu)
               for cpu, source in ((0, 2), (1, 4))]
        buffer = frames((4, run_by(5)), (2, run_by(5)))
        self.assertEqual(self.programs(
            metadata(1 << 31, 1 << 31, version=2), mapping(5, "/bin/1", 1),
            span(buffer, 9, flags=0), *ids), [(2, 1), (4, 1)])

    def test_a_queue_for_a_thread_needs_no_context_id(self):
        trace = run_by(None)
        self.assertEqual(self.programs(
            metadata(16, configuration=1), mapping(5, "/bin/1", 1), mapping(6, "/bin/2", 1),
            aux(0, len(trace), 9, thread=6), data(trace, cpu=NONE, thread=6)), [(16, 2)])

    def test_a_span_may_be_in_two_pieces_or_be_named_by_its_end(self):
        trace = run_by(5)
        head = [metadata(16), mapping(5, "/bin/1", 1), data(trace[16:], 16), data(trace[:16])]
        self.assertEqual(self.programs(*head, aux(0, len(trace), 9)), [(16, 1)])
        self.assertEqual(self.programs(*head, aux(len(trace), len(trace), 9, RAW | OVERWRITE)),
                         [(16, 1)])

    def test_output_to_a_pipe(self):
        content = (b"PERFILE2" + struct.pack("<Q", 16)
                   + record(64, ATTRIBUTE + struct.pack("<Q", 1))
                   + metadata(16) + mapping(5, "/bin/2", 1) + span(run_by(5), 9))
        self.assertEqual(self.flow(*self.arguments(content)), ["range 1000-1008 E"])

    def test_build_ids_find_and_refuse_files(self):
        name = "root/.build-id/ab/" + "cd" * 19 + "/elf"
        program = self.link(name, "aarch64-linux-gnu", TWO_FUNCTIONS,
                            "-Wl,--build-id=0xab" + "cd" * 19).read_bytes()
        self.write("root/bin/elf", program)

        def traced(path, build_id):
            return self.arguments(perf_file(
                metadata(16), mapping(5, path, 1, offset=program.index(words(NOP))),
                span(run_by(5), 9),
                build_ids=record(0, bytes(4) + build_id + bytes(4) + padded(path))))

        for path in ("/bin/elf", "/gone"):
            self.assertIn("function=first", self.flow(*traced(path, b"\xab" + b"\xcd" * 19))[0])
        self.assertIn("has another build ID", self.warnings(*traced("/bin/elf", b"\x11" * 20)))

    def test_losses_are_named(self):
        arguments = self.arguments(perf_file(
            metadata(16), mapping(5, "/gone", 1), span(run_by(5), 9, flags=RAW | TRUNCATED),
            aux(4096, 100, 10)))
        self.assertRegex(self.warnings(*arguments), "kernel lost trace.*\n.*dropped 100 bytes.*\n"
                         ".*/gone, which holds its code at 0x1000, was not found")

    def test_losses_count_as_overflows_of_their_cpu(self):
        spans = [span(run_by(5), 9, start=1000 * flag, flags=RAW | flag)
                 for flag in (0, TRUNCATED, PARTIAL, COLLISION, TRUNCATED | COLLISION)]
        lost = sampled(2, struct.pack("<2Q", 1, 37), 10, cpu=1)
        arguments = self.arguments(perf_file(metadata(16, 18), mapping(5, "/bin/1", 1), *spans,
                                             lost))
        checked = self.unspool("check", "--format", "json", *arguments)
        summary = json.loads(checked.stdout)
        self.assertEqual((summary["overflows"], summary["lost_events"]), (5, 0))
        self.assertEqual([stream["overflows"] for stream in summary["streams"]], [4, 1])
        self.assertIn("dropped 37 of its records", checked.stderr)
        self.assertIn("events lost in 5 gaps", self.unspool("coverage", *arguments).stderr)
        self.assertIn("dropped 37", self.unspool("deformat", "-o", self.scratch / "out",
                                                 arguments[-1]).stderr)

    def test_cpus_that_share_an_id_are_told_apart(self):
        def capture(*ids):
            return self.arguments(perf_file(metadata(*ids), mapping(5, "/bin/1", 1),
                                            span(run_by(5), 8),
                                            span(run_by(5, 5) + Etm4.OVERFLOW, 9, cpu=1)))

        for cpu, count in ((0, 1), (1, 2)):
            ranges = self.events("--event=cs:range", f"--where=cpu_id == {cpu}", *capture(1, 1))
            self.assertEqual(len(ranges), count)
        self.assertIn("source 1 (ETMv4 of CPU 1) overflowed", self.warnings(*capture(1, 1)))
        self.assertNotIn("cpu_id", self.unspool("print", *capture(1, 2)).stdout)

    def test_the_build_id_cache_holds_the_vdso(self):
        program = self.link("root/.build-id/ab/" + "cd" * 19 + "/vdso", "aarch64-linux-gnu",
                            TWO_FUNCTIONS, "-Wl,--build-id=0xab" + "cd" * 19).read_bytes()
        content = perf_file(
            metadata(16), mapping(5, "[vdso]", 1, offset=program.index(words(NOP))),
            span(run_by(5), 9),
            build_ids=record(0, bytes(4) + b"\xab" + b"\xcd" * 19 + bytes(4) + padded("[vdso]")))
        self.assertIn("function=first", self.flow(*self.arguments(content))[0])

    def test_skip_is_not_ignored_in_silence(self):
        arguments = self.arguments(perf_file(metadata(16), span(run_by(5), 9)))
        self.assertIn("--skip has no effect", self.warnings("--skip=16", *arguments))

    def test_a_file_that_is_cut_short_gives_what_it_has(self):
        whole = perf_file(metadata(16), mapping(5, "/bin/1", 1), span(run_by(5, 5), 9))
        arguments = self.arguments(whole[:-30])
        self.assertEqual(self.flow(*arguments, status=3), ["range 1000-1004 E"])
        self.assertIn("cut short", self.warnings(*arguments, status=3))

    def test_files_that_cannot_be_read(self):
        self.assert_refused("no CoreSight trace", "deformat", "-o", self.scratch / "out",
                            self.write("plain.data", perf_file(mapping(5, "/bin/1", 1))), status=1)
        cases = ((perf_file(metadata(16, version=3)), "newer than version 2"),
                 (perf_file(record(70, metadata(16)[8:-8])), "cut short"),
                 (perf_file()[:50], "header is cut short"), (b"2ELIFREP", "is cut short"))
        for content, pattern in cases:
            self.assert_refused(pattern, *self.arguments(content), status=1)
