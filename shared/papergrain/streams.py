"""Sets of images that arrive one at a time, and whose length may be unknown."""

from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import TypeVar

from papergrain.errors import BadParameterError

_Item = TypeVar("_Item")

_HALFWAY = 20  # a stream of unknown length counts as half done after this many items


def check_set(images: object) -> None:
    """Refuse what is no set of images. A single array would otherwise pass for a set of its rows."""
    if not isinstance(images, Iterable) or isinstance(images, str | bytes) or getattr(images, "ndim", 4) < 4:
        raise BadParameterError("This takes a set of scans or arrays. Put a single image in a list.")


def with_fraction(items: Iterable[_Item], expected: int | None = None) -> Iterator[tuple[_Item, float]]:
    """Each item with the fraction that is done after it. Without a length, the fraction only approaches 1."""
    total = length_hint(items) if expected is None else expected
    for done, item in enumerate(items, 1):
        yield item, min(done / (total or done + _HALFWAY), 1.0)
