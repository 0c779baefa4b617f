"""calls on instruction flow: what each kind of gap, switch and limit does to a stack."""
import json
import os
import subprocess

from coresight.captures import BASE, BLR, CaptureTest, Etm4, frames, words
from coresight.paths import long_branch
from support import UNSPOOL, environment

# Each function takes 0x40 bytes, in this order.
FUNCTIONS = {
    "first": "bl middle; bl middle; b first",
    "second": "bl middle; b second",
    "middle": "bl leaf; ret",
    "leaf": "nop; nop; ret",
    "pointer": "blr x0; ret",
    "handler": "bl leaf; eret",
    "recurse": "cbz x0, 1f; bl recurse; 1: ret",
    "looping": "blr x0; cbz x0, looping; ret",
    "falls": ".rept 16; nop; .endr",
    "lands": "nop; ret",
}
AT = {name: BASE + 0x40 * index for index, name in enumerate(FUNCTIONS)}
MISSING = 0x900000
IRQ, DATA_ABORT, INSTRUCTION_ABORT, CALL = 14, 12, 11, 2
E, N = Etm4.atoms("E"), Etm4.atoms("N")


def go(name, offset=0):
    return Etm4.address(AT[name] + offset)


def on(name, offset=0, thread=None):
    return Etm4.TRACE_ON + Etm4.context(AT[name] + offset, thread=thread)


def stop(number, name, offset=0):
    return Etm4.exception(number, AT[name] + offset)


def timestamp(value):
    return b"\x02" + bytes([value & 127 | 128, value >> 7])


