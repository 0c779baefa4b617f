"""Builds the traces of made-up programs, as LTTng-UST would record them."""
import re
import subprocess

from support import TRACES, CommandTest
from support.ctf import Trace, array

SYSROOT = TRACES / "sysroot"
SHOP_PATH, PLUGIN_PATH = "/opt/shop/shop", "/opt/shop/plugin.so"
SHOP, PLUGIN = SYSROOT / SHOP_PATH[1:], SYSROOT / PLUGIN_PATH[1:]
BASE = 0x555500000000
ENTRY, EXIT = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"
MAPPING = {"baddr": "x64", "memsz": "u64", "path": "string"}
BUILD_ID = {"baddr": "x64", "length": "u8", "build_id": array("x8", "length")}


def offsets(binary):
    """The address of each function, as binutils reads it."""
    listing = subprocess.check_output(["nm", binary], text=True)
    return {name: int(at, 16) for at, name in re.findall(r"^(\w+) [tT] (\w+)$", listing, re.M)}


def build_id(binary):
    notes = subprocess.check_output(["readelf", "-n", binary], text=True)
    return bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])


OFFSET = {**offsets(PLUGIN), **offsets(SHOP)}


def address(function):
    """Of a function of the shop, loaded at BASE. A number is an address already."""
    return BASE + OFFSET[function] if isinstance(function, str) else function


class Cpu:
    """A stream whose events belong to thread 1 of process 1, unless they say otherwise."""

    def __init__(self, trace, contexts):
        self.stream = trace.stream()
        self.contexts = contexts

    def emit(self, time, event, **values):
        for name in ("vpid", "vtid"):
            value = values.pop(name, 1)
            if name in self.contexts:
                values[name] = value
        self.stream.emit(time, event, **values)
        return self

    def enter(self, time, function, caller=None, **values):
        site = address(caller) + 8 if caller else 0
        return self.emit(time, ENTRY, addr=address(function), call_site=site, **values)

    def leave(self, time, function, **values):
        return self.emit(time, EXIT, addr=address(function), **values)

    def call(self, begin, end, function, **values):
        return self.enter(begin, function, **values).leave(end, function, **values)

    def dump(self, time, path=SHOP_PATH, base=BASE, identity=None, **values):
        self.emit(time, "lttng_ust_statedump:start", **values)
        self.emit(time, "lttng_ust_statedump:bin_info", baddr=base, memsz=0x5000, path=path,
                  is_pic=1, **values)
        if identity:
            self.emit(time, "lttng_ust_statedump:build_id", baddr=base, length=len(identity),
                      build_id=identity, **values)
        return self.emit(time, "lttng_ust_statedump:end", **values)

    def libc(self, time, function, **values):
        return self.emit(time, "lttng_ust_libc:" + function, **values)

    def lose(self, events):
        self.stream.end_packet(discarded=events)
        return self


class ProgramTest(CommandTest):
    def begin(self, contexts=("vpid", "vtid"), **env):
        """Starts `self.trace`, and gives its first CPU."""
        self.contexts = contexts
        trace = self.trace = Trace(
            env={"domain": "ust", "hostname": "box", **env},
            context={name: "x64" if name == "ip" else "s32" for name in contexts})
        trace.declare(ENTRY, addr="x64", call_site="x64").declare(EXIT, addr="x64", call_site="x64")
        trace.declare("lttng_ust_statedump:start").declare("lttng_ust_statedump:end")
        trace.declare("lttng_ust_statedump:bin_info", **MAPPING, is_pic="u8")
        trace.declare("lttng_ust_statedump:build_id", **BUILD_ID)
        trace.declare("lttng_ust_dl:dlopen", **MAPPING).declare("lttng_ust_dl:dlclose", baddr="x64")
        trace.declare("lttng_ust_lib:load", **MAPPING).declare("lttng_ust_lib:unload", baddr="x64")
        for name, fields in {
            "malloc": "size ptr", "free": "ptr", "calloc": "nmemb size ptr",
            "realloc": "in_ptr size ptr", "memalign": "alignment size ptr",
            "posix_memalign": "out_ptr alignment size result",
        }.items():
            trace.declare("lttng_ust_libc:" + name, **dict.fromkeys(fields.split(), "u64"))
        cpu = self.cpu()
        cpu.stream.end_packet()  # a stream's first packet cannot tell how many events it lost
        return cpu

    def cpu(self):
        return Cpu(self.trace, self.contexts)

    def written(self):
        return self.trace.write(self.scratch / "trace")

    def table(self, command, name, columns, *options, trace=None):
        """The named columns of each row, with numbers as numbers."""
        if "--sysroot" not in options:
            options += ("--sysroot", SYSROOT)
        rows = self.rows(command, "--table", name, *options, trace or self.written())
        return [tuple(int(row[c]) if row[c].isdigit() else row[c] for c in columns.split())
                for row in rows]

    def warnings(self, command, *options):
        return self.unspool(command, "--sysroot", SYSROOT, *options, self.written()).stderr


def seconds(ns):
    return f"0.{ns:09}"
