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
        convert = blocks.by_node if self._on_nodes else blocks.means
        start = lane.start if isinstance(lane.start, str) else convert(lane.start)
        return Lane(lane.beta, convert(lane.field), start)

    def lane(self, condition: Condition) -> Lane:
        return self.by_unit(self.population.lane(condition))

    def field(self, by_unit: Floats) -> Floats:
        return self.population.blocks.field(by_unit) if self._on_nodes else by_unit
