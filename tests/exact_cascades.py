"""Small cascade models, and their exact spreads by enumerating every set of live edges."""

import itertools

import networkx as nx
import numpy as np

from sweep.core.graph import Edges
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.models.sampling.samplers import ReverseSampler

UNDIRECTED = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (2, 5)]  # Node 6 is isolated.
DIRECTED = [(0, 1), (1, 0), (1, 2), (0, 2), (2, 3), (3, 4), (4, 2), (5, 3), (5, 6), (6, 0)]
NODES = 7


def _cascade(directed, model, p):
    edges = Edges.simple(NODES, *np.array(DIRECTED if directed else UNDIRECTED).T, directed)
    if p == "by edge":
        p = edges.by_arc(np.linspace(0, 1, len(edges.codes))[::-1].copy())
    return cascade_of(edges.graph(), model, p)


CASES = {
    f"{'directed' if directed else 'undirected'} {model} {p}": _cascade(directed, model, p)
    for directed in (False, True)
    for model, p in [("ic", 0.3), ("ic", "by edge"), ("wc", None), ("lt", None), ("lt", "by edge")]
}


def reverse_sample(cascade, per_node, rng):
    return ReverseSampler(cascade).draw(per_node * cascade.graph.nodes, rng)


def draw_sample(cascade, per_node, rng):
    """Return components where the cascade has them, and otherwise reverse sets."""
    if cascade.has_components:
        return cascade.model.components(cascade)(per_node, rng)
    return reverse_sample(cascade, per_node, rng)


class Exact:
    """Arcs are independent here even on undirected graphs, as the model defines them."""

    def __init__(self, cascade):
        graph = cascade.graph
        self.arcs = list(zip(graph.sources.tolist(), graph.indices.tolist(), strict=True))
        p = cascade.probabilities
        if cascade.model_name != "ic" and not cascade.varies_within_targets:
            in_degree = nx.DiGraph(self.arcs).in_degree
            p = np.array([1 / in_degree[target] for _, target in self.arcs])
        self.live = np.array(list(itertools.product([False, True], repeat=len(self.arcs))))
        self.chances = np.where(self.live, p, 1 - p).prod(axis=1)
        if (
            cascade.model_name == "lt"
        ):  # Each node heeds one arc at most (Kempe, Kleinberg and Tardos).
            self.chances = np.ones(len(self.live))
            for into in graph.indices == np.arange(NODES)[:, None]:
                options = [1 - p[into].sum(), self.live[:, into] @ p[into], 0]
                self.chances *= np.choose(self.live[:, into].sum(axis=1), options, mode="clip")

    def spread_and_attempts(self, seeds):
        active = np.zeros((len(self.live), NODES), bool)
        active[:, list(seeds)] = True
        fresh, attempts = active.copy(), np.zeros(len(self.live))
        while fresh.any():
            reached = np.zeros_like(active)
            for arc, (source, target) in enumerate(self.arcs):
                tried = fresh[:, source] & ~active[:, target]
                attempts += tried
                reached[:, target] |= tried & self.live[:, arc]
            fresh, active = reached, active | reached
        return self.chances @ active.sum(axis=1), self.chances @ attempts

    def spread(self, seeds):
        return self.spread_and_attempts(seeds)[0]

    def best(self, size):
        return max(map(self.spread, itertools.combinations(range(NODES), size)))
