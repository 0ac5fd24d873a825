"""Reports on recordings whose truth is known. None of this needs perf."""

import contextlib
import os
import pty
import select
import struct
import subprocess
import unittest
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from cli.testing.report_support import ReportTest, samples_by
from cli.testing.support import SANESYM, sanesym, sh

WRITE_SESSION = Path("corpus/perf/write_session").resolve()
HERE = ("--sysroot", ".")
SVG = "{http://www.w3.org/2000/svg}"


def write_session(scenario, detail):
    """Gives each sample's file, address, line and right names."""
    lines = sh(f"{WRITE_SESSION} . {scenario} {detail}").splitlines()
    return [
        (dso, address, int(line), names)
        for dso, address, line, *names in (line.split("\t") for line in lines)
    ]


class HistoricalFaults(ReportTest):
    def check(self, scenario, detail, *flags):
        """Gives the rows by address."""
        truth = write_session(scenario, detail)
        rows = {row["address"]: row for row in self.rows("--sort", "address", *HERE, *flags)}
        self.assertEqual(samples_by("address", rows.values()), Counter(t[1] for t in truth))
        for dso, address, _, names in truth:
            self.assertEqual(rows[address]["dso"], dso)
            self.assertIn(rows[address]["symbol"], names or [None], address)
        return rows

    def test_bss_is_named_in_its_anonymous_tail(self):
        self.check("bss-offsets", "data", "--data")
        variables = samples_by("symbol", self.rows("--data", *HERE))
        self.assertLessEqual({"table", "first", "second"}, set(variables))

    def test_files_without_program_headers_keep_their_symbols_silently(self):
        for scenario, start in (("no-program-headers", "0x40"), ("jit-text-moved", "0x80")):
            self.assertEqual(self.check(scenario, "code")[start]["symbol_offset"], 0)
            self.assertRegex(self.summary, r"\Asanesym: \d+ samples, all with a name\n\Z")

    def test_s390x_kernel_keeps_its_addresses(self):
        first = self.check("s390x-kernel", "kernel", "--vmlinux", "image0")["0x0"]
        self.assertEqual((first["symbol"], first["symbol_offset"]), ("main", 0))

    def test_addresses_are_not_offsets(self):
        for scenario, base in (
            ("offset-is-not-address", 0x400000),
            ("arc-program", 0x10000),
            ("prelinked-library", 0x3A5C000000),
        ):
            lowest = min(self.check(scenario, "code"), key=lambda address: int(address, 16))
            self.assertGreater(int(lowest, 16), base)
            self.assertIn(f" {lowest} ", self.report("--sort", "address", *HERE))

    def test_jit_lines_line_up_with_the_code(self):
        for bias in ("0", "0x40"):
            truth = Counter(
                (names[0], line) for _, _, line, names in write_session("jit-lines", bias)
            )
            rows = self.rows("--sort", "line", *HERE)
            self.assertEqual({(row["symbol"], row["line"]): row["samples"] for row in rows}, truth)

    def test_ppc64_function_is_one_row_of_its_real_size(self):
        for scenario in ("ppc64-dot-symbols", "ppc64-descriptors"):
            self.check(scenario, "code")
            names = [row["symbol"] for row in self.rows(*HERE) if row["symbol"]]
            self.assertCountEqual(names, ["tiny", "exact", "short", "large"])


