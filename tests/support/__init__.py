"""What the command tests share: `from support import CommandTest, TRACES`."""
import csv
import io
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRACES = ROOT / "tests" / "traces"
BUILD = Path(os.environ.get("UNSPOOL_BUILD", ROOT / "build"))
UNSPOOL = os.environ.get("UNSPOOL", str(BUILD / "unspool"))

# No test may touch the user's own cache, whether it runs the command or loads the library.
os.environ["XDG_CACHE_HOME"] = str(BUILD.resolve() / "test-cache")
os.environ.pop("UNSPOOL_CACHE", None)


def environment(**changes):
    """The environment of a command under test, free of the user's own settings."""
    unwanted = ("NO_COLOR", "BABELTRACE_TERM_COLOR")
    kept = {name: value for name, value in os.environ.items() if name not in unwanted}
    # A sanitizer's own status is 1, which a test of a failure would take for the command's.
    return {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
            **kept, "TZ": "UTC", **changes}


class CommandTest(unittest.TestCase):
    """Gives each test an empty folder, `self.scratch`, and ways to run unspool."""

    maxDiff = 4000

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="unspool-test-")
        self.addCleanup(folder.cleanup)
        self.scratch = Path(folder.name).resolve()

    def unspool(self, *arguments, status=0, env=None, **options):
        """Runs the command, checks its exit status, and gives the CompletedProcess.

        The outputs are text, unless `encoding=None`. Other options go to subprocess.run().
        """
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120}
        if options.setdefault("encoding", "utf-8"):
            defaults["errors"] = "surrogateescape"
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        command = [UNSPOOL, *map(str, arguments)]
        result = subprocess.run(command, env=environment(**(env or {})), **{**defaults, **options})
        self.assertEqual(result.returncode, status, f"{command}\n{result.stderr}")
        return result

    def lines(self, *arguments, **options):
        return self.unspool(*arguments, **options).stdout.split("\n")[:-1]

    def events(self, *arguments, **options):
        """The events that `print --format jsonl` gives."""
        lines = self.lines("print", "--format", "jsonl", *arguments, **options)
        return [json.loads(line) for line in lines]

    def rows(self, *arguments, **options):
        """A command's `--format csv` table, as dictionaries of strings."""
        text = self.unspool(*arguments, "--format", "csv", **options).stdout
        return list(csv.DictReader(io.StringIO(text)))

    def assert_refused(self, pattern, *arguments, status=2, **options):
        self.assertRegex(self.unspool(*arguments, status=status, **options).stderr, pattern)
