"""Conversion of unusual layouts, and what each version cannot express."""
import json
import random

from write.conversion import VERSIONS, ConversionTest, packets

TSDL = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
clock { name = c; };
typealias integer { size = 64; map = clock.c.value; } := t64;
typealias integer { size = 8; map = clock.c.value; } := t8;
"""
LITTLE = "trace { major = 1; minor = 8; byte_order = le; };"


def integer(length=8, kind="unsigned-integer", **more):
    return {"type": f"fixed-length-{kind}", "length": length, "byte-order": "little-endian",
            **{name.replace("_", "-"): value for name, value in more.items()}}


def structure(**members):
    return {"type": "structure",
            "member-classes": [
                {"name": name, "field-class": kind} for name, kind in members.items()]}


def variant(selector, *options):
    return {"type": "variant", "selector-field-location": {"path": [selector]},
            "options": [{"selector-field-ranges": [[n, n]], "field-class": kind}
                        for n, kind in enumerate(options)]}


class FrameTest(ConversionTest):
    def described(self, metadata, data):
        path = self.new_path(".mctf")
        path.write_text(f"--- metadata\n{metadata}\n--- data\n!le {data}\n", encoding="utf-8")
        return path

    def ctf2(self, data, *payloads, header=None):
        header = header or structure(kind=integer(roles=["event-record-class-id"]))
        fragments = [{"type": "preamble", "version": 2},
                     {"type": "data-stream-class", "event-record-header-field-class": header}]
        fragments += [{"type": "event-record-class", "id": n, "name": f"e{n}",
                       "payload-field-class": payload} for n, payload in enumerate(payloads)]
        return self.described(json.dumps(fragments), data)

    def assert_babeltrace_agrees(self, *arguments):
        out, _ = self.assert_converts(*arguments)
        self.assertEqual(self.babeltrace(out), self.printed(*arguments)[0])

    def test_short_times_without_packets_do_not_wrap(self):
        trace = self.described(
            TSDL + LITTLE + "stream { event.header := struct { t8 timestamp; }; };"
            "event { name = e; fields := struct { u8 n; }; };",
            "{n = 0} !repeat 20 [n * 200 % 256 : 8] [n : 8] {n = n + 1} !end")
        self.assertIn("[0.000003800]", self.printed("--where=n == 19", trace)[0][0])
        self.assert_babeltrace_agrees("--where=n == 1 || n == 19", trace)
        self.assert_babeltrace_agrees(trace)

    def test_packets_with_only_an_end_time_get_a_begin_time(self):
        trace = self.described(
            TSDL + LITTLE + "stream { packet.context := struct { u8 packet_size; t64 timestamp_end;"
            " u8 packet_seq_num; }; event.header := struct { t8 timestamp; }; };"
            "event { name = e; fields := struct { u8 n; }; };",
            "60 [9 : 64] 00 04 01  50 [20 : 64] 02  60 [40 : 64] 03 1e 02")
        for version in VERSIONS:
            out = self.convert(version, trace)
            self.assertEqual(self.printed(out)[0], self.printed(trace)[0])
            self.assertEqual([packet[3:5] for packet in packets(out, "data")],
                             [(4, 9), (9, 20), (30, 40)])
            self.assertIn(b"timestamp_begin", (out / "metadata").read_bytes())

    def test_a_cut_of_an_old_barectf_has_no_empty_packet(self):
        for patch, begins in (0, [20]), (1, [0, 10, 20, 30]):
            trace = self.described(
                TSDL + LITTLE + 'env { tracer_name = "barectf"; tracer_major = 2; tracer_minor = 3;'
                f" tracer_patch = {patch}; }};"
                "stream { packet.context := struct { u32 packet_size; u32 content_size;"
                " t64 timestamp_begin; t64 timestamp_end; };"
                " event.header := struct { t64 timestamp; }; };"
                "event { name = e; fields := struct { u8 n; }; };",
                "{n = 0} !repeat 4 [264 : 32] * 2 [10 * n : 64] * 3 [n : 8] {n = n + 1} !end")
            self.assert_babeltrace_agrees("--where=n == 2", trace)
            for out in self.assert_converts("--where=n == 2", trace):
                self.assertEqual([packet[3] for packet in packets(out, "data")], begins)

    def test_a_corrected_time_is_saved_where_the_header_is_not_rewritten(self):
        """Neither times of 16 bits alone nor sizes of 16 bits let any event follow any other."""
        for size, time, wrong in (32, 16, 0x8000), (16, 64, 2**63):
            events = " ".join(f"[{at} : {time}] {n:02}" for n, at in enumerate([10, wrong, 20, 30]))
            trace = self.described(
                TSDL + LITTLE + "stream { packet.context := struct {"
                f" integer {{ size = {size}; }} packet_size, content_size;"
                " t64 timestamp_begin; t64 timestamp_end; }; event.header := struct {"
                f" integer {{ size = {time}; map = clock.c.value; }} timestamp; }}; }};"
                "event { name = e; fields := struct { u8 n; }; };",
                f"[8 * end : {size}] * 2 [5 : 64] [40 : 64] {events} <end>")
            lines, _ = self.printed(trace, status=3)
            for version in VERSIONS:
                out = self.new_path()
                result = self.unspool("convert", "--to", version, "-o", out, trace, status=3)
                self.assertEqual(result.stderr.count("lies outside its packet"), 1)
                self.assertEqual(self.printed(out)[0], lines)
            self.assertEqual(self.babeltrace(self.convert("ctf1", trace, status=3)), lines)

    def test_a_payload_that_sets_the_clock(self):
        trace = self.described(
            TSDL + LITTLE + "stream { event.header := struct { t8 timestamp; }; };"
            "event { name = e; fields := struct { u8 a; t64 later; u8 b; }; };",
            "01 0a [0x500 : 64] 0b  02 0c [0x900 : 64] 0d  03 0e [0x900 : 64] 0f")
        self.assertEqual([event["ts"] for event in self.events(trace)], [1, 0x502, 0x903])
        self.assert_babeltrace_agrees(trace)

    def test_lengths_in_every_scope(self):
        trace = self.described(
            TSDL + "trace { major = 1; minor = 8; byte_order = le;"
            " packet.header := struct { u8 a; }; };"
            "stream { packet.context := struct { u8 b; }; event.header := struct { u8 c; };"
            " event.context := struct { u8 d; }; };"
            "event { name = e; context := struct { u8 n; }; fields := struct { u8 f;"
            " u8 v[trace.packet.header.a]; u8 w[stream.packet.context.b];"
            " u8 x[stream.event.header.c]; u8 y[stream.event.context.d]; u8 z[event.context.n];"
            " struct { u8 f; u8 inner[f]; u8 outer[event.fields.f]; } s; }; };",
            "01 02 (00 01 00 00 aa bbbb cc 01 dd) (02 00 01 01 aa bbbb cccc dd 00 ee)")
        self.assert_converts(trace)
        self.assert_converts("--where=n == 1", trace)

    def test_a_wrong_uuid_is_put_right(self):
        trace = self.described(
            TSDL + 'trace { major = 1; minor = 8; byte_order = le;'
            ' uuid = "01010101-0101-0101-0101-010101010101";'
            " packet.header := struct { u8 uuid[16]; }; };"
            "event { name = e; fields := struct { u8 n; }; };", "02 * 16  07")
        for out in self.assert_converts(trace):
            self.assertEqual((out / "data").read_bytes(), b"\1" * 16 + b"\7")

    def test_names_that_tsdl_reserves(self):
        trace = self.ctf2("00 01 02 03 04 05", structure(**{
            "struct": integer(), "_x": integer(), "9": integer(), "event": integer(length=8),
            "id": integer(mappings={'a "b"\\\n': [[5, 5]]})}))
        self.assert_babeltrace_agrees(trace)

    def test_names_that_are_not_utf8_stay_apart_or_are_refused(self):
        def trace(labels, more=b""):
            folder = self.new_path()
            folder.mkdir()
            (folder / "data").write_bytes(b"\1")
            (folder / "metadata").write_bytes(
                (TSDL + LITTLE).encode() + more
                + b"event { name = e; fields := struct { enum : u8 { %s } n; }; };" % labels)
            return folder

        out = self.convert("ctf2", trace(b'"a\xe9" = 1, "b\xe9" = 2'))
        self.assertEqual(self.events(out)[0]["fields"]["n"]["labels"], ["a\ufffd"])
        for clash in (trace(b'"a\xe9", "a\xe8"'), trace(b'"a\xef\xbf\xbd", "a\xe8"'),
                      trace(b"a", b'clock { name = "\xe9"; }; clock { name = "\xe8"; };')):
            self.assert_refused("differ only where they are not UTF-8",
                                "convert", "--to", "ctf2", "-o", self.new_path(), clash, status=1)
            self.convert("ctf1", clash)

    def test_options_take_the_names_of_their_labels(self):
        selector = integer(mappings={"other": [[0, 9]], "first": [[0, 0]], "_second": [[1, 1]]})
        text = {"type": "null-terminated-string"}
        trace = self.ctf2(
            '00 00 07  00 01 "hi" 00', structure(s=selector, v=variant("s", integer(), text)))
        self.assert_converts(trace)

    def test_a_label_that_is_no_identifier_names_no_option(self):
        for label in "string", "9":
            def trace(**more):
                selector = integer(mappings={label: [[0, 0]], **more})
                return self.ctf2("00 00 07", structure(s=selector, v=variant("s", integer())))

            self.assert_refused("`v` is a variant whose selector lacks",
                                "convert", "--to", "ctf1", "-o", self.new_path(), trace(), status=1)
            out, _ = self.assert_converts(trace(other=[[0, 0]]))
            self.assertIn("v = { 7 }", self.babeltrace(out)[0])

    def test_overlapping_labels_choose_the_first_option(self):
        trace = self.described(
            TSDL + LITTLE + "event { name = e; fields := struct {"
            " enum : u8 { a = 2 ... 3, b = 0 ... 5 } s; variant <s> { u8 a; string b;"
            " u8 c; } v; }; };",
            '01 "x" 00  03 07  05 "y" 00')
        self.assert_converts(trace)

    def test_a_header_that_tsdl_cannot_express_is_replaced(self):
        header = structure(**{"class id": {"type": "variable-length-unsigned-integer",
                                           "roles": ["event-record-class-id"]}})
        trace = self.ctf2(
            "01 07 00 08", structure(a=integer()), structure(b=integer()), header=header)
        self.assert_babeltrace_agrees(trace)

    def test_what_ctf1_cannot_express_is_refused_by_name(self):
        located = {"path": ["n"]}
        for cause, kind in {
            "is a boolean": integer(kind="boolean"),
            "is a bit array": integer(kind="bit-array"),
            "is a bit map": integer(kind="bit-map", flags={"f": [[0, 0]]}),
            "is in reversed bit order": integer(bit_order="last-to-first"),
            "is a variable-length integer": {"type": "variable-length-signed-integer"},
            "is a BLOB": {"type": "static-length-blob", "length": 1},
            "is a UTF-16 string": {"type": "dynamic-length-string", "encoding": "utf-16le",
                                   "length-field-location": located},
            "is an optional": {"type": "optional", "selector-field-location": located,
                               "selector-field-ranges": [[0, 0]], "field-class": integer()},
            "is a variant whose selector lacks": variant("n", integer()),
        }.items():
            with self.subTest(cause):
                data = "01 2a  00 00" + ("" if "UTF" in cause else " 01")
                trace = self.ctf2(data, structure(outer=structure(n=integer(), odd=kind)),
                                  structure(plain=integer()))
                out = self.new_path()
                self.assert_refused(
                    f"CTF 1.8 cannot express the event `e0`: the field `outer.odd` {cause}",
                    "convert", "--to", "ctf1", "-o", out, trace, status=1)
                self.assertFalse(out.exists())
                self.assert_converts(trace, versions=["ctf2"])
                self.assert_converts("--event=e0", trace, versions=["ctf2"])
                self.assert_converts("--event=e1", trace)
        trace = self.ctf2("00 01", structure(**{"a-b": integer()}))
        self.assert_refused("`a-b` has a name that is no C identifier",
                            "convert", "--to", "ctf1", "-o", self.new_path(), trace, status=1)

    def test_any_events_can_be_dropped_from_unaligned_layouts(self):
        """Random bits are valid events of classes with random sizes and alignments."""
        rng = random.Random(6)
        for case in range(12):
            order = rng.choice(["le", "be"])

            def field(name):
                size, align = rng.randint(1, 64), rng.choice([1, 1, 2, 8, 32, 64])
                return f"integer {{ size = {size}; align = {align}; }} {name};"

            classes = "".join(
                f"event {{ name = e{n}; id = {n}; fields := struct {{ {field('a')}"
                f" integer {{ size = 2; }} n; struct {{ {field('x')} }} list[n];"
                f" {field('b')} }}; }};"
                for n in range(4))
            metadata = (
                TSDL + f"trace {{ major = 1; minor = 8; byte_order = {order}; }};"
                "stream { packet.context := struct { u32 packet_size; u32 content_size;"
                " integer { size = 3; } odd; };"
                " event.header := struct { integer { size = 2; } id; }; };" + classes)
            noise = rng.randbytes(600).hex()
            cut = self.described(metadata, f"!{order} [8 * end : 32] [8 * end : 32] {noise} <end>")
            with self.subTest(case):
                trace = self.convert("ctf2", "--limit=15", cut)
                self.assertEqual(self.printed(trace), self.printed("--limit=15", cut))
                self.assert_converts("--where=n != 1", trace)
