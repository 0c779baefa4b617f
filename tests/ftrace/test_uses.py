"""Analyses, conversions and merging, on ftrace's recordings."""
import tarfile

from support import TRACES, CommandTest
from support.ctf import Trace
from test_dat import ticks, varied
from test_text import TextTest, line

OVERRUN = TRACES / "ftrace/overrun.dat"


def switch(time, previous, state, following, cpu=0):
    return line(time, f"sched_switch: prev_comm=t{previous} prev_pid={previous} prev_prio=120 "
                f"prev_state={state} ==> next_comm=t{following} next_pid={following} "
                "next_prio=120", cpu)


class Analyses(TextTest):
    def test_a_gap_is_charged_to_nobody(self):
        result = self.unspool("cpu", "--format=csv", OVERRUN)
        self.assertRegex(result.stderr, "20,?623")
        self.assertEqual(sum(int(row["cpu_ns"]) for row in self.rows("cpu", OVERRUN)), 1888713552)

    def test_states_and_a_gap_in_text(self):
        path = self.write(switch(1, 0, "R", 5) + switch(2, 5, "R+", 6) + switch(4, 6, "I", 5)
                          + line(5, "a: n=1", 1) + "CPU:0 [LOST 3 EVENTS]\n" + switch(9, 5, "S", 0))
        rows = {row["tid"]: (row["cpu_ns"], row["involuntary"]) for row in self.rows("cpu", path)}
        self.assertEqual(rows, {"5": ("1000000000", "1"), "6": ("2000000000", "0")})

    def test_switches_that_two_instances_record_count_once(self):
        lines = (switch(1, 0, "R", 5), switch(2, 5, "S", 6), switch(4, 6, "S", 0))
        once = self.rows("cpu", self.write("".join(lines)))
        twice = self.write("cpus=1\n" + "".join(f"       {each}tools: {each}" for each in lines))
        self.assertEqual(self.rows("cpu", twice), once)

    def test_text_shows_how_system_calls_are_numbered(self):
        for number, name in ((59, "execve"), (221, "execve")):
            path = self.write(line(1, f"sys_enter: NR {number} (0, 0, 0, 0, 0, 0)")
                              + line(2, "sched_process_exec: filename=/a b pid=108 old_pid=108")
                              + line(3, f"sys_exit: NR {number} = 0"))
            row, = self.rows("syscalls", path)
            self.assertEqual((row["tid"], row["syscall"], row["total_ns"]),
                             ("108", name, "2000000000"))

    def test_vectors_are_interrupts(self):
        path = self.write(line(1, "local_timer_entry: vector=236")
                          + line(2, "local_timer_exit: vector=236"))
        row, = self.rows("irq", path)
        self.assertEqual((row["number"], row["total_ns"]), ("236", "1000000000"))

    def test_the_advice_is_for_trace_cmd(self):
        self.assert_refused("trace-cmd record -C mono -e sched_switch", "cpu",
                            self.write(line(1, "a: n=1")), status=1)


