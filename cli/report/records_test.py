"""Kinds of record and of event that perf writes only with rare options or on other machines."""

import struct
import unittest
from pathlib import Path

from cli.testing.recordings import KERNEL, USER, Stream, padded
from cli.testing.report_support import ReportTest, samples_by
from cli.testing.support import sanesym

TEXT = 0xFFFFFFFF81000000
# Bits of an event's layout and of its flags, and the marks in a call chain.
IP, ADDRESS, CHAIN = 1, 1 << 3, 1 << 5
OMIT_KERNEL_CHAIN, OMIT_USER_CHAIN = 1 << 21, 1 << 22
IN_KERNEL, IN_USER = -128, -512
IN_OTHERS = (-32, -2048, -2176, -2560)


def chain(*words):
    return struct.pack(f"<{len(words) + 1}Q", len(words), *(word % 2**64 for word in words))


class Records(ReportTest):
    def setUp(self):
        super().setUp()
        Path("tmp").mkdir()
        Path("tmp/perf-7.map").write_text("1000 10 leaf\n1010 10 caller\n")
        symbols = ("T _text", "T entry", "T handler", "T _etext", "D counter", "B _end")
        Path("kallsyms").write_text(
            "".join(f"{TEXT + 0x100 * n:x} {symbol}\n" for n, symbol in enumerate(symbols))
        )

    def stream(self, memory="//anon", **options):
        stream = Stream(host="elsewhere", **options)
        stream.map(0, "[kernel.kallsyms]_text", TEXT, 0x300, TEXT, mode=KERNEL)
        stream.exec(1)
        stream.map(2, memory, 0x1000, 0x1000)
        return stream

    def given(self, stream):
        Path("perf.data").write_bytes(bytes(stream))
        return "--sysroot", ".", "--kallsyms", "kallsyms"

    def stack_of(self, address, mode, words, flags=0):
        stream = self.stream(layout=Stream.LAYOUT | CHAIN, flags=flags)
        stream.sample(3, address, mode, chain(*words))
        ((_, *stack),) = self.stacks(*self.given(stream))
        return ";".join(stack)

    def assert_refused(self, recording, cause, *words):
        done = sanesym("report", "-i", "-", *words, stdin=bytes(recording))
        self.assertEqual((done.returncode, done.stdout), (1, ""), cause)
        self.assertIn(cause, done.stderr)

    def test_a_part_of_a_chain_that_was_left_out_is_marked(self):
        in_kernel = (IN_KERNEL, TEXT + 0x200, TEXT + 0x104)
        in_user = (IN_USER, 0x1004, 0x1014)
        # No file shows where the process's part ends, so it counts as truncated.
        for words, flags, stack in (
            (in_kernel + in_user, 0, "[truncated];caller;leaf;entry;handler"),
            (in_kernel, 0, "entry;handler"),
            (in_kernel, OMIT_USER_CHAIN, "[truncated];entry;handler"),
            (in_user, OMIT_KERNEL_CHAIN, "[truncated];caller;leaf;[unknown caller];handler"),
            ((), OMIT_KERNEL_CHAIN, "[truncated];handler"),
        ):
            self.assertEqual(self.stack_of(TEXT + 0x200, KERNEL, words, flags), stack)

    def test_frames_of_a_guest_or_a_hypervisor_get_no_names(self):
        for mark in IN_OTHERS:
            words = (IN_KERNEL, TEXT + 0x200, mark, TEXT + 0x104, 0x1004)
            stack = self.stack_of(TEXT + 0x200, KERNEL, words)
            self.assertEqual(stack, "[unknown];[unknown];handler", mark)

    def test_the_kernel_touches_its_own_data_and_that_of_the_process(self):
        for mode, address, found in (
            (KERNEL, TEXT + 0x400, ("counter", "[kernel.kallsyms]")),
            (KERNEL, 0x1004, (None, "//anon")),
            (KERNEL, 0x9000, (None, None)),
            (USER, TEXT + 0x400, (None, None)),
            (4, TEXT + 0x400, (None, None)),
        ):
            stream = self.stream(layout=Stream.LAYOUT | ADDRESS)
            stream.sample(3, TEXT + 0x200, mode, struct.pack("<Q", address))
            (row,) = self.rows("--data", *self.given(stream))
            self.assertEqual((row["symbol"], row["dso"]), found)

    def test_memory_keeps_its_meaning_under_the_names_of_perf_inject(self):
        Path("tmp/perf-7.map").unlink()
        for path, found in (
            ("/tmp/perf-7.map", "//anon"),
            ("/tmp/perf-7.so", "/tmp/perf-7.so"),
            ("/tmp/perf-x.map", "/tmp/perf-x.map"),
            ("/tmp/perf-vdso32.so-Ab12Cd", "[vdso32]"),
            ("/tmp/perf-vdsox32.so-Ab12Cd", "[vdsox32]"),
        ):
            stream = self.stream(path)
            stream.sample(3, 0x1004)
            (row,) = self.rows(*self.given(stream))
            self.assertEqual(row["dso"], found)

    def test_filters_take_long_names_and_unknown_files(self):
        stream = self.stream()
        stream.sample(3, 0x1004)
        stream.change(4, 3, struct.pack("<II", 7, 7) + padded("fifteen_letters"))
        stream.sample(5, 0x9000)
        stream.sample(6, 0x9000)
        for words, samples in (
            (("--comm", "fifteen_letters_and_more"), {None: 2}),
            (("--comm", "demo"), {"leaf": 1}),
            (("--dso", "[unknown]"), {None: 2}),
        ):
            self.assertEqual(samples_by("symbol", self.rows(*words, *self.given(stream))), samples)

    def test_a_filter_needs_its_field(self):
        stream = Stream(layout=IP)
        stream.add(9, struct.pack("<Q", 0x1004))
        for words, cause in (
            (("--pid", "7"), "name no process or thread"),
            (("--tid", "7"), "name no process or thread"),
            (("--cpu", "0"), "record with --sample-cpu"),
            (("--sort", "cpu"), "record with --sample-cpu"),
            (("--time", "0%-50%"), "record with -T"),
        ):
            self.assert_refused(stream, cause, *words)

    def test_a_header_that_leads_nowhere_is_refused(self):
        def header(data_offset=104, data_size=8, features=0):
            fields = (104, 80, 104, 0, data_offset, data_size, 0, 0, features, 0, 0, 0)
            return b"PERFILE2" + struct.pack("<12Q", *fields)

        for recording, cause in (
            (header()[:12], "ends inside its header"),
            (header()[:103], "ends inside its header"),
            (b"PERFILE2" + struct.pack("<Q", 24), "a header of 24 bytes"),
            (header(data_offset=103), "no valid place"),
            (header(data_offset=1 << 60), "no valid place"),
            (header(data_size=2**64 - 1), "no valid place"),
            (header(features=1 << 24), "name its directory"),
        ):
            self.assert_refused(recording, cause)


if __name__ == "__main__":
    unittest.main()
