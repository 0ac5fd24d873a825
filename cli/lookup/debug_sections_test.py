"""Which sections and further files reach the DWARF reader, and what is said of the others."""

import re
import struct
import unittest
from pathlib import Path

from cli.testing.line_support import write
from cli.testing.support import ScratchTest, compile_c, lookup, rows, sanesym, sh, symbols_of


def section_offset(file, name):
    return int(re.search(rf"{name} +\w+ +\w+ (\w+)", sh(f"readelf -SW {file}"))[1], 16)


def patch(file, offset, layout, value):
    data = bytearray(Path(file).read_bytes())
    struct.pack_into(layout, data, offset, value)
    Path(file).write_bytes(data)


class SectionsTest(ScratchTest):
    def test_a_section_that_cannot_be_inflated_is_named(self):
        # The method in its header, and the start of its stream.
        for field in (0, 24):
            main, _ = compile_c("-g -gz")["main"]
            patch("a", section_offset("a", ".debug_info") + field, "<I", 0xFFFF)
            row = lookup("--explain", "a", main)
            self.assertEqual((row["symbol"], row["frames"]), ("main", []))
            self.assertIn("damaged debug data: .debug_info: ", "\n".join(row["explanation"]))

    def test_the_last_section_of_a_name_counts_unless_it_is_empty_or_in_a_group(self):
        write(a_c="int f(void) { return 1; }")
        source = sh("gcc -g -S a.c -o -")
        other = '.section .debug_abbrev,"",@progbits,unique,1\n'
        grouped = '.section .debug_abbrev,"G",@progbits,group,comdat\n'
        for text in (
            f"{other}.skip 999\n{source}",
            source + other,
            f"{source}{grouped}.byte 0\n",
            re.sub(r"\.section\s+\.debug_abbrev.*\n", grouped, source),
        ):
            write(a_s=text)
            sh("as --compress-debug-sections=zlib a.s -o a.o")
            self.assertEqual([frame["line"] for frame in lookup("a.o", 0)["frames"]], [1])

    def test_compressed_sections_of_an_unknown_machine_are_left_alone(self):
        compile_c("-g -gz -c")
        patch("a", 18, "<H", 251)
        row = lookup("--explain", "a", 1)
        self.assertEqual(row["frames"], [])
        self.assertNotIn("damage", "\n".join(row["explanation"]))


class FurtherFilesTest(ScratchTest):
    def test_each_place_is_listed_once_with_each_verdict(self):
        # Both units name one file by its whole path, and the second overwrites it.
        write(a_c="int first(void) { return 1; }", b_c="int main(void) { return 0; }")
        for name in "ab":
            sh(f"gcc -g -gsplit-dwarf -c {name}.c -o $PWD/same.o && mv same.o {name}.o")
        sh("gcc a.o b.o -o a")
        symbols = symbols_of("a")
        found = rows("lookup", "--explain", "a", symbols["first"][0], symbols["main"][0])
        self.assertEqual([row["frames"][0]["function"] for row in found], [None, "main"])
        tried = [line for line in found[1]["explanation"] if ".dw" in line]
        self.assertEqual(len(tried), len(set(tried)))
        self.assertEqual(sum(f" {Path.cwd()}/same.dwo" in line for line in tried), 2, tried)
        self.assertNotIn(str(Path.cwd()) * 2, "\n".join(tried).replace("//", "/"))

    def test_an_index_says_if_the_supplement_was_missing(self):
        compile_c("-g")
        sh("cp a twin && dwz -m common -M common a twin")
        self.assertEqual(sanesym("index", "a", "-o", "whole").stderr, "")
        sh("rm common")
        self.assertIn("dwz file was not found", sanesym("index", "a", "-o", "part").stderr)


if __name__ == "__main__":
    unittest.main()
