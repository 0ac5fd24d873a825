"""lookup --pid, on processes that each test starts."""

import json
import os
import subprocess
import unittest
from pathlib import Path

from cli.testing.support import SANESYM, ScratchTest, compile_c, lookup, sanesym, sh

# Prints `NAME ADDRESS` lines and waits. Each argument is a library to load once more.
WAITER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
char zeros[1 << 20];
int filled = 7;
__attribute__((noinline)) int work(int x) { return x * filled; }
static void write_jit_files(char *code) {
  char path[64];
  sprintf(path, "/tmp/perf-%d.map", getpid());
  FILE *map = fopen(path, "w");
  fprintf(map, "%p 10 mapped\n%p 10 old\n%p 10 new\n", code + 32, code + 64, code + 64);
  fclose(map);
  sprintf(path, "jit-%d.dump", getpid());
  int dump = open(path, O_CREAT | O_RDWR, 0600);
  struct { uint32_t words[6]; uint64_t time, flags; } head = {{0x4A695444, 1, 40, EM_X86_64}};
  struct { uint32_t kind, size; uint64_t time, ids, vma, at, length, index; char name[8], code[16]; }
      load = {0, sizeof load, 1, 0, (uintptr_t)code, (uintptr_t)code, 16, 1, "dumped!"};
  if (write(dump, &head, sizeof head) < 0 || write(dump, &load, sizeof load) < 0) abort();
  mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0);
}
int main(int argc, char **argv) {
  char *code = mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (getenv("JIT")) write_jit_files(code);
  void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
  printf("work %p filled %p zeros %p stack %p code %p puts %p vdso %p", work, &filled, zeros, &argc,
         code, dlsym(RTLD_NEXT, "puts"), vdso ? dlsym(vdso, "__vdso_clock_gettime") : 0);
  for (int i = 1; i < argc; i++) {
    void *library = dlmopen(LM_ID_NEWLM, argv[i], RTLD_NOW);
    if (getenv("READ")) mmap(0, 4096, PROT_READ, MAP_PRIVATE, open(argv[i], O_RDONLY), 0);
    printf(" f%d %p v%d %p", i, dlsym(library, "f"), i, dlsym(library, "v"));
  }
  puts("");
  fflush(stdout);
  return getchar();
}
"""

LIBRARY = "int v = 1; char tail[9000]; int f(void) { return v; }"

# gcc looks for plain `ld.lld`, which the versioned package has only in its own folder.
LLD = f"-fuse-ld=lld -B{sh('llvm-config-19 --bindir').strip()}"


# For each line of input, closes its plug-in, opens the one that the line names, and prints where.
HOST = r"""
#include <dlfcn.h>
#include <stdio.h>
int main(void) {
  void *library = 0;
  for (char path[64], name[64]; scanf("%63s %63s", path, name) == 2; fflush(stdout)) {
    if (library) dlclose(library);
    library = dlopen(path, RTLD_NOW);
    printf("%p %p\n", library ? dlsym(library, name) : 0, main);
  }
}
"""


# For each line of input, does what its first letter says, and prints where its code is.
EXECUTOR = r"""
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>
int main(int argc, char **argv) {
  char path[64], line[64];
  prctl(PR_SET_PTRACER, getppid());
  void *code = mmap((void *)0x10000000, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sprintf(path, "/tmp/perf-%d.map", getpid());
  if (argc > 1) puts("again");
  for (fflush(stdout); fgets(line, sizeof line, stdin); fflush(stdout)) {
    if (*line == 'e') execl("./a", "./a", "again", NULL);
    if (*line == 'd') { printf("%d\n", prctl(PR_SET_DUMPABLE, line[2] == '1')); continue; }
    FILE *map = fopen(path, *line == 'a' ? "a" : "w");
    fprintf(map, "%p 10 %s", code, line + 2);
    fclose(map);
    printf("%p\n", code);
  }
  return unlink(path);
}
"""


class ConversationTest(ScratchTest):
    """One `lookup --pid` answers while the process and its files change."""

    def talk(self, *command):
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.addCleanup(child.communicate)

        def ask(line):
            print(line, file=child.stdin, flush=True)
            return child.stdout.readline()

        return child, ask

    def test_a_perf_map_does_not_outlast_an_exec(self):
        compile_c("", EXECUTOR)
        program, tell = self.talk("./a")
        address = tell("w first").strip()
        _, ask = self.talk(SANESYM, "lookup", "--json", "--pid", str(program.pid))
        self.assertEqual(json.loads(ask(address))["symbol"], "first")
        tell("a unseen")
        self.assertEqual(tell("exec"), "again\n")
        self.assertIn("before an exec", json.loads(ask(address))["reason"])
        tell("a appended")
        self.assertEqual(json.loads(ask(address))["symbol"], "appended")
        longer = "longer than all that the earlier program wrote"
        tell(f"w {longer}")
        self.assertEqual(json.loads(ask(address))["symbol"], longer)
        tell("exec")
        tell("w rewritten")
        self.assertEqual(json.loads(ask(address))["symbol"], "rewritten")

    def test_an_exec_is_noticed_where_addresses_are_not_random(self):
        self.require_success("setarch -R true", "addresses are always random")
        compile_c("", EXECUTOR)
        program, tell = self.talk("setarch", "-R", "./a", "again")
        self.assertEqual(program.stdout.readline(), "again\n")
        address = tell("w first").strip()
        _, ask = self.talk(SANESYM, "lookup", "--json", "--pid", str(program.pid))
        self.assertEqual(json.loads(ask(address))["symbol"], "first")
        tell("exec")
        self.assertIn("before an exec", json.loads(ask(address))["reason"])

    def test_a_process_that_hides_its_mappings_has_no_names_until_it_shows_them(self):
        # With its capabilities, root would see them all the same.
        plain = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
        self.require_success(" ".join([*plain, "true"]), "root cannot drop its capabilities")
        main = hex(compile_c("-no-pie", EXECUTOR)["main"][0])
        program, tell = self.talk(*plain, "./a")
        tell("d 1")
        _, ask = self.talk(*plain, SANESYM, "lookup", "--json", "--pid", str(program.pid))
        for is_shown in (1, 0, 0, 1):
            self.assertEqual(tell(f"d {is_shown}"), "0\n")
            self.assertEqual(json.loads(ask(main))["symbol"], "main" if is_shown else None)

    def test_plug_ins_come_and_go_and_the_program_is_rebuilt(self):
        for name in ("first", "second", "third"):
            compile_c("-shared -fPIC", f"int {name}(void) {{ return 1; }}", f"{name}.so")
        compile_c("", HOST)
        host, load = self.talk("./a")
        address, main = load("./first.so first").split()
        _, ask = self.talk(SANESYM, "lookup", "--json", "--pid", str(host.pid))
        self.assertEqual(json.loads(ask(address))["symbol"], "first")
        self.assertEqual(json.loads(ask(load("./second.so second").split()[0]))["symbol"], "second")
        load("./none.so none")
        sh("cp third.so second.so")
        self.assertEqual(json.loads(ask(load("./second.so third").split()[0]))["symbol"], "third")

        host.kill()
        host.wait()
        compile_c("-Dmain=other -nostartfiles -Wl,-e,other", HOST, "b")
        sh("cp b a")
        self.assertIn("changed afterwards", json.loads(ask(main))["reason"])


class ProcessTest(ScratchTest):
    def start(self, *command):
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(process.communicate)
        words = process.stdout.readline().decode().replace("(nil)", "0").split()
        self.assertTrue(words, "the program did not start")
        self.pid = process.pid
        self.at = {
            name: int(value, 16) for name, value in zip(words[::2], words[1::2], strict=True)
        }

    def ask(self, name, offset=0, *options):
        return lookup(*options, "--pid", str(self.pid), self.at[name] + offset)

    def test_code_data_and_the_anonymous_tail_of_bss(self):
        for flags in ["", "-no-pie", LLD, "-Wl,-z,max-page-size=0x200000"]:
            with self.subTest(flags):
                Path("a").unlink(missing_ok=True)
                symbols = compile_c(f"-g {flags}", WAITER)
                self.start("./a")
                for name, offset in [("work", 1), ("filled", 3), ("zeros", 0), ("zeros", 999999)]:
                    row = self.ask(name, offset)
                    self.assertEqual(
                        (row["symbol"], row["address"], row["dso"], row["in_file"]),
                        (name, hex(symbols[name][0] + offset), os.getcwd() + "/a", name != "zeros"),
                    )
                self.assertEqual(self.ask("work")["frames"][0]["line"], 13)

    def test_memory_of_other_kinds(self):
        compile_c("", WAITER)
        self.start("./a")
        self.assertEqual(self.ask("puts")["symbol"], "puts")
        stack = self.ask("stack")
        self.assertEqual((stack["symbol"], stack["dso"]), (None, "[stack]"))
        self.assertIn("no jitdump or perf map", self.ask("code")["reason"])
        self.assertIn("no mapping", lookup("--pid", str(self.pid), 16)["reason"])
        self.assertIn("- bias 0x", "\n".join(self.ask("work", 0, "--explain")["explanation"]))
        text = sanesym("lookup", "--pid", str(self.pid), stdin=b"%x\n" % self.at["work"]).stdout
        self.assertRegex(text, r"^runtime 0x\w+ address 0x\w+ work\+0x0 in /.*/a\n$")
        if self.at["vdso"]:
            vdso = self.ask("vdso")
            self.assertIn("__vdso_clock_gettime", [vdso["symbol"], *vdso["aliases"]])

    def test_a_library_loaded_twice_whose_segments_share_a_page(self):
        symbols = compile_c(f"-shared -fPIC -nostdlib {LLD}", LIBRARY, "lib")
        os.rename("lib", "odd\nname .so")
        compile_c("", WAITER)
        self.start("./a", "./odd\nname .so", "./odd\nname .so")
        self.assertNotEqual(self.at["f1"], self.at["f2"])
        for name in ["f1", "v1", "f2", "v2"]:
            row = self.ask(name)
            self.assertEqual((row["symbol"], row["address"]), (name[0], hex(symbols[name[0]][0])))

    def test_a_library_that_is_also_mapped_as_data(self):
        compile_c("", WAITER)
        for linker, choice in (("lld", LLD), ("gold", "-fuse-ld=gold")):
            flags = f"-shared -fPIC -nostdlib {choice}"
            symbols = compile_c(flags, "int v = 1; int f(void) { return v; }", linker)
            self.start("env", "READ=1", "./a", *[f"./{linker}"] * 8)
            for name in (f"{name}{load}" for name in "fv" for load in range(1, 9)):
                self.assertEqual(self.ask(name)["address"], hex(symbols[name[0]][0]), name)

    def test_a_replaced_file_is_never_used(self):
        compile_c("-shared -fPIC", LIBRARY, "lib.so")
        compile_c("", WAITER)
        self.start("./a", "./lib.so")
        sh("rm a lib.so")
        compile_c("-Dwork=other", WAITER)
        compile_c("-shared -fPIC -Df=other", LIBRARY, "lib.so")
        self.assertEqual(self.ask("work")["symbol"], "work")
        library = self.ask("f1")
        # Root in a user namespace lacks the right, too.
        if os.access(next(Path(f"/proc/{self.pid}/map_files").iterdir()), os.R_OK):
            self.assertEqual(library["symbol"], "f")
        else:
            self.assertIn("deleted or replaced", library["reason"])

    def check_jit(self):
        self.assertEqual(self.ask("code", 4)["symbol"], "dumped!")
        self.assertRegex(self.ask("code", 4)["dso"], r"/jit-\d+\.dump$")
        self.assertRegex(self.ask("code", 33)["dso"], r"^/tmp/perf-\d+\.map$")
        self.assertEqual(self.ask("code", 33)["symbol"], "mapped")
        self.assertEqual(self.ask("code", 64)["candidates"], ["new", "old"])
        self.assertIn("does not list", self.ask("code", 200)["reason"])

    def test_jit_files(self):
        compile_c("", WAITER)
        self.start("env", "JIT=1", "./a")
        self.addCleanup(os.remove, f"/tmp/perf-{self.pid}.map")
        self.check_jit()
        os.utime(f"/tmp/perf-{self.pid}.map", (0, 0))
        self.assertIsNone(self.ask("code", 33)["symbol"])

    def test_a_container_has_its_own_files_and_pid(self):
        unshare = ["unshare", "--map-root-user", "--mount", "--pid", "--fork"]
        probe = " ".join([*unshare, "mount -t tmpfs none /tmp"])
        self.require_success(probe, "namespaces are not allowed")
        compile_c("-g", WAITER)
        sh("objcopy --only-keep-debug a a.debug && objcopy -S --add-gnu-debuglink=a.debug a")
        script = "mount -t tmpfs none /tmp && cp a a.debug /tmp && cd /tmp && JIT=1 exec ./a"
        self.start(*unshare, "sh", "-c", script)
        self.pid = int(sh(f"cat /proc/{self.pid}/task/{self.pid}/children"))
        row = self.ask("work")
        self.assertEqual((row["symbol"], row["dso"]), ("work", "/tmp/a"))
        self.assertEqual(row["frames"][0]["line"], 13)
        tried = "\n".join(self.ask("work", 0, "--explain")["explanation"])
        self.assertIn("tried /usr/lib/debug/.build-id/", tried)
        self.check_jit()

    def test_wrong_calls(self):
        done = sanesym("lookup", "--pid", "4194305", 0)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("there is no process 4194305", done.stderr)
        for words in [[], ["--pid", "x"], ["--kernel", "--offset"], ["--vmlinux", "a", "b"]]:
            self.assertEqual(sanesym("lookup", *words).returncode, 2, words)


if __name__ == "__main__":
    unittest.main()
