"""The true paths of tests/traces/firmware, and encoders that make them instruction trace.

A path has a line for each step, and each stack is its functions with semicolons between:

    run ADDRESS SIZE IS_THUMB KIND IS_CALLED STACK
    exception NUMBER RETURN_ADDRESS IS_CALLED STACK    (the address is 0 if it is chained)
    return
"""
import gzip
import struct
from collections import namedtuple

from coresight.captures import Etm4, frames, groups
from support import TRACES

FIRMWARE = TRACES / "firmware"
Run = namedtuple("Run", "address size thumb kind is_called stack")
Entry = namedtuple("Entry", "number address is_called stack")
RETURN = "return"
CHAINED = 0xFFFFFFFE
SYNC_PERIOD = 12  # branches


def load(name):
    path = []
    for line in gzip.decompress((FIRMWARE / f"{name}.path.gz").read_bytes()).decode().splitlines():
        word, *rest = line.split()
        if word == "run":
            path.append(Run(int(rest[0], 16), int(rest[1]), rest[2] == "1", rest[3],
                            rest[4] == "1", rest[5]))
        else:
            path.append(Entry(int(rest[0]), int(rest[1], 16), rest[2] == "1", rest[3]) if rest
                        else RETURN)
    return path


def cycles_of(run):
    return 1 if run.kind == "-" else 3


def whole_blocks(path):
    """Up to the last branch or exception, since only ETMv3 shows what follows that."""
    while isinstance(path[-1], Run) and path[-1].kind == "-":
        path = path[:-1]
    return path


class Encoder:
    """Gives `pieces`: for each sync, the place in the path at which it stands, and the bytes.

    The last step leads back to the first, so that it has a target.
    """

    def __init__(self, path):
        self.pieces, self.cycles = [], 0
        branches, needs_address = SYNC_PERIOD, False
        for at, step in enumerate(path):
            after = path[at + 1] if at + 1 < len(path) else path[0]
            if step == RETURN:
                self.put(self.exception_return())
                needs_address = True
            elif isinstance(step, Entry):
                self.put(self.exception(step, after, needs_address))
                needs_address = False
            else:
                if needs_address:
                    self.put(self.target(step))
                follows_branch = not at or getattr(path[at - 1], "kind", "-") != "-"
                if branches >= SYNC_PERIOD and follows_branch:
                    self.pieces.append((at, bytearray(self.sync(step))))
                    branches = 0
                taken = after == RETURN or after.address != step.address + step.size
                self.cycles += cycles_of(step)
                self.put(self.instruction(step, taken or step.kind in ("-", "isb")))
                needs_address = taken and step.kind.startswith("indirect")
                branches += step.kind != "-"
        if needs_address:
            self.put(self.target(path[0]))

    def put(self, data):
        self.pieces[-1][1].extend(data)

    def bytes(self, first=0, end=None):
        return b"".join(data for _, data in self.pieces[first:end])


class Etm4Encoder(Encoder):
    """With a cycle count after each branch."""

    options = ["--protocol", "etm4", "--reg", "TRCCONFIGR=0x11"]
    OVERFLOW = Etm4.OVERFLOW
    bits = 32

    def address(self, value, thumb):
        return Etm4.address(value, thumb, 0x9A)[:5]

    def sync(self, run):
        context = 0x20 | (self.bits == 64) << 4
        return (Etm4.SYNC + b"\x01\x09\x01\x00" + Etm4.address(run.address, run.thumb, 0x82)[:5]
                + bytes([context]))

    def count(self):
        cycles, self.cycles = self.cycles, 0
        return b"\x0E" + groups(cycles)

    def instruction(self, run, executed):
        return b"" if run.kind == "-" else Etm4.atoms("NE"[executed]) + self.count()

    def target(self, run):
        return self.address(run.address, run.thumb)

    def exception(self, entry, handler, is_target):
        """A count cannot stand between the exception and the instructions that lead up to it."""
        return (bytes([0x06, entry.number << 1 | (0x40 if is_target and entry.address else 1)])
                + self.address(entry.address or CHAINED, True) + self.count()
                + self.address(handler.address, True))

    def exception_return(self):
        return Etm4.EXCEPTION_RETURN


class A64Encoder(Etm4Encoder):
    bits = 64


class EteEncoder(A64Encoder):
    options = ["--protocol", "ete", "--reg", "TRCCONFIGR=0x11"]


def long_branch(address, thumb, exception=b""):
    """The five-byte form of PTM and ETMv3."""
    value = address >> (1 if thumb else 2)
    last = value >> 27 | (0x10 if thumb else 0x08) | bool(exception) << 6
    return bytes([0x81 | value << 1 & 0x7E, *(0x80 | value >> bit & 0x7F for bit in (6, 13, 20)),
                  last]) + exception


class Etm3Encoder(Encoder):
    options = ["--protocol", "etm3"]
    OVERFLOW = None
    NUMBERS = {3: 19, 16: 8, 17: 1}

    def sync(self, run):
        return bytes(5) + b"\x80\x08\x01" + struct.pack("<I", run.address | run.thumb)

    def instruction(self, run, executed):
        return b"\x84" if executed else b"\xC0"

    def target(self, run):
        return long_branch(run.address, run.thumb)

    def exception(self, entry, handler, is_target):
        number = self.NUMBERS.get(entry.number, entry.number)
        before = long_branch(entry.address, True) if is_target and entry.address else b""
        return before + long_branch(handler.address, True,
                                    bytes([0x80 | (number & 15) << 1, number >> 4]))

    def exception_return(self):
        return b"\x76"


class PtmEncoder(Encoder):
    """Without exceptions. An indirect branch's address stands for its atom."""

    options = ["--protocol", "ptm"]
    OVERFLOW = None

    def sync(self, run):
        return bytes(5) + b"\x80\x08" + struct.pack("<I", run.address | run.thumb) + b"\x01"

    def instruction(self, run, executed):
        if run.kind == "-" or executed and run.kind.startswith("indirect"):
            return b""
        return b"\x80" if executed else b"\x82"

    def target(self, run):
        return long_branch(run.address, run.thumb)


def crashed_etb(size=1024):
    """A ring of frames that has wrapped, and its write pointer. A breakpoint ends the trace."""
    path = load("meter")
    halt = b"\x06\x31" + Etm4.address(path[-1].address + path[-1].size, True, 0x9A)[:5]
    trace = Etm4Encoder(path).bytes() + halt
    # A formatter repeats the source's ID every few frames.
    written = b"".join(frames((1, trace[at:at + 59])) for at in range(0, len(trace), 59))
    pointer = len(written) % size
    kept = written[-size:]
    return kept[size - pointer:] + kept[:size - pointer], pointer
