"""Analyses and merging, on perf's recordings."""
from perf_data import MONOTONIC, NOBODY, Recording
from support import TRACES
from support.ctf import Trace
from test_records import PerfTest, ticks

HOT = TRACES / "perf/hot.perf.data"
SYSROOT = ("--sysroot", TRACES / "sysroot")
KERNEL = 0xFFFFFFFF81000000


class Samples(PerfTest):
    def samples(self, *arguments):
        return [(row["function"], int(row["samples"]), int(row["self_samples"]))
                for row in self.rows("calls", *arguments)]

    def kernel_profile(self, chains=True, shift=0):
        (self.scratch / "proc").mkdir(exist_ok=True)
        (self.scratch / "proc/kallsyms").write_text("".join(
            f"{KERNEL + shift + 0x100 * index:x} T {name}\n"
            for index, name in enumerate(["_text", "outer", "inner"])))
        recording = Recording().counter(chains=chains)
        recording.map(0, NOBODY, KERNEL, 0x1000, KERNEL, "[kernel.kallsyms]_text")
        # The call of `inner` is the last instruction of `outer`.
        recording.sample(10, kernel=[KERNEL + 0x200, KERNEL + 0x200])
        recording.sample(20, kernel=[KERNEL + 0x210, KERNEL + 0x220, KERNEL + 0x110])
        recording.sample(30, kernel=[KERNEL + 0x100], tid=2)
        return "--sysroot", self.scratch, self.write(recording)

    def test_a_real_profile(self):
        found = self.samples(*SYSROOT, HOT)
        self.assertEqual([row[0] for row in found[:2]], ["scan", "shade"])
        self.assertEqual(sum(row[2] for row in found), len(self.events(HOT)))
        self.assertRegex(self.lines("calls", "--format=folded", *SYSROOT, HOT)[0],
                         r";main;parse;scan \d+$")

    def test_text_has_no_columns_for_times(self):
        self.assertEqual(self.lines("calls", *SYSROOT, HOT)[1].split(),
                         ["function", "self_percent", "binary", "samples", "self_samples"])

    def test_a_binary_or_its_copy_in_perfs_cache_has_the_right_build(self):
        right, wrong = TRACES / "sysroot/opt/hot/hot", TRACES / "sysroot/opt/shop/shop"
        build_id = right.read_bytes().split(b"\3\0\0\0GNU\0")[1][:20]
        binary = self.scratch / "program"
        copy = self.scratch / f".debug/.build-id/{build_id[:1].hex()}/{build_id[1:].hex()}/elf"
        copy.parent.mkdir(parents=True)
        recording = Recording().counter()
        recording.map(1, 1, 0x10000, 0x4000, 0, str(binary))
        for offset in range(0x1000, 0x1400, 16):
            recording.sample(2, user=[0x10000 + offset])
        listed = recording.record(67, bytes(4) + build_id + bytes(4) + bytes(binary) + b"\0")
        path = self.write(recording, None, [(2, listed)])
        for at_path, in_cache in ((right, wrong), (wrong, right)):
            binary.write_bytes(at_path.read_bytes())
            copy.write_bytes(in_cache.read_bytes())
            rows = self.rows("calls", path, env={"HOME": str(self.scratch)})
            self.assertIn("scan", [row["function"] for row in rows])

    def test_a_recursion_counts_once_and_a_return_address_is_the_callers(self):
        self.assertEqual(self.samples(*self.kernel_profile()), [("inner", 2, 2), ("outer", 3, 1)])
        self.assertEqual(sorted(self.lines("calls", "--format=folded", *self.kernel_profile())),
                         ["outer 1", "outer;inner 1", "outer;inner;inner 1"])

    def test_the_symbols_of_another_boot(self):
        self.assertEqual(self.samples(*self.kernel_profile(shift=0x200000)),
                         [("inner", 2, 2), ("outer", 3, 1)])

    def test_symbols_as_a_terminal_or_an_editor_saves_them(self):
        arguments = self.kernel_profile(shift=0x200000)
        path = self.scratch / "proc/kallsyms"
        text = path.read_text()
        for saved in (*(text.replace("\n", end) for end in ("\r\n", "\r", " \n")), "\ufeff" + text,
                      "\n".join(reversed(text.splitlines()))):
            path.write_bytes(saved.encode())
            self.assertEqual(self.samples(*arguments), [("inner", 2, 2), ("outer", 3, 1)], saved)
        path.write_bytes(text.encode("utf-16"))
        self.assertIn("plain text", self.unspool("calls", *arguments).stderr)

    def test_a_folder_from_kcore_has_its_own_symbols(self):
        folder = self.scratch / "recording"
        (folder / "kcore_dir").mkdir(parents=True)
        self.kernel_profile()[-1].rename(folder / "data")
        (self.scratch / "proc/kallsyms").rename(folder / "kcore_dir/kallsyms")
        (folder / "kcore_dir/kcore").write_bytes(b"\x7fELF" + bytes(60))
        (folder / "kcore_dir/modules").write_text("")
        for path in (folder, folder / "data", self.scratch):
            self.assertEqual(self.samples(path), [("inner", 2, 2), ("outer", 3, 1)])

    def test_selections(self):
        self.assertEqual(self.samples("--tid=2", *self.kernel_profile()), [("outer", 1, 1)])
        self.assertEqual(self.samples("--end=0.000000015", *self.kernel_profile()),
                         [("inner", 1, 1), ("outer", 1, 0)])

    def test_without_chains_the_advice_is_to_record_them(self):
        arguments = self.kernel_profile(chains=False)
        self.assertEqual(self.samples(*arguments), [("inner", 2, 2), ("outer", 1, 1)])
        self.assertIn("perf record -g", self.unspool("calls", *arguments).stderr)

    def test_a_fork_keeps_the_mappings_and_an_exec_ends_them(self):
        recording = Recording().counter()
        recording.map(1, 1, 0x1000, 0x1000, 0, "/no/parent")
        recording.fork(2, 1, 2)
        recording.sample(3, user=[0x1800], tid=2)
        recording.name(4, 2, "child", executes=True)
        recording.sample(5, user=[0x1800], tid=2)
        recording.map(6, 2, 0x1000, 0x1000, 0, "/no/child")
        recording.sample(7, user=[0x1800], tid=2)
        recording.sample(8, user=[0x1800], tid=1)
        self.assertEqual(self.samples(self.write(recording)),
                         [("[parent]", 2, 2), ("[child]", 1, 1), ("[unknown]", 1, 1)])


