"""Writes x86-64 ELF files and mangled names that no linker would, for limits_test.py."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

TEXT = 0x400000
PROGBITS, SYMTAB, STRTAB, NOBITS = 1, 2, 3, 8
CODE, COMPRESSED = 0x6, 0x800
HEADER_BYTES, SEGMENT_BYTES, SYMBOL_BYTES = 64, 56, 24


@dataclass
class Section:
    name: str
    contents: bytes = b""
    type: int = PROGBITS
    flags: int = 0
    address: int = 0
    link: int = 0
    # Stated instead of the contents' size. The file gets a hole for the rest.
    size: int | None = None


def functions(entries: Iterable[tuple[int, int, int]]) -> bytes:
    """Each entry is a name's offset, a distance from TEXT and a size."""
    pack = struct.Struct("<IBBHQQ").pack
    return b"".join([pack(name, 0x12, 0, 1, TEXT + start, size) for name, start, size in entries])


def load(offset: int, address: int, size: int) -> bytes:
    return struct.pack("<IIQQQQQQ", 1, 5, offset, address, address, size, size, 1)


def with_symbols(symbols: bytes, strings: bytes, more: Sequence[Section] = ()) -> list[Section]:
    return [
        Section(".text", type=NOBITS, flags=CODE | 1, address=TEXT, size=1 << 30),
        Section(".symtab", bytes(SYMBOL_BYTES) + symbols, SYMTAB, link=3),
        Section(".strtab", strings, STRTAB),
        *more,
    ]


def write_elf(path: str, sections: Sequence[Section], segments: Sequence[bytes] = ()) -> None:
    """The counts are always in the first section header, where they may be large."""
    names = "".join(f"{section.name}\0" for section in sections).encode() + b".shstrtab\0"
    sections = [*sections, Section(".shstrtab", names, STRTAB)]
    pack = struct.Struct("<IIQQQQIIQQ").pack
    headers = [pack(0, 0, 0, 0, 0, len(sections) + 1, len(sections), len(segments), 0, 0)]
    with Path(path).open("wb") as file:
        file.write(bytes(HEADER_BYTES) + b"".join(segments))
        name, at = 0, file.tell()
        for each in sections:
            size = len(each.contents) if each.size is None else each.size
            headers.append(
                pack(name, each.type, each.flags, each.address, at, size, each.link, 0, 1, 0)
            )
            name += len(each.name) + 1
            if each.type != NOBITS:
                file.write(each.contents)
                at = file.seek(at + size)
        file.write(b"".join(headers))
        file.seek(0)
        file.write(b"\x7fELF\2\1\1".ljust(16, b"\0"))
        file.write(struct.pack("<HHIQQQIH", 2, 62, 1, 0, HEADER_BYTES, at, 0, HEADER_BYTES))
        file.write(struct.pack("<HHHHH", SEGMENT_BYTES, 0xFFFF, 64, 0, 0xFFFF))


def claim_counts(path: str, sections: int, segments: int) -> None:
    contents = bytearray(Path(path).read_bytes())
    (first_header,) = struct.unpack_from("<Q", contents, 40)
    struct.pack_into("<Q", contents, first_header + 32, sections)
    struct.pack_into("<I", contents, first_header + 44, segments)
    Path(path).write_bytes(contents)


def _reference(letter: str, number: int, digits: str) -> str:
    text = ""
    for _ in range(2 if number > len(digits) else 1 if number else 0):
        text = digits[(number - 1) // len(digits) ** len(text) % len(digits)] + text
    return f"{letter}{text}_"


def doubling_type(levels: int, first: int = 0) -> str:
    """pair<X, X>, nested. `first` is the number of substitutions before it."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    pair = _reference("S", first, digits)
    seconds = (_reference("S", first + level, digits) + "E" for level in range(1, levels + 1))
    return "4pairI" + f"{pair}I" * levels + "iiE" + "".join(seconds)


def doubling_rust_name(levels: int) -> str:
    """A tuple (X, X), nested."""
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
    opening = "INvC1a1f"
    seconds = (
        _reference("B", len(opening) + level, digits) + "E" for level in range(levels, 0, -1)
    )
    return "_R" + opening + "T" * levels + "u" + "".join(seconds) + "E"
