"""`sanesym filter` on what real producers print, and on logs that are written for real files."""

import os
import re
import subprocess
import unittest
import zipfile
from pathlib import Path

from cli.testing.support import SANESYM, ScratchTest, sanesym, sh, symbols_of

# Each call is followed by code of another line. The faulting load starts its line.
CRASH = """\
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#define KEEP __attribute__((noinline))
volatile int shared;
KEEP void show(int signal) {
  void *stack[16];
  int depth = backtrace(stack, 16);
  backtrace_symbols_fd(stack, depth, 2);
  char **lines = backtrace_symbols(stack, depth);
  for (int i = 0; i < depth; i++) fprintf(stderr, "app[7]: %s\\n", lines[i]);
  _Exit(0);
}
__attribute__((always_inline)) static inline int load(volatile char *bytes) {
  return bytes[1];
}
KEEP static int overrun(volatile char *bytes) {
  shared = 1;
  return load(bytes);
}
static void *race(void *unused) { shared = 2; return unused; }
int main(int count, char **words) {
  pthread_t thread;
  if (words[1][0] == 's') signal(SIGSEGV, show);
  if (words[1][0] == 'r') {
    pthread_create(&thread, 0, race, 0);
    shared = 3;
    return pthread_join(thread, 0);
  }
  if (words[1][0] == 'u') return 0x7fffffff + count;
  overrun(words[1][0] == 'h' ? malloc(1) : 0);
  return 0;
}
"""
FAULT = ["load a.c:17", "overrun a.c:21", "main a.c:33"]


def run(log, *words):
    done = sanesym("filter", *words, stdin=log.encode())
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def answers(log, *words):
    """What is added, with each frame as `FUNCTION FILE:LINE`."""
    added = re.findall(r"(?: => |inlined in )([^\r\n]*)", run(log, *words))
    return [re.sub(r" at (?:\S*/)?([^/:]+:\d+)(:\d+)?", r" \1", text) for text in added]


def own(log, *words):
    return [text for text in answers(log, *words) if " a.c:" in text]


def build(flags, source=CRASH, compiler="gcc", out="a"):
    Path("a.c").write_text(source)
    sh(f"{compiler} -g -O1 a.c {flags} -o {out}")


def crash(how, options=None):
    if options is None:
        return sh(f"./a {how} 2>&1")
    # Older runtimes cannot cope with all the randomness of newer kernels.
    settings = " ".join(f"{tool}SAN_OPTIONS={options}" for tool in ("A", "T", "UB"))
    return sh(f"{settings} setarch -R ./a {how} 2>&1 || true")


def build_id(file):
    return re.search(r"Build ID: (\w+)", sh(f"readelf -n {file}"))[1]


class TextTest(ScratchTest):
    def test_other_text_passes_byte_for_byte(self):
        text = b"\xef\xbb\xbfa[0x10] f(x+0x8) #1 pc\r\r\n\n\0\xff\x1b[1m" + b"(+0x" * 99_999 + b"\r"
        done = subprocess.run([SANESYM, "filter"], input=text, capture_output=True)
        self.assertEqual((done.returncode, done.stderr, done.stdout), (0, b"", text))

    def test_the_log_may_be_named(self):
        Path("log").write_text("from the file\n")
        self.assertEqual(run("from the pipe\n", "log"), "from the file\n")

    def test_each_line_and_a_prompt_come_out_at_once(self):
        pipe = subprocess.PIPE
        with subprocess.Popen([SANESYM, "filter"], stdin=pipe, stdout=pipe, bufsize=0) as child:
            child.stdin.write(b"#0 0x10  (/gone+0x10)\n")
            self.assertRegex(child.stdout.readline(), rb"=> \?\? \(/gone: No such file")
            child.stdin.write(b"login:")
            self.assertEqual(child.stdout.read(6), b"login:")
            child.stdin.close()

    def test_bad_input_names_its_cause(self):
        Path("text").write_text("text")
        for words, text, cause in (
            (["--vmlinux", "gone"], b"", "gone: No such file"),
            (["--exe", "text"], b"", "text: not an ELF file"),
            (["gone"], b"", "gone: No such file"),
        ):
            done = sanesym("filter", *words, stdin=text)
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertIn(cause, done.stderr)
        log = "log".encode("utf-16")
        done = subprocess.run([SANESYM, "filter"], input=log, capture_output=True)
        self.assertEqual((done.returncode, done.stdout), (1, log))
        self.assertIn(b"UTF-16", done.stderr)


