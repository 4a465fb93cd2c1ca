"""The nested parts of an MP4, MOV, HEIF or WebM file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

_MOST_CHILDREN = 1_000
_LONGEST_VALUE = 1_024


@dataclass(frozen=True)
class Part:
    """The content of a QuickTime box or a Matroska element, which is read only on demand."""

    file: IO[bytes]
    kind: bytes
    start: int
    end: int
    is_cut_short: bool = False

    @staticmethod
    def whole(file: IO[bytes]) -> "Part":
        return Part(file, b"", 0, file.seek(0, os.SEEK_END))

    def read(self, count: int = _LONGEST_VALUE, offset: int = 0) -> bytes:
        self.file.seek(start := min(self.start + offset, self.end))
        return self.file.read(min(count, self.end - start))

    def text(self, offset: int) -> str:
        return self.read(offset=offset).partition(b"\0")[0].decode(errors="replace").strip()

    def boxes(self, offset: int = 0) -> Iterator["Part"]:
        for _ in range(_MOST_CHILDREN):
            if len(head := self.read(16, offset)) < 8:
                return
            size, header = int.from_bytes(head[:4]), 8
            if size == 1:
                size, header = int.from_bytes(head[8:]), 16
            size = size or self.end - self.start - offset
            if size < header:
                return
            yield self._child(head[4:8], offset + header, (offset := offset + size))

    def box(self, *path: bytes) -> "Part":
        """Return the first box down this path of kinds, or an empty one."""
        part = self
        for kind in path:
            found = (box for box in part.boxes() if box.kind == kind)
            part = next(found, self._child(kind, 0, 0))
        return part

    def element(self, kind: bytes) -> "Part":
        offset = 0
        for _ in range(_MOST_CHILDREN):
            head = self.read(12, offset)
            # The leading zeros of an id, and of a size, tell how many bytes it has.
            id_bytes = 9 - int.from_bytes(head[:1]).bit_length()
            size_bytes = 9 - int.from_bytes(head[id_bytes : id_bytes + 1]).bit_length()
            if len(head) < (header := id_bytes + size_bytes):
                break
            unknown = (1 << 7 * size_bytes) - 1
            size = int.from_bytes(head[id_bytes:header]) & unknown
            start = offset + header
            offset = self.end - self.start if size == unknown else start + size
            if head[:id_bytes] == kind:
                return self._child(kind, start, offset)
        return self._child(kind, 0, 0)

    def _child(self, kind: bytes, start: int, end: int) -> "Part":
        start, end = self.start + start, self.start + end
        return Part(self.file, kind, min(start, self.end), min(end, self.end), end > self.end)
