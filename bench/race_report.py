#!/usr/bin/env python3
"""Records a C++ program and a build, and races `sanesym report` against perf on them."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from racing import SANESYM, Command, duration, output_of, print_header, print_race, race

SAMPLES = 200_000
# Each has a copy of 8 KiB of its stack.
COPIED_SAMPLES = 40_000
HERTZ = 20_000
PATIENCE_SECONDS = 60
# Each is five processes.
BUILD_JOBS = 200

# A small log analyser on ordinary libraries. It runs for as many seconds of CPU as it is told.
WORKLOAD = r"""
#define FMT_HEADER_ONLY
#include <fmt/format.h>
#include <rapidjson/document.h>
#include <rapidjson/prettywriter.h>
#include <algorithm>
#include <ctime>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <unordered_map>

struct Request { std::string user, path; int status; double seconds; };
std::mt19937 chance;

std::string Word() {
  std::string word(3 + chance() % 6, ' ');
  for (char& c : word) c = "etaoinshr"[chance() % 9];
  return word;
}

std::string MakeLog() {
  std::string log = "[";
  for (int i = 0; i < 2000; ++i)
    log += fmt::format(R"({}{{"user":"{}","path":"/{}/{}","status":{},"seconds":{}}})",
                       i ? "," : "", Word(), Word(), chance() % 999, 200 + chance() % 4 * 100,
                       std::exponential_distribution<>(9)(chance));
  return log + "]";
}

std::vector<Request> Parse(const std::string& log) {
  rapidjson::Document document;
  std::vector<Request> requests;
  for (auto& value : document.Parse(log.c_str()).GetArray())
    requests.push_back({value["user"].GetString(), value["path"].GetString(),
                        value["status"].GetInt(), value["seconds"].GetDouble()});
  return requests;
}

size_t Summarise(std::vector<Request> requests) {
  const std::regex route(R"(/([a-z]+)/(\d+))");
  std::map<std::string, std::vector<double>> times;
  std::unordered_map<std::string, std::shared_ptr<std::set<int>>> visits;
  std::stable_sort(requests.begin(), requests.end(),
                   [](auto& a, auto& b) { return a.user < b.user; });
  for (const Request& request : requests) {
    std::smatch match;
    if (!std::regex_match(request.path, match, route)) continue;
    times[match[1].str().substr(0, 3)].push_back(request.seconds);
    auto& pages = visits[request.user];
    if (!pages) pages = std::make_shared<std::set<int>>();
    pages->insert(std::stoi(match[2]));
  }
  rapidjson::StringBuffer text;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> json(text);
  std::ostringstream table;
  json.StartObject();
  for (auto& [name, seconds] : times) {
    std::sort(seconds.begin(), seconds.end());
    json.Key(name.c_str());
    json.Double(seconds[seconds.size() / 2]);
    table << name << ' ' << seconds.back() << '\n';
  }
  json.EndObject();
  return text.GetSize() + table.str().size() + visits.size();
}

