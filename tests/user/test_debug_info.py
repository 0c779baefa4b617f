"""`print --debug-info`."""
import re
import subprocess

from programs import SYSROOT, ProgramTest, address
from support import TRACES, environment

SHOP = TRACES / "shop"


def annotations(text):
    return re.findall(r"debug_info = \{.*?\}", text)


class DebugInfo(ProgramTest):
    def printed(self, *options):
        return annotations(self.unspool("print", *options).stdout)

    def test_same_text_as_babeltrace(self):
        prefix = f"--debug-info-target-prefix={SYSROOT}"
        for options in (["--debug-info"], ["--debug-info-full-path"]):
            options += [prefix, f"--debug-info-dir={self.scratch}", SHOP]
            theirs = subprocess.check_output(["babeltrace2", *options], env=environment(),
                                             text=True, stderr=subprocess.DEVNULL)
            self.assertIn('shop.c:14"', theirs)
            pairs = zip(self.printed(*options), annotations(theirs), strict=True)
            for ours, expected in set(pairs):
                if expected.endswith('src = "" }'):
                    ours = re.sub('src = ".*"', 'src = ""', ours)
                self.assertEqual(ours, expected)

    def test_state_comes_from_before_the_selection(self):
        events = self.events("--debug-info", "--sysroot", SYSROOT, "--event", "*:calloc", "--where",
                             "size == 111", "--limit", 1, SHOP)
        self.assertRegex(events[0]["context"]["debug_info"]["func"], r"^leak_label\+0x")
        self.assertEqual(events[0]["context"]["debug_info"]["src"], "shop.c:18")

    def test_another_build_gives_nothing(self):
        cpu = self.begin(contexts=("vpid", "ip")).dump(1, identity=b"\x12\x34")
        cpu.libc(2, "free", ip=address("fib"))
        result = self.unspool("--debug-info", "--sysroot", SYSROOT, self.written())
        self.assertEqual(annotations(result.stdout)[-1],
                         'debug_info = { bin = "", func = "", src = "" }')
        self.assertIn("build ID", result.stderr)

    def test_events_without_the_contexts_are_left_alone(self):
        self.begin().dump(1)
        self.assertEqual(self.lines("--debug-info", self.written()), self.lines(self.written()))
