"""The units that mean field works on."""

from sweep.task import Graph
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.population import Field, Lane, Population, Setup
from sweep_tasks.numerics.arrays import Floats


class Level:
    """The nodes of a graph, or blocks with their coupling."""

    def __init__(self, links: Graph | Coupling, population: Population) -> None:
        self.population, self._on_nodes = population, isinstance(links, Graph)
        self.coupling = Coupling.of_nodes(links) if isinstance(links, Graph) else links

    def lane(self, setup: Setup) -> Lane:
        blocks = self.population.blocks
        return setup.lane(blocks.by_node if self._on_nodes else blocks.means)

    def field(self, by_unit: Floats) -> Field:
        if self._on_nodes:
            return self.population.blocks.field(by_unit)
        return Field(by_unit, by_node=False)
