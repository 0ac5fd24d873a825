"""Races whole processes in turn, and prints the results as a Markdown table."""

import argparse
import json
import os
import random
import shlex
import statistics
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SANESYM = os.environ.get("SANESYM", str(Path(__file__).parents[1] / "bazel-bin/cli/sanesym"))
C_EXAMPLE = Path(__file__).parents[1] / "bazel-bin/docs/examples/lookup_c"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    megabytes: float


def check_status(command: Command, status: int) -> None:
    # `sanesym check` has done its work when it reports damage.
    if status != 0 and not (status == 1 and "check" in command):
        raise RuntimeError(f"{' '.join(map(str, command))}: exit {status}")


def run_once(command: Command, stdin: Path | None = None) -> Timing:
    """The output is discarded. For a small program, peak_megabytes() is more exact."""
    actions = [
        (os.POSIX_SPAWN_OPEN, 0, stdin or os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
        (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
    ]
    words = [str(word) for word in command]
    environment = {**os.environ, "DEBUGINFOD_URLS": ""}
    start = time.perf_counter()
    child = os.posix_spawnp(words[0], words, environment, file_actions=actions)
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - start
    check_status(command, os.waitstatus_to_exitcode(status))
    return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def peak_megabytes(command: Command, stdin: Path | None = None) -> float:
    """Through GNU time, since a child of Python starts with Python's own peak."""
    with open(stdin or os.devnull) as source:
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", *command],
            stdin=source,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
    check_status(command, done.returncode)
    return int(done.stderr.split()[-1]) / 1024


def race(
    commands: Mapping[str, Command], stdin: Path | None = None, rounds: int = 7
) -> dict[str, Timing]:
    """The medians, after one round that warms the page cache and measures memory."""
    memory = {name: peak_megabytes(command, stdin) for name, command in commands.items()}
    runs: dict[str, list[Timing]] = {name: [] for name in commands}
    # Whoever follows a large program finds the processor's caches cold, so the order varies.
    generator = random.Random(1)
    for _ in range(rounds):
        for name in generator.sample(list(commands), len(commands)):
            runs[name].append(run_once(commands[name], stdin))
    return {
        name: Timing(
            statistics.median(t.seconds for t in timings),
            statistics.median(t.cpu_seconds for t in timings),
            memory[name],
        )
        for name, timings in runs.items()
    }


def file_parser(description: str | None, rounds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
    parser.add_argument("--peer", default="llvm-symbolizer-22")
    parser.add_argument("--rounds", type=int, default=rounds)
    return parser


def parse_with_extra_peers(
    parser: argparse.ArgumentParser,
) -> tuple[argparse.Namespace, dict[str, list[str]]]:
    parser.add_argument(
        "--extra-peer",
        metavar="NAME=COMMAND",
        action="append",
        default=[],
        help="also race `COMMAND FILE [ADDR...]`, which reads standard input if given no ADDR",
    )
    options = parser.parse_args()
    extras = [text.partition("=") for text in options.extra_peer]
    if not all(name and words for name, _, words in extras):
        parser.error("--extra-peer takes NAME=COMMAND")
    return options, {name: shlex.split(words) for name, _, words in extras}


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def print_header() -> None:
    print("| Work | sanesym | Peer | Times faster |\n|---|---|---|---|")


def print_race(work: str, timings: Mapping[str, Timing]) -> None:
    """One row for each peer. Ours is named `sanesym`."""
    ours = timings["sanesym"]
    for name, peer in timings.items():
        if name != "sanesym":
            print(
                f"| {work} | {duration(ours.seconds)}, {ours.megabytes:.0f} MB "
                f"| {name} {duration(peer.seconds)}, {peer.megabytes:.0f} MB "
                f"| {peer.seconds / ours.seconds:.1f} |",
                flush=True,
            )


def output_of(command: Command) -> str:
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")


def sized_symbols(file: Path, kind: str) -> list[dict[str, Any]]:
    """The rows of `sanesym symbols` of one type whose size the file states."""
    table = output_of([SANESYM, "symbols", "--json", "--no-demangle", file])
    rows = map(json.loads, table.splitlines())
    return [row for row in rows if row["type"] == kind and not row["size_inferred"]]


def function_addresses(file: Path, count: int) -> list[int]:
    """Seeded: a random byte of a random sized function, each time."""
    ranges = [(int(row["address"], 16), row["size"]) for row in sized_symbols(file, "function")]
    generator = random.Random(1)
    return [start + generator.randrange(size) for start, size in generator.choices(ranges, k=count)]


def write_addresses(addresses: Sequence[int], path: Path) -> Path:
    path.write_text("".join(f"{address:#x}\n" for address in addresses))
    return path
