"""Loss counters that wrap, and files in which the packets of several CPUs are interleaved."""
import json
import random
import struct

from support import CommandTest

METADATA = """/* CTF 1.8 */
typealias integer {{ size = 8; }} := u8;
typealias integer {{ size = 32; }} := u32;
typealias integer {{ size = 64; }} := u64;
typealias integer {{ size = {bits}; }} := counter;
trace {{ major = 1; minor = 8; byte_order = le; packet.header := struct {{ u32 magic; {id} }}; }};
clock {{ name = monotonic; }};
stream {{
    packet.context := struct {{ u64 timestamp_begin; u64 timestamp_end; {size} content_size;
        {size} packet_size; counter packet_seq_num; counter events_discarded; u8 cpu_id; }};
    event.header := struct {{ u64 timestamp; }};
}};
event {{ name = e; fields := struct {{ u8 cpu; }}; }};
"""


class LinkTest(CommandTest):
    def write(self, packets, bits=32, has_id=False, size_bits=32):
        """Each packet is (cpu, times, number, discarded). With sizes of 16 bits, convert must
        write a new packet context when it drops events."""
        folder = self.new_path()
        folder.mkdir()
        (folder / "metadata").write_text(METADATA.format(
            bits=bits, id="u8 stream_instance_id;" * has_id,
            size=f"integer {{ size = {size_bits}; }}"))
        data = []
        for cpu, times, number, discarded in packets:
            size = 8 * (21 + has_id + (size_bits + bits) // 4 + 9 * len(times))
            data += [struct.pack("<I", 0xC1FC1FC1), bytes([cpu] * has_id),
                     struct.pack("<QQ", times[0], times[-1]),
                     size.to_bytes(size_bits // 8, "little") * 2,
                     *((n % 2**bits).to_bytes(bits // 8, "little") for n in (number, discarded)),
                     bytes([cpu]), *(struct.pack("<QB", time, cpu) for time in times)]
        (folder / "link").write_bytes(b"".join(data))
        return folder

    def new_path(self):
        return self.scratch / str(len(list(self.scratch.iterdir())))

    def convert(self, *arguments):
        out = self.new_path()
        self.unspool("convert", "--to", "ctf1", "-o", out, *arguments)
        return out

    def summary(self, *arguments, **options):
        return json.loads(self.unspool("check", "--format", "json", *arguments, **options).stdout)

    def losses(self, *arguments):
        """The lost events and packets of each stream."""
        return [(stream["lost_events"], stream["lost_packets"])
                for stream in self.summary(*arguments)["streams"]]

    def times(self, *arguments, **options):
        return [event["ts"] for event in self.events(*arguments, **options)]


class Wraps(LinkTest):
    def wrapping(self, bits, **options):
        """Each packet after the first follows a loss of a third of the counters' range."""
        step = 2**bits // 3
        packets = [(0, [10 * n + 1, 10 * n + 2], n * (step + 1), n * step) for n in range(9)]
        return self.write(packets, bits, **options), step

    def test_counters_wrap_at_their_own_width(self):
        for bits in 8, 16, 24, 32, 40:
            folder, step = self.wrapping(bits)
            self.assertEqual(self.losses(folder), [(8 * step, 8 * step)])
            self.unspool("index", folder)
            self.assertEqual(self.losses(folder), [(8 * step, 8 * step)])

    def test_convert_keeps_the_losses_wherever_it_cuts(self):
        for size_bits in 16, 32:
            folder, step = self.wrapping(8, size_bits=size_bits)
            self.assertEqual(self.losses(self.convert(folder)), [(8 * step, 8 * step)])
            for packet in range(1, 9):
                begin = f"--begin=0.{10 * packet:09}"
                self.assertEqual(self.losses(self.convert(begin, folder)),
                                 [((9 - packet) * step, (9 - packet) * step)])

    def test_a_wide_counter_that_falls_a_little_has_not_wrapped(self):
        for bits in 32, 64:
            folder = self.write([(0, [1], 0, 0), (0, [2], 1, 7), (0, [3], 0, 0)], bits)
            self.assertEqual(self.losses(folder), [(7, 0)])
            self.assertIn("discarded events falls from 7 to 0", self.unspool(folder).stderr)

    def test_counters_start_afresh_with_the_time(self):
        folder = self.write([(0, [50], 8, 0), (0, [60], 9, 7), (0, [3], 0, 0)], bits=8)
        self.assertEqual(self.losses(folder), [(7, 0)])


def interleaved(count, cpus=3):
    """Packets in the order in which they end. CPU 1 loses 2 events in each packet."""
    generator, packets = random.Random(count), []
    for cpu in range(cpus):
        time = cpu + cpus
        for number in range(count):
            first = time + cpus * generator.randint(1, 9)
            time = first + cpus * generator.randint(1, 9)
            packets.append((cpu, [first, time], number, 2 * number * (cpu == 1)))
    return sorted(packets, key=lambda packet: packet[1][-1])


def times_of(packets):
    return sorted(time for packet in packets for time in packet[1])


class Interleaved(LinkTest):
    def assert_reads(self, folder, packets, losses):
        times = times_of(packets)
        self.assertEqual(self.times(folder), times)
        self.assertEqual(self.losses(folder), losses)
        self.assertEqual(self.times("--begin=0.000000150", "--end=0.000000300", folder),
                         [time for time in times if 150 <= time <= 300])

    def test_streams_are_told_apart_by_id_or_by_cpu(self):
        packets = [packet for packet in interleaved(20) if (packet[0], packet[2]) != (2, 5)]
        losses = [(0, 0), (38, 0), (0, 1)]
        for has_id in False, True:
            folder = self.write(packets, has_id=has_id)
            self.assert_reads(folder, packets, losses)
            self.assert_reads(self.convert(folder), packets, losses)
            self.unspool("index", folder)
            self.assertTrue((folder / "index" / "link.idx").exists())
            self.assert_reads(folder, packets, losses)
            self.assertEqual(self.summary(folder)["bytes"], (folder / "link").stat().st_size)

    def test_packets_that_are_numbered_in_one_series(self):
        packets = [(cpu, times, 250 + number, 0)
                   for number, (cpu, times, _, _) in enumerate(interleaved(20))]
        del packets[30]
        losses = [(0, int(cpu == packets[30][0])) for cpu in range(3)]
        folder = self.write(packets, bits=8)
        self.assert_reads(folder, packets, losses)
        self.assert_reads(self.convert(folder), packets, losses)

    def test_one_series_of_numbers_over_several_files(self):
        packets = [(cpu, times, number, 0)
                   for number, (cpu, times, _, _) in enumerate(interleaved(20))]
        folder, later = (self.write(part, 8, has_id=True) for part in (packets[:30], packets[30:]))
        (later / "link").rename(folder / "link2")
        self.assert_reads(folder, packets, [(0, 0)] * 3)

    def test_one_buffer_that_all_cpus_write_to_is_one_stream(self):
        packets = [(n % 3, [10 * n + 1, 10 * n + 5], n + (n > 7), n) for n in range(40)]
        self.assert_reads(self.write(packets), packets, [(39, 1)])

    def test_damage_costs_one_packet(self):
        packets = interleaved(20)
        for damaged in 0, 17, 59:
            folder = self.write(packets)
            data = bytearray((folder / "link").read_bytes())
            data[len(data) // 60 * damaged] = 0
            (folder / "link").write_bytes(data)
            self.assertEqual(self.times(folder, status=3),
                             times_of(packets[:damaged] + packets[damaged + 1:]))
            self.assertEqual(self.summary(folder, status=3)["faults"], 1)

    def test_overlapping_copies_are_read_once(self):
        packets = interleaved(20)
        folder, later = self.write(packets[:40], has_id=True), self.write(packets[25:], has_id=True)
        (later / "link").rename(folder / "link2")
        self.assert_reads(folder, packets, [(0, 0), (38, 0), (0, 0)])

    def test_so_many_packets_that_they_share_entries_of_the_table(self):
        own = [(n % 3, [n + 1, n + 3], n // 3, 0) for n in range(250_000)]
        series = [(cpu, times, number, 0) for number, (cpu, times, _, _) in enumerate(own)]
        for packets in own, series:
            folder = self.write(packets[:200_000] + packets[200_001:], bits=16)
            summary = self.summary(folder)
            self.assertEqual([summary[key] for key in ("events", "lost_packets", "bytes")],
                             [499_998, 1, (folder / "link").stat().st_size])
            self.assertEqual(self.times("--begin=0.000100000", "--end=0.000100099", folder),
                             sorted(2 * list(range(100_000, 100_100))))
