"""Red and blue from green, given the paper's own colour statistics.

A curve through the paper's mean colour gives most of the answer. The network adds what a curve cannot know: that fine
grain, broad stains and ink of the same green differ in colour.
"""

import numpy as np

from papergrain.arrays import Doubles, Floats, kernel
from papergrain.colorization.network import BLOCK
from papergrain.colorization.recipe import ALL, HALO, LEVELS, RED_AND_BLUE, Recipe, tile
from papergrain.synthesis import Explanation, explain, synthesize

SHAPE = (18, 9, 6, 2)
CLUSTERS: tuple[str, ...] = (ALL,)
EPOCHS = 400
SOFTNESS = 1.0  # errors beyond a level count by their size, as in the mean colour error, so stamps do not dominate
DECAY = 1e-3

_F = np.float32
_TO_CHROMA = np.array([[1.0, -1, 0], [0, -1, 1]])
_BANDS = 4
_PIXEL_INPUTS = 11
_LEAST_DEVIATION = 0.3  # that of rounding to whole levels
_REACH = 3.0  # deviations of green over which the paper's own line is trusted
_INK_ROOM = 4.0  # how much further than paper black ink may be moved off the curve
_CLIPPED_SCATTER = 1.0  # levels; the low end of what real papers have


def cluster(paper: Explanation) -> str | None:
    """One network serves all papers, since it is told their colour. A grey scan needs none."""
    covariance = np.array(paper.covariance)
    tint = (_TO_CHROMA @ paper.mean) ** 2 + (_TO_CHROMA @ covariance @ _TO_CHROMA.T).diagonal()
    return ALL if tint.max() > _LEAST_DEVIATION**2 else None


def recipe(descriptor: bytes) -> Recipe:
    paper = explain(descriptor)
    mean, covariance = np.array(paper.mean), np.array(paper.covariance)
    deviation = max(np.sqrt(covariance[1, 1]), _LEAST_DEVIATION)
    # Red less green and blue less green: how they follow green, and the scatter that is left about that line.
    chroma, slope = _TO_CHROMA @ mean, _TO_CHROMA @ covariance[1] / deviation**2
    left = _TO_CHROMA @ covariance @ _TO_CHROMA.T - np.outer(slope, slope) * deviation**2
    scatter = np.sqrt(left.diagonal().clip(0))
    unit = scatter.clip(_LEAST_DEVIATION)

    level = max(mean[1], 1.0)
    lean = np.tanh(slope * deviation / unit / 2)
    statistics = [*lean, *np.tanh(np.log(unit / deviation) / 2), left[0, 1] / unit.prod(), *(4 * chroma / level)]
    constants = np.array([level, deviation, *statistics], _F)
    hints = _hints(descriptor, constants, unit)
    # Where green is cut off at white, red and blue vary without it, and neither line nor scatter tells of the ink.
    trust = float(np.interp((255 - mean[1]) / deviation, (1, 2), (0, 1)))
    base = _curve(mean[1], deviation, chroma, slope, trust)
    doubt = np.interp(LEVELS, (level - _REACH * deviation, level), (1 - trust, 0))
    trusted = scatter[:, None] - doubt * (scatter[:, None] - _CLIPPED_SCATTER).clip(0)
    scale = trusted * (1 + _INK_ROOM * np.abs(LEVELS - level) / 255)
    return Recipe(base.astype(_F), scale.astype(_F), lambda tile: _inputs(tile, constants, hints))


def _curve(level: float, deviation: float, chroma: Doubles, slope: Doubles, trust: float) -> Doubles:
    """The paper's regression line near its own level. Beyond, it runs straight to neutral black and white.

    Carried on, the line would tint ink: a slope of 0.7, common in bare paper, makes black ink 60 levels too red.
    """
    near = np.clip(LEVELS, level - trust * _REACH * deviation, level + _REACH * deviation)
    fade = np.minimum((LEVELS + 1) / (near + 1), (256 - LEVELS) / (256 - near))
    curve: Doubles = LEVELS + fade * (chroma[:, None] + slope[:, None] * (near - level))
    return curve


