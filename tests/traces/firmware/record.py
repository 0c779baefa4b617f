"""Builds meter.c for three cores, runs it in QEMU, and writes down the paths that it took.

usage: record.py    (needs clang, lld, llvm, qemu-system-arm and qemu-user)

The stacks in a path come from QEMU's stack pointer, which no instruction trace has.
tests/coresight/paths.py describes the files and encodes them.
"""
import gzip
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1]))

from coresight import paths, swo  # noqa: E402

TARGETS = {
    "meter": ["--target=thumbv7m-none-eabi", "-Wl,-T,meter.ld"],
    "meter-a32": ["--target=armv7a-linux-gnueabi", "-DINTERWORKING"],
    "meter-a64": ["--target=aarch64-linux-gnu"],
}
EMULATORS = {
    "meter": ["qemu-system-arm", "-M", "mps2-an385", "-display", "none", "-nic", "none",
              "-semihosting", "-icount", "shift=5,sleep=off"],
    "meter-a32": ["qemu-arm"],
    "meter-a64": ["qemu-aarch64"],
}
CONDITION = r"(?:eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?(?:\.w)?"
KINDS = [
    ("call", rf"blx?{CONDITION}\s+0x"), ("indirect-call", rf"bl[xr]{CONDITION}\s"),
    ("branch", rf"(b\.?{CONDITION}|cbn?z|tbn?z)\s"),
    ("indirect", rf"(bx{CONDITION}|br|tb[bh])\s|ret|pop.*pc|\w+\s+pc,"), ("isb", "isb"), ("-", ""),
]
STACK_BYTES = 1024


@dataclass
class Frame:
    function: str
    return_address: int = 0
    sp: int = 0  # of its caller; 0 for a handler or a task


