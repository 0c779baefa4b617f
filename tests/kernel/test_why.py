"""`why`: what a trace cannot tell, what it names, and how it says so."""
import json

from kernel_traces import BLOCKED, PREEMPTED, ZOMBIE, AnalysisTest
from schedule_simulator import HEADER
from support import ROOT

REQUESTS = ROOT / "tests" / "traces" / "pipeline"
REQUEST_SPANS = ("--from", "app:request_begin", "--to", "app:request_end", "--key", "id")


class WhyTest(AnalysisTest):
    def steps(self, tid=1, columns="begin duration_ns tid state", **range_):
        return self.table("why", "intervals", columns, "--tid", tid, **range_)

    def soft(self, time, vector):
        return self.cpu.log(time, "irq_softirq_entry", vec=vector)


class Unknown(WhyTest):
    def test_a_sleep_with_no_wakeup(self):
        self.cpu.switch(0, 1).switch(10, 2).switch(50, 1).switch(60, 0)
        self.assertEqual(self.steps(),
                         [(0, 10, 1, "running"), (10, 40, 1, "unknown"), (50, 10, 1, "running")])
        self.assertRegex(self.warnings, "40 ns is unknown.*wake-ups.*'sched_wak")

    def test_a_gap_on_any_cpu_may_hide_a_run(self):
        self.cpu.switch(0, 1).switch(10, 2).wake(90, 1).switch(95, 1).switch(99, 0)
        self.kernel.cpu().log(20, "other").lose(1).log(80, "other")
        self.assertEqual(self.steps()[1:3], [(10, 80, 1, "unknown"), (90, 5, 1, "runnable")])
        self.assertRegex(self.warnings, "80 ns is unknown, since events were lost")

    def test_a_cpu_whose_events_begin_late_may_hide_a_run_too(self):
        self.cpu.switch(0, 1).switch(10, 2).wake(20, 1).switch(21, 1).switch(60, 2).wake(70, 1)
        self.cpu.switch(71, 1)
        self.kernel.cpu().log(50, "other")
        self.assertEqual(self.steps()[1:4],
                         [(10, 11, 1, "unknown"), (21, 39, 1, "running"), (60, 10, 2, "running")])

    def test_a_run_into_a_gap(self):
        self.cpu.switch(0, 1).log(5, "other").lose(3).switch(50, 2).wake(60, 1).switch(61, 1)
        self.assertEqual(self.steps(), [(0, 50, 1, "unknown"), (50, 10, 2, "running"),
                                        (60, 1, 1, "runnable")])

    def test_a_missing_switch(self):
        self.cpu.switch(0, 1).switch(10, 2).switch(40, 0, prev=1).wake(50, 1).switch(51, 1)
        self.assertEqual(self.steps()[0], (0, 40, 1, "unknown"))
        self.assertIn("lacks switches", self.warnings)

    def test_a_waker_whose_cpu_has_yet_to_switch(self):
        self.cpu.switch(0, 1).switch(10, 0).switch(31, 1)
        self.kernel.cpu().log(0, "other").wake(30, 1)
        self.assertEqual(self.steps()[1:], [(10, 20, 1, "unknown"), (30, 1, 1, "runnable")])

    def test_a_thread_that_is_first_seen_to_be_woken_had_slept(self):
        self.cpu.switch(0, 1).switch(10, 0)
        self.soft(20, 1).wake(30, 2).log(31, "irq_softirq_exit", vec=1)
        self.cpu.switch(32, 2).wake(40, 1).switch(41, 1)
        self.assertEqual(self.steps()[1:4], [(10, 20, 2, "timer"), (30, 2, 2, "runnable"),
                                             (32, 8, 2, "running")])

    def test_missing_interrupts_are_warned_of(self):
        self.cpu.switch(0, 1).switch(10, 2).wake(20, 1).switch(21, 1)
        self.steps()
        self.assertRegex(self.warnings, r"lacks interrupts.*lttng enable-event .*irq_\*")


