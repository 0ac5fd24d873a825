"""Recordings whose records do not tell the whole truth. None of this needs perf."""

import os
import struct
import unittest
from pathlib import Path

from cli.testing.recordings import KERNEL, Stream, build_id_of, padded
from cli.testing.report_support import ReportTest, samples_by
from cli.testing.support import compile_c, sanesym, sh

BASE = 0x7F0000000000
TEXT = 0xFFFFFFFF81000000
MODULES = 0xFFFFFFFFC0000000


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

    def test_an_address_of_very_many_names_lists_the_latest(self):
        Path("tmp").mkdir()
        Path("tmp/perf-7.map").write_text("".join(f"1000 10 f{n}\n" for n in range(5000)))
        Path("perf.data").write_bytes(bytes(self.stream()))
        (row,) = self.rows("--sysroot", ".")
        self.assertEqual(row["candidates"], [f"f{n}" for n in range(4999, 4983, -1)])
        self.assertIn("f4997 | 4997 more]", self.report("--sysroot", "."))


class Kernel(EvidenceTest):
    SOURCE = """
        const char linux_banner[] = "Linux version 1.0 (builder)";
        int one(int x) { return x + 1; }
        int two(int x) { return x + 2; }"""
    SCRIPT = f"SECTIONS {{ . = {TEXT:#x}; .text : {{ _text = .; *(.text) _etext = .; }} }}"

    def link(self, out, source):
        Path("script").write_text(self.SCRIPT)
        flags = "-fno-toplevel-reorder -nostdlib -static -fpie -Wl,-T,script,-e,0,--build-id=none"
        symbols = compile_c(flags, source, out)
        sh(f"nm -n {out} > {out}.list")
        return symbols

    def stream(self):
        self.symbols = self.link("vmlinux", self.SOURCE)
        stream = Stream(host="elsewhere", release="1.0")
        size = self.symbols["_etext"][0] - TEXT
        stream.map(0, "[kernel.kallsyms]_text", TEXT, size, TEXT, mode=KERNEL)
        return stream

    def test_vmlinux_must_fit_the_release_the_size_and_the_list(self):
        stream = self.stream()
        stream.sample(1, self.symbols["two"][0], KERNEL)
        given = ["--vmlinux", "vmlinux", "--kallsyms", "vmlinux.list"]
        self.assertEqual(self.names(stream, *given), {"two": 1})
        swapped = self.SOURCE.replace("one", "@").replace("two", "one").replace("@", "two")
        for source, words, cause in (
            (self.SOURCE.replace("1.0", "1.1"), [], "of release 1.1, but 1.0 ran"),
            (self.SOURCE + "int three(void) { return 3; }", [], "ended elsewhere"),
            (swapped, ["--kallsyms", "vmlinux.list"], "disagree on one"),
        ):
            self.link("other", source)
            words = ["--vmlinux", "other", *words]
            done = sanesym("report", "-i", "-", *words, stdin=bytes(stream))
            self.assertEqual(done.returncode, 1, cause)
            self.assertIn(cause, done.stderr)
            self.assertNotIn(None, self.names(stream, "--trust", *words))
            # Its saved index keeps the same evidence.
            sanesym("index", "other", "-o", "other.index")
            words[1] = "other.index"
            self.assertIn(cause, sanesym("report", "-i", "-", *words, stdin=bytes(stream)).stderr)
            self.assertNotIn(None, self.names(stream, "--trust", *words))

    def test_a_module_without_bounds_takes_no_samples(self):
        stream = self.stream()
        stream.map(0, "[tun]", 0, 2**64 - 1, mode=KERNEL)
        stream.sample(1, self.symbols["two"][0], KERNEL)
        self.assertEqual(self.names(stream, "--kallsyms", "vmlinux.list"), {"two": 1})

    def module(self, name):
        info = f'__attribute__((section(".modinfo"))) const char info[] = "name={name}";'
        compile_c("-r -Wl,--build-id", f"{info} int in_{name}(void) {{ return 1; }}", f"{name}.ko")

    def test_a_module_must_have_the_recorded_name(self):
        self.module("tun")
        self.module("tap")
        for modules, expected in (
            # Some releases of perf gave every module the build ID of the first.
            ([("tun", "tun"), ("tap", "tun")], {"in_tun": 1, "in_tap": 1}),
            ([("tap", "tun")], {None: 1}),
        ):
            stream = self.stream()
            for index, (name, identified_as) in enumerate(modules):
                start = MODULES + index * 0x1000
                stream.map(
                    0, f"/{name}.ko", start, 0x1000, 0, build_id_of(f"{identified_as}.ko"), KERNEL
                )
                stream.sample(1, start, KERNEL)
            # There it would be found by its build ID.
            sh("mkdir -p debug && cp tun.ko debug/tap.ko")
            self.assertEqual(self.names(stream, "--debug-dir", "debug"), expected)

    def test_arm64_code_lies_after_the_stubs_that_the_kernel_adds(self):
        """As in Debian's modules that are linked from several objects."""
        source = """
        .section .plt, "ax"; .byte 0
        .section .text.ftrace_trampoline, "ax"; .byte 0
        .section .init.text, "ax"; bl only_at_first
        .section .modinfo, "a"; .asciz "vermagic=RELEASE SMP mod_unload aarch64"
        .section .text.late, "ax"; .balign 32
        .type first, @function; first: bl a; bl b; bl a; b a; bl second; bl c; nop; .size first, 28
        .globl second; .type second, @function; second: adrp x0, a; .size second, 4
        """
        # Four stubs and a spare, and one for ftrace: 72 bytes, and then the code's alignment.
        second = MODULES + 96 + 28
        Path("moved.list").write_text(f"{TEXT:x} T _text\n{second + 4096:x} t second\t[a]\n")
        for release, cpu, address, words, expected in (
            ("6.12.1", "0x00000000410fd0c0", second, (), "second"),
            ("6.12.1", "0x00000000410fd0c0", second - 4, (), "first"),
            ("6.12.1", "0x00000000410fd0c0", second - 32, (), None),
            ("6.1.0", "0x00000000410fd0c0", second, (), None),
            # On a Cortex-A53 only kallsyms tells.
            ("6.12.1", "0x00000000410fd034", second, (), None),
            ("6.12.1", "0x00000000410fd034", second + 4096, ("--kallsyms", "moved.list"), "second"),
        ):
            Path("a.s").write_text(source.replace("RELEASE", release))
            sh(
                "clang-19 --target=aarch64-linux-gnu -g -c a.s && ld.lld-19 -r --build-id=sha1 a.o -o a.ko"
            )
            stream = self.stream()
            stream.add(80, struct.pack("<QI", 9, 24) + padded(cpu))
            stream.map(0, "/a.ko", MODULES, 0x2000, 0, build_id_of("a.ko"), KERNEL)
            stream.sample(1, address, KERNEL)
            (row,) = self.rows(
                "-i", "-", "--sysroot", ".", "--sort", "line", *words, stdin=bytes(stream)
            )
            self.assertEqual((row["symbol"], bool(row["line"])), (expected, bool(expected)))


if __name__ == "__main__":
    unittest.main()
