"""Where a page is paper, and the page with that paper's grain smoothed away.

No pixel is ever classed as ink or paper. Smoothing fades out wherever anything stands out from the grain, in any
channel, and where the page is not paper at all.
"""

import numpy as np
from scipy import ndimage

from papergrain.arrays import Floats, Pixels
from papergrain.pages.filters import LUMA, Mask, blur, luma, strips
from papergrain.pages.panels import GRAINY

CELL = 32
"""The side, in pixels, of the squares in which paper is found and the grain's strength is stored."""

_FINE, _COARSE, _POOL = 1.3, 4.0, 2.0  # sigmas: a pencil stroke lies between the first two
_UNIT = 16  # activity is kept in a byte, in sixteenths of a level
# The limits of what is taken for grain, in levels of activity. A stroke 15 levels deep has about 5.
_LEAST_GRAIN, _MOST_GRAIN = 0.4, 1.8
_KEPT_FROM, _KEPT_WHOLLY = 1.5, 2.3  # times the grain's activity
_FAINT = 7  # levels of activity
_LIFT = 0.009  # for each step of quality; on eight pages it brought a faint note from 74% of its contrast to 87%
_LEAST_PAPER = 0.15  # of the page


class Sheet:
    """The paper of a page in sRGB.

    `paper` is true for each cell of paper, written on or not. `activity` is the local root mean square of a band-pass
    of the three channels, and `grain` is its level on bare paper. `pictures` is the share of the page that has
    detail and lies well away from the paper.
    """

    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels
        self.paper = _paper_cells(pixels)
        self.activity = _activity(pixels)
        samples = self.activity[::CELL, ::CELL]
        # The lower quartile is bare paper even on a densely written page; 1.25 takes it to that paper's median.
        level = 1.25 * np.quantile(samples[self.paper], 0.25) / _UNIT if self.paper.any() else 0
        self.grain = float(np.clip(level, _LEAST_GRAIN, _MOST_GRAIN)) * _UNIT
        far = ndimage.binary_erosion(~self.paper, iterations=2, border_value=1)
        self.pictures = float(np.mean(far & (samples > _KEPT_WHOLLY * self.grain)))

    def on_paper(self, rows: slice) -> Mask:
        """`paper` for each pixel of these rows."""
        return _spread(self.paper, rows, self.pixels.shape[1])

    def quiet(self, rows: slice) -> Mask:
        """True where nothing stands out from the grain."""
        return self.activity[rows] < _KEPT_WHOLLY * self.grain

    def content(self, quality: int) -> Pixels:
        """The page as the codec should get it at this quality."""
        if quality >= GRAINY:
            return self.pixels
        return _smoothed(self.pixels, self.activity, self.paper, self._shares(quality))

    def content_of(self, patch: Pixels, quality: int) -> Pixels:
        """What `content` would make of a patch of this paper."""
        return _smoothed(patch, _activity(patch), np.ones(cells(*patch.shape[:2]), bool), self._shares(quality))

    def _shares(self, quality: int) -> Floats:
        """For each activity, how far a pixel moves towards the blurred page.

        Grain goes all the way and ink stays. Faint marks move away, by about what quantization will take from them.
        """
        activity = np.arange(256)
        kept = np.interp(activity / self.grain, (_KEPT_FROM, _KEPT_WHOLLY), (0, 1))
        lift = np.interp(activity / _UNIT, (_FAINT, 2 * _FAINT), (_LIFT * (GRAINY - quality), 0))
        return np.asarray(1 - kept * (1 + lift), np.float32)


