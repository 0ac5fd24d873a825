"""One place with several owners: folded functions and overlays, from real compilers and linkers."""

import itertools
import re
import subprocess
import unittest
from pathlib import Path

from cli.testing.line_support import COMPILERS, LINKERS, write
from cli.testing.support import ScratchTest, compile_c, lookup, rows, sanesym, sh, symbols_of

BODY = "(long n) { long s = 1; for (long i = 0; i < n; i++) s = s * 31 ^ i; return s; }\n"


class FoldedTest(ScratchTest):
    def folded(self, name, *flags):
        return sorted(lookup(*flags, "a", symbols_of("a")[name][0]).get("folded", []))

    def test_linkers(self):
        kinds = {"receive": "", "transmit": "", "hidden": "static", "hook": "__attribute__((weak))"}
        write(a_c="".join(f"{k} __attribute__((used)) long {n}{BODY}" for n, k in kinds.items()))
        for debug, linker in itertools.product(("-g", ""), ("lld", "gold", "mold")):
            with self.subTest(f"{linker} {debug}"):
                sh(f"clang-19 -O1 {debug} -ffunction-sections -c a.c")
                sh(f"{LINKERS[linker]} --icf=all -e receive a.o -o a")
                # mold 2.37 drops a folded function's symbol, and marks its DWARF as discarded.
                if linker == "mold" and "transmit" not in symbols_of("a"):
                    continue
                # Without debug data, gold leaves no trace of a static function.
                names = sorted(set(kinds) - {"hidden"} if linker == "gold" and not debug else kinds)
                self.assertEqual(self.folded("receive"), names)
                self.assertEqual(self.folded("receive", "--no-lines"), names)
                text = sanesym("lookup", "a", symbols_of("a")["receive"][0]).stdout
                more = r" \| 1 more" * (len(names) - 3)
                self.assertRegex(text, rf" (\w+)\+0x0 \(folded: \1 \| \w+ \| \w+{more}\)\n")

    def test_static_function_whose_symbol_gold_drops(self):
        functions = "".join(f"__attribute__((used)) static long {n}{BODY}" for n in ("up", "down"))
        for compiler in ("gcc -fno-ipa-icf", "clang-19"):
            flags = "-g -ffunction-sections -fuse-ld=gold -Wl,--icf=all"
            symbols = compile_c(flags, functions + "int main() {}", compiler=compiler)
            (kept,) = {"up", "down"} & set(symbols)
            self.assertEqual(self.folded(kept, "--no-lines"), ["down", "up"])
            self.assertEqual(self.folded("main"), [])
            sh(f"objcopy --redefine-sym {kept}=renamed a")
            self.assertEqual(lookup("a", symbols[kept][0])["folded"][0], "renamed")

    def test_gcc(self):
        source = "".join(f"__attribute__((noinline)) static long {n}{BODY}" for n in ("up", "down"))
        compile_c("-O2", source + "int main(int n, char **v) { return up(n) + down(n + 1); }")
        self.assertEqual(self.folded("down"), ["down", "up"])

    def test_each_constructor_is_listed_once(self):
        write(a_cc="".join(f"struct {n} {{ {n}(); int x; }}; {n}::{n}() : x(7) {{}}" for n in "AB"))
        sh("clang-19 -O1 -ffunction-sections -c a.cc")
        sh("ld.lld-19 --icf=all -e _ZN1AC1Ev a.o -o a")
        self.assertEqual(self.folded("_ZN1AC1Ev"), ["A::A()", "B::B()"])
        sh("ld.lld-19 -e _ZN1AC1Ev a.o -o a")
        self.assertEqual(self.folded("_ZN1AC1Ev"), [])

    def test_true_aliases_stay_quiet(self):
        aliases = {"__libc_take": "", "take64": "", "__old_take64": "", "grab": "weak,"}
        source = f'long take{BODY} __asm__(".symver take, old@V1");' + "".join(
            f'long {n}(long) __attribute__(({k} alias("take")));' for n, k in aliases.items()
        )
        write(a_map="V1 { global: *; };")
        compile_c("-shared -fPIC -Wl,--version-script=a.map", source)
        answer = lookup("a", symbols_of("a")["take"][0])
        self.assertEqual({answer["symbol"], *answer["aliases"]}, {"take", "old", *aliases})
        self.assertNotIn("folded", answer)


