"""Reading and printing CTF, beside babeltrace2.

usage: ctf.py [TRACE]

Without a trace it makes large ones from those in tests/traces. RUNS=N sets the number of runs, and
BABELTRACE=PATH names another babeltrace2.

"validate" is `check`: it finds every event and counts it, but makes no records and does not merge
the streams. "read a field" does both, through the C API. The peer of each is Babeltrace's dummy
sink, which decodes every field and merges.
"""
import json
import os
import re
import sys
from pathlib import Path

from lib import inputs
from lib.measure import (ROOT, UNSPOOL, Command, add_row, build_program, count_events, output_of,
                         start_table, version_of)

BABELTRACE = os.environ.get("BABELTRACE", "babeltrace2")


def read_and_print(name: str, trace: Path, with_peer: bool = True) -> None:
    events = count_events(trace)
    dummy: Command | None = [BABELTRACE, "-o", "dummy", trace] if with_peer else None
    add_row(f"{name}: validate", events, ["check", trace], dummy)
    add_row(f"{name}: read a field", events, [trace], dummy,
            build_program(ROOT / "bench/ctf_parts/read_field.c"))
    add_row(f"{name}: print", events, [trace], [BABELTRACE, trace] if with_peer else None)
    add_row(f"{name}: JSON Lines", events, ["--format", "jsonl", trace])


def narrow_range(name: str, trace: Path) -> None:
    """Prints a three-hundredth of the trace's time, from its middle."""
    facts = json.loads(output_of([UNSPOOL, "check", "--format", "json", trace]))
    if facts["begin_ts"] is None or facts["begin_ts"] < 0:
        return
    begin = (facts["begin_ts"] + facts["end_ts"]) // 2
    end = begin + (facts["end_ts"] - facts["begin_ts"]) // 300
    bounds = ["--timerange", ",".join(f"{ns // 10**9}.{ns % 10**9:09}" for ns in (begin, end))]
    events = output_of([UNSPOOL, *bounds, trace]).count("\n")
    add_row(f"{name}: narrow range", events, [*bounds, trace], [BABELTRACE, *bounds, trace])


def main() -> None:
    version = version_of(BABELTRACE)
    start_table(f"CTF, beside {version}")
    if len(sys.argv) > 1:
        read_and_print("trace", Path(sys.argv[1]))
        narrow_range("trace", Path(sys.argv[1]))
        return
    kernel = inputs.kernel()
    read_and_print("kernel", kernel)
    narrow_range("kernel", kernel)
    add_row("kernel: --where", count_events(kernel), [kernel, "--where", "next_tid == 1"])
    read_and_print("user space", inputs.user_space())
    read_and_print("bit-packed", inputs.bit_packed())
    # Babeltrace reads CTF 2 only from 2.1 on.
    read_and_print("kernel in CTF 2", inputs.as_ctf2(kernel),
                   with_peer=not re.match(r"Babeltrace 2\.0\.", version))


if __name__ == "__main__":
    main()
