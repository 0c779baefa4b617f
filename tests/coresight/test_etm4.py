"""The flow of ETMv4 and ETE."""
from captures import (BASE, BLR, ERET, NOP, RET, THUMB_BX_LR, THUMB_NOP, THUMB_WIDE_NOP, WFI,
                      CaptureTest, Etm4, branch_if, call, groups, halfwords, words)

LOOP = words(NOP, branch_if(-1), NOP, RET)
ENTER = Etm4.START + Etm4.context(BASE)
ENTER_THUMB = Etm4.START + Etm4.context(BASE, thumb=True)
RETURN_STACK = 1 << 12
atoms, address, exception = Etm4.atoms, Etm4.address, Etm4.exception


class Flow(CaptureTest):
    def test_ranges_follow_branches(self):
        trace = ENTER + atoms("ENE") + address(BASE + 4) + atoms("E")
        self.assertEqual(self.flow(*self.raw("etm4", trace, LOOP)), [
            "range 1000-1008 E", "range 1000-1008 N", "range 1008-1010 E", "range 1004-1008 E"])

    def test_text(self):
        self.assertEqual(self.lines(*self.raw("etm4", ENTER + atoms("N"), LOOP)), [
            'cs:context: { source = 0 }, { el = 0, security = "nonsecure", bits = 64 }',
            'cs:range: { source = 0 }, '
            '{ start = 0x1000, end = 0x1008, count = 2, isa = "a64", executed = 0 }'])

    def test_every_atom_format(self):
        formats = {0xDA: "NE", 0xFB: "EEN", 0xDC: "NEEE", 0xDF: "ENEN", 0xD6: "NENEN",
                   0xF5: "NEEEE", 0xC1: "EEEEE", 0xE0: "EEEN", 0xF4: "E" * 23 + "N"}
        code = words(*[branch_if(1)] * 500)
        flow = self.flow(*self.raw("etm4", ENTER + bytes(formats) * 2 + b"\x70" * 80, code))
        self.assertEqual("".join(line[-1] for line in flow), "".join(formats.values()) * 2)

    def test_compressed_addresses_read_alike_in_long_and_short_traces(self):
        hops = (b"\x95\x03" + atoms("E") + b"\x95\x81\x08" + atoms("E") + b"\x91" + atoms("E")
                + b"\x9a\x02\x08\x00\x00" + atoms("E"))
        for padding in (b"", b"\x70" * 80):
            self.assertEqual(
                self.flow(*self.raw("etm4", ENTER + atoms("E") + hops + padding, words(RET) * 4)),
                ["range 1000-1004 E", "range 100c-1010 E", "range 1004-1008 E",
                 "range 100c-1010 E", "range 1008-100c E"])

    def test_a_walk_that_leaves_the_image(self):
        trace = ENTER + atoms("NEE") + address(BASE) + atoms("E")
        self.assertEqual(self.flow(*self.raw("etm4", trace, LOOP[:12])), [
            "range 1000-1008 N", "range 1008-100c E", "no_image address=100c", "range 1000-1008 E"])

    def test_an_endless_walk_is_given_up(self):
        arguments = self.raw("etm4", ENTER + atoms("E"), bytes(5 << 20))
        self.assertEqual(self.flow(*arguments), [])
        self.assertIn("more than 1048576 instructions in a row", self.warnings(*arguments))

    def test_waits_are_waypoints_where_the_core_says_so(self):
        for register, expected in ((0x488, "range 1000-1008 E"), (0x80000488, "range 1000-1004 E")):
            arguments = self.raw("etm4", ENTER + atoms("E"), words(WFI, RET), TRCIDR2=register)
            self.assertEqual(self.flow(*arguments), [expected])

    def test_a_context_is_shown_when_it_changes_and_keeps_its_id(self):
        trace = (Etm4.START + Etm4.TRACE_ON + Etm4.context(BASE, thread=7) + atoms("E")
                 + Etm4.context(BASE) + atoms("E") + Etm4.context(BASE, el=1) + atoms("E")
                 + Etm4.context(BASE, el=2))
        self.assertEqual(self.flow(*self.raw("etm4", trace, LOOP), without=("range",)), [
            "trace_on reason=normal", "context el=0 security=nonsecure bits=64 context_id=7",
            "context el=1 security=nonsecure bits=64 context_id=7"])

    def test_timestamps_cycles_and_events(self):
        trace = (Etm4.SYNC + b"\x01\x09\x01\x10" + b"\x02" + groups(0x1234) + b"\x03\x05\x09"
                 + b"\x12" + b"\x0c\x07" + b"\x0e" + groups(300) + b"\x0f" + b"\x75")
        self.assertEqual(self.flow(*self.raw("etm4", trace)), [
            "timestamp value=4660", "timestamp value=4613 cycles=9", "cycles count=18",
            "cycles count=23", "cycles count=316", "event mask=5"])


