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

# The waiter asks while main holds `shared`, which main then keeps for a tenth of a second.
CONTENDING = """
#include <pthread.h>
#include <unistd.h>
pthread_mutex_t shared = PTHREAD_MUTEX_INITIALIZER, quiet = PTHREAD_MUTEX_INITIALIZER;
void *waiter(void *unused) {
    pthread_mutex_lock(&shared);
    pthread_mutex_unlock(&shared);
    return unused;
}
int main(void) {
    pthread_t thread;
    pthread_mutex_lock(&quiet);
    pthread_mutex_unlock(&quiet);
    pthread_mutex_lock(&shared);
    pthread_create(&thread, 0, waiter, 0);
    while (__atomic_load_n(&shared.__data.__lock, __ATOMIC_SEQ_CST) != 2)
        usleep(1000);
    usleep(100000);
    pthread_mutex_unlock(&shared);
    return pthread_join(thread, 0);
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

    def test_a_contended_mutex_with_the_pthread_wrapper(self):
        self.write("contending.c", CONTENDING)
        daemon = self.daemon
        daemon.run("gcc -g -pthread contending.c -o contending".split())
        daemon.lttng("create", "contending", f"--output={daemon.home}/contending-trace")
        daemon.lttng("enable-event", "--userspace", "lttng_ust_*")
        daemon.lttng("add-context", "--userspace", "--type=vpid", "--type=vtid", "--type=ip")
        daemon.lttng("start")
        daemon.run(["./contending"], env={"LD_PRELOAD": "liblttng-ust-pthread-wrapper.so"})
        daemon.lttng("destroy")
        # The tracer's own mutexes may be contended too.
        row, = (row for row in self.rows("locks", "--table", "intervals",
                                         daemon.home / "contending-trace")
                if row["symbol"] in ("shared", "quiet"))
        self.assertEqual((row["symbol"], row["function"], row["holder_tid"]),
                         ("shared", "waiter", row["pid"]))
        self.assertGreaterEqual(int(row["duration_ns"]), 100_000_000)
