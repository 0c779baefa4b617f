"""trace.dat: its layouts, field types, times, losses and damage."""
import itertools
import json
import struct

from dat import PAGE, Recording
from support import TRACES, CommandTest

LAYOUTS = [(6, "none"), (7, "none"), (7, "zlib"), (7, "zstd")]
FIELDS = {"small": -2, "wide": -2**40, "word": 2**32 - 1, "comm": "sixteen letters!",
          "path": "/etc/passwd", "near": "relative", "pair": [1, 65535], "_ids_length": 3,
          "ids": [7, 8, 2**32 - 1], "big": "x" * 200, "why": "a constant"}


def ticks(count, step=1000, **options):
    recording = Recording(**options).declare("tick", ("int", "count"))
    for index in range(count):
        recording.cpu().emit(10**9 + index * step, "tick", count=index)
    recording.cpu().end_page()
    return recording


def varied(order="<", long=8):
    """A recording with every kind of field and record."""
    recording = Recording(order, long)
    recording.declare("all", ("short", "small"), ("s64", "wide"), ("unsigned long", "word"),
                      ("char", "comm[16]"), ("__data_loc char[]", "path"),
                      ("__rel_loc char[]", "near"), ("u16", "pair[2]"),
                      ("__data_loc u32[]", "ids"), ("char", "big[200]"), ("const char *", "why"))
    recording.declare("unused", ("int", "count"))
    address = ("unsigned long", "ip")
    recording.declare("function", address, ("unsigned long", "parent_ip"), system="ftrace")
    recording.declare("print", address, ("char", "buf[]"), system="ftrace")
    recording.declare("bprint", address, ("const char *", "fmt"), ("u32", "buf[]"),
                      system="ftrace")
    recording.declare("kernel_stack", ("int", "size"), ("unsigned long", "caller[8]"),
                      system="ftrace")
    recording.commands = "7 Web Content\n"
    recording.symbols = "c0001000 T first\nc0000000 A absolute\nc0002000 t second\t[module]\n"
    recording.strings = '0xc0003000 : "a constant"\n0xc0004000 : "%c %s %5d %llx %ps %d%%\\n"\n'
    number, cpu = recording.number, recording.cpu(1)
    cpu.emit(1000, "all", 7, common_flags=9, **{**FIELDS, "why": 0xc0003000})
    cpu.discard(12)
    cpu.emit(2**30, "function", 0, ip=0xc0002010, parent_ip=0xc0000010)
    cpu.stamp(2**40)
    cpu.emit(2**40 + 5, "kernel_stack", size=2, caller=[1, 2, 3])
    cpu.emit(2**40 + 6, "bprint", ip=0xc0001000, fmt=0xc0004000,
             buf=b"!word\0\0\0" + number(4, -5) + number(8, 2**40) + number(long, 0xc0001004)
             + number(4, 99))
    for index, text in enumerate(["B|7|draw", "C|7|a|b|-3", "E", "B|no marker"]):
        recording.cpu(0, "tools").emit(2**41 + index, "print", buf=text + "\n")
    return recording


class DatTest(CommandTest):
    def write(self, recording, *layout):
        return recording.write(self.scratch / "trace.dat", *layout)

    def counts(self, path, *arguments, **options):
        return [event["fields"]["count"] for event in self.events(path, *arguments, **options)]


