"""`processes`: the tree, and how each process ended."""
from kernel_traces import ZOMBIE, AnalysisTest
from support import TRACES

INT, KILL, SEGV, TERM, CHLD = 2, 9, 11, 15, 17


class ProcessTest(AnalysisTest):
    def processes(self, columns, *options, **more):
        return self.table("processes", "processes", columns, *options, **more)

    def dump(self, tid, ppid, pid=None):
        self.cpu.log(0, "lttng_statedump_process_state", tid=tid, pid=pid or tid, ppid=ppid,
                     name=f"t{tid}", status=5)

    def execute(self, time, path, tid=None):
        self.cpu.log(time, "sched_process_exec", filename=path, tid=tid or self.cpu.current,
                     old_tid=self.cpu.current)


class Tree(ProcessTest):
    def setUp(self):
        super().setUp()
        self.dump(5, 1)
        self.dump(1, 0)
        self.dump(6, 1, pid=5)
        self.cpu.switch(10, 6).fork(20, 7, parent_pid=5)
        self.cpu.switch(30, 1).fork(40, 8).switch(50, 7).fork(60, 9)
        self.execute(70, "/bin/ls")
        self.cpu.enter(80, "exit_group", error_code=258).exit(90).switch(100, 6, ZOMBIE)
        self.cpu.enter(110, "wait4", upid=-1).leave(120, "wait4", 7)

    def test_children_follow_their_parent(self):
        self.assertEqual(
            self.processes("pid ppid depth threads begin end duration_ns status command reaped"),
            [(1, None, 0, 1, None, None, None, None, None, None),
             (5, 1, 1, 2, None, None, None, None, None, None),
             (7, 5, 2, 1, 20, 90, 70, 2, "/bin/ls", 120),
             (9, 7, 3, 1, 60, None, None, None, None, None),
             (8, 1, 1, 1, 40, None, None, None, None, None)])

    def test_the_text_is_a_tree(self):
        lines = self.lines("processes", self.folder())[2:]
        self.assertEqual([line.index("t") - lines[0].index("t") for line in lines], [0, 2, 4, 6, 2])

    def test_top_cuts_the_tree_but_no_side_table(self):
        folder = self.folder()
        self.assertEqual(len(self.lines("processes", "--top", 2, folder)), 4)
        self.assertEqual(len(self.lines("processes", "--top", 2, "--format", "csv", folder)), 3)
        self.assertIn("Use of each CPU [cpus]", self.lines("cpu", "--top", 1, TRACES / "kernel"))

    def test_a_selection_keeps_the_order(self):
        self.assertEqual(self.processes("pid depth", begin=95), [(1, 0), (5, 1), (9, 2), (8, 1)])
        self.assertEqual(self.processes("pid end", end=85)[2], (7, None))
        self.assertEqual(self.processes("pid ppid depth", "--tid", 6, "--tid", 9),
                         [(5, 1, 0), (9, 7, 1)])
        self.assertEqual(self.processes("pid", "--event", "*_exec"), [(7,)])

    def test_a_reused_id_gets_a_row_of_its_own(self):
        self.cpu.fork(200, 7, parent_pid=5)
        self.assertEqual(self.processes("begin end", "--tid", 7), [(20, 90), (200, None)])

    def test_info_and_sql_know_it(self):
        self.assertRegex(self.unspool("info", self.folder()).stdout, r"Analyses .*\bprocesses\b")
        query = "SELECT command FROM processes_processes WHERE status != 0"
        self.assertEqual(self.rows("sql", query, self.folder()), [{"command": "/bin/ls"}])


class Shapes(ProcessTest):
    def test_parents_in_a_circle_are_all_listed(self):
        for tid, ppid in ((1, 2), (2, 1), (3, 3), (4, 2)):
            self.dump(tid, ppid)
        self.assertCountEqual(self.processes("pid"), [(1,), (2,), (3,), (4,)])

    def test_the_kernels_threads_share_a_row_unless_they_are_chosen(self):
        self.cpu.log(0, "lttng_statedump_process_state", tid=2, pid=2, ppid=0, name="kthreadd",
                     status=5)
        for tid in (3, 4, 5):
            self.dump(tid, 2)
        self.cpu.switch(10, 5)
        self.execute(20, "/sbin/modprobe")
        self.assertEqual(self.processes("pid threads"), [(2, 3), (5, 1)])
        self.assertEqual(self.processes("pid threads", "--comm", "*"),
                         [(2, 1), (3, 1), (4, 1), (5, 1)])

    def test_a_long_chain_of_forks(self):
        self.cpu.switch(0, 1)
        for tid in range(2, 20001):
            self.cpu.fork(tid * 10, tid).exit(tid * 10 + 1).switch(tid * 10 + 2, tid, ZOMBIE)
        self.assertEqual(self.processes("pid depth")[-1], (20000, 19999))


