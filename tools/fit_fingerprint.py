"""Fit the fingerprint's projection on generated surfaces alone: `python -m tools.fit_fingerprint`, about 5 minutes.

It is a linear discriminant analysis: it keeps the directions in which surfaces differ most, measured against how
views of one surface differ. Raise the fingerprint's version whenever the result changes.
"""

import numpy as np
from rich.progress import track
from scipy import linalg

from papergrain.arrays import Doubles
from papergrain.identification.fingerprint import FINE, PROJECTION, faintness, statistics

from .fingerprint_views import VIEWS, degraded, surfaces

SEEDS = range(100, 160)

# These three were chosen while watching benchmarks/identification_quality.py on the stand-in sets.
RIDGE = 5e-4
DEGRADING = np.array([[0.25], [0.8]])
"""The factors on what JPEG and dim light do to a view, beside how views differ."""
EMPHASIS = 0.1
"""The power of its separation by which each direction is weighted."""


def measured(seed: int) -> Doubles:
    """(surfaces, pictures, statistics). The pictures are the `VIEWS`, then degraded copies of the first of them."""
    random = np.random.default_rng([seed, 1])
    pictures = (views + degraded(views, random) for views in surfaces(seed))
    return np.array([[statistics(picture.astype(np.float32))[0] for picture in each] for each in pictures])


def fit(figures: Doubles) -> Doubles:
    """The projection, as `PROJECTION` holds it."""
    mean, spread = figures[:, :VIEWS].mean(axis=(0, 1)), figures[:, :VIEWS].std(axis=(0, 1))
    scaled = (figures - mean) / spread
    views, copies = np.split(np.concatenate([scaled, scaled * faintness(figures)], axis=-1), [VIEWS], axis=1)
    centres, count = views.mean(axis=1), views.shape[-1]
    within = _scatter(views - centres[:, None]) + _scatter(DEGRADING * (copies - views[:, : len(DEGRADING)]))
    separations, directions = linalg.eigh(
        np.cov(centres.T), within + RIDGE * np.eye(count), subset_by_index=(count - FINE, count - 1)
    )
    directions = (directions * separations**EMPHASIS)[:, ::-1]
    weights = directions.reshape(2, -1, FINE) / spread[:, None]
    offsets = -mean @ weights
    offsets[0] -= centres.mean(axis=0) @ directions
    return np.concatenate([weights, offsets[:, None]], axis=1)


def _scatter(departures: Doubles) -> Doubles:
    rows = departures.reshape(-1, departures.shape[-1])
    return rows.T @ rows / len(rows)


if __name__ == "__main__":
    figures = np.concatenate([measured(seed) for seed in track(SEEDS, "Generating surfaces")])
    np.save(PROJECTION, fit(figures).astype(np.float32))
