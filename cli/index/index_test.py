"""`sanesym index`, and what the other commands make of its files."""

import json
import os
import resource
import struct
import subprocess
import unittest
import zlib
from pathlib import Path

from cli.testing.line_support import as_input, code_of
from cli.testing.support import (
    NESTED,
    PROGRAM,
    SANESYM,
    ScratchTest,
    assemble,
    compile_c,
    lookup,
    rows,
    sanesym,
    sh,
)

VERSION_1 = Path("cli/index/version1").resolve()
FIXED_ID = "-Wl,--build-id=0x0123456789abcdef"
INLINING = PROGRAM.replace("KEEP static", "static inline")

TEMPLATES = """
#include <map>
#include <string>
namespace { struct Local { int operator()(int x) const { return x * 3; } }; }
int first(int x) { return x * 7 + 1; }
int second(int x) { return x * 7 + 1; }
int main(int argc, char **argv) {
  std::map<std::string, int> seen;
  for (int i = 0; i < argc; i++) seen[argv[i]] += [&] { return Local()(i); }();
  return seen.size() + first(argc) + second(argc);
}
"""

# The file, line, column and discriminator of calls that differ from the one before in only one.
CALLS = ("1,5,1,0", "2,5,1,0", "2,6,1,0", "2,6,2,0", "2,6,2,1")
# Each is inlined in two pieces, so that no start tells them apart.
INLINED_CALLS = f"""
.file 1 "a.c"; .file 2 "b.h"
.type outer,@function; outer: .loc 1 2; .rept 16; nop; .endr
.loc 1 2 0 discriminator 7; nop; .size outer,17
.section .debug_abbrev
.byte 1,0x11,1, 0x10,0x17, 0x11,1, 0x12,0xb, 0,0
.byte 2,0x2e,1, 3,8, 0x11,1, 0x12,0xb, 0,0
.byte 3,0x1d,0, 3,0xe, 0x55,0x17, 0x58,0xb, 0x59,0xb, 0x57,0xb, 0xb6,0x42,0xb, 0,0, 0
.section .debug_str; .asciz "inner"
.section .debug_ranges
.irp n,0,1,2,3,4; .quad \\n,\\n+1, \\n+8,\\n+9, 0,0; .endr
.section .debug_info
.long 2f-1f; 1: .short 4; .long 0; .byte 8
.byte 1; .long 0; .quad outer; .byte 17
.byte 2; .asciz "outer"; .quad outer; .byte 17
{"; ".join(f".byte 3; .long 0, {48 * n}; .byte {call}" for n, call in enumerate(CALLS))}
.byte 0,0; 2:
"""


def output(*words, stdin=b""):
    done = sanesym(*words, stdin=stdin)
    if done.returncode:
        raise AssertionError(f"{words}: exit {done.returncode}: {done.stderr}")
    return done.stdout


def questions_for(file):
    ranges = rows("symbols", file)
    edges = [
        int(row[key], 16) + step for row in ranges for key in ("address", "last") for step in (0, 1)
    ]
    return as_input([0, *code_of(file), *edges]).encode()


def without_new_keys(given, old):
    if isinstance(old, dict):
        return {key: without_new_keys(given[key], old[key]) for key in old}
    if isinstance(old, list):
        return [without_new_keys(*pair) for pair in zip(given, old, strict=True)]
    return given


def sealed(data):
    """With the checksums that docs/index.md describes."""
    (size,) = struct.unpack_from("<Q", data, 16)
    seed = zlib.crc32(data[32:size])
    head = data[:24] + struct.pack("<I", seed)
    body = head + struct.pack("<I", zlib.crc32(head)) + data[32:size]
    starts = range(0, size, 1024)
    sums = (zlib.crc32(body[at : at + 1024], (seed + n) % 2**32) for n, at in enumerate(starts))
    return body + b"".join(struct.pack("<I", each) for each in sums)


