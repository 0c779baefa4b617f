"""Holds every #include to the table of folders in docs/architecture.md.

usage: check_layers.py [ROOT]

A row names its folders in its first cell, and in its last the folders that they may use, each by
its last name. A folder may also use whatever those may, and always the public headers.

Neither modules nor sibling folders may include each other in a circle. A module is X.c with X.h.
No two files may define a type of one prefixed name.
"""
import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

CHECKED = ("include", "src", "cli", "python", "web")
PUBLIC = "include/unspool/"
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]')
INTERNAL_NAME = re.compile(r"\busp_\w+")
TYPE = re.compile(r"\b(?:struct|union|enum) ((?:usp|unspool|ctf|cs|sql|tp|ros)_\w+) \{")

Layers = dict[str, set[str]]


def read_layers(page: Path) -> Layers:
    """Gives each folder with all the folders that it may use."""
    names: dict[str, list[str]] = {}
    for line in page.read_text(encoding="utf-8").splitlines():
        cells = line.split("|")[1:-1]
        if len(cells) == 3:
            for folder in re.findall(r"`([\w/]+/)`", cells[0]):
                listed = (name.strip(" `/") for name in cells[2].split(","))
                names[folder] = [name for name in listed if name and "public API" not in name]
    by_name = {Path(folder).name: folder for folder in names}

    def reach(folder: str, path: tuple[str, ...]) -> set[str]:
        if folder in path:
            sys.exit(f"{page}: the folders use each other: {', '.join(path)}")
        allowed = {folder, PUBLIC}
        for name in names[folder]:
            if Path(name).name not in by_name:
                sys.exit(f"{page}: {folder} may use '{name}', which is no folder of the table")
            allowed |= reach(by_name[Path(name).name], (*path, folder))
        return allowed

    return {folder: reach(folder, ()) for folder in names}


def layer_of(file: Path, layers: Layers) -> str | None:
    holders = [folder for folder in layers if file.is_relative_to(folder)]
    return max(holders) if holders else None  # the innermost


def find_header(root: Path, file: Path, name: str) -> Path | None:
    for folder in (str(file.parent), "include", "src", "cli"):
        header = (root / folder / name).resolve()
        if header.is_file() and header.is_relative_to(root):
            return header.relative_to(root)
    return None


def breaches(root: Path, file: Path, layers: Layers) -> Iterator[str]:
    layer = layer_of(file, layers)
    if not layer:
        yield f"{file}: its folder is not in the table"
        return
    for number, header in includes(root, file):
        if layer_of(header, layers) not in layers[layer]:
            yield f"{file}:{number}: {layer} may not use {header}"
    for number, line in enumerate((root / file).read_text(encoding="utf-8").splitlines(), 1):
        if not file.is_relative_to("src") and (internal := INTERNAL_NAME.search(line)):
            yield f"{file}:{number}: {internal[0]} is not public"


def includes(root: Path, file: Path) -> Iterator[tuple[int, Path]]:
    """Gives the project's own headers, each with the number of its line."""
    for number, line in enumerate((root / file).read_text(encoding="utf-8").splitlines(), 1):
        include = INCLUDE.match(line)
        if include and (header := find_header(root, file, include[1])):
            yield number, header


def siblings(file: Path, header: Path) -> tuple[str, str] | None:
    """The two folders at which the paths part, unless one file's folder holds the other's."""
    for own, other in zip(reversed(file.parents), reversed(header.parents)):
        if own != other:
            return f"{own}/", f"{other}/"
    return None


def circles(root: Path, files: list[Path]) -> Iterator[str]:
    uses: dict[str, dict[str, str]] = {}  # for each user and what it uses, one include that does
    for file in files:
        for number, header in includes(root, file):
            modules = str(file.with_suffix("")), str(header.with_suffix(""))
            for user, used in filter(None, (modules, siblings(file, header))):
                if user != used:
                    uses.setdefault(user, {}).setdefault(used, f"{file}:{number} includes {header}")
    while True:
        try:
            TopologicalSorter(uses).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
            steps = [uses[user].pop(used) for user, used in pairwise(circle)]
            yield "\n    ".join([f"a circle: {' > '.join(circle)}", *steps])


def namesakes(root: Path, files: list[Path]) -> Iterator[str]:
    homes: dict[str, Path] = {}
    for file in files:
        for name in TYPE.findall((root / file).read_text(encoding="utf-8")):
            if homes.setdefault(name, file) != file:
                yield f"{file}: {name} is also a type of {homes[name]}"


def main() -> int:
    root = (Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent).resolve()
    layers = read_layers(root / "docs" / "architecture.md")
    files = sorted(file.relative_to(root) for folder in CHECKED
                   for file in (root / folder).rglob("*.[ch]") if "node_modules" not in file.parts)
    found = [breach for file in files for breach in breaches(root, file, layers)]
    found += circles(root, files)
    found += namesakes(root, files)
    print("\n".join(found) or f"{len(files)} files keep to their layers")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
