"""Members of zip and ar archives as FILE, and files of other formats."""

import gzip
import struct
import unittest
import warnings
import zipfile
from pathlib import Path

from cli.testing.support import ScratchTest, compile_c, lookup, rows, sanesym, sh


def library(name, flags="-g"):
    source = f"int {name}(void) {{ return 1; }}"
    return compile_c(f"-shared -fPIC {flags}", source, out=f"{name}.so")[name][0]


def pack(archive, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(archive, "w", method) as packed:
        for name, file in members.items():
            packed.write(file, name)


class ArchivesTest(ScratchTest):
    def assert_refused(self, file, reason):
        done = sanesym("lookup", file, 0)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn(reason, done.stderr)

    def test_a_member_of_a_zip_answers_as_its_file_does(self):
        library("one")
        library("two")
        for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            pack("a b.apk", {"lib/x/one.so": "one.so", "lib/x/two.so": "two.so"}, method)
            pack("outer.zip", {"base.apk": "a b.apk"}, method)
            Path("app.par").write_bytes(b"#!/bin/sh\n" + Path("a b.apk").read_bytes())
            for name in ("one", "two"):
                truth = rows("symbols", f"{name}.so")
                for archive in ("a b.apk", "app.par", "outer.zip!/base.apk"):
                    self.assertEqual(rows("symbols", f"{archive}!/lib/x/{name}.so"), truth)

    def test_sizes_in_the_form_of_zip64(self):
        self.require("zip")
        library("one")
        for level in (0, 6):
            sh(f"zip -q -fz -{level} {level}.zip one.so")
            self.assertEqual(rows("symbols", f"{level}.zip!/one.so"), rows("symbols", "one.so"))

    def test_members_of_one_size_are_told_apart(self):
        address = library("one", "-Wl,--build-id=none")
        self.assertEqual(library("two", "-Wl,--build-id=none"), address)
        pack("a.zip", {"one.so": "one.so", "two.so": "two.so"})
        asked = f"a.zip!/one.so {address}\na.zip!/two.so {address}\n".encode()
        self.assertEqual(
            sanesym("llvm-symbolizer", stdin=asked).stdout.split()[::2], ["one", "two"]
        )

    def test_debug_files_of_a_member(self):
        address = library("one")
        sh(
            "mkdir whole; cp one.so whole; objcopy --only-keep-debug one.so one.so.debug; strip one.so"
        )
        pack("bare.apk", {"lib/one.so": "one.so"})
        pack("both.apk", {"lib/one.so": "one.so", "lib/one.so.debug": "one.so.debug"})
        pack("symbols.zip", {"x86_64/one.so": "whole/one.so"}, zipfile.ZIP_DEFLATED)
        self.assertEqual(lookup("bare.apk!/lib/one.so", address)["frames"], [])
        for words in (
            ["both.apk!/lib/one.so"],
            ["--debug-dir", "whole", "bare.apk!/lib/one.so"],
            ["--debug-dir", "symbols.zip!/x86_64", "bare.apk!/lib/one.so"],
        ):
            self.assertEqual(lookup(*words, address)["frames"][0]["line"], 1, words)

    def test_a_member_of_an_ar_archive(self):
        objects = {"odd": "a.o", "lengthy": "a_name_that_needs_the_long_table.o"}
        for name, file in objects.items():
            compile_c("-g -c", f"int {name}(void) {{ return 1; }}", out=file)
        Path("note").write_text("odd")
        sh(
            f"ar rc lib.a note {' '.join(objects.values())}; ar rcT thin.a a.o; ar q twice.a a.o a.o"
        )
        for name, file in objects.items():
            found = lookup(f"lib.a({file})", 0)
            self.assertEqual((found["symbol"], found["frames"][0]["line"]), (name, 1))
        Path("cut.a").write_bytes(Path("lib.a").read_bytes()[:-100])
        self.assert_refused("lib.a(b.o)", "no such member")
        self.assert_refused("twice.a(a.o)", "several members")
        self.assert_refused("thin.a(a.o)", "thin archive")
        self.assert_refused(f"cut.a({objects['lengthy']})", "")
        Path("loop.a").write_text("!<arch>\n" + "a.o/".ljust(48) + "-60".ljust(10) + "`\n")
        self.assert_refused("loop.a(b.o)", "no such member")
        self.assert_refused("lib.a", "ARCHIVE(MEMBER)")

    def test_a_real_file_wins_over_a_member(self):
        address = library("one")
        library("two")
        pack("a.zip", {"l.so": "one.so"})
        sh("mkdir 'a.zip!'; cp two.so 'a.zip!/l.so'")
        self.assertEqual(lookup("a.zip!/l.so", address)["symbol"], "two")

    def test_faults_of_a_zip_are_named(self):
        library("one")
        pack("a.zip", {"l.so": "one.so"}, zipfile.ZIP_DEFLATED)
        pack("lzma.zip", {"l.so": "one.so"}, zipfile.ZIP_LZMA)
        with warnings.catch_warnings(action="ignore"), zipfile.ZipFile("twice.zip", "w") as twice:
            twice.write("one.so", "l.so")
            twice.write("one.so", "l.so")
        with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as bomb:
            bomb.writestr("l.so", bytes(32 << 20))
        data = Path("a.zip").read_bytes()
        Path("cut.zip").write_bytes(data[:-30])
        Path("flipped.zip").write_bytes(data[:200] + bytes([data[200] ^ 1]) + data[201:])
        for file, reason in {
            "a.zip": "ARCHIVE!/MEMBER",
            "a.zip!/other.so": "no such member",
            "gone.zip!/l.so": "No such file",
            "one.so!/l.so": "not in a zip",
            "lzma.zip!/l.so": "only deflate",
            "twice.zip!/l.so": "several members",
            "bomb.zip!/l.so": "over the limit",
            "cut.zip!/l.so": "cut or damaged",
            "flipped.zip!/l.so": "damaged",
        }.items():
            self.assert_refused(file, reason)

    def test_a_stored_member_must_lie_in_the_archive_as_its_entry_says(self):
        library("one")
        pack("a.zip", {"l.so": "one.so"})
        data = Path("a.zip").read_bytes()
        entry = data.rindex(b"PK\1\2")
        # The packed size, the plain size or both, in the member's header and in the directory.
        for fields in ([18], [22], [18, 22]):
            damaged = bytearray(data)
            for at in fields + [entry + 2 + field for field in fields]:
                damaged[at + 2] += 1
            Path("damaged.zip").write_bytes(damaged)
            self.assert_refused("damaged.zip!/l.so", "header in the zip archive is damaged")
        # Its one entry would reach past the end of the file.
        closing = b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 1, 1, 0, 0, 0)
        Path("short.zip").write_bytes(closing)
        self.assert_refused("short.zip!/l.so", "damaged")

    def test_archives_nest_twice_and_names_may_hold_brackets(self):
        compile_c("-c", "int one(void) { return 1; }", out="a.o")
        sh("ar rc lib.a a.o")
        pack("1.zip", {"lib.a": "lib.a", "a(1).o": "a.o", "a)": "a.o"})
        pack("2.zip", {"1.zip": "1.zip"})
        for file in ("1.zip!/lib.a(a.o)", "1.zip!/a(1).o", "1.zip!/a)", "2.zip!/1.zip!/a)"):
            self.assertEqual(lookup(file, 0)["symbol"], "one", file)
        self.assert_refused("2.zip!/1.zip!/lib.a(a.o)", "No such file")

    def test_a_boot_image_is_named_as_one(self):
        x86 = b"MZ".ljust(0x202, b"\0") + b"HdrS".ljust(4096, b"\0")
        arm64 = bytes(0x38) + b"ARM\x64".ljust(4096, b"\0")
        Path("list").write_text("ffffffff81000000 T _text\nffffffff81000010 T _etext\n")
        for image in (x86, arm64, gzip.compress(arm64), b"MZ\0\0zimg" + bytes(99)):
            Path("image").write_bytes(image)
            self.assert_refused("image", "boot image (vmlinuz)")
            done = sanesym("lookup", "--kernel", "--kallsyms", "list", "--vmlinux", "image", 0)
            self.assertIn("boot image (vmlinuz)", done.stderr)


if __name__ == "__main__":
    unittest.main()
