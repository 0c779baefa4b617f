"""Builds small trace.dat files.

    recording = Recording(order=">", long=4)
    recording.declare("tick", ("int", "count"))
    cpu = recording.cpu(0)
    cpu.emit(1000, "tick", 7, count=1)
    path = recording.write(self.scratch / "trace.dat", version=7, compression="zlib")
"""
import re
import struct
import zlib

COMMON = [("unsigned short", "common_type"), ("unsigned char", "common_flags"),
          ("unsigned char", "common_preempt_count"), ("int", "common_pid")]
PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31
PAGE = 4096


def zstd_frame(data):
    """One segment of raw blocks, which needs no compressor."""
    pieces = [data[at:at + 65536] for at in range(0, len(data) or 1, 65536)]
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data)) + b"".join(
        (len(piece) << 3 | (index == len(pieces))).to_bytes(3, "little") + piece
        for index, piece in enumerate(pieces, 1))


class Format:
    def __init__(self, recording, number, name, system, fields):
        self.recording, self.number, self.name, self.system = recording, number, name, system
        self.fields, self.size = [], 0
        for kind, declared in COMMON + list(fields):
            unit = 4 if "_loc" in kind else self.unit(kind)
            match = re.fullmatch(r"(\w+)(?:\[(\d*)\])?", declared)
            count = 1 if match[2] is None else int(match[2] or 0)
            offset = -(-self.size // unit) * unit
            self.fields.append((kind, declared, match[1], offset, unit * count))
            self.size = offset + unit * count

    def unit(self, kind):
        sizes = {"*": self.recording.long, "long": self.recording.long, "char": 1, "u8": 1,
                 "short": 2, "u16": 2, "64": 8}
        return next((size for word, size in sizes.items() if word in kind), 4)

    def text(self):
        lines = [f"\tfield:{kind} {declared};\toffset:{offset};\tsize:{size};"
                 f"\tsigned:{int(kind in ('int', 'long', 'short', 's64', 'pid_t'))};\n"
                 for kind, declared, _, offset, size in self.fields]
        return (f"name: {self.name}\nID: {self.number}\nformat:\n{''.join(lines[:4])}\n"
                f"{''.join(lines[4:])}\nprint fmt: \"\"\n").encode()

    def encode(self, kind, value):
        if isinstance(value, (str, bytes)):
            return value.encode() + b"\0" if isinstance(value, str) else value
        values = value if isinstance(value, list) else [value]
        return b"".join(self.recording.number(self.unit(kind), one) for one in values)

    def record(self, values):
        data = bytearray(self.size)
        for kind, _, name, offset, size in self.fields:
            encoded = self.encode(kind, values.get(name, b""))
            if "_loc" in kind:
                start = len(data) - (offset + 4 if "__rel_loc" in kind else 0)
                data[offset:offset + 4] = self.recording.number(4, len(encoded) << 16 | start)
            if "_loc" in kind or not size:
                data += encoded
            else:
                data[offset:offset + size] = encoded[:size].ljust(size, b"\0")
        return bytes(data + bytes(-len(data) % 4))


class Cpu:
    def __init__(self, recording):
        self.recording = recording
        self.pages, self.body, self.start, self.time, self.lost = [], b"", 0, 0, None

    def head(self, kind, delta):
        is_big = self.recording.order == ">"
        return self.recording.number(4, kind << 27 | delta if is_big else delta << 5 | kind)

    def wide(self, kind, value):
        self.body += self.head(kind, value % 2**27) + self.recording.number(4, value >> 27)

    def stamp(self, time):
        self.wide(TIME_STAMP, time % 2**59)
        self.time = time

    def discard(self, size):
        """An event that a filter took back."""
        self.body += self.head(PADDING, 1) + self.recording.number(4, size).ljust(size, b"\xee")
        self.time += 1

    def emit(self, time, event, tid=1, /, **values):
        form = self.recording.formats[event]
        record = form.record({"common_type": form.number, "common_pid": tid, **values})
        if len(self.body) + len(record) > PAGE - 48:
            self.end_page()
        if not self.body:
            self.start = self.time = time
        if time - self.time >= 2**27:
            self.wide(TIME_EXTEND, time - self.time)
            self.time = time
        if len(record) > 112:
            self.body += self.head(0, time - self.time) + self.recording.number(4, len(record) + 4)
        else:
            self.body += self.head(len(record) // 4, time - self.time)
        self.body += record
        self.time = time

    def lose(self, count):
        """With a count of 0, the kernel had no room to say how many."""
        self.end_page()
        self.lost = count

    def end_page(self):
        if not self.body:
            return
        number, long = self.recording.number, self.recording.long
        flags = 0 if self.lost is None else 1 << 31 | bool(self.lost) << 30
        page = number(8, self.start) + number(long, len(self.body) | flags) + self.body
        self.pages.append((page + number(long, self.lost or 0)).ljust(PAGE, b"\0"))
        self.body, self.lost = b"", None


class Recording:
    def __init__(self, order="<", long=8, clock="local"):
        self.order, self.long = order, long
        self.formats, self.instances, self.clocks = {}, {"": {}}, {"": clock}
        self.symbols = self.strings = self.commands = ""
        self.options = [(5, b"Linux box 6.1.0 x86_64\0")]

    def number(self, size, value):
        return (value % 256**size).to_bytes(size, "big" if self.order == ">" else "little")

    def block(self, size, data):
        return self.number(size, len(data)) + data

    def declare(self, name, *fields, system="test"):
        self.formats[name] = Format(self, len(self.formats) + 1, name, system, fields)
        return self

    def cpu(self, number=0, instance=""):
        return self.instances.setdefault(instance, {}).setdefault(number, Cpu(self))

    def tracing_data(self):
        def system(name):
            texts = [form.text() for form in self.formats.values() if form.system == name]
            return self.number(4, len(texts)) + b"".join(self.block(8, text) for text in texts)

        page = ("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                f"\tfield: local_t commit;\toffset:8;\tsize:{self.long};\tsigned:1;\n"
                "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                f"\tfield: char data;\toffset:{8 + self.long};\tsize:4080;\tsigned:1;\n")
        systems = sorted({form.system for form in self.formats.values()} - {"ftrace"})
        return [b"header_page\0" + self.block(8, page.encode()) + b"header_event\0" + bytes(8),
                system("ftrace"),
                self.number(4, len(systems))
                + b"".join(name.encode() + b"\0" + system(name) for name in systems),
                self.block(4, self.symbols.encode()), self.block(4, self.strings.encode()),
                self.block(8, self.commands.encode())]

    def option_list(self, options):
        return b"".join(self.number(2, kind) + self.block(4, data) for kind, data in options)

    def version_6(self, data):
        count = 1 + max(number for cpus in self.instances.values() for number in cpus)
        data += b"".join(self.tracing_data()) + self.number(4, count) + b"options  \0"
        data += self.option_list([*self.options, (4, f"[{self.clocks['']}]\0".encode())])
        places = {}
        for name in filter(None, self.instances):
            places[name] = len(data) + 6
            data += self.option_list([(3, bytes(8) + name.encode() + b"\0")])
        data += bytes(2)
        for name, cpus in self.instances.items():
            if name:
                data[places[name]:places[name] + 8] = self.number(8, len(data))
            data += b"flyrecord\0"
            table = len(data)
            clock = self.clocks.get(name, self.clocks[""])
            data += bytes(16 * count) + self.block(8, f"[{clock}]".encode())
            data += bytes(-len(data) % PAGE)
            for number in range(count):
                pages = b"".join(cpus[number].pages) if number in cpus else b""
                at = table + 16 * number
                data[at:at + 16] = self.number(8, len(data)) + self.number(8, len(pages))
                data += pages
        return data

    def version_7(self, data, compression):
        compress = {"zlib": zlib.compress, "zstd": zstd_frame}.get(compression)

        def pack(content):
            packed = compress(content)
            return self.number(4, len(packed)) + self.number(4, len(content)) + packed

        def section(kind, content, flags):
            return self.number(2, kind) + self.number(2, flags) + bytes(4) + self.block(8, content)

        data += compression.encode() + b"\0\0" + bytes(8)
        pointer, options = len(data) - 8, list(self.options)
        for kind, part in enumerate(self.tracing_data(), 16):
            options.append((kind, self.number(8, len(data))))
            data += section(kind, pack(part) if compress else part, bool(compress))
        for name, cpus in self.instances.items():
            clock = self.clocks.get(name, self.clocks[""])
            option = self.number(8, len(data)) + f"{name}\0{clock}\0".encode()
            option += self.number(4, PAGE) + self.number(4, len(cpus))
            data += section(3, b"", bool(compress))
            for number, cpu in cpus.items():
                data += bytes(0 if compress else -len(data) % PAGE)
                runs = [b"".join(cpu.pages[at:at + 2]) for at in range(0, len(cpu.pages), 2)]
                pages = b"".join(map(pack, runs) if compress else runs)
                option += self.number(4, number) + self.number(8, len(data))
                option += self.number(8, len(pages))
                data += (self.number(4, len(runs)) if compress else b"") + pages
            options.append((3, option))
        options.append((8, self.number(4, 1 + max(max(c, default=0)
                                                  for c in self.instances.values()))))
        data[pointer:pointer + 8] = self.number(8, len(data))
        return data + section(0, self.option_list([*options, (0, bytes(8))]), 0)

    def write(self, path, version=7, compression="none"):
        for cpus in self.instances.values():
            for cpu in cpus.values():
                cpu.end_page()
        data = bytearray(b"\x17\x08\x44tracing%d\0" % version)
        data += bytes([self.order == ">", self.long]) + self.number(4, PAGE)
        path.write_bytes(self.version_6(data) if version == 6
                         else self.version_7(data, compression))
        return path
