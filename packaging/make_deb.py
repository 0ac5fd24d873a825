"""Lays out the Debian package and builds it with dpkg-deb."""

import argparse
import email.utils
import gzip
import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

from packaging.man_page import ask, man_page

MAINTAINER = "The sanesym maintainers <maintainers@sanesym.invalid>"

CONTROL = """\
Package: sanesym
Version: {version}
Architecture: {architecture}
Maintainer: {maintainer}
Installed-Size: {kibibytes}
Depends: {depends}
Suggests: debuginfod, linux-perf
Section: devel
Priority: optional
Description: symbolizer for ELF files, JIT code and perf recordings
 Turns addresses into the right symbols and source lines. Holds the command,
 the library with its C and C++ headers, and a JVM agent that writes jitdumps.
"""

CHANGELOG = """\
sanesym ({version}) unstable; urgency=medium

  * CHANGELOG.md in this folder lists the changes.

 -- {maintainer}  {date}
"""

# Debian wants a pointer to the licences that every system has, and no copy.
COPYRIGHT = """\
Copyright The sanesym authors

The licences that are named below are in /usr/share/common-licenses/Apache-2.0,
/usr/share/common-licenses/GPL-2, /usr/share/common-licenses/GPL-3,
/usr/share/common-licenses/LGPL-2.1 and /usr/share/common-licenses/LGPL-3.

"""

LINTIAN_OVERRIDES = """\
# The command is static, since loading libraries would take longer than most lookups.
sanesym: embedded-library zlib *usr/bin/sanesym*
"""


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.binaries: list[Path] = []

    def place(self, path: str) -> Path:
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    def write(self, path: str, contents: bytes, mode: int = 0o644) -> None:
        self.place(path).write_bytes(contents)
        self.place(path).chmod(mode)

    def compress(self, path: str, text: str) -> None:
        self.write(path, gzip.compress(text.encode(), mtime=0))

    def copy(self, source: Path, path: str) -> None:
        self.write(path, source.read_bytes())

    def add_binary(self, source: Path, path: str, mode: int = 0o644) -> None:
        """Strips it, and keeps the rest where debuggers look for its build ID."""
        ((first, rest),) = re.findall(r"Build ID: (..)(\w+)", ask("readelf", "--notes", source))
        binary = self.place(path)
        debug = self.place(f"usr/lib/debug/.build-id/{first}/{rest}.debug")
        ask("objcopy", "--only-keep-debug", "--compress-debug-sections", source, debug)
        ask("objcopy", "--strip-all", "-R.comment", f"--add-gnu-debuglink={debug}", source, binary)
        debug.chmod(0o644)
        binary.chmod(mode)
        self.binaries.append(binary)

    def files(self) -> list[Path]:
        return sorted(p for p in self.root.rglob("*") if p.is_file() and not p.is_symlink())


def add_command(tree: Tree, options: argparse.Namespace, version: str) -> None:
    tree.add_binary(options.command, "usr/bin/sanesym", 0o755)
    for name in ("addr2line", "llvm-addr2line", "llvm-symbolizer"):
        tree.place(f"usr/libexec/sanesym/{name}").symlink_to("../../bin/sanesym")
    tree.compress("usr/share/man/man1/sanesym.1.gz", man_page(options.command, version))
    tree.copy(options.completion, "usr/share/bash-completion/completions/sanesym")
    tree.write("usr/share/lintian/overrides/sanesym", LINTIAN_OVERRIDES.encode())


def add_libraries(tree: Tree, options: argparse.Namespace, version: str) -> None:
    multiarch = ask("dpkg-architecture", "-qDEB_HOST_MULTIARCH").strip()
    lib = f"usr/lib/{multiarch}"
    tree.add_binary(options.library, f"{lib}/libsanesym.so.0")
    tree.place(f"{lib}/libsanesym.so").symlink_to("libsanesym.so.0")
    tree.add_binary(options.agent, f"{lib}/libsanesym-jvmti.so")
    for header in options.headers:
        tree.copy(header, f"usr/include/sanesym/{header.name}")
    for template in options.templates:
        folder = {".pc": "pkgconfig", ".cmake": "cmake/sanesym"}[template.suffix]
        text = template.read_text().replace("@version@", version).replace("@multiarch@", multiarch)
        tree.write(f"{lib}/{folder}/{template.name}", text.encode())


def without_dead_links(page: Path) -> str:
    """Some links lead to sources, which the package does not have."""

    def keep_if_alive(link: re.Match[str]) -> str:
        return link[0] if (page.parent / link[2]).exists() else link[1]

    text = page.read_text(encoding="utf-8")
    return re.sub(r"\[([^][]+)\]\(([\w./-]+)\)", keep_if_alive, text)


def add_documents(tree: Tree, options: argparse.Namespace, version: str) -> None:
    folder = "usr/share/doc/sanesym"
    for document in options.documents:
        tree.copy(document, f"{folder}/{document}")
    for page in tree.root.glob(f"{folder}/**/*.md"):
        page.write_text(without_dead_links(page), encoding="utf-8")
    tree.write(f"{folder}/copyright", COPYRIGHT.encode() + options.licences.read_bytes())
    entry = CHANGELOG.format(version=version, maintainer=MAINTAINER, date=email.utils.formatdate())
    tree.compress(f"{folder}/changelog.gz", entry)


def find_dependencies(binaries: list[Path]) -> str:
    # dpkg-shlibdeps insists on the folder of a source package.
    with tempfile.TemporaryDirectory() as folder:
        Tree(Path(folder)).write("debian/control", b"Source: sanesym\n")
        command: list[str | Path] = ["dpkg-shlibdeps", "-O", "--warnings=0", *binaries]
        output = subprocess.check_output(command, cwd=folder, text=True)
    return output.strip().removeprefix("shlibs:Depends=")


def add_control_files(tree: Tree, version: str) -> None:
    files = tree.files()
    sums = (
        f"{hashlib.md5(p.read_bytes()).hexdigest()}  {p.relative_to(tree.root)}\n" for p in files
    )
    tree.write("DEBIAN/md5sums", "".join(sums).encode())
    tree.write("DEBIAN/shlibs", f"libsanesym 0 sanesym (>= {version})\n".encode())
    tree.write("DEBIAN/triggers", b"activate-noawait ldconfig\n")
    control = CONTROL.format(
        version=version,
        architecture=ask("dpkg", "--print-architecture").strip(),
        maintainer=MAINTAINER,
        kibibytes=sum(path.stat().st_size for path in files) // 1024,
        depends=find_dependencies(tree.binaries),
    )
    tree.write("DEBIAN/control", control.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("output", "command", "library", "agent", "completion", "licences"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    for name in ("headers", "templates", "documents"):
        parser.add_argument(f"--{name}", type=Path, required=True, nargs="+")
    options = parser.parse_args()
    os.umask(0o022)
    version = ask(options.command, "--version").split()[1]
    with tempfile.TemporaryDirectory() as folder:
        tree = Tree(Path(folder, "root"))
        add_command(tree, options, version)
        add_libraries(tree, options, version)
        add_documents(tree, options, version)
        add_control_files(tree, version)
        ask("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", tree.root, options.output)


if __name__ == "__main__":
    main()
