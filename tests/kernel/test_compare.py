"""`compare`, as a command and in SQL."""
import json
import random
import re
import shutil
import statistics
import tarfile

from kernel_traces import AnalysisTest, Kernel
from support import TRACES

BEFORE, AGAIN, SLOWER = (TRACES / "requests" / name for name in ("before", "again", "slower"))
REQUESTS = ("compare", "spans", "--from", "app:request_begin", "--to", "app:request_end")


class Compare(AnalysisTest):
    def run_of(self, name, *threads, lost=0):
        """Each thread is (tid, comm, system call, its durations)."""
        kernel = Kernel()
        cpu, time, last = kernel.cpu(), 100, None
        for tid, comm, call, durations in threads:
            cpu.switch(time, tid, name=comm, prev_name=last)
            for duration in durations:
                cpu.enter(time + 1, call).leave(time + 1 + duration, call)
                time += duration + 2
            last = comm
        cpu.switch(time, 0, prev_name=last)
        if lost:
            cpu.lose(lost).switch(time + 10, 0)
        return kernel.write(self.scratch / name)

    def changes(self, columns, *arguments, **options):
        result = self.unspool("compare", *arguments, "--format", "json", **options)
        self.warnings = result.stderr
        return [tuple(row[name] for name in columns.split()) for row in json.loads(result.stdout)]

    def test_rows_are_matched_by_name_and_the_largest_change_is_first(self):
        before = self.run_of("a", (1, "db", "read", [100]), (2, "web", "read", [10]),
                             (3, "old", "read", [50]))
        after = self.run_of("b", (1, "web", "read", [30]), (7, "db", "read", [25]),
                            (3, "young", "write", [60]))
        self.assertEqual(
            self.changes("name before after change_percent change only_in fails", "syscalls",
                         "--measure", "total_ns", before, after),
            [("db/read", 100, 25, -75, -75, None, None),
             ("young/write", None, 60, None, 60, "after", None),
             ("old/read", 50, None, None, -50, "before", None),
             ("web/read", 10, 30, 200, 20, None, None)])
        text = self.unspool("compare", "syscalls", before, after).stdout
        self.assertRegex(text, r"(?m)^db/read +total_ns +100 ns +25 ns +-75 ns +-75.0%$")
        self.assertRegex(text, r"(?m)^old/read +total_ns .* gone$")
        self.assertRegex(text, r"(?m)^young/write +calls +- +1 +1 +- +new$")

    def test_statistics_are_of_all_the_values_of_a_name(self):
        draw = random.Random(1)
        for sizes in ((3, 90), (200, 200), (700, 5, 300)):
            groups = [[draw.randrange(1, 1000 * 30**i) for _ in range(size)]
                      for i, size in enumerate(sizes)]
            trace = self.run_of(f"of{sizes[0]}", *((i + 1, "worker", "read", group)
                                                   for i, group in enumerate(groups)))
            found = dict(self.changes("measure before", "syscalls", trace, trace))
            values = sorted(sum(groups, []))
            self.assertEqual(
                [found[name] for name in ("calls", "total_ns", "min_ns", "max_ns", "mean_ns")],
                [len(values), sum(values), values[0], values[-1], int(statistics.mean(values))])
            for percent in (50, 90, 99):
                exact = values[(len(values) * percent + 99) // 100 - 1]
                self.assertAlmostEqual(found[f"p{percent}_ns"], exact,
                                       delta=exact / 128 if len(values) > 256 else 0)

    def test_a_path_is_matched_without_its_ids(self):
        runs = []
        for number in (71, 805):
            kernel = Kernel()
            cpu = kernel.cpu().switch(10, 1)
            for path in (f"socket:[{number}]", f"/proc/{number}/stat", "/procession/7:[1]"):
                cpu.call("open", 3, filename=path, flags=0).call("read", number, fd=3)
            runs.append(kernel.write(self.scratch / str(number)))
        self.assertEqual(self.changes("name change", "io", "--measure", "read_bytes", *runs),
                         [("t1//proc/*/stat", 734), ("t1//procession/7:[1]", 734),
                          ("t1/socket", 734)])

    def test_a_binary_is_matched_in_another_folder(self):
        copy = shutil.copytree(TRACES / "arm", self.scratch / "copy")
        self.assertEqual(self.changes("name change", "coverage", "--table", "binaries", "--measure",
                                      "instructions", TRACES / "arm", copy), [("program.elf", 0)])

    def test_the_gate_names_only_what_grew_too_much(self):
        before = self.run_of("a", (1, "even", "read", [100]), (2, "much", "read", [1000]),
                             (3, "tiny", "read", [2]), (4, "less", "read", [9000]))
        after = self.run_of("b", (1, "even", "read", [150]), (2, "much", "read", [1501]),
                            (3, "tiny", "read", [9]), (5, "fresh", "read", [40]))

        def offenders(*options, status=4):
            result = self.unspool("compare", "syscalls", *options, before, after, status=status)
            return re.findall(r"(?m)^unspool: regression: (\w+)/read", result.stderr)

        total = ("--measure", "total_ns", "--fail-over", "50")
        self.assertEqual(offenders(*total), ["much", "fresh", "tiny"])
        self.assertEqual(offenders(*total, "--ignore-under", 40, "--top", 1), ["much", "fresh"])
        self.assertEqual(offenders(*total, "--ignore-under", 502, status=0), [])
        self.assertEqual(offenders("--measure", "max_ns", "--fail-over", "50.5%"), ["tiny"])

    def test_a_second_run_passes_and_a_slower_one_fails(self):
        gate = (*REQUESTS, "--measure", "mean_ns", "--fail-over", 100, BEFORE)
        self.assertEqual(self.unspool(*gate, AGAIN).stderr, "")
        report = self.scratch / "report.csv"
        result = self.unspool(*gate, SLOWER, "--format", "csv", "-o", report, status=4)
        self.assertEqual(result.stderr, "unspool: regression: app:request_begin: mean_ns grew by "
                                        "164.27%, from 31403586 to 82991391\n")
        self.assertEqual(report.read_text().splitlines(),
                         ["name,measure,before,after,change_percent,change,unit,only_in,fails",
                          "app:request_begin,mean_ns,31403586,82991391,164.27,51587805,ns,,1"])

    def test_an_argument_chooses_its_table(self):
        rows = self.changes("name", *REQUESTS[1:], "--by", "id", "--measure", "count", BEFORE,
                            AGAIN)
        self.assertEqual(sorted(int(name) for name, in rows), list(range(30)))

    def test_a_relative_time_is_from_each_traces_own_start(self):
        counts = [int(self.rows(*REQUESTS[1:], "--begin", "+0.5", trace)[0]["count"])
                  for trace in (BEFORE, SLOWER)]
        self.assertEqual(self.changes("before after", *REQUESTS[1:], "--begin", "+0.5", "--measure",
                                      "count", BEFORE, SLOWER), [tuple(counts)])

    def test_losses_damage_and_failures_name_their_side(self):
        whole = self.run_of("a", (1, "db", "read", [100]))
        lossy = self.run_of("b", (1, "db", "read", [100]), lost=3)
        self.changes("name", "syscalls", whole, lossy)
        self.assertRegex(self.warnings, r"\Aunspool: warning: after: syscalls: 3 events lost.*\n\Z")
        cut = shutil.copytree(BEFORE, self.scratch / "cut")
        stream = cut / "channel0_1"
        stream.write_bytes(stream.read_bytes()[:1000])
        self.assert_refused("damage: .*cut/channel0_1", *REQUESTS, cut, AGAIN, status=3)
        self.assert_refused("damage: .*cut/channel0_1", *REQUESTS, "--fail-over", 1, cut, SLOWER,
                            status=4)
        self.assert_refused("after: the trace has nothing for cpu", "compare", "cpu", whole, AGAIN,
                            status=1)
        self.assert_refused("before: spans gives no rows", *REQUESTS, "--where", "id > 99", BEFORE,
                            AGAIN, status=0)

    def test_wrong_usage(self):
        for pattern, *arguments in (
                ("an analysis and two traces", "cpu"),
                ("no analysis called 'print'", "print", BEFORE),
                ("no table 'slowest' whose rows .*; it has threads, calls", "syscalls", "--table",
                 "slowest", BEFORE),
                ("no measure 'tid'; it has cpu_ns, ", "cpu", "--measure", "tid", BEFORE),
                ("clocks has no table whose rows", "clocks", BEFORE),
                ("cpu has no parameter 'from'", "cpu", "--from", "a", BEFORE),
                ("spans needs --from", "spans", BEFORE),
                ("needs --fail-over", "cpu", "--ignore-under", 5, BEFORE),
                ("takes a percentage", "cpu", "--fail-over", "nan", BEFORE),
                ("takes a percentage", "cpu", "--fail-over=-1", BEFORE)):
            self.assert_refused(pattern, "compare", *arguments, AGAIN)

    def test_the_output_spares_both_traces(self):
        copies = [shutil.copytree(BEFORE, self.scratch / name) for name in "ab"]
        for copy in copies:
            self.unspool(*REQUESTS, *copies, "-o", copy / "metadata", status=1)
            self.assertEqual((copy / "metadata").read_bytes(), (BEFORE / "metadata").read_bytes())

    def test_two_archives_leave_nothing_behind(self):
        for trace in (BEFORE, SLOWER):
            with tarfile.open(self.scratch / f"{trace.name}.tgz", "w:gz") as archive:
                archive.add(trace, "trace")
        (self.scratch / "tmp").mkdir()
        options = {"cwd": self.scratch, "env": {"TMPDIR": str(self.scratch / "tmp")}}
        self.assertEqual(self.rows(*REQUESTS, "before.tgz", "slower.tgz", **options),
                         self.rows(*REQUESTS, BEFORE, SLOWER))
        self.unspool(*REQUESTS, "before.tgz", "slower.tgz", "-o", "no/such", status=1, **options)
        self.assertEqual(list((self.scratch / "tmp").iterdir()), [])

    def test_sql_has_the_same_rows(self):
        query = ("sql", *REQUESTS[2:], "SELECT * FROM spans_summary_changes")
        self.assertEqual(self.rows(*query, "--before", BEFORE, SLOWER),
                         self.rows(*REQUESTS, BEFORE, SLOWER))
        self.assert_refused("needs --before", *query, SLOWER)
        self.assertIn({"name": "spans_threads_changes"},
                      self.rows("sql", ".tables", "--before", BEFORE, SLOWER))
