import numpy as np


def spaced_hubs(graph, rng, *, k, penalty):
    """Take the node of highest degree, make its neighbours less attractive, and repeat.

    Return up to k nodes, best first: every prefix is then scored as a seed set.
    """
    scores = graph.degrees + rng.random(graph.nodes)  # The noise breaks ties.
    seeds = []
    while len(seeds) < k:
        best = np.argmax(scores)
        seeds.append(best)
        scores[graph.indices[graph.indptr[best] : graph.indptr[best + 1]]] *= penalty
        scores[seeds] = -1
    return seeds
