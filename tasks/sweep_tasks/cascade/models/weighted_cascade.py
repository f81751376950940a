"""Weighted cascade: independent cascade with p(u, v) = 1 / in-degree(v)."""

import numpy as np

from sweep.task import Graph
from sweep_tasks.cascade.models import independent_cascade
from sweep_tasks.cascade.models.model import GivenProbability, Model
from sweep_tasks.cascade.models.sampling import samplers
from sweep_tasks.cascade.models.simulation import bit_parallel
from sweep_tasks.cascade.models.transmission import Transmission
from sweep_tasks.numerics.arrays import Floats


def into_each_node(graph: Graph, p: GivenProbability) -> Floats:
    return 1 / np.maximum(graph.in_degrees, 1)


def probabilities(graph: Graph, p: GivenProbability) -> Floats:
    return into_each_node(graph, p).take(graph.indices)


# It has no components, because the two directions of an edge differ in probability.
MODEL = Model(
    name="wc",
    description="Weighted cascade. As ic, but the chance on an edge into a node is 1 / that "
    "node's in-degree.",
    probabilities=probabilities,
    simulate=independent_cascade.simulate,
    into_each_node=into_each_node,
    bit_parallel=bit_parallel.INDEPENDENT_ARCS,
    transmission=lambda cascade: Transmission(),
    reverse_sets=samplers.reverse_sets_of_independent_arcs,
)
