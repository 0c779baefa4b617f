"""Whom the viewer's server answers, what it refuses, and how its work ends."""
import resource
import socket
from pathlib import Path

from report.traces import HOSTILE, damaged, hostile
from serve.viewers import ViewerTest
from support import TRACES
from support.ctf import Trace

KERNEL = TRACES / "kernel"
KINDS = 20
ROUTES = ("", "status", "facts", "lanes", "draw", "interval", "events", "table", "table.csv", "sql",
          "sql.csv", "sqlTables", "other")
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


class Command(ViewerTest):
    def test_it_listens_on_loopback_alone(self):
        viewer = self.view(KERNEL)
        self.assertRegex(viewer.url, r"^http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{32}$")
        process = Path("/proc") / str(viewer.process.pid)
        own = {str(link.readlink()) for link in (process / "fd").iterdir()}
        sockets = [line.split() for name in ("tcp", "tcp6") if (process / "net" / name).exists()
                   for line in (process / "net" / name).read_text().splitlines()[1:]]
        self.assertEqual([each[1] for each in sockets if f"socket:[{each[9]}]" in own],
                         [f"0100007F:{viewer.port:04X}"])
        self.assertNotEqual(self.view(KERNEL).token, viewer.token)

    def test_a_port_in_use_is_refused_and_a_free_one_taken(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            self.assert_refused(f"cannot listen on port {port}", "view", "--port", port, KERNEL,
                                status=1)
        self.assertEqual(self.view("--port", port, KERNEL).port, port)
        self.assert_refused("--port", "view", "--port", 65536, KERNEL)

    def test_it_starts_the_browser_unless_told_not_to(self):
        browser, told = self.scratch / "browser", self.scratch / "told"
        browser.write_text(f'#!/bin/sh\necho "$1" >> {told}\n')
        browser.chmod(0o755)
        self.view("--no-open", KERNEL, env={"BROWSER": str(browser)}).finished()
        viewer = self.view(KERNEL, env={"BROWSER": str(browser)})
        viewer.until(lambda _: told.exists() and told.read_text())
        self.assertEqual(told.read_text(), viewer.url + "\n")

    def test_damage_gives_its_status_or_ends_a_strict_viewer(self):
        trace = damaged().write(self.scratch / "trace")
        self.assertEqual(self.view(trace, status=3).finished().stop()[1].count("offset"), 1)
        self.assert_refused("offset", "view", "--no-open", "--strict", trace, status=1)


class Callers(ViewerTest):
    def setUp(self):
        super().setUp()
        self.viewer = self.view(KERNEL)

    def test_every_route_needs_the_token(self):
        token = self.viewer.token
        for route in ROUTES:
            for wrong in (None, "", token[:-1], token + "0", token[:-1] + "x"):
                self.assertIn("token", self.viewer.ask(route, 403, token=wrong)["error"])

    def test_the_host_is_loopback_on_any_port(self):
        for host in ("localhost:9", "127.0.0.1", "[::1]:8800"):
            self.viewer.ask("status", headers={"Host": host})
        for host in ("viewer.invalid", "localhost.invalid", "127.0.0.1:80@x.invalid", "127.0.0.10"):
            self.viewer.ask("status", 403, headers={"Host": host})

    def test_the_origin_is_its_own(self):
        self.viewer.ask("status", headers={"Origin": f"http://127.0.0.1:{self.viewer.port}"})
        for origin in ("null", "http://viewer.invalid", "http://127.0.0.1:1", "http://127.0.0.1"):
            self.viewer.ask("status", 403, headers={"Origin": origin})

    def test_it_serves_the_page_and_no_file(self):
        response, page = self.viewer.fetch("")
        self.assertIn('id="data">null</script>', page)
        self.assertEqual([response.getheader(name) for name in
                          ("Referrer-Policy", "Cache-Control", "Content-Security-Policy")],
                         ["no-referrer", "no-store", "frame-ancestors 'none'"])
        for path in ("metadata", "../metadata", str(KERNEL / "metadata")[1:], "status/"):
            self.viewer.ask(path, 404)
        self.viewer.ask("status", 405, method="POST")
        self.assertIn("cannot name files", self.viewer.ask(
            "table", 400, analysis="cpu", arg=f"elf={KERNEL / 'metadata'}")["error"])

    def test_wrong_requests_are_told_why(self):
        window = {"begin": 0, "end": 9, "width": 10}
        for route, parameters, words in (
                ("status", {"colour": 1}, "no parameter 'colour'"),
                ("draw", {}, "needs begin"),
                ("draw", {**window, "width": 9000}, "from 1 to 8192"),
                ("draw", {**window, "begin": "1e3"}, "whole number"),
                ("draw", {**window, "begin": 10}, "ends before"),
                ("draw", {**window, "lane": ["x"] * 301}, "at most 300"),
                ("interval", {"lane": "a/b", "track": "x", "begin": 0, "end": 1}, "no track 'x'"),
                ("events", {"limit": 2001}, "to 2000"),
                ("events", {"where": "a =="}, "1:"),
                ("events", {"where": "a\0"}, "NUL"),
                ("table", {"analysis": "cpus"}, "cpus"),
                ("table", {"analysis": "cpu", "table": "x"}, "no table 'x'"),
                ("table", {"analysis": "cpu", "sort": "-x"}, "no column 'x'"),
                ("table", {"analysis": "cpu", "is": "tid=x"}, "cannot be 'x'"),
                ("table", {"analysis": "cpu", "arg": "x=1"}, "no parameter 'x'"),
                ("table", {"analysis": "cpu", "offset": 100_000}, "to 99900"),
                ("sql", {"query": "SELECT * FROM cpu_thread"}, "cpu_threads")):
            self.assertIn(words, self.viewer.ask(route, 400, **parameters)["error"])
        self.viewer.ask("table", 409, analysis="calls")
        response, _ = self.viewer.fetch("sql", query="x" * 140_000)
        self.assertIn(response.status, (414, 431))

    def test_sql_only_reads(self):
        file = self.scratch / "made.db"
        for query in (f"ATTACH '{file}' AS other", f"VACUUM INTO '{file}'", "CREATE TABLE t(a)",
                      "CREATE TEMP VIEW v AS SELECT 1", "PRAGMA temp_store_directory = '.'",
                      "BEGIN", "DELETE FROM cpu_threads", "SELECT 1; CREATE TABLE t(a)",
                      "SELECT load_extension('x')", "SELECT zeroblob(100000000) || 'x'"):
            for route in ("sql", "sql.csv"):
                error = self.viewer.ask(route, 400, query=query)["error"]
                self.assertNotIn("not authorized", error)
        self.assertIn("only reads", self.viewer.ask("sql", 400, query="PRAGMA x")["error"])
        self.assertIn("nope", self.viewer.ask("sql", 400, query="SELECT nope")["error"])
        self.assertFalse(file.exists())
        self.assertEqual(self.viewer.ask("sql", query="SELECT count(*) FROM sqlite_master; -- c")
                         ["rows"], [[0]])

    def test_hanging_up_cancels_and_makes_room(self):
        def jobs(count):
            return self.viewer.until(lambda status: len(status["jobs"]) == count)["jobs"]

        running = [self.viewer.send("sql", query=ENDLESS, job=f"j{i}") for i in range(4)]
        self.assertEqual(sorted(job["job"] for job in jobs(4)), ["j0", "j1", "j2", "j3"])
        waiting = self.viewer.send("sql", query="SELECT 7")
        self.assertTrue(self.viewer.ask("lanes"))
        for connection in running:
            connection.close()
        self.assertIn(b"[[7]]", waiting.getresponse().read())
        waiting.close()
        jobs(0)

    def test_an_interrupt_ends_the_work_in_hand(self):
        running = self.viewer.send("sql", query=ENDLESS, job="j")
        self.addCleanup(running.close)
        self.viewer.until(lambda status: status["jobs"])
        self.assertEqual(self.viewer.stop()[0], 0)


class LargeAnswers(ViewerTest):
    def setUp(self):
        super().setUp()
        trace = Trace()
        stream = trace.stream()
        for kind in range(KINDS):
            trace.declare(f"tick{kind}")
        for time in range(KINDS * 8000):
            stream.emit(10**7 * time, f"tick{time % KINDS}")
        self.trace = trace.write(self.scratch / "trace")

    def largest(self, viewer):
        return {"begin": 0, "end": viewer.facts["duration"], "width": 8192,
                "lane": [lane["id"] for lane in viewer.ask("lanes")["lanes"]]}

    def test_large_answers_that_are_not_read_hold_up_no_others(self):
        viewer = self.view(self.trace).finished()
        window = self.largest(viewer)
        response, expected = viewer.fetch("draw", **window)
        self.assertEqual(response.getheader("Content-Type"), "application/json")
        self.assertGreater(len(expected), 2**20)
        unread = [viewer.send("draw", **window) for _ in range(12)]
        responses = [connection.getresponse() for connection in unread]
        for connection, response in zip(unread, responses):
            self.addCleanup(connection.close)
            self.assertTrue(response.read().decode() == expected)

    def test_they_are_the_same_if_no_file_can_hold_them(self):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
        try:
            limited = self.view(self.trace).finished()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        homeless = self.view(self.trace, env={"TMPDIR": str(self.scratch / "absent")}).finished()
        window = self.largest(limited)
        expected = self.view(self.trace).finished().ask("draw", **window)
        for viewer in limited, homeless:
            self.assertTrue(viewer.ask("draw", **window) == expected)
        refusal = limited.ask("sql.csv", 422, query="SELECT * FROM events")
        self.assertIn("too large", refusal["error"])


class Names(ViewerTest):
    def test_a_hostile_name_stays_text(self):
        hostile().write(self.scratch / "it's $a trace")
        viewer = self.view("it's $a trace", cwd=self.scratch).finished()
        found = viewer.ask("lanes", search="</SCR", group="threads")["lanes"]
        self.assertEqual(found[0]["name"], HOSTILE)
        question = {"analysis": "cpu", "is": f"comm={HOSTILE}"}
        table = viewer.ask("table", **question)
        self.assertEqual([row[:2] for row in table["rows"]], [[7, HOSTILE]])
        self.assertEqual(self.output_of(table["command"], cwd=self.scratch),
                         viewer.ask("table.csv", **question))
        quoted = viewer.ask("table", analysis="cpu", filter="') OR 1 --")
        self.assertEqual(self.output_of(quoted["command"], cwd=self.scratch).count("\n"), 1)
