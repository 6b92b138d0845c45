"""The grain that is laid over a page's content, and its fit to what the content lacks.

    page = content × (1 + strength × (tile / NEUTRAL - 1))

The tile repeats, and the strength is interpolated between the centres of cells. Grain thus fades on dark ink.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from papergrain.arrays import Doubles, Floats, Pixels, kernel
from papergrain.pages.cells import CELL, cell_sums
from papergrain.pages.filters import blur, luma, strips
from papergrain.pages.measures import GRAIN_SIGMAS, Gauge, Original
from papergrain.pages.sheet import Sheet
from papergrain.synthesis import describe, synthesize
from papergrain.synthesis.methods import unmarked

TILE = 256
NEUTRAL = 204
"""The tile's level that changes nothing. A browser multiplies by the tile, then brightens by 255 / 204 = 1.25."""

_KNOTS = (0.02, 0.045, 0.09, 0.18, 0.36)  # cycles a pixel; coarser mottling is content, and would show the repeat
_STRENGTH_STEPS = 7
_ROUNDS, _CLOSE_DB, _LEEWAY_DB = 6, 0.25, 3
_MEDIAN_PER_SIGMA = 0.6745  # of a normal variable's absolute value


@dataclass(frozen=True)
class Grain:
    """A paper's descriptor, four gains from coarse to fine that shape its tile, and a strength of 0..255 a cell."""

    descriptor: bytes
    gains: tuple[float, ...]
    strength: Pixels

    def tile(self) -> Pixels:
        """The grey tile, (TILE, TILE)."""
        return _shaped(_spectrum(self.descriptor), self.gains)

    def lay(self, content: Pixels) -> None:
        """Lay the grain over a page's content, in place."""
        _lay(content, self.tile(), self.strength.astype(np.float32), content)


class Fitter:
    """Finds the grain that a page's decoded content lacks. The page must have some paper."""

    def __init__(self, original: Original, sheet: Sheet) -> None:
        self._sheet, self._page_gauge = sheet, original.gauge
        bare_paper = original.bare & sheet.textured()
        self._paper_gauge = Gauge(original.pixels, bare_paper) if bare_paper.any() else original.gauge
        self._descriptor = describe(original.pixels)
        self._spectrum = _spectrum(self._descriptor)
        self._response = _band_powers(self._spectrum) * (_MEDIAN_PER_SIGMA / NEUTRAL) ** 2

    def finish(self, content: Pixels, limit_db: float) -> tuple[Grain | None, Pixels]:
        """The grain, or None if none helps, and the page as it will be unpacked.

        The grain is fitted to the paper alone, so that a wide border cannot outvote it. If the page as a whole then
        misses the limit, the paper may make up a little of the texture that was lost elsewhere.
        """
        strength, depth = _strength(self._sheet, content)
        response, paper, whole = self._response * depth**2, self._paper_gauge, self._page_gauge
        if not response.all():
            return None, content
        grain, page = self._fit(paper, content, strength, response)
        if whole.error(whole.bands(page)) > limit_db:
            other_grain, other_page = self._fit(whole, content, strength, response)
            if paper.error(paper.bands(other_page)) <= _LEEWAY_DB:
                return other_grain, other_page
        return grain, page

    def _fit(self, gauge: Gauge, content: Pixels, strength: Pixels, response: Doubles) -> tuple[Grain | None, Pixels]:
        """Powers add, which gives the first gains. Clipping, rounding and the shape of the distribution bend that
        rule, so each round measures the page as it would be unpacked and asks for what is still missing.
        """
        bands, wanted = gauge.bands(content), gauge.wanted**2
        least_error, left = gauge.error(bands), bands**2
        asked = missing = np.maximum(wanted - left, 0.01 * wanted + 1e-9)
        best: tuple[Grain | None, Pixels] = None, content
        for _ in range(_ROUNDS):
            if least_error < _CLOSE_DB:
                break
            gains, page = _gains(response, asked), np.empty_like(content)
            _lay(content, _shaped(self._spectrum, gains), strength.astype(np.float32), page)
            bands = gauge.bands(page)
            if (error := gauge.error(bands)) < least_error:
                least_error, best = error, (Grain(self._descriptor, gains, strength), page)
            asked = asked * np.clip(missing / np.maximum(bands**2 - left, 1e-9), 0.4, 2.5) ** 0.8
        return best


