"""Stores what a release promises in tests/release/VERSION. See docs/development.md.

usage: store.py SOURCE BUILD
"""
import gzip
import importlib
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PRINT_OPTIONS = ["--clock-gmt", "--clock-date", "--fields", "loglevel"]


def store_files(unspool, source, folder):
    """Has the release write traces and indexes, and keeps beside each what it reads from them."""
    def run(*arguments):
        return subprocess.check_output([unspool, *map(str, arguments)])

    folder.mkdir()
    shutil.copy(source / "tests/where/kinds.mctf", folder)
    shutil.copy(source / "tests/mctf/hello.mctf", folder)
    run("convert", "--to", "ctf2", "-o", folder / "kinds-ctf2", folder / "kinds.mctf")
    for version in ("ctf1", "ctf2"):
        run("convert", "--to", version, "-o", folder / f"shop-{version}",
            source / "tests/traces/shop", "--event", "*:dlopen", "--event", "*:dlclose",
            "--event", "*:procname")
    run("assemble", folder / "hello.mctf", "-o", folder / "hello-indexed")
    run("index", folder / "hello-indexed")
    for trace in sorted(folder.iterdir()):
        Path(f"{trace}.txt").write_bytes(run("print", *PRINT_OPTIONS, trace))


def main():
    source, build = (Path(argument).resolve() for argument in sys.argv[1:])
    sys.dont_write_bytecode = True
    sys.path += [str(HERE.parent), str(build / "python")]
    abi, surface, package = map(importlib.import_module, ("abi", "surface", "unspool"))
    folder = HERE / package.__version__
    shutil.copytree(source / "include", folder / "include")
    exported = abi.symbols(build / "libunspool.so", "--defined-only")
    description = abi.describe(folder / "include", exported)
    (folder / "abi.xml.gz").write_bytes(gzip.compress(description.encode(), mtime=0))
    names = surface.CommandSurface(build / "unspool").names | surface.python_surface(package)
    (folder / "surface.txt").write_text(surface.as_text(names))
    store_files(build / "unspool", source, folder / "files")
    for subject in names:
        if subject.startswith("columns") and not names[subject]:
            sys.exit(f"no {subject}: add a sample or the options that it needs to surface.py")


if __name__ == "__main__":
    main()
