"""Every form of DWARF that the toolchains write, against llvm-symbolizer and libdw."""

import itertools
import re
import unittest
from pathlib import Path

from cli.testing.line_support import COMPILERS, ask, llvm, lookup, write
from cli.testing.support import ScratchTest, sanesym, sh

HEADER = """\
#define INLINE static inline __attribute__((always_inline))
extern volatile int sink;
struct shared { int first_member, second_member; long third_member[4]; struct shared *next; };
INLINE void inner(struct shared *s, int x) {
  sink = x * s->second_member;
}
INLINE void middle(struct shared *s, int x) {
  for (int i = 0; i < x; i++) inner(s, i);
}
"""
A = """\
#include "sub/inline.h"
volatile int sink;
struct shared state;
int other(struct shared *s, int x);
__attribute__((cold, noinline)) void rare(int x) { sink -= x; }
__attribute__((noinline, used)) void outer(struct shared *s, int x) {
  middle(s, x);
  if (sink == 7) { rare(x); inner(s, 9); rare(2); }
  sink += other(s, x);
}
__attribute__((used)) void _start(void) { outer(&state, sink); }
"""
B = """\
#include "sub/inline.h"
int other(struct shared *s, int x) {
  middle(s, x + 1);
  return sink;
}
"""
EDITED = """\
volatile int v;
static inline __attribute__((always_inline)) void first(void) {
  STATEMENT }
static inline __attribute__((always_inline)) void second(void) {
  v = v * 3 + 1; v = v * 5 + 2; }
void _start(void) {
  first();
  second(); }
"""
LOCAL_FUNCTIONS = """\
volatile int sink;
namespace space {
static __attribute__((noinline)) int hidden(int x) { return sink += x; }
template <typename F> __attribute__((noinline)) int call(F f) { return f(sink) + f(2); }
struct Type { int member(int x); };
int Type::member(int x) {
  struct Local {
    __attribute__((noinline)) static int method(int y) { return sink * y; }
  };
  return call([](int y) __attribute__((noinline)) { return Local::method(y) + hidden(y); }) + x;
}
}
"""
NESTED = """\
volatile int sink;
int host(int x) {
  __attribute__((noinline)) int guest(int y) {
    return sink = x * y;
  }
  return guest(1) + guest(sink);
}
"""
ASSEMBLY = """\
.text
.globl bare
.type bare, @function
bare:
  nop
  ret
.size bare, . - bare
label:
  ret
"""
RUST = """\
pub struct Counter(u64);
impl Counter {
    #[inline(always)]
    fn mix(&mut self, x: u64) {
        self.0 ^= x;
    }
}
#[inline(never)]
pub fn feed(counter: &mut Counter, x: u64) {
    counter.mix(x.wrapping_mul(77));
}
"""
# Split DWARF 5 as gcc 10 writes it: `work` and the call inlined into it have their range lists in
# the program, at the skeleton's DW_AT_rnglists_base.
GCC_10_SPLIT = """\
.file 0 "." "a.c"; .file 1 "a.c"
.globl _start; .type _start, @function
_start: .loc 1 3; nop
.Lcall: .loc 1 1; nop
.Lafter: .loc 1 4; ret
.Lend: .size _start, 3
.section .debug_abbrev
.uleb128 1, 0x4a, 0, 0x55, 0x17, 0x10, 0x17, 0x76, 0x08, 0x74, 0x17, 0, 0, 0
.section .debug_info
.long 2f - 1f; 1: .short 5; .byte 4, 8; .long 0; .quad 77
.byte 1; .long .Lwhole, 0; .asciz "a.dwo"; .long .Lbase; 2:
.section .debug_rnglists
.long 2f - 1f; 1: .short 5; .byte 8, 0; .long 2
.Lbase: .long .Lwhole - .Lbase, .Linlined - .Lbase
.Lwhole: .byte 6; .quad _start, .Lend; .byte 0
.Linlined: .byte 6; .quad .Lcall, .Lafter; .byte 0; 2:
.section .debug_abbrev.dwo, "e"
.uleb128 1, 0x11, 1, 0, 0
.uleb128 2, 0x2e, 1, 0x03, 0x08, 0x55, 0x23, 0, 0
.uleb128 3, 0x1d, 0, 0x03, 0x08, 0x55, 0x23, 0x58, 0x0b, 0x59, 0x0b, 0, 0, 0
.section .debug_info.dwo, "e"
.long 2f - 1f; 1: .short 5; .byte 5, 8; .long 0; .quad 77
.byte 1, 2; .asciz "work"; .byte 0, 3; .asciz "step"; .byte 1, 1, 3, 0, 0; 2:
"""
LINK = "-nostdlib -static -Wl,--build-id"


