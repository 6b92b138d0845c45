"""WebP."""

from dataclasses import replace

import imagecodecs

from papergrain.errors import UnsupportedFileError
from papergrain.reading.page import Colour, Page, PageInfo, decoded_once, page_info
from papergrain.reading.source import Source, cut_off, damaged
from papergrain.reading.tags import exif

_LONGEST_ZEROS = 64
"""Lossy data ends in fewer zeros than this. Lossless data of flat colour may end in any number."""


class WebP:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._chunks: dict[bytes, tuple[int, int]] = {}
        position, end = 12, 8 + source.unpack("<I", 4)[0]
        if end > source.size:
            raise cut_off()
        while position < end:
            kind, length = source.unpack("<4sI", position)
            if not kind.strip(b"\0") or position + 8 + length > end:
                raise cut_off()
            self._chunks.setdefault(kind, (position + 8, length))
            position += 8 + length + length % 2
        if b"ANMF" in self._chunks:
            raise UnsupportedFileError("The WebP is an animation. Save each frame as a file, or as a page of a TIFF.")
        if b"VP8L" in self._chunks:
            (bits,) = source.unpack("<xI", self._chunks[b"VP8L"][0])
            self._size, self._alpha = ((bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1), bool(bits >> 28 & 1)
        elif b"VP8 " in self._chunks:
            width, height = source.unpack("<6xHH", self._chunks[b"VP8 "][0])
            self._size, self._alpha = (width & 0x3FFF, height & 0x3FFF), b"ALPH" in self._chunks
        else:
            raise cut_off()
        canvas = self._chunk(b"VP8X")[4:]
        if canvas and canvas != b"".join((side - 1).to_bytes(3, "little", signed=True) for side in self._size):
            raise damaged("it states two sizes")
        self._exif = exif(self._chunk(b"EXIF"))

    def info(self) -> PageInfo:
        start, length = self._chunks.get(b"VP8L") or self._chunks[b"VP8 "]
        zeros = start + length - self._source.zeros_from()
        if zeros > _LONGEST_ZEROS and (
            b"VP8 " in self._chunks or self._breaks_off_grain(start + length - zeros, zeros)
        ):
            raise cut_off()
        return page_info(*self._size, self._exif.orientation, 10 * self._size[0] * self._size[1])

    def open(self) -> Page:
        data = self._source.whole()
        return Page(
            *self._size,
            Colour("rgb", self._chunk(b"ICCP") or None, alpha="straight" if self._alpha else None),
            decoded_once(lambda: imagecodecs.webp_decode(data, hasalpha=self._alpha), *self._size, 3 + self._alpha),
            replace(self._exif, xmp=self._chunk(b"XMP ")),
        )

    def _breaks_off_grain(self, position: int, zeros: int) -> bool:
        """Flat colour costs a few bits a row, so more zeros than that after dense data are a gap."""
        return zeros > 2 * self._size[1] and len(set(self._source.peek(max(0, position - 64), 64))) > 32

    def _chunk(self, kind: bytes) -> bytes:
        return bytes(self._source.view(*self._chunks.get(kind, (0, 0))))
