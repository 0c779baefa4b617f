"""Builds small perf.data files.

    recording = Recording()
    recording.tracepoint("tick", ("int", "count"))
    recording.emit(1000, "tick", count=1)
    path = recording.write(self.scratch / "perf.data")
"""
import struct

from ftrace import dat

IP, TID, TIME, CHAIN, CPU, PERIOD, RAW, IDENTIFIER = 1, 2, 4, 32, 128, 256, 1024, 1 << 16
KERNEL_FRAMES, USER_FRAMES = 2**64 - 128, 2**64 - 512
NOBODY = 2**32 - 1
MONOTONIC = 1


class Recording:
    def __init__(self, order="<", clock=None, hostname="box"):
        self.order, self.clock, self.hostname = order, clock, hostname
        self.tracing = dat.Recording(order)
        self.events = {}  # to the ID, the type, the config and the parts of a sample
        self.records = []
        self.frequency = None

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def open(self, name, kind, config, parts):
        self.events[name] = (len(self.events) + 1, kind, config,
                             IDENTIFIER | IP | TID | TIME | CPU | PERIOD | parts)
        return self

    def tracepoint(self, name, *fields, system="test"):
        self.tracing.declare(name, *fields, system=system)
        return self.open(name, 2, self.tracing.formats[name].number, RAW)

    def counter(self, name="cpu-clock", chains=True):
        return self.open(name, 1, 0, CHAIN * chains)

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def sample_head(self, event, ip, tid, time, cpu):
        return self.pack("QQIIQIIQ", self.events[event][0], ip, tid, tid, time, cpu, 0, 1)

    def emit(self, time, event, tid=1, cpu=0, /, **values):
        form = self.tracing.formats[event]
        raw = form.record({"common_type": form.number, "common_pid": tid, **values})
        raw += bytes(-(4 + len(raw)) % 8)
        self.records.append(self.record(9, self.sample_head(event, 0, tid, time, cpu)
                                        + self.pack("I", len(raw)) + raw))

    def sample(self, time, user=(), kernel=(), tid=1, event="cpu-clock"):
        """The frames are addresses, the innermost first."""
        body = self.sample_head(event, [*kernel, *user][0], tid, time, 0)
        chain = [KERNEL_FRAMES] * bool(kernel) + [*kernel] + [USER_FRAMES] * bool(user) + [*user]
        if self.events[event][3] & CHAIN:
            body += self.pack(f"{1 + len(chain)}Q", len(chain), *chain)
        self.records.append(self.record(9, body))

    def note(self, kind, body, time, tid=1, cpu=0, misc=0):
        trailer = self.pack("IIQIIQ", tid, tid, time, cpu, 0, 1)
        self.records.append(self.record(kind, body + bytes(-len(body) % 8) + trailer, misc))

    def name(self, time, tid, name, executes=False):
        self.note(3, self.pack("II", tid, tid) + name.encode() + b"\0", time, tid,
                  misc=executes << 13)

    def fork(self, time, parent, child):
        self.note(7, self.pack("IIIIQ", child, parent, child, parent, time), time, parent)

    def map(self, time, tid, start, size, offset, path):
        self.note(1, self.pack("IIQQQ", tid, tid, start, size, offset) + path.encode() + b"\0",
                  time, tid, misc=1 if tid == NOBODY else 2)

    def lose(self, time, count, cpu=0):
        self.note(2, self.pack("QQ", 1, count), time, cpu=cpu)

    def switch(self, time, previous, following, preempted=False):
        self.note(15, self.pack("II", following, following), time, previous,
                  misc=1 << 13 | preempted << 14)
        self.note(15, self.pack("II", previous, previous), time + 1, following)

    def attribute(self, event):
        _, kind, config, parts = self.events[event]
        flags = bytearray(8)
        for flag in [18] + [10] * bool(self.frequency) + [25] * (self.clock is not None):
            flags[flag // 8] |= 1 << (7 - flag % 8 if self.order == ">" else flag % 8)
        return (self.pack("IIQQQQ", kind, 128, config, self.frequency or 1, parts, 0) + flags
                + bytes(44) + self.pack("I", self.clock or 0) + bytes(32))

    def text(self, text):
        return self.pack("I", 64) + text.encode().ljust(64, b"\0")

    def features(self):
        tracing = (b"\x17\x08\x44tracing0.6\0" + bytes([self.order == ">", 8])
                   + self.pack("I", 4096) + b"".join(self.tracing.tracing_data()))
        names = self.pack("II", len(self.events), 128) + b"".join(
            self.attribute(name) + self.pack("I", 1) + self.text(name) + self.pack("Q", event[0])
            for name, event in self.events.items())
        return {1: tracing + bytes(-len(tracing) % 8), 3: self.text(self.hostname),
                4: self.text("6.1.0"), 6: self.text("x86_64"), 12: names}

    def compressed(self, piece=1000):
        """One stream, cut with no regard for the records in it."""
        stream = dat.zstd_frame(b"".join(self.records))
        return b"".join(self.record(81, stream[at:at + piece])
                        for at in range(0, len(stream), piece))

    def magic(self):
        return b"PERFILE2"[::1 if self.order == "<" else -1]

    def write(self, path, data=None, more_features=()):
        data = b"".join(self.records) if data is None else data
        features = sorted([*self.features().items(), *more_features])
        ids = b"".join(self.pack("Q", event[0]) for event in self.events.values())
        attributes = b"".join(self.attribute(name) + self.pack("QQ", 96 + 8 * event[0], 8)
                              for name, event in self.events.items())
        self.data_offset = 104 + len(ids) + len(attributes)
        table, at = b"", self.data_offset + len(data) + 16 * len(features)
        for _, content in features:
            table += self.pack("QQ", at, len(content))
            at += len(content)
        header = self.magic() + self.pack(
            "12Q", 104, 144, 104 + len(ids), len(attributes), self.data_offset, len(data), 0, 0,
            sum(1 << number for number, _ in features), 0, 0, 0)
        path.write_bytes(header + ids + attributes + data + table
                         + b"".join(content for _, content in features))
        return path

    def write_folder(self, path, files):
        """As --threads does. The records are dealt out in turn."""
        path.mkdir()
        self.write(path / "data", self.record(68, b""), [(24, self.pack("Q", 1))])
        for index in range(files):
            (path / f"data.{index}").write_bytes(b"".join(self.records[index::files]))
        return path

    def piped(self):
        features = self.features()
        tracing = features.pop(1)
        return b"".join([
            self.magic(), self.pack("Q", 16),
            *(self.record(64, self.attribute(name) + self.pack("Q", event[0]))
              for name, event in self.events.items()),
            *(self.record(80, self.pack("Q", number) + content)
              for number, content in features.items()),
            self.record(66, self.pack("II", len(tracing), 0)), tracing, *self.records])

    def offset_of(self, index):
        """Of a record, in the file that was written last."""
        return self.data_offset + sum(map(len, self.records[:index]))
