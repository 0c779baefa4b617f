"""The thread of each event, and --tid, --pid and --comm."""
from kernel_traces import ZOMBIE, AnalysisTest, seconds
from support import TRACES
from support.ctf import Trace

KERNEL = TRACES / "kernel"


class Events(AnalysisTest):
    def setUp(self):
        super().setUp()
        cpu = self.cpu.log(5, "mark").switch(10, 1).fork(11, 2).fork(12, 3, child_pid=1)
        cpu.log(15, "mark").switch(20, 2).log(25, "mark").switch(30, 3, prev_name="renamed")
        cpu.log(35, "mark").switch(40, 0).log(45, "mark")

    def times(self, *options):
        return [event["ts"] for event in self.events(*options, self.folder())]

    def test_an_event_belongs_to_the_thread_on_its_cpu(self):
        self.assertEqual(self.times("--tid", 2), [25, 30])
        self.assertEqual(self.times("--tid", 0), [10, 45])
        self.assertEqual(self.times("--pid", 1, "--event", "mark"), [15, 35])
        self.assertEqual(self.times("--comm", "ren*"), [30])

    def test_repeats_are_alternatives_and_other_options_must_hold_too(self):
        self.assertEqual(self.times("--tid", 2, "--tid", 3), [25, 30, 35, 40])
        self.assertEqual(self.times("--tid", 2, "--tid", 3, "--pid", 1), [35, 40])
        self.assertEqual(self.times("--tid", 2, "--tid", 3, "--limit", 3), [25, 30, 35])

    def test_the_switches_before_the_range_still_tell(self):
        self.assertEqual(self.times("--tid", 2, "--event", "mark", "--begin", seconds(22)), [25])

    def test_where(self):
        self.assertEqual(self.times("--where", 'thread.tid > 1 && thread.comm ~ "t*"'),
                         [25, 35, 40])
        self.assertEqual(self.times("--where", "prev_tid == thread.pid"), [20, 30])
        self.assertEqual(self.times("--where", "!(thread.tid >= 0)"), [5])

    def test_sql(self):
        query = 'SELECT "thread.tid" t, "thread.pid" p, "thread.comm" c FROM mark'
        self.assertEqual(self.lines("sql", "--format", "csv", query, self.folder())[1:],
                         [",,", "1,1,t1", "2,2,t2", "3,1,t3", "0,,swapper"])
        self.assertEqual(list(self.rows("sql", "SELECT * FROM mark", self.folder())[0]),
                         ["ts", "cpu_id"])

    def test_a_gap_hides_the_thread(self):
        self.start()
        self.cpu.switch(10, 1).log(15, "mark").lose(3).log(25, "mark").switch(30, 1, prev=2)
        self.cpu.log(35, "mark")
        self.assertEqual(self.times("--tid", 1), [15, 35])

    def test_convert_takes_them(self):
        self.unspool("convert", "--to", "ctf2", "--tid", 2, "-o", self.scratch / "o", self.folder())
        self.assertEqual([event["ts"] for event in self.events(self.scratch / "o")], [25, 30])

    def test_a_thread_that_is_not_there_is_told(self):
        for command in ("print", "check", "cpu"):
            self.assertIn("no thread matches --comm",
                          self.unspool(command, "--comm", "x", self.folder()).stderr)
            self.assertEqual(self.unspool(command, "--comm", "t1", self.folder()).stderr, "")

    def test_a_fact_that_the_trace_lacks_is_told(self):
        self.assertIn("does not tell 'thread.pid'",
                      self.unspool("--where", "thread.pid == 1", TRACES / "zephyr").stderr)
        self.assertEqual(self.unspool("--where", "thread.tid == 99", self.folder()).stderr, "")

    def test_a_field_of_that_name_comes_first(self):
        trace = Trace().declare("e", thread={"tid": "u8"})
        trace.stream().emit(1, "e", thread={"tid": 7}).emit(2, "e", thread={"tid": 8})
        folder = trace.write(self.scratch / "own")
        self.assertEqual(len(self.events("--where", "thread.tid == 8", folder)), 1)

    def test_the_number_of_jobs_changes_nothing(self):
        one, many = (self.lines("--comm", "p*nger", "--jobs", jobs, KERNEL) for jobs in (1, 4))
        self.assertGreater(len(one), 1000)
        self.assertEqual(one, many)


