"""The steps that decide how a budget is spread (Table 1)."""

from functools import reduce
from typing import Any, TypedDict

import numpy as np

from sweep.task import Graph, LabelledGraph, UserFunction, step
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.level import Level
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.population import Blocks, Condition, Field, Population
from sweep_tasks.ising.strategies.ascent import ascend
from sweep_tasks.numerics.arrays import Floats, Integers


class Control(TypedDict):
    # The field per unit of budget, which sums to 1 over nodes. None if there is no such control.
    share: Field | None
    converged: bool
    note: str | None


def share_of(control: Control) -> Field | None:
    """A stored `Field` comes back as a plain list."""
    return Field(*control["share"]) if control["share"] else None


def _in_proportion(weights: Field, blocks: Blocks, converged: bool = True) -> Control:
    share = Field(weights.values / blocks.total(weights), weights.by_node)
    return Control(share=share, converged=converged, note=None)


def _evenly(blocks: Blocks) -> Control:
    return _in_proportion(Field(np.ones(len(blocks.sizes)), by_node=False), blocks)


def _undefined(reason: str) -> Control:
    return Control(share=None, converged=True, note=f"undefined: {reason}")


_NOT_NEEDED = Control(share=None, converged=True, note=None)  # By a cell that is precise enough.


def _at_level(level: Level, weights: Floats, converged: bool) -> Control:
    return _in_proportion(level.field(weights), level.population.blocks, converged)


@step("ising.uniform", version=2)
def uniform(*, population: Population) -> Control:
    return _evenly(population.blocks)


@step(
    "ising.gradient", version=2, shared=("links", "population"), lanes=16, memory=mean_field.memory
)
def gradient(
    *, links: Graph | Coupling, population: Population, condition: list[Condition]
) -> list[Control]:
    """In proportion to the susceptibility of the uncontrolled state."""
    level = Level(links, population)
    lanes = [level.lane(population.setup(each)) for each in condition]
    controls = []
    for lane, state in zip(lanes, mean_field.solve(level.coupling, lanes), strict=True):
        gains = mean_field.susceptibility(level.coupling, lane, state)
        controls.append(_at_level(level, gains.relative(), state.converged and gains.valid))
    return controls


@step("ising.ascent", version=2, memory=mean_field.memory)
def ascent(
    *, links: Graph | Coupling, population: Population, condition: Condition, budget: float
) -> Control:
    level = Level(links, population)
    uncontrolled = level.lane(population.setup(condition))
    return _at_level(level, *ascend(level.coupling, uncontrolled, budget))


@step("ising.least_biased_blocks", version=2)
def least_biased_blocks(*, population: Population) -> Control:
    ambient = population.ambient
    bias = population.blocks.means(Field(np.abs(ambient.values), ambient.by_node))
    least = np.isclose(bias, bias.min(), rtol=1e-9, atol=0)
    return _in_proportion(Field(least.astype(np.float64), by_node=False), population.blocks)


@step("ising.below_threshold", version=2)
def below_threshold(*, population: Population, g: float, threshold: float) -> Control:
    blocks = population.blocks
    hesitant = np.abs(g * blocks.by_node(population.ambient)) < threshold
    if not hesitant.any():
        return _undefined("no node's ambient field is below the threshold")
    return _in_proportion(blocks.field(hesitant.astype(np.float64)), blocks)


@step("ising.canceller", version=2)
def canceller(*, population: Population, g: float) -> Control:
    blocks = population.blocks
    opposing = np.maximum(-g * blocks.by_node(population.ambient), 0) + 0.0
    if not opposing.any():
        return _undefined("no node's ambient field is negative")
    return _in_proportion(blocks.field(opposing), blocks)


def survey(
    blocks: Blocks, block_sums: Integers, fraction: float, seed: list[int]
) -> tuple[Integers, Floats]:
    """How many are asked in each block, and the magnetisation among them."""
    sizes = blocks.sizes
    asked, up = sizes, (sizes + block_sums) // 2
    if fraction < 1:
        # Rounded first, because 0.07 * 100 is just over 7.
        asked = np.ceil(np.round(fraction * blocks.people, 6)).clip(1, sizes).astype(np.int64)
        up = np.random.default_rng(seed).hypergeometric(up, sizes - up, asked)
    return asked, 2 * up / asked - 1


@step("ising.snapshot", version=2)
def snapshot(
    *, population: Population, block_sums: Integers | None, fraction: float, seed: list[int]
) -> Control:
    """In proportion to 1 - M^2 of each block, as a survey finds it (Eq. 18)."""
    if block_sums is None:
        return _NOT_NEEDED
    weights = 1 - survey(population.blocks, block_sums, fraction, seed)[1] ** 2
    if weights.any():
        return _in_proportion(Field(weights, by_node=False), population.blocks)
    control = _evenly(population.blocks)
    control["note"] = "a survey found every block unanimous, so its budget was spread evenly"
    return control


OFFERED = ("beta", "ambient", "budget", "start", "blocks")


@step("ising.own_strategy", version=2)
def own(
    *,
    function: UserFunction,
    wants: list[str],
    options: dict[str, Any],
    graph: LabelledGraph,
    population: Population,
    condition: Condition | None,
    budget: float,
    seed: list[int],
) -> Control:
    """In proportion to what a user's function returns: a weight per node, or a dict of some."""
    if condition is None:
        return _NOT_NEEDED
    blocks = population.blocks
    beta, field, start = population.setup(condition).lane(blocks.by_node)
    labels = np.array(population.labels)[blocks.of_node]
    offered = dict(zip(OFFERED, (beta, field, budget, start, labels), strict=True))
    keywords = {name: offered[name] for name in wants} | options
    returned = function(graph, np.random.default_rng(seed), **keywords)
    if hasattr(returned, "items"):
        weights, by_name = np.zeros(graph.nodes), dict(returned.items())
        weights[graph.node_numbers(by_name)] = [*by_name.values()]
    else:
        weights = np.array(returned, np.float64)
    if weights.shape != (graph.nodes,) or not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ValueError(f"{function.name} should return {graph.nodes} finite weights, each >= 0")
    if not weights.any():
        raise ValueError(f"{function.name} gave every node a weight of 0")
    return _in_proportion(blocks.field(weights), blocks)


@step("ising.mean_control", version=2)
def mean_control(*, population: Population, controls: list[Control]) -> Control:
    """The average of the replicates' own controls."""
    shares = [*filter(None, map(share_of, controls))]
    total = reduce(population.blocks.add, shares)
    return Control(
        share=Field(total.values / len(shares), total.by_node),
        converged=all(control["converged"] for control in controls),
        note=next((control["note"] for control in controls if control["note"]), None),
    )
