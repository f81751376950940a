"""The installed libraries that decide the numbers of built-in steps."""

from functools import cache
from importlib import metadata

_NUMERICAL = ("numpy", "scipy", "numba", "igraph", "leidenalg", "moocore")


@cache
def numerical_versions() -> dict[str, str]:
    """Return the version of each library, by name.

    Another version may draw other random numbers or find other communities. So the versions are
    part of every step's key, and all nodes of a cluster must have the same ones.
    """
    return {name: metadata.version(name) for name in _NUMERICAL}
