"""Tell papers apart by their surface: by area-scale analysis as published, and by a stronger fingerprint."""

import numpy as np

from .area_scale import SCALES, relative_areas
from .checks import Checks
from .collection import Collection, Identification, Match
from .comparison import MAX_COMPARED, Scores, distances, group, retrieval
from .extraction import MAX_ZOOM, ROW_BYTES, Features, features
from .methods import VERSIONS, Method
from .pictures import affinity_picture, curves_picture
from .verdicts import Grounds, Verdict

__all__ = [
    "MAX_COMPARED",
    "MAX_ZOOM",
    "ROW_BYTES",
    "SCALES",
    "VERSIONS",
    "Checks",
    "Collection",
    "Features",
    "Grounds",
    "Identification",
    "Match",
    "Method",
    "Scores",
    "Verdict",
    "affinity_picture",
    "curves_picture",
    "distances",
    "features",
    "group",
    "relative_areas",
    "retrieval",
    "warm_up",
]


def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    sample = features(np.random.default_rng(0).integers(256, size=(96, 96), dtype=np.uint8))
    collection = Collection()
    collection.extend(2 * sample.to_bytes(), ["noise", "noise"])
    for method in VERSIONS:
        collection.match(sample, method=method)
        distances([features(np.zeros((96, 96), np.uint8), scales=[1])] * 2, method)
