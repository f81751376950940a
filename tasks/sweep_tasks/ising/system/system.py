"""The steps that every cell on one network shares, and the system that a cell acts on."""

from typing import Any, NamedTuple

import numpy as np

from sweep.task import (
    PARAMETERS,
    BlockSummary,
    Cell,
    Graph,
    Input,
    Network,
    Partition,
    RandomStream,
    Rows,
    Selection,
    SettingError,
    Source,
    Step,
    node_worth,
    once_per_plan,
    step,
)
from sweep_tasks.graphs.partitions import plan_partition
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.groups import place_of
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.metropolis import Dynamics, Lattice
from sweep_tasks.ising.solvers.population import (
    Blocks,
    Field,
    NamedStart,
    PackedCondition,
    Population,
    by_label,
)
from sweep_tasks.ising.system.coarse import draw_graph, lambda_max_of_summary
from sweep_tasks.ising.system.node_values import (
    BlockValues,
    NodeValues,
    node_input,
    start_input,
)
from sweep_tasks.numerics.arrays import Floats, Integers

Start = NamedStart | NodeValues | BlockValues | Input


class Stream(RandomStream):
    """The random streams of the Ising tasks. No control is scored on one that it has seen."""

    SCORING = 1
    SURVEYED_CHAIN = 2
    SURVEY_SAMPLE = 3
    OWN_STRATEGY = 4
    DRAWN_GRAPH = 5
    STARTS = 6
    LOOK_ALIKE = 7
    FIRST_STAGE = 8
    FINAL_STAGE = 9
    YARDSTICK = 10
    MISSING_ANSWERS = 11
    FOLDS = 12


@step("ising.lambda_max", memory=lambda size: 250 * size.nodes)
def lambda_max(*, graph: Graph) -> float:
    """Return the largest eigenvalue of the adjacency matrix, which is 1 / beta_c."""
    return mean_field.largest_eigenvalue(graph)


@step("ising.beta")
def scaled_beta(*, factor: float, largest: float) -> float:
    """Return beta = beta_factor / lambda_max."""
    return factor / largest


@step("ising.hotter_beta")
def hotter_beta(*, beta: float, factor: float) -> float:
    """Return the beta of a temperature that is `factor` times as high."""
    return beta / factor


@step("ising.temperature_columns")
def temperature_columns(*, beta: float, factor: float | None, largest: float | None) -> Rows:
    """Return both `beta` and `beta_factor` for a cell's rows, whichever the config gave."""
    if factor is None and largest is not None:
        factor = beta * largest
    return {PARAMETERS: {"beta": beta, "beta_factor": factor}}


@step("ising.population", version=2, stored=False)
def population(
    *,
    partition: Partition,
    ambient: Floats | None,
    people: Integers | None = None,
    eligible: Floats | None = None,
    value: Floats | None = None,
) -> Population:
    """Return the blocks with their ambient field, which is shaped (nodes,) or None for 0.

    `people` gives the blocks' true sizes, where the nodes only stand in for a summary's people.
    """
    blocks = Blocks.numbered(partition["of_node"], people)
    field, reachable, worth = (
        None if by_node is None else blocks.field(by_node) for by_node in (ambient, eligible, value)
    )
    field = field or Field(np.zeros(len(blocks.sizes)), by_node=False)
    return Population(blocks, partition["labels"], partition["by_name"], field, reachable, worth)


@step("ising.lattice", version=2, stored=False, memory=lambda size: 25 * size.arcs)
def lattice(
    *,
    graph: Graph,
    partition: Partition,
    people: Integers | None = None,
    value: Floats | None = None,
) -> Lattice:
    """Return the graph and its blocks, laid out for simulation."""
    blocks = Blocks.numbered(partition["of_node"], people)
    return Lattice.of(graph, blocks, None if value is None else blocks.field(value))


