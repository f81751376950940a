"""The units that mean field works on."""

from sweep.task import Graph
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.population import Field, Population, Setup, UnitSetup
from sweep_tasks.numerics.arrays import Floats


class Units:
    """The nodes, if `links` is a graph, or the blocks, if it is their coupling."""

    def __init__(self, links: Graph | Coupling, population: Population) -> None:
        self._blocks, self._are_nodes = population.blocks, isinstance(links, Graph)
        self._population = population
        self.coupling = Coupling.of_nodes(links) if isinstance(links, Graph) else links

    def setup(self, setup: Setup) -> UnitSetup:
        """Return the system with a field and a start for each unit."""
        values_of = self._blocks.by_node if self._are_nodes else self._blocks.means
        return self._population.for_solver(setup, values_of)

    def field(self, by_unit: Floats) -> Field:
        """Return values that are shaped (units,) as a field on the population."""
        if self._are_nodes:
            return self._blocks.field(by_unit)
        return Field(by_unit, by_node=False)
