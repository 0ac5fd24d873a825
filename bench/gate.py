#!/usr/bin/env python3
"""Compares the working tree's benchmarks with those of a revision. Exit status 1 on a regression.

Instructions are counted under callgrind, which no other load on the machine can disturb. Time
catches what they cannot see, such as cache misses, but counts only if every round agrees.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGET = "//bench:benchmarks"

Figures = dict[str, float]


def build(tree: Path, cache: Path, copy: Path) -> Path:
    subprocess.run(["./bazelw", "build", f"--disk_cache={cache}", TARGET], cwd=tree, check=True)
    return Path(shutil.copy(tree / "bazel-bin/bench/benchmarks", copy))


def build_revision(revision: str, home: Path, cache: Path, copy: Path) -> Path:
    """Always in the same folder, so that Bazel builds only what differs from last time."""
    tree = home / "base"
    archive = subprocess.run(
        ["git", "archive", revision], cwd=ROOT, stdout=subprocess.PIPE, check=True
    )
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir(parents=True)
    subprocess.run(["tar", "-xm", "-C", tree], input=archive.stdout, check=True)
    try:
        return build(tree, cache, copy)
    finally:
        subprocess.run(["./bazelw", "shutdown"], cwd=tree, check=False)


def run(prefix: list[str], program: Path, pattern: str, seconds: float) -> Figures:
    """The time of each benchmark, in the order that they ran."""
    flags = [
        f"--benchmark_filter={pattern}",
        f"--benchmark_min_time={seconds}",
        "--benchmark_format=json",
    ]
    done = subprocess.run([*prefix, program, *flags], capture_output=True, text=True)
    if done.returncode or not done.stdout:
        sys.exit(f"{program.name}: {done.stderr.strip()[-2000:]}")
    return {row["name"]: row["real_time"] for row in json.loads(done.stdout)["benchmarks"]}


def count_instructions(program: Path, pattern: str, core: int) -> Figures:
    """Of one pass through each benchmark's loop. On one core, so that no work is split."""
    with tempfile.TemporaryDirectory() as folder:
        valgrind = [
            *("taskset", "--cpu-list", str(core), "valgrind", "--tool=callgrind", "--quiet"),
            f"--callgrind-out-file={folder}/counts",
            "--zero-before=benchmark::State::StartKeepRunning()",
            "--dump-before=benchmark::State::FinishKeepRunning()",
        ]
        names = run(valgrind, program, pattern, 0)
        dumps = sorted(Path(folder).glob("counts.*"), key=lambda path: int(path.suffix[1:]))
        totals = [re.findall(r"^totals: (\d+)", dump.read_text(), re.M)[0] for dump in dumps]
    return dict(zip(names, map(float, totals), strict=True))


def time_ratios(base: Path, new: Path, pattern: str, rounds: int) -> dict[str, list[float]]:
    ratios: dict[str, list[float]] = {}
    for turn in range(rounds):
        order = (base, new) if turn % 2 else (new, base)
        times = {program: run([], program, pattern, 0.02) for program in order}
        for name in times[base].keys() & times[new].keys():
            ratios.setdefault(name, []).append(times[new][name] / times[base][name])
    return ratios


def compare(base: Path, new: Path, options: argparse.Namespace) -> bool:
    cores = sorted(os.sched_getaffinity(0))
    with ThreadPoolExecutor() as pool:
        before, after = pool.map(
            count_instructions, (base, new), [options.filter] * 2, (cores[0], cores[-1])
        )
    times = time_ratios(base, new, options.filter, options.rounds)
    if not times:
        sys.exit("the two have no benchmark in common")

    passed = True
    print(f"{'working tree / ' + options.revision:44} instructions   time (lowest to highest)")
    for name in {**before, **after}:
        if name not in times:
            print(f"{name:44} only in {'the working tree' if name in after else options.revision}")
            continue
        ratio, spread = after[name] / before[name], times[name]
        slower = ratio > 1 + options.instructions / 100 or min(spread) > 1 + options.time / 100
        passed &= not slower
        print(
            f"{name:44} {ratio:12.3f} {statistics.median(spread):6.2f} ({min(spread):.2f} to {max(spread):.2f})"
            + ("  SLOWER" if slower else "")
        )
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision", help="for example origin/main")
    parser.add_argument(
        "--filter",
        default=r"/(4|10000)(/|$)|^(Demangle|Unwind)/",
        help="which benchmarks (default: %(default)s)",
    )
    parser.add_argument("--rounds", type=int, default=9, help="of timing (default: %(default)s)")
    parser.add_argument(
        "--instructions",
        type=float,
        default=5,
        metavar="PERCENT",
        help="the growth that fails (default: %(default)s)",
    )
    parser.add_argument(
        "--time",
        type=float,
        default=10,
        metavar="PERCENT",
        help="the growth that fails if all rounds show it (default: %(default)s)",
    )
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "sanesym/gate")
    parser.add_argument(
        "--cache", type=Path, default=home / "cache", help="Bazel's disk cache for both builds"
    )
    options = parser.parse_args()
    if shutil.which("valgrind") is None:
        sys.exit("valgrind is needed: tools/install-packages bench/packages.txt")
    with tempfile.TemporaryDirectory() as folder:
        try:
            # Names of one length, since even that moves the stack.
            new = build(ROOT, options.cache, Path(folder, "new"))
            base = build_revision(options.revision, home, options.cache, Path(folder, "old"))
        except subprocess.CalledProcessError as error:
            sys.exit(f"`{' '.join(map(str, error.cmd))}` failed")
        return 0 if compare(base, new, options) else 1


if __name__ == "__main__":
    raise SystemExit(main())
