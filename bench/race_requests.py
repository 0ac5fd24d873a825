#!/usr/bin/env python3
"""Races the other requests of llvm-symbolizer mode against LLVM, and Go's table against Go's tool.

Each FILE holds its own debug data and a build ID.
"""

import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from racing import (
    SANESYM,
    Command,
    file_parser,
    function_addresses,
    output_of,
    print_header,
    print_race,
    race,
    sized_symbols,
    write_addresses,
)

COUNTS = (1, 10_000)
# LLVM reads the whole symbol table for each name.
NAME_COUNTS = (1, 1_000)


def markup(file: Path, addresses: list[int], debug_directory: Path) -> str:
    """A log that finds the file by its build ID."""
    build_id = re.findall(r"Build ID: (\w+)", output_of(["readelf", "-n", file]))[0]
    link = debug_directory / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(file.resolve())
    start, size = min(addresses), max(addresses) - min(addresses) + 1
    elements = [
        f"module:0:{file.name}:elf:{build_id}",
        f"mmap:{start:#x}:{size:#x}:load:0:rx:{start:#x}",
        *(f"bt:0:{address:#x}:pc" for address in addresses),
    ]
    return "".join("{{{" + element + "}}}\n" for element in elements)


def requests(file: Path, scratch: Path) -> Iterator[tuple[str, Command, str]]:
    """The work, the options and the standard input."""
    names = [row["symbol"] for row in sized_symbols(file, "function")]
    variables = [row["address"] for row in sized_symbols(file, "object")]
    code = function_addresses(file, max(COUNTS))
    generator = random.Random(1)
    flags: Command = ["--obj", file]
    for count in COUNTS:
        picked = generator.choices(variables, k=count)
        yield f"{count:,} `DATA`", flags, "".join(f"DATA {address}\n" for address in picked)
        yield f"{count:,} `FRAME`", flags, "".join(f"FRAME {at:#x}\n" for at in code[:count])
        yield (
            f"{count:,} in markup",
            ["--filter-markup", "--debug-file-directory", scratch],
            markup(file, code[:count], scratch),
        )
    for count in NAME_COUNTS:
        picked = generator.choices(names, k=count)
        yield f"{count:,} by name", flags, "".join(f"{name}\n" for name in picked)


def race_go(program: Path, stdin: Path, rounds: int) -> None:
    tool = Path(output_of(["go", "env", "GOTOOLDIR"]).strip(), "addr2line")
    addresses = function_addresses(program, 100_000)
    commands: dict[str, Command] = {
        "sanesym": [SANESYM, "lookup", program],
        "go tool addr2line": [tool, program],
    }
    for count in (1, len(addresses)):
        timings = race(commands, write_addresses(addresses[:count], stdin), rounds)
        print_race(f"{program.name}: {count:,} addresses", timings)


def main() -> None:
    parser = file_parser(__doc__, rounds=3)
    parser.add_argument("--go", type=Path, metavar="PROGRAM", help="a stripped Go program")
    options = parser.parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        stdin = Path(scratch, "requests")
        for file in options.files:
            for work, flags, text in requests(file, Path(scratch)):
                stdin.write_text(text)
                commands: dict[str, Command] = {
                    "sanesym": [SANESYM, "llvm-symbolizer", *flags],
                    options.peer: [options.peer, *flags],
                }
                print_race(f"{file.name}: {work}", race(commands, stdin, options.rounds))
        if options.go:
            race_go(options.go, stdin, options.rounds)


if __name__ == "__main__":
    main()
