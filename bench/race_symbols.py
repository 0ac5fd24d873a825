#!/usr/bin/env python3
"""Races symbol lookups against llvm-symbolizer. Each FILE should have no debug data."""

import tempfile
from pathlib import Path

from racing import (
    SANESYM,
    file_parser,
    function_addresses,
    print_header,
    print_race,
    race,
    write_addresses,
)


def race_file(file: Path, peer: str, rounds: int, scratch: Path) -> None:
    addresses = function_addresses(file, 1_000_000)
    ours: list[str | Path] = [SANESYM, "lookup", "--no-demangle", file]
    theirs: list[str | Path] = [peer, "--no-demangle", "--obj", file]
    one = hex(addresses[0])
    print_race(
        f"{file.name}: one address",
        race({"sanesym": [*ours, one], peer: [*theirs, one]}, rounds=3 * rounds),
    )
    for work, count in (
        ("one address on standard input", 1),
        ("1,000,000 addresses", len(addresses)),
    ):
        stdin = write_addresses(addresses[:count], scratch / "addresses")
        print_race(f"{file.name}: {work}", race({"sanesym": ours, peer: theirs}, stdin, rounds))


def main() -> None:
    options = file_parser(__doc__, rounds=5).parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        for file in options.files:
            race_file(file, options.peer, options.rounds, Path(scratch))


if __name__ == "__main__":
    main()
