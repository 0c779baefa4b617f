"""The command, and the data that it gives the page. test_page.mjs covers the page itself."""
import json
import os
import re
import shlex
import sys
import unittest
from collections import Counter, namedtuple

from kernel.kernel_traces import Kernel, seconds
from report.traces import HOSTILE, START, damaged, hostile, ticks
from support import ROOT, TRACES, CommandTest
from user.programs import SHOP, SYSROOT, ProgramTest

sys.path.append(str(ROOT / "tests" / "live"))
import test_replies  # noqa: E402

HAS_PAGE = os.environ.get("UNSPOOL_HAS_PAGE", "1")
Piece = namedtuple("Piece", "begin end count busy greatest label value")


def pieces_of(origin, labels, row):
    """Reads a row of a drawing. An arrow's value is the name of where it leads."""
    numbers, has, time = iter(row["pieces"]), row["has"], int(origin)
    for first in numbers:
        merged = first == "*"
        count = next(numbers) if merged else 1
        time += next(numbers) if merged else first
        duration = next(numbers) if merged or "d" in has else 0
        busy = next(numbers) if merged and "d" in has else duration
        greatest = next(numbers) if merged and has else duration
        label = labels[next(numbers)]["name"] if "l" in has else None
        value = next(numbers) if "v" in has else None
        if "t" in has:
            value = labels[next(numbers)]["name"]
        yield Piece(time, time + duration, count, busy, greatest, label, value)


class Page:
    def __init__(self, html):
        self.html = html
        self.data = json.loads(re.search(r'id="data">(.*?)</script>', html, re.S)[1])
        self.drawing = self.data["drawing"]
        self.lanes = {lane["id"]: lane for lane in self.data["lanes"]}

    def rows(self, analysis, name):
        for table in self.data["tables"]:
            if (table["analysis"], table["name"]) == (analysis, name):
                columns = table["columns"]
                return [{c["name"]: int(v) if isinstance(v, str) and c["unit"] != "text" else v
                         for c, v in zip(columns, row)} for row in table["rows"]]
        return []

    def pieces(self, track, owner=None, depth=None):
        return [piece for lane in self.drawing["lanes"]
                if owner in (None, self.lanes[lane["id"]]["number"])
                for row in lane["rows"] if row["track"] == track and depth in (None, row["depth"])
                for piece in pieces_of(self.data["origin"], self.drawing["labels"], row)]


@unittest.skipUnless(HAS_PAGE, "built without the page")
class ReportTest(CommandTest):
    def page(self, *arguments, **options):
        return Page(self.unspool("report", "-o", "-", *arguments, **options).stdout)


@unittest.skipIf(HAS_PAGE, "built with the page")
class WithoutPage(CommandTest):
    def test_says_what_is_missing(self):
        self.assert_refused("Node.js", "report", "-o", self.scratch / "r.html", TRACES / "kernel",
                            status=1)
        self.assertEqual(list(self.scratch.iterdir()), [])


