"""The grain format, as docs/descriptor.md specifies it: grain, mottle, colour, laid lines, specks and fibres."""

from papergrain.synthesis.grain.fitting import describe
from papergrain.synthesis.grain.format import LAYOUT
from papergrain.synthesis.grain.generator import colours, render

unpack = LAYOUT.unpack

__all__ = ["LAYOUT", "colours", "describe", "render", "unpack"]
