"""The package with no other installed."""
import gc
import json
import pickle
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import samples
import unspool
from support import ROOT, TRACES, CommandTest
from support.ctf import Trace

KERNEL, ARM = TRACES / "kernel", TRACES / "arm"


def plain(value):
    """A value of JSON Lines, with each enumeration as its number."""
    if isinstance(value, dict):
        if value.keys() == {"value", "labels"}:
            return value["value"]
        return {name: plain(member) for name, member in value.items()}
    return list(map(plain, value)) if isinstance(value, list) else value


class Events(CommandTest):
    def test_information(self):
        trace = unspool.open(samples.numbered(self.scratch / "t", streams=2))
        source, = trace.sources
        self.assertEqual((source.format, source.env), ("CTF 1.8", {"hostname": "one"}))
        self.assertEqual([stream.packets for stream in trace.streams], [5, 5])
        self.assertEqual((trace.begin, trace.end, trace.event_names), (0, 99, ["e"]))
        self.assertNotIn("cpu", trace.analyses)

    def test_threads_select_events_and_rows(self):
        trace = unspool.open(KERNEL)
        expected = [event["ts"] for event in self.events("--comm", "p*nger", KERNEL)]
        self.assertEqual([event.ts for event in trace.events(comm="p*nger")], expected)
        self.assertEqual({row["tid"] for row in trace.table("cpu_threads", tid=[185, 186])},
                         {185, 186})
        self.assertEqual({row["pid"] for row in trace.analyze("cpu", pid=177)["threads"]}, {177})
        switches = list(trace.table("sched_switch", ["prev_tid", "thread.tid", "thread.comm"]))
        self.assertEqual([row["thread.tid"] for row in switches],
                         [row["prev_tid"] for row in switches])
        self.assertIn("pinger", {row["thread.comm"] for row in switches})
        self.assertRaises(ValueError, trace.events, tid=[])

    def test_intervals_are_streamed_when_named(self):
        trace = unspool.open(KERNEL)
        expected = [int(row["begin"]) for row in self.rows("cpu", "--table", "intervals", KERNEL)]
        tables = trace.analyze("cpu")
        self.assertNotIn("intervals", list(tables))
        for table in (tables["intervals"], trace.table("cpu_intervals", ["begin"])):
            self.assertEqual([row["begin"] for row in table], expected)
        self.assertRaises(TypeError, trace.analyze, "cpu", no_such_parameter=1)

    def test_causes_locks_processes_and_clocks_are_the_commands(self):
        spans = {"from_event": "app:request_begin", "to_event": "app:request_end", "slowest": 2}
        for analysis, table, path, keywords, options in (
            ("why", "causes", "pipeline", {"tid": 170}, ["--tid=170"]),
            ("why", "intervals", "pipeline", spans,
             ["--from=app:request_begin", "--to=app:request_end", "--slowest=2"]),
            ("locks", "inversions", "zephyr", {}, []),
            ("processes", "processes", "kernel", {}, []),
            ("clocks", "hosts", "../clocks/two-hosts", {}, []),
        ):
            with self.subTest(analysis=analysis, table=table):
                expected = json.loads(self.unspool(analysis, "--table", table, "--format=json",
                                                   *options, TRACES / path).stdout)
                self.assertTrue(expected)
                found = unspool.open(TRACES / path).analyze(analysis, **keywords)[table]
                self.assertEqual(list(found), expected)
                self.assertEqual(json.loads(self.unspool(
                    "sql", f"SELECT * FROM {analysis}_{table}", "--format=json", *options,
                    TRACES / path).stdout), expected)

    def test_hosts_are_aligned_to_a_reference(self):
        hosts = TRACES.parent / "clocks" / "two-hosts"
        trace = unspool.open(hosts, align="network", reference="beta")
        expected = self.events("--align", "network", "--reference", "beta", hosts)
        self.assertEqual([event.ts for event in trace], [event["ts"] for event in expected])
        self.assertLess(trace.end - trace.begin, 10**9)
        self.assertIn("clocks", trace.analyses)
        with self.assertRaisesRegex(ValueError, "align must be"):
            unspool.open(hosts, align="ntp")

    def test_events_are_those_of_the_command_whether_read_at_once_or_kept(self):
        def flat(event):
            return {key: getattr(event, key) for key in
                    ("ts", "name", "trace", "stream", "packet", "context", "fields")}

        expected = [plain({"context": {}, **event}) for event in self.events(KERNEL)]
        for event in expected:
            del event["time"]
        self.assertTrue([flat(event) for event in unspool.open(KERNEL)] == expected)
        kept = list(unspool.open(KERNEL))
        gc.collect()
        self.assertTrue([flat(event) for event in kept] == expected)

    def test_every_type(self):
        first, second = unspool.open(samples.every_type(self.scratch / "t"))
        variants = [{"shape": {"r": 4}, "inner": {"v": {}}},
                    {"shape": {"w": "q"}, "inner": {"v": 2}, "any": [6]}]
        for event, row, own in zip((first, second), samples.ROWS, variants):
            self.assertEqual(dict(event), {**{name: row[name] for name in samples.FIELDS}, **own})
        self.assertEqual((first.ts, first.labels("tag"), second.labels("tag")), (None, [], ["ONE"]))

    def test_raw_coresight_buffers_read_as_in_the_command(self):
        program, sources = ARM / "program.elf", {16: "etm4", 1: "itm"}
        framed = "--protocol 16=etm4 --protocol 1=itm --profile m"
        for file, options, flags in [
            ("etb.bin", dict(protocol=sources, profile="m", elf=program),
             [*framed.split(), "--elf", program]),
            ("etb.bin", dict(protocol=sources, profile="m", elf=[(program, 0x9000)],
                             images=[(ARM / "swo.bin", 0x1000)]),
             [*framed.split(), "--elf", f"{program}@0x9000", "--image", f"{ARM}/swo.bin@0x1000"]),
            ("swo.bin", dict(protocol="itm", framing="none", packets=True, skip=6),
             "--protocol itm --framing none --packets --skip 6".split()),
        ]:
            expected = [(event["name"], event["fields"])
                        for event in self.events(ARM / file, *flags)]
            self.assertTrue(expected)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", unspool.TraceWarning)
                trace = unspool.open(ARM / file, coresight=unspool.CoreSight(**options))
                self.assertEqual([(event.name, event.fields) for event in trace], expected)

    def test_overflows_are_losses_without_a_count(self):
        path = self.scratch / "swo.bin"
        path.write_bytes(bytes(5) + b"\x80" + b"\x01a\x70" * 2)
        trace = unspool.open(path, coresight=unspool.CoreSight(protocol="itm", framing="none"))
        with self.assertWarnsRegex(unspool.LossWarning, "overflowed"):
            list(trace)
        self.assertEqual([(loss.events, loss.offset) for loss in trace.losses], [(0, 8), (0, 11)])

    def test_coresight_time(self):
        path = self.scratch / "swo.bin"
        path.write_bytes(bytes(5) + b"\x80" + b"\x01a\x30")
        options = unspool.CoreSight(protocol="itm", framing="none", cpu_hz=1000, itm_prescale=4)
        self.assertEqual([event.ts for event in unspool.open(path, coresight=options)],
                         [12_000_000] * 2)

    def test_wrong_coresight_options(self):
        for pattern, options in [
            ("no such protocol: etm5", dict(protocol="etm5")),
            ("ID must be from 0 to 111", dict(protocol={112: "itm"})),
            ("TRCCONFIGR must be from 0", dict(protocol="etm4", registers={"TRCCONFIGR": -1})),
            ("NOSUCH", dict(protocol="etm4", registers={(16, "NOSUCH"): 1})),
            ("a path and an address", dict(protocol="etm4", images=["code.bin"])),
        ]:
            with self.assertRaisesRegex(unspool.UsageError, pattern):
                unspool.open(ARM / "etb.bin", coresight=unspool.CoreSight(**options))

    def test_mapping(self):
        trace = Trace(context={"tid": "u8", "pid": "u8"}).declare("e", tid="u8")
        trace.stream(3).emit(9, "e", tid=1, context={"tid": 2, "pid": 4})
        event, = unspool.open(trace.write(self.scratch))
        self.assertEqual(dict(event), {"tid": 1, "context.tid": 2, "pid": 4, "cpu_id": 3})
        self.assertEqual((event["packet.cpu_id"], event.get("no"), "no" in event), (3, None, False))
        self.assertRaises(KeyError, event.labels, "no")

    def test_selection(self):
        trace = unspool.open(samples.numbered(self.scratch, streams=2))
        chosen = trace.events("e*", begin=10, end=20, where="cpu_id == 0", limit=4)
        self.assertEqual([event["n"] for event in chosen], [10, 12, 14, 16])
        self.assertEqual([*trace.events([]), *trace.events(limit=0)], [])

    def test_readers_outlive_a_closed_trace(self):
        with unspool.open(samples.numbered(self.scratch)) as trace:
            events, table = trace.events(), trace.table("e")
            first = next(events)
        self.assertRaisesRegex(unspool.UsageError, "closed", trace.events)
        self.assertEqual((len(list(events)), len(list(table))), (49, 50))
        del events, table, trace
        self.assertEqual(first["n"], 0)

    def test_threads_share_a_trace(self):
        trace = unspool.open(KERNEL)
        expected = [event.ts for event in trace]
        readers = [lambda: [event.ts for event in trace],
                   lambda: [row["ts"] for row in trace.table("events", ["ts"])]] * 2
        with ThreadPoolExecutor(4) as pool:
            self.assertTrue(list(pool.map(lambda read: read(), readers)) == [expected] * 4)

    def test_the_gil_is_released_while_decoding(self):
        """With the switch interval out of reach, only a release lets the other thread run."""
        trace = unspool.open(KERNEL, jobs=1)
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        for read in (lambda: list(trace.events(where="cpu_id == 9")),
                     lambda: list(trace.table("events", where="cpu_id == 9")),
                     lambda: trace.analyze("cpu")):
            go, ran = threading.Event(), []
            other = threading.Thread(target=lambda: go.wait() and ran.append(True))
            other.start()
            go.set()
            released = any(read() is None or ran for _ in range(2000))
            other.join()
            self.assertTrue(released)