def record(kind, body, misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def stream(samples, extra=b""):
    """A stream with call chains and no times. Process 7, `demo`, has JIT code from 0x1000 on."""
    attribute = struct.pack("<IIQQQ", 1, 64, 0, 1000, 0x23).ljust(64, b"\0")
    return b"".join([
        b"PERFILE2" + struct.pack("<Q", 16),
        record(64, attribute),
        record(3, struct.pack("<II8s", 7, 7, b"demo")),
        record(1, struct.pack("<IIQQQ8s", 7, 7, 0x1000, 0x1000, 0, b"//anon")),
        extra,
        *(record(9, struct.pack(f"<QIIQq{len(s)}Q", s[0], 7, 7, len(s) + 1, -512, *s)) for s in samples),
    ])  # fmt: skip


def dated_stream(pid, started):
    """The process starts at that time of day, and has one sample in JIT code at 0x1000."""
    attribute = struct.pack("<IIQQQQQ", 1, 64, 0, 1000, 7, 0, 1 << 18).ljust(64, b"\0")
    task_and_time = struct.pack("<IIQ", pid, pid, 1)
    return b"".join([
        b"PERFILE2" + struct.pack("<Q", 16),
        record(64, attribute),
        record(80, struct.pack("<QIIQQ", 29, 1, 1, started, 1)),
        record(3, struct.pack("<II8s", pid, pid, b"demo") + task_and_time, 2 | 1 << 13),
        record(1, struct.pack("<IIQQQ8s", pid, pid, 0x1000, 0x1000, 0, b"//anon") + task_and_time),
        record(9, struct.pack("<Q", 0x1000) + task_and_time),
    ])  # fmt: skip


class Forms(ReportTest):
    AWKWARD = 'a<b>&"c"'

    def setUp(self):
        super().setUp()
        Path("tmp").mkdir()
        Path("tmp/perf-7.map").write_bytes(
            b"1000 10 main\n1010 10 " + self.AWKWARD.encode() + b"\n1020 10 old\n1020 10 new\n"
            b"1030 10 ]]></svg>;\x1b[2J\xff\xef\xbf\xbf\n1040 10 _ZN1a1fEv\n"
        )
        # The return address 0x1010 lies just past the end of main.
        samples = [[0x1010, 0x1010]] * 3 + [[0x1020, 0x1010], [0x1030], [0x1040], [0x9000]]
        Path("perf.data").write_bytes(stream(samples))

    def test_table(self):
        self.assertEqual(
            self.report(*HERE).splitlines()[:3],
            [
                "cpu-clock: 7 samples, period 7000",
                "  Share   Samples  File        Symbol",
                f" 42.86%         3  perf-7.map  {self.AWKWARD}",
            ],
        )
        self.assertIn("7 samples, of which 2 (28.57%) stayed unknown", self.summary)

    def test_every_grouping_has_all_keys_and_all_samples(self):
        keys = {"samples", "period", "dso", "symbol", "file", "line", "address"}
        for grouping in ("symbol", "dso", "line", "address"):
            rows = self.rows("--sort", grouping, *HERE)
            self.assertTrue(all(keys <= set(row) for row in rows))
            self.assertEqual(sum(row["samples"] for row in rows), 7)
            self.assertEqual(sum(row["period"] for row in rows), 7000)
            self.assertNotIn("\x1b", self.report("--sort", grouping, *HERE))

    def test_reused_address_is_credited_to_no_name(self):
        (row,) = [row for row in self.rows(*HERE) if "candidates" in row]
        self.assertEqual((row["symbol"], row["candidates"]), (None, ["new", "old"]))
        self.assertRegex(self.summary, r"1 sample in /tmp/perf-7.map: ambiguous.*\n.*jitdump")

    def test_perf_map_of_an_earlier_process_is_not_used(self):
        pid = os.getpid()
        left = Path(f"/tmp/perf-{pid}.map")
        left.write_text("1000 10 main\n")
        self.addCleanup(left.unlink)
        written = left.stat().st_mtime_ns
        for delay, name in ((0, "main"), (3600, None)):
            Path("perf.data").write_bytes(dated_stream(pid, written + delay * 10**9))
            self.assertEqual([row["symbol"] for row in self.rows()], [name])
        self.assertIn("left by an earlier process", self.summary)

    def test_folded(self):
        self.assertEqual(
            self.stacks(*HERE),
            {
                ("demo", "[truncated]", "main", self.AWKWARD): 3,
                ("demo", "[truncated]", "main", "[ambiguous: new | old]"): 1,
                ("demo", "[truncated]", "]]></svg>:\\x1b[2J\\xff\uffff"): 1,
                ("demo", "[truncated]", "a::f()"): 1,
                ("demo", "[truncated]", "[unknown]"): 1,
            },
        )
        self.assertEqual(
            self.stacks("--no-demangle", "--period", *HERE)["demo", "[truncated]", "_ZN1a1fEv"],
            1000,
        )

    def test_flame_graph_is_well_formed_and_keeps_text(self):
        self.assertEqual(self.report("--flamegraph", "out.svg", *HERE), "")
        frames = {
            frame.findtext(SVG + "title"): frame
            for frame in ElementTree.parse("out.svg").getroot().findall(SVG + "svg")
        }
        self.assertEqual(len(frames), 9)
        inner = frames[f"{self.AWKWARD} (3 samples, 42.86%)"]
        self.assertEqual((inner.get("x"), inner.get("width")), ("57.1429%", "42.8571%"))
        self.assertEqual(frames["main (4 samples, 57.14%)"].get("x"), "42.8571%")
        self.assertEqual(Path("out.svg").read_text().count("http"), 1)

    def test_flame_graph_replaces_only_a_regular_file(self):
        os.mkfifo("pipe")
        done = sanesym("report", "--flamegraph", "pipe")
        self.assertEqual((done.returncode, Path("pipe").is_fifo()), (1, True))

    def test_sort_keys_in_any_case(self):
        self.assertEqual(self.report("--sort", "SYMBOL"), self.report("--sort", "symbol"))

    def test_flame_graph_never_replaces_the_recording(self):
        before = Path("perf.data").read_bytes()
        Path("other.data").write_bytes(b"PERFILE2")
        self.assertIn("would replace", sanesym("report", "--pprof", "other.data").stderr)
        self.assertEqual(Path("other.data").read_bytes(), b"PERFILE2")
        self.assertEqual(sanesym("report", "--pprof", "").returncode, 2)
        done = sanesym("report", "--flamegraph", "./perf.data")
        self.assertEqual((done.returncode, Path("perf.data").read_bytes()), (1, before))

    def test_kallsyms_of_another_build_is_refused(self):
        text = 0xFFFFFFFF81000000
        kernel = struct.pack("<iIQQQ24s", -1, 0, text, 0x1230, text, b"[kernel.kallsyms]_text")
        Path("perf.data").write_bytes(stream([[0x1000]], record(1, kernel, misc=1)))
        for size, status in ((0x1230, 0), (0x1240, 1)):
            Path("list").write_text(f"{text:x} T _text\n{text + size:x} T _etext\n")
            done = sanesym("report", "--kallsyms", "list")
            self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn("not of the kernel that ran", done.stderr)

    def test_lost_and_damaged_records_are_told(self):
        extra = record(2, struct.pack("<QQ", 0, 12)) + record(9, b"short   ")
        self.assertEqual(len(self.rows("-i", "-", stdin=stream([[0x1000]], extra))), 1)
        self.assertIn("dropped 12 records", self.summary)
        self.assertIn("damaged records that were left out: 1", self.summary)
        self.rows("-i", "-", stdin=stream([[0x9000]], extra))
        self.assertRegex(self.summary, r"no mapping holds.*\n.*among the records that were dropped")
        self.assertNotIn("frame", self.summary)

    def test_files_share_a_cause_and_causes_their_advice(self):
        files = (
            struct.pack("<IIQQQ8s", 7, 7, n << 16, 4096, 0, b"/lib%d" % n) for n in range(1, 6)
        )
        samples = [[n << 16] for n in range(1, 6)]
        Path("perf.data").write_bytes(stream(samples, b"".join(record(1, f) for f in files)))
        self.report(*HERE)
        self.assertRegex(
            self.summary, r"5 samples in (/lib\d \(1\),? ){3}and 2 more files: No such"
        )
        self.assertEqual(self.summary.count("--sysroot"), 1)

    def test_short_names_keep_the_functions_own_name(self):
        names = {
            "stable_sort<It<int>, main()::<lambda(auto:1&)> >": "stable_sort",
            "operator<< <Local>": "operator<<",
            "operator<=>": "operator<=>",
            "JS:~<anonymous>": "JS:~<anonymous>",
            "_ZN1a1fIiEEvT_": "a::f",
        }
        for name, short in names.items():
            Path("tmp/perf-7.map").write_text(f"1000 100 {name}\n")
            self.assertEqual(self.rows("--short-names", *HERE)[0]["symbol"], short)

    def test_data_after_a_trace_record_is_skipped(self):
        trace = record(71, struct.pack("<Q32x", 300_000)) + b"\0" * 300_000
        self.assertEqual(len(self.rows("-i", "-", stdin=stream([[0x1000]], trace))), 1)
        self.assertIn("hardware trace was not decoded", self.summary)

    def test_progress_shows_on_a_terminal_and_is_erased(self):
        screen, terminal = pty.openpty()
        command = [SANESYM, "report", "-i", "-"]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=terminal
        ) as child:
            os.close(terminal)
            os.set_blocking(screen, False)
            with open(screen, "rb", buffering=0) as shown:
                child.stdin.write(stream([[0x1000]]))
                # Progress shows only while input keeps coming, so feed it until it does.
                while not (first := shown.read(1000)):
                    child.stdin.write(record(68, b""))
                    child.stdin.flush()
                    select.select([screen], [], [], 0.1)
                child.stdin.close()
                child.wait()
                # A terminal passes text on in pieces, and ends with an error.
                os.set_blocking(screen, True)
                rest = b""
                with contextlib.suppress(OSError):
                    while piece := shown.read(10_000):
                        rest += piece
                self.assertIn(b"sanesym: reading: ", first + rest)
                self.assertIn(b"\r\x1b[Ksanesym: 1 sample", rest)


