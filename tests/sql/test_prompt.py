"""The prompt, on a real terminal."""
import os
import pty
import select
import signal
import subprocess

from support import TRACES, UNSPOOL, CommandTest, environment

PROMPT = "unspool> "


class Prompt(CommandTest):
    def setUp(self):
        super().setUp()
        self.terminal, far_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        self.process = subprocess.Popen(
            [UNSPOOL, "sql", "--format", "csv", TRACES / "shop"], env=environment(TERM="dumb"),
            stdin=far_end, stdout=far_end, stderr=far_end)
        os.close(far_end)
        self.addCleanup(self.process.wait)
        self.addCleanup(self.process.kill)
        self.greeting = self.read_to(PROMPT)

    def read_to(self, end):
        text = ""
        while end not in text:
            self.assertTrue(select.select([self.terminal], [], [], 60)[0], text)
            text += os.read(self.terminal, 65536).decode()
        return text

    def type(self, line, end=PROMPT):
        os.write(self.terminal, line.encode() + b"\n")
        return self.read_to(end)

    def test_a_session(self):
        self.assertRegex(self.greeting, r"(?s)events.*calls_functions.*lttng_ust_libc:malloc")
        self.assertIn("did you mean lttng_ust_libc:malloc", self.type("SELECT * FROM malloc;"))
        self.type("CREATE VIEW v AS", end="...> ")
        self.type("SELECT 6 * 7 AS n FROM even\t LIMIT 1;")
        self.assertIn("n\r\n42\r\n", self.type("SELECT * FROM v;"))
        self.assertIn("size,INTEGER", self.type(".schema lttng_ust_libc:malloc"))
        os.write(self.terminal, b".quit\n")
        self.assertEqual(self.process.wait(60), 0)

    def test_ctrl_c_ends_the_statement_alone(self):
        self.type("SELECT 6 * 7; WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i FROM n)"
                  " SELECT max(i) FROM n;", end="42\r\n")
        self.process.send_signal(signal.SIGINT)
        self.assertIn("interrupted", self.read_to(PROMPT))
        self.assertIn("\r\n56\r\n", self.type("SELECT 7 * 8 FROM events LIMIT 1;"))