class Command(ReportTest):
    def test_needs_an_output(self):
        self.assert_refused("needs -o", "report", TRACES / "kernel")

    def test_keeps_out_of_the_input(self):
        trace = ticks(1).write(self.scratch / "trace")
        metadata = (trace / "metadata").read_bytes()
        self.assert_refused("metadata", "report", "-o", trace / "metadata", trace, status=1)
        self.assertEqual((trace / "metadata").read_bytes(), metadata)

    def test_file_is_the_same_for_any_number_of_jobs(self):
        self.unspool("report", "-o", self.scratch / "r.html", "--jobs", 1, TRACES / "kernel")
        self.assertTrue((self.scratch / "r.html").read_text("utf-8")
                        == self.page("--jobs", 5, TRACES / "kernel").html)

    def test_title(self):
        self.assertEqual(self.page(".", cwd=TRACES / "kernel").data["title"], "kernel")
        title = self.page("--title", "é" * 400, TRACES / "kernel").data["title"]
        self.assertEqual(title, "é" * 150 + "…")

    def test_carries_the_licences(self):
        html = self.page(TRACES / "kernel").html
        for words in ("uplot", "Leon Sorokin", "d3-flame-graph", "Apache License", "Mike Bostock"):
            self.assertTrue(words in html, words)

    def test_names_cannot_end_the_data(self):
        page = self.page(hostile().write(self.scratch / "trace"))
        self.assertEqual(page.rows("cpu", "threads")[0]["comm"], HOSTILE)
        self.assertNotIn("<", re.search(r'id="data">(.*?)</script>', page.html, re.S)[1])

    def test_damage_is_told_with_its_time(self):
        page = self.page(damaged().write(self.scratch / "trace"), status=3)
        self.assertEqual(page.rows("trace", "totals")[0]["events"], 3)
        fault, gap = page.rows("trace", "notices")
        self.assertRegex(gap["message"], "^events lost in 1 gap")
        self.assertEqual((fault["kind"], fault["begin"]), ("fault", 2000))

    def test_gaps_are_told_once(self):
        trace = hostile().write(self.scratch / "trace")
        for command in (["report"], ["convert", "--to", "chrome"]):
            self.assertRegex(self.unspool(*command, "-o", "-", trace).stderr,
                             r"\Aunspool: warning: 5 events lost in 1 gap between .*\n\Z")

    def test_arguments_repeat_clocks_and_filters(self):
        ticks(1).write(self.scratch / "-t")
        page = self.page("--clock-offset", 2, "--clock-shift=./-t=-0.5", "--event", "t*", "--where",
                         "number < 3", "--", "-t", cwd=self.scratch)
        self.assertEqual(page.data["arguments"],
                         "--clock-offset 2 --clock-shift './-t=-0.5' "
                         "--event 't*' --where 'number < 3' ./-t")

    def test_empty_selection_has_no_timeline(self):
        page = self.page("--begin", 9, ticks(1, 2).write(self.scratch / "trace"))
        self.assertIsNone(page.data["origin"])
        self.assertEqual(page.rows("trace", "totals")[0]["events"], 0)


