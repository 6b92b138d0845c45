"""Green-scale images: split a scan into green and 40 bytes, and bring red and blue back."""

import numpy as np

from papergrain.colorization.green import split
from papergrain.colorization.inference import Choice, choose_network, colorize
from papergrain.colorization.methods import METHODS
from papergrain.colorization.model import Model
from papergrain.colorization.network import BLOCK, gradient, weight_count
from papergrain.colorization.training import train

__all__ = ["Choice", "Model", "choose_network", "colorize", "split", "train", "warm_up"]


def warm_up() -> None:
    """Compile every kernel, so that no job pays for it."""
    paper = np.full((8, 8, 3), (220, 200, 170), np.uint8)
    for name, method in METHODS.items():
        colorize(*split(paper, name))
        inputs, outputs = (np.zeros((1, rows, BLOCK), np.float32) for rows in (method.SHAPE[0], 2))
        gradient(np.zeros(weight_count(method.SHAPE), np.float32), method.SHAPE, inputs, outputs, outputs, 0)