class FormatsTest(ScratchTest):
    def setUp(self):
        super().setUp()
        write(a_c=A, b_c=B)
        Path("sub").mkdir()
        Path("sub/inline.h").write_text(HEADER)

    def build(self, compiler, flags, link=""):
        self.require(compiler)
        sh(f"rm -f *.dwo *.dwp && {compiler} -O2 -g {flags} -c a.c b.c")
        sh(f"{compiler} -O2 -g {flags} {LINK} {link} a.o b.o -o a")

    def assert_like_llvm(self, file="a"):
        answers = [answer for answer in lookup(file) if answer.symbol]
        expected = llvm(file, [answer.address for answer in answers])
        for answer, frames in zip(answers, expected, strict=True):
            where = f"{answer.address:#x} in {answer.symbol}"
            if not frames[0].file and not answer.frames:
                continue
            self.assertEqual([f[1:] for f in answer.frames], [f[1:] for f in frames], where)
            # LLVM takes the outermost name from the symbol table.
            self.assertEqual(answer.frames[:-1], frames[:-1], where)
            outermost = answer.frames[-1].function.split(".")[0]
            self.assertEqual(outermost, answer.symbol.split(".")[0], where)
        return answers

    def assert_has_chain(self, answers):
        chains = [[(f.function, f.file, f.line) for f in answer.frames] for answer in answers]
        header, source = f"{Path.cwd()}/sub/inline.h", f"{Path.cwd()}/a.c"
        chains = [[(n, file.replace("/./", "/"), line) for n, file, line in c] for c in chains]
        self.assertIn([("inner", header, 5), ("middle", header, 8), ("outer", source, 7)], chains)

    def check(self, compiler, flags, link=""):
        with self.subTest(compiler=compiler, flags=flags):
            self.build(compiler, flags, link)
            self.assert_has_chain(self.assert_like_llvm())

    def test_versions_and_sizes(self):
        for compiler in COMPILERS:
            for flags in ("-gdwarf-2", "-gdwarf-3", "-gdwarf-4", "-gdwarf-5 -ffunction-sections"):
                self.check(compiler, flags)
            for flags in ("-gdwarf-4 -gdwarf64", "-gdwarf64", "-m32", "-m32 -gdwarf-4"):
                self.check(compiler, flags)
        self.check("gcc", "-gno-as-loc-support")
        self.check("clang-19", "-gdwarf-4 -fdebug-ranges-base-address -ffunction-sections")
        self.check("clang-19", "-fbasic-block-sections=all")

    def test_other_architectures(self):
        for target in ("s390x", "powerpc64", "riscv64", "mips"):
            self.check(f"{target}-linux-gnu-gcc", "")
        self.check("arm-linux-gnueabihf-gcc", "-mthumb")

    def test_compressed_mips_code_starts_at_even_addresses(self):
        for flags in ("-mmicromips", "-mips16"):
            with self.subTest(flags):
                self.build("mips-linux-gnu-gcc", f"{flags} -fno-pic -mno-abicalls")
                names = ("rare", "outer", "other", "_start")
                answers = [answer for answer in lookup("a") if answer.symbol in names]
                self.assert_has_chain(answers)
                for answer in answers:
                    self.assertEqual(answer.frames[-1].function, answer.symbol)

    def test_references_across_units(self):
        self.check("gcc", "-flto")
        self.check("clang-19", "-flto", "--ld-path=ld.lld-19")

    def test_innermost_lines_are_those_of_libdw(self):
        for compiler in COMPILERS:
            self.build(compiler, "-gdwarf-aranges" if compiler != "gcc" else "")
            answers = [answer for answer in lookup("a") if answer.symbol]
            places = ask("eu-addr2line -s -e a", [answer.address for answer in answers])
            for answer, place in zip(answers, places, strict=True):
                frame = answer.frames[0]
                name = frame.file.rsplit("/", 1)[1]
                self.assertEqual(place.split(":")[:2], [name, str(frame.line)])

    def test_compression(self):
        self.build("gcc", "")
        plain = lookup("a")
        for method, mark in (("zlib", " C "), ("zstd", " C "), ("zlib-gnu", ".zdebug_info")):
            sh(f"objcopy --compress-debug-sections={method} a packed")
            self.assertIn(mark, sh("readelf -SW packed"))
            self.assertEqual(lookup("packed"), plain, method)
        self.check("gcc", "-m32 -gz")
        self.check("s390x-linux-gnu-gcc", "-gz")

    def test_split_units(self):
        for compiler, flags, packer in (
            ("gcc", "-gdwarf-4", "dwp"),
            ("gcc", "-gdwarf-5", None),  # llvm-dwp never finishes on these.
            ("gcc", "-gdwarf-5 -gz -fdebug-types-section", None),
            ("gcc", "-gdwarf-5 -gdwarf64", None),
            ("clang-19", "-gdwarf-4", "llvm-dwp-22"),
            ("clang-19", "-gdwarf-5", "llvm-dwp-22"),
            ("clang-19", "-gsplit-dwarf=single", None),
        ):
            with self.subTest(compiler=compiler, flags=flags):
                whole_flags = flags.replace("-gsplit-dwarf=single", "")
                self.build(compiler, f"-ffunction-sections {whole_flags}")
                whole = lookup("a")
                self.assert_has_chain(whole)
                self.build(compiler, f"-ffunction-sections -gsplit-dwarf {flags}")
                self.assertEqual(lookup("a"), whole)
                if packer:
                    sh(f"{packer} a.dwo b.dwo -o a.dwp && rm *.dwo")
                    self.assertEqual(lookup("a"), whole)
                    sh("mkdir -p links && ln -sf ../a links/b && mv a.dwp links/b.dwp")
                    self.assertEqual(lookup("links/b"), whole)

    def test_gcc_10_leaves_the_range_lists_of_a_split_unit_in_the_program(self):
        self.build("clang-19", "-gdwarf-5 -gsplit-dwarf")
        sh("mv a.dwo other.dwo")
        self.assertIn(".debug_rnglists.dwo", sh("readelf -SW other.dwo"))
        strings = '.section .debug_str.dwo,"e"\n.byte 0\n'
        strings += '.section .debug_str_offsets.dwo,"e"\n.long 8, 5, 0\n'
        write(a_s=GCC_10_SPLIT + strings)
        sh(f"as --gdwarf-5 a.s -o a.o && gcc {LINK} a.o -o a && objcopy --extract-dwo a.o a.dwo")
        # The same in a package, where only another unit has lists.
        for command in ("true", "llvm-dwp-19 a.dwo other.dwo -o a.dwp && rm a.dwo"):
            sh(command)
            chains = [[(f.function, f.line) for f in answer.frames] for answer in lookup("a")]
            self.assertEqual(chains, [[("work", 3)], [("step", 1), ("work", 3)], [("work", 4)]])

    def test_addresses_as_an_index_and_an_offset(self):
        for split in ("", "-gsplit-dwarf"):
            self.build("clang-19", f"-gdwarf-5 {split} -mllvm -minimize-addr-in-v5=Form")
            forms = sh(f"llvm-dwarfdump-19 -v {'a.dwo' if split else 'a'}")
            self.assertIn("DW_FORM_LLVM_addrx_offset", forms)
            self.assert_has_chain(self.assert_like_llvm())

    def test_split_file_is_found_beside_a_moved_program(self):
        self.build("gcc", "-gsplit-dwarf")
        sh("mkdir moved && mv a *.dwo moved")
        self.assert_has_chain(lookup("moved/a"))

    def test_skeleton_inlines_stand_in_for_a_missing_split_file(self):
        self.build("clang-19", "-gsplit-dwarf -fsplit-dwarf-inlining")
        sh("rm *.dwo")
        self.assert_has_chain(lookup("a"))

    def explain(self, address):
        return sanesym("lookup", "--explain", "a", address).stdout

    def assert_only_lines(self, whole):
        """Each address has its innermost line, and no function that the line might not be of."""
        expected = [[frame._replace(function="") for frame in a.frames[:1]] for a in whole]
        found = [answer.frames for answer in lookup("a") if answer.symbol]
        self.assertEqual(found, [e for e, a in zip(expected, whole, strict=True) if a.symbol])

    def test_without_its_split_file_a_line_has_no_function(self):
        for compiler, version in itertools.product(COMPILERS, (4, 5)):
            with self.subTest(compiler=compiler, version=version):
                self.build(compiler, f"-gsplit-dwarf -gdwarf-{version}")
                whole = lookup("a")
                sh("rm *.dwo")
                self.assert_only_lines(whole)
                inlined = next(answer.address for answer in whole if len(answer.frames) == 3)
                for command in ("addr2line", "llvm-symbolizer"):
                    said = sanesym(command, "-f", "-e", "a", inlined).stdout
                    self.assertRegex(said, r"^\?\?\n.*inline.h:[58]")

    def test_split_file_with_another_id_is_refused(self):
        for version in (4, 5):
            self.build("gcc", f"-gsplit-dwarf -gdwarf-{version}")
            sh(f"gcc -O2 -gsplit-dwarf -gdwarf-{version} -Dmiddle=stale -c a.c")
            answers = [answer for answer in lookup("a") if answer.symbol == "outer"]
            self.assertEqual({len(answer.frames) for answer in answers}, {1})
            self.assertRegex(
                self.explain(answers[0].address), r"a\.dwo.*no unit with the wanted ID"
            )

    def test_stale_split_file_with_the_same_id_is_refused(self):
        for compiler, version, packer in (
            ("gcc", 4, "dwp"),
            ("gcc", 5, None),
            ("clang-19", 5, "llvm-dwp-22"),
        ):
            with self.subTest(compiler=compiler, version=version):
                compile_it = f"{compiler} -O2 -g -gsplit-dwarf -gdwarf-{version} -c a.c"
                write(a_c=EDITED.replace("STATEMENT", "v = v * 77777 + 12345;"))
                sh(f"rm -f a.dwp && {compile_it} && {compiler} {LINK} a.o -o a && cp a.dwo right")
                whole = lookup("a")
                write(a_c=EDITED.replace("STATEMENT", "v = v + 1;"))
                sh(compile_it)
                self.assert_only_lines(whole)
                self.assertRegex(self.explain(whole[0].address), r"a\.dwo.*of another build")
                if packer:
                    sh(f"{packer} a.dwo -o a.dwp && rm a.dwo")
                    self.assert_only_lines(whole)
                    self.assertRegex(self.explain(whole[0].address), r"\.dwp.*of another build")
                    sh("mv right a.dwo")
                    self.assertEqual(lookup("a"), whole)

    def test_lines_that_an_assembler_wrapped_in_a_unit_have_no_function(self):
        self.build("clang-19", "-gline-directives-only -fno-integrated-as")
        frames = [frame for answer in lookup("a") for frame in answer.frames]
        self.assertEqual(
            {f.function for f in frames if f.file.endswith("inline.h") and f.line}, {""}
        )

    def test_line_tables_alone_keep_their_inlined_calls(self):
        for compiler, flags in (("gcc", "-g1"), ("clang-19", "-gline-tables-only")):
            self.build(compiler, flags)
            self.assert_has_chain(lookup("a"))

    def test_entries_without_their_addresses_are_not_passed_over(self):
        self.build("clang-19", "")
        sh("objcopy -R .debug_addr a")
        self.assertEqual([frame for answer in lookup("a") for frame in answer.frames], [])

    def test_entries_that_became_zeros_are_not_passed_over(self):
        for compiler in COMPILERS:
            self.build(compiler, "")
            info = int(re.search(r".debug_info +\w+ +\w+ (\w+)", sh("readelf -SW a"))[1], 16)
            entries = sh("readelf -wi a")
            first = int(re.search(r"<(\w+)>.*inlined_subroutine", entries)[1], 16)
            end = int(re.findall(r"Unit @ offset (\w+)", entries)[1], 16)
            data = bytearray(Path("a").read_bytes())
            data[info + first : info + end] = bytes(end - first)
            Path("a").write_bytes(data)
            answers = [answer for answer in lookup("a") if answer.symbol == "outer"]
            self.assertEqual({len(answer.frames) for answer in answers}, {0}, compiler)

    def test_supplement(self):
        for flags in ("", "--dwarf-5"):
            with self.subTest(flags):
                self.build("gcc", "")
                whole = lookup("a")
                sh(f"cp a twin && dwz {flags} -m common -M common a twin")
                self.assertRegex(sh("readelf -wa a"), "DW_FORM_(GNU_ref_alt|ref_sup)")
                self.assertEqual(lookup("a"), whole)

                sh(f"gcc -O2 -g {LINK} -Dinner=stale a.c b.c -o x && cp x y")
                sh(f"dwz {flags} -m common -M common x y")
                answers = [answer for answer in lookup("a") if len(answer.frames) == 3]
                self.assertEqual({answer.frames[0].function for answer in answers}, {""})
                self.assertRegex(self.explain(answers[0].address), "common.*differs")
                for answer, right in zip(lookup("a"), whole, strict=True):
                    for frame, true in zip(answer.frames, right.frames, strict=True):
                        self.assertIn(frame.function.removesuffix(".cold"), ("", true.function))
                        self.assertEqual(frame[1:], true[1:])

    def test_separate_debug_file_of_a_prelinked_program(self):
        self.build("gcc", "", "-Wl,-Ttext-segment=0x400000")
        expected = [answer.frames for answer in lookup("a")]
        sh("objcopy --only-keep-debug a a.debug")
        self.build("gcc", "", "-s -Wl,-Ttext-segment=0x900000")
        sh("objcopy -R .note.gnu.build-id --add-gnu-debuglink=a.debug a")
        self.assertEqual([answer.frames for answer in lookup("a")], expected)

    def test_aranges_may_be_missing_or_partial(self):
        self.build("gcc", "-ffunction-sections")
        whole = lookup("a")
        sh("objcopy -R .debug_aranges a none && objcopy -R .debug_aranges b.o")
        sh(f"gcc {LINK} a.o b.o -o some")
        self.assertEqual(lookup("none"), whole)
        self.assertEqual(lookup("some"), whole)

    def test_damage_costs_only_the_lines_of_its_unit(self):
        self.build("gcc", "")
        whole = lookup("a")
        for section, at in (".debug_info", 4), (".debug_info", 60), (".debug_line", 4):
            offset = re.search(rf"{section} +\w+ +\w+ (\w+)", sh("readelf -SW a"))[1]
            data = bytearray(Path("a").read_bytes())
            start = int(offset, 16) + at
            data[start : start + 32] = b"\xff" * 32
            Path("hurt").write_bytes(data)
            for answer, right in zip(lookup("hurt"), whole, strict=True):
                self.assertEqual(answer.symbol, right.symbol)
                if answer.symbol:
                    self.assertEqual(answer.frames, right.frames if right.symbol == "other" else [])

    def test_functions_inside_functions(self):
        write(local_cc=LOCAL_FUNCTIONS, nested_c=NESTED)
        for compiler in COMPILERS:
            sh(f"{compiler} -O1 -g {LINK} -Wl,-e0 local.cc -o a")
            lines = {answer.frames[-1].line for answer in self.assert_like_llvm()}
            self.assertLessEqual({3, 4, 8, 10}, lines)
        sh(f"gcc -O1 -g {LINK} -Wl,-e0 nested.c -o a")
        places = {(a.frames[0].function, a.frames[0].line) for a in self.assert_like_llvm()}
        self.assertLessEqual({("guest", 4), ("host", 6)}, places)

    def test_rust(self):
        self.require("rustc")
        write(a_rs=RUST)
        sh("rustc -g -O -Cpanic=abort --emit=obj --crate-type=lib a.rs")
        sh(f"gcc {LINK} -Wl,-e0 a.o -o a")
        chains = [[frame.line for frame in answer.frames] for answer in self.assert_like_llvm()]
        self.assertIn([5, 10], chains)

    def test_assembly(self):
        write(bare_s=ASSEMBLY)
        for compiler in COMPILERS:
            for flags in ("-gdwarf-4", "-gdwarf-5", "-g -Wl,-Ttext=0"):
                sh(f"{compiler} {flags} {LINK} -e bare bare.s -o a")
                places = [a.frames[0][1:3] for a in lookup("a")]
                self.assertEqual(places, [(f"{Path.cwd()}/bare.s", line) for line in (5, 6, 9)])


if __name__ == "__main__":
    unittest.main()
