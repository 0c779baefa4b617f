"""Output appears whole or not at all, and replaces nothing."""
import fcntl
import os
import resource
import shutil
import subprocess
import time

from support import TRACES, UNSPOOL, CommandTest

CONVERT = "convert", "--to", "ctf2", TRACES / "shop", "-o"
WHOLE = ["ch_0", "ch_1", "index", "metadata"]


def allow_small_files():
    """Makes a write past 50 kB fail, as on a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))


class OutputTest(CommandTest):
    def test_refuses_what_holds_something(self):
        (self.scratch / "note").write_text("kept")
        self.assert_refused("not empty", *CONVERT, self.scratch, status=1)
        self.assert_refused("not empty", *CONVERT, TRACES / "shop", status=1)
        self.assert_refused("Not a directory", *CONVERT, self.scratch / "note", status=1)
        self.assertEqual([path.read_text() for path in self.scratch.iterdir()], ["kept"])

    def test_takes_an_empty_folder_however_it_is_named(self):
        for name in "plain", "linked", "working":
            (self.scratch / name).mkdir(mode=0o750)
        (self.scratch / "link").symlink_to("linked")
        working = (self.scratch / "working").stat().st_ino
        self.unspool(*CONVERT, "plain/", cwd=self.scratch)
        self.unspool(*CONVERT, self.scratch / "link")
        self.unspool(*CONVERT, ".", cwd=self.scratch / "working")
        for name in "plain", "linked", "working":
            self.assertEqual(sorted(os.listdir(self.scratch / name)), WHOLE)
            self.assertEqual((self.scratch / name).stat().st_mode & 0o707, 0o700)
        self.assertEqual((self.scratch / "working").stat().st_ino, working)

    def test_a_full_disk_leaves_nothing(self):
        self.assert_refused("out/ch_.: cannot write", *CONVERT, self.scratch / "new" / "out",
                            status=1, preexec_fn=allow_small_files)
        self.assertEqual(os.listdir(self.scratch), [])

    def test_a_kill_leaves_no_trace_and_the_next_run_clears_up(self):
        damaged = shutil.copytree(TRACES / "shop", self.scratch / "damaged")
        for name in "ch_0", "ch_1":
            os.truncate(damaged / name, (damaged / name).stat().st_size - 1)
        out = self.scratch / "parent" / "out"
        # The message about the damage holds the command up, since nothing empties this pipe.
        reader, writer = os.pipe()
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        with open(reader), open(writer, "w"):
            command = [UNSPOOL, "convert", "--to", "ctf1", "-o", out, damaged]
            with subprocess.Popen(command, stderr=writer) as process:
                while process.poll() is None and not list(out.parent.glob(".out.*")):
                    time.sleep(0.01)
                process.kill()
        self.assertEqual(os.listdir(out.parent), [".out.unspool-partial"])
        self.assertEqual(list(out.parent.rglob("metadata")), [])
        self.unspool(*CONVERT, out)
        self.assertEqual(os.listdir(out.parent), ["out"])
        self.assertEqual(self.lines("check", out)[0], self.lines("check", TRACES / "shop")[0])

    def test_usage(self):
        self.assert_refused("needs -o", *CONVERT[:-1])
        self.assert_refused("standard output", *CONVERT, "-")

    def test_coresight_is_refused(self):
        buffer = self.scratch / "itm.bin"
        buffer.write_bytes(b"\0\0\0\0\0\x80\x01a")
        self.assert_refused("cannot be written as CTF", "convert", "--to", "ctf2", "-o",
                            self.scratch / "out", "--protocol", "itm", "--framing", "none", buffer,
                            status=1)
