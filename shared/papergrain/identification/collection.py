"""Reference captures in memory, and the exact search among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .area_scale import chi_squared
from .extraction import Features, checked_method, parse_rows
from .fingerprint import separation
from .verdicts import Grounds, Verdict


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
    """Captures of known papers."""

    def __init__(self) -> None:
        self._rows = b""
        self._papers: list[str] = []

    def __len__(self) -> int:
        return len(self._papers)

    def add(self, features: Features, paper: str) -> None:
        """Append one capture."""
        self.extend(features.to_bytes(), [paper])

    def extend(self, rows: bytes, papers: Sequence[str]) -> None:
        """Append stored rows, with the paper of each."""
        self._rows += rows
        self._papers += papers

    def match(
        self,
        features: Features,
        *,
        method: str = "fingerprint",
        top: int = 5,
        among: NDArray[np.bool_] | None = None,
        familiar_rig: bool = True,
    ) -> Identification:
        """The `top` nearest papers among the chosen rows."""
        field, measure = (
            ("areas", chi_squared) if checked_method(method) == "area-scale" else ("fingerprint", separation)
        )
        columns, query = parse_rows(self._rows)[field].T.copy(), parse_rows(features.to_bytes())[field][0].copy()
        found = measure(query, columns, len(self))
        nearest: dict[str, Match] = {}
        for row in np.argsort(found).tolist():
            if among is None or among[row]:
                nearest.setdefault(self._papers[row], Match(self._papers[row], float(found[row]), row))
        grounds = Grounds("Verdicts are not calibrated yet.", len(self), len(set(self._papers)), 0)
        return Identification(list(nearest.values())[:top], "uncertain", grounds)
