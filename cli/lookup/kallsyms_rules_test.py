"""The rules for lists of symbols in docs/processes.md, as tables."""

import json
import unittest
from pathlib import Path

from cli.testing.support import ScratchTest, sanesym

BASE = 0xC0000000
MIB = 1 << 20


def objects(command, text, *offsets):
    Path("list").write_text(text)
    done = sanesym(command, "--json", "list", *(BASE + offset for offset in offsets))
    return [json.loads(line) for line in done.stdout.splitlines()]


def names(text, *offsets):
    return [row["symbol"] for row in objects("lookup", text, *offsets)]


def listed(*symbols):
    """Each is an offset from BASE, and the rest of its line."""
    return "".join(f"{BASE + offset:x} {rest}\n" for offset, rest in symbols)


class LinesTest(ScratchTest):
    def test_what_a_line_between_two_symbols_means(self):
        # The names just before and at the line's address. None before it: a symbol may be lost.
        for line, expected, is_damaged in (
            ("c0000010 T f(int) [clone .cold]", ["a", "f(int) [clone .cold]"], False),
            ("c0000010 T vtable for Shape", ["a", "vtable for Shape"], False),
            ("c0000010 T f [a b]", [None, None], True),
            ("c0000010 T f [m", [None, None], True),
            ("c0000010 T f m]", [None, None], True),
            ("0xc0000010 T f", ["a", "f"], False),
            ("c0000010 00000004 T f", ["a", "f"], False),
            ("0xc0000010 00000004 T f", [None, None], True),
            ("c000001 T f", [None, None], True),
            ("c0000010 T " + "n" * MIB, ["a", "n" * MIB], False),
            ("c0000010 T " + "n" * (MIB + 1), [None, None], True),
            *((f"         {kind} undefined", ["a", "a"], False) for kind in "Uwv"),
            *((f"c0000010 {kind} nowhere", ["a", "a"], False) for kind in "UAaCNn"),
            ("???????? T f", [None, None], True),
            ("c0000010", [None, None], True),
            ("press q", ["a", "a"], True),
            ("$ cat list", ["a", "a"], True),
            ("# a comment", ["a", "a"], True),
        ):
            text = f"c0000000 T a\n{line}\nc0000020 t b\n"
            self.assertEqual(names(text, 0xF, 0x10), expected, line[:40])
            self.assertEqual(objects("check", text)[0]["damaged"], is_damaged, line[:40])

    def test_what_tells_a_list_of_variables_from_a_perf_map(self):
        for text, is_list in (
            ("c0000000 D a\n", False),
            ("c0000000 R a\n", True),
            ("c0000000 00000008 D a\n", True),
            ("ffffffffc0000000 D a\n", True),
            ("00c00000 D a\n", True),
            # One symbol at 0 is no sign of kptr_restrict.
            ("00000000 T a\n", True),
        ):
            (report,) = objects("check", text)
            self.assertEqual(report.get("architecture") == "kallsyms", is_list, text)

    def test_a_last_line_is_whole_with_half_of_a_crlf(self):
        self.assertEqual(names("c0000000 T a\r\nc0000010 t b\r", 0x10), ["b"])

    def test_a_cut_line_ends_the_symbol_below_its_address(self):
        text = listed((0, "T a"), (0x20, "t c"), (0x30, "t d"), (0x10, "T b")).strip()
        self.assertEqual(names(text, 0xF, 0x10, 0x21), ["a", None, "c"])

    def test_the_linkers_markers_have_no_type(self):
        markers = ["T _stext", "T __init_begin", "T __irq_text_start", "T __x86_thunk_end"]
        markers += [f"D __x_{end}" for end in ("end", "start", "begin")]
        markers += [f"D __{start}_x" for start in ("start", "stop", "end")]
        markers += ["D _sdata", "D _edata"]
        types = dict.fromkeys(markers, "untyped")
        types |= {"t __stop_tty": "function", "t text_end": "function", "D queue_end": "object"}
        text = listed(*((16 * number, rest) for number, rest in enumerate(types)))
        found = {row["symbol"]: row["type"] for row in objects("symbols", text)}
        self.assertEqual(found, {rest[2:]: kind for rest, kind in types.items()})

    def test_a_dot_is_dropped_once_however_many_descriptors_have_the_name(self):
        self.assertEqual(names(listed((0, "T .open"), (16, "d open"), (32, "d open")), 0), ["open"])


class ExtentsTest(ScratchTest):
    def test_how_far_a_symbol_reaches_for_the_next(self):
        for kind, module, reach in (
            ("t", "", MIB),
            ("r", "", 64 * MIB),
            ("t", "[m]", MIB),
            ("r", "[m]", MIB),
            ("t", "[bpf]", 4096),
            ("t", "[__builtin__ftrace]", 4096),
        ):
            for distance, name in ((reach, "a"), (reach + 1, None)):
                text = listed((0, f"{kind} a\t{module}"), (distance, f"{kind} b\t{module}"))
                self.assertEqual(names(text, distance - 1), [name], text)

    def test_code_without_symbols_follows_init_and_fini(self):
        for name in ("_init", "_fini"):
            self.assertEqual(names(listed((0, f"T {name}"), (16, "t b")), 0, 1), [name, None])

    def test_each_byte_belongs_to_the_module_of_its_symbol(self):
        text = listed((0, "00000100 T a"), (0x10, "t b\t[m]"))
        found = objects("lookup", text, 0xF, 0x10, 0xFFF, 0x1000)
        self.assertEqual([row.get("dso") == "[m]" for row in found], [False, True, True, False])

    def test_a_module_without_symbols_still_ends_those_below_it(self):
        Path("modules").write_text(f"silent 4096 0 - Live {BASE + 0x2000:#x}\n")
        text = listed((0, "t a\t[m]"), (0x4000, "t b\t[m]"))
        self.assertEqual(names(text, 0xFFF, 0x2000), ["a", None])

    def test_which_lines_of_proc_modules_are_used(self):
        Path("list").write_text(listed((0, "T a")))
        for line, is_used in (
            ("m 4096 0 - Live 0xffffffffc0000000", True),
            ("m 4096 0 - Live 0xffffffffc000000", False),
            ("m 4096 0 - Live 0xc0000000\n", True),
            ("m 4096 0 - Live 0xfffffffffffff000\n", True),
            ("m 4097 0 - Live 0xfffffffffffff000\n", False),
        ):
            Path("modules").write_text(line)
            self.assertEqual(sanesym("lookup", "list", 0).stderr == "", is_used, line)


if __name__ == "__main__":
    unittest.main()
