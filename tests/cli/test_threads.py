"""The output does not depend on the number of threads. `make check-tsan` runs these cases."""
import hashlib

from support import TRACES, CommandTest
from support.ctf import Trace

BOTH = [TRACES / "kernel", TRACES / "shop", "--sysroot", TRACES / "sysroot"]


class Threads(CommandTest):
    def assert_same_for_any_jobs(self, *arguments, inputs=BOTH):
        outputs = [self.unspool(*arguments, *inputs, "--jobs", jobs, encoding=None).stdout
                   for jobs in (1, 2, 7)]
        self.assertTrue(outputs[0])
        self.assertEqual(len({hashlib.sha256(output).digest() for output in outputs}), 1)

    def test_text(self):
        self.assert_same_for_any_jobs("print")

    def test_json_lines(self):
        self.assert_same_for_any_jobs("--format", "jsonl")

    def test_a_selection(self):
        self.assert_same_for_any_jobs("--where", 'cpu_id == 1 || prev_comm ~ "*p*"', "--limit",
                                      17000)

    def warnings(self, *arguments):
        outputs = {self.unspool(*arguments, "--jobs", jobs).stderr for jobs in (1, 2, 7)}
        self.assertEqual(len(outputs), 1, outputs)
        return outputs.pop().splitlines()

    def lossy_trace(self, times, **options):
        """Each time has a packet, and events are lost before the second."""
        trace = Trace(**options).declare("e", n="u8")
        stream = trace.stream(0)
        for number, time in enumerate(times):
            stream.emit(time, "e", n=number).end_packet(discarded=5 * (number == 1))
        return trace.write(self.scratch / "lossy")

    def test_what_a_selection_never_met_is_told_last(self):
        loss, last = self.warnings("--tid", 7, self.lossy_trace([10, 20]))
        self.assertIn("discarded 5", loss)
        self.assertIn("thread", last)

    def test_negative_times_are_told_of_in_their_place(self):
        trace = self.lossy_trace([10, 20, 30], offset_seconds=-5)
        loss, last = self.warnings("--where", "n == 2", trace)
        self.assertIn("discarded 5", loss)
        self.assertIn("negative", last)

    def test_debug_info(self):
        self.assert_same_for_any_jobs("--debug-info")

    def test_info(self):
        self.assert_same_for_any_jobs("info", "--format", "json")

    def test_analyses(self):
        for name in ("sched", "irq", "calls"):
            self.assert_same_for_any_jobs(name, "--format", "csv")

    def test_sql(self):
        self.assert_same_for_any_jobs("sql", "SELECT ts, next_comm FROM sched_switch")

    def test_timelines(self):
        for target in ("perfetto", "chrome"):
            self.assert_same_for_any_jobs("convert", "--to", target, "-o", "-")

    def test_converting_to_ctf(self):
        for target in ("ctf1", "ctf2"):
            copies = []
            for jobs in (1, 7):
                folder = self.scratch / f"{target}-{jobs}"
                self.unspool("convert", "--to", target, "-o", folder, *BOTH, "--jobs", jobs,
                             "--where", "cpu_id != 2")
                copies.append({file.relative_to(folder): file.read_bytes()
                               for file in folder.rglob("*") if file.is_file()})
            self.assertTrue(copies[0] and copies[0] == copies[1])

    def test_coresight(self):
        """The buffer is long enough for each source to be cut into several jobs."""
        buffer = self.scratch / "long.bin"
        buffer.write_bytes((TRACES / "arm/etb.bin").read_bytes() * 4000)
        raw = [buffer, "--protocol", "16=etm4", "--protocol", "1=itm", "--profile", "m",
               "--elf", TRACES / "arm/program.elf"]
        for command in ("print", "calls", "coverage"):
            self.assert_same_for_any_jobs(command, inputs=raw)