class Layouts(DatTest):
    def test_every_layout_gives_the_same_events(self):
        for layout, order, long in itertools.product(LAYOUTS, "<>", (4, 8)):
            with self.subTest(layout=layout, order=order, long=long):
                events = self.events(self.write(varied(order, long), *layout))
                self.assertEqual([(e["ts"], e["name"], e["fields"]) for e in events], [
                    (1000, "all", FIELDS),
                    (2**30, "function", {"ip": 0xc0002010, "ip_symbol": "second",
                                         "parent_ip": 0xc0000010,
                                         "parent_ip_symbol": "0xc0000010"}),
                    (2**40 + 5, "kernel_stack", {"size": 2, "_caller_length": 2, "caller": [1, 2]}),
                    (2**40 + 6, "bprint", {"ip": 0xc0001000, "ip_symbol": "first",
                                           "fmt": "%c %s %5d %llx %ps %d%%\n",
                                           "buf": "! word    -5 10000000000 first 99%"}),
                    (2**41, "atrace_begin", {"pid": 7, "name": "draw"}),
                    (2**41 + 1, "atrace_counter", {"pid": 7, "name": "a|b", "value": -3}),
                    (2**41 + 2, "atrace_end", {"pid": -1}),
                    (2**41 + 3, "print", {"ip": 0, "buf": "B|no marker"})])
                self.assertEqual(events[0]["context"], {"tid": 7, "comm": "Web Content",
                                                        "common_flags": 9, "preempt_count": 0})
                self.assertEqual((events[0]["packet"], events[-1]["packet"]),
                                 ({"cpu_id": 1, "instance": ""},
                                  {"cpu_id": 0, "instance": "tools"}))

    def test_only_recorded_events_are_declared(self):
        formats = self.unspool("metadata", self.write(varied())).stdout
        self.assertIn("name: all\n", formats)
        self.assertNotIn("unused", formats)

    def test_a_range_of_many_pages(self):
        recording = ticks(40_000)
        for layout, jobs in itertools.product(LAYOUTS, (1, 3)):
            self.assertEqual(self.counts(self.write(recording, *layout), "--jobs", jobs,
                                         "--begin", "1.008", "--end", "1.009"),
                             list(range(8000, 9001)))

    def test_what_cannot_be_read_is_named(self):
        path = self.write(ticks(1), 7, "lz4")
        self.assert_refused("compressed with `lz4`", path, status=1)
        path.write_bytes(path.read_bytes().replace(b"tracing7", b"tracing8"))
        self.assert_refused("version 8", path, status=1)
        path.write_bytes(self.write(ticks(1)).read_bytes()[:-2000])
        self.assert_refused("the file ends before its list of options", path, status=1)
        self.assert_refused("name the file", "-", input=path.read_text("latin-1"),
                            encoding="latin-1")


class Times(DatTest):
    def first_time(self, clock, *options):
        recording = ticks(1, clock=clock)
        recording.options += options
        result = self.unspool("--format=jsonl", self.write(recording))
        return json.loads(result.stdout)["ts"], "no known length" in result.stderr

    def test_clocks(self):
        for clock in ("local", "global", "perf", "mono", "mono_raw", "boot", "tai"):
            self.assertEqual(self.first_time(clock), (10**9, False))
        for clock in ("counter", "x86-tsc", "ppc-tb"):
            self.assertEqual(self.first_time(clock), (10**9, True))
        self.assertEqual(self.first_time("uptime"), (10**16, False))
        self.assertEqual(self.first_time("x86-tsc", (14, struct.pack("<IIQ", 3, 2, 0))),
                         (750_000_000, False))

    def test_a_date_and_an_offset(self):
        self.assertEqual(self.first_time("local", (1, b"0x10\0"), (7, b"-20000\0"))[0],
                         10**9 - 4000)

    def test_a_guest_is_put_on_its_hosts_clock(self):
        shift = struct.pack("<QIII6q", 0, 1, 1, 2, 0, 4 * 10**9, 100, 500, 1, 1)
        self.assertEqual(self.first_time("local", (12, shift))[0], 10**9 + 200)

    def test_an_absolute_time_keeps_the_top_bits(self):
        recording = ticks(0, clock="tai")
        recording.cpu().emit(3 << 59, "tick")
        recording.cpu().stamp((3 << 59) + 2**33)
        recording.cpu().emit((3 << 59) + 2**33, "tick")
        self.assertEqual(self.events(self.write(recording))[1]["ts"], (3 << 59) + 2**33)


