"""Searching folders, and inputs and options that must not be passed over in silence."""
import ctypes
import json
import os
import shutil
import signal
import struct
import subprocess
import time

from support import TRACES, UNSPOOL, CommandTest, environment

KERNEL, SHOP, ARM = TRACES / "kernel", TRACES / "shop", TRACES / "arm"


def obey_permissions():
    """Gives up root's right to read every file."""
    capbset_drop, dac_override, dac_read_search = 24, 1, 2
    for capability in (dac_override, dac_read_search):
        ctypes.CDLL(None).prctl(capbset_drop, capability, 0, 0, 0)


class Folders(CommandTest):
    def setUp(self):
        super().setUp()
        self.trace = shutil.copytree(SHOP, self.scratch / "ust")

    def assert_reads_all(self, pattern, status=0):
        result = self.unspool(self.scratch, status=status, preexec_fn=obey_permissions)
        self.assertRegex(result.stderr, pattern)
        self.assertEqual(result.stdout, self.unspool(SHOP).stdout)
        self.unspool("check", "--strict", self.scratch, status=1 if status else 0,
                     preexec_fn=obey_permissions)

    def test_a_named_pipe_is_named(self):
        os.mkfifo(self.trace / "ch_2")
        self.assert_reads_all("warning: .*ch_2: this is a named pipe")

    def test_a_copy_of_packetized_metadata_is_no_damage(self):
        (self.trace / "metadata.bak").write_bytes(struct.pack("<I", 0x75D11D57) + bytes(99))
        self.assert_reads_all("warning: .*metadata.bak: this is a copy of metadata")

    def test_a_copy_of_ctf_2_metadata_is_no_damage(self):
        (self.trace / "metadata~").write_text('\x1e{"type": "preamble", "version": 2}')
        self.assert_reads_all("warning: .*metadata~: this is a copy of metadata")

    def test_a_dangling_stream_is_damage(self):
        (self.trace / "ch_2").symlink_to("gone")
        self.assert_reads_all("damage: .*ch_2: cannot follow this link", 3)

    def test_dangling_metadata_is_damage(self):
        (self.scratch / "kernel").mkdir()
        (self.scratch / "kernel" / "metadata").symlink_to("gone")
        self.assert_reads_all("damage: .*kernel/metadata", 3)

    def test_a_dangling_link_is_damage_only_beside_a_trace(self):
        (self.scratch / "lib").mkdir()
        (self.scratch / "lib" / "libc.so").symlink_to("gone")
        self.assert_reads_all("warning: .*libc.so: this link leads nowhere")
        (self.scratch / "kernel").symlink_to("gone")
        self.assert_reads_all("damage: .*kernel: this link leads nowhere", 3)

    def test_an_unreadable_folder_is_damage(self):
        kernel = shutil.copytree(KERNEL, self.scratch / "kernel")
        for mode in [0, 0o400, 0o100]:
            with self.subTest(mode):
                kernel.chmod(mode)
                self.assert_reads_all("damage: .*kernel.*Permission denied", 3)
        kernel.chmod(0o700)

    def test_snapshots_are_searched_for(self):
        runs = self.scratch / "runs"
        for name in ["one", "deep/two"]:
            shutil.copytree(ARM, runs / name)
        self.assertEqual(self.lines(runs), self.lines(runs / "deep/two", runs / "one"))
        (runs / "one" / "snapshot.ini").write_text("[snapshot]\n")
        self.assertEqual(self.lines(runs, status=3), self.lines(runs / "deep/two"))

    def test_a_kcore_folder_stands_for_its_data_file(self):
        folder = self.scratch / "recording"
        (folder / "kcore_dir").mkdir(parents=True)
        (folder / "data").write_bytes(b"PERFILE2" + bytes(8))
        self.assertEqual(self.unspool(folder, status=1).stderr,
                         self.unspool(folder / "data", status=1).stderr)
        self.assert_reads_all("warning: .*recording/data: .* only if it is named")

    def test_a_draft_of_ctf_2_is_named(self):
        old_types = [{"type": "fixed-length-unsigned-enumeration"},
                     {"type": "structure", "members": []},
                     {"type": "dynamic-length-string", "length-field-location": ["a", "b"]}]
        fragments = [{"type": "clock-class", "name": "c", "frequency": 1},
                     {"type": "trace-class", "user-attributes": {}},
                     *({"type": "field-class-alias", "name": "a", "field-class": old}
                       for old in old_types)]
        for fragment in [*fragments, {"type": "trace-class", "colour": 1}]:
            with self.subTest(fragment):
                (self.trace / "metadata").write_text("".join(
                    f"\x1e{json.dumps(f)}" for f in [{"type": "preamble", "version": 2}, fragment]))
                errors = self.unspool(self.trace, status=1).stderr
                self.assertEqual("a draft of CTF 2" in errors, fragment in fragments, errors)


