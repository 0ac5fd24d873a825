"""Where each kind of recorded stack ends, and the cause that the summary gives."""

import re
import unittest
from pathlib import Path

from cli.testing.recordings import IN_KERNEL, IN_USER, KERNEL, USER, Stream, chain, quads
from cli.testing.report_support import ReportTest
from cli.testing.support import assemble, sh

RECORD = ".cfi_def_cfa rbp, 16; .cfi_offset rbp, -16"
TABLES = {
    "root": ".cfi_undefined rip",
    "outer": RECORD,
    "inner": RECORD,
    "leaf": "",
    "uses_rbp": ".cfi_def_cfa_offset 16; .cfi_offset rbp, -16",
    "deep": ".cfi_def_cfa_offset 0x5001",
    "deepest": ".cfi_def_cfa_offset 0x10000",
    "runtime.systemstack": "",
}
# Each function has 16 bytes, and these are the addresses after its one call.
ROOT, OUTER, INNER, LEAF, USES_RBP, DEEP, DEEPEST, SWITCH = range(0x10005, 0x10085, 16)
MISSING, UNMAPPED, STACK = 0x20005, 0x30005, 0x70000
TEXT = 0xFFFFFFFF81000000
ENTRY, HANDLER = TEXT + 0x104, TEXT + 0x204

# Bits of an event's layout, of its flags, and of its kinds of branch.
IP, CHAIN, BRANCHES, COPY = 1, 1 << 5, 1 << 11, 3 << 12
OMIT_KERNEL_CHAIN, OMIT_USER_CHAIN = 1 << 21, 1 << 22
CALLS, HARDWARE_INDEX, COUNTERS = 1 << 11, 1 << 17, 1 << 19
SP_AND_IP, SP_AND_BP = 3 << 7, 3 << 6
DEFERRED = -640

NO_POINTER, DEPTH, NOT_RECORDED = "keeps no frame pointer", "depth limit", "not in the recording"


def copy(address, *stack, room=None):
    """The registers, and the stack from STACK up."""
    room = 8 * len(stack) if room is None else room
    filled = quads(*stack).ljust(room, b"\0") + quads(8 * len(stack))
    return quads(2, STACK, address, room) + (filled if room else b"")