class Exceptions(CaptureTest):
    def test_instructions_up_to_the_return_address_ran(self):
        trace = ENTER + atoms("N") + exception(14, BASE + 12)
        self.assertEqual(self.flow(*self.raw("etm4", trace, LOOP))[1:], [
            "range 1008-100c E", "exception number=14 return_address=100c"])

    def test_nothing_ran_at_a_branch_target_or_from_an_unknown_address(self):
        for trace, ranges in ((ENTER + exception(2, BASE + 8, is_target=True), 0),
                              (ENTER + atoms("NE") + exception(2, BASE + 8), 2)):
            self.assertEqual(self.flow(*self.raw("etm4", trace, LOOP))[ranges:],
                             ["exception number=2 return_address=1008"])

    def test_a_return_address_inside_a_wide_thumb_instruction(self):
        code = halfwords(THUMB_NOP, *THUMB_WIDE_NOP, THUMB_NOP, THUMB_NOP, THUMB_BX_LR)
        for inside, end in ((2, 0x1002), (4, 0x1006), (6, 0x1006)):
            trace = ENTER_THUMB + exception(15, BASE + inside, thumb=True)
            self.assertEqual(self.flow("--profile=m", *self.raw("etm4", trace, code)), [
                f"range 1000-{end:x} E", f"exception number=15 return_address={BASE + inside:x}"])

    def test_a_tail_chained_exception_has_no_instructions(self):
        trace = ENTER_THUMB + exception(15, 0xFFFFFFFE, thumb=True)
        self.assertEqual(self.flow("--profile=m", *self.raw("etm4", trace, halfwords(THUMB_NOP))),
                         ["exception number=15 return_address=fffffffe"])

    def test_an_m_profile_exception_return_is_a_p0_element(self):
        trace = ENTER_THUMB + atoms("N") + Etm4.EXCEPTION_RETURN + atoms("N") + b"\x2d\x02"
        arguments = self.raw("etm4", trace, halfwords(THUMB_BX_LR, THUMB_BX_LR), TRCIDR8=8)
        self.assertEqual(self.flow("--profile=m", *arguments),
                         ["range 1000-1002 N", "exception_return"])
        self.assertEqual(self.flow("--profile=a", *arguments),
                         ["range 1000-1002 N", "exception_return", "range 1002-1004 N"])


