"""What Debian's relay daemon does not reply, or not on demand: newer versions, kernel traces,
races and faults."""
import csv
import json
import signal
import socket
import struct

from kernel.kernel_traces import Kernel
from scripted_relay import (ATTACH, CONNECT, INDEX, LIST, METADATA, NEW_METADATA, NEW_STREAMS,
                            PACKET, RETRY, Beacon, Forever, HangUp, Reply, ScriptedRelay, index)
from support import TRACES
from support.ctf import Trace
from viewer import LiveTest, wait_until

METADATA_TEXT = Trace().declare("tick", n="u64").metadata()


def packets(*groups, cpu=0):
    """One packet for each group of times, with a `tick` at each."""
    stream = Trace().declare("tick", n="u64").stream(cpu)
    for times in groups:
        for time in times:
            stream.emit(time, "tick", n=time)
        stream.end_packet()
    return stream.packets


def stored_packets(path):
    """The packets of an LTTng stream, cut by its index."""
    data, table = path.read_bytes(), (path.parent / "index" / f"{path.name}.idx").read_bytes()
    entry_size, = struct.unpack_from(">I", table, 12)
    places = [struct.unpack_from(">QQ", table, at) for at in range(16, len(table), entry_size)]
    return [data[offset:offset + bits // 8] for offset, bits in places]


def hang_up(*last):
    raise HangUp(*last)


class Scripted(LiveTest):
    def relay(self, **options):
        relay = ScriptedRelay(**options)
        self.addCleanup(relay.close)
        return relay

    def one_stream(self, *steps, metadata=(METADATA_TEXT,)):
        relay = self.relay()
        relay.session().trace(*metadata).stream("channel_0", *steps)
        return relay

    def replay(self, folder, *last_steps, **options):
        relay = self.relay(**options)
        session = relay.session()
        for metadata in sorted(folder.rglob("metadata")):
            trace = session.trace(metadata.read_bytes(), folder=metadata.parent.name)
            for table in sorted(metadata.parent.glob("index/*.idx")):
                trace.stream(table.stem, *stored_packets(metadata.parent / table.stem), *last_steps)
        return relay

    def times(self, relay, status=0, message="^$"):
        result = self.unspool("--format", "jsonl", relay.session_url, status=status)
        self.assertRegex(result.stderr, message)
        return [json.loads(line)["ts"] for line in result.stdout.splitlines()]


class Sessions(Scripted):
    def test_a_kernel_trace_and_its_analyses(self):
        kernel = TRACES / "kernel"
        for command in ("print", "cpu", "sched", "syscalls", "irq", "io"):
            with self.subTest(command):
                self.assertEqual(self.lines(command, self.replay(kernel).session_url),
                                 self.lines(command, kernel))

    def test_user_space_analyses(self):
        shop = TRACES / "shop"
        for command in (["calls"], ["memory"], ["print", "--debug-info"]):
            with self.subTest(command):
                command = [*command, "--sysroot", TRACES / "sysroot"]
                self.assertEqual(self.lines(*command, self.replay(shop).session_url),
                                 self.lines(*command, shop))

    def test_a_narrow_count_of_discarded_events_wraps(self):
        narrow = "integer { size = 16; } events_discarded; integer { size = 48; } unused;"
        stream = Trace().declare("tick", n="u64").stream()
        for time, discarded in enumerate([0, 30_000, 30_000, 5_546]):
            stream.emit(time + 1, "tick").end_packet(discarded=discarded)
        metadata = METADATA_TEXT.replace("u64 events_discarded;", narrow)
        relay = self.one_stream(*stream.packets, metadata=[metadata])
        summary = json.loads(self.unspool("check", "--format=json", relay.session_url).stdout)
        self.assertEqual(summary["lost_events"], 65_546)

    def test_a_selection_that_nothing_met_gets_a_warning_at_the_end(self):
        for option, warning in ("--where=m == 1", "has a field 'm'"), ("--event=tock", "'tock'"):
            result = self.unspool(option, self.one_stream(*packets([10])).session_url)
            self.assertEqual(result.stderr.count(warning), 1)

    def test_ctf2_from_a_newer_relay(self):
        folder = self.scratch / "ctf2"
        self.unspool("convert", "--to", "ctf2", "-o", folder, TRACES / "kernel")
        for minor in (15, 16):
            relay = self.replay(folder, minor=minor)
            relay.session(name="other" * 100)
            self.assertEqual(self.lines(relay.session_url), self.lines(TRACES / "kernel"))
            self.assertEqual(relay.asked(CONNECT)[0][8:16], struct.pack(">II", 2, 15))

    def test_a_stream_with_no_news_holds_the_others_back(self):
        relay = self.relay()
        trace = relay.session().trace(METADATA_TEXT)
        trace.stream("channel_0", *packets([10, 30], [50]))
        trace.stream("channel_1", RETRY, Beacon(2**64 - 2), Beacon(15), RETRY,
                     *packets([20, 40], cpu=1))
        self.assertEqual(self.times(relay), [10, 20, 30, 40, 50])

    def test_a_new_stream_is_merged_with_the_round_that_announces_it(self):
        relay = self.relay()
        session = relay.session()

        def start_process():
            trace = session.trace(METADATA_TEXT, folder="second")
            trace.stream("channel_0", RETRY, *packets([25]))

        first, second = packets([10], [20, 30])
        session.trace(METADATA_TEXT).stream("channel_0", first, start_process, second)
        self.assertEqual(self.times(relay), [10, 20, 25, 30])

    def test_a_process_with_no_metadata_yet_holds_nothing_back(self):
        relay = self.relay()
        session = relay.session()
        session.trace(METADATA_TEXT).stream("channel_0", *packets([10]), Forever(Beacon(20)))
        session.trace(folder="idle").stream("channel_0", Forever(Beacon(20)))
        viewer = self.viewer(relay.session_url)
        viewer.wait_for_lines(1)
        self.assertEqual(len(viewer.interrupt().finish()), 1)

    def test_an_empty_packet_that_comes_long_before_its_metadata(self):
        stream = Trace().declare("tick", n="u64").stream().end_packet(begin=5, end=5)
        empty, full = stream.emit(30, "tick").end_packet(discarded=2).packets
        for known in (0, METADATA_TEXT.index("stream {")):
            relay = self.relay()
            session = relay.session()
            session.trace(METADATA_TEXT).stream("channel_0", *packets([10]), Forever(Beacon(40)))
            late = session.trace(METADATA_TEXT[:known], folder="late")
            later = []
            late.stream("channel_0", empty, Forever(lambda: later.pop() if later else Beacon(20)))
            viewer = self.viewer(relay.session_url)
            viewer.wait_for_lines(1)
            late.pieces.append(METADATA_TEXT[known:])
            later.append(full)
            viewer.wait_for_lines(2)
            viewer.interrupt().finish()
            self.assertIn("discarded 2 events", viewer.messages[0])

    def test_a_stream_of_empty_packets_takes_no_place(self):
        relay = self.relay()
        trace = relay.session().trace(METADATA_TEXT)
        trace.stream("busy", *packets([], [10]))
        trace.stream("unused", *packets([], [], cpu=1))
        report = self.unspool("check", relay.session_url).stdout
        self.assertRegex(report, r"\b1 stream\b")

    def test_a_domain_that_appears_later_is_read_from_its_beginning(self):
        relay = self.relay()
        relay.session().trace(METADATA_TEXT).stream("channel_0", *packets([10]),
                                                    Forever(Beacon(10)))
        viewer = self.viewer(relay.session_url)
        wait_until(lambda: relay.asked(PACKET), "the first packet")
        later = relay.session(name="unlisted")
        later.trace(METADATA_TEXT, folder="ust").stream("channel_0", *packets([5]))
        later.name = b"demo"
        wait_until(lambda: len(relay.asked(PACKET)) == 2, "the second packet")
        viewer.interrupt().finish()
        self.assertEqual([request[-1] for request in relay.asked(ATTACH)], [2, 1])

    def test_metadata_that_arrives_in_pieces(self):
        cut = len(METADATA_TEXT) - 20
        relay = self.one_stream(*packets([10]), metadata=[
            None, METADATA_TEXT[:100], METADATA_TEXT[100:cut], None, None, METADATA_TEXT[cut:]])
        self.assertEqual(self.times(relay), [10])

    def test_many_metadata_updates(self):
        made, relay = Trace(), self.relay()
        trace, stream, steps, known = relay.session().trace(), made.stream(), [], 0
        for n in range(100):
            made.declare(f"event{n}", **{f"field{n}": "u16"})
            stream.emit(2 * n, f"event{n}").emit(2 * n + 1, f"event{n // 2}").end_packet()
            text = made.metadata()
            steps += [lambda more=text[known:]: trace.pieces.append(more), stream.packets[-1]]
            known = len(text)
        trace.stream("channel_0", *steps)
        stored = self.lines(made.write(self.scratch))
        self.assertEqual(self.lines(relay.session_url), stored)

    def test_a_packet_that_is_refused_at_first(self):
        relay = self.one_stream(*packets([10], [20]))
        refusals = [struct.pack(">3I", 2, 0, 0), struct.pack(">3I", 3, 0, NEW_METADATA)]
        relay.overrides[PACKET] = lambda usual: refusals.pop() if refusals else usual
        self.assertEqual(self.times(relay), [10, 20])

    def test_losses_are_counted_from_packet_to_packet(self):
        stream = Trace().declare("tick", n="u64").stream()
        stream.emit(10, "tick").end_packet(discarded=5)
        stream.emit(20, "tick").end_packet(discarded=3)
        stream.emit(30, "tick").end_packet(lost_packets=2)
        result = self.unspool(self.one_stream(*stream.packets).session_url)
        self.assertRegex(result.stderr, r"(?s)^[^\n]*discarded 3 events.*discarded 2 packets")

    def test_every_command_takes_a_session_with_no_trace(self):
        commands = (["print"], ["check"], ["info"], ["info", "--format", "json"],
                    ["convert", "--to", "ctf2", "-o", self.scratch / "copy"])
        for command in commands:
            with self.subTest(command):
                relay = self.relay()
                relay.session().trace().stream("channel_0", RETRY)
                self.unspool(*command, relay.session_url)


class Listing(Scripted):
    def test_domains_are_joined_and_names_stay_text(self):
        for minor in (4, 15):
            relay = self.relay(minor=minor)
            relay.session("b").trace()
            relay.session("a\x1b[2J\n", host="x" * 64)
            relay.session("b").trace().stream("channel_0")
            rest = "(timer = 1000, {} stream(s), 0 client(s) connected)".format
            self.assertEqual(self.lines(relay.url), [
                f"{relay.url}/host/target/b {rest(3)}",
                f"{relay.url}/host/{'x' * 64}/a\\x1b[2J\\x0a {rest(0)}"])

    def test_wrong_urls(self):
        relay = self.relay().url
        for url, cause in [("net://", "host is missing"), ("net://[::1", "host is missing"),
                           ("net://127.0.0.1:", "port"), ("net://127.0.0.1:65536", "port"),
                           (f"{relay}x", "port"), (f"{relay}/demo", "/host/ does not follow"),
                           (f"{relay}/host/target/", "session is missing")]:
            with self.subTest(url):
                self.assert_refused(cause, url)
        self.assert_refused("add /host/TARGET/SESSION", "check", relay)

    def test_nothing_listens(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            url = f"net4://127.0.0.1:{unused.getsockname()[1]}"
            for path in ("", "/host/target/demo"):
                self.assert_refused(f"{url}: cannot connect .* refused", url + path, status=1)


class Interrupts(Scripted):
    def test_while_waiting_for_the_session(self):
        relay = self.relay()
        viewer = self.viewer("--wait", relay.session_url)
        wait_until(lambda: len(relay.asked(LIST)) > 1, "a second listing")
        self.assertEqual(viewer.interrupt().finish(), [])

    def test_while_the_greeting_is_not_answered(self):
        for path in ("", "/host/target/demo"):
            with socket.create_server(("127.0.0.1", 0)) as server:
                viewer = self.viewer(f"net://127.0.0.1:{server.getsockname()[1]}{path}")
                with server.accept()[0]:
                    viewer.interrupt().finish(status=-signal.SIGINT)

    def test_while_a_reply_stalls(self):
        relay = self.one_stream(*packets([10, 20]), Reply(index(2)[:30]))
        viewer = self.viewer(relay.session_url)
        viewer.wait_for_lines(2)
        wait_until(lambda: len(relay.asked(INDEX)) == 2, "half a reply")
        self.assertEqual(len(viewer.interrupt().finish()), 2)

    def interrupt_when_idle(self, *arguments):
        relay = self.replay(TRACES / "kernel", Forever(Beacon(2**62)))
        viewer = self.viewer(*arguments, relay.session_url)
        # Dozens of rounds with no packet give it the turns to take all that came before.
        wait_until(lambda: len(relay.log) > 200 and
                   all(command != PACKET for command, *_ in relay.log[-200:]), "quiet")
        return viewer.interrupt().finish()

    def test_an_analysis_gives_its_results(self):
        rows = list(csv.DictReader(self.interrupt_when_idle("cpu", "--format", "csv")))
        self.assertEqual(rows, self.rows("cpu", TRACES / "kernel"))

    def test_convert_keeps_what_came(self):
        self.interrupt_when_idle("convert", "--to", "ctf1", "-o", self.scratch / "copy")
        self.assertEqual(self.lines(self.scratch / "copy"), self.lines(TRACES / "kernel"))


class Faults(Scripted):
    def test_a_lost_connection_comes_after_what_was_held_back(self):
        relay = self.relay()
        trace = relay.session().trace(METADATA_TEXT)
        trace.stream("channel_0", *packets([10], [20]), lambda: hang_up(b"half"))
        trace.stream("channel_1", Forever(RETRY))
        self.assertEqual(self.times(relay, 1, "the connection to the relay daemon is lost"),
                         [10, 20])

    def test_results_cover_what_came_before_a_lost_connection(self):
        trace = Kernel()
        trace.cpu().switch(10, 1).switch(20, 2).switch(50, 0)
        sent, = trace.streams
        stored, file = trace.write(self.scratch / "stored"), self.scratch / "out"
        for command in (["cpu"], ["check"], ["convert", "--to", "perfetto"],
                        ["convert", "--to", "chrome"]):
            with self.subTest(command):
                outputs = []
                for steps, status in (((), 0), ((hang_up,), 1)):
                    relay = self.one_stream(*sent.packets, *steps,
                                            metadata=[(stored / "metadata").read_bytes()])
                    result = self.unspool(*command, "-o", file, relay.session_url, status=status)
                    outputs.append(file.read_bytes().replace(relay.url.encode(), b""))
                    file.unlink()
                self.assertIn("is lost", result.stderr)
                self.assertTrue(outputs[0])
                self.assertEqual(*outputs)

    def test_a_connection_that_brought_nothing_leaves_no_file(self):
        self.assert_refused("is lost", "convert", "--to", "chrome", "-o", self.scratch / "out",
                            self.one_stream(hang_up).session_url, status=1)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_a_packet_that_came_just_before_the_end_is_printed(self):
        relay = self.one_stream(*packets([10]))
        relay.overrides[NEW_STREAMS] = lambda _: hang_up()
        self.assertEqual(self.times(relay, 1, "is lost"), [10])

    def test_bad_indexes(self):
        for reply, cause in [(index(4), "channel_0: asked for the next index, .* status 4"),
                             (index(99), "status 99"), (index(1), "a packet of 0 bits"),
                             (index(1, 2**40), "past the limit of 1024 MiB"),
                             (index(2) * 99, "relay daemon")]:
            with self.subTest(cause):
                relay = self.one_stream(*packets([10]), Reply(reply))
                self.assertEqual(self.times(relay, 1, cause), [10])

    def test_bad_replies(self):
        for command, reply, cause in [
                (CONNECT, b"HTTP/1.1 400 Bad Request\r\n", "no LTTng relay daemon"),
                (CONNECT, struct.pack(">Q3I", 1, 3, 0, 1), "version 3.0"),
                (LIST, b"\xff" * 4, "its sessions, .* impossible size"),
                (ATTACH, struct.pack(">II", 1, 2**31), "impossible size"),
                (ATTACH, struct.pack(">II", 3, 0), "no such session"),
                (ATTACH, struct.pack(">II", 5, 0), "status 5"),
                (METADATA, struct.pack(">QI", 2**60, 1), "metadata, .* impossible size"),
                (METADATA, struct.pack(">QI", 0, 7), "metadata: .* status 7"),
                (PACKET, struct.pack(">3I", 1, 2**30, 0), "a packet, .* impossible size"),
                (PACKET, struct.pack(">3I", 1, 1, 0) + b"x", "sends 1 bytes of a packet"),
                (PACKET, struct.pack(">3I", 3, 0, 0), "a packet, .* status 3")]:
            with self.subTest(cause):
                relay = self.one_stream(*packets([10]))
                relay.overrides[command] = lambda _, reply=reply: reply
                self.assertEqual(self.times(relay, 1, cause), [])

    def test_a_server_that_closes_at_once(self):
        relay = self.relay()
        relay.overrides[CONNECT] = lambda _: hang_up()
        self.assert_refused("is this the live port", relay.url, status=1)

    def test_a_damaged_packet_is_named_and_skipped(self):
        for damaged in (0, 1):
            sent = packets([10], [20], [30])
            sent[damaged] = b"junk" + sent[damaged][4:]
            cause = f"demo/kernel/channel_0: offset {damaged * len(sent[0])}: .*magic"
            self.assertEqual(self.times(self.one_stream(*sent), 3, cause), [20 - 10 * damaged, 30])

    def test_bad_metadata(self):
        relay = self.one_stream(*packets([10]), metadata=[METADATA_TEXT + "event { ? };"])
        self.assertEqual(self.times(relay, 1, r"demo/kernel/metadata:\d+:9: "), [])

    def test_metadata_that_is_gone(self):
        relay = self.one_stream(*packets([10]))
        relay.overrides[METADATA] = lambda _: struct.pack(">QI", 0, 3)
        self.assertEqual(self.times(relay, 3, "no metadata for this stream"), [])
