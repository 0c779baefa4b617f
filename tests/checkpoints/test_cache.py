"""The cache that holds checkpoints: when it is used, and what it survives."""
import os
import resource
import shutil
import subprocess

from checkpoints.resuming import ResumingTest, random_kernel, settle
from kernel.kernel_traces import Kernel
from support import TRACES, UNSPOOL

LATE = ["--begin", "1.003", "--end", "1.0031"]
BUILD_ID_NOTE = b"\x14\0\0\0\3\0\0\0GNU\0"


class Cache(ResumingTest):
    records = 500

    @classmethod
    def setUpClass(cls):
        cls.made = random_kernel(1)

    def setUp(self):
        super().setUp()
        self.trace = self.made.write(self.scratch / "trace")
        self.size = sum(path.stat().st_size for path in self.trace.iterdir())
        settle()

    def fill(self, analysis="sched", *options, **settings):
        """Gives the entry that a whole pass adds."""
        before = set(self.entries())
        self.answer(analysis, self.trace, *options, **settings)
        [entry] = set(self.entries()) - before
        return entry

    def assert_resumes(self, *question):
        self.assert_same(*question)
        self.assertLess(self.bytes_read(*question),
                        self.bytes_read(*question, UNSPOOL_CACHE="off") - self.size // 4)

    def start_writer(self):
        """Gives a command that has written some checkpoints, and waits for a reader."""
        command = subprocess.Popen([UNSPOOL, "sched", self.trace, "--table", "intervals",
                                    "--format=json"], stdout=subprocess.PIPE, pipesize=4096,
                                   stderr=subprocess.DEVNULL, env=self.settings())
        self.addCleanup(command.communicate)
        command.stdout.read(1)
        self.assertEqual(len(list(self.cache.glob(".*partial"))), 1)
        return command

    def test_a_later_question_reads_less(self):
        before = sorted(self.trace.iterdir())
        self.fill()
        self.assert_resumes("sched", self.trace, *LATE)
        self.assertEqual(sorted(self.trace.iterdir()), before)
        self.assertEqual(self.cache.stat().st_mode & 0o777, 0o700)

    def test_other_tables_and_threads_share_checkpoints(self):
        entry = self.fill("syscalls")
        self.assert_resumes("syscalls", self.trace, "--table", "errors", "--tid", 5, *LATE)
        self.assertEqual(self.entries(), [entry])

    def test_threads_are_chosen_by_name_from_checkpoints(self):
        self.answer("cpu", self.trace, "--comm", "t2*")
        question = ["cpu", self.trace, "--comm", "t1*", *LATE]
        self.assert_same(*question)
        self.assertLess(self.bytes_read(*question),
                        self.bytes_read(*question, UNSPOOL_CACHE="off") - self.size)

    def test_a_range_leaves_checkpoints_and_a_later_one_adds_to_them(self):
        entry = self.fill("sched", "--end", "1.001")
        size = entry.stat().st_size
        self.assert_same("sched", self.trace, *LATE)
        self.assertGreater(entry.stat().st_size, 2 * size)
        self.assert_resumes("sched", self.trace, *LATE)

    def test_threads_that_are_long_gone_take_no_room(self):
        def largest(forks):
            trace = Kernel()
            cpu = trace.cpu().switch(0, 1)
            for time in range(1, forks):
                cpu.fork(time, 2)
            self.trace = trace.write(self.scratch / f"forks-{forks}")
            settle()
            return self.fill("cpu", UNSPOOL_TEST_CHECKPOINT_RECORDS=str(forks - 9)).stat().st_size

        self.assertLess(largest(6000), 1.2 * largest(1500))

    def test_sql_resumes(self):
        query = "SELECT * FROM sched_intervals"
        self.answer("sql", query, self.trace)
        self.assert_resumes("sql", query + " WHERE begin BETWEEN 1003000000 AND 1003100000",
                            self.trace, "--end", "1.0032")

    def test_a_report_is_the_same(self):
        if not os.environ.get("UNSPOOL_HAS_PAGE"):
            self.skipTest("this build has no report")
        question = ["report", self.trace, "-o", "/dev/stdout"]
        self.assertEqual(self.answer(*question)[0], 0)
        self.assertTrue(self.entries())
        self.assert_same(*question, *LATE)

    def test_an_export_leaves_checkpoints_up_to_its_range(self):
        question = ["convert", self.trace, "--to", "chrome", "-o", "/dev/stdout"]
        self.assertEqual(self.assert_same(*question, "--begin", "1.0005")[0], 0)
        self.assert_same(*question, *LATE)
        self.assert_resumes(*question, *LATE)

    def test_a_small_trace_gets_none(self):
        self.answer("sched", self.trace, UNSPOOL_TEST_CACHE_FROM="")
        self.answer("sched", self.trace, UNSPOOL_TEST_CACHE_FROM=str(self.size))
        self.assertFalse(self.cache.parent.exists())

    def test_it_can_be_turned_off(self):
        for setting in ("off", "0"):
            self.answer("sched", self.trace, UNSPOOL_CACHE=setting)
        warnings = self.answer("sched", self.trace, UNSPOOL_CACHE="plenty")[1]
        self.assertIn("UNSPOOL_CACHE is neither 'off' nor a size", warnings[0])
        self.assertFalse(self.cache.parent.exists())

    def test_home_serves_where_xdg_names_no_folder(self):
        self.answer("cpu", self.trace, XDG_CACHE_HOME="relative", HOME=str(self.scratch))
        self.assertEqual(len(list(self.scratch.glob(".cache/unspool/*.checkpoints"))), 1)

    def test_a_cache_inside_the_trace_is_not_used(self):
        self.answer("cpu", self.trace, XDG_CACHE_HOME=str(self.trace / "a" / "b"))
        self.assertFalse((self.trace / "a").exists())

    def test_the_entry_that_was_used_longest_ago_goes_first(self):
        used, unused = self.fill("cpu"), self.fill("cpu", "--clock-offset-ns", 1)
        stranger = self.cache / "notes"
        stranger.write_bytes(bytes(10**6))
        os.utime(used, (1, 1))
        os.utime(unused, (2, 2))
        self.answer("cpu", self.trace, *LATE)
        limit = str(used.stat().st_size * 5 // 2)
        new = self.fill("cpu", "--clock-offset-ns", 2, UNSPOOL_CACHE=limit)
        self.assertEqual(set(self.cache.iterdir()), {used, new, stranger})

    def test_no_entry_passes_the_limit(self):
        self.assert_same("sched", self.trace, UNSPOOL_CACHE="40K")
        self.assertLessEqual(sum(path.stat().st_size for path in self.cache.iterdir()), 40960)
        self.assert_same("sched", self.trace, *LATE)

    def test_a_damaged_entry_is_rebuilt(self):
        entry = self.fill()
        sound = entry.read_bytes()
        spoiled = bytes(byte ^ (at % 64 == 0) for at, byte in enumerate(sound))
        for damaged in (b"", sound[:-1], sound[:len(sound) // 2], spoiled,
                        spoiled[:len(sound) * 9 // 10] + sound[len(sound) * 9 // 10:],
                        *(sound[:-at] + bytes([sound[-at] ^ 1]) + sound[len(sound) - at + 1:]
                          for at in (5, 20, 33, 50, 100))):
            entry.write_bytes(damaged)
            self.assert_same("sched", self.trace, "--begin", "1.003")
            self.assertEqual(entry.stat().st_size, len(sound))
            self.assertNotEqual(entry.read_bytes(), damaged)

    def test_a_change_that_keeps_a_files_size_and_time_is_seen(self):
        entry = self.fill("io", "--format=csv")
        for stream in self.trace.glob("channel*"):
            about = stream.stat()
            stream.write_bytes(stream.read_bytes().replace(b"/file", b"/FILE"))
            os.utime(stream, ns=(about.st_atime_ns, about.st_mtime_ns))
        settle()
        rows = self.assert_same("io", self.trace, "--format=csv", "--begin", "1.001")[2]
        self.assertIn("/FILE", "".join(rows))
        self.assertEqual(self.entries(), [entry])

    def test_other_options_have_other_entries(self):
        self.fill("cpu")
        for options in (["--clock-offset-ns", 70000], ["--clock-shift", f"{self.trace}=0.00009"],
                        ["--where", "cpu_id == 1"], ["--event", "sched_process*"],
                        ["--sysroot", self.scratch]):
            count = len(self.entries())
            self.assertEqual(self.assert_same("cpu", self.trace, *options, *LATE)[0], 0)
            self.assertEqual(len(self.entries()), count + 1, options)

    def test_binaries_that_come_or_go_are_seen(self):
        root = self.scratch / "root"
        root.mkdir()
        question = ["calls", TRACES / "shop", "--sysroot", root]
        facts = self.facts(TRACES / "shop")
        late = ["--begin", f"+{(facts['end_ts'] - facts['begin_ts']) * 9e-10:.9f}"]
        self.answer(*question)
        self.assertTrue(self.entries())
        without = self.assert_same(*question, *late)
        shutil.copytree(TRACES / "sysroot", root, dirs_exist_ok=True)
        settle()
        self.assertNotEqual(self.assert_same(*question, *late), without)
        shutil.rmtree(root / "opt")
        self.assertEqual(self.assert_same(*question, *late), without)

    def test_another_build_has_entries_of_its_own(self):
        entry = self.fill("cpu")
        other = self.scratch / "other"
        with open(UNSPOOL, "rb") as program:
            head, note, rest = program.read().partition(BUILD_ID_NOTE)
        other.write_bytes(head + note + bytes([rest[0] ^ 1]) + rest[1:])
        other.chmod(0o755)
        os.utime(entry, (1, 1))
        subprocess.run([other, "cpu", self.trace, *LATE], env=self.settings(), check=True,
                       capture_output=True)
        self.assertEqual(len(self.entries()), 2)
        self.assertEqual(entry.stat().st_mtime, 1)

    def test_what_a_killed_command_left_is_cleared(self):
        command = self.start_writer()
        command.kill()
        command.wait()
        self.assertFalse(self.entries())
        self.assertEqual([self.fill("cpu")], list(self.cache.iterdir()))

    def test_two_commands_at_once(self):
        command = self.start_writer()
        question = ["sched", self.trace, "--table", "intervals", *LATE]
        self.assert_same(*question)
        self.fill("cpu")
        command.stdout.read()
        self.assertEqual(command.wait(), 0)
        self.assertEqual(len(self.entries()), 2)
        self.assert_resumes(*question)

    def test_a_disk_with_no_room(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (30000, 30000))

        self.assert_same("sched", self.trace, before=limit_files)
        self.assertFalse(list(self.cache.glob(".*")))
        self.assert_same("sched", self.trace, *LATE)

    def test_a_folder_that_cannot_be_made(self):
        self.cache.parent.write_text("in the way", encoding="ascii")
        self.assert_same("sched", self.trace, *LATE)