class Tables(CommandTest):
    def test_every_type_over_many_batches(self):
        trace = unspool.open(samples.every_type(self.scratch / "t", repeats=5000), jobs=3)
        table = trace.table("e")
        self.assertEqual(table.columns, list(samples.ROWS[0]))
        rows = list(table)
        self.assertEqual(rows[:2], samples.ROWS)
        self.assertTrue(rows == samples.ROWS * 5000)

    def test_paths_as_columns(self):
        trace = unspool.open(samples.every_type(self.scratch / "t"))
        self.assertEqual([list(row.values()) for row in
                          trace.table("e", ["items[0].b[0]", "nest.o.p", "shape.r"])],
                         [[None, None, 4], ["x", 3, None]])

    def test_classes_of_one_name_are_united(self):
        for folder, kind, value in ("a", "u8", 200), ("b", "s16", -300):
            trace = Trace().declare("e", n=kind, **{folder: "string"})
            trace.stream().emit(abs(value), "e", n=value, **{folder: "x"})
            trace.write(self.scratch / folder)
        self.assertEqual(list(unspool.open(self.scratch).table("e", ["n", "a", "b"])),
                         [{"n": 200, "a": "x", "b": None}, {"n": -300, "a": None, "b": "x"}])

    def test_selection(self):
        trace = unspool.open(samples.numbered(self.scratch))
        self.assertEqual(list(trace.table("e", ["n"], begin=8, end=11, where="n != 9")),
                         [{"n": 8}, {"n": 10}, {"n": 11}])

    def test_analyses_are_those_of_the_command(self):
        trace = unspool.open(KERNEL)
        for table in trace.analyze("cpu")["threads"], trace.table("cpu_threads"):
            self.assertEqual([(str(row["tid"]), row["comm"], str(row["cpu_ns"])) for row in table],
                             [(row["tid"], row["comm"], row["cpu_ns"])
                              for row in self.rows("cpu", KERNEL)])

    def test_an_event_does_not_take_the_name_of_all_events(self):
        written = Trace().declare("events", n="u8").declare("e")
        written.stream().emit(1, "events", n=7).emit(2, "e")
        trace = unspool.open(written.write(self.scratch))
        self.assertEqual([row["name"] for row in trace.table("events")], ["events", "e"])
        self.assertEqual(list(trace.table("events_2", ["n"])), [{"n": 7}])

    def test_parquet_never_replaces_an_input(self):
        folder = samples.numbered(self.scratch / "t")
        table = unspool.open(folder).table("e")
        self.assertRaisesRegex(unspool.Error, "of the input", table.to_parquet, folder / "metadata")
        self.assertRaisesRegex(unspool.Error, "for a stream", table.to_parquet, folder / "new")
        self.assertEqual(len(list(unspool.open(folder))), 50)

    def test_the_manual(self):
        samples.run_manual(self, ROOT / "docs" / "python.md", up_to="## pandas")


