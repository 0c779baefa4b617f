"""Lists the names that scripts rely on: commands, options, tables, columns, keys and Python's.

A surface maps a subject, such as "options print", to its names. Under a subject that starts with
a word of ORDERED, new names may only follow the released ones.
"""
import ast
import csv
import inspect
import json
import re
import subprocess
from pathlib import Path

from support import TRACES, environment

ORDERED = ("columns", "python-parameters")
ANY_KEYWORD = "**"
# Between them, these give every analysis something to read.
SAMPLES = [[TRACES / "kernel"], [TRACES / "shop", "--sysroot", TRACES / "sysroot"],
           [TRACES / "arm"]]
SPANS = ["--from", "*func_entry", "--to", "*func_exit"]
NEEDED_OPTIONS = {"spans": SPANS, "sched chain": ["--chain", 182], "calls at": ["--at", "+0.03"]}
EVENT_TABLES = re.compile(r"events|sched_switch|lttng_statedump_process_state|.*:malloc|cs:.*")
# The members of these objects are named by the trace.
TRACE_OWN_KEYS = {"env", "packet", "context", "fields"}
# The help leaves these options of babeltrace2 out.
HIDDEN_PRINT_OPTIONS = ["--verbose", "-v", "--debug", "-d", "--log-level", "-l", "--retry-duration",
                        "--allowed-mip-versions", "-m", "--omit-home-plugin-path",
                        "--omit-system-plugin-path"]
OPTION = re.compile(r"^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))?", re.MULTILINE)


def key_paths(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, prefix)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield prefix + key
            if key not in TRACE_OWN_KEYS:
                yield from key_paths(member, f"{prefix}{key}.")


def options_in(help_text):
    """An option that takes a value ends in "=", and stands once more for each word it offers."""
    for letter, name, value in OPTION.findall(help_text):
        yield from (spelling + "=" * bool(value) for spelling in (letter, name) if spelling)
        if "|" in value:
            yield from (f"{name}={word}" for word in value.split("]")[-1].split("|"))


class CommandSurface:
    """Asks a command for its names. What it refuses to answer is left out."""

    def __init__(self, command):
        self.command = command
        self.names = {}
        self.add_commands()
        for sample in SAMPLES:
            self.add_keys(sample)
            self.add_tables(sample)

    def run(self, *arguments):
        return subprocess.run([self.command, *map(str, arguments)], env=environment(), timeout=120,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def output(self, *arguments):
        result = self.run(*arguments)
        return "" if result.returncode else result.stdout

    def json(self, *arguments):
        return json.loads(self.output(*arguments, "--format", "json") or "{}")

    def header(self, *arguments):
        return next(csv.reader(self.output(*arguments, "--format", "csv").splitlines()), [])

    def add(self, subject, names):
        self.names[subject] = list(dict.fromkeys([*self.names.get(subject, []), *names]))

    def add_commands(self):
        listing = self.output("--help").partition("Commands:\n")[2].partition("\n\n")[0]
        self.add("commands", re.findall(r"^  (\w+)", listing, re.MULTILINE))
        for command in self.names["commands"]:
            self.add(f"options {command}", options_in(self.output("help", command)))
        self.add("options print", [name for name in HIDDEN_PRINT_OPTIONS if not re.search(
            "unknown option|is an option of", self.run("print", name).stderr)])

    def add_keys(self, sample):
        for command in ("info", "check"):
            self.add(f"keys {command}", key_paths(self.json(command, *sample)))
        events = self.output("print", *sample, "--format", "jsonl", "--limit", 100).splitlines()
        for event in map(json.loads, events):
            self.add("keys print", key_paths(event))
            if event["name"].startswith("cs:"):
                self.add(f"keys print {event['name']}", [*event["packet"], *event["fields"]])

    def add_tables(self, sample):
        info = self.json("info", *sample)
        events = {event["name"] for event in info.get("event_names", [])}
        for table in self.output("sql", ".tables", *sample, "--format", "csv").splitlines()[1:]:
            analysis, _, name = table.partition("_")
            of_analysis = analysis in info["analyses"] and table not in events
            if of_analysis and not self.names.get(f"columns {analysis} {name}"):
                self.add_analysis_table(analysis, name, sample)
            subject = f"columns sql {table}"
            if subject not in self.names and (of_analysis or EVENT_TABLES.fullmatch(table)):
                query = f'SELECT * FROM "{table}" LIMIT 0'
                self.add(subject, self.header("sql", query, *sample, *SPANS))

    def add_analysis_table(self, analysis, table, sample):
        command = [analysis, *sample, *NEEDED_OPTIONS.get(analysis, []), "--top", 1]
        if not self.names.get(f"columns {analysis}"):
            self.add(f"columns {analysis}", self.header(*command))
            self.add(f"keys {analysis}", key_paths(self.json(*command)))
        self.add(f"tables {analysis}", [table])
        command += ["--table", table, *NEEDED_OPTIONS.get(f"{analysis} {table}", [])]
        self.add(f"columns {analysis} {table}", self.header(*command))


def parameters(name, arguments):
    keywords = [argument.arg for argument in arguments.kwonlyargs]
    return {f"python-parameters {name}": [argument.arg for argument in arguments.args],
            f"python-keywords {name}": keywords + [ANY_KEYWORD] * bool(arguments.kwarg)}


def python_surface(package):
    """Parameters are read from the source, since unspool.dask cannot be imported without Dask."""
    folder = Path(package.__file__).parent
    names = {"python unspool": sorted(package.__all__), "python unspool.dask": []}
    for name in package.__all__:
        if inspect.isclass(value := getattr(package, name)):
            own = [kind for kind in value.__mro__ if kind.__module__.startswith("unspool")]
            members = {member for kind in own
                       for member in (*vars(kind), *vars(kind).get("__annotations__", ()))}
            names[f"python {name}"] = sorted(m for m in members if not m.startswith("_"))
    for file in sorted(folder.glob("*.py")):
        for node in ast.parse(file.read_text()).body:
            name = getattr(node, "name", "_")
            if file.stem == "dask" and not name.startswith("_"):
                names["python unspool.dask"].append(name)
                names |= parameters(f"dask.{name}", node.args)
            elif name in package.__all__ and isinstance(node, ast.FunctionDef):
                names |= parameters(name, node.args)
            elif name in package.__all__:
                for method in node.body:
                    if isinstance(method, ast.FunctionDef) and not (
                            method.name.startswith("_") or method.decorator_list):
                        names |= parameters(f"{name}.{method.name}", method.args)
    return names


def as_text(surface):
    return "".join(f"{subject} = {' '.join(names)}\n"
                   for subject, names in sorted(surface.items()) if names)


def from_text(text):
    pairs = (line.split(" = ") for line in text.splitlines())
    return {subject: names.split() for subject, names in pairs}


def breaks(released, today):
    """Gives a sentence for each subject that has lost a name or changed its order."""
    found = []
    for subject, names in released.items():
        present = today.get(subject, [])
        missing = [name for name in names if name not in present]
        if missing and ANY_KEYWORD not in present:
            found.append(f"{subject}: {' '.join(missing)} went missing")
        elif subject.startswith(ORDERED) and present[:len(names)] != names:
            found.append(f"{subject}: must start with {' '.join(names)}, not {' '.join(present)}")
    return found
