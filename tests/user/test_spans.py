"""The `spans` analysis."""
import random
import statistics

from programs import ProgramTest, seconds
from support import TRACES

PAIR = ("--from", "app:begin", "--to", "app:end")


class Spans(ProgramTest):
    def begin(self, **options):
        cpu = super().begin(**options)
        for name in ("app:begin", "app:end"):
            self.trace.declare(name, id="s32", name="string", pair={"a": "x8"})
        return cpu

    def slowest(self, *options):
        return self.table("spans", "slowest", "begin duration_ns key tid", *PAIR, *options)

    def summary(self, *options, columns="count total_ns unfinished untimed"):
        return self.table("spans", "summary", columns, *options)

    def test_spans_nest_within_a_thread(self):
        cpu = self.begin().emit(10, "app:begin").emit(11, "app:begin", vtid=2)
        cpu.emit(12, "app:begin").emit(15, "app:end").emit(20, "app:end")
        cpu.emit(30, "app:end", vtid=3)
        self.assertEqual(self.slowest(), [(10, 10, "", 1), (12, 3, "", 1)])
        self.assertEqual(self.summary(*PAIR), [(2, 13, 1, 0)])
        self.assertIn("beginning is not in the trace: 1", self.warnings("spans", *PAIR))

    def test_a_key_pairs_across_threads(self):
        one, two = dict(id=1, name="a,b", pair={"a": 10}), dict(id=2, name="", pair={"a": 11})
        cpu = self.begin().emit(10, "app:begin", **one).emit(11, "app:begin", **two)
        cpu.emit(20, "app:end", vtid=2, **one).emit(40, "app:end", vtid=2, **two)
        for key, first, second in (("id", 1, 2), ("name", "a,b", ""), ("pair.a", "0xA", "0xB")):
            self.assertEqual(self.slowest("--key", key), [(11, 29, second, 1), (10, 10, first, 1)])

    def test_several_fields_make_one_key(self):
        cpu = self.begin().emit(10, "app:begin", id=1, name="a")
        cpu.emit(11, "app:begin", id=1, name="b").emit(12, "app:begin", id=2, name="a")
        cpu.emit(20, "app:end", id=1, name="a").emit(40, "app:end", id=1, name="b")
        self.assertEqual(self.slowest("--key", "id", "--key", "name"),
                         [(11, 29, "1/b", 1), (10, 10, "1/a", 1)])
        self.assert_refused("8 times at most", "spans", *PAIR, *["--key", "id"] * 9, self.written())

    def test_a_different_field_at_each_end(self):
        cpu = self.begin()
        self.trace.declare("app:pass", giver="u8", taker="s64")
        for time, giver, taker in ((10, 9, 1), (13, 9, 2), (20, 1, 3), (50, 2, 1)):
            cpu.emit(time, "app:pass", giver=giver, taker=taker)
        self.assertEqual(self.table("spans", "intervals", "begin duration_ns key", "--from",
                                    "app:pass", "--to", "app:pass", "--key", "taker=giver"),
                         [(10, 10, 1), (13, 37, 2)])
        cpu.emit(60, "app:begin").emit(61, "app:end")
        for key, pattern in (("id=nope", "app:end has no field 'nope'"),
                             ("id=name", "'name' is a text and 'id' a number")):
            self.assert_refused(pattern, "spans", *PAIR, "--key", key, self.written())

    def test_a_summary_for_each_value(self):
        cpu = self.begin()
        self.trace.declare("app:done", status="u8")
        for time, length, name, status in ((10, 5, "get", 0), (20, 7, "get", 4), (30, 1, "put", 0)):
            cpu.emit(time, "app:begin", name=name).emit(time + length, "app:done", status=status)

        def by(field, to="app:done"):
            return self.table("spans", "values", "value count total_ns max_ns", "--from",
                              "app:begin", "--to", to, "--by", field)

        self.assertEqual(by("name"), [("get", 2, 12, 7), ("put", 1, 1, 1)])
        self.assertEqual(by("status"), [(4, 1, 7, 7), (0, 2, 6, 5)])
        cpu.emit(40, "app:begin").emit(42, "app:end")
        self.assertEqual(by("status", "app:[de]*")[-1], ("", 1, 2, 2))
        self.assert_refused("has a field 'no'", "spans", *PAIR, "--by", "no", self.written())
        self.assert_refused("name a part", "spans", *PAIR, "--by", "pair", self.written())

    def test_the_values_are_bounded(self):
        cpu = self.begin()
        for i in range(1010):
            cpu.emit(10 * i, "app:begin", id=i).emit(10 * i + 1, "app:end")
        rows = self.table("spans", "values", "value count", *PAIR, "--by", "id")
        self.assertEqual((len(rows), rows[0]), (1001, ("(other)", 10)))
        self.assertIn("more than 1000 values", self.warnings("spans", *PAIR, "--by", "id"))

    def test_jitter_of_10_us_shows_on_a_period_of_10_ms(self):
        draw, cpu, time = random.Random(3), self.begin(), 0
        periods = [round(draw.gauss(10_000_000, 10_000)) for _ in range(3000)]
        for period in [1, *periods]:
            time += period
            cpu.emit(time, "app:begin")
        tick = ("--from", "app:begin", "--to", "app:begin")
        for table in ("summary", "threads"):
            (deviation, high), = self.table("spans", table, "stddev_ns p999_ns", *tick)
            self.assertEqual(deviation, round(statistics.pstdev(periods)))
            self.assertAlmostEqual(high, sorted(periods)[2996], delta=64)
        self.assertRegex(self.unspool("spans", *tick, self.written()).stdout, r" 10\.03\d* ms\n")

    def test_the_same_key_in_two_processes(self):
        cpu = self.begin().emit(10, "app:begin").emit(11, "app:begin", vpid=5, vtid=5)
        cpu.emit(20, "app:end", vtid=2).emit(40, "app:end", vpid=5, vtid=6)
        self.assertEqual(self.slowest("--key", "id"), [(11, 29, 0, 5), (10, 10, 0, 1)])

    def test_percentiles_histogram_and_worst(self):
        cpu = self.begin()
        for duration in range(1, 101):
            cpu.emit(1000 * duration, "app:begin").emit(1001 * duration, "app:end")
        self.assertEqual(self.summary(*PAIR, columns="min_ns p50_ns p90_ns p99_ns max_ns"),
                         [(1, 50, 90, 99, 100)])
        self.assertEqual(self.table("spans", "histogram", "from_ns count", *PAIR)[-1], (64, 37))
        self.assertEqual(self.table("spans", "threads", "tid count", *PAIR), [(1, 100)])
        self.assertEqual([row[1] for row in self.slowest("--top", 2)], [100, 99])

    def test_one_event_measures_its_period(self):
        self.begin().emit(10, "app:begin").emit(13, "app:begin").emit(20, "app:begin")
        self.assertEqual(self.summary("--from", "*:beg*", "--to", "app:begin"), [(2, 10, 1, 0)])

    def test_a_span_belongs_to_the_range_in_which_it_ends(self):
        cpu = self.begin().emit(1, "app:begin").emit(2, "app:end")
        cpu.emit(10, "app:begin").emit(20, "app:end")
        self.assertEqual(self.summary(*PAIR, "--begin", seconds(15)), [(1, 10, 0, 0)])

    def test_a_span_across_a_gap_is_not_timed(self):
        self.begin().emit(10, "app:begin").lose(2).emit(20, "app:end")
        self.assertEqual(self.summary(*PAIR), [(0, 0, 0, 1)])

    def test_beginnings_without_ends_are_counted(self):
        cpu = self.begin()
        for time in range(3000):
            cpu.emit(time, "app:begin")
        cpu.emit(3004, "app:end")
        self.assertEqual(self.summary(*PAIR), [(1, 5, 2999, 0)])

    def test_firmware_pairs_by_stream(self):
        self.begin(contexts=(), domain="bare").emit(10, "app:begin").emit(20, "app:end")
        self.cpu().emit(11, "app:begin").emit(40, "app:end")
        self.assertEqual(self.slowest(), [(11, 29, "", ""), (10, 10, "", "")])

    def test_kernel_events_pair_by_the_current_thread(self):
        kernel = TRACES / "kernel"
        spans = self.table("spans", "threads", "tid count total_ns", "--from", "syscall_entry_read",
                           "--to", "syscall_exit_read", trace=kernel)
        calls = self.table("syscalls", "threads", "syscall tid calls total_ns", trace=kernel)
        self.assertTrue(spans)
        self.assertCountEqual(spans, [row[1:] for row in calls if row[0] == "read"])

    def test_kernel_events_of_no_known_thread_are_pointed_out(self):
        self.begin(contexts=(), domain="kernel").emit(10, "app:begin").emit(20, "app:end")
        self.assertRegex(self.warnings("spans", *PAIR), "not known: 2; .*add-context --kernel")

    def test_a_trace_with_no_clock_is_refused(self):
        (self.scratch / "metadata").write_text("""/* CTF 1.8 */
            trace { major = 1; minor = 8; byte_order = le; };
            event { name = tick; fields := struct { integer { size = 8; } n; }; };""")
        (self.scratch / "stream").write_bytes(b"\1\2\3")
        self.assert_refused("no clock for 3 of", "spans", "--from", "tick", "--to", "tick",
                            self.scratch, status=1)

    def test_refusals(self):
        self.begin(contexts=()).emit(10, "app:begin")
        trace = self.written()
        self.assert_refused("--from", "spans", trace)
        self.assert_refused("no field 'size'", "spans", *PAIR, "--key", "size", trace)
        self.assert_refused("name a part", "spans", *PAIR, "--key", "pair", trace)
        self.assert_refused("add-context.*vtid", "spans", *PAIR, trace, status=1)
        self.assert_refused("no event named app:stop", "spans", "--from", "app:begin", "--to",
                            "app:stop", "--key", "id", trace, status=1)