class IndexTest(ScratchTest):
    def setUp(self):
        super().setUp()
        os.environ["SANESYM_INDEX_DIR"] = str(Path("cache").resolve())

    def assert_refused(self, words, *call):
        done = sanesym(*call)
        self.assertEqual(done.returncode, 1, done.stdout)
        self.assertIn(words, done.stderr)


class NamedIndex(IndexTest):
    def assert_stands_for(self, file):
        output("index", file, "-o", "saved")
        stdin = questions_for(file)
        for call in (
            "lookup --json",
            "lookup --json --offset --no-demangle",
            "symbols --json",
            "addr2line -afiC -e",
            "llvm-symbolizer --verbose --obj",
        ):
            with self.subTest(call):
                wanted = output(*call.split(), file, stdin=stdin).splitlines()
                given = output(*call.split(), "saved", stdin=stdin).splitlines()
                self.assertEqual(len(given), len(wanted))
                for line, expected in zip(given, wanted, strict=True):
                    self.assertEqual(line, expected)

    def test_answers_as_the_original(self):
        Path("a.cc").write_text(TEMPLATES)
        sh("g++ -O2 -g -ffunction-sections -c a.cc && g++ a.o -fuse-ld=gold -Wl,--icf=all -o gold")
        sh("g++ a.o -s -o stripped")
        compile_c("-g -O2 -gsplit-dwarf", INLINING, "split", "clang-19")
        assemble(NESTED, "-g")
        for file in ("gold", "stripped", "a.o", "split", "a"):
            with self.subTest(file):
                self.assert_stands_for(file)

    def test_tells_apart_the_calls_of_one_function(self):
        start = assemble(INLINED_CALLS)
        answers = output("llvm-symbolizer", "--verbose", "--obj=a", *range(start, start + 5))
        self.assertEqual(len(set(answers.strip().split("\n\n"))), len(CALLS))
        self.assert_stands_for("a")

    def test_needs_no_other_file(self):
        address = compile_c("-g")["busy"][0]
        wanted = lookup("a", address)
        sh(
            "objcopy --only-keep-debug a a.debug && strip a && objcopy --add-gnu-debuglink=a.debug a"
        )
        output("index", "a", "-o", "saved")
        sh("rm a a.debug")
        self.assertEqual(lookup("saved", address), wanted)
        self.assertRegex(output("addr2line", "-fe", "saved", "busy+0"), r"^busy\n.*a\.c:5")
        self.assertIn("saved index", output("lookup", "--explain", "saved", address))
        frame = sanesym("llvm-symbolizer", "--obj=saved", f"FRAME {address:#x}")
        self.assertIn("keeps no variables", frame.stderr)
        self.assertRegex(output("check", "saved"), r"^saved: [\w-]+, \d+ ranges, no damage")
        self.assertFalse(Path("cache").exists())

    def test_the_same_input_gives_the_same_bytes(self):
        compile_c("-g -O2", INLINING)
        sh(f"cp a b && {SANESYM} index a -o one && taskset 1 {SANESYM} index b -o two")
        self.assertEqual(Path("one").read_bytes(), Path("two").read_bytes())
        self.assertEqual(Path("one").read_bytes(), sealed(Path("one").read_bytes()))

    def test_files_of_version_1_still_open(self):
        indexes = sorted(VERSION_1.glob("*.index"))
        self.assertEqual(len(indexes), 3)
        for index in indexes:
            for recorded in map(json.loads, index.with_suffix(".jsonl").read_text().splitlines()):
                words = [str(index) if word == "FILE" else word for word in recorded["call"]]
                wanted = recorded["rows"]
                self.assertEqual(without_new_keys(rows(*words), wanted), wanted, words)

    def test_refuses_what_it_cannot_read(self):
        compile_c("-g")
        output("index", "a", "-o", "saved")
        data = Path("saved").read_bytes()
        for words, changed in (
            ("truncated", data[:20]),
            ("truncated", data[:-1]),
            ("damaged", data + b"\0"),
            ("damaged", data.replace(b"busy", b"lazy")),
            ("version 2", sealed(data[:8] + b"\2" + data[9:])),
        ):
            Path("bad").write_bytes(changed)
            for call in (["lookup", "bad", "0"], ["symbols", "bad"], ["index", "bad"]):
                self.assert_refused(words, *call)

    def test_damage_costs_only_the_answers_that_touch_it(self):
        names = [f"function_{number}_{'x' * 40}" for number in range(3000)]
        body = "".join(f".type {n},@function\n{n}: nop\n.size {n},1\n" for n in names)
        start = assemble(body, FIXED_ID)
        cached = Path(output("index", "a").strip())
        cached.write_bytes(cached.read_bytes().replace(b"function_1500_", b"function_1501_"))
        stdin = as_input(list(range(start, start + len(names)))).encode()
        answers = rows("lookup", str(cached), stdin=stdin)
        lost = [row for row, name in zip(answers, names, strict=True) if row["symbol"] != name]
        self.assertIn(answers[1500], lost)
        self.assertLess(len(lost), 50)
        self.assertEqual(
            {(row["symbol"], "damaged" in row["reason"]) for row in lost}, {(None, True)}
        )
        self.assert_refused("damaged", "check", str(cached))
        self.assertIn("not used: the saved index is damaged", output("index", "--list"))
        self.assertRegex(output("lookup", "--explain", "a", start), "passed over .*damaged")
        for mode in ("addr2line", "llvm-symbolizer"):
            done = sanesym(mode, "-e", str(cached), stdin=stdin)
            self.assertEqual(done.stderr.count("the saved index is damaged"), 1, mode)
        # Beside its file, nothing is lost.
        self.assertEqual([row["symbol"] for row in rows("lookup", "a", stdin=stdin)], names)


