"""--where: its grammar, what it means for each kind of field, and its messages."""
import operator
import random
from pathlib import Path

from support import CommandTest
from support.ctf import Trace, enum, text

KINDS = Path(__file__).with_name("kinds.mctf")
RELATIONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
             ">": operator.gt, ">=": operator.ge}


class WhereTest(CommandTest):
    def assert_selects(self, trace, cases):
        """`cases` gives for each expression the field `n` of the events that it selects."""
        for where, expected in cases.items():
            with self.subTest(where):
                events = self.events(trace, "--where", where)
                self.assertEqual([event["fields"]["n"] for event in events], expected)


class Kinds(WhereTest):
    def test_numbers(self):
        self.assert_selects(KINDS, {
            "big < 0": [0], "0 < big": [2], "leb == -300": [0], "leb >= +0x12C": [2],
            "real == 0.1": [0], "real == 3": [2], "real < -.5e0": [1], "n > 0.5": [1, 2],
            "n == 2.0": [2], "flag == true": [1, 2], "flag == false": [0], "leb < big": [0],
            "n == 010": [], "n != -1": [0, 1, 2],
        })

    def test_text(self):
        self.assert_selects(KINDS, {
            'text == "abc"': [1], "text == ''": [0], 'text != "abc"': [0, 2], 'text < "ab"': [0, 2],
            '"abc" <= text': [1], r'text == "\x61bc"': [1], 'wide == "naïve"': [2],
            "text == wide": [0, 1], 'blob == "ab01"': [1],
        })

    def test_globs(self):
        self.assert_selects(KINDS, {
            'text ~ "a*"': [1, 2], 'text ~ "*"': [0, 1, 2], 'text ~ "a"': [], 'text ~ "?b?"': [1],
            r'text ~ "a\*c"': [2], 'text ~ "a[!b]c"': [2], 'text ~ "abcd*"': [],
            'wide ~ "*ve"': [2], 'blob ~ "ff*"': [2],
        })

    def test_labels(self):
        self.assert_selects(KINDS, {
            'mode == "low"': [0, 1], 'mode == "odd"': [1], 'mode != "odd"': [0, 2],
            "mode == 2": [2],
            'mode ~ "*"': [0, 1], 'mode == "none"': [], 'mode != "none"': [0, 1, 2],
            'mode < "z"': [], 'bits == "write"': [2], 'bits == "read"': [1, 2], "bits == 3": [2],
        })

    def test_paths_and_what_may_be_missing(self):
        self.assert_selects(KINDS, {
            "list[0].x == 9": [1], "list[1].x == 9": [2], "list[1].x != 9": [],
            "!(list[1].x == 9)": [0, 1], "maybe != 4": [1], "maybe == n": [],
            "`odd name` == 5": [1],
            'either == "seven"': [0, 1], 'either != "seven"': [2], "either == 2": [2],
            "either != 2": [1], "absent != 1": [], "!(absent == 1)": [0, 1, 2],
            "absent == 1 || n == 1": [1], "text != 1": [], 'n != "x"': [],
        })

    def test_a_field_alone(self):
        self.assert_selects(KINDS, {"flag": [1, 2], "!big": [1], "text": [1, 2], "maybe": [2],
                                    "list": [1, 2], "list[1]": [2], "real": [0, 1, 2]})

    def test_precedence(self):
        self.assert_selects(KINDS, {
            "n == 0 || n == 1 && n == 2": [0], "(n == 0 || n == 1) && flag": [1],
            "!n == 0 && !!flag": [1, 2], "\tn==1||\nn==2 ": [1, 2],
        })


