"""Parameter sweeps for influence on networks."""

import importlib
from typing import TYPE_CHECKING, Any

from sweep.core.errors import UserError

if TYPE_CHECKING:
    from sweep import cascade, ising
    from sweep.api import Results, load, read_graph, run

__all__ = ["Results", "UserError", "cascade", "ising", "load", "read_graph", "run"]


def __getattr__(name: str) -> Any:
    """Lazily, so that the command and Ray's workers import only what they use."""
    if name in ("cascade", "ising"):
        return importlib.import_module(f"sweep.{name}")
    if name in __all__:
        return getattr(importlib.import_module("sweep.api"), name)
    raise AttributeError(f"module 'sweep' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
