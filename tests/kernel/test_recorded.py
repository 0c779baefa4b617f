"""The analyses on a real trace, beside a plain computation from its printed events."""
from collections import Counter

from kernel_traces import AnalysisTest
from support import TRACES

KERNEL = [TRACES / "kernel"]


class Recorded(AnalysisTest):
    def sums(self, analysis, table, columns, **range_):
        sums = Counter()
        for *key, value in self.table(analysis, table, columns, traces=KERNEL, **range_):
            sums[tuple(key)] += value
        return +sums

    def test_figures_equal_a_plain_computation(self):
        running, runnable, entered = {}, {}, {}
        cpu, wait, calls, irqs = Counter(), Counter(), Counter(), Counter()
        for event in self.events(*KERNEL):
            name, fields, now = event["name"], event["fields"], event["ts"]
            tid, since = running.get(event["packet"]["cpu_id"], (None, None))
            if name == "sched_switch":
                if tid:
                    cpu[tid, ] += now - since
                runnable.pop(fields["prev_tid"], None)
                if fields["prev_tid"] and fields["prev_state"] in (0, 256):
                    runnable[fields["prev_tid"]] = now
                wait[fields["next_tid"], ] += now - runnable.pop(fields["next_tid"], now)
                running[event["packet"]["cpu_id"]] = fields["next_tid"], now
            elif name in ("sched_wakeup", "sched_wakeup_new"):
                runnable.setdefault(fields["tid"], now)
            elif name.startswith("syscall_entry_") and tid:
                entered[tid] = name.removeprefix("syscall_entry_"), now
            elif name.startswith("syscall_exit_") and tid in entered:
                call, begin = entered.pop(tid)
                calls[tid, call] += now - begin
            elif name == "irq_softirq_entry":
                irqs["soft", fields["vec"]] += 1
            elif name == "irq_handler_entry":
                irqs["hard", fields["irq"]] += 1
        self.assertTrue(cpu and wait and calls and irqs)
        self.assertEqual(self.sums("cpu", "threads", "tid cpu_ns"), +cpu)
        self.assertEqual(self.sums("sched", "threads", "tid wait_ns"), +wait)
        self.assertEqual(self.sums("syscalls", "threads", "tid syscall total_ns"), +calls)
        self.assertEqual(self.sums("irq", "irqs", "kind number count"), irqs)

    def test_neighbouring_ranges_add_up(self):
        times = [event["ts"] for event in self.events("--event", "sched_switch", *KERNEL)]
        cut = times[len(times) // 2]
        for query in (("cpu", "threads", "tid switches_in"), ("io", "files", "path total_bytes"),
                      ("syscalls", "threads", "tid syscall total_ns")):
            self.assertEqual(self.sums(*query, end=cut) + self.sums(*query, begin=cut + 1),
                             self.sums(*query), query)
        for query in (("cpu", "threads", "tid cpu_ns"), ("sched", "threads", "tid wait_ns")):
            self.assertEqual(self.sums(*query, end=cut) + self.sums(*query, begin=cut),
                             self.sums(*query), query)

    def test_the_number_of_jobs_does_not_show(self):
        for analysis in ("cpu", "sched", "syscalls", "irq", "io"):
            self.assertEqual(self.lines(analysis, "--format", "json", "--jobs", 1, *KERNEL),
                             self.lines(analysis, "--format", "json", "--jobs", 4, *KERNEL))
