"""check and info."""
import json

from support import TRACES, CommandTest
from support.ctf import Trace

KERNEL = TRACES / "kernel"


class Summary(CommandTest):
    def facts(self, *arguments, **options):
        return json.loads(self.unspool(*arguments, "--format", "json", **options).stdout)

    def troubled(self):
        """Streams on CPUs 0, 1, 2 and 5; 2 has lost events and packets, and 5 is cut."""
        trace = Trace(env={"hostname": "box\033[2J", "tracer_name": "tool", "tracer_major": 3,
                           "tracer_minor": 1}, offset_seconds=86400)
        trace.declare("often", size="u8", path="string").declare("once").declare("never")
        for cpu in (0, 1, 2, 5):
            trace.stream(cpu).emit(10 + cpu, "often").end_packet()
        trace.streams[2].emit(2 * 10**9 + 10, "once").end_packet(discarded=7, lost_packets=2)
        cut = trace.streams[3].emit(99, "often").end_packet()
        cut.packets[1] = cut.packets[1][:-3]
        return trace.write(self.scratch)

    def test_check_a_sound_trace(self):
        result = self.unspool("check", KERNEL)
        self.assertRegex(result.stdout, r"^12444 events\n\nRead +4 streams, 4 packets, \d+.* KiB\n"
                                        r"Losses +none\nDamage +none\n")
        self.assertEqual(result.stdout.count("channel0_"), 4)
        self.assertEqual(result.stderr, "")

    def test_check_counts_the_selected_events(self):
        self.assertEqual(self.lines("check", KERNEL, "--event", "sched_switch")[0], "610 events")

    def test_losses_and_faults_by_stream(self):
        facts = self.facts("check", self.troubled(), status=3)
        keys = ("events", "lost_events", "lost_packets", "faults")
        self.assertEqual([facts[key] for key in keys], [5, 7, 2, 1])
        self.assertEqual([[stream[key] for key in keys] for stream in facts["streams"]],
                         [[1, 0, 0, 0], [1, 0, 0, 0], [2, 7, 2, 0], [1, 0, 0, 1]])

    def test_a_short_list_keeps_the_troubled_streams(self):
        text = self.unspool("check", self.troubled(), "--top", 3, status=3).stdout
        self.assertRegex(text, r"channel_0 .*\n *channel_2 .*\n *channel_5 .*\n\(and 1 more")
        self.assertIn("channel_1", self.unspool("check", self.scratch, "--top", 0, status=3).stdout)

    def test_info_as_text(self):
        text = self.unspool("info", self.troubled(), status=3, env={"TZ": "XYZ-2"}).stdout
        for line in ("  Format  CTF 1.8, written by tool 3.1",
                     "Events    5, of 2 kinds",
                     "Begin     1970-01-02 02:00:00.000000010 +0200",
                     "End       1970-01-02 02:00:02.000000010 +0200",
                     "CPUs      4 with events: 0-2,5",
                     "Losses    7 events and 2 packets discarded by the tracer",
                     "Damage    1 fault",
                     "Analyses  spans"):
            self.assertIn(line, text.splitlines())
        self.assertRegex(text, r"often +4 +80\b.*\n *once +1 +20\b")
        self.assertNotIn("never", text)
        self.assertNotIn("\033", text)

    def test_info_in_utc_and_with_fields(self):
        text = self.unspool("info", self.troubled(), "--clock-gmt", "--fields", status=3,
                            env={"TZ": "XYZ-2"}).stdout
        self.assertIn("1970-01-02 00:00:00.000000010 +0000", text)
        self.assertRegex(text, "often .* size path\n")

    def test_info_as_json(self):
        facts = self.facts("info", self.troubled(), status=3)
        self.assertEqual((facts["begin_ts"], facts["end_time"]),
                         (86400 * 10**9 + 10, "86402.000000010"))
        self.assertEqual(facts["cpus"], [0, 1, 2, 5])
        self.assertEqual([stream["cpu"] for stream in facts["streams"]], [0, 1, 2, 5])
        self.assertEqual(facts["event_names"], [
            {"name": "often", "events": 4, "fields": ["size", "path"]},
            {"name": "once", "events": 1, "fields": []},
            {"name": "never", "events": 0, "fields": []}])
        trace, = facts["traces"]
        self.assertEqual((trace["format"], trace["tracer"], trace["events"]),
                         ("CTF 1.8", "tool 3.1", 5))
        self.assertEqual(trace["env"]["hostname"], "box\033[2J")

    def test_the_analyses_that_apply(self):
        kernel, shop = (set(self.facts("info", TRACES / name)["analyses"]) for name in ("kernel",
                                                                                        "shop"))
        self.assertEqual(kernel - shop,
                         {"cpu", "sched", "syscalls", "irq", "io", "why", "processes"})
        self.assertEqual(shop - kernel, {"calls", "memory"})

    def test_events_of_one_name_are_added_up_over_traces(self):
        for name in "ab":
            trace = Trace().declare("e")
            trace.stream().emit(1, "e")
            trace.write(self.scratch / name)
        facts = self.facts("info", self.scratch)
        self.assertEqual(facts["event_names"], [{"name": "e", "events": 2, "fields": []}])
        self.assertEqual([stream["trace"] for stream in facts["streams"]], [0, 1])

    def test_a_trace_without_events(self):
        trace = Trace().declare("e").write(self.scratch)
        self.assertEqual(self.lines("check", trace)[0], "0 events")
        self.assertIn("Events    0, of 0 kinds", self.lines("info", trace))
        self.assertIsNone(self.facts("info", trace)["begin_ts"])
