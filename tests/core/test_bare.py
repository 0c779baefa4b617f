"""Bare streams: --metadata, reading as they come, and finding the events again after damage."""
import json
import os
import pty
import random
import socket
import struct
import subprocess
import threading
import tty

from support import TRACES, UNSPOOL, CommandTest, environment

BANNER = b"\r\n****** Booting Zephyr OS build v4.1.0 ******\r\n"
# As in Zephyr, most values of the ID's byte are events, so bytes out of step often decode.
IDS = range(0x10, 0xe0)


def metadata(header="u32 timestamp; u8 id;"):
    return """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 32; align = 8; } := u32;
trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { %s }; };
""" % header + "".join(
        f"event {{ name = e{id}; id = {id}; fields := struct {{ u32 n; {extra(id)[0]} }}; }};\n"
        for id in IDS)


def extra(id):
    return [("", b""), ("u32 object;", struct.pack("<I", 0x20000400 + id)),
            ("u8 name[20];", b"worker".ljust(20, b"\0"))][id % 3]


def firmware(choose, count=4000, idle=lambda n: n % 9 == 0):
    """Bursts of events between sleeps, over several wraps. Gives their times and their bytes."""
    times, time = [], 1000
    for n in range(count):
        time += choose.randrange(5 * 10**6, 9 * 10**7) if idle(n) else choose.randrange(500, 40000)
        times.append(time)
    ids = [choose.choice(IDS) for _ in times]
    return times, [struct.pack("<IBI", time % 2**32, id, n) + extra(id)[1]
                   for n, (time, id) in enumerate(zip(times, ids))]


class BareTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.metadata = self.scratch / "description"
        self.metadata.write_text(metadata())
        self.times, self.parts = firmware(random.Random(0))

    def read(self, data, status=0, piped=False):
        """Gives each event's number and time."""
        file = self.scratch / "capture.bin"
        file.write_bytes(data)
        result = self.unspool("print", "--format", "jsonl", "--metadata", self.metadata,
                              "-" if piped else file, input=data if piped else b"", encoding=None,
                              status=status)
        self.messages = result.stderr.decode()
        return [(event["fields"]["n"], event["ts"])
                for event in map(json.loads, result.stdout.splitlines())]


class Damage(BareTest):
    def assert_mostly_kept(self, data, skips=1):
        events = self.read(data, status=3)
        self.assertEqual(self.messages.count("bytes are skipped"), skips, self.messages)
        self.assertEqual(sorted(set(events) - set(enumerate(self.times)))[:3], [])
        self.assertGreaterEqual(len(events), 0.99 * len(self.times))
        self.assertEqual(self.read(data, status=3, piped=True), events)

    def test_sound_streams_lose_nothing(self):
        kinds = [lambda n: n % 9 == 0, lambda n: n % 3 == 0, lambda n: True, lambda n: n % 40 < 3]
        for seed, idle in enumerate(kinds):
            times, parts = firmware(random.Random(seed), idle=idle)
            for piped in (False, True):
                self.assertEqual(self.read(b"".join(parts), piped=piped), list(enumerate(times)))

    def test_dropped_and_added_bytes(self):
        whole = b"".join(self.parts)
        for seed in range(12):
            choose = random.Random(seed)
            first, second = choose.randrange(500, 30000), choose.randrange(35000, 65000)
            noise = choose.randbytes(choose.choice((1, 7, 300)))
            with self.subTest(seed):
                self.assert_mostly_kept(whole[:first] + whole[first + choose.randint(1, 3):second]
                                        + noise + whole[second:], skips=2)

    def test_a_banner_or_a_start_in_mid_event(self):
        for seed in range(12):
            self.times, self.parts = firmware(random.Random(seed), count=2500)
            whole = b"".join(self.parts)
            for start in (BANNER[seed:] + whole, whole[1 + seed % 7:]):
                with self.subTest(seed):
                    self.assert_mostly_kept(start)

    def test_the_place_is_named_and_is_a_gap(self):
        before = b"".join(self.parts[:98])
        data = before + b"\xff" * 50 + b"".join(self.parts[98:])
        self.read(data, status=3)
        doubted = len(self.parts[97])
        self.assertRegex(self.messages, f"capture.bin.*offset {len(before) - doubted}: ")
        gaps = self.rows("spans", "--from", "e*", "--to", "e*", "--table", "gaps", "--metadata",
                         self.metadata, self.scratch / "capture.bin", status=3)
        self.assertEqual([int(gap["begin"]) for gap in gaps], [self.times[96]])

    def test_a_copy_keeps_each_gap_as_a_loss(self):
        data = b"".join(self.parts[:98] + [b"\xff" * 50] + self.parts[98:2000] + [b"\xff" * 50]
                        + self.parts[2000:])
        capture = self.scratch / "capture.bin"
        capture.write_bytes(data)
        asking = "spans", "--from", "e*", "--to", "e*", "--table"
        bare = "--metadata", self.metadata
        gaps = self.rows(*asking, "gaps", *bare, capture, status=3)
        spans = self.rows(*asking, "summary", *bare, capture, status=3)
        self.assertEqual(len(gaps), 2)
        for to, source in ("ctf1", capture), ("ctf2", "-"):
            copy = self.scratch / to
            self.unspool("convert", "--to", to, "-o", copy, *bare, source, input=data,
                         encoding=None, status=3)
            self.assertEqual([(gap["begin"], gap["end"], gap["lost_packets"])
                              for gap in self.rows(*asking, "gaps", copy)],
                             [(gap["begin"], gap["end"], "1") for gap in gaps])
            self.assertEqual(self.rows(*asking, "summary", copy), spans)

    def test_a_copy_numbers_its_packets_to_keep_a_gap(self):
        self.metadata.write_text("""/* CTF 1.8 */
typealias integer { size = 32; align = 8; } := u32;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
clock { name = ticks; };
typealias integer { size = 64; align = 8; map = clock.ticks.value; } := time;
stream {
    packet.context := struct { time timestamp_begin; time timestamp_end; u32 content_size;
                               u32 packet_size; };
    event.header := struct { time timestamp; };
};
event { name = tick; fields := struct { u32 n; }; };
""")
        packets = [struct.pack("<IQQIIQI", 0xC1FC1FC1, time, time, 320, 320, time, 0)
                   for time in (100, 200, 300, 400)]
        packets[2] = b"\xff" * 40
        capture, copy = self.scratch / "capture.bin", self.scratch / "copy"
        capture.write_bytes(b"".join(packets))
        self.unspool("convert", "--to", "ctf1", "-o", copy, "--metadata", self.metadata, capture,
                     status=3)
        gaps = self.rows("spans", "--from", "tick", "--to", "tick", "--table", "gaps", copy)
        self.assertEqual([(gap["begin"], gap["end"]) for gap in gaps], [("200", "400")])

    def test_a_stream_with_no_times_goes_by_its_ids(self):
        self.metadata.write_text(metadata("u8 id;"))
        parts = [part[4:] for part in self.parts]
        events = self.read(b"".join(parts[:900]) + b"\xff" * 9 + b"".join(parts[900:]), status=3)
        self.assertLessEqual({n for n, _ in events}, set(range(4000)))
        self.assertGreater(len(events), 3900)

    def test_a_cut_end_keeps_every_whole_event(self):
        for piped in (False, True):
            self.assertEqual(len(self.read(b"".join(self.parts)[:-2], 3, piped)), 3999)
            self.assertIn("ends inside an event", self.messages)


