"""How to read CoreSight trace."""
from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Union

from . import _core

PathLike = Union[str, "os.PathLike[str]"]

# In the order of the library's enumerations, where 0 is "not given".
_FRAMINGS = ("aligned", "tpiu", "dstream", "none")
_PROFILES = ("a", "r", "m")
_PROTOCOLS = ("ptm", "etm3", "etm4", "ete", "stm", "itm")
_EVERY_ID = -1
_LAST_ID = 111


def _choice(what: str, name: str | None, names: tuple[str, ...]) -> int:
    if name is not None and name not in names:
        raise _core.UsageError(f"no such {what}: {name}; there are {', '.join(names)}")
    return 0 if name is None else names.index(name) + 1


def _number(what: str, value: int, most: int = (1 << 64) - 1, least: int = 0) -> int:
    if not least <= value <= most:
        raise _core.UsageError(f"{what} must be from {least} to {most}, and is {value}")
    return value


def _positive(what: str, value: int | None) -> int:
    return 0 if value is None else _number(what, value, least=1)


def _id(value: int) -> int:
    return _number("a source's ID", value, _LAST_ID)


def _image(image: PathLike | tuple[PathLike, int], is_elf: bool) -> tuple[bytes, int, bool, bool]:
    if not isinstance(image, tuple) and not is_elf:
        raise _core.UsageError("an image is a pair of a path and an address")
    path, address = image if isinstance(image, tuple) else (image, 0)
    return (os.fsencode(os.path.abspath(path)), _number("an address", address),
            isinstance(image, tuple), is_elf)


@dataclass(frozen=True, kw_only=True)
class CoreSight:
    """The command's CoreSight options. Naming a protocol makes a file a raw buffer.

    `protocol` is one name, or one for each source's ID. A key of `registers` is a name, or a pair
    of an ID and a name. `elf` lists paths, or pairs of a path and an address as `images` does.
    Events have time only with `timestamp_hz` or `cpu_hz`. It is that of a neighbouring timestamp
    or cycle count, and so is not exact.
    """

    protocol: str | Mapping[int, str] | None = None
    registers: Mapping[Any, int] = field(default_factory=dict)
    framing: str | None = None
    profile: str | None = None
    elf: PathLike | Sequence[PathLike | tuple[PathLike, int]] = ()
    images: Sequence[tuple[PathLike, int]] = ()
    skip: int = 0
    packets: bool = False
    timestamp_hz: int | None = None
    cpu_hz: int | None = None
    itm_prescale: int | None = None
    write_pointer: int = 0


class Settings(NamedTuple):
    """The extension takes the members in this order."""

    framing: int
    profile: int
    skip: int
    packets: bool
    protocols: tuple[tuple[int, int], ...]
    registers: tuple[tuple[int, str, int], ...]
    images: tuple[tuple[bytes, int, bool, bool], ...]
    timestamp_hz: int = 0
    cpu_hz: int = 0
    itm_prescale: int = 0
    write_pointer: int = 0


def settings(options: CoreSight | None) -> Settings | None:
    """Checks the options. The result means the same in any working folder."""
    if options is None:
        return None
    if isinstance(options.protocol, str):
        protocols = {_EVERY_ID: options.protocol}
    else:
        protocols = {_id(source): name for source, name in (options.protocol or {}).items()}
    registers = tuple(
        (_EVERY_ID, key, _number(key, value)) if isinstance(key, str)
        else (_id(key[0]), key[1], _number(key[1], value))
        for key, value in options.registers.items())
    elf = [options.elf] if isinstance(options.elf, (str, os.PathLike)) else options.elf
    return Settings(
        _choice("framing", options.framing, _FRAMINGS),
        _choice("profile", options.profile, _PROFILES),
        _number("skip", options.skip), options.packets,
        tuple((at, _choice("protocol", name, _PROTOCOLS)) for at, name in protocols.items()),
        registers,
        (*(_image(image, True) for image in elf),
         *(_image(image, False) for image in options.images)),
        _positive("timestamp_hz", options.timestamp_hz), _positive("cpu_hz", options.cpu_hz),
        _positive("itm_prescale", options.itm_prescale),
        _number("write_pointer", options.write_pointer))
