"""Which instructions end a range, and where they lead, on code from LLVM's assembler."""
from captures import BASE, CaptureTest, Etm4

SLOT = 32
RETURN_STACK, WAITS = 1 << 12, 0x80000488


class Waypoints(CaptureTest):
    def check(self, target, flags, prologue, ret, thumb=False, bits=32, **kinds):
        """Each instruction gets a slot. `1f` is the slot's middle, and `first` lies behind all."""
        rows = [(kind, text) for kind, texts in kinds.items() for text in texts.split("; ")]
        assembly = f"{prologue}\n.globl first\nfirst: {ret}\n" + "".join(
            f".balign {SLOT}\n{text}\n{ret}\n.balign {SLOT // 2}\n1: {ret}\n" for _, text in rows)
        program = self.link("program", target, assembly, *flags)
        trace = Etm4.START
        for index in range(len(rows)):
            trace += (Etm4.TRACE_ON + Etm4.address(BASE + SLOT * (index + 1), thumb, 0x85)
                      + bytes([0x30 if bits == 64 else 0x20]) + Etm4.atoms("EEN"))
        runs = []
        arguments = self.raw("etm4", trace, TRCCONFIGR=RETURN_STACK, TRCIDR2=WAITS)
        for event in self.events("--elf", program, *arguments):
            if event["name"] == "cs:trace_on":
                runs.append([])
            elif event["name"] == "cs:range":
                runs[-1].append(event["fields"])
        self.assertEqual(len(runs), len(rows))
        for (kind, text), ranges in zip(rows, runs):
            first = ranges[0]
            leads_to = BASE if "first" in text else first["start"] + SLOT // 2
            expected = {"plain": [], "stops": [first["end"]], "indirect": [], "direct": [leads_to],
                        "calls": [leads_to, first["end"]]}[kind]
            self.assertEqual((first["count"], [each["start"] for each in ranges[1:]]),
                             (2 if kind == "plain" else 1, expected), text)

    def test_a64(self):
        self.check(
            "aarch64-linux-gnu", ["-march=armv8.7-a+tme"], "", "ret", bits=64,
            plain="svc #0; dmb ish; add x0, x1, #1; ldr x0, 1f; adr x0, 1f",
            stops="isb; wfi; wfe; wfit x1; tstart x0",
            direct="b first; b 1f; b.ne first; cbz x1, 1f; cbnz w1, first; tbnz w1, #3, first; "
                   "tbz x1, #40, 1f; .inst 0x74020081; .inst 0x74028081; .inst 0x75020081",
            calls="bl first; bl 1f",
            indirect="br x1; blr x1; blraa x1, x2; braaz x1; retaa; ret x3; eret; eretab")

    def test_a32(self):
        self.check(
            "armv7a-none-eabi", ["-march=armv7ve"], ".arm", "bx lr",
            plain="svc #0; dmb; cmp r0, #1; msr cpsr_fsxc, r0; ldrex r0, [r1]; pld [r0]; nop",
            stops="isb; wfi; .inst 0xEE070F95",
            direct="b 1f; bne first", calls="bl first; blgt 1f",
            indirect="bx r0; blx r3; bxj r0; pop {r4, pc}; ldr pc, [r0, #4]; ldr pc, [r0, r1]; "
                     "mov pc, lr; add pc, pc, r0; subs pc, lr, #4; eret; rfeia sp")

    def test_t32(self):
        self.check(
            "thumbv8.1m.main-none-eabi", [],
            ".thumb\n.syntax unified\n2:", "bx lr", thumb=True,
            plain="svc #0; dsb; msr primask, r0; nop.w; dls lr, r0; pop {r4}; ldr.w r0, [r1, #8]",
            stops="isb; wfi; wfe.w",
            direct="beq 1f; b 1f; cbnz r0, 1f; b.n 2b @ first; bne.w 2b @ first; beq.w 1f; "
                   "b.w 2b @ first; le lr, 2b @ first; le 2b @ first; wls lr, r0, 1f; "
                   ".inst.w 0xF000C007",
            calls="bl 2b @ first; bl 1f",
            indirect="blx r1; pop {pc}; mov pc, r1; add pc, r1; tbb [r0, r1]; pop.w {r8, pc}; "
                     "ldr pc, [sp], #4; ldr.w pc, [r0, #8]; ldr.w pc, [r0, r1]; ldr.w pc, [pc, #4]")

    def test_calls_that_change_the_instruction_set(self):
        program = self.link("program", "armv7a-none-eabi", """.globl first
            .arm\nfirst: blx in_thumb\nbx lr\n.type in_arm, %function\nin_arm: bx lr
            .thumb\nnop\n.type in_thumb, %function\nin_thumb: blx in_arm\nbx lr\n""")
        trace = Etm4.START + Etm4.address(BASE, header=0x85) + b"\x20" + Etm4.atoms("E" * 5)
        events = self.events("--elf", program, *self.raw("etm4", trace, TRCCONFIGR=RETURN_STACK))
        self.assertEqual([(each["fields"]["start"] - BASE, each["fields"]["isa"])
                          for each in events[1:]],
                         [(0, "a32"), (14, "t32"), (8, "a32"), (18, "t32"), (4, "a32")])
