"""The check that holds the folders to their layers does find breaches."""
import subprocess
import sys

from support import ROOT, CommandTest

TABLE = """| Folder | Job | May use |
|---|---|---|
| `include/unspool/` | the API | |
| `src/low/` | a | |
| `src/middle/` | b | low |
| `src/high/` | c | middle |
| `cli/`, `python/` | d | the public API alone |
"""


class Layers(CommandTest):
    def check(self, file, line, others=()):
        files = {"docs/architecture.md": TABLE, "include/unspool/api.h": "", "src/low/low.h": "",
                 "src/high/high.h": "", file: line, **dict(others)}
        for name, text in files.items():
            (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (self.scratch / name).write_text(text)
        result = subprocess.run([sys.executable, ROOT / "scripts/check_layers.py", self.scratch],
                                capture_output=True, text=True)
        for name in (file, *others):
            (self.scratch / name).unlink()
        return result.returncode, result.stdout

    def test_what_is_allowed(self):
        self.assertEqual(self.check("src/high/deep/a.c", '#include "low/low.h"')[0], 0)
        self.assertEqual(self.check("cli/a.c", "#include <unspool/api.h>")[0], 0)

    def test_what_is_not(self):
        for file, line, message in [
            ("src/low/a.c", '#include "high/high.h"', "src/low/ may not use src/high/high.h"),
            ("cli/a.c", '#include "../src/low/low.h"', "cli/ may not use src/low/low.h"),
            ("python/a.c", "int usp_inside(void);", "usp_inside is not public"),
            ("src/new/a.c", "", "not in the table"),
        ]:
            status, output = self.check(file, line)
            self.assertEqual(status, 1)
            self.assertIn(message, output)

    def test_two_types_of_one_name(self):
        others = {"src/low/a.h": "typedef struct usp_step {"}
        self.assertEqual(self.check("src/high/b.h", "struct usp_step *next;", others)[0], 0)
        self.assertEqual(self.check("src/high/b.h", "struct usp_step {", others),
                         (1, "src/low/a.h: usp_step is also a type of src/high/b.h\n"))

    def test_a_circle_of_modules(self):
        for folder in ("src/low", "cli"):
            others = {f"{folder}/a.h": "", f"{folder}/b.h": '#include "a.h"'}
            self.assertEqual(self.check(f"{folder}/c.c", '#include "b.h"', others)[0], 0)
            status, output = self.check(f"{folder}/a.c", '#include "b.h"', others)
            self.assertEqual(status, 1)
            self.assertIn(f"{folder}/a.c:1 includes {folder}/b.h", output)

    def test_a_circle_of_sibling_folders(self):
        others = {"cli/x/a.h": "", "cli/y/b.h": "", "cli/y/deep/c.c": '#include "x/a.h"'}
        self.assertEqual(self.check("cli/d.c", '#include "y/b.h"', others)[0], 0)
        status, output = self.check("cli/x/d.c", '#include "y/b.h"', others)
        self.assertEqual(status, 1)
        self.assertRegex(output, "a circle: cli/[xy]/ > cli/[xy]/ > ")
