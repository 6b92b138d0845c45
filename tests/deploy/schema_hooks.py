"""Loaded by Schemathesis, to keep its requests short and to let them get past "not found"."""

import json
import os
import re
import zlib
from contextlib import suppress

import schemathesis

STORED = json.loads(os.environ["STORED"])
"""A value that exists, for each field that names something."""


@schemathesis.hook
def before_call(context, case, kwargs):
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        if 0.05 < float(case.query["wait"]) < float("inf"):
            case.query["wait"] = 0.05
    path = case.path_parameters or {}
    if case.method == "DELETE":
        # What the other requests stand on must stay.
        path |= {field: "0" * len(value) for field, value in path.items() if value in STORED.values()}
    elif zlib.crc32(ascii((path, case.body)).encode()) % 2:
        if "library" in path:
            path |= {field: STORED[field] for field in path}
        if isinstance(case.body, dict):
            case.body |= {field: _stored(field, value) for field, value in case.body.items() if field in STORED}


def _stored(field, value):
    if isinstance(value, list):
        return [_stored(field, item) for item in value]
    return STORED[field] if isinstance(value, str) and re.fullmatch(r"[\w-]+", value) else value
