"""An opened trace: its information, events, tables and analyses."""
from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from . import _core
from ._analyses import ALL_CASES, ANALYSES, Argument, Tables, encode_arguments
from ._coresight import CoreSight, PathLike, Settings, settings
from ._notices import Fault, Loss, Notices, Request
from ._table import Table

Ids = int | Iterable[int] | None
Globs = str | Iterable[str] | None


def _ids(name: str, ids: Ids) -> tuple[int, ...]:
    if ids is None:
        return ()
    listed = tuple(ids) if isinstance(ids, Iterable) else (ids,)
    if not listed:
        raise ValueError(f"{name} names no thread")
    return listed


def _comms(globs: Globs) -> tuple[bytes, ...]:
    encoded = _encoded(globs)
    if globs is not None and not encoded:
        raise ValueError("comm names no thread")
    return encoded


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[str]:
    several = [paths] if isinstance(paths, (str, os.PathLike)) else paths
    return [os.fspath(path) for path in several]


def _encoded(names: str | Iterable[str] | None) -> tuple[bytes, ...]:
    several = [names] if isinstance(names, str) else names or ()
    return tuple(name.encode() for name in several)


def _columns(names: Iterable[str] | None) -> tuple[bytes, ...]:
    encoded = _encoded(names)
    if names is not None and (not encoded or len(set(encoded)) < len(encoded)):
        raise _core.UsageError("columns must name one column or more, each once")
    return encoded


def _count(name: str, value: int | None) -> int:
    """The library takes 0 for "not given"."""
    if value is not None and value < 1:
        raise _core.UsageError(f"{name} must be 1 or more")
    return value or 0


@dataclass(frozen=True)
class Source:
    """One CTF trace, ftrace or perf recording, CoreSight capture or live session."""

    name: str
    path: str
    format: str
    uid: str | None
    env: dict[str, str | int]


@dataclass(frozen=True)
class Stream:
    """One sequence of events, such as a CPU's, as far as it is known without reading them."""

    name: str
    source: str
    bytes: int
    packets: int
    begin: int | None
    end: int | None
    parts: int  # how many pieces it can be read in; 0 if it cannot be read alone


class Event(_core.Event, Mapping[str, Any]):
    """A mapping from field names to values, which are decoded when they are asked for.

    A name is looked up in the payload, then the contexts, then the packet; "context.NAME" and
    "packet.NAME" always reach those. An event stays valid after the iterator has moved on.
    """

    __slots__ = ()

    def _keys(self) -> dict[str, None]:
        keys: dict[str, None] = {}
        for scope, name in self._members():
            keys[f"{scope}.{name}" if name in keys else name] = None
        return keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys())

    def __len__(self) -> int:
        return len(self._keys())

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Event):
            return super().__eq__(other)
        same_place = (self.ts, self.name, self.stream) == (other.ts, other.name, other.stream)
        return same_place and dict(self) == dict(other)

    def _scope(self, wanted: str) -> dict[str, Any]:
        return {name: self[f"{scope}.{name}"] for scope, name in self._members() if scope == wanted}

    @property
    def fields(self) -> dict[str, Any]:
        """The payload alone."""
        return self._scope("fields")

    @property
    def context(self) -> dict[str, Any]:
        return self._scope("context")

    @property
    def packet(self) -> dict[str, Any]:
        return self._scope("packet")

    def __repr__(self) -> str:
        return f"<unspool.Event {self.name!r} at {self.ts}: {dict(self)}>"


