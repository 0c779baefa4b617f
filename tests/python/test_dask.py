"""Dask frames, on one machine and on a cluster of worker processes on 127.0.0.1."""
import logging
import os
import shutil
import signal

import distributed
import psutil
import samples
import unspool
import unspool.dask
from support import TRACES, CommandTest
from support.ctf import Trace, array


def rows_of(frame):
    return sorted(map(repr, frame.to_dict("records")))


class Fleet(CommandTest):
    def setUp(self):
        super().setUp()
        self.paths = [samples.numbered(self.scratch / host, 12, 2, host=host, kind=kind)
                      for host, kind in (("a", "u16"), ("b", "s32"))]
        self.columns = ["ts", "n", "cpu_id", "trace"]

    def read(self, **options):
        return unspool.dask.read(self.paths, "e", self.columns, partition_bytes=600, **options)

    def on_one_machine(self, **options):
        return rows_of(unspool.open(self.paths).table("e", self.columns, **options).to_pandas())


class Partitions(Fleet):
    def test_runs_of_packets_give_the_same_rows(self):
        frame = self.read()
        self.assertGreaterEqual(frame.npartitions, 16)
        computed = frame.compute()
        self.assertEqual(rows_of(computed), self.on_one_machine())
        self.assertEqual(dict(computed.dtypes), dict(frame.dtypes))
        self.assertEqual((len(frame), frame.n.sum().compute()), (480, 2 * sum(range(240))))

    def test_a_raw_coresight_buffer(self):
        path = TRACES / "arm" / "swo.bin"
        options = unspool.CoreSight(protocol="itm", framing="none")
        expected = rows_of(unspool.open(path, coresight=options).table("cs:itm_data").to_pandas())
        self.assertTrue(expected)
        frame = unspool.dask.read(path, "cs:itm_data", coresight=options)
        self.assertEqual(rows_of(frame.compute()), expected)

    def test_selection(self):
        for options in dict(begin=35, end=150, where="n != 40"), dict(begin=9999):
            self.assertEqual(rows_of(self.read(**options).compute()),
                             self.on_one_machine(**options))

    def test_traces_with_other_fields_or_without_the_event(self):
        other = Trace().declare("e", n=array("u8", 2), only=array("u8", 1))
        other.stream().emit(7, "e", n=[1, 2], only=[3])
        self.paths += [other.write(self.scratch / "c"), TRACES / "shop"]
        for self.columns in None, ["only"], ["n", "only[0]"]:
            self.assertEqual(rows_of(self.read().compute()), self.on_one_machine())

    def test_a_stream_without_packets(self):
        self.paths, self.columns = [samples.every_type(self.scratch / "types", 100)], None
        self.assertEqual(rows_of(self.read().compute()), self.on_one_machine())

    def test_a_file_that_is_in_no_stream_is_still_damage(self):
        (self.paths[0] / "channel_1").write_bytes(bytes(range(200)))
        with self.assertWarnsRegex(unspool.DamageWarning, "channel_1: offset 0"):
            self.assertEqual(len(self.read().compute()), 360)

    def test_wrong_names_fail_before_any_work(self):
        for call in (lambda: unspool.dask.read(self.paths, "f"),
                     lambda: unspool.dask.read(self.paths, "e", ["m"]),
                     lambda: unspool.dask.read([], "e"),
                     lambda: unspool.dask.analyze(self.paths, "cpu", "thread")):
            self.assertRaises(unspool.UsageError, call)


def die_once(frame, marker, partition_info=None):
    """Kills the worker process that first gets to the middle partition."""
    if partition_info and partition_info["number"] == 8 and not marker.exists():
        marker.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return frame


class Cluster(Fleet):
    @classmethod
    def setUpClass(cls):
        # Without a dashboard the scheduler still serves HTTP, by default on every interface.
        cluster = distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1",
            dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL)
        cls.addClassCleanup(cluster.close)
        cls.client = distributed.Client(cluster)
        cls.addClassCleanup(cls.client.close)

    def test_it_listens_on_loopback_alone(self):
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        self.assertEqual({socket.laddr.ip for process in processes
                          for socket in process.net_connections() if socket.status == "LISTEN"},
                         {"127.0.0.1"})

    def test_the_same_rows_as_on_one_machine(self):
        frame = self.read().map_partitions(lambda part: part.assign(pid=os.getpid())).compute()
        self.assertNotIn(os.getpid(), set(frame.pop("pid")))
        self.assertEqual(rows_of(frame), self.on_one_machine())

    def test_a_worker_is_killed_halfway(self):
        self.client.wait_for_workers(2)
        workers = self.client.run(os.getpid).values()
        marker, frame = self.scratch / "killed", self.read()
        computed = frame.map_partitions(die_once, marker, meta=frame._meta).compute()
        self.assertIn(int(marker.read_text()), workers)
        self.assertEqual(rows_of(computed), self.on_one_machine())

    def test_analyses_map_over_traces(self):
        paths = [shutil.copytree(TRACES / "kernel", self.scratch / name) for name in "xy"]
        frame = unspool.dask.analyze(paths, "cpu")
        computed = frame.compute()
        self.assertEqual((frame.npartitions, dict(frame.dtypes)), (2, dict(computed.dtypes)))
        alone = rows_of(unspool.open(paths[0]).table("cpu_threads").to_pandas())
        for path in paths:
            own = computed[computed.trace_path == str(path)].drop(columns="trace_path")
            self.assertEqual(rows_of(own), alone)

    def test_damage_comes_back_from_the_workers(self):
        self.paths = [samples.numbered(self.scratch / "bad", damaged=True)]
        with self.assertWarnsRegex(unspool.DamageWarning, "channel_0: offset"):
            self.assertEqual(len(self.read().compute()), 49)
        self.assertRaisesRegex(unspool.Error, "channel_0: offset", self.read(strict=True).compute)
