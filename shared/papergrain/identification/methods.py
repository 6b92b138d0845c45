"""The two ways of comparing captures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..arrays import Doubles, Floats
from ..errors import BadParameterError
from .area_scale import chi_squared
from .fingerprint import separation

Method = Literal["area-scale", "fingerprint"]

VERSIONS: dict[Method, int] = {"area-scale": 1, "fingerprint": 2}
"""Raised whenever a method's numbers change, so that stored features are computed again."""


@dataclass(frozen=True)
class Metric:
    """A method's distance, and what is known of its size."""

    measure: Callable[[NDArray[Any], NDArray[Any], int], Floats]
    """From a vector to each of the first so many rows."""
    order: Literal["C", "F"]
    """The layout of rows that `measure` is quick on."""
    power: int
    """The distance is a length to this power."""
    usual_spread: float
    """As a length, how far captures of one paper commonly lie apart, if that does not depend on the paper."""
    group_within: float

    def matrix(self, vectors: NDArray[Any]) -> Doubles:
        """The distance between each two rows."""
        result, references = np.zeros((len(vectors), len(vectors))), np.array(vectors, order=self.order)
        for i, vector in enumerate(np.ascontiguousarray(vectors)[1:], 1):
            result[i, :i] = result[:i, i] = self.measure(vector, references, i)
        return result


# The distances that group are those that sorted the simulated papers and the stand-in sheets best.
METRICS: dict[Method, Metric] = {
    "area-scale": Metric(lambda query, rows, count: chi_squared(query, rows.T, count), "F", 2, 0.0, 0.02),
    "fingerprint": Metric(separation, "C", 1, 0.3, 0.42),
}


def checked_method(method: str) -> Method:
    """The method, if there is one of that name."""
    if not isinstance(method, str) or method not in VERSIONS:
        raise BadParameterError(f"There is no method {method!r}. Use 'fingerprint' or 'area-scale'.")
    return method
