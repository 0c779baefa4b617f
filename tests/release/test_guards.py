"""The guards on a release pass what is added, and nothing else."""
import re
import shutil

import abi
import surface
from support import UNSPOOL, CommandTest
from test_release import RELEASES, description, stored_names

RELEASE = RELEASES[0]
LAST_OPTION, LAST_INFO = "bool strict; ", "const char *emf_uri;"


class Interface(CommandTest):
    def breaks(self, *edits, without=None):
        """What the guard says once the release's unspool.h is edited."""
        include = shutil.copytree(RELEASE / "include", self.scratch / "include", dirs_exist_ok=True)
        header = include / "unspool" / "unspool.h"
        text = header.read_text()
        for old, new in edits:
            self.assertEqual(text.count(old), 1, old)
            text = text.replace(old, new)
        header.write_text(text)
        released = description(RELEASE)
        exported = {*re.findall(r"<function-decl name='(\w+)'", released), "unspool_new"}
        return abi.breaks(released, abi.describe(include, exported - {without}))

    def test_additions_pass(self):
        self.assertEqual(self.breaks(
            (LAST_OPTION, LAST_OPTION + "const struct unspool_news *news; bool more;"),
            (LAST_INFO, LAST_INFO + "int more;"),
            ("    UNSPOOL_OPTIONAL\n", "    UNSPOOL_OPTIONAL, UNSPOOL_NEW_KIND\n"),
            ("unspool_version(void);", "unspool_version(void);\nUNSPOOL_API int unspool_new(int);"),
        ), "")

    def test_a_removed_function_fails(self):
        self.assertIn("unspool_cancel", self.breaks(without="unspool_cancel"))

    def test_any_other_change_fails(self):
        grown = (LAST_OPTION, LAST_OPTION + "size_t more;")
        for name, *edits in [
            ("unspool_cursor_next", ("int timeout_ms", "long timeout_ms")),
            ("inserted", ("uint64_t limit; ", "uint64_t inserted, limit; ")),
            ("inserted", ("int log_level; ", "int log_level, inserted; ")),
            ("limit", ("uint64_t limit; ", "int64_t limit; "), grown),
            ("most", ("uint64_t limit; ", "uint64_t most; "), grown),
            ("in_padding", (LAST_OPTION, LAST_OPTION + "bool in_padding;")),
            ("emf_uri", (LAST_INFO, "")),
            ("unspool_error", ("char message[1024];", "char message[1024]; long more;")),
            ("UNSPOOL_BLOB", ("    UNSPOOL_BLOB,", "    UNSPOOL_NEW_KIND, UNSPOOL_BLOB,")),
            ("UNSPOOL_NO_TIME", ("NO_TIME INT64_MIN", "NO_TIME INT64_MAX")),
        ]:
            with self.subTest(edits[0][1]):
                self.assertIn(name, self.breaks(*edits))


class Names(CommandTest):
    def test_additions_pass_and_columns_keep_their_places(self):
        released = {"columns t": ["a", "b"], "options c": ["--x", "--y"]}
        for subject, names, count in [
            ("columns t", "a b c", 0), ("options c", "--new --y --x", 0), ("columns u", "z", 0),
            ("columns t", "a", 1), ("columns t", "b a", 1), ("columns t", "a c b", 1),
            ("options c", "--x", 1), ("options c", "--x --y=", 1),
        ]:
            today = released | {subject: names.split()}
            self.assertEqual(len(surface.breaks(released, today)), count, today)

    def test_what_a_command_no_longer_gives_is_found(self):
        command = self.scratch / "unspool"
        command.write_text(
            f'#!/bin/sh\ncase "$*" in *kernel*) exit 1;; esac\n"{UNSPOOL}" "$@" | sed'
            ' -e /--no-delta/d -e s/,self_percent// -e s/lost_packets/packets_lost/g\n')
        command.chmod(0o755)
        found = surface.breaks(stored_names(RELEASE, of_python=False),
                               surface.CommandSurface(command).names)
        for start in ("options print: --no-delta ", "columns calls functions: self_percent ",
                      "columns sql calls_functions: self_percent ", "keys check: lost_packets ",
                      "tables syscalls: threads "):
            self.assertTrue(any(line.startswith(start) for line in found), start)