class StackEnds(ReportTest):
    def setUp(self):
        super().setUp()
        assemble(
            "".join(
                f".type {name},@function; {name}: .cfi_startproc; {table}\n"
                f"call {name}; .skip 11, 0x90; .cfi_endproc; .size {name}, 16\n"
                for name, table in TABLES.items()
            )
        )
        self.offset = int(re.search(r"\.unit +\w+ +\w+ (\w+)", sh("readelf -SW a"))[1], 16)
        symbols = enumerate(("_text", "entry", "handler", "_etext"))
        Path("list").write_text("".join(f"{TEXT + 0x100 * n:x} T {name}\n" for n, name in symbols))

    def stream(self, fields, machine="x86_64", **options):
        """`fields` are those that differ from the usual layout."""
        stream = Stream(host="elsewhere", layout=Stream.LAYOUT ^ fields, **options)
        stream.feature(6, machine)
        stream.map(0, "[kernel.kallsyms]_text", TEXT, 0x300, TEXT, mode=KERNEL)
        stream.exec(1)
        stream.map(2, "/a", 0x10000, 0x1000, self.offset)
        stream.map(2, "/missing", 0x20000, 0x1000)
        return stream

    def found(self, stream):
        """The stacks are innermost first, with ? for [unknown caller] and - for [truncated]."""
        Path("perf.data").write_bytes(bytes(stream))
        short = {"[unknown caller]": "?", "[truncated]": "-"}
        return {
            " ".join(short.get(name, name) for name in stack[:0:-1]): count
            for stack, count in self.stacks("--sysroot", ".", "--kallsyms", "list").items()
        }

    def check(self, stream, address, rest, stack, cause=None):
        stream.sample(3, address, KERNEL if address > TEXT else USER, rest)
        self.assertEqual(self.found(stream), {stack: 1})
        self.assertEqual("1 of 1 stacks (100.00%) may lack frames" in self.summary, "?" in stack)
        ending = re.search(r"1 of 1 stacks \(100.00%\) end early.*\n  1 (.*)", self.summary)
        self.assertEqual(bool(ending), bool(cause), stack)
        if cause:
            self.assertIn(cause, ending[1], stack)

    def test_chains_of_a_process(self):
        for addresses, options, stack, cause in (
            ((INNER, OUTER, ROOT), {"depth": 3}, "inner outer root", None),
            ((LEAF, OUTER, ROOT), {}, "leaf ? outer root", None),
            ((INNER, USES_RBP, ROOT), {"depth": 3}, "inner uses_rbp -", NO_POINTER),
            ((INNER, OUTER), {"depth": 2}, "inner outer -", DEPTH),
            ((INNER, OUTER), {"depth": 3}, "inner outer -", NO_POINTER),
            ((INNER, OUTER), {"flags": OMIT_USER_CHAIN}, "inner outer -", NO_POINTER),
            ((INNER,), {}, "inner -", NO_POINTER),
            ((INNER,), {"flags": OMIT_USER_CHAIN}, "inner -", NOT_RECORDED),
            ((INNER, MISSING), {}, "inner [missing] -", "a file that is missing"),
            ((UNMAPPED,), {}, "[unknown] -", "no code is mapped"),
            ((LEAF, ROOT), {"machine": ""}, "leaf ? root", None),
            ((LEAF, ROOT), {"machine": "ia64"}, "leaf root -", "this architecture"),
        ):
            rest = chain(IN_USER, *addresses)
            self.check(self.stream(CHAIN, **options), addresses[0], rest, stack, cause)
        self.assertNotIn("has no call chains", self.summary)
        self.check(self.stream(CHAIN | IP), 0, chain(), "[unknown] -", NOT_RECORDED)
        self.check(self.stream(COPY | IP, registers=SP_AND_IP), 0, copy(LEAF, ROOT), "leaf root")
        self.check(self.stream(0), INNER, b"", "inner")
        self.assertIn("cpu-clock has no call chains; record with -g", self.summary)

    def test_chains_that_start_in_the_kernel(self):
        for under, depth, stack, cause in (
            ((), 3, "", None),
            ((), 2, " -", DEPTH),
            ((IN_USER, INNER, ROOT), 2, " ? inner root", None),
            ((IN_USER, INNER, OUTER), 4, " inner outer -", DEPTH),
            ((IN_USER, INNER, OUTER), 5, " inner outer -", NO_POINTER),
            # A deferred part has a limit of its own.
            ((DEFERRED, 1), 3, " inner -", NOT_RECORDED),
            ((DEFERRED, 2), 3, " inner outer -", NO_POINTER),
            ((DEFERRED, 3), 3, " inner outer outer -", DEPTH),
            ((DEFERRED, 4), 3, " -", NOT_RECORDED),
        ):
            stream = self.stream(CHAIN, depth=depth)
            for cookie in (1, 2, 3):
                stream.add(22, quads(cookie) + chain(*(INNER, OUTER, OUTER)[:cookie]))
            rest = chain(IN_KERNEL, HANDLER, ENTRY, *under)
            self.check(stream, HANDLER, rest, "handler entry" + stack, cause)
        stream = self.stream(CHAIN, flags=OMIT_KERNEL_CHAIN)
        self.check(stream, HANDLER, chain(), "handler -", NOT_RECORDED)
        # A thread of the kernel has no other frames to leave out.
        stream = self.stream(CHAIN, flags=OMIT_USER_CHAIN)
        stream.pid = 2
        self.check(stream, HANDLER, chain(IN_KERNEL, HANDLER), "handler")
        stream = self.stream(CHAIN | COPY, registers=SP_AND_IP)
        rest = chain(IN_KERNEL, HANDLER) + copy(LEAF, ROOT)
        self.check(stream, HANDLER, rest, "handler leaf root")

    def test_copies(self):
        for address, rest, options, stack, cause in (
            (LEAF, copy(LEAF, ROOT), {}, "leaf root", None),
            (LEAF, copy(LEAF, ROOT), {"machine": ""}, "leaf root", None),
            # A precise event has its own address.
            (INNER, copy(LEAF, ROOT), {}, "inner root", None),
            (HANDLER, copy(LEAF, ROOT), {}, "handler ? leaf root", None),
            (HANDLER, quads(0, 0), {"flags": OMIT_USER_CHAIN}, "handler", None),
            (LEAF, copy(LEAF, LEAF, room=16), {}, "leaf leaf -", "could not read the stack"),
            (LEAF, copy(LEAF), {}, "leaf -", "could not read the stack"),
            (LEAF, copy(LEAF, SWITCH), {}, "leaf runtime.systemstack -", "another stack"),
            (LEAF, copy(LEAF, MISSING), {}, "leaf [missing] -", "a file that is missing"),
            (LEAF, copy(LEAF, 1), {}, "leaf -", "neither unwind tables nor a frame pointer"),
            (LEAF, copy(LEAF, ROOT), {"registers": SP_AND_BP}, "leaf -", NO_POINTER),
            (HANDLER, copy(LEAF, ROOT), {"registers": SP_AND_BP}, "handler ? -", NOT_RECORDED),
            (HANDLER, copy(LEAF, ROOT), {"machine": "ia64"}, "handler ? -", "this architecture"),
        ):
            stream = self.stream(COPY, **{"registers": SP_AND_IP, **options})
            self.check(stream, address, rest, stack, cause)

    def test_a_copy_that_is_too_small_gets_the_size_to_record_with(self):
        for address, copied, mapped, advice in (
            (DEEP, 16, 4096, "--call-graph dwarf,4096 would have been enough"),
            (DEEP, 16, 4097, "--call-graph dwarf,8192 would have been enough"),
            (DEEP, 16, 61440, "--call-graph dwarf,61440 would have been enough"),
            (DEEP, 16, 61441, "try --call-graph dwarf,24576"),
            (DEEP, 8192, 8192, "try --call-graph dwarf,32768"),
            (DEEPEST, 61440, 0, "try --call-graph dwarf,65528"),
            (DEEPEST, 61448, 0, "perf copies no more"),
        ):
            stream = self.stream(COPY, registers=SP_AND_IP)
            stream.map(2, "[stack]", STACK, mapped, is_code=False)
            rest = copy(address, *[0] * (copied // 8))
            stack = "deep -" if address == DEEP else "deepest -"
            self.check(stream, address, rest, stack, f"{copied} bytes that were copied; {advice}")

    def test_lists_of_calls(self):
        def calls(*pairs):
            return quads(len(pairs), *(word for pair in pairs for word in (*pair, 0)))

        whole = calls((OUTER, INNER), (ROOT, OUTER))
        for address, rest, stack, cause in (
            (LEAF, chain(IN_USER, LEAF, DEEP) + whole, "leaf outer root", None),
            (LEAF, chain() + calls((OUTER, LEAF)), "leaf outer -", "list of calls ends"),
            (HANDLER, chain(IN_KERNEL, HANDLER) + whole, "handler inner outer root", None),
            (HANDLER, chain(IN_KERNEL, HANDLER) + calls(), "handler", None),
        ):
            self.check(self.stream(CHAIN | BRANCHES, branches=CALLS), address, rest, stack, cause)

        stream = self.stream(BRANCHES, branches=CALLS)
        for rest in (whole, calls((ROOT, LEAF))) * 3:
            stream.sample(3, LEAF, rest=rest)
        self.assertEqual(self.found(stream), {"leaf outer root": 3, "leaf root": 3})

    def test_a_copy_follows_branches_of_each_form(self):
        for kind, branches in (
            (0, quads(1, 5, 6, 7)),
            (HARDWARE_INDEX, quads(1, 0, 5, 6, 7)),
            (COUNTERS, quads(1, 5, 6, 7, 0)),
        ):
            stream = self.stream(BRANCHES | COPY, branches=kind, registers=SP_AND_IP)
            self.check(stream, LEAF, branches + copy(LEAF, ROOT), "leaf root")

    def test_equal_chains_differ_by_their_leaf_and_by_what_is_mapped(self):
        stream = self.stream(CHAIN)
        for time, path in ((3, "/a"), (5, "/missing")):
            stream.map(time, path, 0x50000, 0x1000, self.offset)
            for address in (INNER, LEAF) * 3:
                stream.sample(time + 1, address, rest=chain(IN_USER, address, ROOT + 0x40000))
        expected = ("inner root", "leaf ? root", "inner [missing] -", "leaf ? [missing] -")
        self.assertEqual(self.found(stream), dict.fromkeys(expected, 3))
        self.assertIn("6 in a file that is missing", self.summary)

    def test_equal_chains_differ_by_the_kernels_code_and_by_their_deferred_part(self):
        stream = self.stream(CHAIN)
        for time, name in ((3, "early"), (5, "late")):
            stream.generate(time, name, TEXT + 0x9000, 16)
            for cookie, first in enumerate((INNER, OUTER) * 2, time * 10):
                rest = chain(IN_KERNEL, HANDLER, TEXT + 0x9004, DEFERRED, cookie)
                stream.sample(time + 1, HANDLER, KERNEL, rest)
                stream.add(22, quads(cookie) + chain(first, ROOT))
        expected = [f"handler {a} {b} root" for a in ("early", "late") for b in ("inner", "outer")]
        self.assertEqual(self.found(stream), dict.fromkeys(expected, 2))


if __name__ == "__main__":
    unittest.main()
