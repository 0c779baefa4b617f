"""The flow of PTM and ETMv3."""
from captures import (ARM_BX_LR, ARM_DMB, ARM_NOP, BASE, THUMB_BX_LR, THUMB_NOP, CaptureTest,
                      arm_branch_if, arm_call, groups, halfwords, words)

SYNC = bytes(5) + b"\x80"
LOOP = words(ARM_NOP, arm_branch_if(-1), ARM_NOP, ARM_BX_LR)
CYCLE_ACCURATE, CONTEXT_ID, RETURN_STACK = 1 << 12, 3 << 14, 1 << 29
PTM_ENTER = SYNC + b"\x08" + words(BASE) + b"\x08"
ETM3_ENTER = SYNC + b"\x08\x08" + words(BASE)
E, N = b"\x84", b"\x86"  # in PTM


def branch(address, thumb=False, exception=None):
    """All five bytes of the address."""
    value = address >> (1 if thumb else 2)
    low = [value << 1 & 0x7E | 0x81] + [value >> shift & 127 | 128 for shift in (6, 13, 20)]
    last = value >> 27 | (0x10 if thumb else 0x08)
    return bytes(low + ([last] if exception is None else [last | 0x40, exception]))


class Ptm(CaptureTest):
    def test_atoms_and_branches(self):
        trace = PTM_ENTER + b"\x8a" + branch(BASE + 4) + E
        self.assertEqual(self.flow(*self.raw("ptm", trace, LOOP), without=()), [
            "trace_on reason=normal", "context security=nonsecure bits=32", "range 1000-1008 E",
            "range 1000-1008 N", "range 1008-1010 E", "range 1004-1008 E"])

    def test_a_short_address_updates_the_last_one_in_a_packet(self):
        trace = PTM_ENTER + N + b"\x03" + N
        self.assertEqual(self.flow(*self.raw("ptm", trace, LOOP))[-1], "range 1004-1008 N")

    def test_a_branch_changes_to_thumb(self):
        code = words(ARM_BX_LR) + halfwords(THUMB_NOP, THUMB_BX_LR)
        events = self.events(*self.raw("ptm", PTM_ENTER + branch(BASE + 4, thumb=True) + E, code))
        self.assertEqual([(each["fields"]["isa"], each["fields"]["count"]) for each in events[2:]],
                         [("a32", 1), ("t32", 2)])

    def test_a_waypoint_update_and_an_exception(self):
        trace = PTM_ENTER + N + b"\x72\x05" + branch(BASE, exception=14 << 1 | 1) + E
        self.assertEqual(self.flow(*self.raw("ptm", trace, LOOP))[1:], [
            "range 1008-100c E", "exception number=14 return_address=100c", "range 1000-1008 E"])

    def test_the_return_stack(self):
        code = words(arm_call(2), arm_branch_if(-1), ARM_BX_LR)
        self.assertEqual(self.flow(*self.raw("ptm", PTM_ENTER + E * 3, code, ETMCR=RETURN_STACK)),
                         ["range 1000-1004 E", "range 1008-100c E", "range 1004-1008 E"])

    def test_cycles_timestamps_and_context_ids(self):
        trace = (SYNC + b"\x08" + words(BASE) + b"\x28\x0c" + words(9) + b"\xc6\x02"
                 + b"\x42" + groups(0x4321) + b"\x04" + b"\x42\x05\x00" + b"\x6e" + words(10)
                 + b"\x3c\x03\x0c\x76")
        arguments = self.raw("ptm", trace, LOOP, ETMCR=CYCLE_ACCURATE | CONTEXT_ID)
        self.assertEqual(self.flow(*arguments, without=()), [
            "trace_on reason=normal cycles=3", "context security=nonsecure bits=32 context_id=9",
            "range 1000-1008 N cycles=33", "timestamp value=17185 cycles=1",
            "timestamp value=17157", "context security=nonsecure bits=32 context_id=10",
            "context security=nonsecure bits=32 vmid=3 context_id=10", "trigger",
            "exception_return"])

    def test_barriers_are_waypoints_where_the_core_says_so(self):
        for register, expected in ((0, "range 1000-1008 E"), (1 << 24, "range 1000-1004 E")):
            arguments = self.raw("ptm", PTM_ENTER + E, words(ARM_DMB, ARM_BX_LR), ETMCCER=register)
            self.assertEqual(self.flow(*arguments), [expected])

    def test_nothing_counts_before_an_i_sync(self):
        result = self.unspool(*self.raw("ptm", SYNC + branch(BASE) + E + b"\x42\x01", LOOP))
        self.assertEqual(result.stdout, "")
        self.assertIn("--packets", result.stderr)


