"""The object store, through plain S3 calls alone."""

import io
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import IO, BinaryIO, Literal, TypeVar, cast

import urllib3
from minio import Minio
from minio.error import MinioException, S3Error
from pydantic import BaseModel, ValidationError

from .errors import NotFoundError, StorageFullError, StoredDataError, UnavailableError
from .settings import Settings

PART_BYTES = 16 << 20  # an upload is held in memory one part at a time
CHUNK_BYTES = 1 << 20
_FULL = ("XMinioStorageFull", "QuotaExceeded", "XMinioAdminBucketQuotaExceeded")


class Record(BaseModel):
    """A JSON document in the store."""

    format: Literal[1] = 1


_Record = TypeVar("_Record", bound=Record)


@dataclass(frozen=True)
class Entry:
    key: str
    size: int
    modified: datetime
    media_type: str = "application/octet-stream"


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except S3Error as error:
        if error.code == "NoSuchKey":
            raise NotFoundError(f"{error.object_name} is not in the store") from None
        # A disk that fills in the middle of a write is an InternalError to MinIO, with the system's own words.
        if error.code in _FULL or "no space left" in str(error.message):
            raise StorageFullError("the store's disk is full; free some space and send this again") from None
        raise UnavailableError(f"the store answered {error.code}") from None
    except (MinioException, urllib3.exceptions.HTTPError) as error:
        # A refused certificate says why. Other errors may quote a signed address.
        reason = getattr(error, "reason", error)
        told = reason if isinstance(reason, urllib3.exceptions.SSLError) else type(reason).__name__
        raise UnavailableError(f"the store cannot be reached ({told})") from None


class Store:
    """One bucket. Make one in each process: a client inherited across `fork` mixes up its answers."""

    def __init__(self, settings: Settings) -> None:
        self._bucket = settings.s3_bucket
        self._http = urllib3.PoolManager(
            maxsize=32,
            # The one retry replaces a pooled connection that a restart has closed.
            retries=urllib3.Retry(1),
            timeout=urllib3.Timeout(connect=2, read=4),
            ca_certs=str(settings.ca_file) if settings.ca_file else None,
        )
        self._s3 = Minio(
            f"{settings.s3_url.host}:{settings.s3_url.port}",
            access_key=settings.s3_access_key.get_secret_value(),
            secret_key=settings.s3_secret_key.get_secret_value(),
            secure=settings.s3_url.scheme == "https",
            region=settings.s3_region,
            http_client=self._http,
        )

    def close(self) -> None:
        self._http.clear()

    def prepare(self) -> None:
        """Make the bucket if it is missing."""
        with _translated():
            if not self._s3.bucket_exists(self._bucket):
                self._s3.make_bucket(self._bucket)

    def put(self, key: str, data: IO[bytes], size: int, media_type: str = "application/octet-stream") -> None:
        with _translated():
            self._s3.put_object(
                self._bucket,
                key,
                cast("BinaryIO", data),
                size,
                media_type,
                part_size=PART_BYTES,
                num_parallel_uploads=1,
            )

    def get(self, key: str, admit: Callable[[int], object] = int) -> bytes:
        """`admit` hears the object's size before any of it is read, and may raise."""
        with self._opened(key) as response:
            admit(int(response.headers["Content-Length"]))
            return response.read()

    def stream(self, key: str) -> Iterator[bytes]:
        with self._opened(key) as response:
            yield from response.stream(CHUNK_BYTES)

    @contextmanager
    def _opened(self, key: str) -> Iterator[urllib3.BaseHTTPResponse]:
        with _translated():
            response = self._s3.get_object(self._bucket, key)
            try:
                yield response
            finally:
                response.close()
                response.release_conn()

    def stat(self, key: str) -> Entry:
        with _translated():
            found = self._s3.stat_object(self._bucket, key)
        return Entry(key, found.size or 0, cast("datetime", found.last_modified), str(found.content_type))

    def entries(self, prefix: str = "") -> Iterator[Entry]:
        with _translated():
            for found in self._s3.list_objects(self._bucket, prefix, recursive=True):
                yield Entry(str(found.object_name), found.size or 0, cast("datetime", found.last_modified))

    def delete(self, key: str) -> None:
        with _translated():
            self._s3.remove_object(self._bucket, key)

    def write(self, key: str, record: Record) -> None:
        data = record.model_dump_json().encode()
        self.put(key, io.BytesIO(data), len(data), "application/json")

    def read(self, key: str, kind: type[_Record]) -> _Record:
        try:
            return kind.model_validate_json(self.get(key))
        except ValidationError:
            raise StoredDataError(f"the record {key} is damaged, or a later release wrote it") from None

    def read_all(self, prefix: str, kind: type[_Record]) -> Iterator[_Record]:
        """Every record under a prefix, but for those deleted meanwhile."""

        def read(entry: Entry) -> _Record | None:
            with suppress(NotFoundError):
                return self.read(entry.key, kind)
            return None

        with ThreadPoolExecutor(8) as pool:
            for group in groups(self.entries(prefix), 256):
                yield from filter(None, pool.map(read, group))


_Item = TypeVar("_Item")


def groups(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    remaining = iter(items)
    while group := list(islice(remaining, size)):
        yield group
