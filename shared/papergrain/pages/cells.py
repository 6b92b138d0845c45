"""A page as a grid of cells, and which of them are paper."""

import numpy as np
from scipy import ndimage

from papergrain.arrays import Floats, Mask, Pixels
from papergrain.pages.filters import LUMA, luma

CELL = 32
"""The side, in pixels, of the squares in which paper is found and the grain's strength is stored."""

_LEAST_PAPER = 0.15  # of the page
_DARK = 100  # luma


def cells(height: int, width: int) -> tuple[int, int]:
    """How many rows and columns of cells cover a page."""
    return -(-height // CELL), -(-width // CELL)


def cell_sums(plane: Floats) -> Floats:
    """The sum over each cell. Those on the right and lower edges may be partial."""
    down = np.stack([plane[top : top + CELL].sum(0) for top in range(0, len(plane), CELL)])
    return np.add.reduceat(down, np.arange(0, plane.shape[1], CELL), 1)


def spread(marked: Mask, rows: slice, width: int) -> Mask:
    """A mask of cells as a mask of the pixels in some rows."""
    return np.repeat(marked[np.arange(rows.start, rows.stop) // CELL], CELL, 1)[:, :width]


def paper_cells(pixels: Pixels) -> Mask:
    """True for each cell of paper, written on or not, and false in and around borders and pictures."""
    grounds = _grounds(pixels)
    light = grounds @ LUMA
    # The middle counts most and the dark least, so that no black border is taken for the paper.
    votes = np.outer(*(np.hanning(side + 2)[1:-1] + 0.05 for side in light.shape)) * np.minimum(light, _DARK) ** 2
    paper = _like(grounds, _commonest(grounds, votes))
    # A second light tone that covers much of the page evenly is a mount, a slip or a facing page.
    rest = ~paper & (light > _DARK)
    tone = _commonest(grounds, rest.astype(float))
    if np.mean(rest & (np.abs(grounds - tone).max(-1) < 12)) >= _LEAST_PAPER:
        paper |= _like(grounds, tone)
    paper = ~_whole_pictures(~paper, light < _DARK)
    return np.asarray(paper & (paper.mean() >= _LEAST_PAPER))


def _grounds(pixels: Pixels) -> Floats:
    """The colour behind the writing in each cell: the mean of its lighter pixels."""
    down, across = (np.minimum(np.arange(0, -(-side // CELL) * CELL, 4), side - 1) for side in pixels.shape[:2])
    grounds = []
    for rows in down.reshape(-1, 8):
        samples = pixels[rows][:, across].reshape(8, -1, 8, 3).swapaxes(0, 1).reshape(-1, 64, 3)
        lighter = np.argsort(luma(samples), axis=1, kind="stable")[:, 40:60, None]
        grounds.append(np.take_along_axis(samples, lighter, 1).mean(1, np.float32))
    return np.stack(grounds)


def _commonest(grounds: Floats, votes: np.ndarray) -> Floats:
    counts, _ = np.histogramdd(grounds.reshape(-1, 3), 32, [(0, 256)] * 3, weights=votes.ravel())
    peak = ndimage.gaussian_filter(counts, 1, mode="constant").argmax()
    return np.asarray(8 * np.array(np.unravel_index(peak, counts.shape)) + 4, np.float32)


def _like(grounds: Floats, tone: Floats) -> Mask:
    """Cells near a tone. Browned margins and shadows stray further, but by degrees; a picture begins with a step."""
    shade = grounds @ LUMA / (tone @ LUMA)
    tint = np.linalg.norm(grounds - shade[..., None] * tone, axis=-1)
    near = (shade > 0.75) & (shade < 1.25) & (tint < 25)
    gradual = (ndimage.morphological_gradient(grounds, (3, 3, 1)).max(-1) < 20) & (shade > 0.6) & (tint < 60)
    return np.asarray(ndimage.binary_propagation(near, mask=near | gradual))


def _whole_pictures(other: Mask, dark: Mask) -> Mask:
    """Drop blots and bold letters, take in the paper-coloured parts of pictures, and add a cell's margin."""
    solid = ndimage.grey_opening(other, 2)
    # What is light and nowhere broad is a stamp, or the seam between two papers.
    cores = solid & dark | ndimage.grey_opening(other, 4)
    other = ndimage.binary_propagation(cores, mask=ndimage.grey_closing(np.pad(solid, 4), 5)[4:-4, 4:-4])
    labels, _ = ndimage.label(other)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        # What half fills its box is taken for a rectangular picture, unless it may be a border around the paper.
        if np.mean(labels[box] == label) > 0.5 and other[box].size < other.size / 2:
            other[box] = True
    return np.asarray(ndimage.grey_dilation(other, 3))
