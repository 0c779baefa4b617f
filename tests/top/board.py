"""Bare streams for `top`, and its frames as data."""
import re
import struct
import sys

from support import ROOT, TRACES

sys.path.append(str(ROOT / "tests" / "live"))
from viewer import PATIENCE, LiveTest, wait_until  # noqa: E402, F401

ZEPHYR = ("--metadata", TRACES / "zephyr" / "metadata")
MS = 10**6


def event(ms, id, payload=b""):
    return struct.pack("<IB", round(ms * MS) % 2**32, id) + payload


def switch_out(ms, tid, name):
    return event(ms, 0x10, struct.pack("<I20s", tid, name))


def switch_in(ms, tid, name):
    return event(ms, 0x11, struct.pack("<I20s", tid, name))


def interrupt(ms):
    return event(ms - 0.1, 0x1b) + event(ms, 0x1c)


def frames(text):
    """Each is a dictionary of its lists, with the first two lines as "head". A row is its cells."""
    found = []
    for block in text.strip("\n").split("\n\n"):
        lines = block.split("\n")
        if lines[1:] and lines[1].startswith("Losses: "):
            found.append({"head": block})
        elif lines[1:]:
            names = lines[1].split()
            rows = [re.split(r"  +", re.sub(r"% [#.]*", "  ", line).strip()) for line in lines[2:]]
            found[-1][lines[0].split(":")[0]] = [dict(zip(names, row)) for row in rows]
    return found
