"""The rules of docs/jit.md as tables: each row is a small jitdump or perf map, and its meaning."""

import itertools
import json
import unittest
from pathlib import Path

from cli.testing.jit_support import Dump
from cli.testing.support import ScratchTest, sanesym

MAX_NAME = 1 << 20
MAX_FILE_NAME = 16 << 10
VOTES = ("past-end", "below-bias", "fit-both")


def objects(command, *words):
    """Whatever notes and status the input earns."""
    return [json.loads(line) for line in sanesym(command, "--json", *words).stdout.splitlines()]


def check(file):
    (report,) = objects("check", file)
    return report


def places(dump, *addresses):
    frames = [row["frames"] for row in objects("lookup", dump.save(), *addresses)]
    return [(found[0]["file"], found[0]["line"]) if found else None for found in frames]


def add_lines(dump, address, lines, padding=b""):
    """A line record with no load of its own."""
    entries = [dump.pack("QII", address + at, line, 9) + file + b"\0" for at, line, file in lines]
    return dump.record(2, 1, dump.pack("QQ", address, len(lines)) + b"".join(entries) + padding)


class RecordsTest(ScratchTest):
    def test_check_counts_what_became_of_each_record(self):
        steps = {
            "load": lambda dump: dump.load("f", 0x1000, 8),
            "lines": lambda dump: add_lines(dump, 0x1000, [(0, 1, b"a")]),
            "other-lines": lambda dump: add_lines(dump, 0x1000, [(0, 2, b"a")]),
            "far-lines": lambda dump: add_lines(dump, 0x2000, [(0, 1, b"a")]),
            "short-lines": lambda dump: dump.record(2, 1, bytes(15)),
            "only-garbage": lambda dump: add_lines(dump, 0x1000, [], b"x" * 40),
            "move": lambda dump: dump.move(0, 0x2000, 8, 2),
            "empty-move": lambda dump: dump.move(0, 0x2000, 0, 2),
            "wrapping-move": lambda dump: dump.move(0, 2**64 - 7, 8, 2),
            "close": lambda dump: dump.record(3, 1, b""),
            "unknown": lambda dump: dump.record(5, 1, b""),
        }
        for v8, records, counts in (
            (False, "load close", {}),
            (False, "load unknown", {"unknown-records": 1}),
            (False, "load move empty-move", {"moves": 2}),
            (False, "load wrapping-move", {}),
            (False, "lines load", {"line-records": 1}),
            (False, "lines lines load", {"line-records": 2, "orphaned-lines": 1}),
            (False, "lines lines other-lines load", {"line-records": 3, "orphaned-lines": 2}),
            (False, "lines other-lines load load", {"line-records": 2, "orphaned-lines": 1}),
            (False, "lines far-lines load", {"line-records": 2, "orphaned-lines": 1}),
            (True, "lines far-lines load", {"line-records": 2, "orphaned-lines": 2}),
            # The writer may be about to add its load.
            (False, "load lines", {"line-records": 1}),
            (False, "short-lines load", {"line-records": 1, "corrupt-lines": 1}),
            (True, "only-garbage load", {"line-records": 1, "corrupt-lines": 1}),
        ):
            dump = Dump(v8=v8)
            for record in records.split():
                steps[record](dump)
            report = check(dump.save())
            self.assertEqual(report["counts"], {"loads": dump.loads, **counts}, records)
            self.assertEqual(report["damaged"], "wrapping" in records, records)

    def test_only_zeros_or_the_end_of_the_file_are_a_cut(self):
        whole = Dump().data
        for data, is_cut, is_damaged in (
            (whole[:39], True, False),
            (whole + Dump().pack("IIQ", 0, 0, 0), True, False),
            (whole + Dump().pack("IIQ", 1, 0, 0), False, True),
            (whole + Dump().pack("IIQ", 0, 15, 0), False, True),
            (whole + Dump().pack("IIQ", 0, 0, 1), False, True),
            (whole[:4] + b"\2" + whole[5:], False, False),
        ):
            Path("dump").write_bytes(data)
            report = check("dump")
            self.assertEqual((report["truncated"], report["damaged"]), (is_cut, is_damaged), data)

    def test_code_is_only_where_it_was_moved_last_and_keeps_its_size(self):
        dump = Dump().load("f", 0x1000, 0x10).move(0, 0x2000, 0x10, 2).move(0, 0x3000, 0x20, 3)
        found = objects("lookup", "--explain", dump.save(), 0x1000, 0x2000, 0x300F, 0x3010)
        self.assertEqual([row["symbol"] for row in found], [None, None, "f", None])
        self.assertIn("0x3000-0x300f: `f`", "\n".join(found[2]["explanation"]))

    def test_limits_of_names(self):
        for excess in (0, 1):
            name, file = "n" * (MAX_NAME + excess), "/" * (MAX_FILE_NAME + excess)
            Path("map").write_text(f"1000 10 f\n2000 10 {name}\n")
            dump = Dump().load("f", 0x1000, 8, 1, [(0, 1, file.encode())]).load(name, 0x2000, 8)
            for report in (check("map"), check(dump.save())):
                self.assertEqual((report["symbols"], report["damaged"]), (2 - excess, excess == 1))
            self.assertEqual(places(dump, 0x1000) == [(file, 1)], excess == 0)

    def test_code_that_looks_like_the_mark_of_another_format(self):
        for order in "<>":
            dump = Dump(order).load("f", 0x1000, 0x200)
            Path("dump").write_bytes(dump.data[:0x202] + b"HdrS" + dump.data[0x206:])
            self.assertEqual(check("dump")["symbols"], 1)


