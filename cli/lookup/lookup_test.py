import json
import os
import random
import subprocess
import unittest
from pathlib import Path

from cli.testing.support import (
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


def function(name, size, body=None):
    return f'.type "{name}",@function\n"{name}": .skip {body or size}\n.size "{name}",{size}\n'


class LargeBatchTest(ScratchTest):
    def test_a_batch_that_is_answered_in_order_of_address_gives_the_same_answers(self):
        # Only a large file is answered that way.
        start, size = compile_c("-g", PROGRAM + "char ballast[9 << 20] = {1};")["quiet"]
        asked = range(start - 20, start + size + 200)
        shuffled = random.Random(1).choices(asked, k=140_000)
        text = "".join(f"{address:#x}\n" for address in shuffled).encode()
        for words in (["lookup", "--json", "a"], ["addr2line", "-afip", "-e", "a"]):
            alone = dict(zip(asked, sanesym(*words, *asked).stdout.splitlines(), strict=True))
            self.assertIn("a.c", alone[start])
            together = sanesym(*words, stdin=text).stdout.splitlines()
            self.assertTrue(together == [alone[address] for address in shuffled], words)


class AnswerTest(ScratchTest):
    def test_text_and_json(self):
        start, size = compile_c("-no-pie")["busy"]
        self.assertEqual(sanesym("lookup", "a", start + 4).stdout, f"{start + 4:#x} busy+0x4\n")
        self.assertEqual(
            lookup("a", start + 4),
            {
                "address": hex(start + 4),
                "file_offset": hex(start + 4 - 0x400000),
                "in_file": True,
                "symbol": "busy",
                "symbol_offset": "0x4",
                "symbol_size": size,
                "size_inferred": False,
                "aliases": [],
                "reason": None,
                "frames": [],
            },
        )

    def test_offset_and_address_are_labelled(self):
        start, _ = compile_c("-no-pie")["busy"]
        offset = start - 0x400000
        self.assertEqual(
            sanesym("lookup", "--offset", "a", offset).stdout,
            f"offset {offset:#x} address {start:#x} busy+0x0\n",
        )
        self.assertEqual(
            sanesym("lookup", "--offset", "a", 1 << 40).stdout,
            "offset 0x10000000000 ?? (no segment loads this offset)\n",
        )

    def test_zero_filled_bytes_are_not_in_the_file(self):
        answer = lookup("a", compile_c()["zeros"][0] + 100)
        self.assertEqual((answer["symbol"], answer["in_file"]), ("zeros", False))
        self.assertEqual(lookup("--offset", "a", answer["file_offset"]), answer)

    def test_a_miss_is_an_answer_with_a_reason(self):
        base = assemble(function("f", 8, body=32))
        self.assertEqual(lookup("a", base + 8)["reason"], "no symbol covers this address")
        self.assertEqual(lookup("a", 1 << 50)["reason"], "outside every segment and section")

    def test_stripped_code_has_bounds_but_no_name(self):
        for flags in ("", "-Wl,--no-eh-frame-hdr"):
            start, size = compile_c(flags)["quiet"]
            sh("strip a")
            answer = lookup("a", start + size - 1)
            self.assertIsNone(answer["symbol"])
            self.assertIn("stripped", answer["reason"])
            self.assertEqual(
                (answer["function_start"], answer["function_size"]), (hex(start), size)
            )

    def test_inferred_size_is_said(self):
        base = assemble("bare: .skip 16\n" + function("next", 4))
        self.assertEqual(
            sanesym("lookup", "a", base + 15).stdout, "0x1000f bare+0xf (size inferred)\n"
        )

    def test_end_marker_does_not_claim_the_padding(self):
        base = assemble(
            function("f", 4)
            + "__probes_text_end: .skip 64\nmarker: .skip 70000\n"
            + function("g", 4)
        )
        names = [
            row["symbol"] for row in rows("lookup", "a", base + 4, base + 5, base + 68, base + 69)
        ]
        self.assertEqual(names, ["__probes_text_end", None, "marker", None])

    def test_public_names_win_in_libc(self):
        libc = sh("gcc -print-file-name=libc.so.6").strip()
        table = sh(f"nm -D --defined-only --without-symbol-versions {libc}").splitlines()
        address = {line.split()[2]: int(line.split()[0], 16) for line in table}
        for name in ("puts", "write", "malloc", "free"):
            self.assertEqual(lookup("--no-lines", libc, address[name])["symbol"], name)
        self.assertIn("_IO_puts", lookup("--no-lines", libc, address["puts"])["aliases"])

    def test_demangling(self):
        names = {
            "_ZN3app4workEi": "app::work(int)",
            "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
            "_RNvCs1234_5crate4main": "crate::main",
            "_Znot_mangled": "_Znot_mangled",
        }
        base = assemble("".join(function(name, 1) for name in names))
        addresses = range(base, base + len(names))
        self.assertEqual(
            [row["symbol"] for row in rows("lookup", "a", *addresses)], list(names.values())
        )
        self.assertEqual(
            [row["symbol"] for row in rows("lookup", "--no-demangle", "a", *addresses)], list(names)
        )

    def test_names_stay_text(self):
        base = assemble(function("placeholder", 1))
        Path("a").write_bytes(
            Path("a").read_bytes().replace(b"placeholder", b'\x1b[2J\n"\xff\xc3\xa9\x7fz')
        )
        self.assertEqual(
            sanesym("lookup", "a", base).stdout, '0x10000 \\x1b[2J\\x0a"\\xffé\\x7fz+0x0\n'
        )
        self.assertEqual(lookup("a", base)["symbol"], '\x1b[2J\n"\\xffé\x7fz')
        for words in (
            ["lookup", "--explain", "a", base],
            ["symbols", "a"],
            ["lookup", "--json", "a", base],
        ):
            self.assertNotRegex(sanesym(*words).stdout, "[\x1b\x7f]")

    def test_explanation(self):
        base = assemble(
            "small:\n.size small,2\n" + function("big", 16, body=4) + "label: .skip 28\n"
        )
        hit = sanesym("lookup", "--explain", "a", base + 8).stdout
        self.assertRegex(hit, r"file offset = 0x10008 - 0x10000 \+ 0x\w+ = 0x")
        self.assertRegex(hit, r"alias: `small`.*`big`")
        self.assertRegex(hit, r"label: `label`")
        miss = lookup("--explain", "a", base + 20)["explanation"]
        self.assertIn("the range before, of `big`, ends at 0x1000f: 0x5 bytes too early", miss)


class InputTest(ScratchTest):
    def setUp(self):
        super().setUp()
        assemble(function("f", 0x100))

    def test_addresses_as_people_type_and_save_them(self):
        typed = b"\xef\xbb\xbf0x100ab\r\n\r\n  100AB\t\r\n\n0X00000000000000000100aB"
        done = sanesym("lookup", "a", stdin=typed)
        self.assertEqual(
            (done.returncode, done.stdout, done.stderr), (0, "0x100ab f+0xab\n" * 3, "")
        )

    def test_short_input_that_has_all_arrived(self):
        Path("short").write_text("skipped\n100ab\n10001")
        expected = "0x100ab f+0xab\n0x10001 f+0x1\n"
        self.assertEqual(sh(f"(read -r _; {SANESYM} lookup a) < short"), expected)
        reader, writer = os.pipe()
        os.write(writer, b"100ab\n10001")
        os.close(writer)
        with open(reader) as pipe:
            answers = subprocess.check_output([SANESYM, "lookup", "a"], stdin=pipe, text=True)
        self.assertEqual(answers, expected)

    def test_every_length_of_address_and_every_wrong_character(self):
        good = [
            prefix + "fEdCbA9876543210"[:length] for prefix in ("", "0x") for length in range(1, 17)
        ]
        answers = rows("lookup", "a", stdin="\n".join(good).encode())
        self.assertEqual([row["address"] for row in answers], [hex(int(text, 16)) for text in good])
        wrong = [bytes([c]) for c in range(256) if bytes([c]) not in b"0123456789abcdefABCDEF\n"]
        bad = [b"12" + c + b"4" * length for c in wrong for length in (5, 9, 13)]
        self.assertEqual(
            sanesym("lookup", "a", stdin=b"\n".join(bad)).stdout, "?? (not an address)\n" * len(bad)
        )

    def test_pasted_addresses(self):
        one, two = ["0x10001"], ["0x10001", "0x10002"]
        for pasted, addresses in (
            ("0x10001,", one),
            ('"10001"', one),
            ("\u201c0x10001\u201d\u00a0", one),
            ("10001:", one),
            ("[<0000000000010001>] f+0x1/0x100", one),
            ("0x10001 <f+1>", one),
            ("0x10001 <main>", one),
            ("[<10001>] ? f+0x1/0x100", one),
            ("0x10001  # not 0x10002", one),
            ("10001 // face 1234", one),
            ("0x10001 ; 1234 times", one),
            ("['0x10001', '0X10002']", two),
            ("0x10001;0x10002", two),
            ("[<10001>]\t[<10002>]", two),
            ("# 10001", []),
            ("[", []),
        ):
            for found in (rows("lookup", "a", pasted), rows("lookup", "a", stdin=pasted.encode())):
                self.assertEqual([row["address"] for row in found], addresses, pasted)

    def test_no_word_passes_for_an_address(self):
        lines = ["dead beef", '"face"', "10,001", "0x10001 4096", "10001: 55 48 89", "#1 0x10001"]
        lines += [
            "0x10001 bytes",
            "00000000`00010001",
            "0x10001 + 0x10",
            "0x10001 f+1 0x10002",
            "2026-03-03",
            "1.5",
            ",",
        ]
        done = sanesym("lookup", "a", stdin="\n".join(lines).encode())
        self.assertEqual(done.stdout, "?? (not an address)\n" * len(lines))

    def test_a_bad_line_keeps_its_place(self):
        for bad in (b"Address", b"0x", b"-1", b"1 2", b"1" * 17, b"\0", b"z" * 300_000):
            done = sanesym("lookup", "a", stdin=b"10000\n\n" + bad + b"\n10001\n")
            self.assertEqual(done.stdout, "0x10000 f+0x0\n?? (not an address)\n0x10001 f+0x1\n")
            self.assertRegex(done.stderr, r"\Asanesym: line 3: .{1,140}\n\Z")
            self.assertEqual(done.returncode, 1)

    def test_a_bad_argument_keeps_its_place_in_json(self):
        done = sanesym("lookup", "--json", "a", "what", "10000")
        self.assertEqual(
            [json.loads(line)["symbol"] for line in done.stdout.splitlines()], [None, "f"]
        )
        self.assertIn("argument 1: `what`", done.stderr)

    def test_utf16_is_named(self):
        done = sanesym("lookup", "a", stdin="10000\r\n".encode("utf-16"))
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("UTF-16", done.stderr)

    def test_long_input_keeps_its_order_and_line_numbers(self):
        offsets = [n * 7 % 251 for n in range(200_000)]
        lines = [f"{0x10000 + offset:x}" for offset in offsets]
        expected = [f"{0x10000 + offset:#x} f+{offset:#x}" for offset in offsets]
        lines[150_000], expected[150_000] = "oops", "?? (not an address)"
        done = sanesym("lookup", "a", stdin="\n".join(lines).encode())
        self.assertTrue(done.stdout.splitlines() == expected)
        self.assertIn("line 150001:", done.stderr)

    def test_a_client_may_wait_for_each_answer(self):
        with subprocess.Popen(
            [SANESYM, "lookup", "a"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as child:
            for count in (1, 1, 1000, 1, 1):
                child.stdin.write("10002\n" * count)
                child.stdin.flush()
                for _ in range(count):
                    self.assertEqual(child.stdout.readline(), "0x10002 f+0x2\n")
            child.stdin.close()

    def test_a_full_disk_is_reported(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run(
                [SANESYM, "lookup", "a"],
                input="10000\n" * 50_000,
                stdout=full,
                stderr=subprocess.PIPE,
                text=True,
            )
        self.assertEqual(
            (done.returncode, done.stderr),
            (1, "sanesym: cannot write the output: No space left on device\n"),
        )


class BadFileTest(ScratchTest):
    def test_one_line_names_the_cause(self):
        compile_c()
        whole = Path("a").read_bytes()
        for name, contents in {
            "empty": b"",
            "text": b"hello\n",
            "head": whole[:20],
            "half": whole[: len(whole) // 2],
            "most": whole[:-1],
        }.items():
            Path(name).write_bytes(contents)
        os.mkfifo("fifo")
        causes = {
            "missing": "No such file",
            "empty": "empty",
            "text": "not an ELF file",
            "head": "truncated",
            "half": "truncated",
            "most": "truncated",
            ".": "directory",
            "fifo": "pipe",
            "/dev/null": "device",
        }
        for path, cause in causes.items():
            for command in ("lookup", "symbols", "check"):
                with self.subTest(path=path, command=command):
                    done = sanesym(command, path)
                    self.assertEqual((done.returncode, done.stdout), (1, ""))
                    self.assertRegex(done.stderr, rf"\Asanesym: {path}: .*{cause}.*\n\Z")

    def test_wrong_calls(self):
        for words in (
            [],
            ["frob"],
            ["--frob"],
            ["lookup"],
            ["lookup", "--frob", "a"],
            ["check"],
            ["symbols", "a", "b"],
        ):
            done = sanesym(*words)
            self.assertEqual((done.returncode, done.stdout), (2, ""), words)
            self.assertIn("--help", done.stderr)

    def test_help_has_examples(self):
        for words in ([], ["lookup"], ["symbols"], ["check"], ["addr2line"], ["llvm-symbolizer"]):
            done = sanesym(*words, "--help")
            self.assertEqual(done.returncode, 0)
            self.assertIn("Examples:\n  sanesym ", done.stdout)
            self.assertEqual(sanesym("help", *words).stdout, done.stdout)
            self.assertNotRegex(done.stdout, r"\{false\}| ,-")

    def test_trust_without_the_kernel_gets_a_note(self):
        Path("map").write_text("1000 10 f\n")
        self.assertIn("only --kernel", sanesym("lookup", "--trust", "map", "1000").stderr)


if __name__ == "__main__":
    unittest.main()
