"""Trained networks, and the file that holds them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any, ClassVar, Self

from papergrain.colorization.methods import METHODS
from papergrain.colorization.network import weight_count
from papergrain.colorization.recipe import ALL
from papergrain.errors import BadModelError

_FORMAT = "papergrain colorization model"
_LARGEST_FILE = 1 << 20
_LARGEST_NUMBER = 1e6  # far past any trained weight, and far short of overflow in the network


@dataclass(frozen=True)
class Model:
    """The networks of one method.

    `error` is the RMS error, in levels, of the predicted channels on windows that were held back from training.
    `history` is that on the training windows, as it fell.
    """

    version: ClassVar[int] = 1

    method: str
    error: float
    history: tuple[float, ...] = field(repr=False)
    weights: Mapping[str, tuple[float, ...]] = field(repr=False)

    @property
    def networks(self) -> tuple[str, ...]:
        return tuple(self.weights)

    def to_bytes(self) -> bytes:
        """The model as JSON. Equal models give equal bytes."""
        header = {"format": _FORMAT, "version": self.version, "method": self.method, "error": self.error}
        return json.dumps(header | {"history": self.history, "networks": dict(self.weights)}).encode() + b"\n"

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The model that `to_bytes` wrote. Anything else raises BadModelError."""
        document = _document(data)
        if document.get("version") != cls.version:
            raise BadModelError(
                f"This papergrain reads models of version {cls.version}, and the file is of another. "
                "Upgrade papergrain, or train the model again."
            )
        method, networks = document.get("method"), document.get("networks")
        if not isinstance(method, str) or method not in METHODS or not isinstance(networks, dict):
            raise _damaged("its method or its networks are missing")
        clusters = set(METHODS[method].CLUSTERS)
        if not (set(networks) == clusters or (ALL in networks and set(networks) <= clusters | {ALL})):
            raise _damaged(f"its networks are not those of the {method} method")
        weights = {name: _numbers(values) for name, values in networks.items()}
        if any(len(values) != weight_count(METHODS[method].SHAPE) for values in weights.values()):
            raise _damaged("a network has the wrong number of weights")
        return cls(method, _numbers([document.get("error")])[0], _numbers(document.get("history")), weights)


@cache
def shipped(method: str) -> Model:
    """The model that comes with papergrain."""
    return Model.from_bytes((resources.files(__package__) / "models" / f"{method}.json").read_bytes())


def _document(data: bytes) -> dict[str, Any]:
    try:
        document = json.loads(bytes(memoryview(data))) if len(data) <= _LARGEST_FILE else None
    except (ValueError, TypeError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise BadModelError("This is no colorization model, or it is cut off. Pass the whole file that train gave.")
    return document


def _numbers(values: object) -> tuple[float, ...]:
    if not isinstance(values, list) or not all(type(v) in (int, float) and abs(v) <= _LARGEST_NUMBER for v in values):
        raise _damaged("a number is missing or out of range")
    return tuple(map(float, values))


def _damaged(cause: str) -> BadModelError:
    return BadModelError(f"The model is damaged: {cause}. Use the file as train gave it, or train again.")
