"""How far a page is from its original: at the ink, in colour, and in the strength of its grain."""

from typing import NamedTuple

import numpy as np

from papergrain.arrays import Doubles, Mask, Pixels
from papergrain.fidelity import lab
from papergrain.pages.filters import blur, box, luma, strips

GRAIN_SIGMAS = (0.35, 0.7, 1.4, 2.8, 5.6)
_GRAIN_FLOOR = 0.02  # levels; keeps the ratio finite on paper without any grain
# About how many pixels a quantile is taken over. Their spacing is odd, so as not to fall in with a codec's blocks.
_GRAIN_SAMPLES, _MARK_SAMPLES = 250_000, 1_500_000


class Fidelity(NamedTuple):
    """The three errors of a page; `Original` defines them."""

    ink_db: float
    marks: float
    grain_db: float


IDENTICAL = Fidelity(108.0, 0.0, 0.0)
"""The errors of an exact copy. PSNR is capped, so that it is always a number."""


class Gauge:
    """The strength of grain at some pixels of a page: the median absolute difference of Gaussians at four scales."""

    def __init__(self, pixels: Pixels, mask: Mask) -> None:
        self._mask, self._step = mask, _spacing(np.count_nonzero(mask), _GRAIN_SAMPLES)
        if not mask[:: self._step, :: self._step].any():
            self._step = 1
        self.wanted = self.bands(pixels)

    def bands(self, pixels: Pixels) -> Doubles:
        """The four strengths, fine to coarse, in levels of luma."""
        step, samples = self._step, []
        for own, padded, rows in strips(len(pixels), 22, step):
            grey, mask = luma(pixels[padded]), self._mask[own, ::step]
            samples.append(np.diff([blur(grey, sigma, rows)[:, ::step][mask] for sigma in GRAIN_SIGMAS], axis=0))
        return np.asarray(np.median(np.abs(np.hstack(samples)), axis=1), float)

    def error(self, bands: Doubles) -> float:
        """The root mean square, over the scales, of the ratio of these strengths to the original's, in dB."""
        ratios = 20 * np.log10((bands + _GRAIN_FLOOR) / (self.wanted + _GRAIN_FLOOR))
        return float(np.sqrt(np.mean(ratios**2)))


class Original:
    """A page in sRGB, with what every comparison against it needs.

    Ink is what Sauvola's threshold finds (window 51, k = 0.2). `near` lies within 2 pixels of it and `bare` more than
    10 away. On a page that has none of either, the whole page stands in.
    """

    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels
        ink, self.near, self.bare = np.empty((3, *pixels.shape[:2]), bool)
        for own, padded, rows in strips(len(pixels), 25):
            grey = luma(pixels[padded])
            mean = box(grey, 51, rows)
            deviation = np.sqrt(np.maximum(box(grey * grey, 51, rows) - mean * mean, 0))
            ink[own] = grey[rows] < mean * (0.8 + deviation * (0.2 / 128))
        for own, padded, rows in strips(len(pixels), 10):
            self.near[own] = box(ink[padded], 5, rows) > 0
            self.bare[own] = box(ink[padded], 21, rows) == 0
        for mask in (self.near, self.bare):
            mask |= not mask.any()
        self.gauge = Gauge(pixels, self.bare)

    def compare(self, result: Pixels) -> Fidelity:
        """All three errors of a result of the same shape."""
        return Fidelity(self._ink_db(result), self._marks(result), self.gauge.error(self.gauge.bands(result)))

    def _ink_db(self, result: Pixels) -> float:
        """PSNR of luma near the ink, after a blur of 0.8 pixels."""
        total = 0.0
        for own, padded, rows in strips(len(result), 3):
            errors = blur(luma(self.pixels[padded]) - luma(result[padded]), 0.8, rows)[self.near[own]]
            total += float(np.square(errors).sum())
        return min(float(10 * np.log10(255**2 * np.count_nonzero(self.near) / (total + 1e-12))), IDENTICAL.ink_db)

    def _marks(self, result: Pixels) -> float:
        """The Lab difference, after a blur of 3 pixels, that one pixel in a thousand exceeds."""
        step, squares = _spacing(self.near.size, _MARK_SAMPLES), []
        for _, padded, rows in strips(len(result), 12, step):
            difference = lab(self.pixels[padded]) - lab(result[padded])
            squares.append(np.square([blur(difference[..., axis], 3, rows)[:, ::step] for axis in range(3)]).sum(0))
        return float(np.sqrt(np.quantile(np.vstack(squares), 0.999)))


def _spacing(pixels: int | np.integer, samples: int) -> int:
    return int(np.sqrt(pixels / samples)) | 1
