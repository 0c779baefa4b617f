"""Branch counts and disassembly, against the paths that QEMU saw."""
import re
import subprocess
from collections import Counter

from coresight import paths
from coresight.captures import BASE, CaptureTest, Etm4, words
from support import TRACES

PROGRAMS = [("meter", paths.Etm4Encoder, "m"), ("meter", paths.Etm3Encoder, "m"),
            ("meter-a32", paths.PtmEncoder, "a"), ("meter-a64", paths.A64Encoder, "a")]
ONCE = Etm4.START + Etm4.context(BASE) + Etm4.atoms("E")
CONDITIONS = """\
.syntax unified
.thumb
.globl first
.type first, %function
first: cbz r0, 1f
itt eq
moveq r0, #1
bxeq lr
1: mrs r0, primask
bx lr
.word 0xD0FED0FE
.size first, . - first
.type never, %function
never: bne never
b never
.size never, . - never
"""
LOOP = """\
.globl first
.type first, %function
first: bl second
b first
.size first, . - first
.type second, %function
second: ret
.size second, . - second
"""


def true_branches(path):
    taken = Counter()
    for step, after in zip(path, path[1:]):
        if (isinstance(step, paths.Run) and step.kind not in ("-", "isb") and after != paths.RETURN
                and after.address != step.address + step.size):
            taken[step.address, after.address] += 1
    return taken


class PathTest(CaptureTest):
    def program(self, name, encoder, profile):
        """The path as the trace has it, and the arguments."""
        path = paths.whole_blocks(paths.load(name))
        trace = self.write("trace.bin", encoder(path).bytes())
        return path, [*encoder.options, "--profile", profile, "--framing", "none", "--elf",
                      paths.FIRMWARE / f"{name}.elf", trace]

    def conditions(self, protocol="etm4"):
        trace = Etm4.START + Etm4.context(BASE, thumb=True) + Etm4.atoms("NNE")
        if protocol == "etm3":
            trace = bytes(5) + b"\x80\x08\x01" + words(BASE | 1) + b"\xC0\x84\xC0\xC0\x84\x84"
        program = self.link("conditions", "thumbv7m-none-eabi", CONDITIONS)
        return [*self.raw(protocol, trace), "--profile", "m", "--elf", program]


class BranchTest(PathTest):
    def test_each_taken_branch(self):
        for program in PROGRAMS:
            with self.subTest(program):
                path, arguments = self.program(*program)
                rows = self.rows("coverage", "--table", "branches", *arguments)
                self.assertEqual({(int(row["from"], 16), int(row["to"], 16)): int(row["taken"])
                                  for row in rows if int(row["from"], 16) != path[-1].address},
                                 {ends: count for ends, count in true_branches(path).items()
                                  if ends[0] != path[-1].address})

    def test_no_branch_leads_across_an_overflow(self):
        arguments = self.raw("etm4", ONCE + Etm4.OVERFLOW + ONCE, words(0xD65F03C0))
        self.assertEqual(self.rows("coverage", "--table", "branches", *arguments), [])

    def test_a_time_range_cuts_the_counts(self):
        _, arguments = self.program(*PROGRAMS[0])

        def count(*options):
            rows = self.rows("coverage", "--cpu-hz", "1000", *arguments, *options)
            return sum(int(row["instructions"]) for row in rows)

        self.assertLess(count("--begin", "1.0005"), count())
        self.assertEqual(count("--begin", "1.0005") + count("--end", "1.0005"), count())

    def test_genhtml_takes_the_conditions(self):
        info = self.scratch / "coverage.info"
        self.unspool("coverage", *self.conditions(), "--lcov", info)
        self.assertEqual(re.findall("BR.*", info.read_text()),
                         ["BRDA:5,0,0,0", "BRDA:5,0,1,1", "BRDA:8,0,0,0", "BRDA:8,0,1,1",
                          "BRDA:14,0,0,-", "BRDA:14,0,1,-", "BRF:6", "BRH:2"])
        made = subprocess.run(["genhtml", "--branch-coverage", info, "-o", self.scratch / "html"],
                              check=True, capture_output=True, text=True)
        self.assertIn("(2 of 6 branches)", made.stdout)

    def test_the_stretches_add_up_to_each_instruction(self):
        for program in PROGRAMS[1::2]:
            path, arguments = self.program(*program)
            runs = Counter(step.address for step in path if isinstance(step, paths.Run))
            stretches = [row for row in self.rows("coverage", "--table", "profile", *arguments)
                         if row["kind"] == "stretch"]
            self.assertEqual({address: sum(int(row["count"]) for row in stretches
                                           if int(row["from"], 0) <= address <= int(row["to"], 0))
                              for address in runs}, runs)

    def test_autofdo_reads_its_profile(self):
        program = self.link("loop", "aarch64-none-elf", LOOP, "-gdwarf-4")
        trace = Etm4.START + Etm4.context(BASE) + (
            Etm4.atoms("EE") + Etm4.address(BASE + 4) + Etm4.atoms("E")) * 100
        text = self.unspool("coverage", "--format", "autofdo", "--elf", program,
                            *self.raw("etm4", trace)).stdout
        subprocess.run(["create_llvm_prof", f"--binary={program}",
                        "--profiler=text", f"--profile={self.write('profile.txt', text)}",
                        "--format=text", "--out=made"], cwd=self.scratch, check=True,
                       capture_output=True)
        self.assertRegex((self.scratch / "made").read_text(), r"first:.*\n 3: 100.*\n 4: 100")

    def test_bolt_has_the_addresses_as_linked(self):
        path, arguments = self.program(*PROGRAMS[3])
        lines = self.lines("coverage", "--format", "bolt", *arguments)
        self.assertLessEqual({f"B {source:x} {target:x} {count} 0"
                              for (source, target), count in true_branches(path).items()},
                             set(lines))

    def test_what_has_no_profile(self):
        _, arguments = self.program(*PROGRAMS[3])
        self.assert_refused("no ELF file named", "coverage", "--format", "bolt", "--profile-of",
                            "other", *arguments)
        self.assert_refused("goes with", "coverage", "--profile-of", "meter-a64.elf", *arguments)
        bare = self.raw("etm4", ONCE, words(0x14000000))
        self.assert_refused("--elf", "coverage", "--format", "autofdo", *bare, status=1)


