"""Traces laid out as LTTng's are, with compact or large event headers and index files."""
import struct
from collections import namedtuple

HEAD = struct.Struct("<I16sIQ6Q")
UUID = bytes(range(16))
HEADERS = {"compact": (5, 27), "large": (16, 32)}

METADATA = """/* CTF 1.8 */
typealias integer {{ size = 32; align = 8; }} := u32;
typealias integer {{ size = 64; align = 8; }} := u64;
trace {{ major = 1; minor = 8; byte_order = le; uuid = "00010203-0405-0607-0809-0a0b0c0d0e0f";
    packet.header := struct {{
        u32 magic; integer {{ size = 8; }} uuid[16]; u32 stream_id; u64 stream_instance_id; }}; }};
env {{ tracer_name = "{tracer}"; tracer_major = 2; tracer_minor = {minor}; }};
clock {{ name = monotonic; }};
stream {{
    packet.context := struct {{ u64 timestamp_begin; u64 timestamp_end; u64 content_size;
        u64 packet_size; u64 packet_seq_num; u64 events_discarded; }};
    event.header := struct {{
        enum : integer {{ size = {id_bits}; }} {{ compact = 0 ... {last}, extended }} id;
        variant <id> {{
            struct {{ integer {{ size = {time_bits}; }} timestamp; }} compact;
            struct {{ u32 id; u64 timestamp; }} extended;
        }} v;
    }} align(8);
}};
event {{ name = e; id = 0; fields := struct {{ u32 v; }}; }};
"""

Packet = namedtuple("Packet", "data begin end sequence")


class Tracer:
    """Each event's value is its time, less what does not fit 32 bits."""

    def __init__(self, header="large", tracer="lttng-ust", minor=13, packet_size=256):
        self.id_bits, self.time_bits = HEADERS[header]
        self.packet_size = packet_size
        self.event_size = (self.id_bits + self.time_bits) // 8 + 4
        self.metadata = METADATA.format(tracer=tracer, minor=minor, id_bits=self.id_bits,
                                        time_bits=self.time_bits, last=2**self.id_bits - 2)

    def event(self, time, before):
        value = struct.pack("<I", time % 2**32)
        if 0 <= time - before < 2**self.time_bits:
            word = time % 2**self.time_bits << self.id_bits
            return word.to_bytes(self.event_size - 4, "little") + value
        escape = (2**self.id_bits - 1).to_bytes((self.id_bits + 7) // 8, "little")
        return escape + struct.pack("<IQ", 0, time) + value

    def packet(self, sequence, times, begin=None, end=None, stream=0, discarded=0, full=()):
        """The events whose numbers are in `full` have the long header, whatever their time."""
        begin = times[0] if begin is None else begin
        end = times[-1] if end is None else end
        before = [min([begin, *times]), *times]
        body = b"".join(self.event(time, time + 1 if number in full else before[number])
                        for number, time in enumerate(times))
        head = HEAD.pack(0xC1FC1FC1, UUID, 0, stream, begin, end, (HEAD.size + len(body)) * 8,
                         self.packet_size * 8, sequence, discarded)
        return Packet(bytearray(head + body).ljust(self.packet_size, b"\0"), begin, end, sequence)

    def index(self, packets, minor=1):
        entries = (struct.pack(">7Q", number * self.packet_size, self.packet_size * 8,
                               self.packet_size * 8, packet.begin, packet.end, 0, 0)
                   + struct.pack(">2Q", 0, packet.sequence) * minor
                   for number, packet in enumerate(packets))
        return struct.pack(">4I", 0xC1F1DCC1, 1, minor, 56 + 16 * minor) + b"".join(entries)

    def write(self, folder, index=None, **files):
        """`index` is the minor version of the index files, or None for no index."""
        (folder / "index").mkdir(parents=True, exist_ok=True)
        (folder / "metadata").write_text(self.metadata)
        for name, packets in files.items():
            (folder / name).write_bytes(b"".join(packet.data for packet in packets))
            if index is not None:
                (folder / "index" / f"{name}.idx").write_bytes(self.index(packets, index))
        return folder
