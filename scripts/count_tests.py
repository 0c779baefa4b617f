"""Sums up the last `meson test` of a build folder, counting each case of a test program.

usage: count_tests.py FOLDER
"""
import json
import re
import sys
from collections import Counter
from pathlib import Path

CMOCKA_CASE = re.compile(r"^\[ +OK \] ", re.MULTILINE)
TAP_CASE = re.compile(r"^ok \d+ .*$", re.MULTILINE)


def main() -> int:
    counts: Counter[str] = Counter()
    log = Path(sys.argv[1], "meson-logs", "testlog.json")
    for line in log.read_text(encoding="utf-8").splitlines():
        test = json.loads(line)
        output = test.get("stdout", "")
        cases = TAP_CASE.findall(output) + CMOCKA_CASE.findall(output)
        counts.update("skipped" if "# SKIP" in case else "passed" for case in cases)
        if test["result"] not in ("OK", "SKIP"):
            counts["failed"] += 1
        elif not cases:
            counts["passed" if test["result"] == "OK" else "skipped"] += 1
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
