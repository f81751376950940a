"""Means with their standard errors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def mean_and_error(name: str, draws: NDArray[Any]) -> dict[str, Any]:
    """Columns `name` and `name_se`, over the first axis. One draw leaves the error out, so null."""
    columns = {name: draws.mean(axis=0)}
    if len(draws) > 1:
        columns[f"{name}_se"] = draws.std(axis=0, ddof=1) / np.sqrt(len(draws))
    return columns


def ratio_and_error(name: str, draws: NDArray[Any], paired: NDArray[Any]) -> dict[str, Any]:
    """Return columns for the mean of `draws` over that of `paired`, with an error to first order.

    Each draw may be correlated with its partner.
    """
    ratio = draws.mean() / paired.mean()
    linearised = ratio + (draws - ratio * paired) / paired.mean()
    return mean_and_error(name, linearised) | {name: ratio}
