"""calls on instruction flow, held to the stacks that QEMU saw in tests/traces/firmware."""
import re
from collections import Counter

from coresight import paths
from coresight.captures import CaptureTest
from coresight.paths import FIRMWARE, Entry, Run

M_ENCODERS = (paths.Etm4Encoder, paths.Etm3Encoder)
PROGRAMS = [("meter", encoder) for encoder in M_ENCODERS] + [
    ("meter-a32", paths.Etm4Encoder), ("meter-a32", paths.Etm3Encoder),
    ("meter-a32", paths.PtmEncoder), ("meter-a64", paths.A64Encoder),
    ("meter-a64", paths.EteEncoder)]


def runs(path):
    return [step for step in path if isinstance(step, Run)]


def innermost(step):
    return step.stack.split(";")[-1]


def counted(rows, key, column):
    return {row[key]: int(row[column]) for row in rows if int(row[column])}


def stack_of(rows):
    assert [int(row["depth"]) for row in rows] == list(range(len(rows)))
    return ";".join(row["function"] for row in rows)


def source_line(text):
    lines = (FIRMWARE / "meter.c").read_text().splitlines()
    return str(1 + next(number for number, line in enumerate(lines) if text in line))


class TruePaths(CaptureTest):
    def encoded(self, name, encoder):
        path = paths.whole_blocks(paths.load(name))
        return path, encoder(path)

    def table(self, table, name, encoder, trace, *more):
        return self.rows("calls", "--table", table, *encoder.options, "--framing", "none",
                         "--profile", "m" if name == "meter" else "a", "--elf",
                         FIRMWARE / f"{name}.elf", self.write("trace.bin", trace), *more)

    def test_the_paths_have_what_they_are_for(self):
        path = paths.load("meter")
        stacks = {step.stack for step in runs(path)}
        for pattern in ("checksum;checksum", "measure;clamp$", "reject;long_jump",
                        "SysTick_Handler;UART_Handler", "^sensor_task.*PendSV", "store;HardFault"):
            self.assertTrue(any(re.search(pattern, stack) for stack in stacks), pattern)
        self.assertTrue(any(isinstance(step, Entry) and not step.address for step in path))
        self.assertEqual({run.thumb for run in runs(paths.load("meter-a32"))}, {False, True})

    def test_every_stack_has_its_instructions_and_calls(self):
        for name, encoder in PROGRAMS:
            with self.subTest(f"{name} {encoder.__name__}"):
                path, trace = self.encoded(name, encoder)
                rows = self.table("stacks", name, encoder, trace.bytes())
                self.assertEqual(counted(rows, "stack", "self_instructions"),
                                 Counter(run.stack for run in runs(path)))
                self.assertEqual(counted(rows, "stack", "calls"),
                                 Counter(step.stack for step in path
                                         if step != paths.RETURN and step.is_called))

    def test_a_function_counts_a_recursion_once(self):
        for name, encoder in PROGRAMS:
            with self.subTest(f"{name} {encoder.__name__}"):
                path, trace = self.encoded(name, encoder)
                rows = self.table("functions", name, encoder, trace.bytes())
                self.assertEqual(counted(rows, "function", "instructions"), Counter(
                    function for run in runs(path) for function in set(run.stack.split(";"))))
                self.assertEqual(counted(rows, "function", "self_instructions"),
                                 Counter(map(innermost, runs(path))))
                self.assertEqual({row["total_ns"] for row in rows}, {""})

    def test_cycles_and_time(self):
        path, trace = self.encoded("meter", paths.Etm4Encoder)
        cycles = Counter()
        for run in runs(path):
            cycles[run.stack] += paths.cycles_of(run)
        rows = self.table("stacks", "meter", trace, trace.bytes(), "--cpu-hz", 100_000_000)
        self.assertEqual(counted(rows, "stack", "self_cycles"), cycles)
        self.assertEqual(counted(rows, "stack", "self_ns"),
                         {stack: 10 * count for stack, count in cycles.items()})

    def test_the_intervals_nest_and_add_up(self):
        _, trace = self.encoded("meter", paths.Etm4Encoder)
        for first in (0, 7, 12):
            arguments = "meter", trace, trace.bytes(first), "--cpu-hz", 100_000_000
            sums, around = Counter(), []
            for row in reversed(self.table("intervals", *arguments)):
                begin, depth = int(row["begin"]), int(row["depth"])
                end = begin + int(row["duration_ns"])
                self.assertLessEqual(depth, len(around))
                around[depth:] = [(begin, end)]
                self.assertTrue(not depth or around[-2][0] <= begin <= end <= around[-2][1])
                sums[row["function"]] += int(row["self_ns"])
            self.assertEqual(+sums, counted(self.table("functions", *arguments), "function",
                                            "self_ns"))

    def assert_nothing_invented(self, rows, path):
        """Each instruction may lack outer frames, but has none that was not there."""
        true = Counter()
        for run in runs(path):
            functions = run.stack.split(";")
            true.update(";".join(functions[depth:]) for depth in range(len(functions)))
        found = counted(rows, "stack", "self_instructions")
        self.assertEqual([stack for stack, count in found.items() if count > true[stack]], [])
        self.assertEqual(sum(found.values()), len(runs(path)))

    def test_a_trace_may_begin_anywhere(self):
        for name, encoder in PROGRAMS:
            path, trace = self.encoded(name, encoder)
            for first, (at, _) in enumerate(trace.pieces):
                with self.subTest(f"{name} {encoder.__name__} from {path[at].stack}"):
                    rows = self.table("stacks", name, encoder, trace.bytes(first))
                    self.assert_nothing_invented(rows, path[at:])

    def test_an_overflow_may_come_anywhere(self):
        path, trace = self.encoded("meter", paths.Etm4Encoder)
        for lost in range(1, len(trace.pieces) - 2):
            with self.subTest(lost):
                damaged = trace.bytes(0, lost) + trace.OVERFLOW + trace.bytes(lost + 2)
                self.assert_nothing_invented(
                    self.table("stacks", "meter", trace, damaged),
                    path[:trace.pieces[lost][0]] + path[trace.pieces[lost + 2][0]:])

    def test_the_stack_at_the_fault_and_at_the_end(self):
        for encoder in M_ENCODERS:
            path, trace = self.encoded("meter", encoder)
            fault = self.table("faults", "meter", encoder, trace.bytes())
            self.assertEqual(stack_of(fault), path[-1].stack)
            self.assertEqual({(row["fault"], row["name"]) for row in fault}, {("1", "HardFault")})
            self.assertEqual([row["line"] for row in fault], [
                source_line("measure(channel);"), source_line("store(slots"),
                source_line("*slot = value")])
            self.assertEqual(int(fault[-1]["address"]), path[-1].address)
            self.assertEqual(stack_of(self.table("last", "meter", encoder, trace.bytes())),
                             path[-1].stack)

    def test_the_last_instructions(self):
        for encoder in M_ENCODERS:
            path, trace = self.encoded("meter", encoder)
            rows = self.table("history", "meter", encoder, trace.bytes(), "--history", 100)
            expected = [(run.address, innermost(run)) for run in runs(path)[-100:]]
            for fault in ("1", ""):
                own = [row for row in rows if row["fault"] == fault]
                self.assertEqual([(int(row["address"]), row["function"]) for row in own], expected)
                self.assertEqual([int(row["back"]) for row in own], list(range(100, 0, -1)))
            self.assertIn("SysTick", {row["after"] for row in rows})

    def test_the_stored_etb(self):
        ring, pointer = paths.crashed_etb()
        self.assertEqual((FIRMWARE / "etb.bin").read_bytes(), ring)
        arguments = ["calls", *paths.Etm4Encoder.options, "--profile", "m", "--write-pointer",
                     pointer, "--elf", FIRMWARE / "meter.elf", FIRMWARE / "etb.bin"]
        self.assertEqual(stack_of(self.rows(*arguments, "--table", "last")),
                         paths.load("meter")[-1].stack)

    def test_the_m_profile_has_only_t32(self):
        """Also where a packet has the form of an A32 address."""
        class WordAddresses(paths.Etm4Encoder):
            def address(self, value, thumb):
                return super().address(value, value % 4 != 0)

        for encoder in (*M_ENCODERS, WordAddresses):
            _, trace = self.encoded("meter", encoder)
            for more in ([], ["--packets"]):
                events = self.events(*encoder.options, "--framing", "none", "--profile", "m",
                                     *(more or ["--elf", FIRMWARE / "meter.elf"]),
                                     self.write("trace.bin", trace.bytes()))
                self.assertEqual({event.get("fields", {}).get("isa") for event in events},
                                 {None, "t32"})
