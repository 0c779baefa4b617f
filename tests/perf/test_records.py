"""Reading perf.data: its layouts, its order, its losses and its damage."""
import json
import random

from perf_data import Recording
from support import CommandTest


def ticking(**options):
    return Recording(**options).tracepoint("tick", ("int", "count"))


def ticks(count, **options):
    recording = ticking(**options)
    for index in range(count):
        recording.emit(1000 * (index + 1), "tick", count=index)
    return recording


def varied(order="<"):
    recording = Recording(order).counter()
    recording.tracepoint("opened", ("short", "mode"), ("__data_loc char[]", "path"))
    recording.name(1, 7, "first")
    recording.emit(100, "opened", 7, 1, mode=-2, path="/a b")
    recording.sample(300, user=[0x10, 0x20], kernel=[2**63 + 5], tid=7)
    recording.name(250, 7, "second")
    recording.emit(200, "opened", 7, 0, mode=3, path="")
    return recording


class PerfTest(CommandTest):
    def write(self, recording, *arguments):
        return recording.write(self.scratch / "perf.data", *arguments)

    def counts(self, *arguments, **options):
        return [event["fields"]["count"] for event in self.events(*arguments, **options)]


class Layouts(PerfTest):
    def assert_varied(self, events):
        self.assertEqual(
            [(e["ts"], e["name"], e["packet"]["cpu_id"], e["context"]["comm"], e["fields"])
             for e in events],
            [(100, "opened", 1, "first", {"mode": -2, "path": "/a b"}),
             (200, "opened", 0, "first", {"mode": 3, "path": ""}),
             (300, "sample", 0, "second",
              {"ip": 2**63 + 5, "period": 1, "kernel_frames": 1, "_callchain_length": 3,
               "callchain": [2**63 + 5, 0x10, 0x20], "counter": "cpu-clock"})])

    def test_a_file_in_either_byte_order(self):
        for order in "<>":
            self.assert_varied(self.events(self.write(varied(order))))

    def test_found_in_a_folder_under_another_name(self):
        varied().write(self.scratch / "boot.data")
        (self.scratch / "plot.data").write_text("1 2\n3 4\n5 6\n")
        self.assert_varied(self.events(self.scratch))

    def test_long_runs_of_plain_samples_keep_their_own_facts(self):
        recording = ticking().tracepoint("noted", ("int", "count"), ("__data_loc char[]", "text"))
        wanted, names = [], {}
        for n in range(6000):
            tid, cpu = 7 + 64 * (n % 3), n // 700 % 2
            if tid not in names or n % 500 == 0:
                names[tid] = f"name{n}"
                recording.name(10 * n + 5, tid, names[tid])
            name, more = ("tick", {}) if n % 4 else ("noted", {"text": "x" * (n % 150)})
            recording.emit(10 * n + 9, name, tid, cpu, count=n, **more)
            wanted.append((10 * n + 9, name, cpu, tid, names[tid], {"count": n, **more}))
        path = self.write(recording)
        for glob, kept in ("*", wanted), ("noted", wanted[::4]):
            self.assertEqual(
                [(e["ts"], e["name"], e["packet"]["cpu_id"], e["context"]["tid"],
                  e["context"]["comm"], e["fields"]) for e in self.events(path, "--event", glob)],
                kept)

    def test_compressed(self):
        self.assert_varied(self.events(self.write(varied(), varied().compressed(piece=50))))

    def test_a_pipe_and_a_file_that_holds_one(self):
        for order in "<>":
            piped = varied(order).piped()
            output = self.unspool("--format=jsonl", "-", input=piped, encoding=None).stdout
            self.assert_varied(map(json.loads, output.splitlines()))
            (self.scratch / "saved").write_bytes(piped)
            self.assert_varied(self.events(self.scratch / "saved"))

    def test_a_folder_from_several_threads(self):
        folder = varied().write_folder(self.scratch / "perf.data", 3)
        self.assert_varied(self.events(folder))
        (folder / "data.1").unlink()
        self.assert_refused("--threads.* missing", folder, status=3)

    def test_ctf_has_the_same_events(self):
        for version in ("ctf1", "ctf2"):
            self.unspool("convert", "--to", version, "-o", self.scratch / version,
                         self.write(varied()))
            self.assert_varied(self.events(self.scratch / version))


