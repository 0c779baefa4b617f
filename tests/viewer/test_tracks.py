"""What the exports make of the tracks that analyses declare, and of threads that are gone."""
from kernel.kernel_traces import Kernel
from support import TRACES, CommandTest
from support.ctf import Trace
from timelines import Chrome, Perfetto

FORMATS = {"perfetto": Perfetto, "chrome": Chrome}


class Tracks(CommandTest):
    def load(self, trace, *options):
        folder = trace.write(self.scratch / "trace")
        return [loader(self.unspool("convert", "--to", name, "-o", "-", *options, folder,
                                    encoding=None).stdout) for name, loader in FORMATS.items()]

    def test_spans_that_overlap_lie_side_by_side(self):
        trace = Kernel()
        cpu = trace.cpu().switch(0, 7)
        for time, event, key in ((10, "ask", 1), (20, "ask", 2), (30, "answer", 1),
                                 (40, "answer", 2), (50, "ask", 3), (60, "answer", 3)):
            cpu.log(time, event, id=key)
        for timeline in self.load(trace, "--from", "ask", "--to", "answer", "--key", "id"):
            self.assertEqual(sorted((each.begin, each.end, each.args["key"])
                                    for each in timeline.slices if each.row.endswith("spans")),
                             [(10, 30, "1"), (20, 40, "2"), (50, 60, "3")])

    def test_requests_are_on_their_disk(self):
        trace = Kernel()
        request = {"dev": 8 << 20, "sector": 16, "nr_sector": 8, "rwbs": 4}
        trace.cpu().log(10, "block_rq_issue", bytes=4096, **request) \
            .log(25, "block_rq_complete", error=0, **request)
        for timeline in self.load(trace):
            self.assertEqual([(each.name, each.begin, each.end, each.args)
                              for each in timeline.row("8:0 block requests")],
                             [("read", 10, 25, {"bytes": 4096, "sector": 16})])

    def test_the_critical_path_is_arrows(self):
        trace = Kernel()
        trace.cpu().switch(0, 8).switch(10, 7, state=1).wake(20, 8).switch(30, 8).switch(40, 0)
        for timeline in self.load(trace, "--tid", 8):
            (tail, _, head, time), = (arrow for arrow in timeline.arrows() if arrow[3] == 20)
            self.assertRegex(f"{tail} | {head}", r"^t?7.* \| t?8")

    def test_lock_waits_and_every_step_of_a_path(self):
        zephyr, control = TRACES / "zephyr", ("--tid", 536872304)
        for name, loader in FORMATS.items():
            timeline = loader(self.unspool("convert", "--to", name, "-o", "-", *control, zephyr,
                                           encoding=None).stdout)
            for analysis, row in (("locks", "lock waits"), ("why", "critical path")):
                expected = self.rows(analysis, "--table", "intervals", *control, zephyr)
                self.assertEqual(sorted((each.begin, each.end - each.begin)
                                        for each in timeline.slices if each.row.endswith(row)),
                                 [(int(each["begin"]), int(each["duration_ns"]))
                                  for each in expected])
            self.assertEqual(len(timeline.arrows()),
                             sum(a["tid"] != b["tid"] for a, b in zip(expected, expected[1:])))

    def test_a_choice_of_threads_leaves_the_events_of_others_out(self):
        trace = Kernel()
        trace.cpu().switch(0, 7).log(5, "mine").switch(10, 8).log(15, "theirs").switch(20, 0)
        for timeline in self.load(trace, "--tid", 7):
            self.assertEqual([each.name for each in timeline.instants if each.row == ""], ["mine"])
            self.assertNotIn(8, [each.tid for each in timeline.runs])

    def test_each_way_to_name_a_pair(self):
        trace = Trace()
        stream = trace.stream()
        names = ("a_enter", "b_entry", "c", "c__return", "b_exit", "a_exit", "d_entry", "e")
        for time, name in enumerate(names):
            trace.declare(name)
            stream.emit(time, name)
        for timeline in self.load(trace):
            self.assertEqual(sorted((each.name, each.begin, each.end) for each in timeline.slices),
                             [("a", 0, 5), ("b", 1, 4), ("c", 2, 3)])
            self.assertEqual([each.name for each in timeline.instants], ["d_entry", "e"])

    def test_threads_that_are_long_gone_keep_their_names_and_processes(self):
        trace = Kernel()
        parent, other = trace.cpu().switch(0, 2), trace.cpu()
        for tid in range(100, 1500):
            time = 100 * tid
            parent.fork(time, tid, child_pid=2 if tid % 2 else tid).wake(time + 1, tid)
            other.switch(time + 2, tid).enter(time + 3, "read").leave(time + 4, "read")
            other.exit(time + 5).switch(time + 6, 0, state=16)
        for timeline in self.load(trace):
            self.assertEqual([timeline.threads[tid] for tid in range(100, 1500)],
                             [(2 if tid % 2 else tid, f"t{tid}") for tid in range(100, 1500)])
            self.assertEqual(timeline.processes[100], "t100")
            self.assertEqual(sum(each.name == "read" for each in timeline.slices), 1400)