FIRST = """volatile int sink;
__attribute__((section(".ov.a"))) void decode(void) { sink = 1; }
__attribute__((section(".ov.b"))) void encode(void) { sink = 2; sink = 3; sink = 4; sink = 5; }
__attribute__((section(".dt.a"))) int table[4] = {1};
__attribute__((section(".dt.b"))) int matrix[8] = {1};
void reset(void) {}
"""
# Of the same size as decode.
SECOND = """extern volatile int sink;\n\n\n\n\n\n
__attribute__((section(".ov.c"))) void verify(void) { sink = 6; }
"""
SCRIPT = """SECTIONS {
  .text 0x400000 : { *(.text*) }
  OVERLAY 0x500000 : AT(0x410000) { .ova { *(.ov.a) } .ovb { *(.ov.b) } .ovc { *(.ov.c) } }
  OVERLAY 0x600000 : AT(0x420000) { .dta { *(.dt.a) } .dtb { *(.dt.b) } }
  .bss 0x700000 : { *(.bss*) }
}"""
OWNERS = {".ova": "decode", ".ovb": "encode", ".ovc": "verify", ".dta": "table", ".dtb": "matrix"}
LINES = {"decode": "a.c:2", "encode": "a.c:3", "verify": "b.c:8"}


def offset_of(section):
    return int(re.search(rf"{section} +PROGBITS +\w+ (\w+)", sh("readelf -SW a"))[1], 16)


def addr2line(*words):
    return sanesym("addr2line", "-fpse", "a", *words).stdout.strip()


