"""convert --to perfetto and --to chrome."""
import random
import signal
import struct
import subprocess
from collections import Counter

from live.scripted_relay import RETRY, ScriptedRelay
from support import CommandTest, TRACES, UNSPOOL, environment
from support.ctf import Trace, array, enum
from timelines import Chrome, Perfetto

KERNEL, SHOP = TRACES / "kernel", TRACES / "shop"
FORMATS = {"perfetto": Perfetto, "chrome": Chrome}


def sums(pairs):
    total = Counter()
    for key, amount in pairs:
        total[key] += amount
    return +total


def kernel_trace(host="box"):
    trace = Trace(env={"domain": "kernel", "hostname": host, "kernel_release": "6.1.0"})
    trace.declare("sched_switch", prev_comm="string", prev_tid="s32", prev_state="s64",
                  next_comm="string", next_tid="s32")
    trace.declare("sched_waking", comm="string", tid="s32")
    trace.declare("sched_wakeup", comm="string", tid="s32")
    trace.declare("sched_process_fork", parent_tid="s32", child_tid="s32", child_pid="s32")
    trace.declare("syscall_entry_open", filename="string")
    trace.declare("syscall_exit_open", ret="s64")
    return trace


def switch(cpu, time, prev, following, state=1):
    cpu.emit(time, "sched_switch", prev_tid=prev, prev_comm=f"t{prev}", prev_state=state,
             next_tid=following, next_comm=f"t{following}")


class ViewerTest(CommandTest):
    def load(self, name, *arguments, **options):
        result = self.unspool("convert", "--to", name, "-o", "-", *arguments, encoding=None,
                              **options)
        self.warnings = result.stderr.decode()
        return FORMATS[name](result.stdout)

    def both(self, *arguments, **options):
        return [self.load(name, *arguments, **options) for name in FORMATS]

    def write(self, trace, name="trace"):
        return trace.write(self.scratch / name)

    def table(self, key, column, *arguments):
        return sums((row[key], int(row[column])) for row in self.rows(*arguments))


