"""A page's content: the page with its paper's grain smoothed away.

No pixel is ever classed as ink or paper. Smoothing fades out wherever anything stands out from the grain, in any
channel, and where the page is not paper at all.
"""

import numpy as np
from scipy import ndimage

from papergrain.arrays import Mask, Pixels
from papergrain.pages.cells import CELL, cells, paper_cells, spread
from papergrain.pages.filters import LUMA, blur, strips
from papergrain.pages.panels import GRAINY

_FINE, _COARSE, _POOL = 1.3, 4.0, 2.0  # sigmas: a pencil stroke lies between the first two
_UNIT = 16  # activity is kept in a byte, in sixteenths of a level
# The limits of what is taken for grain, in levels of activity. A stroke 15 levels deep has about 5, and small
# writing half of that: on two rough papers it kept 30% of its contrast at a limit of 1.8, and 60% at 1.1.
# Still rougher paper hides such writing, and the lower limit would keep its grain, in over twice the bytes.
_ROUGHNESS, _TAKEN_FOR_GRAIN = (0.4, 1.1, 1.8, 2.4), (0.4, 1.1, 1.1, 1.8)
_KEPT_FROM, _KEPT_WHOLLY = 1.5, 2.3  # times the grain's activity
_LEAST_PICTURE = 9  # cells inside its rim; what is smaller is a blot or a hole
_FAINT = 7  # levels of activity
_LIFT = 0.007  # for each step of quality; at 0.009 a red stroke gained a fifth, and at 0.006 small writing lost a third
_PALE = 12  # levels of colour; quantization takes no more from a vivid mark than from a pale one


class Sheet:
    """The paper of a page in sRGB.

    `paper` is true for each cell of paper, written on or not. `activity` is the local root mean square of a band-pass
    of the three channels, and `grain` is its level on bare paper. `pictures` is the share of the page that has
    detail and lies well away from the paper. The page is `illustrated` if that is much, or paper surrounds a picture.
    """

    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels
        self.paper = paper_cells(pixels)
        self.activity = _activity(pixels)
        samples = self.activity[::CELL, ::CELL]
        # The lower quartile is bare paper even on a densely written page; 1.25 takes it to that paper's median.
        textured = samples[self.paper & (samples > 0)]
        level = 1.25 * np.quantile(textured, 0.25) / _UNIT if textured.size else 0
        self.grain = float(np.interp(level, _ROUGHNESS, _TAKEN_FOR_GRAIN)) * _UNIT
        far = ndimage.binary_erosion(~self.paper, iterations=2, border_value=1)
        self.pictures = float(np.mean(far & (samples > _KEPT_WHOLLY * self.grain)))
        inset = np.count_nonzero(far & ndimage.binary_fill_holes(self.paper))
        self.illustrated = self.pictures > 0.02 or inset >= _LEAST_PICTURE

    def textured(self) -> Mask:
        """True for each pixel of paper that is not perfectly flat, as padding and burnt-out white are."""
        height, width = self.activity.shape
        return spread(self.paper, slice(0, height), width) & (self.activity > 0)

    def quiet(self, rows: slice) -> Mask:
        """True where nothing stands out from the grain."""
        return self.activity[rows] < _KEPT_WHOLLY * self.grain

    def content(self, quality: int) -> Pixels:
        """The page as the codec should get it at this quality."""
        if quality >= GRAINY:
            return self.pixels
        return self._smoothed(self.pixels, self.activity, self.paper, quality)

    def content_of(self, patch: Pixels, quality: int) -> Pixels:
        """What `content` would make of a patch of this paper."""
        return self._smoothed(patch, _activity(patch), np.ones(cells(*patch.shape[:2]), bool), quality)

    def _smoothed(self, pixels: Pixels, activity: Pixels, paper: Mask, quality: int) -> Pixels:
        """Grain moves all the way towards the blurred page, and ink stays.

        Faint marks, and the colour of all marks, move away by about what quantization will take from them.
        """
        levels, lift = np.arange(256), _LIFT * (GRAINY - quality)
        kept = np.interp(levels / self.grain, (_KEPT_FROM, _KEPT_WHOLLY), (0, 1))
        faint = np.interp(levels / _UNIT, (_FAINT, 2 * _FAINT), (1, 0))
        shares, tints = (table.astype(np.float32) for table in (1 - kept * (1 + lift * faint), kept * lift))
        result = np.empty(pixels.shape, np.uint8)
        for own, padded, rows in strips(len(pixels), 16):
            # Off the paper, marks are lifted but nothing is smoothed.
            share = np.minimum(shares.take(activity[own]), spread(paper, own, pixels.shape[1]))
            planes = np.moveaxis(pixels[padded], -1, 0).astype(np.float32, order="C")
            details = np.stack([plane[rows] - blur(plane, _COARSE, rows) for plane in planes])
            colours = np.clip(details - np.tensordot(LUMA, details, 1), -_PALE, _PALE)
            moved = planes[:, rows] - share * details + tints.take(activity[own]) * colours
            np.moveaxis(result[own], -1, 0)[:] = np.clip(moved + 0.5, 0, 255)
        return result


def _activity(pixels: Pixels) -> Pixels:
    activity = np.empty(pixels.shape[:2], np.uint8)
    for own, padded, rows in strips(len(pixels), 24):
        energy = np.zeros(pixels[padded].shape[:2], np.float32)
        for channel in range(3):
            plane = pixels[padded, :, channel].astype(np.float32)
            energy += np.square(blur(plane, _FINE) - blur(plane, _COARSE))
        activity[own] = np.minimum(np.sqrt(blur(energy, _POOL, rows) * (_UNIT**2 / 3)), 255)
    return activity
