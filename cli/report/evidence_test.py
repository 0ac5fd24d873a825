"""Recordings whose records do not tell the whole truth. None of this needs perf."""

import os
import struct
import unittest
from pathlib import Path

from cli.testing.jit_support import Dump
from cli.testing.recordings import KERNEL, Stream, build_id_of, quads
from cli.testing.report_support import ReportTest, samples_by
from cli.testing.support import compile_c, sh

BASE = 0x7F0000000000
TEXT = 0xFFFFFFFF81000000


class EvidenceTest(ReportTest):
    def names(self, stream, *words):
        rows = self.rows("-i", "-", "--sysroot", ".", *words, stdin=bytes(stream))
        return dict(samples_by("symbol", rows))


class Mappings(EvidenceTest):
    """`first` and `second` are libraries with one function, at the same place."""

    def setUp(self):
        super().setUp()
        for name in ("first", "second"):
            self.offset = self.link(name, f"int {name}(void) {{ return 1; }}")

    def link(self, name, source):
        return compile_c("-shared -fPIC -nostdlib -Wl,-z,separate-code", source, name)[name][0]

    def load(self, stream, time, name, size=0x1000):
        stream.map(time, "/" + name, BASE + 0x1000, size, 0x1000)

    def test_a_mapping_must_have_the_extent_of_the_code(self):
        self.link("large", 'void large(void) { __asm__(".fill 0x2800, 1, 0"); }')
        for name, size, found in (
            ("first", 0x1000, "first"),
            ("first", 0x3000, None),
            ("large", 0x3000, "large"),
            ("large", 0x1000, None),
        ):
            stream = Stream()
            self.load(stream, 1, name, size)
            stream.sample(2, BASE + self.offset)
            self.assertEqual(self.names(stream), {found: 1}, (name, size))
        self.assertIn("does not fit", self.summary)
        self.assertEqual(self.names(stream, "--trust"), {"large": 1})
        # V8 maps a part of its code a second time.
        stream.map(1, "/large", BASE + 0x101000, 0x3000, 0x1000)
        self.assertEqual(self.names(stream), {"large": 1})

    def test_after_lost_records_a_reused_range_is_in_doubt(self):
        for later, expected in (
            ("second", {"first": 1, None: 1, "second": 1}),
            ("first", {"first": 3}),
        ):
            stream = Stream()
            self.load(stream, 1, "first")
            stream.sample(2, BASE + self.offset)
            stream.lose(3)
            stream.sample(4, BASE + self.offset)
            self.load(stream, 5, later)
            stream.sample(6, BASE + self.offset)
            self.assertEqual(self.names(stream), expected)

    def test_after_lost_records_only_the_same_load_removes_the_doubt(self):
        known = build_id_of("first")
        for before, after, offset, samples in (
            (known, known, 0x1000, 2),
            (known, b"", 0x1000, 2),
            (b"", known, 0x1000, 2),
            (known, build_id_of("second"), 0x1000, 1),
            (known, known, 0x2000, 1),
        ):
            stream = Stream()
            stream.map(1, "/first", BASE + 0x1000, 0x1000, 0x1000, before)
            stream.sample(2, BASE + self.offset)
            stream.lose(3)
            stream.sample(4, BASE + self.offset)
            stream.map(5, "/first", BASE + 0x1000, 0x1000, offset, after)
            self.assertEqual(self.names(stream)["first"], samples, (before, after, offset))

    def test_an_unknown_inode_is_no_sign_of_other_code(self):
        for before, after, is_in_doubt in ((5, 5, 0), (5, 0, 0), (0, 5, 0), (5, 6, 1)):
            stream = Stream()
            stream.map(1, "/gone", BASE, 0x1000, inode=(8, 1, before, 0))
            stream.lose(2)
            stream.sample(3, BASE)
            stream.map(4, "/gone", BASE, 0x1000, inode=(8, 1, after, 0))
            self.names(stream)
            self.assertEqual(
                "pass --trust to believe" in self.summary, is_in_doubt, (before, after)
            )

    def test_a_loss_casts_doubt_only_where_other_code_came_to_lie(self):
        for first, second, start, is_code, words, is_in_doubt in (
            ("/gone", "/other", BASE + 0xFFF, True, (), True),
            ("/gone", "/other", BASE + 0x1000, True, (), False),
            ("/gone", "/other", BASE, False, (), False),
            ("/gone", "/other", BASE, True, ("--trust",), False),
            ("//anon", "/other", BASE, True, (), True),
            ("//anon", "[heap]", BASE, True, (), False),
        ):
            stream = Stream()
            stream.map(1, first, BASE, 0x1000)
            stream.lose(2)
            stream.sample(3, BASE)
            stream.map(4, second, start, 0x1000, is_code=is_code)
            self.names(stream, *words)
            self.assertEqual(
                "pass --trust to believe" in self.summary, is_in_doubt, (second, start)
            )

    def test_a_loss_began_after_the_last_record_of_its_buffer(self):
        stream = Stream()
        self.load(stream, 1, "first")
        stream.sample(3, BASE + self.offset)
        stream.lose(10)
        # From the buffer of another CPU.
        stream.sample(2, BASE + self.offset)
        stream.sample(5, BASE + self.offset)
        self.load(stream, 11, "second")
        self.assertEqual(self.names(stream), {"first": 2, None: 1})

    def test_an_empty_mapping_adds_nothing_to_the_extent(self):
        self.link("large", 'void large(void) { __asm__(".fill 0x2800, 1, 0"); }')
        stream = Stream()
        self.load(stream, 1, "large")
        stream.map(1, "/large", BASE + 0x101000, 0, 0x9000)
        stream.sample(2, BASE + self.offset)
        self.assertEqual(self.names(stream), {None: 1})

    def test_only_the_kernels_build_id_excuses_the_extent_of_a_mapping(self):
        for time, name in ((1, "first"), (0, None)):
            stream = Stream()
            stream.map(time, "/first", BASE + 0x1000, 0x3000, 0x1000, build_id_of("first"))
            stream.sample(2, BASE + self.offset)
            self.assertEqual(self.names(stream), {name: 1})

    def test_a_copy_in_the_sysroot_has_the_package_that_lies_beside_it(self):
        source = """volatile int sink;
        static inline __attribute__((always_inline)) void inner(void) { sink = 1; }
        void outer(void) { inner(); }"""
        flags = "-gdwarf-4 -gsplit-dwarf -shared -fPIC -nostdlib -Wl,-z,separate-code"
        address = compile_c(flags, source, "plain")["outer"][0]
        name = build_id_of("plain").hex()
        folder = f"usr/lib/debug/.build-id/{name[:2]}"
        sh(f"mkdir -p {folder} && objcopy --only-keep-debug plain {folder}/{name[2:]}.debug")
        sh("llvm-dwp-19 *.dwo -o packed.dwp && rm *.dwo && strip plain && cp plain packed")
        stream = Stream()
        for time, file in ((1, "plain"), (3, "packed")):
            self.load(stream, time, file)
            stream.sample(time + 1, BASE + address)
        Path("perf.data").write_bytes(bytes(stream))
        leaves = sorted(stack[-1] for stack in self.stacks("--sysroot", "."))
        self.assertEqual(leaves, ["inner", "outer"])

    def test_mappings_that_perf_lists_at_its_end_do_not_reach_back(self):
        for change in ("none", "load", "exec"):
            stream = Stream()
            stream.sample(1, BASE + self.offset)
            if change == "exec":
                stream.exec(2)
            if change != "none":
                self.load(stream, 3, "second")
            stream.sample(4, BASE + self.offset)
            self.load(stream, 0, "second")
            expected = {"second": 2} if change == "none" else {None: 1, "second": 1}
            self.assertEqual(self.names(stream), expected, change)
            self.assertEqual(self.names(stream, "--trust"), {"second": 2}, change)

    def test_a_deleted_file_without_evidence_is_not_taken_from_its_path(self):
        stream = Stream()
        self.load(stream, 0, "first (deleted)")
        stream.sample(1, BASE + self.offset)
        self.assertEqual(self.names(stream), {None: 1})

    def test_off_cpu_samples_are_of_the_thread_that_slept(self):
        bpf_output, raw = 10, 1 << 10
        stream = Stream(config=bpf_output, layout=Stream.LAYOUT | raw)
        stream.name_event("offcpu-time")
        stream.exec(1, "sleeper")
        self.load(stream, 2, "first")
        slept = struct.pack("<IIQQqQQ4x", 7, 7, 12345, 2, -512, BASE + self.offset, 0)
        stream.pid = 99
        stream.sample(3, TEXT, KERNEL, struct.pack("<I", len(slept)) + slept)
        Path("perf.data").write_bytes(bytes(stream))
        (stack, weight), *others = self.stacks("--sysroot", ".", "--period").items()
        self.assertEqual((stack[0], stack[-1], weight, others), ("sleeper", "first", 12345, []))


