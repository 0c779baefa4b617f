"""`convert --to ctf1|ctf2` on recorded and on plain traces."""
import os
import resource
import shutil
import struct

from support import TRACES
from support.ctf import Trace
from write.conversion import VERSIONS, ConversionTest, packets

KERNEL, SHOP = TRACES / "kernel", TRACES / "shop"


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def ticks(hostname="box"):
    """Five packets of ten events, 100 ns apart. The third reports a loss, the fifth two."""
    trace = Trace(env={"hostname": hostname}).declare("tick", n="u8")
    stream = trace.stream()
    for n in range(50):
        stream.emit(1000 + 100 * n, "tick", n=n)
        if n % 10 == 9:
            stream.end_packet(discarded={29: 7, 49: 2}.get(n, 0), lost_packets=3 * (n == 49))
    return trace


class RecordedTest(ConversionTest):
    def middle(self, trace):
        times = [int(line[1:line.index("]")].replace(".", "")) for line in self.printed(trace)[0]]
        return "--begin", seconds(times[len(times) // 3]), "--end", seconds(times[-len(times) // 3])

    def assert_babeltrace_prints(self, out, *original):
        """Babeltrace 2.0 repeats an older string in place of an empty one, so skips those lines."""
        fields = "--fields=loglevel,trace:hostname"
        ours = self.printed(*original)[0]
        got, expected = (
            [line for line, own in zip(self.babeltrace(fields, *inputs), ours, strict=True)
             if '""' not in own] for inputs in ([out], original))
        self.assert_same_lines(got, expected)

    def test_unchanged_packets_are_copied(self):
        for trace in KERNEL, SHOP:
            for out in self.assert_converts(trace):
                for index in (trace / "index").iterdir():
                    for name in index.stem, f"index/{index.name}":
                        self.assertTrue((out / name).read_bytes() == (trace / name).read_bytes())
                self.assertEqual(self.printed("--fields=all", "--limit=9", out),
                                 self.printed("--fields=all", "--limit=9", trace))

    def test_babeltrace_prints_a_cut_as_it_prints_that_range(self):
        for trace in KERNEL, SHOP:
            cut = self.middle(trace)
            out, _ = self.assert_converts(*cut, trace)
            self.assert_babeltrace_prints(out, *cut, trace)

    def test_babeltrace_prints_a_sparse_selection(self):
        """These events are further apart than LTTng's short timestamps reach."""
        out, _ = self.assert_converts(
            "--event", "lttng_statedump_end", "--event", "block_rq_*", KERNEL)
        wanted = (" lttng_statedump_end: ", " block_rq_")
        expected = [line for line in self.babeltrace("--no-delta", KERNEL)
                    if any(name in line for name in wanted)]
        self.assert_same_lines(self.babeltrace("--no-delta", out), expected)

    def test_every_selection_applies(self):
        self.assert_converts("--where", "next_tid > 100 || cpu_id == 2", KERNEL)
        self.assert_converts("--limit", "1234", KERNEL)
        self.assert_converts("--stream-intersection", SHOP)
        self.assert_converts("--clock-offset=-3", "--clock-offset-ns=999999999", SHOP)

    def test_ctf2_goes_back_to_ctf1(self):
        back = self.convert("ctf1", self.convert("ctf2", SHOP))
        self.assert_same_lines(self.babeltrace(back), self.babeltrace(SHOP))

    def test_babeltrace_spelling(self):
        self.unspool(SHOP, "-o", "ctf", "-w", self.scratch / "out")
        self.assert_same_lines(self.babeltrace(self.scratch / "out"), self.babeltrace(SHOP))

    def test_keep_state_keeps_the_symbols_of_a_cut(self):
        cut = self.middle(SHOP)
        sysroot = "--sysroot", TRACES / "sysroot"

        def functions(trace):
            return {row["function"] for row in self.rows("calls", *sysroot, trace)}

        self.assertTrue(
            all(name.startswith("0x") for name in functions(self.convert("ctf2", *cut, SHOP))))
        kept = self.convert("ctf2", "--keep-state", *cut, SHOP)
        self.assertLessEqual(functions(kept), functions(SHOP))
        self.assertEqual(self.printed(*cut, kept), self.printed(*cut, SHOP))

    def test_keep_state_adds_nothing_but_state(self):
        state = ["--event=lttng_statedump_*", "--event=sched_process_fork",
                 "--event=sched_process_exec"]
        kept = self.convert("ctf1", "--keep-state", "--event=sched_switch", KERNEL)
        self.assertEqual(self.printed(kept), self.printed("--event=sched_switch", *state, KERNEL))


class PacketTest(ConversionTest):
    def test_a_cut_keeps_its_packets_bounds_and_losses(self):
        trace = ticks().write(self.new_path())
        for out in self.assert_converts("--begin=0.000003500", "--end=0.000004100", trace):
            self.assertEqual(
                self.printed(out)[1], ["7 events between [0.000002900] and [0.000003900]"])
            self.assertEqual([packet[3:6] for packet in packets(out, "channel_0")],
                             [(2900, 2900, 0), (3000, 3900, 7), (4000, 4900, 7)])

    def test_losses_survive_their_packets_events(self):
        trace = ticks().write(self.new_path())
        for out in self.assert_converts("--where=n == 0", trace):
            self.assertEqual(len(self.printed(out)[1]), 3)
        for out in self.assert_converts("--begin=0.000004950", trace):
            self.assertEqual(self.printed(out)[1],
                             ["2 events between [0.000004900] and [0.000005900]",
                              "3 packets between [0.000004900] and [0.000005000]"])

    def test_an_empty_selection_is_a_valid_trace(self):
        for version in VERSIONS:
            out = self.convert(version, "--begin=100", ticks().write(self.new_path()))
            self.assertEqual(os.listdir(out), ["metadata"])
            self.assertEqual(self.printed(out), ([], []))

    def test_a_packet_larger_than_any_buffer(self):
        trace = Trace().declare("line", n="u32", text="string")
        stream = trace.stream()
        for n in range(3000):
            stream.emit(n, "line", n=n, text="x" * 2000)
        folder = trace.write(self.new_path())
        out = self.convert("ctf1", folder)
        self.assertTrue((out / "channel_0").read_bytes() == (folder / "channel_0").read_bytes())
        self.assert_converts("--where=n != 1500", folder, versions=["ctf2"])

    def test_more_open_packets_than_files_or_buffers(self):
        trace = Trace().declare("line", text="string")
        for cpu in range(100):
            stream = trace.stream()
            for n in range(20):
                stream.emit(n, "line", text=f"{cpu} {n} " * 1500)
        folder = trace.write(self.new_path())
        out = self.new_path()
        self.unspool("convert", "--to", "ctf2", "--limit=2000", "-o", out, folder,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)))
        for path in folder.glob("channel_*"):
            self.assertTrue((out / path.name).read_bytes() == path.read_bytes(), path.name)

    def test_what_is_readable_of_a_damaged_trace_is_saved(self):
        trace = ticks()
        stored = trace.streams[0].packets
        stored[1] = b"junk" + stored[1][4:]
        stored[3] = stored[3][:-22] + struct.pack("<Q", 2**60) + stored[3][-14:]
        stored[4] = stored[4][:-20]
        folder = trace.write(self.new_path())
        lines, _ = self.printed(folder, status=3)
        self.assertEqual(len(lines), 38)
        for version in VERSIONS:
            self.assertEqual(self.printed(self.convert(version, folder, status=3))[0], lines)
        self.assertEqual(self.babeltrace(self.convert("ctf1", folder, status=3)), lines)
        self.assertFalse(self.convert("ctf1", "--strict", folder, status=1).exists())

    def test_a_packet_that_ends_before_its_events_is_mended(self):
        trace = Trace().declare("e")
        stream = trace.stream()
        stream.emit(11, "e").emit(21, "e").end_packet(end=12)
        stream.emit(31, "e").emit(41, "e").end_packet(end=0)
        folder = trace.write(self.new_path())
        for selection in [], ["--event", "e"]:
            out, _ = self.assert_converts(folder, *selection)
            self.assertEqual(self.babeltrace(out), self.printed(folder)[0])

    def test_a_wrong_stream_id_is_put_right(self):
        trace = ticks()
        stored = trace.streams[0].packets
        sound = b"".join(stored)
        stored[2] = stored[2][:8] + struct.pack("<Q", 77) + stored[2][16:]
        for out in self.assert_converts(trace.write(self.new_path())):
            self.assertEqual((out / "channel_0").read_bytes(), sound)

    def test_two_wrong_times_in_one_packet(self):
        trace = Trace().declare("tick", n="u8")
        stream = trace.stream()
        for n, time in enumerate([2**50, 20, 2**63 + 5]):
            stream.emit(time, "tick", n=n)
        stream.end_packet(begin=10, end=30)
        folder = trace.write(self.new_path())
        self.assertEqual(self.printed(self.convert("ctf2", folder, status=3)),
                         self.printed(folder, status=3))