class Recorded(ViewerTest):
    def assert_runs_as_analysed(self, *selection):
        expected = self.table("tid", "cpu_ns", "cpu", KERNEL, *selection)
        self.assertTrue(expected)
        perfetto, chrome = self.both(KERNEL, *selection)
        self.assertEqual(sums((str(run.tid), run.end - run.begin) for run in perfetto.runs),
                         expected)
        self.assertEqual(sums((str(run.args["tid"]), run.end - run.begin) for run in chrome.slices
                              if run.row.startswith("CPU") and "tid" in run.args), expected)
        return perfetto, chrome

    def test_the_kernel_trace_shows_what_the_analyses_count(self):
        perfetto, chrome = self.assert_runs_as_analysed()
        calls = self.table("syscall", "total_ns", "syscalls", KERNEL)
        interrupts = sum(self.table("kind", "total_ns", "irq", KERNEL).values())
        for timeline, row in (perfetto, "system calls"), (chrome, ""):
            self.assertEqual(sums((s.name, s.end - s.begin) for s in timeline.row(row)), calls)
            self.assertEqual(sum(s.end - s.begin for s in timeline.slices
                                 if s.row.endswith("interrupts")), interrupts)
            self.assertIn("lttng-sessiond", timeline.processes.values())
        self.assertEqual(sum(s.end - s.begin for s in chrome.slices if s.name == "runnable"),
                         sum(self.table("tid", "wait_ns", "sched", KERNEL).values()))

    def test_a_time_range_cuts_the_slices(self):
        times = [event["time"] for event in self.events(KERNEL, "--event", "sched_switch")]
        begin, end = times[len(times) // 3], times[len(times) // 2]
        for timeline in self.assert_runs_as_analysed("--begin", begin, "--end", end):
            self.assertGreaterEqual(min(s.begin for s in timeline.slices),
                                    int(begin.replace(".", "")))
            self.assertLessEqual(max(s.end for s in timeline.slices), int(end.replace(".", "")))

    def test_calls_have_their_symbols_and_the_heap_its_levels(self):
        arguments = SHOP, "--sysroot", TRACES / "sysroot"
        calls = self.table("function", "calls", "calls", *arguments)
        self.assertIn("main", calls)
        leaked = sum(self.table("function", "bytes", "memory", *arguments).values())
        for timeline in self.both(*arguments):
            self.assertEqual(Counter(s.name for s in timeline.slices if not s.args), calls)
            self.assertEqual(sum(levels[-1][1] for levels in timeline.levels.values()), leaked)

    def test_only_the_selected_events_are_shown(self):
        count = len(self.lines(SHOP, "--event", "*:malloc", "--where", "size > 100"))
        for timeline in self.both(SHOP, "--event", "*:malloc", "--where", "size > 100"):
            self.assertEqual(len(timeline.instants), count)
            self.assertEqual(sum(map(len, timeline.levels.values())), count)
            self.assertEqual(timeline.slices, [])
        for timeline in self.both(SHOP, "--event", "*:malloc", "--where", "size < 0"):
            self.assertEqual((timeline.instants, timeline.levels), ([], {}))


class Scheduling(ViewerTest):
    def test_states_and_wakers(self):
        trace = kernel_trace()
        first, second = trace.stream(cpu_id=0), trace.stream(cpu_id=1)
        switch(first, 10, 0, 5)
        switch(first, 20, 5, 6, state=2)
        first.emit(25, "sched_waking", tid=5)
        second.emit(27, "sched_wakeup", tid=5)
        switch(first, 30, 6, 5, state=0)
        switch(first, 40, 5, 0)
        perfetto, chrome = self.both(self.write(trace))
        self.assertEqual(perfetto.runs,
                         [(0, 5, 10, 20, "D"), (0, 6, 20, 30, "R"), (0, 5, 30, 40, "S")])
        self.assertEqual(perfetto.wakings, [(27, 6, 5)])
        self.assertEqual([s[2:5] for s in chrome.row("t5 state")],
                         [("running", 10, 20), ("blocked", 20, 27), ("runnable", 27, 30),
                          ("running", 30, 40)])

    def test_nothing_is_drawn_across_lost_events(self):
        trace = kernel_trace()
        cpu = trace.stream(cpu_id=0)
        switch(cpu, 10, 0, 5)
        cpu.end_packet()
        switch(cpu, 20, 5, 6)
        cpu.end_packet(discarded=4)
        switch(cpu, 70, 6, 7)
        switch(cpu, 80, 7, 0)
        perfetto = self.load("perfetto", self.write(trace))
        self.assertEqual(perfetto.runs, [(0, 5, 10, 20, "S"), (0, 7, 70, 80, "S")])
        self.assertEqual([s[2:5] for s in perfetto.slices], [("lost events", 20, 70)])
        self.assertEqual(len(self.warnings.splitlines()), 1, self.warnings)

    def test_a_system_call_has_its_fields_and_a_lone_half_is_an_instant(self):
        trace = kernel_trace()
        cpu = trace.stream(cpu_id=0)
        switch(cpu, 10, 0, 5)
        cpu.emit(11, "syscall_exit_open", ret=9)
        cpu.emit(12, "syscall_entry_open", filename="/etc")
        cpu.emit(15, "syscall_exit_open", ret=-2)
        cpu.emit(16, "syscall_entry_open", filename="/late")
        folder = self.write(trace)
        call = [(5, "open", 12, 15, {"filename": "/etc", "exit": {"ret": -2}})]
        for timeline in self.both(folder):
            self.assertEqual([(s.tid, *s[2:5], s.args) for s in timeline.slices], call)
            self.assertEqual([(i.name, i.time) for i in timeline.instants],
                             [("syscall_exit_open", 11), ("syscall_entry_open", 16)])
        for timeline in self.both(folder, "--where", 'filename == "/etc"'):
            self.assertEqual([(s.tid, *s[2:5], s.args) for s in timeline.slices], call)

    def test_a_thread_leaves_a_cpu_whose_events_end_early(self):
        trace = kernel_trace()
        first, second = trace.stream(cpu_id=0), trace.stream(cpu_id=1)
        switch(first, 10, 0, 6)
        switch(first, 20, 6, 5)
        switch(second, 30, 0, 5)
        perfetto = self.load("perfetto", self.write(trace))
        self.assertEqual(perfetto.runs, [(0, 6, 10, 20, "S"), (0, 5, 20, 20, "N")])
        self.assertEqual(perfetto.still_running, {5: 1})

    def late_process(self, calls):
        trace = kernel_trace()
        trace.declare("lttng_statedump_process_state", tid="s32", pid="s32", name="string")
        cpu = trace.stream(cpu_id=0)
        switch(cpu, 10, 0, 6)
        switch(cpu, 11, 6, 5)
        for time in range(20, 20 + 2 * calls, 2):
            cpu.emit(time, "syscall_entry_open", filename="x" * 1000)
            cpu.emit(time + 1, "syscall_exit_open")
        cpu.emit(90_000, "lttng_statedump_process_state", tid=5, pid=4, name="t5")
        switch(cpu, 90_001, 5, 0)
        chrome = self.load("chrome", self.write(trace, str(calls)))
        self.assertEqual(len(chrome.row("")), calls)
        self.assertEqual(chrome.processes[chrome.threads[6][0]], "box")
        return chrome

    def test_a_thread_stays_whole_if_its_process_is_told_late(self):
        for calls in 1, 2000:
            chrome = self.late_process(calls)
            self.assertEqual(chrome.pids[5], {4})
            self.assertEqual({len(pids) for pids in chrome.pids.values()}, {1})

    def test_the_wait_for_a_process_has_a_bound(self):
        chrome = self.late_process(8000)
        self.assertEqual(chrome.pids[5], {chrome.threads[6][0], 4})

    def test_hosts_are_kept_apart(self):
        for host in "a", "b":
            trace = kernel_trace(host)
            cpu = trace.stream(cpu_id=1)
            switch(cpu, 10, 0, 5)
            switch(cpu, 20, 5, 0)
            self.write(trace, host)
        perfetto = self.load("perfetto", self.scratch / "a", self.scratch / "b")
        self.assertEqual([run[:2] for run in perfetto.runs], [(1, 5), (101, 10_000_005)])

    def test_a_reused_id_is_described_again_before_it_runs(self):
        trace = kernel_trace()
        cpu = trace.stream(cpu_id=0)
        switch(cpu, 10, 0, 5)
        switch(cpu, 20, 5, 0, state=0x10)
        cpu.emit(30, "sched_process_fork", child_tid=5, child_pid=5)
        switch(cpu, 40, 0, 5)
        switch(cpu, 50, 5, 0)
        perfetto = self.load("perfetto", self.write(trace))
        self.assertEqual(perfetto.descriptors, [(9, 5, "t5"), (39, 5, "t5")])


class Nesting(ViewerTest):
    def calls(self):
        trace = Trace(env={"domain": "ust"}, context={"vpid": "s32", "vtid": "s32"})
        for half in "entry", "exit":
            trace.declare(f"lttng_ust_cyg_profile:func_{half}", addr="x64")
        stream = trace.stream(cpu_id=0)
        return trace, lambda time, half, address: stream.emit(
            time, f"lttng_ust_cyg_profile:func_{half}", vpid=1, vtid=1, addr=address)

    def test_calls_nest_under_a_coarse_clock(self):
        trace, emit = self.calls()
        chance, time, stack, expected = random.Random(1), 100, [], []
        for address in range(1, 4000):
            time += chance.random() < 0.3
            if stack and (chance.random() < 0.52 or address > 3800):
                left, begin = stack.pop()
                emit(time, "exit", left)
                expected.append((left, begin, time, len(stack)))
            elif address <= 3800:
                stack.append((address, time))
                emit(time, "entry", address)
        perfetto, chrome = self.both(self.write(trace))
        self.assertEqual([(int(s.name, 16), *s[3:6]) for s in perfetto.slices], expected)
        self.assertEqual([int(s.name, 16) for s in sorted(chrome.slices, key=lambda s: s.begin)],
                         sorted(each[0] for each in expected))

    def test_calls_system_calls_and_pairs_may_overlap(self):
        program, emit = self.calls()
        program.env["hostname"] = "box"
        for half in "enter", "exit":
            program.declare(f"app:job_{half}")
        other = program.stream(cpu_id=1)
        emit(20, "entry", 1)
        other.emit(25, "app:job_enter", vpid=1, vtid=1)
        emit(40, "exit", 1)
        other.emit(45, "app:job_exit", vpid=1, vtid=1)
        kernel = kernel_trace()
        cpu = kernel.stream(cpu_id=0)
        switch(cpu, 10, 0, 1)
        cpu.emit(30, "syscall_entry_open")
        cpu.emit(50, "syscall_exit_open")
        folders = self.write(program, "ust"), self.write(kernel, "kernel")
        for timeline, prefix in zip(self.both(*folders), ("", "t1 ")):
            self.assertEqual(sorted(s[1:5] for s in timeline.slices),
                             [("", "0x1", 20, 40), (prefix + "operations", "app:job", 25, 45),
                              (prefix + "system calls", "open", 30, 50)])

    def test_calls_deeper_than_perfetto_goes_are_left_out(self):
        trace, emit = self.calls()
        for depth in range(600):
            emit(100 + depth, "entry", depth + 1)
        perfetto = self.load("perfetto", self.write(trace))
        self.assertEqual([s.depth for s in perfetto.slices], list(range(510, -1, -1)))
        self.assertIn("511 levels", self.warnings)


class Firmware(ViewerTest):
    def test_zephyr_switches_interrupts_and_pairs(self):
        trace = Trace()
        for half in "in", "out":
            trace.declare(f"thread_switched_{half}", thread_id="u32", name="string")
        trace.declare("isr_enter")
        trace.declare("isr_exit")
        trace.declare("mutex_lock_enter", id="u32")
        trace.declare("mutex_lock_exit", ret="s32")
        main, cpu = {"thread_id": 0x20001000, "name": "main"}, trace.stream(cpu_id=0)
        cpu.emit(10, "thread_switched_in", **main)
        cpu.emit(11, "mutex_lock_exit")
        cpu.emit(12, "mutex_lock_enter", id=3)
        cpu.emit(13, "thread_switched_out", **main)
        cpu.emit(14, "thread_switched_in", thread_id=0x20002000, name="idle")
        cpu.emit(15, "isr_enter")
        cpu.emit(16, "isr_exit")
        cpu.emit(17, "thread_switched_out", thread_id=0x20002000, name="idle")
        cpu.emit(18, "thread_switched_in", **main)
        cpu.emit(19, "mutex_lock_exit", ret=-1)
        cpu.emit(20, "thread_switched_out", **main)
        tid = main["thread_id"]
        perfetto, chrome = self.both(self.write(trace))
        self.assertEqual(perfetto.runs, [(0, tid, 10, 13, "N"), (0, tid, 18, 20, "N")])
        self.assertEqual([s[2:5] for s in chrome.row("CPU 0")],
                         [("main", 10, 13), ("main", 18, 20)])
        for timeline in perfetto, chrome:
            self.assertEqual(timeline.threads[tid][1], "main")
            self.assertEqual([s[2:5] for s in timeline.row("CPU 0 interrupts")], [("isr", 15, 16)])
            self.assertEqual([(*s[2:5], s.args) for s in timeline.slices if s.tid == tid],
                             [("mutex_lock", 12, 19, {"id": 3, "exit": {"ret": -1}})])
            self.assertEqual([i[2:4] for i in timeline.instants], [("mutex_lock_exit", 11)])

    def clockless(self, events, data):
        (self.scratch / "metadata").write_text(
            "/* CTF 1.8 */ typealias integer { size = 32; align = 8; } := u32;"
            "trace { major = 1; minor = 8; byte_order = le; };"
            "stream { event.header := struct { u32 id; }; };" + "".join(
                f'event {{ name = "{name}"; id = {index + 1}; fields := struct {{ {fields} }}; }};'
                for index, (name, fields) in enumerate(events.items())))
        (self.scratch / "stream").write_bytes(struct.pack(f"<{len(data)}I", *data))
        return self.scratch

    def test_zephyr_instrumentation_has_its_time_in_the_payload(self):
        fields = "u32 callee; u32 timestamp; u32 thread_id;"
        folder = self.clockless(
            {"func_entry_with_context": fields, "func_exit_with_context": fields},
            [1, 0x11, 100, 7, 1, 0x21, 200, 7, 2, 0x21, 300, 7, 2, 0x11, 400, 7])
        for timeline in self.both(folder):
            self.assertEqual(sorted((s.tid, *s[2:5]) for s in timeline.slices),
                             [(7, "0x11", 100, 400), (7, "0x21", 200, 300)])

    def test_events_with_no_time_keep_their_order(self):
        for timeline in self.both(self.clockless({"step": "u32 n;"}, [1, 5, 1, 6])):
            self.assertEqual([i[1:] for i in timeline.instants],
                             [("stream", "step", 0, {"n": 5}), ("stream", "step", 1000, {"n": 6})])
            self.assertIn("no time", self.warnings)


class Fields(ViewerTest):
    def test_every_kind_of_field_and_awkward_text(self):
        trace = Trace(context={"vtid": "s32", "procname": "string", "ip": "u32"})
        trace.declare('say "</b>', text="string", big="u64", address="x64", ratio="f64", exit="s8",
                      mode=enum("u8", READ=0), inner={"list": array("s16", 2), "long": "string"})
        trace.stream(cpu_id=2).emit(
            10, 'say "</b>', vtid=4, procname=b'a"\xff\n', ip=9, text=b'\\"\x1b\xfe', big=2**64 - 1,
            address=255, ratio=0.5, exit=-1, inner={"list": [1, -2], "long": "x" * 20000})
        common = {"text": '\\"\x1b\ufffd', "ratio": 0.5, "exit_": -1, "mode": "READ (0)",
                  "inner": {"list": [1, -2], "long": "x" * 20000},
                  "context": {"cpu_id": 2, "ip": 9}}
        own = {"big": 2**64 - 1, "address": 255}, {"big": str(2**64 - 1), "address": "0xFF"}
        for timeline, numbers in zip(self.both(self.write(trace)), own):
            self.assertEqual(timeline.instants, [(4, "", 'say "</b>', 10, common | numbers)])
            self.assertEqual(timeline.threads[4][1], 'a"\ufffd\n')

    def test_times_before_the_origin_are_moved(self):
        trace = Trace()
        trace.declare("tick")
        trace.stream(cpu_id=0).emit(10, "tick")
        perfetto, chrome = self.both(self.write(trace), "--clock-offset=-3")
        self.assertEqual(perfetto.instants[0].time, 10)
        self.assertEqual(chrome.instants[0].time, 10 - 3 * 10**9)

    def test_time_that_goes_back_past_the_start_gets_a_warning(self):
        trace = Trace()
        trace.declare("tick")
        stream = trace.stream(cpu_id=0)
        for time in 5 * 10**9, 10, 6 * 10**9:
            stream.emit(time, "tick")
        chrome = self.load("chrome", self.write(trace))
        self.assertEqual([i.time // 10**9 for i in chrome.instants], [5, 5, 6])
        self.assertIn("timeline's start", self.warnings)


class Output(ViewerTest):
    def test_a_file_holds_the_same_whatever_the_jobs(self):
        path = self.scratch / "out"
        for name in FORMATS:
            self.unspool("convert", "--to", name, "-o", path, "--jobs", "3", KERNEL)
            piped = self.unspool("convert", "--to", name, "-o", "-", "--jobs", "1", KERNEL,
                                 encoding=None)
            self.assertTrue(path.read_bytes() == piped.stdout)

    def test_ctrl_c_leaves_a_valid_timeline(self):
        trace = Trace()
        trace.declare("tick", text="string")
        stream = trace.stream(cpu_id=0)
        for time in range(30_000):
            stream.emit(time, "tick", text="x" * 500)
        folder = self.write(trace)
        for name, load in FORMATS.items():
            with subprocess.Popen([UNSPOOL, "convert", "--to", name, "-o", "-", folder],
                                  stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                  env=environment()) as process:
                head = process.stdout.read(100_000)  # past what comes before the first event
                process.send_signal(signal.SIGINT)
                times = [each.time for each in load(head + process.stdout.read()).instants]
            self.assertTrue(0 < len(times) < 30_000)
            self.assertEqual(times, list(range(len(times))))

    def test_a_live_session(self):
        trace = kernel_trace()
        cpu = trace.stream(cpu_id=0)
        switch(cpu, 10, 0, 5)
        cpu.emit(12, "syscall_entry_open", filename="/etc")
        cpu.end_packet()
        cpu.emit(15, "syscall_exit_open", ret=3)
        switch(cpu, 20, 5, 0)
        cpu.end_packet()
        first, second = cpu.packets
        for name in FORMATS:
            relay = ScriptedRelay()
            self.addCleanup(relay.close)
            relay.session().trace(trace.metadata()).stream("channel_0", RETRY, first, RETRY, second)
            live = self.load(name, relay.session_url)
            stored = self.load(name, self.write(trace, name))
            self.assertIn(("open", 12, 15), [s[2:5] for s in live.slices])
            self.assertEqual((live.slices, live.runs), (stored.slices, stored.runs))

    def test_failures_name_their_cause_and_leave_nothing(self):
        convert = "convert", "--to", "perfetto", KERNEL, "-o"
        self.assert_refused("/dev/full.*No space", *convert, "/dev/full", status=1)
        self.assert_refused("where", *convert, self.scratch / "out", "--where", "a ==")
        self.assertEqual(list(self.scratch.iterdir()), [])
