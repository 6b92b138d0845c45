"""The Python client of papergrain's HTTP API."""

from .client import Client
from .errors import ApiError, JobFailedError, NotConnectedError, PapergrainError

__all__ = ["ApiError", "Client", "JobFailedError", "NotConnectedError", "PapergrainError"]