class Writing(IndexTest):
    def test_a_failed_write_leaves_the_old_file(self):
        compile_c("-g")
        os.mkdir("out")
        Path("out/saved").write_text("old")
        done = subprocess.run(
            [SANESYM, "index", "a", "-o", "out/saved"],
            capture_output=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        )
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"out/saved: File too large", done.stderr)
        self.assertEqual((os.listdir("out"), Path("out/saved").read_text()), (["saved"], "old"))

    def test_many_writers(self):
        compile_c(f"-g {FIXED_ID}")
        index = Path(output("index", "a").strip())
        writers = [
            subprocess.Popen([SANESYM, "index", "a"], stdout=subprocess.DEVNULL) for _ in range(8)
        ]
        while any(writer.poll() is None for writer in writers):
            self.assertTrue(index.exists())
        self.assertEqual([writer.wait() for writer in writers], [0] * 8)
        self.assertEqual(os.listdir("cache"), ["0123456789abcdef.index"])
        self.assertIn("no damage", output("check", "cache/0123456789abcdef.index"))

    def test_wrong_targets(self):
        compile_c("-g -Wl,--build-id=none")
        self.assert_refused("no build ID", "index", "a")
        self.assert_refused("the file itself", "index", "a", "-o", "./a")
        self.assert_refused("not a regular file", "index", "a", "-o", ".")
        self.assert_refused("not an ELF file", "index", "a.c", "-o", "saved")
        for call in (
            [],
            ["--all"],
            ["--list", "a"],
            ["a", "a", "-o", "saved"],
            ["a", "-o", ""],
            ["a", "-o", "-"],
        ):
            self.assertEqual(sanesym("index", *call).returncode, 2)
        self.assertEqual(sorted(os.listdir()), ["a", "a.c"])
        sh("cp a a.dwp")
        self.assert_refused("would replace this ELF file", "index", "a", "-o", "a.dwp")


