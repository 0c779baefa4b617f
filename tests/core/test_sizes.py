"""Input that is larger than the reader's windows, and than the process's limits."""
import json
import resource
import struct

from support import CommandTest
from support.ctf import Trace, array, text


class Sizes(CommandTest):
    def test_events_larger_than_a_window(self):
        trace = Trace().declare("e", s="string", n="u32", list=array("u8", "n"))
        sizes = [3, 700_000, 0, 200_000, 5]
        stream = trace.stream()
        for time, size in enumerate(sizes):
            stream.emit(time, "e", s="x" * size, n=size // 10, list=[7] * (size // 10))
        events = self.events(trace.write(self.scratch))
        self.assertEqual([(len(e["fields"]["s"]), len(e["fields"]["list"])) for e in events],
                         [(size, size // 10) for size in sizes])
        self.assertIn("5 events", self.unspool("check", self.scratch).stdout)

    def test_strings_of_every_short_length_between_fields_of_any_size(self):
        for before, after in (1, 1), (65_523, 65_534), (65_524, 1), (1, 65_535):
            trace = Trace().declare("e", a=text(before), s="string", b=text(after))
            stream = trace.stream()
            for length in range(35):
                stream.emit(length, "e", s="x" * length, b="y")
            events = self.events(trace.write(self.scratch))
            self.assertEqual([event["fields"] for event in events],
                             [{"a": "", "s": "x" * length, "b": "y"} for length in range(35)])
            self.assertIn("35 events", self.unspool("check", self.scratch).stdout)

    def test_a_string_does_not_end_in_the_next_packet(self):
        trace = Trace().declare("e", s="string")
        stream = trace.stream().emit(1, "e", s="whole").emit(2, "e", s="cut").end_packet()
        stream.packets[0] = stream.packets[0][:-1] + b"!"
        stream.emit(3, "e", s="next")
        events = self.events(trace.write(self.scratch), status=3)
        self.assertEqual([event["fields"]["s"] for event in events], ["whole", "next"])
        self.assertIn("2 events", self.unspool("check", self.scratch, status=3).stdout)

    def test_one_packet_of_many_windows_keeps_its_context_and_alignment(self):
        (self.scratch / "metadata").write_text(
            "trace { major = 1; minor = 8; byte_order = le; };"
            "typealias integer { size = 8; } := u8;"
            "stream { packet.context := struct { u8 n; string who; }; };"
            "event { name = e; fields := struct { u8 a[stream.packet.context.n]; "
            "struct { integer { size = 32; align = 128; } v; } s; }; };")
        count = 40_000
        body = b"".join(struct.pack("<3B13xI12x", 1, 2, 3, n) for n in range(count))[:-12]
        (self.scratch / "data").write_bytes(b"\3me\0".ljust(16, b"\0") + body)
        self.assertEqual(self.lines("--names=none", self.scratch),
                         [f'e: {{ 3, "me" }}, {{ [ 1, 2, 3 ], {{ {n} }} }}' for n in range(count)])

    def test_a_window_that_ends_inside_the_last_wide_terminator(self):
        wide = {"type": "null-terminated-string", "encoding": "utf-32le"}
        flag = {"type": "static-length-blob", "length": 1}
        members = [{"name": "flag", "field-class": flag}, {"name": "s", "field-class": wide}]
        (self.scratch / "metadata").write_text("".join(f"\x1e{json.dumps(part)}\n" for part in (
            {"type": "preamble", "version": 2}, {"type": "data-stream-class"},
            {"type": "event-record-class",
             "payload-field-class": {"type": "structure", "member-classes": members}})))
        size = (192 << 10) // 4 - 1
        (self.scratch / "data").write_bytes(b"\1" + ("x" * size + "\0").encode("utf-32le"))
        self.assertEqual(self.events(self.scratch)[0]["fields"]["s"], "x" * size)

    def test_more_streams_than_descriptors(self):
        trace = Trace().declare("e")
        for number in range(3000):
            trace.stream().emit(number, "e").emit(6000 - number, "e")
        events = self.events(trace.write(self.scratch), preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_NOFILE, (32, 32)))
        self.assertEqual([event["ts"] for event in events], [*range(3000), *range(3001, 6001)])

    def test_small_packets_share_a_span_and_lose_nothing_by_it(self):
        trace = Trace().declare("e")
        stream = trace.stream()
        for time in range(1, 260_001):
            stream.emit(time, "e").end_packet(discarded=int(time == 150_002))
        for number in range(200_000, 200_020, 2):
            stream.packets[number] = b"junk" + stream.packets[number][4:]
        trace.write(self.scratch)
        result = self.unspool("check", self.scratch, status=3)
        self.assertIn("259990 events", result.stdout)
        warnings = self.unspool("-odummy", self.scratch, status=3).stderr
        self.assertEqual(warnings.count("discarded 1 event"), 1)
        events = self.events("-b0.000100001", "-e0.000100003", self.scratch)
        self.assertEqual([event["ts"] for event in events], [100_001, 100_002, 100_003])
        events = self.events("-b0.000200000", "-e0.000200021", self.scratch, status=3)
        self.assertEqual([event["ts"] for event in events], [*range(200_000, 200_021, 2), 200_021])

    def test_a_variant_of_many_options(self):
        numbers = range(-3000, 3000, 2)
        labels = ", ".join(f"o{n + 3000} = {n}" for n in numbers)
        options = "".join(f"struct {{ }} o{n + 3000}[{n % 7}];" for n in numbers)
        (self.scratch / "metadata").write_text(
            "trace { major = 1; minor = 8; byte_order = le; }; event { name = e; fields := struct {"
            f"enum : integer {{ size = 16; signed = 1; }} {{ {labels} }} tag;"
            f"variant <tag> {{ {options} }} v; }}; }};")
        (self.scratch / "data").write_bytes(struct.pack("<3001h", *numbers, 1))
        events = self.events(self.scratch, status=3)
        self.assertEqual([len(event["fields"]["v"]) for event in events], [n % 7 for n in numbers])

    def test_millions_of_elements_of_no_bits_cost_no_time_but_still_count(self):
        (self.scratch / "metadata").write_text(
            "trace { major = 1; minor = 8; byte_order = le; }; event { name = e; fields := struct {"
            "integer { size = 32; } n, m; struct { } a[n][m]; }; };")
        (self.scratch / "data").write_bytes(struct.pack("<2I", 4_000_000, 3) * 100_000
                                            + struct.pack("<2I", 4_000_000, 4))
        result = self.unspool("check", self.scratch, status=3)
        self.assertIn("100000 events", result.stdout)
        self.assertRegex(result.stderr, "offset 800000: .*limit of 16777216")

    def test_lengths_past_the_limits_are_refused_at_once(self):
        for element in "struct { }", "integer { size = 64; }":
            (self.scratch / "metadata").write_text(
                "trace { major = 1; minor = 8; byte_order = le; };"
                f"event {{ name = e; fields := struct {{"
                f"    integer {{ size = 64; }} n; {element} a[n]; }}; }};")
            (self.scratch / "data").write_bytes(struct.pack("<2Q", 0, 2**63))
            result = self.unspool(self.scratch, status=3)
            self.assertEqual(result.stdout, "e: { n = 0, a = [ ] }\n")
            self.assertRegex(result.stderr, "data: offset 8: .*limit of 16777216")

    def test_an_event_is_held_to_its_limit_whichever_field_passes_it(self):
        """A sparse text of nearly 256 MiB leaves 10 bytes for the last field."""
        size = 2**28 - 11
        for last, fits, passes in (("string s", b"x" * 9 + b"\0", b"x" * 10 + b"\0"),
                                   ("u8 n; u8 list[n]", b"\11" * 10, b"\12" * 11)):
            (self.scratch / "metadata").write_text(
                "trace { major = 1; minor = 8; byte_order = le; };"
                "typealias integer { size = 8; } := u8; event { name = e; fields := struct {"
                f"u8 one; integer {{ size = 8; encoding = UTF8; }} text[{size}]; {last}; }}; }};")
            for tail, status in (fits, 0), (passes, 3):
                with open(self.scratch / "data", "wb") as data:
                    data.write(b"\1")
                    data.seek(1 + size)
                    data.write(tail)
                result = self.unspool("check", self.scratch, status=status)
                self.assertEqual("limit of 268435456 bytes" in result.stderr, bool(status))
