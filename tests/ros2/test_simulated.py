"""Random pipelines with queues that drop, against what the simulation itself knows."""
import random
from collections import deque

from robots import EPOCH, FLAVOURS, Robot
from support import CommandTest

TOPICS = ["/a", "/b", "/c"]


def simulate(robot, choose):
    """Gives each delivery as (begin, latency, topic, subscriber, the latency of its path)."""
    source = robot.thread(1)
    publisher = source.publisher(source.node("/source"), TOPICS[0])
    sent = []  # (begin, stamp, the beginning of its path)
    for _ in range(150):
        source.time += choose.randrange(1000, 3000)
        begin = source.time
        sent.append((begin, source.publish(publisher), begin))
    deliveries = []
    for index, topic in enumerate(TOPICS):
        for name in ("watcher", "stage"):
            thread = robot.thread(10 * index + len(name))
            node = thread.node(f"/{name}{index}")
            callback = thread.subscription(node, topic)
            passes_on = name == "stage" and topic != TOPICS[-1]
            publisher = passes_on and thread.publisher(node, TOPICS[index + 1])
            coming, queue, made = deque(sent), deque(maxlen=choose.randint(1, 4)), []
            while coming or queue:
                if not queue:
                    thread.time = max(thread.time, coming[0][0] + 100)
                while coming and coming[0][0] + 100 <= thread.time:
                    queue.append(coming.popleft())
                begin, stamp, origin = queue.popleft()
                start = thread.take(callback, stamp).time
                deliveries.append((EPOCH * 10**9 + begin, start - begin, topic, f"/{name}{index}",
                                   start - origin if index else ""))
                thread.start(callback).time += choose.choice((100, 500, 9000))
                if passes_on:
                    made.append((thread.time, thread.publish(publisher), origin))
                thread.end(callback)
        sent = made
    return deliveries


class Simulated(CommandTest):
    def test_every_delivery_pairs_with_its_own_message(self):
        for seed, flavour in enumerate(FLAVOURS * 2):
            with self.subTest(seed=seed, flavour=flavour):
                robot = Robot(flavour)
                expected = simulate(robot, random.Random(seed))
                folder = robot.save(self.scratch / str(seed))
                rows = self.rows("ros2", "--table", "intervals", folder)
                columns = ("begin", "duration_ns", "topic", "subscriber", "path_ns")
                self.assertEqual(sorted(tuple(row[name] for name in columns) for row in rows),
                                 sorted(tuple(map(str, row)) for row in expected))
                for row in rows:
                    parts = (row[part + "_ns"] for part in ("publishing", "transport", "waiting"))
                    self.assertEqual(sum(map(int, parts)), int(row["duration_ns"]))
                topics = self.rows("ros2", "--table", "topics", folder)
                for row in topics:
                    received = sum(each[3] == row["subscriber"] for each in expected)
                    self.assertEqual((int(row["received"]), int(row["dropped"])),
                                     (received, int(row["published"]) - received))
                self.assertTrue(any(int(row["dropped"]) for row in topics))
                path, = self.rows("ros2", "--table", "paths", folder)
                ends = [each[4] for each in expected if each[2] == "/c"]
                self.assertEqual((path["path"], int(path["count"]), int(path["max_ns"])),
                                 ("/a > /b > /c", len(ends), max(ends)))