class Trace:
    """What open() gives. Many iterators and tables may read it at once, on any threads.

    Times are nanoseconds from the clock's origin, and `begin` and `end` are inclusive. `where` is
    an expression over fields, as for the command's --where.
    """

    def __init__(self, handle: _core.Trace, notices: Notices, strict: bool,
                 images: tuple[bytes, ...]) -> None:
        self._handle: _core.Trace | None = handle
        self._notices = notices
        self._strict = strict
        self._images = images

    @property
    def _opened(self) -> _core.Trace:
        if self._handle is None:
            raise _core.UsageError("the trace is closed")
        return self._handle

    def close(self) -> None:
        """Its memory goes once the last of its iterators, events and tables has gone too."""
        self._handle = None

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __repr__(self) -> str:
        names = [source.name for source in self.sources] if self._handle else "closed"
        return f"<unspool.Trace {names}>"

    @property
    def sources(self) -> list[Source]:
        return [Source(name, path, form, uid, dict(env))
                for name, path, form, uid, env in self._opened.sources()]

    @property
    def streams(self) -> list[Stream]:
        return [Stream(*stream) for stream in self._opened.streams()]

    @property
    def begin(self) -> int | None:
        """When the first packet begins."""
        return min((s.begin for s in self.streams if s.begin is not None), default=None)

    @property
    def end(self) -> int | None:
        """When the last packet ends."""
        return max((s.end for s in self.streams if s.end is not None), default=None)

    @property
    def event_names(self) -> list[str]:
        """The names that the trace declares, whether or not they occur."""
        return sorted(set(self._opened.class_names()))

    @property
    def analyses(self) -> list[str]:
        """The analyses that apply to it."""
        return [name for name in ANALYSES if self._opened.applies(name)]

    @property
    def faults(self) -> list[Fault]:
        """The damage in what has been read so far."""
        return list(self._notices.faults)

    @property
    def losses(self) -> list[Loss]:
        """What the tracer discarded, in what has been read so far."""
        return list(self._notices.losses)

    def _request(self, begin: int | None, end: int | None, where: str | None, tid: Ids = None,
                 pid: Ids = None, comm: Globs = None) -> Request:
        return Request(self._notices, [], begin, end, where=where, strict=self._strict,
                       tids=_ids("tid", tid), pids=_ids("pid", pid), comms=_comms(comm))

    def __iter__(self) -> Iterator[Event]:
        return self.events()

    def events(self, names: str | Iterable[str] | None = None, *, begin: int | None = None,
               end: int | None = None, where: str | None = None,
               limit: int | None = None, tid: Ids = None, pid: Ids = None,
               comm: Globs = None) -> Iterator[Event]:
        """The events in time order. `names` and `comm` are globs."""
        globs = _encoded(names)
        if limit == 0 or (names is not None and not globs):
            return iter(())
        request = self._request(begin, end, where, tid, pid, comm)
        return self._opened.cursor(request._replace(events=globs, limit=_count("limit", limit)),
                                   Event)

    def _output_check(self) -> Callable[[bytes], None]:
        handle, images = self._opened, self._images
        return lambda path: handle.check_output(path, images)

    def _is_own_table(self, name: str) -> bool:
        """Whether the name is not an event's. SQL decides in the same way."""
        analysis, _, table = name.partition("_")
        return name == "events" or (table in ANALYSES.get(analysis, ()) and (
            self._opened.applies(analysis) or name not in self.event_names))

    def _event_of(self, table: str) -> str:
        """An event whose name another table has goes by that name with _2."""
        names, stem = self.event_names, table.removesuffix("_2")
        return stem if table not in names and stem in names and self._is_own_table(stem) else table

    def _event_table(self, name: str, columns: Iterable[str] | None, request: Request) -> Table:
        handle, wanted = self._opened, _columns(columns)
        event = None if name == "events" else self._event_of(name)
        return Table(name, lambda failures: handle.stream(event, wanted,
                                                          request._replace(failures=failures)),
                     self._output_check())

    def _results_table(self, results: object, analysis: str, table: str,
                       columns: tuple[bytes, ...]) -> Table:
        return Table(f"{analysis}_{table}", lambda _: _core.table_stream(results, table, columns),
                     self._output_check())

    def _streamed_table(self, analysis: str, table: str, columns: tuple[bytes, ...],
                        request: Request, arguments: tuple[bytes, ...]) -> Table:
        handle = self._opened
        if table not in ANALYSES[analysis]:
            raise KeyError(table)
        return Table(f"{analysis}_{table}",
                     lambda failures: handle.analysis_stream(
                         analysis, table, columns, request._replace(failures=failures), arguments),
                     self._output_check())

    def table(self, name: str, columns: Iterable[str] | None = None, *, begin: int | None = None,
              end: int | None = None, where: str | None = None, tid: Ids = None, pid: Ids = None,
              comm: Globs = None, **arguments: Argument) -> Table:
        """The events with one name, "events" for all, or an analysis's table, as "cpu_threads".

        Events and intervals are read when the table is, and only the columns asked for are decoded.
        The other keywords are the analysis's, as for analyze().
        """
        request = self._request(begin, end, where, tid, pid, comm)
        if name == "events" or not self._is_own_table(name):
            if arguments:
                raise TypeError(f"a table of events has no parameter {min(arguments)!r}")
            return self._event_table(name, columns, request)
        analysis, _, table = name.partition("_")
        info, encoded = ANALYSES[analysis][table], encode_arguments(analysis, arguments)
        if info.streamed:
            return self._streamed_table(analysis, table, _columns(columns), request, encoded)
        results = self._opened.analyze(analysis, table, request,
                                       ALL_CASES if info.worst_cases else 0, encoded)
        return self._results_table(results, analysis, table, _columns(columns))

    def analyze(self, name: str, *, begin: int | None = None, end: int | None = None,
                where: str | None = None, worst: int | None = None, chain_tid: int | None = None,
                from_event: str | None = None, to_event: str | None = None,
                key: Argument = None, elf: Argument = (), at: int | None = None,
                tid: Ids = None, pid: Ids = None, comm: Globs = None,
                **arguments: Argument) -> dict[str, Table]:
        """Runs an analysis, and gives its tables by name, the main one first.

        The keywords after `worst` are the options of the analysis's command. The table "intervals"
        is not listed, and is read anew when it is named.
        """
        request = self._request(begin, end, where, tid, pid, comm)
        encoded = encode_arguments(name, {
            "chain_tid": chain_tid or None, "from_event": from_event, "to_event": to_event,
            "key": key, "elf": elf, "at": at, **arguments})
        results = self._opened.analyze(name, None, request, _count("worst", worst), encoded)
        return Tables({table: self._results_table(results, name, table, ())
                       for table, info in ANALYSES[name].items() if not info.streamed},
                      lambda table: self._streamed_table(name, table, (), request, encoded))

    def to_parquet(self, name: str, path: PathLike, columns: Iterable[str] | None = None, *,
                   begin: int | None = None, end: int | None = None, where: str | None = None,
                   **options: Any) -> None:
        """Short for table(name, ...).to_parquet(path, ...)."""
        self.table(name, columns, begin=begin, end=end, where=where).to_parquet(path, **options)


