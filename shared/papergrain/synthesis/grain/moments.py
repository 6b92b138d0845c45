"""Moments of the bare pixels of a sample."""

from typing import NamedTuple

import numpy as np

from papergrain.arrays import Doubles, Floats, Mask, kernel


class Moments(NamedTuple):
    """Of three planes with a mean of 0: their covariance, and the third and fourth cumulants of the first."""

    covariance: Doubles
    third: float
    fourth: float

    @property
    def variance(self) -> float:
        return float(self.covariance[0, 0])


def moments(planes: Floats, bare: Mask) -> Moments:
    sums = _sums(np.ascontiguousarray(planes).reshape(3, -1), bare.ravel()) / (np.count_nonzero(bare) or 1)
    return Moments(sums[np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])], sums[6], sums[7] - 3 * sums[0] ** 2)


def steps(planes: Floats, bare: Mask) -> Doubles:
    """The covariance of the differences between bare neighbours, averaged over both directions."""
    across = moments(np.diff(planes, axis=-1), bare[..., 1:] & bare[..., :-1])
    down = moments(np.diff(planes, axis=-2), bare[..., 1:, :] & bare[..., :-1, :])
    return (across.covariance + down.covariance) / 2


@kernel()
def _sums(planes: Floats, bare: Mask) -> Doubles:
    aa = ab = ac = bb = bc = cc = third = fourth = 0.0
    for n in range(len(bare)):
        weight = np.float64(bare[n])
        a, b, c = weight * planes[0, n], weight * planes[1, n], weight * planes[2, n]
        aa, ab, ac, bb, bc, cc = aa + a * a, ab + a * b, ac + a * c, bb + b * b, bc + b * c, cc + c * c
        third, fourth = third + a * a * a, fourth + a * a * a * a
    return np.array([aa, ab, ac, bb, bc, cc, third, fourth])
