"""Catalogues: tables that say which paper each file shows, as spreadsheets save them and people type them."""

import codecs
import csv
import io
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import takewhile
from operator import eq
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
    "date": "date|dated",
    "rig": "rig",
    "side": "side",
    "light": "light",
    "um_per_pixel": "(um|μm|microns?|micromet(re|er)s?)(per)?(pixel|px)",
}
_NEEDED = {"file", "paper"}
_HEADER_WITHIN = 100
_END = "\uffff"
_DELIMITERS = ",;\t|"
_NO_VALUE = {"-", "–", "—", "n/a", "#n/a", "na", "null", "nan"}
_DAYS = ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_MIDNIGHT = r"[ T](00?:00(:00(\.0+)?)?|12:00(:00)? AM)(Z|\+00:00)?$"


class CatalogueError(ValueError):
    """The catalogue cannot be read, or can be read in two ways."""


@dataclass(frozen=True)
class Entry:
    """One row, numbered as a spreadsheet shows it. A row that lacks its file or its paper has "" there."""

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
        return _entries(_worksheets(data) if data.startswith(b"PK\3\4") else _splittings(data))
    except (csv.Error, UnicodeError) as error:
        raise CatalogueError(f"{name}: it cannot be read as a table ({error}). Save it as CSV UTF-8.") from error
    except CatalogueError as error:
        raise CatalogueError(f"{name}: {error}") from error


def assign(entries: list[Entry], files: list[str], folder: str = "") -> Assignment:
    """Pair rows with files, which are POSIX paths below the enrolled folder, whose own path or name is `folder`.

    Rows that name a file exactly are served first, and looser spellings choose among the files that are left.
    """
    by_file: dict[str, Entry] = {}
    waiting = entries
    further_up = _further_up(entries, folder)
    for of_row, of_file in [*_SPELLINGS, (further_up, lambda file: _tails(file)[:1] + _stems(file)[:1])]:
        if not waiting:
            break
        known, taken = defaultdict(list), set(by_file)
        for file in files:
            for spelling in of_file(file):
                known[spelling].append(file)
        unmatched = []
        for entry in waiting:
            found = next((known[spelling] for spelling in of_row(entry.file) if spelling in known), [])
            free = [file for file in found if file not in taken]
            if free or (found and of_row is not further_up):
                _agree(by_file.setdefault(_only(free or found, entry), entry), entry)
            else:
                unmatched.append(entry)
        waiting = unmatched
    return Assignment(by_file, waiting, [file for file in files if file not in by_file])


def _path(name: str) -> str:
    return "/".join(part for part in re.split(r"[/\\]", _plain(name)) if part not in ("", "."))


def _tails(name: str) -> list[str]:
    parts = _path(name).casefold().split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _stems(name: str) -> list[str]:
    return [re.sub(r"\.\w+$", "", tail) for tail in _tails(name)]


def _further_up(entries: list[Entry], folder: str) -> Callable[[str], list[str]]:
    """What may be left of a row's path below the enrolled folder. A row of another folder must take no file."""
    above = _path(folder).casefold().split("/")[::-1]

    def cuts(row: str) -> Iterator[tuple[int, str]]:
        """Each tail, with the number of folders before it that are also those above the files."""
        parts, is_full = _path(row).casefold().split("/"), re.match(r"[/\\]|[A-Za-z]:", row)
        for start in range(1, len(parts)):
            same = len(list(takewhile(bool, map(eq, parts[:start][::-1], above))))
            # A full path may be that of another machine, so one folder that agrees will do.
            if same == min(start, len(above)) or (is_full and (same or start < len(parts) - 1)):
                yield same, "/".join(parts[start:])

    most = max((same for entry in entries for same, _ in cuts(entry.file)), default=0)
    return lambda row: [tail for same, tail in cuts(row) if same == most]


def _number(name: str) -> list[str]:
    return [name.lstrip("0")] if name.isdecimal() else []


