"""`top` on a real terminal, which a small shell gives it as a job."""
import fcntl
import os
import pty
import re
import resource
import signal
import socket
import struct
import subprocess
import sys
import termios
import threading

from board import PATIENCE, ZEPHYR, LiveTest, interrupt, switch_in, switch_out, wait_until
from support import UNSPOOL, environment

ENTER, LEAVE = "\033[?1049h\033[?25l\033[?7l", "\033[?7h\033[?25h\033[?1049l"
# Without a parent in its session, a process is not stopped by Ctrl-Z. Any line resumes the job.
SHELL = """
import fcntl, os, signal, sys, termios
fcntl.ioctl(1, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGTTOU, signal.SIG_IGN)
job = os.fork()
if not job:
    os.setpgid(0, 0)
    os.tcsetpgrp(1, os.getpid())
    for name in "TTOU", "TSTP", "INT", "QUIT", "HUP":
        signal.signal(getattr(signal, "SIG" + name), signal.SIG_DFL)
    print(f"job {os.getpid()};", flush=True)
    os.execv(sys.argv[1], sys.argv[1:])
while os.WIFSTOPPED(status := os.waitpid(job, os.WUNTRACED)[1]):
    os.tcsetpgrp(1, os.getpid())
    print("stopped;", flush=True)
    os.read(1, 100)
    os.tcsetpgrp(1, job)
    os.kill(job, signal.SIGCONT)
print(f"status {os.waitstatus_to_exitcode(status)};", flush=True)
"""


class Terminal:
    def __init__(self, *arguments, kind="xterm"):
        self.master, self.slave = pty.openpty()
        self.resize(24, 80)
        self.modes = termios.tcgetattr(self.slave)
        self.output = b""
        self.shell = subprocess.Popen(
            [sys.executable, "-IS", "-c", SHELL, UNSPOOL, "top", *map(str, arguments)],
            stdin=subprocess.PIPE, stdout=self.slave, stderr=self.slave, bufsize=0,
            start_new_session=True,
            env=environment(TERM=kind), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE,
                                                                              (0, 0)))
        self.reader = threading.Thread(target=self.read)
        self.reader.start()
        self.pid = int(self.wait_for(r"job (\d+);")[1])

    def read(self):
        try:
            while data := os.read(self.master, 65536):
                self.output += data
        except OSError:
            pass

    def close(self):
        if self.shell.poll() is None and "status " not in self.text:
            os.kill(self.pid, signal.SIGKILL)
        self.shell.stdin.close()
        self.shell.kill()
        self.shell.wait(PATIENCE)
        os.close(self.slave)
        self.reader.join()
        os.close(self.master)

    @property
    def text(self):
        return self.output.decode(errors="replace")

    def resize(self, lines, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys)

    def wait_for(self, pattern):
        wait_until(lambda: re.search(pattern, self.text, re.DOTALL), pattern)
        return re.search(pattern, self.text, re.DOTALL)

    def picture(self):
        """The lines of the last one that is complete."""
        pictures = self.text.split("\033[1;1H")[1:-1]
        return re.findall(r"(?:^|H)([^\033]*)\033\[K", pictures[-1]) if pictures else []

    def wait_to_show(self, words):
        wait_until(lambda: any(words in line for line in self.picture()), words)

    def is_restored(self):
        return (termios.tcgetattr(self.slave) == self.modes
                and self.text.rfind(LEAVE) > self.text.rfind(ENTER))


