"""The note by which an interrupted run finds its batch again."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from papergrain_backend.jobs import derived_id
from papergrain_client import ApiError, Client

from . import display, outputs
from .inputs import Item


class Bookmark:
    def __init__(self, client: Client, kind: str, parameters: dict[str, Any], places: list[Path]) -> None:
        run = derived_id(client.url, kind, repr(sorted(parameters.items())), [str(path.resolve()) for path in places])
        self._client, self._path = client, platformdirs.user_state_path("papergrain") / "runs" / run
        self._library = parameters.get("library")

    def batch(self, title: str, items: list[Item]) -> str:
        """The interrupted run's batch if that still holds, or else a new one."""
        states = sorted(map(_state, items))
        batch = self._earlier(set(states)) or str(self._client.open_batch(title)["id"])
        outputs.write(self._path, json.dumps({"batch": batch, "states": states}).encode())
        return batch

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    def _earlier(self, states: set[str]) -> str | None:
        with suppress(FileNotFoundError, ApiError):  # there was none, or its batch or library is gone
            earlier = json.loads(self._path.read_bytes())
            counts = self._client.get("batches", earlier["batch"])["counts"]
            if self._library and counts["succeeded"]:
                self._client.get("libraries", self._library)
            expired = counts["total"] and not self._client.get("batches", earlier["batch"], "jobs", limit=1)["items"]
            # A file that has changed would stand in the batch twice, and one that is gone would stay in it.
            if states.issuperset(earlier["states"]) and not counts["cancelled"] and not expired:
                display.say("Going on with the run that was interrupted.")
                return str(earlier["batch"])
            display.say("Files or jobs have changed since the run was interrupted, so it starts again.")
            self._client.post("batches", earlier["batch"], "cancel")
        return None


def _state(item: Item) -> str:
    written = None
    with suppress(OSError):
        written = item.path and ((status := item.path.stat()).st_size, status.st_mtime_ns)
    return derived_id(item.name, written, repr(item.parameters))
