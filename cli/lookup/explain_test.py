"""What `lookup --explain` tells of each kind of file."""

import json
import re
import unittest
from pathlib import Path

from cli.testing.jit_support import LINES, Dump
from cli.testing.support import NESTED, ScratchTest, assemble, compile_c, rows, sanesym, sh


def explain(*words):
    return json.loads(sanesym("lookup", "--json", "--explain", *words).stdout)["explanation"]


def events(*words):
    """What happened to each symbol that is mentioned, as in `split outer`."""
    found = (re.match(r"([\w-]+): `(.*?)`", line) for line in explain(*words))
    return [f"{match[1]} {match[2]}" for match in found if match]


class ElfTest(ScratchTest):
    def test_a_hit_lists_the_symbols_that_it_took_bytes_from(self):
        base = assemble(NESTED + "early: .skip 8\nlate: .skip 16\n.size early,16; .size late,16\n")
        self.assertEqual(events("a", base + 16), ["kept inner", "split outer"])
        self.assertEqual(events("a", base + 56), ["kept late", "trimmed early"])
        self.assertEqual(events("a", base + 32)[-1], "kept inner")

    def test_only_the_nearest_two_dozen_symbols_are_listed(self):
        labels = "".join(f"label{n}: nop\n" for n in range(1, 30))
        base = assemble(f"f: nop\n{labels}.size f,30")
        for last, remarks in ((1, []), (24, []), (25, ["(1 more are left out)"])):
            listed = [f"label label{n}" for n in range(1, last + 1)][-24:]
            self.assertEqual(events("a", base + last), ["kept f", *listed])
            self.assertEqual([x for x in explain("a", base + last) if "left out" in x], remarks)

    def test_a_gap_lists_its_neighbours_and_no_symbol_without_an_address(self):
        Path("a.s").write_text(
            '.file "a.c"; .weak missing; .text; .quad missing\n'
            "one: nop; .size one,1; nop; two: nop; .size two,1; nop\n"
            '.section .remarks,""; remark: .byte 1\n'
            ".text; .skip 2; erased: nop\n"
        )
        sh("gcc -c a.s -o a.o && objcopy --redefine-sym erased= a.o")
        self.assertEqual(events("a.o", 15), ["kept two"])
        for address, before, after in ((0, None, "one"), (9, "one", "two"), (11, "two", None)):
            told = "\n".join(explain("a.o", address))
            self.assertEqual(
                re.findall(r"range (\w+), of `(\w+)`", told),
                [pair for pair in (("before", before), ("after", after)) if pair[1]],
            )
        self.assertEqual(events("a.o", 0), [])

    def test_where_lines_come_from(self):
        symbols = compile_c("-g")
        self.assertEqual(explain("a", symbols["busy"][0])[-1], "lines come from the file itself")
        self.assertIn("has no lines for this address", explain("a", symbols["zeros"][0])[-1])
        self.assertNotIn("lines", explain("--no-lines", "a", symbols["busy"][0])[-1])
        sh("objcopy --only-keep-debug a a.debug && strip a")
        self.assertEqual(explain("a", symbols["busy"][0])[-1], "lines come from the debug file")
        self.assertEqual(
            explain("--offset", "a", 1 << 30)[0], "no address: no segment loads this offset"
        )


class ListTest(ScratchTest):
    def test_a_jitdump_tells_why_it_has_a_line_or_none(self):
        dump = Dump(v8=True).load("good", 0x1000, 0x80, 1, LINES).load("bare", 0x2000, 0x80)
        dump.load("late", 0x3000, 0x80, 1, [(0x10, 1, b"/a.js")])
        dump.load("bad", 0x4000, 0x80, 1, [(0, 1, b"/a.js"), (0x9000, 2, b"/a.js")])
        dump.load("JS:^baseline /a.js:1:1", 0x5000, 0x80, 1, LINES).save()
        for address, words in (
            (0x1021, "line from the entry at +0x20"),
            (0x2000, "the dump has none for this function"),
            (0x3000, "none of the function's entries covers this address"),
            (0x4000, "line record is corrupt"),
            (0x5000, "V8 gives only those of the bytecode"),
        ):
            self.assertIn(words, explain("dump", address)[-1])
        self.assertNotIn("line", explain("--no-lines", "dump", 0x1021)[-1])

    def test_a_jitdump_tells_the_history_of_an_address(self):
        dump = Dump().load("old", 0x1000, 0x10, 10).move(0, 0x2000, 0x10, 20)
        dump.move(77, 0x1000, 0x20, 30).save()
        self.assertCountEqual(
            explain("dump", 0x1000),
            [
                "2 loads and moves ever covered this address; asked for the dump's end",
                "from time 10, 0x1000-0x100f: `old` (index 0), moved away at time 20",
                "from time 30, 0x1000-0x101f: unknown code",
            ],
        )

    def test_a_perf_map_tells_who_covers_an_address(self):
        Path("map").write_text("1000 30 outer\n1010 10 inner\n")
        self.assertCountEqual(
            explain("map", 0x1010),
            [
                "2 names cover this address",
                "`outer` (0x1000, size 0x30)",
                "`inner` (0x1010, size 0x10)",
            ],
        )
        listed = [(row["symbol"], row["symbol_offset"]) for row in rows("symbols", "map")]
        self.assertEqual(listed[-1], ("outer", "0x20"))

    def test_a_perf_map_blames_its_cut_only_for_the_last_name(self):
        for end, last in (("\n", "has no name"), ("cu", "ends in the middle")):
            Path("map").write_text(f"1000 10 named\n2000 10 \n3000 10 {end}")
            found = sanesym("lookup", "map", 0x1000, 0x2000, 0x3000).stdout.splitlines()
            for line, words in zip(found, ("named", "has no name", last), strict=True):
                self.assertIn(words, line)

    def test_a_list_of_symbols_tells_whether_it_gave_the_size(self):
        Path("list").write_text(
            "0000000000001000 0000000000000010 T sized\n"
            "0000000000001020 T bare\n"
            "0000000000001040 0000000000000010 T last\n"
        )
        for address, words in ((0x1000, "gives this"), (0x1010, "without"), (0x1020, "without")):
            self.assertIn(words, explain("list", address)[0])


if __name__ == "__main__":
    unittest.main()
