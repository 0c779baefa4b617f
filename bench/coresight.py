"""Decoding and printing ETMv4 beside OpenCSD, like with like.

usage: coresight.py

The trace is one run of a statically linked AArch64 program under QEMU, encoded with the tests'
encoder. Neither side gets symbols. RUNS=N sets the number of runs.
"""
import json
import runpy
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from lib.inputs import cached
from lib.measure import ROOT, UNSPOOL, Command, add_row, count_events, output_of, start_table

PARTS = ROOT / "bench" / "coresight_parts"
LINKED_AT = 0x400000
HEADER_BYTES = 64  # without its ELF header, the program is raw code
SOURCE_ID = 16
SYNC_PERIOD = 4096

SNAPSHOT = {
    "snapshot.ini": "[snapshot]\nversion=1.0\n[device_list]\ndevice0=core.ini\ndevice1=etm.ini\n"
                    "[trace]\nmetadata=trace.ini\n",
    "core.ini": "[device]\nname=core\nclass=core\ntype=Cortex-A53\n"
                f"[dump]\nfile=code.bin\naddress={LINKED_AT + HEADER_BYTES:#x}\n",
    "etm.ini": "[device]\nname=etm\nclass=trace_source\ntype=ETM4\n[regs]\nTRCCONFIGR=0x1\n"
               f"TRCTRACEIDR={SOURCE_ID:#x}\nTRCIDR0=0x28000EA1\nTRCIDR1=0x4100F403\n"
               "TRCIDR2=0x488\n" + "".join(f"TRCIDR{n}=0x0\n" for n in range(8, 14)),
    "trace.ini": "[trace_buffers]\nbuffers=buffer0\n[buffer0]\nname=ETB\nfile=etb.bin\n"
                 "format=coresight\n[source_buffers]\netm=ETB\n[core_trace_sources]\ncore=etm\n",
}


def run_blocks(program: Path) -> Iterator[tuple[int, int]]:
    """The first and the last address of each block that QEMU runs, in order."""
    last_of: dict[int, int] = {}
    first = 0
    command: Command = ["qemu-aarch64", "-cpu", "cortex-a53", "-d", "in_asm,exec,nochain", program]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as qemu:
        assert qemu.stderr
        for line in qemu.stderr:
            if line.startswith(b"Trace"):
                start = int(line.split(b"/", 2)[1], 16)
                yield start, last_of[start]
            elif line.startswith(b"IN:"):
                first = 0
            elif line.startswith(b"0x"):
                address = int(line.split(b":", 1)[0], 16)
                first = first or address
                last_of[first] = address
    if qemu.returncode:
        sys.exit(f"{program} failed under QEMU")


def waypoint_kind(word: int) -> str | None:
    if word >> 25 == 0x6B:
        return "indirect"
    if word >> 26 & 0x1F == 0x05 or word & 0xFFFFF0FF == 0xD50330DF:  # B, BL, ISB
        return "always"
    if word >> 24 == 0x54 or word >> 26 & 0x1F == 0x0D:  # B.cond, CBZ, TBZ
        return "conditional"
    return None


def pack_atoms(atoms: list[bool]) -> bytes:
    """Up to three, in one packet."""
    bits = sum(atom << at for at, atom in enumerate(atoms))
    return bytes([(0xF6, 0xD8, 0xF8)[len(atoms) - 1] | bits])


def make_snapshot(folder: Path) -> None:
    sys.path.append(str(ROOT / "tests"))
    encoder = runpy.run_path(str(ROOT / "tests" / "coresight" / "captures.py"))
    etm4, frames = encoder["Etm4"], encoder["frames"]
    program = folder / "workload"
    output_of(["aarch64-linux-gnu-gcc", "-O2", "-static", PARTS / "workload.c", "-o", program])
    code = program.read_bytes()

    blocks = run_blocks(program)
    first, last = next(blocks)
    known = first  # the address that the next is compressed against
    period = bytearray(etm4.START + etm4.TRACE_ON + etm4.context(first))
    framed = bytearray()
    atoms: list[bool] = []
    ranges = instructions = pending = 0
    for target, target_last in blocks:
        pending += (last - first) // 4 + 1
        kind = waypoint_kind(int.from_bytes(code[last - LINKED_AT:last - LINKED_AT + 4], "little"))
        if kind:
            atoms.append(kind != "conditional" or target != last + 4)
            ranges, instructions, pending = ranges + 1, instructions + pending, 0
            if len(atoms) == 3 or kind == "indirect":
                period += pack_atoms(atoms)
                atoms.clear()
            if kind == "indirect":
                short = bytes([0x95, target >> 2 & 127 | 128, target >> 9 & 255])
                period += short if target >> 17 == known >> 17 else etm4.address(target)
                known = target
            if len(period) >= SYNC_PERIOD and not atoms:
                framed += frames((SOURCE_ID, period))
                period, known = bytearray(etm4.START + etm4.context(target)), target
        first, last = target, target_last
    framed += frames((SOURCE_ID, period + (pack_atoms(atoms) if atoms else b"")))

    (folder / "etb.bin").write_bytes(framed)
    (folder / "code.bin").write_bytes(code[HEADER_BYTES:])
    (folder / "ran.txt").write_text(f"{ranges} {instructions}\n")
    for name, text in SNAPSHOT.items():
        (folder / name).write_text(text)


def build_counter(folder: Path) -> None:
    output_of(["cc", "-O2", PARTS / "count_opencsd.c", "-o", folder / "count_opencsd",
               "-lopencsd_c_api", "-lopencsd"])


def count_lines(command: Command, word: bytes) -> int:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout
        return sum(word in line for line in child.stdout)


def check_agreement(trace: Path, counter: Command, lister: Command) -> None:
    ranges, instructions = map(int, (trace / "ran.txt").read_text().split())
    counted = [int(word) for word in output_of(counter).split()]
    covered = json.loads(
        output_of([UNSPOOL, "coverage", "--table", "binaries", "--format", "json", trace]))
    for what, found, ran in [
        ("libopencsd's ranges", counted[0], ranges),
        ("libopencsd's instructions", counted[1], instructions),
        ("the lister's ranges", count_lines([*lister, "/dev/stdout"], b"_INSTR_RANGE"), ranges),
        ("unspool's ranges", count_lines([UNSPOOL, trace], b"cs:range:"), ranges),
        ("unspool's instructions", covered[0]["instructions"], instructions),
    ]:
        if found != ran:
            sys.exit(f"{what} are {found}, but {ran} ran")


def main() -> None:
    trace = cached("etm4", make_snapshot)
    counter: Command = [cached("opencsd", build_counter) / "count_opencsd", trace / "etb.bin",
                        trace / "code.bin", hex(LINKED_AT + HEADER_BYTES)]
    lister: Command = ["trc_pkt_lister", "-decode_only", "-ss_dir", trace, "-logfilename"]
    check_agreement(trace, counter, lister)
    events = count_events(trace)
    megabytes = (trace / "etb.bin").stat().st_size / 1e6
    start_table(f"{megabytes:.1f} MB of ETMv4, beside OpenCSD")
    add_row("decode and count, beside libopencsd", events, ["check", trace], counter)
    add_row("print, beside trc_pkt_lister", events, [trace], [*lister, "/dev/null"])
    add_row("coverage", events, ["coverage", trace])
    add_row("calls, beside trc_pkt_lister", events, ["calls", trace], [*lister, "/dev/null"])


if __name__ == "__main__":
    main()
