"""The `ros2` analysis, rule by rule."""
import json

from robots import EPOCH, Robot
from support import TRACES, CommandTest

FOREVER = 2**64 - 1


class RosTest(CommandTest):
    """/talker in process 1 publishes /chat to /ns/listener in process 2."""

    def setUp(self):
        super().setUp()
        self.begin()

    def begin(self, flavour="jazzy"):
        self.robot = Robot(flavour)
        self.talker, self.listener = self.robot.thread(1), self.robot.thread(2)
        self.talker_node = self.talker.node("/talker")
        self.listener_node = self.listener.node("/ns/listener")
        self.chat = self.talker.publisher(self.talker_node, "/chat")
        self.on_chat = self.listener.subscription(self.listener_node, "/chat")

    def run_on_trace(self, *options, lost=None, **others):
        result = self.unspool("ros2", *options, self.robot.save(self.scratch / "t", lost), **others)
        self.warnings = result.stderr
        return result.stdout

    def table(self, name, columns, *options, lost=None):
        rows = json.loads(self.run_on_trace("--format=json", "--table", name, *options, lost=lost))
        return [tuple(row[column] for column in columns.split()) for row in rows]

    def chat_at(self, time, delay=1000):
        stamp = self.talker.at(time).publish(self.chat)
        self.listener.at(time + delay - 10).handle(self.on_chat, stamp)


