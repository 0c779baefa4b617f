"""Traces of made-up ROS 2 systems, with the events of each distribution."""
from support.ctf import Trace, text

EPOCH = 1_700_000_000
# "caret" is CARET on Galactic, and "dds" is Humble with an instrumented DDS.
FLAVOURS = ("jazzy", "humble", "dds", "caret")


class Robot(Trace):
    """Declares each event as it is first logged. Times count from EPOCH."""

    def __init__(self, flavour="jazzy", host="robot", name_space=None):
        """`name_space` is the number of a container's PID namespace."""
        self.container = {"pid_ns": name_space} if name_space else {}
        super().__init__({"domain": "ust", "hostname": host, "tracer_name": "lttng-ust"},
                         {"vpid": "s32", "vtid": "s32", "procname": text(17),
                          **dict.fromkeys(self.container, "u32")}, offset_seconds=EPOCH)
        self.flavour = flavour
        self.log = []
        self.addresses = {}

    def thread(self, pid, tid=None):
        return Thread(self, pid, tid or pid)

    def address(self, pid):
        """Every process uses the same ones."""
        self.addresses[pid] = self.addresses.get(pid, 0x5000) + 0x40
        return self.addresses[pid]

    def emit_log(self, stream, lost=None):
        """Writes the events in time order. Those within the range `lost` are discarded."""
        missing = 0
        for time, event, values in sorted(self.log, key=lambda entry: entry[0]):
            if lost and lost[0] <= time <= lost[1]:
                missing += 1
                continue
            if missing:
                stream.end_packet(discarded=missing)
                missing = 0
            stream.emit(time, event, **values)
        self.log = []

    def save(self, folder, lost=None):
        self.streams = []
        kept = self.log
        self.emit_log(self.stream().end_packet(), lost)
        self.log = kept
        return self.write(folder)


class Thread:
    """Each step takes 10 ns from `time` on."""

    def __init__(self, robot, pid, tid):
        self.robot, self.pid, self.tid, self.time = robot, pid, tid, 0

    def at(self, time):
        self.time = time
        return self

    def step(self, event, **fields):
        event = event if ":" in event else "ros2:" + event
        if event not in self.robot.classes:
            self.robot.declare(event, **{name: "string" if isinstance(value, str) else "u64"
                                         for name, value in fields.items()})
        self.robot.log.append((self.time, event, {
            "vpid": self.pid, "vtid": self.tid, "procname": f"t{self.tid}",
            **self.robot.container, **fields}))
        self.time += 10
        return self

    def new(self):
        return self.robot.address(self.pid)

    def node(self, name, handle=None):
        space, _, name = name.rpartition("/")
        handle = handle or self.new()
        self.step("rcl_node_init", node_handle=handle, node_name=name, namespace=space or "/")
        return handle

    def publisher(self, node, topic):
        handle = self.new()
        self.step("rcl_publisher_init", publisher_handle=handle, node_handle=node,
                  topic_name=topic, queue_depth=10)
        return handle

    def subscription(self, node, topic, has_callback=True):
        """Gives the callback's address, which is also the middleware's handle."""
        handle, own, callback = self.new(), self.new(), self.new()
        self.step("rcl_subscription_init", subscription_handle=handle, node_handle=node,
                  rmw_subscription_handle=callback, topic_name=topic, queue_depth=10)
        if has_callback:
            self.step("rclcpp_subscription_callback_added", subscription=own, callback=callback)
            self.step("rclcpp_callback_register", callback=callback, symbol="on" + topic)
            self.step("rclcpp_subscription_init", subscription_handle=handle, subscription=own)
        return callback

    def timer(self, node, period, callback=None):
        handle, callback = self.new(), callback or self.new()
        self.step("rcl_timer_init", timer_handle=handle, period=period)
        self.step("rclcpp_timer_callback_added", timer_handle=handle, callback=callback)
        self.step("rclcpp_timer_link_node", timer_handle=handle, node_handle=node)
        return callback

    def publish(self, publisher):
        """Gives the message's stamp. It is handed on 20 ns after it is published."""
        flavour = self.robot.flavour
        self.step("rclcpp_publish", message=1)
        self.step("rcl_publish", publisher_handle=publisher, message=1)
        stamp = EPOCH * 10**9 + self.time + 3
        if flavour == "jazzy":
            self.step("rmw_publish", message=1, timestamp=stamp)
        elif flavour == "caret":
            self.step("ros2_caret:dds_write", message=1)
            self.step("ros2_caret:dds_bind_addr_to_addr", addr_from=1, addr_to=2)
            self.step("ros2_caret:dds_bind_addr_to_stamp", addr=3, source_stamp=stamp + 1)
            self.step("ros2_caret:dds_bind_addr_to_stamp", addr=2, source_stamp=stamp)
        else:
            self.step("rmw_publish", message=1)
            if flavour == "dds":
                self.step("dds:write", timestamp=stamp)
        return stamp

    def take(self, callback, stamp, taken=1):
        if self.robot.flavour == "caret":
            return self.step("dispatch_subscription_callback", message=9, callback=callback,
                             source_stamp=stamp)
        return self.step("rmw_take", rmw_subscription_handle=callback, message=9,
                         source_timestamp=stamp, taken=taken)

    def start(self, callback):
        return self.step("callback_start", callback=callback)

    def end(self, callback):
        return self.step("callback_end", callback=callback)

    def handle(self, callback, stamp):
        """The callback starts 10 ns after the take."""
        return self.take(callback, stamp).start(callback).end(callback)