class Cache(IndexTest):
    def assert_passed_over(self, words, file, address):
        told = [
            line
            for line in lookup("--explain", file, address)["explanation"]
            if "passed over" in line
        ]
        self.assertRegex(told[0], words)
        alone = sh(f"SANESYM_INDEX_DIR= {SANESYM} lookup --json {file} {address:#x}")
        self.assertEqual(lookup(file, address), json.loads(alone))

    def test_answers_for_a_file_that_was_stripped_since(self):
        address = compile_c(f"-g {FIXED_ID}")["busy"][0]
        wanted = lookup("a", address)
        self.assertFalse(Path("cache").exists())
        output("index", "a")
        self.assertIn("`busy` owns", output("lookup", "--explain", "a", address))
        sh("cp a copy && strip -g a -o half && strip a -o bare")
        self.assertIn("--remove it first", sanesym("index", "bare").stderr)
        for file in ("a", "copy", "half", "bare"):
            self.assertEqual(lookup(file, address), wanted, file)
        self.assertIn("busy", output("symbols", "bare"))
        self.assertIn("a.c:5", output("addr2line", "-e", "bare", "busy+0"))

    def test_a_debug_file_comes_first_for_a_build_id(self):
        address = compile_c(f"-g {FIXED_ID}")["busy"][0]
        output("index", "a")
        request = ("llvm-symbolizer", "--debug-dir=.", f"FRAME BUILDID:0123456789abcdef {address}")
        self.assertIn("keeps no variables", sanesym(*request).stderr)
        sh("mkdir -p .build-id/01 && objcopy --only-keep-debug a .build-id/01/23456789abcdef.debug")
        self.assertRegex(output(*request), "^busy\nx\n")

    def test_a_stripped_file_gets_the_same_advice_from_its_index(self):
        address = compile_c(FIXED_ID)["busy"][0]
        sh("strip a")
        output("index", "a")
        # Without the flag, nothing is asked of this server.
        told = sh(f"DEBUGINFOD_URLS=file://$PWD {SANESYM} lookup a {address:#x}")
        self.assertIn("try --debuginfod", told)

    def test_is_not_replaced_by_one_that_holds_less(self):
        for flags, loss, lost in (
            ("", "strip a", "the symbol table"),
            ("-g -gsplit-dwarf", "rm *.dwo", "all of the debug data"),
            ("-g", "objcopy --only-keep-debug a", "the program"),
        ):
            compile_c(f"{flags} {FIXED_ID}")
            index = Path(output("index", "a").strip())
            before = index.read_bytes()
            sh(loss)
            self.assert_refused(f"has {lost}", "index", "a")
            self.assertEqual(index.read_bytes(), before)
            index.unlink()

    def test_passed_over_once_a_damaged_dwo_file_is_mended(self):
        address = compile_c(f"-g -gsplit-dwarf {FIXED_ID}")["busy"][0]
        (dwo,) = Path().glob("*.dwo")
        sound = dwo.read_bytes()
        sh(f"objcopy --dump-section .debug_info.dwo=info {dwo} unused")
        entries = Path("info").read_bytes()[-40:]
        dwo.write_bytes(sound.replace(entries, b"\x7f" * len(entries)))
        self.assertIn("the debug data is damaged", sanesym("index", "a").stderr)
        dwo.write_bytes(sound)
        self.assert_passed_over("was damaged when it was made", "a", address)

    def test_report_takes_it(self):
        self.require_perf()
        source = "char pages[64 << 12];\nint main(void) {\n  for (int i = 0; i < 64; i++) ((volatile char *)pages)[i << 12] = 1;\n}\n"
        compile_c(f"-g {FIXED_ID}", source)
        output("index", "a")
        sh("strip a && perf record -q -N --buildid-mmap -e page-faults:u -c 1 -o perf.data ./a")
        self.assertRegex(output("report", "perf.data"), r"\bmain\b")
        os.remove("a")
        self.assertRegex(output("report", "perf.data"), r"\bmain\b")

    def test_passed_over_for_another_build_under_the_same_id(self):
        compile_c(f"-g {FIXED_ID}")
        output("index", "a")
        for words, flags, source in (
            ("layout", "-no-pie", PROGRAM),
            ("contents", "", PROGRAM.replace("sink ^=", "sink |=")),
            ("symbol table", "", PROGRAM.replace("busy", "lazy")),
            (r"\.debug_", "", "\n" + PROGRAM),
        ):
            address = compile_c(f"-g {FIXED_ID} {flags}", source)["main"][0]
            self.assert_passed_over(words, "a", address)

    def test_passed_over_if_one_line_of_a_large_file_has_moved(self):
        lines = [1 + 2 * (n % 2) for n in range(300_000)]

        def build():
            code = "\n".join(f".loc 1 {line}; nop" for line in lines)
            body = f'.file 1 "a.c"; .type f,@function; f: {code}; .size f,.-f'
            return assemble(body, FIXED_ID) + 30_000

        address = build()
        output("index", "a")
        lines[30_000] = 2
        build()
        self.assertEqual(lookup("a", address)["frames"][0]["line"], 2)
        self.assert_passed_over(r"\.debug_line", "a", address)

    def test_passed_over_once_a_debug_file_appears(self):
        address = compile_c(f"-g {FIXED_ID}")["busy"][0]
        sh("objcopy --only-keep-debug a away && strip a")
        self.assertIn("no debug data", sanesym("index", "a").stderr)
        os.rename("away", "a.debug")
        self.assert_passed_over("debug file", "a", address)
        self.assertEqual(lookup("a", address)["frames"][0]["line"], 5)

    def test_passed_over_once_a_dwo_file_appears(self):
        address = compile_c(f"-g -gsplit-dwarf {FIXED_ID}")["busy"][0]
        sh("mkdir away && mv *.dwo away")
        self.assertIn(".dwo", sanesym("index", "a").stderr)
        sh("mv away/*.dwo .")
        self.assert_passed_over(r"\.dwo", "a", address)
        self.assertEqual(lookup("a", address)["frames"][0]["function"], "busy")

    def test_passed_over_once_a_dwz_file_appears(self):
        address = compile_c(f"-g {FIXED_ID}")["busy"][0]
        sh("cp a twin && dwz -m common -M common a twin && mv common away")
        output("index", "a")
        os.rename("away", "common")
        self.assert_passed_over("dwz file was missing", "a", address)

    def test_passed_over_if_other_rules_wrote_it_or_it_is_no_index(self):
        address = compile_c(f"-g {FIXED_ID}")["busy"][0]
        cached = Path(output("index", "a").strip())
        data = cached.read_bytes().replace(b"busy", b"lazy")
        cached.write_bytes(sealed(data))
        self.assertEqual(lookup("a", address)["symbol"], "lazy")
        cached.write_bytes(sealed(data.replace(b"(rules ", b"(rulez ")))
        self.assert_passed_over("written by", "a", address)
        cached.write_bytes(data[:100])
        self.assert_passed_over("truncated", "a", address)
        self.assertIn("truncated", rows("index", "--list")[0]["problem"])

    def test_list_and_remove(self):
        self.assertEqual(output("index", "--list"), "")
        for name in "abcd":
            compile_c(f"-g -Wl,--build-id=0x{name * 8}", out=name)
        output("index", "d", "-o", "elsewhere")
        output("index", "a", "b", "c", "elsewhere")
        Path("cache/notes.index").touch()
        listed = rows("index", "--list")
        self.assertEqual([row["build_id"] for row in listed], [name * 8 for name in "abcd"])
        self.assertEqual(listed[0]["file"], str(Path("a").resolve()))
        output("index", "--remove", "a", "BBBBBBBB")
        self.assertRegex(output("index", "--list"), r"^cccccccc .*/c\ndddddddd .*\n$")
        self.assert_refused("has no index", "index", "--remove", "a")
        output("index", "--remove", "--all")
        self.assertEqual(os.listdir("cache"), ["notes.index"])


if __name__ == "__main__":
    unittest.main()