class Callbacks(RosTest):
    def test_timers_and_their_jitter(self):
        tick = self.talker.timer(self.talker_node, 1000)
        for time in (1000, 2030, 2980):
            self.talker.at(time).start(tick).at(time + 200).end(tick)
        self.assertEqual(self.table("callbacks", "node kind source calls total_ns"),
                         [("/talker", "timer", "1000", 3, 600)])
        self.assertEqual(self.table("timers", "period_ns calls mean_period_ns max_jitter_ns"),
                         [(1000, 3, 990, 50)])
        self.assertEqual(self.table("calls", "node duration_ns tid"), [("/talker", 200, 1)] * 3)

    def test_a_call_that_never_returns_is_told(self):
        tick = self.talker.timer(self.talker_node, 1000)
        self.listener.at(1000).start(self.on_chat)
        self.talker.at(3 * 10**9 + 1000).start(tick)
        self.assertCountEqual(self.table("callbacks", "node calls untimed_calls"),
                              [("/ns/listener", 0, 1), ("/talker", 0, 1)])
        self.assertRegex(self.warnings, "thread 2 had not returned after 3.00 s.*/ns/listener on/")
        self.assertNotIn("thread 1", self.warnings)
        self.assertEqual(self.table("callbacks", "node", "--end", f"{EPOCH + 2}.0"), [])

    def test_a_call_that_an_exception_left_keeps_no_thread_busy(self):
        tick = self.talker.timer(self.talker_node, 1000)
        self.talker.at(1000).start(tick)
        for time in (2000, 3000):
            self.talker.at(time).start(tick).end(tick)
        self.assertEqual(self.table("callbacks", "calls untimed_calls"), [(2, 1)])
        self.assertEqual(self.table("executors", "busy_ns unknown_ns"), [(20, 1990)])

    def test_a_service(self):
        self.talker.step("rcl_service_init", service_handle=7, node_handle=self.talker_node,
                         service_name="/reset")
        self.talker.step("rclcpp_service_callback_added", service_handle=7, callback=8)
        self.talker.step("rclcpp_callback_register", callback=8, symbol="reset()").start(8).end(8)
        self.assertEqual(self.table("callbacks", "kind source symbol"),
                         [("service", "/reset", "reset()")])

    def test_earlier_calls_stay_with_the_earlier_owner_of_an_address(self):
        tick = self.talker.timer(self.talker_node, 1000)
        self.talker.start(tick).end(tick)
        log = self.talker.publisher(self.talker_node, "/log")
        self.talker.timer(self.talker.node("/heir", self.talker_node), 5, callback=tick)
        self.talker.start(tick).end(tick).start(tick).end(tick).publish(log)
        self.assertEqual(self.table("callbacks", "node source calls"),
                         [("/heir", "5", 2), ("/talker", "1000", 1)])
        self.assertEqual(self.table("topics", "topic publisher subscriber"),
                         [("/log", "/heir", None)])

    def test_init_events_that_caret_repeats_make_no_second_row(self):
        self.chat_at(1000)
        self.listener.step("ros2_caret:rcl_subscription_init", subscription_handle=0x5080,
                           node_handle=self.listener_node, topic_name="/chat", init_timestamp=1)
        self.listener.step("ros2_caret:rclcpp_subscription_init", subscription_handle=0x5080,
                           subscription=0x50c0, init_timestamp=1)
        self.listener.step("ros2_caret:rclcpp_subscription_callback_added", subscription=0x50c0,
                           callback=self.on_chat, init_timestamp=1)
        self.chat_at(5000)
        self.assertEqual(self.table("callbacks", "source calls"), [("/chat", 2)])

    def test_a_late_start_is_explained(self):
        self.robot.log = []
        self.listener.at(500).end(self.on_chat)
        self.chat_at(1000)
        self.assertEqual(self.table("callbacks", "node calls untimed_calls symbol"),
                         [(None, 1, 1, hex(self.on_chat))])
        self.assertIn("tracing must start before the nodes", self.warnings)

    def test_executors(self):
        thread = self.listener.at(1000).step("rclcpp_executor_wait_for_work", timeout=FOREVER)
        thread.at(1500).step("rclcpp_executor_get_next_ready").step("rclcpp_executor_execute")
        thread.at(1530).start(self.on_chat).at(1730).end(self.on_chat)
        thread.at(1750).step("rclcpp_executor_wait_for_work", timeout=FOREVER)
        self.assertEqual(self.table("executors", "tid busy_ns waiting_ns overhead_ns unknown_ns"),
                         [(2, 200, 500, 50, 0)])

    def test_a_thread_that_queues_behind_the_waiting_one_waits_too(self):
        first, second = self.listener, self.robot.thread(2, 3)
        second.at(900).step("rclcpp_executor_wait_for_work", timeout=FOREVER)
        second.at(1000).step("rclcpp_executor_get_next_ready").start(self.on_chat)
        first.at(1020).step("rclcpp_executor_wait_for_work", timeout=FOREVER)
        second.at(1100).end(self.on_chat)
        first.at(9000).step("rclcpp_executor_get_next_ready")
        second.at(9030).step("rclcpp_executor_get_next_ready")
        self.assertEqual(self.table("executors", "tid waiting_ns overhead_ns"),
                         [(3, 8000, 40), (2, 7980, 0)])

    def test_the_time_between_two_polls_is_no_overhead(self):
        for time in (1000, 9000):
            self.listener.at(time).step("rclcpp_executor_wait_for_work", timeout=0)
            self.listener.step("rclcpp_executor_get_next_ready")
        self.assertEqual(self.table("executors", "waiting_ns overhead_ns unknown_ns"),
                         [(20, 0, 7990)])

    def test_without_their_events_the_waits_are_not_guessed(self):
        self.chat_at(1000)
        self.chat_at(2000)
        self.assertEqual(self.table("executors", "busy_ns waiting_ns overhead_ns unknown_ns"),
                         [(20, None, None, 990)])
        self.assertIn("executors' waits", self.warnings)


