"""Sessions of Debian's LTTng, followed live and compared with what the relay daemon stored."""
import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from relay_daemon import RelayDaemon
from serve import viewers
from support import ROOT
from viewer import PATIENCE, LiveTest, wait_until

sys.path.append(str(ROOT / "tests" / "user"))
from lttng_daemon import SessionDaemon  # noqa: E402

TIMER_US = 50000
TRACEF, TRACELOG = "lttng_ust_tracef:*", "lttng_ust_tracelog:*"


class Talker:
    """Runs talker.c."""

    def __init__(self, daemon, env=None):
        self.process = daemon.start(["./talker"], env, stdin=subprocess.PIPE,
                                    stdout=subprocess.PIPE, text=True)
        self.emit("tracef", 0)

    def emit(self, kind, count, cpu=None):
        if cpu is not None:
            cpus = sorted(os.sched_getaffinity(0))
            self.emit("cpu", cpus[cpu % len(cpus)])
        self.process.stdin.write(f"{kind} {count}\n")
        self.process.stdin.flush()
        self.process.stdout.readline()

    def end(self):
        if self.process.returncode is None:
            self.process.communicate(timeout=PATIENCE)


class Relayed(LiveTest):
    @classmethod
    def setUpClass(cls):
        cls.daemon = cls.enterClassContext(SessionDaemon())
        cls.relay = cls.enterClassContext(RelayDaemon(cls.daemon))
        shutil.copy(Path(__file__).with_name("talker.c"), cls.daemon.home)
        (cls.daemon.home / "talker.c").chmod(0o644)
        cls.daemon.run("cc -D_GNU_SOURCE talker.c -o talker -llttng-ust".split())

    def create(self, *channel_options, events=(TRACEF, TRACELOG), relay=None):
        self.name = self._testMethodName
        self.url = (relay or self.relay).create(self.name, f"--live={TIMER_US}")
        self.addCleanup(self.daemon.lttng, "destroy", "--no-wait", self.name, check=False)
        self.daemon.lttng("enable-channel", "--userspace", *channel_options, "main")
        self.enable(*events)
        self.daemon.lttng("add-context", "--userspace", "--type=vpid", "--type=vtid")
        self.daemon.lttng("start")

    def enable(self, *events):
        self.daemon.lttng("enable-event", "--userspace", "--channel=main", ",".join(events))

    def talker(self, **options):
        talker = Talker(self.daemon, **options)
        self.addCleanup(talker.end)
        return talker

    def follow(self, *arguments):
        viewer = self.viewer(*arguments, self.url)
        self.wait_for_client(viewer)
        return viewer

    def wait_for_client(self, viewer):
        listing = self.url.partition("/host/")[0]
        wait_until(lambda: viewer.process.poll() is not None or re.search(
            rf"/{self.name} .* 1 client", self.unspool(listing).stdout), "the viewer to attach")

    def destroy(self):
        self.daemon.lttng("destroy", self.name)
        return self.relay.stored(self.name)

    def assert_prints_what_is_stored(self, viewer, count, *options):
        stored = self.destroy()
        self.assertEqual(viewer.finish(), self.lines(*options, stored))
        self.assertEqual(len(viewer.lines), count)
        self.assertEqual(viewer.messages, [])

    def test_events_come_while_other_streams_are_quiet(self):
        self.create()
        talker = self.talker()
        viewer = self.follow("-i", "lttng-live")
        for step in range(1, 4):
            talker.emit("tracef", 1, cpu=step)
            viewer.wait_for_lines(step)
        for step in range(20):
            talker.emit("tracef", 500, cpu=step)
        self.assert_prints_what_is_stored(viewer, 10003)

    def test_top_counts_each_call_once_and_refreshes_in_silence(self):
        self.create(events=["lttng_ust_cyg_profile:*", "lttng_ust_statedump:*"])
        self.daemon.run(
            "cc -D_GNU_SOURCE -finstrument-functions talker.c -o traced -llttng-ust".split())
        viewer = self.follow("top", "--delay", "0.05")
        wait_until(lambda: viewer.lines.count("No events yet") > 1, "two frames")
        for _ in range(2):
            self.daemon.start(["./traced"], {"LD_PRELOAD": "liblttng-ust-cyg-profile.so.1"},
                              stdin=subprocess.DEVNULL).wait(PATIENCE)
        wait_until(lambda: any(line.endswith(" main") for line in viewer.lines), "main")
        self.destroy()
        rows = [line.split() for line in viewer.finish() if line.endswith(" main")]
        self.assertEqual(sum(int(row[-2]) for row in rows), 2)

    @unittest.skipUnless(viewers.HAS_PAGE, "built without the page")
    def test_the_viewer_takes_excerpts_of_a_session(self):
        self.create()
        talker = self.talker()
        viewer = viewers.Viewer(self.url)
        self.addCleanup(viewer.stop)
        self.wait_for_client(viewer)
        query = {"excerpt": 1, "query": "SELECT count(*) FROM events"}

        def count():
            response, _ = viewer.fetch("excerpt")
            return response.status == 200 and viewer.ask("sql", **query)["rows"][0][0]

        talker.emit("tracef", 500, cpu=0)
        wait_until(lambda: count() == 500, "the first events")
        talker.emit("tracelog", 200, cpu=1)
        wait_until(lambda: count() == 700, "the later events")
        stored = self.destroy()
        viewer.finished().ask("excerpt")
        command = viewer.ask("events", excerpt=1)["command"]
        self.assertEqual(self.lines(*shlex.split(command)[1:]), self.lines(stored))

    def test_metadata_grows(self):
        self.create(events=[TRACEF])
        viewer = self.follow()
        talker = self.talker()
        talker.emit("tracef", 2)
        viewer.wait_for_lines(2)
        self.enable(TRACELOG)
        talker.emit("tracelog", 3)
        talker.emit("tracef", 1)
        viewer.wait_for_lines(6)
        self.assertIn("lttng_ust_tracelog:", viewer.lines[2])
        self.assert_prints_what_is_stored(viewer, 6)

    def test_processes_with_their_own_buffers_come_and_go(self):
        self.create("--buffers-pid")
        viewer = self.follow()
        steady = self.talker()
        for step in range(1, 5):
            passing = self.talker()
            passing.emit("tracelog", 2, cpu=step)
            steady.emit("tracef", 1)
            passing.emit("tracef", 2)
            viewer.wait_for_lines(5 * step)
            passing.end()
        steady.emit("tracef", 1)
        viewer.wait_for_lines(21)
        self.assert_prints_what_is_stored(viewer, 21)

    def test_rotation_of_trace_files(self):
        """LTTng refuses `lttng rotate` in a live session, so this is the only kind."""
        self.create("--subbuf-size=4096", "--num-subbuf=64", "--tracefile-size=4096",
                    "--tracefile-count=100")
        talker = self.talker()
        viewer = self.follow()
        for step in range(1, 4):
            talker.emit("tracef", 500, cpu=0)
            viewer.wait_for_lines(500 * step)
        self.assert_prints_what_is_stored(viewer, 1500)
        self.assertTrue(list(self.relay.stored(self.name).rglob("main_*_5")))

    def test_clearing_and_stopping(self):
        self.create(events=[TRACEF])
        talker = self.talker()
        viewer = self.follow("--format", "jsonl")
        for step, actions in enumerate([["stop", "start"], ["clear"], ["clear"]]):
            talker.emit("tracef", 3, cpu=step)
            viewer.wait_for_lines(3 * step + 3)
            for action in actions:
                self.daemon.lttng(action)
        talker.emit("tracef", 3)
        viewer.wait_for_lines(12)
        self.destroy()
        self.assertEqual([json.loads(line)["fields"]["msg"] for line in viewer.finish()],
                         [str(serial) for serial in range(12)])

    def test_filters(self):
        self.create()
        options = ("--event", TRACELOG, "--where", 'msg ~ "*7"')
        viewer = self.follow(*options)
        talker = self.talker()
        talker.emit("tracef", 50)
        talker.emit("tracelog", 50)
        viewer.wait_for_lines(5)
        self.assert_prints_what_is_stored(viewer, 5, *options)

    def test_a_limit_and_an_end_time_end_the_reading(self):
        self.create()
        talker = self.talker()
        viewer = self.follow("--limit", 2)
        talker.emit("tracef", 5)
        self.assertEqual(len(viewer.finish()), 2)
        wait_until(lambda: " 1 client" not in self.unspool(self.relay.url).stdout, "it to leave")
        self.assertEqual(self.follow("--end", "+0.1").finish(), [])

    def test_waiting_misses_nothing(self):
        url = f"{self.relay.url}/host/{os.uname().nodename}/{self._testMethodName}"
        self.assert_refused("no such session", url, status=1)
        viewer = self.viewer("--wait", url)
        self.create()
        self.talker().emit("tracef", 4)
        viewer.wait_for_lines(4)
        self.assert_prints_what_is_stored(viewer, 4)

    def test_convert(self):
        self.create("--buffers-pid", events=[TRACEF])
        viewer = self.follow("convert", "--to", "ctf2", "-o", self.scratch / "copy")
        first, second = self.talker(), self.talker()
        first.emit("tracef", 1000, cpu=0)
        self.enable(TRACELOG)
        second.emit("tracelog", 1000, cpu=1)
        first.emit("tracelog", 1000, cpu=1)
        self.daemon.lttng("stop")
        stored = self.destroy()
        viewer.finish()
        copied = self.lines(self.scratch / "copy")
        self.assertEqual(copied, self.lines(stored))
        self.assertEqual(len(copied), 3000)

    def test_an_analysis(self):
        self.create(events=["lttng_ust_libc:*", "lttng_ust_statedump:*"])
        viewer = self.follow("memory", "--format", "csv", "--table", "threads")
        talker = self.talker(env={"LD_PRELOAD": "liblttng-ust-libc-wrapper.so"})
        talker.emit("leak", 100)
        self.daemon.lttng("stop")
        stored = self.destroy()
        rows = list(csv.DictReader(viewer.finish()))
        self.assertEqual(rows, self.rows("memory", "--table", "threads", stored))
        self.assertGreaterEqual(max(int(row["live_bytes"]) for row in rows), 100 * 12345)

    def test_listing_and_one_viewer_at_a_time(self):
        self.create()
        self.talker()
        viewer = self.follow()
        self.assertRegex(
            self.unspool(self.relay.url + "/").stdout,
            rf"(?m)^{re.escape(self.url)} \(timer = {TIMER_US}, [1-9]\d* stream\(s\), "
            r"1 client\(s\) connected\)$")
        self.assert_refused("another viewer follows", self.url, status=1)
        self.assertEqual(viewer.interrupt().finish(), [])

    def test_a_session_that_is_not_live(self):
        url = self.relay.create("streamed")
        self.addCleanup(self.daemon.lttng, "destroy", "streamed")
        self.daemon.lttng("enable-event", "--userspace", TRACEF)
        self.assert_refused("not live; make it with `lttng create --live`", url, status=1)

    def test_a_relay_daemon_that_dies(self):
        with RelayDaemon(self.daemon) as relay:
            self.create(relay=relay)
            viewer = self.follow()
            self.talker().emit("tracef", 3)
            viewer.wait_for_lines(3)
        self.assertEqual(len(viewer.finish(status=1)), 3)
        self.assertRegex(viewer.messages[0], f"{relay.url}: the connection .* is lost")
