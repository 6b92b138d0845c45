"""Telling bare paper from ink, stamps and the scanner's border."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from papergrain.arrays import Pixels


def paper_mask(pixels: Pixels) -> NDArray[np.bool_]:
    """True on bare paper, (height, width)."""
    plane = pixels if pixels.ndim == 2 else pixels[..., 1]
    ink = plane < 0.75 * np.quantile(plane[::3, ::3], 0.6)
    if ink.mean() < 0.005:
        return np.ones(plane.shape, bool)
    return np.asarray(~ndimage.maximum_filter(ink, 7))
