"""Writes small recordings with times, in the form of `perf record -o -`."""

import struct

from cli.testing.support import sh

KERNEL, USER = 1, 2

# The marks in a call chain.
IN_KERNEL, IN_USER = -128, -512


def quads(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}Q", *(number % 2**64 for number in numbers))


def chain(*addresses: int) -> bytes:
    return quads(len(addresses), *addresses)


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
        read_format: int = 0,
        branches: int = 0,
        registers: int = 0,
        depth: int = 0,
        clock: int | None = None,
        ids: tuple[int, ...] = (),
    ) -> None:
        self.pid = pid
        self.layout = layout
        self.parts = [b"PERFILE2" + struct.pack("<Q", 16)]
        flags |= 1 << 18 | (clock is not None) << 25  # sample_id_all, use_clockid
        self.attribute = struct.pack("<II5Q24x", 1, 112, config, 1000, layout, read_format, flags)
        self.attribute += struct.pack("<QQ4xI12xH2x", branches, registers, clock or 0, depth)
        self.add(64, self.attribute + quads(*ids))
        for feature, text in ((3, host), (4, release)):
            self.feature(feature, text)

    def __bytes__(self) -> bytes:
        return b"".join(self.parts)

    def add(self, kind: int, body: bytes, misc: int = USER) -> None:
        self.parts.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def change(self, time: int, kind: int, body: bytes, misc: int = USER) -> None:
        self.add(kind, body + struct.pack("<IIQ", self.pid, self.pid, time), misc)

    def feature(self, number: int, text: str) -> None:
        self.add(80, struct.pack("<QI", number, len(padded(text))) + padded(text))

    def add_event(self, config: int, *ids: int) -> None:
        self.add(64, self.attribute[:8] + quads(config) + self.attribute[16:] + quads(*ids))

    def add_build_id(self, path: str, build_id: bytes, mode: int = USER) -> None:
        self.add(67, struct.pack("<i24s", -1, build_id) + padded(path), mode)

    def set_time_of_day(self, wall: int, time: int) -> None:
        self.add(80, quads(29, 1, wall, time))

    def fork(self, time: int, child: int, misc: int = USER) -> None:
        self.change(time, 7, struct.pack("<4IQ", child, self.pid, child, self.pid, time), misc)

    def exit(self, time: int, tid: int = 0) -> None:
        self.change(time, 4, struct.pack("<4IQ", self.pid, 1, tid or self.pid, 1, time))

    def generate(self, time: int, name: str, start: int, size: int) -> None:
        """Code that the kernel made."""
        self.change(time, 17, struct.pack("<QIHH", start, size, 1, 0) + padded(name), KERNEL)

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
        inode: tuple[int, int, int, int] = (0, 0, 0, 0),
        is_code: bool = True,
    ) -> None:
        """`inode` is the two parts of the device, the number and the generation."""
        place = struct.pack("<IIQQQ", self.pid, self.pid, start, size, offset)
        identity = struct.pack("<B3x20s", len(build_id), build_id)
        identity = identity if build_id else struct.pack("<IIQQ", *inode)
        rights = struct.pack("<II", 5 if is_code else 3, 2)
        misc = mode | bool(build_id) << 14 | (not is_code) << 13
        self.change(time, 10, place + identity + rights + padded(path), misc)

    def lose(self, time: int) -> None:
        self.change(time, 2, struct.pack("<QQ", 0, 3))

    def sample(self, time: int, address: int, mode: int = USER, rest: bytes = b"") -> None:
        code = quads(address) if self.layout & 1 else b""
        self.add(9, code + struct.pack("<IIQ", self.pid, self.pid, time) + rest, mode)