class ReturnStack(CaptureTest):
    def stacked(self, trace, code, *arguments):
        return self.flow(*arguments, *self.raw("etm4", trace, code, TRCCONFIGR=RETURN_STACK))

    def test_a_return_without_an_address_pops(self):
        code = words(call(2), branch_if(-1), RET)
        self.assertEqual(self.stacked(ENTER + atoms("EEE" * 2), code),
                         ["range 1000-1004 E", "range 1008-100c E", "range 1004-1008 E"] * 2)

    def test_an_address_leaves_the_stack_alone(self):
        trace = ENTER + atoms("EE") + address(BASE + 8) + atoms("EN")
        self.assertEqual(self.stacked(trace, words(call(2), RET, RET))[-1], "range 1004-1008 N")

    def test_an_indirect_call_pops_before_it_pushes(self):
        self.assertEqual(self.stacked(ENTER + atoms("EEEN"), words(call(2), RET, BLR, RET))[2:],
                         ["range 1004-1008 E", "range 100c-1010 N"])

    def test_an_exception_straight_after_an_exception_return_does_not_pop(self):
        code = words(call(3), NOP, RET, ERET, RET)
        trace = (ENTER + atoms("EE") + Etm4.EXCEPTION_RETURN + exception(14, BASE + 8)
                 + address(BASE + 16) + atoms("EE"))
        self.assertEqual(self.stacked(trace, code), [
            "range 1000-1004 E", "range 100c-1010 E", "exception_return",
            "exception number=14 return_address=1008", "range 1010-1014 E", "range 1004-100c E"])

    def test_nor_does_it_on_the_m_profile_where_any_branch_may_return(self):
        code = halfwords(0xF000, 0xF802, THUMB_NOP, THUMB_BX_LR, THUMB_BX_LR)
        trace = (ENTER_THUMB + atoms("EE") + Etm4.EXCEPTION_RETURN
                 + exception(15, BASE + 6, thumb=True) + address(BASE + 8, True) + atoms("EN"))
        self.assertEqual(self.stacked(trace, code, "--profile=m")[2:], [
            "exception_return", "exception number=15 return_address=1006", "range 1008-100a E",
            "range 1004-1008 N"])


class Speculation(CaptureTest):
    def outcomes(self, trace, start=ENTER, depth=8):
        code = words(branch_if(1)) * 50
        flow = self.flow(*self.raw("etm4", start + trace, code, TRCIDR8=depth))
        return "".join(line[-1] if line.startswith("range") else line[0] for line in flow)

    def test_only_committed_atoms_appear(self):
        self.assertEqual(self.outcomes(b"\xfd" + b"\x2d\x02"), "EN")

    def test_what_exceeds_the_depth_commits(self):
        self.assertEqual(self.outcomes(atoms("NENEE"), depth=2), "NEN")

    def test_a_cancel_takes_atoms_and_addresses_but_no_timestamp(self):
        trace = atoms("EN") + b"\x02\x01" + address(0x9000) + b"\x2e\x01" + atoms("E") + b"\x2d\x02"
        self.assertEqual(self.outcomes(trace), "EtE")

    def test_a_mispredict_inverts_the_newest_atom(self):
        self.assertEqual(self.outcomes(b"\xff" + b"\x30" + b"\x2d\x03"), "EEN")
        self.assertEqual(self.outcomes(atoms("NN") + b"\x35" + b"\x2d\x02"), "NE")

    def test_elements_from_before_the_trace_take_the_first_commits(self):
        start = Etm4.SYNC + b"\x01\x04\x02" + Etm4.context(BASE)
        self.assertEqual(self.outcomes(atoms("NE") + b"\x2d\x03", start), "N")

    def test_a_discard_drops_what_waits(self):
        self.assertEqual(self.outcomes(atoms("E") + b"\x02\x01" + Etm4.DISCARD + b"\x2d\x01"), "t")

    def test_a_queue_without_end_loses_nothing(self):
        trace = atoms("E") + b"\x71" * 3000 + atoms("N") + b"\x2d\x02"
        self.assertEqual(self.outcomes(trace), "E" + "e" * 3000 + "N")


