"""Finding the service and its key."""

import json
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from .errors import NotConnectedError


def local_file() -> Path:
    """Where `papergrain up` leaves its address, its key and its data folder."""
    return platformdirs.user_config_path("papergrain") / "connection.json"


def local_stack() -> dict[str, str]:
    with suppress(FileNotFoundError):
        return dict(json.loads(local_file().read_bytes()))
    return {}


def resolve(url: str | None, key: str | None) -> tuple[str, str]:
    """The arguments, or else `PAPERGRAIN_URL` and `PAPERGRAIN_API_KEY`, or else the stack on this machine."""
    url, key = url or os.environ.get("PAPERGRAIN_URL"), key or os.environ.get("PAPERGRAIN_API_KEY")
    local = {} if url and key else local_stack()
    url = url or local.get("url")
    if not url:
        raise NotConnectedError("no service is known; start one with `papergrain up`, or set PAPERGRAIN_URL")
    if urlsplit(url).scheme not in ("http", "https"):
        raise NotConnectedError(f"the service's address must begin with http:// or https://, unlike {url}")
    # The local key is for the local service, and is never sent to another.
    if not key and url.rstrip("/").replace("//localhost", "//127.0.0.1") == local.get("url"):
        key = local["key"]
    if not key:
        raise NotConnectedError(f"no key is known for {url}; set PAPERGRAIN_API_KEY")
    return url.rstrip("/"), key.strip()
