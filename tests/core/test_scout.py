"""Long runs of events, in which the scan guesses places ahead, read as they were written."""
import random
import struct

from lttng import HEAD, UUID, Tracer
from support import CommandTest

CLASSES = """
event { name = text; id = 1; fields := struct { u32 v; string s; u32 after; }; };
event { name = bytes; id = 2; fields := struct { u32 v; u32 n; integer { size = 8; } b[n]; }; };
event { name = far; id = 3; fields := struct { u32 v; integer { size = 8; } b[300]; string s; }; };
"""
NAMES = ["e", "text", "bytes", "far"]


class Writer:
    def __init__(self, header, seed):
        self.tracer, self.chance = Tracer(header), random.Random(seed)
        self.begin = self.time = 2**40 - self.chance.randrange(2**22)
        self.body, self.starts, self.expected = bytearray(), [], []

    def header(self, kind, time):
        bits = self.tracer.id_bits
        word = time % 2**self.tracer.time_bits << bits | kind
        return word.to_bytes((bits + self.tracer.time_bits) // 8, "little")

    def decoy(self):
        """Bytes that look like the next events."""
        return b"".join(self.header(0, self.time + n) + b"\1\2\3\4" for n in range(12))

    def add(self, kind, step):
        self.time += step
        self.starts.append(len(self.body))
        if step < 2**self.tracer.time_bits:
            self.body += self.header(kind, self.time)
        else:
            self.body += self.header(2**self.tracer.id_bits - 1, 0)[:(self.tracer.id_bits + 7) // 8]
            self.body += struct.pack("<IQ", kind, self.time)
        text = b"x" * self.chance.choice([0, 5, 15, 16, 31, 32, 33, 70]) + b"\0"
        decoy = self.decoy()
        self.body += struct.pack("<I", len(self.expected))
        self.body += [b"", text + b"\0" * 4, struct.pack("<I", len(decoy)) + decoy,
                      b"\1" * 300 + text][kind]
        self.expected.append((NAMES[kind], self.time, len(self.expected)))

    def write(self, folder):
        size = (HEAD.size + len(self.body)) * 8
        folder.mkdir()
        (folder / "metadata").write_text(self.tracer.metadata + CLASSES)
        (folder / "chan").write_bytes(
            HEAD.pack(0xC1FC1FC1, UUID, 0, 0, self.begin, self.time, size, size, 0, 0) + self.body)
        return folder


class Scout(CommandTest):
    def writer(self, header, weights, longest_step=5000, seed=1):
        writer = Writer(header, seed)
        for kind in writer.chance.choices(range(4), weights, k=12000):
            is_leap = writer.chance.random() < 0.0003
            writer.add(kind, 2**33 if is_leap else writer.chance.randrange(longest_step))
        return writer

    def assert_reads(self, expected, *arguments, **options):
        """Compares one by one, since the difference of long lists takes minutes to show."""
        events = self.events(*arguments, **options)
        for event, each in zip(events, expected):
            self.assertEqual((event["name"], event["ts"], event["fields"]["v"]), each)
        self.assertEqual(len(events), len(expected))

    def test_each_mix_of_sizes(self):
        mixes = [1, 0, 0, 0], [1, 1, 0, 0], [200, 1, 1, 1], [1, 1, 1, 0], [1, 0, 9, 0]
        for header in "compact", "large":
            for number, weights in enumerate(mixes):
                with self.subTest(header=header, weights=weights):
                    writer = self.writer(header, weights, 3 * 16**(number + 1), number)
                    trace = writer.write(self.scratch / f"{header}{number}")
                    self.assert_reads(writer.expected, trace)
                    self.assert_reads([each for each in writer.expected if each[0] == "e"],
                                      trace, "--event", "e")
                    self.assertIn("12000 events", self.unspool("check", trace).stdout)

    def test_nothing_is_taken_from_beyond_a_fault(self):
        faults = {"unknown": lambda writer: writer.header(29, writer.time),
                  "zeros": lambda _: bytes(64)}
        for name, fault in faults.items():
            for place in 300, 900, 1700, 2500, 3200, 9000:
                with self.subTest(fault=name, place=place):
                    writer = self.writer("large", [3, 1, 0, 0])
                    damage = fault(writer)
                    writer.body[writer.starts[place]:writer.starts[place] + len(damage)] = damage
                    trace = writer.write(self.scratch / f"{name}{place}")
                    self.assert_reads(writer.expected[:place], trace, status=3)
                    self.assertIn(f"{place} events", self.unspool("check", trace, status=3).stdout)
