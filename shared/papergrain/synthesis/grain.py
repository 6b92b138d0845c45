"""The grain format: colour statistics and a spectrum of lightness."""

import numpy as np
from scipy import fft

from papergrain.arrays import Doubles, Pixels
from papergrain.reading import Scan
from papergrain.synthesis.hue import most_frequent_hue
from papergrain.synthesis.layout import Layout, Quantity, Values
from papergrain.synthesis.mask import paper_mask

LAYOUT = Layout(
    0x02,
    "grain, version 1",
    Quantity("width", 20, "{:.0f} pixels wide", 1),
    Quantity("height", 20, "{:.0f} pixels high", 1),
    Quantity("mean", 16, "mean level {:.2f}", step=1 / 256, count=3),
    Quantity("root", 16, "root of the covariance, {:.2f}", -128, 1 / 256, count=6),
    Quantity("band", 16, "relative amplitude {:.3f}", step=1 / 65535, count=8),
)
_EDGES = [0.01, 0.02, 0.04, 0.08, 0.16, 0.25, 0.36]


def _bands(height: int, width: int) -> np.ndarray:
    return np.digitize(np.hypot(fft.fftfreq(height)[:, None], fft.rfftfreq(width)), _EDGES)


def describe(scan: Scan) -> bytes:
    pixels = scan.srgb()
    top, left = max(scan.height // 2 - 512, 0), max(scan.width // 2 - 512, 0)
    pixels = pixels[top : top + 1024, left : left + 1024]
    mask = paper_mask(pixels)
    mask |= not mask.any()
    paper = pixels[mask].astype(float)
    variances, axes = np.linalg.eigh(np.cov(paper.T, bias=True))
    root = axes * np.sqrt(np.abs(variances)) @ axes.T
    power = np.abs(fft.rfft2((pixels[..., 1] - paper[:, 1].mean()) * mask)) ** 2
    bands = _bands(*mask.shape).ravel()
    amplitude = np.sqrt(np.bincount(bands, power.ravel(), 8) / np.maximum(np.bincount(bands, minlength=8), 1)) + 1e-9
    size = {"width": scan.width, "height": scan.height}
    return LAYOUT.pack(
        size | {"mean": paper.mean(0), "root": root[np.triu_indices(3)], "band": amplitude / amplitude.max()}
    )


def unpack(descriptor: bytes) -> Values:
    return LAYOUT.unpack(descriptor)


def _root(values: Values) -> Doubles:
    return values["root"][np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])]


def colours(values: Values) -> tuple[Doubles, Doubles, int | None]:
    return values["mean"], _root(values) @ _root(values), most_frequent_hue(np.rint(values["mean"]).astype(np.uint8))


def render(values: Values, width: int, height: int, seed: int, tile: bool) -> Pixels:
    noise = np.random.default_rng(seed).standard_normal((3, height, width), np.float32)
    fields = fft.irfft2(fft.rfft2(noise) * values["band"].astype(np.float32)[_bands(height, width)], (height, width))
    fields = (fields - fields.mean((1, 2), keepdims=True)) / (fields.std((1, 2), keepdims=True) + 1e-20)
    return np.clip(np.rint(np.moveaxis(fields, 0, -1) @ _root(values) + values["mean"]), 0, 255).astype(np.uint8)
