"""Checks that every CTF trace below some folders prints the same after a conversion.

usage: round_trip.py UNSPOOL FOLDER...

A trace counts if it prints with status 0. It goes to CTF 2, and to CTF 1.8 unless that is refused
by name: once whole, and once through a filter that makes the writer ready to drop events.
"""
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter

PRINT = ["print", "--clock-seconds", "--fields=loglevel,emf,trace:hostname,trace:vpid"]


def printed(unspool, trace, *selection):
    """The exit status, a digest of the text, and the losses that are reported."""
    digest = hashlib.sha256()
    with tempfile.TemporaryFile() as messages:
        with subprocess.Popen([unspool, *PRINT, *selection, trace], stdout=subprocess.PIPE,
                              stderr=messages) as process:
            for block in iter(lambda: process.stdout.read(1 << 20), b""):
                digest.update(block)
        messages.seek(0)
        losses = re.findall(rb"Tracer discarded (.*) in trace", messages.read())
    return process.returncode, digest.hexdigest(), losses


def outcome(unspool, trace, version, selection, expected):
    with tempfile.TemporaryDirectory(prefix="unspool-round-trip-") as scratch:
        copy = os.path.join(scratch, "copy")
        command = [unspool, "convert", "--to", version, "-o", copy, *selection, trace]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if version == "ctf1" and re.search(r"CTF 1.8 cannot express .*`.+`", result.stderr):
            if result.returncode == 1:
                return "refused"
        if result.returncode == 0 and printed(unspool, copy) == expected:
            return "same"
    print("FAILED:", version, *selection, trace, result.stderr.strip()[-300:], flush=True)
    return "FAILED"


def main(unspool, *folders):
    outcomes = Counter()
    traces = [folder for top in folders for folder, _, files in os.walk(top) if "metadata" in files]
    for trace in sorted(traces):
        for selection in [], ["--event", "*[a-m0-4>]"]:
            expected = printed(unspool, trace, *selection)
            if expected[0] != 0:
                break
            for version in "ctf2", "ctf1":
                kind = "filtered" if selection else "whole"
                outcomes[version, kind, outcome(unspool, trace, version, selection, expected)] += 1
    for key, count in sorted(outcomes.items()):
        print(count, *key)
    return int(not outcomes or any("FAILED" in key for key in outcomes))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
