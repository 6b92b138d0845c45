"""What can spoil a capture: blur, clipping, and a lack of texture."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .pyramid import blur, halve, middle

MAX_BLUR = 2.1  # sharp stand-ins and simulated captures reach 1.8; a Gaussian of 3 pixels gives most of them more
MAX_CLIPPING = 0.1
MIN_TEXTURE = 0.0005  # the smoothest flatbed scan of real paper that was measured has 0.0007

_SIDE = 384
_NOISE_LEFT = np.array([0.26, 0.11])  # of white noise's detail, in the second and third octave
_MOST_NOISE = 3.0  # grey levels of finest detail that a sensor can be blamed for


@dataclass(frozen=True)
class Checks:
    """Figures of a capture's quality."""

    blur: float
    """How many times stronger detail of four pixels is than detail of two: about 1 when sharp, 3 when blurred."""
    clipping: float
    """The share of pixels that are pure black or pure white."""
    texture: float
    """The contrast of that detail beyond the sensor's noise, as a share of the brightness."""

    @property
    def warnings(self) -> list[tuple[str, str]]:
        """A code and a message for each check that fails."""
        found = []
        if self.texture < MIN_TEXTURE:
            found.append(("no-texture", "The capture shows no texture. Lower the lamp, and check focus and exposure."))
        elif self.blur > MAX_BLUR:
            found.append(("blur", "The capture is blurred. Focus on the paper's surface and hold the sheet flat."))
        if self.clipping > MAX_CLIPPING:
            found.append(("clipping", f"{self.clipping:.0%} of the capture is black or white. Adjust the exposure."))
        return found


def check(grey: Floats) -> Checks:
    """Check grey levels on 0..255."""
    plane, detail = np.ascontiguousarray(middle(grey, _SIDE)), np.zeros(3)
    brightness = max(float(plane.mean()), 16)
    for octave in range(3):
        if min(plane.shape) > 2:
            detail[octave] = np.abs(plane - blur(plane, 1))[1:-1, 1:-1].mean()
            plane = halve(plane)
    fine, coarse = np.sqrt(np.maximum(detail[1:] ** 2 - (_NOISE_LEFT * min(detail[0], _MOST_NOISE)) ** 2, 0))
    rows = grey[::3]
    clipped = np.count_nonzero((rows < 0.5) | (rows > 254.5)) / rows.size
    figures = coarse / max(fine, coarse / 4, 1e-3), clipped, np.hypot(fine, coarse) / brightness
    return Checks(*np.array(figures, np.float32).tolist())
