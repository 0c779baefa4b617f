"""`locks` on Linux: futex calls, and the events of LTTng's pthread wrapper."""
import re
import subprocess

from kernel_traces import ASLEEP, PREEMPTED, AnalysisTest, name_of
from support.ctf import Trace

WAIT, WAKE, LOCK_PI, UNLOCK_PI, WAIT_BITSET, LOCK_PI2, PRIVATE = 0, 1, 6, 7, 9, 13, 128
EAGAIN, ETIMEDOUT = -11, -110
LOCK, OTHER_LOCK = 0xAB00, 0xCD00
WAITS = "begin duration_ns tid address holder_tid"
INVERSIONS = "begin duration_ns tid holder_tid runner_tid"


class LockTest(AnalysisTest):
    call = "futex"

    def futex(self, time, op, val=0, address=LOCK, cpu=None):
        (cpu or self.cpu).enter(time, self.call, uaddr=address, op=op, val=val)

    def switch(self, time, to, state=ASLEEP, cpu=None):
        cpu = cpu or self.cpu
        prev, cpu.current = cpu.current, to
        priorities = getattr(self, "priorities", {})
        cpu.log(time, "sched_switch", prev_comm=name_of(prev), prev_tid=prev,
                prev_prio=priorities.get(prev, 20), prev_state=state, next_comm=name_of(to),
                next_tid=to, next_prio=priorities.get(to, 20))

    def release(self, time, waiter, address=LOCK, op=WAKE | PRIVATE, cpu=None):
        cpu = cpu or self.cpu
        self.futex(time, op, 1, address, cpu)
        if waiter:
            cpu.wake(time + 1, waiter)
        cpu.leave(time + 2, self.call, 1)

    def contend(self, at, op=WAIT | PRIVATE, val=2, ret=0, waiter=1, holder=2, address=LOCK):
        """The waiter's call lasts from at + 10 to at + 110."""
        self.switch(at, waiter)
        self.futex(at + 10, op, val, address)
        self.switch(at + 20, holder)
        self.release(at + 80, waiter, address)
        self.switch(at + 100, waiter)
        self.cpu.leave(at + 110, self.call, ret)
        self.switch(at + 120, 0)

    def waits(self, *options, **more):
        return self.table("locks", "intervals", WAITS, *options, **more)

    def others(self, *options, **more):
        return self.table("locks", "others", "tid reason waits total_ns", *options, **more)


