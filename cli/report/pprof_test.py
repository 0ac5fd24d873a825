"""The fields of a pprof file, by their numbers in profile.proto."""

import gzip
import re
import unittest
from pathlib import Path

from cli.testing.exports import message
from cli.testing.recordings import KERNEL, Stream, build_id_of, quads
from cli.testing.report_support import ReportTest
from cli.testing.support import compile_c, sh

SOURCE = """\
volatile int sink;
int work(int x) {
  return sink = x; }
"""
TEXT = 0xFFFFFFFF81000000
ID = 1 << 6


def fields(data, *numbers):
    """A field that is left out is 0."""
    found = message(data)
    return tuple((found[number] or [0])[0] for number in numbers)


class Pprof(ReportTest):
    def export(self, stream, *words):
        Path("perf.data").write_bytes(bytes(stream))
        self.report("--sysroot", ".", "--pprof", "out", *words)
        profile = message(gzip.decompress(Path("out").read_bytes()))
        self.texts = [text.decode() for text in profile[6]]
        self.assertEqual(self.texts[0], "")
        return profile

    def link(self, name, flags="-g"):
        flags += " -xc++ -shared -fPIC -nostdlib -Wl,-z,separate-code,-Ttext-segment=0x40000"
        Path("a.c").write_text(SOURCE)
        sh(f"gcc -O1 {flags} a.c -o {name}")

    def test_a_location_has_its_segment_function_and_line(self):
        self.link("a")
        load = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", sh("readelf -lW a"))
        offset, start, size = (int(word, 16) for word in load.groups())
        stream = Stream()
        stream.map(1, "/a", 0x7000, 0x1000, offset)
        stream.sample(2, 0x7003)
        for words, name, mangled in (
            ((), "work(int)", "_Z4worki"),
            (("--no-demangle",), "_Z4worki", ""),
        ):
            profile = self.export(stream, *words)
            ((mapping,), (location,), (function,)) = profile[3], profile[4], profile[5]
            self.assertEqual(fields(mapping, 1, 2, 3, 4), (1, start, start + size, offset))
            texts = [self.texts[text] for text in fields(mapping, 5, 6)]
            self.assertEqual(texts, ["/a", build_id_of("a").hex()])
            self.assertEqual(fields(mapping, 7, 8, 9, 10), (1, 1, 1, 1))
            self.assertEqual(fields(location, 1, 2, 3, 5), (1, 1, start + 3, 0))
            self.assertEqual(fields(message(location)[4][0], 1, 2), (1, 3))
            texts = [self.texts[text] for text in fields(function, 2, 3, 4)]
            self.assertEqual(texts, [name, mangled, f"{Path.cwd()}/a.c"])
            self.assertEqual(fields(function, 1, 5), (1, 2))

    def test_a_mapping_without_a_file_spans_its_samples(self):
        stream = Stream()
        stream.map(1, "/gone", 0x7000, 0x1000)
        stream.add_build_id("/gone", b"\xab" * 20)
        stream.add_build_id("/gone", b"\xcd" * 20, mode=5)  # A guest's.
        for address in (0x7020, 0x7010, 0x7030, 0x7018, 0x9000):
            stream.sample(2, address)
        profile = self.export(stream)
        (mapping,) = profile[3]
        self.assertEqual(fields(mapping, 2, 3, 7, 8, 9, 10), (0x7010, 0x7031, 1, 0, 0, 0))
        self.assertEqual(self.texts[fields(mapping, 6)[0]], "ab" * 20)
        self.assertEqual(fields(profile[4][-1], 2, 3), (0, 0x9000))

    def test_the_program_comes_first_and_then_what_has_most_samples(self):
        self.link("a", "")
        sh("cp a a.so.1")
        Path("script").write_text(
            f"SECTIONS {{ . = {TEXT:#x}; .text : {{ _text = .; *(.text) }} }}"
        )
        compile_c("-nostdlib -static -fpie -Wl,-T,script,-e,0,--build-id=none", SOURCE, "vmlinux")
        stream = Stream(host="elsewhere")
        stream.map(0, "[kernel.kallsyms]_text", TEXT, 0x100, TEXT, mode=KERNEL)
        for start, path, samples in (
            (0x5000, "/gone", 2),
            (0x6000, "/a", 1),
            (0x7000, "/a.so.1", 4),
        ):
            stream.map(1, path, start, 0x1000, 0x1000)
            for _ in range(samples):
                stream.sample(2, start)
        for _ in range(3):
            stream.sample(2, TEXT, KERNEL)
        mappings = self.export(stream, "--trust", "--vmlinux", "vmlinux")[3]
        self.assertEqual(
            [(number, self.texts[file]) for number, file in (fields(m, 1, 5) for m in mappings)],
            [(1, "/a"), (2, "/a.so.1"), (3, "[kernel.kallsyms]"), (4, "/gone")],
        )

    def test_each_event_has_a_type_but_for_an_idle_dummy(self):
        for sampled, dummy in ((3, []), (4, [("dummy:u", "count")])):
            stream = Stream(config=9, layout=Stream.LAYOUT | ID, ids=(4,))
            stream.name_event("dummy:u")
            for config, number in ((0, 1), (1, 3), (2, 2), (2, 5)):
                stream.add_event(config, number)
            stream.sample(1, 0x1000, rest=quads(2))
            stream.sample(2, 0x1000, rest=quads(sampled))
            profile = self.export(stream)
            clocks = [("cpu-clock", "nanoseconds"), ("task-clock", "nanoseconds")]
            self.assertEqual(
                [tuple(self.texts[text] for text in fields(kind, 1, 2)) for kind in profile[1]],
                [("samples", "count"), *dummy, *clocks, ("page-faults", "count")],
            )
            self.assertEqual(self.texts[profile[14][0]], "dummy:u" if dummy else "task-clock")

    def test_times_comments_and_labels(self):
        for pid, wall, start in ((7, 2**62 - 1, [2**62 + 19]), (0, 2**62, [])):
            stream = Stream(pid=pid)
            stream.set_time_of_day(wall, 100)
            stream.sample(120, 0x1000)
            stream.sample(150, 0x1000)
            profile = self.export(stream)
            self.assertEqual((profile[9], profile[10]), (start, [30]))
            comments = [self.texts[text] for text in profile[13]]
            self.assertIn(self.summary.splitlines()[0].removeprefix("sanesym: "), comments)
            # pprof drops a 0 that has no unit.
            key, number, unit = fields(message(profile[2][0])[3][1], 1, 3, 4)
            self.assertEqual((self.texts[key], number, bool(unit)), ("pid", pid, pid == 0))


if __name__ == "__main__":
    unittest.main()