class Failures(CommandTest):
    READERS = (list, lambda trace: list(trace.table("e")))

    def test_damage_is_a_warning_and_a_fault(self):
        folder = samples.numbered(self.scratch, damaged=True)
        for read in self.READERS:
            trace = unspool.open(folder)
            for _ in range(2):
                with self.assertWarnsRegex(unspool.DamageWarning, "channel_0: offset") as caught:
                    self.assertEqual(len(read(trace)), 49)
            self.assertEqual(caught.filename, __file__)
            fault, = trace.faults
            self.assertEqual(fault.file, str(folder / "channel_0"))
            self.assertIn(f"offset {fault.offset}:", fault.message)

    def test_damage_can_be_an_exception(self):
        folder = samples.numbered(self.scratch, damaged=True)
        for read in self.READERS:
            with self.assertRaisesRegex(unspool.Error, "channel_0: offset"):
                read(unspool.open(folder, strict=True))
            with warnings.catch_warnings(), self.assertRaises(unspool.DamageWarning):
                warnings.simplefilter("error")
                read(unspool.open(folder))

    def test_losses(self):
        written = Trace().declare("e", n="u8")
        written.stream().emit(1, "e").end_packet().emit(5, "e").end_packet(discarded=3)
        trace = unspool.open(written.write(self.scratch))
        with self.assertWarns(unspool.LossWarning):
            list(trace)
        self.assertEqual([(loss.events, loss.begin, loss.end) for loss in trace.losses],
                         [(3, 1, 5)])

    def test_an_error_names_its_place_also_after_pickling(self):
        (self.scratch / "metadata").write_text("/* CTF 1.8 */\ntrace { ?")
        with self.assertRaisesRegex(unspool.Error, "metadata:2:") as caught:
            unspool.open(self.scratch)
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((error.file, error.line), (str(self.scratch / "metadata"), 2))
        self.assertRaisesRegex(unspool.Error, "missing", unspool.open, self.scratch / "missing")

    def test_wrong_usage(self):
        trace = unspool.open(KERNEL)
        for pattern, call in [
            ("did you mean sched_switch", lambda: trace.table("sched_swich")),
            ("did you mean .*next_tid", lambda: trace.table("sched_switch", ["next_tdi"])),
            ("did you mean cpu_ns", lambda: trace.table("cpu_threads", ["cpu_n"])),
            ("each once", lambda: trace.table("sched_switch", [])),
            ("", lambda: trace.events(where="a ==")),
            ("cpus", lambda: trace.analyze("cpus")),
            ("jobs", lambda: unspool.open(KERNEL, jobs=-1)),
        ]:
            self.assertRaisesRegex(unspool.UsageError, pattern, call)


