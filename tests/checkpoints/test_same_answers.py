"""A question about a random range has the same answer with checkpoints and without.

Each analysis that applies to a trace is asked, so a new one is covered by itself. SEED=N gives
other traces and ranges, and ROUNDS=N asks more.
"""
import os
import random
import re
import shutil

from checkpoints.resuming import (ResumingTest, random_dat, random_kernel, random_perf,
                                  random_program, random_text, seconds, settle)
from support import TRACES

SEED = int(os.environ.get("SEED", "1"))
ROUNDS = int(os.environ.get("ROUNDS", "1"))
KERNEL = {"cpu", "sched", "syscalls", "irq", "io", "processes"}
PROGRAM = {"calls", "memory", "spans"}
SWITCHES = ["--from", "sched_switch", "--to", "sched_switch"]
CALLS = ["--from", "*func_entry", "--to", "*func_exit"]


class SameAnswers(ResumingTest):
    def setUp(self):
        super().setUp()
        self.chance = random.Random(f"{SEED} {self.id()}")

    def tables_of(self, analysis):
        words = " ".join(self.lines(analysis, "--help"))
        return re.search(r"--table NAME[^:]*:([^;]*);", words)[1].replace(",", " ").split()

    def random_range(self, facts, times):
        """Its ends are often the very times of events, as those of checkpoints are."""
        first, last = facts["begin_ts"], facts["end_ts"]
        ends = sorted(self.chance.choice([self.chance.choice(times),
                                          self.chance.randint(first, last + (last - first) // 9)])
                      for _ in range(2))
        bounds = ["--begin", seconds(ends[0]), "--end", seconds(ends[1])]
        return bounds[:self.chance.choice([2, 4, 4, 4])]

    def check(self, *trace, resumed, spans=SWITCHES, selections=((),), only=None):
        """`resumed` are the analyses that must leave checkpoints."""
        settle()
        facts = self.facts(*trace)
        times = [int(time) for line in self.answer("--format=jsonl", *trace)[2]
                 for time in re.findall(r'^{"ts":(\d+)', line)]
        needed = {"spans": spans, "why": spans}
        self.assertLessEqual(resumed, set(facts["analyses"]))
        for analysis in only or facts["analyses"]:
            tables = [["--format=json"], ["--format=csv", "--table", "intervals"]]
            tables.append(["--table", self.chance.choice(self.tables_of(analysis))])
            for table in tables[:1 + ROUNDS]:
                question = [analysis, *trace, *needed.get(analysis, []), *table,
                            *self.chance.choice(selections)]
                shutil.rmtree(self.cache, ignore_errors=True)
                # The first pass is whole, or else the later ones add to what it left.
                is_whole = self.chance.random() < 0.7
                status, *_ = self.answer(*question, *([] if is_whole else
                                                      self.random_range(facts, times)))
                if is_whole and analysis in resumed and table == tables[0]:
                    self.assertIn(status, (0, 3), question)
                    self.assertTrue(self.entries(), question)
                for _ in range(2 * ROUNDS if self.entries() or not is_whole else 0):
                    self.assert_same(*question, *self.random_range(facts, times))

    def test_a_recorded_kernel(self):
        self.check(TRACES / "kernel", resumed=KERNEL)

    def test_a_recorded_program(self):
        self.check(TRACES / "shop", "--sysroot", TRACES / "sysroot", resumed=PROGRAM, spans=CALLS)

    def test_the_other_samples(self):
        self.records = 7
        samples = [TRACES / "pipeline", TRACES / "ros2", *(TRACES / "ftrace").iterdir(),
                   *(TRACES / "perf").iterdir()]
        for sample in sorted(samples):
            self.check(sample, resumed={"markers"} if sample.stem == "markers" else set())

    def test_a_random_kernel(self):
        trace = random_kernel(SEED).write(self.scratch / "trace")
        self.check(trace, resumed=KERNEL | {"spans", "locks"})

    def test_a_random_program(self):
        self.check(random_program(SEED).write(self.scratch / "trace"), resumed=PROGRAM,
                   spans=[*CALLS, "--key", "addr", "--by", "vpid"],
                   selections=[[], ["--tid", 11], ["--where", "vtid != 12"]])

    def test_selections(self):
        trace = random_kernel(SEED + 1).write(self.scratch / "trace")
        self.check(trace, resumed=set(), selections=[
            ["--tid", 5], ["--tid", 999], ["--pid", 7], ["--comm", "t1*"], ["--limit", 90000],
            ["--where", "cpu_id != 1"], ["--where", "thread.tid < 9"], ["--event", "s*"],
            ["--stream-intersection"], ["--clock-offset-ns", 5000], ["--jobs", 1]])

    def test_times_that_step_back(self):
        self.records = 5
        trace = random_kernel(SEED, steps=600, wild=0.03).write(self.scratch / "trace")
        settle()
        question = ["sched", trace, "--table", "intervals"]
        self.answer(*question)
        self.assertTrue(self.entries())
        facts = self.facts(trace)
        for _ in range(30 * ROUNDS):
            begin = self.chance.randint(facts["begin_ts"], facts["end_ts"])
            self.assert_same(*question, "--begin", seconds(begin), "--end", seconds(begin + 9000))

    def test_damage(self):
        trace = random_kernel(SEED + 2)
        for stream in trace.streams:
            for place in (0, 50, 100):
                at = self.chance.randrange(len(stream.packets))
                packet = stream.packets[at]
                stream.packets[at] = packet[:place] + b"\xfe" * 30 + packet[place + 30:]
        self.check(trace.write(self.scratch / "trace"), resumed=set(), only=["sched", "io"])

    def test_ftrace_and_perf(self):
        for make in (random_dat, random_text, random_perf):
            self.check(make(SEED, self.scratch / make.__name__), resumed={"cpu"}, only=["cpu"])