class Figures(ReportTest):
    def test_spans_lock_waits_and_the_path_are_drawn(self):
        spans = ("--from", "app:request_begin", "--to", "app:request_end")
        for trace, options, tracks in (("zephyr", ("--tid", 536872304), {"locks": "locks"}),
                                       ("pipeline", spans, {"spans": "spans", "why": "path"})):
            page = self.page(*options, TRACES / trace)
            for analysis, track in tracks.items():
                rows = self.rows(analysis, "--table", "intervals", *options, TRACES / trace)
                self.assertTrue(rows)
                self.assertCountEqual([(each.begin, each.busy) for each in page.pieces(track)],
                                      [(int(row["begin"]), int(row["duration_ns"]))
                                       for row in rows])
        self.assertCountEqual([each.value for each in page.pieces("handovers")],
                              [b["comm"] for a, b in zip(rows, rows[1:])
                               if a["tid"] != b["tid"] and a["span"] == b["span"]])

    def test_tables_equal_the_commands(self):
        for trace, analyses in (("kernel", "cpu sched syscalls irq io"), ("shop", "calls memory")):
            middle = self.events("--limit", 5000, TRACES / trace)[-1]["time"]
            for options in ((), ("--begin", middle)):
                arguments = ("--sysroot", SYSROOT, *options, TRACES / trace)
                page = self.page(*arguments)
                self.assertEqual(page.rows("trace", "totals")[0]["events"],
                                 int(self.lines("check", *arguments)[0].split()[0]))
                for analysis in analyses.split():
                    tables = json.loads(self.unspool(analysis, "--format=json", *arguments).stdout)
                    for name, rows in tables.items():
                        self.assertEqual(page.rows(analysis, name), rows, (analysis, name))

    def test_kernel_lanes_add_up_to_the_tables(self):
        page = self.page(TRACES / "kernel")
        self.assertFalse(any(page.drawing["resolutions"].values()))
        for row in page.rows("cpu", "cpus"):
            self.assertEqual(sum(p.busy for p in page.pieces("runs", row["cpu"])), row["busy_ns"])
        self.assertEqual(Counter(p.label for p in page.pieces("syscalls")),
                         {row["syscall"]: row["calls"] for row in page.rows("syscalls", "calls")})

    def test_program_lanes_add_up_to_the_tables(self):
        page = self.page("--sysroot", SYSROOT, TRACES / "shop")
        self.assertEqual(Counter(p.label for p in page.pieces("calls")),
                         {row["function"]: row["calls"] for row in page.rows("calls", "functions")})
        for depth in range(4):
            self.assertEqual(sum(p.busy for p in page.pieces("calls", depth=depth)),
                             sum(row["total_ns"] for row in page.rows("calls", "tree")
                                 if row["depth"] == depth))
        process, = page.rows("memory", "processes")
        levels = [p.value for p in page.pieces("heap")]
        self.assertEqual((max(levels), levels[-1]), (process["peak_bytes"], process["live_bytes"]))

    def test_gaps_and_losses_follow_the_range(self):
        trace = hostile().write(self.scratch / "trace")
        page = self.page(trace)
        self.assertEqual([p[:2] for p in page.pieces("gaps")], [(START + 10_001, START + 15_001)])
        self.assertEqual(page.rows("trace", "totals")[0]["lost_events"], 5)
        later = self.page("--begin", seconds(START + 15_500), trace)
        self.assertEqual(later.rows("trace", "totals")[0]["lost_events"], 0)
        self.assertEqual([p[:2] for p in later.pieces("runs")], [(START + 15_500, START + 16_001)])

    def test_a_gap_made_by_damage_has_a_length(self):
        page = self.page(damaged().write(self.scratch / "trace"), status=3)
        self.assertEqual([p[:2] for p in page.pieces("gaps")], [(2000, 4000)])

    def test_a_disk_that_is_named_late_has_one_lane(self):
        trace = Kernel()
        cpu = trace.cpu()
        for begin in (10, 60):
            request = {"dev": 8 << 20, "sector": begin, "nr_sector": 8, "rwbs": 4}
            cpu.log(begin, "block_rq_issue", bytes=4096, **request)
            cpu.log(begin + 10, "block_rq_complete", error=0, **request)
            cpu.log(begin + 20, "lttng_statedump_block_device", dev=8 << 20, diskname="sda")
        page = self.page(trace.write(self.scratch / "trace"))
        self.assertEqual([lane["name"] for lane in page.data["lanes"] if lane["group"] == "disks"],
                         ["sda"])
        self.assertEqual([p[:2] for p in page.pieces("requests")], [(10, 20), (60, 70)])

    def test_a_wait_tells_its_cpu_and_the_sleep_before_it_the_waker(self):
        trace = Kernel()
        trace.cpu().switch(0, 8).switch(10, 7, state=1).wake(20, 8).switch(90, 0)
        trace.cpu().switch(50, 8).switch(60, 0)
        page = self.page(trace.write(self.scratch / "trace"))
        states = page.pieces("states", 8)
        self.assertEqual(sorted((p.begin, p.end, p.label, p.value) for p in states),
                         [(0, 10, None, 0), (10, 20, "t7", 7), (20, 50, None, 1), (50, 60, None, 1),
                          (60, 90, None, None)])

    def test_a_system_call_that_is_open_at_the_end_is_drawn(self):
        trace = Kernel()
        trace.cpu().switch(0, 7).enter(10, "read").leave(20, "read", 5).enter(30, "write") \
            .leave(90, "write", 1)
        page = self.page("--end", seconds(50), trace.write(self.scratch / "trace"))
        self.assertEqual([(p.begin, p.end, p.label, p.value) for p in page.pieces("syscalls")],
                         [(10, 20, "read", 5), (30, 50, "write", None)])
        self.assertEqual([row["syscall"] for row in page.rows("syscalls", "calls")], ["read"])

    def test_halves_become_intervals(self):
        trace = Kernel()
        cpu = trace.cpu().switch(0, 7)
        names = ("a_entry", "b", "c_enter", "b__return", "c_exit", "a_exit", "a_entry", "b")
        for time, name in enumerate(names, 1):
            cpu.log(time, name)
        cpu.log(20, "b__return")
        folder = trace.write(self.scratch / "trace")
        for options, last in (((), [(8, 20, "b")]),
                              (("--end", seconds(9)), [(7, 9, "a"), (8, 9, "b")])):
            self.assertEqual(sorted((p.begin, p.end, p.label) for p in
                                    self.page(*options, folder).pieces("pairs", 7)),
                             [(1, 6, "a"), (2, 4, "b"), *last])

    def test_parameters_add_their_tracks(self):
        trace = Kernel()
        trace.cpu().switch(0, 7).log(10, "ask").log(40, "answer").switch(50, 0)
        folder = trace.write(self.scratch / "trace")
        self.assertEqual(self.page(folder).pieces("spans"), [])
        page = self.page("--from", "ask", "--to", "answer", folder)
        self.assertEqual([p[:2] for p in page.pieces("spans", 7)], [(10, 40)])
        self.assert_refused("--to EVENT", "report", "-o", "-", "--key", "k", folder)

    def test_the_critical_path_has_arrows(self):
        trace = Kernel()
        trace.cpu().switch(0, 8).switch(10, 7, state=1).wake(20, 8).switch(30, 8).switch(40, 0)
        page = self.page("--tid", 8, trace.write(self.scratch / "trace"))
        arrows = [track["name"] for track in page.data["tracks"] if track["shape"] == "arrows"]
        self.assertIn((20, "t8"),
                      [(p.end, p.value) for name in arrows for p in page.pieces(name, 7)])

    def test_commands_run_as_printed(self):
        hostile().write(self.scratch / "it's here")
        page = self.page("--comm", "t*", "--begin", seconds(START + 5), "it's here",
                         cwd=self.scratch)
        self.unspool(*shlex.split(page.data["command"])[1:], cwd=self.scratch)
        self.assertEqual((self.scratch / "report.html").read_text("utf-8"), page.html)
        table = page.data["tables"][0]
        lines = self.lines(*shlex.split(table["command"])[1:], cwd=self.scratch)
        self.assertEqual([line.split(",")[0] for line in lines[1:]],
                         [str(row[0]) for row in table["rows"]])