class Compare(CommandTest):
    RUNS = TRACES / "requests/before", TRACES / "requests/slower"
    PAIR = {"from_event": "app:request_begin", "to_event": "app:request_end"}

    def test_it_gives_the_commands_rows(self):
        changes = unspool.compare("spans", self.RUNS[0], unspool.open(self.RUNS[1]), **self.PAIR,
                                  measures=["mean_ns", "count"], fail_over=100)
        self.assertEqual([tuple(row.values()) for row in changes], [
            ("app:request_begin", "mean_ns", 31403586, 82991391, 164.27, 51587805, "ns", None, 1),
            ("app:request_begin", "count", 30, 30, 0, 0, "count", None, 0)])

    def test_each_trace_has_its_own_range(self):
        third = list(unspool.open(self.RUNS[1]).events("app:request_end"))[2].ts
        row, = unspool.compare("spans", *self.RUNS, **self.PAIR, measures="count",
                               end=(None, third))
        self.assertEqual((row["before"], row["after"]), (30, 3))

    def test_failures(self):
        with self.assertRaisesRegex(unspool.UsageError, "no measure 'tid'"):
            unspool.compare("cpu", KERNEL, KERNEL, measures="tid")
        with self.assertRaisesRegex(unspool.Error, "after: the trace has nothing for cpu"):
            unspool.compare("cpu", KERNEL, self.RUNS[0])
