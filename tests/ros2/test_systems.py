"""ROS 2 with the rest of the product: kernel traces, two hosts, comparisons and timelines."""
import json

from clocks.network import MILLISECOND, SECOND, two_hosts
from kernel.kernel_traces import BLOCKED, Kernel
from robots import EPOCH, Robot
from support import CommandTest

SLOWEST_CALLBACK = ("--from", "ros2:callback_start", "--to", "ros2:callback_end", "--slowest", 1)
TALKER, LISTENER, HOG, HOLDER = 11, 12, 7, 9


class Chat:
    """/talker publishes /chat to /listener, on the same robot or on another."""

    def __init__(self, robot, other=None):
        self.talker = robot.thread(TALKER).at(200)
        self.listener = (other or robot).thread(LISTENER).at(600)
        self.topic = self.talker.publisher(self.talker.node("/talker"), "/chat")
        self.callback = self.listener.subscription(self.listener.node("/listener"), "/chat")

    def send(self, published, handled):
        stamp = self.talker.at(published).publish(self.topic)
        self.listener.at(handled - 10).handle(self.callback, stamp)


class WithAKernelTrace(CommandTest):
    def record(self, shift=0, name_space=None):
        """The third message waits behind HOG, and its callback for HOLDER. The kernel's IDs of the
        robot's threads are greater by `shift`."""
        robot, kernel = Robot(host="box", name_space=name_space), Kernel()
        kernel.offset_seconds = EPOCH
        chat, cpu = Chat(robot), kernel.cpu()
        talker, listener = TALKER + shift, LISTENER + shift
        cpu.switch(100, talker).switch(500, listener).switch(900, 0)
        for time in range(100_000, 600_000, 100_000):
            delay = 20_000 * (time == 300_000)
            stamp = chat.talker.at(time).publish(chat.topic)
            cpu.switch(time - 100, talker).wake(time + 100, listener).switch(time + 200, HOG)
            time += delay
            chat.listener.at(time + 400).take(chat.callback, stamp).start(chat.callback)
            cpu.switch(time + 300, listener).switch(time + 500, HOLDER, BLOCKED)
            time += delay
            chat.listener.at(time + 800).end(chat.callback)
            cpu.wake(time + 600, listener).switch(time + 700, listener).switch(time + 900, 0)
        robot.save(self.scratch / "ust")
        kernel.write(self.scratch / "kernel")

    def causes(self, *options):
        rows = self.rows("why", "--table", "causes", *options, self.scratch)
        return [(int(row["tid"]), row["state"], int(row["total_ns"])) for row in rows]

    def test_why_explains_the_slowest_callback(self):
        self.record()
        self.assertEqual(self.causes(*SLOWEST_CALLBACK)[0], (HOLDER, "running", 20_100))
        self.assertNotIn("container", self.unspool("why", *SLOWEST_CALLBACK, self.scratch).stderr)

    def test_why_explains_the_slowest_delivery(self):
        self.record()
        [row] = self.rows("sql", "SELECT tid, begin, begin + duration_ns AS last "
                          "FROM ros2_intervals ORDER BY duration_ns DESC LIMIT 1", self.scratch)
        self.assertEqual(
            self.causes("--tid", row["tid"], "--begin", row["begin"] + "ns",
                        "--end", row["last"] + "ns"),
            [(LISTENER, "runnable", 20_200), (LISTENER, "running", 110), (TALKER, "running", 100)])

    def test_a_callback_in_a_container_goes_by_its_cpu(self):
        self.record(shift=1000, name_space=4026532000)
        self.assertEqual(self.causes(*SLOWEST_CALLBACK),
                         [(HOLDER, "running", 20_100), (LISTENER + 1000, "running", 190),
                          (LISTENER + 1000, "runnable", 100)])

    def test_a_container_that_the_trace_does_not_name_is_told(self):
        self.record(shift=1000)
        self.assertRegex(self.unspool("why", *SLOWEST_CALLBACK, self.scratch).stderr,
                         "in a container.*--type pid_ns")


