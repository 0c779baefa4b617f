"""`io`: descriptors, bytes and block requests."""
import collections
import random

from kernel_traces import ZOMBIE, AnalysisTest
from support.ctf import array

CLOEXEC = 0o2000000
VDA = 254 << 20


class Files(AnalysisTest):
    def setUp(self):
        super().setUp()
        self.cpu.switch(0, 1)

    def open(self, path, fd, flags=0, folder=-100):
        return self.cpu.call("openat", fd, dfd=folder, filename=path, flags=flags)

    def files(self, **range_):
        return sorted(self.table("io", "files", "tid path read_bytes written_bytes", **range_))

    def test_open_read_write_close(self):
        self.open("/a", 3).call("read", 10, fd=3).call("pread64", 5, fd=3).call("read", -11, fd=3)
        self.cpu.call("writev", 7, fd=3).call("close", fd=3).call("write", 2, fd=3)
        self.open("/missing", -2).call("sendmmsg", 4, fd=8)
        self.assertEqual(self.files(), [(1, "/a", 15, 7), (1, "fd:3", 0, 2)])
        self.assertIn("lttng enable-event --kernel 'lttng_statedump_*'", self.warnings)

    def test_a_path_is_joined_to_its_folder(self):
        self.open("/etc", 3)
        self.open("passwd", 4, folder=3).call("read", 1, fd=4)
        self.open("notes", 5).call("read", 2, fd=5)
        self.assertEqual(self.files(), [(1, "/etc/passwd", 1, 0), (1, "notes", 2, 0)])

    def test_forked_tables_change_apart(self):
        rng = random.Random(1)
        tables, expected = {1: {}}, collections.Counter()
        numbers = [0, 1, 15, 16, 17, 255, 256, 70000, 2**31 - 1]
        for step in range(3000):
            tid, fd, action = rng.choice(list(tables)), rng.choice(numbers), rng.randrange(40)
            table = tables[tid]
            now = self.cpu.times[-1] + 1
            self.cpu.switch(now, tid)
            if action == 0:
                self.cpu.fork(now, len(tables) + 1)
                tables[len(tables) + 1] = dict(table)
            elif action == 1:
                self.cpu.log(now, "sched_process_exec", tid=tid, filename="/bin/x")
                tables[tid] = {key: file for key, file in table.items() if not file[1]}
            elif action < 6:
                last, marks = max(fd, rng.choice(numbers)), action % 2
                self.cpu.call("close_range", fd=fd, max_fd=last, flags=4 * marks)
                for key in [key for key in table if fd <= key <= last]:
                    path = table.pop(key)[0]
                    table.update({key: (path, True)} if marks else {})
            elif action < 22:
                self.open(f"/{step}", fd, CLOEXEC * (action % 2))
                table[fd] = (f"/{step}", action % 2)
            else:
                self.cpu.call("read", 1, fd=fd)
                expected[tid, table.get(fd, [f"fd:{fd}"])[0]] += 1
        self.assertEqual(self.files(), sorted((*key, n, 0) for key, n in expected.items()))

    def test_duplicates(self):
        self.open("/b", 5)
        self.open("/a", 3).call("dup", 4, fildes=3).call("dup2", 5, oldfd=3, newfd=5)
        self.cpu.call("fcntl", 10, fd=3, cmd=1030, arg=10).call("fcntl", 2, fd=3, cmd=3, arg=0)
        self.cpu.call("close", fd=3)
        for fd in (4, 5, 10, 2):
            self.cpu.call("write", fd, fd=fd)
        self.assertEqual(self.files(), [(1, "/a", 0, 19), (1, "fd:2", 0, 2)])

    def test_pipes_sockets_and_moves(self):
        self.open("/a", 3).call("pipe2", 0, {"fildes": (array("s32", 2), [4, 5])}, flags=0)
        self.cpu.call("socket", 6, type=1).call("accept", 7, fd=6).call("recvfrom", 1, fd=7)
        self.cpu.call("splice", 100, fd_in=3, fd_out=5).call("sendfile64", 20, out_fd=7, in_fd=3)
        self.assertEqual(self.files(), [(1, "/a", 120, 0), (1, "pipe", 0, 100),
                                        (1, "socket", 1, 20)])

    def test_a_fork_copies_and_a_thread_shares(self):
        self.open("/a", 3).fork(10, 2).fork(11, 3, child_pid=1).call("close", fd=3)
        self.open("/b", 3)
        self.cpu.switch(30, 2).call("read", 1, fd=3).exit(35).switch(40, 3, ZOMBIE)
        self.cpu.call("read", 2, fd=3)
        self.assertEqual(self.files(), [(2, "/a", 1, 0), (3, "/b", 2, 0)])

    def test_exec_and_close_range(self):
        for fd, flags in ((3, 0), (4, CLOEXEC), (5, 0), (6, 0)):
            self.open(f"/{fd}", fd, flags)
        self.cpu.call("fcntl", fd=5, cmd=2, arg=1)
        self.cpu.call("unknown", id=436, args=(array("u64", 6), [6, 2**32 - 1, 0, 0, 0, 0]))
        self.cpu.log(50, "sched_process_exec", filename="/bin/x", tid=1, old_tid=1)
        for fd in (3, 4, 5, 6):
            self.cpu.call("read", 1, fd=fd)
        self.assertEqual([row[1] for row in self.files()], ["/3", "fd:4", "fd:5", "fd:6"])

    def test_the_state_dump_of_each_version(self):
        for owner in ({"pid": 9}, {"file_table_address": 0x1000}):
            self.start()
            self.cpu.log(1, "lttng_statedump_process_state", **{"tid": 10, "pid": 9, **owner})
            self.cpu.log(2, "lttng_statedump_file_descriptor", **owner, fd=1, filename="/log")
            self.cpu.switch(3, 10).call("write", 6, fd=1)
            self.assertEqual(self.files(), [(10, "/log", 0, 6)])

    def test_what_was_opened_before_the_range_keeps_its_name(self):
        self.open("/a", 3).call("read", 1, fd=3).enter(100, "read", fd=3).leave(101, "read", 8)
        self.assertEqual(self.files(begin=50), [(1, "/a", 8, 0)])


