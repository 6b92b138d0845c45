"""Directories of tags, which TIFF and Exif share. A general parser takes ten times as long for a page."""

import struct
from collections.abc import Iterator

from papergrain.errors import DamagedFileError
from papergrain.reading.page import Metadata, resolution
from papergrain.reading.source import Source, cut_off, damaged


class Tag:
    NEW_SUBFILE_TYPE, SUBFILE_TYPE, WIDTH, HEIGHT, BITS, COMPRESSION = 254, 255, 256, 257, 258, 259
    PHOTOMETRIC, FILL_ORDER, STRIP_OFFSETS, ORIENTATION, SAMPLES = 262, 266, 273, 274, 277
    ROWS_PER_STRIP, STRIP_COUNTS, X_RESOLUTION, Y_RESOLUTION, PLANAR = 278, 279, 282, 283, 284
    T4_OPTIONS, T6_OPTIONS, RESOLUTION_UNIT, PREDICTOR, COLOUR_MAP = 292, 293, 296, 317, 320
    TILE_WIDTH, TILE_HEIGHT, TILE_OFFSETS, TILE_COUNTS, SUB_DIRECTORIES = 322, 323, 324, 325, 330
    INK_SET, EXTRA_SAMPLES, SAMPLE_FORMAT, JPEG_TABLES, XMP, PROFILE = 332, 338, 339, 347, 700, 34675


_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
_WHOLE = {1: "B", 3: "H", 4: "I", 6: "B", 8: "H", 9: "I", 13: "I", 16: "Q", 17: "Q", 18: "Q"}
_FRACTIONAL = {5: "II", 10: "ii", 11: "f", 12: "d"}
_UNITS_AN_INCH = {2: 1.0, 3: 2.54}
_MOST_TAGS = 4096
_MOST_DIRECTORIES = 100_000


class Directory:
    def __init__(self, source: Source, order: str, big: bool, offset: int) -> None:
        self.source, self.order, self.big, self.offset = source, order, big, offset
        self._word = word = "Q" if big else "I"
        (count,) = source.unpack(order + ("Q" if big else "H"), offset)
        if not 0 < count <= _MOST_TAGS:
            raise damaged("a list of tags is too long") if count else cut_off()
        size = 8 if big else 4
        table = source.view(offset + (8 if big else 2), count * (4 + 2 * size) + size)
        self._entries = {entry[0]: entry for entry in struct.iter_unpack(f"{order}HH{word}{size}s", table[:-size])}
        if not any(table[-4 - 3 * size : -size]):
            raise cut_off()
        self.next: int = struct.unpack(order + word, table[-size:])[0]

    def __contains__(self, tag: int) -> bool:
        return tag in self._entries

    def end(self) -> int:
        """Where the last of the values ends that stand outside the directory."""
        end, order = 0, "little" if self.order == "<" else "big"
        for _, kind, count, field in self._entries.values():
            if (size := count * _SIZES.get(kind, 0)) > len(field):
                end = max(end, int.from_bytes(field, order) + size)  # type: ignore[arg-type]
        return end

    def raw(self, tag: int) -> bytes:
        if tag not in self._entries:
            return b""
        _, kind, count, field = self._entries[tag]
        if (size := count * _SIZES.get(kind, 0)) <= len(field):
            return bytes(field[:size])
        return bytes(self.source.view(struct.unpack(self.order + self._word, field)[0], size))

    def numbers(self, tag: int) -> tuple[int, ...]:
        if (entry := self._entries.get(tag)) is None or entry[1] not in _WHOLE:
            return ()
        return struct.unpack(f"{self.order}{entry[2]}{_WHOLE[entry[1]]}", self.raw(tag))

    def number(self, tag: int, default: int = 0) -> int:
        if (entry := self._entries.get(tag)) is None:
            return default
        if entry[2] == 1 and entry[1] in (3, 4):
            return int(struct.unpack_from(self.order + _WHOLE[entry[1]], entry[3])[0])
        return (self.numbers(tag) or (default,))[0]

    def orientation(self) -> int:
        return value if 1 <= (value := self.number(Tag.ORIENTATION)) <= 8 else 1

    def metadata(self) -> Metadata:
        x, y = self._fraction(Tag.X_RESOLUTION), self._fraction(Tag.Y_RESOLUTION)
        dpi = resolution(x, y, _UNITS_AN_INCH.get(self.number(Tag.RESOLUTION_UNIT, 2), 0))
        return Metadata(self.orientation(), dpi, self.raw(Tag.XMP))

    def _fraction(self, tag: int) -> float:
        _, kind, count, _ = self._entries.get(tag, (tag, 0, 0, b""))
        if kind not in _FRACTIONAL or not count:
            return self.number(tag)
        above, below, *_ = *struct.unpack_from(self.order + _FRACTIONAL[kind], self.raw(tag)), 1
        return float(above / below) if below and abs(above) < 2**32 else 0


def directories(source: Source) -> Iterator[Directory]:
    order = "<" if source.peek(0, 2) == b"II" else ">"
    big = source.unpack(order + "H", 2) == (43,)
    (offset,) = source.unpack(order + "Q", 8) if big else source.unpack(order + "I", 4)
    if not offset:
        raise cut_off()
    seen = set()
    while offset:
        if offset in seen or len(seen) == _MOST_DIRECTORIES:
            raise damaged("its chain of pages does not end")
        seen.add(offset)
        yield (directory := Directory(source, order, big, offset))
        offset = directory.next


def exif(data: bytes) -> Metadata:
    """Editors often leave Exif broken in a sound picture, and then it counts as absent."""
    try:
        first = next(directories(Source(data.removeprefix(b"Exif\0\0"))))
    except DamagedFileError:
        return Metadata()
    try:
        return first.metadata()
    except DamagedFileError:
        return Metadata(first.orientation())