_SPELLINGS: list[tuple[Callable[[str], list[str]], Callable[[str], list[str]]]] = [
    (lambda row: [row], lambda file: [file]),
    (lambda row: [_path(row)], lambda file: [_path(file)]),
    (lambda row: _tails(row)[:1], lambda file: _tails(file)[:1]),  # in other letter case
    (lambda row: _tails(row)[:1], lambda file: _tails(file) + _stems(file)),  # without folders or extension
    (_number, lambda file: _number(_stems(file)[-1])),  # a spreadsheet drops leading zeros
]


def _only(files: list[str], entry: Entry) -> str:
    if not entry.paper:
        raise CatalogueError(f'Row {entry.row} of the catalogue gives no paper for "{entry.file}". Fill it in.')
    files = list(dict.fromkeys(files))
    files = [file for file in files if entry.paper.casefold() in _tails(file)[0].split("/")[:-1]] or files
    if len(files) > 1:
        raise CatalogueError(
            f'Row {entry.row} of the catalogue: "{entry.file}" could be {files[0]} or {files[1]}. '
            "Write it with its folder and extension."
        )
    return files[0]


def _agree(first: Entry, second: Entry) -> None:
    if replace(second, row=first.row, file=first.file) != first:
        raise CatalogueError(
            f'Rows {first.row} and {second.row} of the catalogue both name "{second.file}", and differ. Remove one.'
        )


