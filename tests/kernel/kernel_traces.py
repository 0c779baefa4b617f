"""Small kernel traces in LTTng's layout, and a way to read the analyses' tables."""
import json

from support import CommandTest
from support.ctf import Stream, Trace, text

COMM = text(16)
RUNNING, ASLEEP, BLOCKED, ZOMBIE, PREEMPTED = 0, 1, 2, 32, 256


def name_of(tid):
    return f"t{tid}" if tid else "swapper"


class Cpu(Stream):
    """Declares each event as it is first emitted, and remembers who runs."""

    current = 0

    def log(self, time, event, /, context=None, **values):
        if event not in self.trace.classes:
            self.trace.declare(event, **{
                name: value[0] if isinstance(value, tuple)
                else COMM if name.endswith("comm")
                else "string" if isinstance(value, (str, bytes)) else "s64"
                for name, value in values.items()})
        plain = {name: value[1] if isinstance(value, tuple) else value
                 for name, value in values.items()}
        return self.emit(time, event, context=context or {}, **plain)

    def lose(self, count, end=None):
        """Ends the packet with a loss, which only a packet before it can show to be new."""
        if not self.packets:
            times, events, self.times, self.events = self.times, self.events, [], []
            self.end_packet()
            self.times, self.events = times, events
        return self.end_packet(end=end, discarded=count)

    def switch(self, time, to, state=ASLEEP, prev=None, name=None, prev_name=None):
        prev, self.current = self.current if prev is None else prev, to
        return self.log(time, "sched_switch", prev_comm=prev_name or name_of(prev), prev_tid=prev,
                        prev_state=state if prev else RUNNING, next_comm=name or name_of(to),
                        next_tid=to)

    def wake(self, time, tid, event="sched_wakeup"):
        return self.log(time, event, comm=name_of(tid), tid=tid)

    def fork(self, time, child, child_pid=None, parent_pid=None):
        return self.log(time, "sched_process_fork", parent_comm=name_of(self.current),
                        parent_tid=self.current, parent_pid=parent_pid or self.current,
                        child_comm=name_of(child), child_tid=child, child_pid=child_pid or child)

    def exit(self, time):
        return self.log(time, "sched_process_exit", comm=name_of(self.current), tid=self.current)

    def enter(self, time, call, /, **arguments):
        return self.log(time, f"syscall_entry_{call}", **arguments)

    def leave(self, time, call, ret=0, /, **results):
        return self.log(time, f"syscall_exit_{call}", ret=ret, **results)

    def call(self, call, ret=0, results=None, /, **arguments):
        """A whole system call, just after the last event."""
        time = self.times[-1] if self.times else self.last_time
        return self.enter(time + 1, call, **arguments).leave(time + 2, call, ret, **(results or {}))


class Kernel(Trace):
    def __init__(self, context=None, **env):
        defaults = {"domain": "kernel", "hostname": "box", "tracer_name": "lttng-modules",
                    "tracer_major": 2, "tracer_minor": 13, "kernel_release": "6.1.0"}
        super().__init__({name: value for name, value in {**defaults, **env}.items()
                          if value is not None}, context)

    def cpu(self):
        self.streams.append(Cpu(self, len(self.streams)))
        return self.streams[-1]


def seconds(time):
    return f"{time // 10**9}.{time % 10**9:09}"


class AnalysisTest(CommandTest):
    """`self.kernel` is an empty trace, and `self.cpu` its first CPU."""

    def setUp(self):
        super().setUp()
        self.start()

    def start(self, context=None, **env):
        self.kernel = Kernel(context, **env)
        self.cpu = self.kernel.cpu()

    def folder(self):
        return self.kernel.write(self.scratch / "trace")

    def table(self, analysis, table, columns, *options, traces=None, begin=None, end=None):
        """The rows as tuples of the columns, which are named in one string."""
        for option, time in (("--begin", begin), ("--end", end)):
            options += (option, seconds(time)) if time is not None else ()
        result = self.unspool(analysis, "--format", "json", "--table", table, *options,
                              *(traces or [self.folder()]))
        self.warnings = result.stderr
        return [tuple(row[name] for name in columns.split()) for row in json.loads(result.stdout)]
