"""Progress through a stream of images whose length may be unknown."""

from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import TypeVar

_Item = TypeVar("_Item")

_HALFWAY = 20  # a stream of unknown length counts as half done after this many items


def with_fraction(items: Iterable[_Item], expected: int | None = None) -> Iterator[tuple[_Item, float]]:
    """Each item with the fraction that is done after it. Without a length, the fraction only approaches 1."""
    total = length_hint(items) if expected is None else expected
    for done, item in enumerate(items, 1):
        yield item, min(done / (total or done + _HALFWAY), 1.0)
