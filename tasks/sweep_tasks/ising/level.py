"""The units that mean field works on."""

from sweep.task import Graph
from sweep_tasks.arrays import Floats
from sweep_tasks.ising.mean_field import Coupling
from sweep_tasks.ising.population import Condition, Lane, Population


class Level:
    """The nodes of a graph, or blocks with their coupling."""

    def __init__(self, links: Graph | Coupling, population: Population) -> None:
        self.population, self._on_nodes = population, isinstance(links, Graph)
        self.coupling = Coupling.of_nodes(links) if isinstance(links, Graph) else links

    def by_unit(self, lane: Lane) -> Lane:
        blocks = self.population.blocks
        return lane.mapped(blocks.by_node if self._on_nodes else blocks.means)

    def lane(self, condition: Condition) -> Lane:
        return self.by_unit(self.population.lane(condition))

    def field(self, by_unit: Floats) -> Floats:
        return self.population.blocks.field(by_unit) if self._on_nodes else by_unit
