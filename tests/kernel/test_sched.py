"""`sched`: waits, sleeps, wakers and chains."""
from kernel_traces import BLOCKED, PREEMPTED, AnalysisTest, seconds


class Waits(AnalysisTest):
    def threads(self, columns, **range_):
        return self.table("sched", "threads", columns, **range_)

    def test_waits_begin_at_a_wakeup_or_a_preemption(self):
        self.cpu.switch(0, 1).wake(10, 2, "sched_wakeup_new").switch(15, 2, PREEMPTED)
        self.cpu.switch(45, 1, BLOCKED).wake(50, 2).wake(52, 2).switch(58, 2).switch(70, 0)
        self.assertEqual(self.threads("tid wait_ns max_wait_ns waits asleep_ns blocked_ns"),
                         [(1, 30, 30, 1, 12, 0), (2, 13, 8, 2, 0, 5)])

    def test_a_kernel_worker_keeps_its_name_without_its_queue(self):
        self.start({"tid": "s32", "procname": "string"})
        self.cpu.switch(0, 7, name="kworker/0:0")
        self.cpu.log(5, "sched_wakeup", {"tid": 7, "procname": "kworker/0:0-eve"}, comm="t2", tid=2)
        self.cpu.switch(9, 2, PREEMPTED, prev_name="kworker/0:0").switch(12, 7, name="kworker/0:0")
        self.cpu.end_packet()
        self.cpu.log(15, "sched_wakeup", {"tid": 7, "procname": "kworker/0:0-eve"}, comm="", tid=2)
        self.assertEqual(self.table("sched", "waits", "comm"), [("t2",), ("kworker/0:0",)])

    def test_waking_a_running_thread_begins_nothing(self):
        self.cpu.switch(0, 1).wake(5, 1).switch(10, 0).wake(30, 1).switch(32, 1)
        self.assertEqual(self.threads("tid wait_ns asleep_ns"), [(1, 2, 20)])

    def test_waking_counts_only_without_wakeups(self):
        self.cpu.switch(0, 1).switch(5, 0).wake(10, 1, "sched_waking").switch(30, 1)
        self.assertEqual(self.threads("wait_ns asleep_ns"), [(20, 5)])
        self.start()
        self.cpu.switch(0, 1).switch(5, 0).wake(10, 1, "sched_waking").wake(26, 1).switch(30, 1)
        self.assertEqual(self.threads("wait_ns asleep_ns"), [(4, 21)])

    def test_a_trace_with_no_wakeups_says_so(self):
        self.cpu.switch(0, 1).switch(5, 2, PREEMPTED).switch(9, 1)
        self.assertEqual(self.threads("tid wait_ns")[0], (1, 4))
        self.assertIn("lttng enable-event --kernel 'sched_wak*'", self.warnings)

    def test_a_wait_across_a_gap_is_dropped(self):
        self.cpu.switch(0, 1).wake(10, 2).wake(11, 3).wake(90, 3).switch(100, 2).switch(110, 3)
        self.kernel.cpu().log(20, "other").lose(1).log(80, "other")
        self.assertEqual(self.threads("tid wait_ns")[:2], [(3, 20), (1, 0)])

    def test_a_thread_that_only_sleeps_has_a_row(self):
        self.cpu.log(10, "lttng_statedump_process_state", tid=7, pid=7, name="cron", status=5)
        self.cpu.switch(20, 1).switch(60, 0)
        self.assertIn((7, 0, 50), self.threads("tid wait_ns asleep_ns"))

    def test_a_time_range_cuts_waits_and_sleeps(self):
        self.cpu.switch(0, 1).wake(10, 2).switch(100, 2).wake(200, 1).switch(201, 1)
        self.assertEqual(self.threads("tid wait_ns asleep_ns", begin=20, end=50)[0], (2, 30, 0))
        self.assertIn((1, 0, 50), self.threads("tid wait_ns asleep_ns", begin=90, end=150))

    def test_prev_state_is_read_for_the_kernel_and_the_tracer(self):
        perf = {"tracer_name": "perf", "kernel_release": None}
        for env, states in (
            ({}, {0: "R", 1: "S", 2: "D", 64: "S", 128: "S", 256: "R"}),
            ({"kernel_release": "3.2.0-4"}, {130: "D", 512: "R"}),
            ({"kernel_release": "3.10.1"}, {512: "S", 1024: "R"}),
            ({"kernel_release": "4.4.3-1-ARCH"}, {1026: "S", 2048: "R"}),
            ({"kernel_release": "4.15.0", "tracer_minor": 10, "tracer_patchlevel": 8},
             {258: "D", 1026: "S", 4096: "R"}),
            ({**perf, "release": "4.14.2"}, {2: "D", 3: "S", 4096: "R"}),
            ({**perf, "release": "4.16.0"}, {1: "R", 2: "S", 4: "D", 256: "R"}),
            ({"kernel_release": None}, {1: "S", 2: "D", 256: "R", 2048: "R"}),
        ):
            with self.subTest(env=env):
                self.start(**env)
                for tid, state in enumerate(states, 1):
                    self.cpu.switch(100 * tid, 99, state, prev=tid).switch(100 * tid + 10, tid)
                rows = {tid: "RSD"[times.index(10)] for tid, *times
                        in self.threads("tid wait_ns asleep_ns blocked_ns") if tid != 99}
                self.assertEqual(rows, dict(enumerate(states.values(), 1)))

    def test_perf_on_linux_4_15_to_4_19(self):
        perf = {"tracer_name": "perf", "kernel_release": None, "release": "4.18.0"}
        self.start(**perf)
        self.cpu.switch(10, 2, PREEMPTED, prev=1, prev_name="kworker/0:1").wake(90, 1)
        self.cpu.switch(95, 1, 2)
        self.assertIn((1, 5, 80), self.threads("tid wait_ns asleep_ns"))
        self.start(**perf)  # with the fix, on a machine that is never idle
        self.cpu.switch(10, 1, 0, prev=2).switch(20, 2, 1).wake(90, 1).switch(95, 1, 0)
        self.assertIn((1, 5, 70), self.threads("tid wait_ns asleep_ns"))

    def test_migrations_boosts_and_iowait(self):
        self.cpu.switch(0, 1).switch(5, 0)
        self.kernel.cpu().switch(10, 1).switch(15, 0)
        self.assertEqual(self.threads("migrations boosts iowait_ns"), [(1, None, None)])
        for origin, destination in ((0, 1), (1, 1), (1, 0)):
            self.cpu.log(20, "sched_migrate_task", tid=1, orig_cpu=origin, dest_cpu=destination)
        for old, new in ((20, -50), (-50, 20)):
            self.cpu.log(30, "sched_pi_setprio", tid=1, oldprio=old, newprio=new)
        self.cpu.log(40, "sched_stat_iowait", tid=1, delay=9)
        self.assertEqual(self.threads("migrations boosts iowait_ns"), [(2, 1, 9)])

    def test_the_kernels_accounting_serves_without_switches(self):
        for kind, delay in (("wait", 3), ("wait", 5), ("sleep", 70), ("blocked", 20)):
            self.cpu.log(100, f"sched_stat_{kind}", comm="t1", tid=1, delay=delay)
        self.assertEqual(self.threads("wait_ns max_wait_ns asleep_ns blocked_ns"), [(8, 5, 70, 20)])


