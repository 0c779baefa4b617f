"""Loads both formats as a viewer would: sorted by time, and at equal times in the file's order.

Loading fails on what Perfetto would drop or draw wrongly: an unknown name or track, an end with no
beginning, a switch that does not follow from the one before, a thread that ends up on two CPUs, or
slices that overlap in part.
"""
import functools
import json
import subprocess
import tempfile
from collections import defaultdict, namedtuple
from decimal import Decimal
from pathlib import Path

from google.protobuf import descriptor_pb2, message_factory

Slice = namedtuple("Slice", "tid row name begin end depth args")
Instant = namedtuple("Instant", "tid row name time args")
Run = namedtuple("Run", "cpu tid begin end state")
STATES = {0: "R", 1: "S", 2: "D", 0x10: "X", 0x400: "N"}
BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
CLEARED, NEEDS_STATE = 1, 2


@functools.cache
def trace_message():
    with tempfile.NamedTemporaryFile() as compiled:
        subprocess.run(["protoc", "-o", compiled.name, "timeline.proto"],
                       cwd=Path(__file__).parent, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(compiled.read())
    return message_factory.GetMessages(files.file)["Trace"]


class Timeline:
    def __init__(self):
        self.slices, self.instants, self.runs = [], [], []
        self.tails, self.heads = {}, {}  # of arrows, by their number
        self.levels = defaultdict(list)  # by process or thread
        self.threads, self.processes = {}, {}  # to (pid, name), and to the name

    def arrows(self):
        """Each as the thread and the time at both its ends."""
        assert self.tails.keys() == self.heads.keys()
        return [self.tails[number] + self.heads[number] for number in self.tails]

    def row(self, name):
        return [each for each in self.slices if each.row == name]


class Perfetto(Timeline):
    def __init__(self, data, message=None):
        super().__init__()
        trace = (message or trace_message()).FromString(data)
        trace.DiscardUnknownFields()
        assert trace.ByteSize() == len(data), "fields that the schema lacks"
        assert trace.packet[0].sequence_flags == CLEARED
        self.wakings, self.tracks, self.names, self.keys = [], {}, {}, {}
        self.descriptors = []
        self.still_running = {}  # to the CPU
        events, owners, ftrace = [], [], defaultdict(list)
        for packet in trace.packet:
            # Perfetto would take a thread of the events' sequence for their writer.
            is_owner = any(map(packet.track_descriptor.HasField, ("thread", "process")))
            assert packet.trusted_packet_sequence_id == (2 if is_owner else 1)
            if packet.HasField("track_event"):
                event = packet.track_event
                named = event.type in (BEGIN, INSTANT)
                assert packet.sequence_flags == (NEEDS_STATE if named else 0)
                assert event.type != COUNTER or self.tracks[event.track_uuid].HasField("counter")
                events.append((packet.timestamp, event, named and self.names[event.name_iid],
                               self.arguments(event.debug_annotations)))
            elif packet.HasField("ftrace_events"):
                ftrace[packet.ftrace_events.cpu] += packet.ftrace_events.event
            elif is_owner:
                owners.append((packet.timestamp, packet.track_descriptor))
            elif packet.HasField("track_descriptor"):
                self.describe(packet.timestamp, packet.track_descriptor)
            else:
                interned = packet.interned_data
                self.names.update((each.iid, each.name) for each in interned.event_names)
                self.keys.update((each.iid, each.name) for each in interned.debug_annotation_names)
        for time, track in sorted(owners, key=lambda each: each[0]):
            self.describe(time, track)
        self.nest(sorted(events, key=lambda each: each[0]))
        for cpu, each in sorted(ftrace.items()):
            self.schedule(cpu, sorted(each, key=lambda event: event.timestamp))

    def arguments(self, annotations):
        return {self.keys[each.name_iid]: self.value(each) for each in annotations}

    def value(self, annotation):
        if annotation.array_values:
            return [self.value(each) for each in annotation.array_values]
        kind = annotation.WhichOneof("value")
        return getattr(annotation, kind) if kind else self.arguments(annotation.dict_entries)

    def describe(self, time, track):
        assert track.uuid not in self.tracks
        self.tracks[track.uuid] = track
        if track.HasField("thread"):
            assert track.thread.pid in self.processes
            self.threads[track.thread.tid] = (track.thread.pid, track.thread.thread_name)
            self.descriptors.append((time, track.thread.tid, track.thread.thread_name))
        elif track.HasField("process"):
            self.processes[track.process.pid] = track.process.process_name

    def nest(self, events):
        stacks = defaultdict(list)
        for time, event, name, args in events:
            track, stack = self.tracks[event.track_uuid], stacks[event.track_uuid]
            owner = self.tracks[track.parent_uuid] if track.parent_uuid else track
            tid = owner.thread.tid or None
            if event.type == BEGIN:
                stack.append((name, time, args))
            elif event.type == END:
                name, begin, args = stack.pop()
                self.slices.append(Slice(tid, track.name, name, begin, time, len(stack), args))
            elif event.type == INSTANT:
                self.instants.append(Instant(tid, track.name, name, time, args))
                self.tails.update((number, (tid, time)) for number in event.flow_ids)
                self.heads.update((number, (tid, time)) for number in event.terminating_flow_ids)
            else:
                self.levels[tid or owner.process.pid].append((time, event.counter_value))
        assert not any(stacks.values()), "slices with no end"

    def schedule(self, cpu, events):
        current, since = 0, None
        for event in events:
            if event.HasField("sched_waking"):
                self.wakings.append((event.timestamp, event.pid, event.sched_waking.pid))
                continue
            switch = event.sched_switch
            assert switch.prev_pid == current == event.pid
            assert not switch.next_pid or switch.next_pid in self.threads
            if current:
                state = STATES[switch.prev_state]
                self.runs.append(Run(cpu, current, since, event.timestamp, state))
            current, since = switch.next_pid, event.timestamp
        if current:
            assert current not in self.still_running
            self.still_running[current] = cpu


class Chrome(Timeline):
    """Gives the trace's own times. A thread's own row is ""; slices have no depth."""

    def __init__(self, data):
        super().__init__()
        whole = json.loads(data.decode(), parse_float=Decimal, parse_constant=int)
        self.origin = int(whole["otherData"]["origin_ns"])
        self.pids = defaultdict(set)  # by thread
        spans = defaultdict(list)
        for event in whole["traceEvents"]:
            self.pids[event["tid"]].add(event["pid"])
            if event["ph"] == "X":
                spans[event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
            if event["name"] == "thread_name" and event["ph"] == "M":
                self.threads[event["tid"]] = (event["pid"], event["args"]["name"])
            elif event["ph"] == "M":
                self.processes[event["pid"]] = event["args"]["name"]
        for event in whole["traceEvents"]:
            if event["ph"] != "M":
                self.take(event)
        for each in spans.values():
            self.check_nesting(each)

    @staticmethod
    def check_nesting(spans):
        ends = []
        for begin, end in sorted(spans, key=lambda span: span[0]):
            while ends and ends[-1] <= begin:
                ends.pop()
            assert not ends or end <= ends[-1], "slices that overlap in part"
            ends.append(end)

    def take(self, event):
        time, args = self.origin + int(event["ts"] * 1000), event.get("args", {})
        tid, row = event["tid"], ""
        if tid > 2_000_000_000 and tid in self.threads:
            tid, row = None, self.threads[tid][1]
        if "bind_id" in event:
            ends = self.tails if event.get("flow_out") else self.heads
            ends[event["bind_id"]] = (tid or row, time)
        elif event["ph"] == "X":
            end = time + int(event["dur"] * 1000)
            self.slices.append(Slice(tid, row, event["name"], time, end, None, args))
        elif event["ph"] == "C":
            self.levels[int(event.get("id", event["pid"]))].append((time, args["bytes"]))
        else:
            assert event["ph"] == "i"
            self.instants.append(Instant(tid, row, event["name"], time, args))
