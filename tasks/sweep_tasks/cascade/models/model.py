"""What a diffusion model declares, and a model applied to one graph."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sweep.task import Graph, Network, SettingError
from sweep_tasks.cascade.arrays import Chances
from sweep_tasks.cascade.models.sampling.sample import Sample, WriteReverseSets
from sweep_tasks.cascade.models.simulation import plain
from sweep_tasks.cascade.models.simulation.simulator import (
    FreshFitness,
    Outcome,
    SimulateAfresh,
    Simulator,
)
from sweep_tasks.choices import Choice
from sweep_tasks.numerics.arrays import Floats, Nodes

# All of a cell's parameters. Their class is put together from the registries when it is imported.
CellParameters = Any
# The parameter `p`, or the graph's weights with shape (arcs,), or neither.
GivenProbability = float | Floats | None


class BitParallel(NamedTuple):
    """A way to run many simulations at once.

    Attributes:
        chances: Takes a graph and its arcs' probabilities, and encodes them for the kernels.
        simulator: Returns what scores seed sets on cascades that they all share.
        simulate_afresh: Takes a cascade and a number of simulations. It returns a function that
            runs so many new ones from a seed set.
    """

    chances: Callable[[Graph, Floats], Chances]
    simulator: Callable[["Cascade"], Simulator]
    simulate_afresh: Callable[["Cascade", int], SimulateAfresh]


class SampleSize(NamedTuple):
    """How many cascades keep greedy choice within 1% of what endless ones would give."""

    per_node: int  # The least, on any graph.
    in_all: int  # A small graph gets this many over all its nodes, since they cost little.


@dataclass(frozen=True, kw_only=True)
class Model(Choice):
    """A rule by which activity spreads over a graph.

    A model needs only `probabilities` and `simulate`. Each fast path must give the same
    distribution of cascades as `simulate` does.

    Attributes:
        probabilities: Takes a graph and what is given for it. It returns a new array with each
            arc's probability or weight, in the order of `graph.indices`.
        simulate: Runs one cascade from the seeds. If what it draws from the generator does not
            depend on the seeds, all seed sets meet the same cascades, and compare more exactly.
        reads_weights: Whether the graph's weights are given to it, where `p` is not set.
        single_p: Returns the probability for a heuristic that assumes the same one on all arcs.
            The default is that of Chen, Wang and Yang.
        bit_parallel: The fast path for simulation.
        reverse_sets: The fast path for sampling. It returns a function that writes
            reverse-reachable sets. The greedy methods need it.
        components: A further fast path for sampling, which undirected graphs use in place of
            reverse sets. It samples the connected components of so many cascades.
        sample_size: Takes whether the graph is directed, and returns the default size of a sample.
    """

    probabilities: Callable[[Graph, GivenProbability], Floats]
    simulate: Callable[["Cascade", Nodes, np.random.Generator], Outcome]
    reads_weights: bool = False
    single_p: Callable[["Cascade"], float] = lambda cascade: 0.01
    bit_parallel: BitParallel | None = None
    reverse_sets: Callable[["Cascade"], WriteReverseSets] | None = None
    components: Callable[["Cascade", int, np.random.Generator], Sample] | None = None
    sample_size: Callable[[bool], SampleSize] = lambda directed: SampleSize(32, 250_000)

    def default_samples(self, directed: bool, nodes: float) -> int:
        """Return the default number of cascades per node in a sample."""
        size = self.sample_size(directed)
        return min(max(size.per_node, round(size.in_all / nodes)), 20_000)


@dataclass(init=False, eq=False)
class Cascade:
    """A model applied to one graph.

    Attributes:
        probabilities: Each arc's probability or weight, in the order of `graph.indices`.
        chances: The same, as the bit-parallel kernels read them. Without that path it is empty.
        varies_within_targets: Whether the arcs into one node may differ in probability.
        parameters: The values of the model's own parameters other than `p`, by name.
    """

    graph: Graph
    model_name: str
    probabilities: Floats
    chances: Chances
    varies_within_targets: bool

    def __init__(
        self, graph: Graph, model: Model, p: GivenProbability = None, **parameters: Any
    ) -> None:
        self.graph, self.model, self.model_name = graph, model, model.name
        self.parameters = parameters
        self.varies_within_targets = model.reads_weights and isinstance(p, np.ndarray)
        self.probabilities = model.probabilities(graph, p)
        self.probabilities.setflags(write=False)  # Users' methods see it.
        self.chances = np.empty(0, np.uint32)
        if model.bit_parallel:
            self.chances = model.bit_parallel.chances(graph, self.probabilities)

    @property
    def has_components(self) -> bool:
        """Whether a cascade is the seeds' connected components among the live edges."""
        return self.model.components is not None and not self.graph.directed

    def weighted_degrees(self) -> Floats:
        """Return how many neighbours each node is expected to activate by itself."""
        sums = np.bincount(self.graph.sources, self.probabilities, self.graph.nodes)
        return np.asarray(sums, np.float64)

    def simulator(self) -> Simulator:
        """Return the fastest simulator that the model has."""
        if self.model.bit_parallel:
            return self.model.bit_parallel.simulator(self)
        return plain.PlainSimulator(partial(self.model.simulate, self), self.graph.nodes)

    def fresh_fitness(self, simulations: int) -> FreshFitness:
        """Return what rates each candidate seed set on this many new simulations."""
        if self.model.bit_parallel:
            simulate = self.model.bit_parallel.simulate_afresh(self, simulations)
        else:
            simulate = partial(plain.totals, partial(self.model.simulate, self), simulations)
        return FreshFitness(simulate, simulations, self.graph.nodes)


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
