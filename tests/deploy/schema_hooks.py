"""Loaded by Schemathesis, to keep its requests short and to let its jobs reach a worker."""

import os
import re
from contextlib import suppress

import schemathesis


@schemathesis.hook
def before_call(context, case, kwargs):
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        if 0.05 < float(case.query["wait"]) < float("inf"):
            case.query["wait"] = 0.05
    if isinstance(case.body, dict):
        for field in ("image", "images", "originals", "results"):
            if field in case.body:
                case.body[field] = _stored(case.body[field])


def _stored(value):
    """Half of the made-up ids become that of a stored image."""
    if isinstance(value, list):
        return [_stored(item) for item in value]
    return os.environ["STORED_IMAGE"] if isinstance(value, str) and re.fullmatch("[0-7][0-9a-f]{63}", value) else value