class Switches(PerfTest):
    def cpu(self, recording):
        return {row["tid"]: (row["comm"], row["cpu_ns"], row["voluntary"], row["involuntary"])
                for row in self.rows("cpu", self.write(recording))}

    def scheduled(self):
        fields = [(kind, f"{side}_{name}") for side in ("prev", "next") for kind, name in
                  (("char", "comm[16]"), ("pid_t", "pid"), ("int", "prio"))]
        recording = Recording(clock=MONOTONIC)
        recording.tracepoint("sched_switch", *fields, ("long", "prev_state"), system="sched")
        for time, previous, following in ((100, 0, 5), (300, 5, 6), (900, 6, 5), (950, 5, 0)):
            if time == 900:
                recording.lose(time, 2)
            recording.emit(time, "sched_switch", previous, prev_pid=previous, prev_state=1,
                           prev_comm=f"t{previous}", next_pid=following, next_comm=f"t{following}")
        return recording

    def test_a_gap_is_charged_to_nobody(self):
        self.assertEqual(self.cpu(self.scheduled()),
                         {"5": ("t5", "250", "2", "0"), "6": ("t6", "0", "1", "0")})

    def test_a_timeline_has_the_threads(self):
        output = self.scratch / "out.pftrace"
        self.unspool("convert", "--to=perfetto", "-o", output, self.write(self.scheduled()))
        self.assertIn(b"t5", output.read_bytes())

    def test_the_records_of_switch_events(self):
        recording = Recording().counter()
        recording.name(0, 5, "five")
        recording.name(0, 6, "six")
        recording.switch(100, 0, 5)
        recording.switch(300, 5, 6, preempted=True)
        recording.switch(700, NOBODY, 5)
        recording.switch(750, 5, 0)
        self.assertEqual(self.cpu(recording),
                         {"5": ("five", "250", "1", "1"), "6": ("six", "400", "1", "0")})
        waits = {row["tid"]: row["wait_ns"] for row in self.rows("sched", self.write(recording))}
        self.assertEqual(waits["5"], "400")

    def test_those_of_chosen_tasks_are_only_events(self):
        recording = Recording().counter()
        recording.note(14, b"", 100, 5)
        recording.note(14, b"", 200, 5, misc=3 << 13)
        path = self.write(recording)
        self.assertEqual([(event["name"], event["fields"]) for event in self.events(path)],
                         [("switch_in", {}), ("switch_out", {"preempted": 1})])
        self.assert_refused("perf record -a -e sched:sched_switch", "cpu", path, status=1)

    def test_every_analysis_gives_its_line(self):
        path = self.write(ticks(1))
        for command in ("cpu", "sched", "syscalls", "irq", "io", "calls"):
            self.assert_refused("perf record -", command, path, status=1)


class WithLttng(PerfTest):
    def merge(self, **options):
        trace = Trace(env={"hostname": "box"}, offset_seconds=1000).declare("app:step")
        trace.stream().emit(1500, "app:step")
        paths = self.write(ticks(2, **options)), trace.write(self.scratch / "ust")
        return [(e["ts"], e["name"]) for e in self.events(*paths)], self.unspool(*paths).stderr

    def test_the_monotonic_clock_is_shared(self):
        start = 1000 * 10**9
        self.assertEqual(self.merge(clock=MONOTONIC), (
            [(start + 1000, "tick"), (start + 1500, "app:step"), (start + 2000, "tick")], ""))

    def test_perfs_own_clock_is_not(self):
        self.assertIn("perf record -k", self.merge()[1])

    def test_nor_is_another_hosts(self):
        self.assertIn("on one host", self.merge(clock=MONOTONIC, hostname="other")[1])


class Locks(PerfTest):
    def test_the_mapping_of_a_binary_s_code_names_its_lock(self):
        base, blend_ns = 0x70000000, 0x4028
        recording = Recording()
        recording.tracepoint("sys_enter_futex", ("long", "uaddr"), ("long", "op"), ("long", "val"),
                             system="syscalls")
        recording.tracepoint("sys_exit_futex", ("long", "ret"), system="syscalls")
        recording.map(0, 1, base + 0x1000, 0x1000, 0x1000, "/opt/hot/hot")
        for tid in (1, 2):
            recording.emit(tid * 100, "sys_enter_futex", tid, uaddr=base + blend_ns + 4, val=2)
            recording.emit(tid * 100 + 50, "sys_exit_futex", tid, ret=0)
        rows = self.rows("locks", *SYSROOT, self.write(recording))
        self.assertEqual([(row["pid"], row["symbol"]) for row in rows],
                         [("1", "blend_ns+0x4"), ("2", "")])
