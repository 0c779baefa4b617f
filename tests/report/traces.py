"""Made-up traces for the report's tests. As a program, it writes them all into a folder."""
import sys
from pathlib import Path

from kernel.kernel_traces import Kernel
from support.ctf import Trace

HOSTILE = "</script><b>"
START = 1_798_219_455_295_643_291  # no double holds this


def hostile():
    """Markup in every name, a wait behind the hostile thread, and lost events."""
    trace = Kernel(hostname="<!--<script>")
    cpu = trace.cpu()
    cpu.switch(START, 7, name=HOSTILE).wake(START + 1001, 8)
    cpu.log(START + 2001, "<img src=x>", text="&amp;")
    cpu.switch(START + 9001, 8, prev_name=HOSTILE)
    cpu.enter(START + 9101, "read").leave(START + 9501, "read", -2).switch(START + 10_001, 0)
    cpu.lose(5)
    cpu.switch(START + 15_001, 8).switch(START + 16_001, 0)
    return trace


def ticks(*times):
    trace = Trace().declare("tick", number="u32")
    stream = trace.stream()
    for number, time in enumerate(times):
        stream.emit(time, "tick", number=number).end_packet()
    return trace


def steady():
    """An event each microsecond, more than a page holds."""
    trace = Trace().declare("tick")
    stream = trace.stream()
    for time in range(0, 320_000_000, 1000):
        stream.emit(time, "tick")
    return trace


def damaged():
    trace = ticks(1000, 2000, 3000, 4000)
    packets = trace.streams[0].packets
    packets[2] = b"junk" + packets[2][4:]
    return trace


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    hostile().write(folder / "it's $a\ntrace")
    damaged().write(folder / "damaged")
    ticks(5, START).write(folder / "decades")
    steady().write(folder / "steady")
