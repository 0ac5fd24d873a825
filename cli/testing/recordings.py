"""Writes small recordings with times, in the form of `perf record -o -`."""

import struct

from cli.testing.support import sh

KERNEL, USER = 1, 2


def build_id_of(file: str) -> bytes:
    return bytes.fromhex(sh(f"readelf -n {file}").split("Build ID:")[1].split()[0])


def padded(text: str) -> bytes:
    return text.encode().ljust(len(text) // 8 * 8 + 8, b"\0")


class Stream:
    """One process and one event. Time 0 is for what perf itself makes up."""

    # PERF_SAMPLE_IP, _TID and _TIME.
    LAYOUT = 7

    def __init__(
        self,
        pid: int = 7,
        host: str = "",
        release: str = "",
        config: int = 0,
        layout: int = LAYOUT,
        flags: int = 0,
    ) -> None:
        self.pid = pid
        self.parts = [b"PERFILE2" + struct.pack("<Q", 16)]
        flags |= 1 << 18  # sample_id_all
        self.attribute = struct.pack("<IIQQQQQ", 1, 64, config, 1000, layout, 0, flags)
        self.attribute = self.attribute.ljust(64, b"\0")
        self.add(64, self.attribute)
        for feature, text in ((3, host), (4, release)):
            self.add(80, struct.pack("<QI", feature, len(padded(text))) + padded(text))

    def __bytes__(self) -> bytes:
        return b"".join(self.parts)

    def add(self, kind: int, body: bytes, misc: int = USER) -> None:
        self.parts.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def change(self, time: int, kind: int, body: bytes, misc: int = USER) -> None:
        self.add(kind, body + struct.pack("<IIQ", self.pid, self.pid, time), misc)

    def name_event(self, name: str) -> None:
        entry = self.attribute + struct.pack("<II", 0, len(padded(name))) + padded(name)
        self.add(80, struct.pack("<QII", 12, 1, len(self.attribute)) + entry)

    def exec(self, time: int, name: str = "demo") -> None:
        self.change(time, 3, struct.pack("<II", self.pid, self.pid) + padded(name), USER | 1 << 13)

    def map(
        self,
        time: int,
        path: str,
        start: int,
        size: int,
        offset: int = 0,
        build_id: bytes = b"",
        mode: int = USER,
    ) -> None:
        place = struct.pack("<IIQQQ", self.pid, self.pid, start, size, offset)
        identity = struct.pack("<B3x20sII", len(build_id), build_id, 5, 2)
        self.change(time, 10, place + identity + padded(path), mode | bool(build_id) << 14)

    def lose(self, time: int) -> None:
        self.change(time, 2, struct.pack("<QQ", 0, 3))

    def sample(self, time: int, address: int, mode: int = USER, rest: bytes = b"") -> None:
        self.add(9, struct.pack("<QIIQ", address, self.pid, self.pid, time) + rest, mode)
