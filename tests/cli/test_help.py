"""The help, the man pages and the shell completions."""
import re
import subprocess

from support import ROOT, TRACES, CommandTest


class Help(CommandTest):
    def commands(self):
        listing = self.unspool("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
        return re.findall(r"^  (\w+)", listing, re.MULTILINE)

    def options(self, command):
        return re.findall(r"^  (?:-., |    )(--[\w-]+)", self.unspool(command, "--help").stdout,
                          re.M)

    def complete(self, shell, *command):
        script = self.scratch / "_unspool"
        script.write_text(self.unspool("help", "--format", shell).stdout)
        result = subprocess.run(command, capture_output=True, text=True, cwd=self.scratch,
                                env={"PATH": "/usr/bin:/bin", "HOME": self.scratch})
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return [line.split("\t")[0] for line in result.stdout.splitlines()]

    def test_version(self):
        self.assertRegex(self.unspool("--version").stdout, r"^unspool \d+\.\d+\.\d+\n$")

    def test_the_ways_to_ask(self):
        self.assertEqual(self.lines("-h"), self.lines("help"))
        self.assertEqual(self.lines("check", "-h"), self.lines("help", "check"))
        self.assert_refused("did you mean 'check'", "help", "chek")

    def test_every_command_has_help_that_fits_a_terminal(self):
        self.assertIn("print", self.commands())
        for command in self.commands():
            lines = self.lines(command, "--help")
            self.assertIn(f"Usage: unspool {command} [OPTIONS]", lines[2])
            self.assertEqual([line for line in lines if len(line) > 80], [])

    def test_the_commands_are_grouped_by_question(self):
        overview = self.unspool("help").stdout
        self.assertIn("Why was it slow?\n  why ", overview)
        self.assertEqual([line for line in overview.splitlines() if len(line) > 80], [])
        self.assertEqual(sorted(self.commands()), sorted(self.complete("bash", "bash", "-c", (
            '. ./_unspool; COMP_WORDS=(unspool ""); COMP_CWORD=1; _unspool;'
            ' printf "%s\\n" "${COMPREPLY[@]}" | grep -vx _unspool'))))

    def test_the_stored_reference_is_current(self):
        self.assertEqual((ROOT / "docs" / "reference.md").read_text(encoding="utf-8").splitlines(),
                         self.lines("help", "--format", "markdown"), "run `make docs`")

    def test_the_reference_has_every_option_and_column(self):
        page = self.unspool("help", "--format", "markdown").stdout
        shared = page.partition("\n## Shared options\n")[2]
        for command in self.commands():
            section = page.partition(f"\n## {command}\n")[2].partition("\n## ")[0]
            listed = re.findall(r"^\| (?:`-.`, )?`(--[\w-]+)", section + shared, re.M)
            self.assertLessEqual(set(self.options(command)), set(listed), command)
        columns = self.rows("cpu", TRACES / "kernel")[0]
        self.assertIn(" ".join(f"`{column}`" for column in columns), page)

    def test_man_pages_render_without_warnings(self):
        for arguments, expected in [([], "unspool-check(1)"), (["print"], "-b, --begin TIME")]:
            page = self.unspool("help", "--format", "man", *arguments).stdout
            result = subprocess.run(["man", "--warnings", "--ascii", "-l", "-"], input=page,
                                    capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"})
            self.assertEqual(result.stderr, "")
            self.assertIn(expected, result.stdout)

    def test_bash_completion(self):
        for words, expected in [("che", ["check"]), ("check --li", ["--limit"]),
                                ("--format j", ["jsonl"]), ("info --format = j", ["json"]),
                                ("cpu --table p", ["processes"]), ("--protocol p", ["ptm"]),
                                ("compare sy", ["syscalls"]), ("compare cpu --mea", ["--measure"])]:
            script = (f". ./_unspool; COMP_WORDS=(unspool {words});"
                      f" COMP_CWORD={len(words.split())};"
                      ' _unspool; printf "%s\\n" "${COMPREPLY[@]}"')
            self.assertEqual(self.complete("bash", "bash", "-c", script), expected)

    def test_fish_completion(self):
        for words, expected in [("chec", "check"), ("check --lim", "--limit"),
                                ("--format j", "jsonl"), ("compare sy", "syscalls")]:
            script = f"function unspool; end; source _unspool; complete -C 'unspool {words}'"
            self.assertEqual(self.complete("fish", "fish", "--no-config", "-c", script), [expected])

    def test_zsh_completion_offers_the_commands_options(self):
        script = ('_arguments() { print -l -- "$@" }; words=(unspool info --); CURRENT=3;'
                  " . ./_unspool")
        offered = self.complete("zsh", "zsh", "-f", "-c", script)
        self.assertEqual(re.findall(r"^\*(--[\w-]+)", "\n".join(offered), re.M),
                         self.options("info"))
        self.assertIn("a trace's streams", "".join(offered))
        self.assertRegex(offered[0], r"^\*--format=\[[^]]*\]:value:\(text json\)$")
