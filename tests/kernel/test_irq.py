"""`irq`, in each tracer's layout."""
from kernel_traces import AnalysisTest


class Interrupts(AnalysisTest):
    def irqs(self):
        return self.table("irq", "irqs", "kind number count total_ns name")

    def test_hard_inside_soft(self):
        for hard, soft in (("irq_handler", "irq_softirq"), ("irq_handler", "softirq"),
                           ("irq:irq_handler", "irq:softirq")):
            self.start()
            self.cpu.log(1, f"{soft}_exit", vec=3).log(6, f"{soft}_raise", vec=3)
            self.cpu.log(10, f"{soft}_entry", vec=3).log(12, f"{hard}_entry", irq=3, name="eth0")
            self.cpu.log(17, f"{hard}_exit", irq=3).log(30, f"{soft}_exit", vec=3)
            self.cpu.log(40, f"{hard}_entry", irq=3, name="eth0")
            self.assertEqual(self.irqs(), [("soft", 3, 1, 20, "NET_RX"), ("hard", 3, 2, 5, "eth0")])
        self.assertEqual(self.table("irq", "irqs", "max_delay_ns"), [(4,), (None,)])
        self.assertEqual(self.table("irq", "cpus", "hard_count hard_ns soft_count soft_ns"),
                         [(2, 5, 1, 15)])

    def test_x86_vectors(self):
        self.cpu.log(1, "x86_irq_vectors_local_timer_entry", vector=236)
        self.cpu.log(2, "timer_hrtimer_expire_entry").log(3, "timer_hrtimer_expire_exit")
        self.cpu.log(8, "x86_irq_vectors_local_timer_exit", vector=236)
        self.assertEqual(self.irqs(), [("hard", 236, 1, 7, "local_timer")])

    def test_an_interrupt_across_a_gap_is_counted_but_not_timed(self):
        self.cpu.log(1, "irq_handler_entry", irq=1, name="x").lose(2)
        self.cpu.log(900, "irq_handler_exit", irq=1)
        self.assertEqual(self.irqs(), [("hard", 1, 1, 0, "x")])

    def test_neighbouring_ranges_add_up(self):
        self.cpu.log(10, "softirq_entry", vec=1).log(12, "irq_handler_entry", irq=3, name="x")
        self.cpu.log(17, "irq_handler_exit", irq=3).log(30, "softirq_exit", vec=1)
        columns = "hard_count hard_ns soft_count soft_ns"
        self.assertEqual(self.table("irq", "cpus", columns, end=20), [(1, 5, 1, 0)])
        self.assertEqual(self.table("irq", "cpus", columns, begin=21), [(0, 0, 0, 15)])
        self.assertEqual(self.table("irq", "irqs", "kind total_ns", begin=21), [("soft", 20)])

    def test_a_hard_one_inside_a_soft_timer_is_not_counted_twice(self):
        self.cpu.log(10, "softirq_entry", vec=8).log(11, "timer_hrtimer_expire_entry")
        self.cpu.log(12, "irq_handler_entry", irq=3, name="x").log(17, "irq_handler_exit", irq=3)
        self.cpu.log(20, "timer_hrtimer_expire_exit").log(30, "softirq_exit", vec=8)
        self.assertEqual(self.table("irq", "cpus", "hard_ns soft_ns"), [(5, 15)])

    def test_zephyr(self):
        self.start(domain=None)
        self.cpu.log(10, "isr_enter").log(12, "isr_enter").log(15, "isr_exit")
        self.cpu.log(20, "isr_exit_to_scheduler")
        self.assertEqual(self.table("irq", "irqs", "kind number count max_ns"),
                         [("hard", None, 2, 10)])
        self.assertEqual(self.table("irq", "cpus", "hard_ns"), [(10,)])