_ALIGNMENTS = (None, "network")  # in the order of unspool_alignment


def open_with(notices: Notices, paths: PathLike | Iterable[PathLike], *, jobs: int | None = None,
              sysroot: PathLike = "", clock_offset_ns: int = 0, strict: bool = False,
              coresight: Settings | None = None, align: str | None = None,
              reference: str | None = None, metadata: PathLike = "") -> Trace:
    if align not in _ALIGNMENTS:
        raise ValueError(f'align must be "network" or None, not {align!r}')
    handle = _core.Trace(tuple(map(os.fsencode, as_paths(paths))), Request(notices, []),
                         _count("jobs", jobs), clock_offset_ns, os.fsencode(sysroot), coresight,
                         _ALIGNMENTS.index(align), reference, os.fsencode(metadata))
    if strict and notices.faults:
        raise _core.Error(next(iter(notices.faults)).message)
    images = tuple(image[0] for image in coresight.images) if coresight else ()
    return Trace(handle, notices, strict, images)


def open(paths: PathLike | Iterable[PathLike], *, jobs: int | None = None,
         sysroot: PathLike | None = None, clock_offset_ns: int = 0, strict: bool = False,
         coresight: CoreSight | None = None, align: str | None = None,
         reference: str | None = None, metadata: PathLike | None = None) -> Trace:
    """Opens one path or several, of any kind that the command takes, as one trace.

    `jobs` bounds the threads, `sysroot` holds the traced machine's binaries, and `strict` makes
    damage an Error in place of a DamageWarning. A raw buffer needs `coresight`.
    `align="network"` puts all hosts' times on the clock of the host `reference`. With `metadata`,
    the paths are bare CTF streams that this file describes.
    """
    return open_with(Notices(), paths, jobs=jobs, sysroot=sysroot or "",
                     clock_offset_ns=clock_offset_ns, strict=strict, coresight=settings(coresight),
                     align=align, reference=reference, metadata=metadata or "")
