"""Draws mutants of the library's sources, and writes them so that switch.h can turn each on."""

import os
import random
import re
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ["api", "core", "profile"]
COMPILE = ["clang++-19", "-std=c++23", "-I.", "-Iapi", "-idirafter/usr/include/llvm-22"]

# An operand without operators of lower precedence: words, and brackets two deep.
OPERAND = r"(?:[^()&|?;,{}]|\((?:[^()]|\([^()]*\))*\))+"
LAST_OR_MIDDLE = r"(?= &&| \|\||[);])"
CONDITION = r"(?!const |auto )(?:[^();]|\((?:[^()]|\([^()]*\))*\))+"
STATEMENT = r"(?:\+\+|--)?[a-z_][\w.>\[\]-]*(?:\(.*\)| [-+|&]?= .*)?;"


@dataclass(frozen=True)
class Rule:
    """Replaces group 1 of a pattern. In the replacements, {} stands for that group's text."""

    name: str
    pattern: str
    # The mutant as people read it.
    shown: str
    # The same with a switch.
    switched: str


# clang-format puts blanks around comparisons, and none around a template's brackets.
RULES = [
    Rule("condition negated", rf"\bif \(({CONDITION})\)", "!({})", "bool({}) != {on}"),
    Rule("condition ignored", rf" && ({OPERAND}){LAST_OR_MIDDLE}", "({}, true)", "({} || {on})"),
    Rule(
        "condition ignored", rf" \|\| ({OPERAND}){LAST_OR_MIDDLE}", "({}, false)", "({} && !{on})"
    ),
    *(
        Rule("bound off by one", f" ({old}) ", new, "{} {bound} " + old)
        for old, new in (("<", "<="), ("<=", "<"), (">", ">="), (">=", ">"))
    ),
    Rule("bound off by one", r" [-+] (1)\b", "0", "int(!{on})"),
    Rule("statement deleted", rf"^ +({STATEMENT})$", "{{}}", "if ({on}) {{}} else {}"),
]


@dataclass(frozen=True)
class Mutant:
    path: str
    line_number: int
    line: str
    rule: Rule
    start: int
    end: int

    def rewrite(self, replacement: str, **names: str) -> str:
        new = replacement.format(self.line[self.start : self.end], **names)
        return self.line[: self.start] + new + self.line[self.end :]

    def switched(self, number: int) -> str:
        on, bound = f"::mutants::IsOn({number})", f"::mutants::Bound{{{number}}}"
        return self.rewrite(self.rule.switched, on=on, bound=bound)

    def __str__(self) -> str:
        return (
            f"{self.path}:{self.line_number}: {self.rule.name}\n"
            f"  - {self.line.strip()}\n  + {self.rewrite(self.rule.shown).strip()}"
        )


def mutated_sources(mutants: dict[int, Mutant]) -> dict[str, str]:
    """The text of each file that has one of the mutants, which come with their numbers."""
    lines = {
        mutant.path: (ROOT / mutant.path).read_text().split("\n") for mutant in mutants.values()
    }
    for number, mutant in mutants.items():
        lines[mutant.path][mutant.line_number - 1] = mutant.switched(number)
    switch = Path(__file__).with_name("switch.h").read_text()
    return {path: switch + "#line 1\n" + "\n".join(text) for path, text in lines.items()}


def compiles(mutant: Mutant) -> bool:
    """False too for code that an `#if` leaves out, such as that for other hosts."""
    command = [*COMPILE, *shlex.split(os.environ.get("CXXFLAGS", "")), "-xc++", "-"]
    source = mutated_sources({1: mutant})[mutant.path].encode()

    def run(*flags: str) -> subprocess.CompletedProcess[bytes]:
        words = [*command, *flags]
        return subprocess.run(words, input=source, cwd=ROOT, capture_output=True, check=False)

    if b"\n#if" in source and b"::mutants::" not in run("-E").stdout:
        return False
    return run("-fsyntax-only", "-Werror=return-type").returncode == 0


def mutants_of(path: str) -> Iterator[Mutant]:
    for number, line in enumerate((ROOT / path).read_text().split("\n"), 1):
        # Only code counts, so text and comments are blanked out.
        code = re.sub(r'"(?:\\.|[^"\\])*"|//.*', lambda text: "_" * len(text[0]), line)
        if code.startswith("#") or "static_assert" in code:
            continue
        for rule in RULES:
            for found in re.finditer(rule.pattern, code):
                yield Mutant(path, number, line, rule, *found.span(1))


def candidates(seed: int, count: int) -> dict[int, list[Mutant]]:
    """For each number from 1 to `count`, the mutants that may get it, in the order to try them.

    A line belongs to one number, so that no two mutants of a sample share it.
    """
    listed = subprocess.check_output(["git", "ls-files", *LIBRARY], cwd=ROOT, text=True).split()
    sources = [path for path in listed if path.endswith(".cc") and "_test" not in path]
    everything = [mutant for path in sources for mutant in mutants_of(path)]
    random.Random(seed).shuffle(everything)
    owners: dict[tuple[str, int], int] = {}
    by_number = defaultdict(list)
    for index, mutant in enumerate(everything):
        by_number[owners.setdefault((mutant.path, mutant.line_number), index % count + 1)].append(
            mutant
        )
    return by_number


def first_that_compiles(mutants: Iterable[Mutant]) -> Mutant | None:
    return next((mutant for mutant in mutants if compiles(mutant)), None)