class Endings(ProcessTest):
    """Process 2 has the threads 2 and 3."""

    def setUp(self):
        super().setUp()
        self.cpu.switch(0, 1).fork(10, 2).switch(20, 2).fork(30, 3, child_pid=2).switch(40, 1)

    def send(self, time, signal, result=0):
        self.cpu.log(time, "signal_generate", sig=signal, pid=2, group=1, result=result)

    def take(self, time, signal, handler=0):
        self.cpu.log(time, "signal_deliver", sig=signal, sa_handler=handler)

    def die(self, time, tid, signal=KILL):
        self.cpu.switch(time, tid)
        if signal:
            self.take(time + 1, signal)
        self.cpu.exit(time + 2)

    def ending(self):
        return self.processes("end status signal", "--pid", 2)[0]

    def test_exit_group_by_any_thread(self):
        self.cpu.switch(100, 3).enter(110, "exit_group", error_code=3).exit(120)
        self.assertEqual(self.ending(), (None, None, None))
        self.die(200, 2)
        self.assertEqual(self.ending(), (202, 3, None))

    def test_a_signal_that_dumps_core(self):
        self.die(100, 3, SEGV)
        self.die(200, 2)
        self.assertEqual(self.ending(), (202, None, "SIGSEGV"))

    def test_a_signal_that_arrives_as_sigkill(self):
        self.send(50, TERM)
        self.send(60, KILL, result=1)
        self.send(70, CHLD)
        self.die(100, 3)
        self.die(200, 2)
        self.assertEqual(self.ending(), (202, None, "SIGTERM"))

    def test_a_handled_signal_is_not_the_cause(self):
        self.send(50, INT)
        self.cpu.switch(60, 3)
        self.take(70, INT, handler=0x4000)
        self.die(100, 2)
        self.die(200, 3, None)
        self.assertEqual(self.ending(), (202, None, None))

    def test_sigkill_with_no_sender_is_an_unknown_signal(self):
        self.cpu.enter(50, "exit_group", error_code=0)
        self.die(100, 3)
        self.die(200, 2)
        self.assertEqual(self.ending(), (202, None, "unknown"))

    def test_an_exec_by_another_thread_ends_nothing(self):
        self.die(100, 2)
        self.cpu.switch(110, 3, ZOMBIE)
        self.execute(120, "/bin/next", tid=2)
        self.assertEqual(self.processes("begin end threads comm command", "--pid", 2),
                         [(10, None, 2, "next", "/bin/next")])
        self.cpu.current = 2
        self.cpu.enter(200, "exit_group", error_code=0).exit(210)
        self.assertEqual(self.ending(), (210, 0, None))


class Ftrace(ProcessTest):
    """Its forks do not say whether the child is a thread."""

    def trace(self, *events):
        path = self.scratch / "trace.txt"
        path.write_text("# tracer: nop\n" + "".join(
            f"  sh-{tid} [000] ..... 1.{time:06}: {text}\n"
            for time, (tid, text) in enumerate(events)))
        return [path]

    @staticmethod
    def fork(child):
        return 1, f"sched_process_fork: comm=sh pid=1 child_comm=sh child_pid={child}"

    def test_what_tells_a_thread(self):
        traces = self.trace(
            (1, "task_newtask: pid=2 comm=sh clone_flags=3d0f00 oom_score_adj=0"), self.fork(2),
            (1, "task_newtask: pid=3 comm=sh clone_flags=1200000 oom_score_adj=0"), self.fork(3),
            (1, "sys_clone(clone_flags: 3d0f00, newsp: 0)"), self.fork(4),
            (1, "sys_vfork()"), self.fork(5),
            self.fork(6), (6, "sched_process_exec: filename=/bin/ls pid=6 old_pid=6"),
            self.fork(7), (7, "sys_exit(error_code: 0)"),
            self.fork(8))
        self.assertEqual(self.processes("pid threads kind", traces=traces),
                         [(1, 4, "process or thread"), (3, 1, "process"), (5, 1, "process"),
                          (6, 1, "process"), (8, 1, "process or thread")])
        self.assertRegex(self.warnings, "a process or a thread: 1; .*task_newtask")

    def test_a_wait_tells_the_parent_and_a_signal_the_end(self):
        traces = self.trace(
            (1, "signal_generate: sig=15 errno=0 code=0 comm=sh pid=2 grp=1 res=0"),
            (1, "signal_generate: sig=9 errno=0 code=0 comm=sh pid=2 grp=1 res=1"),
            (2, "signal_deliver: sig=9 errno=0 code=0 sa_handler=0 sa_flags=0"),
            (2, "sched_process_exit: comm=sh pid=2 prio=120"),
            (1, "sys_wait4(upid: 2, stat_addr: 0, options: 0, ru: 0)"), (1, "sys_wait4 -> 0x2"))
        self.assertEqual(self.processes("pid ppid signal", traces=traces),
                         [(1, None, None), (2, 1, "SIGTERM")])
