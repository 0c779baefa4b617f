"""Random queries give the same rows on the virtual tables as on SQLite's own."""
import random
import sqlite3

from support import CommandTest
from support.ctf import Trace

COLUMNS = "ts INTEGER, k INTEGER, word TEXT, x REAL, cpu_id INTEGER"
WORDS = ["", "a", "A", "b", "1", "01", "2"]
LITERALS = ["0", "1", "2", "-1", "1.5", "2.0", "'1'", "'a'", "NULL", "1020", "1040.5", "'1030'",
            "1e30", "-1e30", "9223372036854775807", "(1000 + 25)", "x'61'"]
OPERATORS = ["=", "=", "=", "<", "<=", ">", ">=", "!=", "IS"]
NAMES = ["ts", "ts", "k", "k", "word", "x", "cpu_id"]


class Joins(CommandTest):
    def setUp(self):
        super().setUp()
        self.chance = random.Random(7)
        self.plain = sqlite3.connect(":memory:")
        self.addCleanup(self.plain.close)
        trace = Trace()
        for name in "pq":
            trace.declare(name, k="s8", word="string", x="f64")
            self.plain.execute(f"CREATE TABLE {name}({COLUMNS})")
        for cpu in range(2):
            stream, time = trace.stream(cpu), 1000
            for number in range(40):
                time += self.chance.randrange(4)
                name, word = self.chance.choice("pq"), self.chance.choice(WORDS)
                k, x = self.chance.randrange(-1, 4), self.chance.randrange(6) / 2
                stream.emit(time, name, k=k, word=word, x=x)
                self.plain.execute(f"INSERT INTO {name} VALUES (?, ?, ?, ?, ?)",
                                   (time, k, word, x, cpu))
                if number % 7 == 6:
                    stream.end_packet()
        self.plain.execute("CREATE TABLE events AS SELECT ts, 'p' || '' AS name, cpu_id FROM p"
                           " UNION ALL SELECT ts, 'q', cpu_id FROM q")
        self.trace = trace.write(self.scratch / "trace")

    def term(self, inner, outer=None):
        pick = self.chance.choice
        column = pick(NAMES)
        if self.chance.random() < 0.1:
            return f"{inner}.{column} IN ({pick(LITERALS)}, {pick(LITERALS)})"
        other = pick(LITERALS)
        if outer and self.chance.random() < 0.75:
            other = f"{outer}.{pick([column, column, column, pick(NAMES)])}"
            other += pick(["", "", "", " + 2", " COLLATE NOCASE"])
        return f"{inner}.{column} {pick(OPERATORS)} {other}"

    def condition(self, *tables):
        text = self.term(*tables)
        for _ in range(self.chance.randrange(3)):
            text = f"({text}) {self.chance.choice(['AND', 'AND', 'OR'])} {self.term(*tables)}"
        return text

    def check(self, queries):
        """Each query gives one row of integers."""
        lines = self.lines("sql", "--format", "csv", self.trace, input=";\n".join(queries))
        self.assertEqual(len(lines), 2 * len(queries))
        for query, line in zip(queries, lines[1::2]):
            row = self.plain.execute(query).fetchone()
            self.assertEqual(line, ",".join("" if v is None else str(v) for v in row), query)

    def test_filters(self):
        self.check([f"SELECT count(*), sum(ts) FROM p WHERE {self.condition('p')}"
                    for _ in range(150)])

    def test_joins(self):
        kinds = ["", "CROSS", "LEFT", "RIGHT", "FULL"]
        self.check([f"SELECT count(*), sum(a.ts), sum(b.ts * a.k) FROM p a"
                    f" {self.chance.choice(kinds)} JOIN {self.chance.choice('pq')} b"
                    f" ON {self.condition('b', 'a')} WHERE {self.condition('a')} OR a.k IS NOT 1"
                    for _ in range(200)])

    def test_correlated_subqueries(self):
        forms = ["min(b.ts) FROM q b WHERE {}", "max(b.ts) FROM q b WHERE {}",
                 "min(b.k) FROM q b WHERE {}", "b.ts FROM q b WHERE {} ORDER BY b.ts DESC LIMIT 1",
                 "b.k FROM q b WHERE {} ORDER BY b.word, b.k DESC LIMIT 1 OFFSET 1",
                 "count(DISTINCT b.word) FROM q b WHERE {}"]
        inner = [self.chance.choice(forms).format(self.condition("b", "a")) for _ in range(150)]
        self.check([f"SELECT count(*), sum(a.k * (SELECT {text})) FROM p a" for text in inner])

    def test_all_events_by_name(self):
        self.check([
            "SELECT count(*), sum(ts) FROM events WHERE name = 'q' AND ts > 1020",
            "SELECT count(*), sum(ts) FROM events WHERE name = 'Q' COLLATE NOCASE",
            "SELECT count(*), sum(ts) FROM events WHERE name = 'r'",
            "SELECT count(*), sum(b.ts) FROM events a, events b"
            " WHERE a.name = b.name AND a.ts < b.ts",
            "SELECT count(*), sum(e.ts) FROM p CROSS JOIN events e"
            " ON e.name = 'q' AND e.ts = p.ts OR e.ts = p.ts + 1 OR e.ts = p.ts",
        ])
