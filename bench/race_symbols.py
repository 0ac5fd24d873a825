#!/usr/bin/env python3
"""Races symbol lookups against llvm-symbolizer. Each FILE should have no debug data."""

import tempfile
from pathlib import Path

from racing import (
    C_EXAMPLE,
    SANESYM,
    Command,
    file_parser,
    function_addresses,
    parse_with_extra_peers,
    print_header,
    print_race,
    race,
    write_addresses,
)


def race_file(file: Path, peers: dict[str, Command], rounds: int, scratch: Path) -> None:
    addresses = function_addresses(file, 1_000_000)
    command: Command = [SANESYM, "lookup", "--no-demangle", file]
    for work, count in (("one address", 1), ("100 addresses", 100)):
        arguments = [hex(address) for address in addresses[:count]]
        for way, ours in (("", command), (", the C example", [C_EXAMPLE, file])):
            racers = {
                name: [*words, *arguments] for name, words in {"sanesym": ours, **peers}.items()
            }
            print_race(f"{file.name}: {work}{way}", race(racers, rounds=3 * rounds))
    for work, count in (
        ("one address on standard input", 1),
        ("100 addresses on standard input", 100),
        ("1,000,000 addresses", len(addresses)),
    ):
        stdin = write_addresses(addresses[:count], scratch / "addresses")
        print_race(f"{file.name}: {work}", race({"sanesym": command, **peers}, stdin, rounds))


def main() -> None:
    parser = file_parser(__doc__, rounds=5)
    options, extras = parse_with_extra_peers(parser)
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        for file in options.files:
            peers: dict[str, Command] = {
                options.peer: [options.peer, "--no-demangle", "--obj", file]
            }
            peers |= {name: [*words, file] for name, words in extras.items()}
            race_file(file, peers, options.rounds, Path(scratch))


if __name__ == "__main__":
    main()
