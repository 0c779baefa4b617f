"""Kernel events in senseless orders: the figures must stay within what the times allow."""
import json
import random
from collections import Counter

from kernel_traces import AnalysisTest, seconds
from support.ctf import array

END = 2000


def random_event(rng, cpu, time):
    tid, other, fd = rng.randrange(5), rng.randrange(5), rng.randrange(-1, 4)
    call = rng.choice(["read", "write", "openat", "close", "dup2", "fcntl", "splice", "pipe2",
                       "close_range"])
    edge = rng.choice(["entry", "exit"])
    rng.choice([
        lambda: cpu.switch(time, tid, rng.choice([0, 1, 2, 32, 256])),
        lambda: cpu.switch(time, tid, rng.choice([0, 1, 2, 256])),
        lambda: cpu.switch(time, tid, prev=other),
        lambda: cpu.wake(time, tid, rng.choice(["sched_waking", "sched_wakeup"])),
        lambda: cpu.wake(time, tid, rng.choice(["sched_wakeup", "sched_wakeup_new"])),
        lambda: cpu.fork(time, tid, other),
        lambda: cpu.exit(time),
        lambda: cpu.log(time, "sched_process_exec", filename="/x", tid=tid, old_tid=other),
        lambda: cpu.log(time, "lttng_statedump_process_state", tid=tid, pid=other, status=5),
        lambda: cpu.log(time, "lttng_statedump_file_descriptor", pid=tid, fd=fd, filename="f"),
        lambda: cpu.enter(time, call, fd=fd, cmd=other, filename="p").leave(
            time, call, rng.randrange(-1, 4), fildes=(array("s32", 2), [fd, other])),
        lambda: cpu.enter(time, "poll") if edge == "entry" else cpu.leave(time, "poll"),
        lambda: cpu.log(time, f"irq_handler_{edge}", irq=tid),
        lambda: cpu.log(time, f"irq_softirq_{edge}", vec=fd),
        lambda: cpu.log(time, "block_rq_issue" if edge == "entry" else "block_rq_complete",
                        dev=1, sector=tid, nr_sector=other, rwbs=fd),
        lambda: cpu.end_packet(discarded=rng.random() < 0.1) if cpu.events else None,
    ])()


class Random(AnalysisTest):
    def tables(self, *arguments):
        return json.loads(self.unspool(*arguments, "--format", "json", self.trace).stdout)

    def cpu_times(self, *options):
        times = Counter()
        for row in self.tables("cpu", *options)["threads"]:
            times[row["tid"]] += row["cpu_ns"]
        return +times

    def test_figures_stay_within_the_trace(self):
        for seed in range(8):
            with self.subTest(seed=seed):
                rng = random.Random(seed)
                self.start()
                cpus = [self.cpu, self.kernel.cpu(), self.kernel.cpu()]
                for time in range(END):
                    random_event(rng, rng.choice(cpus), time)
                self.trace = self.folder()
                self.check_figures()

    def check_figures(self):
        cpu = self.tables("cpu")
        self.assertEqual(sum(row["cpu_ns"] for row in cpu["threads"]),
                         sum(row["busy_ns"] for row in cpu["cpus"]))
        for row in cpu["cpus"]:
            self.assertIn(row["busy_ns"] + row["idle_ns"], range(1, END))
        for row in self.tables("sched")["threads"]:
            self.assertLess(row["wait_ns"] + row["asleep_ns"] + row["blocked_ns"], END)
        chain = self.tables("sched", "--chain", 1)
        for waiter, waker in zip(chain, chain[1:]):
            self.assertEqual(waiter["waker_tid"], waker["tid"])
        for row in self.tables("irq")["cpus"]:
            self.assertLess(row["hard_ns"] + row["soft_ns"], END)
        calls = Counter({row["syscall"]: row["calls"] for row in self.tables("syscalls")["calls"]})
        self.assertIn(sum(row["reads"] for row in self.tables("io")["files"]),
                      range(1, calls["read"] + calls["splice"] + 1))
        middle = seconds(END // 2)
        self.assertEqual(self.cpu_times("--end", middle) + self.cpu_times("--begin", middle),
                         self.cpu_times())
