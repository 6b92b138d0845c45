"""Statistics of one octave of relief. A quarter turn or a mirror changes none of them.

They are built on the local derivatives: the gradient (gx, gy), the mean curvature `bowl`, and the saddle (p, q).
Together these have a length, the local `energy`. Dividing by that leaves a shape whatever the contrast.
"""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Doubles, Floats, kernel
from .pyramid import blur, halve, middle

FIGURES = 92
"""How many numbers `measure` gives in all. The first is the logarithm of the mean energy."""

_SIDE = 384  # of the square that is measured; the time grows with its area
_SHAPES = 10
_PATCH_OCTAVES = 3
_FLOOR = np.float32(2e-4)  # a twentieth of a grey level, so that flat spots divide by no zero
_LAGS = np.array([(1, 0), (2, 0), (3, 0), (4, 0), (6, 0), (1, 1), (2, 2), (3, 3)])


def measure(plane: Floats) -> tuple[Doubles, Doubles]:
    """Measure a plane of 8 by 8 or more as it is, and half an octave softer.

    The first result is local. The second has a row for each of the next three octaves: how patchy the relief is there.
    """
    sharp = np.ascontiguousarray(middle(plane, _SIDE))
    soft = blur(sharp, 1)
    ground = blur(blur(blur(soft, 1), 2), 3)
    figures, patches = [], []
    for band in (sharp, soft):
        energy, cosine, sine, sizes = _energy(band, ground)
        typical, grain, sizes = np.float32(sizes[0]), np.hypot(*sizes[7:]), np.log(sizes[:7])
        mean, square = _shapes(band, ground, blur(blur(energy, 1), 2), typical)
        spread = np.log(np.abs(square - mean**2) + 1e-4)
        direction = grain, mean[7], np.hypot(*mean[8:]), square[8:].sum()
        steps = np.log(_steps(band, _LAGS)) - sizes[0]
        energy /= energy + typical
        patches.append(_patchiness(energy, cosine, sine))
        figures += [sizes[:1], sizes[1:] - sizes[0], mean[:7], spread[:6], direction]
        figures += [steps[0] + steps[1], np.abs(steps[0] - steps[1])]
    return np.concatenate(figures), np.log(np.hstack(patches) + 1e-4)


@kernel(inline=True)
def _derivatives(above: Floats, row: Floats, below: Floats, x: int) -> tuple[np.float32, ...]:
    """Of the 3 by 3 pixels that start at column x."""
    rising, falling = below[x + 2] - above[x], above[x + 2] - below[x]
    across, down = row[x] + row[x + 2], above[x + 1] + below[x + 1]
    gx = (row[x + 2] - row[x]) * np.float32(1 / 3) + (rising + falling) * np.float32(1 / 12)
    gy = (below[x + 1] - above[x + 1]) * np.float32(1 / 3) + (rising - falling) * np.float32(1 / 12)
    bowl = (across + down) * np.float32(0.5) - row[x + 1] - row[x + 1]
    p = (across - down) * np.float32(0.5)
    q = (below[x + 2] + above[x] - above[x + 2] - below[x]) * np.float32(0.25)
    slope, saddle = gx * gx + gy * gy + _FLOOR * _FLOOR, p * p + q * q + _FLOOR * _FLOOR
    return gx, gy, bowl, p, q, np.sqrt(slope), np.sqrt(saddle), np.sqrt(slope + saddle + bowl * bowl)


@kernel()
def _energy(band: Floats, ground: Floats) -> tuple[Floats, Floats, Floats, Doubles]:
    """Maps of the energy and of the gradient's doubled angle, a pixel smaller all round.

    Then means: of five magnitudes, of two roots, which tell sparse from even relief, and of the angle's two maps.
    """
    height, width = band.shape[0] - 2, band.shape[1] - 2
    energy = np.empty((height, width), np.float32)
    cosine, sine, means = np.empty_like(energy), np.empty_like(energy), np.zeros(9)
    for y in range(height):
        above, row, below, base = band[y], band[y + 1], band[y + 2], ground[y + 1]
        energies = slopes = bowls = saddles = rises = roots = rise_roots = cosines = sines = np.float32(0)
        for x in range(width):
            gx, gy, bowl, _, _, slope, saddle, length = _derivatives(above, row, below, x)
            rise, unit = abs(row[x + 1] - base[x + 1]) + _FLOOR, np.float32(1) / (slope * length)
            upright, slanted = (gx * gx - gy * gy) * unit, (gx + gx) * gy * unit
            energy[y, x], cosine[y, x], sine[y, x] = length, upright, slanted
            energies += length
            slopes += slope
            bowls += abs(bowl) + _FLOOR
            saddles += saddle
            rises += rise
            roots += np.sqrt(length)
            rise_roots += np.sqrt(rise)
            cosines += upright
            sines += slanted
        for i, total in enumerate((energies, slopes, bowls, saddles, rises, roots, rise_roots, cosines, sines)):
            means[i] += total / np.float64(height * width)
    means[5], means[6] = means[5] ** 2, means[6] ** 2
    return energy, cosine, sine, means


