"""What the viewer's server answers, against the commands and a viewer that merges nothing."""
import csv
import io
import random
import shutil

from checkpoints.resuming import settle
from kernel.kernel_traces import Kernel, seconds
from report.traces import START, both_halves, hostile, ticks
from serve.viewers import ViewerTest
from support import TRACES
from user.programs import SYSROOT

KERNEL, SHOP = TRACES / "kernel", TRACES / "shop"
COARSE = {"UNSPOOL_TEST_OVERVIEW_PIECES": "300"}


def extent(viewer):
    origin = int(viewer.facts["origin"])
    return origin, origin + viewer.facts["duration"]


def middle(viewer):
    first, last = extent(viewer)
    return {"begin": first + (last - first) // 3, "end": last - (last - first) // 3}


def seen_from(time, track, pieces):
    """Of a counter's last change before a range, only the value is known."""
    return [piece.value if track == "heap" and piece.begin < time else piece for piece in pieces]


class Drawings(ViewerTest):
    def check_zooms(self, *arguments, env=None):
        """A refined drawing has each interval that one from the full detail has."""
        exact = self.view(*arguments).finished()
        merged = self.view(*arguments, env={**COARSE, **(env or {})}).finished()
        lanes = [lane["id"] for lane in exact.ask("lanes", limit=300)["lanes"]]
        self.assertEqual(exact.ask("lanes"), merged.ask("lanes"))
        times = [time for row in exact.rows(exact.ask(
            "draw", **dict(zip(("begin", "end"), extent(exact))), width=8192, lane=lanes)).values()
            for piece in row for time in piece[:2]]
        chance, refined = random.Random(1), 0
        for _ in range(20):
            begin = chance.choice(times) - chance.randrange(4000)
            window = {"begin": begin, "end": begin + 8000, "width": 8192, "lane": lanes}
            refined += merged.ask("draw", **window)["coarse"]
            drawing = merged.ask("draw", refine=1, **window)
            found, expected = merged.rows(drawing), exact.rows(exact.ask("draw", **window))
            for key in found.keys() | expected.keys():
                self.assertEqual(*(seen_from(begin, key[1], rows.get(key, []))
                                   for rows in (found, expected)), (key, begin))
            self.assertEqual(merged.ask("draw", **window), drawing)
        self.assertGreater(refined, 5)

    def test_a_kernel_trace_from_checkpoints(self):
        trace = shutil.copytree(KERNEL, self.scratch / "trace")
        settle()
        self.check_zooms(trace, env={"UNSPOOL_TEST_CACHE_FROM": "0",
                                     "UNSPOOL_TEST_CHECKPOINT_RECORDS": "500",
                                     "XDG_CACHE_HOME": str(self.scratch / "cache")})
        self.assertTrue(list(self.scratch.glob("cache/**/*checkpoints")))

    def test_calls_and_counters(self):
        self.check_zooms("--sysroot", SYSROOT, SHOP)

    def test_a_time_range(self):
        begin, end = middle(self.view(KERNEL).finished()).values()
        self.check_zooms("--begin", seconds(begin), "--end", seconds(end), KERNEL)

    def test_a_summary_keeps_each_cpus_busy_time(self):
        viewer = self.view(KERNEL, env=COARSE).finished()
        begin, end = extent(viewer)
        for row in self.rows("cpu", "--table", "cpus", KERNEL):
            lane = viewer.lane("cpus", int(row["cpu"]))
            runs = viewer.rows(viewer.ask("draw", begin=begin, end=end, width=10, lane=lane))[
                lane, "runs", 0, 0]
            self.assertLess(len(runs), 22)
            self.assertEqual(sum(piece.busy for piece in runs), int(row["busy_ns"]))

    def test_lanes_are_found_and_paged(self):
        viewer = self.view(hostile().write(self.scratch / "trace")).finished()
        threads = viewer.ask("lanes", group="threads")
        self.assertEqual([lane["number"] for lane in threads["lanes"]], [7, 8])
        self.assertEqual(viewer.ask("lanes", group="threads", offset=1, limit=1),
                         {"total": 2, "lanes": threads["lanes"][1:]})
        for way in ({"search": "T8"}, {"search": 8}, {"lane": [threads["lanes"][1]["id"], "x"]}):
            self.assertEqual(viewer.ask("lanes", **way)["lanes"], threads["lanes"][1:])

    def test_a_wait_tells_who_held_its_cpu_and_a_sleep_its_waker(self):
        trace = Kernel()
        trace.cpu().switch(0, 8).switch(10, 7).wake(20, 8).switch(50, 0).switch(60, 8).switch(70, 0)
        viewer = self.view(trace.write(self.scratch / "trace")).finished()
        row = {"lane": viewer.lane("threads", 8), "track": "states"}
        for bounds in ({"begin": 20, "end": 60}, {"begin": 0, "end": 70}):
            wait = viewer.ask("interval", **row, **bounds)
            self.assertEqual((wait["begin"], wait["end"], wait["label"]), ("20", "60", "runnable"))
            self.assertEqual([(each["number"], each["ns"]) for each in wait["holders"]],
                             [(7, 30), (0, 10)])
        sleep = viewer.ask("interval", **row, begin=10, end=20)
        self.assertEqual([each["value"] for each in sleep["values"]], [7, "t7"])
        viewer.ask("interval", 404, **row, begin=11, end=19)


class Tables(ViewerTest):
    def check(self, viewer, **question):
        """The page, the download and the command agree. Gives the page."""
        table = viewer.ask("table", offset=3, limit=40, **question)
        download = viewer.ask("table.csv", **question)
        self.assertEqual(download, self.output_of(table["command"]), question)
        rows = list(csv.reader(io.StringIO(download)))[1:]
        self.assertEqual(table["rowCount"], len(rows))
        self.assertEqual([[str(cell) for cell in row[:2]] for row in table["rows"]],
                         [row[:2] for row in rows[3:43]])
        self.assertTrue(table["rows"], question)
        return table

    def test_any_order_filter_and_range(self):
        viewer = self.view(KERNEL).finished()
        for bounds in ({}, middle(viewer)):
            for question in ({"analysis": "cpu"},
                             {"analysis": "cpu", "sort": "comm"},
                             {"analysis": "sched", "table": "waits", "sort": "-tid"},
                             {"analysis": "syscalls", "sort": "-errors", "filter": "E"},
                             {"analysis": "syscalls", "table": "intervals"},
                             {"analysis": "sched", "table": "intervals", "sort": "waker_tid"},
                             {"analysis": "cpu", "table": "intervals", "is": "cpu=0"}):
                self.check(viewer, **question, **bounds)

    def test_the_intervals_of_a_row(self):
        viewer = self.view(KERNEL).finished()
        row = max(self.rows("syscalls", KERNEL), key=lambda each: int(each["calls"]))
        table = self.check(viewer, analysis="syscalls", table="intervals", sort="-duration_ns",
                           **{"is": [f"tid={row['tid']}", f"syscall={row['syscall']}"]})
        self.assertEqual(table["rowCount"], int(row["calls"]))
        whole = viewer.ask("table", analysis="irq", table="intervals", histogram="duration_ns")
        durations = [int(each["duration_ns"])
                     for each in self.rows("irq", "--table", "intervals", KERNEL)]
        self.assertEqual(sum(bar["count"] for bar in whole["histogram"]), len(durations))
        for bar in whole["histogram"]:
            self.assertEqual(bar["count"], sum(bar["from"] <= ns < bar["to"] for ns in durations))

    def test_parameters_and_the_critical_path(self):
        viewer = self.view("--from", "sched_waking", "--to", "sched_switch", KERNEL).finished()
        self.check(viewer, analysis="spans", table="intervals")
        self.check(viewer, analysis="spans", table="intervals", arg="from=sched_switch")
        explainer, = (each["name"] for each in viewer.facts["analyses"] if each["explainsThread"])
        tid = self.rows("cpu", KERNEL)[0]["tid"]
        path = self.check(viewer, analysis=explainer, table="intervals", tid=tid)
        self.assertNotIn("--from", path["command"])

    def test_the_tree_of_a_range(self):
        viewer = self.view("--sysroot", SYSROOT, SHOP).finished()
        tree = viewer.ask("table", analysis="calls", table="tree", **middle(viewer))
        rows = list(csv.reader(io.StringIO(self.output_of(tree["command"]))))[1:]
        self.assertGreater(len(rows), 3)
        self.assertEqual([list(map(str, row[:4])) for row in tree["rows"]], [r[:4] for r in rows])

    def test_the_commands_selection_holds(self):
        viewer = self.view("--limit", 3000, "--where", "cpu_id < 9", KERNEL).finished()
        totals = viewer.ask("table", analysis="trace", table="totals")
        self.assertEqual(totals["rows"][0][0], 3000)
        self.assertEqual(viewer.ask("sql", query="SELECT count(*) FROM events")["rows"], [[3000]])
        events = viewer.ask("events", where="cpu_id == 0", event="sched_switch", limit=2000)
        self.assertEqual(len(events["events"]), self.output_of(events["command"]).count("\n"))

    def test_a_limit_holds_where_no_time_tells_its_end(self):
        arm = ("--limit", 10, TRACES / "arm")
        viewer = self.view(*arm).finished()
        self.assertIn("limit", viewer.ask("sql", 400, query="SELECT * FROM events")["error"])
        events = viewer.ask("events", skip=5)
        self.assertEqual((len(events["events"]), events["more"]), (5, False))
        self.assertEqual(viewer.ask("events", back=1, limit=5)["events"], events["events"])
        self.assertEqual(self.output_of(events["command"]).count("\n"), 10)
        table = viewer.ask("table", analysis="coverage")
        self.assertEqual(self.output_of(table["command"]),
                         self.unspool("coverage", "--format=csv", *arm).stdout)

    def test_a_tables_command_has_the_limit_and_not_only_its_time(self):
        for limit in 10, 9000:
            chosen = ("--limit", limit, "--comm", "pinger", KERNEL)
            viewer = self.view(*chosen).finished()
            expected = self.unspool("cpu", "--format=csv", "--table=cpus", *chosen).stdout
            table = viewer.ask("table", analysis="cpu", table="cpus")
            self.assertEqual(self.output_of(table["command"]), expected)
            self.assertEqual(viewer.ask("table.csv", analysis="cpu", table="cpus"), expected)

    def test_addresses_are_sorted_and_filtered_as_their_command_does(self):
        viewer = self.view(both_halves().write(self.scratch / "trace"))
        question = {"analysis": "calls", "table": "functions", "sort": "-address", "filter": "0X"}
        text = viewer.ask("table.csv", **question)
        self.assertEqual([int(row["address"]) for row in csv.DictReader(io.StringIO(text))],
                         [2**64 - 0x2000, 2**63, 0x30000, 0x2000])
        self.assertEqual(self.output_of(viewer.ask("table", **question)["command"]), text)

    def test_sql(self):
        viewer = self.view(hostile().write(self.scratch / "trace"))
        query = "-- the first\nSELECT ts, name, 0.5, NULL FROM events"
        answer = viewer.ask("sql", query=query, limit=1, begin=START + 1)
        self.assertEqual((answer["columns"][:2], answer["rows"], answer["more"]),
                         (["ts", "name"], [[str(START + 1001), "sched_wakeup", 0.5, None]], True))
        answer = viewer.ask("sql", query="SELECT * FROM cpu_threads", end=START + 9001)
        self.assertEqual(viewer.ask("sql.csv", query="SELECT * FROM cpu_threads", end=START + 9001),
                         self.output_of(answer["command"]))
        self.assertIn("cpu_threads", viewer.ask("sqlTables"))


class Events(ViewerTest):
    def numbers(self, viewer, **question):
        answer = viewer.ask("events", **question)
        return [int(each["text"].split()[-2]) for each in answer["events"]], answer["more"]

    def test_forwards_and_backwards(self):
        viewer = self.view(ticks(1, 5, 5, 5, 10**6, 10**12, START).write(self.scratch / "trace"))
        for question, expected in (({"limit": 2}, ([0, 1], True)),
                                   ({"begin": 5, "skip": 2}, ([3, 4, 5, 6], False)),
                                   ({"back": 1, "limit": 3}, ([4, 5, 6], True)),
                                   ({"back": 1, "end": 5, "skip": 2}, ([0, 1], False)),
                                   ({"back": 1, "skip": 9}, ([], False)),
                                   ({"back": 1, "limit": 1, "where": "number < 2"}, ([1], True)),
                                   ({"begin": START + 1}, ([], False))):
            self.assertEqual(self.numbers(viewer, **question), expected, question)
        self.assertEqual(viewer.ask("events", begin=START)["events"][0]["time"], str(START))

    def test_they_are_as_print_shows_them(self):
        viewer = self.view(KERNEL)
        lines = self.lines("--limit", 500, KERNEL)
        for event, line in zip(viewer.ask("events", limit=500)["events"], lines, strict=True):
            self.assertTrue(line.endswith(f" {event['name']}: {event['text']}"), (event, line))
            self.assertIn(f"cpu_id = {event['cpu']} ", line)

    def test_a_trace_without_time(self):
        viewer = self.view(TRACES / "arm").finished()
        self.assertIsNone(viewer.facts["origin"])
        self.assertEqual(viewer.ask("events", skip=3, limit=2)["events"],
                         viewer.ask("events", limit=5)["events"][3:])
        self.assertEqual(len(viewer.ask("events", back=1, limit=2)["events"]), 2)


class Cache(ViewerTest):
    def answers(self, *arguments, **env):
        viewer = self.view(*arguments, env={
            **COARSE, "UNSPOOL_TEST_CACHE_FROM": "0", "XDG_CACHE_HOME": str(self.scratch / "cache"),
            **env}).finished()
        lanes = viewer.ask("lanes")
        drawing = viewer.ask("draw", **middle(viewer), width=500,
                             lane=[lane["id"] for lane in lanes["lanes"]])
        table = viewer.ask("table", analysis="trace", table="events")
        has_read = viewer.ask("status")["read"] > 0
        return has_read, (viewer.facts, lanes, viewer.rows(drawing), table, sorted(
            viewer.stop()[1].splitlines()))

    def test_a_second_opening_reads_nothing_and_answers_the_same(self):
        trace = shutil.copytree(KERNEL, self.scratch / "trace")
        settle()
        has_read, first = self.answers(trace)
        self.assertTrue(has_read)
        self.assertEqual(self.answers(trace), (False, first))
        self.assertEqual(self.answers(trace, UNSPOOL_CACHE="off"), (True, first))
        self.assertTrue(self.answers("--event", "sched*", trace)[0])
        for entry in self.scratch.glob("cache/**/*overview"):
            entry.write_bytes(entry.read_bytes()[:-40] + bytes(40))
        self.assertEqual(self.answers(trace), (True, first))

    def test_binaries_that_appear_are_used(self):
        trace, sysroot = shutil.copytree(SHOP, self.scratch / "trace"), self.scratch / "root"
        sysroot.mkdir()
        settle()
        _, nameless = self.answers("--sysroot", sysroot, trace)
        self.assertEqual(self.answers("--sysroot", sysroot, trace), (False, nameless))
        shutil.copytree(SYSROOT, sysroot, dirs_exist_ok=True)
        has_read, named = self.answers("--sysroot", sysroot, trace)
        self.assertTrue(has_read)
        self.assertNotEqual(named, nameless)
