"""The kinds of job, each declared once. Validation, OpenAPI, forms and the command line all follow from here."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .parameters import Parameters
    from .results import Result

QUEUES = ("features", "matching", "colorization", "training", "synthesis")


@dataclass(frozen=True)
class Kind:
    name: str
    queue: str
    takes: str
    gives: str
    """The names of its models in `parameters` and `results`. They load on first use, so that --help is quick."""
    summary: str
    long: bool = False
    """It may take more than a few seconds on an ordinary input."""
    shared: bool = False
    """It changes or lists what all users share, so a browser token cannot start it."""

    @cached_property
    def parameters(self) -> "type[Parameters]":
        return _model("parameters", self.takes)  # type: ignore[no-any-return]

    @cached_property
    def result(self) -> "type[Result]":
        return _model("results", self.gives)  # type: ignore[no-any-return]

    @property
    def main_input(self) -> str:
        """The parameter that a form's `file` and the command line's inputs stand for. Empty if there is none."""
        return next(iter(self.parameters.inputs()), "")

    @property
    def many(self) -> bool:
        """One job reads many files."""
        return issubclass(self.parameters, _model("parameters", "ManyImages"))

    def parse_result(self, result: dict[str, Any]) -> "Result":
        model: type[Result] = _model("results", "Pages") if "jobs" in result else self.result
        return model.model_validate(result)


@cache
def _model(module: str, name: str) -> Any:
    return getattr(import_module(f"{__name__}.{module}"), name)


KINDS = {
    kind.name: kind
    for kind in (
        Kind("features", "features", "Features", "Features", "Measure a capture's surface."),
        Kind("enroll", "features", "Enroll", "Enrolled", "Add a capture to a library.", shared=True),
        Kind("preview", "features", "Preview", "Previewed", "Make a picture that a browser can show."),
        Kind("simulate", "features", "Simulate", "Picture", "Generate a sample capture or page.", long=True),
        Kind("match", "matching", "Match", "Matched", "Identify a paper in a library."),
        Kind(
            "compare",
            "matching",
            "Compare",
            "Comparison",
            "Score, group and plot all pairs of a library or of prints.",
            long=True,
            shared=True,
        ),
        Kind("split", "colorization", "Describe", "Described", "Split a scan into green and a descriptor."),
        Kind("colorize", "colorization", "Colorize", "Colorized", "Give a green-scale image its colour."),
        Kind("train", "training", "Train", "Trained", "Train a colorization model.", long=True, shared=True),
        Kind("describe", "synthesis", "Describe", "Described", "Describe a scan's paper in 40 bytes."),
        Kind("synthesize", "synthesis", "Synthesize", "Synthesized", "Rebuild paper from its descriptor."),
        Kind("assess", "synthesis", "Assess", "Assessment", "Measure results against originals.", long=True),
        Kind("pack", "synthesis", "Pack", "Packed", "Make a small access copy of a page.", long=True),
        Kind("unpack", "synthesis", "Unpack", "Picture", "Turn a packed page into a picture."),
    )
}