class Futexes(LockTest):
    def test_a_wait_lasts_from_entry_to_exit_in_every_table(self):
        self.contend(1000)
        self.contend(2000, waiter=3)
        self.contend(3000, address=OTHER_LOCK)
        self.assertEqual(self.waits(), [(1010, 100, 1, "0xab00", 2), (2010, 100, 3, "0xab00", 2),
                                        (3010, 100, 1, "0xcd00", 2)])
        self.assertEqual(self.table("locks", "locks", "address waits total_ns max_ns waiters kind"),
                         [("0xab00", 2, 200, 100, 2, "mutex"), ("0xcd00", 1, 100, 100, 1, "mutex")])
        self.assertEqual(self.table("locks", "threads", "tid address waits holder"),
                         [(1, "0xab00", 1, "t2"), (1, "0xcd00", 1, "t2"), (3, "0xab00", 1, "t2")])
        self.assertEqual(self.warnings, "")

    def test_the_operation_and_the_value_tell_a_lock(self):
        calls = [(WAIT, 2), (LOCK_PI | PRIVATE, 0), (LOCK_PI2 | 256, 0),
                 (WAIT, 0), (WAIT_BITSET | PRIVATE | 256, 0), (WAIT_BITSET, 2)]
        for tid, (op, val) in enumerate(calls, 11):
            self.contend(tid * 1000, op, val, waiter=tid)
        self.assertEqual([row[2] for row in self.waits()], [11, 12, 13])
        self.assertEqual(self.others(), [(tid, "other futex", 1, 100) for tid in (14, 15, 16)])

    def test_a_32_bit_call_with_64_bit_time(self):
        self.call = "futex_time64"
        self.contend(1000)
        self.assertEqual(self.waits(), [(1010, 100, 1, "0xab00", 2)])

    def test_the_newer_calls_are_among_the_others(self):
        calls = {"futex_waitv": {"waiters": 0x7000, "nr_futexes": 2, "flags": 0},
                 "futex_wait": {"uaddr": LOCK, "val": 2, "mask": 1, "flags": 130}}
        for tid, (call, arguments) in enumerate(calls.items(), 1):
            self.switch(tid * 100, tid)
            self.cpu.enter(tid * 100 + 10, call, **arguments)
            self.switch(tid * 100 + 20, 0)
            self.switch(tid * 100 + 30, tid)
            self.cpu.leave(tid * 100 + 40 + tid, call, 2 - tid)
        self.assertEqual(self.table("locks", "others", "tid address reason total_ns"),
                         [(2, "0xab00", "other futex", 32), (1, None, "other futex", 31)])

    def test_with_no_contention_it_points_to_the_other_waits(self):
        self.contend(1000, WAIT_BITSET)
        self.assertRegex(self.unspool("locks", self.folder()).stderr, "--table others .*: 1\n")
        self.contend(2000)
        self.assertNotIn("others", self.unspool("locks", self.folder()).stderr)

    def test_a_call_that_did_not_sleep_is_no_wait(self):
        self.switch(0, 1)
        self.futex(10, WAIT, 2)
        self.cpu.leave(20, "futex", EAGAIN)
        self.futex(30, LOCK_PI)
        self.switch(40, 2, PREEMPTED)
        self.switch(50, 1)
        self.cpu.leave(60, "futex", 0)
        self.assertEqual(self.waits() + self.others(), [])

    def test_a_failed_wait_is_set_apart(self):
        self.contend(1000, ret=ETIMEDOUT)
        self.assertEqual(self.waits(), [])
        self.assertEqual(self.others(), [(1, "gave up", 1, 100)])

    def test_a_deadlock_is_named(self):
        self.switch(0, 1)
        self.futex(10, WAIT, 2)
        self.switch(20, 3)
        self.futex(30, WAIT_BITSET, 0, OTHER_LOCK)
        self.switch(510, 0)
        self.assertEqual(self.others(), [(1, "unfinished", 1, 500)])
        self.assertIn("had not ended, and are only in the table 'others': 1", self.warnings)

    def test_each_waiter_has_the_holder_that_woke_it(self):
        for time, tid in ((0, 1), (20, 2)):
            self.switch(time, tid)
            self.futex(time + 10, WAIT, 2)
        for time, holder, waiter in ((40, 3, 2), (60, 4, 1)):
            self.switch(time, holder)
            self.release(time + 10, waiter)
        for time, tid in ((80, 1), (100, 2)):
            self.switch(time, tid)
            self.cpu.leave(time + 10, "futex")
        self.assertEqual([row[2::2] for row in self.waits()], [(1, 4), (2, 3)])

    def test_without_wakeups_only_a_sole_releaser_is_the_holder(self):
        for at, releasers in ((0, (2, 2)), (1000, (2, 3))):
            self.switch(at, 1)
            self.futex(at + 10, WAIT, 2)
            for step, tid in enumerate(releasers):
                self.switch(at + 20 + 20 * step, tid)
                self.release(at + 30 + 20 * step, None)
            self.switch(at + 100, 1)
            self.cpu.leave(at + 110, "futex")
            self.switch(at + 120, 0)
        self.assertEqual([row[4] for row in self.waits()], [2, None])

    def test_a_thread_under_the_waking_interrupt_is_not_the_holder(self):
        other = self.kernel.cpu()
        self.switch(0, 1)
        self.switch(1, 2, cpu=other)
        self.futex(10, WAIT | PRIVATE, 2)
        self.switch(20, 9)
        self.release(30, None, cpu=other)
        self.release(40, 1, OTHER_LOCK)
        self.switch(50, 1)
        self.cpu.leave(60, "futex")
        self.assertEqual(self.waits(), [(10, 50, 1, "0xab00", 2)])

    def test_a_shared_lock_may_have_another_address_in_its_holder(self):
        self.switch(0, 1)
        self.futex(10, WAIT, 2)
        self.switch(20, 2)
        self.release(30, 1, OTHER_LOCK, WAKE)
        self.switch(50, 1)
        self.cpu.leave(60, "futex")
        self.assertEqual(self.waits(), [(10, 50, 1, "0xab00", 2)])

    def test_without_switches_the_result_tells_a_sleep(self):
        self.start({"tid": "s32"})
        for time, op, ret in ((10, WAIT, EAGAIN), (30, LOCK_PI, 0), (50, WAIT, 0)):
            self.cpu.log(time, "syscall_entry_futex", {"tid": 1}, uaddr=LOCK, op=op, val=2)
            self.cpu.log(time + 10, "syscall_exit_futex", {"tid": 1}, ret=ret)
        self.assertEqual(self.waits(), [(50, 10, 1, "0xab00", None)])
        self.table("locks", "inversions", INVERSIONS)
        self.assertRegex(self.warnings, r"an inversion would not show.*: 1; record with")

    def test_one_address_is_another_lock_in_another_process_or_program(self):
        self.switch(0, 7)
        self.cpu.fork(1, 1).fork(2, 3).fork(3, 4, child_pid=3)
        for at, waiter in ((1000, 1), (2000, 3), (3000, 4)):
            self.contend(at, waiter=waiter)
        self.cpu.log(4000, "sched_process_exec", filename="/bin/next", tid=1, old_tid=1)
        self.contend(5000)
        self.assertEqual(self.table("locks", "locks", "pid waits"), [(3, 2), (1, 1), (1, 1)])

    def test_waits_from_before_the_state_dump_join_their_process(self):
        self.contend(1000)
        self.contend(2000, waiter=3)
        self.contend(3000, waiter=4)
        self.contend(4000, waiter=5)
        for tid in (1, 3):
            self.cpu.log(5000, "lttng_statedump_process_state", tid=tid, pid=1, name="", status=5)
        self.contend(6000)
        self.assertEqual(self.table("locks", "locks", "pid waits waiters"),
                         [(1, 3, 2), (None, 2, 2)])
        self.assertEqual(self.table("locks", "threads", "tid waits"),
                         [(1, 2), (3, 1), (4, 1), (5, 1)])

    def test_a_wait_across_a_gap_is_left_out(self):
        self.switch(0, 1)
        self.futex(10, WAIT, 2)
        self.switch(20, 2)
        self.cpu.lose(5)
        self.switch(100, 1)
        self.cpu.leave(110, "futex").end_packet()
        self.contend(1000)
        self.assertEqual(self.waits(), [(1010, 100, 1, "0xab00", 2)])
        self.assertEqual(self.others(), [])
        self.assertIn("waits that span a gap are left out", self.warnings)

    def test_a_wait_counts_whole_where_it_ends_and_goes_by_its_waiter(self):
        self.contend(1000)
        self.contend(2000, waiter=3)
        self.assertEqual(self.waits(begin=1050, end=2050), [(1010, 100, 1, "0xab00", 2)])
        self.assertEqual(self.waits("--tid", 3), [(2010, 100, 3, "0xab00", 2)])
        self.assertEqual(self.table("locks", "locks", "waits", "--comm", "t3"), [(1,)])

    def test_rows_past_the_limit_are_summed(self):
        self.start({"tid": "s32"})
        for i in range(50003):
            self.cpu.log(2 * i, "syscall_entry_futex", {"tid": 1}, uaddr=8 * i, op=WAIT, val=2)
            self.cpu.log(2 * i + 1, "syscall_exit_futex", {"tid": 1}, ret=0)
        self.assertEqual(self.table("locks", "locks", "address waits", "--top", 1), [(None, 3)])
        self.assertIn("past 50000 pairs", self.warnings)

    def test_info_and_sql_know_it(self):
        self.contend(1000)
        self.assertRegex(self.unspool("info", self.folder()).stdout, r"Analyses .*\blocks\b")
        query = "SELECT holder_tid FROM locks_intervals WHERE address = '0xab00'"
        self.assertEqual(self.rows("sql", query, self.folder()), [{"holder_tid": "2"}])

    def test_other_calls_do_not_serve_it(self):
        self.cpu.switch(0, 1).call("read")
        self.assert_refused("needs futex calls.*--syscall futex", "locks", self.folder(), status=1)


