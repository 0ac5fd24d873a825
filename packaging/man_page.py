"""Writes the man page. Commands and options come from --help, so that the two cannot differ."""

import re
import subprocess
from pathlib import Path

OPENING = r""".nh
.ad l
.SH NAME
sanesym \- turn addresses into the right symbols and lines
.SH SYNOPSIS
.B sanesym
.I COMMAND
.RI [ OPTIONS ]
.br
.B sanesym \-\-help
|
.B \-\-version
.SH DESCRIPTION
sanesym turns addresses into symbols and source lines, for ELF files of any architecture, JIT code,
perf recordings and crash logs.
Where a name cannot be known it gives the reason, never a neighbour's name.
.PP
.nf
  sanesym lookup ./program 0x4004da
  sanesym filter < crash.log
  sanesym record \-\- ./program && sanesym report
.fi
.SH COMMANDS"""

CLOSING = r""".SH EXIT STATUS
0 when the job was done, even if an address has no name; 1 for bad input or a failed check;
2 for a wrong command line.
.B record
exits as perf does.
.SH ENVIRONMENT
.TP
.B SANESYM_INDEX_DIR
The cache of saved indexes. If it is set but empty, there is no cache.
.TP
.B PERF_BUILDID_DIR
perf's build\-ID cache, in place of \(ti/.debug.
.TP
.B DEBUGINFOD_URLS
The servers to ask. Without \-\-debuginfod, no connection is opened.
.TP
.B TMPDIR
Where temporary files go, such as the copy of a piped recording.
.SH FILES
.TP
.B /usr/libexec/sanesym
Links named addr2line, llvm\-addr2line and llvm\-symbolizer, to put first on PATH.
.TP
.B /usr/share/doc/sanesym
The manual. Start with docs/guide.md.
.SH SEE ALSO
.BR addr2line (1),
.BR llvm\-symbolizer (1),
.BR perf\-record (1)"""


def ask(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def escape(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("`", "\\(ga").replace(
        "'", "\\(aq"
    )


def render_list(block: str) -> list[str]:
    """CLI11 puts the help beside a short option, and under a long one."""
    lines = []
    # It also leaves blanks after the name of a negated flag.
    block = re.sub(r" +(?=,|$)", "", block, flags=re.M)
    for term, meaning in re.findall(r"^  (\S.*?)(?: {2,}|\n {3,})(\S.*)", block, re.M):
        spellings = term.replace(" REQUIRED", "").replace(",-", ", -")
        lines += [".TP", ".B " + escape(spellings), escape(meaning)]
    return lines


def render_help(text: str) -> list[str]:
    description, usage, rest = text.split("\n", 2)
    # The LLVM modes label these two lines as LLVM does.
    description = description.removeprefix("OVERVIEW: ")
    lines = [".B " + escape(usage.partition(": ")[2]), ".PP", escape(description)]
    for block in filter(None, (block.strip("\n") for block in rest.split("\n\n"))):
        if block.startswith(("Positionals:", "Options:")):
            lines += render_list(block)
        elif block.startswith("Examples:"):
            lines += [".PP", ".nf", *map(escape, block.splitlines()), ".fi"]
        else:
            lines += [".PP", *map(escape, block.splitlines())]
    return lines


def man_page(command: Path, version: str) -> str:
    commands = ask(command, "--help").split("Commands:\n")[1].split("\n\n")[0]
    lines = [f'.TH SANESYM 1 "" "sanesym {version}"', OPENING, *render_list(commands)]
    for name in re.findall(r"^  (\S+)", commands, re.M):
        lines += [f".SS {escape(name)}", *render_help(ask(command, name, "--help"))]
    return "\n".join([*lines, CLOSING]) + "\n"
