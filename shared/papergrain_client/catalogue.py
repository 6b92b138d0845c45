"""Catalogues: tables that say which paper each file shows, as spreadsheets save them and people type them."""

import codecs
import csv
import io
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from os import PathLike
from pathlib import Path

_Row = tuple[int, list[str]]

_HEADINGS = {
    "file": "file|files|filename|filepath|imagefile",
    "paper": "paper|papers|paperid|papername",
    "sheet": "sheet|sheetid|sheetno|sheetnumber",
    "package": "package|packageid|packageno|packagenumber",
    "maker": "maker|manufacturer",
    "brand": "brand",
    "date": "date",
    "rig": "rig",
    "side": "side",
    "light": "light",
    "um_per_pixel": "(um|μm|microns?|micromet(re|er)s?)(per)?(pixel|px)",
}
_DELIMITERS = ",;\t|"
_NO_VALUE = {"-", "–", "—", "n/a", "#n/a", "na", "null", "nan", "none"}
_NAMED_MONTHS = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_MIDNIGHT = r"[ T](00?:00(:00(\.0+)?)?|12:00(:00)? AM)(Z|\+00:00)?$"


class CatalogueError(ValueError):
    """The catalogue cannot be read, or can be read in two ways."""


@dataclass(frozen=True)
class Entry:
    """One row, numbered as a spreadsheet shows it."""

    row: int
    file: str
    paper: str
    sheet: str | None = None
    package: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Assignment:
    by_file: dict[str, Entry]
    rows_without_file: list[Entry]
    files_without_row: list[str]


def read_catalogue(path: str | PathLike[str]) -> list[Entry]:
    path = Path(path)
    try:
        return parse_catalogue(path.read_bytes(), path.name)
    except OSError as error:
        raise CatalogueError(f"{path.name}: {error.strerror}.") from error


def parse_catalogue(data: bytes, name: str) -> list[Entry]:
    """The rows of a CSV, TSV or xlsx file. The content tells the format; `name` is for messages."""
    try:
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            raise CatalogueError("it is an old or password-protected Excel file. Save it as xlsx or CSV.")
        return _entries(*_table(_worksheets(data) if data.startswith(b"PK\3\4") else _splittings(data)))
    except (CatalogueError, csv.Error, UnicodeError) as error:
        raise CatalogueError(f"{name}: {error}") from error


def assign(entries: list[Entry], files: list[str]) -> Assignment:
    """Pair rows with files, which are POSIX paths below the enrolled folder."""
    named: dict[str, list[str]] = defaultdict(list)
    for file in files:
        named[file].append(file)
    return Assignment({e.file: e for e in entries if e.file in named}, [e for e in entries if e.file not in named], [])


def _splittings(data: bytes) -> dict[str, list[_Row]]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252")
    return {d: list(enumerate(csv.reader(io.StringIO(text, newline=""), delimiter=d), 1)) for d in _DELIMITERS}


def _worksheets(data: bytes) -> dict[str, list[_Row]]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    return {
        sheet.title: list(enumerate((["" if v is None else str(v) for v in row] for row in sheet.values), 1))
        for sheet in book.worksheets
    }


def _key(heading: str) -> str:
    bare = re.sub(r"[\W_]", "", heading.casefold())
    return next((key for key, spellings in _HEADINGS.items() if re.fullmatch(spellings, bare)), heading.strip())


def _table(candidates: dict[str, list[_Row]]) -> tuple[list[str], list[_Row]]:
    for rows in candidates.values():
        for index, (_, cells) in enumerate(rows):
            if {"file", "paper"} <= set(keys := [_key(cell) for cell in cells]):
                return keys, rows[index + 1 :]
    raise CatalogueError('no row has the headings "file" and "paper".')


def _entries(keys: list[str], rows: list[_Row]) -> list[Entry]:
    entries = []
    for number, cells in rows:
        if values := {key: cell.strip() for key, cell in zip(keys, cells, strict=False) if cell.strip()}:
            own = values.pop("file", ""), values.pop("paper", ""), values.pop("sheet", None), values.pop("package", None)
            entries.append(Entry(number, *own, values))
    return entries
