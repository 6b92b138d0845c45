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
_SIDE = 200  # pixels, of the captures that the lengths in `Copies` are given for


@dataclass(frozen=True)
class Copies:
    """What may be one capture saved again or cropped, which says nothing of how its paper varies."""

    within: float
    """A copy seldom lies farther from its original."""
    share: float
    """Nor farther than this share of the way to the paper's farthest capture."""
    credit: float
    """Close captures may also be real ones, so passing over them raises the spread for a match to this at most."""
    hidden_spread: float
    """How much a paper may vary whose captures could all be copies of one."""
    hidden_share: float
    """The same as a share of the distance to the next paper, for a method whose distances have no fixed size."""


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
    copies: Copies


@dataclass(frozen=True)
class Grounds:
    """Why a verdict was given. The distances are None while the collection is too small to calibrate."""

    reason: str
    captures: int
    papers: int
    calibration_captures: int = 0
    """How many captures, of the papers nearest to the query, the figures below rest on."""
    same_paper_distance: float | None = None
    """The median distance from such a capture to the nearest other capture of its paper, copies aside."""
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
    sides: tuple[int, int]
    """The size of the query and of the candidate's nearest capture."""


def _spreads(own: Doubles, papers: NDArray[np.intp], rule: Rule) -> Doubles:
    """Each paper's mean of `own`, blended with the median of all. Captures with no fellow are infinite in `own`."""
    known = np.isfinite(own)
    same = np.median(own[known])
    counts, totals = np.bincount(papers, known), np.bincount(papers, np.where(known, own, 0))
    trust, usual = counts / (counts + _TRUST), max(same, np.sqrt(same * rule.usual_spread))
    return np.asarray((totals / np.maximum(counts, 1)) ** trust * usual ** (1 - trust))


def _to_fellows(between: Doubles, papers: NDArray[np.intp], copies: Copies, side: int) -> tuple[Doubles, Doubles]:
    """How far each capture lies from its nearest fellow that is no copy: a low estimate and a high one."""
    same = papers[:, None] == papers
    fellows = np.where(same, between, 0)
    farthest = fellows.max(axis=1)

    def beyond(reach: float) -> Doubles:
        bound = np.minimum(reach, copies.share * farthest)[:, None]
        return np.asarray(np.where(fellows > bound, fellows, np.inf).min(axis=1))

    # A crop changes a small capture more: by up to 0.6 at 128 pixels, on the simulated papers.
    reach = copies.within * max(1, _SIDE / side) ** 1.5
    next_paper = between.min(axis=1, where=~same, initial=between.max())
    hidden = np.maximum(copies.hidden_spread * np.sqrt(_SIDE / side), copies.hidden_share * next_paper)
    hidden[farthest >= reach] = 0
    return np.maximum(beyond(0), np.minimum(beyond(copies.within), copies.credit)), np.maximum(beyond(reach), hidden)


def judge(around: Neighbourhood, grounds: Grounds, rule: Rule) -> tuple[Verdict, Grounds]:
    """The verdict on the candidate, and `grounds` filled in.

    A paper's spread is how far its captures lie from their nearest fellows. The query matches if it is nearer than
    a limit times the geometric mean of the candidate's spread and the distance to the best rival. The limit is set
    so that few captures would match another paper if their own were absent. Where copies leave the spread in
    doubt, a match takes the low estimate and `no_match` the high one.
    """
    starts, papers = around.sizes.cumsum() - around.sizes, np.arange(len(around.sizes)).repeat(around.sizes)
    between, rows = around.between ** (1 / rule.power), np.arange(len(papers))
    own, own_at_most = _to_fellows(between, papers, rule.copies, around.sides[1])
    known = np.isfinite(own)
    if len(starts) < MIN_PAPERS or known.sum() < MIN_CAPTURES:
        reason = (
            f"The library is too small to calibrate a verdict. That takes {MIN_PAPERS} papers, and {MIN_CAPTURES} "
            "captures of papers that have more than one."
        )
        return "uncertain", replace(grounds, reason=reason)

    spreads, nearest = _spreads(own, papers, rule), np.minimum.reduceat(between, starts, axis=1)
    nearest[rows, papers] = np.inf
    first, second = np.sort(nearest, axis=1).T[:2]
    impostors = first / np.sqrt(spreads[nearest.argmin(axis=1)] * second + 1e-30)
    limit = np.clip(np.quantile(impostors, rule.false_matches), *rule.limits)

    distance, *others = np.minimum.reduceat(around.to_query ** (1 / rule.power), starts)
    # Smaller captures vary more: at a quarter of the side, about twice as much on the simulated papers.
    slack = np.sqrt(max(around.sides) / min(around.sides))
    rival, spread, widest = min(others), spreads[0] * slack, _spreads(own_at_most, papers, rule)[0] * slack
    match_below = min(limit * np.sqrt(spread * rival), _LEAD * rival)
    no_match_above = max(rule.far * widest, _DOUBT * match_below)
    verdict: Verdict = "uncertain"
    if distance < match_below:
        verdict, reason = "match", "The capture is about as near to this paper as the paper's own, and no other is."
    elif distance > no_match_above:
        verdict, reason = "no_match", "The capture is much farther from the nearest paper than that paper's own are."
    elif distance >= _LEAD * rival:
        reason = "Another paper in the library is about as near, or nearer."
    else:
        reason = "The capture is too far from the nearest paper for a match, and too near to rule it out."
    lengths = np.median(own[known]), np.median(first), match_below, no_match_above
    figures = [float(length**rule.power) for length in lengths]
    return verdict, Grounds(reason, grounds.captures, grounds.papers, int(known.sum()), *figures)
