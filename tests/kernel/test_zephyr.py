"""`sched`, `locks` and `why` on Zephyr's events."""
from kernel_traces import AnalysisTest
from support.ctf import Trace, text

HIGH, MID, LOW, IDLE = 0x100, 0x200, 0x300, 0x400
NAMES = {HIGH: "high", MID: "mid", LOW: "low", IDLE: "idle"}
LOCK = 0x20000C00
THREAD = {"thread_id": "u32", "name": text(20)}
WAITS = "begin duration_ns comm holder"


class Firmware(Trace):
    def metadata(self):
        """No packet names a CPU."""
        return super().metadata().replace("u32 cpu_id;", "u32 unused;")


class ZephyrTest(AnalysisTest):
    READY, PEND, PRIORITY = "thread_sched_ready", "thread_sched_pend", "thread_sched_priority_set"

    def start(self, **switch_fields):
        self.kernel, self.running = Firmware(), None
        for name in ("thread_switched_in", "thread_switched_out"):
            self.kernel.declare(name, **THREAD, **switch_fields)
        for name in (self.READY, self.PEND, "thread_abort"):
            self.kernel.declare(name, **THREAD)
        self.kernel.declare(self.PRIORITY, **THREAD, prio="s8")
        self.kernel.declare("isr_enter").declare("isr_exit")
        for name in ("mutex_lock_blocking", "mutex_unlock_enter", "semaphore_take_blocking",
                     "semaphore_give_enter"):
            self.kernel.declare(name, id="u32")
        for name in ("mutex_lock_exit", "semaphore_take_exit"):
            self.kernel.declare(name, id="u32", ret="s32")
        self.stream = self.kernel.stream()

    def about(self, time, event, thread, **values):
        self.stream.emit(time, event, thread_id=thread, name=NAMES[thread], **values)

    def switch(self, time, to):
        if self.running:
            self.about(time, "thread_switched_out", self.running)
        self.about(time, "thread_switched_in", to)
        self.running = to

    def ready(self, time, thread):
        self.about(time, self.READY, thread)

    def lock(self, time, event, **values):
        self.stream.emit(time, event, id=LOCK, **values)

    def rank(self, **priorities):
        for thread, name in NAMES.items():
            if name in priorities:
                self.about(0, self.PRIORITY, thread, prio=priorities[name])

    def states(self, thread):
        return self.table("sched", "intervals", "begin duration_ns state", "--tid", thread)

    def invert(self, ready=True, during=lambda: None):
        """high waits for low's semaphore from 10 to 620, and mid runs from 100 to 400."""
        tell = self.ready if ready else lambda *_: None
        tell(0, HIGH)
        self.switch(1, HIGH)
        self.lock(10, "semaphore_take_blocking")
        self.switch(20, LOW)
        self.stream.emit(90, "isr_enter")
        tell(91, MID)
        self.stream.emit(92, "isr_exit")
        self.switch(100, MID)
        during()
        self.switch(400, LOW)
        self.lock(600, "semaphore_give_enter")
        tell(601, HIGH)
        self.switch(610, HIGH)
        self.lock(620, "semaphore_take_exit", ret=0)

    def inversions(self):
        return self.table("locks", "inversions", "begin duration_ns comm holder runner")


class Scheduling(ZephyrTest):
    def test_only_a_ready_event_tells_a_sleep_from_a_preemption(self):
        self.ready(0, LOW)
        self.switch(10, LOW)
        self.switch(100, HIGH)
        self.switch(150, LOW)
        self.switch(200, IDLE)
        self.ready(500, LOW)
        self.switch(520, LOW)
        self.switch(600, IDLE)
        self.assertEqual(self.states(LOW), [
            (0, 10, "runnable"), (10, 90, "running"), (100, 50, "runnable"), (150, 50, "running"),
            (200, 300, "asleep"), (500, 20, "runnable"), (520, 80, "running")])
        self.assertEqual(self.table("sched", "threads", "comm wait_ns max_wait_ns asleep_ns"),
                         [("low", 80, 50, 300), ("high", 0, 0, 0)])
        self.assertEqual(self.table("sched", "threads", "wait_ns", "--tid", LOW, end=120), [(30,)])
        self.assertEqual(self.table("sched", "threads", "wait_ns", "--tid", LOW, end=300), [(60,)])

    def test_a_ready_event_between_the_halves_of_a_switch(self):
        self.switch(10, LOW)
        self.about(100, "thread_switched_out", LOW)
        self.ready(300, LOW)
        self.about(310, "thread_switched_in", LOW)
        self.assertEqual(self.states(LOW),
                         [(10, 90, "running"), (100, 200, "asleep"), (300, 10, "runnable")])

    def test_a_pending_thread_sleeps_to_the_end_unless_it_was_made_ready_in_time(self):
        self.switch(10, LOW)
        self.about(20, self.PEND, LOW)
        self.ready(25, LOW)
        self.switch(30, HIGH)
        self.switch(40, LOW)
        self.about(45, self.PEND, LOW)
        self.switch(50, IDLE)
        self.stream.emit(90, "isr_enter")
        self.assertEqual(self.states(LOW), [(10, 20, "running"), (30, 10, "runnable"),
                                            (40, 10, "running"), (50, 40, "asleep")])

    def test_a_pending_thread_whose_ready_event_is_missing_was_not_preempted(self):
        self.ready(0, LOW)
        self.switch(10, LOW)
        self.about(20, self.PEND, LOW)
        self.switch(30, HIGH)
        self.switch(530, LOW)
        self.switch(540, IDLE)
        self.assertIn((30, 500, "asleep"), self.states(LOW))
        self.assertEqual(self.table("why", "causes", "state total_ns", "--tid", LOW, begin=10),
                         [("unknown", 500), ("running", 30)])

    def test_an_aborted_thread_does_not_sleep_until_its_successor_starts(self):
        self.switch(10, LOW)
        self.about(20, "thread_abort", LOW)
        self.switch(30, HIGH)
        self.ready(500, LOW)
        self.switch(510, LOW)
        self.assertEqual(self.states(LOW), [(10, 20, "running"), (500, 10, "runnable")])

    def test_a_release_that_writes_no_ready_events_gets_no_figures(self):
        self.invert(ready=False)
        self.assertEqual(set(self.table("sched", "threads", "wait_ns asleep_ns")), {(None, None)})
        self.assertRegex(self.warnings, "cannot tell a wait from a sleep.*thread_sched_ready")
        causes = dict(self.table("why", "causes", "state total_ns", "--tid", HIGH))
        self.assertEqual(causes["unknown"], 590)

    def test_why_leads_through_the_holder(self):
        self.ready(0, LOW)
        self.invert()
        self.assertEqual(
            self.table("why", "intervals", "begin duration_ns comm state", "--tid", HIGH, begin=20),
            [(20, 80, "low", "running"), (100, 300, "low", "runnable"),
             (400, 201, "low", "running"), (601, 9, "high", "runnable"),
             (610, 10, "high", "running")])
        self.assertEqual(self.table("why", "causes", "comm state", "--tid", MID, end=90),
                         [("mid", "interrupt")])


