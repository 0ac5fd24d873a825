import json
import unittest

from cli.tests.support import ScratchTest, assemble, compile_c, lookup, rows, sanesym

NESTED = """
.type outer,@function; .type inner,@function; .type other_name,@function
outer: other_name: .skip 16
inner: .skip 16
.size inner,16
.skip 16
.size outer,48; .size other_name,48
"""


class SymbolsTest(ScratchTest):
    def test_one_row_for_each_range(self):
        assemble(NESTED)
        self.assertIn(
            "0x0000000000010000-0x000000000001000f function outer = other_name\n"
            "0x0000000000010010-0x000000000001001f function inner\n"
            "0x0000000000010020-0x000000000001002f function outer+0x20\n",
            sanesym("symbols", "a").stdout,
        )
        table = [
            (row["address"], row["size"], row["symbol"])
            for row in rows("symbols", "a")
            if row["type"] == "function"
        ]
        self.assertEqual(
            table, [("0x10000", 16, "outer"), ("0x10010", 16, "inner"), ("0x10020", 16, "outer")]
        )
        self.assertEqual(lookup("a", 0x1002F)["aliases"], ["other_name"])


class CheckTest(ScratchTest):
    def test_an_ordinary_program_passes(self):
        compile_c()
        (report,) = rows("check", "--strict", "a")
        self.assertEqual((report["damaged"], report["overlaps"]), (False, 0))
        self.assertEqual(sum(report["counts"].values()), report["symbols"])

    def test_overlaps_fail_only_when_strict(self):
        assemble(NESTED)
        self.assertEqual(sanesym("check", "a").returncode, 0)
        done = sanesym("check", "--strict", "--verbose", "a")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"\n +1 repaired split ")
        self.assertRegex(done.stdout, r"split: `outer`.*`inner`")
        repair = next(row for row in rows("check", "--verbose", "a") if row.get("kind") == "split")
        self.assertEqual((repair["symbol"], repair["other"]), ("outer", "inner"))

    def test_damage_fails_but_costs_only_the_size(self):
        base = assemble(".type f,@function\nf: .skip 16\n.size f,0x100000")
        done = sanesym("check", "--json", "a")
        self.assertEqual(done.returncode, 1)
        self.assertEqual(json.loads(done.stdout)["counts"]["size-past-section"], 1)
        self.assertEqual(
            [row["symbol"] for row in rows("lookup", "a", base + 15, base + 16)], ["f", None]
        )

    def test_later_files_are_checked_after_a_bad_one(self):
        compile_c()
        done = sanesym("check", "missing", "a")
        self.assertEqual(done.returncode, 1)
        self.assertIn("no damage", done.stdout)


if __name__ == "__main__":
    unittest.main()
