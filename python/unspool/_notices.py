"""What a reading asks of the library, and what the library reports back while it reads."""
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

_WARNING, _FAULT, _LOST_EVENTS, _LOST_PACKETS = range(4)


class TraceWarning(UserWarning):
    """Something about a trace that does not stop the reading."""


class DamageWarning(TraceWarning):
    """Part of a trace cannot be read; the rest is delivered."""


class LossWarning(TraceWarning):
    """The tracer discarded events or packets."""


@dataclass(frozen=True)
class Fault:
    """One damaged place. The message names the file and the byte offset too."""

    message: str
    file: str | None
    offset: int | None


@dataclass(frozen=True)
class Loss:
    """Events or whole packets that the tracer discarded between two times.

    An overflow does not tell how much it lost. Its counts are 0, and it has a place in a file.
    """

    stream: str | None
    events: int
    packets: int
    begin: int | None
    end: int | None
    file: str | None = None
    offset: int | None = None


def warn_caller(message: str, category: type[Warning]) -> None:
    """Blames the first frame outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


class Notices:
    """Keeps each fault and loss once, however often its place is read."""

    def __init__(self, warn: Callable[[str, type[Warning]], None] = warn_caller) -> None:
        self.faults: dict[Fault, None] = {}
        self.losses: dict[Loss, None] = {}
        self._warn = warn

    def __call__(self, kind: int, message: str, file: str | None, offset: int | None,
                 stream: str | None, count: int, begin: int | None, end: int | None) -> None:
        if kind == _WARNING:
            self._warn(message, TraceWarning)
        elif kind == _FAULT:
            self.faults[Fault(message, file, offset)] = None
            self._warn(message, DamageWarning)
        else:
            first = not self.losses
            events, packets = (count, 0) if kind == _LOST_EVENTS else (0, count)
            place = (None, None) if count else (file, offset)
            self.losses[Loss(stream, events, packets, begin, end, *place)] = None
            if first:
                what = f"{stream}: the tracer discarded events" if count else message
                self._warn(f"{what}; Trace.losses lists all losses", LossWarning)


class Request(NamedTuple):
    """One reading. The extension takes the members in this order."""

    on_notice: Notices
    failures: list[BaseException]  # gets what a warning or a signal handler raised meanwhile
    begin: int | None = None
    end: int | None = None
    events: tuple[bytes, ...] = ()
    where: str | None = None
    limit: int = 0
    parts: tuple[int, int, int] = (0, 0, 0)  # a stream's index, the first part, and how many
    strict: bool = False
    tids: tuple[int, ...] = ()
    pids: tuple[int, ...] = ()
    comms: tuple[bytes, ...] = ()