class Screen(LiveTest):
    def start(self, *arguments, delay=0.02, input=(*ZEPHYR, "-"), **options):
        terminal = Terminal("-d", delay, *arguments, *input, **options)
        self.addCleanup(terminal.close)
        terminal.wait_for("No events yet")
        return terminal

    def assert_ends(self, terminal, status):
        self.assertEqual(int(terminal.wait_for(r"status (-?\d+);")[1]), status)
        self.assertTrue(terminal.is_restored())
        return terminal.text.rpartition(LEAVE)[2]

    def test_keys(self):
        for key, status in ((b"q", 0), (b"\x03", 0), (b"\x1c", -signal.SIGQUIT)):
            with self.subTest(key):
                terminal = self.start(delay=1000)
                local_modes = termios.tcgetattr(terminal.slave)[3]
                self.assertFalse(local_modes & (termios.ECHO | termios.ICANON))
                terminal.type(key)
                self.assert_ends(terminal, status)

    def test_signals(self):
        for sent, status in ((signal.SIGTERM, 0), (signal.SIGHUP, 0),
                             (signal.SIGUSR1, -signal.SIGUSR1)):
            with self.subTest(sent):
                terminal = self.start()
                os.kill(terminal.pid, sent)
                self.assert_ends(terminal, status)

    def test_a_second_interrupt_while_the_terminal_takes_no_output(self):
        terminal = self.start()

        def is_pending():
            with open(f"/proc/{terminal.pid}/status") as status:
                return int(re.search(r"ShdPnd:\s*(\w+)", status.read())[1], 16)
        termios.tcflow(terminal.slave, termios.TCOOFF)
        os.kill(terminal.pid, signal.SIGINT)
        wait_until(lambda: not is_pending(), "the first to arrive")
        os.kill(terminal.pid, signal.SIGINT)
        termios.tcflow(terminal.slave, termios.TCOON)
        self.assert_ends(terminal, -signal.SIGINT)

    def test_suspending_and_resuming(self):
        terminal = self.start(delay=1000)
        for times in (1, 2):
            terminal.type(b"\x1a")
            wait_until(lambda: terminal.text.count("stopped;") == times, "the stop")
            self.assertTrue(terminal.is_restored())
            terminal.type(b"fg\n")
            wait_until(lambda: "No events yet" in terminal.text.rpartition("stopped;")[2],
                       "the picture")
            self.assertFalse(terminal.is_restored())
        terminal.type(b"q")
        self.assert_ends(terminal, 0)

    def test_the_last_period_stays_at_the_end_of_the_input(self):
        terminal = self.start(delay=1000)
        terminal.shell.stdin.write(switch_in(1, 7, b"main") + interrupt(2))
        terminal.shell.stdin.close()
        self.assertRegex(self.assert_ends(terminal, 0), r"100.0%.* main\r\n")

    def test_a_failure(self):
        terminal = self.start("--strict")
        terminal.shell.stdin.write(switch_in(1, 7, b"main")[:-1])
        terminal.shell.stdin.close()
        self.assertIn("unspool: error: ", self.assert_ends(terminal, 1))

    def test_it_follows_a_resize_and_keeps_names_as_text(self):
        terminal = self.start()
        terminal.shell.stdin.write(switch_in(1, 7, b"\033]0;x\a\n\xc2\x9b") + interrupt(2))
        terminal.wait_to_show(r"\x1b]0;x\x07\x0a\xc2\x9b")
        self.assertNotIn("\a", terminal.text)
        self.assertEqual(len(terminal.picture()), 24)
        terminal.resize(5, 20)
        wait_until(lambda: len(terminal.picture()) == 5
                   and max(map(len, terminal.picture())) == 19, "a small picture")

    def test_warnings_stand_beneath_the_picture_and_stay_afterwards(self):
        terminal = self.start()
        runs = b"".join(switch_in(ms, 7, b"main") + switch_out(ms + 0.5, 7, b"main")
                        for ms in range(1, 60))
        terminal.shell.stdin.write(runs[:1500] + b"\xff" * 9 + runs[1500:])
        terminal.wait_to_show("since the start 1 gap, 1 damaged place")
        self.assertIn("unspool: damage: standard input", terminal.picture()[23])
        self.assertNotIn("\n", terminal.text.partition(ENTER)[2])
        terminal.type(b"q")
        self.assertIn("bytes are skipped\r\n", self.assert_ends(terminal, 3))

    def test_a_socket(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            terminal = self.start(input=(*ZEPHYR, f"tcp://127.0.0.1:{server.getsockname()[1]}"))
            with server.accept()[0] as peer:
                peer.sendall(switch_in(1, 7, b"remote"))
                terminal.wait_to_show("remote")
        self.assert_ends(terminal, 0)

    def test_a_dumb_terminal_gets_plain_frames(self):
        terminal = self.start(kind="dumb")
        terminal.wait_for("No events yet.*No events yet")
        self.assertNotIn("\033", terminal.text)
