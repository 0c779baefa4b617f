"""coverage: counts by function, address and line, lcov, and the profile from samples."""
import json
import subprocess

from coresight.captures import BASE, NOP, RET, CaptureTest, Etm4, branch_if, words

LOOP = """\
.globl first
.type first, %function
first: nop
1: nop
b.eq 1b
ret
.size first, . - first
.type never, %function
never: ret
.size never, . - never
"""
THUMB = """\
.syntax unified
.thumb
.globl first
.type first, %function
first: nop
nop.w
bx lr
.size first, . - first
"""
INLINING = """\
volatile int port;
static inline __attribute__((always_inline)) void hidden(void);
void idle(void)
{
    port = 0;
}
static inline void hidden(void)
{
    port = 1;
}
inline __attribute__((always_inline)) void put(int value)
{
    port = value;
}
extern void put(int value);
void first(void)
{
    hidden();
    put(2);
    put(3);
}
"""
# The least DWARF that claims three instructions from `first` on.
UNIT = """\
.section .debug_abbrev
.byte 1, 0x11, 0, 0x10, 0x17, 0x11, 0x01, 0x12, 0x06, 0, 0, 0
.section .debug_info
.4byte 24
.2byte 4
.4byte 0
.byte 8, 1
.4byte 0
.8byte first
.4byte 12
"""
THRICE = Etm4.START + Etm4.context(BASE) + Etm4.atoms("EENE")


