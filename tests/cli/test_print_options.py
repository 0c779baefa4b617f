"""babeltrace2's options that shape the text, and the metadata."""
from support import TRACES, CommandTest
from support.ctf import Trace

TIME = "[00:01:40.000001500] (+?.?????????)"
BODY = "{ cpu_id = 0 }, { tid = 7 }, { n = 1 }"


class PrintOptions(CommandTest):
    def setUp(self):
        super().setUp()
        self.built = Trace(env={"hostname": "box", "domain": "ust", "procname": "app", "vpid": 9},
                           context={"tid": "u8"}, offset_seconds=100).declare("e", n="u8")
        self.built.stream().emit(1500, "e", tid=7, n=1)
        self.trace = self.built.write(self.scratch / "t")

    def assert_lines(self, cases):
        for options, line in cases.items():
            with self.subTest(options):
                self.assertEqual(self.lines(self.trace, *options.split()), [line])

    def test_times(self):
        rest = f"box:app:(9) e: {BODY}"
        self.assert_lines({
            "": f"{TIME} {rest}",
            "--no-delta": f"[00:01:40.000001500] {rest}",
            "--clock-date": f"[1970-01-01 00:01:40.000001500] (+?.?????????) {rest}",
            "--clock-seconds": f"[100.000001500] (+?.?????????) {rest}",
            "--clock-cycles": f"[00000000000000001500] (+????????????) {rest}",
        })

    def test_zone(self):
        self.assertRegex(self.lines(self.trace, env={"TZ": "XYZ-2"})[0], r"^\[02:01:40")
        self.assertRegex(self.lines(self.trace, "--clock-gmt", env={"TZ": "XYZ-2"})[0],
                         r"^\[00:01:40")

    def test_names(self):
        head = f"{TIME} box:app:(9) e:"
        self.assert_lines({
            "--names=none": f"{head} {{ 0 }}, {{ 7 }}, {{ 1 }}",
            "-n args": f"{head} {{ 0 }}, {{ 7 }}, {{ n = 1 }}",
            "-n ctx -n payload": f"{head} {BODY}",
            "-n context,arg": f"{head} {BODY}",
        })
        self.assertEqual(self.lines(self.trace, "-n", "all"),
                         self.lines(self.trace, "-n", "header,scope,context,payload"))
        self.assertIn("event.fields = { 1 }", self.lines(self.trace, "-n", "scope")[0])
        self.assertIn("name = e", self.lines(self.trace, "-n", "header")[0])

    def test_fields(self):
        self.assert_lines({
            "--fields=trace:domain": f"{TIME} ust e: {BODY}",
            "-f trace:vpid,trace:hostname": f"{TIME} box:(9) e: {BODY}",
            "-f trace:procname -f callsite": f"{TIME} app e: {BODY}",
            "-f none": f"{TIME} e: {BODY}",
        })
        each = "trace,trace:hostname,trace:domain,trace:procname,trace:vpid,loglevel,emf"
        shop = [TRACES / "shop", "--limit", 1]
        self.assertEqual(self.lines(*shop, "-f", "all"), self.lines(*shop, "-f", each))
        self.assertIn("TRACE_DEBUG", self.lines(*shop, "-f", "loglevel")[0])

    def test_colour(self):
        forced = {"BABELTRACE_TERM_COLOR": "ALWAYS"}
        for options, env, coloured in [([], {}, False), (["--color=always"], {}, True),
                                       ([], forced, True), (["--color", "never"], forced, False),
                                       (["--color=always", "--format=jsonl"], {}, False)]:
            with self.subTest(options):
                output = self.unspool(self.trace, *options, env=env).stdout
                self.assertEqual("\033[" in output, coloured)

    def test_dummy_output_prints_nothing(self):
        self.assertEqual(self.unspool(self.trace, "-o", "dummy").stdout, "")

    def test_ctf_output(self):
        self.unspool(self.trace, "-o", "ctf", "-w", self.scratch / "copy")
        self.assertEqual(self.lines(self.scratch / "copy"), self.lines(self.trace))

    def test_metadata(self):
        for arguments in (["metadata"], ["-o", "ctf-metadata"], ["--output-format=ctf-metadata"]):
            self.assertEqual(self.unspool(*arguments, self.trace).stdout,
                             self.built.metadata() + "\n")

    def test_metadata_is_unpacked_from_its_packets(self):
        text = self.unspool("metadata", TRACES / "kernel").stdout
        self.assertRegex(text, r"^/\* CTF 1\.8 \*/\n\ntypealias")
        self.assertNotIn("\0", text)
        self.assertIn('name = "sched_switch"', text)

    def test_metadata_with_an_error_can_still_be_read(self):
        (self.trace / "metadata").write_text("/* CTF 1.8 */ trace { oops")
        self.assert_refused("metadata:1:", self.trace, status=1)
        for path in (self.trace, self.trace / "metadata"):
            self.assertEqual(self.lines("metadata", path), ["/* CTF 1.8 */ trace { oops"])

    def test_the_metadata_of_several_traces(self):
        result = self.unspool("metadata", self.trace, TRACES / "shop")
        self.assertEqual(result.stdout.count("/* CTF 1.8 */"), 2)
        self.assertIn("2 traces", result.stderr)
