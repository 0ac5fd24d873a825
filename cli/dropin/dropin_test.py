import json
import os
import re
import subprocess
import unittest
from pathlib import Path

from cli.testing.faults import EVERY_FAULT, PAGES
from cli.testing.support import SANESYM, ScratchTest, assemble, compile_c, sanesym, sh

SOURCE = """\
int table[4];
static inline __attribute__((always_inline)) void step(volatile int *p) {
  for (int i = 0; i < *p; i++) p[1] += i;
}
__attribute__((noinline)) void outer(volatile int *p) { step(p); }
int main(int argc, char **argv) {
  for (int round = 0; round < 40; round++) { table[0] = 1 << 21; outer(table); }
  return 0;
}
"""

FAULTING = f"""\
volatile char arena[{PAGES} + 1][1 << 16];
int main(void) {{
  for (int i = 1; i <= {PAGES}; i++) arena[i][0] = 1;
  return 0;
}}
"""

# Each call finds the page of the stubs gone again.
FAULTING_IN_STUB = f"""\
#include <sys/mman.h>
int main(void) {{
  for (int i = 0; i < {PAGES}; i++) madvise((void *)0x800000, 1, MADV_DONTNEED);
  return 0;
}}
"""


def link_as(name):
    Path("bin").mkdir(exist_ok=True)
    os.symlink(SANESYM, f"bin/{name}")
    return str(Path.cwd() / "bin" / name)


class SameOutputTest(ScratchTest):
    def setUp(self):
        super().setUp()
        self.symbols = compile_c("-g", SOURCE)
        start, size = self.symbols["outer"]
        self.addresses = " ".join(hex(address) for address in [*range(start, start + size, 3), 1])

    def assert_same(self, tool, ours, flags, requests=None):
        rest = f"{flags} {self.addresses}" if requests is None else f"{flags} < requests"
        Path("requests").write_text(requests or "")
        outputs = [sh(f"{SANESYM} {ours} {rest}"), sh(f"{tool} {rest}")]
        if tool == "addr2line":
            # binutils repeats the innermost line's discriminator on the line of the inlined call.
            outputs = [re.sub(r"(a\.c:5) \(discriminator \d+\)", r"\1", text) for text in outputs]
        self.assertEqual(*outputs, flags)

    def test_as_binutils(self):
        for flags in (
            "-e a",
            "-fe a",
            "-aifC -e a",
            "-ips -ea",
            "-afpie a",
            "--exe=a --functions --inlines --addresses --demangle=auto",
            "--exe a --pretty-print --basenames",
            "--ex=a --func --in --a --de --p --no-rec",
        ):
            self.assert_same("addr2line", "addr2line", flags)

    def test_discriminators_as_binutils(self):
        flags = "-gdwarf-4 -fdebug-info-for-profiling"
        start, size = compile_c(flags, SOURCE, compiler="clang-19")["outer"]
        self.addresses = " ".join(map(hex, range(start, start + size)))
        self.assertIn("a.c:3 (discriminator", sh(f"{SANESYM} addr2line -e a {self.addresses}"))
        self.assert_same("addr2line", "addr2line", "-fie a")

    def test_sections_and_symbols_as_binutils(self):
        text = int(re.search(r"\.text +PROGBITS +(\w+)", sh("readelf -SW a"))[1], 16)
        self.assert_same(
            "addr2line",
            "addr2line",
            "-afj .text -e a",
            f"{self.symbols['outer'][0] - text:x}\n100000\n",
        )
        self.assert_same(
            "addr2line",
            "addr2line",
            "-aif -e a",
            f"outer+4\nnothing\n,\n\nffffffffffffffff\n{self.symbols['_start'][0]:x}\n",
        )

    def test_pasted_forms_as_binutils(self):
        start, size = self.symbols["outer"]
        requests = f"outer+0x4/{size:#x}\nouter+010\n{start:#x},\n{start:x}h\n{start:x}: push\n"
        self.assert_same("addr2line", "addr2line", "-aif -e a", requests)

    def test_styles_of_demangling_as_binutils(self):
        names = ["_ZN1a1bEi", "_RNvC1x1y", "_D1m1fFiZv", "pack__sub__2", "_ada_main", "plain"]
        body = "".join(f".globl {name}; {name}: nop\n" for name in names)
        start = assemble(body)
        requests = "".join(f"{start + number:x}\n" for number in range(len(names)))
        for style in ("none", "gnu-v3", "dlang", "rust"):
            self.assert_same("addr2line", "addr2line", f"-fe a --demangle={style}", requests)
        ada = "".join(requests.splitlines(keepends=True)[3:])
        self.assert_same("addr2line", "addr2line", "-fe a --dem=gnat", ada)
        self.assertEqual(sanesym("addr2line", "--demangle=cobol", "-e", "a").returncode, 2)

    def test_garbage_is_not_address_zero(self):
        compile_c(
            "-g -nostdlib -static -Wl,-Ttext=0,-emain,--build-id=none",
            "int main(void) { return 0; }",
        )
        self.assertEqual(
            sanesym("addr2line", "-sfe", "a", stdin=b",\n0\n").stdout, "??\n??:0\nmain\na.c:1\n"
        )

    def test_as_llvm(self):
        for flags in (
            "--obj=a",
            "-e a -p -a",
            "--exe a --no-inlines",
            "-e a --output-style=GNU",
            "-e a --output-style=GNU --no-inlines -s",
            "-e a -f=none",
            "-e a --functions=short",
            "-e a --output-style=JSON",
            "-e a --verbose --basenames",
        ):
            self.assert_same("llvm-symbolizer-19", "llvm-symbolizer", flags)

    def test_requests_as_llvm(self):
        outer, table = self.symbols["outer"][0], self.symbols["table"][0]
        requests = f'CODE a {outer:#x}\nCODE "a" {outer}\na 0x1\nDATA a {table + 5:#x}\nDATA a 0x1\nFRAME a 0x1\nmissing 0x1\n'
        self.assert_same(
            "llvm-symbolizer-19",
            "llvm-symbolizer",
            "--inlining --default-arch=x86_64",
            requests,
        )
        self.assert_same(
            "llvm-symbolizer-19",
            "llvm-symbolizer",
            "--output-style=JSON",
            requests.replace("missing 0x1\n", ""),
        )

    def test_an_unreadable_file_does_not_end_the_conversation(self):
        requests = f"CODE missing 0x1\nnonsense\nCODE a {self.symbols['main'][0]:#x}\n"
        done = sanesym(
            "llvm-symbolizer",
            "--inlining",
            "-demangle=false",
            "--output-style=JSON",
            stdin=requests.encode(),
        )
        error, _, answer = (json.loads(line) for line in done.stdout.splitlines())
        self.assertIn("No such file", error["Error"]["Message"])
        self.assertEqual(answer["Symbol"][0]["FunctionName"], "main")


