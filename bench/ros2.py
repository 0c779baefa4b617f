"""`ros2` on a generated trace of 50 million events, beside `babeltrace2 -o dummy`.

usage: ros2.py [MILLIONS]

Twenty pipelines of three nodes run on four CPUs, and each last node drops every other message.
"""
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from lib import inputs
from lib.measure import ROOT, add_row, count_events, start_table

sys.path += [str(ROOT / "tests"), str(ROOT / "tests" / "ros2")]
CPUS, PIPELINES_PER_CPU, PERIOD, ROUNDS_PER_PACKET = 4, 5, 1_000_000, 200


class Pipeline:
    def __init__(self, robot: Any, number: int) -> None:
        self.offset = number * 997
        self.threads = [robot.thread(100 + 3 * number + stage) for stage in range(3)]
        camera, stage, sink = self.threads
        nodes = [thread.node(f"/p{number}/n{thread.pid}") for thread in self.threads]
        self.tick = camera.timer(nodes[0], PERIOD)
        self.raw = camera.publisher(nodes[0], f"/p{number}/raw")
        self.on_raw = stage.subscription(nodes[1], f"/p{number}/raw")
        self.cooked = stage.publisher(nodes[1], f"/p{number}/cooked")
        self.on_cooked = sink.subscription(nodes[2], f"/p{number}/cooked")

    def run(self, time: int, drops: bool) -> None:
        camera, stage, sink = self.threads
        camera.at(time + self.offset).step("rclcpp_executor_execute", handle=1).start(self.tick)
        stamp = camera.publish(self.raw)
        camera.end(self.tick)
        self.receive(stage.at(camera.time + 50_000), self.on_raw, stamp)
        stamp = stage.publish(self.cooked)
        stage.end(self.on_raw)
        if not drops:
            self.receive(sink.at(stage.time + 50_000), self.on_cooked, stamp).end(self.on_cooked)

    @staticmethod
    def receive(thread: Any, callback: int, stamp: int) -> Any:
        thread.step("rclcpp_executor_execute", handle=1).take(callback, stamp)
        return thread.step("rcl_take", message=9).step("rclcpp_take", message=9).start(callback)


def write(folder: Path, events: int) -> None:
    """Each field of a packet grows evenly with its number, so two packets give all the others."""
    robot = import_module("robots").Robot()
    for cpu in range(CPUS):
        stream = robot.stream()
        pipelines = [Pipeline(robot, cpu * PIPELINES_PER_CPU + i) for i in range(PIPELINES_PER_CPU)]
        robot.emit_log(stream)
        stream.end_packet()
        for packet in range(2):
            for round_number in range(ROUNDS_PER_PACKET):
                for pipeline in pipelines:
                    pipeline.run((1 + packet * ROUNDS_PER_PACKET + round_number) * PERIOD,
                                 drops=round_number % 2 == 1)
            events_per_packet = len(robot.log)
            robot.emit_log(stream)
            stream.end_packet()
    robot.write(folder)
    for stream in robot.streams:
        size = len(stream.packets[1])
        first, last = (int.from_bytes(packet, "little") for packet in stream.packets[1:])
        step = last - first
        with open(folder / f"channel_{stream.cpu_id}", "ab") as file:
            for _ in range(2, -(-events // (CPUS * events_per_packet))):
                last += step
                file.write(last.to_bytes(size, "little"))


def main() -> None:
    millions = int(sys.argv[1]) if sys.argv[1:] else 50
    trace = inputs.cached(f"ros2-{millions}", lambda folder: write(folder, millions * 10**6))
    start_table("ROS 2, beside babeltrace2 -o dummy")
    add_row("ros2", count_events(trace), ["ros2", trace], ["babeltrace2", "-o", "dummy", trace])


if __name__ == "__main__":
    main()
