"""The statistics and REGEXP, against Python's."""
import json
import random
import statistics

from support import TRACES, CommandTest

SHOP = TRACES / "shop"


def rows_of(values):
    return f"(SELECT key AS i, value AS x FROM json_each('{json.dumps(values)}'))"


def percentile(values, percent):
    if len(values) == 1:
        return values[0]
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


class Functions(CommandTest):
    def query(self, text):
        result = self.unspool("sql", "--format", "json", text, SHOP)
        return [list(row.values()) for row in json.loads(result.stdout)]

    def test_percentiles(self):
        self.assertEqual(
            self.query("SELECT median(x), percentile(x, 0), percentile(x, 100), percentile(x, 25),"
                       " percentile_cont(x, 0.25), percentile_disc(x, 0.25)"
                       f" FROM {rows_of([40, None, 10, 20.0, 30])}"),
            [[25, 10, 40, 17.5, 17.5, 10]])

    def test_too_few_values_give_null(self):
        for values, expected in ([], [None] * 3), ([None], [None] * 3), ([7], [7, None, 0]):
            self.assertEqual(
                self.query(f"SELECT median(x), stddev(x), stddev_pop(x) FROM {rows_of(values)}"),
                [expected])

    def test_windows_agree_with_python(self):
        pick = random.Random(1)
        values = [pick.choice([None, pick.randrange(-3, 4), pick.uniform(-50, 50)])
                  for _ in range(200)]
        for before, after in (0, 0), (3, 0), (10, 20), (200, 0), (0, 200):
            rows = self.query(
                "SELECT median(x) OVER w, percentile(x, 90) OVER w, stddev_pop(x) OVER w"
                f" FROM {rows_of(values)}"
                f" WINDOW w AS (ORDER BY i ROWS BETWEEN {before} PRECEDING AND {after} FOLLOWING)")
            self.assertEqual(len(rows), len(values))
            for i, row in enumerate(rows):
                frame = [x for x in values[max(i - before, 0):i + after + 1] if x is not None]
                expected = [statistics.median(frame), percentile(frame, 90),
                            statistics.pstdev(frame)] if frame else [None] * 3
                for got, wanted in zip(row, expected):
                    self.assertAlmostEqual(got, wanted, places=9)

    def test_stddev_keeps_the_nanoseconds_of_times(self):
        times = [1798219455364574557 + step for step in (0, 2, 4)]
        self.assertEqual(self.query(f"SELECT stddev(x) FROM {rows_of(times)}"), [[2]])

    def test_stddev_forgets_an_outlier(self):
        for values in [10**14, 1, 3, 5], [1, 10**14, 1, 3, 5]:
            rows = self.query(
                f"SELECT stddev(x) OVER (ORDER BY i ROWS 2 PRECEDING) FROM {rows_of(values)}")
            self.assertEqual(rows[-1], [2])

    def test_regexp(self):
        self.assertEqual(
            self.query(r"SELECT 'kworker/12:0' REGEXP '/\d{2}:', 'ab' REGEXP '^b', 'A' REGEXP 'a',"
                       " 'A' REGEXP '(?i)a', 'é' REGEXP '^.$', 120 REGEXP '^1(2|3)',"
                       " NULL REGEXP 'a', 'a' REGEXP NULL, x'ff61' REGEXP 'a'"),
            [[1, 0, 0, 1, 1, 1, None, None, 1]])
        self.assertEqual(self.query(f"SELECT 'abc' REGEXP x FROM {rows_of(['b', 'd', 'c$'])}"),
                         [[1], [0], [1]])

    def test_wrong_arguments(self):
        for call, pattern in [
            ("median('1')", r"median\(\) takes finite numbers, and was given text"),
            ("stddev(1e999)", "an infinity"),
            ("stddev(x * 1e300)", "too far apart"),
            ("percentile(x, 101)", "from 0 to 100"),
            ("percentile_cont(x, 50)", "from 0 to 1\n"),
            ("percentile(x, NULL)", "from 0 to 100"),
            ("percentile(x, i)", "the same in every row"),
            ("x REGEXP '('", "missing closing parenthesis"),
        ]:
            self.assert_refused(pattern, "sql", f"SELECT {call} FROM {rows_of([1, 2])}", SHOP)

    def test_the_member_operator_agrees_with_json_extract(self):
        texts = ['{}', '{"a":1}', '{"ab":1,"a":-20,"a":3}', '{"a":-0}', '{"b":"a","a":"é !#"}',
                 '{"a":9223372036854775807}', '{"a":9223372036854775808}', '{"a":""}',
                 '{"a":-9223372036854775808}', '{"a":1.5}', '{"a":1e3}', '{"a":"x\\"y"}',
                 '{"b":{"a":1}}', '{"a":[1,2]}', '{"a":null}', '{"a":true}', '{"a": 1}', '[1]', '7',
                 '{"b":",\\"a\\":1"}', '{"A":1,"a_1":2}', None]
        for name in "a", "a_1", "b.a":
            rows = self.query(f"SELECT x ->> '{name}', x ->> '$.{name}',"
                              f" json_extract(x, '$.{name}') FROM {rows_of(texts)}")
            self.assertEqual([list(map(repr, row)) for row in rows],
                             [[repr(row[2])] * 3 for row in rows])
        self.assertEqual(self.query("""SELECT '[5,6]' ->> 1, json_array('{"a":[1]}' ->> 'a')"""),
                         [[6, '["[1]"]']])

    def test_the_member_operator_refuses_malformed_text(self):
        for text in '{"a":1', '{"a":1,}', '{"a":01}', '{"a":1}x', '{"a":-}', '{"a":"1}', "":
            result = self.unspool("sql", f"SELECT '{text}' ->> 'a'", SHOP, status=2)
            self.assertIn("malformed JSON", result.stderr)