class SeveralTracesTest(ConversionTest):
    def tied(self, folder, n, hostname="box"):
        trace = Trace(env={"hostname": hostname}).declare("tick", n="u8")
        trace.stream().emit(5, "tick", n=n)
        return trace.write(folder)

    def test_a_tree_keeps_its_shape_and_its_ties(self):
        names = ["ust/pid/9", "kernel", "ust/pid/10"]
        for n, name in enumerate(names):
            self.tied(self.scratch / "in" / name, n)
        for out in self.assert_converts(self.scratch / "in"):
            self.assertEqual({str(path.parent.relative_to(out)) for path in out.rglob("metadata")},
                             set(names))

    def test_no_name_from_a_trace_leads_outside(self):
        hosts = ["../../z", "/tmp/x", "../y", "a"]
        inputs = [
            self.tied(self.scratch / "in" / str(n) / "t", n, host) for n, host in enumerate(hosts)]
        outputs = self.assert_converts(*inputs)
        self.assertEqual(set(self.scratch.iterdir()), {self.scratch / "in", *outputs})
        self.assertEqual(sorted(os.listdir(outputs[0])), ["1-t", "2-t", "3-t", "4-t"])

    def test_chunks_become_one_trace(self):
        chunks = [self.scratch / "in" / name for name in ("first", "second")]
        for chunk in chunks:
            shutil.copytree(SHOP, chunk)
        for out in self.assert_converts(self.scratch / "in"):
            self.assertEqual(sorted(os.listdir(out)), ["ch_0", "ch_1", "index", "metadata"])
