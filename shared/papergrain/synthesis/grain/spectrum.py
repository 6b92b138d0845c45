"""Measuring the spectrum of a sample, finding laid lines in it, and fitting the grain's table to the rest."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from papergrain.arrays import Doubles, Floats
from papergrain.synthesis.grain.format import KNOTS, LAYOUT
from papergrain.synthesis.grain.generator import laid_variance
from papergrain.synthesis.grain.waves import Frequencies, grain_table
from papergrain.synthesis.layout import Values

_EDGES = (0.02, *np.sqrt(np.multiply(KNOTS[:-1], KNOTS[1:])))
_SECTORS = np.array([[1, 1, 0, 1], [1, 0, 1, -1], [1, -1, 0, 1], [1, 0, -1, -1]])  # the harmonics, 45 degrees apart
_FROM_SECTORS = np.linalg.inv(_SECTORS).T
_FIELDS = ("grain_power", "grain_upright", "grain_slant", "grain_weave")
_LAID_PERIODS = (2.6, 45)
_LAID_PROMINENCE = 7.0
_ROUNDS = 8


def cells(fx: Doubles, fy: Doubles) -> NDArray[np.intp]:
    """Four sectors for each knot, numbered from 4; what is broader than grain falls in 0 to 3."""
    sector = np.rint(np.arctan2(fy, fx) / (np.pi / 4)).astype(int) % 4
    return np.asarray(4 * np.searchsorted(_EDGES, np.hypot(fx, fy)) + sector)


class Spectrum:
    """Variance by frequency, over half the plane, by Welch's method."""

    def __init__(self, blocks: Floats, bare: NDArray[np.bool_] | None = None) -> None:
        """Without `bare`, the blocks are taken as periodic and need no window."""
        _, height, width = blocks.shape
        weight = float(blocks.size)
        if bare is not None:
            window = np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1]).astype(np.float32)
            blocks = (blocks - blocks.mean(axis=(1, 2), keepdims=True)) * window
            weight = float((bare.sum(0) * window**2).sum())
        self.power = np.square(np.abs(fft.rfft2(blocks))).sum(0, dtype=float) * 2 / (weight * height * width)
        self.power[:, 0] /= 2
        self.fx, self.fy = np.meshgrid(fft.rfftfreq(width), fft.fftfreq(height))
        self.blocks = len(blocks)

    def by_cell(self) -> Doubles:
        return _by_cell(cells(self.fx, self.fy), self.power)

    def take_laid_lines(self) -> Values:
        """The most prominent narrow peak, if there is one. Its power is taken out of the spectrum."""
        none = {name: np.zeros(1) for name in ("laid", "laid_period", "laid_angle")}
        radius = np.hypot(self.fx, self.fy)
        if min(radius.shape) < 16:
            return none
        # Mirrored across the first column, so that lines that lie level have neighbours on both sides.
        power = np.hstack([np.roll(self.power[::-1, 6:0:-1], 1, 0), self.power]) + 1e-12
        power[:, 6] *= 2
        peaks = ndimage.uniform_filter(power, 3, mode="wrap")[:, 6:]
        floor = np.exp(ndimage.uniform_filter(np.log(power), 9, mode="wrap")[:, 6:] + 0.58 / self.blocks)
        prominent = peaks > floor * (3 + (_LAID_PROMINENCE - 3) / np.sqrt(self.blocks))
        bins = np.maximum(np.hypot(self.fx / self.fx[0, 1], self.fy / self.fy[1, 0]), 1)
        ys, xs = np.nonzero(prominent & (radius * _LAID_PERIODS[0] < 1) & (radius * _LAID_PERIODS[1] > 1) & (bins > 5))
        # A stain or a ruled line makes a ridge that runs out from the middle. Laid lines make a summit.
        inward = 1 - 3.5 / bins[ys, xs]
        inner = peaks[np.rint(self.fy[ys, xs] * inward * len(peaks)).astype(int), np.rint(xs * inward).astype(int)]
        excess = np.zeros_like(peaks)
        excess[ys, xs] = (peaks - floor)[ys, xs] * (peaks[ys, xs] > 2.5 * inner)
        if not excess.any():
            return none
        peak = np.unravel_index((excess * radius).argmax(), excess.shape)
        x, y = self.fx[peak], self.fy[peak]
        sign = np.where(self.fx * x + self.fy * y < 0, -1, 1)
        near = np.hypot((sign * self.fx - x) / self.fx[0, 1], (sign * self.fy - y) / self.fy[1, 0]) < 2.1
        lines = np.maximum(self.power - floor[peak], 0) * near
        x, y = (np.average(sign * f, weights=lines) for f in (self.fx, self.fy))
        self.power -= lines
        return {
            "laid": np.sqrt([lines.sum() / laid_variance({"laid": np.ones(1)})]),
            "laid_period": np.array([1 / np.hypot(x, y)]),
            "laid_angle": np.array([np.degrees(np.arctan2(y, x))]),
        }


def _by_cell(numbers: NDArray[np.intp], power: Doubles | Floats) -> Doubles:
    return np.bincount(numbers.ravel(), power.ravel(), 4 * len(KNOTS) + 4)[4:].reshape(-1, 4).astype(float)


def _quadrature() -> tuple[Frequencies, Doubles, NDArray[np.intp], Doubles]:
    """Polar points that stand for the whole plane: each with its area, its cell, and its gain in a difference."""
    bounds = np.concatenate(
        [np.geomspace(low, high, 5)[:-1] for low, high in zip((0.012, *_EDGES), (*_EDGES, 0.7), strict=True)] + [[0.7]]
    )
    radius, angle = np.meshgrid((bounds[:-1] + bounds[1:]) / 2, (np.arange(24) + 0.5) * np.pi / 24)
    fx, fy = radius * np.cos(angle), radius * np.sin(angle)
    area = np.diff(bounds**2) * (np.maximum(np.abs(fx), np.abs(fy)) < 0.5)
    return Frequencies(fx, fy), area / area.sum(), cells(fx, fy), 2 - np.cos(2 * np.pi * fx) - np.cos(2 * np.pi * fy)


_POINTS, _AREAS, _CELLS, _DIFFERENCE = _quadrature()
WHITE = _by_cell(_CELLS, _AREAS)
"""How white noise spreads over the cells."""


def fit_grain(wanted: Doubles) -> Values:
    """The table whose spectrum spreads over the cells as `wanted` does."""
    table = np.zeros((len(KNOTS), 4))
    wanted = wanted + 1e-4 * wanted.sum() * WHITE + 1e-12
    for _ in range(_ROUNDS):
        missing = 10 * np.log10(wanted / _by_cell(_CELLS, _POINTS.grain(table) * _AREAS))
        table += missing @ _FROM_SECTORS
        table[:, 0] = np.maximum(table[:, 0] - table[:, 0].max(), -31)
        table[:, 1:] = table[:, 1:].clip([-10, -4, -3.75], [8.75, 3, 7.5])
        table[-1, 1:] = table[-2, 1:]
    return {name: table[: len(LAYOUT.quantities[name].parts), k] for k, name in enumerate(_FIELDS)}


def grain_roughness(values: Values) -> float:
    return _roughness(_POINTS.grain(grain_table(values)))


def _roughness(power: Floats) -> float:
    """The variance of the difference between neighbours, in a field of this spectrum and a variance of 1."""
    return float(np.average(_DIFFERENCE, weights=power * _AREAS))


COLOUR_ROUGHNESS = np.array([_roughness(_POINTS.colour(fineness)) for fineness in range(8)])
