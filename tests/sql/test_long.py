"""Tables so long that workers read their columns and format their rows."""
import csv
import io
import json

from support import CommandTest
from support.ctf import Trace

COUNT = 36000
JOBS = "1", "2", "16"


def text_of(number):
    """A few texts are larger than a block of rows, and one stretch fills its batches."""
    if number % 9000 == 8999:
        return "huge," * 60000
    return f'say "{number}"' * (100 if 30000 < number < 32000 else number % 4)


class Long(CommandTest):
    def setUp(self):
        super().setUp()
        trace = Trace().declare("e", n="u32", kind="u8", text="string", half="f64")
        stream = trace.stream(0)
        for n in range(COUNT):
            stream.emit(n + 1, "e", n=n, kind=n % 3, text=text_of(n), half=n / 2)
        self.trace = trace.write(self.scratch / "trace")

    def run_query(self, query, form, jobs):
        return self.unspool("sql", "--format", form, "--jobs", jobs, query, self.trace).stdout

    def assert_rows(self, query, wanted):
        for jobs in JOBS:
            rows = json.loads(self.run_query(query, "json", jobs))
            self.assertTrue([tuple(row.values()) for row in rows] == wanted, (query, jobs))

    def test_every_value_comes_in_its_row(self):
        self.assert_rows("SELECT ts, text, half, rowid FROM e",
                         [(n + 1, text_of(n), n / 2, n + 1) for n in range(COUNT)])
        self.assert_rows("SELECT name, fields ->> 'n' FROM events",
                         [("e", n) for n in range(COUNT)])

    def test_conditions_keep_the_rows_numbers(self):
        self.assert_rows("SELECT rowid, text FROM e WHERE kind = 1 AND n > 5000",
                         [(n + 1, text_of(n)) for n in range(5001, COUNT) if n % 3 == 1])

    def test_the_columns_in_use_may_change_on_the_way(self):
        self.assert_rows("SELECT iif(n / 15000 = 1, text, half) FROM e",
                         [(text_of(n) if n // 15000 == 1 else n / 2,) for n in range(COUNT)])

    def test_a_value_outlives_its_batch(self):
        texts = [text for text in map(text_of, range(COUNT)) if text.startswith('say "2')]
        self.assert_rows("SELECT max(text), min(text) FROM e WHERE text LIKE 'say \"2%'",
                         [(max(texts), min(texts))])

    def test_each_part_of_a_compound_query_gives_its_own_values(self):
        self.assert_rows("SELECT n, 'a' FROM e WHERE n < 2 UNION ALL SELECT 7, x'0aff'",
                         [(0, "a"), (1, "a"), (7, "0aff")])

    def test_csv_and_text_do_not_depend_on_the_jobs(self):
        query = "SELECT name, fields FROM events"
        for form in "text", "csv":
            outputs = {self.run_query(query, form, jobs) for jobs in JOBS}
            self.assertEqual(len(outputs), 1, form)
        csv.field_size_limit(1 << 20)
        rows = csv.DictReader(io.StringIO(outputs.pop()))
        self.assertTrue([json.loads(row["fields"])["text"] for row in rows]
                        == [text_of(n) for n in range(COUNT)])
