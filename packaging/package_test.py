"""Unpacks the package, and uses it as its users would."""

import os
import re
import unittest
from pathlib import Path

from cli.testing.support import ScratchTest, compile_c, lookup, sh

PACKAGE = Path("sanesym.deb").resolve()
EXAMPLES = Path("docs/examples").absolute()
CLIENT = Path("packaging/client.cc").resolve()

CMAKE_PROJECT = f"""
cmake_minimum_required(VERSION 3.19)
project(client C CXX)
foreach(version 0.999 999 0...<0.1)
  find_package(sanesym ${{version}} QUIET)
  if(sanesym_FOUND)
    message(FATAL_ERROR "${{sanesym_VERSION}} passed for ${{version}}")
  endif()
endforeach()
find_package(sanesym 0.2 REQUIRED)
find_package(sanesym REQUIRED)
# The package must raise it.
set(CMAKE_CXX_STANDARD 11)
foreach(suffix c cc)
  add_executable(lookup_${{suffix}} "{EXAMPLES}/lookup.${{suffix}}")
  target_link_libraries(lookup_${{suffix}} sanesym::sanesym)
endforeach()
"""


class PackageTest(ScratchTest):
    def setUp(self):
        super().setUp()
        sh(f"dpkg-deb -x {PACKAGE} root")
        (self.lib,) = Path("root/usr/lib").resolve().glob("*-linux-*")
        self.flags = (
            sh(f"PKG_CONFIG_PATH={self.lib}/pkgconfig pkg-config --cflags --libs sanesym").strip()
            + f" -Wl,-rpath,{self.lib}"
        )

    def test_examples(self):
        start, _ = compile_c()["quiet"]
        for compiler, source in (("gcc -std=c99", "lookup.c"), ("g++ -std=c++17", "lookup.cc")):
            sh(
                f"{compiler} -Wall -Wextra -pedantic -Werror {EXAMPLES / source} {self.flags} -o lookup"
            )
            self.assertEqual(sh(f"./lookup a {start + 1:x}"), "quiet\n")
            self.assertEqual(sh("./lookup a ffffff"), "?? (outside every segment and section)\n")
            self.assertEqual(sh("./lookup a.c 0 2>&1; echo $?"), "a.c: not an ELF file\n1\n")

    def test_the_manual_links_only_to_what_is_there(self):
        readme = Path("root/usr/share/doc/sanesym/README.md").read_text(encoding="utf-8")
        self.assertIn("[Guide](docs/guide.md)", readme)
        self.assertIn("\nApache-2.0; see also", readme)

    def test_cmake_finds_the_package_wherever_it_lies(self):
        self.require("cmake")
        start, _ = compile_c()["quiet"]
        Path("root/usr").rename("moved here")
        Path("CMakeLists.txt").write_text(CMAKE_PROJECT)
        sh('cmake -B build "-DCMAKE_PREFIX_PATH=$PWD/moved here" && cmake --build build')
        for program in "lookup_c", "lookup_cc":
            self.assertEqual(sh(f"build/{program} a {start + 1:x}"), "quiet\n")

    def test_lintian_finds_no_error(self):
        self.require("lintian")
        sh(f"lintian --fail-on error {PACKAGE} >&2")

    def test_dependencies_cover_the_libraries(self):
        depends = re.findall(r"(?:^|, )([^ ,]+)", sh(f"dpkg-deb -f {PACKAGE} Depends").strip())
        needed = re.findall(r"NEEDED +(\S+)", sh(f"objdump -p {self.lib}/*.so"))
        owners = {sh(f"dpkg -S '*/{self.lib.name}/{name}'").split(":")[0] for name in needed}
        self.assertIn("libc6", owners)
        self.assertEqual(set(depends), owners)

    def test_each_binary_is_stripped_and_has_a_debug_file(self):
        for file in "root/usr/bin/sanesym", *map(str, self.lib.glob("libsanesym*.so")):
            self.assertNotIn(".symtab", sh(f"readelf -S {file}"))
            ((first, rest),) = re.findall(r"Build ID: (..)(\w+)", sh(f"readelf -n {file}"))
            symbols = sh(f"nm root/usr/lib/debug/.build-id/{first}/{rest}.debug")
            address = re.findall(r"(\w+) t frame_dummy", symbols)[0]
            answer = lookup("--debug-dir", "root/usr/lib/debug", file, address)
            self.assertEqual(answer["symbol"], "frame_dummy")

    def test_a_program_symbolizes_itself(self):
        sh(f"g++ -g {CLIENT} {self.flags} -o client")
        self.assertEqual(
            sh("./client"),
            "data: zeros+0xfffff\ncode: app::Outer()\nframe: app::Inner() 12\nframe: app::Outer() 15\n"
            "batch: 1000 hits\noffset: no segment loads this offset\n",
        )

    def test_only_our_symbols_are_exported(self):
        names = sh(f"nm -D --defined-only --format=just-symbols {self.lib}/libsanesym.so").split()
        self.assertIn("sanesym_open@@SANESYM_0", names)
        self.assertEqual([name for name in names if not name.lower().startswith("sanesym_")], [])

    def test_drop_in_names_shadow_nothing(self):
        self.assertEqual(os.listdir("root/usr/bin"), ["sanesym"])
        for name in ("addr2line", "llvm-addr2line", "llvm-symbolizer"):
            self.assertIn(name, sh(f"root/usr/libexec/sanesym/{name} --version"))

    def test_man_page_and_completion(self):
        page = sh("zcat root/usr/share/man/man1/sanesym.1.gz")
        self.assertRegex(page, r"(?s)\.SS \\&lookup.*\.B \\&\\-\\-no\\-lines\n")
        self.assertIn("\\-\\-no\\-inline\n\\&Show inlined calls", page)
        script = "root/usr/share/bash-completion/completions/sanesym"
        for words, choices in (
            ("sanesym loo", "lookup"),
            ("sanesym lookup --no-", "--no-lines --no-demangle"),
        ):
            Path("try").write_text(
                f". {script}; COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; _sanesym root/usr/bin/sanesym; echo ${{COMPREPLY[*]}}"
            )
            self.assertEqual(sh("bash try").strip(), choices)


if __name__ == "__main__":
    unittest.main()
