"""A relay daemon on loopback that serves one viewer from a script, for what no real one does.

    relay = ScriptedRelay()
    trace = relay.session().trace(metadata)
    trace.stream("channel_0", packet, Beacon(2000), packet)

A stream's steps are the answers to its index requests: a packet's bytes, a Beacon, a Reply, or a
function, which is called and gives a step or None for "the next one". Then the stream hangs up.
"""
import itertools
import socket
import struct
import threading
from collections import deque, namedtuple

CONNECT, LIST, ATTACH, INDEX, PACKET, METADATA, NEW_STREAMS, CREATE = range(1, 9)
NEW_METADATA = 1

Beacon = namedtuple("Beacon", "time")
Reply = namedtuple("Reply", "bytes")
Forever = namedtuple("Forever", "step")


class HangUp(Exception):
    """Raised by a script to close the connection, after sending these bytes."""


def index(status, size=0, end=0, offset=0, flags=0):
    return struct.pack(">7Q2I", offset, size * 8, size * 8, 0, end, 0, 0, status, flags)


RETRY = Reply(index(2))


class Stream:
    def __init__(self, trace, name, steps):
        self.trace, self.name, self.steps = trace, name, deque(steps)
        self.id = next(trace.session.relay.ids)
        self.packet = b""
        self.offset = 0
        self.has_hung_up = False
        trace.session.relay.objects[self.id] = self
        trace.session.unsent.append(self)

    def describe(self):
        return struct.pack(">QQI4096s255s", self.id, self.trace.id, self.name == "metadata",
                           self.trace.folder.encode(), self.name.encode())

    def next_index(self):
        step = None
        while step is None and self.steps:
            step = self.steps.popleft()
            if isinstance(step, Forever):
                self.steps.appendleft(step)
                step = step.step
            step = step() if callable(step) else step
        flags = NEW_METADATA if self.trace.pieces else 0
        if step is None:
            self.has_hung_up = True
            return index(3)
        if isinstance(step, Reply):
            return step.bytes
        if isinstance(step, Beacon):
            return index(5, end=step.time, flags=flags)
        self.offset += len(self.packet)
        self.packet = step
        return index(1, len(step), offset=self.offset, flags=flags)


class Trace:
    def __init__(self, session, pieces, folder):
        self.session, self.folder = session, folder
        self.id = next(session.relay.ids)
        self.pieces = deque(pieces)  # of metadata; None says once that there is nothing new
        self.streams = []
        Stream(self, "metadata", [])

    def stream(self, name, *steps):
        self.streams.append(Stream(self, name, steps))
        return self.streams[-1]

    def is_over(self):
        return all(stream.has_hung_up for stream in self.streams)

    def next_metadata(self):
        piece = self.pieces.popleft() if self.pieces else None
        if piece is None:
            return struct.pack(">QI", 0, 3 if self.is_over() else 2)
        piece = piece.encode() if isinstance(piece, str) else piece
        return struct.pack(">QI", len(piece), 1) + piece


class Session:
    def __init__(self, relay, name, host):
        self.relay, self.name, self.host = relay, name.encode(), host.encode()
        self.id = next(relay.ids)
        self.traces, self.unsent = [], []
        relay.objects[self.id] = self

    def trace(self, *metadata, folder="kernel"):
        self.traces.append(Trace(self, metadata, folder))
        return self.traces[-1]

    def describe(self):
        common = struct.pack(">Q3I", self.id, 1000, 0, len(self.unsent))
        if self.relay.minor < 15:
            return common + struct.pack("64s255s", self.host, self.name)
        return common + struct.pack(">3I", len(self.host), len(self.name), 1) + \
            self.host + self.name

    def new_streams(self):
        streams, self.unsent = self.unsent, []
        if not streams and all(trace.is_over() for trace in self.traces):
            return struct.pack(">II", 4, 0)
        return struct.pack(">II", 1, len(streams)) + b"".join(s.describe() for s in streams)


class ScriptedRelay:
    def __init__(self, minor=13):
        self.minor = minor
        self.ids = itertools.count(1)
        self.objects, self.sessions = {}, []
        self.overrides = {}  # by command: a function from the usual reply to another
        self.log = []  # of (command, request, reply)
        self.server = socket.create_server(("127.0.0.1", 0))
        self.url = f"net://127.0.0.1:{self.server.getsockname()[1]}"
        self.session_url = self.url + "/host/target/demo"
        self.thread = threading.Thread(target=self._serve)
        self.thread.start()

    def close(self):
        self.server.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.server.close()

    def session(self, name="demo", host="target"):
        self.sessions.append(Session(self, name, host))
        return self.sessions[-1]

    def asked(self, command):
        return [request for asked, request, _ in self.log if asked == command]

    def _answer(self, command, request):
        if command == CONNECT:
            return struct.pack(">Q3I", 1, 2, self.minor, 1)
        if command == CREATE:
            return struct.pack(">I", 1)
        if command == LIST:
            listed = [session.describe() for session in self.sessions]
            return struct.pack(">I", len(listed)) + b"".join(listed)
        subject = self.objects[int.from_bytes(request[:8], "big")]
        if command == INDEX:
            return subject.next_index()
        if command == PACKET:
            assert request[8:] == struct.pack(">QI", subject.offset, len(subject.packet))
            return struct.pack(">3I", 1, len(subject.packet), 0) + subject.packet
        return subject.trace.next_metadata() if command == METADATA else subject.new_streams()

    def _talk(self, connection, requests):
        try:
            while head := requests.read(16):
                size, command, _ = struct.unpack(">QII", head)
                request = requests.read(size)
                reply = self.overrides.get(command, bytes)(self._answer(command, request))
                self.log.append((command, request, reply))
                connection.sendall(reply)
        except HangUp as last:
            connection.sendall(b"".join(last.args))
            connection.shutdown(socket.SHUT_WR)
            requests.read()

    def _serve(self):
        try:
            connection, _ = self.server.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with connection, connection.makefile("rb") as requests:
                self._talk(connection, requests)
        except OSError:
            pass  # the viewer has gone, or never came
