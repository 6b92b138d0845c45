"""A capture's relief, freed of exposure, uneven light and dust, and the filters that take it down by octaves."""

import numpy as np

from ..arrays import Floats, kernel

_LIGHT_DEGREE = 4  # follows a lamp's falloff and a lens's vignette, and leaves all that is finer than half the frame
_BLACK = 0.1  # of the mean, added before the logarithm so that noise in the shadows does not explode
_DUST = 10.0  # typical deviations, past which a pixel is taken for dust
# For an even and an odd number of pixels. Both have a variance of 3/4, so that size does not change the texture.
_HALVING = np.array([[4, 12, 12, 4, 0], [1, 8, 14, 8, 1]], np.float32) / 32


def relief(grey: Floats) -> Floats:
    """The logarithm of brightness, less a polynomial for the light, with far outliers faded to 0.

    Exposure and uneven light are factors, so in the logarithm they are terms that can be subtracted.
    """
    level = np.add(grey, np.float32(_BLACK * grey.mean() + 1e-3), order="C")
    np.log(level, out=level)
    level -= level[0, 0]  # keeps the precision of the sums below
    down, across = (_polynomials(side) for side in level.shape)
    _flatten(level, down, down.T @ (level @ across) @ across.T)
    return level


def _polynomials(length: int) -> Floats:
    """Orthonormal columns."""
    basis = np.linalg.qr(np.vander(np.linspace(-1, 1, length), _LIGHT_DEGREE + 1))[0]
    return np.ascontiguousarray(basis, np.float32)


@kernel()
def _flatten(level: Floats, down: Floats, across: Floats) -> None:
    roots = 0.0
    for y in range(len(level)):
        row = level[y]
        for term in range(len(across)):
            weight, light = down[y, term], across[term]
            for x in range(len(row)):
                row[x] -= weight * light[x]
        total = np.float32(0)
        for x in range(len(row)):
            total += np.sqrt(abs(row[x]))
        roots += total
    # The square of the mean root is a typical deviation that the dust itself hardly moves.
    inverse = np.float32(1 / (_DUST * (roots / level.size) ** 2 + 1e-4))
    for y in range(len(level)):
        row = level[y]
        for x in range(len(row)):
            row[x] /= np.float32(1) + (row[x] * inverse) ** 4


@kernel()
def blur(plane: Floats, step: int) -> Floats:
    """The filter 1, 2, 1 each way, its taps `step` pixels apart and held within the plane."""
    height, width = plane.shape
    result, line = np.empty((height, width), np.float32), np.empty(width + 2 * step, np.float32)
    middle, right = line[step:], line[2 * step :]
    for y in range(height):
        above, row, below, out = plane[max(y - step, 0)], plane[y], plane[min(y + step, height - 1)], result[y]
        for x in range(width):
            middle[x] = above[x] + row[x] + row[x] + below[x]
        for x in range(step):
            line[x], middle[width + x] = middle[0], middle[width - 1]
        for x in range(width):
            out[x] = (line[x] + middle[x] + middle[x] + right[x]) * np.float32(1 / 16)
    return result


@kernel()
def halve(plane: Floats) -> Floats:
    """The next octave: a smoothed plane's every second pixel, placed alike from either edge."""
    height, width = plane.shape
    result, line = np.empty((height // 2, width // 2), np.float32), np.empty(width + 4, np.float32)
    for y in range(height // 2):
        a, b, c, d, e = _HALVING[height % 2]
        top, upper, centre = plane[max(2 * y - 1, 0)], plane[2 * y], plane[2 * y + 1]
        lower, bottom = plane[min(2 * y + 2, height - 1)], plane[min(2 * y + 3, height - 1)]
        for x in range(width):
            line[x + 1] = a * top[x] + b * upper[x] + c * centre[x] + d * lower[x] + e * bottom[x]
        line[0], line[width + 1 :] = line[1], line[width]
        a, b, c, d, e = _HALVING[width % 2]
        for x in range(width - 1):
            line[x] = a * line[x] + b * line[x + 1] + c * line[x + 2] + d * line[x + 3] + e * line[x + 4]
        for x in range(width // 2):
            result[y, x] = line[np.uint64(2 * x)]
    return result


def middle(plane: Floats, height: int, width: int) -> Floats:
    """A view of at most that much of the plane's centre."""
    top, left = max(0, (plane.shape[0] - height) // 2), max(0, (plane.shape[1] - width) // 2)
    return plane[top : top + height, left : left + width]
