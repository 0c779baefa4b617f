"""What the library's analyses declare, and their arguments as keywords."""
from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Union

from . import _core
from ._coresight import PathLike
from ._table import Table

Argument = Union[int, PathLike, Iterable[PathLike], None]

ALL_CASES = 2**64 - 1  # as `worst`

# An analysis that lacks the parameter ignores these keywords, and refuses any other.
_SHORTHANDS = {"chain_tid": "chain", "from_event": "from", "to_event": "to", "key": "key",
               "elf": "elf", "at": "at"}


class TableInfo(NamedTuple):
    columns: list[tuple[str, int]]  # each name with its kind
    streamed: bool
    worst_cases: bool


# Each analysis's tables, the main one first.
ANALYSES = {name: {table[0]: TableInfo(*table[1:]) for table in tables}
            for name, tables, _ in _core.analyses()}
_REPEATS = {name: dict(parameters) for name, _, parameters in _core.analyses()}


def _texts(value: Argument) -> list[bytes]:
    if value is None:
        return []
    if isinstance(value, (str, bytes, os.PathLike)):
        return [os.fsencode(value)]
    if isinstance(value, Iterable):
        return [os.fsencode(item) for item in value]
    return [b"%d" % operator.index(value)]


def encode_arguments(analysis: str, keywords: Mapping[str, Argument]) -> tuple[bytes, ...]:
    """Each name before its value, as _core takes them."""
    repeats = _REPEATS.get(analysis, {})
    encoded = []
    for keyword, value in keywords.items():
        name = _SHORTHANDS.get(keyword, keyword.replace("_", "-"))
        if name not in repeats and (keyword in _SHORTHANDS or analysis not in _REPEATS):
            continue
        if name not in repeats:
            raise TypeError(f"{analysis} has no parameter {keyword!r}")
        texts = _texts(value)
        if len(texts) > 1 and not repeats[name]:
            raise TypeError(f"{keyword} takes one value")
        encoded += [part for text in texts for part in (name.encode(), text)]
    return tuple(encoded)


class Tables(dict[str, Table]):
    """The tables of one pass. A streamed one, such as "intervals", is there only when named."""

    def __init__(self, filled: Mapping[str, Table], streamed: Callable[[str], Table]) -> None:
        super().__init__(filled)
        self._streamed = streamed

    def __missing__(self, name: str) -> Table:
        return self._streamed(name)
