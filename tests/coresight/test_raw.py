"""Raw buffers: framings, options, pipes, symbols, and `deformat`."""
import signal
import subprocess

from captures import BASE, NOISE, RET, TWO_FUNCTIONS, CaptureTest, Etm4, frames, words
from support import UNSPOOL

ITM_SYNC = bytes(5) + b"\x80"
FULL_SYNC, HALF_SYNC = b"\xff\xff\xff\x7f", b"\xff\x7f"
ONE_RETURN = Etm4.START + Etm4.context(BASE) + Etm4.atoms("E")


def writes(text):
    return b"".join(bytes([1, byte]) for byte in text)


TWO_SOURCES = frames((1, ITM_SYNC + writes(b"he")), (2, ITM_SYNC + writes(b"world")),
                     (1, writes(b"llo")))


def through_port(buffer):
    return b"\x12\x34\x56" + b"".join(
        FULL_SYNC + buffer[at:at + 6] + HALF_SYNC + buffer[at + 6:at + 16]
        for at in range(0, len(buffer), 16))


class Framing(CaptureTest):
    def texts(self, buffer, *arguments, **options):
        found = {}
        for event in self.events(*arguments, self.write("trace.bin", buffer), **options):
            found[event["stream"]] = found.get(event["stream"], "") + chr(event["fields"]["value"])
        return found

    def test_every_framing(self):
        port = HALF_SYNC * 240 + through_port(TWO_SOURCES)
        blocks = port[:504] + b"\xff" * 8 + port[504:]
        for framing, buffer in (("aligned", TWO_SOURCES), ("tpiu", port), ("dstream", blocks)):
            self.assertEqual(self.texts(buffer, "--protocol=itm", "--framing", framing),
                             {"1": "hello", "2": "world"})

    def test_skip(self):
        self.assertEqual(self.texts(b"abc" + TWO_SOURCES, "--protocol=1=itm", "--skip=3"),
                         {"1": "hello"})
        self.assert_refused("cannot skip 999 bytes", "--protocol=itm", "--skip=999",
                            self.scratch / "trace.bin")

    def test_a_barrier_sends_sources_back_to_their_sync(self):
        first = frames((1, ONE_RETURN + Etm4.address(BASE)))
        path = self.write("trace.bin", first + FULL_SYNC * 4 + frames((1, b"\xf6" + ONE_RETURN)))
        arguments = ["--protocol=etm4", f"--image={self.write('code', words(RET))}@{BASE}", path]
        self.assertEqual(self.flow(*arguments, without=()), [
            "context el=0 security=nonsecure bits=64", "range 1000-1004 E", "range 1000-1004 E"])
        self.assertIn(f"offset {len(first)}: the recorder lost trace", self.warnings(*arguments))

    def test_a_sync_inside_a_frame_is_damage(self):
        buffer = FULL_SYNC + TWO_SOURCES[:22] + FULL_SYNC + frames((3, ITM_SYNC + writes(b"ok")))
        arguments = ("--protocol=itm", "--framing=tpiu")
        self.assertEqual(self.texts(buffer, *arguments, status=3)["3"], "ok")
        self.assertIn("offset 26: a frame is broken",
                      self.warnings(*arguments, self.scratch / "trace.bin", status=3))

    def test_the_sync_after_lost_bytes_is_not_lost_too(self):
        first, rest = frames((1, ITM_SYNC)), frames((3, ITM_SYNC + writes(b"ok")))
        for kept in range(1, 16):
            buffer = FULL_SYNC + first + bytes(kept) + FULL_SYNC + rest
            self.assertEqual(self.texts(buffer, "--protocol=3=itm", "--framing=tpiu", status=3),
                             {"3": "ok"}, kept)

    def test_bad_packets_after_most_syncs_point_to_the_registers(self):
        with_q = ONE_RETURN + b"\xac\x01"
        self.assertRegex(self.warnings(*self.raw("etm4", with_q * 3), status=3),
                         "a bad packet follows 3 of its 3 syncs.*TRCIDR0")
        self.assertNotIn("misread",
                         self.warnings(*self.raw("etm4", with_q * 2 + ONE_RETURN * 3), status=3))

    def test_noise_is_one_warning(self):
        path = self.write("trace.bin", frames((1, ONE_RETURN)) + NOISE)
        arguments = ["--protocol=etm4", f"--image={self.write('code', words(RET))}@{BASE}", path]
        self.assertRegex(self.warnings(*arguments), r"\A[^\n]*not look like frames[^\n]*\n\Z")

    def test_a_fault_names_its_place_in_the_file(self):
        buffer = frames((2, ITM_SYNC * 5), (1, ITM_SYNC + writes(b"a" * 30) + b"\x04"))
        self.assertIn(f"offset {buffer.rindex(4)}: source 1",
                      self.warnings("--protocol=itm", self.write("trace.bin", buffer), status=3))

    def test_why_it_gave_nothing(self):
        cases = (
            (TWO_SOURCES, ["--protocol=3=itm"], "source 3 gave nothing: no frame has its ID"),
            (TWO_SOURCES, ["--protocol=1=itm"], r"no protocol is known for source 2 \(16 bytes\)"),
            (TWO_SOURCES, ["--protocol=itm", "--framing=tpiu"], "no full sync.*--skip"),
            (FULL_SYNC + TWO_SOURCES, ["--protocol=itm", "--framing=aligned"],
             "try --framing tpiu"),
            (bytes(range(1, 253, 2)) * 4, ["--protocol=1=itm"], "not look like frames.*--framing"),
            (TWO_SOURCES[:-3], ["--protocol=itm"], "the last frame is not whole"),
            (frames((1, ONE_RETURN)), ["--protocol=etm4"], "no image holds its code, at 0x1000"),
            (frames((1, b"\xf7" * 99 + Etm4.START)), ["--protocol=etm4"], "99 of its bytes come"),
            (TWO_SOURCES, ["--protocol=itm", "--reg=10:ITMTCR=1"], "source 10, and there is none"),
            (b"", ["--protocol=itm"], "holds no trace"))
        for buffer, arguments, pattern in cases:
            self.assertRegex(self.warnings(*arguments, self.write("trace.bin", buffer)), pattern)


