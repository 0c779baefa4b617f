"""What `top` shows, read from its plain frames."""
import os
import struct
import subprocess

from board import (MS, PATIENCE, ZEPHYR, LiveTest, frames, interrupt, switch_in, switch_out,
                   wait_until)
from support import TRACES, UNSPOOL, environment

SYSROOT = ("--sysroot", TRACES / "sysroot")
FIRMWARE = ("--protocol", "etm4", "--profile", "m", "--reg", "TRCCONFIGR=0x11", "--elf",
            TRACES / "firmware" / "meter.elf")
LINUX = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 8; align = 8; encoding = UTF8; } := text;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { u64 timestamp; u8 id; }; };
event { name = sched_switch; id = 0; fields := struct {
    text prev_comm[8]; u32 prev_tid; u32 prev_state; text next_comm[8]; u32 next_tid; }; };
event { name = "lttng_ust_cyg_profile:func_entry"; id = 1; context := struct { u32 vtid; };
    fields := struct { u64 addr; }; };
event { name = "lttng_ust_cyg_profile:func_exit"; id = 2; context := struct { u32 vtid; };
    fields := struct { u64 addr; }; };
"""
SWITCH, CALL = struct.Struct("<QB8sII8sI"), struct.Struct("<QBIQ")
ENTRY, EXIT = 1, 2


def column(rows, key, name):
    return {row[key]: row[name] for row in rows}


class TopTest(LiveTest):
    def frame(self, *arguments, **options):
        frame, = frames(self.unspool("top", "--top", "0", *arguments, **options).stdout)
        return frame

    def linux(self):
        (self.scratch / "metadata").write_text(LINUX)
        return "--metadata", self.scratch / "metadata"


class Stored(TopTest):
    def assert_agrees(self, title, key, name, command, other, *arguments):
        shown = column(self.frame(*arguments)[title], key, name)
        expected = {row[key]: f"{int(row[other]):,}" for row in self.rows(command, *arguments)
                    if int(row[other] or 0)}
        self.assertGreater(len(expected), 2)
        self.assertEqual({each: cell for each, cell in shown.items() if cell != "0"}, expected)

    def test_it_is_one_period_and_says_so(self):
        frame = self.frame(TRACES / "zephyr")
        self.assertIn("Stored trace, as one period: 4,294 events", frame["head"])
        self.assertEqual(column(frame["Threads"], "comm", "percent"), {
            row["comm"]: f"{float(row['percent']):.1f}" for row in self.rows("cpu",
                                                                             TRACES / "zephyr")})
        self.assert_refused("--delay has no effect", "top", "-d", "1", TRACES / "zephyr", status=0)
        self.assert_refused("0.01 seconds or more", "top", "-d", "0", TRACES / "zephyr")

    def test_functions_agree_with_calls(self):
        self.assert_agrees("Functions", "function", "calls", "calls", "calls", TRACES / "shop",
                           *SYSROOT)
        self.assert_agrees("Sampled functions", "function", "samples", "calls", "self_samples",
                           TRACES / "perf" / "hot.perf.data", *SYSROOT)
        self.assert_agrees("Functions", "function", "self_instructions", "calls",
                           "self_instructions",
                           *FIRMWARE, "--write-pointer", "352", TRACES / "firmware" / "etb.bin")

    def test_selections(self):
        zephyr = TRACES / "zephyr"
        for options in (("--comm", "co*"), ("--begin", "1", "--end", "1.5")):
            with self.subTest(options):
                expected = {row["comm"] for row in self.rows("cpu", *options, zephyr)}
                self.assertEqual({row["comm"] for row in self.frame(*options, zephyr)["Threads"]},
                                 expected)
        frame = self.frame("--event", "isr_*", zephyr)
        self.assertEqual(list(frame), ["head", "Interrupts"])
        self.assertIn(" 1,520 events", frame["head"])

    def test_losses(self):
        self.assertRegex(self.frame(TRACES / "ftrace" / "overrun.dat")["head"],
                         r"Losses: \d+ gaps?, [\d,]+ events")

    def test_a_thread_that_exits_in_a_call_does_not_go_on_in_it(self):
        (self.scratch / "stream").write_bytes(
            CALL.pack(MS, ENTRY, 5, 16) + SWITCH.pack(2 * MS, 0, b"gone", 5, 16, b"next", 6)
            + CALL.pack(3 * MS, ENTRY, 6, 32) + CALL.pack(9 * MS, EXIT, 6, 32))
        rows = self.frame(*self.linux(), self.scratch / "stream")["Functions"]
        self.assertEqual(column(rows, "function", "self"), {"0x20": "6.00 ms"})

    def test_a_late_heavy_thread_outlasts_a_crowd(self):
        count = 40000
        (self.scratch / "stream").write_bytes(b"".join(
            SWITCH.pack(tid * 1000, 0, b"brief", tid, 1, b"brief", tid + 1) for tid in range(1,
                                                                                             count))
            + SWITCH.pack(2 * count * 1000, 0, b"heavy", count, 1, b"idle", 0))
        text = self.unspool("top", *self.linux(), self.scratch / "stream").stdout
        self.assertRegex(text, r"Threads: 10 of more than [\d,]+, in all 100.0%")
        self.assertEqual([frames(text)[0]["Threads"][0][name] for name in ("percent", "comm")],
                         ["50.0", "heavy"])


class Piped(TopTest):
    def start(self, described):
        os.mkfifo(self.scratch / "pipe")
        self.pipe = self.enterContext(open(self.scratch / "pipe", "r+b", buffering=0))
        self.top = self.viewer("top", "-d", "0.02", *described, self.scratch / "pipe")
        self.seen = 0

    def send(self, data):
        """Gives the frame that has these events, and the silent one after it."""
        self.pipe.write(data)

        def find():
            shown = frames("\n".join(self.top.lines) or "\n")[:-1]
            busy = [at for at in range(self.seen, len(shown) - 1)
                    if "No events" not in shown[at]["head"]]
            return busy and (busy[0], shown)
        wait_until(find, "a frame with events")
        at, shown = find()
        self.seen = at + 1
        return shown[at], shown[at + 1]

    def test_a_thread_that_hangs_is_busy_in_every_period(self):
        self.start(ZEPHYR)
        first, _ = self.send(switch_in(1, 7, b"main") + switch_out(4, 7, b"main")
                             + switch_in(4, 9, b"stuck") + interrupt(5))
        self.assertEqual(column(first["Threads"], "comm", "percent"),
                         {"main": "75.0", "stuck": "25.0"})
        second, silent = self.send(interrupt(6) + interrupt(7))
        self.assertEqual(second["Threads"],
                         [{"percent": "100.0", "time": "2.00 ms", "runs": "0", "tid": "9",
                           "comm": "stuck"}])
        self.assertEqual(column(second["Interrupts"], "percent", "count"), {"10.0": "2"})
        self.assertIn("No events for", silent["head"])
        self.assertEqual(column(silent["Threads"], "comm", "percent"), {"stuck": "100.0"})
        third, silent = self.send(switch_out(8, 9, b"stuck") + switch_in(8, 1, b"idle")
                                  + interrupt(11))
        self.assertEqual(column(third["Threads"], "comm", "percent"), {"stuck": "25.0"})
        self.assertEqual(list(silent), ["head"])
        self.top.interrupt().finish()

    def test_a_long_call_counts_once(self):
        self.start(self.linux())
        steps = [([(1, ENTRY, 16), (2, ENTRY, 32), (5, EXIT, 32)],
                  {"0x10": "1.00 ms", "0x20": "3.00 ms"}),
                 ([(7, ENTRY, 32), (8, ENTRY, 48)], {"0x10": "2.00 ms", "0x20": "1.00 ms"}),
                 ([(9, EXIT, 48), (11, EXIT, 32), (15, EXIT, 16)],
                  {"0x10": "4.00 ms", "0x20": "2.00 ms", "0x30": "1.00 ms"})]
        for events, expected in steps:
            frame, _ = self.send(b"".join(CALL.pack(ms * MS, id, 5, address) for ms, id,
                                          address in events))
            self.assertEqual(column(frame["Functions"], "function", "self"), expected)

    def test_samples_from_the_itm(self):
        program = TRACES / "firmware" / "meter.elf"
        entry, = struct.unpack_from("<I", program.read_bytes(), 24)
        self.start(("--protocol", "itm", "--framing", "none", "--elf", program))
        frame, _ = self.send(b"\0\0\0\0\0\x80" + struct.pack("<BI", 0x17, entry & ~1) * 5
                             + struct.pack("<BI", 0x17, 0x70000000) * 3 + b"\x15\0" * 2)
        rows = [(row["percent"], row["function"]) for row in frame["Sampled functions"]]
        self.assertEqual(rows, [("50.0", "_start"), ("30.0", "0x70000000"), ("20.0", "[asleep]")])

    def test_damage_is_a_loss(self):
        whole = (TRACES / "zephyr" / "channel0_0").read_bytes()
        result = self.unspool("top", "-d", "1000", *ZEPHYR, "-", input=whole[:9000] + b"\xff" * 9
                              + whole[9000:], encoding=None, status=3)
        self.assertIn(b"Losses: 1 gap, 1 damaged place, so the figures are too low", result.stdout)


class Memory(TopTest):
    def test_threads_whose_end_is_never_told(self):
        def thread(tid):
            return (SWITCH.pack(tid * 1000, 0, b"brief", tid, 1, b"brief", tid + 1)
                    + CALL.pack(tid * 1000 + 100, ENTRY, tid + 1, 16)
                    + CALL.pack(tid * 1000 + 200, EXIT, tid + 1, 16))

        count, peaks = 100000, []
        with subprocess.Popen([UNSPOOL, "top", "-j1", "-d", "0.05", *self.linux(), "-"],
                              stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                              env=environment(ASAN_OPTIONS="quarantine_size_mb=1")) as top:
            for first in (1, count + 1, 2 * count + 1):
                top.stdin.write(b"".join(map(thread, range(first, first + count))))
                with open(f"/proc/{top.pid}/status") as status:
                    peaks += [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
            top.stdin.close()
            self.assertEqual(top.wait(PATIENCE), 0)
        self.assertLess(peaks[-1], 1.5 * peaks[0])