class DisassemblyTest(PathTest):
    def instructions(self, *arguments):
        return [each for event in self.events("--disassemble", *arguments)
                for each in event.get("instructions", [])]

    def test_each_instruction_of_the_path(self):
        for program in PROGRAMS:
            with self.subTest(program):
                path, arguments = self.program(*program)
                runs = [step for step in path if isinstance(step, paths.Run)]
                listed = self.instructions(*arguments)
                self.assertEqual([each["address"] for each in listed],
                                 [run.address for run in runs])
                for each, run in zip(listed, runs):
                    self.assertNotIn(".inst", each["text"])
                    self.assertEqual(bool(re.match(r"bl(x|r|eq)?\b", each["text"])),
                                     run.kind.endswith("call"), each)

    def test_a_range_may_begin_inside_an_it_block(self):
        for protocol in "etm3", "etm4":
            listed = self.instructions(*self.conditions(protocol))
            self.assertEqual([each["text"] for each in listed[1:]],
                             ["itt eq", "moveq r0, #1", "bxeq lr", "mrs r0, primask", "bx lr"])

    def test_text_is_under_its_source_line(self):
        arguments = self.conditions()
        source = self.write("program.s", CONDITIONS.replace("1f", "1f \x1b[0m", 1))
        lines = self.lines("print", "--disassemble", "--event", "cs:range", *arguments)
        self.assertEqual(lines[1:3], [f"    {source}:5: first: cbz r0, 1f \\x1b[0m",
                                      f"        0x{BASE:X}  b110       cbz r0, #{BASE + 8:#x}"])
        source.unlink()
        self.assertEqual(self.lines("print", "--disassemble", "--event", "cs:range", *arguments)[1],
                         f"    {source}:5")

    def test_binaries_may_name_their_sources_alike(self):
        trace, programs = Etm4.START, []
        for name, address in ("a", BASE), ("b", 2 * BASE):
            program = self.link(f"{name}/program", "aarch64-none-elf", '# 1 "main.s"\n' + LOOP,
                                "-fdebug-compilation-dir=.", f"-Wl,-Ttext={address:#x}")
            programs += ["--elf", program]
            self.write(f"{name}/main.s", f"// {name}\n" * 9)
            trace += Etm4.context(address) + Etm4.atoms("E")
        lines = self.lines("print", "--disassemble", *self.raw("etm4", trace), *programs)
        self.assertEqual([line[-1] for line in lines if "//" in line], ["a", "b"])

    def test_an_unknown_instruction_keeps_its_place(self):
        listed = self.instructions(*self.raw("etm4", ONCE, words(0x00FFFFFF, 0xD65F03C0)))
        self.assertEqual([each["text"] for each in listed], [".inst 0xffffff", "ret"])

    def test_where_it_cannot_apply(self):
        arm = TRACES / "arm"
        for arguments in [TRACES / "kernel"], [arm, "--packets"], self.raw("itm", b"\x01A"):
            self.assert_refused("no instructions to", "print", "--disassemble", *arguments)
        self.assertIn("--disassemble", self.warnings(arm, "--disassemble", "--itm-text", 0))
