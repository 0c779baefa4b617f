"""The Python package beside Babeltrace's bindings, python3-bt2.

usage: python.py [KERNEL_TRACE]

Each side runs in a process of its own, since bt2 imports only in Debian's Python and pyarrow comes
from conda-forge. The times cover opening the trace and not the imports. bt2 takes minutes, so it
runs once. Exits 1 if the answers differ or a ratio is under its target.
"""
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from lib import inputs
from lib.measure import CONDA_PYTHON, ROOT, RUNS, output_of

DEBIAN_PYTHON = "/usr/bin/python3"
INTEGERS = ["prev_tid", "prev_prio", "prev_state", "next_tid", "next_prio"]
TEXTS = ["prev_comm", "next_comm"]


def bt2_events(path: str) -> Iterator[Any]:
    bt2 = import_module("bt2")
    return (message for message in bt2.TraceCollectionMessageIterator(path)
            if type(message) is bt2._EventMessageConst)


def bt2_frame(path: str) -> Any:
    rows = []
    for message in bt2_events(path):
        event = message.event
        if event.name == "sched_switch":
            payload = event.payload_field
            rows.append((message.default_clock_snapshot.ns_from_origin,
                         int(event.packet.context_field["cpu_id"]),
                         *(int(payload[name]) for name in INTEGERS),
                         *(str(payload[name]) for name in TEXTS)))
    return import_module("pandas").DataFrame(rows, columns=["ts", "cpu_id", *INTEGERS, *TEXTS])


def unspool_frame(path: str) -> Any:
    trace = import_module("unspool").open(path)
    return trace.table("sched_switch", ["ts", "cpu_id", *INTEGERS, *TEXTS]).to_pandas()


def bt2_iterator(path: str) -> int:
    return sum(int(message.event.packet.context_field["cpu_id"]) for message in bt2_events(path))


def unspool_iterator(path: str) -> int:
    return sum(event["packet.cpu_id"] for event in import_module("unspool").open(path))


def summary(answer: Any) -> object:
    """What the two sides must agree on."""
    if isinstance(answer, int):
        return answer
    numbers = [sum(answer[name].tolist()) for name in ["ts", "cpu_id", *INTEGERS]]
    return [len(answer), numbers, [sum(map(len, answer[name])) for name in TEXTS]]


def time_here(function: str, path: str, runs: int) -> None:
    for module in "pandas", *(["bt2"] if function.startswith("bt2") else ["unspool", "pyarrow"]):
        import_module(module)
    work: Callable[[str], object] = globals()[function]
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        answer = work(path)
        seconds.append(time.perf_counter() - start)
    print(json.dumps([min(seconds), summary(answer)]))


def time_in(python: str | Path, function: str, trace: Path, runs: int) -> tuple[float, object]:
    seconds, answer = json.loads(
        output_of([python, "-B", __file__, "--time", function, trace, str(runs)]))
    return seconds, answer


def main() -> int:
    if sys.argv[1:2] == ["--time"]:
        time_here(sys.argv[2], sys.argv[3], int(sys.argv[4]))
        return 0
    trace = Path(sys.argv[1]) if sys.argv[1:] else inputs.kernel()
    subprocess.run([ROOT / "python" / "make-environment"], check=True)
    print(f"\nPython on {trace.name}; {len(os.sched_getaffinity(0))} processors, best of {RUNS}")
    print(f"{'':34}{'unspool s':>10}{'bt2 s':>10}{'faster':>9}{'target':>8}", flush=True)
    short = False
    for title, task, target in (("sched_switch into pandas", "frame", 200),
                                ("one field of every event", "iterator", 10)):
        ours, our_answer = time_in(CONDA_PYTHON, f"unspool_{task}", trace, RUNS)
        theirs, their_answer = time_in(DEBIAN_PYTHON, f"bt2_{task}", trace, 1)
        if our_answer != their_answer:
            sys.exit(f"{title}: unspool gives {our_answer}, and bt2 {their_answer}")
        print(f"{title:34}{ours:10.3f}{theirs:10.1f}{theirs / ours:8.0f}x{target:7}x", flush=True)
        short |= theirs / ours < target
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
