"""Whether the nearest paper is the right one, judged by how the captures around it lie."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..arrays import Doubles

Verdict = Literal["match", "uncertain", "no_match"]

MIN_PAPERS = 3
MIN_CAPTURES = 6
"""Captures that share their paper with another. Fewer tell too little of how a paper varies."""

_LEAD = 0.9  # of the rival's distance
_DOUBT = 1.2  # a narrow miss is never taken for another paper
_TRUST = 5  # captures, at which a paper's own spread counts as much as that of the papers around it


@dataclass(frozen=True)
class Rule:
    """What a verdict takes from its method and not from the library. Distances here are lengths."""

    power: int
    """The method's distance is a length to this power."""
    usual_spread: float
    """Captures from one sitting agree better than a later one will, so a smaller spread is raised towards this."""
    false_matches: float
    """The share of captures that may match another paper when their own is left out."""
    limits: tuple[float, float]
    """A small library measures that share badly, so the limit stays within these."""
    far: float
    """So many spreads from the nearest paper, a query is of another."""


@dataclass(frozen=True)
class Grounds:
    """Why a verdict was given. The distances are None while the collection is too small to calibrate."""

    reason: str
    captures: int
    papers: int
    calibration_captures: int = 0
    """How many captures, of the papers nearest to the query, the figures below rest on."""
    same_paper_distance: float | None = None
    """The median distance from such a capture to the nearest other capture of its paper."""
    other_paper_distance: float | None = None
    """The median distance from such a capture to the nearest capture of another paper."""
    match_below: float | None = None
    no_match_above: float | None = None


@dataclass(frozen=True)
class Neighbourhood:
    """Captures of the papers around a query, paper by paper. The candidate's come first."""

    sizes: NDArray[np.intp]
    """How many captures each paper has here."""
    between: Doubles
    """The distance between each two captures."""
    to_query: Doubles


def judge(around: Neighbourhood, grounds: Grounds, rule: Rule, slack: float) -> tuple[Verdict, Grounds]:
    """The verdict on the candidate, and `grounds` filled in.

    A paper's spread is how far its captures lie from their nearest fellows. The query matches if it is nearer than
    a limit times the geometric mean of the candidate's spread and the distance to the best rival. The limit is set
    so that few captures would match another paper if their own were absent. `slack` widens the spread.
    """
    starts, papers = around.sizes.cumsum() - around.sizes, np.arange(len(around.sizes)).repeat(around.sizes)
    between, rows = around.between ** (1 / rule.power), np.arange(len(papers))
    # A copy of a capture says nothing of how its paper varies.
    between[(papers[:, None] == papers) & (between == 0)] = np.inf
    nearest = np.minimum.reduceat(between, starts, axis=1)
    own = nearest[rows, papers]
    known = np.isfinite(own)
    if len(starts) < MIN_PAPERS or known.sum() < MIN_CAPTURES:
        reason = (
            f"The library is too small to calibrate a verdict. That takes {MIN_PAPERS} papers, and {MIN_CAPTURES} "
            "captures of papers that have more than one."
        )
        return "uncertain", replace(grounds, reason=reason)

    same = float(np.median(own[known]))
    counts, totals = np.bincount(papers, known), np.bincount(papers, np.where(known, own, 0))
    trust = counts / (counts + _TRUST)
    spreads = (totals / np.maximum(counts, 1)) ** trust * max(same, np.sqrt(same * rule.usual_spread)) ** (1 - trust)

    nearest[rows, papers] = np.inf
    first, second = np.sort(nearest, axis=1).T[:2]
    impostors = first / np.sqrt(spreads[nearest.argmin(axis=1)] * second + 1e-30)
    limit = np.clip(np.quantile(impostors, rule.false_matches), *rule.limits)

    distance, *others = np.minimum.reduceat(around.to_query ** (1 / rule.power), starts)
    rival, spread = min(others), spreads[0] * slack
    match_below = min(limit * np.sqrt(spread * rival), _LEAD * rival)
    no_match_above = max(rule.far * spread, _DOUBT * match_below)
    verdict: Verdict = "uncertain"
    if distance < match_below:
        verdict, reason = "match", "The capture is about as near to this paper as the paper's own, and no other is."
    elif distance > no_match_above:
        verdict, reason = "no_match", "The capture is much farther from the nearest paper than that paper's own are."
    elif distance >= _LEAD * rival:
        reason = "Another paper in the library is about as near, or nearer."
    else:
        reason = "The capture is too far from the nearest paper for a match, and too near to rule it out."
    lengths = same, np.median(first), match_below, no_match_above
    figures = [float(length**rule.power) for length in lengths]
    return verdict, Grounds(reason, grounds.captures, grounds.papers, int(known.sum()), *figures)