class Options(CommandTest):
    def test_skip_is_refused_on_ctf(self):
        self.assert_refused("--skip .* CoreSight", SHOP, "--skip", "18")

    def test_an_option_without_effect_is_named(self):
        elf = ARM / "program.elf"
        for option, *rest in [
            ("--protocol=itm", SHOP), ("--framing=none", SHOP), ("--reg=ETMCR=1", SHOP),
            ("--profile=m", SHOP), (f"--image={elf}@0", SHOP), (f"--elf={elf}", SHOP),
            ("--packets", SHOP), ("--wait", SHOP), ("--input-format=lttng-live", SHOP),
            (f"--sysroot={TRACES}", SHOP), (f"--sysroot={TRACES}", "cpu", KERNEL),
            ("--sysroot=missing", "calls", SHOP), (f"--clock-shift={KERNEL}=1", SHOP),
            (f"--clock-shift={ARM}=1", ARM), ("--clock-force-correlate", ARM),
            ("--clock-offset=1", "metadata", SHOP), ("--no-delta", "--format=jsonl", SHOP),
            ("--clock-date", "--clock-seconds", SHOP), ("--format=jsonl", "-odummy", SHOP),
            ("--limit=1", "-octf-metadata", SHOP), ("--names=all", "--itm-text=0", ARM),
            ("--top=1", "info", "--format=json", SHOP), ("--verbose", SHOP),
            (f"--elf={elf}", "convert", "--to=ctf2", "-o", self.scratch / "out", SHOP),
            (f"--sysroot={TRACES}", "processes", KERNEL), (f"--elf={elf}", "cpu", KERNEL),
            (f"--elf={elf}", "compare", "cpu", KERNEL, KERNEL),
        ]:
            with self.subTest(option=option, rest=rest):
                self.assertIn(f"{option.split('=')[0]} has no effect",
                              self.unspool(option, *rest).stderr)

    def test_an_option_with_effect_is_not(self):
        for arguments in [("calls", SHOP, "--sysroot", TRACES / "sysroot"),
                          (SHOP, "--debug-info", "--sysroot", TRACES / "sysroot"),
                          (SHOP, "-i", "ctf", f"--clock-shift={TRACES}=1"),
                          ("calls", SHOP, "--elf", ARM / "program.elf"),
                          ("compare", "memory", SHOP, SHOP, "--elf", ARM / "program.elf"),
                          (SHOP, ARM, "--packets")]:
            with self.subTest(arguments):
                self.assertNotIn("no effect", self.unspool(*arguments).stderr)


class Interrupts(CommandTest):
    def test_an_older_file_is_kept(self):
        """A full standard error holds each command at its first warning until the signal."""
        output, draft = self.scratch / "out", self.scratch / ".out.unspool-partial"
        output.write_text("older")
        for number, *arguments in [
            (signal.SIGTERM, "print", "-w"), (signal.SIGINT, "print", "-w"),
            (signal.SIGHUP, "print", "-w"), (signal.SIGTERM, "info", "-o"),
            (signal.SIGTERM, "cpu", "-o"), (signal.SIGTERM, "convert", "--to=chrome", "-o"),
            (signal.SIGTERM, "sql", "SELECT * FROM events", "-o"),
        ]:
            reader, writer = os.pipe2(os.O_NONBLOCK)
            os.write(writer, bytes(1 << 20))
            os.set_blocking(reader, True)
            os.set_blocking(writer, True)
            with self.subTest(arguments), open(reader, "rb") as errors, subprocess.Popen(
                    [UNSPOOL, *arguments, output, KERNEL, "--event=*", "--event=sched_swich"],
                    stderr=writer, env=environment(),
                    preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
                os.close(writer)
                while not draft.exists() and process.poll() is None:
                    time.sleep(0.005)
                process.send_signal(number)
                self.assertIn(b"is left as it was", errors.read())
                self.assertEqual(process.wait(), -number)
                self.assertEqual(output.read_text(), "older")
                self.assertFalse(draft.exists())
