"""Metropolis as the paper states it (Eqs. 41 and 42): slow, and plain enough to check by eye."""

import math


def run_chain(graph, beta, field, spins, sites, uniforms):
    """Yield the spins after each attempted flip, given its site and its uniform number."""
    spins = list(spins)
    for site, uniform in zip(sites, uniforms, strict=True):
        neighbours = graph.indices[graph.indptr[site] : graph.indptr[site + 1]]
        cost = 2 * spins[site] * (sum(spins[other] for other in neighbours) + field[site])
        if cost <= 0 or uniform <= math.exp(-beta * cost):
            spins[site] = -spins[site]
        yield tuple(spins)
