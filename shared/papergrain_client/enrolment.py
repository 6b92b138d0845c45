"""From a catalogue's row to the parameters of an enrolment."""

from typing import Any

from .catalogue import Entry

_CAPTURE_COLUMNS = ("rig", "side", "light", "um_per_pixel")


def parameters(row: Entry) -> dict[str, Any]:
    metadata = dict(row.metadata)
    own = {"paper": row.paper, "sheet": row.sheet, "package": row.package}
    own |= {column: metadata.pop(column, None) for column in _CAPTURE_COLUMNS}
    return {**{key: value for key, value in own.items() if value}, "metadata": metadata}
