"""The speed of area-scale analysis, the fingerprint and the search, each beside its peer."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from skimage.feature import local_binary_pattern

import papergrain as pg
from papergrain.arrays import Doubles, Pixels
from papergrain.identification import SCALES, warm_up
from papergrain.identification.area_scale import chi_squared
from papergrain.identification.extraction import ROW
from papergrain.identification.fingerprint import FINE, UNIT, fingerprint
from papergrain.simulation.captures import capture

from .timing import Row, best, show

CAPTURES_A_PAPER = 4


def plain_relative_areas(heights: Doubles, scales: tuple[int, ...] = SCALES) -> Doubles:
    """The paper's Eq. 1, transcribed into NumPy in double precision."""

    def phase(grid: Doubles, s: int) -> float:
        a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:]
        triangles = np.sqrt((a - b) ** 2 + (a - c) ** 2 + s**2) + np.sqrt((d - b) ** 2 + (d - c) ** 2 + s**2)
        return float(s / 2 * triangles.sum() / (a.size * s**2))

    return np.array([np.mean([phase(heights[p::s, p::s], s) for p in range(s)]) for s in scales])


def binary_patterns(grey: Pixels) -> list[object]:
    """Histograms of scikit-image's 8-point patterns at radii 1, 2 and 4."""
    return [np.bincount(local_binary_pattern(grey, 8, r, "uniform").astype(np.uint8).ravel()) for r in (1, 2, 4)]


def random_rows(like: pg.Features, count: int) -> bytes:
    """Stored rows with random vectors, in clusters of `CAPTURES_A_PAPER`."""
    random, rows = np.random.default_rng(0), np.frombuffer(like.to_bytes(), ROW).repeat(count)
    rows["area-scale"] *= random.uniform(1, 2, (count, len(SCALES)))
    for part in np.split(rows["fingerprint"], [FINE], axis=1):
        vectors = random.random((count // CAPTURES_A_PAPER, part.shape[1]), np.float32).repeat(CAPTURES_A_PAPER, 0)
        vectors += 0.3 * random.random(part.shape, np.float32) - 0.65
        part[:] = vectors * (UNIT / np.linalg.norm(vectors, axis=1, keepdims=True))
    return rows.tobytes()


def rows() -> Iterator[Row]:
    warm_up()
    whole = capture("fibre-medium")
    for side in (200, 1024):
        grey = whole[:side, :side, 1].copy()
        single, double, large = grey.astype(np.float32), grey.astype(np.float64), side == 1024
        ours, plain = best(partial(pg.relative_areas, single), 21), best(partial(plain_relative_areas, double))
        yield Row(f"Relative areas, {side} by {side}", ours, "NumPy transcription", plain, "15 times" * large)
        ours, patterns = best(partial(fingerprint, single), 21), best(partial(binary_patterns, grey), 3)
        yield Row(f"Fingerprint, {side} by {side}", ours, "scikit-image's patterns", patterns, "15 times" * large)
    for method in ("area-scale", "fingerprint"):
        yield Row(f"Features of 2080 by 1536 sRGB, {method}", best(partial(pg.features, whole, method=method)))
    for count in (100_000, 1_000_000):
        yield from _search(pg.features(whole), count)


def _search(query: pg.Features, count: int) -> Iterator[Row]:
    from sklearn.metrics.pairwise import additive_chi2_kernel

    stored, papers = random_rows(query, count), [f"paper {i // CAPTURES_A_PAPER}" for i in range(count)]
    query, usual = replace(query, relative_areas=1.5 * query.relative_areas), count == 100_000
    yield Row(f"Load {count:,} captures", best(lambda: pg.Collection().extend(stored, papers), 1))
    collection = pg.Collection()
    collection.extend(stored, papers)
    yield Row(f"Match among {count:,}", best(lambda: collection.match(query)), target="10 ms" * usual)
    half = np.arange(count) // CAPTURES_A_PAPER % 2 == 0
    yield Row(f"Match among {count:,}, filtered", best(lambda: collection.match(query, among=half)))

    areas, wanted = np.frombuffer(stored, ROW)["area-scale"].copy(), query.vector("area-scale")
    peer = "scikit-learn's additive_chi2_kernel", best(lambda: additive_chi2_kernel(wanted[None], areas))
    ours = best(partial(chi_squared, wanted, areas.T.copy(), count))
    yield Row(f"Chi-squared distances to {count:,}", ours, *peer)
    ours = best(lambda: collection.match(query, method="area-scale"))
    yield Row(f"The same with ranking and verdict, {count:,}", ours, *peer, "4 times" * (not usual))
    yield Row(
        f"Enrol one more and match, {count:,}", best(lambda: (collection.add(query, ""), collection.match(query)))
    )


if __name__ == "__main__":
    show(rows())
