"""`syscalls`, in each tracer's layout."""
from kernel_traces import AnalysisTest
from support.ctf import array


class Syscalls(AnalysisTest):
    def threads(self, *options, **range_):
        return self.table("syscalls", "threads", "tid syscall calls errors total_ns", *options,
                          **range_)

    def test_counts_errors_and_times(self):
        self.cpu.switch(0, 1).leave(1, "clone")
        for ret in (5, -1, -4095, -4096):
            self.cpu.call("read", ret)
        self.cpu.enter(20, "futex").switch(21, 2).enter(22, "exit_group")
        self.kernel.cpu().switch(60, 1).leave(70, "futex", -110)
        self.assertEqual(self.threads(), [(1, "futex", 1, 1, 50), (1, "read", 4, 2, 4)])
        self.assertEqual(self.table("syscalls", "slowest", "begin duration_ns syscall ret")[0],
                         (20, 50, "futex", -110))
        self.assertEqual(self.table("syscalls", "errors", "syscall errno error calls"),
                         [("futex", 110, "ETIMEDOUT", 1), ("read", 1, "EPERM", 1),
                          ("read", 4095, None, 1)])

    def test_percentiles_over_all_threads(self):
        for length in range(1, 101):
            self.cpu.switch(1000 * length, length % 3 + 1).enter(1000 * length, "read")
            self.cpu.leave(1001 * length, "read")
        self.assertEqual(
            self.table("syscalls", "calls", "calls min_ns mean_ns p50_ns p90_ns p99_ns max_ns"),
            [(100, 1, 50, 50, 90, 99, 100)])
        self.assertEqual(self.table("syscalls", "histogram", "from_ns below_ns count")[-2:],
                         [(32, 64, 32), (64, 128, 37)])

    def test_the_tid_context_needs_no_switches(self):
        self.start(context={"tid": "s32", "pid": "s32", "procname": "string"})
        first, second = ({"tid": tid, "pid": 1, "procname": "app"} for tid in (1, 2))
        self.cpu.enter(10, "read", context=first).enter(11, "read", context=second)
        self.cpu.leave(14, "read", context=second).leave(30, "read", context=first)
        self.assertEqual(self.table("syscalls", "threads", "tid pid comm total_ns"),
                         [(1, 1, "app", 20), (2, 1, "app", 3)])

    def test_calls_of_no_known_thread_are_explained(self):
        self.cpu.call("read")
        self.assertEqual(self.threads(), [])
        self.assertIn("lttng add-context --kernel --type tid", self.warnings)

    def test_an_exit_of_another_call_ends_nothing(self):
        self.cpu.switch(0, 1).enter(1, "read").leave(9, "write").leave(12, "read")
        self.cpu.enter(20, "rt_sigreturn").leave(22, "unknown")
        self.assertEqual(self.threads(), [(1, "rt_sigreturn", 1, 0, 2)])

    def test_old_lttng(self):
        self.cpu.switch(0, 1).log(1, "sys_open").log(4, "exit_syscall", ret=-2)
        self.cpu.log(5, "compat_sys_read").log(6, "exit_syscall", ret=1).log(7, "sys_exit")
        self.assertEqual(self.threads(), [(1, "open", 1, 1, 3), (1, "read", 1, 0, 1)])

    def test_perf(self):
        for machine, number, name in (("x86_64", 257, "openat"), ("aarch64", 56, "openat"),
                                      ("armv7l", 435, "clone3"), ("armv7l", 3, "syscall_3")):
            self.start(tracer_name="perf", machine=machine)
            self.cpu.log(1, "raw_syscalls:sys_enter", perf_tid=5, id=number)
            self.cpu.log(9, "raw_syscalls:sys_exit", perf_tid=5, id=number, ret=-2)
            self.cpu.log(10, "syscalls:sys_enter_write", perf_tid=5)
            self.cpu.log(11, "syscalls:sys_exit_write", perf_tid=5, ret=1)
            self.assertEqual(self.threads(), [(5, name, 1, 1, 8), (5, "write", 1, 0, 1)])

    def test_perf_names_recent_calls_and_those_of_32_bit_tasks(self):
        self.start(tracer_name="perf", machine="x86_64")
        calls = ((5, 462, 462, 1 << 40), (5, 3, 3, 0xFFD00000), (5, 59, 11, 0), (5, 4, 4, 0),
                 (6, 3, 3, 0xFFD00000))
        for time, (tid, number, number_at_exit, argument) in enumerate(calls):
            self.cpu.log(2 * time, "raw_syscalls:sys_enter", perf_tid=tid, id=number,
                         args=(array("u64", 6), [0, argument, 0, 0, 0, 0]))
            self.cpu.log(2 * time + 1, "raw_syscalls:sys_exit", perf_tid=tid, id=number_at_exit,
                         ret=0)
        self.assertCountEqual(self.table("syscalls", "threads", "tid syscall"),
                              [(5, "mseal"), (5, "close"), (5, "execve"), (5, "write"),
                               (6, "read")])

    def test_an_unsigned_return_of_32_bits_can_be_an_error(self):
        self.cpu.switch(1, 1).call("mmap2", ("x32", 2**32 - 12)).call("mmap2", ("x32", 0xB7000000))
        self.assertEqual(self.table("syscalls", "errors", "error calls"), [("ENOMEM", 1)])
        self.assertCountEqual(self.table("syscalls", "slowest", "ret"), [(-12,), (0xB7000000,)])

    def test_a_gap_drops_the_calls_that_it_may_hide_the_end_of(self):
        self.cpu.switch(0, 1).enter(5, "poll").switch(6, 2).enter(10, "read").leave(90, "read")
        self.cpu.switch(95, 1).leave(96, "poll")
        self.kernel.cpu().log(20, "other").lose(1).log(80, "other")
        self.assertEqual(self.threads(), [(2, "read", 1, 0, 80)])

    def test_a_call_is_selected_by_its_end_in_time_and_by_either_event(self):
        self.cpu.switch(0, 1).enter(10, "read", fd=3).leave(30, "read", 1)
        self.cpu.enter(40, "read", fd=4).leave(45, "read", -9)
        self.assertEqual(self.threads(begin=20, end=42), [(1, "read", 1, 0, 20)])
        self.assertEqual(self.threads("--where", "fd == 3"), [(1, "read", 1, 0, 20)])
        self.assertEqual(self.threads("--where", "ret < 0"), [(1, "read", 1, 1, 5)])
