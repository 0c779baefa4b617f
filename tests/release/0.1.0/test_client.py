"""A script written for release 0.1.0, which uses each public name of its Python package. It must
never be changed to suit a later package. python/check-all runs the cases that need pyarrow."""
import importlib.util
import unittest

import unspool
from support import TRACES, CommandTest
from support.ctf import Trace, enum

KERNEL, SHOP, ARM = TRACES / "kernel", TRACES / "shop", TRACES / "arm"
HAS_FRAMES = all(map(importlib.util.find_spec, ("pyarrow", "pandas", "dask")))


class Client(CommandTest):
    def ticks(self):
        """Three events, and a loss before the last."""
        trace = Trace(env={"hostname": "mill"}).declare("tick", n="u8")
        stream = trace.stream(2).emit(10, "tick", n=1).emit(20, "tick", n=2).end_packet()
        stream.emit(30, "tick", n=3).end_packet(discarded=4)
        return trace.write(self.scratch / "ticks")

    def test_information(self):
        self.assertRegex(unspool.__version__, r"^\d+\.\d+")
        folder = self.ticks()
        with unspool.open(folder, jobs=1, clock_offset_ns=5, strict=True) as trace:
            self.assertIsInstance(trace, unspool.Trace)
            self.assertEqual((trace.begin, trace.end, trace.event_names), (15, 35, ["tick"]))
            (source,), (stream,) = trace.sources, trace.streams
        self.assertIsInstance(source, unspool.Source)
        self.assertEqual((source.name, source.path, source.format, source.uid, source.env),
                         ("mill", str(folder), "CTF 1.8", None, {"hostname": "mill"}))
        self.assertIsInstance(stream, unspool.Stream)
        self.assertEqual((stream.source, stream.packets, stream.parts, stream.bytes),
                         ("mill", 2, 2, (folder / stream.name).stat().st_size))

    def test_events_and_losses(self):
        trace = unspool.open(self.ticks())
        with self.assertWarns(unspool.LossWarning):
            self.assertEqual([event["n"] for event in trace], [1, 2, 3])
        loss, = trace.losses
        self.assertIsInstance(loss, unspool.Loss)
        self.assertEqual((loss.events, loss.packets, loss.begin, loss.end), (4, 0, 20, 30))
        event, = trace.events("t*", begin=10, end=20, where="n > 1", limit=1)
        self.assertIsInstance(event, unspool.Event)
        self.assertEqual((event.ts, event.name, event.trace), (20, "tick", "mill"))
        self.assertEqual((event.fields, event.context, event.packet), ({"n": 2}, {}, {"cpu_id": 2}))
        self.assertEqual(event.stream, loss.stream)
        trace.close()
        self.assertRaises(unspool.UsageError, trace.events)

    def test_labels(self):
        trace = Trace().declare("lamp", state=enum("u8", off=0, on=1))
        trace.stream().emit(1, "lamp", state=1).end_packet()
        event, = unspool.open(trace.write(self.scratch))
        self.assertEqual((event["state"], event.labels("state")), (1, ["on"]))

    def test_damage_and_errors(self):
        folder = self.ticks()
        file, = folder.glob("channel*")
        file.write_bytes(file.read_bytes()[:-1])
        with self.assertWarns(unspool.DamageWarning) as caught:
            list(trace := unspool.open(folder))
        self.assertIsInstance(caught.warning, unspool.TraceWarning)
        fault = trace.faults[0]
        self.assertIsInstance(fault, unspool.Fault)
        self.assertEqual(fault.file, str(file))
        self.assertIn(f"offset {fault.offset}", fault.message)
        (folder / "metadata").write_text("/* CTF 1.8 */\n?")
        with self.assertRaises(unspool.Error) as caught:
            unspool.open(folder)
        self.assertEqual(caught.exception.line, 2)

    def test_tables(self):
        trace = unspool.open(self.ticks())
        table = trace.table("tick", ["ts", "n"], begin=0, end=15, where="n < 3")
        self.assertIsInstance(table, unspool.Table)
        self.assertEqual((table.name, list(table.columns)), ("tick", ["ts", "n"]))
        self.assertEqual(list(table), [{"ts": 10, "n": 1}])

    def test_analyses(self):
        shop = unspool.open(SHOP, sysroot=TRACES / "sysroot")
        self.assertLessEqual({"calls", "memory", "spans"}, set(shop.analyses))
        calls = shop.analyze("calls", begin=shop.begin, end=shop.end, elf=(),
                             at=1798218362242704606)
        self.assertEqual([row["function"] for row in calls["at"]], ["main"])
        self.assertIn({"function": "grow_basket", "calls": 600},
                      list(shop.table("calls_functions", ["function", "calls"])))
        spans = shop.analyze("spans", from_event="*:dlopen", to_event="*:dlclose", key="baddr",
                             worst=2, where="baddr != 0")
        self.assertEqual([row["count"] for row in spans["summary"]], [3])
        self.assertEqual(len(list(spans["slowest"])), 2)
        chain = unspool.open(KERNEL).analyze("sched", chain_tid=182)["chain"]
        self.assertEqual(next(iter(chain))["comm"], "writer")

    def test_coresight(self):
        options = unspool.CoreSight(
            protocol={16: "etm4", 1: "itm"}, registers={(16, "TRCIDR8"): 0}, framing="aligned",
            profile="m", elf=ARM / "program.elf", images=(), skip=0, packets=False)
        ranges = unspool.open(ARM / "etb.bin", coresight=options).events("cs:range", limit=2)
        self.assertEqual([event["function"] for event in ranges], ["main", "blink"])

    @unittest.skipUnless(HAS_FRAMES, "needs pyarrow, pandas and Dask")
    def test_frames(self):
        import pyarrow.parquet
        import unspool.dask

        folder = self.ticks()
        trace = unspool.open(folder)
        table = trace.table("tick", ["n"], end=15)
        self.assertEqual(table.to_arrow().to_pydict(), {"n": [1]})
        self.assertEqual(list(table.to_pandas()["n"]), [1])
        table.to_parquet(self.scratch / "a")
        trace.to_parquet("tick", self.scratch / "b", ["n"], begin=0, end=15, where="n < 3")
        for name in "ab":
            written = pyarrow.parquet.read_table(self.scratch / name)
            self.assertEqual(written.to_pydict(), {"n": [1]})
        self.assertEqual(list(unspool.dask.read(folder, "tick", end=15).compute()["n"]), [1])
        self.assertIn(600, list(unspool.dask.analyze(SHOP, "calls").compute()["calls"]))
