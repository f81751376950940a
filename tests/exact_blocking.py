"""Exact mean outbreaks on tiny graphs, by enumerating what each round can bring."""

import itertools
import math
from functools import cache

import numpy as np
from scipy.special import ndtr


class ExactOutbreak:
    """Follows each model's rule as the manual states it. `arcs` is a list of (source, target)."""

    def __init__(self, nodes, arcs, model, *, active=(), value=None, rounds=None, **parameters):
        self.nodes, self.model, self.parameters = nodes, model, parameters
        self.active, self.rounds = active, rounds
        self.value = np.ones(nodes) if value is None else np.asarray(value)
        self.into = [{u for u, v in arcs if v == node} for node in range(nodes)]

    def _satisfied(self, node, count):
        """Return the chance that the node's threshold is met by so many in-neighbours."""
        given, degree = self.parameters, len(self.into[node])
        if self.model == "lt" or not count:
            return count / max(degree, 1)
        if "threshold_count" in given:
            margin = count + 0.5 - given["threshold_count"]
        else:
            margin = count / degree - given["threshold_share"]
        return ndtr(margin / given["threshold_sd"]) if "threshold_sd" in given else margin >= 0

    def _chance(self, node, ever, infectious):
        """Return the chance that a node that has held out so far is reached in this round."""
        sources = self.into[node]
        if self.model in ("lt", "threshold"):
            now, before = (
                self._satisfied(node, len(sources & s)) for s in (ever, ever - infectious)
            )
            return (float(now) - before) / (1 - before)
        p = 1 / max(len(sources), 1) if self.model == "wc" else self.parameters["p"]
        return 1 - (1 - p) ** len(sources & infectious)

    def spread(self, blocked):
        stays = 1 - self.parameters.get("recovery", 1)

        @cache
        def onwards(ever, infectious, rounds):
            if not infectious or rounds == 0:
                return self.value[[*ever]].sum()
            chances = dict.fromkeys(infectious, stays)
            for node in set(range(self.nodes)) - ever - set(blocked):
                chances[node] = self._chance(node, ever, infectious)
            options = [[(node, p), (None, 1 - p)] for node, p in chances.items()]
            total = repeats = 0
            for outcome in itertools.product(*([o for o in both if o[1] > 0] for both in options)):
                following = frozenset(node for node, _ in outcome) - {None}
                chance = math.prod(p for _, p in outcome)
                if rounds is None and following == infectious:
                    repeats = chance
                else:
                    total += chance * onwards(ever | following, following, rounds and rounds - 1)
            return total / (1 - repeats)

        if self.active:
            return onwards(frozenset(self.active), frozenset(self.active), self.rounds)
        sources = [frozenset([node]) for node in range(self.nodes) if node not in blocked]
        return sum(onwards(source, source, self.rounds) for source in sources) / self.nodes

    def candidates(self):
        return [node for node in range(self.nodes) if node not in self.active]

    def best(self, size):
        return min(map(self.spread, itertools.combinations(self.candidates(), size)))
