"""The tables, their columns and values, and what wrong queries are told."""
import json

from support import TRACES, CommandTest
from support.ctf import Trace, array, enum

KERNEL = TRACES / "kernel"


class Tables(CommandTest):
    def query(self, text, *arguments, **options):
        result = self.unspool("sql", "--format", "json", text, *arguments, **options)
        return json.loads(result.stdout)

    def one_event(self, event, fields, values, folder="trace", time=5, **options):
        trace = Trace(**options).declare(event, **fields)
        trace.stream(3).emit(time, event, **values)
        return trace.write(self.scratch / folder)

    def test_events_holds_what_json_lines_does(self):
        rows = self.query("SELECT ts, name, trace, stream, fields, cpu_id FROM events", KERNEL)
        self.assertEqual(
            [{**row, "fields": json.loads(row["fields"])} for row in rows],
            [{"cpu_id": event["packet"]["cpu_id"],
              **{key: event[key] for key in ("ts", "name", "trace", "stream", "fields")}}
             for event in self.events(KERNEL)])

    def test_members_of_the_fields_agree_with_json_extract(self):
        for name in "ret", "tid", "comm", "prev_state", "value", "e", "absent":
            self.assertEqual(
                self.query(f"SELECT fields ->> '{name}' AS v FROM events", KERNEL),
                self.query(f"SELECT json_extract(fields, '$.{name}') AS v FROM events", KERNEL))
        self.assert_refused("malformed JSON", "sql",
                            "SELECT (fields || 'x') ->> 'absent' FROM events", KERNEL)

    def test_grouping_by_name_alone_agrees_with_sorting(self):
        for selection in (), ("--event", "s*", "--where", "cpu_id == 1"), ("--event", "none"):
            for query in ("SELECT name, count(*) FROM events GROUP BY {}",
                          "SELECT name, sum(rowid) FROM events GROUP BY {}",
                          "SELECT name FROM events WHERE name LIKE 'i%' ORDER BY {} DESC"):
                self.assertEqual(self.query(query.format("name"), KERNEL, *selection),
                                 self.query(query.format("name || ''"), KERNEL, *selection))

    def test_analysis_tables_hold_what_their_commands_write(self):
        for analysis, table in ("cpu", "threads"), ("syscalls", "threads"), ("irq", "irqs"):
            self.assertEqual(self.rows("sql", f"SELECT * FROM {analysis}_{table}", KERNEL),
                             self.rows(analysis, "--table", table, KERNEL))

    def test_elf_names_the_functions_of_calls(self):
        arguments = TRACES / "shop", "--elf", TRACES / "sysroot/opt/shop/shop"
        rows = self.rows("sql", "SELECT * FROM calls_functions", *arguments)
        self.assertEqual(rows, self.rows("calls", *arguments))
        self.assertIn("fib", [row["function"] for row in rows])

    def test_an_analysis_that_does_not_apply_says_so(self):
        self.assert_refused("sched_switch", "sql", "SELECT * FROM cpu_threads", TRACES / "shop",
                            status=1)

    def test_values(self):
        trace = self.one_event(
            "e", dict(big="u64", low="s64", x="f64", nan="f32", text="string",
                      mode=enum("u8", A=(0, 5), B=2), odd=enum("u8", A=0),
                      at={"y": "u8", "in": {"z": "s8"}}, pair=array("u8", 2)),
            dict(big=2**64 - 2, low=-2**63, x=0.1, nan=float("nan"), text=b"a\xff'\"", mode=2,
                 odd=9, at={"y": 1, "in": {"z": -2}}, pair=[3, 4]))
        self.assertEqual(list(self.query("SELECT * FROM e", trace)[0].items()), [
            ("ts", 5), ("big", -2), ("low", -2**63), ("x", 0.1), ("nan", None),
            ("text", "a\ufffd'\""), ("mode", 2), ("mode_label", "A|B"), ("odd", 9),
            ("odd_label", None), ("at", '{"y":1,"in":{"z":-2}}'), ("pair", "[3,4]"), ("cpu_id", 3)])
        self.assertEqual(
            self.query("SELECT unsigned(big) u, \"at.in.z\" z, pair ->> 1 p, x'00ff' b FROM e"
                       " WHERE big = 0xfffffffffffffffe", trace),
            [{"u": str(2**64 - 2), "z": -2, "p": 4, "b": "00ff"}])

    def test_long_texts_keep_their_quotes_in_csv(self):
        texts = ['"' * 100, *("a" * n + '"b""' + tail + 'c"' * 20
                              for n in range(36) for tail in ("", "\u00e9", "\n"))]
        query = f"SELECT value FROM json_each('{json.dumps(texts)}')"
        rows = "".join('"' + text.replace('"', '""') + '"\n' for text in texts)
        self.assertEqual(self.unspool("sql", "--format", "csv", query, KERNEL).stdout,
                         "value\n" + rows)

    def test_a_comma_is_quoted_wherever_it_stands(self):
        letters = "abcdefghijklmnopqrstuvwxyz0123456789"
        texts = [letters[:place] + mark + letters[place:size]
                 for size in range(1, 36) for place in range(size + 1) for mark in ",x"]
        query = f"SELECT value FROM json_each('{json.dumps(texts)}')"
        self.assertEqual(self.unspool("sql", "--format", "csv", query, KERNEL).stdout.split()[1:],
                         [f'"{text}"' if "," in text else text for text in texts])

    def test_a_name_that_is_not_utf8_is_repaired(self):
        trace = self.one_event("e#", dict(a="u8"), dict(a=1))
        metadata = trace / "metadata"
        metadata.write_bytes(metadata.read_bytes().replace(b"e#", b"e\xff"))
        self.assertEqual(self.query("SELECT hex(name) h, fields FROM events", trace),
                         [{"h": "65EFBFBD", "fields": '{"a":1}'}])

    def test_names_that_clash(self):
        trace = self.one_event(
            "events",
            dict(ts="u8", tid="u8", TID="u8", m=enum("u8", A=0), m_label="u8", stream="u8"),
            dict(ts=1, tid=2, TID=3, m_label=4, stream=8, context={"tid": 6, "pid": 7}),
            context={"tid": "u8", "pid": "u8"})
        self.assertEqual(self.query('SELECT *, "packet.cpu_id" AS c FROM events_2', trace), [{
            "ts": 5, "fields.ts": 1, "tid": 2, "TID_2": 3, "m": 0, "m_label_2": "A", "m_label": 4,
            "stream": 8, "context.tid": 6, "pid": 7, "cpu_id": 3, "c": 3}])

    def test_a_numbered_name_displaces_no_real_one(self):
        trace = Trace().declare("E", a="u8", A="u8", a_2="u8").declare("e").declare("e_2")
        trace.stream().emit(1, "E", a=1, A=2, a_2=3).emit(2, "e").emit(3, "e_2")
        trace.write(self.scratch)
        self.assertEqual(self.query("SELECT * FROM E", self.scratch),
                         [{"ts": 1, "a": 1, "A_3": 2, "a_2": 3, "cpu_id": 0}])
        self.assertEqual(self.query("SELECT x.ts, y.ts, 0 AS ts_2 FROM e_2 x, e_3 y", self.scratch),
                         [{"ts": 3, "ts_3": 2, "ts_2": 0}])

    def test_sqlite_keeps_its_own_names(self):
        for name in "sqlite_master", "json_each", "pragma_table_info":
            trace = self.one_event(name, dict(a="u8"), dict(a=1), name)
            self.assertEqual(self.query(f"SELECT a, value FROM {name}_2, json_each('[7]')", trace),
                             [{"a": 1, "value": 7}])
            self.assertIn({"name": "a", "type": "INTEGER"}, self.query(f".schema {name}_2", trace))

    def test_a_table_is_found_however_it_is_first_named(self):
        view = "CREATE VIEW v AS SELECT next_tid FROM sched_switch;"
        for query in ("SELECT count(*) n FROM main.SCHED_Switch", view + "SELECT count(*) n FROM v",
                      view + "CREATE TABLE t(a); ALTER TABLE t RENAME TO u; SELECT 610 n"):
            self.assertEqual(self.query(query, KERNEL), [{"n": 610}])
        for before, name in ("", "'sched_' || 'switch'"), (view, "'v'"):
            self.assertIn({"name": "next_tid"},
                          self.query(f"{before}SELECT name FROM pragma_table_info({name})", KERNEL))

    def test_the_members_of_variants_are_columns(self):
        trace = self.scratch / "trace"
        trace.mkdir()
        (trace / "metadata").write_text("""/* CTF 1.8 */
            typealias integer { size = 8; } := u8;
            trace { major = 1; minor = 8; byte_order = le; };
            event { name = e; fields := struct {
                enum : u8 { a, b, c } tag;
                variant <tag> {
                    struct { u8 port; enum : u8 { SYN = 2 } flag; u8 x; } a;
                    struct { string x; struct { u8 y; } in; u8 port; } b;
                    u8 c;
                } v;
            }; };""")
        (trace / "stream").write_bytes(b"\0\x50\2\7" b"\1s\0\4\x35" b"\2\x09")
        rows = self.query('SELECT "v.port", "v.flag_label", "v.x", "v.in.y" FROM e', trace)
        self.assertEqual([list(row.values()) for row in rows],
                         [[80, "SYN", 7, None], [53, None, "s", 4], [None] * 4])
        self.assertEqual(self.query("""SELECT * FROM e WHERE "v.port" = '53'""", trace), [
            {"ts": None, "tag": 1, "tag_label": "b", "v": '{"x":"s","in":{"y":4},"port":53}'}])

    def test_names_from_a_trace_stay_names(self):
        name = "x\"); DROP TABLE 'y'; --"
        trace = self.one_event(name, dict(a="u8"), dict(a=1))
        self.assertIn({"name": name}, self.query(".tables", trace))
        self.assertIn({"name": "a", "type": "INTEGER"}, self.query(f".schema {name}", trace))
        quoted = name.replace('"', '""')
        self.assertEqual(self.query(f'SELECT a FROM "{quoted}"', trace), [{"a": 1}])
        self.assertIn({"name": "a", "type": "INTEGER"}, self.query(f'.schema "{quoted}"', trace))

    def test_a_table_is_the_union_of_its_classes(self):
        self.one_event("e", dict(a="u8", b="u8"), dict(a=1, b=2), "one", time=1)
        self.one_event("e", dict(b="string", c="s8"), dict(b="two", c=-3), "two", time=2)
        self.assertEqual(self.query("SELECT a, b, c FROM e", self.scratch),
                         [{"a": 1, "b": 2, "c": None}, {"a": None, "b": "two", "c": -3}])

    def test_coresight_events(self):
        capture = self.scratch / "swo.bin"
        capture.write_bytes(b"\0\0\0\0\0\x80\x01A\x09B")
        raw = ("--protocol", "itm", "--framing", "none")
        self.assertEqual(self.query('SELECT ts, port, value FROM "cs:itm_data"', capture, *raw),
                         [{"ts": None, "port": 0, "value": 65},
                          {"ts": None, "port": 1, "value": 66}])
        self.assertEqual(self.query("SELECT name, count(*) n FROM events", capture, *raw),
                         [{"name": "cs:itm_data", "n": 2}])
        self.assert_refused("save it", "sql", "SELECT 1", "-", *raw, input="", status=1)

    def test_spans_take_their_options(self):
        options = ("--from", "irq_softirq_entry", "--to", "irq_softirq_exit", "--key", "cpu_id")
        rows = self.rows("sql", "SELECT * FROM spans_summary", *options, KERNEL)
        self.assertTrue(rows)
        self.assertEqual(rows, self.rows("spans", "--table", "summary", *options, KERNEL))

    def test_an_option_that_no_table_takes_is_named(self):
        for option, table in ((["--from", "a"], "spans_slowest"), (["--reference", "a"], None),
                              (["--before", KERNEL], "cpu_threads_changes"),
                              (["--sysroot", TRACES], "locks_locks"), (["--elf", "a"], None)):
            result = self.unspool("sql", *option, "SELECT 1 FROM cpu_threads", KERNEL)
            self.assertIn(f"{option[0]} has no effect", result.stderr)
            if table:
                result = self.unspool("sql", *option, f".schema {table.upper()}", KERNEL)
                self.assertEqual(result.stderr, "")

    def test_the_tables_of_one_moment_need_their_options(self):
        for command, table, options, trace in [("calls", "at", ["--at", "+0.02"], TRACES / "shop"),
                                               ("sched", "chain", ["--chain", "185"], KERNEL)]:
            query = f"SELECT * FROM {command}_{table}"
            self.assert_refused(f"needs {options[0]}", "sql", query, trace)
            rows = self.rows("sql", query, *options, trace)
            self.assertTrue(rows)
            self.assertEqual(rows, self.rows(command, *options, trace))

    def test_the_selection_narrows_every_table(self):
        rows = self.query("SELECT DISTINCT name, cpu_id FROM events", KERNEL,
                          "--event", "sched_sw*", "--where", "cpu_id == 2")
        self.assertEqual(rows, [{"name": "sched_switch", "cpu_id": 2}])
        self.assert_refused("LIMIT", "sql", "--limit", 3, "SELECT 1", KERNEL)

    def damaged(self):
        trace = Trace().declare("e", a="u8")
        stream = trace.stream()
        for time in range(100, 600, 100):
            stream.emit(time, "e").emit(time + 1, "e").end_packet()
        packet = stream.packets[2]
        stream.packets[2] = packet[:-13] + b"\x63" + packet[-12:]  # an unknown event ID
        return trace.write(self.scratch / "trace")

    def test_bounds_on_ts_skip_packets(self):
        trace = self.damaged()
        for bound in "ts < 150", "ts BETWEEN 500 AND 900", "ts > (SELECT 450.5)":
            self.assertEqual(self.query(f"SELECT count(*) n FROM e WHERE {bound}", trace),
                             [{"n": 2}])

    def test_damage_is_reported_once_and_the_rest_is_read(self):
        result = self.unspool("sql", "--format", "csv",
                              "SELECT count(*) n FROM e x JOIN e y USING (a)", self.damaged(),
                              status=3)
        self.assertEqual(result.stdout, "n\n81\n")
        self.assertEqual(result.stderr.count("channel_0: offset"), 1)

    def test_wrong_queries(self):
        for query, pattern in [
            ("SELECT * FROM sched_swich", "no such table: sched_swich; did you mean sched_switch"),
            (".schema cpu_thread", "did you mean cpu_threads"),
            (".schema", "the commands are"),
            ("SELECT s.next_tdi FROM sched_switch s", r"query:1:8: .*next_tdi; did.* next_tid"),
            ('SELECT "nxt_comm" FROM sched_switch', "did you mean next_comm"),
            ("SELECT packet.cpu_id FROM sched_switch", '"packet.cpu_id", in double quotes'),
            ("SELECT 1;\nSELECT * FROM a:b", "query:2:16: .*double quotes"),
            ("DELETE FROM sched_switch", "may not be modified"),
        ]:
            self.assert_refused(pattern, "sql", query, KERNEL)
        self.assert_refused("name a trace", "sql", "SELECT 1")
        self.assert_refused("give a query", "sql", KERNEL)

    def test_other_spaces_and_line_ends_are_plain_ones_outside_quotes(self):
        script = ("SELECT count(*) AS n, 'a\u00a0\r''--' AS t /* it's */\n"
                  "FROM sched_switch -- Zoë's\nWHERE next_comm = 'pinger';\n")
        for saved in (script.replace("\n", "\r"), script.replace(" ", "\u00a0"),
                      script.replace(" ", "\u3000"), script.replace("\n", "\n\u200b")):
            answer = self.unspool("sql", "--format=json", KERNEL, input=saved).stdout
            self.assertEqual(json.loads(answer), [{"n": 188, "t": "a\u00a0\r'--"}], saved)

    def test_a_script_may_hold_the_dot_commands(self):
        script = ("\ufeff.schema cpu_cpus\n-- a number\nSELECT\n.5 AS n; -- then\n"
                  "  .schema\tirq_cpus \n.tables\n")
        queries = (".schema cpu_cpus", "SELECT .5 AS n", ".schema irq_cpus", ".tables")
        apart = [line for query in queries
                 for line in self.lines("sql", "--format=csv", query, KERNEL)]
        for end in ("\n", "\r\n", "\r"):
            self.assertEqual(
                self.lines("sql", "--format=csv", KERNEL, input=script.replace("\n", end)), apart)
        self.assert_refused("query:2:8", "sql", KERNEL, input=".tables\nSELECT nothing_")
        self.assert_refused("the commands are", "sql", KERNEL, input="SELECT 1;\n.mode csv\n")

    def test_a_script_as_an_editor_saves_it(self):
        script = ("\ufeff-- a view\r\nCREATE VIEW v AS SELECT 7 AS n FROM sched_switch;\r\n"
                  "SELECT max(n) AS n FROM v;\r\n\r\n")
        self.assertEqual(self.rows("sql", KERNEL, input=script), [{"n": "7"}])
        wide = self.unspool("sql", KERNEL, input=script.encode("utf-16"), encoding=None, status=2)
        self.assertIn(b"UTF-8", wide.stderr)
