"""The streamed table `intervals` of each timing analysis."""
import random

from support import TRACES, CommandTest

KERNEL = (TRACES / "kernel",)
SHOP = ("--sysroot", TRACES / "sysroot", TRACES / "shop")
PAIR = ("--from", "syscall_entry_read", "--to", "syscall_exit_read")
# Each with the table and the column that its intervals add up to.
TIMING = {
    "cpu": (KERNEL, "threads", "cpu_ns"),
    "syscalls": (KERNEL, "threads", "total_ns"),
    "irq": (KERNEL, "irqs", "total_ns"),
    "io": (KERNEL, "devices", "total_ns"),
    "spans": (PAIR + KERNEL, "summary", "total_ns"),
    "sched": (KERNEL, None, None),
    "calls": (SHOP, None, None),
}


def total(rows, column):
    return sum(int(row[column]) for row in rows)


class Intervals(CommandTest):
    def intervals(self, analysis):
        return self.rows(analysis, "--table", "intervals", *TIMING[analysis][0])

    def test_they_add_up_to_the_other_tables(self):
        for analysis, (options, table, column) in TIMING.items():
            if table:
                self.assertEqual(total(self.intervals(analysis), "duration_ns"),
                                 total(self.rows(analysis, "--table", table, *options), column),
                                 analysis)
        waits = [row for row in self.intervals("sched") if row["state"] == "runnable"]
        self.assertEqual(total(waits, "duration_ns"), total(self.rows("sched", *KERNEL), "wait_ns"))
        self.assertEqual(total(self.intervals("calls"), "self_ns"),
                         total(self.rows("calls", *SHOP), "self_ns"))

    def test_they_come_in_the_order_of_their_ends(self):
        for analysis in TIMING:
            ends = [int(row["begin"]) + int(row["duration_ns"]) for row in self.intervals(analysis)]
            self.assertTrue(ends and ends == sorted(ends), analysis)

    def test_bounds_that_reach_the_analysis_change_no_row(self):
        choose = random.Random(1)
        for analysis, (options, _, _) in TIMING.items():
            rows = self.intervals(analysis)
            for _ in range(4):
                low, high = sorted(int(row["begin"]) for row in choose.choices(rows, k=2))
                expected = [row for row in rows if low <= int(row["begin"]) <= high]
                condition = f"begin BETWEEN {low} AND {high}"
                if "tid" in rows[0] and choose.random() < 0.5:
                    tid = choose.choice(expected)["tid"]
                    expected = [row for row in expected if row["tid"] == tid]
                    condition += f" AND tid = {tid or 'NULL'}"
                query = f"SELECT begin, duration_ns FROM {analysis}_intervals WHERE {condition}"
                self.assertEqual([tuple(row.values()) for row in self.rows("sql", query, *options)],
                                 [(row["begin"], row["duration_ns"]) for row in expected], query)

    def test_a_thread_that_is_not_there_is_no_mistake_in_a_query(self):
        result = self.unspool("sql", "SELECT * FROM cpu_intervals WHERE tid = 99999", *KERNEL)
        self.assertEqual(result.stderr, "")
