"""Statistics of one octave of relief. A quarter turn or a mirror changes none of them.

They are built on the local jet: the gradient (gx, gy), the mean curvature `bowl`, and the saddle (p, q). Its
length is the local `energy`. Dividing by that leaves a shape whatever the contrast.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Doubles, Floats, kernel
from .pyramid import blur, halve, middle

PATCH_OCTAVES = 3
"""How many octaves above its own an octave's patchiness is measured at."""

_SIDE = 512  # more pixels of one octave add time and no accuracy
_SHAPES = 14
_FLOOR = np.float32(2e-4)  # a twentieth of a grey level, so that flat spots divide by no zero
_LAGS = ((2, 0), (3, 0), (4, 0), (1, 1), (2, 2), (3, 3))


class Octave(NamedTuple):
    """The statistics of an octave."""

    local: Doubles
    patchiness: Doubles
    """(PATCH_OCTAVES, 2): how much the energy and the grain's direction vary at each coarser octave."""


def measure(plane: Floats) -> Octave:
    """Measure the plane as it is and half an octave softer, each beside a coarser version of itself."""
    sharp = np.ascontiguousarray(middle(plane, _SIDE, _SIDE))
    soft = blur(sharp, 1)
    coarse = blur(blur(soft, 1), 2)
    ground = blur(coarse, 3)
    local = []
    for band in (sharp, soft):
        energy, cosine, sine, sizes = _energy(band, ground)
        moments = _shape_moments(band, coarse, ground, blur(blur(energy, 1), 2), np.float32(sizes[0]))
        mean = moments[0, 1:]
        covariance = moments[1:, 1:] - np.outer(mean, mean)
        spread = np.sqrt(np.abs(covariance.diagonal()) + 1e-4)
        correlation = (covariance / np.outer(spread, spread))[np.tri(_SHAPES - 1, k=-1, dtype=bool)]
        grain = [np.hypot(cosine.mean(), sine.mean())]
        local += [np.log(sizes[:1]), np.log(sizes[1:] / sizes[0]), grain, mean, np.log(spread), correlation]

    steps = np.log([[_mean_step(soft, y, x), _mean_step(soft, x, -y)] for y, x in _LAGS]) - np.log(sizes[0])
    local += [steps.mean(axis=1), np.abs(steps[:, 0] - steps[:, 1])]

    fields, patchiness = [energy / (energy + np.float32(sizes[0])), cosine, sine], np.zeros((PATCH_OCTAVES, 2))
    for row in patchiness:
        if min(fields[0].shape) > 1:
            fields = [halve(field) for field in fields]
            a, b, c = (field - blur(field, 1) for field in fields)
            row[:] = np.abs(a).mean(), np.sqrt(b * b + c * c).mean()
    return Octave(np.concatenate(local), np.log(patchiness + 1e-4))


@kernel(inline=True)
def _jet(above: Floats, row: Floats, below: Floats, left: int, x: int, right: int) -> tuple[np.float32, ...]:
    rising, falling = below[right] - above[left], above[right] - below[left]
    across, down = row[left] + row[right], above[x] + below[x]
    gx = (row[right] - row[left]) * np.float32(1 / 3) + (rising + falling) * np.float32(1 / 12)
    gy = (below[x] - above[x]) * np.float32(1 / 3) + (rising - falling) * np.float32(1 / 12)
    bowl = (across + down) * np.float32(0.5) - row[x] - row[x]
    p = (across - down) * np.float32(0.5)
    q = (below[right] + above[left] - above[right] - below[left]) * np.float32(0.25)
    slope, saddle = gx * gx + gy * gy + _FLOOR * _FLOOR, p * p + q * q + _FLOOR * _FLOOR
    return gx, gy, bowl, p, q, np.sqrt(slope), np.sqrt(saddle), np.sqrt(slope + saddle + bowl * bowl)


