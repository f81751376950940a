"""Means with their standard errors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def mean_and_error(name: str, draws: NDArray[Any]) -> dict[str, Any]:
    """Return the columns `name` and `name_se`: the mean over the first axis, and its error.

    A single draw has no standard error. That column is then left out, so a table shows null.
    """
    columns = {name: draws.mean(axis=0)}
    if len(draws) > 1:
        columns[f"{name}_se"] = draws.std(axis=0, ddof=1) / np.sqrt(len(draws))
    return columns


def ratio_and_error(name: str, draws: NDArray[Any], paired: NDArray[Any]) -> dict[str, Any]:
    """Return the columns `name` and `name_se` for mean(draws) / mean(paired).

    Both arrays are shaped (draws,), and each draw may be correlated with its partner. The error is
    that of the delta method.
    """
    ratio = draws.mean() / paired.mean()
    linearised = ratio + (draws - ratio * paired) / paired.mean()
    return mean_and_error(name, linearised) | {name: ratio}