class Messages(RosTest):
    def test_the_parts_of_a_latency(self):
        tick = self.listener.timer(self.listener_node, 1000)
        stamp = self.talker.at(1000).publish(self.chat)
        self.listener.at(1100).start(tick).at(1400).end(tick).at(1450).handle(self.on_chat, stamp)
        self.assertEqual(self.table("intervals", "publishing_ns transport_ns waiting_ns"),
                         [(20, 130, 310)])

    def test_caret_tells_the_arrival(self):
        self.begin("caret")
        stamp = self.talker.at(1000).publish(self.chat)
        self.robot.thread(2, 3).at(1100).step("ros2_caret:on_data_available", source_stamp=stamp)
        self.listener.at(1450).handle(self.on_chat, stamp)
        self.assertEqual(self.table("intervals", "transport_ns waiting_ns"), [(80, 360)])

    def test_a_message_from_an_untraced_sender_takes_no_other_ones_place(self):
        for flavour in ("jazzy", "humble"):
            self.begin(flavour)
            self.chat_at(1000)
            self.listener.at(3000).handle(self.on_chat, EPOCH * 10**9 + 2900)
            self.listener.take(self.on_chat, 0, taken=0)
            self.assertEqual(self.table("topics", "published received dropped unmatched max_ns"),
                             [(1, 1, None, 1, 1000)])
            self.assertIn("1 calls handle a message that the trace does not show", self.warnings)

    def test_a_subscriber_that_gets_nothing_has_dropped_all(self):
        self.talker.at(1000).publish(self.chat)
        self.assertEqual(self.table("topics", "published received dropped"), [(1, 0, 1)])

    def test_two_subscriptions_of_a_node_hide_no_drop(self):
        second = self.listener.subscription(self.listener_node, "/chat")
        self.talker.at(500).publish(self.chat)
        stamp = self.talker.at(1000).publish(self.chat)
        self.listener.at(2000).handle(self.on_chat, stamp).handle(second, stamp)
        self.assertEqual(self.table("topics", "published received dropped"), [(2, 2, None)])

    def test_a_subscription_that_replaces_another_still_counts_drops(self):
        self.chat_at(1000)
        self.talker.at(3000).publish(self.chat)
        self.on_chat = self.listener.at(4000).subscription(self.listener_node, "/chat")
        self.chat_at(5000)
        self.assertEqual(self.table("topics", "published received dropped"), [(3, 2, 1)])

    def test_takes_stand_in_where_there_is_no_callback(self):
        other = self.robot.thread(3)
        taker = other.subscription(other.node("/python"), "/chat", has_callback=False)
        other.at(2000).take(taker, self.talker.at(1000).publish(self.chat))
        self.assertIn(("/python", 1, 0, None),
                      self.table("topics", "subscriber received dropped mean_ns"))

    def test_a_shift_of_the_clock_does_not_confuse_humble(self):
        self.begin("humble")
        self.chat_at(1000, 100)
        self.chat_at(2000, 300)
        self.assertEqual(self.table("intervals", "duration_ns", "--clock-offset-ns", 1500),
                         [(100,), (300,)])

    def test_a_full_buffer_destroys_the_message_in_its_slot(self):
        near = self.robot.thread(1, 5)
        callback = near.subscription(near.node("/near"), "/chat")
        for time in (1000, 2000):
            self.talker.at(time).step("rclcpp_intra_publish", publisher_handle=self.chat, message=1)
            self.talker.step("rclcpp_ring_buffer_enqueue", buffer=4, index=0)
            stamp = self.talker.publish(self.chat)
        near.at(2490).step("rclcpp_ring_buffer_dequeue", buffer=4, index=0).start(callback)
        self.listener.at(2690).handle(self.on_chat, stamp)
        self.assertEqual(self.table("topics", "subscriber published received dropped max_ns"),
                         [("/ns/listener", 2, 1, 1, 700), ("/near", 2, 1, 1, 500)])

    def test_caret_follows_an_address_and_its_copies(self):
        near = self.robot.thread(1, 5)
        callback = near.subscription(near.node("/near"), "/chat")
        self.talker.at(1000).step("rclcpp_intra_publish", publisher_handle=self.chat, message=1)
        self.talker.step("message_construct", original_message=1, constructed_message=2)
        for time in (1490, 1990):
            near.at(time).step("dispatch_intra_process_subscription_callback", message=2,
                               callback=callback).start(callback).end(callback)
        self.assertEqual(self.table("intervals", "subscriber duration_ns"), [("/near", 500)])

    def test_a_loss_is_told_on_the_rows_that_it_touches(self):
        self.begin("humble")
        self.talker.at(1000).publish(self.chat)
        self.chat_at(2000)
        self.listener.at(2500).step("rclcpp_executor_execute")
        self.assertEqual(self.table("topics", "received dropped gaps", lost=(2000, 2100)),
                         [(0, None, 1)])
        self.assertIn("the rows with a count of gaps", self.warnings)

    def test_old_messages_are_forgotten_and_never_mistaken(self):
        first = self.talker.at(1000).publish(self.chat)
        for _ in range(2000):
            last = self.talker.publish(self.chat)
        self.listener.at(self.talker.time).handle(self.on_chat, first).handle(self.on_chat, last)
        self.assertEqual(self.table("topics", "received unmatched max_ns"), [(1, 1, 70)])

    def test_hosts_with_their_own_clocks_are_told(self):
        other = Robot(host="other")
        far = other.thread(2)
        callback = far.subscription(far.node("/far"), "/chat")
        far.at(1490).handle(callback, self.talker.at(1000).publish(self.chat))
        rows = self.table("intervals", "subscriber duration_ns host",
                          other.save(self.scratch / "o"))
        self.assertEqual(rows, [("/far", 500, "other")])
        self.assertIn("--align network", self.warnings)

    def test_a_message_that_seems_to_arrive_early_pairs_with_no_earlier_one(self):
        self.begin("humble")
        other = Robot("humble", host="behind")
        far = other.thread(2)
        callback = far.subscription(far.node("/far"), "/chat")
        for time in (10_000, 20_000, 30_000):
            far.at(time - 500).handle(callback, self.talker.at(time).publish(self.chat))
        self.assertIn(("/far", 0, 3), self.table("topics", "subscriber received unmatched",
                                                 other.save(self.scratch / "o")))
        self.assertIn("--align network", self.warnings)


