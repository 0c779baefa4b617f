"""irq and watch on the packets of a DWT."""
import json
import struct
import subprocess
from collections import Counter

from coresight import paths, swo
from coresight.captures import CaptureTest, frames
from coresight.swo import address_bits, after, enter, leave, matched_at, read, resume, written

METER = ["--protocol", "itm", "--framing", "none", "--cpu-hz", "8000000", "--elf",
         paths.FIRMWARE / "meter.elf", paths.FIRMWARE / "swo.bin"]
NANOSECONDS = ["--cpu-hz", "1000000000"]
VARIABLES = """\
struct { unsigned char mode; short axes[2][3]; float gain; } motor;
unsigned count;
__attribute__((section(".far"))) unsigned twin[8];
void first(void) {}
"""


class SwoTest(CaptureTest):
    def ask(self, analysis, table, columns, trace, *options):
        """Also keeps the warnings."""
        done = self.unspool(analysis, "--format", "json", "--table", table,
                            *self.raw("itm", swo.SYNC + trace), *options)
        self.warned = done.stderr
        return [tuple(row[key] for key in columns.split()) for row in json.loads(done.stdout)]


class InterruptTest(SwoTest):
    def intervals(self, trace):
        return self.ask("irq", "intervals", "name begin duration_ns depth", trace, *NANOSECONDS)

    def test_nesting_and_chaining(self):
        trace = (enter(15) + after(10) + enter(21) + after(5) + leave(21) + resume(15) + after(20)
                 + leave(15) + after(7) + enter(14) + after(6) + leave(14) + resume() + after(9))
        self.assertEqual(self.intervals(trace),
                         [("IRQ 5", 15, 20, 1), ("SysTick", 10, 32, 0), ("PendSV", 48, 9, 0)])
        self.assertEqual(self.ask("irq", "irqs", "kind number count total_ns", trace, *NANOSECONDS),
                         [("hard", 15, 1, 32), ("hard", 21, 1, 20), ("hard", 14, 1, 9)])
        self.assertEqual(self.warned, "")
        self.assertEqual(self.ask("irq", "cpus", "hard_ns", trace, *NANOSECONDS), [(41,)])

    def test_a_lost_exit_is_counted_and_not_timed(self):
        whole = enter(17) + after(1) + leave(17) + after(8)
        for lost in resume(), swo.OVERFLOW + leave(16):
            trace = enter(16) + after(1) + lost + after(50) + whole
            self.assertEqual(self.intervals(trace), [("IRQ 1", 52, 8, 0)])
            self.assertEqual(self.ask("irq", "irqs", "number count total_ns", trace, *NANOSECONDS),
                             [(17, 1, 8), (16, 1, None)])
            self.assertIn("1 of 2 exceptions lack their exit", self.warned)

    def test_a_return_shows_a_handler_that_began_before_the_trace(self):
        trace = resume(14) + after(1) + enter(15) + after(1) + leave(15) + after(4) + leave(14)
        self.assertEqual(self.intervals(trace + after(2)), [("SysTick", 2, 4, 1)])

    def test_deep_nesting(self):
        numbers = range(16, 36)
        trace = b"".join([enter(number) + after(1) for number in numbers]
                         + [leave(number) + after(1) for number in reversed(numbers)])
        self.assertEqual(self.intervals(trace)[::19], [("IRQ 19", 20, 1, 19), ("IRQ 0", 1, 39, 0)])

    def test_without_time(self):
        trace = (enter(15) + leave(15) + resume()) * 2
        self.assertEqual(self.ask("irq", "irqs", "count total_ns max_ns", trace), [(2, None, None)])
        self.assertIn("--cpu-hz", self.warned)
        self.assertEqual(self.ask("irq", "cpus", "hard_count hard_ns", trace), [(2, None)])

    def test_each_source_is_a_core(self):
        both = frames(*[(source, swo.SYNC + enter(15) + after(1) + leave(15) + after(10 * source))
                        for source in (1, 2)])
        rows = self.rows("irq", "--table", "cpus", "--protocol", "itm", "--framing", "aligned",
                         *NANOSECONDS, self.write("both.bin", both))
        self.assertEqual([(row["cpu"], row["hard_ns"]) for row in rows], [("1", "10"), ("2", "20")])

    def test_the_sample_has_the_exceptions_that_qemu_took(self):
        self.assertEqual((paths.FIRMWARE / "swo.bin").read_bytes(), swo.meter())
        entries = [step for step in paths.load("meter") if isinstance(step, paths.Entry)]
        rows = self.rows("irq", *METER)
        self.assertEqual({int(row["number"]): int(row["count"]) for row in rows},
                         Counter(entry.number for entry in entries))

    def test_the_timeline_has_interrupts_and_counters(self):
        self.unspool("convert", "--to", "chrome", "-o", self.scratch / "out.json", *METER,
                     "--comparator", "1=running")
        events = json.loads((self.scratch / "out.json").read_text())["traceEvents"]
        begun = [event["name"] for event in events if event["ph"] in "XB"]
        self.assertEqual(begun.count("SysTick"), 7)
        levels = [[*event["args"].values()][0] for event in events
                  if event["ph"] == "C" and event["id"] == "readings[3]"]
        self.assertEqual(levels, [1, 2, 3])


