"""Runs the commands that the manual shows, and checks its options and links."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from cli.testing.support import SANESYM, ScratchTest, sanesym

ROOT = Path.cwd()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)

# What differs between machines, and what may stand in its place.
VARYING = {
    r"\.\.\.": r".*",
    r"0x[0-9a-f]+": r"0x[0-9a-f]+",
    r"\d[\d.]*": r"[\d.]+",
    r"(?<!\S)/\S*/": r"\S*/",
    r" +": r" +",
    r"\(also on real binaries\)": r"\(.*\)",
}


def session(text):
    """Each command of the `console` blocks, with the lines that follow it."""
    for language, block in CODE_BLOCK.findall(text):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:] if language == "console" else []:
            command, *shown = step.splitlines()
            yield command, shown


def pattern(line):
    def replace(match):
        return (
            list(VARYING.values())[match.lastindex - 1] if match.lastindex else re.escape(match[0])
        )

    return re.sub("|".join(f"({part})" for part in VARYING) + "|.", replace, line)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def helps():
    commands = re.findall(r"^  ([a-z][\w-]+) ", sanesym("--help").stdout, re.M)
    return {name: sanesym(name, "--help").stdout for name in commands if name != "sanesym"}


class ManualTest(ScratchTest):
    def follow(self, text):
        shutil.copytree(ROOT / "docs/examples", ".", dirs_exist_ok=True)
        path = f"{os.path.dirname(SANESYM)}:{os.environ['PATH']}"
        environment = {"PATH": path, "HOME": os.getcwd(), "TMPDIR": os.getcwd()}
        for command, shown in session(text):
            if "sanesym record" in command:
                self.require_perf()
            if command.startswith("node "):
                self.require("node")
            done = subprocess.run(
                command, shell=True, env=environment, capture_output=True, text=True
            )
            self.assertEqual(done.returncode, 0, f"{command}: {done.stderr}")
            self.assertTrue(done.stdout or not shown, command)
            # A report depends on where the samples fell.
            if "sanesym report" not in command:
                self.assert_in_order(shown, done.stdout, command)

    def assert_in_order(self, shown, output, command):
        lines = iter(output.splitlines())
        for wanted in shown:
            found = wanted == "..." or any(re.fullmatch(pattern(wanted), line) for line in lines)
            self.assertTrue(found, f"{command} does not print\n{wanted}\nbut\n{output}")

    def test_every_option_that_is_shown_exists(self):
        known = helps()
        # `record` passes perf's options on.
        del known["record"]
        shown = 0
        for page in PAGES:
            for command, rest in re.findall(r"\bsanesym ([\w-]+)([^`|#&\n]*)", page.read_text()):
                for option in re.findall(r" (--[a-z][\w-]*)", rest) if command in known else []:
                    self.assertIn(option, known[command], f"{page.name}: sanesym {command}")
                    shown += 1
        self.assertGreater(shown, 40)

    def test_every_option_is_in_the_manual(self):
        shown = set(re.findall(r"--[a-z][\w-]*", "".join(page.read_text() for page in PAGES)))
        for command, text in helps().items():
            # The originals' manuals describe the options of the drop-in modes.
            if command in ("addr2line", "llvm-addr2line", "llvm-symbolizer"):
                continue
            for spellings in re.findall(r"^  (-\S+)", text, re.M):
                self.assertTrue(shown & set(spellings.split(",")), f"{command} {spellings}")

    def test_links_lead_somewhere(self):
        def anchors(page):
            titles = re.findall(r"^#+ (.*)", prose(page), re.M)
            return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

        for page in [*PAGES, ROOT / "CHANGELOG.md"]:
            for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]*))?\)", prose(page)):
                target = page.parent / file if file else page
                with self.subTest(f"{page.name}: {file}#{anchor}"):
                    self.assertTrue(target.exists(), "it is missing, or not in this test's `data`")
                    if anchor:
                        self.assertIn(anchor, anchors(target))


def add_test(name, text):
    if any(session(text)):
        name = "test_commands_of_" + re.sub(r"\W+", "_", name).lower()
        setattr(ManualTest, name, lambda self: self.follow(text))


for each in PAGES:
    if each.name == "guide.md":
        # Its tasks stand alone, so one that must skip does not take the others with it.
        for task in each.read_text().split("\n## "):
            add_test("guide " + task.splitlines()[0], task)
    else:
        add_test(each.stem, each.read_text())


if __name__ == "__main__":
    unittest.main()
