"""--align network: every command sees the reference's time."""
import json
import re

from network import MICROSECOND, MILLISECOND, SECOND, START, two_hosts
from support import CommandTest

ALIGN = ("--align", "network")


def in_seconds(time):
    return f"{time // SECOND}.{time % SECOND:09}"


class Align(CommandTest):
    def chatting(self, **beta_clock):
        network, alpha, beta = two_hosts(**beta_clock)
        network.chat(alpha, beta)
        for time in range(0, 5 * SECOND, 70 * MILLISECOND):
            beta.record(time + 7 * MILLISECOND, "tick")
        return network.write(self.scratch / f"hosts{len(list(self.scratch.iterdir()))}")

    def worst_error(self, events, shift=0):
        return max(abs(event["ts"] - START - shift - event["context"]["truth"]) for event in events)

    def test_kernel_and_user_space_events_get_their_true_times_and_order(self):
        for offset in (3600 * SECOND, -50 * 365 * 86400 * SECOND):
            events = self.events(*ALIGN, self.chatting(offset=offset))
            self.assertEqual({event["name"] for event in events},
                             {"net_dev_queue", "net_if_receive_skb", "tick"})
            self.assertLess(self.worst_error(events), 20 * MICROSECOND)
            truths = [event["context"]["truth"] for event in events]
            self.assertEqual(truths, sorted(truths))

    def test_the_reference_keeps_its_times(self):
        trace = self.chatting()
        for name, folder in (("alpha", "1"), ("beta", "2")):
            aligned = self.events(*ALIGN, "--reference", name, trace)
            self.assertEqual([event["ts"] for event in aligned if event["trace"].startswith(name)],
                             [event["ts"] for event in self.events(trace / folder)])

    def test_a_clock_offset_moves_all_hosts(self):
        events = self.events(*ALIGN, "--clock-offset", "-7", self.chatting())
        self.assertLess(self.worst_error(events, -7 * SECOND), 20 * MICROSECOND)

    def test_a_time_range_is_in_aligned_time(self):
        trace = self.chatting()
        events = self.events(*ALIGN, trace)
        ticks = [i for i, event in enumerate(events) if event["name"] == "tick"]
        first, last = ticks[30], ticks[50]
        self.assertEqual(self.events(*ALIGN, "--begin", in_seconds(events[first]["ts"]),
                                     "--end", in_seconds(events[last]["ts"]), trace),
                         events[first:last + 1])

    def test_losses_streams_and_sql_have_aligned_times(self):
        trace = self.chatting()
        times = [event["ts"] for event in self.events(*ALIGN, trace)]
        warnings = self.unspool(*ALIGN, "--clock-seconds", trace).stderr
        self.assertIn("beta", warnings)
        self.assertEqual(set(re.findall(r"\[(\d+)\d\.\d{9}\]", warnings)), {"170000000"})
        summary = json.loads(self.unspool("info", "--format", "json", *ALIGN, trace).stdout)
        found = [int(time) for time in re.findall(r"\b\d{19}\b", json.dumps(summary))]
        self.assertEqual((min(found), max(found)), (times[0], times[-1]))
        self.assertEqual(self.rows("sql", *ALIGN, "SELECT max(ts) AS last FROM events", trace),
                         [{"last": str(times[-1])}])

    def test_a_converted_trace_reads_back_with_the_aligned_times(self):
        def seen(*arguments):
            result = self.unspool("--clock-seconds", *arguments)
            return result.stdout, sorted(re.findall(r"discarded.*\]", result.stderr))

        for frequency in (SECOND, 2_400_000_000, 24_000_000):
            trace = self.chatting(frequency=frequency)
            for version, selection in (("ctf1", ()), ("ctf2", ()), ("ctf1", ("--event", "tick"))):
                with self.subTest(frequency=frequency, version=version, selection=selection):
                    out = self.scratch / f"out-{frequency}-{version}-{len(selection)}"
                    self.unspool("convert", "--to", version, *ALIGN, *selection, "-o", out, trace)
                    self.assertEqual(seen(out), seen(*ALIGN, *selection, trace))

    def test_an_export_has_the_aligned_times(self):
        out = self.scratch / "trace.json"
        self.unspool("convert", "--to", "chrome", *ALIGN, "-o", out, self.chatting())
        times = [event["ts"] for event in json.loads(out.read_text())["traceEvents"]
                 if event["ph"] != "M"]
        self.assertAlmostEqual((max(times) - min(times)) * MICROSECOND, 4977 * MILLISECOND,
                               delta=MILLISECOND)

    def assert_unchanged(self, pattern, network):
        trace = network.write(self.scratch / "hosts")
        result = self.unspool(*ALIGN, trace)
        self.assertRegex(result.stderr, pattern)
        self.assertEqual(result.stdout, self.unspool(trace).stdout)

    def test_one_round_trip_is_too_few(self):
        network, alpha, beta = two_hosts()
        network.chat(alpha, beta, rounds=1)
        self.assert_unchanged(r"beta cannot be aligned: too few matches \(2\)", network)

    def test_one_direction_is_too_few(self):
        network, alpha, beta = two_hosts()
        connection = network.connect(alpha, beta)
        for time in range(0, SECOND, 10 * MILLISECOND):
            connection.send(alpha, time, MICROSECOND)
        self.assert_unchanged(r"too few matches \(100\).*both directions", network)

    def test_a_host_without_network_events_is_told_what_to_record(self):
        network, alpha, beta = two_hosts()
        alpha.record(0, "tick")
        beta.record(0, "tick")
        self.assert_unchanged("beta cannot be aligned.*net_dev_queue and net_if_receive_skb",
                              network)

    def test_a_clock_that_jumps_fits_no_line(self):
        network, alpha, beta = two_hosts()
        gamma = network.host("gamma", offset=SECOND)
        gamma.jump = (2 * SECOND, 5 * MILLISECOND)
        network.chat(alpha, beta)
        network.chat(beta, gamma)
        self.assert_unchanged("no clock can be aligned.*between (beta and gamma|gamma and beta)",
                              network)

    def test_one_host_has_nothing_to_align(self):
        network, alpha, _ = two_hosts()
        alpha.record(0, "tick")
        self.assert_unchanged("two hosts or more", network)

    def test_wrong_and_idle_options_are_named(self):
        trace = self.chatting()
        self.assert_refused("`gamma` is not one of the hosts.*: alpha, beta",
                            *ALIGN, "--reference", "gamma", trace)
        self.assert_refused("--align takes", "--align", "ntp", trace)
        self.assertIn("--reference has no effect without --align",
                      self.unspool("--reference", "beta", trace).stderr)
