"""clocks: the true line lies within the stated error, whatever the network does."""
import itertools

from network import ACK, MICROSECOND, MILLISECOND, SECOND, Network, two_hosts
from support import ROOT, CommandTest

SAMPLE = ROOT / "tests/clocks/two-hosts"


class ClocksTest(CommandTest):
    def measure(self, trace, *options):
        return {row.pop("host"): {name: int(value) for name, value in row.items()
                                  if value and name != "reference"}
                for row in self.rows("clocks", *options, trace)}


class Matching(ClocksTest):
    """A hundred plain segments, and some that could mislead."""

    def assert_found(self, network, matches):
        beta = self.measure(network.write(self.scratch / network.kind))["beta"]
        self.assertEqual(beta["matches"], matches)
        self.assertLess(beta["error_ns"], 100 * MICROSECOND)
        self.assertAlmostEqual(beta["offset_ns"], 3600 * SECOND, delta=beta["error_ns"])
        self.assertAlmostEqual(beta["drift_ppb"], 200_000, delta=beta["drift_error_ppb"])

    def test_each_kind_of_event(self):
        for kind in ("ipv4", "ipv6", "socket"):
            network, alpha, beta = two_hosts(kind)
            network.chat(alpha, beta, first_number=2**32 - 1000)
            self.assert_found(network, 100)

    def test_offload_matches_the_first_piece_and_hides_an_original(self):
        network, alpha, beta = two_hosts("ipv6")
        whole = network.chat(alpha, beta).segment(alpha, 3000)
        pieces = [{**whole, "seq": whole["seq"] + at, "length": 1000, "flags": ACK}
                  for at in (0, 1000, 2000)]
        network.sent(alpha, 6 * SECOND, whole)
        for i, piece in enumerate(pieces):
            network.received(beta, 6 * SECOND + 60 * MICROSECOND + i, piece)
        network.sent(alpha, 7 * SECOND, pieces[1])  # needless, and lost
        self.assert_found(network, 101)

    def test_a_segment_from_before_the_senders_trace_that_came_again(self):
        network, alpha, beta = two_hosts()
        network.chat(alpha, beta)
        segment = network.connect(alpha, beta).send(alpha, SECOND, 60 * MICROSECOND)
        network.received(beta, 800 * MILLISECOND, segment)
        self.assert_found(network, 100)

    def test_equal_segments_on_each_hosts_loopback(self):
        network, alpha, beta = two_hosts()
        segment = network.chat(alpha, beta).segment(alpha, 10)
        network.sent(alpha, 2 * SECOND, segment, "lo")
        network.received(beta, SECOND, segment, "lo")
        self.assert_found(network, 100)

    def test_a_translated_segment_on_its_way_into_a_container(self):
        network, alpha, beta = two_hosts()
        segment = network.chat(alpha, beta).segment(alpha, 10)
        translated = {**segment, "source": 99, "source_port": 99}
        network.sent(alpha, 6 * SECOND, segment)
        arrival = 6 * SECOND + 60 * MICROSECOND
        network.received(beta, arrival, translated)
        network.sent(beta, arrival + 10, translated, "veth0")
        network.received(beta, arrival + 20, translated)
        self.assert_found(network, 101)

    def test_connections_with_the_same_numbers(self):
        network, alpha, beta = two_hosts()
        network.chat(alpha, beta, first_number=1)
        network.chat(alpha, beta, first_number=1, period=77 * MILLISECOND)
        self.assert_found(network, 200)


