"""Reference captures in memory, and the exact search among them."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, kernel
from ..errors import BadParameterError
from .area_scale import SCALES
from .extraction import Features, checked_features, parse_rows
from .fingerprint import FINE, LENGTH
from .methods import METRICS, Method, checked_method
from .verdicts import Grounds, Neighbourhood, Verdict, judge

# A verdict rests on so many papers around the query, and on so many captures of each, whatever the library's size.
_PAPERS_AROUND = 16
_CAPTURES_EACH = 10


class Match(NamedTuple):
    """A paper, and its nearest capture."""

    paper: str
    distance: float
    row: int


@dataclass(frozen=True)
class Identification:
    """The nearest papers, nearest first, and whether the first is the query's."""

    matches: list[Match]
    verdict: Verdict
    grounds: Grounds


class Collection:
    """Captures of known papers. Nothing is derived from them ahead of a search, so adding one costs next to nothing.

    Results depend on the captures alone, never on the order in which they came.
    """

    def __init__(self) -> None:
        self._names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._members: list[array[int]] = []
        self._sizes, self._papers = array("i"), array("i")
        # These have room to spare. The areas of one scale lie side by side, as `chi_squared` wants them.
        self._vectors: dict[Method, NDArray[Any]] = {
            "area-scale": np.empty((0, len(SCALES)), np.float32, "F"),
            "fingerprint": np.empty((0, LENGTH), np.int16),
        }
        self._sides = array("H")

    def __len__(self) -> int:
        return len(self._papers)

    def add(self, features: Features, paper: str) -> None:
        """Append one capture."""
        self.extend(checked_features(features).to_bytes(), [paper])

    def extend(self, rows: bytes, papers: Sequence[str]) -> None:
        """Append stored rows, with the paper of each."""
        records, start = parse_rows(rows), len(self)
        if isinstance(papers, str) or len(papers) != len(records) or not all(isinstance(p, str) for p in papers):
            raise BadParameterError(f"Give a list with a paper's name for each of the {len(records)} rows.")
        end = start + len(records)
        for method, vectors in self._vectors.items():
            if end > len(vectors):
                grown = np.empty((end + end // 2 + 2, vectors.shape[1]), vectors.dtype, METRICS[method].order)
                grown[:start] = vectors[:start]
                self._vectors[method] = grown
            self._vectors[method][start:end] = records[method]
        self._sides.extend(records["side"].tolist())
        for row, paper in enumerate(papers, start):
            if (number := self._numbers.setdefault(paper, len(self._names))) == len(self._names):
                self._names.append(paper)
                self._members.append(array("i"))
                self._sizes.append(0)
            self._papers.append(number)
            self._members[number].append(row)
            self._sizes[number] += 1

    def match(
        self,
        features: Features,
        *,
        method: str = "fingerprint",
        top: int = 5,
        among: NDArray[np.bool_] | None = None,
        familiar_rig: bool = True,
    ) -> Identification:
        """The `top` nearest papers, and a verdict on the first.

        `among` chooses the rows that may be listed. The verdict still weighs the others, so a filter never makes a
        match. A capture that fails a check, or comes from a rig that is not `familiar_rig`, is `uncertain`.
        """
        method, features = checked_method(method), checked_features(features)
        if not isinstance(top, int | np.integer) or top < 1:
            raise BadParameterError(f"`top` must be a whole number from 1 up, not {top!r}.")
        if among is not None and (np.shape(among) != (len(self),) or np.asarray(among).dtype != bool):
            raise BadParameterError(f"`among` must be True or False for each of the {len(self)} captures.")
        if method == "area-scale":
            features.require_default_scales()
        found = METRICS[method].measure(features.vector(method), self._vectors[method], len(self))
        chosen = found if among is None else np.where(among, found, np.float32(np.inf))
        least = self._least(found)
        matches = []
        for paper in self._nearest_papers(least if among is None else self._least(chosen), top):
            row = self._nearest_rows(paper, chosen, method, 1)[0]
            matches.append(Match(self._names[paper], float(found[row]), row))
        grounds = Grounds("", len(self), len(self._names))
        if not matches:
            reason = "No paper passes the filter." if len(self) else "The library is empty."
            return Identification([], "uncertain", replace(grounds, reason=reason))

        around = self._around(matches[0], found, least, method, features)
        verdict, grounds = judge(around, grounds, METRICS[method].rule)
        doubts = [message for _, message in features.checks.warnings]
        if not familiar_rig:
            doubts.append("The library has no capture from this rig. Enrol some known papers with it.")
        if doubts:
            verdict, grounds = "uncertain", replace(grounds, reason=" ".join(doubts))
        return Identification(matches, verdict, grounds)

    def _least(self, found: Floats) -> Floats:
        return _least_by_paper(found, np.frombuffer(self._papers, np.intc), len(self._names))

    def _nearest_papers(self, least: Floats, count: int) -> list[int]:
        """Equally near papers go by name."""
        # Any part of the papers gives a bound that the nearest of all stay within.
        sample = np.sort(least[:: 1 + len(least) // (256 * count)])
        bound = sample[count - 1] if count <= len(sample) else np.inf
        near = np.flatnonzero(least <= min(bound, np.finfo(np.float32).max))
        if len(near) > count:
            near = near[least[near] <= np.partition(least[near], count - 1)[count - 1]]
        return sorted(near.tolist(), key=lambda paper: (least[paper], self._names[paper]))[:count]

    def _nearest_rows(self, paper: int, found: Floats, method: Method, count: int) -> list[int]:
        """Equally near captures go by their content."""
        rows, vectors = np.array(self._members[paper]), self._vectors[method]
        if len(rows) > count:
            rows = rows[found[rows] <= np.partition(found[rows], count - 1)[count - 1]]
        return sorted(rows.tolist(), key=lambda row: (found[row], vectors[row].tobytes(), self._sides[row]))[:count]

    def _around(self, candidate: Match, found: Floats, least: Floats, method: Method, query: Features) -> Neighbourhood:
        nearest = self._nearest_papers(least, _PAPERS_AROUND)
        if min(self._sizes[paper] for paper in nearest) == 1:
            # Only papers with several captures show how a paper varies.
            several = np.where(np.frombuffer(self._sizes, np.intc) > 1, least, np.float32(np.inf))
            nearest += self._nearest_papers(several, _PAPERS_AROUND)
        papers = dict.fromkeys([self._numbers[candidate.paper], *nearest])
        members = [self._nearest_rows(paper, found, method, _CAPTURES_EACH) for paper in papers]
        members[0] = [row for row in members[0] if found[row] >= candidate.distance] or [candidate.row]
        rows = np.concatenate(members)
        vectors = self._vectors[method][rows]
        if method == "fingerprint" and not query.vector(method)[FINE:].any():
            vectors[:, FINE:] = 0  # the query was compared without its coarse part
        sizes = np.array([len(each) for each in members])
        sides = query.side, self._sides[candidate.row]
        return Neighbourhood(sizes, METRICS[method].matrix(vectors), found[rows].astype(np.float64), sides)


@kernel(fastmath=False)  # which would assume that nothing is infinite
def _least_by_paper(found: Floats, papers: NDArray[np.intc], count: int) -> Floats:
    least = np.full(count, np.float32(np.inf))
    for row in range(len(found)):
        paper = np.uint32(papers[row])
        least[paper] = min(least[paper], found[row])
    return least
