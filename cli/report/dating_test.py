"""The rules that compare the times of files with those of a recording, to the nanosecond.

The kernel sets a file's times, so each recording is written to fit around them.
"""

import gzip
import os
import shutil
import unittest
from pathlib import Path

from cli.testing.jit_support import Dump
from cli.testing.recordings import Stream, build_id_of
from cli.testing.report_support import ReportTest
from cli.testing.support import compile_c, sh

MS, SECOND, HOUR = 10**6, 10**9, 3600 * 10**9
# What the rules allow for the lag of file times.
TICK = 10 * MS
# No process has this ID.
PID = 2**22 + 7
RAN = "ran"


def birth_of(path):
    return int(sh(f"stat -c %.9W {path}").replace(".", ""))


def set_written(path, time):
    """Gives the time of this change."""
    os.utime(path, ns=(time, time))
    return Path(path).stat().st_ctime_ns


class DatingTest(ReportTest):
    """`a` is born, then written, and changed at least three ticks later."""

    def setUp(self):
        super().setUp()
        self.require_success("test $(stat -c %W .) != 0", "files have no time of birth here")
        self.require_success("lsattr -dv .", "inodes have no generations here")
        flags = "-shared -fPIC -nostdlib -Wl,-z,separate-code"
        self.address = compile_c(flags, "int ran(void) { return 1; }")["ran"][0]
        self.path, self.id, self.born = f"{Path.cwd()}/a", build_id_of("a"), birth_of("a")
        status, generation = Path("a").stat(), int(sh("lsattr -v a").split()[0])
        self.inode = (os.major(status.st_dev), os.minor(status.st_dev), status.st_ino, generation)
        self.written = self.born + 1
        while (changed := set_written("a", self.written)) < self.born + 3 * TICK:
            pass
        self.changed = changed

    def stream(self, start, is_dated=True, host=""):
        """The process starts at the recording's time 1, which is `start` by the time of day."""
        stream = Stream(pid=PID, host=host)
        if is_dated:
            stream.set_time_of_day(start, 1)
        stream.exec(1)
        return stream

    def verdict(self, stream, finished, *words):
        """A recording that is compressed is known to be a copy."""
        Path("perf.data").write_bytes(gzip.compress(bytes(stream)))
        set_written("perf.data", finished)
        (row,) = self.rows(*words)
        return row["symbol"] or row["reason"]

    def judge(self, mapped, finished, length=0, build_id=b"", inode=None, **options):
        """Without `mapped`, the recording states no time of day."""
        stream = self.stream(mapped, mapped is not None, **options)
        stream.map(1, self.path, 0x1000, 0x1000, 0x1000, inode=inode or self.inode)
        stream.sample(1, self.address)
        stream.exit(1 + length)
        stream.add_build_id(self.path, build_id)
        return self.verdict(stream, finished)

    def check(self, *rows, **options):
        for number, (*times, expected) in enumerate(rows):
            found = self.judge(*times, **options)
            if expected == RAN:
                self.assertEqual(found, RAN, number)
            self.assertIn(expected, found, number)

    def make_unpacked(self):
        self.changed = set_written("a", 1000 * SECOND)

    def cache(self, put):
        """Gives the time at which perf's cache got `a`."""
        folder = Path(f".debug{self.path}/{self.id.hex()}")
        shutil.rmtree(".debug", ignore_errors=True)
        Path(f".debug/.build-id/{self.id[:1].hex()}").mkdir(parents=True)
        Path(f".debug/.build-id/{self.id[:1].hex()}/{self.id[1:].hex()}").symlink_to(
            folder.absolute()
        )
        folder.mkdir(parents=True)
        put("a", folder / "elf")
        return birth_of(folder)