@kernel()
def _shapes(band: Floats, ground: Floats, nearby: Floats, typical: np.float32) -> Doubles:
    """The mean and the mean square of each map of local shape. All are bounded, so dust moves them little."""
    height, width = nearby.shape
    # One row of each map. The fixed distance between them lets the compiler vectorise the loop that fills them.
    maps, moments = np.empty(_SHAPES * _SIDE, np.float32), np.zeros((2, _SHAPES))
    for y in range(height):
        above, row, below, base, around = band[y], band[y + 1], band[y + 2], ground[y + 1], nearby[y]
        for x in range(min(width, _SIDE)):
            _, _, bowl, p, q, slope, saddle, length = _derivatives(above, row, below, x)
            unit, rise = np.float32(1) / (length + np.float32(0.3) * typical), row[x + 1] - base[x + 1]
            lift, strength = rise / (abs(rise) + around[x]), length / (length + typical)
            maps[0 * _SIDE + x] = slope * unit
            maps[1 * _SIDE + x] = bowl * unit
            maps[2 * _SIDE + x] = saddle * unit
            maps[3 * _SIDE + x] = lift
            maps[4 * _SIDE + x] = length / (length + around[x])
            maps[5 * _SIDE + x] = strength
            maps[6 * _SIDE + x] = lift * (strength - np.float32(0.5))  # whether the sharp features are light or dark
            maps[7 * _SIDE + x] = (p * p - q * q) * unit * unit
            maps[8 * _SIDE + x] = p * bowl * unit * unit
            maps[9 * _SIDE + x] = q * bowl * unit * unit
        for i in range(_SHAPES):
            values, total, squares = maps[i * _SIDE :], np.float32(0), np.float32(0)
            for x in range(width):
                total += values[x]
                squares += values[x] * values[x]
            moments[0, i] += total / np.float64(height * width)
            moments[1, i] += squares / np.float64(height * width)
    return moments


@kernel()
def _patchiness(strength: Floats, cosine: Floats, sine: Floats) -> Doubles:
    """How much the strength and the direction of the relief vary from place to place, at each coarser octave."""
    result = np.zeros((_PATCH_OCTAVES, 2))
    for octave in range(_PATCH_OCTAVES):
        if min(strength.shape) > 1:
            strength, cosine, sine = halve(strength), halve(cosine), halve(sine)
            a, b, c = blur(strength, 1), blur(cosine, 1), blur(sine, 1)
            for y in range(len(a)):
                strengths = directions = np.float32(0)
                for x in range(a.shape[1]):
                    strengths += abs(strength[y, x] - a[y, x])
                    directions += np.sqrt((cosine[y, x] - b[y, x]) ** 2 + (sine[y, x] - c[y, x]) ** 2)
                result[octave, 0] += strengths / np.float64(a.size)
                result[octave, 1] += directions / np.float64(a.size)
    return result


@kernel()
def _steps(plane: Floats, lags: NDArray[np.int64]) -> Doubles:
    """The mean absolute difference between pixels that lie a lag apart, and the same at right angles."""
    result = np.full((2, len(lags)), np.float64(_FLOOR))
    for i in range(len(lags)):
        for turn, (down, right) in enumerate(((lags[i, 0], lags[i, 1]), (lags[i, 1], -lags[i, 0]))):
            height, width = plane.shape[0] - down, plane.shape[1] - abs(right)
            for y in range(height):
                first, second, steps = plane[y, max(-right, 0) :], plane[y + down, max(right, 0) :], np.float32(0)
                for x in range(width):
                    steps += abs(first[x] - second[x])
                result[turn, i] += steps / np.float64(height * width)
    return result
