"""`index`."""
import os
import shutil
from pathlib import Path

from support import TRACES, CommandTest


class IndexTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.trace = Path(shutil.copytree(TRACES / "shop", self.scratch / "shop"))
        self.index = self.trace / "index"

    def assert_as_recorded(self, *names):
        self.assertEqual(sorted(os.listdir(self.index)), list(names))
        for name in names:
            self.assertEqual((self.index / name).read_bytes(),
                             (TRACES / "shop" / "index" / name).read_bytes())

    def test_writes_what_lttng_wrote(self):
        shutil.rmtree(self.index)
        self.assertEqual(self.lines("index", self.trace), ["2 indexes written, 0 already sound"])
        self.assert_as_recorded("ch_0.idx", "ch_1.idx")

    def test_replaces_only_an_unsound_index(self):
        os.truncate(self.index / "ch_0.idx", 50)
        sound = (self.index / "ch_1.idx").stat().st_ino
        self.assertEqual(self.lines("index", self.trace), ["1 index written, 1 already sound"])
        self.assert_as_recorded("ch_0.idx", "ch_1.idx")
        self.assertEqual((self.index / "ch_1.idx").stat().st_ino, sound)

    def test_a_damaged_stream_gets_none(self):
        shutil.rmtree(self.index)
        os.truncate(self.trace / "ch_0", 1000)
        self.assert_refused("ch_0: offset 0: not indexed", "index", self.trace, status=3)
        self.assert_as_recorded("ch_1.idx")

    def test_follows_no_link_out_of_the_trace(self):
        outside = self.scratch / "outside"
        outside.mkdir()
        (outside / "precious").write_text("kept")
        (self.index / "ch_0.idx").unlink()
        (self.index / "ch_0.idx").symlink_to(outside / "precious")
        self.assert_refused("no plain file", "index", self.trace, status=1)
        shutil.rmtree(self.index)
        self.index.symlink_to(outside)
        self.assert_refused("no plain folder", "index", self.trace, status=1)
        self.assertEqual([path.read_text() for path in outside.iterdir()], ["kept"])

    def test_needs_a_folder(self):
        described = Path(__file__).parents[1] / "mctf" / "hello.mctf"
        self.assert_refused("only a CTF trace in a folder", "index", described, status=1)