class Programs(DatingTest):
    def test_without_a_build_id_any_change_must_precede_the_mapping(self):
        later = self.changed + HOUR
        self.check(
            (self.changed, later, RAN),
            (self.changed - 1, later, "it was changed afterwards"),
            (self.written, later, "it was changed afterwards"),
            (self.written - 1, later, "it was written afterwards"),
        )

    def test_a_copy_is_dated_by_the_birth_of_the_program(self):
        later, enough = self.changed + HOUR, self.changed - self.born - TICK
        self.check(
            (None, later, enough, RAN),
            (None, later, enough - 1, "nothing shows that it is older"),
            (None, self.changed - TICK, 0, "nothing shows that it is older"),
            (None, self.changed - TICK - 1, 0, "it was changed afterwards"),
        )
        # A later file may have got the inode's number.
        self.check((None, later, enough, "nothing shows"), inode=(*self.inode[:3], 0))

    def test_a_process_ends_with_its_last_thread(self):
        enough = self.changed - self.born - TICK
        for first, second, is_named in ((PID, PID + 1, True), (PID + 1, 0, True), (PID, 0, False)):
            stream = self.stream(0, is_dated=False)
            stream.map(1, self.path, 0x1000, 0x1000, 0x1000, inode=self.inode)
            stream.exit(2, first)
            stream.sample(1 + enough, self.address)
            if second:
                stream.exit(1 + enough, second)
            self.assertEqual(self.verdict(stream, self.changed + HOUR) == RAN, is_named)

    def test_unpacking_explains_a_change(self):
        self.make_unpacked()
        later, no_generation = self.changed + HOUR, (*self.inode[:3], 0)
        self.check((None, later, RAN), (self.changed - 1, later, "it was changed afterwards"))
        self.check((None, later, RAN), inode=no_generation)
        self.check((None, later, RAN), build_id=b"\xab" * 20)
        self.check((None, later, "build ID differs"), build_id=b"\xab" * 20, inode=no_generation)
        os.link("a", "layer")
        self.check((self.born, later, RAN), (self.born - 1, later, "it was changed afterwards"))
        # No package is younger than its files.
        set_written("a", (self.born // SECOND + 9) * SECOND)
        self.check((None, later, "nothing shows"))

    def test_perfs_own_link_explains_a_change(self):
        # perf makes the folder and the link within 100 ms.
        while (cached := self.cache(os.link)) + 100 * MS <= Path("a").stat().st_ctime_ns:
            pass
        self.check((self.written, cached, RAN), (self.written, cached - 1, "changed afterwards"))
        cached = self.cache(shutil.copy)
        self.check((self.written, cached, "changed afterwards"))

    def test_perfs_build_id_is_doubted_if_the_file_changed_while_it_ran(self):
        self.check(
            (self.written - 1, self.written, "changed while perf ran"),
            (self.written - 1, self.written - 1, RAN),
            (self.written, self.changed, "changed while perf ran"),
            (self.written, self.changed - 1, RAN),
            (self.changed, self.changed, RAN),
            (None, self.changed, 2 * TICK, RAN),
            build_id=self.id,
        )
        os.link("a", "other")
        self.check((self.written, self.written + 2 * SECOND, RAN), build_id=self.id)
        Path("other").unlink()
        self.make_unpacked()
        self.check((self.born, self.changed, RAN), build_id=self.id)

    def test_a_copy_does_not_date_a_program_that_was_written_in_place(self):
        written = self.born + SECOND
        set_written("a", written)
        self.check(
            (None, written, "written in place"),
            (None, written - 1, RAN),
            (None, written + HOUR, SECOND - TICK, RAN),
            (None, written + HOUR, SECOND - TICK - 1, "written in place"),
            build_id=self.id,
        )

    def test_another_inode_counts_if_perf_could_have_read_it(self):
        other = (*self.inode[:2], self.inode[2] + 1, 0)
        before, doubt = self.born - SECOND, "may have read its build ID from another file"
        self.check((before, self.born, "its inode differs"), inode=other)
        known = {"inode": other, "build_id": self.id}
        self.check((before, self.born, doubt), (before, self.born - 1, RAN), **known)
        self.check((before, self.born, RAN), host="elsewhere", **known)
        for put, verdict in ((shutil.copy, RAN), (os.link, doubt)):
            cached = self.cache(put)
            Path("a").rename("away")
            self.check((cached, cached + SECOND, verdict), **known)
            Path("away").rename("a")

    def test_the_inodes_of_injected_files_are_made_up(self):
        for name, verdict in (("jitted-7.so", RAN), ("jitted-7", "inode"), ("other.so", "inode")):
            self.path = str(Path(shutil.copy("a", name)).absolute())
            self.check((self.born, self.born, verdict))


class JitFiles(DatingTest):
    def test_a_perf_map_is_written_while_its_process_may_run(self):
        start, finished = self.born + HOUR, self.born + HOUR + SECOND
        Path("root/tmp").mkdir(parents=True)
        for folder, is_dated, written, verdict in (
            (".", True, start - TICK, RAN),
            (".", True, start - TICK - 1, "an earlier process"),
            (".", True, finished + TICK, RAN),
            (".", True, finished + TICK + 1, "after the process had ended"),
            # A copy may have lost the fraction of its time, or all of it.
            ("root/tmp", True, start - 2 * SECOND, RAN),
            ("root/tmp", True, start - 2 * SECOND - 1, "an earlier process"),
            ("root/tmp", True, finished + HOUR, RAN),
            (".", False, finished + TICK - HOUR, RAN),
            (".", False, finished + TICK - HOUR - 1, "over an hour older"),
        ):
            path = Path(f"{folder}/perf-{PID}.map")
            path.write_text("5000 10 ran\n")
            set_written(path, written)
            stream = self.stream(start, is_dated)
            stream.map(1, "//anon", 0x5000, 0x1000)
            stream.sample(1, 0x5000)
            stream.exit(1)
            found = self.verdict(stream, finished, *(["--sysroot", "root"] * (folder != ".")))
            self.assertEqual(found == RAN, verdict == RAN, found)
            self.assertIn(verdict, found)
            path.unlink()

    def test_the_times_of_a_perf_map_count_only_where_they_can_be_compared(self):
        path = Path(f"tmp/perf-{PID}.map")
        path.parent.mkdir()
        path.write_text("5000 10 ran\n")
        for host, is_dated, written, words, is_used in (
            ("elsewhere", True, self.born - 2 * HOUR, ("--sysroot", "."), False),
            ("elsewhere", False, self.born - 2 * HOUR, ("--sysroot", "."), True),
            # The process outlived the recording.
            ("", True, self.born + HOUR, (), True),
        ):
            set_written(path, written)
            if not words:
                path.rename(path.name)
            stream = self.stream(self.born, is_dated, host)
            stream.map(1, "//anon", 0x5000, 0x1000)
            stream.sample(1, 0x5000)
            self.assertEqual(self.verdict(stream, self.changed, *words) == RAN, is_used, host)

    def test_a_perf_map_is_no_older_than_the_files_that_are_known_to_have_run(self):
        Path(f"perf-{PID}.map").write_text("5000 10 ran\n")
        for inode, age, is_used in (
            (self.inode, TICK, True),
            (self.inode, TICK + 1, False),
            ((*self.inode[:3], 0), SECOND, True),
            ((*self.inode[:3], self.inode[3] ^ 1), SECOND, True),
        ):
            set_written(f"perf-{PID}.map", self.born - age)
            stream = self.stream(0, is_dated=False)
            stream.map(1, self.path, 0x1000, 0x1000, 0x1000, inode=inode)
            stream.map(1, "//anon", 0x5000, 0x1000)
            stream.sample(1, 0x5000)
            self.assertEqual(self.verdict(stream, self.changed) == RAN, is_used, (inode, age))

    def test_the_inode_and_the_end_of_a_jitdump_count_only_on_this_host(self):
        dump = f"{Path.cwd()}/jit-{PID}.dump"
        Dump().load("ran", 0x5000, 16).save(dump)
        for host, inode, written, is_used in (
            ("", (0, 0, 0, 0), self.born, True),
            ("", self.inode, self.born, False),
            ("", (0, 0, 0, 0), self.born + HOUR, False),
            ("elsewhere", self.inode, self.born + HOUR, True),
        ):
            set_written(dump, written)
            stream = self.stream(self.born, host=host)
            stream.map(1, dump, 0x9000, 0x1000, inode=inode)
            stream.map(1, "//anon", 0x5000, 0x1000)
            stream.sample(1, 0x5000)
            stream.exit(2)
            self.assertEqual(self.verdict(stream, self.changed) == RAN, is_used, (host, inode))


if __name__ == "__main__":
    unittest.main()
