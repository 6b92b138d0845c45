"""Separable filters that work through a page strip by strip, and only on the rows that are asked for."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from papergrain.arrays import Floats, Mask, Pixels, kernel

Rows = NDArray[np.int64]

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # BT.601
_STRIP = 256


class Strip(NamedTuple):
    """Some rows of a page, and the rows around them that a filter needs."""

    own: slice
    padded: slice
    rows: Rows
    """Where the own rows lie among the padded ones."""


def strips(height: int, margin: int, step: int = 1) -> Iterator[Strip]:
    """Every `step`-th row of a page, in strips."""
    for top in range(0, height, _STRIP):
        first, end, above = top + -top % step, min(top + _STRIP, height), max(top - margin, 0)
        yield Strip(slice(first, end, step), slice(above, end + margin), np.arange(first - above, end - above, step))


def luma(pixels: Pixels) -> Floats:
    """Luma of sRGB pixels, on 0..255."""
    return pixels.astype(np.float32) @ LUMA


def blur(plane: Floats, sigma: float, rows: Rows | None = None) -> Floats:
    """A Gaussian blur, cut off at four sigmas, with mirrored edges."""
    taps = np.exp(-0.5 * (np.arange(int(4 * sigma + 0.5) + 1) / sigma) ** 2)
    return _filtered(plane, taps, rows)


def box(plane: Floats | Mask, side: int, rows: Rows | None = None) -> Floats:
    """The mean over a square of an odd side, with mirrored edges."""
    return _filtered(plane, np.ones(side // 2 + 1), rows)


def _filtered(plane: Floats | Mask, taps: NDArray[np.floating], rows: Rows | None) -> Floats:
    weights = (taps / (2 * taps.sum() - taps[0])).astype(np.float32)
    return _convolve(
        np.require(plane, np.float32, ["C", "W"]), weights, np.arange(len(plane)) if rows is None else rows
    )


@kernel(inline=True)
def _mirror(index: int, size: int) -> int:
    index %= 2 * size
    return index if index < size else 2 * size - 1 - index


@kernel()
def _convolve(plane: Floats, taps: Floats, rows: Rows) -> Floats:
    """Filter down and across with symmetric taps, given from the centre outwards."""
    height, width = plane.shape
    reach = len(taps) - 1
    result = np.empty((len(rows), width), np.float32)
    line = np.empty(width + 2 * reach, np.float32)
    middle = line[reach : reach + width]
    for index, y in enumerate(rows):
        centre, out = plane[y], result[index]
        for x in range(width):
            middle[x] = taps[0] * centre[x]
        for k in range(1, reach + 1):
            tap, before, after = taps[k], plane[_mirror(y - k, height)], plane[_mirror(y + k, height)]
            for x in range(width):
                middle[x] += tap * (before[x] + after[x])
        for k in range(reach):
            line[k] = middle[_mirror(k - reach, width)]
            line[reach + width + k] = middle[_mirror(width + k, width)]
        for x in range(width):
            out[x] = taps[0] * middle[x]
        for k in range(1, reach + 1):
            tap, before, after = taps[k], line[reach - k :], line[reach + k :]
            for x in range(width):
                out[x] += tap * (before[x] + after[x])
    return result
