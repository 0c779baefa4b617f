"""One wrong time moves no other event, and unusual times are not taken for damage."""
import random
import struct

from lttng import HEAD, Tracer
from support import CommandTest

START, LENGTH = 10**12 + 123456789, 10**6
BEGIN, END = 32, 40  # offsets in a packet
FULL_TIME = HEAD.size + 3 * 8 + 5  # that of the fourth event


def times_of(packet):
    return [START + LENGTH * packet + LENGTH // 10 * event for event in range(1, 9)]


ALL_TIMES = times_of(0) + times_of(1) + times_of(2)


class WrongTimes(CommandTest):
    tracer = Tracer("compact")

    def packets(self, full=(3,)):
        return [self.tracer.packet(n, times_of(n), START + LENGTH * n, START + LENGTH * (n + 1),
                                   full=full) for n in range(3)]

    def times(self, packets, index=None, status=3, split=False):
        files = {f"chan_{n}": [p] for n, p in enumerate(packets)} if split else {"chan": packets}
        folder = self.tracer.write(self.scratch / f"{index}{split}", index, **files)
        return [event["ts"] for event in self.events(folder, status=status)]

    def test_a_wrong_full_time_moves_none_of_the_short_ones_after_it(self):
        expected = list(ALL_TIMES)
        expected[8 + 3] = expected[8 + 2]
        for change in 2**22, 2**33, 2**62, -2**28, -2**39:
            for index in None, 1:
                with self.subTest(change=change, index=index):
                    packets = self.packets()
                    struct.pack_into("<Q", packets[1].data, FULL_TIME, times_of(1)[3] + change)
                    self.assertEqual(self.times(packets, index), expected)

    def test_a_begin_time_after_the_first_events(self):
        for full in (), (3,):
            packets = self.packets(full)
            struct.pack_into("<Q", packets[1].data, BEGIN, times_of(1)[4])
            self.assertEqual(self.times(packets), ALL_TIMES)

    def test_the_first_begin_time_is_counted_back_from_the_events(self):
        for full in (), (0,), (3,):
            packets = self.packets(full)
            struct.pack_into("<Q", packets[0].data, BEGIN, START + 2**45)
            self.assertEqual(self.times(packets), ALL_TIMES)

    def test_a_wrong_begin_time_leaves_split_files_in_order(self):
        for begin in 5, 2**62:
            packets = self.packets()
            struct.pack_into("<Q", packets[1].data, BEGIN, begin)
            self.assertEqual(self.times(packets, split=True), ALL_TIMES)

    def test_the_index_stands_in_for_both_times_of_a_packet(self):
        packets = self.packets()
        struct.pack_into("<2Q", packets[1].data, BEGIN, 0, 0)
        self.assertEqual(self.times(packets, index=1), ALL_TIMES)

    def test_a_wrong_short_time_in_a_long_packet_loses_no_event(self):
        times = [START + 2**25 * n for n in range(9)] + [START + 2**28 + n for n in (5, 6, 7, 8)]
        packet = self.tracer.packet(0, times, full=[11])
        struct.pack_into("<I", packet.data, HEAD.size + 2 * 8, (times[1] - 1) % 2**27 << 5)
        read = self.times([packet])
        # Which time was the wrong one cannot be told, but the packet's end shows it from there on.
        self.assertEqual((read[:2], read[5:]), (times[:2], times[5:]))


class WithoutPackets(CommandTest):
    def read(self, data, status):
        (self.scratch / "metadata").write_text(
            "trace { major = 1; minor = 8; byte_order = le; };"
            "stream { event.header := struct { integer { size = 64; } timestamp; }; };"
            "event { name = e; fields := struct { integer { size = 32; } v; }; };")
        (self.scratch / "data").write_bytes(data)
        return [(event["ts"], event["fields"]["v"])
                for event in self.events(self.scratch, status=status)]

    def encode(self, events):
        return b"".join(struct.pack("<QI", *event) for event in events)

    def test_garbage_gives_no_events_and_costs_none_after_it(self):
        events = [(1000 + n, n) for n in range(20)]
        for garbage in random.Random(1).randbytes(12 * 2000), b"\xff" * 12 * 30:
            self.assertEqual(self.read(self.encode(events) + garbage, 3), events)
            data = self.encode(events[:9]) + garbage + self.encode(events[9:])
            self.assertEqual(self.read(data, 3), events)

    def test_one_wild_time_costs_no_event(self):
        self.assertEqual(self.read(self.encode([(5, 0), (2**62, 1), (7, 2)]), 3),
                         [(5, 0), (5, 1), (7, 2)])

    def test_a_clock_that_is_set_or_reset_is_believed(self):
        epoch = 17 * 10**17
        events = [(5, 0), (epoch, 1), (epoch + 9, 2), (3, 3), (4, 4), (epoch + 99, 5)]
        self.assertEqual(self.read(self.encode(events), 0), events)


class UnusualTimes(CommandTest):
    def test_packet_times_that_were_never_filled_in(self):
        tracer = Tracer()
        times = [17 * 10**17 + 10 * n for n in range(6)]
        packets = [tracer.packet(n, times[2 * n:2 * n + 2], 0, 0, full=[0, 1]) for n in range(3)]
        for index in None, 1:
            folder = tracer.write(self.scratch / str(index), index, chan=packets)
            self.assertEqual([event["ts"] for event in self.events(folder)], times)
            self.assertEqual([event["ts"] for event in self.events("-b1700000000", folder)], times)

    def test_events_of_zeros_as_a_coarse_clock_wraps(self):
        (self.scratch / "metadata").write_text(
            "trace { major = 1; minor = 8; byte_order = le; };"
            "stream { event.header := struct {"
            "    integer { size = 8; } id; integer { size = 16; } timestamp; }; };"
            "event { name = tick; id = 0; };")
        times = [65000, 65535, 65536, 65536, 65536, 65537]
        (self.scratch / "data").write_bytes(b"".join(struct.pack("<BH", 0, time % 65536)
                                                     for time in times))
        self.assertEqual([event["ts"] for event in self.events(self.scratch)], times)

    def test_an_intersection_holds_the_events_of_packets_with_a_wrong_time(self):
        tracer = Tracer()
        packets = [tracer.packet(0, [20, 30], begin=25, full=[0]),
                   tracer.packet(1, [40, 50], end=41)]
        other = [tracer.packet(0, [5, 21, 45, 99], stream=1)]
        tracer.write(self.scratch, a=packets, b=other)
        events = self.events("--stream-intersection", self.scratch)
        self.assertEqual(sorted(event["ts"] for event in events), [20, 21, 30, 40, 45, 50])

    def test_a_trace_without_host_or_path_has_an_empty_name(self):
        tracer = Tracer()
        packets = [tracer.packet(n, [n + 1], discarded=n) for n in range(2)]
        result = self.unspool("-nheader", "-ftrace", tracer.write(self.scratch, chan=packets))
        self.assertIn(", trace = , , name = e", result.stdout)
        self.assertIn('in trace "" ', result.stderr)
