"""The control that is best for a small budget, by mean field on nodes or on blocks."""

from sweep.task import Graph, Source, Step, step
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.population import PackedCondition, Population
from sweep_tasks.ising.solvers.units import Units
from sweep_tasks.ising.strategies.common.controls import Control, in_proportion
from sweep_tasks.ising.system.system import System


@step(
    "ising.gradient", version=2, shared=("links", "population"), lanes=16, memory=mean_field.memory
)
def gradient(
    *, links: Graph | Coupling, population: Population, condition: list[PackedCondition]
) -> list[Control]:
    """Return, for each condition, a control in proportion to the susceptibility at zero budget."""
    units = Units(links, population)
    setups = [units.setup(population.setup(each)) for each in condition]
    controls = []
    for setup, state in zip(setups, mean_field.solve(units.coupling, setups), strict=True):
        gains = mean_field.susceptibility(units.coupling, setup, state)
        weights = units.field(gains.relative(setup.eligible))
        controls.append(in_proportion(weights, population.blocks, state.converged and gains.valid))
    return controls


def plan_gradient(system: System, links: Source) -> Step:
    """Plan the control by node if `links` is the graph, and by block if it is their coupling."""
    population = system.structure.population
    return gradient(links=links, population=population, condition=system.condition())
