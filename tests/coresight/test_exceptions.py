"""The architecture's numbers and names of exceptions, and the M profile's one instruction set."""
from captures import BASE, THUMB_BX_LR, CaptureTest, Etm4, halfwords, words

SYNC = bytes(5) + b"\x80"


def etm3_exception(number):
    return bytes([0x81, 0x80, 0x80, 0x80, 0x50, 0x80 | (number & 15) << 1, number >> 4])


def etm4_exception(number):
    return bytes([0x06, 0x81 | (number & 31) << 1, number >> 5]) + Etm4.address(BASE, True)


class Exceptions(CaptureTest):
    def check(self, protocol, profile, start, encode, expected):
        trace = start + b"".join(encode(number) for number in expected)
        events = self.events("--event=cs:exception", "--profile", profile,
                             *self.raw(protocol, trace))
        self.assertEqual({each["number"]: (each.get("exception"), each.get("exception_name"))
                          for each in (event["fields"] for event in events)}, expected)

    def test_etm3(self):
        start = SYNC + b"\x08\x21" + words(BASE | 1)
        self.check("etm3", "m", start, etm3_exception, {
            5: (21, "IRQ 5"), 8: (16, "IRQ 0"), 9: (6, "UsageFault"), 15: (15, "SysTick"),
            18: (None, None), 19: (3, "HardFault"), 24: (24, "IRQ 8"), 511: (511, "IRQ 495")})
        self.check("etm3", "r", start, etm3_exception,
                   {12: (None, "Data Abort"), 14: (None, "IRQ"), 99: (None, None)})

    def test_etm4(self):
        start = Etm4.START + Etm4.context(BASE, True)
        self.check("etm4", "m", start, etm4_exception, {
            3: (3, "HardFault"), 8: (None, None), 21: (21, "IRQ 5"), 26: (None, "Lockup"),
            0x208: (24, "IRQ 8"), 0x3EF: (511, "IRQ 495"), 0x3F0: (None, None)})
        self.check("etm4", "a", start, etm4_exception,
                   {2: (None, "Call"), 11: (None, "Instruction Abort"), 5: (None, None)})

    def test_itm(self):
        trace = SYNC + b"".join(b"\x0e" + halfwords(0x1000 | n) for n in (0, 9, 15, 44))
        self.assertEqual([event["fields"].get("exception_name")
                          for event in self.events(*self.raw("itm", trace))],
                         ["Thread", None, "SysTick", "IRQ 28"])

    def test_their_columns_come_after_the_released_ones(self):
        self.assertEqual(self.lines("sql", "--format=csv", 'SELECT * FROM "cs:exception"',
                                    *self.raw("etm4", Etm4.START))[0],
                         "ts,number,return_address,cycles,source,exception,exception_name")

    def test_the_m_profile_has_only_t32(self):
        arm_address = b"\x9a" + Etm4.address(BASE)[1:5]
        traces = {"etm3": SYNC + (b"\x08\x21" + words(BASE) + b"\x84") * 40,
                  "etm4": Etm4.START + Etm4.context(BASE, True) + (arm_address + b"\xf7") * 40}
        for protocol, trace in traces.items():
            events = self.events("--event=cs:range", "--profile=m",
                                 *self.raw(protocol, trace, halfwords(THUMB_BX_LR)))
            self.assertEqual([event["fields"]["isa"] for event in events], ["t32"] * 40)