int main(int, char** argv) {
  size_t sum = 0;
  while (clock() < atof(argv[1]) * CLOCKS_PER_SEC) sum += Summarise(Parse(MakeLog()));
  return sum == 0;
}
"""


def record(folder: Path, samples: int, call_graph: str = "fp") -> Path:
    """Reuses what the folder already has."""
    program, recording = folder / "workload", folder / f"{samples}-{call_graph}.data"
    if not program.exists():
        source = folder / "workload.cc"
        source.write_text(WORKLOAD)
        flags = ["-std=c++17", "-O2", "-g", "-fno-omit-frame-pointer"]
        subprocess.run(["g++", *flags, source, "-o", program], check=True)
    if not recording.exists():
        flags = ["-q", "-e", "cpu-clock", "-F", str(HERTZ), "-o", str(recording)]
        flags += ["--call-graph", call_graph, *(["-m", "32M"] if call_graph == "dwarf" else [])]
        subprocess.run(["perf", "record", *flags, program, str(samples / HERTZ)], check=True)
    return recording


def record_other_kinds(folder: Path) -> dict[str, Path]:
    """The same program with copied stacks, and a parallel build with both kinds of stack."""
    (folder / "unit.c").write_text('#include <stdio.h>\nint main(void) { return puts(""); }\n')
    build = ["sh", "-c", f"seq {BUILD_JOBS} | xargs -P 4 -I N gcc -O2 -g unit.c -o unit-N"]
    recordings = {}
    for label, stacks, hertz, command in (
        ("copied stacks", "dwarf", 2_000, ["./workload", "10"]),
        ("build", "fp", 10_000, build),
        ("build with copied stacks", "dwarf", 2_000, build),
    ):
        recordings[label] = folder / f"{label.replace(' ', '-')}.data"
        if not recordings[label].exists():
            flags = f"-q -e cpu-clock -F {hertz} --call-graph {stacks} -o".split()
            record_it: Command = ["perf", "record", *flags, recordings[label], *command]
            subprocess.run(record_it, cwd=folder, check=True)
    return recordings


def describe(recording: Path) -> str:
    ours: Command = [SANESYM, "report", "-i", recording]
    rows = map(json.loads, output_of([*ours, "--json"]).splitlines())
    samples = sum(row["samples"] for row in rows)
    theirs = output_of(["perf", "script", "-i", recording, "-G", "-F", "period"]).count("\n")
    if samples != theirs:
        raise RuntimeError(f"{recording}: sanesym counts {samples} samples, and perf {theirs}")
    stacks = output_of([*ours, "--folded"]).count("\n")
    return f"{samples:,} samples, {stacks:,} stacks, {recording.stat().st_size / 1e6:.0f} MB"


def time_perf_by_line(table: Command) -> str:
    command: Command = ["timeout", "-s", "KILL", str(PATIENCE_SECONDS), *table, "--sort", "srcline"]
    start = os.times().elapsed
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seconds = os.times().elapsed - start
    if seconds >= PATIENCE_SECONDS:
        return f"over {PATIENCE_SECONDS} s"
    done.check_returncode()
    return duration(seconds)


def race_recording(recording: Path, label: str, rounds: int) -> Command:
    """Returns perf's command for a table."""
    ours: Command = [SANESYM, "report", "-i", recording]
    # On copied stacks perf would run addr2line for inlined calls, which is far slower.
    report: Command = ["perf", "report", "-i", recording, "--no-inline", "--stdio", "-g", "none"]
    table: Command = [*report, "--no-children"]
    children: Command = [*report, "--children"]
    script: Command = ["perf", "script", "-i", recording, "--no-inline"]
    for work, flags, peer, theirs in (
        ("table by symbol", "", "perf report", table),
        ("folded stacks", "--folded", "perf script", script),
        ("folded stacks without inlines", "--folded --no-inlines", "perf script", script),
        ("table by line", "--sort line", "perf report by symbol", table),
        ("table with children", "--children", "perf report --children", children),
        ("every sample", "--script", "perf script", script),
        ("pprof", "--pprof -", "sanesym --folded", [*ours, "--folded"]),
    ):
        timings = race({"sanesym": [*ours, *flags.split()], peer: theirs}, rounds=rounds)
        print_race(f"{label}: {work}", timings)
    return table


def race_unwinding(folder: Path, scales: list[int], rounds: int) -> None:
    recordings = {scale: record(folder, scale * COPIED_SAMPLES, "dwarf") for scale in scales}
    for scale, recording in recordings.items():
        print(f"{scale}x: {describe(recording)}\n")
    print_header()
    for scale, recording in recordings.items():
        ours: Command = [SANESYM, "report", "-i", recording, "--folded"]
        script: Command = ["perf", "script", "-i", recording]
        for work, our_flag, their_flag in (
            ("unwound stacks without inlines", "--no-inlines", "--no-inline"),
            ("unwound stacks", "--inlines", "--inline"),
        ):
            # The large recording is only to show how time and memory grow.
            if scale != 1 and their_flag == "--inline":
                continue
            commands = {"sanesym": [*ours, our_flag], "perf script": [*script, their_flag]}
            print_race(f"{scale}x: {work}", race(commands, rounds=rounds if scale == 1 else 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which recordings stay for next time")
    parser.add_argument("--quick", action="store_true", help="leave out ten times the samples")
    parser.add_argument("--dwarf", action="store_true", help="race on copied stacks instead")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        # perf takes its cache from ~/.debug, and so does sanesym.
        os.environ["HOME"] = str(folder)
        if options.dwarf:
            race_unwinding(folder, [1] if options.quick else [1, 10], options.rounds)
            return
        recordings = {"1x": record(folder, SAMPLES)}
        if not options.quick:
            recordings["10x"] = record(folder, 10 * SAMPLES)
            recordings |= record_other_kinds(folder)
        for label, recording in recordings.items():
            print(f"{label}: {describe(recording)}\n")
        print_header()
        table = race_recording(recordings["1x"], "1x", options.rounds)
        if not options.quick:
            for label in list(recordings)[1:]:
                race_recording(recordings[label], label, rounds=1)
            print(f"\n1x: perf's own table by line: {time_perf_by_line(table)}")


if __name__ == "__main__":
    main()
