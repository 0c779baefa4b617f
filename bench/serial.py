"""The serial share of each command: the processor time that only the calling thread can spend,
over that of all threads. It bounds the gain from more processors.

usage: serial.py [TRACE [OPTION...]]

The options go to `calls`, as --sysroot does. Without a trace it makes its own.
"""
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from lib import inputs
from lib.measure import ROOT, RUNS, UNSPOOL, WORK, Command, output_of

READS = ["--from", "syscall_entry_read", "--to", "syscall_exit_read"]
CALLS = ["--from", "*func_entry", "--to", "*func_exit"]


def link_timed_command() -> Path:
    build, program = Path(UNSPOOL).resolve().parent, WORK / "unspool-timed"
    WORK.mkdir(exist_ok=True)
    link = shlex.split(output_of(["ninja", "-C", build, "-t", "commands", "-s", "unspool"]))
    link[link.index("-o") + 1] = str(program)
    subprocess.run([*link, str(ROOT / "bench/serial_parts/share.c"),
                    "-Wl,--wrap=usp_pool_help,--wrap=usp_parallel_for,--wrap=sched_yield"],
                   cwd=build, check=True)
    return program


def seconds_of(command: Command) -> tuple[float, float]:
    """Of all threads, and the serial part of that."""
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
                            check=False)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr[-2000:]}")
    serial, whole = map(float, result.stderr.split()[-2:])
    return whole, serial


def show_shares(program: Path, trace: Path, calls_options: Command) -> None:
    analyses = json.loads(output_of([UNSPOOL, "info", "--format", "json", trace]))["analyses"]
    spans = READS if "syscalls" in analyses else CALLS
    options: dict[str, Command] = {"spans": spans, "why": spans, "calls": calls_options}
    print(f"\nSerial shares on {trace.name}; {len(os.sched_getaffinity(0))} processors, "
          f"best of {RUNS}")
    print(f"{'':12}{'cpu ms':>10}{'serial ms':>11}{'share':>8}")
    for name in ["check", "print", *analyses]:
        command = [program, name, *options.get(name, []), trace]
        whole, serial = min(seconds_of(command) for _ in range(RUNS))
        print(f"{name:12}{whole * 1000:10.1f}{serial * 1000:11.1f}{serial / whole:8.0%}",
              flush=True)


def main() -> None:
    program = link_timed_command()
    if sys.argv[1:]:
        show_shares(program, Path(sys.argv[1]), sys.argv[2:])
        return
    # Starting takes some milliseconds on one thread, which weigh less in a longer trace.
    show_shares(program, inputs.kernel(), [])
    show_shares(program, inputs.kernel(times=10), [])
    show_shares(program, inputs.user_space(), ["--sysroot", ROOT / "tests/traces/sysroot"])


if __name__ == "__main__":
    main()
