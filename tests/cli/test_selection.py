"""Times on the command line, clock offsets, and the other ways to select events."""
from support import CommandTest
from support.ctf import Trace

SECOND = 10**9
NOON = 1709208000  # 2024-02-29 12:00:00 UTC


class Selection(CommandTest):
    def ticks(self, name, *streams, offset_seconds=NOON):
        """A trace with an event at each of the given seconds, which its field `n` repeats."""
        trace = Trace(offset_seconds=offset_seconds).declare("even", n="u32").declare("odd",
                                                                                      n="u32")
        for seconds in streams:
            stream = trace.stream()
            for n in seconds:
                stream.emit(n * SECOND, "odd" if n % 2 else "even", n=n)
        return trace.write(self.scratch / name)

    def selected(self, *arguments, **options):
        return [event["fields"]["n"] for event in self.events(*arguments, **options)]

    def test_every_form_of_a_time(self):
        trace = self.ticks("t", [1, 59, 60, 61])
        for time in (f"{NOON + 60}", f"{NOON + 59}.000000001", "12:01", "12:01:00", "12:00:59.5",
                     "2024-02-29 12:01", "2024-02-29T12:00:59.25", "+59", "+58.1",
                     f"{(NOON + 59) * 10**9 + 1}ns", "+58000000001ns"):
            with self.subTest(time):
                self.assertEqual(self.selected(trace, "--begin", time), [60, 61])
        self.assertEqual(self.selected(trace, "-b", "2024-02-29"), [1, 59, 60, 61])
        self.assertEqual(self.selected(trace, "-b", "2024-03-01"), [])

    def test_both_ends_are_inclusive(self):
        trace = self.ticks("t", range(5))
        for bounds in (["-b", "12:00:01", "-e", "12:00:03"], ["--timerange", "12:00:01,12:00:03"],
                       ["--timerange=[+1, +3.999999999]"]):
            self.assertEqual(self.selected(trace, *bounds), [1, 2, 3])

    def test_negative_seconds(self):
        trace = self.ticks("t", range(5), offset_seconds=-3)
        self.assertEqual(self.selected(trace, "--begin", "-2.5", "--end", "-0.5"), [1, 2])

    def test_the_local_zone_counts_unless_clock_gmt_is_given(self):
        trace, east = self.ticks("t", range(3)), {"TZ": "EAST-13"}
        for time in ("01:00:02", "2024-03-01 01:00:02"):
            self.assertEqual(self.selected(trace, "-b", time, env=east), [2])
        self.assertEqual(self.selected(trace, "-b", "12:00:02", "--clock-gmt", env=east), [2])

    def test_what_is_no_time(self):
        for time in ("", "noon", "1.", "1.0123456789", "12:60", "1:00", "12:00:001", "12:00.5",
                     "2023-02-29", "2024-01-01 12", "9223372037", "1e3", "ns", "1.5ns"):
            with self.subTest(time):
                self.assert_refused("is not a time", "--begin", time, self.scratch)
        self.assert_refused("BEGIN,END", "--timerange", "1", self.scratch)
        self.assert_refused("begins .* after it ends", self.ticks("t", [1]), "-b", 2, "-e", 1)

    def test_clock_offsets_add_up_and_come_before_the_selection(self):
        trace = self.ticks("t", [0, 1])
        offsets = ["--clock-offset=-60", "--clock-offset-ns", 17]
        events = self.events(trace, *offsets, "-b", "11:59:01")
        self.assertEqual([event["ts"] for event in events], [(NOON - 59) * SECOND + 17])

    def test_a_shift_moves_one_trace(self):
        one, other = self.ticks("a", [0, 2]), self.ticks("ab", [1, 3])
        self.assertEqual(self.selected(one, other), [0, 1, 2, 3])
        self.assertEqual(self.selected(one, other, "--clock-shift", f"{one}=1.5"), [1, 0, 3, 2])
        self.assertEqual(self.selected(".", "--clock-shift", "ab/=-3.5", cwd=self.scratch),
                         [1, 3, 0, 2])
        self.assert_refused("cannot shift", one, "--clock-shift", f"{one}x=1", status=1)

    def test_force_correlate_silences_unlike_clocks(self):
        one, other = self.ticks("a", [0]), self.ticks("b", [1])
        metadata = other / "metadata"
        metadata.write_text(metadata.read_text().replace("absolute = true", "absolute = false"))
        self.assertIn("warning", self.unspool(one, other).stderr)
        self.assertEqual(self.unspool(one, other, "--clock-force-correlate").stderr, "")

    def test_names_conditions_and_the_limit_combine(self):
        trace = self.ticks("t", range(10))
        self.assertEqual(self.selected(trace, "--event", "o*"), [1, 3, 5, 7, 9])
        self.assertEqual(self.selected(trace, "--event", "odd", "--event", "even"), [*range(10)])
        self.assertEqual(self.selected(trace, "--event=odd", "--where=n > 2", "--limit=2"), [3, 5])

    def test_a_condition_or_a_name_that_nothing_selected_can_meet_gets_a_warning(self):
        trace = Trace().declare("switch", next="u8").declare("wake", tid="u8")
        trace.stream().emit(1, "switch").emit(2, "wake", tid=5)
        folder = trace.write(self.scratch / "t")
        self.assertIn("no selected event has a field 'tid'; 'wake' has one",
                      self.unspool(folder, "--event=switch", "--where=next == 0 || tid").stderr)
        self.assertEqual(self.unspool(folder, "--event=*w*", "--where=tid == 5").stderr, "")
        stderr = self.unspool(folder, "--event=nothing_of_that_kind*", "--where=tid").stderr
        self.assertRegex(stderr, r"\A.*no event name matches 'nothing_of_that_kind\*'.*\n\Z")

    def test_stream_intersection(self):
        trace = self.ticks("t", [0, 2, 4], [1, 3, 5])
        self.assertEqual(self.selected(trace, "--stream-intersection"), [1, 2, 3, 4])
