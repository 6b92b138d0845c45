"""How well papers are told apart: `python -m benchmarks.identification_quality [FOLDER...]`.

Each folder is a set, with a subfolder of images for each paper. The simulated papers are always scored last.
"""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.random import Generator
from numpy.typing import ArrayLike

import papergrain as pg
from papergrain.arrays import Pixels
from papergrain.identification import VERSIONS, Identification
from papergrain.simulation.captures import PAPERS, capture

SPLITS = 40
SIMULATED_CAPTURES = 6


def _rounded(levels: ArrayLike) -> Pixels:
    return np.rint(levels).clip(0, 255).astype(np.uint8)


def saved(grey: Pixels, quality: int) -> Pixels:
    """Through JPEG and back."""
    file = io.BytesIO()
    PIL.Image.fromarray(grey).save(file, "jpeg", quality=quality)
    return np.asarray(PIL.Image.open(file))


def unevenly_lit(grey: Pixels, _: Generator) -> Pixels:
    """A third darker on one side, and vignetted."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in grey.shape), indexing="ij", sparse=True)
    return _rounded(grey * (0.8 + 0.15 * x) * (1 - 0.15 * (x * x + y * y)))


def dusty(grey: Pixels, random: Generator) -> Pixels:
    """Black and white specks of up to 8 pixels across, one for every 5,000 pixels."""
    result, (y, x) = grey.copy(), np.ogrid[-4:5, -4:5]
    for top, left in random.integers(np.array(grey.shape) - 9, size=(grey.size // 5000, 2)):
        result[top : top + 9, left : left + 9][x * x + y * y < random.uniform(1, 4) ** 2] = random.choice([10, 250])
    return result


def recompressed(grey: Pixels, random: Generator) -> Pixels:
    """Saved on another grid of blocks at a quality of its own, which buries the traces of the first compression."""
    top, left = random.integers(8, size=2)
    return saved(grey[top:, left:], int(random.integers(70, 96)))


MISHAPS: dict[str, Callable[[Pixels, Generator], Pixels]] = {
    "As it is": lambda grey, _: grey,
    "Turned": lambda grey, random: np.rot90(grey, int(random.integers(1, 4))),
    "Exposed to 60%": lambda grey, _: _rounded(0.6 * grey),
    "Uneven light": unevenly_lit,
    "Dust": dusty,
    "JPEG 90": lambda grey, _: saved(grey, 90),
    "JPEG 75": lambda grey, _: saved(grey, 75),
}

COPIES: dict[str, Callable[[Pixels], Pixels]] = {
    "as JPEG 95": lambda grey: saved(grey, 95),
    "cropped": lambda grey: grey[20:, 20:],
}


def _outcome(found: Identification, paper: str) -> tuple[bool, bool, bool]:
    """Whether it is the right match, a wrong one, or `no_match`."""
    matched, right = found.verdict == "match", found.matches[0].paper == paper
    return matched and right, matched and not right, found.verdict == "no_match"


def verdicts(
    features: list[pg.Features], labels: list[str], method: str, copies: Sequence[pg.Features] = ()
) -> list[float]:
    """With half the papers enrolled from half their captures, the shares of `match` and `no_match`, in percent.

    For absent papers: any match, and no match. For enrolled ones: the right match, a wrong one, and no match.
    With `copies`, each capture is enrolled together with its own.
    """
    random, papers = np.random.default_rng(0), np.array(labels)
    absent: list[tuple[bool, ...]] = []
    present: list[tuple[bool, ...]] = []
    names = np.unique(papers)
    for split in range(SPLITS):
        known = random.permutation(names)[: (len(names) + split % 2) // 2]
        shuffled = [random.permutation(np.flatnonzero(papers == paper)) for paper in known]
        enrolled = {row for rows in shuffled for row in rows[: (len(rows) + 1) // 2].tolist()}
        collection = pg.Collection()
        for row in enrolled:
            for one in (features[row], *copies[row : row + 1]):
                collection.add(one, labels[row])
        for row in set(range(len(labels))) - enrolled:
            outcome = _outcome(collection.match(features[row], method=method), labels[row])
            (present if labels[row] in known else absent).append(outcome)
    return [*100 * np.mean(absent, axis=0)[1:], *100 * np.mean(present, axis=0)]


def score(greys: list[Pixels], labels: list[str]) -> Iterator[tuple[str, ArrayLike]]:
    """Named rows of figures, in percent."""
    features, papers, random = [pg.features(grey) for grey in greys], np.array(labels), np.random.default_rng(0)
    for method in VERSIONS:
        distances = pg.distances(features, method)
        yield f"{method}: P@1, MRR, MAP", pg.retrieval(distances, labels) or ()
        yield f"{method}: absent match, no_match; enrolled right, wrong, no_match", verdicts(features, labels, method)
        groups, pairs = pg.group(distances, method=method), np.triu_indices(len(labels), 1)
        joined, same = (groups[:, None] == groups)[pairs], (papers[:, None] == papers)[pairs]
        yield f"{method}: grouped pairs' precision, recall", [100 * same[joined].mean(), 100 * joined[same].mean()]
    for name, copy in COPIES.items():
        copies = [pg.features(copy(grey)) for grey in greys]
        yield f"Each also enrolled {name}: the verdicts as above", verdicts(features, labels, "fingerprint", copies)
    again = [pg.features(recompressed(grey, random)) for grey in greys]
    yield "All recompressed: P@1, MRR, MAP", pg.retrieval(pg.distances(again), labels) or ()
    collection = pg.Collection()
    for one, label in zip(features[::2], labels[::2], strict=True):
        collection.add(one, label)
    for name, mishap in MISHAPS.items():
        spoiled = [pg.features(mishap(grey, random)) for grey in greys]
        distances = pg.distances(spoiled + features)[: len(greys), len(greys) :]
        np.fill_diagonal(distances, np.inf)
        first = np.mean(papers[distances.argmin(axis=1)] == papers)
        outcomes = [_outcome(collection.match(spoiled[row]), labels[row]) for row in range(1, len(greys), 2)]
        yield f"{name}: P@1; with half enrolled right, wrong, no_match", 100 * np.r_[first, np.mean(outcomes, axis=0)]


def _sets(folders: list[Path]) -> Iterator[tuple[str, list[Pixels], list[str]]]:
    for folder in folders:
        paths = sorted(folder.glob("*/*"))
        yield folder.name, [_rounded(pg.read(path).luma()) for path in paths], [path.parent.name for path in paths]
    labels = [paper for paper in PAPERS for _ in range(SIMULATED_CAPTURES)]
    yield "simulated", [capture(p, i, width=1024, height=1024)[..., 1] for i, p in enumerate(labels)], labels


if __name__ == "__main__":
    for title, images, names in _sets([Path(argument) for argument in sys.argv[1:]]):
        print(f"\n{title}: {len(images)} captures of {len(set(names))} papers")
        for measure, figures in score(images, names):
            print(f"  {measure:<70}", *(f"{figure:5.1f}" for figure in np.ravel(figures)), flush=True)
