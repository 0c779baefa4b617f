"""`cpu`, and through it the tracker of threads, processes, CPUs and gaps."""
from kernel_traces import ASLEEP, PREEMPTED, RUNNING, ZOMBIE, AnalysisTest, Kernel


class CpuTime(AnalysisTest):
    def threads(self, columns="tid cpu_ns", *options, **range_):
        return self.table("cpu", "threads", columns, *options, **range_)

    def test_time_between_switches(self):
        self.cpu.switch(100, 1, prev=9).switch(130, 2, PREEMPTED).switch(140, 0).switch(200, 1)
        self.cpu.switch(205, 3).log(900, "other")
        self.assertEqual(self.threads("tid comm cpu_ns switches_in voluntary involuntary"),
                         [(1, "t1", 35, 2, 1, 1), (2, "t2", 10, 1, 1, 0), (3, "t3", 0, 1, 0, 0),
                          (9, "t9", 0, 0, 1, 0)])
        self.assertEqual(self.table("cpu", "cpus", "cpu busy_ns idle_ns unknown_ns switches"),
                         [(0, 45, 60, 695, 5)])

    def test_the_last_name_counts(self):
        self.cpu.switch(10, 1, name="sh").switch(20, 0, prev_name="make")
        self.assertEqual(self.threads("comm"), [("make",)])

    def test_a_run_that_another_thread_ends_is_dropped(self):
        self.cpu.switch(10, 1).switch(50, 3, prev=2).switch(55, 0)
        self.assertEqual(self.threads(), [(3, 5), (1, 0), (2, 0)])

    def test_a_reused_id_gets_a_new_row(self):
        self.cpu.switch(10, 5).exit(15).switch(20, 1, ZOMBIE).fork(25, 5).switch(30, 5)
        self.cpu.exit(31).switch(33, 0, ZOMBIE).lose(1).switch(40, 5).switch(41, 0)
        self.assertEqual(self.threads(), [(1, 10), (5, 10), (5, 3), (5, 1)])
        self.start()  # with no forks recorded
        self.cpu.switch(10, 5).switch(20, 0, ZOMBIE).switch(40, 5).switch(41, 0)
        self.assertEqual(self.threads(), [(5, 10), (5, 1)])

    def test_a_zombie_that_runs_once_more_keeps_its_row(self):
        self.cpu.switch(1, 1).fork(2, 5).switch(10, 5).exit(15).switch(20, 0, ZOMBIE)
        self.cpu.wake(27, 5).switch(30, 5).switch(33, 0, ZOMBIE)
        self.assertEqual(self.threads(), [(5, 13), (1, 9)])
        self.assertEqual(self.table("sched", "threads", "tid wait_ns"), [(5, 3), (1, 0)])

    def test_the_last_switch_of_an_exiting_thread_is_voluntary(self):
        self.cpu.switch(10, 5).exit(15).switch(20, 1, PREEMPTED).switch(30, 5)
        self.cpu.switch(40, 0, RUNNING)
        self.assertIn((5, 1, 1), self.threads("tid voluntary involuntary"))

    def test_processes_follow_the_state_dump_and_forks(self):
        for tid in (1, 2):
            self.cpu.log(tid, "lttng_statedump_process_state", tid=tid, pid=1, name=f"t{tid}")
        self.cpu.switch(10, 1).fork(11, 3, child_pid=1).fork(12, 4).switch(20, 2).switch(40, 3)
        self.cpu.switch(70, 4).switch(75, 0)
        self.assertEqual(self.table("cpu", "processes", "pid comm cpu_ns threads"),
                         [(1, "t1", 60, 3), (4, "t4", 5, 1)])

    def test_a_thread_that_execs_takes_the_leaders_id(self):
        self.cpu.switch(10, 2).log(30, "sched_process_exec", filename="/bin/ls", tid=1, old_tid=2)
        self.cpu.switch(35, 0, prev=1, prev_name="ls")
        self.assertEqual(self.threads("tid comm cpu_ns"), [(2, "t2", 20), (1, "ls", 5)])

    def test_time_across_a_gap_is_charged_to_nobody(self):
        self.cpu.switch(10, 1).switch(20, 2).log(25, "other").lose(7, end=60)
        self.cpu.log(70, "other").switch(100, 1).switch(103, 0)
        self.kernel.cpu().switch(10, 3).switch(90, 0)
        self.assertEqual(self.threads(), [(3, 80), (1, 13), (2, 0)])
        self.assertRegex(self.warnings, r"7 events lost in 1 gap between 0\.000000025 and "
                                        r"0\.000000070; CPU time")
        self.assertEqual(self.table("cpu", "gaps", "begin end lost_events cpu"), [(25, 70, 7, 0)])

    def test_lost_packets_are_a_gap(self):
        self.cpu.switch(10, 1).switch(20, 2).end_packet()
        self.cpu.switch(100, 1).switch(103, 0).end_packet(lost_packets=2)
        self.assertEqual(self.threads(), [(1, 13), (2, 0)])
        self.assertEqual(self.table("cpu", "gaps", "begin end lost_packets"), [(20, 100, 2)])

    def test_each_loss_goes_with_its_own_gap(self):
        self.cpu.switch(10, 1).switch(20, 2).lose(3)
        self.cpu.switch(40, 1).lose(4).switch(50, 0).end_packet()
        self.assertEqual(self.table("cpu", "gaps", "begin lost_events"), [(20, 3), (40, 4)])

    def test_a_packet_that_reports_both_kinds_of_loss(self):
        self.cpu.switch(10, 1).end_packet().switch(40, 2).switch(45, 1)
        self.cpu.end_packet(discarded=3, lost_packets=1).switch(50, 0)
        self.assertEqual(self.table("cpu", "gaps", "begin lost_events lost_packets"),
                         [(10, None, 1), (45, 3, None)])

    def test_a_gap_before_the_range_is_told_apart(self):
        self.cpu.switch(10, 1).switch(20, 2).lose(3)
        self.cpu.switch(40, 1).switch(60, 2).lose(4).switch(90, 0)
        self.assertEqual(self.table("cpu", "gaps", "begin lost_events", begin=50), [(60, 4)])
        self.assertRegex(self.warnings, "3 events lost in 1 gap .* before the time range.*\n"
                                        ".*4 events lost in 1 gap .* charged to nobody")

    def test_a_range_after_the_trace_is_pointed_out(self):
        self.cpu.switch(10, 1).switch(20, 0)
        self.assertEqual(self.table("cpu", "threads", "tid", begin=21), [])
        self.assertIn("time range begins after the last event", self.warnings)

    def test_a_gap_after_the_range_spares_the_runs_before_it(self):
        self.cpu.switch(10, 1).switch(50, 2).lose(1).switch(90, 0)
        self.assertEqual(self.threads(end=30), [(1, 20)])
        self.assertEqual(self.warnings, "")

    def test_a_time_range_cuts_the_runs(self):
        self.cpu.switch(10, 1).switch(50, 2).end_packet().switch(90, 0).log(200, "other")
        self.assertEqual(self.threads("tid cpu_ns switches_in", begin=30, end=60),
                         [(1, 20, 0), (2, 10, 1)])
        self.assertEqual(self.threads(begin=20, end=25), [(1, 5)])

    def test_a_limit_counts_the_events_that_print_shows(self):
        self.cpu.switch(10, 1).log(20, "other").log(30, "other").switch(50, 2).switch(90, 0)
        self.assertEqual(self.threads("tid cpu_ns", "--limit", 3), [(1, 0)])
        self.assertEqual(self.threads("tid cpu_ns", "--limit", 4), [(1, 40), (2, 0)])
        self.assertEqual(self.threads("tid cpu_ns", "--limit", 2, begin=25), [(1, 25), (2, 0)])
        self.assertEqual(self.threads("tid cpu_ns", "--limit", 2, "--event", "sched_switch"),
                         [(1, 40), (2, 0)])

    def test_the_end_of_a_range_charges_nothing_that_the_whole_does_not(self):
        self.cpu.switch(10, 1).log(200, "other")
        self.kernel.cpu().switch(10, 2).log(150, "other").lose(1).switch(190, 0)
        self.assertEqual(self.threads(end=100), [(1, 0), (2, 0)])
        self.assertEqual(self.warnings, "")

    def test_a_stream_that_begins_late_is_pointed_out(self):
        self.cpu.switch(10, 1).switch(60, 2).switch(70, 0).switch(100, 0)
        self.kernel.cpu().switch(50, 3).switch(100, 0)
        self.assertEqual(self.threads(), [(1, 50), (3, 50), (2, 10)])
        self.assertRegex(self.warnings, r"before 0\.000000050.*--stream-intersection")
        self.assertEqual(self.threads("tid cpu_ns", "--stream-intersection"),
                         [(3, 50), (2, 10), (1, 0)])
        self.assertEqual(self.warnings, "")

    def test_nothing_outside_the_intersection_counts_though_packets_reach_there(self):
        self.cpu.switch(10, 1).switch(60, 2).switch(70, 0).switch(100, 0).switch(250, 0)
        self.kernel.cpu().switch(50, 3).switch(100, 0)
        for options in ([], ["--event", "*"], ["--where", "!(thread.tid == 99)"]):
            with self.subTest(options):
                self.assertEqual(
                    self.threads("tid cpu_ns percent", "--stream-intersection", *options),
                    [(3, 50, 100), (2, 10, 20), (1, 0, 0)])
                self.assertEqual(self.table("cpu", "cpus", "busy_ns idle_ns unknown_ns",
                                            "--stream-intersection", *options),
                                 [(10, 30, 10), (50, 0, 0)])

    def test_a_filter_narrows_the_answer(self):
        self.cpu.switch(10, 1).switch(50, 2).switch(55, 0)
        self.kernel.cpu().switch(60, 1).switch(63, 0)
        self.assertEqual(self.threads("tid cpu_ns", "--where", "cpu_id == 1"), [(1, 3)])
        self.assertEqual(self.threads("tid cpu_ns", "--where", "prev_tid == 2")[0], (2, 5))

    def test_hosts_are_kept_apart(self):
        self.cpu.switch(10, 1).switch(50, 0)
        folders = [self.folder()]
        for name, host, end in (("b", "far", 30), ("c", "box", 25)):
            other = Kernel(hostname=host)
            other.cpu().switch(20, 1).switch(end, 0)
            folders.append(other.write(self.scratch / name))
        rows = self.table("cpu", "threads", "tid cpu_ns host", traces=folders)
        self.assertEqual([row[:2] for row in rows], [(1, 40), (1, 10), (1, 5)])
        self.assertEqual(sorted(row[2] for row in rows), ["box", "box (2)", "far"])

    def test_the_kernels_accounting_serves_without_switches(self):
        for time, tid, runtime in ((10, 1, 7), (20, 2, 3), (30, 1, 5)):
            self.cpu.log(time, "sched_stat_runtime", comm=f"t{tid}", tid=tid, runtime=runtime)
        self.assertEqual(self.threads("tid cpu_ns switches_in"), [(1, 12, None), (2, 3, None)])

    def test_perf(self):
        self.start(tracer_name="perf", kernel_release=None, release="5.10.0")
        for time, prev, state, to in ((10, 0, 0, 8), (40, 8, PREEMPTED, 7), (45, 7, ASLEEP, 0)):
            self.cpu.log(time, "sched:sched_switch", perf_tid=prev, perf_pid=prev and 7,
                         prev_comm="app", prev_pid=prev, prev_state=state, next_comm="app",
                         next_pid=to)
        self.assertEqual(self.threads("tid pid cpu_ns involuntary"), [(8, 7, 30, 1), (7, 7, 5, 0)])

    def test_zephyr_without_thread_names(self):
        self.start(domain=None, hostname=None, tracer_name=None, kernel_release=None)
        for begin, end, thread in ((10, 30, 0x100), (32, 90, 0x200), (91, 96, 0x100)):
            self.cpu.log(begin, "thread_switched_in", thread_id=thread, name="unknown")
            if thread == 0x200:
                self.cpu.log(begin + 1, "idle")
            self.cpu.log(end, "thread_switched_out", thread_id=thread, name="unknown")
        self.assertEqual(self.threads(), [(0x100, 25)])
        self.assertEqual(self.table("cpu", "cpus", "busy_ns idle_ns"), [(25, 58)])

    def test_the_values_decide_between_raw_states_and_one_bit(self):
        for minor, preempted, idle in ((11, 4096, 1026), (11, 256, 128), (8, 256, 128)):
            self.start(tracer_minor=minor, kernel_release="4.18.14")
            self.cpu.switch(0, 1).switch(10, 2, preempted).switch(20, 1, idle).switch(30, 2, 258)
            self.cpu.switch(40, 0, idle)
            self.assertCountEqual(self.threads("tid voluntary involuntary"), [(1, 1, 1), (2, 2, 0)])

    def test_perf_of_one_task_is_told_to_record_all(self):
        for switches, warns in (([(5, 0), (5, 0)], True), ([(0, 5), (5, 0)], False)):
            self.start(tracer_name="perf")
            for time, (prev, to) in enumerate(switches):
                self.cpu.log(time, "sched:sched_switch", prev_pid=prev, prev_state=1, next_pid=to)
            self.threads()
            self.assertEqual("perf record -a" in self.warnings, warns)

    def test_zephyr_repeats_a_switch_out_and_a_thread_hangs(self):
        self.start(domain=None, hostname=None, tracer_name=None, kernel_release=None)
        self.cpu.log(10, "thread_switched_in", thread_id=1, name="a")
        for time in (20, 30, 40):
            self.cpu.log(time, "thread_switched_out", thread_id=1, name="a")
        self.cpu.log(42, "thread_switched_in", thread_id=2, name="b").log(142, "isr_enter")
        self.assertEqual(self.threads(), [(2, 100), (1, 30)])
        self.assertEqual(self.table("cpu", "threads", "tid cpu_ns", end=25), [(1, 15)])
        self.assertEqual(self.table("cpu", "threads", "tid cpu_ns", begin=50, end=70), [(2, 20)])

    def test_zephyr(self):
        self.start(domain=None, hostname=None, tracer_name=None, kernel_release=None)
        for begin, end, thread, name in ((10, 30, 0x100, "main"), (32, 90, 0x200, "idle"),
                                         (91, 96, 0x100, "main")):
            self.cpu.log(begin, "thread_switched_in", thread_id=thread, name=name)
            self.cpu.log(end, "thread_switched_out", thread_id=thread, name=name)
        self.assertEqual(self.threads("tid comm cpu_ns switches_in voluntary"),
                         [(0x100, "main", 25, 2, None)])
        self.assertEqual(self.table("cpu", "cpus", "busy_ns idle_ns"), [(25, 58)])
