"""The commands in the manual run and print what it shows, and its links lead somewhere."""
import functools
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import ROOT, UNSPOOL, CommandTest, environment, manual
from support.manual import PAGES

KINDS = {"sh", "console", "sh not-run", "console not-run", "pycon", "c", "text"}
GENERATED = ROOT / "docs" / "reference.md"


def failures_of(page, folder):
    """Runs a page's commands in order. One may fail only if the page then shows its status."""
    (folder / "tests").symlink_to(ROOT / "tests")
    settings = environment(PATH=f"{Path(UNSPOOL).parent}:{os.environ['PATH']}")
    steps = [step for step in manual.steps(page, "sh", "console") if step[0].split()[0] != "make"]
    status = 0
    for (command, shown), (following, _) in zip(steps, [*steps[1:], ("", None)]):
        result = subprocess.run(["bash", "-c", f"(exit {status}); {command}"], cwd=folder,
                                env=settings, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, text=True, errors="replace", timeout=120)
        status = result.returncode
        failed = status and following != "echo $?"
        if failed or shown is not None and not manual.shows(shown, result.stdout):
            yield f"{page.name}: $ {command}\n{result.stdout[:3000]}(status {status})\n"


@functools.cache
def help_of(*command):
    return subprocess.run([UNSPOOL, "help", *command], capture_output=True, text=True).stdout


def unknown_options(line):
    """The options that a line gives to unspool, and that its command does not list."""
    commands = re.findall(r"^  (\w+)", help_of(), re.M)
    for call in re.findall(r"(?:^|[|;] *|sudo )unspool (.*?)(?= [|>] |$)", line):
        words = shlex.split(call, comments=True)
        command = words[0] if words[0] in commands else "print"
        known = re.findall(r"^  (?:(-.), |    )(--[\w-]+)", help_of(command), re.M)
        yield from (word for word in words if re.match("--?[a-z]", word)
                    and not any(word.split("=")[0] in spellings for spellings in known))


class Manual(CommandTest):
    def test_the_commands_print_what_is_shown(self):
        def try_page(number):
            (self.scratch / str(number)).mkdir()
            return "".join(failures_of(PAGES[number], self.scratch / str(number)))

        with ThreadPoolExecutor(2) as pool:
            failures = "".join(pool.map(try_page, range(len(PAGES))))
        self.assertFalse(failures, failures)
        self.assertGreater(sum(len(list(manual.steps(page, "console"))) for page in PAGES), 30)

    def test_a_wrong_page_is_found(self):
        page = self.scratch / "page.md"
        page.write_text("```console\n$ echo one; echo two\n...\nt...o\n$ echo one\ntwo\n$ false\n"
                        "$ false\n$ echo $?\n1\n```\n")
        self.assertEqual([failure.splitlines()[0] for failure in failures_of(page, self.scratch)],
                         ["page.md: $ echo one", "page.md: $ false"])
        self.assertEqual(list(unknown_options("cat -n x | unspool cpu --top 1 --slowest 1 -")),
                         ["--slowest"])

    def test_commands_that_need_a_setup_have_real_options(self):
        self.assertEqual([f"{page.name}: {option}" for page in PAGES
                          for line, _ in manual.steps(page, "sh not-run", "console not-run")
                          for option in unknown_options(line)], [])

    def test_the_targets_of_make_exist(self):
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
        named = {target for page in PAGES for target in
                 re.findall(r"(?:^|`)make ([a-z][\w-]*)", page.read_text(encoding="utf-8"), re.M)}
        self.assertIn("demo", named)
        self.assertEqual(named - set(targets), set())

    def test_no_command_escapes_these_tests(self):
        for page in set(PAGES) - {GENERATED}:
            with self.subTest(page.name):
                kinds = {kind for kind, _ in manual.BLOCK.findall(page.read_text(encoding="utf-8"))}
                self.assertLessEqual(kinds, KINDS)
                self.assertEqual(re.findall(r"^    +(?:\$ )?unspool .*", manual.prose(page), re.M),
                                 [])

    def test_the_pages_of_analyses_have_one_layout(self):
        of_several = ROOT / "docs" / "analyses" / "system.md"
        for page in {*ROOT.glob("docs/analyses/*.md"), ROOT / "docs/coverage.md"} - {of_several}:
            self.assertEqual(re.findall(r"^## (.*)", manual.prose(page), re.M),
                             ["What to record", "How it works", "What it cannot tell"], page.name)

    def test_the_glossary_has_each_word_once_and_agrees_with_the_code(self):
        entries = re.findall(r"^\| ([a-z][^|]*) \|.*\| (?:`(\w+)` )?\|$",
                             manual.prose(ROOT / "docs" / "glossary.md"), re.M)
        self.assertGreater(len(entries), 50)
        self.assertEqual(len(dict(entries)), len(entries))
        code = {word for folder in ("include", "src") for file in (ROOT / folder).rglob("*.h")
                for word in re.findall(r"\w+", file.read_text(encoding="utf-8"))}
        self.assertEqual([name for _, name in entries if name and name not in code], [])

    def test_links(self):
        anchors = functools.cache(manual.anchors)
        self.assertEqual([f"{page.name}: {target.name}#{anchor}" for page in PAGES
                          for target, anchor in manual.links(page)
                          if not target.exists() or anchor and anchor not in anchors(target)], [])

    def test_the_readme_leads_to_every_page(self):
        near = {target for target, _ in manual.links(PAGES[0])}
        reached = near.union(target for page in near.intersection(PAGES)
                             for target, _ in manual.links(page))
        self.assertEqual([page.name for page in PAGES[1:] if page not in reached], [])