class LinesTest(ScratchTest):
    def test_the_vote_on_the_bias(self):
        # The lowest and highest entry of a record, for 0x100 bytes of code.
        below, neither, at_bias, both = (0x3F, 0x100), (0, 0x101), (0x40, 0x100), (0x41, 0x100)
        past, furthest, corrupt = (0x41, 0x101), (0x41, 0x140), (0x41, 0x141)
        for v8, spreads, bias, (past_end, below_bias, fit_both) in (
            (False, [furthest, neither], 0x40, (1, 0, 0)),
            (False, [corrupt], 0, (0, 0, 0)),
            (False, [past, below], 0, (1, 1, 0)),
            (True, [below] + [both] * 4, 0, (0, 1, 4)),
            (True, [below] + [both] * 5, 0x40, (0, 1, 5)),
            (False, [below] + [at_bias] * 7, 0, (0, 1, 7)),
            (False, [below] + [at_bias] * 8, 0x40, (0, 1, 8)),
            (False, [at_bias] * 4 + [both] * 4, 0, (0, 0, 8)),
            (False, [at_bias] * 4 + [both] * 3, 0x40, (0, 0, 7)),
        ):
            dump = Dump(v8=v8)
            for spread in spreads:
                dump.load("f", 0x1000, 0x100, 1, [(offset, 1, b"a") for offset in spread])
            report = check(dump.save())
            votes = [report["bias_evidence"].get(key, 0) for key in VOTES]
            self.assertEqual(votes, [past_end, below_bias, fit_both], spreads)
            self.assertEqual(report["line_bias"], hex(bias), spreads)

    def test_a_32_bit_v8_has_its_own_bias_where_both_fit(self):
        dump = Dump(machine=3, v8=True).load("f", 0x1000, 0x100, 1, [(0x50, 1, b"a")])
        self.assertEqual(check(dump.save())["line_bias"], "0x34")

    def test_entries_may_come_in_any_order_and_the_last_at_an_address_counts(self):
        lines = [(4, 1, b"a"), (0, 2, b"a"), (4, 3, b"a"), (2, 4, b"a")]
        dump = Dump().load("f", 0, 8, 1, lines)
        self.assertEqual(places(dump, 0, 2, 4), [("a", 2), ("a", 4), ("a", 3)])

    def test_overwritten_names_of_any_length_come_back_unless_more_than_padding_follows(self):
        dump, expected = Dump(v8=True), {}
        cases = itertools.product((1, 15, 16, 17, 40), (0, 7, 8), (True, False))
        for number, (length, padding, is_repeated) in enumerate(cases, 1):
            address, script = number << 12, "s" * length
            name = (b"\0" + b"\1" * 15 + script[16:].encode())[:length]
            lines = [(0, 1, name)] + [(4, 2, name if is_repeated else b"\xff")] * 2
            add_lines(dump, address, lines, bytes(padding)).load(f"JS:*f {script}:1:1", address, 8)
            expected[address + 4] = (script, 2) if padding < 8 else None
        self.assertEqual(places(dump, *expected), list(expected.values()))
        counts = check("dump")["counts"]
        self.assertEqual((counts["restored-lines"], counts["corrupt-lines"]), (20, 10))

    def test_code_that_follows_the_bytecode_says_why_it_has_no_lines(self):
        for name in ("JS:^f a:1:1", "JS:~f a:1:1"):
            Dump(v8=True).load(name, 0, 8, 1, [(0, 1, b"a")]).save()
            self.assertIn(
                "only those of the bytecode", sanesym("lookup", "--explain", "dump", 0).stdout
            )

    def test_the_start_of_an_inlined_function_tells_its_script_unless_v8_names_several(self):
        for second_script, expected in ((b"a", ("b", 7)), (b"c", ("c", 7))):
            dump = Dump(v8=True).load("JS:^f a:1:9", 0x100, 8, 1, [(0, 2, b"a")])
            dump.load("JS:^g b:7:9", 0x200, 8, 1, [(0, 8, b"b")])
            dump.load("JS:*f a:1:9", 0, 8, 1, [(0, 1, b"a"), (4, 7, second_script)])
            self.assertEqual(places(dump, 0, 4), [("a", 1), expected])


