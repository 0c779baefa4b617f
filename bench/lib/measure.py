"""Timing commands, and the table that the benchmarks print."""
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UNSPOOL = os.environ.get("UNSPOOL", str(ROOT / "build" / "unspool"))
WORK = ROOT / "build-bench"
CONDA_PYTHON = ROOT / "build-conda" / "env" / "bin" / "python"
RUNS = int(os.environ.get("RUNS", "3"))

# Each run is a first one, unless a benchmark names a cache of its own.
os.environ["UNSPOOL_CACHE"] = "off"

Command = Sequence[str | Path]


@dataclass(frozen=True, order=True)
class Cost:
    wall_seconds: float
    processor_seconds: float
    peak_mib: float


def run_once(command: Command) -> Cost:
    # A child's peak memory starts from its parent's, so GNU time, which is small, stands between.
    with tempfile.NamedTemporaryFile("r") as report, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(["time", "-o", report.name, "-f", "%M", *command],
                                 stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()[-2000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(report.read()) / 1024)


def measure(command: Command, runs: int = RUNS) -> Cost:
    """The quickest of some runs, with the output thrown away."""
    return min(run_once(command) for _ in range(runs))


def output_of(command: Command) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def count_events(trace: Path) -> int:
    """Also brings the trace into the page cache."""
    return int(output_of([UNSPOOL, "check", trace]).split()[0])


def version_of(program: str) -> str:
    if not shutil.which(program):
        sys.exit(f"{program} is not installed")
    return output_of([program, "--version"]).splitlines()[0]


def start_table(title: str) -> None:
    print(f"\n{title}; {len(os.sched_getaffinity(0))} processors, best of {RUNS}")
    print(f"{'':44}{'events':>12}{'wall ms':>10}{'cpu ms':>10}{'1 job ms':>10}{'MiB':>7}"
          f"{'peer ms':>10}{'faster':>8}", flush=True)


def build_program(source: Path) -> Path:
    """Compiles a C program against the library beside the command."""
    build, program = Path(UNSPOOL).resolve().parent, WORK / source.stem
    WORK.mkdir(exist_ok=True)
    output_of(["cc", "-O2", "-I", ROOT / "include", source, "-o", program,
               "-L", build, f"-Wl,-rpath,{build}", "-lunspool"])
    return program


def add_row(name: str, events: int, arguments: Command, peer: Command | None = None,
            program: str | Path = UNSPOOL) -> None:
    """Times the program with `arguments`, also on one thread, and beside it a peer's command."""
    ours = measure([program, *arguments])
    alone = measure([program, *arguments, "--jobs", "1"])
    row = (f"{name:44}{events:12,}{ours.wall_seconds * 1000:10.1f}"
           f"{ours.processor_seconds * 1000:10.1f}{alone.wall_seconds * 1000:10.1f}"
           f"{ours.peak_mib:7.1f}")
    if peer:
        theirs = measure(peer).wall_seconds
        row += f"{theirs * 1000:10.0f}{theirs / ours.wall_seconds:7.1f}x"
    print(row, flush=True)
