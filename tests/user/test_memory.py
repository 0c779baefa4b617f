"""The `memory` analysis."""
from programs import ProgramTest, address, seconds
from support import TRACES

LEVELS = "tid peak_bytes live_bytes"


class Memory(ProgramTest):
    def leaks(self, *options):
        return self.table("memory", "leaks", "function blocks bytes", *options)

    def threads(self, *options):
        return sorted(self.table("memory", "threads", LEVELS, *options))

    def test_recorded_program_has_the_leaks_of_its_source(self):
        rows = self.table("memory", "stacks", "function blocks bytes source stack",
                          trace=TRACES / "shop")
        self.assertEqual(rows[:2], [
            ("leak_receipt", 60, 60000, "shop.c:16", "clerk;take_order;leak_receipt"),
            ("leak_label", 30, 9990, "shop.c:18", "clerk;take_order;leak_label")])

    def test_every_allocator(self):
        cpu = self.begin().libc(1, "malloc", size=1, ptr=16)
        cpu.libc(2, "calloc", nmemb=2, size=5, ptr=32).libc(3, "memalign", size=100, ptr=48)
        cpu.libc(4, "posix_memalign", size=1000, out_ptr=64).libc(5, "realloc", size=10000, ptr=80)
        cpu.libc(6, "malloc", size=0, ptr=96)
        self.assertEqual(self.leaks(), [("?", 6, 11111)])

    def test_failures_allocate_and_free_nothing(self):
        cpu = self.begin().libc(1, "malloc", size=5, ptr=16).libc(2, "malloc", size=99, ptr=0)
        cpu.libc(3, "posix_memalign", size=99, out_ptr=16, result=12)
        cpu.libc(4, "realloc", in_ptr=16, size=99, ptr=0).libc(5, "free", ptr=0)
        self.assertEqual(self.threads(), [(1, 5, 5)])

    def test_realloc_replaces_the_block_or_frees_it(self):
        cpu = self.begin().libc(1, "malloc", size=5, ptr=16)
        cpu.libc(2, "realloc", in_ptr=16, size=8, ptr=32).libc(3, "realloc", in_ptr=32, size=0)
        self.assertEqual(self.threads(), [(1, 8, 0)])

    def test_a_live_address_is_released_when_allocated_again(self):
        self.begin().libc(1, "malloc", size=5, ptr=16).libc(2, "malloc", size=3, ptr=16, vtid=2)
        self.assertEqual(self.threads(), [(1, 5, 0), (2, 3, 3)])

    def test_addresses_belong_to_a_process(self):
        cpu = self.begin().libc(1, "malloc", size=5, ptr=16)
        cpu.libc(2, "malloc", size=7, ptr=16, vpid=9, vtid=9).libc(3, "free", ptr=16, vtid=2)
        cpu.libc(4, "free", ptr=16)
        self.assertEqual(self.threads(), [(1, 5, 0), (2, 0, 0), (9, 7, 7)])
        self.assertEqual(self.table("memory", "processes", "pid live_bytes unknown_frees"),
                         [(9, 7, 0), (1, 0, 1)])

    def test_a_stack_names_the_process_that_holds_most_of_its_bytes(self):
        cpu = self.begin().libc(1, "malloc", size=5, ptr=16)
        cpu.libc(2, "malloc", size=4, ptr=16, vpid=8, vtid=8)
        cpu.libc(3, "malloc", size=7, ptr=16, vpid=9, vtid=9)
        cpu.libc(4, "malloc", size=4, ptr=32, vpid=8, vtid=8)
        self.assertEqual(self.table("memory", "stacks", "blocks bytes pid"), [(4, 20, 8)])

    def test_without_vpid_a_thread_frees_its_own_block_first(self):
        cpu = self.begin(contexts=("vtid",)).libc(1, "malloc", size=5, ptr=16)
        cpu.libc(2, "malloc", size=7, ptr=16, vtid=2).libc(3, "free", ptr=16)
        cpu.libc(4, "malloc", size=1, ptr=32).libc(5, "free", ptr=32, vtid=3)
        self.assertEqual(self.threads(), [(1, 5, 0), (2, 7, 7), (3, 0, 0)])
        self.assertIn("--type vpid", self.warnings("memory"))

    def test_without_any_context(self):
        self.begin(contexts=()).libc(1, "malloc", size=5, ptr=16)
        self.assertEqual(self.threads(), [("", 5, 5)])
        self.assertIn("--type ip", self.warnings("memory"))

    def test_the_ip_names_the_function_before_the_stack_does(self):
        cpu = self.begin(contexts=("vpid", "vtid", "ip")).dump(1).enter(2, "main")
        cpu.libc(3, "malloc", size=9, ptr=16, ip=address("fib") + 9)
        cpu.libc(4, "malloc", size=5, ptr=32)
        cpu.libc(5, "malloc", size=2, ptr=48, ip=address("leak_label"))
        # The last is the return address of a call that ends the function before.
        self.assertEqual(self.leaks(), [("fib", 1, 9), ("main", 1, 5), ("leak_receipt", 1, 2)])

    def test_time_range_leaves_out_earlier_leaks_but_not_their_bytes(self):
        cpu = self.begin().libc(1, "malloc", size=900, ptr=8).libc(2, "free", ptr=8)
        cpu.libc(3, "malloc", size=100, ptr=16).libc(4, "malloc", size=20, ptr=32)
        cpu.libc(11, "free", ptr=32).libc(12, "malloc", size=3, ptr=48).libc(30, "free", ptr=48)
        within = ("--begin", seconds(10), "--end", seconds(20))
        self.assertEqual(self.leaks(*within), [("?", 1, 3)])
        self.assertEqual(self.threads(*within), [(1, 120, 103)])

    def test_timeline_keeps_a_short_peak(self):
        cpu = self.begin().libc(1000, "malloc", size=1, ptr=8)
        cpu.libc(1500, "malloc", size=50, ptr=16).libc(1501, "free", ptr=16)
        cpu.libc(2023, "malloc", size=2, ptr=16)
        steps = [(1000 + 16 * i, 51 if i == 31 else 1, 1) for i in range(63)] + [(2008, 3, 3)]
        self.assertEqual(self.table("memory", "timeline", "begin peak_bytes live_bytes"), steps)

    def test_blocks_from_before_a_gap_are_uncertain(self):
        self.begin().libc(1, "malloc", size=1, ptr=8).lose(4).libc(9, "malloc", size=1, ptr=16)
        self.assertEqual(self.table("memory", "leaks", "blocks uncertain_blocks"), [(2, 1)])
        self.assertRegex(self.warnings("memory"), "4 events lost.*looks leaked")

    def test_names_of_old_tracers(self):
        cpu = self.begin()
        self.trace.declare("ust_libc:malloc", size="u64", ptr="x64")
        cpu.emit(1, "ust_libc:malloc", size=4, ptr=8)
        self.assertEqual(self.leaks(), [("?", 1, 4)])

    def test_without_the_events_it_says_how_to_record(self):
        self.assert_refused("libc-wrapper.*enable-event", "memory", TRACES / "kernel", status=1)
