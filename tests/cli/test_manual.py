"""The commands in the manual run, and its links lead somewhere."""
import os
import re
import subprocess
from pathlib import Path

from support import ROOT, UNSPOOL, CommandTest, environment

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def runs_here(command):
    """Other pages' commands need traces or servers that their own tests make."""
    return command.startswith("unspool ") and re.search(r"tests/traces|check excerpt", command)


class Manual(CommandTest):
    def test_the_commands_on_the_recorded_traces_run(self):
        path = f"{Path(UNSPOOL).parent}:{os.environ['PATH']}"
        ran = 0
        for page in PAGES:
            folder = self.scratch / f"{page.parent.name}-{page.stem}"
            folder.mkdir()
            (folder / "tests").symlink_to(ROOT / "tests")
            blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
            for command in filter(runs_here, "".join(blocks).replace("\\\n", "").splitlines()):
                ran += 1
                with self.subTest(f"{page.name}: {command}"):
                    result = subprocess.run(["bash", "-c", command], cwd=folder,
                                            capture_output=True,
                                            stdin=subprocess.DEVNULL, env=environment(PATH=path))
                    self.assertEqual(result.returncode, 0, result.stderr)
                    self.assertTrue(result.stdout or re.search(" (-o|-w|>) ", command))
        self.assertGreater(ran, 15)

    def test_links(self):
        broken = [f"{page.name}: {link}" for page in PAGES
                  for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text(encoding="utf-8"))
                  if not (page.parent / link).exists()]
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        readme = PAGES[0].read_text(encoding="utf-8")
        self.assertEqual([page.name for page in PAGES[1:]
                          if f"({page.relative_to(ROOT)})" not in readme], [])
