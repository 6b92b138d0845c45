"""Copying all that lasts to a folder and back, and checking it where it lies."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from . import batches, keys, libraries, models
from .backend import Backend
from .errors import ConflictError, NotFoundError, StoredDataError, UnavailableError
from .files import KEPT, OUTPUTS
from .kinds.fields import Model
from .references import Reference
from .retention import LINEAGE
from .store import Entry, Record

CONTENTS = "papergrain-backup.json"
_RECORDS: dict[str, type[Record]] = {
    libraries.RECORDS: Reference,
    models.RECORDS: models.TrainedModel,
    batches.MANIFESTS: batches.Manifest,
    keys.RECORDS: keys.StoredKey,
}

Track = Callable[[list[Entry]], Iterator[Entry]]


class Item(Model):
    sha256: str
    media_type: str


class Contents(Record):
    objects: dict[str, Item]


def backup(backend: Backend, folder: Path, track: Track = iter) -> Contents:
    """Copy every object. The folder is empty or holds an earlier backup, whose files are not fetched again."""
    if folder.exists() and any(folder.iterdir()) and not (folder / CONTENTS).exists():
        raise ConflictError(f"{folder} holds something other than a backup; name an empty folder")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not (folder / CONTENTS).exists():
        (folder / CONTENTS).write_text("{}")  # marks the folder, and is refused by restore until the end
    objects = {}
    # Records are listed first, so that every file which they refer to is in the later listing.
    records = [entry for prefix in (*_RECORDS, LINEAGE) for entry in backend.store.entries(prefix)]
    for entry in track([*records, *backend.store.entries(KEPT), *backend.store.entries(OUTPUTS)]):
        path = _inside(folder, entry.key)
        with suppress(NotFoundError):
            media_type = backend.store.stat(entry.key).media_type
            sha256 = _sha256(path) if path.exists() else None
            if sha256 is None or sha256 != _content_id(entry.key):
                sha256 = _fetch(backend, entry.key, path)
            objects[entry.key] = Item(sha256=sha256, media_type=media_type)
    contents = Contents(objects=objects)
    (folder / f"{CONTENTS}.part").write_text(contents.model_dump_json())
    (folder / f"{CONTENTS}.part").replace(folder / CONTENTS)
    # What was deleted or purged since the earlier backup must not live on here.
    for prefix in (*_RECORDS, LINEAGE, KEPT, OUTPUTS):
        for path in (folder / prefix).rglob("*"):
            if path.is_file() and path.relative_to(folder).as_posix() not in objects:
                path.unlink()
    return contents


def restore(backend: Backend, folder: Path, track: Callable[[list[str]], Iterator[str]] = iter) -> int:
    """Add a backup's objects to the installation, once all have passed their check. Returns how many were added."""
    try:
        contents = Contents.model_validate_json((folder / CONTENTS).read_bytes())
    except (OSError, ValueError):
        raise StoredDataError(f"{folder} holds no finished backup that this release can read") from None
    for key, item in contents.objects.items():
        if not _inside(folder, key).is_file() or _sha256(folder / key) != item.sha256:
            raise StoredDataError(f"{folder / key} is missing or damaged; nothing was restored")
    backend.store.prepare()
    # A record that the installation already has may be newer than the backup's. A file is always written, which
    # mends a damaged one.
    present = {entry.key for prefix in _RECORDS for entry in backend.store.entries(prefix)}
    missing = sorted(contents.objects.keys() - present, key=lambda key: _content_id(key) is None)
    for key in track(missing):
        with (folder / key).open("rb") as file:
            item = contents.objects[key]
            backend.store.send(key, file, (folder / key).stat().st_size, item.sha256, item.media_type)
    backend.libraries.drop_index()
    return len(missing)


def verify(backend: Backend, track: Track = iter) -> tuple[int, list[str]]:
    """Read every object. Returns how many there are, and a line for each fault."""
    entries, faults = list(backend.store.entries()), []
    needed: dict[str, str] = {}
    for entry in track(entries):
        try:
            if expected := _content_id(entry.key):
                digest = hashlib.sha256()
                for chunk in backend.store.stream(entry.key):
                    digest.update(chunk)
                if digest.hexdigest() != expected:
                    faults.append(f"{entry.key} does not match its checksum")
                continue
            record = backend.store.read(entry.key, _RECORDS.get(entry.key.partition("/")[0] + "/", Record))
        except NotFoundError:
            continue
        except StoredDataError as error:
            faults.append(str(error))
            continue
        except UnavailableError:
            backend.store.prepare()  # raises if the store is away, and not just this object
            faults.append(f"{entry.key} cannot be read")
            continue
        if isinstance(record, Reference):
            needed |= dict.fromkeys((record.capture.image.id, record.capture.thumbnail.id), entry.key)
        elif isinstance(record, models.TrainedModel):
            needed |= dict.fromkeys((record.id, *record.images), entry.key)
    stored = {_content_id(entry.key) for entry in backend.store.entries(KEPT)}
    faults += [f"{key} refers to the missing file {file}" for file, key in needed.items() if file not in stored]
    return len(entries), faults


def _fetch(backend: Backend, key: str, path: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f"{path.name}.part")
    with part.open("wb") as file:
        file.writelines(backend.store.stream(key))
    sha256 = _sha256(part)
    if _content_id(key) not in (None, sha256):
        part.unlink()
        raise StoredDataError(f"{key} does not match its checksum; upload the file again or purge it, then back up")
    part.replace(path)
    return sha256


def _content_id(key: str) -> str | None:
    return key.rpartition("/")[2] if key.startswith((KEPT, OUTPUTS)) else None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _inside(folder: Path, key: str) -> Path:
    if not (folder / key).resolve().is_relative_to(folder.resolve()):
        raise StoredDataError(f"{key} points outside the backup")
    return folder / key
