"""The green-scale image: taking it from a scan, and fitting it to another paper."""

import numpy as np

from papergrain.arrays import Pixels
from papergrain.colorization.recipe import LEVELS
from papergrain.reading import Image, Region, as_scan
from papergrain.synthesis import Explanation, describe, explain

_STRIP_PIXELS = 1 << 22
_COUNTED_PIXELS = 1 << 18


def split(image: Image, method: str = "grain") -> tuple[Pixels, bytes]:
    """All that `colorize` needs: the green plane, (height, width), and the paper's 40-byte descriptor."""
    scan = as_scan(image)
    descriptor = describe(scan, method)
    return green_plane(scan), descriptor


def green_plane(image: Image) -> Pixels:
    """The green of any image in an array of its own, so grey and green-tinted pictures give the same."""
    scan = as_scan(image)
    if isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim == 2:
        return image.copy()
    plane = np.empty((scan.height, scan.width), np.uint8)
    step = max(_STRIP_PIXELS // scan.width, 1)
    for top in range(0, scan.height, step):
        plane[top : top + step] = scan.srgb(Region(0, top, scan.width, min(step, scan.height - top)))[..., 1]
    return plane


def levelled(green: Pixels, paper: Explanation) -> Pixels:
    """A green plane whose bare paper is as light as the described one. That paper's own plane is returned as it is.

    Another's is multiplied by one gain, as a change of the paper's reflectance would do, so black ink stays black.
    """
    same_size = green.shape == (paper.height, paper.width)
    deviation = float(np.sqrt(paper.covariance[1][1]))
    tolerance = 0.5 + (0.25 * deviation if same_size else 0)
    if same_size and any(abs(level - paper.mean[1]) <= tolerance for level in _quick_levels(green, paper, deviation)):
        return green
    level = explain(describe(green)).mean[1]
    if abs(level - paper.mean[1]) <= tolerance or level < 1:
        return green
    table: Pixels = np.rint(LEVELS * paper.mean[1] / level).clip(0, 255).astype(np.uint8)
    return table[green]


def _quick_levels(green: Pixels, paper: Explanation, deviation: float) -> list[float]:
    """What the descriptor's level would be if this were its own plane, without the cost of finding the ink."""
    if paper.method == "classic":
        return [float(green.mean())]
    step = int(np.sqrt(green.size / _COUNTED_PIXELS)) | 1
    sample = green[::step, ::step]
    near = sample[np.abs(sample - np.float32(paper.mean[1])) <= 3 * deviation + 1]
    return [float(near.mean())] if near.size > sample.size / 4 else []