class GlibcTest(ScratchTest):
    def test_the_frame_that_a_signal_interrupted_is_exact(self):
        for flags in ("", "-rdynamic", "-no-pie", "-no-pie -rdynamic", "-static"):
            with self.subTest(flags):
                build(flags)
                self.assertEqual(own(crash("s"), "-e", "a"), ["show a.c:10", *FAULT] * 2)

    def test_the_code_tells_which_of_several_static_programs_ran(self):
        build("-static -O0", CRASH.replace("overrun", "other"), out="other")
        build("-shared -fPIC", out="library")
        build("-static")
        sh("cp a copy; objcopy --redefine-sym show=twin a twin")
        log = crash("s")
        given = ["-e", "library", "-e", "other", "-e", "a", "-e", "copy"]
        self.assertEqual(own(log, *given), ["show a.c:10", *FAULT] * 2)
        self.assertEqual(own(log, "-e", "a", "-e", "twin"), [])
        self.assertIn("may be in a or twin", run(log, "-e", "a", "-e", "twin"))

    def test_a_signal_is_recognized_without_the_code(self):
        build("-static")
        sh("objcopy --only-keep-debug a symbols")
        self.assertEqual(own(crash("s"), "-e", "symbols"), ["show a.c:10", *FAULT] * 2)

    def test_a_backtrace_on_one_line(self):
        build("")
        frames = [line for line in crash("s").splitlines() if not line.startswith("app")]
        for separator in ("\\n", "#012", ", "):
            log = '{"stack": "' + separator.join(frames) + '"}'
            self.assertEqual(own(log), ["show a.c:10", *FAULT])

    def test_another_build_is_refused_but_not_for_its_own_run(self):
        build("-rdynamic")
        old = crash("s")
        build("-rdynamic", CRASH + 'asm(".skip 0x123");')
        self.assertEqual(own(old), [])
        self.assertIn("./a: it is not the file that ran", run(old))
        elsewhere = re.sub(r"\[0x\w(\w+)\]", r"[0x1\1]", old)
        self.assertEqual(own(elsewhere + crash("s")), ["show a.c:10", *FAULT] * 2)


class SanitizerTest(ScratchTest):
    def setUp(self):
        super().setUp()
        self.require_success("setarch -R true", "the layout of memory cannot be fixed")

    def test_address_and_undefined_behaviour(self):
        for compiler in ("gcc", "clang-19"):
            with self.subTest(compiler):
                build("-fsanitize=address,signed-integer-overflow", compiler=compiler)
                # The access, the allocation and the summary.
                self.assertEqual(own(crash("h", "symbolize=0")), [*FAULT, FAULT[2], *FAULT[:2]])
                self.assertEqual(own(crash("n", "symbolize=0")), FAULT + FAULT[:2])
                self.assertEqual(own(crash("u", "symbolize=0:print_stacktrace=1")), ["main a.c:32"])

    def test_names_without_lines_are_checked(self):
        build("-fsanitize=address")
        sh("mv a whole; strip -g whole -o a")
        log = crash("n", "symbolize=1")
        self.assertIn(" in overrun (", log)
        self.assertEqual(own(log, "-e", "whole"), [])
        sh("mv whole a.unstripped")
        self.assertEqual(own(log, "-e", "a.unstripped")[:3], FAULT)
        self.assertEqual(own(log.replace(" in overrun ", " in other "), "-e", "a.unstripped"), [])

    def test_threads(self):
        for compiler in ("gcc", "clang-19"):
            with self.subTest(compiler):
                build("-fsanitize=thread", compiler=compiler)
                found = answers(crash("r", "symbolize=0"))
                self.assertLessEqual({"race a.c:23", "main a.c:29", "main a.c:28"}, set(found))

    def test_the_build_id_finds_the_file_and_refuses_another(self):
        build("-fsanitize=address", compiler="clang-19")
        logs = [crash("n", "symbolize=0"), crash("n", "enable_symbolizer_markup=1")]
        name = build_id("a")
        sh(f"mkdir -p d/.build-id/{name[:2]}; mv a d/.build-id/{name[:2]}/{name[2:]}")
        build("", "\n" + CRASH)
        for log in logs:
            self.assertEqual(own(log), [])
            self.assertIn("a: it is not the file that ran: its build ID differs", run(log))
            self.assertEqual(own(log, "--debug-dir", "d"), FAULT + FAULT[:2])


