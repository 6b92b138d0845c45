"""The kinds of job, each declared once. Validation, OpenAPI, forms and the command line all follow from here."""

from dataclasses import dataclass
from typing import Any

from . import parameters as takes
from . import results as gives

QUEUES = ("features", "matching", "colorization", "training", "synthesis")


@dataclass(frozen=True)
class Kind:
    name: str
    queue: str
    parameters: type[takes.Parameters]
    result: type[gives.Result]
    summary: str
    long: bool = False
    """It may take more than a few seconds on an ordinary input."""
    shared: bool = False
    """It changes or lists what all users share, so a browser token cannot start it."""

    @property
    def main_input(self) -> str:
        """The parameter that a form's `file` and the command line's inputs stand for. Empty if there is none."""
        return next(iter(self.parameters.inputs()), "")

    @property
    def many(self) -> bool:
        """One job reads many files."""
        return issubclass(self.parameters, takes.ManyImages)

    def parse_result(self, result: dict[str, Any]) -> gives.Result:
        return (gives.Pages if "jobs" in result else self.result).model_validate(result)


KINDS = {
    kind.name: kind
    for kind in (
        Kind("features", "features", takes.Features, gives.Features, "Measure a capture's surface."),
        Kind("enroll", "features", takes.Enroll, gives.Enrolled, "Add a capture to a library.", shared=True),
        Kind("preview", "features", takes.Preview, gives.Previewed, "Make a picture that a browser can show."),
        Kind("simulate", "features", takes.Simulate, gives.Picture, "Generate a sample capture or page.", long=True),
        Kind("match", "matching", takes.Match, gives.Matched, "Identify a paper in a library."),
        Kind(
            "compare",
            "matching",
            takes.Compare,
            gives.Comparison,
            "Score, group and plot all pairs of a library or of prints.",
            long=True,
            shared=True,
        ),
        Kind("split", "colorization", takes.Describe, gives.Described, "Split a scan into green and a descriptor."),
        Kind("colorize", "colorization", takes.Colorize, gives.Colorized, "Give a green-scale image its colour."),
        Kind("train", "training", takes.Train, gives.Trained, "Train a colorization model.", long=True, shared=True),
        Kind("describe", "synthesis", takes.Describe, gives.Described, "Describe a scan's paper in 40 bytes."),
        Kind("synthesize", "synthesis", takes.Synthesize, gives.Synthesized, "Rebuild paper from its descriptor."),
        Kind("assess", "synthesis", takes.Assess, gives.Assessment, "Measure results against originals.", long=True),
        Kind("pack", "synthesis", takes.Pack, gives.Packed, "Make a small access copy of a page.", long=True),
        Kind("unpack", "synthesis", takes.Unpack, gives.Picture, "Turn a packed page into a picture."),
    )
}