class WatchTest(SwoTest):
    def setUp(self):
        super().setUp()
        self.elf = ["--elf", self.scratch / "a.out"]
        subprocess.run(["clang", "--target=thumbv7m-none-eabi", "-g", "-nostdlib", "-fuse-ld=lld",
                        "-Wl,-e,first,-Tbss=0x20000100,--section-start=.far=0x30000114",
                        self.write("program.c", VARIABLES)], cwd=self.scratch, check=True)

    def variables(self, columns, trace, *options):
        return sorted(self.ask("watch", "variables", columns, trace, *self.elf, *options))

    def test_members_have_their_names_and_types(self):
        gain, = struct.unpack("<I", struct.pack("<f", -1.5))
        trace = (address_bits(0, 0x10A) + written(0, -7, 2) + address_bits(0, 0x10A) + read(0, 9, 2)
                 + address_bits(1, 0x20000110, 4) + written(1, gain))
        self.assertEqual(self.variables("variable type writes reads min max last named_by", trace),
                         [("motor.axes[1][1]", "signed", 1, 1, -7, 9, 9, "low bits"),
                          ("motor.gain", "float", 1, 0, -1.5, -1.5, -1.5, "address")])
        self.assertIn("comparator 0 tells only the low bits", self.warned)

    def test_what_the_trace_does_not_tell_is_not_guessed(self):
        trace = address_bits(0, 0x114) + written(0, -1) + written(2, 5)
        self.assertEqual(self.variables("variable last address", trace),
                         [("comparator 0 at 0x*0114", 2 ** 32 - 1, None),
                          ("comparator 2", 5, None)])
        self.assertIn("--comparator 2=NAME", self.warned)
        self.assertEqual(self.variables("variable address", trace, "--comparator", "0=twin",
                                        "--comparator", "2=0x20000114"),
                         [("count", 0x20000114), ("twin[0]", 0x30000114)])
        self.assertEqual(self.warned, "")

    def test_a_name_that_no_file_has_is_a_label(self):
        self.assertEqual(self.variables("variable", written(0, 5), "--comparator", "0=GPIO",
                                        "--comparator", "1=count"), [("GPIO",)])
        self.assertRegex(self.warned, "(?s)only a label.*from comparator 1")
        for wrong in "4=count", "count", "0=":
            self.assert_refused("N=NAME", "watch", *METER, "--comparator", wrong)

    def test_an_overflow_parts_an_address_from_a_value(self):
        trace = address_bits(0, 0x100) + swo.OVERFLOW + written(0, 1) + matched_at(1, 8) * 2
        self.assertEqual(self.variables("variable writes matches", trace),
                         [("comparator 0", 1, 0), ("comparator 1", 0, 2), ("motor.mode", 0, 1)])

    def test_text_shows_whole_values_with_no_point(self):
        text = self.unspool("watch", *METER, "--comparator", "1=running").stdout
        self.assertRegex(text, r"\nrunning +1 +13 +0 +0 +1 +0 +unsigned")

    def test_each_access_has_its_instruction(self):
        rows = self.rows("watch", "--table", "intervals", *METER, "--comparator", "1=running")
        self.assertEqual([(float(row["value"]), row["function"]) for row in rows
                          if row["variable"] == "running"][:3],
                         [(0, "next_task"), (1, "next_task"), (0, "next_task")])

    def test_the_number_of_addresses_is_limited(self):
        trace = b"".join(address_bits(0, 4 * at, 4) + written(0, 1) for at in range(10_240))
        self.assertEqual(len(self.variables("variable", trace)), 1024)
        self.assertIn("limit of 1024", self.warned)