class Live(ReportTest, test_replies.Scripted):
    def test_a_session_gives_the_page_of_its_trace(self):
        live, stored = (self.page(trace) for trace in
                        (self.replay(TRACES / "kernel").session_url, TRACES / "kernel"))
        self.assertTrue(stored.pieces("runs"))
        self.assertEqual(live.pieces("runs"), stored.pieces("runs"))
        self.assertEqual(live.rows("sched", "waits"), stored.rows("sched", "waits"))

    def test_a_lost_connection_leaves_the_page_of_what_came(self):
        relay = self.one_stream(*test_replies.packets([10], [20, 30]), test_replies.hang_up)
        file = self.scratch / "r.html"
        self.assert_refused("is lost", "report", "-o", file, relay.session_url, status=1)
        page = Page(file.read_text("utf-8"))
        self.assertEqual(page.rows("trace", "totals")[0]["events"], 3)
        self.assertTrue(page.data["interrupted"])
        self.assertIn("is lost", page.rows("trace", "notices")[0]["message"])


class Summaries(ReportTest):
    def test_many_runs_are_merged_and_lose_nothing(self):
        trace = Kernel()
        cpu, time = trace.cpu(), 0
        for i in range(200_000):
            cpu.switch(time, 1 + i % 3)
            time += 5_000_000_000 if i == 70_000 else 100 + i % 900
        folder = trace.write(self.scratch / "trace")
        page = self.page(folder)
        self.assertLess(len(page.html), 10_000_000)
        self.assertTrue(page.drawing["resolutions"]["runs"])
        runs = page.pieces("runs")
        self.assertEqual((sum(p.count for p in runs), sum(p.busy for p in runs)),
                         (199_999, page.rows("cpu", "cpus")[0]["busy_ns"]))
        self.assertTrue(all(a.end <= b.begin for a, b in zip(runs, runs[1:])))
        self.assertTrue(all(p.end - p.begin < page.drawing["resolutions"]["runs"]
                            for p in runs if p.count > 1))
        longest = max(runs, key=lambda piece: piece.greatest)
        self.assertEqual((longest.count, longest.busy, longest.label), (1, 5_000_000_000, "t2"))
        self.assertEqual(sum(p.count for p in page.pieces("rate")), 200_000)
        detail = self.page("--begin", "0.01", "--end", "0.02", folder)
        self.assertFalse(any(detail.drawing["resolutions"].values()))

    def test_many_threads_keep_the_busiest_and_those_of_findings(self):
        trace = Kernel()
        cpu = trace.cpu().switch(0, 2).wake(1, 9999)
        for tid in range(3, 5503):
            cpu.switch(tid * tid, tid)
        cpu.switch(31_000_000, 9999).switch(31_000_001, 0)
        page = self.page(trace.write(self.scratch / "trace"))
        listed = [lane["number"] for lane in page.data["lanes"] if lane["kind"] == "thread"]
        self.assertEqual(listed, [*range(5502, 502, -1), 9999])
        drawn = [page.lanes[lane["id"]]["number"] for lane in page.drawing["lanes"]
                 if lane["id"].startswith("threads/")]
        self.assertEqual(drawn, [*range(5502, 3502, -1), 9999])
        group, = (group for group in page.data["groups"] if group["name"] == "threads")
        self.assertEqual((group["lanes"], group["hidden"]), (5502, 501))
        table = page.data["tables"][0]
        self.assertEqual((table["rowCount"], len(table["rows"])), (5502, 1000))

    def test_with_many_forks_the_analyses_take_turns_to_the_same_end(self):
        trace = Kernel()
        parent, other = trace.cpu().switch(0, 2), trace.cpu()
        for tid in range(100, 1500):
            time = 100 * tid
            parent.fork(time, tid).wake(time + 1, tid)
            other.switch(time + 2, tid).enter(time + 3, "read").leave(time + 4, "read")
            other.exit(time + 5).switch(time + 6, 0, state=16)
        folder = trace.write(self.scratch / "trace")
        together, apart = (self.page(folder, env={"UNSPOOL_TEST_MANY_FORKS": many}).data
                           for many in ("1401", "1400"))
        for one, other in zip(together.pop("tables"), apart.pop("tables"), strict=True):
            self.assertEqual(one["rows"][:9], other["rows"][:9])
            self.assertTrue(one == other, one["title"])
        for key in together:
            self.assertTrue(together[key] == apart[key], key)


