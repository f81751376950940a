"""What a function that is given as an object is called, in tables and in a folder's name."""

from collections.abc import Callable
from typing import Any


def name_of(function: Callable[..., Any]) -> str:
    """Return the function's own name, or "anonymous" for a lambda."""
    function = getattr(function, "func", function)  # That of a `functools.partial`.
    name = getattr(function, "__name__", type(function).__name__)
    return name if name.isidentifier() else "anonymous"
