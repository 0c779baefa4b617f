"""The text and the JSON of single values, against figures worked out by hand."""
import json
import struct

from support import CommandTest
from support.ctf import Trace


class Values(CommandTest):
    def write(self, fields, data, name="e"):
        (self.scratch / "metadata").write_text(
            "trace { major = 1; minor = 8; byte_order = le; };"
            f'event {{ name = "{name}"; fields := struct {{ {fields} }}; }};')
        (self.scratch / "data").write_bytes(data)
        return self.scratch

    def assert_shown(self, kind, data, text, value):
        folder = self.write(kind + " v;", data)
        self.assertEqual(self.lines(folder), [f"e: {{ v = {text} }}"])
        self.assertEqual(json.dumps(self.events(folder)[0]["fields"]["v"]), json.dumps(value))

    def test_negative_numbers_fill_whole_digits(self):
        cases = ((8, 16, "0xFF"), (8, 8, "0777"), (5, 2, "0b11111"), (5, 16, "0xFF"),
                 (62, 16, "0x" + "F" * 16), (64, 8, "01" + "7" * 21), (3, 10, "-1"))
        for size, base, text in cases:
            kind = f"integer {{ size = {size}; base = {base}; signed = true; align = 8; }}"
            self.assert_shown(kind, b"\xff" * ((size + 7) // 8), text, -1)

    def test_the_ends_of_64_bits(self):
        self.assert_shown("integer { size = 64; }", b"\xff" * 8, 2**64 - 1, 2**64 - 1)
        self.assert_shown("integer { size = 64; signed = true; byte_order = be; }",
                          b"\x80" + bytes(7), -2**63, -2**63)

    def test_labels(self):
        kind = 'enum : integer { size = 8; signed = true; } { z = -2 ... 4, "a?" = 4 ... 5 }'
        for number, text, labels in ((-1, '"z"', ["z"]), (4, r'{ "z", "a\?" }', ["z", "a?"]),
                                     (6, "<unknown>", [])):
            self.assert_shown(kind, struct.pack("b", number), f"( {text} : container = {number} )",
                              {"value": number, "labels": labels})

    def test_floats(self):
        kind = "floating_point { exp_dig = 11; mant_dig = 53; }"
        for number, text, value in ((0.1, "0.1", 0.1), (1 / 3, "0.333333", 1 / 3), (2.0, "2", 2.0),
                                    (1e21, "1e+21", 1e21), (float("-inf"), "-inf", "-Infinity"),
                                    (float("nan"), "nan", "NaN")):
            self.assert_shown(kind, struct.pack("<d", number), text, value)

    def test_escapes(self):
        self.assert_shown("string", b"a\\'\"?\a\x1b\n\x01\x7f\xc3\xa9\xff\0",
                          r'''"a\\\'\"\?\a\e\n\x01\x7fé''' + '\udcff"',
                          "a\\'\"?\a\x1b\n\x01\x7fé\ufffd")

    def test_strings_of_every_length_around_the_copied_blocks(self):
        texts = [plain * "x" + tail for plain in range(100) for tail in ("", "?")]
        folder = self.write("string s; integer { size = 8; encoding = ASCII; } t[70];", b"".join(
            text.encode() + b"\0" + text.encode()[:70].ljust(70, b"\0") for text in texts))
        self.assertEqual(self.lines(folder), [
            f'e: {{ s = "{text}", t = "{text[:70]}" }}'.replace("?", r"\?") for text in texts])

    def test_negative_times(self):
        trace = Trace(offset_seconds=-2).declare("e")
        trace.stream().emit(500_000_000, "e").emit(600_000_000, "e").emit(2_000_000_001, "e")
        trace.write(self.scratch)
        self.assertEqual([event["time"] for event in self.events(self.scratch)],
                         ["-1.500000000", "-1.400000000", "0.000000001"])
        result = self.unspool(self.scratch)
        self.assertEqual([line.split(" e:")[0] for line in result.stdout.splitlines()],
                         ["[-1.500000000] (+?.?????????)", "[00:00:01.400000000] (+0.100000000)",
                          "[00:00:00.000000001] (+1.400000001)"])
        self.assertIn("--clock-seconds", result.stderr)

    def test_header_names_without_a_clock(self):
        self.assertEqual(self.lines("--names=header", self.write("string s;", b"\0")),
                         ['name = e, { "" }'])
