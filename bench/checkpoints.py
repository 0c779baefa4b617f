"""What checkpoints cost a first pass, and what they save a second question.

usage: checkpoints.py [ANALYSIS...]

The trace has 100 million events, or EVENTS=N. RUNS=N sets the number of runs.
"""
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from lib import inputs
from lib.measure import RUNS, UNSPOOL, WORK, Command, Cost, output_of, run_once

QUESTIONS = ["cpu", "sched", "syscalls", "irq", "io", "locks", "sched --table intervals"]
MOST_ADDED = 0.1
MOST_FOR_A_RANGE = 1 / 20
MOST_MIB = 128
PLACES = (0.11, 0.5, 0.93)  # at which the ranges begin


def hundredth(facts: dict[str, int], place: float) -> list[str]:
    length = facts["end_ts"] - facts["begin_ts"]
    return ["--begin", f"+{length * place / 1e9:.9f}",
            "--end", f"+{length * (place + 0.01) / 1e9:.9f}"]


def first_passes(command: Command, cache: Path) -> tuple[Cost, Cost]:
    """Without the cache and with an empty one, in turns, so that both meet the same noise."""
    plain, saving = [], []
    for _ in range(RUNS):
        plain.append(run_once(["env", "UNSPOOL_CACHE=off", *command]))
        shutil.rmtree(cache / "unspool", ignore_errors=True)
        saving.append(run_once(command))
    return min(plain), min(saving)


def add_row(question: str, trace: Path, facts: dict[str, int], cache: Path) -> None:
    command: Command = [UNSPOOL, *question.split(), "--format", "csv", trace]
    plain, saving = first_passes(command, cache)
    ranges = [[*command, *hundredth(facts, place)] for place in PLACES]
    second = max(min(run_once(each) for _ in range(RUNS)) for each in ranges)
    if output_of(ranges[0]) != output_of(["env", "UNSPOOL_CACHE=off", *ranges[0]]):
        sys.exit(f"{question}: the answer from a checkpoint differs")
    size = sum(path.stat().st_size for path in cache.glob("unspool/*"))
    added = saving.wall_seconds / plain.wall_seconds - 1
    share = second.wall_seconds / plain.wall_seconds
    is_met = (added < MOST_ADDED and share < MOST_FOR_A_RANGE
              and ("intervals" not in question or saving.peak_mib < MOST_MIB))
    print(f"{question:26}{plain.wall_seconds * 1000:10.0f}{added:9.1%}"
          f"{saving.processor_seconds / plain.processor_seconds - 1:9.1%}"
          f"{second.wall_seconds * 1000:10.1f}{share:9.1%}"
          f"{second.processor_seconds / plain.processor_seconds:9.1%}"
          f"{saving.peak_mib:7.1f}{size / 2**20:11.1f}{'' if is_met else '  MISSED'}", flush=True)


def main() -> None:
    trace = inputs.server(int(os.environ.get("EVENTS", "100000000")))
    facts = json.loads(output_of([UNSPOOL, "check", "--format", "json", trace]))
    print(f"\nCheckpoints on {facts['events']:,} events; {len(os.sched_getaffinity(0))} "
          f"processors, best of {RUNS}")
    print(f"{'':26}{'whole ms':>10}{'saving':>9}{'in cpu':>9}{'1% ms':>10}{'of whole':>9}"
          f"{'in cpu':>9}{'MiB':>7}{'cache MiB':>11}", flush=True)
    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        del os.environ["UNSPOOL_CACHE"]
        for question in sys.argv[1:] or QUESTIONS:
            add_row(question, trace, facts, Path(cache))


if __name__ == "__main__":
    main()
