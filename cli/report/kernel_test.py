"""Which kernel and which modules a recording describes. None of this needs perf."""

import struct
import unittest
from pathlib import Path

from cli.testing.recordings import KERNEL, Stream, build_id_of, padded
from cli.testing.report_support import ReportTest, samples_by
from cli.testing.support import compile_c, sanesym, sh

TEXT = 0xFFFFFFFF81000000
MODULES = 0xFFFFFFFFC0000000


class Kernel(ReportTest):
    SOURCE = """
        const char linux_banner[] = "Linux version 1.0 (builder)";
        int one(int x) { return x + 1; }
        int two(int x) { return x + 2; }"""
    SCRIPT = f"SECTIONS {{ . = {TEXT:#x}; .text : {{ _text = .; *(.text) _etext = .; }} }}"

    def names(self, stream, *words):
        rows = self.rows("-i", "-", "--sysroot", ".", *words, stdin=bytes(stream))
        return dict(samples_by("symbol", rows))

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

    def test_a_module_needs_a_name_and_bounds(self):
        for path, start, size, is_module in (
            ("[tun]", MODULES, 0x1000, True),
            ("/tun.ko", MODULES, 0x1000, True),
            ("[tun", MODULES, 0x1000, False),
            ("tun]", MODULES, 0x1000, False),
            ("[tun]", 0, 0x1000, False),
            ("[tun]", 1 << 63, 1 << 62, True),
            ("[tun]", 1 << 63, (1 << 62) + 1, False),
        ):
            stream = Stream(host="elsewhere")
            stream.map(0, path, start, size, mode=KERNEL)
            stream.sample(1, start + 16, KERNEL)
            (row,) = self.rows("-i", "-", stdin=bytes(stream))
            self.assertEqual("tun" in (row["dso"] or ""), is_module, (path, start, size))

    def cached_kernel(self):
        """perf's cache has the symbols of the kernel with the build ID that this gives."""
        Path("list").write_text(f"{TEXT:x} T _text\n{TEXT + 16:x} T work\n{TEXT + 32:x} T _etext\n")
        sh(f"install -D list .debug/.build-id/ab/{'ab' * 19}/kallsyms")
        return b"\xab" * 20

    def test_the_kernels_build_id_comes_under_several_paths(self):
        known = self.cached_kernel()
        for path, mode, name in (
            (None, KERNEL, "work"),
            ("[kernel.kallsyms]", KERNEL, "work"),
            ("[kernel.kallsyms]_text", KERNEL, "work"),
            ("/boot/vmlinux", KERNEL, "work"),
            ("/tun.ko", KERNEL, None),
            ("[tun]", KERNEL, None),
            # A guest's.
            ("[kernel.kallsyms]", 4, None),
        ):
            stream = Stream(host="elsewhere")
            stream.map(0, "[kernel.kallsyms]_text", TEXT, 32, TEXT, b"" if path else known, KERNEL)
            # These say nothing of where it lies.
            stream.map(0, "[kernel.kallsyms]_stext", 0, 0, mode=KERNEL)
            stream.map(0, "[kernel.kallsyms]", TEXT + 16, 32, TEXT + 16, mode=KERNEL)
            if path:
                stream.add_build_id(path, known, mode)
            stream.sample(1, TEXT + 20, KERNEL)
            self.assertEqual(self.names(stream), {name: 1}, (path, mode))

    def test_an_injected_kernel_starts_at_its_text_only_where_that_can_lie(self):
        known = self.cached_kernel()
        for machine, start, name in (
            ("x86_64", 0xFFFFFFFF80000000, "work"),
            ("x86_64", 0xFFFFFFFFBFE00000, "work"),
            ("x86_64", 0xFFFFFFFF7FE00000, None),
            ("x86_64", 0xFFFFFFFFA0000000, None),
            ("x86_64", MODULES, None),
            ("aarch64", 0xFFFFFFFF80000000, None),
        ):
            stream = Stream(host="elsewhere")
            stream.feature(6, machine)
            stream.map(1, "[kernel.kallsyms]", start, 0x1000, 0, known, KERNEL)
            stream.sample(2, start + 20, KERNEL)
            self.assertEqual(self.names(stream), {name: 1}, (machine, hex(start)))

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
