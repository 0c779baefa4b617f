"""`assemble`, and .mctf files as traces."""
import base64
import bz2
import gzip
import os
import quopri
import random
from pathlib import Path

from support import CommandTest

HELLO = Path(__file__).with_name("hello.mctf")
GREETINGS = [(100, {"to": "world"}), (250, {"to": "Zoë"})]
JSON_ARRAY = """--- metadata
[{"type": "preamble", "version": 2}, {"type": "data-stream-class"},
 {"type": "event-record-class", "name": "a, \\"]",
  "payload-field-class": {"type": "structure", "member-classes": [
    {"name": "n", "field-class": {"type": "variable-length-signed-integer"}}]}}]
--- data
[-300 : sleb128]
"""


class AssembleTest(CommandTest):
    def described(self, content):
        path = self.scratch / "input.mctf"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def greetings(self, trace):
        return [(event["ts"], event["fields"]) for event in self.events(trace)]

    def test_builds_each_part(self):
        out = self.scratch / "new" / "trace"
        self.unspool("assemble", HELLO, "-o", out)
        self.assertEqual(sorted(os.listdir(out)), ["metadata", "stream"])
        content = b"\x00\x01\x98\x00" b"\x64\x00world\0" b"\xfa\x00Zo\xc3\xab\0"
        self.assertEqual((out / "stream").read_bytes(), content.ljust(32, b"\0"))
        self.assertEqual(self.greetings(out), GREETINGS)

    def test_commands_read_the_file_itself(self):
        self.assertEqual(self.greetings(HELLO), GREETINGS)
        self.assertEqual(self.lines("check", HELLO)[0], "2 events")
        self.assertEqual(self.lines("metadata", HELLO)[0], "/* CTF 1.8 */")
        self.unspool("convert", "--to", "ctf2", "-o", self.scratch / "out", HELLO)
        self.assertEqual(self.greetings(self.scratch / "out"), GREETINGS)

    def test_reads_the_file_as_windows_saves_it(self):
        saved = b"\xef\xbb\xbf" + HELLO.read_bytes().replace(b"\n", b"\r\n")
        self.assertEqual(self.greetings(self.described(saved)), GREETINGS)
        wide = self.described(HELLO.read_text("utf-8").encode("utf-16"))
        self.assert_refused("must be UTF-8", wide, status=1)

    def test_ctf2_metadata_may_be_an_array(self):
        path = self.described(JSON_ARRAY)
        self.assertEqual(self.lines(path), ['a, "]: { n = -300 }'])
        self.unspool("assemble", path, "-o", self.scratch / "out")
        fragments = (self.scratch / "out" / "metadata").read_text().split("\x1e")
        self.assertEqual([fragment[-2:] for fragment in fragments], ["", "}\n", "}\n", "}\n"])

    def test_errors_name_the_line_of_the_file(self):
        text = HELLO.read_text("utf-8")
        for broken, place in [
            (text.replace("[8 * end", "[8 * edn"), "18:6: `edn`"),
            (text.replace("string to", "strng to"), "10:"),
            (JSON_ARRAY.replace("signed-integer", "thing"), "3:2: .*variable-length-thing"),
        ]:
            self.assert_refused(f"input.mctf:{place}", self.described(broken), status=1)

    def test_no_name_leads_outside_the_folder(self):
        out = self.scratch / "deep" / "out"
        for name in ["../escaped", "a/../../escaped", f"{self.scratch}/escaped", "a//b", "."]:
            path = self.described(f"--- good\n00\n--- {name}\n00\n")
            self.assert_refused(":3:5: .* inside", "assemble", path, "-o", out, status=1)
            self.assertEqual(os.listdir(self.scratch), ["input.mctf"])

    def test_refuses_malformed_parts(self):
        for text, message in [
            ("", "expected a part's first line"),
            ("00\n--- a\n", "1:1: expected a part's first line"),
            ("---\n", "no file name"),
            ("--- a\n--- a\n", "2:5: `a` clashes"),
            ("--- a/b\n--- a\n", "2:5: `a` clashes"),
            ("--- a\n00 * {64 * 2**20 + 1}\n", "size limit of 67108864 bytes"),
        ]:
            path = self.described(text)
            self.assert_refused(message, "assemble", path, "-o", self.scratch / "out", status=1)
        self.assert_refused("no part named 'metadata'", self.described("--- a\n00\n"), status=1)

    def test_transformations_agree_with_python(self):
        encoders = {
            "base64": base64.b64encode,
            "b64u": base64.urlsafe_b64encode,
            "b32": base64.b32encode,
            "b16": base64.b16encode,
            "a85": base64.a85encode,
            "a85p": lambda data: base64.a85encode(data, pad=True),
            "b85": base64.b85encode,
            "b85p": lambda data: base64.b85encode(data, pad=True),
            "qp": quopri.encodestring,
            "qpt": lambda data: quopri.encodestring(data, quotetabs=True),
        }
        decoders = {"gzip": gzip.decompress, "bz2": bz2.decompress}
        rng = random.Random(7)
        alphabet = b"abcdefghijklmnopqrstuvwxyz. \t\0\0\0=\xfb\xff\r\n"
        samples = [bytes(rng.choices(alphabet, k=size)) for size in (0, 1, 2, 3, 4, 5, 900)]
        samples.append(bytes(6))
        text = "".join(
            f"--- {name}/{i}\n!transform {name} {data.hex()} !end\n"
            for name in [*encoders, *decoders]
            for i, data in enumerate(samples)
        )
        out = self.scratch / "out"
        self.unspool("assemble", self.described(text), "-o", out)
        for i, data in enumerate(samples):
            for name, encode in encoders.items():
                self.assertEqual((out / name / str(i)).read_bytes(), encode(data), name)
            for name, decode in decoders.items():
                self.assertEqual(decode((out / name / str(i)).read_bytes()), data, name)
