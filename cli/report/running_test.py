"""What a recording takes from this machine: from a process that still runs, and the vDSO."""

import os
import struct
import subprocess
import unittest
from pathlib import Path

from cli.testing.recordings import Stream, build_id_of, padded
from cli.testing.report_support import ReportTest
from cli.testing.support import compile_c, symbols_of

HOST = os.uname().nodename
# With an argument, its main thread ends.
PROGRAM = """\
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
void *NAME(void *unused) { puts("ready"), fflush(stdout), getchar(), exit(0); }
int main(int argc, char **argv) {
  pthread_t thread;
  if (argc == 1) NAME(0);
  pthread_create(&thread, 0, NAME, 0);
  pthread_exit(0);
}
"""


def code_of(folder, path):
    """The start, size and offset of its executable mapping."""
    for line in Path(folder, "maps").read_text().splitlines():
        span, rights, offset, *_ = line.split()
        if "x" in rights and line.endswith(path):
            start, end = (int(word, 16) for word in span.split("-"))
            return start, end - start, int(offset, 16)
    return None


class Running(ReportTest):
    def start(self, *words):
        self.address = compile_c("-no-pie -pthread -DNAME=ran", PROGRAM)["ran"][0]
        self.path, self.id = f"{Path.cwd()}/a", build_id_of("a")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = self.enterContext(subprocess.Popen(["./a", *words], **pipes))
        process.stdout.readline()
        self.pid = process.pid

    def row(self, stream, *words):
        (row,) = self.rows("-i", "-", *words, stdin=bytes(stream))
        return row

    def test_a_deleted_program_is_read_from_the_process_that_has_most_of_the_files(self):
        self.start()
        start, size, offset = code_of(f"/proc/{self.pid}", self.path)
        Path("a").unlink()

        def name(host=HOST, path=self.path, shift=0, others=(), then=None, words=()):
            stream = Stream(pid=self.pid, host=host)
            stream.map(1, path, start + shift, size, offset, self.id)
            for number, (other, is_code) in enumerate(others, 1):
                stream.map(1, other, number << 12, 0x1000, is_code=is_code)
            stream.sample(2, self.address + shift)
            if then:
                then(stream, 3)
            return self.row(stream, *words)["symbol"]

        for options in (
            {},
            {"others": [("/closed", True)]},
            {"others": [("/data", False), ("//anon", True)] * 2},
            {"words": ["--trust"]},
        ):
            self.assertEqual(name(**options), "ran", options)
        for options in (
            {"host": ""},
            {"host": "elsewhere"},
            {"path": self.path + "2"},
            {"shift": -0x800},
            {"others": [("/closed", True)] * 2},
            {"then": Stream.exec},
            {"then": Stream.exit},
        ):
            self.assertIsNone(name(**options), options)
        compile_c("-no-pie -pthread -DNAME=rebuilt", PROGRAM)
        self.assertEqual((name(), name(words=["--trust"])), ("ran", "rebuilt"))

    def test_a_perf_map_in_the_sysroot_wins_over_the_process(self):
        self.start()
        Path("root/tmp").mkdir(parents=True)
        Path(f"root/tmp/perf-{self.pid}.map").write_text("5000 10 compiled\n")
        stream = Stream(pid=self.pid, host=HOST)
        stream.map(1, self.path, *code_of(f"/proc/{self.pid}", self.path))
        stream.map(1, "//anon", 0x5000, 0x1000)
        stream.sample(2, 0x5000)
        self.assertEqual(self.row(stream, "--sysroot", "root")["symbol"], "compiled")

    def test_a_process_without_its_main_thread(self):
        self.start("leave")
        while Path(f"/proc/{self.pid}/maps").read_text():
            pass
        (tid,) = {int(task.name) for task in Path(f"/proc/{self.pid}/task").iterdir()} - {self.pid}

        def listing(address, host=HOST, thread=tid):
            """perf lists the threads of such a process, and no mappings."""
            stream = Stream(pid=self.pid, host=host)
            stream.change(0, 3, struct.pack("<II", self.pid, thread) + padded("a"))
            stream.sample(1, address)
            return stream

        self.assertEqual(self.row(listing(self.address))["dso"], self.path)
        for options in ({"host": ""}, {"host": "elsewhere"}, {"thread": 1}, {"thread": self.pid}):
            self.assertIsNone(self.row(listing(self.address, **options))["dso"], options)
        if vdso := code_of(f"/proc/{tid}", "[vdso]"):
            self.assertEqual(self.row(listing(vdso[0]))["dso"], "[vdso]")
        # A process that is younger than the recording is another.
        Path("perf.data").write_bytes(bytes(listing(self.address)))
        os.utime("perf.data", (0, Path("a").stat().st_mtime - 3600))
        self.assertIsNone(self.rows()[0]["dso"])

        # The end of the main thread is not that of the process.
        stream = Stream(pid=self.pid, host=HOST)
        stream.map(1, self.path, *code_of(f"/proc/{tid}", self.path), self.id)
        stream.exit(2)
        stream.sample(3, self.address)
        Path("a").unlink()
        self.assertEqual(self.row(stream)["symbol"], "ran")

    def test_this_kernels_vdso_stands_in_for_one_without_a_build_id(self):
        start, size, _ = code_of("/proc/self", "[vdso]") or self.skipTest("there is no vDSO")
        with Path("/proc/self/mem").open("rb", buffering=0) as memory:
            memory.seek(start)
            Path("vdso").write_bytes(memory.read(size))
        offset = next(at for name, (at, _) in symbols_of("vdso").items() if "gettimeofday" in name)
        for host, release, place, is_named in (
            (HOST, os.uname().release, 1 << 32, True),
            (HOST, os.uname().release, 1 << 31, False),
            (HOST, "1.0", 1 << 32, False),
            ("elsewhere", os.uname().release, 1 << 32, False),
        ):
            stream = Stream(host=host, release=release)
            stream.map(1, "[vdso]", place, size)
            stream.sample(2, place + offset)
            self.assertEqual("gettimeofday" in (self.row(stream)["symbol"] or ""), is_named)


if __name__ == "__main__":
    unittest.main()
