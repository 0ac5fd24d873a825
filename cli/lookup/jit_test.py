import json
import os
import struct
import unittest
from pathlib import Path

from cli.testing.jit_support import LINES, Dump, biased
from cli.testing.support import ScratchTest, lookup, names_with_note, rows, sanesym, sh


def place(*words):
    return [(frame["file"], frame["line"]) for frame in lookup(*words)["frames"]]


class JitDumpTest(ScratchTest):
    def test_answers_follow_loads_moves_and_reuse(self):
        for order in "<>":
            dump = Dump(order).load("old", 0x1000, 0x80, 10, LINES).load("new", 0x1020, 0x10, 20)
            dump.move(0, 0x2000, 0x80, 30).save()
            for time, address, name, reason in (
                (9, 0x1000, None, "yet"),
                (10, 0x1020, "old", None),
                (20, 0x1020, "new", None),
                (29, 0x1030, "old", None),
                (30, 0x1030, None, "moved"),
                (30, 0x1020, "new", None),
                (30, 0x2080, None, "ever"),
            ):
                row = lookup("--time", str(time), "dump", address)
                self.assertEqual(row["symbol"], name)
                self.assertIn(reason or "None", str(row["reason"]))
            self.assertEqual(
                sanesym("lookup", "dump", 0x207F).stdout, "0x207f old+0x7f\n  old at /b.js:13\n"
            )
            self.assertEqual(place("--no-lines", "dump", 0x2000), [])
        listed = rows("symbols", "--time", "20", "dump")
        self.assertEqual(
            [(row["symbol"], row["symbol_offset"], row["size"]) for row in listed],
            [("old", "0x0", 0x20), ("new", "0x0", 0x10), ("old", "0x30", 0x50)],
        )
        self.assertIn(
            "moved away at time 30", sanesym("lookup", "--explain", "dump", 0x1000).stdout
        )
        self.assertEqual(os.listdir(), ["dump"])

    def test_bias_is_found_shown_and_overridden(self):
        for machine, bias in ((62, 0), (62, 0x40), (3, 0x34), (3, 0x40), (3, 0)):
            Dump(machine=machine).load("f", 0x1000, 0x80, 1, biased(LINES, bias)).save()
            self.assertEqual(place("dump", 0x1020), [("/a.js", 11)])
            (report,) = rows("check", "dump")
            self.assertEqual(report["line_bias"], hex(bias))
            self.assertEqual(report["bias_evidence"].get("past-end", 0), int(bias != 0))
        Dump().load("f", 0x1000, 0x80, 1, biased(LINES)).save()
        self.assertEqual(place("--line-bias", "0", "dump", 0x107F), [("/a.js", 11)])
        self.assertIn(
            "line bias: none, as given; the evidence shows 0x40",
            sanesym("check", "--line-bias", "0", "dump").stdout,
        )

    def test_late_entries_alone_show_a_bias_only_from_v8_or_in_numbers(self):
        for v8, count, bias in ((False, 1, "0x0"), (True, 1, "0x40"), (False, 4, "0x40")):
            dump = Dump(v8=v8)
            for number in range(count):
                dump.load("f", 0x1000 * number, 0x200, 1, biased(LINES))
            self.assertEqual(rows("check", dump.save())[0]["line_bias"], bias)

    def test_an_entry_at_the_end_of_the_code_shows_no_bias(self):
        lines = [(0x50, 10, b"/a.js"), (0x90, 20, b"/a.js"), (0x100, 30, b"/a.js")]
        self.assertEqual(place(Dump().load("f", 0, 0x100, 1, lines).save(), 0x50), [("/a.js", 10)])

    def test_time_as_perf_prints_it(self):
        Dump().load("old", 0, 1, 10**9).load("new", 0, 1, 1_500_000_001).save()
        for time, name in (("1.5", "old"), ("1.500000001", "new")):
            self.assertEqual(lookup("--time", time, "dump", 0)["symbol"], name)

    def test_a_corrupt_line_record_costs_only_its_lines(self):
        garbage = b"TX\4\0\0\0\0\0\x10I\1\xa9\x8b\xe5\xdc\x90.js"
        for lines in (
            [(0x40, 1, garbage)],
            [(0x40, 1, garbage), (0x50, 2, garbage)],
            [(0x40, 1, b"/a.js"), (0x9000, 2, b"/a.js")],
            [(0, 1, b"/a.js")],
        ):
            dump = (
                Dump().load("f", 0x1000, 0x80, 1, biased(LINES)).load("bad", 0x2000, 0x80, 1, lines)
            )
            dump.load("g", 0x3000, 0x80, 1, biased(LINES)).save()
            row = lookup("dump", 0x2050)
            self.assertEqual((row["symbol"], row["frames"]), ("bad", []))
            self.assertEqual(place("dump", 0x3000), [("/a.js", 10)])
            self.assertEqual(sanesym("check", "dump").returncode, 0)
            strict = sanesym("check", "--strict", "--verbose", "dump")
            self.assertEqual(strict.returncode, 1)
            self.assertIn("corrupt-lines: `bad`", strict.stdout)

    def test_overwritten_file_names_come_back_only_if_the_function_name_agrees(self):
        lines = [(0x40, 5, b"\1\0" * 8 + b"/x.js"), (0x50, 6, b"\0" * 16 + b"/x.js")]
        for script, expected in (
            ("/0123456789abcde/x.js", [("/0123456789abcde/x.js", 6)]),
            ("/0123456789abcde/y.js", []),
            ("/0123456789abcdef/x.js", []),
        ):
            Dump(v8=True).load(f"JS:*f {script}:1:2", 0x1000, 0x80, 1, lines).save()
            self.assertEqual(place("dump", 0x1010), expected)

    def test_node_18_writes_the_overwritten_name_once_and_no_column(self):
        script, first = "/0123456789abcde/x.js", (0x40, 5, b"\1\0" * 8 + b"/x.js")
        for name, second, expected in (
            (script, b"\xff", [(script, 6)]),
            (script, b"y", []),
            (script.replace("x", "y"), b"\xff", []),
        ):
            lines = [first, (0x50, 6, second)]
            Dump(v8=True).load(f"LazyCompile:*f {name}:1", 0x1000, 0x80, 1, lines).save()
            self.assertEqual(place("dump", 0x1010), expected)

    def test_v8_has_no_lines_for_baseline_code(self):
        for name in ("JS:^f /a.js:1:2", "Function:^f /a.js:1:2", "Script:^ /a.js:1:1"):
            for v8, expected in ((True, []), (False, [("/a.js", 10)])):
                Dump(v8=v8).load(name, 0x1000, 0x80, 1, LINES).save()
                self.assertEqual(place("dump", 0x1000), expected)

    def test_baseline_code_tells_the_script_of_inlined_code(self):
        dump = Dump(v8=True)
        for script, name, lines in (
            ("/a.js", "f", [1]),
            ("/b.js", "g", [1, 2, 3]),
            ("/c.js", "h", [3]),
        ):
            entries = [(0, line, script.encode()) for line in lines]
            dump.load(f"JS:^{name} {script}:1:1", 0x9000, 0x80, 1, entries)
        entries = [(line - 1, line, b"/a.js") for line in (1, 2, 3, 4)]
        dump.load("JS:*f /a.js:1:1", 0x1000, 0x80, 1, entries).save()
        found = [place("dump", 0x1000 + offset) for offset in range(4)]
        self.assertEqual(found, [[("/a.js", 1)], [("/b.js", 2)], [], []])

    def test_a_cut_load_still_ends_the_code_under_it(self):
        Path("dump").write_bytes(Dump().load("old", 0, 0x20, 1).load("new", 0, 0x10, 2).data[:-1])
        self.assertEqual(names_with_note("truncated", "dump", 0, 0x10), [None, "old"])

    def test_only_v8_has_columns(self):
        for v8, column in ((True, 9), (False, None)):
            Dump(v8=v8).load("f", 0x1000, 0x80, 1, LINES).save()
            self.assertEqual(lookup("dump", 0x1000)["frames"][0]["column"], column)

    def test_a_cut_dump_gives_its_whole_records_and_one_note(self):
        whole = Dump().load("f", 0x1000, 0x10).load("g", 0x2000, 0x10).data
        first = len(Dump().load("f", 0x1000, 0x10).data)
        for data in (whole[:-1], whole[: first + 5], whole[:first] + bytes(4096)):
            Path("dump").write_bytes(data)
            for words in (
                ["lookup", "dump", 0x1000],
                ["symbols", "dump"],
                ["jit2elf", "dump", "-o", "out"],
            ):
                done = sanesym(*words)
                self.assertEqual(done.returncode, 0)
                self.assertRegex(done.stderr, rf"\Asanesym: dump: note: truncated.* {first}\n\Z")
            self.assertEqual(os.listdir("out"), ["jitted-77-0.so"])
            (report,) = rows("check", "dump")
            self.assertEqual((report["symbols"], report["truncated"]), (1, True))

    def test_damaged_records_name_nothing(self):
        too_large = struct.pack("<2I4Q", 77, 78, 0, 0x2000, 1 << 40, 1) + b"huge\0"
        for damage in (
            lambda dump: dump.record(0, 2, too_large),
            lambda dump: dump.load("wraps", 2**64 - 1, 2),
            lambda dump: dump.load("hidden", 0x2000, 0x10).move(99, 0x2000, 0x10, 2**64 - 1),
            lambda dump: dump.record(1, 2, b"short"),
            lambda dump: setattr(dump, "data", dump.data + struct.pack("<IIQ", 0, 8, 5)),
        ):
            dump = Dump().load("f", 0x1000, 0x10)
            damage(dump)
            done = sanesym("symbols", dump.save())
            self.assertEqual((done.returncode, done.stdout.split()[2:]), (0, ["f"]))
            self.assertEqual(done.stderr.count("\n"), 1)
            self.assertEqual(sanesym("check", "dump").returncode, 1)

    def test_older_code_does_not_show_through_damaged_records(self):
        lacks_code = struct.pack("<2I4Q", 77, 78, 0, 0x1080, 0x10, 2) + b"new\0"
        for damage in (
            lambda dump: dump.record(0, 2, lacks_code),
            lambda dump: dump.move(1, 0x1000, 0x90, 2),
        ):
            damage(dump := Dump().load("old", 0x1000, 0x100).load("small", 0x2000, 0x10))
            answers = sanesym("lookup", dump.save(), 0x1080, 0x1090).stdout
            self.assertRegex(answers, r"^0x1080 \?\?.*\n0x1090 old\+0x90\n$")

    def test_unknown_records_and_a_longer_header_are_skipped(self):
        dump = Dump()
        dump.data = dump.data[:8] + struct.pack("<I", 48) + dump.data[12:] + bytes(8)
        dump.record(99, 1, b"abc").record(3, 1, b"").load("f", 0x1000, 1).save()
        self.assertEqual(lookup("dump", 0x1000)["symbol"], "f")

    def test_garbage_flags_say_nothing_of_the_clock(self):
        dump = Dump().load("f", 0x1000, 1)
        clean = sanesym("check", dump.save()).stdout
        for flags, is_garbage in ((0x7FFD12345670, True), (0x7FFD12345671, True), (1, False)):
            dump.data = dump.data[:32] + dump.pack("Q", flags) + dump.data[40:]
            self.assertEqual(lookup(dump.save(), 0x1000)["symbol"], "f")
            self.assertEqual(sanesym("check", "dump").stdout == clean, is_garbage)

    def test_line_records_wait_only_for_the_loads_of_their_module(self):
        dump = Dump()
        for address, line in ((0x1000, 10), (0x2000, 20), (0x2000, 20), (0x4000, 40)):
            dump.record(2, 1, dump.pack("3Q2I", address, 1, address, line, 0) + b"m.c\0")
        dump.load("bare", 0x3000, 8).load("one", 0x1000, 8).load("two", 0x2000, 8)
        dump.load("alias", 0x2000, 8).load("reused", 0x1000, 8, 2)
        dump.load("next", 0x5000, 8, 3, [(0, 50, b"n.c")]).load("late", 0x4000, 8, 4).save()
        self.assertEqual(place("--time", "1", "dump", 0x1000), [("m.c", 10)])
        found = [place("dump", address) for address in range(0x1000, 0x6000, 0x1000)]
        self.assertEqual(found, [[], [("m.c", 20)], [], [], [("n.c", 50)]])

    def test_llvms_orc(self):
        source = "int one(int x) {\n return x + 1; }\nint main(void) {\n return one(-1); }\n"
        Path("a.c").write_text(source)
        sh("clang-19 -g -fPIC -c a.c && JITDUMPDIR=$PWD llvm-jitlink-19 --perf-support a.o")
        (dump,) = map(str, Path(".debug").rglob("jit-*.dump"))
        lines = {
            row["symbol"]: [place(dump, row[end])[0][1] for end in ("address", "last")]
            for row in rows("symbols", dump)
        }
        self.assertEqual(lines, {"one": [1, 2], "main": [3, 4]})

    def test_a_header_that_cannot_be_understood_is_an_error(self):
        for offset, value, cause in ((4, 9, "version 9"), (8, 12, "12 bytes")):
            data = bytearray(Dump().data)
            data[offset] = value
            Path("dump").write_bytes(data)
            done = sanesym("lookup", "dump", 0)
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr)
        self.assertIn("--offset", sanesym("lookup", "--offset", Dump().save(), 0).stderr)

    def test_names_are_demangled_and_stay_text(self):
        Dump().load("_Z1fv", 0, 1).load('a\x1b\n"', 1, 1, 1, [(0, 1, b"\x1b")]).load(
            "", 2, 1
        ).save()
        answers = rows("lookup", "dump", 0, 1, 2)
        self.assertEqual([row["symbol"] for row in answers], ["f()", 'a\x1b\n"', None])
        self.assertIn("no name", answers[2]["reason"])
        for words in (["lookup", "--explain", "dump", 1], ["symbols", "dump"]):
            self.assertNotIn("\x1b", sanesym(*words).stdout)


