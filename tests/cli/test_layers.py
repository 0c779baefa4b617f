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
    def check(self, file, line):
        files = {"docs/architecture.md": TABLE, "include/unspool/api.h": "", "src/low/low.h": "",
                 "src/high/high.h": "", file: line}
        for name, text in files.items():
            (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (self.scratch / name).write_text(text)
        result = subprocess.run([sys.executable, ROOT / "scripts/check_layers.py", self.scratch],
                                capture_output=True, text=True)
        (self.scratch / file).unlink()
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