class RealClientTest(ScratchTest):
    def test_perf(self):
        self.require_perf()
        compile_c("-g", FAULTING)
        sh(f"perf record -q --no-bpf-event -o perf.data -N {EVERY_FAULT} ./a")
        link_as("addr2line")
        # Nothing else is on PATH, so the lines can only be ours.
        report = sh(
            f"HOME=$PWD PATH=$PWD/bin {sh('command -v perf').strip()} report -i perf.data --stdio -q -n --sort srcline"
        )
        self.assertRegex(report, rf"% +{PAGES} +a\.c:3\b")

    def test_perf_keeps_the_name_of_a_stub(self):
        self.require_perf()
        compile_c(
            "-g -no-pie -Wl,-z,now,--section-start=.plt=0x800000,-Ttext=0x900000", FAULTING_IN_STUB
        )
        # The name is perf's own, which would stretch this symbol over the stubs.
        sh("objcopy --strip-symbol=_init a")
        sh(f"perf record -q --no-bpf-event -o perf.data -N {EVERY_FAULT} ./a")
        link_as("addr2line")
        report = sh(
            f"HOME=$PWD PATH=$PWD/bin {sh('command -v perf').strip()} report -i perf.data --stdio -q -n --sort srcline"
        )
        self.assertRegex(report, rf"% +{PAGES} +madvise@plt\+0\b")

    def test_pprof(self):
        self.require("go")
        if not Path("/usr/share/gocode/src/github.com/google/pprof").is_dir():
            self.skipTest("golang-github-google-pprof-dev is not installed")
        sh(
            "GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$PWD/cache CGO_ENABLED=0 go build -gcflags='-N -l' -o pprof github.com/google/pprof"
        )
        start, _ = compile_c("-g -no-pie", SOURCE)["outer"]
        Path("heap").write_text(
            f"heap profile: 1: 64 [1: 64] @ heapprofile\n1: 64 [1: 64] @ {start + 2:#x}\n\n"
            f"MAPPED_LIBRARIES:\n00401000-00402000 r-xp 00001000 00:00 0 {Path.cwd()}/a\n"
        )
        for name in ("llvm-symbolizer", "addr2line"):
            link = link_as(name)
            # pprof also asks nm when it uses addr2line.
            sh("ln -sf $(command -v nm) bin/nm")
            report = sh(
                "HOME=$PWD PATH=$PWD/bin PPROF_TOOLS=$PWD/bin ./pprof -symbolize=local -lines -top heap"
            )
            self.assertRegex(report, r"step \S*a\.c:3 \(inline\)\n.* outer \S*a\.c:5", name)
            os.remove(link)

    def test_address_sanitizer(self):
        source = SOURCE.replace(
            "table[0] = 1 << 21; outer(table);", "table[3] = 1; outer(table + 3);"
        )
        compile_c("-g -fsanitize=address", source, compiler="clang-19")
        for name in ("llvm-symbolizer", "addr2line"):
            done = subprocess.run(
                "./a", env={"ASAN_SYMBOLIZER_PATH": link_as(name)}, capture_output=True, text=True
            )
            self.assertRegex(
                done.stderr,
                r"#0 \w+ in step \S*a\.c:3\S*\n +#1 \w+ in outer \S*a\.c:5\S*\n +#2 \w+ in main \S*a\.c:7",
                name,
            )


if __name__ == "__main__":
    unittest.main()