class CoverageTest(CaptureTest):
    def table(self, name, columns, *arguments):
        text = self.unspool("coverage", "--format", "json", "--table", name, *arguments).stdout
        return [tuple(row[key] for key in columns.split()) for row in json.loads(text)]

    def loop(self):
        program = self.link("loop", "aarch64-none-elf", LOOP)
        return [*self.raw("etm4", THRICE), "--elf", program]

    def test_functions_addresses_and_lines(self):
        arguments = self.loop()
        self.assertEqual(
            self.table("functions", "function instructions hits covered_bytes bytes", *arguments),
            [("first", 8, 1, 16, 16), ("never", 0, 0, 0, 4)])
        self.assertEqual(
            self.table("addresses", "address end hits instructions", *arguments),
            [(BASE + 4, BASE + 12, 3, 6), (BASE, BASE + 4, 1, 1), (BASE + 12, BASE + 16, 1, 1)])
        self.assertEqual(self.table("lines", "line hits", *arguments),
                         [(3, 1), (4, 3), (5, 3), (6, 1), (9, 0)])
        self.assertEqual(
            self.table("binaries", "covered_functions functions covered_lines lines", *arguments),
            [(1, 2, 4, 5)])

    def test_where_selects_ranges(self):
        self.assertEqual(
            self.table("functions", "instructions", *self.loop(), "--where", "count == 2"),
            [(4,), (0,)])

    def test_thumb_instructions_have_their_sizes(self):
        program = self.link("thumb", "thumbv7m-none-eabi", THUMB)
        trace = Etm4.START + Etm4.context(BASE, thumb=True) + Etm4.atoms("E")
        self.assertEqual(self.table("addresses", "address end instructions",
                                    *self.raw("etm4", trace), "--elf", program),
                         [(BASE, BASE + 8, 3)])

    def test_without_symbols(self):
        arguments = self.raw("etm4", THRICE, words(NOP, NOP, branch_if(-1), RET))
        self.assertEqual(self.table("functions", "function instructions", *arguments), [("?", 8)])
        self.assertEqual(self.table("addresses", "address hits", *arguments)[0], (BASE + 4, 3))
        refused = self.unspool("coverage", *arguments, "--format", "lcov", status=1)
        self.assertIn("--elf", refused.stderr)

    def test_more_distinct_ranges_than_are_kept_at_once(self):
        count = 300_000
        trace = Etm4.START + Etm4.context(BASE) + Etm4.atoms("N") * count
        arguments = self.raw("etm4", trace * 2, words(branch_if(1)) * count)
        self.assertEqual(self.table("addresses", "address end hits", *arguments),
                         [(BASE, BASE + 4 * count, 2)])

    def test_genhtml_reads_the_tracefile(self):
        path = self.scratch / "coverage.info"
        self.unspool("coverage", *self.loop(), "--lcov", path)
        self.assertLessEqual({"FNDA:1,first", "FNDA:0,never", "DA:4,3", "DA:9,0", "LH:4"},
                             set(path.read_text().splitlines()))
        made = subprocess.run(["genhtml", path, "-o", self.scratch / "html"], check=True,
                              capture_output=True, text=True)
        self.assertIn("(4 of 5 lines)", made.stdout)
        self.assertIn("(1 of 2 functions)", made.stdout)

    def inlining(self):
        """Runs `first` once, whose code starts with inlined code."""
        self.write("program.c", INLINING)
        subprocess.run(["clang", "--target=aarch64-none-elf", "-g", "-O2", "-nostdlib", "-static",
                        "-fuse-ld=lld", "-Wl,-e,first", f"{self.scratch}/././program.c"],
                       cwd=self.scratch, check=True)
        program = self.scratch / "a.out"
        entry = int.from_bytes(program.read_bytes()[24:32], "little")
        trace = Etm4.START + Etm4.context(entry) + Etm4.atoms("E")
        return [*self.raw("etm4", trace), "--elf", program]

    def test_a_function_has_its_own_line_and_a_plain_path(self):
        path = str(self.scratch / "program.c")
        self.assertCountEqual(self.table("functions", "function file line", *self.inlining()),
                              [("first", path, 16), ("idle", path, 3), ("put", path, 11)])

    def test_inlined_copies_count_for_their_function(self):
        arguments = self.inlining()
        self.assertCountEqual(self.table("inlined", "function hits copies line", *arguments),
                              [("hidden", 1, 1, 7), ("put", 2, 2, 11)])
        lines = self.unspool("coverage", "--format", "lcov", *arguments).stdout.splitlines()
        self.assertEqual([line for line in lines if line.startswith("FNDA:")],
                         ["FNDA:1,first", "FNDA:1,hidden", "FNDA:0,idle", "FNDA:2,put"])

    def test_functions_agree_with_the_lines_that_follow_them(self):
        source = ('.file 1 "/src/a.c"\n.globl first\n'
                  + "".join(f".type {name}, %function\n{name}:\n{body}\n.size {name}, . - {name}\n"
                            for name, body in (("first", ".loc 1 1\nnop\n.loc 1 9\nret"),
                                               ("nested", ".loc 1 4\nret"))))
        trace = Etm4.START + Etm4.context(BASE) + Etm4.atoms("E")
        program = self.link("nested", "aarch64-none-elf", source + UNIT)
        text = self.unspool("coverage", "--format", "lcov", *self.raw("etm4", trace),
                            "--elf", program).stdout
        self.assertIn("FNDA:1,first\nFNF:1\nFNH:1\nDA:1,1\nDA:4,0\nDA:9,1\n", text)

    def test_samples(self):
        sample, watch, sleep = b"\x17", b"\x47", b"\x15\x00"
        trace = (bytes(5) + b"\x80" + (sample + words(BASE + 4)) * 3 + sleep * 2
                 + sample + words(0x9000) + watch + words(BASE))
        program = self.link("loop", "aarch64-none-elf", LOOP)
        self.assertEqual(
            self.table("samples", "function samples", *self.raw("itm", trace), "--elf", program),
            [("first", 3), ("(sleep)", 2), ("0x9000", 1)])
        self.assertIn("--table samples",
                      self.unspool("coverage", "--format", "csv", *self.raw("itm", trace)).stderr)
        self.assertNotIn("--table samples",
                         self.unspool("coverage", *self.raw("itm", trace)).stderr)