class Ete(CaptureTest):
    def test_q_elements(self):
        trace = ENTER + b"\xa5\x02\x02" + b"\xac\x09" + address(BASE) + b"\xa5\x01\x01"
        self.assertEqual(self.flow(*self.raw("ete", trace, LOOP)), [
            "range 1000-1008 E", "range_no_path start=1008 next=1000 count=9", "range 1000-1004 E"])

    def test_a_source_address_passes_untaken_branches(self):
        self.assertEqual(self.flow(*self.raw("ete", ENTER + b"\xb4\x03", LOOP)),
                         ["range 1000-1010 E"])

    def test_eret_gives_the_exception_return(self):
        trace = ENTER + (atoms("E") + address(BASE)) * 2
        self.assertEqual(self.flow(*self.raw("ete", trace, words(ERET))),
                         ["range 1000-1004 E", "exception_return"] * 2)

    def test_transactions_and_instrumentation(self):
        trace = (Etm4.SYNC + b"\x01\x01\x40" + b"\x0b\x0a" + b"\x06\x31\x70"
                 + b"\x09\x01" + (77).to_bytes(8, "little"))
        self.assertEqual(self.flow(*self.raw("ete", trace)), [
            "transaction state=init", "transaction state=commit", "transaction state=start",
            "transaction state=fail", "instrumentation el=1 value=77"])

    def test_timestamps_count_from_the_first_marker(self):
        arguments = self.raw("ete", Etm4.START + b"\x02\x01\x88\x02\x02", TRCIDR0=0x2881CEA1,
                             TRCDEVARCH=0x47715A13)
        self.assertEqual(self.flow(*arguments), ["timestamp_marker", "timestamp value=2"])


class Gaps(CaptureTest):
    def test_garbage_is_named_and_decoding_goes_on_at_the_next_sync(self):
        before = ENTER + atoms("E")
        arguments = self.raw("etm4", before + b"\x08" + atoms("EE") + ENTER + atoms("N"), LOOP)
        self.assertEqual(self.flow(*arguments, status=3),
                         ["range 1000-1008 E", "range 1000-1008 N"])
        self.assertIn(f"trace.bin: offset {len(before)}: source 0 (ETMv4) has a bad packet",
                      self.warnings(*arguments, status=3))

    def test_an_overflow_is_named_and_marks_the_next_trace_on(self):
        trace = ENTER + Etm4.OVERFLOW + Etm4.START + Etm4.TRACE_ON + Etm4.context(BASE) + atoms("E")
        arguments = self.raw("etm4", trace, LOOP)
        self.assertEqual(self.flow(*arguments, without=())[0], "trace_on reason=overflow")
        self.assertRegex(self.warnings(*arguments), f"offset {len(ENTER)}: .* overflowed")

    def test_zeros_before_a_sync_or_at_the_end_are_padding(self):
        trace = ENTER + atoms("E") + bytes(40) + ENTER + atoms("N") + bytes(100)
        self.assertEqual(len(self.flow(*self.raw("etm4", trace, LOOP))), 2)

    def test_a_capture_without_a_sync_says_so(self):
        result = self.unspool(*self.raw("etm4", Etm4.context(BASE) + atoms("E" * 50), LOOP))
        self.assertEqual(result.stdout, "")
        self.assertIn("gave nothing: it has no sync packet", result.stderr)

    def test_atoms_for_loads_and_stores_are_not_followed(self):
        result = self.unspool(*self.raw("etm4", ENTER + atoms("E"), LOOP, TRCCONFIGR=7))
        self.assertEqual(result.stdout, "")
        self.assertIn("loads or stores", result.stderr)


class Packets(CaptureTest):
    def test_they_are_listed_without_an_image(self):
        trace = b"\x55\x55" + ENTER + b"\xdc" + b"\x95\x04" + b"\x35" + b"\x08"
        self.assertEqual(self.flow("--packets", *self.raw("etm4", trace), status=3), [
            "packet:sync offset=2 header=0",
            "packet:trace_info offset=14 header=1 info=0 key=0 speculation=0 threshold=0",
            "packet:address offset=16 header=133 address=1000 isa=a64 el=0 security=nonsecure "
            "bits=64",
            "packet:atoms offset=26 header=220 atoms=NEEE",
            "packet:address offset=27 header=149 address=1010 isa=a64",
            "packet:cancel offset=29 header=53 atoms=E cancel=1 mispredict=1",
            "packet:bad offset=30 header=8"])