class Losses(DatTest):
    def test_a_real_overrun(self):
        result = self.unspool(TRACES / "ftrace/overrun.dat", "--clock-seconds")
        self.assertEqual(result.stdout.count("\n"), 14039)
        self.assertIn("20623 events between [33.615079516] and [35.290199152]", result.stderr)

    def test_those_that_only_the_statistics_tell(self):
        recording = ticks(2)
        recording.options += [
            (2, f"CPU: {cpu}\nentries: 9\noverrun: 0\ncommit overrun: {nested}\nbytes: 100\n"
                f"dropped events: {dropped}\nread events: 2\n\0".encode())
            for cpu, nested, dropped in ((0, 0, 40), (1, 2, 0))]
        self.assertRegex(self.unspool(self.write(recording)).stderr, "found a buffer full.*: 42;")

    def test_one_that_was_not_counted(self):
        recording = ticks(2)
        recording.cpu().lose(0)
        recording.cpu().emit(2 * 10**9, "tick")
        summary = json.loads(self.unspool("check", "--format=json", self.write(recording)).stdout)
        self.assertEqual((summary["events"], summary["overflows"]), (3, 1))


class Damage(DatTest):
    PER_PAGE = 253

    def assert_costs(self, recording, lost, pattern):
        path = self.write(recording)
        self.assertRegex(self.unspool("check", path, status=3).stderr,
                         r"trace.dat: offset \d+: .*" + pattern)
        self.assertEqual(self.counts(path, status=3), [n for n in range(2000) if n not in lost])

    def damaged(self, offset, replacement):
        recording = ticks(2000)
        page = recording.cpu().pages[2]
        recording.cpu().pages[2] = page[:offset] + replacement + page[offset + len(replacement):]
        return recording

    def test_a_page_or_a_record(self):
        first = 2 * self.PER_PAGE
        page = range(first, first + self.PER_PAGE)
        self.assert_costs(self.damaged(8, b"\xff\xff"), page, "claims more bytes")
        self.assert_costs(self.damaged(7, b"\x10"), page, "a time is wrong")
        self.assert_costs(self.damaged(32, bytes(8)), page[1:], "wrong size")
        self.assert_costs(self.damaged(36, b"\x77"), [first + 1], "no format describes")

    def test_a_string_outside_its_record(self):
        recording = Recording().declare("open", ("__data_loc char[]", "path"))
        for _ in range(2):
            recording.cpu().emit(1, "open", path="abc")
        recording.cpu().body = recording.cpu().body.replace(b"\x0c\0\4\0", b"\x0c\0\5\0", 1)
        self.assertEqual(len(self.events(self.write(recording), status=3)), 1)

    def test_a_compressed_block(self):
        path = self.write(ticks(2000), 7, "zstd")
        sound = path.read_bytes()
        first = sound.index(struct.pack("<II", 2 * PAGE + 12, 2 * PAGE))
        second = first + 2 * PAGE + 20
        for offset in (second + 5, second + 8, second + 14):
            path.write_bytes(sound[:offset] + b"\xff" + sound[offset + 1:])
            self.assertEqual(self.counts(path, status=3),
                             [n for n in range(2000) if n // (2 * self.PER_PAGE) != 1])

    def test_a_file_that_is_cut_short(self):
        path = self.write(ticks(2000), 6)
        path.write_bytes(path.read_bytes()[:-PAGE + 16 + 40])
        self.assertIn("too soon for cpu0", self.unspool("check", path, status=3).stderr)
        self.assertEqual(self.counts(path, status=3), list(range(7 * self.PER_PAGE + 2)))

    def test_a_format_costs_only_its_events(self):
        path = self.write(varied())
        path.write_bytes(path.read_bytes().replace(b"pair[2]", b"pair[2\1"))
        self.assertEqual(len(self.events(path, status=3)), 7)
        self.assertEqual(self.unspool(path, status=3).stderr.count("ID 1 is damaged"), 1)

    def test_an_attribute_in_a_type_is_no_damage(self):
        recording = Recording().declare(
            "opened", ('const void __attribute__((btf_type_tag("user"))) *', "buffer"))
        recording.cpu(0).emit(1000, "opened", buffer=7)
        self.assertEqual(self.events(self.write(recording))[0]["fields"], {"buffer": 7})
