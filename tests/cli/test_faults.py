"""Damage and losses: the messages, --strict, and the exit status."""
from support import CommandTest
from support.ctf import PACKET_HEAD, Trace


class Faults(CommandTest):
    def build(self, damaged, packets=40):
        """One event a packet; those of the packets in `damaged` have an unknown ID."""
        trace = Trace().declare("e", n="u8")
        stream = trace.stream()
        for n in range(packets):
            stream.emit(n, "e", n=n).end_packet()
        for n in damaged:
            packet = bytearray(stream.packets[n])
            packet[PACKET_HEAD.size] = 100 + n
            stream.packets[n] = bytes(packet)
        self.offsets = [n * len(stream.packets[0]) + PACKET_HEAD.size for n in damaged]
        return trace.write(self.scratch)

    def test_a_fault_is_named_and_the_rest_is_delivered(self):
        result = self.unspool(self.build([2]), status=3)
        self.assertEqual(result.stdout.count("\n"), 39)
        self.assertRegex(result.stderr,
                         f"^unspool: damage: .*channel_0: offset {self.offsets[0]}: ")

    def test_every_reading_command_gives_status_3(self):
        trace = self.build([2])
        for arguments in (["check"], ["info"], ["-o", "dummy"], ["--format", "jsonl"]):
            self.assert_refused("channel_0: offset", *arguments, trace, status=3)

    def test_repeats_are_summed_up(self):
        lines = self.unspool(self.build(range(5, 35)), status=3).stderr.splitlines()
        self.assertEqual(len(lines), 11)
        for line, offset in zip(lines, self.offsets):
            self.assertIn(f"offset {offset}: ", line)
        self.assertIn(f"(and 19 more like it, the last at offset {self.offsets[-1]})", lines[-1])

    def test_strict_stops_at_the_first_fault(self):
        result = self.unspool(self.build([2, 5]), "--strict", status=1)
        self.assertEqual(result.stdout.count("\n"), 2)
        self.assertRegex(result.stderr, f"^unspool: error: .*offset {self.offsets[0]}: .*\n$")
        self.unspool("check", self.scratch, "--strict", status=1)

    def test_strict_passes_a_sound_trace(self):
        self.assertEqual(len(self.lines(self.build([]), "--strict")), 40)

    def test_losses_are_warnings_in_babeltraces_words(self):
        trace = Trace().declare("e")
        trace.stream().emit(1, "e").end_packet().emit(2, "e").end_packet(discarded=5)
        result = self.unspool(trace.write(self.scratch), "--clock-seconds")
        self.assertRegex(result.stderr, r"^WARNING: Tracer discarded 5 events between "
                                        r"\[0.000000001\] and \[0.000000002\] .*\.\n$")
        self.assertEqual(self.unspool(self.scratch, "-o", "dummy").stderr,
                         "unspool: warning: the tracer discarded 5 events\n")
