"""Small traces that the Python tests share, and the manual's examples."""
import doctest
import json
import os
import struct

from support import ROOT
from support.ctf import Trace


def integer(bits, signed=False, **more):
    kind = "signed" if signed else "unsigned"
    return {"type": f"fixed-length-{kind}-integer", "length": bits, "byte-order": "little-endian",
            **more}


def structure(**members):
    return {"type": "structure",
            "member-classes": [{"name": n, "field-class": c} for n, c in members.items()]}


def variant(*options):
    return {"type": "variant", "selector-field-location": TAG,
            "options": [{"selector-field-ranges": [[i, i]], "field-class": option}
                        for i, option in enumerate(options)]}


def optional(content):
    return {"type": "optional", "selector-field-location": TAG, "selector-field-ranges": [[1, 1]],
            "field-class": content}


def counted(element):
    return {"type": "dynamic-length-array", "length-field-location": TAG,
            "element-field-class": element}


def wide(text):
    return text.encode("utf-16le") + b"\0\0"


TAG = {"origin": "event-record-payload", "path": ["tag"]}
STRING = {"type": "null-terminated-string"}

# By name: the class, then the bytes and the column's value for the tags 0 and 1.
FIELDS = {
    "tag": (integer(8, mappings={"ONE": [[1, 1]]}), (b"\0", 0), (b"\1", 1)),
    "flag": ({**integer(8), "type": "fixed-length-boolean"}, (b"\0", False), (b"\7", True)),
    "small": (integer(16, True), (b"\xfe\xff", -2), (b"\2\0", 2)),
    "big": (integer(64), (b"\xff" * 8, 2**64 - 1), (bytes(8), 0)),
    "packed": ({"type": "variable-length-signed-integer"}, (b"\x7f", -1), (b"\x80\1", 128)),
    "real": ({**integer(32), "type": "fixed-length-floating-point-number"},
             (struct.pack("<f", 1.5), 1.5), (struct.pack("<f", -2), -2.0)),
    "text": (STRING, (b"\0", ""), (b"\xc3\xa9\xff\0", "é\ufffd")),
    "wide": ({**STRING, "encoding": "utf-16le"}, (wide("Ω"), "Ω"), (wide("w" * 300), "w" * 300)),
    "blob": ({"type": "static-length-blob", "length": 2}, (b"\0\1", b"\0\1"), (b"ab", b"ab")),
    "maybe": (optional(integer(64)), (b"", None), (b"\xfd" + b"\xff" * 7, 2**64 - 3)),
    "items": (counted(structure(a=integer(8), b=counted(STRING))),
              (b"", []), (b"\5x\0", [{"a": 5, "b": ["x"]}])),
    "nest": (structure(o=optional(structure(p=integer(8))),
                       v=variant(integer(8), integer(8, True))),
             (b"\xff", {"o": None, "v": 255}), (b"\3\xff", {"o": {"p": 3}, "v": -1})),
    "number": (variant(integer(64), integer(8, True)), (b"\xff" * 8, 2**64 - 1), (b"\xff", -1)),
    "shape": (variant(structure(r=integer(8)), structure(w=STRING)),
              (b"\4", {"r": 4, "w": None}), (b"q\0", {"r": None, "w": "q"})),
    "any": (variant(STRING, counted(integer(8))), (b"s\0", "s"), (b"\6", "[6]")),
    "inner": (structure(v=variant(structure(), integer(8))),
              (b"", {"v": "{}"}), (b"\2", {"v": "2"})),
}
ROWS = [{"ts": None, "tag": tag, "tag_label": "ONE" if tag else None,
         **{name: field[1 + tag][1] for name, field in FIELDS.items()}} for tag in (0, 1)]


def every_type(folder, repeats=1):
    """A CTF 2 trace without a clock, whose table `e` is ROWS, again and again."""
    fragments = [
        {"type": "preamble", "version": 2},
        {"type": "data-stream-class"},
        {"type": "event-record-class", "name": "e",
         "payload-field-class": structure(**{name: field[0] for name, field in FIELDS.items()})},
    ]
    folder.mkdir()
    (folder / "metadata").write_text("".join(f"\x1e{json.dumps(part)}\n" for part in fragments))
    pair = b"".join(field[1 + tag][0] for tag in (0, 1) for field in FIELDS.values())
    (folder / "stream").write_bytes(pair * repeats)
    return folder


def numbered(folder, packets=5, streams=1, damaged=False, host="one", kind="u32"):
    """Ten events `e` in each packet, at the times `n`. Damage takes the last of packet 2."""
    trace = Trace(env={"hostname": host}).declare("e", n=kind)
    for cpu in range(streams):
        stream = trace.stream(cpu)
        for packet in range(packets):
            for i in range(10):
                n = (packet * 10 + i) * streams + cpu
                stream.emit(n, "e", n=n)
            stream.end_packet()
        if damaged:
            stream.packets[2] = stream.packets[2][:-16] + b"\x63" + stream.packets[2][-15:]
    return trace.write(folder)


def run_manual(test, path, up_to=None):
    """Runs the Python examples of a page, or those before a heading."""
    page = path.read_text(encoding="utf-8")
    text = page[:page.index(up_to)] if up_to else page
    test.addCleanup(os.chdir, os.getcwd())
    os.chdir(ROOT)
    report = []
    examples = doctest.DocTestParser().get_doctest(text, {}, path.name, str(path), 0)
    result = doctest.DocTestRunner(verbose=False).run(examples, out=report.append)
    test.assertEqual((result.failed, result.attempted), (0, text.count(">>> ")), "".join(report))
