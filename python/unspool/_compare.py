"""What changed between two runs."""
from __future__ import annotations

from collections.abc import Iterable

from . import _core
from ._analyses import Argument, encode_arguments
from ._coresight import PathLike
from ._table import Table
from ._trace import Globs, Ids, Trace, open

Times = tuple[int | None, int | None]  # in the run before, and in the run after


def compare(analysis: str, before: Trace | PathLike, after: Trace | PathLike, *,
            table: str | None = None, measures: str | Iterable[str] = (),
            fail_over: float | None = None, ignore_under: int = 0, begin: Times = (None, None),
            end: Times = (None, None), where: str | None = None, tid: Ids = None, pid: Ids = None,
            comm: Globs = None, **arguments: Argument) -> Table:
    """Runs an analysis on two traces, and gives the table "changes", the largest first.

    With `fail_over`, the column "fails" is 1 where a measure grew by more than that many percent,
    and by at least `ignore_under`. `begin` and `end` hold a time for each trace. The other
    keywords are as for Trace.analyze().
    """
    if not 0 <= ignore_under < 2**64:
        raise _core.UsageError("ignore_under must be 0 or more, and fit in 64 bits")
    columns = [measures] if isinstance(measures, str) else measures
    encoded = encode_arguments(analysis, arguments)
    first, second = (run if isinstance(run, Trace) else open(run) for run in (before, after))
    results = _core.compare(
        analysis, first._opened, first._request(begin[0], end[0], where, tid, pid, comm),
        second._opened, second._request(begin[1], end[1], where, tid, pid, comm), encoded, table,
        tuple(name.encode() for name in columns), fail_over is not None, fail_over or 0,
        ignore_under)
    checks = first._output_check(), second._output_check()

    def check_output(path: bytes) -> None:
        for check in checks:
            check(path)

    return Table("changes", lambda _: _core.table_stream(results, "changes", ()), check_output)
