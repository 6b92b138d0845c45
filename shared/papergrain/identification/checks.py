"""What can spoil a capture: blur, clipping, and a lack of texture."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

MAX_BLUR = 0.9
MAX_CLIPPING = 0.05
MIN_TEXTURE = 0.0005


@dataclass(frozen=True)
class Checks:
    """Figures of a capture's quality."""

    blur: float
    """From 0, where neighbouring pixels are unrelated, to 1, where the image has no fine detail."""
    clipping: float
    """The share of pixels that are pure black or pure white."""
    texture: float
    """The contrast of the surface, as a share of its brightness."""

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
    rows = grey[::8]
    near, far = (float(np.abs(rows[:, step:] - rows[:, :-step]).mean()) for step in (1, 4))
    figures = 1 - near / max(far, 1e-6), np.mean((rows < 0.5) | (rows > 254.5)), far / max(rows.mean(), 1)
    return Checks(*np.float32(figures).tolist())
