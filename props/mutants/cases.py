"""Builds all tests in a copy of the tree, and runs their cases one by one, within limits."""

import contextlib
import json
import math
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mutation import ROOT

# Bazel runs this in place of each test, which tells how it would have run the test.
RECORDER = """\
import json, os, sys, tempfile
with tempfile.NamedTemporaryFile("w", dir=sys.argv[1], delete=False) as out:
    json.dump([sys.argv[2:], os.getcwd(), dict(os.environ)], out)
"""
# Prints the cases of a Python test.
LISTER = """\
import runpy, sys, unittest
for name, value in runpy.run_path(sys.argv[1]).items():
    if isinstance(value, type) and issubclass(value, unittest.TestCase):
        for method in unittest.TestLoader().getTestCaseNames(value):
            print(f"{name}.{method}")
"""
MAX_BYTES = 3 << 30


def processes_of(session: int) -> Iterator[int]:
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getsid(pid) == session:
                yield pid


def bytes_used_by(pid: int) -> int:
    """In memory and on disk. An rlimit would also count what sanitizers reserve, and sparse files."""
    try:
        text = Path(f"/proc/{pid}/status").read_text() + Path(f"/proc/{pid}/io").read_text()
    except OSError:
        return 0
    fields = dict(re.findall(r"^(\w+):\s+(\d+)", text, re.MULTILINE))
    return int(fields.get("VmRSS", 0)) * 1024 + int(fields["write_bytes"])


def supervise(leader: int, deadline: float) -> None:
    """Waits until the leader ends or passes a limit, and kills what is left of its session."""
    with open(os.pidfd_open(leader)) as ended:
        while not select.select([ended], [], [], 0.25)[0] and time.monotonic() < deadline:
            if sum(map(bytes_used_by, processes_of(leader))) > MAX_BYTES:
                break
    for pid in processes_of(leader):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@dataclass(frozen=True)
class Usage:
    passed: bool
    cpu_seconds: float
    seconds: float


@dataclass(frozen=True)
class Case:
    name: str
    command: list[str]
    directory: str
    environment: dict[str, str]

    def run(self, variables: dict[str, str], usual: Usage | None = None) -> Usage:
        """It fails if it takes far longer than `usual`. CPU time catches a loop under any load."""
        cpu_seconds = 10 + math.ceil(10 * usual.cpu_seconds) if usual else 600
        seconds = 60 + 20 * usual.seconds if usual else 1800
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            # Some tests give up their privileges.
            os.chmod(scratch, 0o755)
            folders = dict.fromkeys(["HOME", "TMPDIR", "TEST_TMPDIR", "GTEST_TMP_DIR"], scratch)
            started = time.monotonic()
            with subprocess.Popen(
                ["prlimit", "--core=0", f"--cpu={cpu_seconds}", *self.command],
                cwd=self.directory,
                env=self.environment | folders | variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ) as process:
                supervise(process.pid, started + seconds)
                _, process.returncode, used = os.wait4(process.pid, 0)
        cpu_used = used.ru_utime + used.ru_stime
        return Usage(process.returncode == 0, cpu_used, time.monotonic() - started)

    def output_of(self, *command: str) -> str:
        environment = self.environment | {"PYTHONPATH": self.directory}
        return subprocess.check_output(command, cwd=self.directory, env=environment, text=True)

    def split(self) -> list["Case"]:
        """The cases of a whole test. One that has no framework stays whole."""
        program = self.command[0]
        if Path(self.directory, program + ".py").exists():
            names = self.output_of("python3", "-c", LISTER, program + ".py").split()
            parts = {name: ["--failfast", name] for name in names}
        elif b"gtest_list_tests" in Path(self.directory, program).read_bytes():
            listing = self.output_of(program, "--gtest_list_tests")
            parts = {
                suite + test: ["--gtest_filter=" + suite + test]
                for suite, tests in re.findall(r"^(\S+\.).*\n((?: .*\n)+)", listing, re.MULTILINE)
                for test in re.findall(r"^ +(\S+)", tests, re.MULTILINE)
            }
        else:
            parts = {}
        return [
            replace(self, name=f"{self.name} {name}", command=self.command + arguments)
            for name, arguments in parts.items()
        ] or [self]


def build(work: Path, sources: dict[str, str], targets: list[str], jobs: int) -> list[Case]:
    """The whole tests, built under `work` from the tree with these sources changed."""
    tree, records = work / "tree", work / "records"
    tree.mkdir()
    records.mkdir()
    copy = "git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -xC "
    subprocess.run(copy + shlex.quote(str(tree)), shell=True, cwd=ROOT, check=True)
    for path, text in sources.items():
        (tree / path).write_text(text)
    (work / "record.py").write_text(RECORDER)
    command = ["./bazelw", "--batch", f"--output_base={work}/output", "test", "--build_tests_only"]
    command += ["--nocache_test_results", "--strategy=TestRunner=local", "--test_summary=terse"]
    command += [f"--jobs={jobs}", f"--local_resources=cpu={jobs}"]
    command += [f"--run_under={sys.executable} {work}/record.py {records}", "--", *targets]
    done = subprocess.run(command, cwd=tree, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr + "The tests do not build.")

    tests = []
    for record in records.iterdir():
        arguments, directory, environment = json.loads(record.read_text())
        for report in ("XML_OUTPUT_FILE", "TEST_PREMATURE_EXIT_FILE"):
            environment.pop(report, None)
        # That a property fails is enough, and shrinking its input takes long.
        environment["RC_PARAMS"] = environment.get("RC_PARAMS", "") + " noshrink=1"
        tests.append(Case(environment["TEST_TARGET"], arguments, directory, environment))
    return sorted(tests, key=lambda test: test.name)
