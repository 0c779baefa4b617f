"""What the tests of conversion share."""
import re
import struct
import subprocess

from support import CommandTest, environment

VERSIONS = "ctf1", "ctf2"


def packets(folder, stream):
    """The entries of a stream's index: offset, size, content size, begin, end, discarded, ..."""
    index = (folder / "index" / f"{stream}.idx").read_bytes()
    return list(struct.iter_unpack(">9Q", index[16:]))


class ConversionTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.made = 0

    def new_path(self, suffix=""):
        self.made += 1
        return self.scratch / f"{self.made}{suffix}"

    def convert(self, version, *arguments, status=0):
        out = self.new_path()
        self.unspool("convert", "--to", version, "-o", out, *arguments, status=status)
        return out

    def printed(self, *arguments, status=0):
        """The lines, and the losses without their paths."""
        result = self.unspool("print", "--clock-seconds", *arguments, status=status)
        return result.stdout.splitlines(), re.findall("discarded (.*) in trace", result.stderr)

    def babeltrace(self, *arguments):
        command = ["babeltrace2", "--clock-seconds", *map(str, arguments)]
        return subprocess.run(command, env=environment(), capture_output=True, text=True,
                              check=True).stdout.splitlines()

    def assert_same_lines(self, got, expected):
        """Quicker than assertEqual() to say where long lists differ."""
        for number, pair in enumerate(zip(got, expected), 1):
            self.assertEqual(*pair, f"line {number}")
        self.assertEqual(len(got), len(expected))

    def assert_converts(self, *arguments, versions=VERSIONS):
        """The output prints as the selection of the input does. Gives the outputs."""
        lines, losses = self.printed(*arguments)
        self.assertTrue(lines)
        outputs = [self.convert(version, *arguments) for version in versions]
        for out in outputs:
            got_lines, got_losses = self.printed(out)
            self.assert_same_lines(got_lines, lines)
            self.assertEqual(got_losses, losses)
        return outputs
