"""Packing named quantities into the 40 bytes: unsigned fields, most significant bit first."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from papergrain.arrays import Doubles

DESCRIPTOR_BYTES = 40

Values = dict[str, Doubles]
"""A descriptor's quantities by name, each a 1-D array."""


@dataclass(frozen=True)
class Field:
    """One field of a descriptor: where it lies, the number stored there, and what that number stands for."""

    name: str
    first_bit: int
    bits: int
    value: int
    meaning: str


@dataclass(frozen=True)
class Quantity:
    """`count` fields of `bits` bits, in which the code c stands for `low + c * step`."""

    name: str
    bits: int
    meaning: str
    low: float = 0
    step: float = 1
    count: int = 1

    def codes(self, values: ArrayLike) -> list[int]:
        """The nearest codes, held within the field's range."""
        steps = np.rint((np.ravel(values) - self.low) / self.step)
        return [int(code) for code in np.clip(steps, 0, 2**self.bits - 1)]


class Layout:
    """A format: its first byte, and the quantities that fill the other 39."""

    def __init__(self, tag: int, title: str, *quantities: Quantity) -> None:
        self.tag = tag
        self.quantities = (Quantity("format", 8, title), *quantities)
        self._slots = [(quantity, index) for quantity in self.quantities for index in range(quantity.count)]
        self._ends = list(accumulate(quantity.bits for quantity, _ in self._slots))

    def pack(self, values: Mapping[str, ArrayLike]) -> bytes:
        number = self.tag
        for quantity in self.quantities[1:]:
            for code in quantity.codes(values[quantity.name]):
                number = number << quantity.bits | code
        return number.to_bytes(DESCRIPTOR_BYTES)

    def unpack(self, descriptor: bytes) -> Values:
        codes = iter(self._codes(descriptor))
        return {
            q.name: np.array([q.low + q.step * next(codes) for _ in range(q.count)], float) for q in self.quantities
        }

    def fields(self, descriptor: bytes) -> tuple[Field, ...]:
        return tuple(
            Field(
                f"{q.name}[{index}]" if q.count > 1 else q.name,
                end - q.bits,
                q.bits,
                code,
                q.meaning.format(q.low + q.step * code),
            )
            for (q, index), end, code in zip(self._slots, self._ends, self._codes(descriptor), strict=True)
        )

    def _codes(self, descriptor: bytes) -> list[int]:
        number = int.from_bytes(descriptor)
        return [
            number >> (8 * DESCRIPTOR_BYTES - end) & (2**quantity.bits - 1)
            for (quantity, _), end in zip(self._slots, self._ends, strict=True)
        ]