class Hosts(ClocksTest):
    def test_hosts_out_of_reach_have_no_figures(self):
        network, alpha, beta = two_hosts()
        network.chat(alpha, beta)
        network.chat(network.host("gamma"), network.host("delta"))
        trace = network.write(self.scratch)
        rows = self.measure(trace)
        self.assertEqual((rows["gamma"], rows["delta"]), ({"matches": 100}, {"matches": 100}))
        self.assertIn("offset_ns", rows["beta"])
        self.assertIn("offset_ns", self.measure(trace, "--reference", "gamma")["delta"])

    def test_as_many_hosts_as_the_limit_and_one_more(self):
        network = Network("socket")
        hub = network.host("hub", offset=SECOND)
        for i in range(63):
            network.chat(hub, network.host(f"client{i:02}", drift_ppb=1000 * i), rounds=3)
        rows = self.measure(network.write(self.scratch))
        self.assertEqual(sum("offset_ns" in row for row in rows.values()), 63)
        network.chat(hub, network.host("last"), rounds=3)
        self.assert_refused("65 hosts.*limit for aligning is 64", "--align", "network",
                            network.write(self.scratch), status=1)

    def test_the_error_grows_along_a_chain_of_hosts(self):
        network = Network("socket")
        hosts = [network.host(f"host{i:02}", i * SECOND, 1000 * i) for i in range(40)]
        for pair in zip(hosts, hosts[1:]):
            network.chat(*pair, rounds=15, period=SECOND)
        rows = self.measure(network.write(self.scratch))
        for host in hosts[1:]:
            row = rows[host.name]
            self.assertAlmostEqual(row["offset_ns"], host.offset, delta=row["error_ns"])
        self.assertGreater(rows["host39"]["error_ns"], 10 * rows["host01"]["error_ns"])

    def test_a_ring_of_one_way_routes_is_enough(self):
        network, alpha, beta = two_hosts()
        gamma = network.host("gamma", offset=-SECOND)
        for sender, receiver in ((alpha, beta), (beta, gamma), (gamma, alpha)):
            connection = network.connect(sender, receiver)
            for time in range(0, SECOND, 50 * MILLISECOND):
                connection.send(sender, time, 10 * MICROSECOND)
        row = self.measure(network.write(self.scratch))["gamma"]
        self.assertAlmostEqual(row["offset_ns"], -SECOND, delta=row["error_ns"])
        self.assertLess(row["error_ns"], 31 * MICROSECOND)

    def test_two_machines_of_one_name(self):
        network = Network()
        network.chat(network.host("vm"), network.host("vm", offset=SECOND))
        row = self.measure(network.write(self.scratch))["vm (2)"]
        self.assertAlmostEqual(row["offset_ns"], SECOND, delta=row["error_ns"])

    def test_a_short_burst_leaves_the_rate_alone(self):
        network, alpha, beta = two_hosts(drift_ppb=0)
        network.chat(alpha, beta, period=300 * MICROSECOND)
        beta.record(100 * SECOND, "tick")
        row = self.measure(network.write(self.scratch))["beta"]
        self.assertEqual(row["drift_ppb"], 0)
        self.assertGreater(row["trace_error_ns"], 1000 * row["error_ns"])

    def test_aligning_does_not_change_what_is_measured(self):
        network, alpha, beta = two_hosts()
        network.chat(alpha, beta)
        trace = network.write(self.scratch)
        self.assertEqual(self.measure(trace, "--align", "network"), self.measure(trace))

    def test_a_selection_is_said_to_have_no_effect(self):
        self.assertEqual(self.unspool("clocks", SAMPLE).stderr, "")
        for option in (("--begin", "+0.001"), ("--event", "net_*")):
            self.assertIn("the whole traces", self.unspool("clocks", *option, SAMPLE).stderr)

    def test_info_offers_it_only_for_two_hosts(self):
        self.assertRegex(self.unspool("info", SAMPLE).stdout, "Analyses .*clocks")
        self.assertNotRegex(self.unspool("info", SAMPLE / "1").stdout, "Analyses .*clocks")


def random_network(seed):
    """Gives it with its segments, as sender, time, receiver and the time of the first arrival."""
    network = Network(("ipv4", "ipv6", "socket")[seed % 3], seed)
    random = network.random
    hosts = [network.host(f"host{i}", random.randrange(-10**random.randint(3, 18), 10**15),
                          random.randint(-500_000, 500_000)) for i in range(random.randint(2, 7))]
    random.shuffle(hosts)
    links = [(host, random.choice(hosts[:i])) for i, host in enumerate(hosts) if i]
    links += [pair for pair in itertools.combinations(hosts, 2) if random.random() < 0.3]
    length = 10**random.randint(9, 13)
    transits = []
    for link in links:
        connection = network.connect(*link)
        least = {host: 10**random.randint(1, 6) for host in link}
        jitter = random.choice((0, 1, 30))
        for i, time in enumerate(sorted(random.sample(range(length), random.randint(30, 80)))):
            sender, receiver = link if i % 2 else reversed(link)
            segment = connection.segment(sender, random.randint(1, 1400))
            tries = [time + 3 * MILLISECOND * n for n in range(random.choice((1, 1, 1, 2, 3)))]
            arrivals = [sent + least[sender] + int(jitter * least[sender] * random.random())
                        for sent in tries for _ in range(random.choice((0, 1, 1, 1, 1, 2)))]
            for sent in tries:
                network.sent(sender, sent, segment)
            for arrival in arrivals:
                network.received(receiver, arrival, segment)
            if len(tries) == len(arrivals) == 1:
                transits.append((sender, time, receiver, arrivals[0]))
    for host in hosts:
        host.record(-length // 3, "tick")
        host.record(2 * length, "tick")
    return network, transits


class Property(ClocksTest):
    def check(self, seed):
        network, transits = random_network(seed)
        trace = network.write(self.scratch / str(seed))
        reference = network.hosts[0]
        rows = self.measure(trace)
        aligned = {(event["trace"].split("/")[0], event["context"]["truth"]): event["ts"]
                   for event in self.events("--align", "network", trace)}
        for sender, sent, receiver, received in transits:
            self.assertLessEqual(aligned[sender.name, sent], aligned[receiver.name, received])
        for host in network.hosts[1:]:
            row = rows[host.name]
            rate = (SECOND + host.drift_ppb) / (SECOND + reference.drift_ppb)
            self.assertAlmostEqual(row["drift_ppb"], (rate - 1) * SECOND,
                                   delta=row["drift_error_ppb"])
            matched = {sent if sender is host else received
                       for sender, sent, receiver, received in transits
                       if host in (sender, receiver)}
            offsets = set()
            for time, _, _ in host.events:
                error = abs(aligned[host.name, time] - reference.reading(time))
                self.assertLessEqual(error,
                                     row["error_ns" if time in matched else "trace_error_ns"])
                if time <= min(matched):
                    offsets.add(host.reading(time) - aligned[host.name, time])
            self.assertIn(row["offset_ns"], offsets)

    def test_the_truth_is_within_the_error_and_no_segment_comes_early(self):
        for seed in range(24):
            with self.subTest(seed=seed):
                self.check(seed)
