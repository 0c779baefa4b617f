"""Captures of which the user knows little: their framing, their protocols, and live ones."""
import os
import pty
import random
import select
import signal
import socket
import subprocess
import termios
import time

from captures import BASE, CaptureTest, Etm4, frames, words
from support import UNSPOOL

SYNC = bytes(5) + b"\x80"
FULL_SYNC = b"\xff\xff\xff\x7f"
CHANCE = random.Random(7)
SWO = SYNC + b"".join(bytes([CHANCE.randrange(32) << 3 | 3]) + CHANCE.randbytes(4)
                      for _ in range(400))
ETM4 = (Etm4.START + (Etm4.context(BASE) + Etm4.atoms("ENE")) * 20) * 4
FRAMES = frames(*((source, data[at:at + 50]) for at in range(0, len(SWO), 50)
                  for source, data in ((1, SWO), (16, ETM4))))
PORT = b"".join(FULL_SYNC + FRAMES[at:at + 160] for at in range(0, len(FRAMES), 160))
PROBE = b"".join(PORT[at:at + 504] + b"\x55" * 8 for at in range(0, len(PORT), 504))[:-8]
BOTH = ["--protocol=1=itm", "--protocol=16=etm4"]
CASES = [(SWO, ["--protocol=itm"], "--framing none"), (PORT, BOTH, "--framing tpiu"),
         (SYNC + b"\x05\x01" * 999, ["--protocol=itm"], "--framing none"),
         (PROBE, BOTH, "--framing dstream"),
         *((bytes(late) + FRAMES, BOTH, f"--skip {late}") for late in (1, 2, 8, 15))]


class Framing(CaptureTest):
    def test_it_is_found_and_named(self):
        for buffer, protocols, options in CASES:
            with self.subTest(options):
                path = self.write("trace.bin", buffer)
                found = self.unspool("--packets", *protocols, path)
                told = self.unspool("--packets", *protocols, *options.split(), path)
                self.assertIn(f"read as with {options}\n", found.stderr)
                self.assertEqual((found.stdout, told.stderr), (told.stdout, ""))

    def test_it_is_found_in_a_pipe(self):
        for buffer, protocols, options in CASES:
            result = self.unspool("check", "--packets", *protocols, "-", input=buffer,
                                  encoding=None)
            self.assertIn(f"read as with {options}\n".encode(), result.stderr)
            self.assertEqual(result.stdout.decode().splitlines()[0], self.lines(
                "check", "--packets", *protocols, self.write("trace.bin", buffer))[0])

    def test_sound_frames_and_what_the_user_gave_stand(self):
        self.assertEqual(self.warnings("--packets", *BOTH, self.write("etb.bin", FRAMES)), "")
        self.assertNotIn("read as with", self.warnings("--protocol=itm", "--framing=aligned",
                                                       self.write("swo.bin", SWO)))

    def test_deformat_finds_it_without_protocols(self):
        self.unspool("deformat", "-o", self.scratch / "out", self.write("port.bin", PROBE))
        self.assertEqual((self.scratch / "out" / "port-1.bin").read_bytes(), SWO)

    def test_a_ring_is_read_from_its_write_pointer(self):
        options = [*BOTH, "--where=source == 1"]
        expected = self.lines(*options, self.write("etb.bin", FRAMES))
        ring = self.write("etb.bin", b"head" + FRAMES[-480:] + FRAMES[:-480])
        self.assertEqual(self.lines(*options, "--skip=4", "--write-pointer=480", ring), expected)
        self.assert_refused("lies past", *BOTH, "--write-pointer=0x20000000", ring)
        self.assert_refused("needs a file", *BOTH, "--write-pointer=16", "-", input="")

    def test_a_ring_may_wrap_inside_a_packet(self):
        expected = self.lines(*self.raw("itm", SWO))
        self.assertEqual(self.lines("--write-pointer=7", *self.raw("itm", SWO[-7:] + SWO[:-7])),
                         expected)


class Protocols(CaptureTest):
    def advice(self, buffer):
        return self.warnings(self.write("trace.bin", buffer), status=1)

    def test_the_command_that_is_given_works(self):
        for buffer, protocols, _ in CASES:
            command = self.advice(buffer).split("Try: unspool ")[1].split()
            self.assertEqual(self.lines(*command), self.lines(*protocols, command[-1]))

    def test_each_source_is_named(self):
        self.assertIn("fit itm in source 1, etm4 or ete in source 16", self.advice(FRAMES))
        cycle_accurate = (SYNC + b"\x08" + words(BASE) + b"\x01" + b"\xc4\x02" * 40) * 3
        self.assertIn("--protocol ptm --reg 0:ETMCR=0x1000", self.advice(cycle_accurate))

    def test_other_files_fit_nothing(self):
        for content in (random.Random(1).randbytes(50_000), b"aaa " * 999, bytes(4096), b""):
            self.assertIn("no trace of a known kind", self.advice(content))


class Live(CaptureTest):
    def start(self, path):
        process = subprocess.Popen([UNSPOOL, "--protocol=itm", "--framing=none", path],
                                   stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
        self.addCleanup(process.stdout.close)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_a_socket(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.settimeout(30)
            url = f"tcp://127.0.0.1:{server.getsockname()[1]}"
            process = self.start(url)
            with server.accept()[0] as probe:
                probe.sendall(SYNC + b"\x01A")
                self.assertIn(b"value = 0x41", process.stdout.readline())
            self.assertEqual(process.wait(), 0)

    def test_a_socket_that_cannot_be_reached(self):
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            url = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
            self.assert_refused("cannot connect", "--protocol=itm", url, status=1)
            self.assert_refused("needs --protocol", url)
            self.assert_refused("something follows", "--protocol=itm", url + "/swo")
        self.assert_refused("port is missing", "--protocol=itm", "tcp://127.0.0.1")

    def test_a_serial_device_is_raw_until_any_end(self):
        for ending in ("interrupt", "closed output"):
            probe, device = pty.openpty()
            self.addCleanup(os.close, probe)
            self.addCleanup(os.close, device)
            before = termios.tcgetattr(device)
            process = self.start(os.ttyname(device))
            while termios.tcgetattr(device) == before and process.poll() is None:
                time.sleep(0.01)
            os.write(probe, SYNC + b"\x03\r\x03\x11\x7f")
            self.assertIn(b"value = 0x7F11030D", process.stdout.readline())
            self.assertFalse(select.select([probe], [], [], 0)[0], "it was echoed")
            if ending == "interrupt":
                process.send_signal(signal.SIGTERM)
            else:
                process.stdout.close()
                os.write(probe, b"\x01A")
            process.wait()
            self.assertEqual(termios.tcgetattr(device), before, ending)
