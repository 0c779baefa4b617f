"""Overflows in every protocol, and an image that is not the program that ran."""
import json

from captures import (ARM_BX_LR, ARM_NOP, BASE, NOP, RET, CaptureTest, Etm4, arm_branch_if,
                      branch_if, frames, words)

SYNC = bytes(5) + b"\x80"
ETM4_RUN = Etm4.START + Etm4.context(BASE) + Etm4.atoms("E")
STM_START = b"\xff" * 10 + b"\x0f" + b"\x0f\x30"


def i_sync(protocol, reason):
    info = bytes([reason << 5 | 1])
    return b"\x08" + (words(BASE) + info if protocol == "ptm" else info + words(BASE))


THREE_OVERFLOWS = {
    "etm4": (ETM4_RUN + Etm4.OVERFLOW) * 3,
    "ete": (ETM4_RUN + Etm4.OVERFLOW) * 3,
    "ptm": SYNC + i_sync("ptm", 2) * 3,
    "etm3": SYNC + i_sync("etm3", 1) + i_sync("etm3", 2) * 3,
    "itm": SYNC + b"\x01a\x70" * 3,
    "stm": STM_START + b"\x2f\x00" * 3,
}


class Overflows(CaptureTest):
    def summary(self, *arguments):
        return json.loads(self.unspool(*arguments, "--format", "json").stdout)

    def test_every_protocol_counts_them_and_no_events(self):
        for protocol, trace in THREE_OVERFLOWS.items():
            for command in (["check"], ["info"], ["check", "--packets"]):
                with self.subTest(protocol=protocol, command=command):
                    summary = self.summary(*command, *self.raw(protocol, trace))
                    self.assertEqual((summary["overflows"], summary["streams"][0]["overflows"],
                                      summary["lost_events"]), (3, 3, 0))

    def test_many_are_summed_up(self):
        arguments = self.raw("itm", SYNC + b"\x01a\x70" * 50_000)
        for command in ("check", "print"):
            self.assertLess(len(self.unspool(command, *arguments).stderr.splitlines()), 12)
        self.assertIn("50,000 overflows, which lost an unknown number of events",
                      self.unspool("check", *arguments).stdout)

    def test_each_of_a_flood_keeps_its_place(self):
        arguments = self.raw("itm", SYNC + b"\x01a\x70" * 5000)
        self.assertIn("4989 more like it, the last at offset 15005", self.warnings(*arguments))
        self.assertIn("the last at offset 302", self.warnings("--limit=199", *arguments))

    def test_they_are_gaps_of_unknown_length(self):
        arguments = self.raw("etm4", THREE_OVERFLOWS["etm4"], words(RET))
        gaps = self.summary("coverage", "--table", "gaps", *arguments)
        self.assertEqual([(gap["duration_ns"], gap["lost_events"]) for gap in gaps],
                         [(None, None)] * 3)
        self.assertIn("events lost in 3 gaps", self.unspool("coverage", *arguments).stderr)

    def test_a_barrier_is_one_overflow_and_a_gap_in_each_source(self):
        half = frames((1, ETM4_RUN), (2, ETM4_RUN))
        arguments = ["--protocol", "etm4", "--image", f"{self.write('code', words(RET))}@{BASE}",
                     self.write("etr.bin", half + b"\xff\xff\xff\x7f" * 4 + half)]
        self.assertEqual(self.summary("check", *arguments)["overflows"], 1)
        gaps = self.summary("coverage", "--table", "gaps", *arguments)
        self.assertCountEqual([gap["stream"] for gap in gaps], ["1", "2"])


class WrongImage(CaptureTest):
    def assert_fits_only(self, protocol, trace, right, *wrong):
        self.assertEqual(self.warnings(*self.raw(protocol, trace, right)), "")
        for code in wrong:
            messages = {self.unspool(command, *self.raw(protocol, trace, code), jobs).stderr
                        for command in ("check", "coverage") for jobs in ("--jobs=1", "--jobs=3")}
            self.assertEqual(len(messages), 1)
            self.assertIn("contradicts the image 200 times", messages.pop())

    def test_etm4(self):
        trace = Etm4.START + Etm4.context(BASE) + (Etm4.atoms("EE") + Etm4.address(BASE)) * 200
        self.assert_fits_only("etm4", trace, words(branch_if(2), NOP, RET),
                              words(RET), words(branch_if(1), branch_if(1), RET))

    def test_ptm(self):
        trace = SYNC + i_sync("ptm", 1) + b"\x84\x01" * 200
        self.assert_fits_only("ptm", trace, words(arm_branch_if(2), ARM_NOP, ARM_BX_LR),
                              words(ARM_BX_LR), words(arm_branch_if(1), arm_branch_if(1)))

    def test_etm3(self):
        trace = SYNC + i_sync("etm3", 1) + b"\x88\x01" * 200
        self.assert_fits_only("etm3", trace, words(ARM_NOP, ARM_BX_LR),
                              words(ARM_BX_LR), words(ARM_NOP, ARM_NOP))

    def test_broadcast_branches_and_exceptions_fit(self):
        lap = (Etm4.atoms("E") + Etm4.address(BASE + 8) + Etm4.exception(14, BASE + 8)
               + Etm4.address(BASE))
        trace = Etm4.START + Etm4.context(BASE) + lap * 200
        self.assert_fits_only("etm4", trace, words(branch_if(2), NOP, RET))

    def test_a_few_contradictions_are_no_alarm(self):
        laps = (Etm4.atoms("E") + Etm4.address(BASE)) * 500 + Etm4.atoms("EE") + Etm4.address(BASE)
        self.assert_fits_only("etm4", Etm4.START + Etm4.context(BASE) + laps * 8, words(RET))

    def test_an_image_at_another_address(self):
        trace = Etm4.START + Etm4.context(0x9000) + Etm4.atoms("E")
        message = self.warnings(*self.raw("etm4", trace, words(RET)))
        self.assertIn("is the program that ran", message)
