"""What a diffusion model declares, and a model applied to one graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from sweep.task import Graph, Network, SettingError
from sweep_tasks.cascade.arrays import Chances
from sweep_tasks.cascade.models.campaign import PLAIN, Campaign
from sweep_tasks.cascade.models.sampling.sample import DrawSample, WriteReverseSets, transposed
from sweep_tasks.cascade.models.simulation import plain
from sweep_tasks.cascade.models.simulation.simulator import (
    FixedFitness,
    FreshFitness,
    FreshFitnessTogether,
    Outcome,
    SimulateAfresh,
    SimulatedFitness,
    Simulator,
    totals_on,
)
from sweep_tasks.cascade.models.transmission import Transmission
from sweep_tasks.choices import Choice
from sweep_tasks.numerics.arrays import Floats, Floats32, Integers, Nodes

# All of a cell's parameters. Their class is put together from the registries when it is imported.
CellParameters = Any
# The parameter `p`, or the graph's weights with shape (arcs,), or neither.
GivenProbability = float | Floats | None


class BitParallel(NamedTuple):
    """A way to run many simulations at once.

    Attributes:
        chances: Encodes the arcs' probabilities for the kernels.
        simulator: Returns what scores seed sets on cascades that they all share.
        simulate_afresh: Takes a cascade and a number of simulations. It returns a function that
            runs so many new ones from a seed set, for a plain campaign, and counts the attempts.
    """

    chances: Callable[["Cascade"], Chances]
    simulator: Callable[["Cascade"], Simulator]
    simulate_afresh: Callable[["Cascade", int], SimulateAfresh]


@dataclass(frozen=True, kw_only=True)
class Model(Choice):
    """A rule by which activity spreads over a graph.

    A model needs only `probabilities` and `simulate`. Each fast path must give the same
    distribution of cascades as `simulate` does.

    Attributes:
        probabilities: Takes a graph and what is given for it. It returns a new array with each
            arc's probability or weight, in the order of `graph.indices`.
        simulate: Runs one cascade from the seeds, for at most `cascade.campaign.rounds`. Its
            caller sees to the rest of the campaign. If what it draws from the generator does not
            depend on the seeds, all seed sets meet the same cascades, and compare more exactly.
        into_each_node: Takes what `probabilities` does, where no weights are read. It returns the
            one probability of all the arcs into each node, which spares a large graph the list.
        default_method: The method of `cascade.front` for a cell that names none.
        reads_weights: Whether the graph's weights are given to it, where `p` is not set.
        single_p: Returns the probability for a heuristic that assumes the same one on all arcs.
            The default is that of Chen, Wang and Yang.
        node_columns: Those of its parameters that may name a numeric node column. The cascade
            then has that column's values.
        is_random: Takes a cell's parameters, and says whether one seed set's cascades can differ.
        bit_parallel: The fast path for simulation, if a cascade is what the seeds reach over arcs
            that are live by one of two rules.
        simulator: Any other fast path for simulation.
        fixed_fitness: A fast path for `Cascade.fixed_fitness`, with the same arguments.
        reverse_sets: The fast path for sampling. It takes the nodes' roles, as `reverse_kernel`
            defines them, and returns a function that writes reverse-reachable sets. The greedy
            methods need it.
        components: A further fast path for sampling, for a plain campaign on an undirected graph.
            It returns a function that samples the connected components of so many cascades.
        transmission: The fast path for `cascade.block`, whose searches need it.
    """

    probabilities: Callable[[Graph, GivenProbability], Floats]
    simulate: Callable[["Cascade", Nodes, np.random.Generator], Outcome]
    into_each_node: Callable[[Graph, GivenProbability], Floats] | None = None
    default_method: str = "greedy"
    reads_weights: bool = False
    single_p: Callable[["Cascade"], float] = lambda cascade: 0.01
    node_columns: tuple[str, ...] = ()
    is_random: Callable[[CellParameters], bool] = lambda given: True
    bit_parallel: BitParallel | None = None
    simulator: Callable[["Cascade"], Simulator] | None = None
    fixed_fitness: Callable[["Cascade", int, Sequence[int], Nodes | None], FixedFitness] | None = (
        None
    )
    reverse_sets: Callable[["Cascade", Floats32], WriteReverseSets] | None = None
    components: Callable[["Cascade"], DrawSample] | None = None
    transmission: Callable[["Cascade"], Transmission] | None = None


@dataclass(init=False, eq=False)
class Cascade:
    """A model applied to one graph, on the terms of a campaign.

    Lists with an entry per arc are large, so each is made only when it is first used.

    Attributes:
        given: The parameter `p`, or a number for each arc, or neither.
        varies_within_targets: Whether the arcs into one node may differ in probability.
        parameters: The values of the model's own parameters, by name, other than `p` and nulls.
    """

    graph: Graph
    model_name: str
    given: GivenProbability
    campaign: Campaign
    varies_within_targets: bool

    def __init__(
        self,
        graph: Graph,
        model: Model,
        p: GivenProbability = None,
        campaign: Campaign = PLAIN,
        p_per_weight: float | None = None,
        **parameters: Any,
    ) -> None:
        self.graph, self.model, self.model_name = graph, model, model.name
        self.campaign, self.parameters = campaign, parameters
        self.given = p if p is None or p_per_weight is None else 1 - (1 - p_per_weight) ** p
        self.varies_within_targets = model.reads_weights and isinstance(p, np.ndarray)

    @cached_property
    def probabilities(self) -> Floats:
        """Each arc's probability or weight, in the order of `graph.indices`."""
        probabilities = self.model.probabilities(self.graph, self.given)
        probabilities.setflags(write=False)  # Users' methods see it.
        return probabilities

    @cached_property
    def into_each_node(self) -> Floats | None:
        """The one probability of the arcs into each node, if the model says that there is one."""
        if self.varies_within_targets or not self.model.into_each_node:
            return None
        return self.model.into_each_node(self.graph, self.given)

    @cached_property
    def chances(self) -> Chances:
        """The probabilities as the bit-parallel kernels read them."""
        assert self.model.bit_parallel is not None
        return self.model.bit_parallel.chances(self)

    @cached_property
    def incoming(self) -> tuple[Integers, Nodes]:
        """`starts` and `sources`: arcs into v come from `sources[starts[v]:starts[v + 1]]`."""
        graph = self.graph
        if not graph.directed:
            return graph.indptr, graph.indices
        return transposed(graph.indptr, graph.indices, graph.nodes)

    @property
    def total_value(self) -> float:
        """What it is worth to reach every node."""
        return self.campaign.total_value(self.graph.nodes)

    @property
    def valued_nodes(self) -> int:
        """How many nodes it is worth anything to reach."""
        value = self.campaign.value
        return self.graph.nodes if value is None else int(np.count_nonzero(value))

    @property
    def has_components(self) -> bool:
        """Whether a cascade is the seeds' connected components among the live edges."""
        return bool(self.model.components) and not self.graph.directed and self.campaign.is_plain

    def weighted_degrees(self) -> Floats:
        """Return how many neighbours each node is expected to activate by itself."""
        sums = np.bincount(self.graph.sources, self.probabilities, self.graph.nodes)
        return np.asarray(sums, np.float64)

    def simulator(self) -> Simulator:
        """Return the fastest simulator that the model has."""
        if self.model.simulator:
            return self.model.simulator(self)
        if self.model.bit_parallel:
            return self.model.bit_parallel.simulator(self)
        simulate = partial(self.model.simulate, self)
        return plain.PlainSimulator(simulate, self.graph.nodes, self.campaign)

    def fresh_fitness(self, simulations: int) -> FreshFitness:
        """Return what rates each candidate seed set on this many new simulations."""
        if self.model.fixed_fitness:
            return FreshFitnessTogether(self.simulator(), simulations, self.graph.nodes)
        if self.model.simulator or not self.campaign.is_plain:
            simulate: SimulateAfresh = partial(totals_on, self.simulator(), simulations)
        elif self.model.bit_parallel:
            simulate = self.model.bit_parallel.simulate_afresh(self, simulations)
        else:
            simulate = partial(plain.totals, partial(self.model.simulate, self), simulations)
        return FreshFitness(simulate, simulations, self.graph.nodes)

    def fixed_fitness(
        self, samples: int, seed: Sequence[int], block_of: Nodes | None = None
    ) -> FixedFitness:
        """Return what rates all seed sets on the same `samples` cascades, and perhaps by block."""
        if self.model.fixed_fitness:
            return self.model.fixed_fitness(self, samples, seed, block_of)
        return SimulatedFitness(self.simulator(), samples, seed, block_of)


def require_stated_direction(network: Network) -> None:
    """Refuse to take weights as chances on a graph that is only assumed to be undirected.

    Lists with a probability on each row are usually of arcs, though few of them say so.
    """
    if network.direction_is_assumed:
        raise SettingError(
            f"graphs.{network.family or network.name}.directed",
            "the file does not say whether a row's probability holds both ways. Set "
            "`directed = true` if it is that of the first node reaching the second, and "
            "`directed = false` if it holds both ways.",
        )
