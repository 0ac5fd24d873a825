import os
import re
import subprocess
import unittest
from pathlib import Path

from cli.testing.jit_support import LINES, Dump, biased
from cli.testing.support import SANESYM, ScratchTest, rows, sanesym, sh, symbols_of


class Jit2ElfTest(ScratchTest):
    FILE = "out/jitted-77-0.so"

    def convert(self, dump):
        done = sanesym("jit2elf", dump.save(), "-o", "out")
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_every_reader_finds_each_line_on_every_machine(self):
        lines = [(4, 10, b"/a.js"), (8, 10, b"/a.js"), (0x10, 0, b"/a.js"), *LINES[1:]]
        expected = [None] * 4 + ["/a.js:10"] * 12 + [None] * 16 + ["/a.js:11"] * 0x30
        expected += ["/b.js:12"] * 0x2E + ["/b.js:13"] * 2 + [None]
        for order, machine, header in (
            ("<", 62, "ELF64.*little.*X86-64"),
            ("<", 183, "ELF64.*little.*AArch64"),
            (">", 22, "ELF64.*big.*S/390"),
            ("<", 40, "ELF32.*little.*ARM"),
            (">", 20, "ELF32.*big.*PowerPC"),
        ):
            self.convert(Dump(order, machine).load("my f", 0x1000, 0x80, 1, biased(lines)))
            self.assertRegex(sh(f"readelf -hl {self.FILE}"), f"(?s){header}.*LOAD")
            (row,) = rows("symbols", self.FILE)
            self.assertEqual((row["symbol"], row["size"]), ("my f", 0x80))
            start = int(row["address"], 16)
            self.assertEqual(Path(self.FILE).read_bytes()[start:][:0x80], bytes(range(1, 0x81)))
            addresses = " ".join(hex(start + offset) for offset in range(0x81))
            for tool in ("addr2line", "eu-addr2line", "llvm-addr2line-19", f"{SANESYM} addr2line"):
                with self.subTest(machine=machine, tool=tool):
                    answers = sh(f"{tool} -e {self.FILE} {addresses} || true").splitlines()
                    found = [re.fullmatch(r"/.*:[1-9]\d*", answer) for answer in answers]
                    self.assertEqual([match and match[0] for match in found], expected)
            self.assertIn("No errors", sh(f"llvm-dwarfdump-19 --verify {self.FILE}"))
            table = sh(f"llvm-dwarfdump-19 --debug-line {self.FILE}")
            self.assertEqual(
                re.findall(r"^0x\w+ +(\d+)", table, re.MULTILINE),
                ["10", "0", "11", "12", "13", "13"],
            )

    def test_build_ids_differ_and_repeat(self):
        dump = Dump().load("f", 0x1000, 8).load("f", 0x1000, 8).load("empty", 0x2000, 0)
        ids = []
        for _ in range(2):
            self.convert(dump)
            ids.append(re.findall(r"Build ID: (\w+)", sh("readelf -n out/*")))
        self.assertEqual(ids[0], ids[1])
        self.assertEqual(len(set(ids[0])), 2)
        self.assertEqual(symbols_of(self.FILE)["f"][1], 8)

    def test_the_last_load_of_an_index_gets_the_file(self):
        dump = Dump()
        for number in range(40):
            dump.loads = 0
            dump.load(f"f{number}", 0x1000, 8)
        self.convert(dump)
        self.assertEqual(rows("symbols", self.FILE)[0]["symbol"], "f39")

    def test_dwarf_names_the_function_and_files_that_return(self):
        files = ["/a.js", "/a.jsx", "/b.js", "/a.js", "/b.js"]
        lines = [(at, 1, file.encode()) for at, file in enumerate(files)]
        self.convert(Dump().load("f", 0x1000, 8, 1, lines))
        start = symbols_of(self.FILE)["f"][0]
        found = rows("lookup", self.FILE, *range(start, start + len(files)))
        self.assertEqual([row["frames"][0]["file"] for row in found], files)
        self.assertRegex(sh(f"readelf -wi {self.FILE}"), r"subprogram.\n.*DW_AT_name +: f\n")

    def test_mips_has_64_bits_only_if_an_address_needs_them(self):
        for size, kind in ((8, "ELF32"), (9, "ELF64")):
            self.convert(Dump(machine=8).load("f", 2**32 - 8, size))
            self.assertIn(kind, sh(f"readelf -h {self.FILE}"))

    def test_a_link_in_the_way_is_replaced_not_followed(self):
        os.mkdir("out")
        Path("precious").write_text("kept")
        os.symlink("../precious", self.FILE)
        self.convert(Dump().load("f", 0x1000, 8))
        self.assertEqual(Path("precious").read_text(), "kept")
        self.assertEqual(rows("symbols", self.FILE)[0]["symbol"], "f")

    def test_a_failed_write_leaves_no_part_of_a_file(self):
        Dump().load("large", 0x1000, 0x4000).save()
        done = subprocess.run(
            f"ulimit -f 8; {SANESYM} jit2elf dump -o out/deep",
            shell=True,
            capture_output=True,
            text=True,
        )
        self.assertEqual((done.returncode, os.listdir("out/deep")), (1, []))
        self.assertIn("jitted-77-0.so: File too large", done.stderr)

    def test_wrong_input_or_output(self):
        Path("map").write_text("1000 10 f\n")
        self.assertIn("not a jitdump", sanesym("jit2elf", "map", "-o", "out").stderr)
        self.assertFalse(Path("out").exists())
        self.assertIn("Not a directory", sanesym("jit2elf", Dump().save(), "-o", "map").stderr)


if __name__ == "__main__":
    unittest.main()
