"""Fairness: the smallest expected share that is reached, over the graph's blocks."""

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from sweep.task import Network, SettingError, Settings
from sweep_tasks.cascade.objectives.objective import Objective, Simulated
from sweep_tasks.numerics.arrays import Floats, Nodes


class Parameters(Settings):
    fair: bool = Field(
        False,
        description="Add a third objective, `fairness`: the smallest expected share reached, over "
        "the graph's `blocks`.",
        exclude_if=lambda value: not value,  # From the cell's id.
    )


def check(given: Parameters, network: Network) -> None:
    if given.fair and not network.block_rule:
        raise SettingError(
            f"graphs.{network.name}.blocks", "`fair` needs blocks. Name node columns."
        )


def valued_blocks(block_of: Nodes, value: Floats | None) -> tuple[Nodes, Floats]:
    """Return each node's block and each block's value, without the blocks that have no value.

    Nothing is owed to those. Their nodes, which count for nothing, join the first block.
    """
    totals = np.bincount(block_of, value).astype(np.float64)
    numbers = np.where(totals > 0, np.cumsum(totals > 0) - 1, 0).astype(np.uint32)
    return numbers[block_of], totals[totals > 0]


def measure(simulated: Simulated) -> dict[str, Floats]:
    """Return each set's smallest share of a block, and its standard error.

    Of several blocks that are about equal, the lowest is an unlucky one. So the error is that of
    all the blocks which could be the lowest, widened for their number by Bonferroni's rule.
    """
    shares, errors = simulated.block_shares, simulated.block_errors
    if shares is None or errors is None:
        return {}
    sets, lowest = np.arange(len(shares)), shares.argmin(axis=1)
    columns = {"fairness": shares[sets, lowest]}
    if simulated.sizes.shape[1] > 1:
        ceilings = shares[sets, lowest] + 2 * errors[sets, lowest]
        could_be_lowest = shares - 2 * errors <= ceilings[:, None]
        widening = ndtri(0.025 / could_be_lowest.sum(axis=1)) / ndtri(0.025)
        columns["fairness_se"] = widening * np.where(could_be_lowest, errors, 0).max(axis=1)
    return columns


FAIRNESS = Objective(
    name="fairness",
    measure=measure,
    has_error=True,
    parameters=Parameters,
    check=check,
    heading="Least-reached block",
    style=".1%",
    axis_label="least-reached block's share",
    chart_title="The fairest sets",
)
