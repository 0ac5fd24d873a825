import os
import shutil
import struct
import unittest
from pathlib import Path
from unittest import mock

from cli.testing.support import PROGRAM, ScratchTest, compile_c, lookup, rows, sanesym, sh

BUILD_ID = "0123456789abcdef01"
BY_ID = ".build-id/01/23456789abcdef01.debug"


def split(flags=f"-Wl,--build-id=0x{BUILD_ID}", source=PROGRAM, link=False):
    """Leaves the stripped `a` and `a.debug`, and gives the symbols."""
    symbols = compile_c(f"-g {flags}", source)
    sh("objcopy --only-keep-debug a a.debug && strip a")
    if link:
        sh("objcopy --add-gnu-debuglink=a.debug a")
    return symbols


def move(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


class DebugFilesTest(ScratchTest):
    def assert_found(self, *words):
        answer = lookup(*words)
        self.assertEqual((answer["symbol"], answer["frames"][0]["line"]), ("quiet", 4))

    def assert_refused(self, why, *words):
        answer = lookup("--explain", *words)
        self.assertEqual((answer["symbol"], answer["frames"]), (None, []))
        self.assertIn(why, "\n".join(answer["explanation"]))

    def test_by_build_id(self):
        address = split()["quiet"][0]
        move("a.debug", f"store/{BY_ID}")
        self.assertIsNone(lookup("a", address)["symbol"])
        self.assert_found("--debug-dir", "store", "a", address)
        self.assertIn(
            f"used store/{BY_ID}",
            lookup("--explain", "--debug-dir", "store", "a", address)["explanation"],
        )
        move("store", "root/usr/lib/debug")
        self.assert_found("--sysroot", "root", "a", address)

    def test_in_the_cache_of_debuginfod(self):
        address = split()["quiet"][0]
        move("a.debug", f"cache/debuginfod_client/{BUILD_ID}/debuginfo")
        for variables in (
            {"XDG_CACHE_HOME": "cache"},
            {"DEBUGINFOD_CACHE_PATH": "cache/debuginfod_client"},
        ):
            with mock.patch.dict(os.environ, variables):
                self.assert_found("a", address)

    def test_by_link_in_each_place(self):
        address = split("-Wl,--build-id=none", link=True)["quiet"][0]
        move("a", "root/bin/a")
        os.symlink("root/bin/a", "link")
        for place in (
            "root/bin/a.debug",
            "root/bin/.debug/a.debug",
            "root/usr/lib/debug/bin/a.debug",
        ):
            move("a.debug", place)
            self.assert_found("--sysroot", "root", "link", address)
            move(place, "a.debug")

    def test_a_stale_file_is_refused_and_the_search_goes_on(self):
        for flags, why in (
            ("-Wl,--build-id=none", "checksum differs"),
            ("-Wl,--build-id", "build ID differs"),
        ):
            split(flags, PROGRAM.replace("quiet", "stale"))
            move("a.debug", "stale")
            address = split(flags, link=True)["quiet"][0]
            move("a.debug", "right")
            move("stale", "a.debug")
            self.assert_refused(why, "a", address)
            move("right", ".debug/a.debug")
            self.assert_found("a", address)
            shutil.rmtree(".debug")

    def test_a_file_with_symbols_alone_is_the_last_choice(self):
        address = split(link=True)["quiet"][0]
        sh("objcopy --strip-debug a.debug names")
        move("names", f"store/{BY_ID}")
        self.assert_found("--debug-dir", "store", "a", address)
        os.remove("a.debug")
        self.assertEqual(lookup("--debug-dir", "store", "a", address)["symbol"], "quiet")

    def test_a_ppc64_debug_file_alone_gives_no_stub_the_code_after_it(self):
        self.require("powerpc64-linux-gnu-gcc")
        compile_c("-g", compiler="powerpc64-linux-gnu-gcc")
        sh("powerpc64-linux-gnu-objcopy --only-keep-debug a a.debug")
        address = next(row["address"] for row in rows("symbols", "a") if row["symbol"] == "busy")
        self.assertIsNone(lookup("a.debug", address)["symbol"])

    def test_a_pipe_in_its_place_does_not_block(self):
        address = split(link=True)["quiet"][0]
        os.remove("a.debug")
        os.mkfifo("a.debug")
        self.assert_refused("a pipe", "a", address)

    def test_links_do_not_lead_out_of_the_sysroot(self):
        address = split()["quiet"][0]
        move("a.debug", "outside/file")
        place = Path(f"root/usr/lib/debug/{BY_ID}")
        place.parent.mkdir(parents=True)
        place.symlink_to(Path("outside/file").resolve())
        self.assert_refused("No such file", "--sysroot", "root", "a", address)
        move("outside/file", f"root{place.readlink()}")
        self.assert_found("--sysroot", "root", "a", address)

    def test_a_mistyped_directory_is_an_error(self):
        split()
        done = sanesym("lookup", "--debug-dir", "nowhere", "a", 0)
        self.assertEqual(
            (done.returncode, done.stderr), (1, "sanesym: --debug-dir nowhere: not a directory\n")
        )

    def test_a_debug_file_alone_has_no_offsets(self):
        address = split()["quiet"][0]
        self.assert_found("a.debug", address)
        self.assertIsNone(lookup("a.debug", address)["file_offset"])
        self.assertIn("debug file has no offsets", lookup("--offset", "a.debug", address)["reason"])

    def test_a_prelinked_library_has_moved_from_its_debug_file(self):
        flags = f"-shared -fPIC -Wl,--build-id=0x{BUILD_ID}"
        split(flags)
        move("a.debug", f"store/{BY_ID}")
        address = split(f"{flags} -Wl,-Ttext-segment=0x3000000000")["quiet"][0]
        os.remove("a.debug")
        self.assert_found("--debug-dir", "store", "a", address)

    def test_mini_debug_info_adds_to_the_dynamic_symbols(self):
        symbols = split("-rdynamic")
        sh("objcopy -S --keep-symbol=quiet a.debug mini && rm a.debug && xz mini")
        sh("objcopy --add-section .gnu_debugdata=mini.xz a whole")
        sh("truncate -s 100 mini.xz && objcopy --add-section .gnu_debugdata=mini.xz a cut")
        for file, quiet in (("whole", "quiet"), ("cut", None)):
            self.assertEqual(lookup(file, symbols["quiet"][0])["symbol"], quiet)
            self.assertEqual(lookup(file, symbols["busy"][0])["symbol"], "busy")
        self.assertIn("damage: .gnu_debugdata", sanesym("check", "cut").stdout)

    def test_mini_debug_info_must_be_of_this_file_and_may_be_empty(self):
        for name, flags in (("other", "-Wl,--build-id=0x99"), ("unmarked", "-Wl,--build-id=none")):
            split(flags)
            sh(f"xz -0 < a.debug > {name}.xz")
        address = split()["quiet"][0]
        sh("rm a.debug && touch empty.xz")
        for name, symbol, status in (
            ("other", None, 1),
            ("unmarked", "quiet", 0),
            ("empty", None, 0),
        ):
            sh(f"objcopy --add-section .gnu_debugdata={name}.xz a {name}")
            self.assertEqual(lookup(name, address)["symbol"], symbol)
            self.assertEqual(sanesym("check", name).returncode, status)

    def test_a_file_that_kept_only_its_dwarf_gets_symbols(self):
        symbols = compile_c("-g")
        sh("objcopy --only-keep-debug a a.debug && objcopy -S --keep-section='.debug_*' a")
        self.assertEqual(lookup("a", symbols["zeros"][0])["symbol"], "zeros")

    def test_without_section_headers(self):
        for style in ("gnu", "sysv"):
            symbols = split(f"-rdynamic -Wl,--hash-style={style},--build-id=0x{BUILD_ID}")
            image = bytearray(Path("a").read_bytes())
            struct.pack_into("Q", image, 0x28, 0)
            struct.pack_into("HH", image, 0x3C, 0, 0)
            Path("a").write_bytes(image)
            move("a.debug", f"store/{BY_ID}")
            for name in ("busy", "main", "zeros"):
                self.assertEqual(lookup("a", symbols[name][0])["symbol"], name)
            self.assert_found("--debug-dir", "store", "a", symbols["quiet"][0])


if __name__ == "__main__":
    unittest.main()
