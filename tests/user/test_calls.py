"""The `calls` analysis."""
import random
from collections import Counter

from programs import SYSROOT, ProgramTest, address, seconds
from support import TRACES

TIMES = "function calls total_ns self_ns"
FAST = "lttng_ust_cyg_profile_fast:func_"


class Calls(ProgramTest):
    def functions(self, *options, columns=TIMES):
        return sorted(self.table("calls", "functions", columns, *options))

    def stacks(self):
        return sorted(self.lines("calls", "--format", "folded", "--sysroot", SYSROOT,
                                 self.written()))

    def at(self, time):
        return self.table("calls", "at", "tid function", "--at", seconds(time))

    def recursion(self):
        cpu = self.begin().dump(1).enter(100, "main").enter(110, "fib").call(120, 150, "fib")
        cpu.leave(170, "fib").call(180, 185, "clerk").leave(200, "main")
        return cpu

    def test_recorded_program_has_the_counts_of_its_source(self):
        rows = dict(self.table("calls", "functions", "function calls", trace=TRACES / "shop"))
        self.assertEqual(rows, {
            "main": 1, "clerk": 3, "take_order": 600, "grow_basket": 600, "discount": 600,
            "is_loyal": 600, "fib": 3372, "aligned_scratch": 201, "leak_receipt": 60,
            "leak_label": 30})

    def test_recursion_counts_once_in_the_total(self):
        self.recursion()
        self.assertEqual(self.functions(),
                         [("clerk", 1, 5, 5), ("fib", 2, 60, 60), ("main", 1, 100, 35)])

    def test_tree_and_folded_stacks(self):
        self.recursion()
        self.assertEqual(self.table("calls", "tree", "depth " + TIMES), [
            (0, "main", 1, 100, 35), (1, "fib", 1, 60, 30), (2, "fib", 1, 30, 30),
            (1, "clerk", 1, 5, 5)])
        self.assertEqual(self.stacks(),
                         ["main 35", "main;clerk 5", "main;fib 30", "main;fib;fib 30"])

    def test_stacks_at_a_time_include_its_events(self):
        self.recursion()
        self.cpu().call(115, 125, "clerk", vtid=2)
        self.assertEqual(self.at(99), [])
        self.assertEqual(self.at(100), [(1, "main")])
        self.assertEqual(self.at(120), [(1, "main"), (1, "fib"), (1, "fib"), (2, "clerk")])
        self.assertEqual(self.at(150), [(1, "main"), (1, "fib")])

    def test_a_time_past_the_range_is_refused(self):
        self.assert_refused("after the end of the time range", "calls", TRACES / "shop",
                            "--at", "+0.02", "--end", "+0.019")

    def test_time_range_keeps_the_frames_from_before(self):
        self.recursion()
        self.assertEqual(self.functions("--begin", seconds(115), "--end", seconds(160)),
                         [("fib", 1, 45, 45), ("main", 0, 45, 0)])

    def test_threads_and_filter(self):
        self.begin().dump(1).call(10, 20, "fib").call(30, 35, "fib", vtid=2)
        self.assertEqual(self.table("calls", "threads", "tid " + TIMES),
                         [(1, "fib", 1, 10, 10), (2, "fib", 1, 5, 5)])
        self.assertEqual(self.functions("--where", "vtid == 2"), [("fib", 1, 5, 5)])

    def test_open_frames_close_at_the_last_event_of_any_kind(self):
        self.begin().dump(1).enter(10, "main").enter(20, "fib").libc(50, "free")
        self.assertEqual(self.functions(), [("fib", 1, 30, 30), ("main", 1, 40, 10)])

    def test_fast_variant_and_an_exit_with_no_entry(self):
        cpu = self.begin().dump(1)
        self.trace.declare(FAST + "entry", addr="x64").declare(FAST + "exit")
        cpu.emit(5, FAST + "exit").emit(10, FAST + "entry", addr=address("fib"))
        cpu.emit(30, FAST + "exit").libc(99, "free")
        self.assertEqual(self.functions(), [("fib", 1, 20, 20)])
        self.assertIn("entry is not in the trace: 1", self.warnings("calls"))

    def test_longjmp_is_seen_at_an_exit(self):
        cpu = self.begin().dump(1).enter(10, "main").enter(20, "clerk").enter(30, "fib")
        cpu.leave(50, "main").call(60, 70, "fib")
        self.assertEqual(self.stacks(), ["fib 10", "main 10", "main;clerk 10", "main;clerk;fib 20"])
        self.assertIn("longjmp() or a loss: 2", self.warnings("calls"))

    def test_longjmp_is_seen_at_the_next_call(self):
        cpu = self.begin().dump(1).enter(10, "main").enter(20, "clerk", "main")
        cpu.enter(30, "fib", "clerk").enter(50, "take_order", "main").leave(55, "take_order")
        self.assertIn("main;take_order 5", self.stacks())

    def test_longjmp_within_a_recursion_is_seen_by_the_call_site(self):
        cpu = self.begin().dump(1).enter(10, "main").enter(20, "fib", "main")
        cpu.enter(30, "fib", "fib").enter(40, "fib", "fib")
        cpu.leave(50, "fib", call_site=address("main") + 8).call(60, 70, "clerk")
        self.assertIn(("fib", 3, 30, 30), self.functions())
        self.assertIn("main;clerk 10", self.stacks())

    def test_an_exit_from_another_call_site_still_ends_its_call(self):
        cpu = self.begin().dump(1).enter(10, "fib", "main").enter(20, "fib", "fib")
        cpu.leave(30, "fib", call_site=1).leave(50, "fib", call_site=1).libc(90, "free")
        self.assertEqual(self.functions(), [("fib", 2, 40, 40)])

    def test_inlined_functions_are_not_taken_for_a_longjmp(self):
        cpu = self.begin().dump(1).enter(10, "main").enter(20, "clerk", "main")
        cpu.enter(30, "take_order", "main").enter(40, "fib", "clerk").leave(45, "fib")
        self.assertIn("main;clerk;take_order;fib 5", self.stacks())

    def test_calls_across_a_gap_have_no_time(self):
        cpu = self.begin().dump(1).enter(10, "main").call(20, 30, "fib")
        cpu.enter(40, "clerk", "main").lose(7)
        cpu.leave(1000, "take_order").enter(1010, "fib", "main").leave(1015, "fib")
        cpu.leave(1100, "main")
        self.cpu().call(5, 2000, "grow_basket", vtid=2)
        self.assertEqual(self.functions(columns=TIMES + " untimed_calls"), [
            ("clerk", 1, 0, 0, 1), ("fib", 2, 15, 15, 0), ("grow_basket", 1, 1995, 1995, 0),
            ("main", 1, 0, 0, 1)])
        self.assertIn("main;fib 15", self.stacks())
        self.assertEqual(self.at(500), [(2, "grow_basket")])
        self.assertRegex(self.warnings("calls"), "7 events lost")

    def test_a_loss_at_the_very_end_does_not_hide_an_earlier_one(self):
        cpu = self.begin().dump(1).enter(10, "main").lose(7)
        cpu.libc(50, "free").libc(90, "free").lose(1)
        self.assertEqual(self.functions(columns=TIMES + " untimed_calls"), [("main", 1, 0, 0, 1)])
        self.assertEqual(self.at(90), [])
        self.assertIn("untimed_calls", self.unspool("calls", self.written()).stdout)

    def test_a_time_before_the_trace_is_pointed_out(self):
        self.begin().dump(5).call(10, 20, "fib")
        self.assertIn("before the first event", self.warnings("calls", "--at", seconds(2)))
        self.assertEqual(self.warnings("calls", "--at", seconds(12), "--begin", seconds(15)), "")
        self.assert_refused("needs --at TIME", "calls", "--table", "at", self.written())
        self.assert_refused("not --at", "calls", "--at", 1, "--format", "folded", self.written())

    def test_recursion_inside_an_untimed_call_counts(self):
        self.begin().dump(1).enter(10, "fib").call(20, 30, "fib").lose(1).leave(99, "fib")
        self.assertEqual(self.functions(), [("fib", 2, 10, 10)])

    def test_an_exit_lost_on_another_cpu_is_no_longjmp(self):
        self.begin().dump(1).enter(10, "main").enter(20, "fib").leave(90, "main")
        other = self.cpu()
        other.stream.end_packet()
        other.libc(30, "free", vtid=2).lose(1).libc(50, "free", vtid=2)
        self.assertIn(("fib", 0, 1), self.functions(columns="function total_ns untimed_calls"))
        self.assertNotIn("longjmp", self.warnings("calls"))

    def test_a_call_from_a_lost_frame_is_not_put_under_an_old_one(self):
        cpu = self.begin().dump(1).enter(10, "main").enter(20, "clerk").lose(3)
        cpu.enter(100, "fib", "take_order").leave(110, "fib").leave(120, "clerk")
        cpu.call(130, 133, "fib")
        self.assertLessEqual({"fib 10", "main;fib 3"}, set(self.stacks()))

    def test_limits_of_depth(self):
        cpu = self.begin().dump(1)
        for time in range(100_010):
            cpu.enter(10 + time, "fib")
        result = self.unspool("calls", "--table", "tree", "--format", "csv", self.written())
        self.assertRegex(result.stderr, "limit of 100000 frames(.|\n)*limit of 1024 levels")
        self.assertRegex(result.stdout, r"\n1024,\.\.\.,98976,")

    def test_without_threads_it_says_how_to_record(self):
        self.begin(contexts=("vpid",)).call(10, 20, "fib")
        self.assert_refused("add-context.*vtid", "calls", self.written(), status=1)

    def test_random_programs_agree_with_a_plain_count(self):
        generator = random.Random(5)
        cpus = [self.begin(), self.cpu(), self.cpu()]
        stacks = {tid: [] for tid in (1, 2, 3)}
        calls, total, own = Counter(), Counter(), Counter()
        for time in range(1, 3000):
            for stack in filter(None, stacks.values()):
                own[stack[-1]] += 1
                total.update(set(stack))
            tid = generator.choice(list(stacks))
            cpu, stack = generator.choice(cpus), stacks[tid]
            if stack and generator.random() < 0.52:
                cpu.leave(time, stack.pop(), vtid=tid)
            else:
                stack.append(generator.randrange(16, 24))
                calls[stack[-1]] += 1
                cpu.enter(time, stack[-1], vtid=tid)
        self.assertEqual(self.functions(),
                         sorted((hex(f), calls[f], total[f], own[f]) for f in calls))