@step("ising.split_blocks", stored=False)
def split_blocks(*, partition: Partition, eligible: Floats) -> Partition:
    """Return the blocks cut into those who are eligible and the rest. Both keep the label."""
    codes, of_node = np.unique(2 * partition["of_node"] + (eligible > 0), return_inverse=True)
    labels = [partition["labels"][code // 2] for code in codes]
    return Partition(
        labels=labels, of_node=of_node.astype(np.uint32), by_name=np.arange(len(codes))
    )


@step("ising.block_coupling", stored=False, memory=lambda size: 25 * size.arcs)
def block_coupling(*, graph: Graph, partition: Partition) -> Coupling:
    """Return the mean number of neighbours that a node of each block has in each other."""
    return Coupling.of_blocks(graph, Blocks.numbered(partition["of_node"]))


@step("ising.summary_coupling", stored=False)
def summary_coupling(*, summary: BlockSummary) -> Coupling:
    """Return the coupling between blocks that a summary states."""
    return Coupling.of_summary(summary)


@step("ising.drawn_graph", stored=False)
def drawn_graph(*, summary: BlockSummary, partition: Partition, seed: list[int]) -> Graph:
    """Return a random graph that fits a summary."""
    coupling, blocks = Coupling.of_summary(summary), Blocks.numbered(partition["of_node"])
    return draw_graph(coupling, summary["degrees"], blocks, np.random.default_rng(seed))


class Structure(NamedTuple):
    """Planned values that depend on the network, the ambient field and the audience alone."""

    graph: Source  # Without edges, for a summary.
    summary: Input | None
    people: Input | None  # By block, for a summary.
    partition: Source
    lambda_max: Step | float | None  # None for a summary that does not give it.
    block_coupling: Step
    population: Step
    # The next three are by node.
    ambient: Source | None
    eligible: Input | None
    value: Input | None


class Audience(NamedTuple):
    """The parameters `eligible` and `value`."""

    eligible: Selection | None = None
    value: str | Selection | None = None


EVERYONE = Audience()


def _plan_worth(network: Network, given: str | Selection | None, key: str) -> Input | None:
    if network.summary and isinstance(given, Selection) and given.ids:
        raise SettingError(
            key,
            f"lists ids, and summary {network.name!r} has none. Select its blocks by a column, "
            'as in { block = ["young"] }.',
        )
    return node_worth(network, given, key) if given else None


@once_per_plan
def plan_structure(
    network: Network, ambient: NodeValues | Step | None, audience: Audience = EVERYONE
) -> Structure:
    graph, partition, summary = network.weighted_graph, plan_partition(network), network.summary
    given = Input(summary) if summary else None
    people = Input(summary["sizes"]) if summary else None
    by_node: dict[str, Any] = {
        "ambient": (
            node_input(network, ambient, "ambient") if isinstance(ambient, NodeValues) else ambient
        ),
        "eligible": _plan_worth(network, audience.eligible, "eligible"),
        "value": _plan_worth(network, audience.value, "value"),
    }
    return Structure(
        graph=graph,
        summary=given,
        people=people,
        partition=partition,
        lambda_max=lambda_max_of_summary(network) if summary else lambda_max(graph=graph),
        block_coupling=(
            summary_coupling(summary=given)
            if summary
            else block_coupling(graph=graph, partition=partition)
        ),
        population=population(partition=partition, people=people, **by_node),
        **by_node,
    )


@once_per_plan
def plan_split_by_eligibility(structure: Structure) -> Structure:
    """Return the structure with blocks that are each wholly eligible, or not at all."""
    if structure.summary or not structure.eligible:  # A summary's blocks are so already.
        return structure
    partition = split_blocks(partition=structure.partition, eligible=structure.eligible)
    return structure._replace(
        partition=partition,
        block_coupling=block_coupling(graph=structure.graph, partition=partition),
        population=population(
            partition=partition,
            ambient=structure.ambient,
            eligible=structure.eligible,
            value=structure.value,
        ),
    )


class SimulatedGraph(NamedTuple):
    graph: Source
    lattice: Step


@once_per_plan
def _plan_graph(structure: Structure, seed: tuple[int, ...] | None) -> SimulatedGraph:
    graph, partition = structure.graph, structure.partition
    if structure.summary:
        graph = drawn_graph(summary=structure.summary, partition=partition, seed=seed)
    counted = {"people": structure.people, "value": structure.value}
    return SimulatedGraph(graph, lattice(graph=graph, partition=partition, **counted))


class System(NamedTuple):
    """An uncontrolled Ising system, and how it is simulated."""

    structure: Structure
    nodes: int
    beta: Step | float
    g: float
    start: NamedStart | Input | BlockValues
    burn_in: int
    steps: int
    dynamics: Dynamics | None
    random_seed: int
    replicates: range
    gate: Step | None = None  # Gives the condition, or None if these replicates are not needed.

    def condition(self) -> Step | PackedCondition:
        """Return the argument for a step's `condition`. Behind a gate, the step may get None."""
        if self.gate:
            return self.gate
        start = self.start
        packed = dict(sorted(start.root.items())) if isinstance(start, BlockValues) else start
        return [self.beta, self.g, packed]

    def hotter(self, factor: float) -> "System":
        """Return the same system with its temperature multiplied by this factor."""
        return self._replace(beta=_plan_hotter(self.beta, factor))

    def seed(self, replicate: int, stream: Stream) -> list[int]:
        """Return a stream's seed. It is the same in every cell, which pairs their chains."""
        return stream.seed(self.random_seed, replicate)

    def simulated_graph(self, replicate: int, start: int = 0) -> SimulatedGraph:
        """Return the graph that a replicate's chain runs on, from the start with this number.

        For a summary, each independent chain draws a graph of its own. The errors between chains
        then include the differences between such graphs.
        """
        if not self.structure.summary:
            return _plan_graph(self.structure, None)
        seed = self.seed(replicate, Stream.DRAWN_GRAPH)
        return _plan_graph(self.structure, (start, *seed) if start else tuple(seed))

    @property
    def has_groups(self) -> bool:
        """Whether chains run in groups. A summary's cannot, as their graphs differ."""
        return not self.structure.summary

    def place_of_chain(self, number: int) -> tuple[int, int]:
        """Return the group of the chain with this number, and its number within that group."""
        return place_of(number) if self.has_groups else (number, 0)

    def grouped_chain_arguments(
        self, replicate: int, stream: Stream = Stream.SCORING
    ) -> dict[str, Any]:
        """Return `chain_arguments` for the group of a replicate, and its `member` number."""
        group, member = self.place_of_chain(replicate)
        return self.chain_arguments(group, stream) | {"member": member}

    def chain_arguments(self, replicate: int, stream: Stream, start: int = 0) -> dict[str, Any]:
        """Return the arguments that chains must share if they are to run as lanes of one call."""
        return {
            "lattice": self.simulated_graph(replicate, start).lattice,
            "population": self.structure.population,
            "burn_in": self.burn_in,
            "seed": stream.seed(self.random_seed, replicate),
            "dynamics": self.dynamics,
        }


@once_per_plan
def _plan_beta(structure: Structure, factor: float) -> Step:
    return scaled_beta(factor=factor, largest=structure.lambda_max)


@once_per_plan
def _plan_hotter(beta: Step | float, factor: float) -> Step:
    return hotter_beta(beta=beta, factor=factor)


def _plan_start(
    network: Network, structure: Structure, start: Start
) -> NamedStart | Input | BlockValues:
    if isinstance(start, NodeValues):
        return start_input(network, start)
    if isinstance(start, BlockValues) and isinstance(structure.partition, Input):
        # The blocks are known already, so a wrong label can be refused before the run.
        by_label(start.root, structure.partition.value["labels"])
    return start


class Fitted(NamedTuple):
    """The steps that give a system's temperature and its field by node, from a survey."""

    beta: Step
    ambient: Step


def plan_system(
    cell: Cell[Any], start: Start, audience: Audience = EVERYONE, fitted: Fitted | None = None
) -> System:
    """Return the system of a cell whose parameters are resolved `SystemParameters`."""
    given = cell.parameters
    structure = plan_structure(cell.network, fitted.ambient if fitted else given.ambient, audience)
    return System(
        structure=structure,
        nodes=len(cell.network.ids),
        beta=fitted.beta if fitted else given.beta or _plan_beta(structure, given.beta_factor),
        g=1.0 if fitted else given.g or 0.0,
        start=_plan_start(cell.network, structure, start),
        burn_in=given.burn_in,
        steps=given.steps,
        dynamics=given.dynamics,
        random_seed=cell.random_seed,
        replicates=range(cell.replicates),
    )


@once_per_plan
def _plan_columns(beta: Step | float, factor: float | None, largest: Step | float | None) -> Step:
    return temperature_columns(beta=beta, factor=factor, largest=largest)


def plan_temperature_columns(system: System, factor: float | None) -> Step:
    """Plan the step that fills in a cell's `beta` and `beta_factor`."""
    return _plan_columns(system.beta, factor, system.structure.lambda_max)
