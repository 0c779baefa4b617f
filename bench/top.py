"""Whether `top` keeps its memory while ever more threads come and go."""
import struct
import tempfile
from pathlib import Path

from lib.measure import WORK, add_row, start_table

METADATA = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; encoding = UTF8; } := text;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { u64 timestamp; u64 id; }; };
event { name = sched_switch; id = 0; fields := struct {
    u64 prev_tid; u64 prev_state; u64 next_tid; text prev_comm[8]; text next_comm[8]; }; };
"""
SWITCH = struct.Struct("<5Q8s8s")
LAST_STATES = {"exit": 16, "never wake": 1}


def main() -> None:
    start_table("top, on short-lived threads")
    WORK.mkdir(exist_ok=True)
    for fate, state in LAST_STATES.items():
        for count in (100_000, 1_000_000):
            with tempfile.TemporaryDirectory(dir=WORK) as folder:
                Path(folder, "metadata").write_text(METADATA)
                with open(Path(folder, "stream"), "wb") as stream:
                    stream.writelines(
                        SWITCH.pack(tid * 1000, 0, tid, state, tid + 1, b"job", b"job")
                        for tid in range(1, count + 1))
                add_row(f"threads that {fate}", count, ["top", folder])


if __name__ == "__main__":
    main()
