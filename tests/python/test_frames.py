"""Tables in pyarrow, pandas, Polars, DuckDB and Parquet."""
import warnings

import duckdb
import pandas
import polars
import pyarrow
import pyarrow.parquet
import samples
import unspool
from support import TRACES, CommandTest, manual


class Frames(CommandTest):
    def setUp(self):
        super().setUp()
        self.table = unspool.open(samples.every_type(self.scratch / "types")).table("e")

    def test_pyarrow(self):
        table = pyarrow.table(self.table)
        table.validate(full=True)
        self.assertEqual(table.to_pylist(), samples.ROWS)
        types = {"ts": "int64", "tag": "uint8", "flag": "bool", "small": "int16", "big": "uint64",
                 "real": "float", "blob": "binary", "number": "decimal128(20, 0)", "any": "string",
                 "items": "list<item: struct<a: uint8, b: list<item: string>>>"}
        self.assertEqual({name: str(table[name].type) for name in types}, types)

    def test_large_tables_come_in_valid_batches(self):
        trace = unspool.open(samples.every_type(self.scratch / "many", repeats=50_001))
        table = trace.table("e").to_arrow()
        table.validate(full=True)
        self.assertGreater(len(table.to_batches()), 1)
        self.assertTrue(table.equals(pyarrow.table(self.table).take([0, 1] * 50_001)))

    def test_every_recorded_table_is_valid(self):
        trace = unspool.open([TRACES / "kernel", TRACES / "shop"])
        counts = trace.table("events", ["name"]).to_pandas().name.value_counts()
        self.assertGreater(len(counts), 30)
        for name, count in counts.items():
            table = trace.table(name).to_arrow()
            table.validate(full=True)
            self.assertEqual(len(table), count, name)

    def test_each_table_of_ros2_is_a_data_frame(self):
        trace = unspool.open(TRACES / "ros2")
        for name in "callbacks topics timers paths intervals calls".split():
            rows = self.rows("ros2", "--table", name, TRACES / "ros2")
            frame = trace.table("ros2_" + name).to_pandas()
            self.assertEqual((list(frame), len(frame)), (list(rows[0]), len(rows)), name)

    def test_pandas_keeps_integers_exact(self):
        frame = self.table.to_pandas()
        self.assertEqual((frame.maybe[1], str(frame.small.dtype)), (2**64 - 3, "int16"))
        self.assertEqual(pyarrow.Table.from_pandas(frame).to_pylist(), samples.ROWS)
        self.assertEqual(list(pandas.DataFrame.from_arrow(self.table).text), ["", "é\ufffd"])

    def test_polars(self):
        self.assertEqual(polars.DataFrame(self.table).to_dicts(), samples.ROWS)

    def test_duckdb(self):
        with duckdb.connect() as database:
            database.register("e", self.table)
            self.assertEqual(database.sql("FROM e").fetchall(),
                             [tuple(row.values()) for row in samples.ROWS])
            self.assertEqual(database.sql("SELECT count(*) FROM e a, e b").fetchone(), (4,))

    def test_duckdb_and_sqlite_agree_on_a_window_over_two_columns(self):
        query = ("SELECT cpu_id, ts, ts - lag(ts) OVER (PARTITION BY cpu_id ORDER BY ts) AS gap"
                 " FROM events ORDER BY 1, 2, 3 NULLS FIRST")
        expected = [tuple(int(cell) if cell else None for cell in row.values())
                    for row in self.rows("sql", query, TRACES / "kernel")]
        with duckdb.connect() as database:
            trace = unspool.open(TRACES / "kernel")
            database.register("events", trace.table("events", ["ts", "cpu_id"]))
            self.assertEqual(database.sql("FROM events").columns, ["ts", "cpu_id"])
            self.assertEqual(database.sql(query).fetchall(), expected)

    def test_parquet(self):
        self.table.to_parquet(self.scratch / "e.parquet")
        self.assertEqual(pyarrow.parquet.read_table(self.scratch / "e.parquet").to_pylist(),
                         samples.ROWS)
        trace = unspool.open(samples.numbered(self.scratch / "numbered"))
        trace.to_parquet("e", self.scratch / "e.parquet", ["n"], begin=1000)
        self.assertEqual(pyarrow.parquet.read_table(self.scratch / "e.parquet").shape, (0, 1))

    def test_a_failure_leaves_the_old_parquet_file(self):
        trace = unspool.open(samples.numbered(self.scratch / "bad", damaged=True), strict=True)
        target = self.scratch / "out" / "e.parquet"
        target.parent.mkdir()
        target.write_text("old")
        self.assertRaisesRegex(unspool.Error, "channel_0: offset", trace.to_parquet, "e", target)
        self.assertEqual([file.read_text() for file in target.parent.iterdir()], ["old"])

    def test_damage_reaches_every_consumer(self):
        folder = samples.numbered(self.scratch / "bad", damaged=True)
        for consume in (pyarrow.table, polars.DataFrame, unspool.Table.to_pandas,
                        lambda table: duckdb.from_arrow(table).fetchall()):
            trace = unspool.open(folder)
            with self.assertWarns(unspool.DamageWarning):
                self.assertEqual(len(consume(trace.table("e"))), 49)
            self.assertEqual(len(trace.faults), 1)
        with warnings.catch_warnings(), self.assertRaises(unspool.DamageWarning):
            warnings.simplefilter("error")
            trace.table("e").to_pandas()

    def test_the_manual(self):
        for page in manual.PAGES:
            if manual.blocks(page, "pycon"):
                with self.subTest(page.name):
                    samples.run_manual(self, page)
