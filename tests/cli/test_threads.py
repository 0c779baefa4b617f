"""The output does not depend on the number of threads. `make check-tsan` runs these cases."""
import hashlib

from support import TRACES, CommandTest

BOTH = [TRACES / "kernel", TRACES / "shop", "--sysroot", TRACES / "sysroot"]


class Threads(CommandTest):
    def assert_same_for_any_jobs(self, *arguments):
        outputs = [self.unspool(*arguments, *BOTH, "--jobs", jobs, encoding=None).stdout
                   for jobs in (1, 2, 7)]
        self.assertTrue(outputs[0])
        self.assertEqual(len({hashlib.sha256(output).digest() for output in outputs}), 1)

    def test_text(self):
        self.assert_same_for_any_jobs("print")

    def test_json_lines(self):
        self.assert_same_for_any_jobs("--format", "jsonl")

    def test_a_selection(self):
        self.assert_same_for_any_jobs("--where", 'cpu_id == 1 || prev_comm ~ "*p*"', "--limit",
                                      17000)

    def test_debug_info(self):
        self.assert_same_for_any_jobs("--debug-info")

    def test_info(self):
        self.assert_same_for_any_jobs("info", "--format", "json")

    def test_analyses(self):
        for name in ("sched", "calls"):
            self.assert_same_for_any_jobs(name, "--format", "csv")

    def test_sql(self):
        self.assert_same_for_any_jobs("sql", "SELECT ts, next_comm FROM sched_switch")
