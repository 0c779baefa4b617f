"""Simulates hosts whose threads wake each other, and knows each one's true critical path.

The truth is carried forward: a thread that ends another's sleep hands over a copy of its own
history for that time. Nothing here reads the events that it writes.
"""
from kernel_traces import ASLEEP, BLOCKED, PREEMPTED, ZOMBIE, Kernel

HEADER = {"tot_len": "u16", "ihl": "u8", "data_offset": "u8", "seq": "u32", "ack_seq": "u32",
          "flags": "u16"}
NET_RX = 3


def cut(path, begin, end):
    """Steps are (begin, end, tid, state)."""
    return [(max(b, begin), min(e, end), *rest) for b, e, *rest in path
            if max(b, begin) < min(e, end)]


class Thread:
    def __init__(self, tid, host, birth, path, state):
        self.tid, self.host, self.birth = tid, host, birth
        self.path, self.state, self.since = path, state, birth
        self.last_switch = None

    def history(self, now):
        return self.path + [(self.since, now, self.tid, self.state)]

    def become(self, state, now):
        self.path, self.state, self.since = self.history(now), state, now

    def wake(self, now, cause=None, before=(), handed_over=0):
        """The sleep is owed to the history `before` up to `handed_over`, and then to `cause`."""
        self.path += cut([*before, (handed_over, now, self.tid, cause)], self.since, now)
        self.state, self.since = "runnable", now


