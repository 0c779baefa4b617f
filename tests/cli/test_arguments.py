"""How the command line is read, and what is said when it is wrong."""
import shutil

from support import TRACES, CommandTest

KERNEL = TRACES / "kernel"


class Arguments(CommandTest):
    def test_print_is_the_default(self):
        expected = self.lines("print", KERNEL, "--limit", 3)
        self.assertEqual(len(expected), 3)
        self.assertEqual(self.lines(KERNEL, "--limit", 3), expected)
        self.assertEqual(self.lines("convert", "-o", "text", KERNEL, "--limit", 3), expected)

    def test_options_stand_anywhere(self):
        for arguments in (["--limit", 5, "check", KERNEL], ["check", KERNEL, "--limit=5"],
                          ["-j1", "check", "--limit", "0x5", "--", KERNEL]):
            lines = self.lines(*arguments, env={"POSIXLY_CORRECT": "1"})
            self.assertEqual(lines[0], "5 events")

    def test_a_value_is_not_taken_for_the_command(self):
        self.assertEqual(self.lines("--event", "check", KERNEL), [])

    def test_a_trace_may_be_named_like_a_command_or_an_option(self):
        for name in ("check", "-x", "chek"):
            shutil.copytree(KERNEL, self.scratch / name)
        for arguments in (["print", "check"], ["./check"], ["--", "-x"], ["chek"]):
            self.assertEqual(len(self.lines("--limit", 2, *arguments, cwd=self.scratch)), 2)

    def test_slips_get_the_nearest_name(self):
        for arguments, message in [
            (["--clock-secs"], "did you mean --clock-seconds"),
            (["--lim", 1], "did you mean --limit"),
            (["--bgein=1"], "did you mean --begin"),
            (["-jobs", 1], "--jobs"),
            (["--format", "json"], "did you mean 'jsonl'"),
            (["--names", "payload,contxt"], "did you mean 'context'"),
            (["check", "--no-delta"], "option of 'print', and not of 'check'"),
            (["--top", 3], "--top is an option of many commands, and not of 'print'"),
            (["chekc"], "did you mean 'check'"),
            (["-o", "out.txt"], "use -w FILE"),
            (["--zzzzzz"], "unknown option --zzzzzz\n"),
            (["-Z"], "unknown option -Z"),
        ]:
            with self.subTest(arguments):
                self.assert_refused(message, *arguments, KERNEL, cwd=self.scratch)

    def test_wrong_values(self):
        for arguments, message in [
            (["--at", 1], "option of 'sched', 'calls', .*'sql', .*and not of 'print'"),
            (["--limit"], "--limit needs a value"), (["-b"], "--begin needs a value"),
            (["--no-delta=1"], "takes no value"), (["--limit", 0], "1 or more"),
            (["--limit", "-1"], "whole number"), (["--limit", "3x"], "whole number"),
            (["--limit", 2**64], "whole number"), (["--jobs", 257], "0 to 256"),
            (["--clock-offset-ns", "1.5"], "whole number"), (["--clock-offset", "x"], "seconds"),
            (["--clock-shift", "5"], "PATH=SECONDS"), (["-i", "xml"], "ctf|lttng-live"),
            (["--where", "a", "--where", "b"], "given twice"), (["-o", "ctf"], "-w DIR"),
        ]:
            with self.subTest(arguments):
                self.assert_refused(message, KERNEL, *arguments)

    def test_a_trace_is_needed(self):
        self.assert_refused("name a trace\nSee 'unspool check --help'", "check")
        self.assertIn("Commands:", self.unspool(status=2).stdout)
        self.assert_refused("nowhere", self.scratch / "nowhere", status=1)

    def test_control_characters_do_not_reach_the_terminal(self):
        self.assertIn(r"--\x1b[2j", self.unspool("--\033[2J", status=2).stderr.lower())

    def test_babeltraces_logging_options_change_nothing(self):
        extras = ["-v", "-d", "-l", "WARN", "--retry-duration=5", "--omit-home-plugin-path",
                  "--omit-system-plugin-path", "-m", "1", "-i", "ctf", "--wait"]
        self.assertEqual(self.lines(*extras, KERNEL, "--limit", 2),
                         self.lines(KERNEL, "--limit", 2))

    def test_babeltraces_graph_gets_the_nearest_thing(self):
        self.assert_refused("--format jsonl for sink.text.details", KERNEL, "-c",
                            "sink.text.details")
        self.assert_refused("--clock-shift", KERNEL, "--params=clock-class-offset-s=1")
        self.assert_refused("nearest commands", "list-plugins", cwd=self.scratch)
