"""What the tests of checkpoints share: a cache of their own, and traces of random events."""
import json
import os
import random
import runpy
import subprocess
import time

from ftrace import dat
from kernel.kernel_traces import Kernel
from support import ROOT, UNSPOOL, CommandTest, environment
from support.ctf import Trace

CPUS = 3
COARSE_CLOCK = 5  # by which Linux gives files their times


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def settle():
    """Waits until the files that were written so far count as older than a new command."""
    now = time.clock_gettime_ns(time.CLOCK_REALTIME)
    while time.clock_gettime_ns(COARSE_CLOCK) <= now:
        time.sleep(0.001)


class ResumingTest(CommandTest):
    records = 150  # between checkpoints

    def setUp(self):
        super().setUp()
        self.cache = self.scratch / "cache" / "unspool"

    def settings(self, **changes):
        return environment(**{"XDG_CACHE_HOME": str(self.cache.parent),
                              "UNSPOOL_TEST_CACHE_FROM": "0",
                              "UNSPOOL_TEST_CHECKPOINT_RECORDS": str(self.records), **changes})

    def answer(self, *arguments, before=None, **settings):
        """All that a user sees of a command."""
        result = subprocess.run([UNSPOOL, *map(str, arguments)], env=self.settings(**settings),
                                capture_output=True, timeout=120, preexec_fn=before, check=False)
        self.assertIn(result.returncode, range(4), result.stderr)
        return (result.returncode, result.stderr.decode(errors="replace").splitlines(),
                result.stdout.decode(errors="replace").splitlines())

    def assert_same(self, *arguments, **options):
        expected = self.answer(*arguments, UNSPOOL_CACHE="off")
        found = self.answer(*arguments, **options)
        for one, other in zip(found, expected):
            self.assertEqual(one, other, " ".join(map(str, arguments)))
        return expected

    def entries(self):
        return sorted(self.cache.glob("*.checkpoints"))

    def facts(self, *trace):
        return json.loads("".join(self.answer("info", "--format=json", *trace)[2]))

    def bytes_read(self, *arguments, **options):
        """Linux adds what a child has read to its parent's count."""
        def count():
            with open("/proc/self/io", encoding="ascii") as counts:
                return int(counts.readline().split()[1])

        if not os.path.exists("/proc/self/io"):
            self.skipTest("this kernel does not count what a process reads")
        before = count()
        output = sum(len(line) + 1 for line in self.answer(*arguments, **options)[2])
        return count() - before - output


def end_packet(chance, stream, now):
    if len(stream.events) > chance.randrange(20, 200):
        stream.end_packet(end=now, discarded=7 * (chance.random() < 0.04),
                          lost_packets=int(chance.random() < 0.02))


def random_kernel(seed, steps=6000, wild=0):
    """Mostly plausible events, with missing ones, reused IDs, losses and equal times. `wild` is the
    chance that an event's time is out of order."""
    chance = random.Random(seed)
    trace = Kernel()
    cpus = [trace.cpu() for _ in range(CPUS)]
    now, calls = 10**9, {}
    for _ in range(steps):
        now += chance.choice([0, 1, 300, 2000])
        at = now + chance.randrange(-20000, 20000) * (chance.random() < wild)
        cpu, tid, small = chance.choice(cpus), chance.randrange(1, 25), chance.randrange(3, 7)
        kind = chance.randrange(16)
        if kind < 3:
            cpu.switch(at, chance.choice([0, tid, tid]), chance.choice([0, 1, 1, 2, 32, 256]),
                       prev=tid + 1 if chance.random() < 0.02 else None)
        elif kind < 5:
            cpu.wake(at, tid, "sched_waking").wake(at, tid)
        elif kind < 9 and cpu.current in calls:
            cpu.leave(at, calls.pop(cpu.current), chance.choice([small, small, 0, -11]))
        elif kind < 9:
            name, arguments = chance.choice([
                ("read", {"fd": small}), ("write", {"fd": small}), ("close", {"fd": small}),
                ("openat", {"dfd": -100, "filename": f"/file{tid}", "flags": (tid & 1) << 19}),
                ("futex", {"uaddr": 64 * (tid % 2 + 1), "op": 128 + small % 2, "val": 2})])
            calls[cpu.current] = name
            cpu.enter(at, name, **arguments)
        elif kind == 9:
            cpu.log(at, chance.choice(["irq_handler_entry", "irq_handler_exit"]), irq=small % 2,
                    name="disk")
        elif kind == 10:
            cpu.log(at, "irq_softirq_" + chance.choice(["raise", "entry", "exit"]), vec=small % 2)
        elif kind == 11:
            cpu.log(at, chance.choice(["block_rq_issue", "block_rq_complete"]), dev=small % 2,
                    sector=8 * small, nr_sector=8, rwbs=4)
        elif kind < 15 and cpu.current:
            cpu.fork(at, tid, child_pid=chance.choice([tid, cpu.current]))
            cpu.fork(at, 100 + tid).fork(at, 200 + tid)
        elif small == 3 and cpu.current:
            cpu.exit(at)
        elif small == 4 and cpu.current:
            cpu.log(at, "sched_process_exec", filename=f"/bin/p{tid}", tid=cpu.current,
                    old_tid=cpu.current)
        elif small == 5:
            cpu.log(at, "sched_migrate_task", comm=f"t{tid}", tid=tid, orig_cpu=0, dest_cpu=1)
        elif tid == 1:
            cpu.log(at, "lttng_statedump_block_device", dev=now % 2, diskname=f"sd{now % 2}")
        end_packet(chance, cpu, now)
    return trace


