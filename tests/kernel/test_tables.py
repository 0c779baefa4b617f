"""What all analysis commands share: formats, options and messages."""
import json

from kernel_traces import AnalysisTest


class Tables(AnalysisTest):
    def run_threads(self, count):
        time = 0
        for tid in range(1, count + 1):
            self.cpu.switch(time, tid)
            time += tid * 1_250_000
        self.cpu.switch(time, 0)
        return self.folder()

    def test_text(self):
        self.assertEqual(self.lines("cpu", self.run_threads(2))[:5], [
            "CPU time by thread [threads]",
            "tid  comm      cpu  switches_in  voluntary  involuntary  percent",
            "  2  t2    2.50 ms            1          1            0    66.7% #############",
            "  1  t1    1.25 ms            1          1            0    33.3% #######",
            ""])

    def test_text_is_cut_and_says_so(self):
        trace = self.run_threads(12)
        self.assertIn("the first 10 of 12 rows", self.lines("cpu", trace)[0])
        self.assertIn("the first 3 of 12 rows", self.lines("cpu", "--top", 3, trace)[0])
        self.assertEqual(len(self.lines("cpu", "--table", "threads", trace)), 14)
        self.assertEqual(len(self.rows("cpu", trace)), 12)
        self.assertEqual([row["tid"] for row in self.rows("cpu", "--top", 2, trace)], ["12", "11"])

    def test_json_holds_every_table(self):
        tables = json.loads(self.unspool("cpu", "--format", "json", self.run_threads(1)).stdout)
        self.assertEqual(list(tables), ["threads", "processes", "cpus", "gaps"])
        self.assertEqual(tables["threads"], [
            {"tid": 1, "comm": "t1", "cpu_ns": 1250000, "switches_in": 1, "voluntary": 1,
             "involuntary": 0, "pid": None, "percent": 100.0, "host": "box"}])

    def test_output_to_a_file(self):
        target = self.scratch / "cpu.csv"
        self.assertEqual(self.rows("cpu", "-o", target, self.run_threads(1)), [])
        self.assertTrue(target.read_text().startswith("tid,comm,cpu_ns,"))

    def test_names_stay_text(self):
        names = [b"=1+1", b'a,"b"\n', b"\x1b[2J\xff"]
        for tid, name in enumerate(names, 1):
            self.cpu.switch(10 * tid, tid, name=name).switch(10 * tid + 5, 0, prev_name=name)
        trace = self.folder()
        self.assertEqual([row["comm"] for row in self.rows("cpu", trace)],
                         ["'=1+1", 'a,"b"\n', "\\x1b[2J\ufffd"])
        self.assertEqual(self.table("cpu", "threads", "comm"),
                         [(name.decode(errors="replace"),) for name in names])
        self.assertNotIn("\x1b", self.unspool("cpu", trace).stdout)

    def test_a_trace_without_the_events_is_refused_with_the_way_to_record_them(self):
        self.cpu.log(1, "other")
        for analysis in ("cpu", "sched", "syscalls", "irq", "io"):
            self.assert_refused("lttng enable-event --kernel", analysis, self.folder(), status=1)

    def test_the_advice_fits_the_tracer(self):
        for tracer, event, advice in (("perf", "other", "exits; record them with: perf record"),
                                      (None, "thread_switched_in", "CONFIG_TRACING_ISR"),
                                      ("barectf", "other", "entries and exits\n")):
            self.start(tracer_name=tracer, domain=None)
            self.cpu.log(1, event, thread_id=1)
            self.assert_refused(advice, "irq", self.folder(), status=1)

    def test_events_that_never_happened_are_explained(self):
        self.kernel.declare("irq_handler_entry", irq="s32")
        self.cpu.log(1, "other")
        result = self.unspool("irq", self.folder())
        self.assertEqual(result.stdout, "Interrupts [irqs]: none\n")
        self.assertIn("lttng enable-event --kernel 'irq_*'", result.stderr)

    def test_damage_is_a_gap_and_the_rest_still_counts(self):
        self.cpu.switch(10, 1).switch(20, 2).end_packet().switch(30, 3).end_packet()
        self.cpu.switch(50, 4, prev=2).switch(55, 0).end_packet()
        self.cpu.packets[1] = self.cpu.packets[1][:68] + b"\xff" + self.cpu.packets[1][69:]
        rows = self.rows("cpu", self.folder(), status=3)
        self.assertEqual([(row["tid"], row["cpu_ns"]) for row in rows],
                         [("1", "10"), ("4", "5"), ("2", "0")])

    def test_a_gap_names_its_cpu_in_a_user_space_trace(self):
        self.start(domain="ust", tracer_name="lttng-ust", context={"vtid": "s32"})
        self.kernel.cpu().log(1, "app:begin").lose(2).log(9, "app:end")
        self.kernel.cpu().log(1, "app:other").lose(3).log(5, "app:other")
        self.assertEqual(self.table("spans", "gaps", "cpu lost_events", "--from", "app:begin",
                                    "--to", "app:end"), [(1, 2), (2, 3)])

    def test_info_lists_only_the_analyses_that_have_events(self):
        self.kernel.declare("irq_handler_entry", irq="s32")
        self.cpu.switch(1, 1)
        self.assertIn("Analyses  cpu, sched, spans, why", self.lines("info", self.folder()))

    def test_wrong_usage(self):
        trace = self.run_threads(1)
        self.assert_refused("it has threads, processes, cpus, gaps", "cpu", "--table", "x", trace)
        self.assert_refused("text", "cpu", "--format", "folded", trace)
        self.assert_refused("--top", "cpu", "--top", "x", trace)
        self.assert_refused("--chain", "sched", "--at", "0.1", trace)
        self.assert_refused("--chain", "sched", "--table", "chain", trace)
        self.assert_refused("--from", "spans", trace)