class Blame(AnalysisTest):
    def waits(self):
        return self.table("sched", "waits", "begin wait_ns tid waker_tid waker cpu holder_tid")

    def test_the_waker_and_the_holder(self):
        other = self.kernel.cpu().switch(0, 7).wake(10, 2, "sched_waking")
        self.cpu.switch(0, 1).wake(12, 2).switch(20, 3).switch(90, 4).switch(100, 2)
        other.switch(200, 0)
        self.assertEqual(self.waits(), [(12, 88, 2, 7, "t7", 0, 3)])

    def test_an_interrupt_is_not_the_thread_that_it_interrupts(self):
        self.cpu.switch(0, 1).log(1, "irq_softirq_entry", vec=3).log(2, "irq_softirq_exit", vec=3)
        self.cpu.log(9, "irq_softirq_entry", vec=3).wake(10, 2).log(11, "irq_softirq_exit", vec=3)
        self.cpu.switch(20, 2).enter(21, "nanosleep").switch(22, 3).wake(30, 2).switch(35, 2)
        self.cpu.switch(40, 0).wake(50, 3).switch(51, 3)
        self.assertEqual([row[2:5] for row in self.waits()],
                         [(2, None, "[softirq NET_RX]"), (2, None, "[timer]"),
                          (3, None, "[interrupt]")])

    def test_a_chain_follows_the_wakers_back(self):
        self.cpu.switch(0, 3).enter(1, "read").switch(2, 2, BLOCKED).enter(3, "recvmsg")
        self.cpu.switch(4, 1).enter(5, "futex").switch(6, 0)
        self.cpu.wake(100, 3).switch(101, 3).leave(102, "read").wake(110, 2).switch(112, 2)
        self.cpu.leave(113, "recvmsg").wake(120, 1).switch(123, 1).leave(124, "futex")
        self.cpu.wake(125, 2).switch(130, 2).wake(140, 1).switch(141, 1)
        columns = "depth tid state syscall asleep_ns wait_ns waker"
        self.assertEqual(self.table("sched", "chain", columns, "--chain", 1),
                         [(0, 1, "asleep", "futex", 114, 3, "t2"),
                          (1, 2, "asleep", "recvmsg", 106, 2, "t3"),
                          (2, 3, "blocked", "read", 98, 1, "[interrupt]")])
        self.assertEqual(self.table("sched", "chain", "tid asleep_ns waker", "--chain", 1,
                                    "--at", seconds(135)), [(1, 10, "t2")])
        self.assertEqual(self.table("sched", "chain", "tid", "--chain", 42), [])
        self.assertIn("thread 42 has no complete wait", self.warnings)
