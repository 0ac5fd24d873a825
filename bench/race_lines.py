#!/usr/bin/env python3
"""Races line lookups against llvm-symbolizer. Each FILE holds its own debug data."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from racing import (
    SANESYM,
    Command,
    Timing,
    file_parser,
    function_addresses,
    parse_with_extra_peers,
    print_header,
    print_race,
    race,
    write_addresses,
)

SINGLE_ADDRESSES = 5


def lead(timings: Mapping[str, Timing]) -> float:
    """How many times faster we are than the fastest peer."""
    peers = (timing.seconds for name, timing in timings.items() if name != "sanesym")
    return min(peers) / timings["sanesym"].seconds


def main() -> None:
    options, extras = parse_with_extra_peers(file_parser(__doc__, rounds=3))
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        for file in options.files:
            addresses = function_addresses(file, 100_000)
            commands: dict[str, Command] = {
                "sanesym": [SANESYM, "lookup", "--no-demangle", file],
                options.peer: [options.peer, "--no-demangle", "--obj", file],
            }
            commands |= {name: [*words, file] for name, words in extras.items()}
            # How much must be decompressed depends on where the address lies, so show the spread.
            singles = [
                race(
                    {name: [*command, hex(address)] for name, command in commands.items()},
                    rounds=options.rounds,
                )
                for address in addresses[:SINGLE_ADDRESSES]
            ]
            singles.sort(key=lead)
            print_race(
                f"{file.name}: one address, the median of {len(singles)}",
                singles[len(singles) // 2],
            )
            print_race(f"{file.name}: one address, the worst of {len(singles)}", singles[0])
            last = hex(max(addresses))
            print_race(
                f"{file.name}: one address, at the end of the code",
                race(
                    {name: [*words, last] for name, words in commands.items()}, None, options.rounds
                ),
            )
            stdin = write_addresses(addresses, Path(scratch, "addresses"))
            print_race(f"{file.name}: 100,000 addresses", race(commands, stdin, options.rounds))


if __name__ == "__main__":
    main()
