"""The help, the man pages and the shell completions."""
import re
import subprocess

from support import ROOT, CommandTest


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

    def test_the_manual_names_every_command_and_option(self):
        reference = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
        manual = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/**/*.md"))
        for command in self.commands():
            self.assertIn(f"`{command}`", reference)
            if command != "ptm2human":  # its options are that tool's
                self.assertEqual([name for name in self.options(command)
                                  if not re.search(name + r"(?![\w-])", manual)], [], command)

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
