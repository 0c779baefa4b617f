"""Builds CoreSight buffers and tiny programs, and puts events in a short form."""
import struct
import subprocess

from support import CommandTest

BASE = 0x1000

NOP, RET, ERET, WFI = 0xD503201F, 0xD65F03C0, 0xD69F03E0, 0xD503207F
BLR = 0xD63F0000
ARM_NOP, ARM_BX_LR, ARM_DMB = 0xE1A00000, 0xE12FFF1E, 0xF57FF05F
THUMB_NOP, THUMB_BX_LR = 0xBF00, 0x4770
THUMB_WIDE_NOP = (0xF3AF, 0x8000)


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def halfwords(*values):
    return struct.pack(f"<{len(values)}H", *values)


def branch_if(instructions):
    return 0x54000000 | (instructions & 0x7FFFF) << 5


def call(instructions):
    return 0x94000000 | instructions & 0x3FFFFFF


def arm_branch_if(instructions):
    return 0x0A000000 | (instructions - 2) & 0xFFFFFF


def arm_call(instructions):
    return 0xEB000000 | (instructions - 2) & 0xFFFFFF


def groups(value):
    """Seven bits to a byte, the lowest first."""
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + groups(value >> 7)


class Etm4:
    SYNC = bytes(11) + b"\x80"
    START = SYNC + b"\x01\x00"
    TRACE_ON, EXCEPTION_RETURN, OVERFLOW, DISCARD = b"\x04", b"\x07", b"\x00\x05", b"\x00\x03"

    @staticmethod
    def atoms(text):
        return bytes(0xF7 if atom == "E" else 0xF6 for atom in text)

    @staticmethod
    def address(value, thumb=False, header=0x9D):
        low = ([value >> 1 & 127, value >> 8 & 255] if thumb
               else [value >> 2 & 127, value >> 9 & 127])
        return bytes([header + thumb, *low]) + (value >> 16).to_bytes(6, "little")

    @staticmethod
    def context(value, thumb=False, el=0, thread=None, secure=False):
        """An address with a context, which is 32-bit for Thumb and else 64-bit."""
        info = el | (not thumb) << 4 | (not secure) << 5 | (thread is not None) << 7
        return (Etm4.address(value, thumb, 0x85) + bytes([info])
                + (b"" if thread is None else words(thread)))

    @staticmethod
    def exception(number, return_address, thumb=False, is_target=False):
        info = number << 1 | (0x40 if is_target else 1)
        return bytes([0x06, info]) + Etm4.address(return_address, thumb)


def frames(*runs):
    """Formatter frames for (ID, bytes) pairs, padded with ID 0."""
    pairs = []  # an even byte, its auxiliary bit, and an odd byte
    items = [(source, byte) for source, data in runs for byte in data] + [(0, 0)] * 32
    current, at, out = None, 0, b""
    while at < len(items) - 32 or pairs:
        source, byte = items[at]
        is_last = len(pairs) == 7
        if source != current:
            current = source
            pairs.append((source << 1 | 1, 0, byte))
            at += not is_last
        elif is_last or items[at + 1][0] == source:
            pairs.append((byte & 0xFE, byte & 1, items[at + 1][1]))
            at += 1 if is_last else 2
        else:
            current = items[at + 1][0]
            pairs.append((current << 1 | 1, 1, byte))
            at += 1
        if is_last:
            flags = sum(pair[1] << k for k, pair in enumerate(pairs))
            out += bytes([byte for even, _, odd in pairs for byte in (even, odd)][:15] + [flags])
            pairs = []
    return out


NOISE = frames(*((source, b"\x02\x04") for source in range(40, 127)))


def short(event):
    """Such as "range 1000-1008 E", with addresses in hexadecimal."""
    name, fields = event["name"].split(":", 1)[1], dict(event.get("fields", {}))
    if name == "range":
        name += f" {fields.pop('start'):x}-{fields.pop('end'):x} {'NE'[fields.pop('executed')]}"
        del fields["count"], fields["isa"]
    if name == "exception":
        fields.pop("exception", None)
    fields.pop("exception_name", None)
    addresses = ("address", "return_address", "start", "next", "pc")
    return " ".join([name] + [f"{key}={value:x}" if key in addresses else f"{key}={value}"
                              for key, value in fields.items()])


class CaptureTest(CommandTest):
    def write(self, name, content):
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def raw(self, protocol, trace, code=None, **registers):
        """The arguments for one source's bytes, with the code at BASE."""
        arguments = ["--framing", "none", "--protocol", protocol, self.write("trace.bin", trace)]
        if code is not None:
            arguments += ["--image", f"{self.write('code.bin', code)}@{BASE}"]
        for name, value in registers.items():
            arguments += ["--reg", f"{name}={value}"]
        return arguments

    def flow(self, *arguments, without=("context", "trace_on"), **options):
        lines = [short(event) for event in self.events(*arguments, **options)]
        return [line for line in lines if line.split()[0] not in without]

    def warnings(self, *arguments, **options):
        return self.unspool("print", *arguments, **options).stderr

    def link(self, name, target, assembly, *flags):
        """An ELF file with line numbers, whose code starts at BASE."""
        source, program = self.write("program.s", assembly), self.scratch / name
        program.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["clang", f"--target={target}", "-g", "-nostdlib", "-static", "-fuse-ld=lld",
                        f"-Wl,-Ttext={BASE:#x},-e,first,-n", *flags, source, "-o", program],
                       check=True)
        return program


TWO_FUNCTIONS = """\
.globl first
.type first, %function
first: nop
bl second
.size first, . - first
.type second, %function
second: ret
.size second, . - second
"""
