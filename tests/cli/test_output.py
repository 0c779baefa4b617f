"""Files, full disks, closed pipes, Ctrl-C and the progress bar."""
import os
import pty
import resource
import shutil
import signal
import subprocess
import time

from support import TRACES, UNSPOOL, CommandTest, environment
from support.ctf import Trace

KERNEL = TRACES / "kernel"


def read_terminal(descriptor):
    chunks = []
    try:
        while chunk := os.read(descriptor, 65536):
            chunks.append(chunk)
    except OSError:  # how a terminal says that its other end is closed
        pass
    os.close(descriptor)
    return b"".join(chunks)


class Output(CommandTest):
    def start(self, *arguments, env=None, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen(
            [UNSPOOL, *arguments], env=environment(**(env or {})), bufsize=0,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **streams)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def long_trace(self):
        """Far more text than a pipe and the printer's slices hold."""
        trace = Trace().declare("e", text="string")
        stream = trace.stream()
        stream.emit(1, "e", text="x" * 100)
        stream.events *= 2000
        stream.end_packet()
        stream.packets *= 200
        return trace.write(self.scratch), 2000 * 200

    def test_to_a_file(self):
        file = self.scratch / "out.txt"
        file.write_text("old\n" * 1000)
        self.assertEqual(self.unspool(KERNEL, "--limit", 3, "-w", file).stdout, "")
        self.assertEqual(file.read_text(), self.unspool(KERNEL, "--limit", 3, "-w", "-").stdout)
        self.assert_refused("none/x: cannot create", KERNEL, "--output", self.scratch / "none/x",
                            status=1)

    def test_the_input_is_not_overwritten(self):
        trace = shutil.copytree(KERNEL, self.scratch / "t")
        (self.scratch / "link").symlink_to(trace / "channel0_0")
        for name in ("t/metadata", "t/index/channel0_0.idx", "link"):
            self.assert_refused("overwrite", trace, "-w", self.scratch / name, status=1)
        self.assertEqual(self.lines("check", trace)[0], "12444 events")

    def test_the_traced_code_is_not_overwritten(self):
        for option, name, address in ("--elf", "program.elf", ""), ("--image", "swo.bin", "@0"):
            code = shutil.copy(TRACES / "arm" / name, self.scratch)
            self.assert_refused("overwrite", TRACES / "arm", option, code + address, "-w", code,
                                status=1)
            for command in "info", "report", "convert --to chrome", "convert --to perfetto":
                self.assert_refused("overwrite", *command.split(), TRACES / "arm", option,
                                    code + address, "-o", code, status=1)
        sysroot = shutil.copytree(TRACES / "sysroot", self.scratch / "sysroot")
        self.assert_refused("overwrite", "calls", TRACES / "shop", "--sysroot", sysroot, "-o",
                            sysroot / "opt/shop/plugin.so", status=1)

    def test_a_raw_buffer_gets_its_code_in_a_viewers_file_too(self):
        timeline = self.scratch / "timeline.json"
        self.unspool("convert", "--to", "chrome", "-o", timeline, "--protocol", "16=etm4",
                     "--protocol", "1=itm", "--profile", "m", "--elf", TRACES / "arm/program.elf",
                     TRACES / "arm/etb.bin")
        self.assertIn('"blink"', timeline.read_text())

    def test_summaries_go_to_a_file_too(self):
        file = self.scratch / "summary"
        for command in "check", "info":
            self.assertEqual(self.lines(command, KERNEL, "-o", file), [])
            self.assertEqual(file.read_text().splitlines(), self.lines(command, KERNEL))

    def test_a_failure_leaves_the_file_as_it_was(self):
        file = self.scratch / "out.txt"
        file.write_text("old")
        self.assert_refused(
            "^unspool: error: .*out.txt: cannot write: File too large\n$", KERNEL, "-w", file,
            status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))
        self.assert_refused("no such column", "sql", "SELECT 1; SELECT x", KERNEL, "-o", file)
        self.assertEqual([path.read_text() for path in self.scratch.iterdir()], ["old"])

    def test_devices_and_pipes_are_written_directly(self):
        selection = KERNEL, "--limit", "3"
        expected = self.unspool(*selection).stdout
        self.unspool(*selection, "-w", "/dev/null")
        with open(self.scratch / "log", "a") as log:
            for _ in range(2):
                self.unspool(*selection, "-w", "/dev/stdout", stdout=log)
        self.assertEqual((self.scratch / "log").read_text(), expected * 2)
        os.mkfifo(self.scratch / "pipe")
        self.start(*selection, "-w", self.scratch / "pipe")
        self.assertEqual((self.scratch / "pipe").read_text(), expected)

    def test_a_full_disk_is_an_error(self):
        for arguments in ([KERNEL], ["check", KERNEL], ["metadata", KERNEL], ["--help"], ["-V"]):
            with self.subTest(arguments), open("/dev/full", "w") as full:
                self.assert_refused("^unspool: error: standard output: cannot write: No space.*\n$",
                                    *arguments, stdout=full, status=1)

    def test_a_closed_pipe_ends_it_quietly(self):
        process = self.start(KERNEL)
        process.stdout.read(1)
        process.stdout.close()
        self.assertEqual(process.stderr.read(), b"")
        self.assertEqual(process.wait(), -signal.SIGPIPE)

    def test_a_pipe_that_does_not_block_loses_nothing(self):
        reader, writer = os.pipe2(os.O_NONBLOCK)
        os.set_blocking(reader, True)
        process = self.start(KERNEL, stdout=writer)
        os.close(writer)
        with open(reader, "rb") as pipe:
            self.assertEqual(pipe.read().count(b"\n"), 12444)
        self.assertEqual(process.wait(), 0)

    def test_ctrl_c_keeps_the_whole_lines_so_far(self):
        trace, events = self.long_trace()
        process = self.start(trace, "--jobs", "2")
        process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        text, errors = process.communicate()
        self.assertTrue(text.endswith(b'" }\n'))
        self.assertLess(text.count(b"\n"), events)
        self.assertIn(b"interrupted", errors)
        self.assertEqual(process.returncode, -signal.SIGINT)

    def test_the_progress_bar_is_drawn_on_a_terminal_and_erased(self):
        ours, theirs = pty.openpty()
        process = self.start(self.long_trace()[0], "--jobs", "2", stderr=theirs)
        os.close(theirs)
        process.stdout.read(1)
        time.sleep(0.4)  # the bar appears only for work that takes a while
        process.stdout.readall()
        shown = read_terminal(ours)
        self.assertRegex(shown, rb"\r *\d+% \[#* *\] \d+ of \d+ MiB")
        self.assertTrue(shown.endswith(b"\r\033[K"))

    def test_names_from_the_trace_cannot_steer_a_terminal(self):
        trace = Trace(env={"hostname": "a\033[2Jb"}).declare("e")
        trace.stream().emit(1, "e")
        shown = self.on_terminal(trace.write(self.scratch), "--color=never")
        self.assertRegex(shown, rb"^[^\033]*\[2Jb e: [^\033]*$")

    def on_terminal(self, *arguments):
        ours, theirs = pty.openpty()
        self.start(*arguments, stdout=theirs)
        os.close(theirs)
        return read_terminal(ours)

    def test_strings_cannot_steer_a_terminal(self):
        trace = Trace().declare("e", text="string")
        trace.stream().emit(1, "e", text="é\x9b31m?")
        folder = trace.write(self.scratch)
        self.assertIn('"é\\xc2\\x9b31m\\?"'.encode(), self.on_terminal(folder, "--color=never"))
        self.assertIn('"é\x9b31m\\?"', self.unspool(folder).stdout)
        self.assertIn('"é\\u009b31m?"', self.unspool(folder, "--format=jsonl").stdout)

    def test_metadata_cannot_steer_a_terminal(self):
        folder = Trace(env={"note": "a\033[2J\tb"}).declare("e").write(self.scratch / "trace")
        for path in folder, self.scratch:
            self.assertIn(b"a\\x1b[2J\tb", self.on_terminal("metadata", path))
            self.assertIn("a\033[2J\tb", self.unspool("metadata", path).stdout)

    def test_metadata_goes_to_a_file_but_not_over_its_input(self):
        folder = Trace().declare("e").write(self.scratch / "trace")
        self.unspool("metadata", folder, "-o", self.scratch / "text")
        self.assertEqual((self.scratch / "text").read_text(),
                         self.unspool("metadata", folder).stdout)
        self.assert_refused("would overwrite", "metadata", folder, "-o", folder / "metadata",
                            status=1)

    def test_a_terminal_gets_colour_unless_it_is_unwanted(self):
        for env, coloured in [({"TERM": "xterm"}, True), ({"TERM": "dumb"}, False),
                              ({"TERM": "xterm", "NO_COLOR": "1"}, False)]:
            ours, theirs = pty.openpty()
            self.start(KERNEL, "--limit", "1", stdout=theirs, env=env)
            os.close(theirs)
            self.assertEqual(b"\033[" in read_terminal(ours), coloured)
