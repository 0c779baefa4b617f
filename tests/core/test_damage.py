"""A fault costs at most the rest of its packet, and garbage gives no events."""
import os
import random
import shutil
import struct
import subprocess
from collections import Counter

from lttng import HEAD, Tracer
from support import TRACES, UNSPOOL, CommandTest, environment
from support.ctf import Trace

START = 10**12
BEGIN, END, CONTENT_SIZE, PACKET_SIZE = 32, 40, 48, 56  # offsets in a packet


def times_of(packet):
    return [START + 1000 * packet + 100 * event for event in range(1, 9)]


class Damage(CommandTest):
    def check(self, damage, lost=(), status=3, pattern="damage", options=()):
        """Damages the third of five packets. `lost` are the numbers of its events that may go."""
        for header in "compact", "large":
            for index in None, 1:
                with self.subTest(header=header, index=index):
                    tracer = Tracer(header)
                    packets = [tracer.packet(n, times_of(n), begin, begin + 1000)
                               for n, begin in enumerate(range(START, START + 5000, 1000))]
                    damage(packets[2].data, lambda event: HEAD.size + event * tracer.event_size)
                    folder = tracer.write(self.scratch / f"{header}{index}", index, chan=packets)
                    gone = [times_of(2)[event] for event in lost]
                    kept = [time for n in range(5) for time in times_of(n) if time not in gone]
                    events = self.events(folder, *options, status=status)
                    self.assertEqual([event["fields"]["v"] for event in events],
                                     [time % 2**32 for time in kept])
                    wrong = sum(event["ts"] != time for event, time in zip(events, kept))
                    self.assertLessEqual(wrong, 1)
                    self.assertRegex(self.unspool("check", folder, status=status).stderr, pattern)

    def set_field(self, offset, value):
        return lambda data, _: struct.pack_into("<Q", data, offset, value)

    def test_a_bad_magic_number(self):
        self.check(self.set_field(0, 1), range(8), pattern="chan: offset 512: .*magic")

    def test_a_packet_of_zeros(self):
        self.check(lambda data, _: data.__setitem__(slice(None), bytes(256)), range(8))

    def test_a_size_that_would_swallow_other_packets(self):
        for size in 2 * 2048, 3 * 2048, 2048 + 64, 2**60:
            self.check(self.set_field(PACKET_SIZE, size), pattern="offset 512: .*size")

    def test_a_content_size_that_reaches_into_the_padding(self):
        self.check(self.set_field(CONTENT_SIZE, 2048), pattern="zeros")

    def test_events_overwritten_with_zeros(self):
        def damage(data, at):
            data[at(3):at(6)] = bytes(at(6) - at(3))
        self.check(damage, range(3, 8), pattern="zeros")

    def test_garbage_that_looks_like_events(self):
        def damage(data, at):
            for event in 3, 4, 5:
                noise = random.Random(event).randbytes(at(1) - at(0) - 2)
                data[at(event) + 2:at(event + 1)] = noise
        self.check(damage, range(3, 8), pattern="garbage")

    def test_one_wrong_event_time_moves_no_other_event(self):
        def flip(data, at):
            data[at(3) + 3] ^= 0x40
        self.check(flip, pattern="time", options=["--end", "1000.000005"])

    def test_an_event_time_that_runs_ahead_inside_its_packet(self):
        def copy_later_time(data, at):
            data[at(2):at(3) - 4] = data[at(6):at(7) - 4]
        self.check(copy_later_time, pattern="too late")

    def test_a_wrong_begin_time_moves_no_event(self):
        for begin in 5, 2**62:
            self.check(self.set_field(BEGIN, begin), pattern="begin time", options=["-e1001"])

    def test_a_wrong_end_time_loses_no_event(self):
        for end in 0, START + 2001, 2**62:
            self.check(self.set_field(END, end), status=0, pattern="^$", options=["-e1000.000005"])

    def test_a_wrong_end_time_does_not_hide_its_packet_from_a_range(self):
        tracer = Tracer()
        packets = [tracer.packet(n, times_of(n), end=times_of(n)[-1 + (n == 2)]) for n in range(5)]
        events = self.events("-b1000.000002750", "-e1000.000002999",
                             tracer.write(self.scratch, 1, chan=packets))
        self.assertEqual([event["ts"] for event in events], times_of(2)[-1:])

    def test_a_wild_64_bit_time_does_not_end_a_range(self):
        trace = Trace().declare("e", v="u8")
        stream = trace.stream()
        for number, time in enumerate([10, 20, 2**62, 40]):
            stream.emit(time, "e", v=number)
        events = self.events("--end", "1", trace.write(self.scratch), status=3)
        self.assertEqual([event["fields"]["v"] for event in events], [0, 1, 2, 3])

    def test_a_wrong_stream_id_in_the_first_packet_joins_no_other_stream(self):
        tracer = Tracer()
        wrong = [tracer.packet(n + 5, [10 * n + 1], stream=int(n > 0)) for n in range(3)]
        sound = [tracer.packet(n, [10 * n + 2]) for n in range(3)]
        result = self.unspool("check", tracer.write(self.scratch, a=sound, b=wrong))
        self.assertEqual((result.stderr, result.stdout.split("\n")[0]), ("", "6 events"))

    def test_packets_without_a_magic_number_are_found_by_their_size(self):
        (self.scratch / "metadata").write_text(
            "typealias integer { size = 16; } := u16;"
            "trace { major = 1; minor = 8; byte_order = le; };"
            "stream { packet.context := struct { u16 packet_size; u16 content_size; }; };"
            "event { name = e; fields := struct { u16 v; }; };")
        for damaged in 0, 2:
            packets = [struct.pack("<3H14x", 160 - (n == damaged), 48, n) for n in range(4)]
            (self.scratch / "data").write_bytes(b"".join(packets))
            events = self.events(self.scratch, status=3)
            self.assertEqual([event["fields"]["v"] for event in events],
                             [n for n in range(4) if n != damaged])

    def test_without_a_magic_number_a_bad_packet_is_passed_by_its_own_size(self):
        (self.scratch / "metadata").write_text(
            "typealias integer { size = 16; } := u16;"
            "trace { major = 1; minor = 8; byte_order = le; };"
            "stream { packet.context := struct { u16 packet_size; u16 content_size; }; };"
            "event { name = e; fields := struct { u16 v; }; };")
        for damaged in 0, 2:
            (self.scratch / "data").write_bytes(b"".join(
                struct.pack("<3H", size * 8, 9999 if n == damaged else 48, n).ljust(size, b"\0")
                for n, size in enumerate([20, 26, 34, 18, 44])))
            events = self.events(self.scratch, status=3)
            self.assertEqual([event["fields"]["v"] for event in events],
                             [n for n in range(5) if n != damaged])

    def test_a_cut_file_gives_every_whole_event(self):
        tracer = Tracer()
        packets = [tracer.packet(n, times_of(n)) for n in range(2)]
        folder = tracer.write(self.scratch, 1, chan=packets)
        for size in 511, 416, 415, 347, 346, 345, 336, 300, 257:
            os.truncate(folder / "chan", size)
            whole = min(max(size - 256 - HEAD.size, 0) // tracer.event_size, 8)
            self.assertEqual(len(self.lines(folder, status=3)), 8 + whole, size)

    def test_unreadable_metadata_costs_only_its_own_folder(self):
        tracer = Tracer()
        for name in "broken", "sound":
            tracer.write(self.scratch / name, chan=[tracer.packet(0, [5])])
        (self.scratch / "broken/metadata").write_text("trace {{")
        result = self.unspool(self.scratch, status=3)
        self.assertEqual(result.stdout.count("\n"), 1)
        self.assertRegex(result.stderr, "broken/metadata.*left out")
        self.assertEqual(self.lines("--strict", self.scratch, status=1), [])
        self.assert_refused(r"metadata:1:\d+", self.scratch / "broken", status=1)

    def read_while(self, change):
        """The pipe holds the reader back while the file changes."""
        tracer = Tracer(packet_size=65536)
        packet = tracer.packet(0, list(range(1, 6001)))
        folder = tracer.write(self.scratch, chan=[packet] * 60)
        with subprocess.Popen([UNSPOOL, "--jobs=1", folder], env=environment(),
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            output = os.read(process.stdout.fileno(), 1)
            change(folder / "chan")
            rest, errors = process.communicate()
        return process.returncode, (output + rest).count(b"\n"), errors.decode()

    def test_a_file_that_shrinks(self):
        status, lines, errors = self.read_while(lambda file: os.truncate(file, 30 * 65536 + 185))
        self.assertEqual((status, lines), (3, 30 * 6000 + 10))
        self.assertIn("shrunk", errors)

    def test_a_file_that_grows(self):
        status, lines, _ = self.read_while(lambda file: os.truncate(file, 99 * 65536))
        self.assertEqual((status, lines), (0, 60 * 6000))

    def test_random_damage_to_a_real_trace_stays_in_its_packets(self):
        def run(*arguments):
            result = subprocess.run([UNSPOOL, "--no-delta", *arguments], capture_output=True)
            self.assertIn(result.returncode, (0, 3), result.stderr)
            return Counter(result.stdout.splitlines())

        folder = shutil.copytree(TRACES / "kernel", self.scratch / "trace")
        whole, others = run(folder), run("--where=cpu_id != 1", folder)
        sound = (folder / "channel0_1").read_bytes()
        for seed in range(12):
            dice = random.Random(seed)
            size = dice.choice([1, 16, 300, 4096])
            at = dice.randrange(len(sound) - size)
            filling = dice.choice([bytes(size), dice.randbytes(size), b"\xff" * size])
            (folder / "channel0_1").write_bytes(sound[:at] + filling + sound[at + size:])
            read = run(folder)
            self.assertFalse(others - read, seed)
            # The event in which the damage starts cannot be told from a sound one.
            self.assertLessEqual(sum((read - whole).values()), 2, seed)