class Built(WhereTest):
    def test_scopes(self):
        trace = Trace(context={"tid": "u8", "own": "u8"})
        trace.declare("with", n="u8", tid="u8", cpu_id="u8").declare("without", n="u8")
        stream = trace.stream(cpu_id=3)
        stream.emit(1, "with", n=0, tid=1, cpu_id=9, context={"tid": 2})
        stream.emit(2, "without", n=1, tid=1, own=4)
        self.assert_selects(trace.write(self.scratch), {
            "tid == 1": [0, 1], "context.tid == 1": [1], "fields.tid == 1": [0], "own == 4": [1],
            "cpu_id == 3": [1], "packet.cpu_id == 3": [0, 1], "tid < context.tid": [0],
        })

    def test_long_and_fixed_text(self):
        trace = Trace().declare("e", n="u8", long="string", comm=text(4),
                                e=enum("s8", NEG=(-9, -1)))
        trace.stream().emit(1, "e", n=0, long="x" * 5000 + "y", comm="full", e=-3)
        trace.streams[0].emit(2, "e", n=1, long='\t"', comm="ab")
        self.assert_selects(trace.write(self.scratch), {
            'long ~ "*xy"': [0], 'comm == "full"': [0], 'comm == "ab"': [1], 'comm ~ "*l"': [0],
            r'long == "\t\""': [1], 'e == "NEG"': [0],
        })

    def test_random_expressions_agree_with_exact_arithmetic(self):
        unsigned = [0, 1, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1]
        signed = [-2**63, -2**53 - 1, -1, 0, 1, 2**53 + 1, 2**63 - 1]
        reals = [0.0, -0.5, 2.0**53, 2.0**63, -2.0**63, 2.0**64, float("inf"), float("nan")]
        chance = random.Random(7)
        rows = [{"n": n, "u": chance.choice(unsigned), "s": chance.choice(signed),
                 "f": chance.choice(reals)} for n in range(120)]
        trace = Trace().declare("e", n="u8", u="u64", s="s64", f="f64")
        stream = trace.stream()
        for row in rows:
            stream.emit(row["n"], "e", **row)

        def expression(depth):
            """Gives its text, and the set of rows that Python selects."""
            if not depth:
                sides = [chance.choice("usf"), chance.choice([*unsigned, *signed, *"usfusf"])]
                chance.shuffle(sides)
                sign, holds = chance.choice(list(RELATIONS.items()))
                return f"{sides[0]} {sign} {sides[1]}", {
                    row["n"] for row in rows if holds(*(row.get(side, side) for side in sides))}
            (a, in_a), (b, in_b) = expression(depth - 1), expression(chance.randrange(depth))
            return chance.choice([(f"({a} && {b})", in_a & in_b), (f"({a} || {b})", in_a | in_b),
                                  (f"!({a})", set(range(len(rows))) - in_a)])

        cases = [expression(depth) for depth in [0] * 120 + [3] * 40]
        self.assert_selects(trace.write(self.scratch), {text: sorted(ns) for text, ns in cases})


class Messages(CommandTest):
    def test_syntax_errors_give_the_column(self):
        for where, column, cause in [
            ("n = 1", 3, "write =="), ("n ==", 5, "expected a field.*at the end"),
            ("(n == 1", 8, r"'\)'"), ("n == 1)", 7, "expected"), ("n == 1 and n", 8, "&&"),
            ('text == "ab', 9, "never closed"), ("1 == 1", 1, "needs a field"),
            ("text ~ n", 1, "quoted glob"), ("n == 12ab", 6, "not a number"),
            ("n == 0x10000000000000000", 6, "64 bits"), ("list[x]", 6, "index"),
            ("list.", 6, "name"),
        ]:
            with self.subTest(where):
                self.assert_refused(f"--where:1:{column}: .*{cause}", KINDS, "--where", where)

    def test_limits(self):
        self.assertEqual(len(self.lines(KINDS, "--where", "(" * 64 + "n" + ")" * 64)), 2)
        self.assert_refused("limit of 64", KINDS, "--where", "(" * 50000)
        self.assert_refused("limit of 64", KINDS, "--where", "!" * 50000)
        self.assertEqual(len(self.lines(KINDS, "--where", "||".join(["n==1"] * 4096))), 1)
        self.assert_refused("limit of 4096", KINDS, "--where", "||".join(["n==1"] * 4097))

    def test_slips_get_a_warning(self):
        for where, warning in [
            ("txet == 1", "no selected event has a field 'txet'; did you mean 'text'"),
            ("text == bash", 'needs quotes: "bash"'),
            ('n == "1"', "'n' be compared with text"),
            ("text == 1", "'text' be compared with a number"),
        ]:
            with self.subTest(where):
                self.assertIn(warning, self.unspool(KINDS, "--where", where).stderr)
        self.assertEqual(self.unspool(KINDS, "--where", "n == 9 || maybe").stderr, "")
