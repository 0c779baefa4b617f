"""Drawings from the summaries of a timeline that is too large for memory, against each interval."""
import contextlib
import json
import random
import resource
import shutil
import struct

from checkpoints.resuming import settle
from report.test_report import Page, pieces_of
from report.traces import START, ticks
from serve.test_answers import COARSE, KERNEL, SHOP, extent
from serve.viewers import ViewerTest
from user.programs import SYSROOT

WIDTH = 50
WARNING = "summaries cannot be kept"


class SummaryTest(ViewerTest):
    def read_exactly(self, *arguments):
        """The report of a small trace merges nothing."""
        page = Page(self.unspool("report", "-o", "-", *arguments).stdout)
        self.exact = {(lane["id"], row["track"], row["depth"], row["category"]):
                      list(pieces_of(page.data["origin"], page.drawing["labels"], row))
                      for lane in page.drawing["lanes"] for row in lane["rows"]}
        self.assertEqual({piece.count for row in self.exact.values() for piece in row}, {1})
        self.lanes = sorted({key[0] for key in self.exact})
        self.counters = {track["name"] for track in page.data["tracks"]
                         if track["shape"] == "counter"}

    def windows(self, viewer):
        first, last = extent(viewer)
        chance = random.Random(1)
        times = [piece.begin for row in self.exact.values() for piece in row]
        for span in ((last - first) >> level for level in (0, 1, 2, 3, 4, 5, 7, 9, 12)):
            for _ in range(2):
                begin = max(chance.choice(times) - chance.randrange(span), first)
                yield {"begin": begin, "end": begin + span, "width": WIDTH, "lane": self.lanes}

    def check_row(self, key, pieces, begin, end):
        """Each piece sums up intervals that follow each other, and none in the range is lacking."""
        exact = self.exact[key]
        wanted = [each for each in exact if each.end >= begin and each.begin <= end]
        if key[1] in self.counters:
            wanted += [each for each in exact if each.end < begin][-1:]
        left = list(exact)
        for piece in pieces:
            first = [each.begin for each in left].index(piece.begin)
            parts = left[first:first + piece.count]
            del left[first:first + piece.count]
            longest = max(parts, key=lambda each: each.busy)
            expected = longest._replace(begin=parts[0].begin, end=max(each.end for each in parts),
                                        count=len(parts), busy=sum(each.busy for each in parts))
            if piece.count > 1 and key[1] in self.counters:
                expected = expected._replace(greatest=max(each.value for each in parts),
                                             value=parts[-1].value)
            if key[1] in {"rate", "events", *self.counters}:
                expected = expected._replace(busy=piece.busy)
            if key[1] in {"rate", "events"}:
                expected = expected._replace(greatest=piece.greatest)
            self.assertEqual(piece, expected, key)
        self.assertFalse(set(wanted) & set(left), key)

    def check(self, viewer):
        """Gives whether each of some first answers was coarse, from the widest view down."""
        answers = []
        for window in self.windows(viewer):
            drawing = viewer.ask("draw", **window)
            rows, span = viewer.rows(drawing), window["end"] - window["begin"]
            self.assertLessEqual(rows.keys(), self.exact.keys())
            for key in self.exact:
                self.check_row(key, rows.get(key, []), window["begin"], window["end"])
            widest = max(piece.end - piece.begin if piece.count > 1 else 0
                         for row in rows.values() for piece in row if piece.end >= window["begin"])
            self.assertEqual(drawing["coarse"], widest > 4 * (span // WIDTH), window)
            answers.append(drawing["coarse"])
        return answers

    def assert_sharp(self, viewer):
        self.assertEqual(self.check(viewer)[:8], [False] * 8)


class Summaries(SummaryTest):
    def test_a_kernel_trace(self):
        self.read_exactly(KERNEL)
        self.assert_sharp(self.view(KERNEL, env=COARSE).finished())

    def test_calls_and_counters(self):
        self.read_exactly("--sysroot", SYSROOT, SHOP)
        self.assertIn("heap", self.counters)
        self.assert_sharp(self.view("--sysroot", SYSROOT, SHOP, env=COARSE).finished())

    def test_the_first_ones_merge_nothing(self):
        self.read_exactly(KERNEL)
        viewer = self.view(KERNEL, env={"UNSPOOL_TEST_OVERVIEW_PIECES": "12000"}).finished()
        self.assertNotIn(True, self.check(viewer))

    def test_a_packed_drawing_has_the_same_pieces(self):
        decades = ticks(5, 2**31 + 5, 2**32 + 4, START).write(self.scratch / "decades")
        kinds = set()
        for arguments in [KERNEL], ["--sysroot", SYSROOT, SHOP], [decades]:
            viewer = self.view(*arguments, env=COARSE).finished()
            first, last = extent(viewer)
            lanes = [lane["id"] for lane in viewer.ask("lanes")["lanes"]]
            window = {"begin": first, "end": last, "width": 8000, "lane": lanes}
            with contextlib.closing(viewer.send("draw", packed=1, **window)) as connection:
                body = connection.getresponse().read()
            drawing = json.loads(body[int.from_bytes(body[:4], "little"):])
            for row in (row for lane in drawing["lanes"] for row in lane["rows"]):
                kinds.update(map(type, row["pieces"]))
                others = iter(row["pieces"])
                words = struct.unpack_from(f"<{row.pop('wordCount')}i", body,
                                           4 * row.pop("firstWord"))
                row["pieces"] = [next(others) if word == -2**31 else
                                 "*" if word == 1 - 2**31 else word for word in words]
            self.assertTrue(drawing == viewer.ask("draw", **window))
        self.assertLessEqual({int, type(None)}, kinds)

    def test_they_do_not_depend_on_the_jobs(self):
        self.read_exactly(KERNEL)
        one, many = (self.view("--jobs", jobs, KERNEL, env=COARSE).finished() for jobs in (1, 5))
        for window in self.windows(one):
            self.assertEqual(one.ask("draw", **window), many.ask("draw", **window))

    def test_requests_at_once_and_those_that_hang_up_leave_each_other_alone(self):
        self.read_exactly(KERNEL)
        viewer = self.view(KERNEL, env=COARSE).finished()
        windows = list(self.windows(viewer))
        expected = [viewer.fetch("draw", **window)[1] for window in windows[:8]]
        waiting = [viewer.send("draw", **window) for window in windows[:8]]
        for window in windows:
            viewer.send("draw", refine=1, **window).close()
        for connection, text in zip(waiting, expected):
            self.addCleanup(connection.close)
            self.assertTrue(connection.getresponse().read().decode() == text)
        viewer.until(lambda status: not status["jobs"])
        self.assert_sharp(viewer)

    def test_drawings_keep_to_their_share_of_the_pieces_and_take_turns(self):
        self.read_exactly(KERNEL)
        viewer = self.view(KERNEL, env={**COARSE, "UNSPOOL_TEST_DRAWN_PIECES": "1000"}).finished()
        first, last = extent(viewer)
        window = {"begin": first, "end": last, "width": 8192, "lane": self.lanes}
        waiting = [viewer.send("draw", **window) for _ in range(12)]
        drawing = viewer.ask("draw", **window)
        rows = viewer.rows(drawing)
        self.assertGreater(sum(map(len, self.exact.values())), 10_000)
        self.assertLessEqual(sum(map(len, rows.values())), 1000 + len(rows))
        for key in self.exact:
            self.check_row(key, rows[key], first, last)
        for connection in waiting:
            self.addCleanup(connection.close)
            self.assertTrue(json.load(connection.getresponse()) == drawing)

    def check_without(self, viewer, cause):
        self.read_exactly(KERNEL)
        self.assertIn(True, self.check(viewer.finished())[:8])
        for window in self.windows(viewer):
            self.assertFalse(viewer.ask("draw", refine=1, **window)["coarse"])
        warning, = (line for line in viewer.stop()[1].splitlines() if WARNING in line)
        self.assertIn(cause, warning)

    def test_without_a_temporary_folder(self):
        viewer = self.view(KERNEL, env={**COARSE, "TMPDIR": str(self.scratch / "absent")})
        self.check_without(viewer, "absent")

    def test_with_room_for_only_a_part(self):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
        try:
            viewer = self.view(KERNEL, env=COARSE)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        self.check_without(viewer, "would take more")


class Cached(SummaryTest):
    def setUp(self):
        super().setUp()
        self.trace = shutil.copytree(KERNEL, self.scratch / "trace")
        settle()
        self.read_exactly(self.trace)

    def open(self, **env):
        return self.view(self.trace, env={**COARSE, "UNSPOOL_TEST_CACHE_FROM": "0",
                                          "XDG_CACHE_HOME": str(self.scratch / "cache"),
                                          **env}).finished()

    def entries(self):
        return list(self.scratch.glob("cache/**/*.overview"))

    def fill_cache(self, **env):
        viewer = self.open(**env)
        viewer.until(lambda _: self.entries())
        viewer.stop()
        return self.entries()[0]

    def test_a_second_opening_needs_no_temporary_file(self):
        self.fill_cache()
        viewer = self.open(TMPDIR=str(self.scratch / "absent"))
        self.assert_sharp(viewer)
        self.assertNotIn(WARNING, viewer.stop()[1])

    def test_those_that_did_not_fit_are_made_again(self):
        whole = self.fill_cache().stat().st_size
        self.entries()[0].unlink()
        small = {"UNSPOOL_CACHE": str(whole * 3 // 2)}
        self.assertLess(self.fill_cache(**small).stat().st_size, whole)
        viewer = self.open(**small)
        window = list(self.windows(viewer))[7]
        status = viewer.until(lambda _: not viewer.ask("draw", **window)["coarse"])
        self.assertEqual(status["read"], 0)
        self.assert_sharp(viewer)

    def test_those_of_a_changed_trace_are_not_used(self):
        self.fill_cache()
        max(self.trace.rglob("*_0"), key=lambda file: file.stat().st_size).unlink()
        settle()
        self.read_exactly(self.trace)
        self.assert_sharp(self.open())

    def test_damaged_ones_are_not_drawn_but_made_again(self):
        entry = self.fill_cache()
        with entry.open("r+b") as file:
            file.seek(5000)
            file.write(bytes(20_000))
        viewer = self.open()
        self.assertEqual(viewer.ask("status")["read"], 0)
        self.check(viewer)
        self.assertEqual(self.entries(), [])
        viewer.until(lambda _: True not in self.check(viewer)[:8])
        self.assertEqual(viewer.stop()[1].count("summaries in the cache are damaged"), 1)
        self.assert_sharp(self.open())
