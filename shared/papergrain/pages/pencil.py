"""A trial of how much of a faint pencil note would survive on a page's own paper.

A note is too small a part of a page to move any measure of the whole, so the packer writes one and looks.
"""

import numpy as np
from scipy import ndimage

from papergrain.arrays import Mask, Pixels
from papergrain.pages import panels
from papergrain.pages.cells import CELL
from papergrain.pages.filters import blur, luma
from papergrain.pages.sheet import Sheet

_HEIGHT, _WIDTH = 128, 256
_DEPTH = 15  # levels
_HALF_WIDTH = 1.9  # pixels


def scribble(height: int, width: int) -> Mask:
    """A row of loops, like joined-up writing, across the middle of a patch."""
    turn = np.linspace(0, width / 5.5, 16 * width)
    x, y = 5.5 * turn + 9 * np.cos(turn), height / 2 + (18 + 8 * np.sin(turn / 2.7)) * np.sin(turn)
    clear = np.ones((height, width), bool)
    clear[y.astype(int).clip(0, height - 1), x.astype(int).clip(0, width - 1)] = False
    return np.asarray(ndimage.distance_transform_edt(clear) < _HALF_WIDTH)


def written(paper: Pixels, stroke: Mask) -> Pixels:
    """The paper, 15 levels darker under the stroke."""
    return np.where(stroke[..., None], paper - np.minimum(paper, _DEPTH), paper)


def contrast(pixels: Pixels, stroke: Mask) -> float:
    """How much darker the stroke is than the paper 3 to 7 pixels from it, in luma."""
    distance, grey = ndimage.distance_transform_edt(~stroke), luma(pixels)
    return float(grey[(distance >= 3) & (distance <= 7)].mean() - grey[stroke].mean())


def barest(sheet: Sheet) -> tuple[slice, slice] | None:
    """The rows and columns of the calmest patch of paper, if the page has room for one."""
    activity = blur(np.where(sheet.paper, sheet.activity[::CELL, ::CELL], 255).astype(np.float32), 2)
    down, across = _HEIGHT // CELL // 2, _WIDTH // CELL // 2
    centres = activity[down:-down, across:-across]
    if not centres.size or not sheet.paper.any():
        return None
    top, left = (CELL * int(index) for index in np.unravel_index(centres.argmin(), centres.shape))
    return slice(top, top + _HEIGHT), slice(left, left + _WIDTH)


def sufficient_quality(sheet: Sheet, qualities: range, share: float) -> int:
    """The first of the qualities at which a faint note keeps this share of its contrast, or else the last."""
    if (place := barest(sheet)) is None:
        return qualities[0]
    stroke = scribble(_HEIGHT, _WIDTH)
    noted = written(sheet.pixels[place], stroke)
    wanted = share * contrast(noted, stroke)
    for quality in qualities:
        image = panels.encode(sheet.content_of(noted, quality), quality)
        if contrast(panels.decode(image, _WIDTH, _HEIGHT), stroke) >= wanted:
            break
    return quality