def disassemble(program: Path) -> dict[int, tuple[int, str, str, bool]]:
    """Each instruction's size, kind and function, and whether it is that function's first."""
    text = subprocess.check_output(["llvm-objdump", "-d", program], text=True)
    code, function, entry = {}, "", 0
    for line in text.splitlines():
        if label := re.match(r"([0-9a-f]+) <([^$].*)>:", line):
            entry, function = int(label[1], 16), label[2]
        elif found := re.match(r"\s+([0-9a-f]+):\s((?:[0-9a-f]{2} )+)\s*(.*)", line):
            kind = next(kind for kind, pattern in KINDS if re.match(pattern, found[3]))
            address = int(found[1], 16)
            code[address] = (len(found[2]) // 3, kind, function, address == entry)
    return code


def read_log(log: str) -> list[tuple]:
    """("run", address, sp, is Thumb), ("enter", number), ("leave",) and ("undo",)."""
    steps: list[tuple] = []
    for found in re.finditer(
            r"R13=(\w+) R14=\w+ R15=(\w+)\nX?PSR=\w+ \S+ (\w)|PC=(\w+) [^S]*SP=(\w+)|"
            r"taking pending \w+ exception (\d+)|(Exception return)|"
            r"(Stopped execution|rewound execution|\[Data Abort\])", log):
        if found[1]:
            steps.append(("run", int(found[2], 16), int(found[1], 16), found[3] == "T"))
        elif found[4]:
            steps.append(("run", int(found[4], 16), int(found[5], 16), False))
        else:
            steps.append(("enter", int(found[6])) if found[6] else
                         ("leave",) if found[7] else ("undo",))
    return steps


def resumption(steps: list[tuple], at: int) -> tuple | None:
    """Where the code goes on that steps[at] interrupts. QEMU logs no return address."""
    depth, before = 0, steps[at - 1]
    for step in steps[at:]:
        depth += (step[0] == "enter") - (step[0] == "leave")
        if step[0] == "run" and not depth and (
                before[0] == "enter" or step[2] // STACK_BYTES == before[2] // STACK_BYTES):
            return step
    return None


def with_return_addresses(steps: list[tuple]) -> list[tuple]:
    """Has the interrupted code reach its next instruction, as it does before a fault."""
    told = []
    for at, step in enumerate(steps):
        if step[0] == "enter" and steps[at - 1][0] in ("run", "enter") and (
                going_on := resumption(steps, at)):
            told += [going_on, ("undo",)]
        told.append(step)
    return told


class Follower:
    """Keeps the true stack of each task."""

    def __init__(self, code: dict[int, tuple[int, str, str, bool]]) -> None:
        self.code = code
        self.stack = [Frame("")]
        self.tasks: dict[int, list[Frame]] = {}
        self.last = (0, 0, "-")  # the end, stack pointer and kind of the last instruction

    def arrive(self, address: int, sp: int) -> bool:
        """Gives whether this calls a function."""
        end, last_sp, kind = self.last
        _, _, function, is_entry = self.code[address]
        if kind == "leave" and not any(not frame.sp for frame in self.stack[1:]):
            self.stack = self.tasks.get(sp // STACK_BYTES, [Frame("")])
        if kind == "enter" or kind.endswith("call") and address != end:
            self.stack.append(Frame("", end, last_sp))
        while kind == "indirect" and not is_entry and (top := self.stack[-1]).sp and (
                top.sp < sp or top.sp == sp and (top.function != function
                                                 or top.return_address == address)):
            self.stack.pop()
        is_call = is_entry and end != 0 and self.stack[-1].function != function
        self.stack[-1].function = function
        if not any(not frame.sp for frame in self.stack[1:]):
            self.tasks[sp // STACK_BYTES] = self.stack
        self.last = (address, sp, "-")
        return is_call

    def names(self) -> str:
        return ";".join(frame.function for frame in self.stack)


def follow(steps: list[tuple], code: dict[int, tuple[int, str, str, bool]]) -> list[str]:
    follower, lines, is_call = Follower(code), [], False
    for step, after in zip(steps, steps[1:]):
        if step[0] == "run":
            _, address, sp, is_thumb = step
            is_call |= follower.arrive(address, sp)
            size, kind, _, _ = code[address]
            if after[0] != "undo":
                lines.append(f"run {address:x} {size} {is_thumb:d} {kind} {is_call:d} "
                             + follower.names())
                follower.last, is_call = (address + size, sp, kind), False
        elif step[0] == "enter":
            end, _, kind = follower.last
            assert kind in ("-", "isb", "leave"), "the log does not tell the return address"
            lines.append(f"exception {step[1]} {0 if kind == 'leave' else end:x} {is_call:d} "
                         + follower.names())
            follower.last, is_call = (1, 0, "enter"), False
        elif step[0] == "leave":
            while follower.stack.pop().sp:
                pass
            lines.append("return")
            follower.last = (0, 0, "leave")
    return lines


def record(name: str) -> None:
    program = HERE / f"{name}.elf"
    subprocess.run(["clang", *TARGETS[name], "-Os", "-g", "-fdebug-compilation-dir=.", "-nostdlib",
                    "-ffreestanding", "-static", "-fuse-ld=lld", "-Wl,-z,max-page-size=4096",
                    "start.S", "meter.c", "-o", program], cwd=HERE, check=True)
    with tempfile.NamedTemporaryFile("r") as log:
        subprocess.run([*EMULATORS[name], "-singlestep", "-d", "exec,nochain,cpu,int", "-D",
                        log.name, *(["-kernel"] if name == "meter" else []), program],
                       check=True, timeout=5)
        lines = follow(with_return_addresses(read_log(log.read())), disassemble(program))
    text = "".join(line + "\n" for line in lines)
    (HERE / f"{name}.path.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    for target in TARGETS:
        record(target)
    ring, write_pointer = paths.crashed_etb()
    (HERE / "etb.bin").write_bytes(ring)
    (HERE / "swo.bin").write_bytes(swo.meter())
    print("The write pointer of etb.bin is", write_pointer)