class OlderNames(Scheduling):
    READY, PEND, PRIORITY = "thread_ready", "thread_pending", "thread_priority_set"


class Locks(ZephyrTest):
    def test_a_semaphore_with_an_inversion(self):
        self.rank(high=-2, mid=5, low=9)
        self.invert()
        self.assertEqual(self.table("locks", "locks", "address kind waits total_ns"),
                         [("0x20000c00", "semaphore", 1, 610)])
        self.assertEqual(self.inversions(), [(100, 300, "high", "low", "mid")])
        self.assertEqual(self.warnings, "")

    def test_a_raised_priority_ends_the_inversion(self):
        self.rank(high=2, mid=5, low=9)
        self.invert(during=lambda: self.about(250, self.PRIORITY, LOW, prio=2))
        self.assertEqual(self.inversions(), [(100, 150, "high", "low", "mid")])

    def test_a_holder_that_turns_out_to_have_slept(self):
        def during():
            self.about(250, self.PRIORITY, LOW, prio=2)
            self.ready(400, LOW)

        self.rank(high=2, mid=5, low=9)
        self.invert(during=during)
        self.assertEqual(self.inversions(), [])

    def test_switches_may_tell_the_priority(self):
        self.start(prio="s8")
        about = self.about
        self.about = lambda time, event, thread: about(
            time, event, thread, **{"prio": thread >> 8} if "switch" in event else {})
        self.invert()
        self.assertEqual(self.inversions(), [(100, 300, "high", "low", "mid")])

    def test_a_missing_priority_or_ready_event_is_named(self):
        for priorities, ready in (({}, True), ({"high": 2, "low": 9}, True),
                                  ({"high": 2, "mid": 5, "low": 9}, False)):
            with self.subTest((priorities, ready)):
                self.start()
                self.rank(**priorities)
                self.invert(ready)
                self.assertEqual(self.table("locks", "intervals", WAITS),
                                 [(10, 610, "high", "low")])
                self.assertEqual(self.inversions(), [])
                self.assertRegex(self.warnings, "inversion would not show.*k_thread_priority_set")

    def test_a_mutex_goes_from_hand_to_hand_with_no_ready_events(self):
        for time, thread in ((10, MID), (30, HIGH)):
            self.switch(time, thread)
            self.lock(time + 10, "mutex_lock_blocking")
        self.switch(50, LOW)
        for time, thread in ((100, HIGH), (200, MID)):
            self.lock(time, "mutex_unlock_enter")
            self.switch(time + 10, thread)
            self.lock(time + 20, "mutex_lock_exit", ret=0)
        self.assertEqual(self.table("locks", "intervals", WAITS),
                         [(40, 80, "high", "low"), (20, 200, "mid", "high")])

    def test_an_interrupt_s_semaphore_and_a_timeout_are_no_contention(self):
        for at, under, isr, ret in ((0, LOW, True, 0), (1000, IDLE, False, 0), (2000, LOW, 0, -11)):
            self.switch(at, HIGH)
            self.lock(at + 10, "semaphore_take_blocking")
            self.switch(at + 20, under)
            if isr:
                self.stream.emit(at + 50, "isr_enter")
            if not ret:
                self.lock(at + 51, "semaphore_give_enter")
            self.ready(at + 52, HIGH)
            if isr:
                self.stream.emit(at + 53, "isr_exit")
            self.switch(at + 100, HIGH)
            self.lock(at + 110, "semaphore_take_exit", ret=ret)
        self.assertEqual(self.table("locks", "intervals", WAITS), [])
        self.assertEqual(self.table("locks", "others", "reason waits total_ns"),
                         [("given by an interrupt", 2, 200), ("gave up", 1, 100)])

    def test_with_several_cpus_an_event_that_names_none_has_no_thread(self):
        self.start(cpu_id="u8")
        self.about(0, "thread_switched_in", HIGH, cpu_id=0)
        self.about(1, "thread_switched_in", LOW, cpu_id=1)
        self.lock(10, "mutex_lock_blocking")
        self.lock(20, "mutex_lock_exit", ret=0)
        self.assertEqual(self.table("locks", "intervals", WAITS), [])
        self.assertIn("whose thread the trace does not tell: 1", self.warnings)