class PerfMapTest(ScratchTest):
    def test_spellings(self):
        Path("map").write_bytes(
            b"1000 10 a b\n0x2000 0x10 RegExp:x\ny\n\n3000\t10  c\r\n4000 0 d\n"
        )
        self.assertEqual(
            [(row["address"], row["symbol"]) for row in rows("symbols", "map")],
            [("0x1000", "a b"), ("0x2000", "RegExp:x\ny"), ("0x3000", "c")],
        )

    def test_an_empty_map_is_known_by_its_name(self):
        for text in ("", "\ufeff\r\n"):
            for name in ("perf-12.map", "other.map"):
                Path(name).write_text(text)
            self.assertIn("no line of the perf map", lookup("perf-12.map", 0x1000)["reason"])
            self.assertEqual(sanesym("lookup", "other.map", 0x1000).returncode, 1)

    def test_text_as_people_save_it(self):
        Path("plain").write_text(plain := "7f001000 10 a b\n7f002000 10 c\n")
        for saved in (
            "\ufeff" + plain,
            "\n$ cat /tmp/perf-1.map\n\n" + plain,
            plain.replace("\n", " \t\r\r\n  \n"),
            plain.replace("7f", "0X7F"),
            plain.replace("\n", "\n# a comment\n"),
        ):
            Path("saved").write_text(saved, encoding="utf-8")
            self.assertEqual(rows("symbols", "saved"), rows("symbols", "plain"), saved)

    def test_overlapping_names_are_ambiguous(self):
        Path("map").write_text("1000 20 old\n1010 20 new\n2000 10 same\n2000 20 same\n")
        answers = rows("lookup", "map", 0x100F, 0x1010, 0x1020, 0x2008, 0x2020)
        self.assertEqual([row["symbol"] for row in answers], ["old", None, "new", "same", None])
        self.assertIn("ambiguous", answers[1]["reason"])
        self.assertEqual(answers[1]["candidates"], ["new", "old"])
        self.assertRegex(
            sanesym("lookup", "map", 0x1010).stdout,
            "ambiguous.*\n  candidate new\n  candidate old\n",
        )
        self.assertIn("(ambiguous) | new | old\n", sanesym("symbols", "map").stdout)
        self.assertEqual(rows("check", "map")[0]["overlaps"], 1)
        self.assertEqual(sanesym("check", "--strict", "map").returncode, 1)

    def test_a_cut_last_line_gives_no_half_name_and_no_older_one(self):
        Path("map").write_text("1000 10 old\n1008 10 receive_pa")
        found = names_with_note("truncated", "map", 0x1000, 0x1008, 0x1010)
        self.assertEqual(found, ["old", None, None])

    def test_text_after_the_map_joins_only_a_name_that_v8_left_unfinished(self):
        Path("map").write_text("1000 10 f\nuser@host:~$ exit\n")
        self.assertEqual(names_with_note("not entries", "map", 0x1000), ["f"])
        Path("map").write_text("1000 10 JS:*f\ng /a.js:1:2\n")
        self.assertEqual(lookup("map", 0x1000)["symbol"], "JS:*f\ng /a.js:1:2")

    def test_damaged_and_cut_lines_do_not_join_a_name(self):
        for rest, status in (("7f001000 zz g\n", 1), ("ffffffffffffffff 2 g\n", 1), ("7f", 0)):
            Path("map").write_text("1000 10 f\n" + rest)
            done = sanesym("lookup", "--json", "map", 0x1000)
            self.assertEqual((done.returncode, json.loads(done.stdout)["symbol"]), (0, "f"))
            self.assertEqual(done.stderr.count("\n"), 1)
            self.assertEqual(sanesym("check", "map").returncode, status)


class JitElfTest(ScratchTest):
    def test_files_of_old_perf_resolve(self):
        """They have no program header, and their code and line rows start at 0x40."""
        Path("a.s").write_text(
            '.file 1 "/a.js"\n.type f,@function\nf: .loc 1 7\nnop\n.loc 1 8\nnop\n.size f,2\n'
        )
        sh("gcc -nostdlib -shared -Wl,-Ttext=0x40,--build-id=none,-N a.s -o old.so")
        data = bytearray(Path("old.so").read_bytes())
        data[32:40], data[56:58] = bytes(8), bytes(2)
        Path("old.so").write_bytes(data)
        offset = lookup("old.so", 0x41)["file_offset"]
        self.assertEqual(lookup("--offset", "old.so", offset)["symbol"], "f")
        self.assertEqual(place("old.so", 0x41), [("/a.js", 8)])


if __name__ == "__main__":
    unittest.main()