class Causes(WhyTest):
    def test_the_block_softirq_stands_in_for_block_events(self):
        self.cpu.switch(0, 1).switch(10, 2, BLOCKED)
        self.soft(20, 4).wake(30, 1).log(31, "irq_softirq_exit", vec=4).switch(32, 1)
        self.assertEqual(self.steps()[1], (10, 20, 1, "disk"))

    def test_an_exec_by_another_thread_keeps_the_path(self):
        self.cpu.switch(0, 1).fork(1, 2).switch(2, 2).fork(3, 3, 2).switch(4, 3)
        self.cpu.log(10, "sched_process_exec", filename="/bin/t2", tid=2, old_tid=3)
        self.cpu.current = 2
        self.cpu.wake(20, 1).switch(21, 1)
        self.assertEqual(self.steps(begin=4)[:2], [(4, 6, 3, "running"), (10, 10, 2, "running")])

    def packet(self, time, event, sequence, size=1):
        header = {"tot_len": 40 + size, "ihl": 5, "data_offset": 5, "seq": sequence, "ack_seq": 1,
                  "flags": 0x10}
        return self.cpu.log(time, event, name="eth0", network_header=(HEADER, header))

    def send_two(self, second_size):
        self.cpu.switch(0, 1).switch(10, 2)
        self.packet(20, "net_dev_queue", 100).switch(21, 3)
        self.packet(30, "net_dev_queue", 200, second_size).switch(31, 0)
        self.soft(40, 3)
        self.packet(43, "net_if_receive_skb", 100)
        self.packet(44, "net_if_receive_skb", 200, second_size)
        self.cpu.wake(50, 1).log(51, "irq_softirq_exit", vec=3).switch(52, 1)

    def test_packets_of_two_senders_in_a_row_blame_neither(self):
        self.send_two(second_size=1)
        self.assertEqual(self.steps()[1], (10, 40, 1, "network"))

    def test_data_goes_before_an_acknowledgement(self):
        self.send_two(second_size=0)
        self.assertEqual(self.steps()[1:3], [(10, 10, 2, "running"), (20, 30, 1, "network")])

    def test_the_kernels_reply_leads_back_to_the_first_sender(self):
        self.cpu.switch(0, 1).switch(10, 2)
        self.packet(20, "net_dev_queue", 100).switch(21, 3)
        self.soft(30, 3)
        for time, event, sequence in ((33, "net_if_receive_skb", 100), (34, "net_dev_queue", 900),
                                      (35, "net_if_receive_skb", 900)):
            self.packet(time, event, sequence)
        self.cpu.wake(50, 1).log(51, "irq_softirq_exit", vec=3).switch(52, 1)
        self.assertEqual(self.steps()[1:3], [(10, 10, 2, "running"), (20, 30, 1, "network")])

    def test_the_loopback_device_in_the_text_of_ftrace(self):
        def switch(prev, to):
            return (f"sched_switch: prev_comm=t{prev} prev_pid={prev} prev_prio=120 prev_state=S "
                    f"==> next_comm=t{to} next_pid={to} next_prio=120")

        softirq = "softirq_{}: vec=3 [action=NET_RX]".format
        packet = "{}: dev=lo skbaddr=00000000c0ffee00 len=60".format
        events = [(2, switch(2, 1)), (1, switch(1, 2)),
                  (2, packet("net_dev_queue")), (2, softirq("entry")),
                  (2, packet("netif_receive_skb")),
                  (2, "sched_waking: comm=t1 pid=1 prio=120 target_cpu=000"),
                  (2, softirq("exit")), (2, switch(2, 1))]
        trace = self.scratch / "trace.txt"
        trace.write_text("# tracer: nop\n" + "".join(
            f"  t{tid}-{tid}  [000] .....  1.{time:06}: {text}\n"
            for time, (tid, text) in enumerate(events)))
        self.assertEqual(
            self.steps(columns="duration_ns tid state", traces=[trace], begin=10**9 + 1000),
            [(1000, 2, "running"), (3000, 1, "network"), (2000, 1, "runnable")])


