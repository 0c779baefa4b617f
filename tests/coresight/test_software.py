"""STM, and ITM with the DWT's packets."""
from captures import BASE, TWO_FUNCTIONS, CaptureTest, groups, halfwords, words

ITM_SYNC = bytes(5) + b"\x80"
STM_SYNC = "F" * 21 + "0"


def nibbles(text):
    digits = text.replace(" ", "") + "0"
    return bytes(int(digits[at + 1] + digits[at], 16) for at in range(0, len(digits) - 1, 2))


class Stm(CaptureTest):
    def test_data_flags_and_timestamps(self):
        for lead in ("", "7"):
            trace = nibbles(f"{lead} {STM_SYNC} F003 141 F31234 4AB 356 9BEEF 3123 F6 00000007 14")
            self.assertEqual(self.flow(*self.raw("stm", trace)), [
                "stm_data master=65 channel=4660 bits=8 value=171 marked=0",
                "stm_data master=65 channel=4694 bits=16 value=48879 marked=1 timestamp=291",
                "stm_data master=65 channel=4694 bits=32 value=7 marked=0 timestamp=292"])

    def test_the_rarer_packets(self):
        trace = nibbles(f"{STM_SYNC} F003 C9 FB 0123456789ABCDEF FE E 27F F08 00001000")
        self.assertEqual(self.flow(*self.raw("stm", trace)), [
            "stm_data master=0 channel=0 bits=4 value=9 marked=0",
            f"stm_data master=0 channel=0 bits=64 value={0x123456789ABCDEF} marked=1",
            "stm_flag master=0 channel=0", "stm_flag master=0 channel=0 timestamp=127",
            "stm_frequency hz=4096"])

    def test_gray_timestamps(self):
        self.assertEqual(self.flow(*self.raw("stm", nibbles(f"{STM_SYNC} F004 E 2C0"))),
                         ["stm_flag master=0 channel=0 timestamp=128"])

    def test_a_bad_packet_and_an_error(self):
        arguments = self.raw("stm", nibbles(f"{STM_SYNC} F003 F1 C1 FF{STM_SYNC} F003 210 C2"))
        self.assertEqual(self.flow(*arguments, status=3),
                         ["stm_data master=0 channel=0 bits=4 value=2 marked=0"])
        self.assertRegex(self.warnings(*arguments, status=3),
                         "offset 13: .* bad packet.*\n.*reports error 0x10")


class Itm(CaptureTest):
    def test_writes_pages_and_local_time(self):
        trace = (ITM_SYNC + b"\x01A" + b"\x28" + b"\x0b" + words(7) + b"\x30"
                 + b"\xd0" + groups(200) + b"\x70")
        self.assertEqual(self.flow(*self.raw("itm", trace)), [
            "itm_data port=0 bits=8 value=65", "itm_data port=65 bits=32 value=7",
            "itm_local_time delta=3 relation=sync", "itm_local_time delta=200 relation=time_late",
            "itm_overflow"])

    def test_a_sync_selects_the_first_page(self):
        arguments = self.raw("itm", ITM_SYNC + b"\x28\x01A" + ITM_SYNC + b"\x01B")
        self.assertEqual([event["fields"]["port"] for event in self.events(*arguments)], [64, 0])
        self.assertEqual(self.warnings(*arguments), "")

    def test_a_page_before_any_sync_is_doubted(self):
        arguments = self.raw("itm", b"h\x01i")
        self.assertRegex(self.warnings(*arguments), "offset 0: .* ports up by 192 .* --skip")
        self.assertEqual(self.flow("--skip=1", *arguments), ["itm_data port=0 bits=8 value=105"])

    def test_damage_forgets_the_high_bits_of_the_time(self):
        trace = ITM_SYNC + b"\xb4\x02\x04" + ITM_SYNC + b"\x94\x03\xb4\x05"
        self.assertEqual(self.flow(*self.raw("itm", trace), status=3),
                         [f"timestamp value={2 << 26}", f"timestamp value={5 << 26 | 3}"])

    def test_global_time_waits_for_its_high_bits(self):
        trace = ITM_SYNC + b"\x94\x01\xb4\x02\x94\x03" + b"\x94\x84\x80\x80\x40\x94\x05\xb4\x03"
        self.assertEqual(self.flow(*self.raw("itm", trace)),
                         [f"timestamp value={high << 26 | low}" for high, low in
                          ((2, 1), (2, 3), (3, 5))])

    def test_dwt_packets(self):
        trace = (ITM_SYNC + b"\x0e" + halfwords(0x100F) + b"\x17" + words(0x800) + b"\x15\x00"
                 + b"\x05\x20" + b"\x57" + words(0x802) + b"\x5e" + halfwords(4) + b"\xad\x09")
        self.assertEqual([line.split("kind=")[1] for line in self.flow(*self.raw("itm", trace))], [
            "exception exception=15 action=enter", "pc_sample pc=800", "sleep", "counter_wrap",
            "data_pc comparator=1 pc=802", "data_address comparator=1", "data_write comparator=2"])

    def test_a_sample_names_its_function(self):
        program = self.link("program", "thumbv7m-none-eabi", TWO_FUNCTIONS.replace("ret", "bx lr"))
        trace = ITM_SYNC + b"\x17" + words(BASE + 6)
        [event] = self.events("--elf", program, *self.raw("itm", trace))
        self.assertEqual((event["fields"]["function"], event["fields"]["line"]), ("second", 7))

    def test_a_capture_without_a_sync_is_read_from_its_first_byte(self):
        arguments = self.raw("itm", b"\x04\x01A\x00\x01B")
        self.assertEqual([event["fields"]["value"] for event in self.events(*arguments)], [65, 66])
        self.assertIn("first events may be false", self.warnings(*arguments))
        self.assertEqual(self.warnings(*self.raw("itm", ITM_SYNC + b"\x01A")), "")

    def test_after_a_sync_a_bad_packet_is_damage(self):
        arguments = self.raw("itm", ITM_SYNC + b"\x04\x01A" + ITM_SYNC + b"\x01B")
        self.assertEqual(self.flow(*arguments, status=3), ["itm_data port=0 bits=8 value=66"])
        self.assertIn("offset 6:", self.warnings(*arguments, status=3))

    def test_many_bytes_that_fit_no_packet_are_reported(self):
        self.assertIn("200 of its bytes fit no packet",
                      self.warnings(*self.raw("itm", b"\x01A\x04" * 200)))
