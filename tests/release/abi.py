"""Describes a library's interface with abidw, and compares two descriptions with abidiff.

What is described is a stand-in: an empty function for each one that the library exports, compiled
from the public headers alone. So the library needs no debug information, its opaque structs stay
opaque, and the constants and the structs that no function names are covered too.
"""
import re
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

FUNCTION = re.compile(r"^UNSPOOL_API ([^(;]*?(\w+)\([^;]*\));", re.MULTILINE)
TYPE = re.compile(r"^typedef (?:struct|union|enum) (unspool_\w+) \{", re.MULTILINE)
CONSTANT = re.compile(r"\bUNSPOOL_[A-Z0-9_]+\b")
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
PLAIN = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-architecture",
         "--no-elf-needed", "--no-parameter-names"]


def symbols(binary, which):
    """`which` is nm's --defined-only or --undefined-only."""
    command = ["nm", "-D", which, "--format=just-symbols", binary]
    return set(subprocess.check_output(command, text=True).split())


def stand_in(include, exported):
    headers = sorted(Path(include, "unspool").glob("*.h"))
    text = COMMENT.sub("", "".join(header.read_text() for header in headers))
    constants = {name for name in CONSTANT.findall(text)
                 if name != "UNSPOOL_API" and not name.endswith("_H")}
    return "\n".join([
        *(f"#include <unspool/{header.name}>" for header in headers),
        *(f"{head} {{}}" for head, name in FUNCTION.findall(text) if name in exported),
        *(f"{name} *type_{name};" for name in TYPE.findall(text)),
        "enum constants {",
        *(f"value_of_{name} = {name}," for name in sorted(constants)),
        "} constants;"])


def describe(include, exported):
    """Gives abidw's XML for the headers in `include` and the names of the exported functions."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "interface.c").write_text(stand_in(include, exported))
        subprocess.run(["gcc", "-std=gnu11", "-g", "-w", "-shared", "-fPIC",
                        f"-I{Path(include).resolve()}", "interface.c", "-o", "interface.so"],
                       cwd=folder, check=True)
        return subprocess.check_output(["abidw", *PLAIN, "interface.so"], cwd=folder, text=True)


def drop_new_members(released, today):
    """Takes the members off the end of a struct, if it is one that may grow there."""
    old, new = released.findall("data-member"), today.findall("data-member")
    name, size = released.get("name"), released.get("size-in-bits")
    carries_size = old[0].find("var-decl").get("name") == "size"
    if not (carries_size or name.endswith("_info") or name == "unspool_batch"):
        return
    for member in new[len(old):]:
        # A caller's padding is unset, and is counted in the size that it gives.
        if not carries_size or int(member.get("layout-offset-in-bits")) >= int(size):
            today.remove(member)
            today.set("size-in-bits", size)


def drop_new_enumerators(released, today):
    known = {enumerator.get("name") for enumerator in released.findall("enumerator")}
    for enumerator in today.findall("enumerator"):
        if enumerator.get("name") not in known:
            today.remove(enumerator)


def without_additions(released, today):
    """abidiff's own suppressions would also hide the other changes to a struct that has grown."""
    old, new = ElementTree.fromstring(released), ElementTree.fromstring(today)
    for pattern, drop in ((".//class-decl[data-member]", drop_new_members),
                          (".//enum-decl", drop_new_enumerators)):
        known = {element.get("name"): element for element in old.findall(pattern)}
        for element in new.findall(pattern):
            if element.get("name") in known:
                drop(known[element.get("name")], element)
    return ElementTree.tostring(new, encoding="unicode")


def breaks(released, today):
    """Gives abidiff's report of all that is no addition, or "" if there is nothing."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "released").write_text(released)
        Path(folder, "today").write_text(without_additions(released, today))
        # "Harmless" changes, such as a renamed member, still break a program's source.
        result = subprocess.run(["abidiff", "--no-default-suppression", "--no-added-syms",
                                 "--harmless", "released", "today"],
                                cwd=folder, capture_output=True, text=True)
    return f"{result.stdout}{result.stderr}status {result.returncode}" if result.returncode else ""
