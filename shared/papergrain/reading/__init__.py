"""Image files in, upright sRGB out, and back."""

import io
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import PIL.Image
from PIL import ImageCms, ImageOps

from papergrain.arrays import Floats, Pixels
from papergrain.errors import BadParameterError, NotAnImageError

MAX_PIXELS = 300_000_000


class Region(NamedTuple):
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class PageInfo:
    width: int
    height: int
    peak_bytes: int


class Scan:
    def __init__(self, pixels: Pixels, name: str | None = None) -> None:
        self._pixels = pixels
        self.name = name
        self.height: int = pixels.shape[0]
        self.width: int = pixels.shape[1]
        self.dpi: tuple[float, float] | None = None
        self.synthetic = False

    def _cut(self, region: Region | None) -> Pixels:
        x, y, width, height = region or (0, 0, self.width, self.height)
        return self._pixels[y : y + height, x : x + width]

    def srgb(self, region: Region | None = None) -> Pixels:
        part = self._cut(region)
        return part.copy() if part.ndim == 3 else np.dstack([part] * 3)

    def luma(self, region: Region | None = None) -> Floats:
        part = self._cut(region).astype(np.float32)
        return part @ np.array([0.299, 0.587, 0.114], np.float32) if part.ndim == 3 else part


Image = Scan | Pixels


def as_scan(image: Image) -> Scan:
    if isinstance(image, Scan):
        return image
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] not in ((), (3,)):
        raise BadParameterError("Pass a scan, or an 8-bit grey or sRGB array.")
    return Scan(image)


def read(
    source: str | PathLike[str] | bytes,
    page: int | None = None,
    *,
    name: str | None = None,
    max_pixels: int = MAX_PIXELS,
) -> Scan:
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    try:
        file = PIL.Image.open(io.BytesIO(data))
    except OSError as error:
        raise NotAnImageError(f"{name}: not an image.") from error
    file.seek((page or 1) - 1)
    image = ImageOps.exif_transpose(file).convert("RGB")
    if file.mode == "RGB" and (profile := file.info.get("icc_profile")):
        ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), inPlace=True)
    return Scan(np.asarray(image), name)


def survey(source: str | PathLike[str] | bytes, *, name: str | None = None) -> list[PageInfo]:
    scan = read(source, name=name)
    return [PageInfo(scan.width, scan.height, 12 * scan.width * scan.height)]


def encode(
    pixels: Pixels,
    format: Literal["png", "tiff", "jpeg", "webp"] = "png",
    *,
    dpi: tuple[float, float] | None = None,
    synthetic: bool = False,
) -> bytes:
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, format)
    return file.getvalue()


def preview(image: Image, longest: int) -> Pixels:
    small = PIL.Image.fromarray(as_scan(image).srgb())
    small.thumbnail((longest, longest))
    return np.array(small)