class Analyses(AnalysisTest):
    def test_a_row_goes_by_the_last_name(self):
        self.cpu.switch(10, 1, name="old").call("read").switch(20, 2, prev_name="old")
        self.cpu.call("write").switch(30, 1, name="new").call("close")
        self.cpu.switch(45, 0, prev_name="new")
        self.assertEqual(self.table("cpu", "threads", "tid cpu_ns", "--comm", "new"), [(1, 25)])
        self.assertEqual(self.table("cpu", "intervals", "begin", "--comm", "new"), [(10,), (30,)])
        self.assertEqual(self.table("cpu", "cpus", "busy_ns unknown_ns", "--comm", "new"),
                         [(25, 0)])
        self.assertCountEqual(self.table("syscalls", "calls", "syscall", "--comm", "new"),
                              [("read",), ("close",)])
        self.assertEqual(self.table("cpu", "threads", "tid", "--comm", "old"), [])

    def test_a_reused_id_is_another_thread(self):
        self.cpu.switch(10, 1)
        for time, name in ((20, "a"), (40, "b"), (60, "a")):
            self.cpu.fork(time, 2).switch(time + 1, 2, name=name).exit(time + 2)
            self.cpu.switch(time + 3, 1, ZOMBIE, prev_name=name)
        self.assertEqual(self.table("cpu", "intervals", "begin", "--comm", "a"), [(21,), (61,)])
        self.assertEqual(self.table("cpu", "intervals", "begin", "--comm", "b"), [(41,)])

    def test_other_threads_still_wake_the_chosen_one(self):
        self.cpu.switch(10, 1).switch(20, 2).wake(25, 1).switch(30, 1).switch(40, 0)
        self.assertEqual(self.table("sched", "threads", "tid wait_ns", "--tid", 1), [(1, 5)])

    def test_an_interrupt_belongs_to_the_thread_that_it_landed_on(self):
        for time, tid in ((10, 1), (20, 2)):
            self.cpu.switch(time, tid).log(time + 1, "irq_handler_entry", irq=tid, name="x")
            self.cpu.log(time + 3, "irq_handler_exit", irq=tid, ret=1)
        self.assertEqual(self.table("irq", "irqs", "number total_ns", "--tid", 2), [(2, 2)])

    def test_the_rows_of_one_thread_are_those_of_the_whole_table(self):
        shop = ("--sysroot", TRACES / "sysroot", TRACES / "shop")
        for analysis, table, trace in (("sched", "threads", [KERNEL]), ("io", "files", [KERNEL]),
                                       ("syscalls", "threads", [KERNEL]),
                                       ("calls", "threads", shop), ("memory", "threads", shop)):
            with self.subTest(analysis):
                rows = self.rows(analysis, "--table", table, *trace)
                tid = rows[0]["tid"]
                self.assertGreater(len({row["tid"] for row in rows}), 1)
                self.assertCountEqual(self.rows(analysis, "--table", table, "--tid", tid, *trace),
                                      [row for row in rows if row["tid"] == tid])

    def test_an_analysis_with_no_threads_refuses_them(self):
        self.assert_refused("nothing by thread", "coverage", "--tid", 1, TRACES / "arm")


class UserSpaceWithNoContexts(AnalysisTest):
    def setUp(self):
        super().setUp()
        self.cpu.switch(10, 1).switch(20, 2).switch(30, 1).switch(40, 0)
        user = Trace(env={"domain": "ust", "hostname": "box"})
        entry, leave = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"
        user.declare(entry, addr="x64").declare(leave, addr="x64")
        user.declare("lttng_ust_libc:malloc", size="u64", ptr="x64")
        stream = user.stream().emit(5, entry, addr=9).emit(12, entry, addr=1)
        stream.emit(22, entry, addr=2).emit(23, "lttng_ust_libc:malloc", size=8, ptr=16)
        stream.emit(25, leave, addr=2).emit(32, leave, addr=1)
        self.user = user.write(self.scratch / "user")
        self.both = [self.folder(), self.user]

    def test_calls(self):
        self.assertEqual(self.table("calls", "intervals", "tid duration_ns", traces=self.both),
                         [(2, 3), (1, 20)])
        self.assertIn("the kernel trace does not tell: 1", self.warnings)
        self.assert_refused("name their thread", "calls", self.user, status=1)

    def test_memory(self):
        self.assertEqual(self.table("memory", "threads", "tid live_bytes", traces=self.both),
                         [(2, 8)])

    def test_spans(self):
        self.assertEqual(self.table("spans", "intervals", "tid duration_ns", "--from", "*entry",
                                    "--to", "*exit", traces=self.both), [(2, 3), (1, 20)])
