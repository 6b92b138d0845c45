"""The loop that sums the layers into pixels, one cell at a time so that everything stays in the cache.

Inner loops always run over a whole CELL, even where the cell is narrower: a fixed count leaves no scalar remainder.
"""

import math

import numpy as np
from numpy.typing import NDArray

from papergrain.arrays import Floats, Pixels, kernel
from papergrain.synthesis.noise import splitmix

SOURCE = 256
CELL = 128

_F = np.float32
_U = np.uint64  # an unsigned index needs no check for wrapping, which would keep a loop from being vectorised
_SLOW = 5


@kernel()
def paint(
    fine: Floats,
    whole: bool,
    key: np.uint64,
    curve: Floats,
    mix: Floats,
    nodes: Floats,
    cycles: tuple[int, int],
    pixels: Pixels,
) -> None:
    """`fine` is the picture's own fields if `whole`. Otherwise it is the source, its first CELL columns repeated."""
    height, width, _ = pixels.shape
    across, down = -(-width // CELL), -(-height // CELL)
    fields, slow = np.zeros((3, CELL, CELL), _F), np.zeros((CELL, _SLOW, CELL), _F)
    xs, ys = np.zeros((4, CELL), _F), np.zeros((4, CELL), _F)
    corners = np.empty((4, 3), np.int64)
    for j in range(down):
        top, bottom = j * height // down, (j + 1) * height // down
        _tabulate(top, bottom, height, cycles[1], ys)
        for i in range(across):
            left, right = i * width // across, (i + 1) * width // across
            _tabulate(left, right, width, cycles[0], xs)
            if whole:
                _copy(fine, left, right, top, bottom, fields)
            else:
                fields[:] = 0
                for patch in range(4):
                    for corner in range(4):
                        dx, dy = corner & 1, corner >> 1
                        bits = np.int64(splitmix(key, ((j + dy) % down << 32) + 4 * ((i + dx) % across) + patch))
                        corners[corner, 0] = (bits - dx * (right - left)) % SOURCE
                        corners[corner, 1] = ((bits >> 8) - dy * (bottom - top)) % SOURCE
                        corners[corner, 2] = 1 - 2 * (bits >> 16 & 1)
                    field, weight = max(patch - 1, 0), math.sqrt(0.5) if patch < 2 else 1.0
                    _blend(fine[field], corners, _F(weight), xs, ys, bottom - top, fields[field])
            _stretch(nodes, left, right, top, bottom, width, height, slow)
            _sum(fields, curve, mix, slow, nodes.shape[1], xs, ys, left, right, top, bottom, pixels)


@kernel()
def _tabulate(start: int, stop: int, side: int, cycles: int, table: Floats) -> None:
    """Along one side of a cell: the weights of its two ends, whose squares sum to 1, and the laid lines' wave."""
    step = 2 * math.pi * cycles / side
    wave, turn = complex(math.cos(step * start), math.sin(step * start)), complex(math.cos(step), math.sin(step))
    for n in range(stop - start):
        share = n / (stop - start)
        table[0, n], table[1, n] = (1 - share) * math.sqrt(1 + 2 * share), share * math.sqrt(3 - 2 * share)
        table[2, n], table[3, n] = wave.real, wave.imag
        wave *= turn


@kernel()
def _copy(fine: Floats, left: int, right: int, top: int, bottom: int, fields: Floats) -> None:
    for field in range(3):
        for y in range(_U(bottom - top)):
            for x in range(_U(right - left)):
                fields[field, y, x] = fine[field, _U(top) + y, _U(left) + x]


@kernel()
def _blend(
    source: Floats, corners: NDArray[np.int64], weight: np.float32, xs: Floats, ys: Floats, rows: int, field: Floats
) -> None:
    """Add a patch of the source for each corner. The grain gets two, or a page would hold near copies of each spot."""
    xa, xb, xc, xd = _U(corners[0, 0]), _U(corners[1, 0]), _U(corners[2, 0]), _U(corners[3, 0])
    for y in range(rows):
        ya, yb = _U(corners[0, 1] + y) % _U(SOURCE), _U(corners[1, 1] + y) % _U(SOURCE)
        yc, yd = _U(corners[2, 1] + y) % _U(SOURCE), _U(corners[3, 1] + y) % _U(SOURCE)
        above, below = weight * ys[0, y], weight * ys[1, y]
        a, b = above * _F(corners[0, 2]), above * _F(corners[1, 2])
        c, d = below * _F(corners[2, 2]), below * _F(corners[3, 2])
        for x in range(_U(CELL)):
            near = a * source[ya, xa + x] + c * source[yc, xc + x]
            far = b * source[yb, xb + x] + d * source[yd, xd + x]
            field[y, x] += xs[0, x] * near + xs[1, x] * far


@kernel()
def _stretch(
    nodes: Floats, left: int, right: int, top: int, bottom: int, width: int, height: int, slow: Floats
) -> None:
    """Interpolate, from left to right, each row of nodes that the cell touches."""
    planes, rows, columns = nodes.shape
    first, last = top * rows // height, (bottom - 1) * rows // height + 1
    shares = np.empty(CELL + 16, _F)
    for x in range(right - left):
        shares[x] = (left + x) * columns % width / width
    for column in range(left * columns // width, (right - 1) * columns // width + 1):
        start = _U(max(-(-column * width // columns), left) - left)
        stop = _U(min(-(-(column + 1) * width // columns), right) - left)
        here, after = _U(column), _U((column + 1) % columns)
        for row in range(first, last + 1):
            source, target = _U(row if row < rows else 0), _U(row - first)
            for plane in range(_U(planes)):
                level = nodes[plane, source, here]
                rise = nodes[plane, source, after] - level
                n = start
                while n < stop:
                    slow[target, plane, n] = level + shares[n] * rise
                    n += _U(1)


@kernel()
def _sum(
    fields: Floats,
    curve: Floats,
    mix: Floats,
    slow: Floats,
    rows: int,
    xs: Floats,
    ys: Floats,
    left: int,
    right: int,
    top: int,
    bottom: int,
    pixels: Pixels,
) -> None:
    height, width, _ = pixels.shape
    flat = pixels.reshape(-1)
    lined = mix[3].any()
    laid, levels, packed = np.zeros(CELL, _F), np.empty((3, CELL), np.int32), np.empty(3 * CELL, np.uint8)
    c0, c1, c2, c3 = curve[0], curve[1], curve[2], curve[3]
    for y in range(bottom - top):
        row, rest = divmod((top + y) * rows, height)
        above, below = _U(row - top * rows // height), _U(row - top * rows // height + 1)
        up, down, cos, sin = _F(1 - rest / height), _F(rest / height), ys[2, y], ys[3, y]
        for x in range(CELL):
            z = fields[0, y, x]
            fields[0, y, x] = c0 + z * (c1 + z * (c2 + z * c3))
        for x in range(CELL if lined else 0):
            even = (up * slow[above, 3, x] + down * slow[below, 3, x]) * (xs[2, x] * cos - xs[3, x] * sin)
            laid[x] = even + (up * slow[above, 4, x] + down * slow[below, 4, x]) * (xs[3, x] * cos + xs[2, x] * sin)
        for channel in range(3):
            a, b, c, d = mix[0, channel], mix[1, channel], mix[2, channel], mix[3, channel]
            for x in range(CELL):
                level = up * slow[above, channel, x] + down * slow[below, channel, x] + d * laid[x] + _F(0.5)
                level += a * fields[0, y, x] + b * fields[1, y, x] + c * fields[2, y, x]
                levels[channel, x] = np.int32(min(max(level, _F(0)), _F(255)))
        for x in range(CELL):
            packed[3 * x], packed[3 * x + 1], packed[3 * x + 2] = levels[0, x], levels[1, x], levels[2, x]
        start = _U(3 * ((top + y) * width + left))
        for n in range(_U(3 * (right - left))):
            flat[start + n] = packed[n]