class Etm3(CaptureTest):
    def test_each_instruction_has_an_atom_and_a_branch_has_none(self):
        trace = ETM3_ENTER + b"\xcc" + b"\x88" + branch(BASE + 8) + b"\x86"
        self.assertEqual(self.flow(*self.raw("etm3", trace, LOOP)), [
            "range 1000-1004 E", "range 1004-1008 E", "range 1000-1004 E", "range 1004-1008 N",
            "range 1008-100c E", "range 100c-1010 E", "range 1008-100c E", "range 100c-1010 N"])

    def test_an_i_sync_has_its_context_id_before_its_address(self):
        for setting, size in ((1, 1), (2, 2), (3, 4)):
            identity = b"\x11\x22\x33\x44"[:size]
            trace = SYNC + b"\x08" + identity + b"\x28" + words(BASE + 8) + b"\x84"
            self.assertEqual(
                self.flow(*self.raw("etm3", trace, LOOP, ETMCR=setting << 14), without=()),
                ["trace_on reason=normal", "context security=nonsecure bits=32 "
                 f"context_id={int.from_bytes(identity, 'little')}", "range 1008-100c E"])

    def test_cycles(self):
        trace = SYNC + b"\xa8" + ETM3_ENTER + b"\xe4" + b"\x8a" + b"\xbc" + b"\x04" + groups(500)
        self.assertEqual(self.flow(*self.raw("etm3", trace, LOOP, ETMCR=CYCLE_ACCURATE)), [
            "cycles count=3", "range 1000-1004 E cycles=2", "range 1004-1008 N cycles=1",
            "range 1008-100c E", "cycles count=8", "cycles count=500"])

    def test_only_time_counts_before_an_i_sync(self):
        packets = b"\x0c\x76\x42\x07"
        self.assertEqual(self.flow(*self.raw("etm3", SYNC + packets + ETM3_ENTER + packets)),
                         ["timestamp value=7", "trigger", "exception_return", "timestamp value=7"])

    def test_an_exception_may_cancel_the_last_instruction(self):
        for cancel, ranges in ((0, 2), (0x20, 1)):
            trace = ETM3_ENTER + b"\x88" + branch(BASE, exception=cancel | 12 << 1 | 1)
            self.assertEqual(self.flow(*self.raw("etm3", trace, LOOP)),
                             ["range 1000-1004 E", "range 1004-1008 E"][:ranges]
                             + ["exception number=12"])

    def test_an_exception_may_cancel_an_exception_return(self):
        a32, t32, returned = "range 1000-1004 E", "range 1000-1002 E", "exception_return"
        for profile, cancel, expected in (("a", 0, [a32, returned]), ("m", 0, [t32, returned]),
                                          ("a", 0x20, []), ("m", 0x20, [t32])):
            trace = ETM3_ENTER + b"\x84\x76" + branch(BASE, exception=cancel | 14 << 1 | 1)
            self.assertEqual(self.flow("--profile", profile, *self.raw("etm3", trace, LOOP)),
                             expected + ["exception number=14"])

    def test_both_branch_encodings(self):
        trace = ETM3_ENTER + b"\x81\x50\x1d"
        listed = [self.flow("--packets", *self.raw("etm3", trace, ETMIDR=register))[2]
                  for register in (0x410CF250, 0x411CF250)]
        self.assertEqual(listed, [
            "packet:branch offset=12 header=129 address=5000 isa=a32",
            "packet:branch offset=12 header=129 address=1000 isa=a32 exception=14 cancel=0 "
            "security=nonsecure"])

    def test_data_packets_are_listed_and_leave_the_flow_alone(self):
        trace = ETM3_ENTER + b"\x84" + b"\x2a" + groups(0x2000) + b"\x34\x12" + b"\x84"
        arguments = self.raw("etm3", trace, LOOP, ETMCR=0xC)
        self.assertEqual(self.flow(*arguments), ["range 1000-1004 E", "range 1004-1008 E"])
        self.assertIn("packet:data offset=13 header=42 address=2000 value=4660",
                      self.flow("--packets", *arguments))
