"""All pairs of a set of captures: their distances, how well these rank, and the groups they form."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Doubles
from ..errors import BadParameterError, TooLargeError
from .extraction import Features, checked_features
from .methods import METRICS, checked_method

MAX_COMPARED = 10_000
"""The most captures in a full matrix, which then takes 800 MB."""


class Scores(NamedTuple):
    """How well distances put captures of one paper first, in percent."""

    p_at_1: float
    mrr: float
    map: float


def distances(features: Sequence[Features], method: str = "fingerprint") -> Doubles:
    """The distance between each two captures: N by N, symmetric, with zeros on the diagonal."""
    method, features = checked_method(method), [checked_features(one) for one in features]
    if len(features) > MAX_COMPARED:
        raise TooLargeError(f"A full matrix holds at most {MAX_COMPARED} captures, not {len(features)}. Use a subset.")
    if method == "area-scale" and len({tuple(one.scales) for one in features}) > 1:
        raise BadParameterError("These relative areas are at different scales. Compute them all with the same.")
    return METRICS[method].matrix(np.array([one.vector(method) for one in features]))


def checked_matrix(distances: ArrayLike, labels: Sequence[object] | None = None) -> Doubles:
    """The distances as a square array, with a row for each label."""
    matrix = np.asarray(distances, np.float64)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not np.isfinite(matrix).all():
        raise BadParameterError("Distances must be a square matrix of finite numbers, as `distances` gives.")
    if labels is not None and len(labels) != len(matrix):
        raise BadParameterError(f"There are {len(labels)} labels for {len(matrix)} captures. Give one for each.")
    return matrix


def retrieval(distances: ArrayLike, labels: Sequence[Hashable | None]) -> Scores | None:
    """Precision at 1, mean reciprocal rank and mean average precision, or None if no two labels are equal.

    Each capture that shares its label is a query against all the others. A label of None is shared with nothing.
    At equal distances the wrong paper ranks first.
    """
    matrix = checked_matrix(distances, labels)
    numbers: dict[Hashable, int] = {}
    codes = np.array([i if label is None else numbers.setdefault(label, i) for i, label in enumerate(labels)])
    scores = []
    for query, row in enumerate(matrix):
        same = codes == codes[query]
        wrong = np.sort(row[~same])
        same[query] = False
        if same.any():
            found = np.arange(1, same.sum() + 1)
            ranks = found + np.searchsorted(wrong, np.sort(row[same]), side="right")
            scores.append((ranks[0] == 1, 1 / ranks[0], np.mean(found / ranks)))
    return Scores(*(100 * np.mean(scores, axis=0)).tolist()) if scores else None


def group(distances: ArrayLike, threshold: float | None = None, *, method: str = "fingerprint") -> NDArray[np.intp]:
    """A group number for each capture, from 0 in order of appearance, by average linkage.

    Groups are joined while their mean distance is at most `threshold`, whose default suits `method`.
    """
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    matrix = checked_matrix(distances)
    if threshold is None:
        threshold = METRICS[checked_method(method)].group_within
    if not threshold >= 0:
        raise BadParameterError(f"The threshold must be a distance of 0 or more, not {threshold}.")
    if len(matrix) < 2:
        return np.zeros(len(matrix), np.intp)
    tree = hierarchy.linkage(squareform(matrix, checks=False), "average")
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(c, len(numbers)) for c in hierarchy.fcluster(tree, threshold, "distance")])