class Options(CaptureTest):
    def test_what_is_given_for_one_id_wins(self):
        trace = Etm4.START + b"\x10"
        path = self.write("trace.bin", frames((1, trace + b"\x71"), (2, ITM_SYNC + writes(b"a")),
                                              (3, trace + b"\xf7\x71")))
        arguments = ["--protocol=2=itm", "--protocol=etm4", "--reg=3:trcidr8=4", "--reg=TRCIDR8=0"]
        events = self.events(*arguments, path)
        self.assertEqual([(event["stream"], event["name"]) for event in events],
                         [("1", "cs:event"), ("2", "cs:itm_data")])

    def test_wrong_ones(self):
        path = self.write("trace.bin", TWO_SOURCES)
        cases = ((["--protocol=etm5"], "etm4"), (["--protocol=112=itm"], "111"),
                 (["--protocol=itm", "--reg=TRCIDR"], "no value"),
                 (["--protocol=itm", "--reg=TRCCONFIG=1"], "unknown.*TRCCONFIGR"),
                 (["--protocol=itm", "--image=code.bin"], "no address"),
                 (["--protocol=1=itm", "--framing=none"], "without an ID"),
                 (["--framing=tpiu"], "needs --protocol"))
        for arguments, pattern in cases:
            self.assert_refused(pattern, *arguments, path)
        self.assert_refused("not for an Arm", "--protocol=itm", "--elf",
                            self.link("other", "i386-linux-gnu", ".globl first\nfirst: ret"), path,
                            status=1)
        self.assert_refused("absent.bin", "--protocol=itm", "--image=absent.bin@0", path, status=1)

    def test_check_info_and_selection(self):
        arguments = ["--protocol=itm", self.write("trace.bin", TWO_SOURCES)]
        self.assertEqual(self.lines("check", *arguments)[0], "10 events")
        self.assertEqual(self.lines("check", "--event=cs:range", *arguments)[0], "0 events")
        self.assertRegex(self.unspool("info", *arguments).stdout, r"\n2 +5 +16 B +ITM in trace\n")
        self.assertEqual(len(self.events("--where=source == 2 && value > 108", *arguments)), 3)


