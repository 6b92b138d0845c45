"""Finding the specks and fibres in a sample."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from papergrain.arrays import Doubles
from papergrain.synthesis.grain.sample import Sample
from papergrain.synthesis.layout import Values
from papergrain.synthesis.mask import IN_ONE_BLOCK

_EDGE, _PEAK = 2.3, 4.2  # in deviations of the grain; grain alone passes the second once in 70,000 pixels
_FIBRE_LENGTH, _FIBRE_SLIMNESS = 10, 2.6
_NAMES = ("speck_cover", "speck_depth", "speck_width", "fibre_cover", "fibre_depth", "fibre_length", "fibre_width")


def find_marks(paper: Sample) -> Values:
    """Dark spots that the grain cannot account for. The long and slim ones are fibres."""
    values = {name: np.zeros(1) for name in _NAMES} | {"mark_tint": np.zeros(2)}
    dark = -ndimage.gaussian_filter(paper.fine[0], (0, 0.7, 0.7), truncate=3)
    deviation = max(1.4826 * float(np.median(np.abs(dark[paper.bare][:: len(dark) | 1]))), 0.3)
    labels, count = ndimage.label((dark > _EDGE * deviation) & paper.bare, IN_ONE_BLOCK)
    where = np.unravel_index(np.flatnonzero(labels > 0), labels.shape)
    label, (_, y, x), depth = labels[where] - 1, where, dark[where]

    def sums(weights: ArrayLike | None = None) -> Doubles:
        return np.bincount(label, weights, count).astype(float)

    marked = sums(depth > _PEAK * deviation) > 0
    if marked.any():
        area = sums()
        x, y = x - (sums(x) / area)[label], y - (sums(y) / area)[label]
        xx, yy, xy = sums(x * x) / area, sums(y * y) / area, sums(x * y) / area
        length = 4 * np.sqrt((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy) + 1 / 12)
        width = 4 * area / (np.pi * length)
        fibre = (length > _FIBRE_LENGTH) & (length > _FIBRE_SLIMNESS * width)
        planes = np.array([plane[where] for plane in paper.fine], float)
        energy = sums(planes[0] ** 2)
        values["mark_tint"] = planes[1:] @ (planes[0] * marked[label]) / energy[marked].sum()
        for kind, chosen in (("speck", marked & ~fibre), ("fibre", marked & fibre)):
            if chosen.any():
                # The threshold cuts off a mark's faint rim, which is about a third of its area.
                values[f"{kind}_cover"][0] = 1.5 * area[chosen].sum() / paper.bare.sum()
                values[f"{kind}_depth"][0] = 1.3 * np.sqrt(energy[chosen].sum() / area[chosen].sum())
                if kind == "speck":
                    values["speck_width"][0] = 1.3 * np.sqrt(np.median(area[chosen]))
                else:
                    values["fibre_length"][0] = 1.3 * np.mean(length[chosen])
                    values["fibre_width"][0] = 0.9 * np.median(width[chosen])
    return values
