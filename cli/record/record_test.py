import os
import re
import unittest
from pathlib import Path

from cli.testing.faults import PAGES
from cli.testing.report_support import ReportTest
from cli.testing.support import SANESYM, sanesym, sh

PROGRAM = f"""\
volatile char pages[{PAGES} + 1][1 << 16];
__attribute__((noipa)) void touch(void) {{ for (int i = 1; i <= {PAGES}; i++) pages[i][0] = 1; }}
int main(void) {{ touch(); return 7; }}
"""

DEEP = """\
volatile char pages[2][1 << 16];
__attribute__((noipa)) void touch(void) { pages[1][0] = 1; }
__attribute__((noipa)) int deep(int n) {
  volatile char room[500] = {0};
  n ? deep(n - 1) : touch();
  return room[0];
}
int main(void) { return deep(20); }
"""

# It can do all that is listed in $CAN, and notes how it was called.
MOCK_PERF = """\
#!/bin/sh
if [ "$2" = -h ]; then echo "$CAN" >&2; exit 129; fi
printf '%s\\n' "$@" > called
exit 3
"""


class WithMockPerf(ReportTest):
    def setUp(self):
        super().setUp()
        Path("bin").mkdir()
        Path("bin/perf").write_text(MOCK_PERF)
        Path("bin/perf").chmod(0o755)
        self.addCleanup(os.environ.update, PATH=os.environ["PATH"])
        os.environ.update(PATH=str(Path("bin").resolve()), CAN="--compression-level")

    def added(self, *words):
        done = sanesym("record", *words)
        self.assertEqual(done.returncode, 3, done.stderr)
        self.summary = done.stderr
        called = Path("called").read_text().splitlines()
        self.assertEqual((called[0], called[-len(words) :]), ("record", list(words)))
        return " ".join(called[1 : -len(words)])

    def test_the_commands_own_options_are_not_perfs(self):
        for front in ([], ["--"], ["--output", "x"], ["-so", "x"]):
            added = self.added(*front, "make", "-g", "-k", "-F", "--help", "it's here")
            self.assertRegex(added, r"-F 999 --call-graph dwarf,16384 -k monotonic -z$")
            self.assertIn(" -z " + " ".join([*front, "make"]), self.summary)
            self.assertIn("--help 'it'", self.summary)

    def test_options_replace_the_defaults_that_they_contradict(self):
        self.assertEqual(self.added("-gz3", "-efaults", "--clockid=raw", "true"), "-o perf.data")
        self.assertEqual(
            self.added("-ox", "-e", "-g", "-k1", "-p", "1"), "--call-graph dwarf,16384 -z"
        )
        self.assertNotIn("-F", self.added("--count", "5", "true"))

    def test_nothing_is_asked_that_perf_cannot_do(self):
        os.environ["CAN"] = ""
        self.assertTrue(self.added("true").endswith("-k monotonic"))

    def test_missing_perf_and_missing_command(self):
        Path("bin/perf").unlink()
        done = sanesym("record", "true")
        self.assertEqual(done.returncode, 1)
        self.assertIn("install linux-perf", done.stderr)
        self.assertEqual(sanesym("record", "-F", "99", "--").returncode, 2)


class WithPerf(ReportTest):
    def test_whole_stacks_outlast_a_rebuild(self):
        self.require_perf()
        Path("a.c").write_text(PROGRAM)
        sh("gcc -O2 a.c -o a")
        flags = "-e page-faults:u -c 1 --no-bpf-event --call-graph dwarf,1024 -o out"
        done = sanesym("record", *flags.split(), "--", "./a")
        self.assertEqual(done.returncode, 7, done.stderr)
        Path("a.c").write_text(PROGRAM.replace("touch", "other"))
        sh("gcc -O1 a.c -o a")
        stacks = {s: n for s, n in self.stacks("-i", "out").items() if s[-1] == "touch"}
        self.assertEqual([(stack[1], stack[-2]) for stack in stacks], [("_start", "main")])

    def test_a_command_that_cannot_start_leaves_the_last_recording(self):
        self.require_perf()
        words = ["record", "-e", "page-faults:u", "--no-bpf-event", "-N", "--"]
        self.assertNotEqual(sanesym(*words, "./missing").returncode, 0)
        self.assertEqual(list(Path().glob("perf.data*")), [])
        self.assertEqual(sanesym(*words, "/bin/false").returncode, 1)
        recording = Path("perf.data").read_bytes()
        self.assertNotEqual(sanesym(*words, "./missing").returncode, 0)
        self.assertEqual(Path("perf.data").read_bytes(), recording)

    def test_the_size_that_the_summary_gives_is_enough(self):
        self.require_perf()
        Path("a.c").write_text(DEEP)
        sh("gcc -O2 a.c -o a")

        def roots(size):
            flags = f"-q -e page-faults:u -c 1 -m 4M --no-bpf-event --call-graph dwarf,{size}"
            sh(f"{SANESYM} record {flags} -o - ./a > piped")
            return {stack[1] for stack in self.stacks("-i", "piped") if stack[-1] == "touch"}

        self.assertEqual(roots(1024), {"[truncated]"})
        (size,) = re.findall(r"dwarf,(\d+) would have been enough", self.summary)
        self.assertEqual(roots(size), {"_start"})


if __name__ == "__main__":
    unittest.main()
