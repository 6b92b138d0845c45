"""The fingerprint: statistics of differences between pixels, octave by octave."""

import numpy as np

from ..arrays import Floats

LENGTH = 16
MIN_SIDE = 64


def fingerprint(grey: Floats) -> Floats:
    """A vector of `LENGTH` numbers."""
    level, figures = np.log(grey + 1), []
    for _ in range(4):
        for order in (1, 2):
            steps = [np.abs(np.diff(level, order, axis)) for axis in (0, 1)]
            mean = np.mean([step.mean() for step in steps]) + 1e-5
            figures += [np.log(mean), 3 * np.log(np.mean([np.sqrt(step).mean() for step in steps]) ** 2 / mean + 1e-5)]
        level = level[: len(level) // 2 * 2, : level.shape[1] // 2 * 2]
        level = (level[::2, ::2] + level[1::2, ::2] + level[::2, 1::2] + level[1::2, 1::2]) / 4
    return np.array(figures, np.float32)


def separation(query: Floats, references: Floats, count: int) -> Floats:
    """Distances to the first `count` columns."""
    result: Floats = np.linalg.norm(references[:, :count] - query[:, None], axis=0)
    return result
