#!/usr/bin/env python3
"""Races each command and output format, with demangling and lines, against the fastest peer.

A column is a file. A cell is our time, and how many times faster that is than the best peer's.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from racing import (
    C_EXAMPLE,
    SANESYM,
    Command,
    duration,
    file_parser,
    function_addresses,
    race,
    run_once,
    write_addresses,
)

BATCH = 100_000
# A peer that takes this many times as long as the best on a few addresses is not asked for more.
HOPELESS = 5

Commands = Mapping[str, Command]


def lookups(file: Path) -> Commands:
    llvm: Command = [SANESYM, "llvm-symbolizer", "--obj", file]
    return {
        "`lookup`": [SANESYM, "lookup", file],
        "`lookup --json`": [SANESYM, "lookup", "--json", file],
        "`addr2line -fiC`": [SANESYM, "addr2line", "-fiCe", file],
        "`llvm-symbolizer`": llvm,
        "`llvm-symbolizer`, JSON": [*llvm, "--output-style=JSON"],
    }


def lookup_peers(file: Path, options: argparse.Namespace) -> Commands:
    return {
        options.peer: [options.peer, "--obj", file],
        **{Path(peer).name: [peer, "-f", "-i", "-C", "-e", file] for peer in options.addr2line},
    }


def table_flags(file: Path) -> list[str]:
    """nm lists a stripped file's symbols only when it is told to."""
    sections = subprocess.run(["readelf", "-SW", file], capture_output=True, check=True).stdout
    return [] if b" SYMTAB " in sections else ["-D"]


def can_read(peer: Command, address: str) -> bool:
    """Some read only files of the host's byte order."""
    return subprocess.run([*peer, address], capture_output=True, check=False).returncode == 0


def hopeful(peers: Commands, stdin: Path) -> Commands:
    seconds = {name: run_once(command, stdin).seconds for name, command in peers.items()}
    return {name: peers[name] for name in peers if seconds[name] < HOPELESS * min(seconds.values())}


def contests(
    file: Path, options: argparse.Namespace, scratch: Path
) -> Iterator[tuple[str, Commands, Commands, Path | None]]:
    """The work, our commands, the peers' and the standard input."""
    addresses = function_addresses(file, BATCH)
    one = hex(addresses[0])
    ours, peers = lookups(file), lookup_peers(file, options)
    peers = {name: command for name, command in peers.items() if can_read(command, one)}
    yield (
        "one address",
        {"`lookup`": [*ours["`lookup`"], one], "The C example": [C_EXAMPLE, file, one]},
        {name: [*command, one] for name, command in peers.items()},
        None,
    )
    stdin = scratch / "addresses"
    drop_in = {"`addr2line -fiC`": ours["`addr2line -fiC`"]}
    yield "one on standard input", drop_in, peers, write_addresses(addresses[:1], stdin)
    yield "100 addresses", drop_in, peers, write_addresses(addresses[:100], stdin)
    peers = hopeful(peers, write_addresses(addresses[:2000], stdin))
    yield f"{BATCH:,} addresses", ours, peers, write_addresses(addresses, stdin)
    yield (
        "all symbols",
        {
            f"`{words}`": [SANESYM, *words.split(), file]
            for words in ("symbols", "symbols --json", "check")
        },
        {nm: [nm, "-nSC", *table_flags(file), file] for nm in options.nm},
        None,
    )


def main() -> None:
    parser = file_parser(__doc__, rounds=5)
    parser.add_argument("--nm", nargs="*", default=["nm", "llvm-nm-22"])
    parser.add_argument(
        "--addr2line",
        action="append",
        default=["addr2line"],
        help="one more peer with the flags of addr2line, such as gimli's",
    )

    options = parser.parse_args()

    rows: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for file in options.files:
            for work, ours, peers, stdin in contests(file, options, Path(scratch)):
                timings = race({**ours, **peers}, stdin, options.rounds)
                best = min(peers, key=lambda name: timings[name].seconds)
                for name in ours:
                    seconds = timings[name].seconds
                    rows.setdefault(f"{name}, {work}", []).append(
                        f"{duration(seconds)}, {timings[best].seconds / seconds:.1f}x"
                    )
                rows.setdefault(f"Best peer, {work}", []).append(best)
    print("| Work |", *(f"{file.name} |" for file in options.files))
    print("|---" * (1 + len(options.files)) + "|")
    for work, cells in rows.items():
        print(f"| {work} |", *(f"{cell} |" for cell in cells))


if __name__ == "__main__":
    main()
