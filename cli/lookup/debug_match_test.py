"""Which debug file belongs to a program, where the build ID alone does not settle it."""

import unittest

from cli.testing.support import ScratchTest, compile_c, lookup, sh

SOURCE = "int f(void) { return 1; }"
FLAGS = "-shared -nostdlib -Wl,--build-id=0x12345678"


class DebugMatchTest(ScratchTest):
    def explanation(self):
        return "\n".join(lookup("--explain", "a", 0x1000)["explanation"])

    def test_if_either_has_no_build_id_the_checksum_decides(self):
        for file in ("a", "a.debug"):
            address = compile_c(f"-g {FLAGS}", SOURCE)["f"][0]
            sh(f"cp a a.debug; objcopy -R .note.gnu.build-id {file}")
            sh("objcopy -g --add-gnu-debuglink=a.debug a")
            self.assertEqual(lookup("a", address)["frames"][0]["line"], 1)
            sh("echo >> a.debug")
            self.assertIn("its checksum differs", self.explanation())

    def test_one_of_another_word_size_is_refused(self):
        compile_c(FLAGS, SOURCE)
        compile_c(f"-g {FLAGS}", SOURCE, "a.debug", "clang-19 --target=x86_64-linux-gnux32")
        self.assertIn("it is for another machine", self.explanation())

    def test_one_with_only_symbols_is_taken_only_by_a_file_without_them(self):
        for flags, is_taken in (("", False), ("-s", True)):
            compile_c(FLAGS, SOURCE, "a.debug")
            compile_c(f"{FLAGS} {flags}", SOURCE)
            self.assertEqual("\nused /" in self.explanation(), is_taken)


if __name__ == "__main__":
    unittest.main()