class Order(PerfTest):
    def long_recording(self):
        """Three buffers that are written in turn, with a few events out of order in each."""
        chance = random.Random(5)
        recording = ticking().tracepoint("other", ("char", "text[100]"))
        for start in range(0, 9000, 1500):
            for cpu in range(3):
                numbers = list(range(start + cpu, start + 1500, 3))
                at = chance.randrange(400)
                numbers[at], numbers[at + 1] = numbers[at + 1], numbers[at]
                for number in numbers:
                    recording.emit(1000 + 1000 * number, "tick", 1, cpu, count=number)
                    if number % 4 == 0:
                        recording.emit(1001 + 1000 * number, "other", 1, cpu)
                recording.name(start, 1, "name")
        return recording

    def test_buffers_are_merged_by_time(self):
        recording = self.long_recording()
        path = self.write(recording)
        for jobs in (1, 3):
            self.assertEqual(self.counts(path, "--event=tick", "--jobs", jobs), list(range(9000)))
        self.assertEqual(self.counts(path, "--event=tick", "--begin=0.005", "--end=0.005002"),
                         [4999, 5000, 5001])
        plain = self.unspool(path).stdout
        self.assertEqual(self.unspool(self.write(recording, recording.compressed())).stdout, plain)

    def test_records_inside_a_payload_are_not_taken_for_real(self):
        recording = ticking().tracepoint("wrapper", ("u8", "bytes[4004]"))
        for index in range(300):
            inner = ticking()
            for _ in range(40):
                inner.emit(5, "tick", count=-1)
            recording.emit(1000 + index, "wrapper", bytes=bytes(4) + b"".join(inner.records))
            recording.emit(1000 + index, "tick", count=index)
        path = self.write(recording)
        self.assertEqual(self.counts(path, "--event=tick"), list(range(300)))
        self.assertRegex(self.unspool("check", path).stdout, "^600 events")


class Losses(PerfTest):
    def test_a_loss_lies_between_its_cpus_events(self):
        recording = ticks(2)
        recording.emit(2500, "tick", 1, 1, count=2)
        recording.lose(9000, 42)
        recording.emit(9000, "tick", count=3)
        result = self.unspool(self.write(recording), "--clock-seconds")
        self.assertIn("42 events between [0.000002000] and [0.000009000]", result.stderr)
        self.assertEqual(result.stdout.count("\n"), 4)

    def test_a_deferred_chains_cookie_is_no_frame(self):
        recording = Recording().counter()
        recording.sample(1, kernel=[2**63, 2**64 - 640, 77])
        recording.note(22, recording.pack("QQQ", 77, 1, 0x10), 2)
        path = self.write(recording)
        self.assertEqual(self.events(path)[0]["fields"]["callchain"], [2**63])
        self.assertIn("deferred", self.unspool(path).stderr)

    def test_tracepoints_that_are_only_sampled_are_reported(self):
        recording = ticks(1)
        self.assertEqual(self.unspool(self.write(recording)).stderr, "")
        recording.frequency = 99
        self.assertIn("only a sample of the events of tick",
                      self.unspool(self.write(recording)).stderr)

    def test_throttling_is_reported(self):
        recording = ticks(1)
        recording.note(5, bytes(24), 2000)
        self.assertIn("throttled", self.unspool(self.write(recording)).stderr)


class Damage(PerfTest):
    def damaged(self, place, content, index=100):
        recording = ticks(200).counter()
        path = self.write(recording)
        data = bytearray(path.read_bytes())
        at = recording.offset_of(index)
        data[at + place:at + place + len(content)] = content
        path.write_bytes(data)
        return path, at

    def test_a_bad_record_costs_only_itself(self):
        for what, place, content in (("type", 0, b"\xee\xee"), ("no size", 6, bytes(2)),
                                     ("size", 6, b"\x30\x01"), ("ID", 8, b"\x63"),
                                     ("time", 39, b"\x7f"), ("CPU", 42, b"\x01"),
                                     ("raw size", 56, b"\xff")):
            with self.subTest(what):
                path, at = self.damaged(place, content)
                self.assertEqual(self.counts(path, status=3), [*range(100), *range(101, 200)])
                self.assert_refused(rf"perf\.data.*\b{at}\b", "check", path, status=3)

    def test_a_file_that_is_cut_short(self):
        recording = Recording().counter()
        for index in range(50):
            recording.sample(index + 1, user=[index])
        path = self.write(recording)
        path.write_bytes(path.read_bytes()[:recording.offset_of(30) + 20])
        self.assertEqual([event["fields"]["ip"] for event in self.events(path, status=3)],
                         list(range(30)))
        self.assert_refused("cut short", path, status=3)

    def test_tracepoints_without_their_formats_are_samples(self):
        recording = ticks(20)
        path = self.write(recording)
        path.write_bytes(path.read_bytes()[:recording.offset_of(20)])
        self.assertEqual([event["name"] for event in self.events(path, status=3)], ["sample"] * 20)
        self.assert_refused("format of tracepoint 1 is missing", path, status=3)

    def test_a_compressed_record(self):
        recording = ticks(3)
        data = recording.compressed() + recording.record(81, b"no such frame...")
        self.assertEqual(self.counts(self.write(recording, data), status=3), [0, 1, 2])

    def test_a_header_that_is_cut_short(self):
        path = self.write(ticks(1))
        path.write_bytes(path.read_bytes()[:50])
        self.assert_refused("header is cut short", path, status=1)

    def test_too_many_attributes(self):
        recording = ticks(1)
        attribute = recording.record(64, recording.attribute("tick"))
        self.assert_refused("limit of 4096", self.write(recording, attribute * 4096), status=1)
