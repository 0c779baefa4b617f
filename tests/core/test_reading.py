"""Packets, clocks, indexes, chunks and the order of events."""
import struct

from lttng import Tracer
from support import CommandTest
from support.ctf import Trace


class Reading(CommandTest):
    def times(self, *arguments, **options):
        return [event["ts"] for event in self.events(*arguments, **options)]

    def bare(self, stream_class, data, name="bare", events="fields := struct { u8 v; };"):
        folder = self.scratch / name
        folder.mkdir()
        sizes = "".join(f"typealias integer {{ size = {n}; }} := u{n};" for n in (8, 16, 32, 64))
        (folder / "metadata").write_text(
            f"{sizes} trace {{ major = 1; minor = 8; byte_order = le; }}; {stream_class}"
            f"event {{ name = e; {events} }};")
        (folder / "data").write_bytes(data)
        return folder

    def test_short_times_wrap_and_long_ones_replace(self):
        for header, period in ("compact", 2**27), ("large", 2**32):
            times = [period - 5, period + 3, 2 * period + 2, 9 * period, 9 * period + 1]
            tracer = Tracer(header)
            folder = tracer.write(self.scratch / header, chan=[tracer.packet(0, times)])
            self.assertEqual(self.times(folder), times)

    def test_the_clock_runs_on_through_packets_without_a_begin_time(self):
        packets = b"".join(struct.pack("<3B", 24, time, 1) for time in (200, 250, 10, 5))
        folder = self.bare("stream { packet.context := struct { u8 packet_size; };"
                           "event.header := struct { u8 timestamp; }; };", packets)
        self.assertEqual(self.times(folder), [200, 250, 266, 517])

    def test_a_mapped_field_moves_the_clock_for_later_events(self):
        folder = self.bare(
            "clock { name = c; }; stream { event.header := struct { u8 timestamp; }; };",
            struct.pack("<BHBH", 1, 0x500, 2, 0x600),
            events="fields := struct { integer { size = 16; map = clock.c.value; } t; };")
        self.assertEqual(self.lines("--clock-cycles", "--no-delta", folder),
                         [f"[{1:020}] e: {{ }}", f"[{0x502:020}] e: {{ }}"])

    def test_time_is_exact_at_any_frequency(self):
        for frequency in 3, 32768, 10**6, 2_400_000_001:
            trace = Trace(frequency=frequency, offset_seconds=1_700_000_000).declare("e")
            cycles = [1, 2, 10**9 + 7, 5 * 10**9 + 1]
            stream = trace.stream()
            for value in cycles:
                stream.emit(value, "e")
            self.assertEqual(self.times(trace.write(self.scratch / str(frequency))),
                             [1_700_000_000 * 10**9 + c * 10**9 // frequency for c in cycles])

    def test_ties_go_by_stream_id_and_not_by_file_name(self):
        tracer = Tracer()
        folder = tracer.write(self.scratch, a=[tracer.packet(0, [5, 7], stream=10)],
                              b=[tracer.packet(0, [5, 7], stream=9)])
        self.assertEqual([event["stream"][-1] for event in self.events(folder)], list("baba"))

    def test_ties_between_nameless_traces_go_by_class(self):
        header = "stream { event.header := struct { u8 timestamp; }; };"
        first = self.bare(header, b"\1\1", "first", "id = 5; fields := struct { u8 v; };")
        second = self.bare(header, b"\1\2", "second", "id = 4; fields := struct { u8 v; };")
        self.assertEqual([event["fields"]["v"] for event in self.events(first, second)], [2, 1])

    def test_a_late_packet_end_holds_the_next_packet_back(self):
        tracer = Tracer()
        late = [tracer.packet(0, [1], end=50), tracer.packet(1, [20, 60])]
        folder = tracer.write(self.scratch, a=late, b=[tracer.packet(0, [30, 55], stream=1)])
        self.assertEqual(self.times(folder), [1, 30, 20, 55, 60])
        self.assertIn("(-0.000000010)", self.lines(folder)[2])

    def test_selecting_keeps_the_order_where_time_goes_back(self):
        trace = Trace().declare("shown").declare("other")
        trace.stream().emit(1, "shown").emit(90, "other").emit(10, "shown").end_packet(end=95)
        trace.stream().emit(50, "shown")
        self.assertEqual(self.times("--event=shown", trace.write(self.scratch)), [1, 50, 10])

    def test_old_barectf_begins_a_packet_after_its_first_event(self):
        for minor, expected in (2, [10, 20, 40]), (4, [20, 10, 40]):
            trace = Trace(env={"tracer_name": "barectf", "tracer_major": 2, "tracer_minor": minor})
            trace.declare("e").stream().emit(10, "e").emit(40, "e").end_packet(begin=30)
            trace.stream().emit(20, "e")
            self.assertEqual(self.times(trace.write(self.scratch / str(minor))), expected)

    def test_the_intersection_ends_with_the_last_event_of_an_old_or_crashed_tracer(self):
        for minor, end, expected in (10, 25, 40), (13, 0, 40), (10, 50, 40), (13, 50, 45):
            tracer = Tracer(minor=minor)
            folder = tracer.write(self.scratch / f"{minor}-{end}",
                                  a=[tracer.packet(0, [10, 20, 40], end=end)],
                                  b=[tracer.packet(0, [5, 15, 45], stream=1)])
            times = self.times("--stream-intersection", folder)
            self.assertEqual((times[0], times[-1]), (10, expected))

    def test_split_files_and_rotated_chunks_are_one_stream(self):
        tracer = Tracer()
        packets = [tracer.packet(n, [10 * n + 1, 10 * n + 2]) for n in range(6)]
        tracer.write(self.scratch / "z", chan_0_1=packets[:2], chan_0_0=packets[2:3])
        tracer.write(self.scratch / "a", chan_0_0=packets[4:])
        result = self.unspool(self.scratch)
        self.assertEqual(result.stderr.count("discarded 1 packet between"), 1)
        self.assertEqual(self.times(self.scratch), [1, 2, 11, 12, 21, 22, 41, 42, 51, 52])

    def test_overlapping_snapshots_print_once(self):
        tracer = Tracer()
        packets = [tracer.packet(n, [10 * n + 1]) for n in range(5)]
        for index in None, 0, 1:
            folder = self.scratch / str(index)
            tracer.write(folder / "first", index, chan=packets[:4])
            tracer.write(folder / "second", index, chan=packets[1:])
            tracer.write(folder / "third", index, chan=packets[2:3])
            self.assertEqual(self.times(folder), [1, 11, 21, 31, 41])

    def test_files_of_one_stream_that_interleave(self):
        tracer = Tracer()
        packets = [tracer.packet(n, [n + 1]) for n in range(44)]
        files = {f"chan_{n}": packets[n % 11::11] for n in range(13)}
        self.assertEqual(self.times(tracer.write(self.scratch, **files)), list(range(1, 45)))

    def test_a_range_reads_only_its_own_packets(self):
        tracer = Tracer()
        for index in None, 0, 1:
            packets = [tracer.packet(n, [10 * n + 1, 10 * n + 5], 10 * n, 10 * n + 10)
                       for n in range(9)]
            for number in 0, 1, 2, 6, 7, 8:
                packets[number].data[80] = 77
            folder = tracer.write(self.scratch / str(index), index, chan=packets)
            self.assertEqual(self.times("-b0.000000035", "-e0.000000051", folder), [35, 41, 45, 51])
            self.unspool("check", folder, status=3)

    def test_an_index_that_does_not_fit_is_passed_over(self):
        tracer = Tracer()
        packets = [tracer.packet(n, [10 * n + 1]) for n in range(4)]
        other = [tracer.packet(n, [1000 + n]) for n in range(4)]
        sound = tracer.index(packets)
        folder = tracer.write(self.scratch, chan=packets)
        for index in sound[:-72], sound[:-5], sound[:9], sound + sound[16:88], tracer.index(other):
            (folder / "index/chan.idx").write_bytes(index)
            self.assertEqual(self.times("-e0.000000030", folder), [1, 11, 21])

    def test_a_wrong_time_in_the_index_changes_no_event(self):
        tracer = Tracer()
        packets = [tracer.packet(n, [100 * n + 1, 100 * n + 50]) for n in range(4)]
        folder = tracer.write(self.scratch, chan=packets)
        packets[2] = packets[2]._replace(begin=240)
        (folder / "index/chan.idx").write_bytes(tracer.index(packets))
        self.assertEqual(self.times("-b0.000000200", "-e0.000000210", folder), [201])

    def test_losses_count_from_the_packet_before(self):
        tracer = Tracer()
        counters = [7, 9, 2, 3]
        packets = [tracer.packet(n, [10 * n + 1], discarded=d) for n, d in enumerate(counters)]
        warnings = self.unspool("--clock-seconds", tracer.write(self.scratch, chan=packets)).stderr
        self.assertEqual([line.split(" in trace")[0].split("offset 512: ")[-1]
                          for line in warnings.splitlines()], [
            "WARNING: Tracer discarded 2 events between [0.000000001] and [0.000000011]",
            "the count of discarded events falls from 9 to 2, so any loss here is not counted",
            "WARNING: Tracer discarded 1 event between [0.000000021] and [0.000000031]"])

    def test_a_trace_is_found_once_by_any_of_its_paths(self):
        tracer = Tracer()
        folder = tracer.write(self.scratch / "deep/trace", chan=[tracer.packet(0, [3])])
        (self.scratch / "deep/loop").symlink_to(self.scratch)
        self.assertEqual(self.times(folder / "metadata"), [3])
        self.assertEqual(self.times(self.scratch, folder), [3])
        self.assertEqual(self.times("metadata", cwd=folder), [3])
        self.assert_refused("name the folder", folder / "chan", status=1)
        self.assert_refused("no trace was found", folder / "index", status=1)

    def test_the_draft_of_a_killed_writer_is_read_only_by_name(self):
        tracer = Tracer()
        draft = self.scratch / ".out.unspool-partial"
        tracer.write(draft / "kernel", chan=[tracer.packet(0, [1])])
        tracer.write(self.scratch / "trace", chan=[tracer.packet(1, [2])])
        self.assertEqual((self.times(self.scratch), self.times(draft)), ([2], [1]))

    def test_notes_beside_a_stream_without_packets_give_no_events(self):
        folder = self.bare("", b"AB")
        (folder / "notes.txt").write_text("recorded on Tuesday\r\n")
        (folder / ".hidden").write_bytes(b"\1")
        result = self.unspool(folder)
        self.assertEqual(result.stdout, "e: { v = 65 }\ne: { v = 66 }\n")
        self.assertIn("notes.txt", result.stderr)

    def test_a_zero_tail_needs_a_header_and_two_events(self):
        header = "stream { event.header := struct { u8 timestamp; }; };"
        self.assertEqual(len(self.lines(self.bare(header, b"\5\1" + bytes(4001), "tail"))), 1)
        self.assertEqual(len(self.lines(self.bare(header, b"\5\1" + bytes(2), "single"))), 2)
        self.assertEqual(len(self.lines(self.bare("", b"\1" + bytes(40), "headless"))), 41)
