"""Keeping passwords and tokens out of messages and provenance."""

import re
from typing import Any

_URL = re.compile(r"(\w+://)(?:[^\s/]*@)?([^\s?#]*)\S*")
_SECRET_NAME = re.compile(
    r"(^|_)(pass(word|wd|phrase)|secret|token|credentials?|(api|access|private)_?key)(_|$)", re.I
)
HIDDEN = "(hidden)"


def without_credentials(text: str) -> str:
    """Return the text with each URL in it cut down to its scheme, host and path."""
    return _URL.sub(r"\1\2", text)


def redacted(value: Any, name: str = "") -> Any:
    """Return part of a config, without credentials in URLs or text under a name like `token`."""
    if isinstance(value, dict):
        return {key: redacted(each, f"{name}_{key}") for key, each in value.items()}
    if isinstance(value, list):
        return [each if isinstance(each, int | float) else redacted(each, name) for each in value]
    if isinstance(value, str):
        return HIDDEN if _SECRET_NAME.search(name) else without_credentials(value)
    return value
