"""Whether the nearest paper is the right one."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["match", "uncertain", "no_match"]


@dataclass(frozen=True)
class Grounds:
    """Why a verdict was given. The distances are None while the collection is too small to calibrate."""

    reason: str
    captures: int
    papers: int
    calibration_captures: int
    """How many captures the figures below rest on."""
    same_paper_distance: float | None = None
    """The median distance from a capture to the nearest other capture of its paper."""
    other_paper_distance: float | None = None
    """The median distance from a capture to the nearest capture of another paper."""
    match_below: float | None = None
    no_match_above: float | None = None