class Inversions(LockTest):
    def invert(self, high=-31, mid=-21, low=-11, state=PREEMPTED):
        """Thread 1 waits for 3, and 2 runs from 100 to 400 and from 500 to 550."""
        self.priorities = {1: high, 2: mid, 3: low}
        self.switch(0, 1)
        self.futex(10, WAIT, 2)
        self.switch(20, 3)
        for begin, end in ((100, 400), (500, 550)):
            self.switch(begin, 2, state)
            self.switch(end, 3)
        self.finish(600)
        return self.table("locks", "inversions", INVERSIONS)

    def finish(self, time, cpu=None):
        self.release(time, 1, cpu=cpu)
        self.switch(time + 10, 1, PREEMPTED, cpu)
        (cpu or self.cpu).leave(time + 20, "futex")

    def test_the_runner_s_time_adds_up(self):
        self.assertEqual(self.invert(), [(100, 350, 1, 3, 2)])

    def test_the_waiter_is_real_time_and_the_runner_between(self):
        for high, mid, low, found in ((-1, 10, 20, 1), (0, 10, 20, 0), (-31, -31, -11, 0),
                                      (-31, -41, -11, 0), (-31, -11, -11, 0)):
            with self.subTest((high, mid, low)):
                self.start()
                self.assertEqual(len(self.invert(high, mid, low)), found)

    def test_a_sleeping_holder_is_not_kept_off(self):
        self.assertEqual(self.invert(state=ASLEEP), [])

    def test_it_ends_when_the_holder_moves_to_another_cpu(self):
        self.priorities = {1: -31, 2: -21, 3: -11, 4: -21}
        other = self.kernel.cpu()
        self.switch(0, 1)
        self.switch(1, 4, cpu=other)
        self.futex(10, WAIT, 2)
        self.switch(20, 3)
        self.switch(100, 2, PREEMPTED)
        self.switch(300, 3, cpu=other)
        self.finish(600, other)
        self.assertEqual(self.table("locks", "inversions", INVERSIONS), [(100, 200, 1, 3, 2)])

    def test_it_ends_when_the_holder_inherits_a_priority(self):
        self.priorities = {1: -31, 2: -21, 3: -11}
        self.switch(0, 1)
        self.futex(10, WAIT, 2)
        self.switch(20, 3)
        self.switch(100, 2, PREEMPTED)
        self.cpu.log(250, "sched_pi_setprio", comm="t3", tid=3, oldprio=-11, newprio=-31)
        self.priorities[3] = -31
        self.switch(300, 3, PREEMPTED)
        self.finish(600)
        self.assertEqual(self.table("locks", "inversions", INVERSIONS), [(100, 150, 1, 3, 2)])

    def test_of_a_very_long_wait_only_the_end_is_searched(self):
        priorities = {1: 10, 2: 20, 3: 30}

        def switch(prev, state, to):
            return prev, (f"sched_switch: prev_comm=t prev_pid={prev} prev_prio={priorities[prev]} "
                          f"prev_state={state} ==> next_comm=t next_pid={to} "
                          f"next_prio={priorities[to]}")

        events = [switch(3, "R", 1), (1, "sys_futex(uaddr: 8, op: 0, val: 2)"), switch(1, "S", 3),
                  *[switch(3, "R", 2), switch(2, "R", 3)] * 132000,
                  (3, "sys_futex(uaddr: 8, op: 1, val: 1)"), switch(3, "R", 1),
                  (1, "sys_futex -> 0x0")]
        path = self.scratch / "trace.txt"
        path.write_text("# tracer: nop\n" + "".join(f"t-{tid} [000] ..... 1.{time:06}: {text}\n"
                                                    for time, (tid, text) in enumerate(events)))
        [(duration,)] = self.table("locks", "inversions", "duration_ns", traces=[path])
        self.assertIn(duration // 1000, range(65536, 132000))
        self.assertIn("only their ends were searched for inversions: 1", self.warnings)


PROGRAM = """
struct { long count; long lock; } table;
long alone;
void worker(void) { __asm__(".skip 64"); }
void _start(void) {}
"""


class Wrapped(LockTest):
    def setUp(self):
        super().setUp()
        self.user = Trace({"domain": "ust", "hostname": "box", "tracer_name": "lttng-ust"},
                          {"vpid": "s32", "vtid": "s32", "ip": "x64"})
        self.user.declare("lttng_ust_pthread:pthread_mutex_lock_req", mutex="x64")
        for name in ("lock_acq", "trylock", "unlock"):
            self.user.declare(f"lttng_ust_pthread:pthread_mutex_{name}", mutex="x64", status="s32")
        self.user.declare("lttng_ust_cyg_profile:func_entry", addr="x64", call_site="x64")
        self.user.declare("lttng_ust_statedump:bin_info", baddr="x64", memsz="u64", path="string")
        self.stream = self.user.stream()

    def tell(self, *steps, mutex=LOCK, **values):
        for time, tid, name in steps:
            self.stream.emit(time, f"lttng_ust_pthread:pthread_mutex_{name}", vpid=1, vtid=tid,
                             mutex=mutex, **values)

    def folder(self):
        self.user.write(self.scratch / "trace" / "ust")
        if self.kernel.classes:
            self.kernel.write(self.scratch / "trace" / "kernel")
        return self.scratch / "trace"

    def program(self):
        """Gives the addresses of its symbols."""
        self.binary = self.scratch / "program"
        subprocess.run(["cc", "-xc", "-", "-nostdlib", "-shared", "-fPIC", "-o", self.binary],
                       input=PROGRAM, text=True, check=True)
        listing = subprocess.check_output(["nm", self.binary], text=True)
        return {name: 0x70000000 + int(at, 16)
                for at, name in re.findall(r"^(\w+) \w (\w+)$", listing, re.M)}

    def test_a_request_waits_if_another_thread_had_the_mutex(self):
        self.tell((10, 2, "lock_req"), (11, 2, "lock_acq"), (20, 1, "lock_req"), (50, 2, "unlock"),
                  (60, 1, "lock_acq"), (70, 1, "unlock"), (80, 2, "lock_req"), (81, 2, "lock_acq"))
        self.assertEqual(self.waits(), [(20, 40, 1, "0xab00", 2)])

    def test_a_release_may_be_told_late(self):
        self.tell((10, 2, "trylock"), (20, 1, "lock_req"), (50020, 1, "lock_acq"),
                  (50030, 2, "unlock"))
        self.assertEqual(self.waits(), [(20, 50000, 1, "0xab00", 2)])

    def test_a_condition_variable_frees_the_mutex_unseen(self):
        self.tell((10, 2, "lock_acq"), (20, 1, "lock_req"), (900, 1, "lock_acq"))
        self.assertEqual(self.waits(), [])

    def test_a_failed_try_takes_nothing(self):
        self.tell((10, 2, "trylock"), status=16)
        self.tell((20, 1, "lock_req"), (50020, 1, "lock_acq"))
        self.assertEqual(self.waits(), [])

    def test_switches_tell_whether_it_slept(self):
        self.switch(0, 1)
        self.switch(30, 3, PREEMPTED)
        self.switch(50000, 1)
        self.tell((10, 2, "lock_acq"), (20, 1, "lock_req"), (50020, 1, "lock_acq"))
        self.assertEqual(self.waits(), [])

    def test_beside_futex_calls_it_counts_once_and_names_any_mutex(self):
        self.contend(1000, val=0x80000002)
        self.tell((900, 2, "lock_acq"), (1005, 1, "lock_req"), (1090, 2, "unlock"),
                  (1115, 1, "lock_acq"))
        self.assertEqual(self.waits(), [(1010, 100, 1, "0xab00", 2)])

    def test_the_binary_names_the_lock_and_the_caller(self):
        at = self.program()
        self.stream.emit(1, "lttng_ust_statedump:bin_info", vpid=1, vtid=1, baddr=0x70000000,
                         memsz=0x100000, path=str(self.binary))
        for time, mutex in ((100, at["table"] + 8), (200, at["alone"]), (300, LOCK)):
            self.tell((time, 2, "lock_acq"), (time + 1, 1, "lock_req"), (time + 2, 2, "unlock"),
                      (time + 3, 1, "lock_acq"), mutex=mutex, ip=at["worker"] + 16)
        self.assertEqual(self.table("locks", "intervals", "symbol function"),
                         [("table+0x8", "worker"), ("alone", "worker"), (None, "worker")])
        names = {row["name"] for row in self.rows("compare", "locks", self.folder(), self.folder())}
        self.assertEqual(names, {"table+0x8", "alone", "worker"})

    def test_the_open_function_and_a_given_binary(self):
        at = self.program()
        self.stream.emit(1, "lttng_ust_cyg_profile:func_entry", vpid=1, vtid=1, addr=at["worker"])
        self.contend(1000, address=at["alone"])
        self.assertEqual(
            self.table("locks", "locks", "symbol function", "--elf", f"{self.binary}@0x70000000"),
            [("alone", "worker")])
