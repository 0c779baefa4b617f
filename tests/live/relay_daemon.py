"""A private lttng-relayd on loopback, run as the user of a SessionDaemon."""
import contextlib
import socket

from viewer import wait_until


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                   for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class RelayDaemon:
    def __init__(self, daemon):
        self.daemon = daemon
        self.control, self.data, self.live = free_ports(3)
        self.url = f"net://127.0.0.1:{self.live}"
        self.output = daemon.home / f"relayed-{self.live}"

    def __enter__(self):
        log = self.daemon.home / f"relayd-{self.live}.log"
        with open(log, "w") as output:
            self.process = self.daemon.start(
                ["lttng-relayd", f"--control-port=tcp://127.0.0.1:{self.control}",
                 f"--data-port=tcp://127.0.0.1:{self.data}",
                 f"--live-port=tcp://127.0.0.1:{self.live}", f"--output={self.output}"],
                stdout=output, stderr=output)
        ports = (self.control, self.data, self.live)
        wait_until(lambda: self.process.poll() is not None or all(map(is_listening, ports)),
                   "lttng-relayd")
        if self.process.poll() is not None:
            raise RuntimeError(f"lttng-relayd did not start:\n{log.read_text()}")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def create(self, name, *options):
        """Makes a session that is sent here, and gives its URL."""
        self.daemon.lttng("create", name, *options, f"--ctrl-url=tcp://127.0.0.1:{self.control}",
                          f"--data-url=tcp://127.0.0.1:{self.data}")
        return f"{self.url}/host/{socket.gethostname()}/{name}"

    def stored(self, name):
        """The folder in which it has stored a session."""
        folder, = self.output.glob(f"*/{name}-*")
        return folder
