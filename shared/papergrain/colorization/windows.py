"""Training windows: drawn from each image in turn, and kept in a pool of bounded size."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from papergrain.arrays import Floats, Pixels
from papergrain.colorization.network import BLOCK
from papergrain.colorization.recipe import RED_AND_BLUE, Recipe, tile

POOL = 1 << 17
SMALLEST_SIDE = 4

_RUNS, _PER_RUN = 256, 32


class Blocks(NamedTuple):
    """Windows as the network takes them. A scale of 0 marks a channel that is not predicted, or a spare place."""

    inputs: Floats
    targets: Floats
    scales: Floats


def window_type(inputs: int) -> np.dtype[np.void]:
    """One window. Those with the lowest lots stay in the pool, which makes it a fair sample of all that were drawn."""
    numbers = [("inputs", "f4", inputs), ("targets", "f4", 2), ("scales", "f4", 2)]
    return np.dtype([*numbers, ("held_back", "?"), ("cluster", "i1"), ("lot", "f8")])


def draw(pixels: Pixels, recipe: Recipe, rng: np.random.Generator) -> NDArray[np.void]:
    """Windows at random places in an image; equally many from each, so that every paper counts alike.

    One in four is held back. That goes by the place, so a window that is drawn twice is never on both sides.
    """
    green = pixels[..., 1].copy()
    height, width = green.shape
    span = min(width, BLOCK)
    tops, lefts = rng.integers(height, size=_RUNS), rng.integers(width - span + 1, size=_RUNS)
    offsets = rng.integers(span, size=(_RUNS, _PER_RUN))
    inputs = np.concatenate(
        [
            recipe.inputs(tile(green, top, left, 1))[0].T[places]
            for top, left, places in zip(tops.tolist(), lefts.tolist(), offsets, strict=True)
        ]
    )
    y, x = tops.repeat(_PER_RUN), (lefts[:, None] + offsets).ravel()
    base, scale = recipe.base.T[green[y, x]], recipe.scale.T[green[y, x]]

    windows = np.zeros(len(y), window_type(inputs.shape[1]))
    windows["inputs"], windows["scales"] = inputs, scale
    np.divide(pixels[y, x][:, RED_AND_BLUE] - base, scale, out=windows["targets"], where=scale > 0)
    windows["held_back"], windows["lot"] = (x + 2 * y) % 4 == 3, rng.random(len(y))
    return windows


def thinned(parts: list[NDArray[np.void]]) -> NDArray[np.void]:
    """At most POOL of the windows. Each hue cluster keeps an equal share, so that a rare one is not crowded out."""
    windows = np.concatenate(parts)
    clusters = [np.flatnonzero(windows["cluster"] == cluster) for cluster in np.unique(windows["cluster"])]
    kept = [members[np.argsort(windows["lot"][members])[: POOL // len(clusters)]] for members in clusters]
    return windows[np.concatenate(kept)]


def as_blocks(windows: NDArray[np.void]) -> Blocks:
    padded = np.concatenate([windows, np.zeros(-len(windows) % BLOCK, windows.dtype)]).reshape(-1, BLOCK)
    return Blocks(*(padded[name].transpose(0, 2, 1).copy() for name in Blocks._fields))
