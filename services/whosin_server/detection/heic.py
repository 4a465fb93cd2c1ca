"""HEIC files as phones write them: a grid of HEVC tiles.

FFmpeg decodes these as the frames of a video, in about half of libheif's time. Any other HEIF
file, and any that is flawed, is left to libheif.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from whosin_server.common.arrays import Bytes
from whosin_server.detection.containers import Part
from whosin_server.detection.ffmpeg import captured

_OPTIONS = "input_format;hevc|format_whitelist;hevc|codec_whitelist;hevc|protocol_whitelist;none"
_START_CODE = b"\0\0\0\1"
_IDR_SLICES, _FIRST_NON_SLICE = (19, 20), 32
"""Types of NAL unit. IDR pictures depend on no other, and come out in the order they went in."""
_LONGEST_TILE_SIDE = 2048
_BT_601 = (2, 5, 6)
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_OTHER_TRANSFORMS = {b"clap", b"imir"}


class _UnusualError(ValueError):
    pass


@dataclass(frozen=True, eq=False)
class Grid:
    tiles: list[Bytes]
    """BGR, row by row. The last row and column may jut out."""
    width: int
    height: int
    quarters: int
    """How far the picture must be turned anticlockwise."""

    def picture(self, reduction: int = 1) -> Bytes:
        """Return the upright RGB picture, whole or halved."""
        high, wide = (side // reduction for side in self.tiles[0].shape[:2])
        picture = np.empty((self.height // reduction, self.width // reduction, 3), np.uint8)
        columns = -(-self.width // (wide * reduction))
        for index, tile in enumerate(self.tiles):
            row, column = divmod(index, columns)
            place = picture[row * high :, column * wide :][:high, :wide]
            shrunk = cv2.resize(tile, (wide, high), interpolation=cv2.INTER_AREA)
            cv2.cvtColor(shrunk[: place.shape[0], : place.shape[1]], cv2.COLOR_BGR2RGB, place)
        if self.quarters:
            return np.asarray(cv2.rotate(picture, _ROTATIONS[self.quarters]), np.uint8)
        return picture


def decode_grid(content: bytes, size: tuple[int, int]) -> Grid | None:
    """`size` is the upright width and height by libheif, which the caller has checked."""
    with suppress(_UnusualError, LookupError, struct.error, cv2.error):
        return _decode_grid(_Items(content), size)
    return None


def _decode_grid(items: "_Items", size: tuple[int, int]) -> Grid:
    tiles, own = items.tiles(), items.properties[items.primary]
    shared = items.properties[tiles[0]]
    _require(all(items.properties[tile] == shared for tile in tiles))
    _require(not _OTHER_TRANSFORMS & (own.keys() | shared.keys()) and b"irot" not in shared)
    if colours := own.get(b"nclx") or shared.get(b"nclx"):
        matrix, flags = struct.unpack_from(">HB", colours, 4)
        _require(matrix in _BT_601 and flags >> 7)

    quarters = own.get(b"irot", b"\0")[0] % 4
    width, height = size[:: -1 if quarters % 2 else 1]
    wide, high = struct.unpack_from(">II", shared[b"ispe"], 4)
    _require(all(0 < side <= _LONGEST_TILE_SIDE and side % 2 == 0 for side in (wide, high)))
    _require(len(tiles) == -(-width // wide) * -(-height // high))
    _require(width % wide != 1 and height % high != 1)  # halved, those tiles would be empty

    frames = _frames(_stream(shared[b"hvcC"], map(items.data, tiles)), wide, high, len(tiles))
    return Grid(frames, width, height, quarters)


def _stream(configuration: bytes, tiles: Iterator[bytes]) -> bytes:
    """Join the parameter sets and the tiles' slices into a stream of H.265's Annex B."""
    chroma, luma_depth, chroma_depth, lengths, kinds = struct.unpack_from(
        ">16x3B2x2B", configuration
    )
    _require(chroma % 4 == 1 and luma_depth % 8 == chroma_depth % 8 == 0)  # 4:2:0, in 8 bits
    units, sets = [], _Fields(configuration[23:])
    for _ in range(kinds):
        sets.number(1)
        units += [sets.take(sets.number(2)) for _ in range(sets.number(2))]
    for tile in map(_Fields, tiles):
        while tile.remain:
            unit = tile.take(tile.number(lengths % 4 + 1))
            if (kind := unit[0] >> 1) < _FIRST_NON_SLICE:
                _require(kind in _IDR_SLICES)
                units.append(unit)
    return _START_CODE.join([b"", *units])


def _frames(stream: bytes, width: int, height: int, count: int) -> list[Bytes]:
    frames: list[Bytes] = []
    with captured(io.BytesIO(stream), _OPTIONS) as capture:
        while len(frames) < count:
            size = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
            _require(size == (width, height))
            is_decoded, frame = capture.read()
            _require(is_decoded and frame.shape == (height, width, 3))
            frames.append(np.asarray(frame, np.uint8))
        _require(not capture.grab())
    return frames


class _Items:
    """The pictures that a HEIF file lists, by their ids, as ISO/IEC 23008-12 lays them out."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        meta = Part.whole(io.BytesIO(content)).box(b"meta")
        self._boxes = {box.kind: box for box in meta.boxes(4)}
        self.primary = _Fields.of(self._boxes[b"pitm"], versions=1).number(2)
        self.properties = dict(self._properties())
        self._extents = dict(self._locations())

    def tiles(self) -> list[int]:
        grid = self.primary.to_bytes(2) + b"\0\0grid"
        _require(any(entry.read(8, 4) == grid for entry in self._boxes[b"iinf"].boxes(6)))
        _Fields.of(self._boxes[b"iref"], versions=1)
        for reference in self._boxes[b"iref"].boxes(4):
            ids = _Fields(reference.read(reference.end))
            if reference.kind == b"dimg" and ids.number(2) == self.primary:
                tiles = [ids.number(2) for _ in range(ids.number(2))]
                # Tiles that share their bytes could make a small file a very long stream.
                _require(sum(self._extents[tile][1] for tile in tiles) <= len(self._content))
                return tiles
        raise _UnusualError

    def data(self, item: int) -> bytes:
        start, length = self._extents[item]
        _require(start + length <= len(self._content))
        return self._content[start : start + length]

    def _properties(self) -> Iterator[tuple[int, dict[bytes, bytes]]]:
        listed = [_property(box) for box in self._boxes[b"iprp"].box(b"ipco").boxes()]
        box = self._boxes[b"iprp"].box(b"ipma")
        fields, width = _Fields.of(box, versions=1), 1 + box.read(4)[3] % 2
        for _ in range(fields.number(4)):
            item, count = fields.number(2), fields.number(1)
            places = [fields.number(width) % (1 << 8 * width - 1) for _ in range(count)]
            yield item, dict(listed[place - 1] for place in places if place)

    def _locations(self) -> Iterator[tuple[int, tuple[int, int]]]:
        """Yield the start and the length of each item that is one run of the file's bytes."""
        box = self._boxes[b"iloc"]
        fields, version = _Fields.of(box, versions=2), box.read(1)[0]
        offsets, lengths = divmod(fields.number(1), 16)
        bases, indices = divmod(fields.number(1), 16)
        for _ in range(fields.number(2)):
            item, method, other_file = (fields.number(width) for width in (2, 2 * version, 2))
            base = fields.number(bases)
            _require(fields.number(2) == 1)
            _, start, length = map(fields.number, (indices * version, offsets, lengths))
            if not (method or other_file):
                yield item, (base + start, length)


def _property(box: Part) -> tuple[bytes, bytes]:
    content = box.read(box.end)
    return (content[:4], content[4:]) if box.kind == b"colr" else (box.kind, content)


class _Fields:
    """Reads a box's fields in turn."""

    def __init__(self, content: bytes) -> None:
        self._content, self._place = content, 0

    @staticmethod
    def of(box: Part, versions: int) -> "_Fields":
        """Pass over the version and flags. Later versions serve files of over 65,535 items."""
        _require(box.read(1)[0] < versions)
        return _Fields(box.read(box.end, 4))

    @property
    def remain(self) -> int:
        return len(self._content) - self._place

    def take(self, count: int) -> bytes:
        _require(count <= self.remain)
        self._place += count
        return self._content[self._place - count : self._place]

    def number(self, width: int) -> int:
        return int.from_bytes(self.take(width))


def _require(condition: object) -> None:
    if not condition:
        raise _UnusualError
