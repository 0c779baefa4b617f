"""print --itm-text, and ptm2human."""
import os
import pty
import select
import subprocess

from coresight.captures import BASE, CaptureTest, Etm4, frames, words
from support import UNSPOOL

PTM_SYNC = bytes(5) + b"\x80"
ITM_TEXT = [UNSPOOL, "--framing", "none", "--protocol", "itm", "--itm-text", "0"]


def port_bytes(port, text):
    return b"".join(bytes([port << 3 | 1, byte]) for byte in text)


class ItmTextTest(CaptureTest):
    def text(self, trace, port, *more):
        return self.unspool("print", *self.raw("itm", PTM_SYNC + trace), "--itm-text", port, *more)

    def test_writes_of_every_width_to_one_port(self):
        trace = b"\x01a" + b"\x09X" + b"\x02bc" + b"\x03defg" + b"\x03\n\0\0\0"
        self.assertEqual(self.text(trace, "0").stdout, "abcdefg\n")
        self.assertEqual(self.text(trace, "1").stdout, "X")
        self.assertEqual(self.text(trace, "0", "--limit", "2").stdout, "abc")

    def test_several_ports_come_in_whole_lines(self):
        trace = b"\x01a" + b"\x09X" + b"\x11?" + b"\x0aY\n" + b"\x02b\n" + b"\x09Z" + b"\x01c"
        result = self.text(trace, "0", "--itm-text", "1", "--itm-text", "7")
        self.assertEqual(result.stdout, "XY\nab\nc\nZ\n")
        self.assertRegex(result.stderr, r"\A.*nothing was written to ITM port 7;.*\n\Z")
        self.assertEqual(self.text(trace, "0", "--itm-text", "0").stdout, "ab\nc")

    def test_a_silent_port_names_the_others(self):
        self.assertIn("have data: 1, 3", self.text(b"\x09a\x19b", "0").stderr)

    def test_other_forms_of_output_are_refused(self):
        arguments = *self.raw("itm", PTM_SYNC + b"\x01a"), "--itm-text", "0"
        self.assert_refused("--packets", *arguments, "--packets")
        self.assert_refused("jsonl", *arguments, "--format", "jsonl")

    def test_the_text_of_two_sources_is_told_apart(self):
        path = self.write("etb.bin", frames((1, PTM_SYNC + port_bytes(0, b"one")),
                                            (2, PTM_SYNC + port_bytes(0, b"two"))))
        arguments = "--protocol", "itm", "--itm-text", "0", path
        self.assertIn("sources 1 and 2 runs together", self.unspool(*arguments).stderr)
        picked = self.unspool(*arguments, "--where", "source == 2")
        self.assertEqual((picked.stdout, picked.stderr), ("two", ""))

    def test_a_pipe_is_printed_as_it_comes(self):
        with subprocess.Popen([*ITM_TEXT, "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              bufsize=0) as child:
            child.stdin.write(PTM_SYNC + port_bytes(0, b"$"))
            self.assertTrue(select.select([child.stdout], [], [], 60)[0])
            self.assertEqual(child.stdout.read(1), b"$")

    def test_a_terminal_gets_no_control_characters(self):
        path = self.write("swo.bin", PTM_SYNC + port_bytes(0, "\x1b[2Jé\t".encode() + b"\xc3"))
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        subprocess.run([*ITM_TEXT, path], stdout=theirs, check=True)
        os.write(theirs, b"$")
        shown = b""
        while not shown.endswith(b"$"):
            shown += os.read(ours, 100)
        self.assertEqual(shown.decode().lower(), "\\x1b[2jé\t\\xc3$")


class Ptm2humanTest(CaptureTest):
    def listing(self, content, *flags, **options):
        path = self.write("etb.bin", content)
        return self.unspool("ptm2human", *flags, "-i", path, **options)

    def packets(self, trace, *flags):
        lines = self.listing(frames((1, trace)), *flags).stdout.splitlines()
        return lines[4:-1]

    def test_sources_come_one_by_one_under_their_own_ids(self):
        content = frames((3, PTM_SYNC), (1, PTM_SYNC)) + frames((3, b"\x76"))
        start = ["Syncing the trace stream...", "Decoding the trace stream..."]
        end = "Complete decode of the trace stream"
        expected = ["Decode trace stream of ID 1", *start, end,
                    "There is no valid data in the stream of ID 2",
                    "Decode trace stream of ID 3", *start, "exception return", end]
        self.assertEqual(self.listing(content).stdout.splitlines()[1:], expected)
        with_syncs = content[:16] + b"\xff\xff\xff\x7f" * 2 + content[16:]
        self.assertEqual(self.listing(with_syncs).stdout.splitlines()[1:], expected)
        from_port = b"\x12\x34\x56" + b"\xff\xff\xff\x7f" * 2 + content
        self.assertEqual(self.listing(from_port, "-u").stdout.splitlines()[1:], expected)

    def test_ptm(self):
        trace = (b"\x08junk" + PTM_SYNC + b"\x05" + b"\x08" + words(BASE) + b"\x28\x07" + b"\x8a"
                 + b"\x05" + b"\x42\x81\x01" + b"\x42\x02")
        self.assertEqual(self.packets(trace, "-p", "-c", "1"), [
            "instruction addr at 0x1000, ARM state, non-secure state, context ID 0x7, ",
            "atom EN, ", "instruction addr at 0x1008, ARM state, ",
            "timestamp 0x81, ", "timestamp 0x82, "])

    def test_etm4(self):
        trace = (Etm4.START + Etm4.context(BASE, thumb=True) + Etm4.atoms("N")
                 + Etm4.exception(14, BASE + 6, thumb=True) + Etm4.OVERFLOW)
        address = "Address - Instruction address 0x%016x, Instruction set Aarch32 (Thumb)"
        self.assertEqual(self.packets(trace, "-e", "-9", "0", "-2", "0", "-3", "0")[12:], [
            address % BASE, "ATOM - N", "Commit - 1",
            "Exception - exception type IRQ, address 0x0000000000001006", "Conditional flush",
            "Commit - 1", address % (BASE + 6), "Overflow", "Conditional flush"])

    def test_speculation_and_a_wide_vmid(self):
        trace = Etm4.START + b"\x81\x71" + words(0x12345678) + Etm4.atoms("EN") + b"\x2d\x02"
        lines = self.packets(trace, "-e", "-8", "4", "--trcidr2", "0x1088")
        self.assertIn("          VMID = 0x12345678,", lines)
        self.assertEqual(lines[-3:], ["ATOM - E", "ATOM - N", "Commit - 2"])

    def test_a_bad_packet_is_named_and_the_rest_is_listed(self):
        result = self.listing(frames((1, PTM_SYNC + b"\x04" + PTM_SYNC + b"\x76")), "-d", status=3)
        self.assertIn("bad PTM packet", result.stderr)
        self.assertIn("ID 1, offset 7: header 0x04", result.stderr)
        self.assertIn("exception return", result.stdout)

    def test_under_its_own_name(self):
        (self.scratch / "ptm2human").symlink_to(UNSPOOL)
        path = self.write("etb.bin", frames((1, PTM_SYNC + b"\x76")))
        self.assertIn(b"exception return\n",
                      subprocess.check_output([self.scratch / "ptm2human", "--input", path]))

    def test_wrong_usage(self):
        self.assertIn("only one", self.listing(b"", "-p", "-e", status=2).stderr)
        self.assertIn("not 3", self.listing(b"", "-c", "3", status=2).stderr)
