"""An analysis is its own file and one line in a list, and all the rest follows."""
import json
import sys
from unittest import mock

import support
from support import BUILD, ROOT

sys.path.append(str(ROOT / "tests" / "kernel"))
from kernel_traces import AnalysisTest  # noqa: E402


class Example(AnalysisTest):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.object(support, "UNSPOOL", BUILD / "tests/example/unspool"))
        self.cpu.switch(10, 1).fork(11, 2).fork(12, 3)
        self.cpu.switch(20, 2).exit(21).switch(22, 3).exit(52).switch(53, 0)

    def test_the_manual_shows_the_file(self):
        self.assertIn((ROOT / "tests/example/lives.c").read_text(encoding="utf-8"),
                      (ROOT / "docs/extending.md").read_text(encoding="utf-8"))

    def test_the_command(self):
        self.assertEqual(self.table("lives", "intervals", "tid duration_ns"), [(2, 10), (3, 40)])
        self.assertEqual(self.table("lives", "intervals", "tid", "--longer", 10), [(3,)])
        self.assertEqual(self.table("lives", "intervals", "tid", "--comm", "t2"), [(2,)])
        self.assertEqual(len(self.rows("lives", self.folder())), 2)
        self.assertIn("lives", self.unspool("info", self.folder()).stdout)

    def test_help_and_completion(self):
        self.assertIn("show how long threads lived", self.unspool("help").stdout)
        self.assertIn("--longer NS", self.unspool("lives", "--help").stdout)
        self.assertIn("--longer", self.unspool("help", "--format", "bash").stdout)

    def test_sql(self):
        query = "SELECT sum(duration_ns) AS ns FROM lives_intervals"
        self.assertEqual(self.rows("sql", query, self.folder()), [{"ns": "50"}])
        self.assertEqual(self.rows("sql", "--longer", 10, query, self.folder()), [{"ns": "40"}])

    def test_the_export(self):
        text = self.unspool("convert", "--to", "chrome", "-o", "-", self.folder()).stdout
        self.assertEqual(sum(event.get("name") == "alive" and event["ph"] in "XBb"
                             for event in json.loads(text)["traceEvents"]), 2)