class JitFiles(EvidenceTest):
    def stream(self, **options):
        stream = Stream(**options)
        stream.map(1, "//anon", 0x1000, 0x1000)
        stream.sample(2, 0x1000)
        return stream

    def test_a_perf_map_must_be_of_this_host(self):
        path = Path(f"/tmp/perf-{os.getpid()}.map")
        path.write_text("1000 10 main\n")
        self.addCleanup(path.unlink)
        for host, words, name in (
            (os.uname().nodename, [], "main"),
            ("elsewhere", ["--trust"], "main"),
            ("elsewhere", [], None),
        ):
            piped = bytes(self.stream(pid=os.getpid(), host=host))
            self.assertEqual(self.rows("-i", "-", *words, stdin=piped)[0]["symbol"], name)
        self.assertIn("another host", self.summary)

    def test_a_perf_map_is_of_the_last_process_of_its_id(self):
        Path("tmp").mkdir()
        Path("tmp/perf-7.map").write_text("1000 10 main\n")
        stream = self.stream()
        stream.exec(3)
        stream.map(4, "//anon", 0x1000, 0x1000)
        stream.sample(5, 0x1000)
        self.assertEqual(self.names(stream), {None: 1, "main": 1})

    def with_dump(self, is_on_counter=False, **options):
        """At one address, `early` is compiled at time 100 and `late` at 200."""
        dump = Dump().load("early", 0x1000, 16, 100).load("late", 0x1000, 16, 200)
        Path("jit-7.dump").write_bytes(dump.data[:32] + quads(is_on_counter) + dump.data[40:])
        stream = Stream(**options)
        stream.map(1, "/jit-7.dump", 0x9000, 0x1000)
        stream.map(1, "//anon", 0x1000, 0x1000)
        return stream

    def test_a_dump_on_the_cpus_counter_needs_perfs_conversion(self):
        for conversion, clock, names in (
            ((2, 2, 1000), None, {"early": 1, "late": 1}),
            ((2, 2, 1000), 1, {None: 2}),
            ((64, 2, 1000), None, {None: 2}),
            ((2, 0, 1000), None, {None: 2}),
            ((2, 2), None, {None: 2}),
        ):
            stream = self.with_dump(is_on_counter=True, clock=clock)
            stream.add(79, quads(*conversion))
            stream.sample(1099, 0x1000)
            stream.sample(1100, 0x1000)
            self.assertEqual(self.names(stream), names, (conversion, clock))

    def test_a_child_has_what_its_parent_had_compiled(self):
        stream = self.with_dump(clock=1)
        stream.fork(150, 8)
        stream.pid = 8
        stream.sample(300, 0x1000)
        self.assertEqual(self.names(stream), {"early": 1})

    def test_a_dump_needs_code_that_is_no_older_than_its_process(self):
        for started, name in ((200, "late"), (201, None)):
            stream = self.with_dump(clock=1)
            stream.exec(started)
            stream.map(300, "/jit-7.dump", 0x9000, 0x1000)
            stream.map(300, "//anon", 0x1000, 0x1000)
            stream.sample(301, 0x1000)
            self.assertEqual(self.names(stream), {name: 1})
        self.assertIn("an earlier process", self.summary)
        Dump().save("jit-7.dump")
        self.assertEqual(self.names(stream), {None: 1})
        self.assertNotIn("an earlier process", self.summary)

    def test_damage_in_a_dump_is_told(self):
        stream = self.with_dump(clock=1)
        stream.sample(150, 0x1000)
        Path("jit-7.dump").write_bytes(Path("jit-7.dump").read_bytes()[:-4])
        self.assertEqual(self.names(stream), {"early": 1})
        self.assertIn("sanesym: /jit-7.dump: ", self.summary)

    def test_an_address_of_very_many_names_lists_the_latest(self):
        Path("tmp").mkdir()
        Path("tmp/perf-7.map").write_text("".join(f"1000 10 f{n}\n" for n in range(5000)))
        Path("perf.data").write_bytes(bytes(self.stream()))
        (row,) = self.rows("--sysroot", ".")
        self.assertEqual(row["candidates"], [f"f{n}" for n in range(4999, 4983, -1)])
        self.assertIn("f4997 | 4997 more]", self.report("--sysroot", "."))


if __name__ == "__main__":
    unittest.main()
