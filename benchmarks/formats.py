"""Reading: python -m benchmarks.formats FOLDER, or python -m benchmarks.formats --memory

With a folder, how far each page of each file in it is from what libvips (the `vips` program) makes of it.
With --memory, the memory that decoding really takes beside what `survey` promises. That needs Linux.
"""

import io
import multiprocessing
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import tifffile

from papergrain.arrays import Pixels
from papergrain.reading import encode, read, survey, warm_up
from papergrain.simulation.pages import page

AGREES = 1.0
"""The mean difference, in 8-bit levels, that rounding and the upsampling of chroma explain."""


def by_vips(path: Path, number: int) -> Pixels:
    """Upright, through its profile, and on white. CMYK without a profile is plain ink, where libvips assumes a press."""
    with tempfile.TemporaryDirectory() as folder:
        upright, managed, result = (f"{folder}/{name}" for name in ("upright.v", "managed.v", "result.png"))
        _run("vips", "autorot", f"{path}[page={number - 1}]" if number > 1 else str(path), upright)
        header = _run("vipsheader", "-a", upright)
        if "icc-profile-data" in header:
            _run("vips", "icc_transform", upright, managed, "srgb", "--embedded", "--intent=perceptual")
        elif "interpretation: cmyk" in header:
            _run("vips", "tiffsave", upright, inks := f"{folder}/inks.tif")
            light = 1 - (samples := tifffile.imread(inks)) / np.iinfo(samples.dtype).max
            return np.rint(255 * light[..., :3] * light[..., 3:4]).astype(np.uint8)
        else:
            _run("vips", "colourspace", upright, managed, "srgb")
        _run("vips", "pngsave", managed, result, "--compression=0", "--strip")
        with PIL.Image.open(result) as image:
            white = PIL.Image.new("RGBA", image.size, "white")
            return np.asarray(PIL.Image.alpha_composite(white, image.convert("RGBA")).convert("RGB"))


def agreement(folder: Path) -> None:
    files, agreeing = sorted(path for path in folder.rglob("*") if path.is_file()), 0
    print("| File | Page | Mean difference | Largest |\n|---|---|---|---|")
    for path in files:
        means = []
        for number in range(1, len(survey(path)) + 1):
            ours = read(path, number).srgb()
            try:
                difference = np.abs(ours.astype(np.int16) - by_vips(path, number))
            except subprocess.CalledProcessError as error:
                print(f"| {path.name} | {number} | libvips fails: {error.stderr.strip().splitlines()[-1]} | |")
                means.append(np.inf)
            else:
                print(f"| {path.name} | {number} | {difference.mean():.2f} | {difference.max()} |", flush=True)
                means.append(difference.mean())
        agreeing += max(means) <= AGREES
    print(f"\nAll {len(files)} files are read, and {agreeing} are within {AGREES:g} of libvips on average.")


def memory() -> None:
    print("| 24 megapixels | Measured, bytes a pixel | Promised |\n|---|---|---|")
    for name, data in _large_files():
        (info,) = survey(data)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            used = pool.apply(_peak, [data])
        pixels = info.width * info.height
        print(f"| {name} | {used / pixels:.1f} | {info.peak_bytes / pixels:.1f} |", flush=True)


def _large_files() -> Iterator[tuple[str, bytes]]:
    rgb = np.tile(page(width=1000, height=1000), (6, 4, 1))
    wide = rgb * np.uint16(256) + np.random.default_rng(0).integers(0, 256, rgb.shape, np.uint8)
    yield "TIFF, raw", tiff_file(rgb)
    yield "TIFF, raw, Lab", tiff_file(rgb, photometric="cielab")
    yield (
        "TIFF, 48-bit, LZW, Adobe RGB",
        tiff_file(wide, compression="lzw", iccprofile=imagecodecs.cms_profile("adobergb")),
    )
    yield "TIFF, 48-bit, LZW, one strip", tiff_file(wide, compression="lzw", rowsperstrip=len(rgb))
    yield "TIFF, JPEG tiles", tiff_file(rgb, compression="jpeg", tile=(256, 256))
    yield "TIFF, YCbCr", tiff_file(rgb, photometric="ycbcr", subsampling=(1, 1))
    yield "TIFF, G4", pillow_file(rgb[..., 1] > 128, "tiff", compression="group4")
    yield "JPEG", encode(rgb, "jpeg")
    yield "JPEG, progressive", pillow_file(rgb, "jpeg", progressive=True, subsampling=0)
    yield "PNG", encode(rgb)
    yield "JPEG 2000", imagecodecs.jpeg2k_encode(rgb, 40, numthreads=1)
    yield "WebP, lossless", encode(rgb, "webp")
    yield "AVIF, 10-bit", imagecodecs.avif_encode(wide >> 6, 60, bitspersample=10, speed=10, numthreads=1)


def _peak(data: bytes) -> int:
    warm_up()
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _status("VmRSS")
    read(data).srgb()
    return _status("VmHWM") - before


def _status(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def tiff_file(pixels: np.ndarray, **options: object) -> bytes:
    tifffile.imwrite(file := io.BytesIO(), pixels, maxworkers=1, **options)
    return file.getvalue()


def pillow_file(pixels: np.ndarray, format: str, **options: object) -> bytes:
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def _run(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace").stdout


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    memory() if sys.argv[1] == "--memory" else agreement(Path(sys.argv[1]))
