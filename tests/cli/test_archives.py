"""Traces in tar and zip files."""
import gzip
import io
import os
import signal
import subprocess
import tarfile
import time
import zipfile

from support import TRACES, UNSPOOL, CommandTest, environment

KERNEL, SHOP, ARM = TRACES / "kernel", TRACES / "shop", TRACES / "arm"


def member(name, kind=tarfile.REGTYPE, target="", content=b""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.size = kind, str(target), len(content)
    return info, io.BytesIO(content)


class Archives(CommandTest):
    def setUp(self):
        super().setUp()
        self.temporary = self.scratch / "temporary"
        self.temporary.mkdir()

    def unspool(self, *arguments, **options):
        result = super().unspool(*arguments, env={"TMPDIR": str(self.temporary)}, **options)
        self.assertEqual(os.listdir(self.temporary), [])
        self.assertNotIn(str(self.temporary), result.stdout + result.stderr)
        return result

    def tar(self, *members, compression="", **folders):
        path = self.scratch / "t.tar"
        with tarfile.open(path, f"w:{compression}", format=tarfile.GNU_FORMAT) as archive:
            for name, folder in folders.items():
                for file in sorted(folder.iterdir(), key=lambda file: file.name != "metadata"):
                    archive.add(file, f"{name}/{file.name}")
            for info, content in members:
                archive.addfile(info, content)
        return path

    def test_every_kind_reads_as_its_folder(self):
        wanted = self.lines(SHOP, "--fields", "trace")
        for compression in ["", "gz", "xz", "bz2"]:
            with self.subTest(compression):
                self.assertEqual(self.lines(self.tar(a=SHOP, compression=compression),
                                            "--fields", "trace"), wanted)
        subprocess.run(["zstd", "-q", self.tar(a=SHOP)], check=True)
        self.assertEqual(self.lines(self.scratch / "t.tar.zst", "--fields", "trace"), wanted)

    def test_a_zip_from_macos_with_a_name_in_unicode(self):
        path = self.scratch / "t.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in ["metadata", "ch_0", "ch_1"]:
                archive.write(SHOP / name, f"größe/{name}")
                archive.writestr(f"__MACOSX/größe/._{name}", b"\0\5\26\7")
        result = self.unspool("info", path)
        self.assertIn(f"{path}/größe", result.stdout)
        self.assertEqual(result.stderr, "")
        self.assertEqual(self.lines(path, "-f", "trace"), self.lines(SHOP, "-f", "trace"))

    def test_a_snapshot(self):
        path = self.tar(arm=ARM)
        self.assertEqual(self.lines(path), self.lines(ARM))
        self.assertIn(f"{path}/arm", self.unspool("info", path).stdout)
        self.unspool("deformat", path, "-o", self.scratch / "packed")
        self.unspool("deformat", ARM, "-o", self.scratch / "plain")
        self.assertEqual(*({file.name: file.read_bytes() for file in (self.scratch / n).iterdir()}
                           for n in ["packed", "plain"]))

    def test_one_file_stands_for_itself(self):
        path = self.tar(member("swo.bin", content=(ARM / "swo.bin").read_bytes()))
        raw = ["--protocol", "itm", "--framing", "none"]
        self.assertEqual(self.lines(path, *raw), self.lines(ARM / "swo.bin", *raw))

    def test_a_kcore_folder(self):
        path = self.tar(member("r/kcore_dir", tarfile.DIRTYPE),
                        member("r/data", content=b"PERFILE2" + bytes(8)))
        self.assert_refused(f"error: {path}/r/data", path, status=1)

    def test_messages_name_the_member(self):
        path = self.tar(member("a/metadata", content=b"/* CTF 1.8 */ nonsense"))
        self.assert_refused(f"{path}/a/metadata:1:", path, status=1)
        path = self.tar(member("a/ch_0", content=(SHOP / "ch_0").read_bytes()[:-9]), a=SHOP)
        self.assert_refused(f"damage: {path}/a/ch_0: offset", path, status=3)

    def test_a_cut_keeps_what_is_readable(self):
        whole = self.lines(KERNEL)
        for compression in ["", "gz", "xz"]:
            with self.subTest(compression):
                path = self.tar(a=KERNEL, compression=compression)
                os.truncate(path, path.stat().st_size * 3 // 4)
                self.assertTrue(len(whole) // 3 < len(self.lines(path, status=3)) < len(whole))
                self.unspool("check", "--strict", path, status=1)

    def test_a_cut_between_members_is_seen(self):
        path = self.tar(a=SHOP)
        with tarfile.open(path) as archive:
            os.truncate(path, archive.getmember("a/ch_1").offset)
        self.assert_refused("members may be missing", path, status=3)

    def test_the_checksum_of_gzip_is_checked(self):
        path = self.tar(a=KERNEL, compression="gz")
        content = bytearray(path.read_bytes())
        content[-8] ^= 1
        path.write_bytes(content)
        self.assert_refused("gzip data is corrupt", path, status=3)

    def test_a_compressed_file_is_no_archive(self):
        path = self.scratch / "perf.data.gz"
        path.write_bytes(gzip.compress(b"PERFILE2" * 200))
        self.assert_refused("must be decompressed", path, status=1)

    def test_nothing_is_written_or_read_outside(self):
        outside = self.scratch / "outside"
        outside.mkdir()
        (outside / "kept").write_text("kept")
        path = self.tar(member("a/../../../../outside/up", content=b"x"),
                        member("../../../outside/start", content=b"x"),
                        member(f"{outside}/absolute", content=b"x"),
                        member("door", tarfile.SYMTYPE, "../../../outside"),
                        member("door/through", content=b"x"),
                        member("gate", tarfile.SYMTYPE, "../../../outside"),
                        member("gate/link", tarfile.SYMTYPE, "x"),
                        member("hard", tarfile.LNKTYPE, outside / "kept"),
                        member("hard", content=b"x"),
                        member("a/ch_2", tarfile.SYMTYPE, "../../../../outside/kept"),
                        member("a/ch_3", tarfile.FIFOTYPE), a=SHOP)
        result = self.unspool(path, status=3)
        self.assertEqual(result.stdout, self.unspool(SHOP).stdout)
        for pattern in [r"outside/up' is left out", "ch_2: cannot follow", "ch_3: .* a pipe"]:
            self.assertRegex(result.stderr, pattern)
        self.assertEqual(os.listdir(outside), ["kept"])
        self.assertEqual((outside / "kept").read_text(), "kept")

    def test_links_inside_are_followed(self):
        files = [member(f"store/{n}.bin", content=(SHOP / n).read_bytes())
                 for n in ["metadata", "ch_0", "ch_1"]]
        path = self.tar(member("a/metadata", tarfile.SYMTYPE, "../store/metadata.bin"), *files,
                        member("a/ch_0", tarfile.LNKTYPE, "store/ch_0.bin"),
                        member("a/ch_1", tarfile.SYMTYPE, "../store/ch_1.bin"))
        self.assertEqual(self.lines(path), self.lines(SHOP))

    def test_the_limit_on_size(self):
        info = tarfile.TarInfo("huge")
        info.size = (16 << 30) + 1
        path = self.scratch / "t.tgz"
        path.write_bytes(gzip.compress(info.tobuf(tarfile.GNU_FORMAT) + bytes(4096)))
        self.assert_refused("limit of 16 GiB", path, status=1)

    def test_the_limit_on_members(self):
        path = self.scratch / "t.tgz"
        thousand = gzip.compress(member(".", tarfile.DIRTYPE)[0].tobuf() * 1000)
        path.write_bytes(thousand * 251)
        self.assert_refused("limit of 250000", path, status=1)

    def test_clocks_are_shifted_by_archive_and_by_member(self):
        path = self.tar(a=SHOP, b=KERNEL)
        for shifted, folders in [(path, [SHOP, KERNEL]), (f"{path}/a/", [SHOP])]:
            shifts = [f"--clock-shift={folder}=5" for folder in folders]
            self.assertEqual([e["ts"] for e in self.events(path, f"--clock-shift={shifted}=5")],
                             [e["ts"] for e in self.events(SHOP, KERNEL, *shifts)])

    def test_an_archive_is_never_changed(self):
        path = self.tar(a=SHOP)
        self.assert_refused("would overwrite a file of the input", path, "-w", path, status=1)
        self.assert_refused("only a CTF trace in a folder", "index", path, status=1)

    def test_the_folder_goes_however_the_command_ends(self):
        path = self.tar(a=KERNEL)
        self.unspool(path, "--begin", "+2", "--end", "+1", status=2)
        for number in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE]:
            with self.subTest(number), subprocess.Popen(
                    [UNSPOOL, path], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                    env=environment(TMPDIR=str(self.temporary)),
                    preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
                process.stdout.read(1)
                self.assertEqual(len(os.listdir(self.temporary)), 1)
                if number == signal.SIGPIPE:
                    process.stdout.close()
                while process.poll() is None:  # nothing is read, so it takes a second signal
                    process.send_signal(number)
                    time.sleep(0.01)
                self.assertEqual(process.returncode, -number)
                self.assertEqual(os.listdir(self.temporary), [])