def cells(height: int, width: int) -> tuple[int, int]:
    """How many rows and columns of cells cover a page."""
    return -(-height // CELL), -(-width // CELL)


def cell_sums(plane: Floats) -> Floats:
    """The sum over each cell. Those on the right and lower edges may be partial."""
    down = np.stack([plane[top : top + CELL].sum(0) for top in range(0, len(plane), CELL)])
    return np.add.reduceat(down, np.arange(0, plane.shape[1], CELL), 1)


def _spread(paper: Mask, rows: slice, width: int) -> Mask:
    return paper[np.arange(rows.start, rows.stop) // CELL].repeat(CELL, 1)[:, :width]


def _activity(pixels: Pixels) -> Pixels:
    activity = np.empty(pixels.shape[:2], np.uint8)
    for own, padded, rows in strips(len(pixels), 24):
        energy = np.zeros(pixels[padded].shape[:2], np.float32)
        for channel in range(3):
            plane = pixels[padded, :, channel].astype(np.float32)
            energy += np.square(blur(plane, _FINE) - blur(plane, _COARSE))
        activity[own] = np.minimum(np.sqrt(blur(energy, _POOL, rows) * (_UNIT**2 / 3)), 255)
    return activity


def _smoothed(pixels: Pixels, activity: Pixels, paper: Mask, shares: Floats) -> Pixels:
    result = np.empty(pixels.shape, np.uint8)
    for own, padded, rows in strips(len(pixels), 16):
        # Off the paper, marks are lifted but nothing is smoothed.
        share = np.minimum(shares.take(activity[own]), _spread(paper, own, pixels.shape[1]))
        for channel in range(3):
            plane = pixels[padded, :, channel].astype(np.float32)
            sharp = plane[rows]
            result[own, :, channel] = np.clip(sharp + share * (blur(plane, _COARSE, rows) - sharp) + 0.5, 0, 255)
    return result


def _grounds(pixels: Pixels) -> Floats:
    """The colour behind the writing in each cell: the mean of its lighter pixels."""
    down, across = (np.minimum(np.arange(0, -(-side // CELL) * CELL, 4), side - 1) for side in pixels.shape[:2])
    grounds = []
    for rows in down.reshape(-1, 8):
        samples = pixels[rows][:, across].reshape(8, -1, 8, 3).swapaxes(0, 1).reshape(-1, 64, 3)
        lighter = np.argsort(luma(samples), axis=1, kind="stable")[:, 40:60, None]
        grounds.append(np.take_along_axis(samples, lighter, 1).mean(1, np.float32))
    return np.stack(grounds)


def _paper_cells(pixels: Pixels) -> Mask:
    """Cells whose ground is near the page's commonest, less those in and around borders and pictures."""
    grounds = _grounds(pixels)
    light = grounds @ LUMA
    # The middle counts most and the dark least, so that no scanner bed or black border is taken for the paper.
    votes = np.outer(*(np.hanning(side + 2)[1:-1] + 0.05 for side in light.shape)) * np.minimum(light, 100) ** 2
    counts, _ = np.histogramdd(grounds.reshape(-1, 3), 32, [(0, 256)] * 3, weights=votes.ravel())
    peak = ndimage.gaussian_filter(counts, 1, mode="constant").argmax()
    tone = (8 * np.array(np.unravel_index(peak, counts.shape)) + 4).astype(np.float32)
    shade = light / (tone @ LUMA)
    tint = np.linalg.norm(grounds - shade[..., None] * tone, axis=-1)
    alike = (shade > 0.75) & (shade < 1.25) & (tint < 30)
    # Browned margins and shadows stray further, but by degrees. A picture begins with a step.
    gradual = ndimage.morphological_gradient(grounds, (3, 3, 1)).max(-1) < 20
    kindred = gradual & (shade > 0.6) & (tint < 60)
    other = ~ndimage.binary_propagation(alike, mask=alike | kindred)
    # Drop blots and bold letters; join what is left across a picture's paper-coloured parts; keep a cell's distance.
    other = ndimage.grey_closing(np.pad(ndimage.grey_opening(other, 2), 4), 5)
    other = ndimage.grey_dilation(other, 3)[4:-4, 4:-4]
    return np.asarray(~other & (1 - other.mean() >= _LEAST_PAPER))
