"""The service's errors. Each class carries its problem code and HTTP status, once."""

from typing import Self

from pydantic import ValidationError


class ServiceError(Exception):
    code = "internal-error"
    status = 500
    retry_after: int | None = None


class BadParameterError(ServiceError):
    code = "bad-parameter"
    status = 422

    def __init__(self, fields: dict[str, str]) -> None:
        super().__init__("; ".join(f"{field}: {message}" for field, message in fields.items()))
        self.fields = fields

    @classmethod
    def of(cls, error: ValidationError) -> Self:
        faults = error.errors(include_url=False)[:20]
        return cls(
            {".".join(map(str, f["loc"])) or "parameters": f["msg"].removeprefix("Value error, ") for f in faults}
        )


class ChecksumError(ServiceError):
    code = "checksum-mismatch"
    status = 422


class UnauthorizedError(ServiceError):
    code = "unauthorized"
    status = 401


class ForbiddenError(ServiceError):
    code = "forbidden"
    status = 403


class NotFoundError(ServiceError):
    code = "not-found"
    status = 404


class ConflictError(ServiceError):
    code = "conflict"
    status = 409


class TooLargeError(ServiceError):
    code = "too-large"
    status = 413


class QueueFullError(ServiceError):
    code = "queue-full"
    status = 429
    retry_after = 2


class UnavailableError(ServiceError):
    code = "unavailable"
    status = 503
    retry_after = 1


class StorageFullError(ServiceError):
    code = "storage-full"
    status = 507


class StoredDataError(ServiceError):
    """A stored object is damaged, or was written by a later release."""

    code = "unreadable-record"
