"""The text of tracefs and of `trace-cmd report`, in a file and in a pipe."""
import json
import subprocess

from support import TRACES, UNSPOOL, CommandTest, environment

HEAD = "              sh-108     [000] .....    12.500000: "
COLUMNS = {
    "  Web Content-1-108     [002] d.h1.    12.500000: ": {"common_flags": 9, "preempt_count": 1},
    "   Web Content-1-108     (    100) [002] ....    12.500000: ": {"tgid": 100},
    "   Web Content-1-108     (-------) [002] dNs2    12.500000: ": {"common_flags": 0x35},
    "   Web Content-1-108   [002]    12.500000000: ": {},
    "   Web Content-1-108   [002]    12.500000: (+5)    ": {},
    "Web Content-1-108       2d..1. 12500000us+: ": {"common_flags": 1},
    "Web Content-1-108     2d.h1    12.500000: ": {"common_flags": 9},
}
SWITCH = {"prev_comm": "a pid=1", "prev_pid": 5, "prev_prio": 120, "prev_state": 128,
          "next_comm": "kworker/0:1", "next_pid": 6, "next_prio": -1}
BODIES = {
    "sched_switch: prev_comm=a pid=1 prev_pid=5 prev_prio=120 prev_state=I ==> "
    "next_comm=kworker/0:1 next_pid=6 next_prio=-1": ("sched_switch", SWITCH),
    "sched_switch:   a pid=1:5 [120] W ==> kworker/0:1:6 [-1]": ("sched_switch", SWITCH),
    "sched_wakeup:   12:15 [120] CPU:001":
        ("sched_wakeup", {"comm": "12", "pid": 15, "prio": 120, "target_cpu": 1}),
    "sys_enter: NR 3 (b, 1, ff, 0, 7, ffffffffffffffff)":
        ("sys_enter", {"id": 3, "args": [11, 1, 255, 0, 7, 2**64 - 1]}),
    "sys_read(fd: 3, count: 10)": ("sys_enter_read", {"fd": 3, "count": 16}),
    "sys_read -> 0xfffffffffffffff5": ("sys_exit_read", {"ret": -11}),
    "block_rq_issue: 8,16 WS 4096 () 344 + 8 [jbd2/vda-8]":
        ("block_rq_issue", {"dev": 8 << 20 | 16, "rwbs": "WS", "bytes": 4096, "cmd": "",
                            "sector": 344, "nr_sector": 8, "comm": "jbd2/vda-8"}),
    "other: comm=7 what=two words, at=0x10 runtime=5 [ns] ptr=0000000000000010":
        ("other", {"comm": "7", "what": "two words", "at": 16, "runtime": 5, "ptr": 16}),
    "prose: no fields here": ("prose", {"text": "no fields here"}),
    "schedule <-do_nanosleep": ("function", {"ip_symbol": "schedule",
                                             "parent_ip_symbol": "do_nanosleep"}),
    "function:      schedule": ("function", {"ip_symbol": "schedule"}),
    "<stack trace>\n => one\n => two": ("kernel_stack", {"text": " => one\n => two"}),
    "tracing_mark_write: a=1 stays text": ("print", {"buf": "a=1 stays text"}),
    "print:     tracing_mark_write: B|7|a|b": ("atrace_begin", {"pid": 7, "name": "a|b"}),
    "tracing_mark_write: E|7": ("atrace_end", {"pid": 7}),
    "tracing_mark_write: C|7|heap|-5": ("atrace_counter", {"pid": 7, "name": "heap", "value": -5}),
    "tracing_mark_write: S|7|load|3":
        ("atrace_async_begin", {"pid": 7, "name": "load", "cookie": 3}),
}


def line(time, body, cpu=0):
    return f"              sh-108     [{cpu:03}] .....    {time:.6f}: {body}\n"


class TextTest(CommandTest):
    def write(self, text):
        path = self.scratch / "trace.txt"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def read(self, text, *arguments, **options):
        """The events of the text as a file, which a pipe must give too."""
        events = self.events(self.write(text), *arguments, **options)
        piped = self.events("-", *arguments, input=text, **options)
        self.assertEqual([{**event, "trace": "-"} for event in events], piped)
        return events


