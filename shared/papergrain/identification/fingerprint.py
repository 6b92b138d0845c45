"""The fingerprint: statistics of a capture's relief over six octaves, projected so that papers lie apart.

It has two parts, each a vector of length 1. The fine part comes from the first four octaves. The coarse part is the
same measure of the capture at a quarter of its size, and is zero if the capture is too small for that.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..arrays import Doubles, Floats, kernel
from ..errors import TooSmallError
from .pyramid import halve, relief
from .statistics import FIGURES, measure

Codes = NDArray[np.int16]
"""Fingerprints in units of 1 / `UNIT`. Sums of whole numbers are the same on every machine."""

UNIT = 8192
FINE = 128
LENGTH = FINE + 64
MIN_SIDE = 64
COARSE_SIDE = 768
"""From this size on, a quarter of the capture is as large as the views that the projection was fitted on."""

PROJECTION = Path(__file__).with_name("projection.npy")
"""Written by tools/fit_fingerprint.py: a matrix for all captures, and one that is added as far as they are faint.

Each has a row for every statistic, and a last one for the offset.
"""

_OCTAVES = 4
_COARSE_FROM = 2
_FAINT = 0.0136  # energy in the second octave; scans of bare paper lie on both sides


def fingerprint(grey: Floats) -> Floats:
    """`LENGTH` numbers, each a multiple of 1 / `UNIT`."""
    if min(grey.shape) < MIN_SIDE:
        raise TooSmallError(
            f"{grey.shape[1]} by {grey.shape[0]} pixels are too few for a fingerprint, which needs {MIN_SIDE} each way."
        )
    result, weights = np.zeros(LENGTH, np.float32), _projection()
    for part, figures in zip(np.split(result, [FINE]), statistics(grey), strict=False):
        common, extra = np.append(figures, 1) @ weights[..., : len(part)]
        projected = common + faintness(figures) * extra
        part[:] = np.rint(projected * (UNIT / np.linalg.norm(projected))) / UNIT
    return result


def statistics(grey: Floats) -> list[Doubles]:
    """What is projected: the figures of the fine part, and those of the coarse part if there is one."""
    starts, planes = [0, _COARSE_FROM] if min(grey.shape) >= COARSE_SIDE else [0], [relief(grey)]
    while len(planes) < starts[-1] + _OCTAVES:
        planes.append(halve(planes[-1]))
    octaves = [measure(plane) for plane in planes]
    # Patchiness more than an octave past the last would rest on a handful of pixels.
    parts = [enumerate(octaves[start : start + _OCTAVES]) for start in starts]
    return [np.hstack([np.append(local, patches[: _OCTAVES - i]) for i, (local, patches) in part]) for part in parts]


def faintness(figures: Doubles) -> Doubles:
    """From 0 to 1. JPEG and rounding reshape a relief of a few grey levels, so there other statistics must count."""
    return np.asarray(1 / (1 + (np.exp(figures[..., FIGURES, None]) / _FAINT) ** 2.5))


@cache
def _projection() -> Doubles:
    return np.asarray(np.load(PROJECTION), np.float64)


@kernel(fastmath=False)
def separation(query: Codes, references: Codes, count: int) -> Floats:
    """Distances to the first `count` rows, from 0 to 2: the root mean square over the parts that both have."""
    result, wide = np.empty(count, np.float32), query[FINE:].any()
    for i in range(count):
        # Narrowing every step lets the compiler work on 16 numbers at once.
        fine = coarse = np.int32(0)
        present = np.int16(0)
        for j in range(FINE):
            fine = np.int32(fine + np.int16(query[j] - references[i, j]) ** 2)
        if wide:
            for j in range(FINE, LENGTH):
                coarse = np.int32(coarse + np.int16(query[j] - references[i, j]) ** 2)
                present = np.int16(present | references[i, j])
        result[i] = np.sqrt(np.float32((fine + coarse) / 2 if present else fine)) / UNIT
    return result
