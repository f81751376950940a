"""Target those whose ambient field is weak, and who so have no firm opinion (Table 1)."""

from typing import Annotated, Any

import numpy as np
import pydantic

from sweep.task import Network, Number, Settings, Step, step
from sweep_tasks.ising.solvers.population import Field, Population
from sweep_tasks.ising.strategies.common.controls import Control, in_proportion, undefined
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy
from sweep_tasks.ising.system.system_parameters import require_blocks


class Parameters(Settings):
    threshold: Annotated[Number, pydantic.Field(gt=0)] | None = pydantic.Field(
        None,
        description="The strategy hesitant targets the nodes where |g * ambient| is below this. "
        "Default: it targets the blocks with the smallest mean |ambient|.",
    )


@step("ising.least_biased_blocks", version=2)
def least_biased_blocks(*, population: Population) -> Control:
    """Return an even control over the blocks with the smallest mean |ambient|."""
    ambient, blocks = population.ambient, population.blocks
    bias = blocks.means(Field(np.abs(ambient.values), ambient.by_node))
    if population.eligible:
        bias = np.where(blocks.means(population.eligible) > 0, bias, np.inf)
    least = np.isclose(bias, bias.min(), rtol=1e-9, atol=0)
    return in_proportion(Field(least.astype(np.float64), by_node=False), blocks)


@step("ising.below_threshold", version=2)
def below_threshold(*, population: Population, g: float, threshold: float) -> Control:
    """Return an even control over the nodes where |g * ambient| < threshold."""
    blocks = population.blocks
    hesitant = np.abs(g * blocks.by_node(population.ambient)) < threshold
    if not hesitant.any():
        return undefined("no node's ambient field is below the threshold")
    return in_proportion(blocks.field(hesitant.astype(np.float64)), blocks)


def plan(problem: Problem[Parameters]) -> Step:
    population, threshold = problem.system.structure.population, problem.parameters.threshold
    if threshold is None:
        return least_biased_blocks(population=population)
    return below_threshold(population=population, g=problem.system.g, threshold=threshold)


def resolve(given: Parameters, network: Network) -> dict[str, Any]:
    if given.threshold is None:
        require_blocks(network, "strategy 'hesitant'")
    return {}


STRATEGY = Strategy(
    name="hesitant",
    description="Spreads the budget evenly over those with a weak ambient field. See threshold.",
    parameters=Parameters,
    resolve=resolve,
    plan=plan,
)