class Lines(TextTest):
    def test_columns(self):
        for head, context in COLUMNS.items():
            with self.subTest(head=head):
                event, = self.read(head + "tick: n=1\n")
                self.assertEqual((event["ts"], event["packet"]["cpu_id"], event["fields"]),
                                 (12_500_000_000, 2, {"n": 1}))
                wanted = {"tid": 108, "comm": "Web Content-1", **context}
                self.assertEqual({key: event["context"][key] for key in wanted}, wanted)

    def test_bodies(self):
        events = self.read("".join(f"{HEAD}{body}\n" for body in BODIES))
        self.assertEqual([(e["name"], e["fields"]) for e in events], list(BODIES.values()))

    def test_instances(self):
        events = self.read("cpus=1\n       " + line(1, "a: n=1") + "tools: " + line(2, "a: n=2"))
        self.assertEqual([(e["packet"]["instance"], e["context"]["comm"]) for e in events],
                         [("", "sh"), ("tools", "sh")])

    def test_as_other_systems_save_it(self):
        text = "# tracer: nop\n" + line(1, "a: b=c") + line(2, "a: b=d")
        clean = self.read(text)
        for variant in ("\ufeff" + text, text.replace("\n", "\r\n"), text[:-1], text + "\n\n"):
            self.assertEqual(self.read(variant), clean)
        self.assert_refused("UTF-16", self.write(text.encode("utf-16")), status=1)
        self.assert_refused("carriage return", self.write(text.replace("\n", "\r")), status=1)

    def test_a_long_text_and_a_range_of_it(self):
        text = "".join(line(1 + n / 1000, f"a: n={n}", n % 3) + line(1 + n / 1000, "<stack trace>")
                       + " => one\n" * 5 for n in range(4000))
        self.assertEqual(self.rows("sql", "SELECT count(*) AS n, min(length(text)) AS least FROM "
                                   "kernel_stack", self.write(text)),
                         [{"n": "4000", "least": "39"}])
        events = self.read(text, "--event=a", "--begin=3", "--end=4")
        self.assertEqual([event["fields"]["n"] for event in events], list(range(2000, 3001)))

    def test_ticks_are_not_passed_off_as_times(self):
        self.assertIn("no known length", self.unspool(self.write("sh-1 [000] 55: a: b=1\n")).stderr)


class Graph(TextTest):
    def test_with_times_and_threads(self):
        events = self.events(TRACES / "ftrace/graph.txt")
        self.assertEqual(len(events), 30)
        self.assertEqual([(e["ts"], e["name"], e["context"]["tid"], e["fields"])
                          for e in events[2:5]], [
            (49321382000, "funcgraph_entry", 164, {"func_symbol": "__cond_resched", "depth": 2}),
            (49321426102, "funcgraph_exit", 164,
             {"func_symbol": "__cond_resched", "depth": 2, "duration": 44102}),
            (49321575000, "funcgraph_exit", 164,
             {"func_symbol": "", "depth": 1, "duration": 196579})])

    def test_with_neither(self):
        events = self.read(" 1)               |  outer [mod]() {\n"
                           " 1)   ==========> |\n"
                           " 1)               |    /* sched_waking: comm=a|b pid=2 */\n"
                           " 1)    sh-1    =>   a-b-2  \n"
                           " 1) # 1200.5 us   |  } /* outer */\n")
        self.assertEqual([(e["ts"], e["name"], e["fields"]) for e in events], [
            (None, "funcgraph_entry", {"func_symbol": "outer", "depth": 0}),
            (None, "sched_waking", {"comm": "a|b", "pid": 2}),
            (None, "funcgraph_switch",
             {"prev_comm": "sh", "prev_pid": 1, "next_comm": "a-b", "next_pid": 2}),
            (None, "funcgraph_exit", {"func_symbol": "outer", "depth": 0, "duration": 1200500})])

    def test_as_trace_cmd_prints_it(self):
        events = self.read(line(1, "funcgraph_entry:      + 2.000 us  |      leaf();"))
        self.assertEqual([(e["ts"], e["fields"]["depth"]) for e in events],
                         [(10**9, 2), (10**9 + 2000, 2)])


class Trouble(TextTest):
    def test_a_loss_lies_between_the_cpus_events(self):
        for loss in ("CPU:1 [LOST 25 EVENTS]\n", "CPU:1 [25 EVENTS DROPPED]\n"):
            text = line(1, "a: n=1", 1) + line(2, "a: n=2") + loss + line(3, "a: n=3", 1)
            for path in (self.write(text), "-"):
                self.assertIn("25 events between [1.000000000] and [3.000000000]",
                              self.unspool("--clock-seconds", path, input=text).stderr)

    def test_overwritten_events_are_counted(self):
        path = self.write("# entries-in-buffer/entries-written: 2/9   #P:2\n" + line(1, "a: n=1")
                          + "##### CPU 1 buffer started ####\n" + line(2, "a: n=2", 1))
        self.assertEqual(json.loads(self.unspool("check", "--format=json", path).stdout)
                         ["lost_events"], 7)

    def test_a_bad_line_costs_only_itself(self):
        first, last = line(1, "a: n=1 m=2"), line(2, "a: n=3 m=4")
        for text, message in ((first + "nonsense\n" + last, "line 2 is none that"),
                              (first + line(1, "x" * 300_000) + last, "line 2 is longer"),
                              (first + last + last[:-5], "line 3 is cut short")):
            self.assertEqual([e["fields"]["n"] for e in self.read(text, status=3)], [1, 3])
            self.assertIn(message, self.unspool(self.write(text), status=3).stderr)


class Pipe(CommandTest):
    def test_an_event_is_printed_when_it_arrives(self):
        with subprocess.Popen([UNSPOOL, "--format=jsonl", "-"], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, text=True, env=environment()) as process:
            for cpu, name in enumerate(("first", "second")):
                process.stdin.write(line(1 + cpu, f"{name}: n=1", cpu))
                process.stdin.flush()
                self.assertEqual(json.loads(process.stdout.readline())["name"], name)
        self.assertEqual(process.returncode, 0)

    def test_something_else_is_refused(self):
        self.assert_refused("not ftrace's text", "-", input="hello\n")
