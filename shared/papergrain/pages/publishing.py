"""A batch of packed pages as a static web site."""

import base64
import hashlib
import html
import json
import shutil
import string
import tempfile
from collections.abc import Iterable
from importlib import resources
from pathlib import Path

import numpy as np
from imagecodecs import webp_encode

from papergrain.arrays import Pixels
from papergrain.errors import BadParameterError
from papergrain.pages import container, panels
from papergrain.pages.cells import CELL
from papergrain.pages.grain import NEUTRAL, TILE

_VIEWER = resources.files(__package__) / "viewer"
_TILE_QUALITIES = range(40, panels.EXACT + 1, 5)
_TILE_ERROR = 0.55  # levels, times the root of the tile's spread: strong grain hides more error, but not in proportion


def publish(pages: Iterable[tuple[str, bytes]], folder: Path | str, title: str) -> None:
    """Write a page-turning viewer of (name, packed page) pairs into a new or empty folder.

    Pages are taken one at a time. Nothing is overwritten, and nothing is left behind if a page is refused.
    """
    folder = Path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadParameterError(f"{folder} exists and is not an empty folder. Publish to a new one, or remove it.")
    made = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        try:
            _write_site(pages, Path(scratch), title)
        except BaseException:
            shutil.rmtree(folder if made else scratch)
            raise
        for path in list(Path(scratch).iterdir()):
            path.rename(folder / path.name)


def _write_site(pages: Iterable[tuple[str, bytes]], folder: Path, title: str) -> None:
    (folder / "images").mkdir()
    entries = [_entry(name, container.load(data, name), folder) for name, data in pages]
    if not entries:
        raise BadParameterError("There is nothing to publish. Give at least one packed page.")
    book = {"tile": TILE, "cell": CELL, "brightness": 255 / NEUTRAL, "pages": entries}
    # In a script element only "<" can end the data.
    data = json.dumps(book, separators=(",", ":")).replace("<", "\\u003c")
    index = string.Template((_VIEWER / "index.html").read_text("utf-8")).substitute(title=html.escape(title), book=data)
    (folder / "index.html").write_text(index, "utf-8", errors="replace")
    for name in ("viewer.css", "viewer.js"):
        (folder / name).write_bytes((_VIEWER / name).read_bytes())


def _entry(name: str, page: container.Page, folder: Path) -> dict[str, object]:
    """Write a page's images, and say where they go."""
    places = zip(panels.regions(page.width, page.height), page.panels, strict=True)
    entry = {"name": name, "width": page.width, "height": page.height}
    entry["panels"] = [{**place._asdict(), "image": _store(image, folder)} for place, image in places]
    if page.grain:
        entry["tile"] = _store(_small_tile(page.grain.tile()), folder)
        entry["mask"] = _store(_mask_sheet(page.grain.strength), folder, "css")
    return entry


def _small_tile(tile: Pixels) -> bytes:
    """The tile in the fewest bytes that keep its look; noise is dear to code exactly."""
    allowed = _TILE_ERROR * np.sqrt(tile.std())
    for quality in _TILE_QUALITIES:
        image = panels.encode(tile, quality)
        if np.std(panels.decode(image, TILE, TILE)[..., 0] - tile.astype(float)) <= allowed:
            break
    return min(image, panels.encode(tile, panels.EXACT), key=len)


def _mask_sheet(strength: Pixels) -> bytes:
    """The map as a style sheet's own data, since a browser refuses a mask from a file when there is no server."""
    mask = np.zeros((*strength.shape, 4), np.uint8)
    mask[..., 3] = strength
    return b".grain{mask-image:url(data:image/webp;base64,%s)}" % base64.b64encode(webp_encode(mask, lossless=True))


def _store(image: bytes, folder: Path, suffix: str | None = None) -> str:
    """Write an image under its hash, so that it can be cached for ever and no page's name becomes a path."""
    address = f"images/{hashlib.sha256(image).hexdigest()[:16]}.{suffix or panels.suffix(image)}"
    (folder / address).write_bytes(image)
    return address