@kernel()
def _energy(band: Floats, ground: Floats) -> tuple[Floats, Floats, Floats, Doubles]:
    """Maps of the energy and of the gradient's doubled angle, a pixel smaller all round; and mean magnitudes."""
    height, width = band.shape[0] - 2, band.shape[1] - 2
    energy = np.empty((height, width), np.float32)
    cosine, sine, sums = np.empty_like(energy), np.empty_like(energy), np.zeros(7)
    for y in range(height):
        above, row, below, base = band[y], band[y + 1], band[y + 2], ground[y + 1]
        energies = slopes = bowls = saddles = rises = energy_roots = rise_roots = np.float32(0)
        for x in range(width):
            gx, gy, bowl, _, _, slope, saddle, length = _jet(above, row, below, x, x + 1, x + 2)
            rise, unit = abs(row[x + 1] - base[x + 1]) + _FLOOR, np.float32(1) / (slope * length)
            energy[y, x], cosine[y, x], sine[y, x] = length, (gx * gx - gy * gy) * unit, (gx + gx) * gy * unit
            energies += length
            slopes += slope
            bowls += abs(bowl) + _FLOOR
            saddles += saddle
            rises += rise
            energy_roots += np.sqrt(length)
            rise_roots += np.sqrt(rise)
        for i, total in enumerate((energies, slopes, bowls, saddles, rises, energy_roots, rise_roots)):
            sums[i] += total / np.float64(height * width)
    sums[5], sums[6] = sums[5] ** 2, sums[6] ** 2
    return energy, cosine, sine, sums


@kernel()
def _shape_moments(band: Floats, coarse: Floats, ground: Floats, nearby: Floats, typical: np.float32) -> Doubles:
    """The mean product of each two maps of local shape, in the upper triangle and mirrored. Map 0 is 1."""
    height, width = band.shape[0] - 4, band.shape[1] - 4
    # One row of each map. The fixed distance between them lets the compiler vectorise the loop that fills them.
    maps, moments = np.ones(_SHAPES * _SIDE, np.float32), np.zeros((_SHAPES, _SHAPES))
    one, damping = np.float32(1), np.float32(0.3) * typical
    for y in range(height):
        above, row, below, base, around = band[y + 1], band[y + 2], band[y + 3], ground[y + 2], nearby[y + 1]
        far_above, far_row, far_below = coarse[y], coarse[y + 2], coarse[y + 4]
        for x in range(min(width, _SIDE)):
            gx, gy, bowl, p, q, slope, saddle, length = _jet(above, row, below, x + 1, x + 2, x + 3)
            cx, cy, c_bowl, cp, cq, c_slope, c_saddle, c_length = _jet(far_above, far_row, far_below, x, x + 2, x + 4)
            unit, c_unit, rise = one / (length + damping), one / (c_length + damping), row[x + 2] - base[x + 2]
            maps[1 * _SIDE + x] = slope * unit
            maps[2 * _SIDE + x] = bowl * unit
            maps[3 * _SIDE + x] = saddle * unit
            maps[4 * _SIDE + x] = ((gx * gx - gy * gy) * p + (gx + gx) * gy * q) * unit / (slope * slope)
            maps[5 * _SIDE + x] = rise / (abs(rise) + around[x + 1])
            maps[6 * _SIDE + x] = length / (length + around[x + 1])
            maps[7 * _SIDE + x] = length / (length + typical)
            maps[8 * _SIDE + x] = (gx * cx + gy * cy) / (slope * c_slope)
            maps[9 * _SIDE + x] = (p * cp + q * cq) / (saddle * c_saddle)
            maps[10 * _SIDE + x] = ((cx * cx - cy * cy) * p + (cx + cx) * cy * q) * unit / (c_slope * c_slope)
            maps[11 * _SIDE + x] = c_slope * c_unit
            maps[12 * _SIDE + x] = c_bowl * c_unit
            maps[13 * _SIDE + x] = c_length / (c_length + typical)
        for i in range(0, _SHAPES, 2):  # two by two, which halves the loads
            for j in range(i, _SHAPES, 2):
                a, b, c, d = maps[i * _SIDE :], maps[(i + 1) * _SIDE :], maps[j * _SIDE :], maps[(j + 1) * _SIDE :]
                ac = ad = bc = bd = np.float32(0)
                for x in range(width):
                    ac += a[x] * c[x]
                    ad += a[x] * d[x]
                    bc += b[x] * c[x]
                    bd += b[x] * d[x]
                moments[i, j] += ac
                moments[i, j + 1] += ad
                moments[i + 1, j] += bc
                moments[i + 1, j + 1] += bd
    for i in range(_SHAPES):
        for j in range(i, _SHAPES):
            moments[i, j] = moments[j, i] = moments[i, j] / (height * width)
    return moments


@kernel()
def _mean_step(plane: Floats, down: int, right: int) -> float:
    """The mean absolute difference between pixels that lie so far apart."""
    height, width, total = plane.shape[0] - down, plane.shape[1] - abs(right), 0.0
    for y in range(height):
        first, second, steps = plane[y, max(-right, 0) :], plane[y + down, max(right, 0) :], np.float32(0)
        for x in range(width):
            steps += abs(first[x] - second[x])
        total += steps
    return total / (height * width) + float(_FLOOR)
