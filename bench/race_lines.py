#!/usr/bin/env python3
"""Races line lookups against llvm-symbolizer. Each FILE holds its own debug data."""

import argparse
import tempfile
from pathlib import Path

from racing import (
    SANESYM,
    Command,
    function_addresses,
    print_header,
    print_race,
    race,
    write_addresses,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
    parser.add_argument("--peer", default="llvm-symbolizer-22")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        for file in options.files:
            addresses = function_addresses(file, 100_000)
            commands: dict[str, Command] = {
                "sanesym": [SANESYM, "lookup", file],
                options.peer: [options.peer, "--obj", file],
            }
            one = {name: [*command, hex(addresses[0])] for name, command in commands.items()}
            print_race(f"{file.name}: one address", race(one, rounds=options.rounds))
            stdin = write_addresses(addresses, Path(scratch, "addresses"))
            print_race(f"{file.name}: 100,000 addresses", race(commands, stdin, options.rounds))


if __name__ == "__main__":
    main()