class Names(WhyTest):
    def test_the_call_the_file_the_holder_and_the_waiter(self):
        self.cpu.switch(0, 1).call("open", 3, filename="/run/fifo").enter(5, "read", fd=3)
        self.cpu.switch(10, 2).switch(20, 3, PREEMPTED).switch(70, 2).wake(80, 1).switch(81, 1)
        columns = "tid state syscall file holder_tid waiter_tid waiter_syscall waiter_file"
        self.assertEqual(self.steps(columns=columns)[2:], [
            (2, "runnable", None, None, 3, 1, "read", "/run/fifo"),
            (2, "running", None, None, None, 1, "read", "/run/fifo"),
            (1, "runnable", "read", "/run/fifo", 2, None, None, None)])
        self.assertIn("62% of this time, t2 (2) waited for a CPU, mostly behind t3 (3).",
                      self.lines("why", "--tid", 1, self.folder()))

    def test_the_open_function(self):
        user = type(self.kernel)({"vtid": "s32"}, domain="ust", tracer_name="lttng-ust")
        stream = user.cpu()
        for time, event, address in ((1, "entry", 0x100), (2, "entry", 0x200), (3, "exit", 0x200)):
            stream.log(time, f"lttng_ust_cyg_profile:func_{event}", {"vtid": 1}, addr=address)
        self.cpu.switch(0, 1).enter(5, "nanosleep").switch(10, 0).wake(30, 1).switch(31, 1)
        traces = [self.folder(), user.write(self.scratch / "user")]
        self.assertEqual(self.steps(columns="state syscall function", traces=traces)[1],
                         ("timer", "nanosleep", "0x100"))

    def test_a_sleep_that_never_ends_is_told(self):
        self.cpu.switch(0, 1).enter(5, "futex").switch(10, 2).switch(90, 0)
        self.assertIn("After that it slept in futex, and nothing in the trace woke it.",
                      self.lines("why", "--tid", 1, self.folder()))

    def test_threads_of_one_name_share_a_sentence(self):
        self.cpu.switch(0, 1).switch(1, 2, name="pool").wake(40, 1)
        self.cpu.switch(41, 1, prev_name="pool").switch(42, 3, name="pool").wake(99, 1)
        self.cpu.switch(100, 1, prev_name="pool")
        self.assertIn("96% of this time, 2 threads named pool ran.",
                      self.lines("why", "--tid", 1, self.folder()))

    def test_time_that_is_spread_over_many_threads(self):
        for tid in range(1, 41):
            self.cpu.switch(10 * tid, tid).log(10 * tid + 1, "start").log(10 * tid + 5, "done")
        self.assertEqual(self.lines("why", "--from", "start", "--to", "done", self.folder())[1],
                         "The time is spread over many threads: 100% running.")

    def test_a_name_stays_text(self):
        self.cpu.switch(0, 1, name="a\x1b[2Jb").switch(10, 0, prev_name="a\x1b[2Jb")
        text = self.unspool("why", "--tid", 1, self.folder()).stdout
        self.assertIn("a\\x1B[2Jb (1) ran".lower(), text.lower())
        self.assertNotIn("\x1b", text)


class Asking(WhyTest):
    def test_what_it_refuses(self):
        trace = self.cpu.switch(0, 1).switch(5, 0).trace.write(self.scratch / "trace")
        self.assert_refused("--tid", "why", trace)
        self.assert_refused("--to", "why", "--from", "x", trace)
        self.assert_refused("--from", "why", "--tid", 1, "--slowest", 1, trace)
        self.assert_refused("--from", "why", "--tid", 1, "--where", "tid == 1", trace)

    def test_an_empty_answer_says_why(self):
        self.cpu.switch(0, 1).switch(5, 2).switch(50, 0)
        self.assertEqual(self.steps(begin=10), [])
        self.assertIn("nothing of the thread's life", self.warnings)

    def test_a_thread_that_never_ran_is_told(self):
        self.cpu.log(0, "lttng_statedump_process_state", tid=1, pid=1, ppid=0, name="t1", status=5)
        self.cpu.switch(5, 2).switch(50, 0)
        self.assertEqual(self.steps(), [])
        self.assertIn("no switch in the trace shows the thread", self.warnings)

    def test_an_id_that_two_hosts_have(self):
        self.cpu.switch(0, 1).switch(30, 0)
        other = type(self.kernel)(hostname="other")
        other.cpu().switch(0, 1).switch(10, 0)
        result = self.unspool("why", "--tid", 1, self.folder(), other.write(self.scratch / "other"))
        self.assertIn("75% of this time, t1 (1) on box ran.\n"
                      "25% of this time, t1 (1) on other ran.", result.stdout)
        self.assertRegex(result.stderr, "(box and other|other and box) each have a thread 1")

    def test_spans_of_a_host_with_no_kernel_trace(self):
        user = type(self.kernel)({"vtid": "s32"}, domain="ust", tracer_name="lttng-ust",
                                 hostname="other")
        user.cpu().log(1, "start", {"vtid": 1}).log(5, "done", {"vtid": 1})
        self.cpu.switch(0, 1).switch(10, 0)
        self.assertEqual(self.table("why", "causes", "state", "--from", "start", "--to", "done",
                                    traces=[self.folder(), user.write(self.scratch / "user")]),
                         [("unknown",)])
        self.assertIn("spans end on other, but the switches are of another host", self.warnings)

    def test_an_id_that_is_reused(self):
        self.cpu.switch(0, 1).exit(5).switch(10, 2, ZOMBIE).fork(20, 1).switch(30, 1).switch(40, 0)
        self.steps()
        self.assertIn("several threads had the ID 1 in turn", self.warnings)
        self.steps(begin=15)
        self.assertNotIn("several threads", self.warnings)

    def test_several_threads_add_up(self):
        self.cpu.switch(0, 1).switch(5, 2).switch(50, 0)
        self.assertEqual(self.table("why", "causes", "tid state total_ns", "--comm", "t[12]"),
                         [(2, "running", 45), (1, "running", 5), (2, "unknown", 5)])

    def test_a_thread_picks_the_spans_that_it_ends(self):
        self.cpu.switch(0, 1).log(1, "start").log(3, "done").switch(5, 2)
        self.cpu.log(6, "start").log(16, "done")
        self.assertEqual(self.table("why", "causes", "tid total_ns", "--from", "start", "--to",
                                    "done", "--tid", 2), [(2, 10)])


