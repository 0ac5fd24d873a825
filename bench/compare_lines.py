#!/usr/bin/env python3
"""Compares chains of lines with llvm-symbolizer's, and shows each kind of difference."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from racing import SANESYM, Command, function_addresses

REQUIRED_SHARE = 0.99
# LLVM shows a symbol in place of the outermost function, which in glibc is mostly an alias.
MOST_RENAMED = 0.5
SAME = "same"
CLONE_NAME = "same lines, and the peer names the outermost function with a suffix like .cold"
OUTERMOST_NAME = "same lines, another name for the outermost function"
INLINED_NAME = "same lines, another name for an inlined function"


class Frame(NamedTuple):
    function: str
    file: str
    line: int
    column: int


def ask(command: Command, addresses: list[int]) -> list[str]:
    questions = "".join(f"{address:#x}\n" for address in addresses)
    done = subprocess.run(command, input=questions, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout.splitlines()


def our_chain(answer: str) -> list[Frame]:
    return [
        Frame(f["function"] or "", f["file"] or "", f["line"] or 0, f["column"] or 0)
        for f in json.loads(answer)["frames"]
    ]


def peer_chain(answer: str) -> list[Frame]:
    chain = [
        Frame(f["FunctionName"], f["FileName"], f["Line"], f["Column"])
        for f in json.loads(answer)["Symbol"]
    ]
    # Without a line, LLVM still gives a frame, made from the symbol table.
    is_from_symbols = len(chain) == 1 and chain[0].line == 0 and "/" not in chain[0].file
    return [] if is_from_symbols else chain


def kind_of(ours: list[Frame], theirs: list[Frame]) -> str:
    if ours == theirs:
        return SAME
    if not ours or not theirs:
        return "lines from sanesym only" if ours else "lines from the peer only"
    if [frame[1:] for frame in ours] != [frame[1:] for frame in theirs]:
        return "other lines"
    if ours[:-1] != theirs[:-1]:
        return INLINED_NAME
    return CLONE_NAME if theirs[-1].function.startswith(f"{ours[-1].function}.") else OUTERMOST_NAME


def compare(file: Path, peer: str, count: int, examples: int) -> bool:
    addresses = function_addresses(file, count)
    ours = ask([SANESYM, "lookup", "--json", "--no-demangle", file], addresses)
    theirs = ask([peer, "--output-style=JSON", "--no-demangle", "--obj", file], addresses)
    kinds: dict[str, list[str]] = defaultdict(list)
    with_lines = 0
    for address, a, b in zip(addresses, map(our_chain, ours), map(peer_chain, theirs), strict=True):
        with_lines += bool(b)
        chains = ["; ".join("{} {}:{}:{}".format(*frame) for frame in chain) for chain in (a, b)]
        kinds[kind_of(a, b)].append(
            f"{address:#x}\n      ours: {chains[0]}\n      peer: {chains[1]}"
        )

    share = sum(len(cases) for kind, cases in kinds.items() if kind.startswith(SAME)) / count
    print(f"{file}: equal lines at {share:.3%} of {count} addresses; the peer has {with_lines}")
    for kind, cases in sorted(kinds.items()):
        print(f"  {len(cases)} {kind}")
        for case in cases[: 0 if kind == SAME else examples]:
            print(f"    {case}")
    renamed = len(kinds[INLINED_NAME]) + len(kinds[OUTERMOST_NAME])
    return with_lines > 0 and share >= REQUIRED_SHARE and renamed <= MOST_RENAMED * count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
    parser.add_argument("--peer", default="llvm-symbolizer-22")
    parser.add_argument("--addresses", type=int, default=20_000)
    parser.add_argument("--examples", type=int, default=3)
    options = parser.parse_args()
    passed = [compare(f, options.peer, options.addresses, options.examples) for f in options.files]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
