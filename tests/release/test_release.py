"""Holds today's library, command and package to each release that is stored here."""
import ast
import gzip
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import abi
import surface
from live.scripted_relay import ScriptedRelay
from store import PRINT_OPTIONS
from support import BUILD, ROOT, TRACES, UNSPOOL, CommandTest, environment

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/surface.txt"))
assert RELEASES


def description(release):
    return gzip.decompress((release / "abi.xml.gz").read_bytes()).decode()


def stored_names(release, of_python):
    names = surface.from_text((release / "surface.txt").read_text())
    return {subject: names[subject] for subject in names
            if subject.startswith("python") == of_python}


def client(release):
    return BUILD / "tests" / "release" / f"client-{release.name}"


class Library(CommandTest):
    def test_its_interface_has_only_grown(self):
        exported = abi.symbols(BUILD / "libunspool.so", "--defined-only")
        today = abi.describe(ROOT / "include", exported)
        for release in RELEASES:
            report = abi.breaks(description(release), today)
            self.assertFalse(report, f"since {release.name}:\n{report}")

    def test_the_clients_work(self):
        for release in RELEASES:
            relay = ScriptedRelay()
            self.addCleanup(relay.close)
            relay.session()
            (folder := self.scratch / release.name).mkdir()
            result = subprocess.run([client(release), TRACES, relay.url], cwd=folder, timeout=120,
                                    env=environment(), capture_output=True, text=True)
            self.assertEqual((result.returncode, result.stdout), (0, ""), result.stderr)

    def test_the_clients_reach_every_header_and_function(self):
        for release in RELEASES:
            included = re.findall(r"^#include <unspool/(.*)>", (release / "client.c").read_text(),
                                  re.MULTILINE)
            self.assertCountEqual(included, os.listdir(release / "include" / "unspool"))
            functions = set(re.findall(r"<function-decl name='(\w+)'", description(release)))
            called = abi.symbols(client(release), "--undefined-only")
            self.assertEqual({name for name in called if name.startswith("unspool_")}, functions)


class Names(CommandTest):
    def assert_kept(self, today, of_python):
        for release in RELEASES:
            found = surface.breaks(stored_names(release, of_python), today)
            self.assertFalse(found, "\n".join([f"since {release.name}:", *found]))

    def test_commands_options_tables_columns_and_keys(self):
        self.assert_kept(surface.CommandSurface(UNSPOOL).names, of_python=False)

    @unittest.skipUnless((BUILD / "python" / "unspool").is_dir(), "the package is not built")
    def test_python(self):
        import unspool

        self.assert_kept(surface.python_surface(unspool), of_python=True)

    def test_the_python_clients_use_every_name(self):
        for release in RELEASES:
            nodes = ast.walk(ast.parse((release / "test_client.py").read_text()))
            used = {node.attr if isinstance(node, ast.Attribute) else node.arg
                    for node in nodes if isinstance(node, (ast.Attribute, ast.keyword))}
            for subject, names in stored_names(release, of_python=True).items():
                if subject.startswith("python "):
                    self.assertEqual(set(names) - used, set(), subject)


class Files(CommandTest):
    def test_they_read_the_same(self):
        for release in RELEASES:
            texts = list(release.glob("files/*.txt"))
            self.assertTrue(texts)
            for text in texts:
                with self.subTest(text.stem):
                    result = self.unspool("print", *PRINT_OPTIONS, text.with_suffix(""),
                                          encoding=None)
                    self.assertEqual((result.stdout, result.stderr), (text.read_bytes(), b""))

    def test_their_indexes_are_still_taken_as_sound(self):
        for release in RELEASES:
            files = shutil.copytree(release / "files", self.scratch / release.name)
            before = {index: index.stat().st_ino for index in files.glob("*/index/*.idx")}
            self.assertTrue(before)
            for trace in {index.parents[1] for index in before}:
                self.unspool("index", trace)
            self.assertEqual({index: index.stat().st_ino for index in before}, before)
