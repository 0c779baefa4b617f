"""Programs recorded with Debian's LTTng, and the example of docs/guides/leak.md."""
import shlex

from lttng_daemon import SessionDaemon
from support import ROOT, CommandTest
from support.manual import blocks

PAGE = ROOT / "docs" / "guides" / "leak.md"

# Built with optimisation, so that some of its functions are inlined.
JUMPING = """
#include <csetjmp>
#define APART __attribute__((noinline))
static std::jmp_buf start;
namespace work {
APART void fail() { std::longjmp(start, 1); }
APART void leaf(int) { asm(""); }
inline __attribute__((always_inline)) void step(int n) { leaf(n); }
APART void attempt(int n) { step(n); fail(); }
}
int main() {
    for (volatile int n = 0; n < 5; n = n + 1)
        if (!setjmp(start))
            work::attempt(n);
    work::leaf(0);
}
"""


class Recording(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.daemon = cls.enterClassContext(SessionDaemon())

    def write(self, name, text):
        (self.daemon.home / name).write_text(text)
        (self.daemon.home / name).chmod(0o644)

    def test_the_walk_finds_the_leak(self):
        self.write("leaky.c", blocks(PAGE, "c")[0])
        self.daemon.run(["sh", "-e", "-c", blocks(PAGE, "sh not-run")[0]])
        command, *shown = blocks(PAGE, "console not-run")[0].splitlines()
        title, *table = self.lines(*shlex.split(command)[2:], cwd=self.daemon.home)
        self.assertEqual(table, shown[1:])
        # The other rows are the system libraries' own, and their number differs between releases.
        self.assertEqual(title.split(":")[0], shown[0].split(":")[0])

    def test_longjmp_in_optimised_cxx(self):
        self.write("jumping.cpp", JUMPING)
        daemon = self.daemon
        daemon.run("g++ -O2 -finstrument-functions jumping.cpp -o jumping".split())
        daemon.lttng("create", "jumping", f"--output={daemon.home}/jumping-trace")
        daemon.lttng("enable-event", "--userspace", "lttng_ust_*")
        daemon.lttng("add-context", "--userspace", "--type=vpid", "--type=vtid")
        daemon.lttng("start")
        daemon.run(["./jumping"], env={"LD_PRELOAD": "liblttng-ust-cyg-profile.so"})
        daemon.lttng("destroy")
        rows = self.rows("calls", "--table", "stacks", daemon.home / "jumping-trace")
        attempt = "main;work::attempt(int)"
        self.assertEqual({row["stack"]: int(row["calls"]) for row in rows}, {
            "main": 1, attempt: 5, f"{attempt};work::step(int)": 5,
            f"{attempt};work::step(int);work::leaf(int)": 5, f"{attempt};work::fail()": 5,
            "main;work::leaf(int)": 1})
