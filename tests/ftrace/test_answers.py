"""`markers`, and `calls` on function_graph."""
import json

from dat import Recording
from support import TRACES
from test_text import TextTest, line

MARKERS = TRACES / "ftrace/markers.txt"


def marks(*texts):
    """One a second, from the first second on. A loss stands for itself."""
    return "".join(text + "\n" if "LOST" in text else line(time, "tracing_mark_write: " + text)
                   for time, text in enumerate(texts, 1))


class Answers(TextTest):
    def table(self, columns, *arguments):
        return [tuple(row[name] for name in columns.split()) for row in self.rows(*arguments)]


class Markers(Answers):
    def spans(self, *arguments):
        return self.table("name count total_ns unfinished untimed", "markers", *arguments)

    def test_spans_and_counters(self):
        self.assertEqual(self.spans(MARKERS), [("frame", "2", "28000000", "0", "0"),
                                               ("draw", "2", "24000000", "0", "0"),
                                               ("load", "1", "9000000", "0", "0")])
        self.assertEqual(self.table("name pid count min max last", "markers", "--table=counters",
                                    MARKERS), [("queued", "300", "2", "1", "2", "1")])
        self.assertEqual(self.table("name tid depth cookie", "markers", "--table=intervals",
                                    "--end=100.01", MARKERS),
                         [("draw", "300", "1", ""), ("frame", "300", "0", ""),
                          ("load", "300", "0", "1")])

    def test_selections(self):
        self.assertEqual(self.spans("--where", 'name == "draw"', "--begin=100.02", MARKERS),
                         [("draw", "1", "20000000", "0", "0")])
        self.assertEqual(self.spans("--tid=301", MARKERS), [])

    def test_asynchronous_spans_pair_by_process_name_and_cookie(self):
        path = self.write(marks("S|1|a|1", "S|1|a|2", "S|2|a|1", "S|1|b|1", "F|1|a|1"))
        self.assertEqual(self.spans(path), [("a", "1", "4000000000", "2", "0"),
                                            ("b", "0", "0", "1", "0")])

    def test_an_end_after_a_loss_closes_nothing(self):
        path = self.write(marks("B|1|a", "S|1|s|1", "CPU:0 [LOST 3 EVENTS]", "B|1|b", "E", "E",
                                "F|1|s|1", "B|1|c"))
        self.assertEqual(self.spans(path), [("b", "1", "1000000000", "0", "0"),
                                            ("a", "0", "0", "0", "1"), ("c", "0", "0", "1", "0"),
                                            ("s", "0", "0", "0", "1")])
        self.assertIn("beginning is not known: 1", self.unspool("markers", path).stderr)

    def test_names_past_the_limit_are_gathered(self):
        path = self.write(marks(*(text for n in range(20002) for text in (f"B|1|n{n}", "E"))))
        self.assertEqual(self.spans(path)[0], ("...", "2", "2000000000", "0", "0"))
        self.assertEqual(self.table("name", "markers", "--table=intervals", path)[-1], ("n20001",))

    def test_a_timeline_has_them(self):
        events = json.loads(self.unspool("convert", "--to=chrome", "-o", "-", MARKERS).stdout)
        drawn = [(event.get("id", event["name"]), event.get("dur") or event["args"]["value"])
                 for event in events["traceEvents"] if event["ph"] in "XC"]
        self.assertCountEqual(drawn, [("draw", 4000), ("draw", 20000), ("frame", 6000),
                                      ("frame", 22000), ("load", 9000),
                                      ("queued (300)", 2), ("queued (300)", 1)])


class Graph(Answers):
    def functions(self, *arguments):
        return self.table("function calls total_ns self_ns", "calls", *arguments)

    def recorded(self, *steps):
        recording = Recording()
        recording.symbols = "1000 T outer\n2000 t inner\n"
        for name in ("funcgraph_entry", "funcgraph_exit"):
            recording.declare(name, ("unsigned long", "func"), ("int", "depth"), system="ftrace")
        for time, tid, what, address, depth in steps:
            recording.cpu(0).emit(time, "funcgraph_" + what, tid, func=address, depth=depth)
        return recording.write(self.scratch / "trace.dat")

    def test_each_thread_has_its_stack(self):
        path = self.recorded((100, 1, "entry", 0x1000, 0), (110, 2, "entry", 0x2000, 0),
                             (115, 2, "exit", 0x2000, 0), (120, 1, "entry", 0x2000, 1),
                             (150, 1, "exit", 0x2000, 1), (200, 1, "exit", 0x1000, 0))
        self.assertEqual(self.functions(path),
                         [("outer", "1", "100", "70"), ("inner", "2", "35", "35")])
        self.assertEqual(self.functions("--tid=2", path), [("inner", "1", "5", "5")])
        self.assertEqual(self.lines("calls", "--format=folded", path),
                         ["outer 70", "outer;inner 30", "inner 5"])

    def test_an_exit_from_before_the_recording_closes_nothing(self):
        path = self.recorded((100, 1, "entry", 0x2000, 3), (110, 1, "exit", 0x2000, 3),
                             (120, 1, "exit", 0x1000, 2))
        self.assertEqual(self.functions(path), [("inner", "1", "10", "10")])
        self.assertIn("entry is not in the trace: 1", self.unspool("calls", path).stderr)

    def test_text_with_times(self):
        self.assertIn(("__cond_resched", "3", "48271", "48271"),
                      self.functions(TRACES / "ftrace/graph.txt"))

    def test_text_with_only_durations(self):
        path = self.write("# tracer: function_graph\n"
                          " 0)               |  outer() {\n"
                          " 0)   1.500 us    |    inner();\n"
                          " 0)   4.000 us    |  }\n")
        self.assertEqual(self.functions(path),
                         [("outer", "1", "4000", "2500"), ("inner", "1", "1500", "1500")])