class BlockRequests(AnalysisTest):
    def request(self, begin, end, sector, sectors, rwbs, error=0, prefix=""):
        self.cpu.log(begin, prefix + "block_rq_issue", dev=VDA, sector=sector, nr_sector=sectors,
                     rwbs=rwbs, tid=7, comm="db")
        self.cpu.log(end, prefix + "block_rq_complete", dev=VDA, sector=sector if sectors else -1,
                     nr_sector=sectors, error=error, rwbs=rwbs)

    def devices(self):
        return self.table("io", "devices", "device operation requests bytes errors total_ns")

    def test_lttng(self):
        self.cpu.log(0, "lttng_statedump_block_device", dev=VDA, diskname="vda")
        self.request(10, 40, 0, 8, 4)
        self.request(50, 55, 8, 8, 36, error=-5)
        self.request(60, 80, 64, 2, 33)
        self.request(90, 92, 0, 0, 1280)
        self.assertEqual(self.devices(), [("vda", "read", 2, 8192, 1, 35),
                                          ("vda", "write", 1, 1024, 0, 20),
                                          ("vda", "flush", 1, 0, 0, 2)])
        self.assertEqual(self.table("io", "requests", "begin duration_ns sector tid comm")[0],
                         (10, 30, 0, 7, "db"))

    def test_requests_in_flight_on_one_sector(self):
        steps = (("issue", 16, 1), ("issue", 8, 4), ("issue", 8, 4), ("requeue", 16, 1),
                 ("issue", 16, 1), ("complete", 8, 4), ("complete", 16, 1), ("complete", 8, 4))
        for time, (step, sectors, rwbs) in enumerate(steps):
            self.cpu.log(time, f"block_rq_{step}", dev=VDA, sector=8, nr_sector=sectors, rwbs=rwbs)
        self.assertEqual(self.devices(), [("254:0", "read", 2, 8192, 0, 9),
                                          ("254:0", "write", 1, 8192, 0, 2)])

    def test_a_disk_that_is_named_late_has_one_name(self):
        self.request(10, 40, 8, 8, 4)
        self.cpu.log(50, "lttng_statedump_block_device", dev=VDA, diskname="vda")
        self.request(60, 70, 8, 8, 4)
        self.assertEqual(self.devices(), [("vda", "read", 2, 8192, 0, 40)])

    def test_perf(self):
        self.request(10, 40, 16, 8, "FWS", prefix="block:")
        self.assertEqual(self.devices(), [("254:0", "write", 1, 4096, 0, 30)])