def random_program(seed, steps=4000):
    """Calls and allocations of a few threads, whose libraries come and go."""
    chance = random.Random(seed)
    trace = Trace({"domain": "ust", "tracer_name": "lttng-ust"}, {"vtid": "s32", "vpid": "s32",
                                                                  "ip": "x64"})
    for name in ("entry", "exit"):
        trace.declare(f"lttng_ust_cyg_profile:func_{name}", addr="x64", call_site="x64")
    trace.declare("lttng_ust_libc:malloc", size="u64", ptr="x64")
    trace.declare("lttng_ust_libc:free", ptr="x64")
    trace.declare("lttng_ust_lib:load", baddr="x64", memsz="u64", path="string")
    trace.declare("lttng_ust_lib:unload", baddr="x64")
    cpus = [trace.stream() for _ in range(CPUS)]
    now, stacks = 10**9, {tid: [] for tid in range(10, 14)}
    for _ in range(steps):
        now += chance.choice([0, 300, 2000])
        cpu, tid, kind = chance.choice(cpus), chance.choice(list(stacks)), chance.randrange(50)
        address, stack = 0x1000 * chance.randrange(1, 9), stacks[tid]
        who = {"vtid": tid, "vpid": tid & ~1, "ip": address + 9}
        if kind < 16:
            stack.append(address + 8)
            cpu.emit(now, "lttng_ust_cyg_profile:func_entry", addr=address + 8, **who)
        elif kind < 35:
            cpu.emit(now, "lttng_ust_cyg_profile:func_exit", **who,
                     addr=stack.pop() if stack and kind > 16 else address + 8)
        elif kind < 42:
            cpu.emit(now, "lttng_ust_libc:malloc", size=kind, ptr=chance.randrange(1, 99), **who)
        elif kind < 49:
            cpu.emit(now, "lttng_ust_libc:free", ptr=chance.randrange(1, 99), **who)
        elif tid % 2:
            cpu.emit(now, "lttng_ust_lib:load", baddr=address, memsz=0x1000,
                     path=f"/absent/lib{now % 13}.so", **who)
        else:
            cpu.emit(now, "lttng_ust_lib:unload", baddr=address, **who)
        end_packet(chance, cpu, now)
    return trace


SWITCH_FIELDS = [("char", "prev_comm[16]"), ("int", "prev_pid"), ("long", "prev_state"),
                 ("char", "next_comm[16]"), ("int", "next_pid")]


def random_switches(seed, steps):
    """Gives (time, cpu, fields, whether events were lost before it)."""
    chance = random.Random(seed)
    now, running = 10**9, [0] * CPUS
    for _ in range(steps):
        now += 1000 * chance.randrange(3)
        cpu, tid = chance.randrange(CPUS), chance.randrange(20)
        yield now, cpu, {"prev_comm": f"t{running[cpu]}", "prev_pid": running[cpu],
                         "prev_state": chance.randrange(3), "next_comm": f"t{tid}",
                         "next_pid": tid}, chance.random() < 0.002
        running[cpu] = tid


def random_dat(seed, path, steps=12000):
    recording = dat.Recording().declare("sched_switch", *SWITCH_FIELDS, system="sched")
    for now, cpu, fields, lost in random_switches(seed, steps):
        if lost and recording.cpu(cpu).body:
            recording.cpu(cpu).lose(5)
        recording.cpu(cpu).emit(now, "sched_switch", fields["prev_pid"], **fields)
    for cpu in range(CPUS):
        recording.cpu(cpu).end_page()
    recording.write(path)
    return path


def random_perf(seed, path, steps=8000):
    # As a package, the folder would be hidden by the module that comes with perf.
    recording = runpy.run_path(ROOT / "tests/perf/perf_data.py")["Recording"]()
    recording.tracepoint("sched_switch", *SWITCH_FIELDS, system="sched")
    for now, cpu, fields, lost in random_switches(seed, steps):
        if lost:
            recording.lose(now, 5, cpu)
        recording.emit(now, "sched_switch", fields["prev_pid"], cpu, **fields)
    recording.write(path)
    return path


def random_text(seed, path, steps=6000):
    lines = ["# tracer: nop\n"]
    for now, cpu, fields, lost in random_switches(seed, steps):
        lines += [f"CPU:{cpu} [LOST 5 EVENTS]\n"] * lost
        lines.append(
            "{prev_comm}-{prev_pid} [{cpu:03}] d..2. {time}: sched_switch: prev_comm={prev_comm} "
            "prev_pid={prev_pid} prev_prio=120 prev_state={state} ==> next_comm={next_comm} "
            "next_pid={next_pid} next_prio=120\n".format(
                cpu=cpu, time=seconds(now)[:-3], state="RSD"[fields["prev_state"]], **fields))
    path.write_text("".join(lines), encoding="ascii")
    return path
