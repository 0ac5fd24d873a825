#!/usr/bin/env python3
"""Races lookups and jit2elf against `perf inject --jit`, and measures the agent's cost on javac.

It needs node, perf and a JDK, and: bazel build //cli:sanesym //jvmti:libsanesym-jvmti.so
"""

import argparse
import json
import os
import statistics
import struct
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from random import Random

from racing import SANESYM, Command, Timing, duration, function_addresses, run_once, write_addresses

AGENT = Path(__file__).resolve().parents[1] / "bazel-bin/jvmti/libsanesym-jvmti.so"

# With node's own 2,200 builtins, this makes about 10,000 loads.
SCRIPT = """
const vm = require('vm');
let sum = 0;
for (let n = 0; n < 3900; n++) {
  const f = vm.runInThisContext(`(function f${n}(x) {
    let s = ${n};
    for (let i = 0; i < x; i++) {
      s = (s * 31 + i) % 1000003;
    }
    return s;
  })`, {filename: 'generated.js'});
  for (let k = 0; k < 400; k++) sum += f(100);
}
"""

JAVA_CLASS = """
import java.util.*;
import java.util.stream.*;
class C%d<T extends Comparable<T>> {
  private final Map<String, List<T>> groups = new TreeMap<>();
%s
}
"""
JAVA_METHOD = """
  String m%d(List<T> items, int limit) {
    for (T item : items) groups.computeIfAbsent("k" + limit, key -> new ArrayList<>()).add(item);
    return groups.values().stream().flatMap(List::stream).sorted().limit(limit)
        .map(Object::toString).collect(Collectors.joining(", "));
  }
"""


def medians(
    commands: Mapping[str, Command], rounds: int, stdin: Path | None = None
) -> dict[str, Timing]:
    """Each run starts with no ELF files. They are only put aside, since ext4 is slow to make files
    just after many were deleted."""
    runs: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            aside = Path(tempfile.mkdtemp(dir="."))
            for pattern in ("jitted*", "build-ids"):
                for path in list(Path().glob(pattern)):
                    path.rename(aside / path.name)
            os.sync()
            runs[name].append(run_once(command, stdin))
    return {
        name: Timing(
            statistics.median(timing.seconds for timing in timings),
            statistics.median(timing.cpu_seconds for timing in timings),
            max(timing.megabytes for timing in timings),
        )
        for name, timings in runs.items()
    }


def describe(dump: Path) -> str:
    report = subprocess.run([SANESYM, "check", "--json", dump], capture_output=True, check=True)
    return f"{json.loads(report.stdout)['symbols']:,} loads, {dump.stat().st_size / 1e6:.1f} MB"


def race_perf(rounds: int) -> None:
    """Most of perf's time goes into its cache of build IDs, unless the recording has none."""
    for flags in ("-N", "-N -B"):
        os.chdir(tempfile.mkdtemp(dir="."))
        race_recording(flags, rounds)
        os.chdir("..")


def race_recording(flags: str, rounds: int) -> None:
    Path("many.js").write_text(SCRIPT)
    run_once(f"perf record {flags} -e cpu-clock:u -k 1 node --perf-prof many.js".split())
    (dump,) = Path().glob("jit-*.dump")
    addresses = write_addresses(function_addresses(dump, 100_000), Path("addresses"))
    peer = (
        f"perf --buildid-dir {Path('build-ids').resolve()} inject --jit -i perf.data -o jitted.data"
    )
    commands: dict[str, Command] = {
        "perf inject --jit": peer.split(),
        "open and 100,000 lookups with lines": [SANESYM, "lookup", dump],
        "jit2elf": [SANESYM, "jit2elf", dump, "-o", "jitted"],
    }
    timings = medians(commands, rounds, addresses)
    print(f"\nperf record {flags} node: {describe(dump)}\n")
    print("| Work | Time | CPU time | Times faster |\n|---|---|---|---|")
    for name, timing in timings.items():
        ratio = timings["perf inject --jit"].seconds / timing.seconds
        times = f"{duration(timing.seconds)} | {duration(timing.cpu_seconds)}"
        print(f"| {name} | {times} | {ratio:.1f} |")


def write_loads(count: int, arena: int) -> Path:
    """Small functions with one line each, at random places in the arena."""
    random, path = Random(1), Path("generated.dump")
    with path.open("wb") as out:
        out.write(struct.pack("=6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0))
        for n in range(count):
            address, size = random.randrange(0, arena, 16), random.randrange(32, 128)
            out.write(struct.pack("=2I4Q2I5s", 2, 53, n, address, 1, address, 1, 0, b"a.js"))
            fields = (0, 72 + size, n, 1, 1, address, address, size, n, b"function%d" % n)
            out.write(struct.pack(f"=2IQ2I4Q16s{size}x", *fields))
    return path


def measure_growth(rounds: int) -> None:
    print("\n| Loads | Addresses | Open and one lookup | For each load |\n|---|---|---|---|")
    for spread, arena in (("rarely reused", 1 << 36), ("all within 64 KB", 1 << 16)):
        for count in (10_000, 100_000, 1_000_000):
            command: Command = [SANESYM, "lookup", write_loads(count, arena), "0"]
            seconds = medians({"lookup": command}, rounds)["lookup"].seconds
            print(
                f"| {count:,} | {spread} | {duration(seconds)} | {seconds / count * 1e9:.0f} ns |"
            )


def measure_agent(rounds: int) -> None:
    methods = "".join(JAVA_METHOD % n for n in range(10))
    sources = [Path(f"C{n}.java") for n in range(100)]
    for n, source in enumerate(sources):
        source.write_text(JAVA_CLASS % (n, methods))
    os.environ["JITDUMPDIR"] = dumps = tempfile.mkdtemp(dir=".")
    javac: Command = ["javac", "-d", "classes", *sources]
    timings = medians({"plain": javac, "agent": [*javac, f"-J-agentpath:{AGENT}"]}, rounds)
    plain, agent = timings["plain"], timings["agent"]
    dump = next(Path(dumps).iterdir())
    print(f"\njavac: {describe(dump)}\n")
    print("| Clock | Without the agent | With it | Cost |\n|---|---|---|---|")
    for clock, before, after in (
        ("wall", plain.seconds, agent.seconds),
        ("CPU", plain.cpu_seconds, agent.cpu_seconds),
    ):
        print(f"| {clock} | {duration(before)} | {duration(after)} | {after / before - 1:+.1%} |")


def main() -> None:
    parts = {"perf": (race_perf, 5), "growth": (measure_growth, 3), "agent": (measure_agent, 15)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--rounds", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, (measure, rounds) in parts.items():
            if options.only in (None, name):
                measure(options.rounds or rounds)


if __name__ == "__main__":
    main()
