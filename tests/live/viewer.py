"""Runs unspool in the background, to watch what it prints while a session goes on."""
import signal
import subprocess
import threading
import time

from support import UNSPOOL, CommandTest, environment

PATIENCE = 60  # seconds


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain for {what}")
        time.sleep(0.01)


class Viewer:
    def __init__(self, *arguments):
        self.process = subprocess.Popen(
            [UNSPOOL, *map(str, arguments)], env=environment(), stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
            # The tests may themselves run as a background job, which ignores Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.lines, self.messages = [], []
        self._readers = [threading.Thread(target=self._read, args=pair) for pair in (
            (self.process.stdout, self.lines), (self.process.stderr, self.messages))]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _read(pipe, lines):
        with pipe:
            for line in pipe:
                lines.append(line.rstrip("\n"))

    def wait_for_lines(self, count):
        wait_until(lambda: len(self.lines) >= count or not self._readers[0].is_alive(),
                   f"{count} lines")
        assert len(self.lines) >= count, (self.messages, self.lines[-3:])

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self

    def finish(self, status=0):
        """Waits for the end, checks the exit status, and gives all the lines."""
        self.process.wait(PATIENCE)
        self.stop()
        assert self.process.returncode == status, (self.process.returncode, self.messages)
        return self.lines

    def stop(self):
        self.process.kill()
        self.process.wait()
        for reader in self._readers:
            reader.join()


class LiveTest(CommandTest):
    def viewer(self, *arguments):
        viewer = Viewer(*arguments)
        self.addCleanup(viewer.stop)
        return viewer
