"""Threshold and SIR on tiny graphs, by enumeration. It shares no code with the models."""

import itertools
from fractions import Fraction

import numpy as np
from scipy.stats import norm

SUSCEPTIBLE, INFECTED, RECOVERED = range(3)


def in_neighbours(graph):
    return [graph.sources[graph.indices == node].tolist() for node in range(graph.nodes)]


def adopters(neighbours, needed, seeds, rounds):
    """Return the set of adopters after each round, from round 0."""
    history = [set(seeds)]
    for _ in range(rounds):
        so_far = history[-1]
        enough = [len(so_far.intersection(own)) >= needed[v] for v, own in enumerate(neighbours)]
        history.append(so_far | set(np.flatnonzero(enough).tolist()))
    return history


def chances_of_needing(degree, count, share, sd):
    """Return the chance that a node needs 1, 2, ... `degree` neighbours, and that none suffice."""
    numbers = range(1, degree + 1)
    if sd and count is not None:
        suffices = [norm.cdf(number + 0.5, count, sd) for number in numbers]
    elif sd:
        suffices = [norm.cdf(number / degree, share, sd) for number in numbers]
    elif count is not None:
        suffices = [number >= count for number in numbers]
    else:
        suffices = [Fraction(number, degree) >= Fraction(str(share)) for number in numbers]
    return np.diff([0.0, *suffices, 1.0])


class ExactThreshold:
    def __init__(self, graph, threshold_count=None, threshold_share=None, threshold_sd=0):
        self._neighbours = in_neighbours(graph)
        counts, shares = (
            np.broadcast_to(t, graph.nodes) for t in (threshold_count, threshold_share)
        )
        self._options = []
        for own, count, share in zip(self._neighbours, counts, shares, strict=True):
            chances = chances_of_needing(len(own), count, share, threshold_sd)
            self._options.append([(n + 1, chance) for n, chance in enumerate(chances) if chance])

    def reach(self, seeds, rounds):
        """Return each node's chance to have adopted by each round, shaped (rounds + 1, nodes)."""
        chances = np.zeros((rounds + 1, len(self._neighbours)))
        for drawn in itertools.product(*self._options):
            needed, weights = zip(*drawn, strict=True)
            for number, adopted in enumerate(adopters(self._neighbours, needed, seeds, rounds)):
                chances[number, [*adopted]] += np.prod(weights)
        return chances


class ExactSir:
    """The Markov chain over the states of all nodes."""

    def __init__(self, graph, p, recovery):
        escapes = np.ones((graph.nodes, graph.nodes))
        escapes[graph.sources, graph.indices] = 1 - p
        self._states = np.array([*itertools.product(range(3), repeat=graph.nodes)])
        self._transitions = np.ones((len(self._states),) * 2)
        for row, state in zip(self._transitions, self._states, strict=True):
            for node, escape in enumerate(escapes[state == INFECTED].prod(axis=0)):
                moves = [[escape, 1 - escape, 0], [0, 1 - recovery, recovery], [0, 0, 1]]
                row *= np.array(moves[state[node]])[self._states[:, node]]

    def reach(self, seeds, rounds):
        """Return each node's chance to have been infected, shaped (rounds + 1, nodes)."""
        start = np.isin(np.arange(self._states.shape[1]), seeds) * INFECTED
        history = [(self._states == start).all(axis=1).astype(float)]
        for _ in range(rounds):
            history.append(history[-1] @ self._transitions)
        return np.array(history) @ (self._states != SUSCEPTIBLE)


def campaign_reach(exact, seeds, campaign, endless):
    """Return `exact.reach` on a campaign's terms. `endless` rounds stand for no limit."""
    rounds, total = endless if campaign.rounds is None else campaign.rounds, 0
    attendance = np.ones(len(seeds)) if campaign.attendance is None else campaign.attendance[seeds]
    for attends in map(np.array, itertools.product([False, True], repeat=len(seeds))):
        if chance := np.where(attends, attendance, 1 - attendance).prod():
            starters = [*np.compress(attends, seeds).tolist(), *campaign.active.tolist()]
            total += chance * exact.reach(starters, rounds)
    return total
