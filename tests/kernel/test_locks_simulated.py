"""`locks` against a simulated scheduler that knows its waits, in each tracer's layout."""
import random
from collections import Counter

from kernel_traces import AnalysisTest, name_of

WAIT, WAKE, WAIT_BITSET = 128, 129, 393
MUTEXES, CONDITION = (0x1000, 0x2000), 0x3000
US = 1000


class Thread:
    def __init__(self, tid, cpu, priority):
        self.tid, self.cpu, self.priority = tid, cpu, priority
        self.asleep = self.napping = self.blocked = False
        self.blame = Counter()


class Machine:
    """Threads of fixed priorities, each bound to a CPU. `events` has what a tracer would see."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.now, self.events, self.waits, self.inversions, self.idle_waits = US, [], [], [], 0
        self.current = [None] * self.random.randint(1, 3)
        self.threads = [Thread(tid, self.random.randrange(len(self.current)),
                               self.random.choice((10, 20, 30, 40, 50, 110, 120)))
                        for tid in range(1, self.random.randint(5, 10))]
        self.owners, self.queues = {}, {address: [] for address in (*MUTEXES, CONDITION)}
        programs = {thread: self.program(thread) for thread in self.threads}
        for thread in self.threads:
            thread.asleep = thread.napping = True
        for _ in range(1500):
            for thread in self.threads:
                if thread.napping and self.random.random() < 0.06:
                    self.wake(thread.cpu, thread)
            cpu = self.random.randrange(len(self.current))
            self.schedule(cpu)
            if self.current[cpu]:
                next(programs[self.current[cpu]])
                self.schedule(cpu)

    def log(self, cpu, *event):
        """Time passes before each event, and is blamed by what holds just then."""
        step = self.random.randint(1, 9) * US
        for waiter in self.threads:
            for kept in self.threads if waiter.blocked and waiter.priority < 100 else ():
                runner = self.current[kept.cpu]
                if runner and not kept.asleep and waiter.priority < runner.priority < kept.priority:
                    waiter.blame[kept.tid, runner.tid] += step
        self.now += step
        self.events.append((self.now, cpu, self.current[cpu], *event))

    def schedule(self, cpu):
        prev = self.current[cpu]
        ready = [thread for thread in self.threads if thread.cpu == cpu and not thread.asleep]
        best = min(ready, key=lambda thread: (thread.priority, thread is not prev), default=None)
        if best is not prev:
            self.log(cpu, "switch", best, bool(prev and prev.asleep))
            self.current[cpu] = best
            if prev:
                prev.blocked = prev.asleep and not prev.napping

    def wake(self, cpu, thread):
        self.log(cpu, "wake", thread)
        thread.asleep = thread.napping = thread.blocked = False

    def wait(self, thread, address, operation, value):
        self.log(thread.cpu, "enter", address, operation, value)
        begin, thread.asleep, thread.blame = self.now, True, Counter()
        self.queues[address].append(thread)
        yield
        self.log(thread.cpu, "leave")
        if address == CONDITION:
            self.idle_waits += 1
            return
        self.waits.append((begin, self.now - begin, thread.tid, hex(address), thread.woken_by))
        self.inversions += [(time, thread.tid, kept, runner)
                            for (kept, runner), time in thread.blame.items()
                            if kept == thread.woken_by]

    def release(self, thread, address):
        queue = self.queues[address]
        if queue:
            self.log(thread.cpu, "enter", address, WAKE, 1)
            woken = queue.pop(self.random.randrange(len(queue)))
            woken.woken_by = thread.tid
            self.wake(thread.cpu, woken)
            yield
            self.log(thread.cpu, "leave")

    def work(self, thread, naps):
        for _ in range(self.random.randrange(6)):
            thread.asleep = thread.napping = self.random.random() < naps
            yield

    def program(self, thread):
        while True:
            yield from self.work(thread, 0.3)
            mutex = self.random.choice(MUTEXES)
            while self.owners.get(mutex):
                yield from self.wait(thread, mutex, WAIT, 2)
            self.owners[mutex] = thread
            yield from self.work(thread, 0.1)
            self.owners[mutex] = None
            yield from self.release(thread, mutex)
            if self.random.random() < 0.1 and not self.queues[CONDITION]:
                yield from self.wait(thread, CONDITION, WAIT_BITSET, 0)
            else:
                yield from self.release(thread, CONDITION)


def tid_of(thread):
    return thread.tid if thread else 0


def priority_of(thread):
    return thread.priority if thread else 120


def as_lttng(machine, kernel):
    cpus = [kernel.streams[0]] + [kernel.cpu() for _ in machine.current[1:]]
    for time, cpu, thread, kind, *more in machine.events:
        if kind == "switch":
            cpus[cpu].log(time, "sched_switch", prev_comm=name_of(tid_of(thread)),
                          prev_tid=tid_of(thread), prev_prio=priority_of(thread) - 100,
                          prev_state=int(more[1]), next_comm=name_of(tid_of(more[0])),
                          next_tid=tid_of(more[0]), next_prio=priority_of(more[0]) - 100)
        elif kind == "wake":
            cpus[cpu].wake(time, more[0].tid)
        elif kind == "enter":
            cpus[cpu].enter(time, "futex", uaddr=more[0], op=more[1], val=more[2])
        else:
            cpus[cpu].leave(time, "futex")


def as_ftrace(machine):
    yield "# tracer: nop\n"
    for time, cpu, thread, kind, *more in machine.events:
        name = name_of(tid_of(thread))
        if kind == "switch":
            text = (f"sched_switch: prev_comm={name} prev_pid={tid_of(thread)} "
                    f"prev_prio={priority_of(thread)} prev_state={'RS'[more[1]]} ==> "
                    f"next_comm={name_of(tid_of(more[0]))} next_pid={tid_of(more[0])} "
                    f"next_prio={priority_of(more[0])}")
        elif kind == "wake":
            text = (f"sched_waking: comm={name_of(more[0].tid)} pid={more[0].tid} "
                    f"prio={more[0].priority} target_cpu={more[0].cpu:03}")
        elif kind == "enter":
            text = "sys_futex(uaddr: {:x}, op: {:x}, val: {:x}, utime: 0, uaddr2: 0, val3: 0)"
            text = text.format(*more)
        else:
            text = "sys_futex -> 0x0"
        yield f"{name:>16}-{tid_of(thread):<7} [{cpu:03}] ..... {time / 1e9:12.6f}: {text}\n"


class Simulated(AnalysisTest):
    def test_the_tables_agree_with_the_simulation(self):
        waits = inversions = 0
        for seed in range(12):
            machine = Machine(seed)
            waits, inversions = waits + len(machine.waits), inversions + len(machine.inversions)
            self.start()
            as_lttng(machine, self.kernel)
            text = self.scratch / "trace.txt"
            text.write_text("".join(as_ftrace(machine)))
            for trace in (self.kernel.write(self.scratch / str(seed)), text):
                with self.subTest(seed=seed, trace=trace.name):
                    self.check(machine, trace)
        self.assertGreater(waits, 500)
        self.assertGreater(inversions, 25)

    def check(self, machine, trace):
        def table(name, columns):
            return self.table("locks", name, columns, "--top", 0, traces=[trace])

        self.assertEqual(table("intervals", "begin duration_ns tid address holder_tid"),
                         machine.waits)
        self.assertCountEqual(table("inversions", "duration_ns tid holder_tid runner_tid"),
                              machine.inversions)
        totals = Counter()
        for _, duration, _, address, _ in machine.waits:
            totals[address] += duration
        self.assertEqual(dict(table("locks", "address total_ns")), totals)
        self.assertEqual(sum(count for reason, count in table("others", "reason waits")
                             if reason == "other futex"), machine.idle_waits)