class Rules(CaptureTest):
    def setUp(self):
        super().setUp()
        self.program = self.link("program.elf", "aarch64-linux-gnu", ".globl first\n" + "".join(
            f".balign 0x40\n.type {name}, %function\n{name}:\n{code.replace('; ', chr(10))}\n"
            f".size {name}, . - {name}\n" for name, code in FUNCTIONS.items()))

    def arguments(self, *trace):
        return [*self.raw("etm4", Etm4.START + b"".join(trace), TRCCONFIGR=0x841),
                "--elf", self.program]

    def table(self, table, *trace, more=()):
        return self.rows("calls", "--table", table, *self.arguments(*trace), *more)

    def lines_and_peak(self, *arguments):
        with subprocess.Popen([UNSPOOL, *map(str, arguments)], stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL,
                              env=environment(ASAN_OPTIONS="quarantine_size_mb=1")) as process:
            lines = sum(1 for _ in process.stdout)
            _, process.returncode, usage = os.wait4(process.pid, 0)
        self.assertEqual(process.returncode, 0)
        return lines, usage.ru_maxrss

    def last(self, *trace):
        return [row["function"] for row in self.table("last", *trace)]

    def stacks(self, *trace, column="self_instructions", more=()):
        return {row["stack"]: int(row[column]) for row in self.table("stacks", *trace, more=more)}

    def test_a_stack_survives_a_handler_that_is_not_traced(self):
        before = on("first"), E, E, stop(CALL, "leaf", 4)
        self.assertEqual(self.last(*before, on("leaf", 4), E), ["first", "middle", "leaf"])
        restarted = on("leaf"), E
        self.assertEqual(self.last(*before, *restarted), ["first", "middle", "leaf"])
        signal = on("pointer", 4), E, Etm4.address(MISSING), E
        self.assertEqual(self.last(*before, *signal), ["?"])
        self.assertEqual(self.last(*before, *signal, on("leaf", 4), E), ["first", "middle", "leaf"])

    def test_a_handler_stands_on_the_stack_that_it_interrupts(self):
        trace = (on("first"), E, stop(IRQ, "middle"), go("handler"), E, E, go("handler", 4), E,
                 Etm4.EXCEPTION_RETURN, go("middle"), E)
        self.assertEqual(self.stacks(*trace), {"first": 1, "first;middle": 1,
                                               "first;middle;handler": 2,
                                               "first;middle;handler;leaf": 3})

    def test_threads_keep_their_stacks(self):
        def enter(name, thread):
            return on(name, thread=thread) + E + E + stop(IRQ, "leaf", 4)

        both = enter("first", 7), enter("second", 8)
        for thread, outermost in ((7, "first"), (8, "second")):
            self.assertEqual(self.last(*both, on("leaf", 4, thread), E),
                             [outermost, "middle", "leaf"])
        self.assertEqual(self.last(*both, on("leaf", 4, 9), E), ["leaf"])
        rows = self.table("threads", *both, on("leaf", 4, 7), E)
        self.assertEqual({row["tid"]: row["instructions"] for row in rows
                          if row["function"] == "middle"}, {"7": "4", "8": "2"})
        self.assertEqual(set(self.stacks(*both, more=["--tid", 8])),
                         {"second", "second;middle", "second;middle;leaf"})

    def test_a_kernel_switches_threads_in_the_middle_of_its_code(self):
        def switch(thread):
            return Etm4.context(AT["leaf"], thread=thread)

        trace = (on("first", thread=7), E, E, switch(8), E, go("middle", 4), E, go("second", 4),
                 E, E, E)
        self.assertEqual(self.last(*trace), ["second", "middle"])
        self.assertEqual(self.last(*trace, switch(7), E), ["first", "middle", "leaf"])

    def test_two_stacks_that_stop_at_one_address_are_not_mixed_up(self):
        both = (on("first"), E, E, stop(IRQ, "leaf", 4), on("second"), E, E, stop(IRQ, "leaf", 4),
                on("pointer", 4), E, on("leaf", 4), E)
        self.assertEqual(self.last(*both), ["leaf"])
        self.assertEqual(self.last(*both, go("middle", 4), E, go("first", 4), E), ["first"])

    def test_missing_code(self):
        away = on("pointer"), E, Etm4.address(MISSING), E
        self.assertEqual(self.last(*away), ["pointer", hex(MISSING)])
        self.assertEqual(self.stacks(*away, go("pointer", 4), E),
                         {"pointer": 2, f"pointer;{MISSING:#x}": 0})
        called_back = go("leaf"), E, Etm4.address(MISSING + 8), E
        self.assertEqual(self.stacks(*away, *called_back, go("pointer", 4), E)["?;leaf"], 3)
        self.assertIn("no image holds are not counted",
                      self.unspool("calls", *self.arguments(*away)).stderr)

    def test_a_call_that_a_filter_leaves_out(self):
        trace = on("first"), E, E, on("middle", 4), E
        self.assertEqual(self.stacks(*trace, column="calls"),
                         {"first": 0, "first;middle": 1, "first;middle;leaf": 1})
        self.assertEqual(self.last(*trace), ["first", "middle"])
        self.assertEqual(self.last(on("first"), E, E, on("second"), E), ["second"])

    def test_an_overflow_loses_the_stack(self):
        before = on("first"), E, E, Etm4.OVERFLOW
        self.assertEqual(self.last(*before, Etm4.START, on("leaf"), E), ["leaf"])
        result = self.unspool("calls", "--table", "last", *self.arguments(*before))
        self.assertIn("ends in a loss", result.stderr)

    def test_a_range_that_runs_into_the_next_function(self):
        self.assertEqual(self.stacks(on("pointer"), E, go("falls"), E),
                         {"pointer": 1, "pointer;falls": 16, "pointer;lands": 2})

    def faults(self, *trace):
        rows = self.table("faults", *trace)
        return [(row["fault"], row["name"], row["function"]) for row in rows]

    def test_a_fault_at_a_bad_target_keeps_its_callers(self):
        crash = Etm4.address(0) + Etm4.exception(INSTRUCTION_ABORT, 0)
        self.assertEqual(self.faults(on("pointer"), E, crash),
                         [("1", "Instruction Abort", name) for name in ("pointer", "0x0")])
        self.assertEqual([row[2] for row in self.faults(on("first"), E, E, E, crash)],
                         ["first", "middle", "0x0"])

    def test_a_fault_gains_the_callers_that_are_found_later(self):
        trace = (on("leaf"), stop(DATA_ABORT, "leaf", 4), on("leaf", 4), E, go("middle", 4), E,
                 go("second", 4), E)
        self.assertEqual([row[2] for row in self.faults(*trace)], ["second", "middle", "leaf"])

    def test_etm3_cancels_the_instruction_that_faults(self):
        program = self.link("thumb.elf", "thumbv7m-none-eabi", ".globl first\n.thumb_func\nfirst:\n"
                            "blx r0\n.thumb_func\nsecond:\nnop\nnop\n")
        start = bytes(5) + b"\x80\x08\x21" + (BASE + 1).to_bytes(4, "little") + b"\x84"
        trace = (start + long_branch(BASE + 2, True) + b"\x88"
                 + long_branch(0x80, True, bytes([0xA0 | 3 << 1, 1])))
        rows = self.rows("calls", "--table", "faults", *self.raw("etm3", trace), "--profile", "m",
                         "--elf", program)
        self.assertEqual([(row["name"], row["function"], int(row["address"])) for row in rows],
                         [("HardFault", "first", BASE + 2), ("HardFault", "second", BASE + 4)])

    def test_an_a32_handler_and_a_call_without_blx(self):
        program = self.link("arm.elf", "armv7a-none-eabi", ".globl first, second, handler\n"
                            "first: mov lr, pc\nbx r0\nb first\nsecond: mov pc, lr\n"
                            "handler: subs pc, lr, #4\n")
        trace = (bytes(5) + b"\x80\x08" + BASE.to_bytes(4, "little") + b"\x21"
                 + long_branch(BASE + 12, False) + long_branch(BASE + 16, False, bytes([IRQ << 1]))
                 + long_branch(BASE + 12, False) + long_branch(BASE + 8, False) + b"\x80")
        rows = self.rows("calls", "--table", "stacks", *self.raw("ptm", trace), "--elf", program)
        self.assertEqual({row["stack"]: row["self_instructions"] for row in rows},
                         {"first": "3", "first;second": "1", "first;second;handler": "1"})

    def test_a_found_frame_makes_a_recursion_of_the_earlier_ones(self):
        trace = on("recurse", 8), E, go("recurse", 8), E, go("recurse", 8), E
        row, = self.table("functions", *trace)
        self.assertEqual((row["calls"], row["instructions"]), ("0", "3"))

    def test_time_while_the_trace_is_off(self):
        before = on("first"), timestamp(100), E, E, stop(IRQ, "leaf", 4), timestamp(110)
        timed = {"column": "self_ns", "more": ["--timestamp-hz", 1_000_000_000]}
        same = self.stacks(*before, on("leaf", 4), E, timestamp(500), **timed)
        self.assertEqual(sum(same.values()), 400)
        other = self.stacks(*before, on("second"), E, timestamp(500), E, timestamp(507), **timed)
        self.assertEqual({stack: ns for stack, ns in other.items() if ns},
                         {"first;middle;leaf": 10, "second;middle": 7})

    def test_a_moment_and_a_time_range(self):
        trace = on("first"), timestamp(100), E, timestamp(110), E, timestamp(130), E, timestamp(170)
        clock = ["--timestamp-hz", 1_000_000_000]
        rows = self.table("at", *trace, more=[*clock, "--at", "0.000000120"])
        self.assertEqual([row["function"] for row in rows], ["first", "middle"])
        self.assertEqual(self.stacks(*trace, column="self_ns",
                                     more=[*clock, "--begin", "0.000000125"]),
                         {"first;middle": 5, "first;middle;leaf": 40})
        self.assertIn("has no time", self.unspool("calls", "--at", "1",
                                                  *self.arguments(*trace)).stderr)

    def test_folded_stacks_count_instructions_without_time(self):
        self.assertEqual(self.lines("calls", "--format", "folded",
                                    *self.arguments(on("first"), E, E, E)),
                         ["first;middle;leaf 3", "first 1", "first;middle 1"])

    def test_each_source_has_its_own_stack(self):
        capture = self.write("etb.bin", frames((1, Etm4.START + on("first") + E),
                                               (2, Etm4.START + on("second") + E + E), (1, E + E)))
        rows = self.rows("calls", "--table", "last", "--protocol", "etm4", "--framing", "aligned",
                         "--elf", self.program, capture)
        self.assertEqual([row["source"] + row["function"] for row in rows],
                         ["1first", "1middle", "1leaf", "2second", "2middle"])

    def test_the_timeline_has_the_calls(self):
        trace = on("first"), timestamp(100), E, timestamp(110), E, timestamp(130)
        self.unspool("convert", "--to", "chrome", "-o", self.scratch / "out.json",
                     *self.arguments(*trace), "--timestamp-hz", 1_000_000)
        events = json.loads((self.scratch / "out.json").read_text())["traceEvents"]
        self.assertEqual({event["name"]: event["dur"] for event in events if event["ph"] == "X"},
                         {"first": 30, "middle": 20})
        self.assertNotIn("cs:range", {event["name"] for event in events})

    def test_the_report_has_the_tree_without_time(self):
        self.unspool("report", "-o", self.scratch / "out.html",
                     *self.arguments(on("first"), E, E, E))
        page = (self.scratch / "out.html").read_text()
        self.assertRegex(page, r'"analysis":"calls","name":"tree".*\[2,"leaf",1,null,null,')

    def test_a_stack_is_bounded(self):
        depth = 50_000
        arguments = self.arguments(on("recurse"), (N + E) * depth, E, E,
                                   (go("recurse", 8) + E) * depth)
        result = self.unspool("calls", "--format", "json", *arguments)
        self.assertIn("grew past 4096 frames", result.stderr)
        row, = json.loads(result.stdout)["functions"]
        self.assertEqual((row["calls"], row["self_instructions"], row["instructions"]),
                         (depth, 3 * depth + 2, 3 * depth + 2))

    def test_the_text_of_stacks_is_bounded(self):
        """Each of the towers of calls has 1,000 frames, and 3.5 MB of paths."""
        towers = 12
        code = words(BLR) * towers
        trace = b"".join(Etm4.START + Etm4.TRACE_ON + Etm4.context(BASE + 4 * tower, thread=tower)
                         + (E + Etm4.address(BASE + 4 * tower)) * 1000 for tower in range(towers))
        result = self.unspool("calls", "--format", "folded", *self.raw("etm4", trace, code))
        self.assertIn("too many to list whole", result.stderr)
        self.assertLess(len(result.stdout), 33 << 20)
        self.assertEqual(sum(int(line.rsplit(" ", 1)[1]) for line in result.stdout.splitlines()),
                         towers * 1000)

    def test_a_frame_that_is_found_too_late_is_drawn_from_its_return(self):
        for calls, depth in ((10, "2"), (40_000, "1")):
            loop = (E + go("leaf") + E + go("looping", 4) + E) * calls
            rows = self.table("intervals", on("looping"), loop, E, go("leaf"), E,
                              go("looping", 4), N, E, go("second", 4), E)
            self.assertEqual({(row["function"], row["depth"]) for row in rows},
                             {("leaf", depth), ("looping", str(int(depth) - 1)), ("second", "0")})

    def test_only_the_latest_faults_are_kept(self):
        count = 20_000
        result = self.unspool("calls", "--table", "history", "--format", "csv", *self.arguments(
            (on("leaf") + stop(DATA_ABORT, "leaf", 8)) * count))
        self.assertRegex(result.stderr, r"the first \d+ faults are left out")
        self.assertIn(f"\n0,{count},1,", result.stdout)

    def test_the_latest_faults_keep_the_frames_that_are_found_after_them(self):
        depth, turns = 1000, 300
        turn = (stop(IRQ, "recurse") + on("leaf", thread=2) + stop(IRQ, "leaf", 4)
                + on("recurse", thread=1) + stop(DATA_ABORT, "recurse"))
        rows = self.table("faults", on("recurse", thread=1), (N + E) * depth, turn * turns)
        self.assertLessEqual(len(rows), 100_000)
        self.assertEqual([int(row["depth"]) for row in rows if row["fault"] == str(turns)],
                         list(range(depth + 1)))

    def test_intervals_do_not_pile_up(self):
        """Each turn puts a stack of 4,000 frames aside, and so ends all its calls."""
        depth, turns = 4000, 200
        turn = (stop(IRQ, "recurse") + on("leaf", thread=2) + stop(IRQ, "leaf", 4)
                + on("recurse", thread=1) + stop(IRQ, "recurse"))
        arguments = self.arguments(on("recurse", thread=1), (N + E) * depth, turn * turns)
        rows, peak = self.lines_and_peak("calls", "--table", "intervals", "--format", "csv",
                                         *arguments)
        self.assertGreater(rows, depth * turns)
        _, usual = self.lines_and_peak("calls", *arguments)
        self.assertLess(peak, usual + 48 * 1024)

    def test_a_long_history_is_refused(self):
        self.assert_refused("at most 10000", "calls", "--history", 10_001, *self.arguments())
