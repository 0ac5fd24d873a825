"""Kinds of record and of event that perf writes only with rare options or on other machines."""

import itertools
import struct
import unittest
from pathlib import Path

from cli.testing.recordings import IN_KERNEL, IN_USER, KERNEL, USER, Stream, chain, padded, quads
from cli.testing.report_support import ReportTest, samples_by
from cli.testing.support import compile_c, sanesym

TEXT = 0xFFFFFFFF81000000
# Bits of an event's layout and of its flags, and the marks of guests in a call chain.
IP, ADDRESS, READ, CHAIN, ID = 1, 1 << 3, 1 << 4, 1 << 5, 1 << 6
OMIT_KERNEL_CHAIN, OMIT_USER_CHAIN = 1 << 21, 1 << 22
IN_OTHERS = (-32, -2048, -2176, -2560)


def zstd_frame(*parts):
    """Bytes are stored as they are, and a number stands for so many zeros."""
    frame = bytes.fromhex("28b52ffd0058")
    for number, part in enumerate(parts, 1):
        kind, size, data = (1, part, b"\0") if isinstance(part, int) else (0, len(part), part)
        frame += (size << 3 | kind << 1 | (number == len(parts))).to_bytes(3, "little") + data
    return frame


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
            (KERNEL, TEXT, ("_text", "[kernel.kallsyms]")),
            (KERNEL, TEXT + 0x9000, (None, "[vsyscall]")),
            (KERNEL, 0x1004, (None, "//anon")),
            (KERNEL, 0x9000, (None, None)),
            (USER, TEXT + 0x400, (None, None)),
            (4, TEXT + 0x400, (None, None)),
        ):
            stream = self.stream(layout=Stream.LAYOUT | ADDRESS)
            stream.map(2, "[vsyscall]", TEXT + 0x9000, 0x1000)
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
        stream.sample(7, TEXT + 0x200, KERNEL)
        for words, samples in (
            (("--comm", "fifteen_letters_and_more"), {None: 2, "handler": 1}),
            (("--dso", "[kernel.kallsyms]"), {"handler": 1}),
            # A slice has its start, and not its end.
            (("--time", "0%-50%"), {"leaf": 1}),
            (("--time", "50%-100%"), {None: 2, "handler": 1}),
            (("--comm", "demo"), {"leaf": 1}),
            (("--dso", "[unknown]"), {None: 2}),
        ):
            self.assertEqual(samples_by("symbol", self.rows(*words, *self.given(stream))), samples)

    def test_an_event_without_a_name_is_known_by_its_attributes(self):
        def recording(kind, config, size=64):
            stream = Stream()
            attribute = struct.pack("<IIQ", kind, size, config) + stream.attribute[16:size]
            del stream.parts[1:]
            stream.add(64, attribute)
            stream.name_event("")
            stream.sample(1, 0x1004)
            return stream

        for kind, config, name in (
            (0, 5, "branch-misses"),
            (0, 6, "type-0-config-0x6"),
            (1, 6, "major-faults"),
            (1, 7, "type-1-config-0x7"),
            (4, 0, "type-4-config-0x0"),
        ):
            self.assertEqual(self.rows(*self.given(recording(kind, config)))[0]["event"], name)
        self.assert_refused(recording(0, 0, size=63), "attributes are too short")

    def test_a_sample_of_no_event_is_left_out(self):
        stream = Stream(layout=Stream.LAYOUT | ID, ids=(11,))
        stream.add_event(2, 12)
        for number in (11, 12, 13):
            stream.sample(1, 0x1004, rest=quads(number))
        self.assertEqual(len(self.rows(*self.given(stream))), 2)
        self.assertIn("were left out: 1", self.summary)

    def test_a_thread_without_a_name_is_called_by_its_id(self):
        stream = Stream()
        for stream.pid in (0, 8, 9, 9):
            stream.sample(1, 0x1004)
        rows = self.rows("--sort", "comm", *self.given(stream))
        self.assertEqual(samples_by("comm", rows), {"swapper": 1, ":8": 1, ":9": 2})

    def test_an_event_is_picked_without_its_modifiers(self):
        for name, is_picked in (("cpu:u", 1), ("cpu/cycles/", 1), ("cpu-clock", 0), ("gpu:u", 0)):
            stream = self.stream()
            stream.name_event(name)
            done = sanesym("report", "-i", "-", "-e", "cpu", stdin=bytes(stream))
            self.assertEqual(done.returncode, 1 - is_picked, name)

    def test_a_sample_stands_for_each_counter_that_moved(self):
        for is_group, has_times, has_losses in itertools.product((0, 1), repeat=3):
            read_format = 4 | 3 * has_times | 8 * is_group | 16 * has_losses
            stream = Stream(layout=Stream.LAYOUT | ID | READ, read_format=read_format, ids=(11,))
            stream.add_event(2, 12)
            times, losses = (77, 78) * has_times, (79,) * has_losses
            for time, (clock, faults) in enumerate(((100, 5), (250, 5), (300, 9)), 1):
                # The third member is of no event.
                group = (3, *times, clock, 11, *losses, faults, 12, *losses, 1, 13, *losses)
                counters = group if is_group else (clock, *times, 11, *losses)
                stream.sample(time, 0x1004, rest=quads(11, *counters))
            rows = self.rows(*self.given(stream))
            expected = [("cpu-clock", 3, 300)] + [("page-faults", 2, 9)] * is_group
            self.assertEqual([(r["event"], r["samples"], r["period"]) for r in rows], expected)
            self.assertEqual("were left out: 3" in self.summary, is_group)

    def test_a_counter_without_an_id_leaves_the_period_alone(self):
        stream = self.stream(layout=Stream.LAYOUT | READ)
        stream.sample(3, 0x1004, rest=quads(5))
        self.assertEqual(self.rows(*self.given(stream))[0]["period"], 1000)

    def test_a_fork_that_perf_made_up_passes_nothing_on(self):
        for misc, expected in ((USER, ("demo", "//anon")), (USER | 1 << 13, (":8", None))):
            stream = self.stream()
            stream.fork(3, 8, misc)
            stream.pid = 8
            stream.sample(4, 0x1004)
            (row,) = self.rows("--sort", "comm,dso", *self.given(stream))
            self.assertEqual((row["comm"], row["dso"]), expected)

    def test_records_that_need_no_answer_are_not_called_damaged(self):
        stream = self.stream()
        stream.lose(3)
        stream.add(79, quads(1, 1, 0))
        # A command that has fewer words than it says.
        stream.add(80, struct.pack("<QII", 11, 2**32 - 1, 16) + padded("/bin/perf"))
        stream.sample(4, 0x1004)
        self.assertIn("perf\n", self.report("--header", *self.given(stream)))
        self.assertNotIn("damaged", self.summary)

    def test_compressed_records_go_on_across_frames_and_pieces(self):
        plain = Stream()
        plain.sample(3, 0x1004)
        sample = plain.parts[-1]
        first, second = zstd_frame(sample[:10]), zstd_frame(sample[10:], sample)
        for pieces, samples, is_cut in (
            ([first + second], 2, False),
            ([first, second[:12], second[12:]], 2, False),
            ([zstd_frame(sample), first], 1, True),
        ):
            stream = self.stream()
            for piece in pieces:
                stream.add(81, piece)
            self.assertEqual(
                samples_by("symbol", self.rows(*self.given(stream))), {"leaf": samples}
            )
            self.assertEqual("in the middle of a record" in self.summary, is_cut)

    def test_compression_has_a_limit(self):
        def piece(sizes):
            features = ((struct.pack("<IHH", 80, 0, size), size - 8) for size in sizes)
            return zstd_frame(*itertools.chain(*features))

        sizes = [60000] * 24
        allowed = (1 << 20) + 1032 * len(piece(sizes))
        for excess in (0, 1):
            sizes[-1] = allowed + excess - sum(sizes[:-1])
            stream = self.stream()
            stream.add(81, piece(sizes))
            self.report(*self.given(stream))
            self.assertEqual("compressed more than 1032 times" in self.summary, excess)

    def test_code_without_a_name_is_called_by_its_memory(self):
        Path("tmp/perf-7.map").unlink()
        for memory, name in (
            ("//anon", "[//anon]"),
            ("[heap]", "[heap]"),
            ("[anon:cut", "[[anon:cut]"),
            ("/lib/gone]", "[gone]]"),
        ):
            stream = self.stream(memory)
            stream.sample(3, 0x1004)
            self.assertEqual(self.stacks(*self.given(stream)), {("demo", name): 1})

    def test_script_shows_return_addresses_but_for_where_the_kernel_was_entered(self):
        stream = self.stream(layout=Stream.LAYOUT | CHAIN)
        stream.generate(2, "bpf_prog", TEXT + 0x9000, 0x20)
        in_kernel = (IN_KERNEL, TEXT + 0x9004, TEXT + 0x104)
        stream.sample(3, TEXT + 0x9004, KERNEL, chain(*in_kernel, IN_USER, 0x1004, 0x1014))
        lines = self.report("--script", *self.given(stream)).splitlines()[1:5]
        self.assertEqual(
            [line.split()[:2] for line in lines],
            [
                [f"{TEXT + 0x9004:x}", "bpf_prog+0x4"],
                [f"{TEXT + 0x104:x}", "entry+0x4"],
                ["1004", "leaf+0x4"],
                ["1014", "caller+0x4"],
            ],
        )

    def test_unknown_code_has_a_row_for_each_reason(self):
        stream = self.stream(layout=Stream.LAYOUT | CHAIN)
        stream.sample(3, 0x9000, rest=chain())
        stream.sample(3, 0x9000, 4, chain())
        rows = self.rows("--children", *self.given(stream))
        self.assertEqual(len({row["reason"] for row in rows if row["samples"] == 1}), 2)

    def test_inlined_overloads_of_one_name_are_two_functions(self):
        source = """volatile int sink;
        static inline __attribute__((always_inline)) void put(int) { sink = 1; }
        static inline __attribute__((always_inline)) void put(char) { sink = 2; }
        extern "C" void both() { put(1); put('a'); }"""
        flags = "-g -shared -fPIC -nostdlib -Wl,-z,separate-code"
        start, size = compile_c(flags, source, compiler="gcc -xc++")["both"]
        stream = self.stream(layout=Stream.LAYOUT | CHAIN)
        stream.map(2, "/a", 0x1000, 0x1000, 0x1000)
        for address in range(start, start + size):
            stream.sample(3, address, rest=chain())
        rows = self.rows("--children", *self.given(stream))
        self.assertEqual([row["symbol"] for row in rows if row["inlined"]], ["put", "put"])

    def test_a_sample_without_a_data_address_has_none(self):
        stream = self.stream(layout=Stream.LAYOUT | ADDRESS | CHAIN)
        stream.sample(3, 0x1004, rest=quads(0) + chain(IN_USER, 0x1004))
        (row,) = self.rows("--data", "--sort", "address", *self.given(stream))
        self.assertEqual((row["address"], row["runtime_address"]), (None, None))

    def test_a_filter_needs_its_field(self):
        stream = Stream(layout=IP)
        stream.add(9, struct.pack("<Q", 0x1004))
        for words, cause in (
            (("--pid", "7"), "name no process or thread"),
            (("--tid", "7"), "name no process or thread"),
            (("--cpu", "0"), "record with --sample-cpu"),
            (("--sort", "cpu"), "record with --sample-cpu"),
            (("--time", "0%-50%"), "record with -T"),
            (("--time", "1,2"), "record with -T"),
        ):
            self.assert_refused(stream, cause, *words)

    def test_a_header_that_leads_nowhere_is_refused(self):
        def header(data_offset=104, data_size=8, features=0, attributes=0):
            fields = (104, 80, 104, attributes, data_offset, data_size, 0, 0, features, 0, 0, 0)
            return b"PERFILE2" + struct.pack("<12Q", *fields)

        for recording, cause in (
            (header()[:12], "ends inside its header"),
            (header()[:103], "ends inside its header"),
            (b"PERFILE2" + struct.pack("<Q", 24), "a header of 24 bytes"),
            (header(data_offset=103), "no valid place"),
            (header(data_offset=1 << 60), "no valid place"),
            (header(data_size=2**64 - 1), "no valid place"),
            (header(features=1 << 24), "name its directory"),
            (header(attributes=256 << 20), "it ends before the events' attributes"),
            (header(attributes=(256 << 20) + 1), "claim a length"),
            (header(data_offset=256 << 20), "no events"),
        ):
            self.assert_refused(recording, cause)


if __name__ == "__main__":
    unittest.main()