class TombstoneTest(ScratchTest):
    def setUp(self):
        super().setUp()
        build("-shared -fPIC", "int pad;\nint work(int x) { return x + 1; }", out="libw.so")
        self.pc = f"E DEBUG   :       #00 pc {symbols_of('libw.so')['work'][0] + 1:016x}  "

    def test_a_library_in_an_apk(self):
        with zipfile.ZipFile("base.apk", "w") as apk:
            apk.write("libw.so", "lib/x86_64/libw.so")
        with zipfile.ZipFile("small.apk", "w", zipfile.ZIP_DEFLATED) as apk:
            apk.write("libw.so", "lib/x86_64/libw.so")
        offset = Path("base.apk").read_bytes().index(b"\x7fELF")
        identity = f" (BuildId: {build_id('libw.so')})"
        os.mkdir("symbols")
        os.rename("libw.so", "symbols/libw.so")
        for place, words in (
            ("base.apk!/lib/x86_64/libw.so", []),
            (f"base.apk!libw.so (offset {offset:#x}) (work+1)", []),
            (f"base.apk (offset {offset:#x})", []),
            (f"/data/app/base.apk (offset 0x1000){identity}", ["-e", "base.apk"]),
            (f"/data/app/lib/x86_64/libw.so{identity}", ["-e", "small.apk"]),
            (f"/data/app/base.apk!libw.so{identity}", ["--debug-dir", "symbols"]),
        ):
            self.assertEqual(answers(self.pc + place, *words), ["work a.c:2"], place)

    def test_without_a_build_id_the_name_and_offset_must_agree(self):
        for place in ("libw.so (rest+1)", "libw.so (work+24)"):
            self.assertRegex(
                run(self.pc + place), r"=> \?\? \(libw.so: it is not the file that ran"
            )
            self.assertEqual(answers(self.pc + place, "--trust"), ["work a.c:2"])