class Requests(WhyTest):
    """The sixth of ten requests also writes a journal."""

    def why(self, table, columns, *options):
        return self.table("why", table, columns, *REQUEST_SPANS, *options, traces=[REQUESTS])

    def test_the_text_opens_with_sentences(self):
        lines = self.lines("why", *REQUEST_SPANS, "--slowest", 1, REQUESTS)
        self.assertEqual(lines[:2], [
            "The slowest of 10 spans from app:request_begin to app:request_end took 113 ms.",
            "70% of this time, jbd2/vda-8 (99) waited for the disk, while backend waited in fsync "
            "on /data/journal."])

    def test_the_cause_that_grew(self):
        comm, state, typical, slow = self.why("growth", "comm state typical_ns slow_ns")[0]
        self.assertEqual((comm, state, typical, slow // 10**6), ("jbd2/vda-8", "disk", 0, 79))
        self.assertEqual(self.warnings, "")

    def test_each_span_has_its_largest_cause(self):
        spans = self.why("spans", "key cause_comm cause_state")
        self.assertEqual(spans[0], ("5", "jbd2/vda-8", "disk"))
        self.assertEqual({span[1:] for span in spans[1:]}, {("backend", "timer")})

    def test_the_tables_add_up_to_the_spans(self):
        whole = self.table("spans", "summary", "total_ns", *REQUEST_SPANS, traces=[REQUESTS])[0][0]
        causes = self.why("causes", "state total_ns")
        self.assertEqual(sum(time for _, time in causes), whole)
        self.assertEqual(sum(time for time, in self.why("intervals", "duration_ns")), whole)
        self.assertEqual(sum(time for time, in self.why("waits", "total_ns")),
                         sum(time for state, time in causes if state != "running"))

    def test_where_picks_spans_and_hides_no_switch(self):
        self.assertEqual(self.why("causes", "tid state total_ns", "--where", "id == 5"),
                         self.why("causes", "tid state total_ns", "--slowest", 1))

    def test_sql(self):
        query = "SELECT key FROM why_intervals WHERE state = 'disk' GROUP BY key"
        result = self.unspool("sql", "--format", "json", *REQUEST_SPANS, query, REQUESTS)
        self.assertEqual(json.loads(result.stdout), [{"key": "5"}])


class Chain(AnalysisTest):
    def chain(self):
        return self.table("sched", "chain", "tid state asleep_ns wait_ns waker", "--chain", 1)

    def test_the_wakers_longest_wait_and_not_its_last(self):
        self.cpu.switch(0, 1).fork(1, 2).switch(2, 2).enter(3, "nanosleep").switch(4, 0)
        self.cpu.wake(1000, 2).switch(1001, 2).leave(1002, "nanosleep").switch(1003, 0, BLOCKED)
        self.cpu.wake(1005, 2).switch(1006, 2).exit(1007).wake(1008, 1).switch(1009, 1, ZOMBIE)
        self.assertEqual(self.chain(),
                         [(1, "asleep", 1006, 1, "t2"), (2, "asleep", 996, 1, "[timer]")])

    def test_through_a_fork_to_a_preemption(self):
        self.cpu.switch(0, 1).switch(1, 2).switch(2, 9, PREEMPTED).switch(500, 2).fork(501, 3)
        self.cpu.switch(502, 3).wake(503, 1).switch(504, 1)
        self.assertEqual(self.chain(), [(1, "asleep", 502, 1, "t3"), (3, "unborn", 500, 0, "t2"),
                                        (2, "preempted", 0, 498, None)])
