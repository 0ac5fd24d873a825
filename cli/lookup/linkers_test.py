"""Code that linkers discard or fold. Other tools get these wrong, so the sources are the truth."""

import itertools
import unittest
from pathlib import Path

from cli.testing.line_support import COMPILERS, LINKERS, code_of, lookup, lookup_alone, write
from cli.testing.support import ScratchTest, assemble, rows, sh

FLAGS = "-O1 -fno-pic -ffunction-sections -fno-asynchronous-unwind-tables"


def function(name, statements, attributes=""):
    """Takes ten lines, and inlines a call that is named after it."""
    body = " ".join(f"sink += {n}; {name}_part(x);" for n in range(statements))
    return (
        f"static inline __attribute__((always_inline)) void {name}_part(int x) {{ sink ^= x; }}\n"
        f"__attribute__((noinline)) {attributes} void {name}(int x) {{\n{body}\n}}\n" + "\n" * 6
    )


class LinkersTest(ScratchTest):
    def setUp(self):
        super().setUp()
        self.homes = {}

    def source(self, file, *functions):
        for index, (name, *_) in enumerate(functions):
            self.homes[name] = (f"{Path.cwd()}/{file}.c", index)
        text = "extern volatile int sink; " + "".join(function(*f) for f in functions)
        write(**{f"{file}_c": text})

    def assert_consistent(self, answer):
        """Returns the function that all frames belong to."""
        where = f"{answer.address:#x}: {answer.frames}"
        self.assertTrue(answer.frames, where)
        name = answer.frames[-1].function
        self.assertIn(name, self.homes, where)
        for frame in answer.frames:
            self.assertIn(frame.function, (name, f"{name}_part"), where)
            if frame.line != 0:
                self.assertEqual((frame.file, frame.line // 10), self.homes[name], where)
        return name

    def link(self, linker, flags, objects, keep):
        roots = " ".join(f"-u {name}" for name in keep)
        sh(f"{LINKERS[linker]} {flags} -e {keep[0]} {roots} --defsym=sink=64 {objects} -o a")

    def assert_only_live_code_answers(self, live):
        answers = lookup("a")
        self.assertLessEqual(set(live), {answer.symbol for answer in answers})
        for answer in answers:
            if answer.symbol in live:
                self.assertEqual(self.assert_consistent(answer), answer.symbol)
            elif answer.symbol:
                self.assertEqual(answer.frames, [], answer)
            else:
                self.assertFalse([f for f in answer.frames if f.function.startswith("dead")])
        self.assertEqual(lookup_alone("a", answers[3].address), answers[3])

    def test_discarded_code_never_claims_live_code(self):
        # Those in one section make gold write their offsets in it, which reach into live code.
        shared = '__attribute__((section(".text.shared")))'
        in_one_section = [(f"dead_{n}", 50, shared) for n in range(8)]
        self.source("dead", ("dead_twin", 2), ("dead_large", 400))
        self.source("a", ("dead_too", 2), ("first", 2), *in_one_section, ("second", 3))
        self.source("plain", ("without_lines", 2))
        self.source("b", ("third", 4), ("dead_last", 30))
        live = ("first", "second", "third")
        for compiler, version in itertools.product(COMPILERS, (4, 5)):
            flags = f"{FLAGS} -c"
            sh(f"{compiler} {flags} -gdwarf-{version} dead.c a.c b.c")
            sh(f"{compiler} {flags} plain.c")
            for linker, start, objects in itertools.product(
                LINKERS, (0x400, 0), ("dead.o a.o plain.o b.o", "plain.o b.o a.o dead.o")
            ):
                with self.subTest(f"{compiler} {version} {linker} {start} {objects}"):
                    keep = (*live, "without_lines")
                    self.link(
                        linker, f"--gc-sections --section-start=.text={start:#x}", objects, keep
                    )
                    self.assertEqual(min(code_of("a")), start)
                    self.assert_only_live_code_answers(live)

    def test_folded_functions_keep_name_and_line_together(self):
        self.source("a", ("twin_c", 2), ("alone", 3), ("twin_b", 2))
        self.source("b", ("twin_d", 2), ("twin_a", 2))
        for compiler, version in itertools.product(COMPILERS, (4, 5)):
            flags = "-fno-ipa-icf" if compiler == "gcc" else ""
            sh(f"{compiler} {FLAGS} -gdwarf-{version} {flags} -c ?.c")
            for linker, objects in itertools.product(
                ("gold", "lld", "mold"), ("a.o b.o", "b.o a.o")
            ):
                with self.subTest(f"{compiler} {version} {linker} {objects}"):
                    self.link(linker, "--icf=all", objects, ["alone"])
                    answers = [answer for answer in lookup("a") if answer.symbol]
                    self.assertEqual(len({answer.symbol for answer in answers}), 2)
                    for answer in answers:
                        name = self.assert_consistent(answer)
                        self.assertEqual(name[:4], answer.symbol[:4])
                        # The other linkers keep the entry of only one of the functions.
                        if linker == "gold":
                            self.assertEqual(name, answer.symbol)

    def test_unnamed_bytes_at_zero_do_not_go_to_discarded_code(self):
        self.source("a", ("dead", 40), ("live", 2))
        write(vectors_s='.section .text.vectors,"axR"\n.zero 64\n')
        sh(f"gcc {FLAGS} -g -c a.c && gcc -c vectors.s")
        self.link("bfd", "--gc-sections -Ttext=0", "vectors.o a.o", ["live"])
        self.assertEqual([answer.frames for answer in lookup("a")[:64]], [[]] * 64)
        self.assert_only_live_code_answers(["live"])

    def test_code_at_zero_keeps_its_lines_among_many_discarded_functions(self):
        self.source("dead", *((f"dead_{n}", 1) for n in range(150)))
        self.source("a", ("live", 2))
        sh(f"gcc {FLAGS} -g -c dead.c a.c")
        self.link("bfd", "--gc-sections -Ttext=0", "dead.o a.o", ["live"])
        self.assert_only_live_code_answers(["live"])

    def test_unwind_entries_vouch_for_functions_without_symbols(self):
        self.source("a", ("dead", 600), ("live", 2))
        sh("gcc -O1 -fno-pic -ffunction-sections -g -c a.c")
        for linker in ("bfd", "lld"):
            self.link(linker, "--gc-sections -Ttext=0x1000 --eh-frame-hdr", "a.o", ["live"])
            sh("objcopy -N live a")
            self.assertEqual({self.assert_consistent(answer) for answer in lookup("a")}, {"live"})

    def test_one_header_by_two_paths(self):
        write(h_h="__attribute__((noinline)) inline int twice(int x) { return x * 2; }\n")
        for name in ("p", "q"):
            Path(name).mkdir()
            Path(name, f"{name}.cc").write_text(
                f'#include "../h.h"\nextern "C" int {name}(int x) {{ return twice(x) + 1; }}\n'
            )
        sh(f"clang-19 {FLAGS} -gline-tables-only -c p/p.cc q/q.cc")
        self.link("bfd", "", "p.o q.o", ["p"])
        answer = next(a for a in lookup("a") if "twice" in (a.symbol or ""))
        self.assertEqual([(Path(f.file).name, f.line) for f in answer.frames], [("h.h", 1)])

    def test_lines_alone_get_no_name_that_may_be_a_folded_ones(self):
        write(a_c="int b(int x) { return x * 7; }\nint alone(int x) { return x; }\n")
        write(b_c="int a(int x) { return x * 7; }\n")
        sh(f"clang-19 {FLAGS} -gline-tables-only -c a.c b.c")
        self.link("lld", "--icf=all", "a.o b.o", ["alone"])
        names = {a.symbol: a.frames[0].function for a in lookup("a") if a.symbol}
        self.assertEqual(names, {"a": "", "alone": "alone"})

    def test_function_folded_by_gcc_does_not_get_another_ones_lines(self):
        self.source("a", ("twin_a", 9), ("alone", 3), ("twin_b", 9))
        sh("gcc -O2 -g -fipa-icf -fno-pic -c a.c")
        self.link("bfd", "", "a.o", ["alone"])
        answers = [answer for answer in lookup("a") if answer.symbol and answer.frames]
        self.assertLessEqual({"twin_a", "alone"}, {answer.symbol for answer in answers})
        for answer in answers:
            outermost = answer.frames[-1]
            home = self.homes[outermost.function or answer.symbol]
            self.assertEqual((outermost.file, outermost.line // 10), home, answer)


class MarkersTest(ScratchTest):
    def test_only_the_names_of_markers_own_no_bytes_after_them(self):
        markers = (
            "a_end a_END a.end __a_end__ end etext edata __stop_a _end_a _pend_a _eatext _eadata"
        )
        others = "aend stop_a end_a pend_a eatext eadata _stopa _atext _adata _ea"
        sizes = dict.fromkeys(markers.split(), 1) | dict.fromkeys(others.split(), 8)
        assemble("".join(f"{name}: .skip 8\n" for name in sizes))
        found = {row["symbol"]: row["size"] for row in rows("symbols", "a")}
        self.assertEqual({name: found[name] for name in sizes}, sizes)


if __name__ == "__main__":
    unittest.main()