def _hints(descriptor: bytes, constants: Floats, unit: Doubles) -> Floats:
    """How far red and blue leave their line with each band of green, (2, bands), in units of their scatter.

    The descriptor holds a spectrum for each of its colour axes, so it knows whether colour varies with the fine grain
    or with broad stains. Regressing on a swatch of the described paper reads that without a second decoder.
    """
    swatch = synthesize(descriptor, width=BLOCK, height=BLOCK, tile=True)
    green = swatch[..., 1].copy()
    bands = _inputs(tile(green, 0, 0, BLOCK), constants, np.zeros((2, _BANDS), _F))[:, :_BANDS]
    rows = np.vstack(
        [green.ravel(), bands.transpose(1, 0, 2).reshape(_BANDS, -1), swatch.reshape(-1, 3).T[RED_AND_BLUE]]
    )
    moments = np.cov(rows)
    ridge = 1e-4 * np.eye(_BANDS)
    off_line = moments[1:-2, -2:] - np.outer(moments[1:-2, 0], moments[0, -2:]) / (moments[0, 0] + 1e-6)
    return np.ascontiguousarray((np.linalg.solve(moments[1:-2, 1:-2] + ridge, off_line) / unit).T, _F)


@kernel()
def _inputs(tile: Floats, constants: Floats, hints: Floats) -> Floats:
    """Each pixel's inputs, as docs/colorizing.md lists them. `constants` is level, deviation, then the statistics."""
    inputs = np.empty((len(tile) - 2 * HALO, SHAPE[0], BLOCK), _F)
    level, deviation, red_lean, blue_lean = constants[0], constants[1], constants[2], constants[3]
    columns, means = np.empty(tile.shape[1], _F), np.empty((_BANDS + 1, BLOCK), _F)
    means[_BANDS] = level
    for y in range(len(inputs)):
        _box_means(tile, y + HALO, columns, means)
        row = inputs[y]
        for band in range(_BANDS):
            _softened(means[band], means[band + 1], deviation, row[band])
        _softened(means[0], means[_BANDS], deviation, row[4])
        for c in range(2):
            a, b, d, e, hint = hints[c, 0], hints[c, 1], hints[c, 2], hints[c, 3], row[5 + c]
            for x in range(BLOCK):
                hint[x] = _F(2) * (a * row[0, x] + b * row[1, x] + d * row[2, x] + e * row[3, x])
        for x in range(BLOCK):
            fine = row[0, x] + row[1, x]
            row[7, x], row[8, x] = red_lean * fine, blue_lean * fine
        for x in range(BLOCK):
            row[9, x], row[10, x] = _F(2) * (means[0, x] / level - _F(1)), _F(2) * (means[2, x] / level - _F(1))
        for k in range(_PIXEL_INPUTS, SHAPE[0]):
            row[k] = constants[2 + k - _PIXEL_INPUTS]
    return inputs


@kernel()
def _box_means(tile: Floats, y: int, columns: Floats, means: Floats) -> None:
    """Means over squares of 1, 3, 7 and 17 pixels. They are sums of whole numbers, so tiles join exactly."""
    for x in range(len(columns)):
        columns[x] = tile[y, x]
    reached = 0
    for band, radius in enumerate((0, 1, 3, HALO)):
        for distance in range(reached + 1, radius + 1):
            above, below = tile[y - distance], tile[y + distance]
            for x in range(len(columns)):
                columns[x] += above[x] + below[x]
        reached = radius
        mean, middle = means[band], columns[HALO:]
        for x in range(BLOCK):
            mean[x] = middle[x]
        for distance in range(1, radius + 1):
            before, after = columns[HALO - distance :], columns[HALO + distance :]
            for x in range(BLOCK):
                mean[x] += before[x] + after[x]
        for x in range(BLOCK):
            mean[x] /= _F((2 * radius + 1) ** 2)


@kernel()
def _softened(fine: Floats, coarse: Floats, deviation: np.float32, band: Floats) -> None:
    """A difference in deviations of the paper, levelling off at 4 so that ink stays in the network's range."""
    for x in range(BLOCK):
        difference = fine[x] - coarse[x]
        band[x] = difference / (deviation + _F(0.25) * abs(difference))