class Simulator:
    def __init__(self, rng, steps):
        self.rng, self.now = rng, 0
        self.kernels = [Kernel(hostname=name) for name in ("a", "b")]
        self.threads, self.cpus, self.packets = [], [], []
        self.open_spans, self.spans = {}, []
        for kernel in self.kernels:
            for _ in range(rng.randint(1, 3)):
                self.add_cpu(kernel)
        actions = [self.switch] * 8 + [self.wake] * 2 + [self.interrupt] * 2 + [
            self.send, self.receive] * 3 + [self.fork, self.mark, self.mark]
        for _ in range(steps):
            rng.choice(actions)(rng.choice(self.cpus))

    def tick(self):
        self.now += self.rng.choice([1, 2, 30, 500])
        return self.now

    def add_cpu(self, kernel):
        cpu, tid = kernel.cpu(), len(self.threads) + 1
        cpu.switch(self.tick(), tid)
        cpu.thread = Thread(tid, kernel, self.now, [(0, self.now, tid, "unknown")], "running")
        cpu.thread.birth, cpu.thread.last_switch = None, self.now
        self.threads.append(cpu.thread)
        self.cpus.append(cpu)
        # A trace declares what it could record, whether or not that happens.
        cpu.log(self.tick(), "block_rq_complete", dev=1, sector=0, nr_sector=0)

    def pick(self, cpu, state):
        found = [each for each in self.threads if each.host is cpu.trace and each.state == state]
        return self.rng.choice(found) if found else None

    def switch(self, cpu):
        leaving, coming = cpu.thread, self.pick(cpu, "runnable")
        if not leaving and not coming:
            return
        code, state = self.rng.choice([(ASLEEP, "asleep"), (BLOCKED, "asleep")] * 4
                                      + [(PREEMPTED, "runnable")] * 3 + [(ZOMBIE, "dead")])
        if leaving and state == "dead" and leaving.birth is None:
            return
        if leaving and state == "dead":
            cpu.exit(self.tick())
        # A wake-up may come while its thread is still on its way off the CPU.
        waker = self.rng.choice(self.cpus)
        races = (leaving and state == "asleep" and waker is not cpu and waker.trace is cpu.trace
                 and self.rng.random() < 0.2)
        if races:
            waker.wake(self.tick(), leaving.tid, "sched_waking")
        cpu.switch(self.tick(), coming.tid if coming else 0, code)
        cpu.thread = coming
        for thread, new in ((leaving, "runnable" if races else state), (coming, "running")):
            if thread:
                thread.become(new, self.now)
                thread.last_switch = self.now
        if races:
            cpu.wake(self.tick(), leaving.tid)

    def announce(self, cpu, sleeper):
        """Gives the time of the wake-up. Its second event may be on any CPU of the host."""
        cpu.wake(self.tick(), sleeper.tid, "sched_waking")
        time = self.now
        self.rng.choice(cpu.trace.streams).wake(self.tick(), sleeper.tid)
        return time

    def wake(self, cpu):
        sleeper = self.pick(cpu, "asleep")
        if sleeper and cpu.thread:
            time = self.announce(cpu, sleeper)
            sleeper.wake(time, before=cpu.thread.history(time), handed_over=time)
        elif sleeper:
            sleeper.wake(self.announce(cpu, sleeper), "interrupt")

    def interrupt(self, cpu):
        cause, completes, event, values = self.rng.choice([
            ("timer", False, "timer_hrtimer_expire", {"hrtimer": 1}),
            ("timer", False, "irq_softirq", {"vec": 1}),
            ("disk", True, "irq_softirq", {"vec": 4}),
            ("disk", True, "irq_handler", {"irq": 9}),
            ("interrupt", False, "irq_handler", {"irq": 9}),
            ("network", False, "irq_softirq", {"vec": NET_RX}),
        ])
        sleeper = self.pick(cpu, "asleep")
        cpu.log(self.tick(), event + "_entry", **values)
        if completes:
            cpu.log(self.tick(), "block_rq_complete", dev=1, sector=8, nr_sector=8)
        if sleeper:
            sleeper.wake(self.announce(cpu, sleeper), cause)
        cpu.log(self.tick(), event + "_exit", **values)

    def log_packet(self, cpu, event, number, device):
        header = {"tot_len": 50, "ihl": 5, "data_offset": 5, "seq": number, "ack_seq": 1,
                  "flags": 0x18}
        cpu.log(self.tick(), event, skbaddr=number if device == "lo" else 7, name=device,
                network_header=(HEADER, {} if device == "lo" else header))

    def send(self, cpu):
        if cpu.thread:
            to = self.rng.choice(self.kernels)
            number, device = self.now, "lo" if to is cpu.trace else "eth0"
            self.log_packet(cpu, "net_dev_queue", number, device)
            self.packets.append((to, number, device, cpu.thread.history(self.now), self.now))

    def receive(self, cpu):
        mine = [packet for packet in self.packets if packet[0] is cpu.trace]
        sleeper = self.pick(cpu, "asleep")
        if not mine or not sleeper:
            return
        _, number, device, history, sent = packet = self.rng.choice(mine[-2:])
        self.packets.remove(packet)
        cpu.log(self.tick(), "irq_softirq_entry", vec=NET_RX)
        self.log_packet(cpu, "net_if_receive_skb", number, device)
        sleeper.wake(self.announce(cpu, sleeper), "network", history, sent)
        cpu.log(self.tick(), "irq_softirq_exit", vec=NET_RX)

    def fork(self, cpu):
        alive = sum(each.host is cpu.trace and each.state != "dead" for each in self.threads)
        if cpu.thread and alive < 6:
            tid = len(self.threads) + 1
            cpu.fork(self.tick(), tid)
            self.threads.append(Thread(tid, cpu.trace, self.now, cpu.thread.history(self.now),
                                       "runnable"))
            cpu.wake(self.tick(), tid, "sched_wakeup_new")

    def mark(self, cpu):
        """Any thread may end a span that another has begun."""
        key = self.rng.randrange(12)
        if not cpu.thread:
            return
        if key in self.open_spans:
            cpu.log(self.tick(), "done", id=key)
            self.spans.append(cut(cpu.thread.history(self.now), self.open_spans.pop(key), self.now))
        else:
            cpu.log(self.tick(), "start", id=key)
            self.open_spans[key] = self.now
