"""The installed files work away from the source tree, and the example builds against them."""
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import BUILD, ROOT, TRACES, manual

KERNEL = TRACES / "kernel"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="unspool-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.scratch = Path(folder.name)
        run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", cls.scratch / "root")
        cls.prefix = next(cls.scratch.rglob("bin/unspool")).parents[1]
        cls.libraries = next(cls.scratch.rglob("libunspool.so")).parent

    def flags(self, *options):
        return shlex.split(run(
            "pkg-config", f"--define-variable=prefix={self.prefix}", "--cflags", "--libs", *options,
            self.libraries / "pkgconfig/unspool.pc"))

    def assert_example_runs(self, compiler, flags):
        program = self.scratch / "switches"
        run(*compiler, "-Wall", "-Werror", ROOT / "examples/switches.c", *flags, "-o", program)
        environment = {"LD_LIBRARY_PATH": self.libraries}
        lines = run(program, KERNEL, env=environment).splitlines()
        self.assertEqual(len(lines), 610)
        self.assertRegex(lines[-1], r"^\d{19} 185$")
        failed = subprocess.run([program, "nowhere"], env=environment, capture_output=True,
                                text=True)
        self.assertEqual(failed.returncode, 1)
        self.assertIn("nowhere", failed.stderr)
        return run("readelf", "--dynamic", program)

    def test_the_command_needs_no_environment(self):
        self.assertRegex(run(self.prefix / "bin/unspool", "check", KERNEL, env={}), "^12444 events")
        self.assertIn("unspool ptm2human", run(self.prefix / "bin/ptm2human", "--help", env={}))
        self.assertNotIn(str(BUILD), run("readelf", "--dynamic", self.prefix / "bin/unspool"))

    def test_pages_and_completions(self):
        for name in ("man/man1/unspool.1", "man/man1/unspool-check.1",
                     "doc/unspool/docs/commands.md",
                     "bash-completion/completions/unspool", "zsh/site-functions/_unspool",
                     "fish/vendor_completions.d/unspool.fish"):
            self.assertIn("check", (self.prefix / "share" / name).read_text(encoding="utf-8"), name)
        self.assertIn("ptm2human", (self.prefix / "share/man/man1/ptm2human.1").read_text())

    def test_the_example_as_c(self):
        self.assertIn("libunspool.so.0]",
                      self.assert_example_runs(["cc", "-std=c11"], self.flags()))

    def test_the_example_as_cpp(self):
        self.assert_example_runs(["c++", "-std=c++20", "-x", "c++"], self.flags())

    def test_the_example_with_the_static_library(self):
        flags = [flag.replace("-lunspool", "-l:libunspool.a") for flag in self.flags("--static")]
        self.assertNotIn("libunspool.so", self.assert_example_runs(["cc"], flags))

    def test_the_example_with_no_shared_library_at_all(self):
        self.assertIn("no dynamic section",
                      self.assert_example_runs(["cc", "-static"], self.flags("--static")))

    def test_the_manual_writes_a_trace(self):
        run("cc", "-Wall", "-Werror", "-x", "c", "-", *self.flags(), "-o", self.scratch / "write",
            input=manual.blocks(ROOT / "docs" / "writing.md", "c")[0])
        run(self.scratch / "write", cwd=self.scratch, env={"LD_LIBRARY_PATH": self.libraries})
        self.assertIn('request: { path = "/index.html", status = 200 }',
                      run(self.prefix / "bin/unspool", self.scratch / "requests", env={}))

    def test_each_header_stands_alone(self):
        headers = sorted(self.prefix.glob("include/unspool/*.h"))
        self.assertEqual(len(headers), len([*ROOT.glob("include/unspool/*.h")]))
        for compiler in (["cc", "-std=c99", "-x", "c"], ["c++", "-std=c++11", "-x", "c++"]):
            run(*compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only",
                f"-I{self.prefix}/include", *headers)