class BadInput(ReportTest):
    def test_cut_file_gives_what_is_whole(self):
        total = len(write_session("jit-lines", "0"))
        whole = Path("perf.data").read_bytes()
        for way in ("-", "cut.data"):
            Path("cut.data").write_bytes(cut := whole[: len(whole) // 2])
            rows = self.rows("-i", way, *HERE, stdin=cut)
            self.assertIn(sum(row["samples"] for row in rows), range(1, total))
            self.assertIn("the recording is cut", self.summary)

    def test_file_of_a_killed_perf_is_read_to_its_end(self):
        total = len(write_session("jit-lines", "0"))
        whole = Path("perf.data").read_bytes()
        start, size = struct.unpack_from("<QQ", whole, 40)
        Path("perf.data").write_bytes(whole[:48] + bytes(8) + whole[56 : start + size])
        self.assertEqual(sum(row["samples"] for row in self.rows(*HERE)), total)
        self.assertIn("perf did not finish writing it", self.summary)

    def test_missing_files_are_explained(self):
        for scenario, detail, hint in (
            ("arc-program", "code", r"image0: No such file.*\n.*--sysroot"),
            ("jit-lines", "0", r"\.dump: No such file.*\n.*--sysroot"),
            ("s390x-kernel", "kernel", r"kernel.*\n.*--vmlinux"),
        ):
            write_session(scenario, detail)
            Path("empty").mkdir(exist_ok=True)
            self.assertEqual(set(samples_by("symbol", self.rows("--sysroot", "empty"))), {None})
            self.assertRegex(self.summary, hint)

    def test_errors_name_their_cause(self):
        write_session("jit-lines", "0")
        for words, stdin, status, cause in (
            (["-i", "absent"], b"", 1, "absent: No such file"),
            (["-i", "-"], b"", 1, "is empty"),
            (["-i", "-"], b"\x7fELF" * 9, 1, "not a perf recording"),
            (["-i", "-"], Path("perf.data").read_bytes()[:50], 1, "ends inside its header"),
            (["-i", "."], b"", 1, "a directory without a recording"),
            (["--event", "cycles"], b"", 1, "the recording has cpu-clock"),
            (["--sysroot", "absent"], b"", 1, "not a directory"),
            (["--vmlinux", "absent"], b"", 1, "absent: No such file"),
            (["--json", "--folded"], b"", 2, "only one of"),
            (["--folded", "--data"], b"", 2, "for tables"),
            (["--sort", "size"], b"", 2, "size"),
        ):
            done = sanesym("report", *words, stdin=stdin)
            self.assertEqual((done.returncode, done.stdout), (status, ""), words)
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
