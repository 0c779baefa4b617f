"""Traces on shared storage as Dask data frames.

A partition is named by a path and plain numbers, so any worker can read it, and read it again if
another worker is lost. The files must not change meanwhile.
"""
from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import dask.dataframe
import pandas
import pyarrow

from . import _core
from ._analyses import ANALYSES
from ._coresight import CoreSight, PathLike, Settings, settings
from ._notices import DamageWarning, Notices, warn_caller
from ._table import pandas_frame
from ._trace import Event, Trace, as_paths, open_with

__all__ = ["analyze", "read"]

_WHOLE = (0, 0, 0)
_BEFORE_ALL_EVENTS = 1 - (1 << 63)
_CELL_TYPES = ("string", "int64", "uint64", "double", "string")  # by unspool_cell_kind


@dataclass(frozen=True)
class _Partition:
    path: str
    parts: tuple[int, int, int]
    columns: tuple[str, ...]  # those that its trace has
    coresight: Settings | None


def _warn_client(message: str, category: type[Warning]) -> None:
    """On a cluster's worker, a warning would otherwise end in that worker's log."""
    try:
        import distributed
        distributed.get_worker()
    except (ImportError, ValueError):
        warn_caller(message, category)
    else:
        distributed.warn(message, category)


def _open_to_plan(paths: str | list[str], strict: bool, coresight: Settings | None) -> Trace:
    """What there is to warn of is found again when the partitions are read."""
    return open_with(Notices(lambda message, category: None), paths, strict=strict,
                     coresight=coresight)


def _absolute(paths: PathLike | Iterable[PathLike]) -> list[str]:
    absolute = [os.path.abspath(path) for path in as_paths(paths)]
    if not absolute:
        raise _core.UsageError("name a trace")
    return absolute


