"""`irq` gives the same answer whether or not the workers sum up the interrupts.

A filter rules bundles out, so --event '*' gives the answer of the plain merge. SEED=N gives other
traces, and ROUNDS=N more of them.
"""
import os
import random

from checkpoints.resuming import ResumingTest, seconds, settle
from kernel_traces import Kernel
from support import TRACES

SEED = int(os.environ.get("SEED", "1"))
ROUNDS = int(os.environ.get("ROUNDS", "1"))


class Machine:
    """CPUs whose interrupts mostly nest, with every kind of accident now and then."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.accidents = chance.choice([0.001, 0.004, 0.01])
        self.traces = [Kernel(hostname=name) for name in ["box", "other"][:chance.randrange(1, 3)]]
        self.cpus = [(trace.cpu(), []) for trace in self.traces for _ in range(2)]
        if chance.random() < 0.5:
            self.cpus.append((self.traces[0].cpu(), self.cpus[0][1]))
            self.cpus[-1][0].cpu_id = 0  # a second channel
        self.now = 10**9

    def happens(self):
        return self.chance.random() < self.accidents

    def choose_interrupt(self, stack):
        chance = self.chance
        if (not stack and chance.random() < 0.6) or self.happens():
            return "irq_softirq", {"vec": chance.randrange(12 if self.happens() else 4)}
        line = chance.randrange(-1, 50) if self.happens() else chance.randrange(2)
        free = [each for each in (
            ("irq_handler", {"irq": line}),
            ("x86_irq_vectors_local_timer", {"vector": 236}),
            ("timer_hrtimer_expire", {})) if each not in stack or self.happens()]
        return chance.choice(free or [("irq_handler", {"irq": 7 + len(stack)})])

    def step(self, cpu, stack):
        chance = self.chance
        self.now += chance.choice([0, 0, 1, 40, chance.randrange(9000)])
        time = self.now - chance.randrange(20_000) * self.happens()
        if cpu.times and self.happens():
            cpu.end_packet(begin=min(cpu.times), end=max(cpu.times),
                           discarded=chance.random() < 0.3)
        if stack and self.happens():
            stack.pop()
        if self.happens():
            cpu.fork(time, chance.randrange(1, 99))
        elif chance.random() < 0.1:
            cpu.log(time, "irq_softirq_raise", vec=chance.randrange(12 if self.happens() else 5))
        elif stack and chance.random() < 0.7:
            name, number = stack.pop()
            cpu.log(time, f"{name}_exit", **number)
        else:
            stack.append(self.choose_interrupt(stack))
            name, number = stack[-1]
            cpu.log(time, f"{name}_entry", **number)

    def write(self, folder, bursts=600):
        for _ in range(bursts):
            cpu, stack = self.chance.choice(self.cpus)
            for _ in range(self.chance.choice([1, 3, 60])):
                self.step(cpu, stack)
        for number, trace in enumerate(self.traces):
            trace.write(folder / str(number))
        return folder


class InterruptBundles(ResumingTest):
    records = 400

    def check(self, trace, *options):
        question = ["irq", trace, "--format=json", *options]
        plain = self.answer(*question, "--event", "*", UNSPOOL_CACHE="off")
        self.assertIn("max_delay_ns", "".join(plain[2]))
        for jobs, cache in ((1, "off"), (3, "1G")):
            self.assertEqual(self.answer(*question, "--jobs", jobs, UNSPOOL_CACHE=cache), plain)

    def test_a_recorded_kernel(self):
        self.check(TRACES / "kernel")

    def test_random_machines(self):
        for number in range(6 * ROUNDS):
            with self.subTest(number):
                machine = Machine(f"{SEED} {number}")
                trace = machine.write(self.scratch / f"trace{number}")
                settle()
                self.check(trace)
                # The longest delay is one figure, so only short ranges show the others.
                for _ in range(12):
                    begin = machine.chance.randrange(10**9, machine.now - 300_000)
                    self.check(trace, "--begin", seconds(begin), "--end", seconds(begin + 300_000))