def _strength(sheet: Sheet, content: Pixels) -> tuple[Pixels, float]:
    """The map of the fine texture that the content lost on paper, and the typical product of strength and luma."""
    parts = []
    for own, padded, rows in strips(len(content), 6):
        quiet = sheet.quiet(own).astype(np.float32)
        before, after = luma(sheet.pixels[padded]), luma(content[padded])
        textures = [np.abs(grey[rows] - blur(grey, 1.4, rows)) for grey in (before, after)]
        parts.append([cell_sums(plane) for plane in (*(quiet * t for t in textures), quiet * after[rows], quiet)])
    # Blurring the sums lets a cell that is full of writing borrow from its neighbours.
    had, has, light, count = ndimage.gaussian_filter(np.concatenate(parts, 1) * sheet.paper, (0, 1.2, 1.2))
    lost = np.sqrt(np.maximum(had**2 - has**2, 0)) / (light + 1) * sheet.paper
    if not (grainy := lost > 0).any():
        return np.zeros(lost.shape, np.uint8), 0
    shares = np.rint(np.minimum(lost / np.quantile(lost[grainy], 0.9), 1) * _STRENGTH_STEPS) / _STRENGTH_STEPS
    return np.rint(255 * shares).astype(np.uint8), float(np.median((shares * light / (count + 1))[shares > 0]))


def _spectrum(descriptor: bytes) -> np.ndarray:
    # The page's own marks are in its content, and a reader would take any others for real.
    paper = synthesize(unmarked(descriptor), width=TILE, height=TILE, tile=True)
    return np.asarray(fft.rfft2(luma(paper).astype(float)))


def _equalizer(powers: Doubles) -> Doubles:
    """The gain in power at each frequency of the tile: none up to the first knot, then linear between knots."""
    frequencies: Doubles = np.hypot(fft.fftfreq(TILE)[:, None], fft.rfftfreq(TILE))
    return np.asarray(np.interp(frequencies, _KNOTS, [0, *powers]))


def _shaped(spectrum: np.ndarray, gains: tuple[float, ...]) -> Pixels:
    field = fft.irfft2(spectrum * np.sqrt(_equalizer(np.square(gains))))
    reach = min(3 * field.std(), 255 - NEUTRAL)  # a speck would give the repeat away
    return np.asarray(np.rint(NEUTRAL + np.clip(field, -reach, reach)), np.uint8)


def _band_powers(spectrum: np.ndarray) -> Doubles:
    """The power that a unit gain at each knot (columns) puts into each measured band (rows)."""
    impulse = np.zeros((TILE, TILE), np.float32)
    impulse[TILE // 2, TILE // 2] = 1
    bands = np.diff([blur(impulse, sigma) for sigma in GRAIN_SIGMAS], axis=0)
    powers = 2 * np.abs(fft.rfft2(bands) * spectrum) ** 2 / TILE**4
    return np.stack([(powers * _equalizer(knot)).sum((1, 2)) for knot in np.eye(4)], 1)


def _gains(response: Doubles, powers: Doubles) -> tuple[float, ...]:
    """Solve response @ gains² = powers by Richardson and Lucy's rule, which keeps every gain positive."""
    relative, squares = response / powers[:, None], np.ones(4)
    for _ in range(40):
        squares *= relative.T @ (1 / (relative @ squares)) / relative.sum(0)
    return tuple(np.sqrt(squares).astype(np.float32).tolist())


@kernel(fastmath=False)
def _lay(content: Pixels, tile: Pixels, strength: Floats, page: Pixels) -> None:
    height, width, _ = content.shape
    last_row, last_column = strength.shape[0] - 1, strength.shape[1] - 1
    # One row of everything, with each value repeated for the three channels, so that the last loop is vectorised.
    ramp = np.empty(3 * CELL, np.float32)
    for i in range(3 * CELL):
        ramp[i] = (i // 3 + 0.5) / CELL
    relief = np.empty((TILE, 3 * TILE), np.float32)
    for y in range(TILE):
        for i in range(3 * TILE):
            relief[y, i] = (tile[y, i // 3] / NEUTRAL - 1) / 255
    line, out = np.empty(3 * CELL * (last_column + 2), np.float32), np.empty(3 * TILE, np.uint8)
    for y in range(height):
        place = max((y + 0.5) / CELL - 0.5, 0.0)
        above, below, share = strength[int(place)], strength[min(int(place) + 1, last_row)], np.float32(place % 1)
        right = above[0] + share * (below[0] - above[0])
        for cell in range(last_column + 2):
            column, span = min(cell, last_column), line[3 * CELL * cell :]
            left, right = right, above[column] + share * (below[column] - above[column])
            for i in range(3 * CELL):
                span[i] = left + ramp[i] * (right - left)
        for start in range(0, 3 * width, 3 * TILE):
            source, target = content[y].ravel()[start : start + 3 * TILE], page[y].ravel()[start:]
            strengths, reliefs = line[start + 3 * CELL // 2 :], relief[y % TILE]
            for i in range(len(source)):
                level = np.float32(source[i]) * (np.float32(1) + strengths[i] * reliefs[i]) + np.float32(0.5)
                out[i] = min(np.int32(level), np.int32(255))
            for i in range(len(source)):
                target[i] = out[i]
