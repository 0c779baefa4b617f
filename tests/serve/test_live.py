"""The viewer on a trace that is read only once, and on its excerpts."""
import contextlib
import os
from pathlib import Path

from report.test_report import test_replies
from report.traces import ticks
from serve.viewers import ViewerTest
from support import TRACES
from support.ctf import Trace

KERNEL = TRACES / "kernel"


def events(viewer):
    """Those of the latest excerpt."""
    return viewer.ask("events", excerpt=1, limit=2000)["events"]


class Live(ViewerTest, test_replies.Scripted):
    def count(self, viewer):
        rows = viewer.rows(viewer.ask("draw", begin=0, end=100, width=100, lane="trace/a"))
        return sum(piece.count for row in rows.values() for piece in row)

    def test_it_draws_a_session_that_goes_on(self):
        relay = self.one_stream(*test_replies.packets([10], [20, 30]),
                                *[test_replies.RETRY] * 100_000)
        viewer = self.view(relay.session_url)
        status = viewer.until(lambda status: status["reached"] == 20)
        self.assertEqual((status["done"], self.count(viewer)), (False, 3))
        self.assertTrue(viewer.ask("facts")["live"])
        self.assertIn("read only once", viewer.ask("events", 409)["error"])

    def test_a_session_that_ended_has_its_tables(self):
        viewer = self.view(self.replay(KERNEL).session_url).finished()
        self.assertEqual(viewer.ask("table.csv", analysis="cpu"),
                         self.unspool("cpu", "--format", "csv", KERNEL).stdout)

    def test_a_lost_connection_leaves_what_came(self):
        relay = self.one_stream(*test_replies.packets([10], [20, 30]), test_replies.hang_up)
        viewer = self.view(relay.session_url, status=1).finished()
        self.assertIn("is lost", viewer.ask("status")["error"])
        self.assertEqual((self.count(viewer), viewer.facts["interrupted"]), (3, True))
        self.assertTrue(viewer.ask("status")["copy"]["isFlawed"])
        viewer.ask("excerpt")
        self.assertEqual([event["time"] for event in events(viewer)], ["10", "20", "30"])

    def test_an_excerpt_answers_as_the_stored_trace_does(self):
        viewer = self.view(self.replay(KERNEL).session_url, "--comm", "pinger").finished()
        self.assertEqual([viewer.ask("excerpt"), viewer.ask("excerpt")], [1, 1])
        stored = self.view(KERNEL, "--comm", "pinger").finished()
        begin = int(stored.facts["origin"]) + stored.facts["duration"] // 3
        for route, question in (("table", {"analysis": "sched", "begin": begin}),
                                ("sql", {"query": "SELECT * FROM syscalls_slowest"})):
            expected = stored.ask(f"{route}.csv", **question)
            self.assertGreater(expected.count("\n"), 1)
            self.assertEqual(viewer.ask(f"{route}.csv", excerpt=1, **question), expected)
            self.assertEqual(self.output_of(viewer.ask(route, excerpt=1, **question)["command"]),
                             expected)

    def summarised_excerpt(self):
        coarse = {"UNSPOOL_TEST_OVERVIEW_PIECES": "300"}
        viewer = self.view(self.replay(KERNEL).session_url, env=coarse).finished()
        viewer.ask("excerpt")
        viewer.until(lambda status: status["done"], excerpt=1)
        return viewer

    def test_an_excerpt_tells_of_damaged_summaries_and_makes_them_again(self):
        viewer = self.summarised_excerpt()
        begin = int(viewer.facts["origin"])
        window = {"begin": begin, "end": begin + viewer.facts["duration"], "width": 100,
                  "lane": viewer.lane("cpus", 0), "excerpt": 1}
        sound = viewer.ask("draw", **window)
        for link in Path(f"/proc/{viewer.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # a connection that has closed
                if link.is_file() and not link.stat().st_nlink:
                    link.write_bytes(b"")
        self.assertNotEqual(viewer.ask("draw", **window), sound)
        self.assertRegex(next(line for line in viewer.process.stderr if "summaries" in line),
                         "in the excerpt, the timeline's summaries in .* are damaged")
        viewer.until(lambda _: viewer.ask("draw", **window) == sound)

    def test_an_excerpt_sharpens_what_was_merged(self):
        viewer = self.summarised_excerpt()
        stored = self.view(KERNEL).finished()
        begin = int(stored.facts["origin"])
        window = {"begin": begin, "end": begin + stored.facts["duration"] // 2, "width": 8000,
                  "lane": stored.lane("cpus", 0)}
        self.assertTrue(viewer.ask("draw", excerpt=1, **window)["coarse"])
        self.assertEqual(viewer.rows(viewer.ask("draw", excerpt=1, refine=1, **window)),
                         stored.rows(stored.ask("draw", **window)))


class Pipes(ViewerTest):
    def follow(self, *arguments, start=b"# tracer: nop\n#\n", **options):
        """Gives the viewer, and a function that writes to its standard input.

        It listens only once the `start` has told it the format.
        """
        self.temporary = self.scratch / "temporary"
        self.temporary.mkdir()
        env = {"TMPDIR": str(self.temporary), **options.pop("env", {})}
        reading, writing = os.pipe()
        self.addCleanup(os.close, reading)
        self.addCleanup(os.close, writing)
        os.write(writing, start)
        viewer = self.view(*arguments, "-", stdin=reading, env=env, **options)
        return viewer, lambda data: os.write(writing, data)

    def mark(self, viewer, write, *seconds):
        for second in seconds:
            write(f"t-7 [000] ..... {second}.000000: kind{second}: n={second}\n".encode())
        viewer.until(lambda status: status["origin"] is not None
                     and status["reached"] == (seconds[-1] - 1) * 10**9)

    def test_each_excerpt_holds_what_has_come(self):
        viewer, write = self.follow()
        self.assertIn("no event has come", viewer.ask("excerpt", 409)["error"])
        self.mark(viewer, write, 1, 2)
        self.assertEqual(viewer.ask("excerpt"), 1)
        command = viewer.ask("events", excerpt=1)["command"]
        self.mark(viewer, write, 3)
        self.assertEqual([event["name"] for event in events(viewer)], ["kind1", "kind2"])
        self.assertEqual(viewer.ask("excerpt"), 2)
        self.assertEqual([event["name"] for event in events(viewer)], ["kind1", "kind2", "kind3"])
        self.assertEqual(self.output_of(command).count("kind"), 2)
        self.assertEqual(viewer.ask("facts", excerpt=1)["title"], "standard input")
        self.assertEqual(len(os.listdir(self.temporary)), 1)
        viewer.stop()
        self.assertEqual(os.listdir(self.temporary), [])

    def test_an_excerpt_has_the_lanes_of_the_pipe(self):
        viewer, write = self.follow()
        for second, before, after in (1, 7, 8), (2, 8, 7), (4, 7, 8):
            write(f"t-{before} [000] ..... {second}.000000: sched_switch: prev_comm=t "
                  f"prev_pid={before} prev_prio=120 prev_state=S ==> next_comm=t next_pid={after} "
                  "next_prio=120\n".encode())
        viewer.until(lambda status: status["reached"] == 3 * 10**9)
        viewer.ask("excerpt")
        viewer.until(lambda status: status["done"], excerpt=1)
        live, kept = ({lane["id"] for lane in viewer.ask("lanes", excerpt=excerpt)["lanes"]}
                      for excerpt in (None, 1))
        self.assertIn(viewer.lane("cpus", 0), kept)
        self.assertLessEqual(live, kept)

    def test_following_goes_on_when_the_copy_is_full(self):
        viewer, write = self.follow(env={"UNSPOOL_TEST_COPY_BYTES": "1"})
        self.mark(viewer, write, 1)
        self.mark(viewer, write, 2, 3)
        self.assertTrue(viewer.ask("status")["copy"]["isFull"])
        viewer.ask("excerpt")
        self.assertEqual([event["name"] for event in events(viewer)], ["kind1"])

    def test_following_goes_on_when_no_copy_can_be_kept(self):
        viewer, write = self.follow(env={"TMPDIR": "/nonexistent"})
        self.mark(viewer, write, 1, 2)
        self.assertIn("cannot keep a copy here", viewer.ask("status")["copy"]["error"])
        self.assertIn("/nonexistent", viewer.ask("excerpt", 422)["error"])

    def test_a_bare_stream_is_kept_with_its_clock_offset(self):
        trace = ticks(1000, 2000, 3000)
        folder = self.scratch / "ticks"
        trace.write(folder)
        viewer, write = self.follow("--metadata", folder / "metadata", "--clock-offset-ns", 5,
                                    start=b"")
        write(b"".join(trace.streams[0].packets))
        viewer.until(lambda status: status["reached"] == 2000)
        viewer.ask("excerpt")
        self.assertEqual([event["time"] for event in events(viewer)], ["1005", "2005", "3005"])
        command = viewer.ask("events", excerpt=1)["command"]
        self.assertEqual(self.output_of(command).count("tick"), 3)

    def test_an_excerpt_ends_before_a_packet_that_is_not_whole_yet(self):
        trace = Trace().declare("tick", number="u32")
        slow, quick = trace.stream(), trace.stream()
        slow.emit(10, "tick", number=0).end_packet()
        slow.emit(30, "tick", number=2).emit(90, "tick", number=4).end_packet()
        quick.emit(20, "tick", number=1).end_packet().emit(40, "tick", number=3).end_packet()
        folder = self.scratch / "ticks"
        trace.write(folder)
        (folder / "slow").write_bytes(b"".join(slow.packets))
        viewer, _ = self.follow("--metadata", folder / "metadata", folder / "slow",
                                start=b"".join(quick.packets))
        viewer.until(lambda status: status["reached"] == 30)
        viewer.ask("excerpt")
        self.assertEqual([event["time"] for event in events(viewer)], ["10", "20"])