def _splittings(data: bytes) -> Iterator[list[_Row]]:
    """The table under each separator. The right one is that which yields the headings."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252")
    declared = re.match(r'(?i)"?sep=(.)"?[\r\n]+', text)
    text = text[declared.end() if declared else 0 :].rstrip("\x1a")
    for delimiter in declared[1] if declared else _DELIMITERS:
        # A quote that is never closed swallows this last line too, which gives it away.
        lines = io.StringIO(f"{text}\n{_END}", newline="")
        yield list(enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1))


def _worksheets(data: bytes) -> list[list[_Row]]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that openpyxl would not keep
            book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except Exception as error:  # whatever its ZIP and XML parsers raise
        raise CatalogueError("it is damaged, or no xlsx workbook. Save it as xlsx or CSV.") from error
    tables = []
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        # Only cells that exist: formatting alone can stretch a sheet to a million rows.
        cells = {place: _shown(cell.value) for place, cell in sheet._cells.items() if cell.value is not None}
        for span in sheet.merged_cells.ranges:
            if value := cells.get((span.min_row, span.min_col)):
                cells |= {(row, span.min_col): value for row in range(span.min_row, span.max_row + 1)}
        columns, rows = sorted({column for _, column in cells}), sorted({row for row, _ in cells})
        tables.append([(row, [cells.get((row, column), "") for column in columns]) for row in rows])
    return tables


def _shown(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else re.sub(_MIDNIGHT, "", str(value))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().strip("\ufeff\u200b\0").strip()


def _key(heading: str) -> str:
    bare = re.sub(r"[\W_]", "", heading.casefold())
    known = (key for key, spellings in _HEADINGS.items() if re.fullmatch(spellings, bare))
    return next(known, "_".join(_plain(heading).lower().split()))


def _header(rows: list[_Row]) -> int | None:
    return next((at for at, (_, cells) in enumerate(rows[:_HEADER_WITHIN]) if set(map(_key, cells)) >= _NEEDED), None)


def _entries(tables: Iterable[list[_Row]]) -> list[Entry]:
    found = [rows[at:] for rows in tables if (at := _header(rows)) is not None]
    if not found:
        raise CatalogueError('no row has the headings "file" and "paper". Put them above their columns.')
    entries = [entry for rows in found for entry in _rows(rows)]
    if not entries:
        raise CatalogueError("there are no rows below the headings.")
    return entries


def _rows(table: list[_Row]) -> Iterator[Entry]:
    (_, headings), *rows = table
    keys = [_key(heading) for heading in headings]
    records = {number: _record(number, keys, cells) for number, cells in rows if cells != headings}
    for key in set(keys):
        _drop_zero_fractions([values for values in records.values() if key in values], key)
    dates = [values.get("date", "") for values in records.values()]
    forms = _DAYS + _day_orders(dates)
    for number, values in records.items():
        if not _NEEDED & values.keys():
            continue
        if "date" in values:
            values["date"] = _date(values["date"], number, forms)
        if "um_per_pixel" in values:
            values["um_per_pixel"] = _micrometres(values["um_per_pixel"], number)
        file, paper = values.pop("file", ""), values.pop("paper", "")
        if paper or not file.startswith("#"):
            yield Entry(number, file, paper, values.pop("sheet", None), values.pop("package", None), values)


def _drop_zero_fractions(records: list[dict[str, str]], key: str) -> None:
    """1923.0 is a whole number that a program wrote, unless its column also has labels such as 1923.1."""
    if key == "date" or not any(re.fullmatch(r"\d+[.,]\d*[1-9]\d*", values[key]) for values in records):
        for values in records:
            values[key] = re.sub(r"^(\d+)[.,]00?$", r"\1", values[key])


def _record(number: int, keys: list[str], cells: list[str]) -> dict[str, str]:
    if cells == [_END]:
        return {}
    if cells and cells[-1].endswith(_END):
        raise CatalogueError(f"row {number} opens a quotation mark that is never closed. Close or remove it.")
    if any(map(_plain, cells[len(keys) :])):
        raise CatalogueError(f"row {number} has more cells than headings. Put values with a separator in quotes.")
    values: dict[str, str] = {}
    for key, cell in zip(keys, cells, strict=False):
        value = re.sub(r'^="(.*)"$', r"\1", _plain(cell)).replace("\r\n", "\n")
        if not key or not value or (key not in _NEEDED and value.casefold() in _NO_VALUE):
            continue
        if key in _NEEDED and re.fullmatch(r"#(N/A|REF!|VALUE!|NAME\?)|\d[.,]\d+E\+\d\d", value):
            raise CatalogueError(f"row {number}: the spreadsheet has turned the {key} into {value}. Enter it as text.")
        if values.setdefault(key, value) != value:
            raise CatalogueError(f'two columns mean "{key}", and differ in row {number}. Rename one.')
    return values


def _day_orders(dates: list[str]) -> tuple[str, ...]:
    """Day first, month first or both, as far as the column's numbers above 12 tell."""
    pairs = [(int(m[1]), int(m[2])) for date in dates if (m := re.match(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}", date))]
    day_first, month_first = any(first > 12 for first, _ in pairs), any(second > 12 for _, second in pairs)
    orders = ("%d %m %Y", "%m %d %Y")
    return orders if day_first == month_first else (orders[month_first],)


def _date(text: str, row: int, forms: tuple[str, ...]) -> str:
    """A day in ISO form where the text means one day only. Any other text stays as it is: only its years are used."""
    text = re.sub(_MIDNIGHT, "", unicodedata.normalize("NFKC", text))
    if re.fullmatch(r"\d{5}([.,]\d+)?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\2\d\d|[A-Za-z]{3}-\d\d", text):
        raise CatalogueError(f'row {row}: the date "{text}" does not show its century. Write the year in four digits.')
    if re.fullmatch(r"[12][,. ']\d{3}", text):
        return text[0] + text[2:]
    words = " ".join(re.findall(r"[^-/., ]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text)))
    words = re.sub(r"^([12]\d{3})(\d\d)(\d\d)$", r"\1 \2 \3", words)
    days = set()
    for form in ("%d %m %Y",) if re.fullmatch(r"\d\d?\.\d\d?\.\d{4}", text) else forms:
        with suppress(ValueError):
            days.add(datetime.strptime(words, form).date().isoformat())
    return days.pop() if len(days) == 1 else text


def _micrometres(text: str, row: int) -> str:
    """A comma is a decimal comma, since no capture has pixels of a thousand micrometres."""
    with suppress(ValueError):
        if (
            0
            < (value := float(re.sub(r"(?i)\s*[uµμ]m$", "", unicodedata.normalize("NFKC", text)).replace(",", ".")))
            < float("inf")
        ):
            return f"{value:.15g}"
    raise CatalogueError(f'row {row}: um_per_pixel is "{text}". Write a number, such as 6.5.')
