#!/usr/bin/env python3
"""Holds the names of a vmlinux against its System.map. Exit status 1 if any disagrees."""

import argparse
import json
import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from racing import SANESYM


def ask(*words: str | Path, stdin: str = "") -> list[dict[str, Any]]:
    output = subprocess.run([SANESYM, *words], input=stdin, capture_output=True, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vmlinux", type=Path)
    parser.add_argument("system_map", type=Path)
    options = parser.parse_args()

    names: dict[int, set[str]] = defaultdict(set)
    for line in options.system_map.read_text().splitlines():
        address, _, name = line.split()
        names[int(address, 16)].add(name)
    questions = "".join(f"{address:x}\n" for address in names)
    answers = ask(
        "lookup", "--json", "--no-lines", "--no-demangle", options.vmlinux, stdin=questions
    )
    dropped = {
        (int(row["address"], 16), row["symbol"]): row["kind"]
        for row in ask("check", "--json", "--verbose", options.vmlinux)
        if row.get("outcome") == "dropped"
    }

    counts: Counter[str] = Counter()
    for (address, listed), answer in zip(names.items(), answers, strict=True):
        starts_here = (
            {answer["symbol"], *answer["aliases"]} if answer["symbol_offset"] == "0x0" else set()
        )
        for name in listed:
            verdict = "agrees" if name in starts_here else dropped.get((address, name), "DISAGREES")
            counts[verdict] += 1
            if verdict == "DISAGREES":
                print(f"{address:#x}: {name} in the map, but {answer['symbol']}")
    for verdict, count in counts.most_common():
        print(f"{count:8} {verdict}")
    return 1 if counts["DISAGREES"] or not counts["agrees"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
