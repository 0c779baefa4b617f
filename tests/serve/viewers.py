"""Runs `unspool view`, and asks it as its page does."""
import http.client
import json
import os
import shlex
import signal
import subprocess
import time
import unittest
from urllib.parse import parse_qs, urlencode, urlsplit

from report.test_report import HAS_PAGE, pieces_of
from support import UNSPOOL, CommandTest, environment


class Viewer:
    def __init__(self, *arguments, env=None, **options):
        self.process = subprocess.Popen(
            [UNSPOOL, "view", *map(str, arguments)], stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, text=True,
            env=environment(**{"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": "", **(env or {})}),
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.communicate()[1]
        self.port = urlsplit(self.url).port
        self.token, = parse_qs(urlsplit(self.url).query)["token"]

    def send(self, route, headers=None, method="GET", **parameters):
        """Gives the connection, whose answer is still to be read. None leaves a parameter out."""
        given = {name: value for name, value in {"token": self.token, **parameters}.items()
                 if value is not None}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=100)
        connection.request(method, f"/{route}?{urlencode(given, doseq=True)}",
                           headers=headers or {})
        return connection

    def fetch(self, route, **parameters):
        connection = self.send(route, **parameters)
        try:
            response = connection.getresponse()
            return response, response.read().decode()
        finally:
            connection.close()

    def ask(self, route, status=200, **parameters):
        response, text = self.fetch(route, **parameters)
        assert response.status == status, (response.status, text)
        return text if status == 200 and route.endswith(".csv") else json.loads(text)

    def until(self, condition, **parameters):
        """Gives the first status that meets the condition."""
        deadline = time.monotonic() + 100
        while not condition(status := self.ask("status", **parameters)):
            assert time.monotonic() < deadline, status
            time.sleep(0.01)
        return status

    def finished(self):
        self.until(lambda status: status["done"])
        self.facts = self.ask("facts")
        return self

    def lane(self, group, number):
        lane, = (lane["id"] for lane in self.ask("lanes", group=group, search=number)["lanes"]
                 if lane["number"] == number)
        return lane

    def rows(self, drawing):
        """The pieces of each row, by lane, track, depth and category."""
        origin = self.ask("status")["origin"]
        return {(lane["id"], row["track"], row["depth"], row["category"]):
                list(pieces_of(origin, drawing["labels"], row))
                for lane in drawing["lanes"] for row in lane["rows"]}

    def stop(self):
        """Gives the exit status and the warnings."""
        if self.process.poll() is None:
            os.kill(self.process.pid, signal.SIGINT)
        if not self.process.stderr.closed:
            self.warnings = self.process.communicate(timeout=100)[1]
        return self.process.returncode, self.warnings


@unittest.skipUnless(HAS_PAGE, "built without the page")
class ViewerTest(CommandTest):
    def view(self, *arguments, status=0, **options):
        viewer = Viewer(*arguments, **options)
        self.addCleanup(lambda: self.assertEqual(viewer.stop()[0], status, viewer.warnings))
        return viewer

    def output_of(self, command, **options):
        """Runs a command line that the server gave."""
        words = shlex.split(command)
        self.assertEqual(words[0], "unspool")
        return self.unspool(*words[1:], **options).stdout