def _runs(trace: Trace, partition_bytes: int) -> Iterator[tuple[int, int, int]]:
    """Cuts each stream into runs of about equal length."""
    streams = trace.streams
    if not streams or not all(stream.parts for stream in streams):
        yield _WHOLE
        return
    for index, stream in enumerate(streams):
        count = min(stream.parts, max(1, -(-stream.bytes // partition_bytes)))
        for i in range(count):
            first = stream.parts * i // count
            yield index, first, stream.parts * (i + 1) // count - first


def _has_column(trace: Trace, name: str, column: str) -> bool:
    try:
        trace.table(name, [column])
    except _core.UsageError:
        return False
    return True


def _conform(column: pyarrow.ChunkedArray, kind: pyarrow.DataType) -> pyarrow.ChunkedArray:
    """Widens one trace's column to the type that holds every trace's."""
    as_json = pyarrow.types.is_nested(column.type) or pyarrow.types.is_binary(column.type)
    if not (as_json and pyarrow.types.is_string(kind)):
        return column.cast(kind)
    texts = [value.hex() if isinstance(value, bytes) else value for value in column.to_pylist()]
    return pyarrow.chunked_array([[
        None if value is None else
        json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=bytes.hex)
        for value in texts]], kind)


def _report_unreadable_files(trace: Trace) -> None:
    """A file with no sound packet is in no stream, so it is left to a trace's first partition."""
    def warn_of_damage(message: str, category: type[Warning]) -> None:
        if category is DamageWarning:
            _warn_client(message, category)

    request = trace._request(None, _BEFORE_ALL_EVENTS, None)
    next(trace._opened.cursor(request._replace(on_notice=Notices(warn_of_damage)), Event), None)


def _read_partition(partition: _Partition, name: str, schema: pyarrow.Schema,
                    selection: tuple[int | None, int | None, str | None], strict: bool,
                    columns: Sequence[str] | None = None) -> pandas.DataFrame:
    """Dask passes `columns` when a computation needs only some."""
    wanted = schema.names if columns is None else [columns] if isinstance(columns, str) else columns
    own = [column for column in wanted if column in partition.columns]
    # Dask runs a partition on each of its threads already.
    trace = open_with(Notices(_warn_client), partition.path, jobs=1, strict=strict,
                      coresight=partition.coresight)
    if partition.parts[:2] == (0, 0) and partition.parts != _WHOLE:
        _report_unreadable_files(trace)
    request = trace._request(*selection)._replace(parts=partition.parts)
    rows = trace._event_table(name, own or ["ts"], request).to_arrow()
    if not wanted:
        return pandas.DataFrame(index=range(len(rows)))
    fields = [schema.field(column) for column in wanted]
    arrays = [_conform(rows[field.name], field.type) if field.name in own
              else pyarrow.nulls(len(rows), field.type) for field in fields]
    return pandas_frame(pyarrow.Table.from_arrays(arrays, schema=pyarrow.schema(fields)))


def read(paths: PathLike | Iterable[PathLike], name: str, columns: Iterable[str] | None = None, *,
         begin: int | None = None, end: int | None = None, where: str | None = None,
         partition_bytes: int = 256 << 20, strict: bool = False,
         coresight: CoreSight | None = None) -> dask.dataframe.DataFrame:
    """The table `name` of every trace, as Trace.table() gives it but not merged by time.

    A partition is a run of one stream's packets, of about `partition_bytes` on disk. The columns
    are the union of the traces'; a trace that lacks the event gives no rows.
    """
    if partition_bytes < 1:
        raise _core.UsageError("partition_bytes must be 1 or more")
    wanted = None if columns is None else [columns] if isinstance(columns, str) else list(columns)
    paths, reading = _absolute(paths), settings(coresight)
    partitions: list[_Partition] = []
    examples: dict[tuple[object, ...], str] = {}  # a path for each layout of the table
    for path in paths:
        trace = _open_to_plan(path, strict, reading)
        if name != "events" and trace._event_of(name) not in trace.event_names:
            continue
        own = None if wanted is None else [c for c in wanted if _has_column(trace, name, c)]
        table = trace.table(name, None if own is None else own or ["ts"])
        examples.setdefault(tuple(pyarrow.schema(table)), path)
        partitions += (_Partition(path, run, tuple(table.columns), reading)
                       for run in _runs(trace, partition_bytes))

    # With no example, the first trace is there to say which name might have been meant.
    together = _open_to_plan(list(examples.values()) or paths[:1], False, reading)
    request = together._request(begin, end, where)
    schema = pyarrow.schema(together._event_table(name, wanted, request))
    with dask.config.set({"dataframe.convert-string": False}):
        return dask.dataframe.from_map(
            _read_partition, partitions, args=(name, schema, (begin, end, where), strict),
            meta=pandas_frame(schema.empty_table()), label="unspool-read", enforce_metadata=False)


def _analyze_one(path: str, analysis: str, table: str, opening: dict[str, Any],
                 options: dict[str, Any]) -> pandas.DataFrame:
    trace = open_with(Notices(_warn_client), path, jobs=1, **opening)
    rows = trace.analyze(analysis, **options)[table].to_arrow()
    return _with_path(rows, path)


def _with_path(rows: pyarrow.Table, path: str) -> pandas.DataFrame:
    return pandas_frame(rows.append_column("trace_path", pyarrow.repeat(path, len(rows))))


def analyze(paths: PathLike | Iterable[PathLike], name: str, table: str | None = None, *,
            sysroot: PathLike | None = None, strict: bool = False,
            coresight: CoreSight | None = None, **options: Any) -> dask.dataframe.DataFrame:
    """One table of an analysis, by default its main one, with a partition for each path.

    The column `trace_path` tells the traces apart. The options are those of Trace.analyze().
    """
    paths = _absolute(paths)
    if name not in ANALYSES:
        raise _core.UsageError(f"no such analysis: {name}; there are {', '.join(ANALYSES)}")
    table = table or next(iter(ANALYSES[name]))
    if table not in ANALYSES[name]:
        raise _core.UsageError(f"no such table: {table}; {name} has {', '.join(ANALYSES[name])}")
    schema = pyarrow.schema((column, _CELL_TYPES[kind])
                            for column, kind in ANALYSES[name][table].columns)
    opening = {"sysroot": os.path.abspath(sysroot) if sysroot else "", "strict": strict,
               "coresight": settings(coresight)}
    with dask.config.set({"dataframe.convert-string": False}):
        return dask.dataframe.from_map(
            _analyze_one, paths, args=(name, table, opening, options),
            meta=_with_path(schema.empty_table(), ""), label="unspool-analyze",
            enforce_metadata=False)