class Channels(BareTest):
    def test_a_socket(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            def serve():
                with server.accept()[0] as peer:
                    peer.sendall(b"".join(self.parts))

            sender = threading.Thread(target=serve)
            sender.start()
            events = self.events("--metadata", self.metadata,
                                 f"tcp://127.0.0.1:{server.getsockname()[1]}")
            sender.join()
        self.assertEqual([event["ts"] for event in events], self.times)

    def test_a_serial_device_gives_its_last_event_while_it_is_silent(self):
        board, device = pty.openpty()
        self.addCleanup(os.close, board)
        self.addCleanup(os.close, device)
        command = [UNSPOOL, "print", "--limit", "5", "--metadata", self.metadata,
                   os.ttyname(device)]
        tty.setraw(device)
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as reader:
            os.write(board, b"".join(self.parts[:5]))
            self.assertEqual(len(reader.communicate(timeout=60)[0].splitlines()), 5)

    def test_packets_are_found_in_a_pipe(self):
        shop = TRACES / "shop"
        described = ("--metadata", shop / "metadata")
        expected = self.lines(*described, shop / "ch_0")
        self.assertGreater(len(expected), 1000)
        result = self.unspool(*described, "-", input=BANNER + (shop / "ch_0").read_bytes(),
                              encoding=None, status=3)
        self.assertEqual(result.stdout.decode().splitlines(), expected)
        self.assertIn(f"{len(BANNER)} bytes are skipped", result.stderr.decode())
        self.assertEqual(self.lines(*described, shop / "ch_0", shop / "ch_1"), self.lines(shop))

    def test_what_is_refused(self):
        self.assert_refused("name its stream files", "--metadata", self.metadata, self.scratch)
        self.assert_refused("missing.*No such file", "--metadata", "missing", "-", status=1)
        self.assert_refused("none of its 5 bytes", "--metadata", TRACES / "shop" / "metadata", "-",
                            input="hello", status=3)


class Sleepers(BareTest):
    """Firmware that wakes for a few events at a time, on a clock of 32,768 Hz."""

    def wakes(self, seed, sleep, burst, count=2400):
        choose, time, times, parts = random.Random(seed), 10**6, [], []
        for n in range(count):
            id = IDS[n % burst]
            time += sleep(choose) if n % burst == 0 and n else choose.randrange(1500, 15000)
            times.append(time * 32768 // 10**9 * 10**9 // 32768)
            parts.append(struct.pack("<IBI", times[-1] % 2**32, id, n) + extra(id)[1])
        return list(enumerate(times)), parts

    def test_long_sleeps_at_the_start_are_no_damage(self):
        for seed in range(10):
            events, parts = self.wakes(seed, lambda choose: choose.randrange(4 * 10**9), 6, 20)
            self.assertEqual(self.read(b"".join(parts)), events)

    def test_damage_costs_less_than_a_wrap(self):
        events, parts = self.wakes(0, lambda choose: 10**9, 8)
        whole = b"".join(parts)
        for at in range(20000, 20160, 16):
            with self.subTest(at):
                kept = self.read(whole[:at] + whole[at + 3:], status=3)
                self.assertLessEqual(set(kept), set(events))
                self.assertGreaterEqual(len(kept), 0.99 * len(events))
