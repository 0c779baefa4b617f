"""Simulated hosts with known clocks, which send each other TCP segments.

Times that are passed in are true nanoseconds. An event keeps its true time in the context `truth`.
The folder two-hosts, for tests that need a stored trace, is two_hosts() after a chat of 8 rounds.
"""
import random
from pathlib import Path

from support.ctf import Trace, array

MICROSECOND, MILLISECOND, SECOND = 10**3, 10**6, 10**9
START = 1_700_000_000 * SECOND
PSH, ACK = 0x08, 0x10

TCP = {"source_port": "u16", "dest_port": "u16", "seq": "u32", "ack_seq": "u32",
       "data_offset": "u8", "flags": "u16", "window_size": "u16"}
HEADERS = {
    "ipv4": {"ihl": "u8", "tot_len": "u16", "id": "u16", "saddr": array("u8", 4),
             "daddr": array("u8", 4), "transport_header": TCP},
    "ipv6": {"payload_len": "u16", "saddr": array("u16", 8), "daddr": array("u16", 8),
             "transport_header": TCP},
}
EVENTS = {"ipv4": ("net_dev_queue", "net_if_receive_skb"),
          "ipv6": ("net_dev_queue", "net_if_receive_skb"),
          "socket": ("inet_sock_local_out", "inet_sock_local_in")}


class Host:
    def __init__(self, name, number, offset, drift_ppb, frequency):
        self.name, self.number, self.frequency = name, number, frequency
        self.offset, self.drift_ppb = offset, drift_ppb
        self.events = []
        self.jump = (0, 0)  # from which true time on, and by how much

    def reading(self, time):
        """What its clock shows at a true time."""
        jumped = self.jump[1] if time >= self.jump[0] else 0
        return START + self.offset + time + time * self.drift_ppb // SECOND + jumped

    def record(self, time, event, **fields):
        self.events.append((time, event, fields))

    def fill(self, trace, events):
        """Deals the events out to two streams, in packets, of which one reports a loss."""
        boot = self.reading(min(event[0] for event in events)) // SECOND - 10
        trace.offset_seconds, trace.frequency = boot, self.frequency
        streams = [trace.stream(), trace.stream()]
        for i, (time, event, fields) in enumerate(sorted(events, key=lambda event: event[0])):
            stream = streams[i // 3 % 2]
            cycles = (self.reading(time) - boot * SECOND) * self.frequency // SECOND
            stream.emit(cycles, event, truth=time, **fields)
            if len(stream.events) == 20:
                stream.end_packet(discarded=5 * (i < 100 and len(stream.packets) == 1))
        return trace


class Connection:
    def __init__(self, network, client, server, first_number):
        self.network = network
        self.peer = {client: server, server: client}
        self.port = {client: network.random.randrange(2**15, 2**16), server: 80}
        self.next = {host: first_number or network.random.randrange(2**32) for host in self.peer}

    def segment(self, sender, length):
        """The sender's next segment."""
        receiver = self.peer[sender]
        made = {"source": sender.number, "target": receiver.number, "length": length,
                "source_port": self.port[sender], "dest_port": self.port[receiver],
                "seq": self.next[sender], "ack_seq": self.next[receiver],
                "flags": ACK | (PSH if length else 0)}
        self.next[sender] = (self.next[sender] + length) % 2**32
        return made

    def send(self, sender, time, delay, length=100):
        segment = self.segment(sender, length)
        self.network.sent(sender, time, segment)
        self.network.received(self.peer[sender], time + delay, segment)
        return segment


class Network:
    def __init__(self, kind="ipv4", seed=1):
        self.kind = kind
        self.random = random.Random(seed)
        self.hosts = []

    def host(self, name, offset=0, drift_ppb=0, frequency=SECOND):
        self.hosts.append(Host(name, len(self.hosts) + 1, offset, drift_ppb, frequency))
        return self.hosts[-1]

    def connect(self, client, server, first_number=None):
        return Connection(self, client, server, first_number)

    def fields(self, segment, device):
        if self.kind == "socket":
            return {"sk": segment["source_port"] << 16 | segment["dest_port"],
                    **{name: segment[name] for name in ("seq", "ack_seq", "flags")}}
        tcp = {"data_offset": 5, **{name: segment[name] for name in TCP if name in segment}}
        if self.kind == "ipv4":
            zeros, header = [0] * 3, {"ihl": 5, "tot_len": 40 + segment["length"]}
        else:
            zeros, header = [0] * 7, {"payload_len": 20 + segment["length"]}
        return {"name": device, "network_header": {
            **header, "saddr": zeros + [segment["source"]], "daddr": zeros + [segment["target"]],
            "transport_header": tcp}}

    def sent(self, host, time, segment, device="eth0"):
        host.record(time, EVENTS[self.kind][0], **self.fields(segment, device))

    def received(self, host, time, segment, device="eth0"):
        host.record(time, EVENTS[self.kind][1], **self.fields(segment, device))

    def chat(self, client, server, rounds=50, delay=50 * MICROSECOND, period=100 * MILLISECOND,
             first_number=None):
        """Requests and replies, each of which takes from `delay` to twice that."""
        connection = self.connect(client, server, first_number)
        for time in range(0, rounds * period, period):
            connection.send(client, time, self.random.randint(delay, 2 * delay))
            connection.send(server, time + 2 * delay + 1, self.random.randint(delay, 2 * delay))
        return connection

    def write(self, folder):
        """Writes each host's kernel trace, and its user-space trace if it has a `tick`."""
        fields = ({"sk": "x64", "seq": "x32", "ack_seq": "x32", "flags": "x16"}
                  if self.kind == "socket"
                  else {"name": "string", "network_header": HEADERS[self.kind]})
        for host in self.hosts:
            for domain, classes in (("kernel", dict.fromkeys(EVENTS[self.kind], fields)),
                                    ("ust", {"tick": {}})):
                trace = Trace(env={"hostname": host.name, "domain": domain},
                              context={"truth": "s64"})
                for name, declared in classes.items():
                    trace.declare(name, **declared)
                events = [event for event in host.events if event[1] in classes]
                if events:
                    host.fill(trace, events).write(Path(folder, f"{host.number}", domain))
        return folder


def two_hosts(kind="ipv4", **beta):
    """alpha keeps the true time. beta is an hour ahead, and gains 200 µs a second."""
    network = Network(kind)
    return (network, network.host("alpha"),
            network.host("beta", **{"offset": 3600 * SECOND, "drift_ppb": 200_000, **beta}))
