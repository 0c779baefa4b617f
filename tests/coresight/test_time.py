"""Time from timestamps, cycle counts and ITM's local timestamps."""
import json

from captures import BASE, NOISE, RET, CaptureTest, Etm4, frames, groups, words

SYNC = bytes(5) + b"\x80"
GIGAHERTZ = 1_000_000_000
RUN = Etm4.context(BASE) + Etm4.atoms("E")


def stamp(value):
    return b"\x02" + bytes([value & 127 | 128, value >> 7 & 127 | 128, value >> 14])


def local_time(delta):
    return b"\xc0" + groups(delta)


class TimeTest(CaptureTest):
    def times(self, name, *arguments, **options):
        return [event["ts"] for event in self.events("--event", name, *arguments, **options)]


class Timestamps(TimeTest):
    def two_sources(self, between=b""):
        first = frames((1, Etm4.START + RUN + stamp(10) + RUN + stamp(30) + RUN),
                       (2, Etm4.START + stamp(20) + RUN + stamp(40) + RUN))
        return ["--protocol=etm4", f"--image={self.write('code', words(RET))}@{BASE}",
                "--timestamp-hz=1000", self.write("etb.bin", first + between)]

    def test_sources_are_merged_by_their_last_timestamp(self):
        events = self.events("--event=cs:range", *self.two_sources())
        self.assertEqual([(event["stream"], event["ts"]) for event in events],
                         [("1", None), ("1", 10_000_000), ("2", 20_000_000), ("1", 30_000_000),
                          ("2", 40_000_000)])

    def test_a_range_and_a_shift(self):
        arguments = self.two_sources()
        self.assertEqual(self.times("cs:range", "--begin=0.02", "--end=0.03", *arguments),
                         [20_000_000, 30_000_000])
        self.assertEqual(self.times("cs:range", f"--clock-shift={arguments[-1]}=2", *arguments)[1],
                         2_010_000_000)

    def test_trouble_of_the_buffer_is_told_once_and_is_a_gap_in_each_source(self):
        arguments = self.two_sources(b"\xff\xff\xff\x7f" * 4)
        self.assertEqual(self.warnings(*arguments).count("the recorder lost trace"), 1)
        gaps = json.loads(self.unspool("coverage", "--table=gaps", "--format=json",
                                       *arguments).stdout)
        self.assertCountEqual([(gap["stream"], gap["begin"]) for gap in gaps],
                              [("1", 30_000_000), ("2", 40_000_000)])

    def test_info_and_timelines(self):
        arguments = self.two_sources()
        self.assertIn("not exact", self.unspool("info", *arguments).stdout)
        result = self.unspool("convert", "--to=chrome", "-o", self.scratch / "out.json", *arguments)
        self.assertIn("no timestamp gives a time are left out", result.stderr)
        drawn = json.loads((self.scratch / "out.json").read_text())["traceEvents"]
        self.assertEqual([each["ts"] for each in drawn if each["name"] == "cs:timestamp"],
                         [10_000, 20_000, 30_000, 40_000])
        self.assertIn((10_000, 20_000),
                      [(each["ts"], each["dur"]) for each in drawn if each["ph"] == "X"])

    def test_gray_code_is_converted_for_the_time_alone(self):
        trace = SYNC + b"\x08" + words(BASE) + b"\x21" + b"\x42\x07"
        for features, time in ((0, 5), (1 << 28, 7)):
            event, = self.events("--event=cs:timestamp", f"--timestamp-hz={GIGAHERTZ}",
                                 *self.raw("ptm", trace, ETMCCER=features))
            self.assertEqual((event["ts"], event["fields"]["value"]), (time, 7))

    def test_a_source_without_them_is_named(self):
        self.assertIn("has no timestamps",
                      self.warnings("--timestamp-hz=1", *self.raw("itm", SYNC + b"\x01a")))

    def test_wrong_options(self):
        arguments = self.raw("itm", NOISE)
        self.assert_refused("give one of them", "--timestamp-hz=1", "--cpu-hz=1", *arguments)
        self.assert_refused("1 or more", "--cpu-hz=0", *arguments)
        self.assert_refused("1, 4, 16 or 64", "--cpu-hz=1", "--itm-prescale=3", *arguments)
        self.assertIn("no effect", self.warnings("--itm-prescale=4", *self.raw("itm", SYNC)))


class Cycles(TimeTest):
    def test_cycle_counts_add_up_without_those_on_etm4_timestamps(self):
        trace = Etm4.START + RUN + b"\x0e\x05" + RUN + b"\x03\x01\x02" + b"\x0e\x07" + RUN
        self.assertEqual(self.times("cs:range", f"--cpu-hz={GIGAHERTZ}",
                                    *self.raw("etm4", trace, words(RET), TRCCONFIGR=0x11)),
                         [0, 5, 12])

    def test_itm_packets_have_the_time_of_the_next_local_timestamp(self):
        trace = SYNC + b"\x01a\x01b" + local_time(100) + b"\x01c" + b"\x30" + b"\x01d"
        arguments = [f"--cpu-hz={GIGAHERTZ}", "--itm-prescale=4", *self.raw("itm", trace)]
        self.assertEqual(self.times("cs:itm_data", *arguments), [400, 400, 412, None])
        packets = self.events("--packets", "--event=*itm_data", *arguments)
        self.assertEqual([(each["ts"], each["fields"]["offset"]) for each in packets],
                         [(400, 6), (400, 8), (412, 12), (None, 15)])

    def test_itm_time_is_carried_across_chunks_and_jobs(self):
        count = 30_000
        arguments = self.raw("itm", (SYNC + (b"\x01a\x01b" + local_time(3)) * 100) * (count // 100))
        for jobs in (1, 3):
            self.assertEqual(
                self.lines("sql", "--format=csv", f"--jobs={jobs}", f"--cpu-hz={GIGAHERTZ}",
                           'SELECT count(ts), sum(ts) FROM "cs:itm_data"', *arguments)[1],
                f"{2 * count},{3 * count * (count + 1)}")

    def test_more_packets_than_can_wait_are_all_delivered(self):
        times = self.times("cs:itm_data", f"--cpu-hz={GIGAHERTZ}",
                           *self.raw("itm", SYNC + b"\x01a" * 11_000 + local_time(9)))
        self.assertEqual((len(times), times[0], times[-1]), (11_000, None, 9))

    def test_spans_leave_out_those_with_an_overflow(self):
        begin, end = b"\x01a" + local_time(10), b"\x0e\x0f\x20" + local_time(25)
        trace = SYNC + begin + end + begin + b"\x70" + end
        result = self.unspool("spans", "--from=cs:itm_data", "--to=cs:itm_hardware",
                              "--format=json", "--table=summary", f"--cpu-hz={GIGAHERTZ}",
                              *self.raw("itm", trace))
        self.assertEqual([(row["count"], row["total_ns"]) for row in json.loads(result.stdout)],
                         [(1, 25)])
