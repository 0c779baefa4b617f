"""Made-up traces for the report's tests. As a program, it writes them all into a folder."""
import sys
from pathlib import Path

from coresight.captures import BASE, Etm4, frames, words
from kernel.kernel_traces import Kernel
from support.ctf import Trace
from user.programs import ENTRY, EXIT, ProgramTest, address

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


def crowd():
    """Thousands of threads in processes of three. The least busy has the most switches."""
    trace = Kernel()
    cpu = trace.cpu()
    time = 1000
    cpu.switch(time, 1)
    for tid in range(100, 3100):
        time += 10
        cpu.log(time, "lttng_statedump_process_state", tid=tid, pid=tid - (tid - 100) % 3,
                name=f"t{tid}")
    for tid in range(100, 3100):
        cpu.switch(time := time + 5000 - tid, tid)
    for _ in range(5):
        cpu.switch(time := time + 10, 1).switch(time := time + 10, 3099)
    cpu.switch(time + 10, 0)
    return trace


def multitude():
    """More threads than a report lists."""
    trace = Kernel()
    cpu = trace.cpu()
    time = 1000
    for tid in range(1, 6001):
        cpu.switch(time := time + 7000 - tid, tid)
    return trace


def two_leaks():
    """One function leaks from two of its lines."""
    program = ProgramTest()
    cpu = program.begin(contexts=("vpid", "vtid", "ip"))
    cpu.dump(1000, ip=0)
    for time, offset, size in (2000, 5, 300), (3000, 60, 200):
        cpu.libc(time, "malloc", size=size, ptr=time, ip=address("take_order") + offset)
    return program.trace


def both_halves():
    """Functions at addresses that are positive and negative as signed numbers."""
    program = ProgramTest()
    cpu = program.begin()
    for time, place in (1000, 0x2000), (2000, 2**64 - 0x2000), (3000, 2**63), (4000, 0x30000):
        cpu.emit(time, ENTRY, addr=place).emit(time + 10, EXIT, addr=place)
    return program.trace


def idle_wait():
    """A thread waits for an idle CPU, and has a name that a spreadsheet would run."""
    trace = Kernel()
    cpu = trace.cpu()
    cpu.switch(1000, 8).switch(2000, 7, name='=1,"\x1b').wake(3000, 8)
    cpu.switch(4000, 0, prev_name='=1,"\x1b').switch(9000, 8).switch(10_000, 0)
    return trace


def starved():
    """A thread waits while two others take more turns than a report holds."""
    trace = Kernel()
    cpu = trace.cpu()
    cpu.switch(1000, 7).wake(2000, 9)
    for time in range(3000, 160_000_000, 2000):
        cpu.switch(time, 8).switch(time + 1500, 7)
    cpu.switch(160_001_000, 9).switch(160_002_000, 0)
    return trace


def snapshot():
    """The second CPU's oldest events were overwritten."""
    trace = Kernel()
    trace.cpu().switch(1000, 7).wake(2000, 8).switch(90_000, 8).switch(100_000, 0)
    trace.cpu().switch(80_000, 9).switch(100_000, 0)
    return trace


def tied():
    """More events at one time than a page of the event list holds."""
    trace = Trace().declare("tick", number="u32")
    stream = trace.stream()
    for number in range(330):
        stream.emit(1000 * (number if number < 40 or number >= 290 else 40), "tick", number=number)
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


def write_timed_flow(folder):
    """Source 18 runs code that has no symbols, in which each instruction calls the next but one."""
    call = Etm4.atoms("E")
    steps = (call + b"\x02" + bytes([time | 128, 0]) for time in (10, 20, 50, 90))
    trace = Etm4.START + Etm4.TRACE_ON + Etm4.context(BASE) + b"".join(steps)
    (folder / "calls.bin").write_bytes(words(*[0x94000002] * 12))
    (folder / "etb.bin").write_bytes(frames((18, trace)))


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
    write_timed_flow(folder)
    steady().write(folder / "steady")
    for make in crowd, multitude, two_leaks, both_halves, idle_wait, starved, snapshot, tied:
        make().write(folder / make.__name__)