class Programs(ReportTest, ProgramTest):
    def test_calls_and_levels_are_exact(self):
        cpu = self.begin().dump(1).enter(10, "main").call(20, 30, "fib")
        cpu.libc(40, "malloc", size=100, ptr=8).libc(50, "realloc", in_ptr=8, size=30, ptr=16)
        cpu.libc(60, "free", ptr=16).leave(70, "main")
        page = self.page("--sysroot", SYSROOT, self.written())
        self.assertEqual([[(p.begin, p.end, p.label) for p in page.pieces("calls", 1, depth)]
                          for depth in (0, 1)], [[(10, 70, "main")], [(20, 30, "fib")]])
        self.assertEqual({p.begin: p.value for p in page.pieces("heap", 1)},
                         {40: 100, 50: 30, 60: 0})

    def test_a_range_starts_with_the_memory_in_use_then(self):
        cpu = self.begin().libc(40, "malloc", size=100, ptr=8).libc(45, "malloc", size=1, ptr=9)
        cpu.libc(60, "free", ptr=8)
        page = self.page("--begin", seconds(50), self.written())
        self.assertEqual([(p.begin, p.value) for p in page.pieces("heap")], [(50, 101), (60, 1)])

    def test_a_binary_given_by_hand_names_the_calls(self):
        self.begin().dump(1).call(10, 20, "fib")
        page = self.page("--elf", SHOP, self.written())
        self.assertEqual([p.label for p in page.pieces("calls")], ["fib"])
        self.assertIn("--elf", page.data["arguments"])

    def test_deep_and_wide_trees_are_cut(self):
        cpu = self.begin()
        for i in range(300):
            cpu.enter(10 + i, 0x1000)
        for i in range(9000):
            cpu.call(1000 + i * i, 1000 + i * i + i, 0x2000 + i, vtid=2)
        page = self.page(self.written())
        self.assertEqual((page.drawing["depthLimit"], len(page.pieces("calls", 1))), (64, 64))
        tree = page.rows("calls", "tree")
        self.assertEqual(max(row["depth"] for row in tree), 200)
        self.assertEqual(sorted(row["total_ns"] for row in tree if row["total_ns"] < 9000),
                         list(range(2048, 9000)))
