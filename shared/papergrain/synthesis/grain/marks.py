"""Specks and fibres: chains of round dabs along a wandering path."""

import math
from typing import NamedTuple

import numpy as np

from papergrain.arrays import Doubles, Pixels, kernel
from papergrain.synthesis.layout import Values
from papergrain.synthesis.noise import splitmix

_KINDS = ("speck", "fibre")
_STEP = 0.75  # between dabs, in radii
_DAB = _STEP * 15 / 16  # with dabs this deep, the middle of a straight chain has a depth of 1
_U = np.uint64
_MEAN_SQUARE = 0.43  # of a mark's relative depth over the area that it covers, measured on drawn marks


class Marks(NamedTuple):
    """One kind of mark. A typical one has `dabs` dabs of this `radius`, and swerves by up to `curl` radians at each.

    Radii spread evenly over `swell` times the typical one.
    """

    cover: float
    depth: float
    radius: float
    dabs: int
    curl: float
    swell: float

    def count(self, pixels: int) -> int:
        return math.floor(self.cover * pixels / self._area() + 0.5)

    def darkening(self, pixels: int) -> float:
        """By how many levels they lower the mean of a picture of this many pixels."""
        dab = _DAB * self.depth * math.pi * self.radius**2 * (1 + self.swell**2 / 12) / 3
        return self.count(pixels) * self.dabs * dab / pixels

    def variance(self) -> float:
        return self.cover * self.depth**2 * _MEAN_SQUARE

    def _area(self) -> float:
        return 2 * _STEP * self.dabs * self.radius**2


def kinds(values: Values) -> tuple[Marks, Marks]:
    speck, fibre = ([float(values[f"{kind}_{name}"][0]) for name in ("cover", "depth", "width")] for kind in _KINDS)
    dabs = math.floor(values["fibre_length"][0] / (_STEP * fibre[2] / 2) + 0.5)
    return (
        Marks(speck[0], speck[1], speck[2] / 2, 2, 1.5, 1.0),
        Marks(fibre[0], -fibre[1] if values["fibre_light"][0] else fibre[1], fibre[2] / 2, dabs, 0.28, 0.4),
    )


def draw(pixels: Pixels, marks: Marks, colour: Doubles, key: np.uint64) -> None:
    if count := marks.count(pixels.shape[0] * pixels.shape[1]):
        _draw(pixels, count, marks.radius, marks.dabs, marks.curl, marks.swell, marks.depth * _DAB * colour, key)


@kernel()
def _draw(
    pixels: Pixels, count: int, radius: float, dabs: int, curl: float, swell: float, depths: Doubles, key: np.uint64
) -> None:
    """Depths and sizes come from evenly spread sequences, so that even a few marks are a fair sample.

    A mark is summed on a pad before it is rounded, and only the span that it touched in each row is read back.
    """
    height, width, _ = pixels.shape
    side = 2 * int(radius * (1 + swell / 2) * (_STEP * 1.75 * dabs + 1)) + 4  # the longest, either way from its start
    pad, spans = np.zeros((side, side)), np.empty((side, 2), np.int64)
    spans[:, 0], spans[:, 1] = side, 0
    for i in range(count):
        strength = 0.5 + 2 * (((i * 49471 + 45000) & 0xFFFF) / 2**16) ** 3
        reach = radius * (1 + swell * (((i * 37345 + 32768) & 0xFFFF) / 2**16 - 0.5))
        sharpness, red, green, blue = 1 / reach**2, strength * depths[0], strength * depths[1], strength * depths[2]
        length = dabs + math.floor((dabs - 1) * 1.5 * (((i * 27145 + 32768) & 0xFFFF) / 2**16 - 0.5) + 0.5)
        bits = np.int64(splitmix(key, i << 8))
        x0, y0 = (bits & 0xFFFFFFFF) / 2**32 * width, (bits >> 32 & 0xFFFFFFFF) / 2**32 * height
        left, top = int(x0) - side // 2, int(y0) - side // 2
        x, y, angle, turn, first, last = x0 - left, y0 - top, 0.0, 0.0, side, 0
        for dab in range(length):
            bits = np.int64(splitmix(key, (i << 8) + dab + 1))
            weight, swerve = 0.8 + 0.4 * (bits & 0xFF) / 255, (bits >> 8 & 0xFFFF) / 2**15 - 1
            start, stop = int(x - reach) + 1, int(x + reach) + 1
            first, last = min(first, int(y - reach) + 1), max(last, int(y + reach) + 1)
            for row in range(int(y - reach) + 1, int(y + reach) + 1):
                spans[row, 0], spans[row, 1] = min(spans[row, 0], start), max(spans[row, 1], stop)
                column, left_over = start, 1 - (row - y) ** 2 * sharpness
                while column < stop:  # as a range, these few turns would be vectorised at a loss
                    pad[_U(row), _U(column)] += weight * max(left_over - (column - x) ** 2 * sharpness, 0) ** 2
                    column += 1
            turn = 0.6 * turn + curl * swerve if dab else 0.0
            angle += turn if dab else math.pi * swerve
            x, y = x + _STEP * reach * math.cos(angle), y + _STEP * reach * math.sin(angle)
        for row in range(first, last):
            down, along = _U((top + row) % height), _U((left + spans[row, 0]) % width)
            for column in range(spans[row, 0], spans[row, 1]):
                share, pad[_U(row), _U(column)] = pad[_U(row), _U(column)], 0
                for c, depth in enumerate((red, green, blue)):
                    pixels[down, along, c] = min(max(pixels[down, along, c] - math.floor(depth * share + 0.5), 0), 255)
                along = along + _U(1) if along + _U(1) < width else _U(0)
            spans[row, 0], spans[row, 1] = side, 0