class Symbols(CaptureTest):
    def places(self, start, elf):
        trace = Etm4.START + Etm4.context(start) + Etm4.atoms("EE")
        fields = [event["fields"] for event in self.events("--elf", elf, *self.raw("etm4", trace))]
        return [(each["start"] - start, each["function"], each["file"], each["line"])
                for each in fields[1:]]

    def test_ranges_name_their_function_and_line(self):
        program = self.link("program", "aarch64-linux-gnu", TWO_FUNCTIONS)
        source = str(self.scratch / "program.s")
        expected = [(0, "first", source, 3), (8, "second", source, 7)]
        self.assertEqual(self.places(BASE, program), expected)
        self.assertEqual(self.places(0x70000000, f"{program}@0x70000000"), expected)


class Pipes(CaptureTest):
    def test_standard_input_is_printed_as_it_comes(self):
        with subprocess.Popen([UNSPOOL, "--protocol=itm", "--skip=2", "-"], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, bufsize=0) as process:
            process.stdin.write(b"ab" + frames((5, ITM_SYNC + b"\x01A\x01")))
            self.assertIn(b"{ source = 5 }, { port = 0, bits = 8, value = 0x41 }",
                          process.stdout.readline())
            process.stdin.write(frames((5, b"B")))
            self.assertIn(b"value = 0x42", process.stdout.readline())
            process.stdin.close()
            self.assertEqual((process.stdout.read(), process.wait()), (b"", 0))

    def test_a_wrong_framing_is_pointed_out_at_once(self):
        for buffer, advice in ((NOISE, b"--framing none"), (FULL_SYNC * 3 + bytes(4), b"tpiu")):
            with subprocess.Popen([UNSPOOL, "--protocol=itm", "-"], stdin=subprocess.PIPE,
                                  stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                                  bufsize=0) as process:
                process.stdin.write(buffer)
                self.assertIn(advice, process.stderr.readline())
                process.stdin.close()
                self.assertNotIn(advice, process.stderr.read())

    def test_it_needs_a_protocol(self):
        self.assert_refused("needs --protocol", "print", "-")

    def test_a_pipe_that_gives_nothing_says_so(self):
        result = self.unspool("--protocol=9=itm", "-", input=TWO_SOURCES, encoding=None)
        self.assertIn(b"no bytes came for a source that has a protocol", result.stderr)


class Deformat(CaptureTest):
    def files(self):
        return {path.name: path.read_bytes() for path in (self.scratch / "out").iterdir()}

    def test_each_source_gets_a_file(self):
        buffer = frames((1, b"abc"), (0x70, b"reserved"), (111, b"\xff" * 40), (0, b"pad"),
                        (1, b"d"))
        self.unspool("deformat", "-o", self.scratch / "out",
                     self.write("etb.0.bin", buffer + b"\x03x"))
        self.assertEqual(self.files(), {"etb.0-1.bin": b"abcd", "etb.0-111.bin": b"\xff" * 40})

    def test_standard_input(self):
        self.unspool("deformat", "--framing=tpiu", "-o", self.scratch / "out", "-",
                     input=through_port(frames((7, b"abc"))), encoding=None)
        self.assertEqual(self.files(), {"stdin-7.bin": b"abc"})

    def test_the_wrong_framing_is_pointed_out(self):
        path = self.write("port.bin", FULL_SYNC + TWO_SOURCES)
        self.assertIn("try --framing tpiu", self.unspool(
            "deformat", "--framing=aligned", "-o", self.scratch / "out", path).stderr)

    def test_an_interrupt_keeps_what_a_pipe_gave(self):
        command = [UNSPOOL, "deformat", "-o", self.scratch / "out", "-"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE,
                              bufsize=0) as process:
            process.stdin.write(frames((7, b"abc")) + FULL_SYNC * 4)
            self.assertIn(b"lost trace", process.stderr.readline())
            process.send_signal(signal.SIGINT)
            process.wait()
        self.assertEqual(self.files(), {"stdin-7.bin": b"abc"})

    def test_a_failure_leaves_nothing(self):
        path = self.write("trace.bin", TWO_SOURCES)
        self.assert_refused("also named 'trace'", "deformat", "-o", self.scratch / "out",
                            path, path)
        self.assertFalse((self.scratch / "out").exists())
        self.assert_refused("needs -o", "deformat", path)
