"""Reads where a linker put each input section from its map."""

from typing import NamedTuple

PREFIXES = (".text.", ".rodata.", ".data.", ".sdata.", ".bss.", ".sbss.")


class Placed(NamedTuple):
    address: int
    size: int
    # Without the name of the function or variable: ".text.", ".bss." and so on.
    prefix: str


def _gnu_rows(text: str) -> list[tuple[str, int, int]]:
    """`NAME ADDRESS SIZE FILE`, where a long name has a line to itself."""
    words = text[text.lower().index("memory map") :].split()
    return [
        (name, int(address, 16), int(size, 16))
        for name, address, size in zip(words, words[1:], words[2:], strict=False)
        if name.startswith(PREFIXES) and address.startswith("0x") and size.startswith("0x")
    ]


def _table_rows(text: str, size_base: int) -> list[tuple[str, int, int]]:
    """`ADDRESS ... SIZE ALIGNMENT FILE:(NAME)`."""
    rows = [line.split() for line in text.splitlines() if line.endswith(")") and ":(" in line]
    return [
        (row[-1].rpartition(":(")[2][:-1], int(row[0], 16), int(row[-3], size_base)) for row in rows
    ]


def read_map(text: str, linker: str) -> dict[str, Placed]:
    """By the name of the function or variable. `linker` is bfd, gold, lld or mold."""
    if linker in ("bfd", "gold"):
        rows = _gnu_rows(text)
    else:
        rows = _table_rows(text, 16 if linker == "lld" else 10)
    return {
        name.removeprefix(prefix): Placed(address, size, prefix)
        for name, address, size in rows
        for prefix in PREFIXES
        if name.startswith(prefix) and size != 0
    }
