"""Times `unspool view` on a large kernel trace, asking as its page does.

EVENTS=N sets the trace's size, 300 million by default, and TRACE=DIR takes another trace.
If Perfetto's trace_processor_shell is on the PATH, it loads a smaller trace beside the viewer.
"""
import http.client
import json
import math
import os
import random
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from lib import inputs
from lib.measure import UNSPOOL, WORK, count_events, output_of, run_once

EVENTS = int(os.environ.get("EVENTS", 300_000_000))
PERFETTO_EVENTS = 10_000_000
STEPS = int(os.environ.get("STEPS", 300))
WIDTH, LANES = 1600, 40
OVERHANG = 0.25  # of the view, which the page asks for on either side of it
PARTS = 4  # of its lanes, which the page asks for at once
FIRST_LANES = 16  # of each group: the most that the page lists until it is asked for all
PATIENCE = 2  # seconds, after which the user moves on without the full detail
MOST_SECONDS = 600
COARSE = b'{"coarse":true'
CACHE = WORK / "view-cache"


class Viewer:
    def __init__(self, trace: Path) -> None:
        settings = {**os.environ, "XDG_CACHE_HOME": str(CACHE)}
        del settings["UNSPOOL_CACHE"]
        self.started = time.perf_counter()
        self.process = subprocess.Popen([UNSPOOL, "view", "--no-open", trace], env=settings,
                                        stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        address = urlsplit(self.process.stdout.readline().strip())
        self.token = parse_qs(address.query)["token"]
        self.connections = [http.client.HTTPConnection(address.netloc) for _ in range(PARTS)]
        self.askers = ThreadPoolExecutor(PARTS)

    def fetch(self, route: str, parameters: dict[str, Any], part: int = 0) -> bytes:
        query = urlencode({"token": self.token, **parameters}, doseq=True)
        self.connections[part].request("GET", f"/{route}?{query}")
        response = self.connections[part].getresponse()
        body = response.read()
        assert response.status == 200, body
        return body

    def draws_coarsely(self, **view: Any) -> bool:
        def draw(part: int) -> bytes:
            return self.fetch("draw", {**view, "lane": view["lane"][part::PARTS], "packed": 1},
                              part)

        return any([body.startswith(COARSE, int.from_bytes(body[:4], "little"))
                    for body in self.askers.map(draw, range(PARTS))])

    def refine(self, **view: object) -> bool:
        """Gives false if that took too long, and was cancelled."""
        self.connections[0].sock.settimeout(PATIENCE)
        try:
            self.fetch("draw", {**view, "refine": 1, "packed": 1})
            self.connections[0].sock.settimeout(None)
            return True
        except TimeoutError:
            self.connections[0].close()
            return False

    def ask(self, route: str, **parameters: object) -> Any:
        return json.loads(self.fetch(route, parameters))

    def seconds_until(self, *stages: str) -> float:
        """From the start of the command."""
        while self.ask("status")["stage"] not in stages:
            time.sleep(0.1)
        return time.perf_counter() - self.started

    def first_picture(self) -> float:
        while not (status := self.ask("status"))["reached"]:
            time.sleep(0.01)
        self.ask("facts")
        origin = int(status["origin"])
        self.ask("draw", begin=origin, end=origin + status["duration"], width=WIDTH,
                 lane=[lane["id"] for lane in self.ask("lanes", limit=LANES)["lanes"]])
        return time.perf_counter() - self.started

    def seconds_until_sharp(self) -> float:
        """Until the first answer for a sixteenth of the trace has its full detail."""
        status = self.ask("status")
        origin = int(status["origin"])
        lanes = [lane["id"] for lane in self.ask("lanes", limit=LANES)["lanes"]]
        while self.draws_coarsely(begin=origin, end=origin + status["duration"] // 16, width=WIDTH,
                                  lane=lanes):
            if time.perf_counter() - self.started > MOST_SECONDS:
                return math.inf
            time.sleep(0.5)
        return time.perf_counter() - self.started

    def temporary_mib(self) -> float:
        files = [link.stat() for link in Path(f"/proc/{self.process.pid}/fd").iterdir()]
        return sum(file.st_size for file in files if not file.st_nlink) / 2**20

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")")[-1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def close(self) -> float:
        """Gives the peak of its memory, in MiB."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.process.send_signal(signal.SIGTERM)
        self.process.communicate()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


def lane_lists(viewer: Viewer) -> list[list[str]]:
    """What the page lists at first, and with all of its first groups."""
    groups = [viewer.ask("lanes", group=group["name"], limit=FIRST_LANES)
              for group in viewer.ask("facts")["groups"]]
    return [[lane["id"] for answer in answers for lane in answer["lanes"]]
            for answers in (groups, [viewer.ask("lanes", limit=10 * LANES)])]


def wander(viewer: Viewer) -> tuple[list[float], list[float]]:
    """Dives from the whole trace to some microseconds and back, with pans and scrolls between.
    Gives the seconds until each view's first answer, and until its full detail or infinity."""
    status, chance = viewer.ask("status"), random.Random(1)
    origin, duration = int(status["origin"]), status["duration"]
    lists = lane_lists(viewer)
    lanes = lists[0]
    deepest = max(int(math.log2(duration / 20_000)), 1)
    first: list[float] = []
    full: list[float] = []
    level, direction, centre, top = 0, 1, duration // 2, 0
    for _ in range(STEPS):
        action, span = chance.random(), duration >> level
        if action < 0.6:
            direction = 1 if level == 0 else -1 if level == deepest else direction
            level += direction
            centre += int(chance.uniform(-0.25, 0.25) * span)
        elif action < 0.95:
            centre += int(chance.choice([-0.3, 0.3]) * span)
        else:
            lanes = chance.choice(lists)
            top = chance.randrange(max(len(lanes) - LANES, 1))
        span = duration >> level
        centre = min(max(centre, span // 2), duration - span // 2)
        reach = int(span * (0.5 + OVERHANG))
        begin, end = max(centre - reach, 0), min(centre + reach, duration)
        view = {"begin": origin + begin, "end": origin + end,
                "width": math.ceil((end - begin) * WIDTH / span), "lane": lanes[top:top + LANES]}
        start = time.perf_counter()
        is_coarse = viewer.draws_coarsely(**view)
        first.append(time.perf_counter() - start)
        is_full = not is_coarse or viewer.refine(**view)
        full.append(time.perf_counter() - start if is_full else math.inf)
        if os.environ.get("VERBOSE"):
            print(f"1/2^{level}: {first[-1] * 1000:.0f} ms, {full[-1] * 1000:.0f} ms")
    return first, full


def show(name: str, figure: float, unit: str, target: str = "") -> None:
    print(f"{name:46}{figure:10.2f} {unit:4}{target}", flush=True)


def show_spread(name: str, seconds: list[float], target: str) -> None:
    seconds = sorted(seconds)
    show(f"{name}, median", seconds[len(seconds) // 2] * 1000, "ms")
    show(f"{name}, 95th percentile", seconds[len(seconds) * 95 // 100] * 1000, "ms", target)
    show(f"{name}, within 100 ms", 100 * sum(each <= 0.1 for each in seconds) / len(seconds), "%")


def compare_with_perfetto() -> None:
    processor = shutil.which("trace_processor_shell")
    if not processor:
        print("\nPerfetto is not timed, since trace_processor_shell is not on the PATH")
        return
    trace, converted = inputs.server(PERFETTO_EVENTS), WORK / "server.pftrace"
    query = WORK / "count.sql"
    query.write_text("SELECT count(*) FROM sched")
    output_of([UNSPOOL, "convert", "--to", "perfetto", "-o", converted, trace])
    version = output_of([processor, "--version"]).splitlines()[0]
    print(f"\n{count_events(trace):,} events, beside {version}")
    loading = run_once([processor, "-q", query, converted])
    converted.unlink()
    show("Perfetto, loading the converted trace", loading.wall_seconds, "s")
    show("Perfetto, memory", loading.peak_mib, "MiB")
    viewer = Viewer(trace)
    try:
        show("first picture", viewer.first_picture(), "s")
        show("whole timeline", viewer.seconds_until("tables", "done"), "s")
        show("all tables", viewer.seconds_until("done"), "s")
    finally:
        show("server's memory", viewer.close(), "MiB")
    shutil.rmtree(CACHE, ignore_errors=True)


def main() -> None:
    trace = Path(os.environ["TRACE"]) if "TRACE" in os.environ else inputs.server(EVENTS)
    print(f"\nview of {count_events(trace):,} events; {len(os.sched_getaffinity(0))} processors")
    shutil.rmtree(CACHE, ignore_errors=True)
    viewer = Viewer(trace)
    try:
        show("first picture", viewer.first_picture(), "s", "target: 2 s")
        show("whole timeline", viewer.seconds_until("tables", "done"), "s")
        show("  of the processors' time", viewer.processor_seconds(), "s")
        show("all tables", viewer.seconds_until("done"), "s")
        show("  of the processors' time", before := viewer.processor_seconds(), "s")
        first, full = wander(viewer)
        show_spread("pan or zoom, answer", first, "")
        show_spread("pan or zoom, full detail", full, "target: 100 ms")
        show(f"pan or zoom, full detail, within {PATIENCE} s",
             100 * sum(map(math.isfinite, full)) / STEPS, "%")
        used = viewer.processor_seconds() - before
        show("  of the processors' time, mean", used / STEPS * 1000, "ms")
        show("temporary files", viewer.temporary_mib(), "MiB")
    finally:
        show("server's memory", viewer.close(), "MiB", "target: 512 MiB")
    viewer = Viewer(trace)
    try:
        show("second opening", max(viewer.first_picture(), viewer.seconds_until("done")), "s",
             "target: 1 s")
        show("  until its middling views are sharp", viewer.seconds_until_sharp(), "s")
    finally:
        viewer.close()
    show("cache", sum(file.stat().st_size for file in CACHE.rglob("*")) / 2**20, "MiB")
    shutil.rmtree(CACHE)
    compare_with_perfetto()


if __name__ == "__main__":
    main()
