"""Builds small CTF 1.8 traces for tests.

    trace = Trace(env={"domain": "kernel"}, context={"tid": "s32"})
    trace.declare("open", path="string", flags="x32", mode=enum("u8", READ=0, WRITE=(1, 3)))
    cpu = trace.stream(cpu_id=0)
    cpu.emit(1000, "open", tid=7, path="/etc", flags=2, mode=0)
    cpu.end_packet(discarded=3)
    folder = trace.write(self.scratch / "trace")

A type is "u8" to "u64", "s8" to "s64", "x8" to "x64" (hexadecimal), "f32", "f64", "string", a
dictionary (a structure), or what enum(), array() and text() give. All is little-endian and packed
on bytes. A field that emit() is not given is zero or empty. Times are the clock's cycles.
"""
import struct
from collections import namedtuple
from pathlib import Path

Type = namedtuple("Type", "tsdl encode zero suffix", defaults=[""])

PACKET_HEAD = struct.Struct("<IIQ6QI")
EVENT_HEAD = struct.Struct("<IQ")
MAGIC = 0xC1FC1FC1

PREAMBLE = """/* CTF 1.8 */
typealias integer {{ size = 32; align = 8; signed = false; }} := u32;
typealias integer {{ size = 64; align = 8; signed = false; }} := u64;
trace {{
    major = 1; minor = 8; byte_order = le;
    packet.header := struct {{ u32 magic; u32 stream_id; u64 stream_instance_id; }};
}};
env {{ {env} }};
clock {{ name = monotonic; freq = {frequency}; offset_s = {offset_seconds}; absolute = true; }};
typealias integer {{ size = 64; align = 8; map = clock.monotonic.value; }} := time;
stream {{
    id = 0;
    packet.context := struct {{
        time timestamp_begin; time timestamp_end; u64 content_size; u64 packet_size;
        u64 packet_seq_num; u64 events_discarded; u32 cpu_id;
    }};
    event.header := struct {{ u32 id; time timestamp; }};{context}
}};
"""


def encoded(value):
    return value if isinstance(value, bytes) else value.encode()


def quoted(value):
    if isinstance(value, int):
        return str(value)
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def resolve(kind):
    if isinstance(kind, Type):
        return kind
    if isinstance(kind, dict):
        return structure(kind)
    if kind == "string":
        return Type("string", lambda value: encoded(value) + b"\0", "")
    bits = int(kind[1:])
    if kind[0] == "f":
        exponent, code = {32: (8, "<f"), 64: (11, "<d")}[bits]
        digits = f"exp_dig = {exponent}; mant_dig = {bits - exponent};"
        return Type(f"floating_point {{ {digits} align = 8; }}", struct.Struct(code).pack, 0.0)
    signed, base = int(kind[0] == "s"), 16 if kind[0] == "x" else 10
    return Type(f"integer {{ size = {bits}; align = 8; signed = {signed}; base = {base}; }}",
                lambda value: value.to_bytes(bits // 8, "little", signed=bool(signed)), 0)


def structure(fields):
    members = {name: resolve(kind) for name, kind in fields.items()}

    def encode(values):
        assert values.keys() <= members.keys(), f"undeclared: {values.keys() - members.keys()}"
        return b"".join(kind.encode(values.get(name, kind.zero)) for name, kind in members.items())

    body = " ".join(f"{kind.tsdl} _{name}{kind.suffix};" for name, kind in members.items())
    return Type(f"struct {{ {body} }}", encode, {})


def enum(container, /, **labels):
    """Each label has a value or an inclusive (low, high)."""
    base = resolve(container)
    entries = (quoted(name) + " = " + (f"{at[0]} ... {at[1]}" if isinstance(at, tuple) else str(at))
               for name, at in labels.items())
    return Type(f"enum : {base.tsdl} {{ {', '.join(entries)} }}", base.encode, 0)


def array(element, length):
    """`length` is a number, or the name of an earlier field, which emit() must be given too."""
    inner = resolve(element)
    fixed = isinstance(length, int)
    return Type(inner.tsdl, lambda values: b"".join(map(inner.encode, values)),
                [inner.zero] * length if fixed else [],
                (f"[{length}]" if fixed else f"[_{length}]") + inner.suffix)


def text(size):
    """A string in a fixed number of bytes, as a kernel's `comm` is."""
    return Type("integer { size = 8; align = 8; encoding = UTF8; }",
                lambda value: encoded(value)[:size].ljust(size, b"\0"), "", f"[{size}]")


class Stream:
    def __init__(self, trace, cpu_id):
        self.trace = trace
        self.cpu_id = self.instance_id = cpu_id
        self.packets = []  # the bytes of each; a test may damage them before write()
        self.times = []
        self.events = []
        self.last_time = 0
        self.sequence_number = 0
        self.discarded = 0

    def emit(self, time, event, /, **values):
        """Values go to the payload's field of that name, or else to the context's.

        `context={...}` reaches a context field that has the same name as one in the payload.
        """
        number, fields, payload = self.trace.classes[event]
        context = {} if "context" in fields else values.pop("context", {})
        context = {**{name: values.pop(name) for name in values.keys() - fields.keys()}, **context}
        self.times.append(time)
        self.events.append(EVENT_HEAD.pack(number, time) + self.trace.context.encode(context)
                           + payload.encode(values))
        return self

    def end_packet(self, begin=None, end=None, discarded=0, lost_packets=0):
        """The packet reports `discarded` more events, and follows `lost_packets` missing ones."""
        times = self.times or [self.last_time]
        self.last_time = times[-1] if end is None else end
        self.discarded += discarded
        self.sequence_number += lost_packets
        body = b"".join(self.events)
        bits = (PACKET_HEAD.size + len(body)) * 8
        self.packets.append(PACKET_HEAD.pack(
            MAGIC, 0, self.instance_id, times[0] if begin is None else begin, self.last_time, bits,
            bits, self.sequence_number, self.discarded, self.cpu_id) + body)
        self.sequence_number += 1
        self.times, self.events = [], []
        return self


class Trace:
    def __init__(self, env=None, context=None, frequency=10**9, offset_seconds=0):
        self.env = env or {}
        self.has_context = bool(context)
        self.context = structure(context or {})
        self.frequency = frequency
        self.offset_seconds = offset_seconds
        self.classes = {}
        self.streams = []

    def declare(self, event, /, **fields):
        self.classes[event] = (len(self.classes), fields, structure(fields))
        return self

    def stream(self, cpu_id=None):
        """Adds a stream, whose file is `channel_CPU`."""
        self.streams.append(Stream(self, len(self.streams) if cpu_id is None else cpu_id))
        return self.streams[-1]

    def metadata(self):
        return PREAMBLE.format(
            env=" ".join(f"{name} = {quoted(value)};" for name, value in self.env.items()),
            frequency=self.frequency, offset_seconds=self.offset_seconds,
            context=f"\n    event.context := {self.context.tsdl};" if self.has_context else "",
        ) + "".join(
            f"event {{ name = {quoted(name)}; id = {number}; stream_id = 0;\n"
            f"    fields := {payload.tsdl}; }};\n"
            for name, (number, _, payload) in self.classes.items())

    def write(self, folder):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "metadata").write_text(self.metadata(), encoding="utf-8")
        for stream in self.streams:
            if stream.events:
                stream.end_packet()
            (folder / f"channel_{stream.instance_id}").write_bytes(b"".join(stream.packets))
        return folder
