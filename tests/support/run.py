"""Runs one file of unittest cases and reports in TAP, so that Meson sees each case.

usage: run.py tests/AREA/test_NAME.py [PART_OF_A_CASE_NAME...]
"""
import sys
import unittest
from pathlib import Path


class TapResult(unittest.TextTestResult):
    count = 0

    def report(self, verdict, test, note=""):
        self.count += 1
        name = " ".join(test.id().replace("#", "").split())
        print(f"{verdict} {self.count} {name}{note}", flush=True)

    def addSuccess(self, test):
        self.report("ok", test)

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        self.report("ok", test, f" # SKIP {reason}")

    def stopTestRun(self):
        for test, _ in self.errors + self.failures:
            self.report("not ok", test)
        print(f"1..{self.count}")


def main():
    file = Path(sys.argv[1]).resolve()
    sys.dont_write_bytecode = True
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{part}*" for part in sys.argv[2:]] or None
    suite = loader.discover(str(file.parent), pattern=file.name)
    result = unittest.TextTestRunner(resultclass=TapResult, verbosity=0).run(suite)
    return 0 if result.wasSuccessful() and result.count else 1


if __name__ == "__main__":
    sys.exit(main())
