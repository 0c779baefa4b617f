"""From addresses to names: the state dump, the loader's events, build IDs and --elf."""
import shutil
import subprocess

from programs import (BASE, OFFSET, PLUGIN, PLUGIN_PATH, SHOP, SHOP_PATH, ProgramTest, build_id,
                      offsets)
from support.ctf import Trace

OTHER = 0x7F0000000000
DISCOUNT = OTHER + OFFSET["discount"]
FIB_OFFSET = f"shop+{OFFSET['fib']:#x}"


class Mappings(ProgramTest):
    def names(self, *options):
        return dict(self.table("calls", "functions", "function calls", *options))

    def test_each_process_has_its_own_addresses(self):
        cpu = self.begin().dump(1).dump(2, base=OTHER, vpid=2, vtid=2).call(10, 11, "fib")
        cpu.call(12, 13, OTHER + OFFSET["fib"], vpid=2, vtid=2).call(14, 15, "fib", vpid=2, vtid=2)
        self.assertEqual(self.names(), {"fib": 2, hex(BASE + OFFSET["fib"]): 1})

    def test_without_vpid_the_dump_serves_every_thread(self):
        self.begin(contexts=("vtid",)).dump(1, vtid=9).call(10, 11, "fib")
        self.assertEqual(self.names(), {"fib": 1})

    def test_dlopen_counts_its_calls(self):
        cpu = self.begin().dump(1)
        for time in (2, 3):
            cpu.emit(time, "lttng_ust_dl:dlopen", baddr=OTHER, memsz=0x5000, path=PLUGIN_PATH)
        for time in (10, 20):
            cpu.call(time, time + 1, DISCOUNT).emit(time + 2, "lttng_ust_dl:dlclose", baddr=OTHER)
        cpu.call(30, 31, DISCOUNT)
        self.assertEqual(self.names(), {"discount": 2, hex(DISCOUNT): 1})

    def test_another_library_takes_the_place_of_an_unloaded_one(self):
        cpu = self.begin()
        cpu.emit(1, "lttng_ust_lib:load", baddr=OTHER, memsz=0x5000, path=PLUGIN_PATH)
        cpu.call(2, 3, DISCOUNT).emit(4, "lttng_ust_lib:unload", baddr=OTHER).call(5, 6, DISCOUNT)
        cpu.emit(7, "lttng_ust_lib:load", baddr=OTHER, memsz=0x5000, path="/lib/absent.so")
        cpu.call(8, 9, DISCOUNT)
        self.assertEqual(self.names(), {"discount": 1, hex(DISCOUNT): 1,
                                        f"absent.so+{OFFSET['discount']:#x}": 1})
        self.assertIn("no function names for /lib/absent.so", self.warnings("calls"))

    def test_layout_of_old_tracers(self):
        cpu = self.begin()
        self.trace.declare("ust_baddr_statedump:soinfo", baddr="x64", sopath="string", size="u64")
        cpu.emit(1, "ust_baddr_statedump:soinfo", baddr=BASE, sopath=SHOP_PATH, size=20000)
        cpu.call(2, 3, "fib")
        self.assertEqual(self.names(), {"fib": 1})

    def test_exec_ends_the_calls_of_the_old_program(self):
        cpu = self.begin().dump(1).enter(10, "main").dump(30, PLUGIN_PATH, OTHER)
        cpu.call(40, 45, DISCOUNT)
        self.assertEqual(self.table("calls", "stacks", "stack self_ns"),
                         [("main", 20), ("discount", 5)])

    def test_a_second_dump_changes_nothing(self):
        self.begin().dump(1).enter(10, "main").dump(30).call(40, 45, "fib")
        self.assertEqual(self.table("calls", "stacks", "stack self_ns"),
                         [("main", 30), ("main;fib", 5)])

    def test_a_forked_child_has_its_parents_code(self):
        self.begin().dump(1).call(20, 25, "fib", vpid=2, vtid=2)
        kernel = Trace(env={"domain": "kernel", "hostname": "box"})
        ids = dict(parent_tid=1, parent_pid=1, child_tid=2, child_pid=2)
        kernel.declare("sched_process_fork", **dict.fromkeys(ids, "s32"))
        kernel.stream().emit(10, "sched_process_fork", **ids)
        self.assertEqual(self.names(kernel.write(self.scratch / "kernel")), {"fib": 1})

    def test_a_child_changes_only_its_own_mappings(self):
        cpu = self.begin().dump(1)
        cpu.emit(20, "lttng_ust_lib:unload", baddr=BASE, vpid=2, vtid=2)
        cpu.call(21, 22, "fib", vpid=2, vtid=2).call(23, 24, "fib")
        kernel = Trace(env={"domain": "kernel", "hostname": "box"})
        ids = dict(parent_tid=1, parent_pid=1, child_tid=2, child_pid=2)
        kernel.declare("sched_process_fork", **dict.fromkeys(ids, "s32"))
        kernel.stream().emit(10, "sched_process_fork", **ids)
        self.assertEqual(self.names(kernel.write(self.scratch / "kernel")),
                         {"fib": 1, hex(BASE + OFFSET["fib"]): 1})

    def test_many_libraries_in_any_order(self):
        cpu = self.begin()
        numbers = [number * 37 % 200 for number in range(200)]
        for number in numbers:
            cpu.emit(1, "lttng_ust_lib:load", baddr=OTHER + number * 64, memsz=32,
                     path=f"/{number}.so")
        for number in numbers:
            cpu.call(2, 2, OTHER + number * 64 + 31)
        self.assertEqual(self.names(), {f"{number}.so+0x1f": 1 for number in numbers})

    def test_another_build_is_reported_and_not_used(self):
        self.begin().dump(1, identity=b"\x12\x34").call(10, 11, "fib")
        self.assertEqual(self.names(), {FIB_OFFSET: 1})
        self.assertRegex(self.warnings("calls"), f"shop: not used.*{build_id(SHOP).hex()}.*1234")

    def test_a_debug_file_serves_without_its_binary(self):
        identity = build_id(SHOP)
        self.begin().dump(1, identity=identity).call(10, 11, "fib")
        folder = self.scratch / "root/usr/lib/debug/.build-id" / identity[:1].hex()
        folder.mkdir(parents=True)
        self.assertEqual(self.names("--sysroot", self.scratch / "root"), {FIB_OFFSET: 1})
        subprocess.run(["objcopy", "--only-keep-debug", SHOP,
                        folder / f"{identity[1:].hex()}.debug"], check=True)
        self.assertEqual(self.names("--sysroot", self.scratch / "root"), {"fib": 1})

    def test_elf_stands_in_for_a_binary_with_its_build_id(self):
        self.begin().dump(1, "/gone/program", identity=build_id(SHOP)).call(10, 11, "fib")
        self.assertEqual(self.names("--elf", SHOP), {"fib": 1})

    def test_elf_gives_the_mappings_that_a_trace_lacks(self):
        self.begin().call(10, 11, "fib").call(12, 13, DISCOUNT)
        odd = shutil.copy(PLUGIN, self.scratch / "a@b.so")
        self.assertEqual(self.names("--elf", f"{SHOP}@{BASE:#x}", "--elf", f"{odd}@{OTHER}"),
                         {"fib": 1, "discount": 1})
        self.assertIn("enable-event", self.warnings("calls"))
        self.assertIn("FILE@ADDRESS", self.warnings("calls", "--elf", SHOP))
        self.assert_refused("not an ELF file", "calls", "--elf", __file__, self.written(), status=1)

    def test_a_fixed_executable_needs_no_address(self):
        program = self.scratch / "fixed"
        subprocess.run(["gcc", "-no-pie", "-xc", "-", "-o", program], check=True,
                       input=b"int main(void) { return 0; }")
        self.begin().call(10, 11, offsets(program)["main"])
        self.assertEqual(self.names("--elf", program), {"main": 1})
