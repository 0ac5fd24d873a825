"""`sanesym verify` on itself, on real tools, and on mock tools whose faults are known."""

import contextlib
import json
import os
import pty
import select
import shutil
import signal
import subprocess
import unittest
from pathlib import Path
from unittest import mock

from cli.testing.support import SANESYM, ScratchTest, rows, sanesym, sh

MANUAL = Path("docs/verify.md").resolve()

# Turns the answers of sanesym into the line protocol, so that a mock can spoil a right one.
HONEST = f"""
read -r kind first
case $kind in offset | line) echo -; while read -r _; do echo -; done; exit ;; esac
answers() {{
  {{ echo "$first"; cut -d' ' -f2; }} | {SANESYM} lookup --no-lines "$1" | cut -d' ' -f2
}}
"""


def program(name, body, version="echo mock 1.2"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\nif [ "$1" = --version ]; then {version}; exit; fi\n{body}\n')
    path.chmod(0o755)
    return f"./{name}"


def verify(*words, images=0, timeout=600):
    """The exit status, and the only row."""
    done = sanesym("verify", "--json", "--images", str(images), "--timeout", str(timeout), *words)
    (row,) = map(json.loads, done.stdout.splitlines())
    return done.returncode, row


def kinds(row):
    return [" ".join([finding["fault"], *finding["tags"]]) for finding in row["findings"]]


def ends(pid):
    """Waits for the process, since a signal takes effect only when it next runs."""
    try:
        with open(os.pidfd_open(int(pid))) as process:
            return bool(select.select([process], [], [], 120)[0])
    except ProcessLookupError:
        return True


class VerifyTest(ScratchTest):
    def setUp(self):
        super().setUp()
        os.mkdir("scratch")
        self.enterContext(mock.patch.dict(os.environ, TMPDIR=os.path.abspath("scratch")))

    def tearDown(self):
        self.assertEqual(os.listdir("scratch"), [])

    def test_sanesym_is_right_about_symbols_lines_and_stubs(self):
        (row,) = rows("verify", "--timeout", "600", "--tool", "sanesym", "--images", "10")
        self.assertEqual((row["tool"], row["wrong"], row["unknown"]), ("sanesym", 0, 0))
        self.assertIn(row["version"], sanesym("--version").stdout)
        for quirk in ("zero-filled", "dot-symbol", "inlined", "plt"):
            self.assertGreater(row["quirks"][quirk]["right"], 0)

    def test_a_lie_is_shrunk_kept_and_then_known(self):
        liar = program("liar", HONEST + """answers "$1" | sed 's/^fn[0-9]*_inner/\\x1b[2J/'""")
        status, row = verify("--tool", liar, "--keep", "k", "--write-baseline", "known", images=10)
        self.assertEqual((status, row["version"], row["unknown"]), (0, "1.2", 0))
        self.assertEqual(kinds(row), ["wrong-name got-invented nested"])
        self.assertEqual(row["findings"][0]["count"], row["wrong"])

        kept = Path("k/liar/wrong-name+got-invented+nested")
        report = (kept / "report.txt").read_text()
        self.assertIn("Expected: fn1_inner+0x0 for", report)
        self.assertIn("not checked for this version", report)
        self.assertEqual(report.count(" bytes: "), 2)
        self.assertEqual(sh(f"{kept}/command.sh"), "\x1b[2J+0x0\n")
        # As on another machine, where the tool lies elsewhere.
        os.renames(liar, "elsewhere/liar")
        for setting in ("PATH=$PWD/elsewhere:$PATH", "TOOL=$PWD/elsewhere/liar"):
            self.assertEqual(sh(f"{setting} sh {kept}/command.sh"), "\x1b[2J+0x0\n")
        os.rename("elsewhere/liar", liar)
        sanesym("generate", *row["findings"][0]["generate"].split(), "-o", "again.elf")
        self.assertEqual(Path("again.elf").read_bytes(), (kept / "image.elf").read_bytes())

        status, row = verify("--tool", liar, "--baseline", "known", images=10)
        self.assertEqual((status, row["findings"][0]["known"]), (0, True))

    def test_the_baseline_lets_new_failures_through(self):
        spoil = "sed 's/^micro.*/??/; s/^odd+0x0/odd+0x1/; s/^large/\\x1b[2J/'"
        tool = program("tool", HONEST + f'answers "$1" | {spoil}')
        Path("known").write_text("tool no-name micromips  # a remark\nother wrong-start\n")
        done = sanesym(
            "verify", "--timeout", "600", "--images", "0", "--tool", tool, "--baseline", "known"
        )
        self.assertEqual(done.returncode, 1)
        self.assertIn("no-name micromips (in the baseline)", done.stdout)
        self.assertRegex(done.stdout, r"wrong-start .*expected odd\+0x0 for 0x\w+, got odd\+0x1")
        self.assertRegex(done.stdout, r"\nodd-data +1/0\n")
        self.assertIn("got \\x1b[2J", done.stdout)

    def test_a_tool_that_answers_less_fails(self):
        tool = program("tool", HONEST + 'answers "$1"')
        _, before = verify("--tool", tool, "--write-baseline", "known")
        self.assertIn(
            f"tool right {before['right']} of {before['asked']}\n", Path("known").read_text()
        )
        self.assertEqual(verify("--tool", tool, "--baseline", "known")[0], 0)

        program("tool", HONEST + """answers "$1" | sed 's/^odd+.*/-/'""")
        status, row = verify("--tool", tool, "--baseline", "known")
        self.assertEqual((status, row["dropped"], row["findings"]), (1, True, []))
        Path("more").write_text(Path("known").read_text() + "tool wrong-name\n")
        self.assertEqual(verify("--tool", tool, "--baseline", "more")[1]["fixed"], [])
        # With other questions, only a large loss shows.
        for right, status in ((before["right"], 0), (before["asked"], 1)):
            Path("other").write_text(f"tool right {2 * right} of {2 * before['asked']}\n")
            self.assertEqual(verify("--tool", tool, "--baseline", "other")[0], status)

    def test_renewing_a_baseline_keeps_the_lines_of_other_tools(self):
        tool = program("tool", HONEST + 'answers "$1"')
        Path("known").write_text("other no-name\nother right 1 of 2\ntool wrong-name\n")
        words = ["--images", "0", "--timeout", "600", "--tool", tool, "--baseline", "known"]
        self.assertIn("no count of right answers for tool", sanesym("verify", *words).stderr)
        self.assertEqual(sanesym("verify", *words, "--write-baseline", "known").returncode, 0)
        self.assertRegex(
            Path("known").read_text(),
            r"\nother no-name\nother right 1 of 2\ntool right \d+ of \d+\n$",
        )
        self.assertEqual(sanesym("verify", *words).stderr, "")

    def test_a_tool_that_answers_nothing_fails_and_gets_no_baseline(self):
        tool = program("tool", "exec sed s/.*/-/")
        Path("known").write_text("tool no-name\n")
        for words in ([], ["--baseline", "known"], ["--write-baseline", "known"]):
            done = sanesym("verify", "--timeout", "600", "--images", "0", "--tool", tool, *words)
            self.assertEqual(done.returncode, 1)
            self.assertIn("tool answered none of", done.stderr)
        self.assertEqual(Path("known").read_text(), "tool no-name\n")

    def test_a_baseline_of_version_1_is_read_and_its_fixed_kinds_are_reported(self):
        tool = program("tool", HONEST + """answers "$1" | sed 's/^micro.*/??/'""")
        text = (
            "# Known failures, for `sanesym verify --baseline`: TOOL FAULT TAG...\n"
            "tool no-name micromips mips\n"
            "tool wrong-name by-offset data got-sized\n"
        )
        for saved in (text, "\ufeff" + text.replace("\n", "\r\n\r\n")):
            Path("known").write_bytes(saved.encode())
            status, row = verify("--tool", tool, "--baseline", "known")
            self.assertEqual((status, kinds(row)), (0, ["no-name micromips mips"]))
            self.assertEqual(
                row["fixed"], [{"fault": "wrong-name", "tags": ["by-offset", "data", "got-sized"]}]
            )

    def test_each_command_of_sanesym_is_asked(self):
        spoiled = f'{SANESYM} "$@" | if [ "$1" = "$SPOIL" ]; then sed s/large/huge/; else cat; fi'
        tool = program("own/sanesym", spoiled)
        for command in ("addr2line", "llvm-symbolizer", "report"):
            Path("known").write_text(f"sanesym wrong-name through-{command}\n")
            with self.subTest(command), mock.patch.dict(os.environ, SPOIL=command):
                status, row = verify("--tool", tool, "--baseline", "known")
                self.assertEqual((status, kinds(row)), (0, [f"wrong-name through-{command}"]))

    def test_a_kind_names_the_symbol_that_misled_the_tool(self):
        others = ("no-name", "wrong-name got-stray", "wrong-name got-unsized", "wrong-name ppc64")
        Path("known").write_text("".join(f"eu-addr2line {kind}\n" for kind in others))
        _, row = verify("--tool", "eu-addr2line", "--baseline", "known", images=12)
        self.assertIn("wrong-name arm gap got-sized thumb", kinds(row))
        self.assertIn("wrong-name arm data got-sized odd-data", kinds(row))

    def test_spelling_aliases_and_labels_are_no_faults(self):
        spell = "sed 's/^puts/_IO_puts/; s/^free/cfree@V1/; s/^tiny/.tiny/; s/^unwound.*/??/'"
        status, row = verify("--tool", program("tool", HONEST + f'answers "$1" | {spell}'))
        self.assertEqual((status, row["findings"]), (0, []))
        self.assertGreater(row["quirks"]["versioned"]["right"], 0)
        self.assertNotIn("size-past-section", row["quirks"])

    def test_crashes_and_refusals_are_counted(self):
        body = """case $(od -An -j18 -N2 -tx1 "$1") in
                    ' 00 15') kill -SEGV $$ ;; ' 28 00') echo no ARM here >&2; exit 3 ;;
                    ' f3 00') yes ;; esac"""
        status, row = verify("--tool", program("tool", body + HONEST + 'answers "$1"'))
        # Each image is asked by address and by offset: three of ppc64, one of ARM, one of RISC-V.
        self.assertEqual((status, row["crashes"], row["refusals"], row["wrong"]), (1, 6, 4, 0))
        self.assertEqual(
            {finding["actual"] for finding in row["findings"]},
            {"signal 11", "exit status 3: no ARM here", "over 16 MiB of output"},
        )
        self.assertGreater(min(row["right"], row["unknown"]), 0)

    def test_a_tool_that_hangs_is_ended_with_its_children(self):
        tool = program("tool", "sleep 600 & echo $! >> pids; wait")
        status, row = verify("--tool", tool, timeout=1)
        self.assertEqual((status, row["right"], row["abandoned"]), (1, 0, True))
        self.assertGreaterEqual(row["timeouts"], 3)
        self.assertEqual([pid for pid in Path("pids").read_text().split() if not ends(pid)], [])

    def test_a_signal_ends_the_tools(self):
        tool = program("tool", "echo $$ >> pids; echo > started; exec sleep 600")
        os.mkfifo("started")
        with subprocess.Popen([SANESYM, "verify", "--tool", tool, "--timeout", "600"]) as run:
            Path("started").read_text()
            run.terminate()
        self.assertEqual(run.returncode, -signal.SIGTERM)
        self.assertEqual([pid for pid in Path("pids").read_text().split() if not ends(pid)], [])

    def test_tools_get_no_debuginfod_and_a_scratch_cache(self):
        body = 'echo "${DEBUGINFOD_URLS-unset} $PERF_BUILDID_DIR" > seen; exec sed s/.*/-/'
        with mock.patch.dict(os.environ, DEBUGINFOD_URLS="file:///nowhere"):
            status, row = verify("--tool", program("tool", body))
        self.assertEqual((status, row["right"], row["quirks"]), (1, 0, {}))
        self.assertTrue(Path("seen").read_text().startswith(f"unset {os.environ['TMPDIR']}/"))

    def test_a_link_to_sanesym_is_no_other_tool(self):
        os.mkdir("bin")
        for name in ("addr2line", "llvm-symbolizer", "llvm-symbolizer-19"):
            os.symlink(SANESYM, f"bin/{name}")
        with mock.patch.dict(os.environ, PATH=os.path.abspath("bin")):
            self.assertEqual(verify()[1]["tool"], "sanesym")
            self.assertIn("link to sanesym", sanesym("verify", "--tool", "addr2line").stderr)
        self.assertIn("another name", sanesym("verify", "--tool", "bin/addr2line").stderr)

    def test_real_tools_show_their_known_faults(self):
        known = {
            "addr2line": ("gap", "wrong"),
            "eu-addr2line": ("no-program-headers", "unknown"),
            "llvm-symbolizer-19": ("after-nested", "unknown"),
            "perf": ("after-large-bss", "wrong"),
        }
        # With every fault in the baseline, nothing is shrunk.
        faults = "name start line inlines".split()
        Path("known").write_text(
            "".join(f"{tool} wrong-{fault}\n" for tool in known for fault in faults)
            + "".join(f"{tool} no-{f}\n" for tool in known for f in faults if f != "start")
        )
        for tool, (quirk, verdict) in known.items():
            with self.subTest(tool):
                # Named by its path, addr2line gets no help from the cross programs on PATH. It
                # then reads only the host's images, and it takes more to meet one with lines.
                images = 24 if tool == "addr2line" else 8
                path = shutil.which(tool)
                status, row = verify("--tool", path, "--baseline", "known", images=images)
                self.assertEqual(status, 0)
                self.assertGreater(row["quirks"][quirk][verdict], 0)
                self.assertGreater(row["right"], row["wrong"] + row["unknown"])
                if tool != "perf":
                    self.assertGreater(row["quirks"]["lines"]["right"], 0)

    def test_addr2line_is_joined_by_the_cross_programs_on_path(self):
        os.mkdir("bin")
        os.symlink(shutil.which("addr2line"), "bin/addr2line")
        self.require("s390x-linux-gnu-addr2line")
        cross = shutil.which("s390x-linux-gnu-addr2line")
        faults = ("wrong-name", "wrong-start", "wrong-line", "no-name", "no-line")
        Path("known").write_text("".join(f"addr2line {fault}\n" for fault in faults))
        with mock.patch.dict(os.environ, PATH=os.path.abspath("bin")):
            _, alone = verify("--tool", "addr2line", "--baseline", "known")
            os.symlink(cross, "bin/s390x-linux-gnu-addr2line")
            _, joined = verify("--tool", "addr2line", "--baseline", "known")
        self.assertGreater(joined["right"], alone["right"])

    def test_a_kept_recording_shows_the_fault_anywhere(self):
        Path("known").write_text("perf no-name\n")
        verify("--tool", "perf", "--baseline", "known", "--keep", "k")
        os.rename(next(Path("k/perf").glob("wrong-name+after-large-bss*")), "moved")
        self.assertIn(" arena+0x", sh("cd moved && sh command.sh"))

    def test_the_seed_decides_the_result(self):
        first, again, other = (
            verify("--tool", "sanesym", "--seed", seed, images=4) for seed in ("5", "5", "6")
        )
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_a_terminal_shows_progress(self):
        ours, theirs = pty.openpty()
        command = [SANESYM, "verify", "--tool", "sanesym", "--images", "0", "--timeout", "600"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as run:
            os.close(theirs)
            shown = b""
            # A terminal passes text on in pieces, and ends with an error.
            with contextlib.suppress(OSError):
                while piece := os.read(ours, 4096):
                    shown += piece
        os.close(ours)
        self.assertEqual(run.returncode, 0)
        self.assertRegex(shown.decode(), r"\d+ of \d+ images")

    def test_the_example_in_the_manual(self):
        text = MANUAL.read_text()
        start = text.index("#!/bin/sh")
        Path("example").write_text(text[start : text.index("```", start)])
        Path("example").chmod(0o755)
        Path("known").write_text("example wrong-name\nexample no-name\n")
        status, row = verify("--tool", "./example", "--baseline", "known")
        self.assertEqual(status, 0)
        self.assertGreater(row["right"], row["wrong"] + row["unknown"])

    def test_wrong_calls(self):
        Path("fault").write_text("\nperf wrong\n")
        Path("tag").write_text("perf no-name thumbs\n")
        for words, status, cause in (
            (["--tool", "nm"], 2, "there is no tool `nm`"),
            (["--tool", "./absent"], 2, "not an executable file"),
            (["--timeout", "0"], 2, "--timeout"),
            (["--images", "-1"], 2, "--images"),
            (["--baseline", "fault"], 1, "fault: line 2"),
            (["--baseline", "tag"], 1, "no tag `thumbs`"),
            (["--keep", "tag"], 1, "tag: Not a directory"),
            (["--write-baseline", "scratch"], 1, "not a regular file"),
        ):
            with self.subTest(words):
                done = sanesym("verify", *words)
                self.assertEqual((done.returncode, done.stdout), (status, ""))
                self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
