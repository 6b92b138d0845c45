"""Fit the fingerprint's projection on generated surfaces alone: `python -m tools.fit_fingerprint`.

It is a linear discriminant analysis: it keeps the directions in which surfaces differ most, measured against how
views of one surface differ. Raise the fingerprint's version whenever the result changes.
"""

import numpy as np
from rich.progress import track
from scipy import linalg

from papergrain.arrays import Doubles
from papergrain.identification.fingerprint import FINE, PROJECTION, statistics

from .fingerprint_views import surfaces

SEEDS = range(100, 160)
RIDGE = 5e-4
TEMPER = 0.5
"""How far surfaces with very unlike views are discounted. At 0 they would drown the faint papers."""
EMPHASIS = 0.15
"""The power of its separation by which each direction is weighted."""


def measured(seed: int) -> Doubles:
    """(surfaces, views, statistics)."""
    return np.array([[statistics(view.astype(np.float32))[0] for view in views] for views in surfaces(seed)])


def fit(figures: Doubles) -> Doubles:
    """The projection, with the offset as its last row."""
    count = figures.shape[-1]
    mean, spread = figures.mean(axis=(0, 1)), figures.std(axis=(0, 1))
    scaled = (figures - mean) / spread
    centres = scaled.mean(axis=1)
    departures = (scaled - centres[:, None]).reshape(-1, count)
    weights = np.ones(len(departures))
    for _ in range(4):
        within = (departures.T * weights) @ departures / weights.sum() + RIDGE * np.eye(count)
        weights = np.sum(departures @ np.linalg.inv(within) * departures, axis=1) ** -TEMPER
    separations, directions = linalg.eigh(np.cov(centres.T), within, subset_by_index=(count - FINE, count - 1))
    projection = (directions * separations**EMPHASIS)[:, ::-1] / spread[:, None]
    return np.vstack([projection, -mean @ projection])


if __name__ == "__main__":
    figures = np.concatenate([measured(seed) for seed in track(SEEDS, "Generating surfaces")])
    np.save(PROJECTION, fit(figures).astype(np.float32))