def kernel_function(name, line, size):
    """Each four bytes have the next line."""
    rows = "".join(f".loc 1 {line + row}\n" + "nop\n" * 4 for row in range(size // 4))
    return f".type {name},@function\n{name}:\n{rows}.size {name},{size}\n"


def kernel_object(path, *functions, data=""):
    Path("k.s").write_text('.file 1 "k.c"\n' + "".join(functions) + data)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    sh(f"as -g k.s -o {path}")


def module(path, line, size, release="6.1.0"):
    info = f'.section .modinfo,"a"\n.asciz "name=my_net"\n.asciz "vermagic={release} SMP"\n'
    kernel_object("m.o", kernel_function("send", line, size), data=info)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    sh(f"ld -r --build-id m.o -o {path}")


def lines_of(log, *words):
    return [re.sub(r".* k\.c:(\d+).*", r"\1", text) for text in answers(log, *words)]


class OopsTest(ScratchTest):
    HEADING = "CPU: 1 UID: 0 PID: 9 Comm: a b Tainted: G        W          6.1.0 #3 SMP\n"

    def setUp(self):
        super().setUp()
        banner = '.data\nlinux_banner: .asciz "Linux version 6.1.0 (a@b) (gcc) #3 SMP"\n'
        entry = kernel_function("el1h_64_irq", 50, 8)
        kernel_object("1.o", kernel_function("twin", 10, 16), entry, data=banner)
        short = kernel_function("short", 40, 4) + ".skip 12\n"
        kernel_object(
            "2.o", kernel_function("twin", 20, 32), short, kernel_function("work", 30, 16)
        )
        sh("mkdir k; ld -e 0 --build-id 1.o 2.o -o k/vmlinux")

    def decode(self, log, *words):
        return lines_of(log, "--vmlinux", "k/vmlinux", *words)

    def test_sizes_pick_among_twins_and_only_calls_are_moved_back(self):
        for log, lines in (
            ("[ 1.5] RIP: 0010:twin+0x4/0x10\n[ 1.5]  ? twin+0x4/0x20", ["11", "20"]),
            ("kernel: WARNING: CPU: 0 PID: 1 at k.c:31 work+0x4/0x10", ["31"]),
            ("pc : work+0x4/0x10\nlr : work+0x8/0x10\n work+0x4/0x10", ["31", "31", "31"]),
            (" el1h_64_irq+0x4/0x8\n work+0x8/0x10\n work+0x10/0x10", ["50", "32", "33"]),
            (" work+0x8/0x10 (P)", ["32"]),
            (" ? short+0x10/0x10", ["30"]),
        ):
            self.assertEqual(self.decode(self.HEADING + log), lines, log)

    def test_twins_of_one_size_need_the_same_line(self):
        for line, answer in (
            (10, "10"),
            (60, "?? (ambiguous: 2 functions have this name and size)"),
        ):
            kernel_object("3.o", kernel_function("twin", line, 16), kernel_function("end", 90, 4))
            sh("ld -e 0 1.o 3.o -o k/vmlinux")
            self.assertEqual(self.decode(" twin+0x4/0x10"), [answer])

    def test_another_kernel_is_refused(self):
        frame = " work+0x4/0x10\n"
        for log, cause in (
            (self.HEADING.replace("6.1.0", "6.2.0"), "it is of release 6.1.0, but 6.2.0 ran"),
            (self.HEADING.replace("#3", "#4"), "it is build #3, but #4 ran"),
            (self.HEADING.replace("SMP", "12" * 20), "its build ID differs"),
            (" work+0x4/0x14\n", "a function has another size"),
        ):
            self.assertIn(cause, self.decode(log + frame)[-1])
            self.assertEqual(self.decode(log + frame, "--trust")[-1], "30")
            self.assertEqual(self.decode(log + frame + self.HEADING + frame)[-1], "30")
        self.assertEqual(self.decode(" bpf_prog_1+0x4/0x14\n" + frame)[-1], "30")
        self.assertIn("pass --vmlinux", run(frame))

    def test_vmlinux_is_found_by_its_release_or_build_id(self):
        for heading in (self.HEADING, self.HEADING.replace("SMP", build_id("k/vmlinux"))):
            self.assertEqual(lines_of(heading + " work+0x4/0x10", "--debug-dir", "k"), ["30"])

    def test_the_size_of_a_last_function_may_span_a_section_without_symbols(self):
        patches = (
            '.section .altinstr_replacement,"ax"\n.skip 20\n.section .exit.text,"ax"\nleave: ret\n'
        )
        info = '.section .modinfo,"a"\n.asciz "name=my_net"\n'
        kernel_object("my_net.ko", kernel_function("send", 100, 8), data=patches + info)
        self.assertEqual(lines_of(" send+0x4/0x1c [my_net]\n", "-e", "my_net.ko"), ["100"])
        self.assertNotEqual(lines_of(" send+0x4/0x18 [my_net]\n", "-e", "my_net.ko"), ["100"])

    def test_a_module_is_found_by_its_name_size_and_build_id(self):
        module("k/a/my-net.ko", 100, 8, release="5.0")
        module("k/b/my-net.ko", 200, 12)
        module("k/c/my-net.ko", 300, 8)
        module("k/d/my-net.ko", 400, 8)
        for place, line in (
            ("send+0x4/0xc [my_net]", "200"),
            ("send+0x4/0x8 [my_net]", "300"),
            (f"send+0x4/0x8 [my_net {build_id('k/d/my-net.ko')}]", "400"),
        ):
            self.assertEqual(self.decode(place), [line])
        sh("mv k/d/my-net.ko renamed; rm -r k/?")
        by_id = f"send+0x4/0x8 [my_net {build_id('renamed')}]"
        self.assertEqual(self.decode(by_id, "-e", "k/vmlinux", "-e", "renamed"), ["400"])
        self.assertIn("no file of the module gone", self.decode("work+0x4/0x10 [gone]")[0])


if __name__ == "__main__":
    unittest.main()
