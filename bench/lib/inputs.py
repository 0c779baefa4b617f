"""Large inputs, made on first use under build-bench/."""
import os
import random
import re
import shutil
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .measure import ROOT, UNSPOOL, WORK, build_program, output_of


def cached(name: str, make: Callable[[Path], object]) -> Path:
    folder, draft = WORK / name, WORK / f"{name}.draft"
    if not folder.exists():
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        make(draft)
        draft.rename(folder)
    return folder


# LTTng's events hold the low 32 bits of their time, which a step of 2^32 ns leaves as they are.
STEP_NS = 1 << 32
LTTNG_PACKET = struct.Struct("<32x2Q16xQ")
FULL_TIME = re.compile(rb"(?=\xff\xff..\0\0(.{8}))", re.DOTALL)  # in an extended event header


def repeat_stream(source: Path, folder: Path, repeats: int) -> None:
    """Writes a stream of one LTTng packet again and again, each time later, with its index."""
    packet = bytearray(source.read_bytes())
    index = (source.parent / "index" / f"{source.name}.idx").read_bytes()
    begin, end, _ = LTTNG_PACKET.unpack_from(packet)
    times = {32: begin, 40: end}
    for match in FULL_TIME.finditer(packet):
        if begin <= (time := int.from_bytes(match[1], "little")) <= end:
            times[match.start(1)] = time
    _, size, content, _, _, discarded, class_id, stream_id, _ = struct.unpack(">9Q", index[16:])

    entries = [index[:16]]
    with open(folder / source.name, "wb") as stream:
        for number in range(repeats):
            shift = number * STEP_NS
            for offset, time in times.items():
                struct.pack_into("<Q", packet, offset, time + shift)
            struct.pack_into("<Q", packet, LTTNG_PACKET.size - 8, number)
            entries.append(struct.pack(">9Q", stream.tell(), size, content, begin + shift,
                                       end + shift, discarded, class_id, stream_id, number))
            stream.write(packet)
    (folder / "index" / f"{source.name}.idx").write_bytes(b"".join(entries))


def repeated(name: str, repeats: int) -> Path:
    """One of the recorded traces in tests/traces, many times over."""
    source = ROOT / "tests" / "traces" / name

    def make(folder: Path) -> None:
        shutil.copy(source / "metadata", folder)
        (folder / "index").mkdir()
        for stream in source.glob("ch*"):
            repeat_stream(stream, folder, repeats)

    return cached(f"{name}-{repeats}", make)


def kernel(times: int = 1) -> Path:
    return repeated("kernel", 300 * times)


def user_space() -> Path:
    return repeated("shop", 320)


def as_ctf2(trace: Path) -> Path:
    def make(folder: Path) -> None:
        output_of([UNSPOOL, "convert", "--to", "ctf2", "-o", folder, trace])

    return cached(f"{trace.name}-ctf2", make)


PACKED_METADATA = """/* CTF 1.8 */
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
clock { name = timer; freq = 48000000; absolute = true; };
typealias integer { size = 64; align = 8; map = clock.timer.value; } := time;
stream {
    packet.context := struct {
        u64 packet_size; u64 content_size; time timestamp_begin; time timestamp_end;
    };
    event.header := struct {
        integer { size = 14; align = 1; } id;
        integer { size = 23; align = 1; map = clock.timer.value; } timestamp;
    };
};
"""
PACKED_HEAD = struct.Struct("<I4Q")
PACKED_FIELDS = [(3, 12, 1, 20), (7, 33), (5, 5, 5, 17, 2, 9), (27,)]  # their sizes in bits
BLOCK_CYCLES = 1 << 23


@dataclass(frozen=True)
class Packed:
    """A trace as barectf writes for small devices: no field is aligned, and there is no index.

    A packet repeats one block of events, in which the 23-bit time goes round once.
    """

    streams: int = 1
    classes: int = 20
    packets: int = 1
    blocks: int = 1  # in a packet
    block_events: int = 6600  # about 64 KiB

    def metadata(self) -> str:
        def payload(number: int) -> str:
            sizes = PACKED_FIELDS[number % len(PACKED_FIELDS)]
            return " ".join(f"integer {{ size = {size}; align = 1; signed = {at % 2}; }} f{at};"
                            for at, size in enumerate(sizes))

        return PACKED_METADATA + "".join(
            f'event {{ name = "sample_{number}"; id = {number};'
            f" fields := struct {{ {payload(number)} }}; }};\n" for number in range(self.classes))

    def block(self) -> tuple[bytes, int]:
        """The bytes of a block, and how many of their bits are events."""
        chance = random.Random(1)
        # Eight rounds of the same sizes end on a byte, so that blocks can follow each other.
        kinds = [chance.randrange(self.classes) for _ in range(-(-self.block_events // 8))] * 8
        fields = []
        for at, number in enumerate(kinds[:self.block_events]):
            fields += [f"{number:014b}", f"{at * BLOCK_CYCLES // len(kinds):023b}"]
            fields += [f"{chance.getrandbits(size):0{size}b}"
                       for size in PACKED_FIELDS[number % len(PACKED_FIELDS)]]
        bits = "".join(reversed(fields))
        return int(bits, 2).to_bytes(-(-len(bits) // 8), "little"), len(bits)

    def write(self, folder: Path) -> None:
        (folder / "metadata").write_text(self.metadata(), encoding="utf-8")
        block, bits = self.block()
        cycles = self.blocks * BLOCK_CYCLES
        head_bits = PACKED_HEAD.size * 8
        for number in range(self.streams):
            with open(folder / f"stream_{number}", "wb") as stream:
                for packet in range(self.packets):
                    stream.write(PACKED_HEAD.pack(
                        0xC1FC1FC1, head_bits + self.blocks * len(block) * 8,
                        head_bits + self.blocks * bits, packet * cycles, (packet + 1) * cycles))
                    stream.writelines([block] * self.blocks)


def bit_packed() -> Path:
    return cached("bit-packed", Packed(streams=2, packets=400).write)


def server(events: int) -> Path:
    """The kernel trace of a busy server, with about 19 bytes an event. SERVER_TRACES=DIR names the
    folder for these."""
    folder = Path(os.environ.get("SERVER_TRACES", WORK)) / f"server-{events // 10**6}m"
    if not folder.exists():
        output_of([build_program(ROOT / "bench/kernel_parts/generate.c"), folder, str(events)])
    return folder
