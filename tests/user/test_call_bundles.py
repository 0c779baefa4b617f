"""`calls` gives the same answer whether or not the workers sum up the calls.

A filter rules bundles out, so --event '*' gives the answer of the plain merge. SEED=N gives other
traces, and ROUNDS=N more of them.
"""
import os
import random

from checkpoints.resuming import ResumingTest, seconds, settle
from support import TRACES
from support.ctf import Trace
from user.programs import BASE, ENTRY, EXIT, MAPPING, OFFSET, SHOP, SHOP_PATH, SYSROOT, offsets

SEED = int(os.environ.get("SEED", "1"))
ROUNDS = int(os.environ.get("ROUNDS", "1"))
FUNCTIONS = [BASE + OFFSET[name] for name in sorted(offsets(SHOP)) if not name.startswith("_")]
LIBRARY = 0x7F0000000000


class Program:
    """Threads that mostly repeat themselves, with every kind of accident now and then."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.accidents = chance.choice([0.001, 0.002, 0.004])
        self.is_fast = chance.random() < 0.2  # the variant with no call sites
        self.trace = trace = Trace({"domain": "ust"}, {"vpid": "s32", "vtid": "s32"})
        both = {"addr": "x64", "call_site": "x64"}
        trace.declare(ENTRY, **({"addr": "x64"} if self.is_fast else both))
        trace.declare(EXIT, **({} if self.is_fast else both))
        trace.declare("lttng_ust_lib:load", **MAPPING).declare("lttng_ust_lib:unload", baddr="x64")
        self.cpus = [trace.stream() for _ in range(chance.randrange(2, 5))]
        self.running = list(range(1, len(self.cpus) + 1))
        self.stacks = {tid: [] for tid in range(1, 8)}
        self.callees = [*chance.sample(FUNCTIONS, 2), LIBRARY + 16]
        self.now = 10**9
        for pid in (1, 2):
            self.cpus[0].emit(self.now, "lttng_ust_lib:load", vpid=pid, vtid=pid, baddr=BASE,
                              memsz=0x5000, path=SHOP_PATH)

    def happens(self):
        return self.chance.random() < self.accidents

    def call_or_return(self, emit, stack):
        chance = self.chance
        if len(stack) > 1 and self.happens():
            stack.pop()  # as longjmp() does
        if stack and chance.random() < len(stack) / 4:
            address, site = stack.pop()
            if stack and self.happens():
                site = chance.choice(stack)[1]
            emit(EXIT, **({} if self.is_fast else {"addr": address + self.happens(),
                                                   "call_site": site}))
            return
        address = self.callees[len(stack) % 3]
        if chance.random() < 0.03:
            address = chance.choice(FUNCTIONS if self.happens() else self.callees)
        site = stack[-1][0] + 8 if stack else 0
        if stack and address == self.callees[1] and len(stack) > 2:
            site = stack[-1][1]  # inlined
        if stack and self.happens():
            site = stack[0][0] + 12
        stack.append((address, site))
        emit(ENTRY, addr=address, **({} if self.is_fast else {"call_site": site}))

    def step(self):
        chance = self.chance
        self.now += chance.choice([0, 0, 1, 40])
        number = chance.randrange(len(self.cpus))
        cpu, tid = self.cpus[number], self.running[number]
        time = self.now - chance.randrange(2000) * self.happens()

        def emit(event, **values):
            cpu.emit(time, event, vpid=2 - tid % 2, vtid=tid, **values)

        if cpu.times and self.happens() and chance.random() < 0.3:
            cpu.end_packet(begin=min(cpu.times), end=max(cpu.times),
                           discarded=chance.random() < 0.3)
        if self.happens():
            self.running[number] = chance.choice(list(self.stacks))  # may run on two CPUs at once
        if not self.happens():
            self.call_or_return(emit, self.stacks[tid])
            return
        time -= chance.choice([0, 300])
        if chance.random() < 0.7:
            emit("lttng_ust_lib:load", baddr=LIBRARY, memsz=0x1000, path=f"/lib{time % 3}.so")
        else:
            emit("lttng_ust_lib:unload", baddr=LIBRARY)

    def write(self, folder, steps=15000):
        for _ in range(steps):
            self.step()
        return self.trace.write(folder)


class CallBundles(ResumingTest):
    records = 400

    def check(self, trace, *options, tables=("threads", "tree")):
        for table in tables:
            question = ["calls", trace, "--sysroot", SYSROOT, "--format=csv", "--table", table,
                        *options]
            plain = self.answer(*question, "--event", "*", UNSPOOL_CACHE="off")
            self.assertGreater(len(plain[2]), 1)
            for jobs, cache in ((1, "off"), (3, "1G")):
                self.assertEqual(self.answer(*question, "--jobs", jobs, UNSPOOL_CACHE=cache), plain)

    def test_a_recorded_program(self):
        self.check(TRACES / "shop")

    def test_random_programs(self):
        for number in range(6 * ROUNDS):
            with self.subTest(number):
                program = Program(f"{SEED} {number}")
                trace = program.write(self.scratch / f"trace{number}")
                settle()
                self.check(trace)
                for _ in range(3):
                    begin = program.chance.randrange(10**9, program.now - 5000)
                    self.check(trace, "--begin", seconds(begin), "--end", seconds(begin + 5000),
                               tables=["tree"])
