"""The real networks under both models, and how their fronts are scored."""

import array
from collections.abc import Sequence
from functools import cache

import numpy as np
from cynetdiff.models import IndependentCascadeModel

from common import CONFIGS
from sweep.config.config import read_config
from sweep.core.graph import Edges
from sweep.inputs.load import load_network
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.streams import generator

GRAPHS = read_config(CONFIGS / "cascade-methods.toml").graphs
MODELS = ("ic", "wc")
FRACTION = 0.025


@cache
def case(name: str, model: str, p: float = 0.05) -> Cascade:
    return cascade_of(load_network(name, GRAPHS[name], CONFIGS, 0).edges.graph(), model, p)


def chung_lu(nodes: int, edges: int, directed: bool = False) -> Edges:
    """A graph whose node of rank i has an expected degree in proportion to i^-0.6."""
    rng, weights = generator(0), np.arange(1, nodes + 1) ** -0.6
    ids = rng.permutation(nodes).astype(np.uint32)  # Real ids say little about a node's degree.
    ends = [np.repeat(ids, rng.multinomial(edges, weights / weights.sum())) for _ in range(2)]
    rng.shuffle(ends[1])
    return Edges.simple(nodes, *ends, directed)


def graph_table(name: str) -> dict:
    return GRAPHS[name].model_dump(exclude_none=True, exclude_defaults=True)


def cynetdiff_model(cascade: Cascade) -> IndependentCascadeModel:
    graph = cascade.graph
    arcs = array.array("I", graph.indptr[:-1]), array.array("I", graph.indices)
    if cascade.model_name == "ic":
        return IndependentCascadeModel(*arcs, activation_prob=cascade.probabilities[0], rng=1)
    return IndependentCascadeModel(
        *arcs, activation_probs=array.array("f", cascade.probabilities), rng=1
    )


def cynetdiff_spread(model: IndependentCascadeModel, seeds: Sequence[int], trials: int) -> float:
    """Through the one call whose loop over simulations is compiled."""
    return model.compute_marginal_gains(seeds, [], trials)[0]


def hypervolume(cascade: Cascade, sets: Sequence[np.ndarray]) -> float:
    spreads = cascade.simulator().sizes(sets, 1024, generator(12345)).mean(axis=1)
    sizes = np.array([len(seeds) for seeds in sets])
    return fronts.hypervolume(sizes, spreads, cascade.graph.nodes, FRACTION)