class Conversions(CommandTest):
    def test_ctf_has_the_same_events_and_losses(self):
        def essence(path):
            return [(e["ts"], e["name"], e["packet"], e["context"], e["fields"])
                    for e in self.events(path)]

        for version in ("ctf1", "ctf2"):
            for path in (varied(">").write(self.scratch / "a.dat"), TRACES / "ftrace/graph.txt",
                         OVERRUN):
                output = self.scratch / (version + path.name)
                self.unspool("convert", "--to", version, "-o", output, path)
                self.assertEqual(essence(output), essence(path))
            self.assertIn("20623 events between [33.615079516] and [35.290199152]",
                          self.unspool(output, "--clock-seconds").stderr)

    def test_a_pipe_is_written_as_ctf(self):
        self.unspool("convert", "--to=ctf2", "-o", self.scratch / "out", "-",
                     input=line(1, "a: n=1") + line(2, "b: m=x", 1))
        self.assertEqual([(e["ts"], e["fields"]) for e in self.events(self.scratch / "out")],
                         [(10**9, {"n": 1}), (2 * 10**9, {"m": "x"})])

    def test_a_timeline_has_the_threads(self):
        self.assertIn('"rcu_preempt', self.unspool("convert", "--to=chrome", "-o", "-",
                                                   OVERRUN).stdout)

    def test_found_in_a_folder(self):
        ticks(3).write(self.scratch / "trace.dat")
        self.assertEqual(len(self.events(self.scratch)), 3)

    def test_found_in_a_folder_under_another_name(self):
        ticks(3).write(self.scratch / "boot.dat")
        ticks(5).write(self.scratch / ".hidden.dat")
        (self.scratch / "plot.dat").write_text("1 2\n3 4\n5 6\n")
        self.assertEqual(len(self.events(self.scratch)), 3)

    def test_in_an_archive(self):
        with tarfile.open(self.scratch / "a.tar", "w") as archive:
            archive.add(OVERRUN, "trace.dat")
        self.assertIn("a.tar/trace.dat", self.unspool("info", self.scratch / "a.tar").stdout)


class WithLttng(TextTest):
    def merge(self, path, *arguments, hostname="box"):
        trace = Trace(env={"hostname": hostname}, offset_seconds=1000).declare("app:step")
        trace.stream().emit(10**9 + 500, "app:step")
        folder = trace.write(self.scratch / "ust")
        return ([(e["ts"], e["name"]) for e in self.events(path, folder, *arguments)],
                self.unspool(path, folder, *arguments).stderr)

    def recorded_on(self, clock):
        return ticks(2, clock=clock).write(self.scratch / "trace.dat")

    def test_the_monotonic_clock_is_shared(self):
        start = 1001 * 10**9
        self.assertEqual(self.merge(self.recorded_on("mono")),
                         ([(start, "tick"), (start + 500, "app:step"), (start + 1000, "tick")], ""))

    def test_other_clocks_and_hosts_are_not(self):
        self.assertIn("trace-cmd record -C mono", self.merge(self.recorded_on("local"))[1])
        self.assertIn("on one host", self.merge(self.recorded_on("mono"), hostname="other")[1])

    def test_a_clock_with_another_origin_is_named_as_the_cause(self):
        recording = ticks(0, clock="boot")
        recording.cpu().emit(500 * 10**9, "tick")
        self.assertIn("on the clock `boot`",
                      self.merge(recording.write(self.scratch / "trace.dat"))[1])

    def test_text_that_is_shifted_has_the_threads_of_the_program(self):
        trace = Trace({"hostname": "box", "domain": "ust", "tracer_name": "lttng-ust"},
                      {"vtid": "s32"}, offset_seconds=1000).declare("app:ask").declare("app:done")
        stream = trace.stream()
        for time, event in ((1_200_000_000, "app:ask"), (1_500_000_000, "app:done")):
            stream.emit(time, event, context={"vtid": 7})
        path = self.write("".join(
            line(time, f"sched_switch: prev_comm=a prev_pid={prev} prev_prio=120 prev_state=R ==> "
                       f"next_comm=a next_pid={7 - prev} next_prio=120")
            for time, prev in ((1, 0), (2, 7))))
        rows = self.rows("why", "--from=app:ask", "--to=app:done", f"--clock-shift={path}=1000",
                         path, trace.write(self.scratch / "ust"))
        self.assertEqual([(row["tid"], row["state"], row["total_ns"], row["host"]) for row in rows],
                         [("7", "running", "300000000", "box")])

    def test_text_is_told_which_shift_to_give(self):
        path = self.write(line(1, "a: n=1") + line(2, "a: n=2"))
        shift = self.merge(path)[1].split("--clock-shift ")[1].strip()
        events, warnings = self.merge(path, "--clock-shift", shift)
        self.assertEqual(([name for _, name in events], warnings), (["a", "app:step", "a"], ""))