class PerfMapTest(ScratchTest):
    def test_which_text_continues_a_name(self):
        following = "2000 10 g\n"
        for text, name, damaged_lines in (
            # An address has four or more hexadecimal digits, and one is no letter.
            (f"f\nface it\n{following}", "f\nface it", 0),
            (f"f\n123 go\n{following}", "f\n123 go", 0),
            (f"f\n123g go\n{following}", "f\n123g go", 0),
            (f"f\n1234 go\n{following}", "f", 1),
            (f"f\n1234 go\nmore\n{following}", "f", 2),
            (f"f\n// comment\n{following}", "f", 0),
            (f"f\n# comment\nmore\n{following}", "f", 1),
            ("JS:+f\nmore\n", "JS:+f\nmore", 0),
            ("JS:f*\nmore\n", "JS:f*", 1),
            ("Py:*f\nmore\n", "Py:*f", 1),
            ("JS:*f a.js:1:2\nmore\n", "JS:*f a.js:1:2", 1),
            ("RegExp:a\nb\ncut", None, 0),
            ("RegExp:a\n# cut", "RegExp:a", 0),
            ("RegExp:a\n# comment\ncut", "RegExp:a", 0),
        ):
            Path("map").write_text("1000 10 " + text)
            self.assertEqual(objects("lookup", "map", 0x1000)[0]["symbol"], name, text)
            damage = [f"{damaged_lines} lines are not entries"] if damaged_lines else []
            self.assertEqual(check("map")["damage"], damage, text)

    def test_a_title_must_be_followed_by_a_whole_entry(self):
        for second, is_map in (("1000 10 f", True), ("1000 zz f", False), ("a b c", False)):
            Path("map").write_text(f"title\n{second}\n")
            done = sanesym("lookup", "map", 0)
            self.assertEqual("not an ELF file" not in done.stderr, is_map, done.stderr)

    def test_a_repeated_line_is_not_ambiguous(self):
        for start in (0x1000, 2**64 - 0x10):
            Path("map").write_text(f"{start:x} 10 f\n" * 2)
            self.assertEqual([row["symbol"] for row in objects("symbols", "map")], ["f"])


if __name__ == "__main__":
    unittest.main()