class TwoHosts(CommandTest):
    def test_alignment_takes_the_clocks_difference_out_of_a_latency(self):
        for flavour in ("jazzy", "humble"):
            for sender, receiver in ((0, 1), (1, 0)):
                network, *hosts = two_hosts()
                network.chat(*hosts, rounds=20)
                folder = network.write(self.scratch / f"{flavour}{sender}")
                robots = [Robot(flavour, host.name) for host in hosts]
                chat = Chat(robots[sender], robots[receiver])
                for time in range(SECOND // 10, SECOND, SECOND // 10):
                    chat.send(hosts[sender].reading(time) - EPOCH * SECOND,
                              hosts[receiver].reading(time + 2 * MILLISECOND) - EPOCH * SECOND)
                for robot, host in zip(robots, hosts):
                    robot.save(folder / host.name)
                [row] = self.rows("ros2", "--table", "topics", "--align", "network", folder)
                self.assertEqual((row["received"], row["dropped"]), ("9", "0"))
                for column in ("min_ns", "max_ns"):
                    self.assertAlmostEqual(int(row[column]), 2 * MILLISECOND, delta=50_000)

    def test_an_arrow_ends_on_the_receivers_host(self):
        robots = Robot(host="alpha"), Robot(host="beta")
        Chat(*robots).send(10_000, 11_000)
        self.unspool("convert", "--to", "chrome", "-o", self.scratch / "out.json",
                     *(robot.save(self.scratch / str(i)) for i, robot in enumerate(robots)))
        events = json.loads((self.scratch / "out.json").read_text())["traceEvents"]
        names = {each["tid"]: each["args"]["name"] for each in events
                 if each["name"] == "thread_name"}
        tail, head = (names[each["tid"]] for each in events if "bind_id" in each)
        self.assertIn("alpha", tail)
        self.assertIn("beta", head)


class Outputs(CommandTest):
    def record(self, name, latency, lost=0):
        robot = Robot()
        chat = Chat(robot)
        for time in range(10_000, 60_000, 10_000):
            chat.send(time, time + latency)
        for _ in range(lost):
            chat.talker.publish(chat.topic)
        return robot.save(self.scratch / name)

    def test_compare_gates_a_slower_topic_and_a_new_drop(self):
        before = self.record("before", 1000)
        gate = ("compare", "ros2", "--table", "topics", "--fail-over", 20, before)
        self.unspool(*gate, self.record("alike", 1100), "--measure", "p99_ns")
        self.assert_refused("/chat//talker//listener", *gate, self.record("slow", 1300),
                            "--measure", "p99_ns", status=4)
        self.assert_refused("dropped", *gate, self.record("lossy", 1000, lost=1),
                            "--measure", "dropped", status=4)

    def test_an_arrow_joins_the_rows_of_two_nodes(self):
        robot = Robot()
        chat = Chat(robot)
        reply = chat.listener.publisher(chat.listener.node("/listener"), "/reply")
        on_reply = chat.talker.subscription(chat.talker.node("/talker"), "/reply")
        chat.send(10_000, 11_000)
        chat.talker.at(12_990).handle(on_reply, chat.listener.at(12_000).publish(reply))
        self.unspool("convert", "--to", "chrome", "-o", self.scratch / "out.json",
                     robot.save(self.scratch / "t"))
        events = json.loads((self.scratch / "out.json").read_text())["traceEvents"]
        names = {each["tid"]: each["args"]["name"] for each in events
                 if each["name"] == "thread_name"}
        ends = [each for each in events if "bind_id" in each]
        self.assertEqual([(each["name"], names[each["tid"]], "flow_in" in each) for each in ends],
                         [("/chat", "/talker messages", False),
                          ("/chat", "/listener messages", True),
                          ("/reply", "/listener messages", False),
                          ("/reply", "/talker messages", True)])
        self.assertEqual(len({each["tid"] for each in ends}), 2)
        self.assertEqual([(names[each["tid"]], each["args"]["tid"]) for each in events
                          if "symbol" in each.get("args", {})],
                         [("/listener callbacks", LISTENER), ("/talker callbacks", TALKER)])