class Paths(RosTest):
    def setUp(self):
        """The two answer each other in a circle."""
        super().setUp()
        reply = self.listener.publisher(self.listener_node, "/reply")
        on_reply = self.talker.subscription(self.talker_node, "/reply")
        stamp = self.talker.at(1000).publish(self.chat)
        for time in (2000, 4000):
            self.listener.at(time).take(self.on_chat, stamp).start(self.on_chat)
            stamp = self.listener.publish(reply)
            self.listener.end(self.on_chat)
            stamp = self.talker.at(time + 1000).take(on_reply, stamp).start(on_reply).publish(
                self.chat)
            self.talker.end(on_reply)

    def test_a_path_ends_before_a_topic_repeats(self):
        self.assertEqual(self.table("paths", "path count max_ns"), [("/chat > /reply", 2, 2010)])

    def test_a_loss_is_told_on_the_paths(self):
        self.assertEqual(self.table("paths", "gaps"), [(0,)])
        for options in ((), ("--path", "/chat,/reply")):
            self.assertEqual(self.table("paths", "count gaps", *options, lost=(4000, 4100)),
                             [(1, 1)])

    def test_a_named_path_may_begin_anywhere(self):
        self.assertCountEqual(
            self.table("paths", "path count max_ns", "--path", "/reply, /chat", "--path", "/reply"),
            [("/reply > /chat", 1, 1990), ("/reply", 2, 990)])

    def test_a_wrong_path_is_told(self):
        self.assertEqual(self.table("paths", "count", "--path", "/chat,/none"), [(0,)])
        self.assertIn("nothing was published on '/none'", self.warnings)
        for path in ("/a,/a", "/a,,/b", ""):
            self.run_on_trace("--path", path, status=2)


class Outputs(RosTest):
    def test_the_graph_keeps_names_as_text(self):
        odd = self.talker.publisher(self.talker_node, '/a"];\\\n')
        self.talker.at(500).publish(odd)
        self.chat_at(1000)
        self.chat_at(10**9 + 1000)
        text = self.run_on_trace("--format", "dot")
        self.assertIn('"node /talker" -> "topic /chat" [label="1.0 Hz\\n"];', text)
        self.assertIn('"topic /chat" -> "node /ns/listener" [label="1.00 us mean', text)
        self.assertIn(r'[shape=box, label="/a\"];\\\\x0a"];', text)

    def test_housekeeping_does_not_crowd_the_text(self):
        self.talker.publish(self.talker.publisher(self.talker_node, "/rosout"))
        self.assertNotIn("/rosout", self.run_on_trace())
        self.assertEqual(self.table("topics", "topic"), [("/rosout",)])

    def test_sql(self):
        self.assertEqual(self.rows("sql", "SELECT sum(dropped) AS n FROM ros2_topics",
                                   TRACES / "ros2"), [{"n": "4"}])
