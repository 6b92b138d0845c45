"""The formats' own random numbers. Each is a function of a key and a counter, so any can be had in any order."""

import numpy as np

from papergrain.arrays import kernel


@kernel(inline=True)
def splitmix(key: np.uint64, counter: int) -> np.uint64:
    """Output number `counter`, from 0, of Steele, Lea and Flood's SplitMix64 started at `key`."""
    z = key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))
