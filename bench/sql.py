"""SQL over all events: a window function in SQLite and in DuckDB, and the rows as CSV.

usage: sql.py [KERNEL_TRACE]

DuckDB comes from conda-forge, so it runs in a process of its own. Its times cover opening the trace
and not the imports. Exits 1 if the two answers differ.
"""
import json
import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

from lib import inputs
from lib.measure import CONDA_PYTHON, ROOT, RUNS, UNSPOOL, count_events, measure, output_of

WINDOW = """SELECT cpu_id, count(*) AS n, max(gap) AS longest
FROM (SELECT cpu_id, ts - lag(ts) OVER (PARTITION BY cpu_id ORDER BY ts) AS gap FROM events)
GROUP BY 1 ORDER BY 1"""


def time_duckdb(path: str) -> None:
    duckdb, unspool, _ = map(import_module, ["duckdb", "unspool", "pyarrow.dataset"])
    costs = []
    for _ in range(RUNS):
        wall, processor = time.perf_counter(), time.process_time()
        with duckdb.connect() as database:
            database.register("events", unspool.open(path).table("events", ["ts", "cpu_id"]))
            answer = database.sql(WINDOW).fetchall()
        costs.append((time.perf_counter() - wall, time.process_time() - processor))
    print(json.dumps([*min(costs), answer]))


def show(title: str, wall: float, processor: float) -> None:
    print(f"{title:34}{wall:10.2f}{processor:10.2f}", flush=True)


def main() -> None:
    if sys.argv[1:2] == ["--duckdb"]:
        time_duckdb(sys.argv[2])
        return
    trace = Path(sys.argv[1]) if sys.argv[1:] else inputs.kernel()
    subprocess.run([ROOT / "python" / "make-environment"], check=True)
    print(f"\nSQL on {trace.name}, {count_events(trace):,} events; "
          f"{len(os.sched_getaffinity(0))} processors, best of {RUNS}")
    print(f"{'':34}{'wall s':>10}{'cpu s':>10}", flush=True)
    for title, arguments in [
        ("JSON Lines", ["print", "--format", "jsonl"]),
        ("SELECT * as CSV", ["sql", "--format", "csv", "SELECT * FROM events"]),
        ("a member of fields", ["sql", "SELECT count(fields ->> 'tid') FROM events"]),
        ("a window function, SQLite", ["sql", WINDOW]),
    ]:
        cost = measure([UNSPOOL, *arguments, trace])
        show(title, cost.wall_seconds, cost.processor_seconds)
    wall, processor, answer = json.loads(
        output_of([CONDA_PYTHON, "-B", __file__, "--duckdb", trace]))
    show("a window function, DuckDB", wall, processor)
    rows = json.loads(output_of([UNSPOOL, "sql", "--format", "json", WINDOW, trace]))
    if answer != [list(row.values()) for row in rows]:
        sys.exit(f"DuckDB gives {answer}, and SQLite {rows}")


if __name__ == "__main__":
    main()