class OverlayTest(ScratchTest):
    def build(self, compiler="gcc", linker="bfd", second="-g", first=FIRST, script=SCRIPT):
        write(a_c=first, b_c=SECOND, a_ld=script)
        flags = "-O1 -fno-pic -fno-asynchronous-unwind-tables -c"
        sh(f"{compiler} {flags} -g a.c && {compiler} {flags} {second} b.c")
        sh(f"{LINKERS[linker]} -T a.ld -e reset a.o b.o -o a")

    def test_section_offset_and_name_tell_the_owner(self):
        for compiler, linker in itertools.product(COMPILERS, ("bfd", "lld")):
            self.build(compiler, linker)
            for section, name in OWNERS.items():
                with self.subTest(f"{compiler} {linker} {section}"):
                    expected = f"{name} at {LINES.get(name, '??:?')}"
                    self.assertEqual(addr2line("-j", section, "1"), expected)
                    self.assertEqual(addr2line(f"{name}+1"), expected)
                    answer = lookup("--offset", "a", offset_of(section) + 1)
                    self.assertEqual((answer["symbol"], answer["aliases"]), (name, []))
                    places = [f"{Path(f['file']).name}:{f['line']}" for f in answer["frames"]]
                    self.assertEqual(places, [LINES[name]] if name in LINES else [])

    def test_address_alone(self):
        self.build()
        answer = lookup("a", 0x500000)
        self.assertEqual((answer["symbol"], answer["frames"]), (None, []))
        self.assertEqual(answer["candidates"], ["decode", "encode", "verify"])
        self.assertEqual(addr2line("500000"), "?? ??:0")
        self.assertEqual(addr2line(0x500000 + symbols_of("a")["decode"][1]), "encode at a.c:3")
        self.assertEqual(lookup("a", 0x600010)["symbol"], "matrix")

    def test_lines_of_another_overlay_are_not_borrowed(self):
        self.build(second="")
        self.assertEqual(addr2line("-j", ".ovc", "0"), "verify at ??:?")
        self.build(
            second="",
            first=FIRST.replace("void decode", "__attribute__((used)) static void verify"),
        )
        self.assertEqual(addr2line("-j", ".ovc", "0"), "verify at ??:?")

    def test_overlays_of_one_unit_and_one_size(self):
        write(
            a_c="volatile int sink; void reset(void) {}\n"
            "static inline __attribute__((always_inline)) void set(int x) { sink = x; }\n"
            '__attribute__((section(".ov.a"))) void decode(void) { set(1); }\n'
            '__attribute__((section(".ov.b"))) void encode(void) { sink = 2; }\n',
            a_ld=SCRIPT,
        )
        sh("clang-19 -O1 -g -fno-pic -fno-asynchronous-unwind-tables -c a.c")
        sh("ld.lld-19 -T a.ld -e reset a.o -o a")
        self.assertEqual(addr2line("-j", ".ova", "0"), "set at a.c:2")
        self.assertIn(addr2line("-j", ".ovb", "0"), ("encode at a.c:4", "encode at ??:?"))

    def test_debug_file(self):
        self.build()
        sh("objcopy --only-keep-debug a a.debug && objcopy -S --add-gnu-debuglink=a.debug a")
        self.assertEqual(addr2line("-j", ".ovc", "0"), "verify at b.c:8")

    def test_saved_index(self):
        self.build()
        sanesym("index", "a", "-o", "saved")
        offsets = [offset_of(section) + 1 for section in OWNERS]
        for words in (["--offset", *offsets], [0x500000, 0x500014, 0x600000, 0x600010]):
            self.assertEqual(rows("lookup", "saved", *words), rows("lookup", "a", *words))

    def test_data_is_no_rival_for_lines_and_has_none(self):
        script = SCRIPT.replace("0x600000", "0x500000")
        self.build(first=FIRST.replace("matrix[8]", "matrix[64]"), script=script)
        self.assertEqual(addr2line("-j", ".dtb", "0"), "matrix at ??:?")
        # Without its symbol, only its length tells whose the debug data is.
        sh("objcopy --strip-symbol=encode a")
        self.assertEqual(addr2line("-j", ".ovb", "0"), "encode at a.c:3")

    def test_variables_and_bounds_are_not_taken_from_any_overlay(self):
        self.build(second="-g -fasynchronous-unwind-tables")
        self.assertNotIn("function_start", lookup("a", 0x500000))
        self.build(first=FIRST.replace("(void) {", "(void) { volatile int local = 0;"))
        for address, words in (
            (0x500000, ["??"]),
            (symbols_of("a")["reset"][0], ["reset", "local"]),
        ):
            frame = sanesym("llvm-symbolizer", "--obj=a", f"FRAME {address}")
            self.assertEqual(frame.stdout.split()[:2], words)

    def test_symbols_and_check(self):
        self.build()
        listed = {row["overlay"]: row["symbol"] for row in rows("symbols", "a") if "overlay" in row}
        self.assertEqual(listed, OWNERS)
        (checked,) = rows("check", "--strict", "a")
        self.assertEqual((checked["overlaps"], checked["damaged"]), (0, False))
        sh("objcopy --add-symbol one=.ovb:1 --add-symbol two=.ova:1 --add-symbol three=.ovb:2 a")
        table = list(symbols_of("a"))
        labels = [row["symbol"] for row in rows("check", "-v", "a") if row.get("kind") == "label"]
        self.assertEqual(labels, [name for name in table if name in ("one", "two", "three")])

    def test_mapping_tells_unless_it_may_be_overwritten(self):
        self.build()
        compile_c(
            out="host",
            source="""#include <fcntl.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <sys/mman.h>
            int main(int n, char **v) {
              mmap((void *)0x500000, 4096, atoi(v[2]), MAP_PRIVATE | MAP_FIXED, open("a", 0), atoi(v[1]));
              puts(""); fflush(stdout); return getchar(); }""",
        )
        for section, rights, name in (
            (".ova", 5, "decode"),
            (".ovb", 5, "encode"),
            (".ovb", 7, None),
        ):
            command = ["./host", str(offset_of(section)), str(rights)]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
                host.stdout.readline()
                self.assertEqual(lookup("--pid", str(host.pid), 0x500000)["symbol"], name)


if __name__ == "__main__":
    unittest.main()
