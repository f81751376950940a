"""Besag's pseudolikelihood for the Ising model, when some people did not answer.

Given all other opinions, person i has the mean opinion t_i = tanh(coefficients . x_i). The row x_i
holds the weighted sum of the friends' opinions, and then the person's `traits`, of which the first
is 1. So the first coefficient is beta, and the others are beta times the fields. The estimate sets
the *score*, the sum over the respondents of x_i (s_i - t_i), to 0.

Missing opinions are drawn from the model, given the answers, and the score is averaged over those
draws. Its expectation is still 0 at the true coefficients, as long as not answering has nothing to
do with one's own opinion.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sweep.task import Graph
from sweep_tasks.ising.solvers.metropolis import Chains, Lattice
from sweep_tasks.ising.solvers.metropolis_kernel import MEMBERS
from sweep_tasks.ising.solvers.population import Blocks, Field, Setup
from sweep_tasks.numerics.arrays import Floats

# A weak normal prior keeps a coefficient finite if its column predicts the answers perfectly. This
# is its deviation, for a column whose own is 1.
_PRIOR_DEVIATION = 3.0
_BURN_IN_SWEEPS, _SWEEPS_BETWEEN_DRAWS = 100, 4
# Missing opinions are drawn MEMBERS at a time, in this many batches: more on a small graph.
_FEWEST_BATCHES, _MOST_BATCHES, _NODES_TIMES_BATCHES = 8, 32, 100_000
_MOST_ITERATIONS = 20
# Lengths of Newton's step, in the standard errors that a complete survey would have.
_SHORT_ENOUGH, _LONGEST_STEP = 0.2, 3.0
_SMALLEST_BETA = 1e-6  # In size. The simulator takes fields, which are coefficients over beta.


class Survey(NamedTuple):
    ties: csr_array  # The adjacency matrix, with any weights.
    answers: Floats  # +1, -1, or 0 where there is none. Shaped (nodes,).
    traits: Floats  # Shaped (nodes, columns). All but the first have mean 0 and deviation 1.

    @property
    def prior_precision(self) -> Floats:
        scales = np.append(self.ties.data.mean(), np.ones(self.traits.shape[1]))
        return np.diag((scales / _PRIOR_DEVIATION) ** 2)


class Estimate(NamedTuple):
    coefficients: Floats
    covariance: Floats | None  # None if the answers do not determine them.


def logistic_fit(rows: Floats, answers: Floats, precision: Floats) -> Floats:
    """Return the coefficients under which tanh(rows @ coefficients) predicts the answers best."""
    from scipy.optimize import minimize  # Slow to import, and most runs do not need it.

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        local, pull = rows @ coefficients, precision @ coefficients
        value = np.logaddexp(0, -2 * answers * local).sum() + coefficients @ pull / 2
        return value, pull - (answers - np.tanh(local)) @ rows

    def curvature(coefficients: Floats) -> Floats:
        return rows.T * (1 - np.tanh(rows @ coefficients) ** 2) @ rows + precision

    return minimize(
        loss, np.zeros(len(precision)), jac=True, hess=curvature, method="trust-exact"
    ).x


def completions(survey: Survey, coefficients: Floats, seed: Sequence[int]) -> Iterator[Floats]:
    """Yield batches of everyone's opinions, shaped (nodes, draws), with the missing ones drawn."""
    ties, answers, traits = survey
    missing = np.flatnonzero(answers == 0)
    if not len(missing):
        yield answers[:, None]
        return
    among = ties[missing][:, missing]
    weights = None if np.all(ties.data == 1) else among.data
    graph = Graph(among.indptr.astype(np.int64), among.indices.astype(np.uint32), False, weights)
    beta = np.copysign(max(abs(coefficients[0]), _SMALLEST_BETA), coefficients[0])
    # The friends who answered act as a field.
    field = Field((ties @ answers + traits @ coefficients[1:] / beta)[missing], by_node=True)
    setups = [Setup(beta, field, "random", member) for member in range(MEMBERS)]
    lattice = Lattice.of(graph, Blocks.numbered(np.zeros(len(missing), np.int64)))
    chains = Chains(lattice, setups, seed, "glauber")
    batches = np.clip(_NODES_TIMES_BATCHES // len(answers), _FEWEST_BATCHES, _MOST_BATCHES)
    for batch in range(batches):
        chains.advance_to((_BURN_IN_SWEEPS + batch * _SWEEPS_BETWEEN_DRAWS) * len(missing))
        opinions = np.repeat(answers[:, None], MEMBERS, axis=1)
        opinions[missing] = 2.0 * np.unpackbits(chains.spins(), axis=1, count=len(missing)).T - 1
        yield opinions


def _score_variance(survey: Survey, coefficients: Floats, opinions: Floats) -> Floats:
    """Return an unbiased estimate of the score's covariance, from one complete set of opinions.

    The terms of two people are uncorrelated unless they are friends. For those, it uses
    E[(s_i - t_i) f] = E[(1 - t_i^2) (f(s_i = +1) - f(s_i = -1)) / 2], which holds for any f.
    """
    answered = survey.answers != 0
    rows = np.column_stack([survey.ties @ opinions, survey.traits])[answered]
    own, local = opinions[answered], rows @ coefficients
    weighted = rows * (1 - np.tanh(local) ** 2)[:, None]
    arcs = survey.ties[answered][:, answered].tocoo()
    person, friend = arcs.coords

    def friend_s_term(opinion: float) -> Floats:
        shift, changed = arcs.data * (opinion - own[person]), rows[friend]
        changed[:, 0] += shift
        return changed * (own[friend] - np.tanh(local[friend] + coefficients[0] * shift))[:, None]

    between_friends = weighted[person].T @ (friend_s_term(1) - friend_s_term(-1)) / 2
    return weighted.T @ rows + (between_friends + between_friends.T) / 2


class _Averages(NamedTuple):
    """The score at some coefficients, averaged over the draws of the missing opinions."""

    score: Floats
    information: Floats  # Minus its derivative, were the drawn opinions real.
    slope: Floats  # The same, allowing for how the draws change with the coefficients.
    scatter: Floats  # The covariance of the score between the draws.
    examples: list[Floats]  # Some of the draws.


def _averages(survey: Survey, coefficients: Floats, seed: Sequence[int]) -> _Averages:
    answered = survey.answers != 0
    traits, size = survey.traits[answered], len(coefficients)
    scores, statistics, informations, examples = [], [], [], list[Floats]()
    for opinions in completions(survey, coefficients, seed):
        sums = survey.ties @ opinions
        friends = sums[answered]
        means = np.tanh(coefficients[0] * friends + (traits @ coefficients[1:])[:, None])
        residuals, slopes = opinions[answered] - means, 1 - means**2
        scores.append(np.vstack([np.sum(friends * residuals, axis=0), traits.T @ residuals]))
        # The model's sufficient statistics, by which a change of coefficients tilts the draws.
        statistics.append(
            np.vstack([np.sum(sums * opinions, axis=0) / 2, survey.traits.T @ opinions])
        )
        information = np.empty((size, size))
        information[0, 0] = np.sum(np.mean(slopes * friends**2, axis=1))
        information[0, 1:] = information[1:, 0] = np.mean(slopes * friends, axis=1) @ traits
        information[1:, 1:] = traits.T * slopes.mean(axis=1) @ traits
        informations.append(information)
        examples.append(opinions[:, len(examples) % opinions.shape[1]].copy())
    joint = np.cov(np.hstack(scores), np.hstack(statistics), bias=True)
    information = np.mean(informations, axis=0) + survey.prior_precision
    return _Averages(
        score=np.hstack(scores).mean(axis=1) - survey.prior_precision @ coefficients,
        information=information,
        slope=information - joint[:size, size:],
        scatter=joint[:size, :size],
        examples=examples,
    )


def _solve(survey: Survey, seed: Sequence[int]) -> tuple[Floats, _Averages | None]:
    """Return the coefficients by Newton's method, with the last averages if it converged."""
    answered = survey.answers != 0
    # The start counts a friend who did not answer as neutral.
    rows = np.column_stack([survey.ties @ survey.answers, survey.traits])[answered]
    coefficients = logistic_fit(rows, survey.answers[answered], survey.prior_precision)
    for _ in range(_MOST_ITERATIONS):
        averages = _averages(survey, coefficients, seed)
        move = np.linalg.lstsq(averages.slope, averages.score)[0]
        length = np.sqrt(move @ averages.information @ move)
        coefficients = coefficients + move * _LONGEST_STEP / max(length, _LONGEST_STEP)
        if length < _SHORT_ENOUGH:
            return coefficients, averages
    return coefficients, None


def estimate(survey: Survey, seed: Sequence[int]) -> Estimate:
    """Return the coefficients, with the sandwich estimate of their covariance."""
    coefficients, averages = _solve(survey, seed)
    if averages is None:
        return Estimate(coefficients, None)
    complete = [_score_variance(survey, coefficients, each) for each in averages.examples]
    # Averaging over the draws removes their part of the variance, but for one batch's in all.
    variance = np.mean(complete, axis=0) - averages.scatter * (1 - 1 / (len(complete) * MEMBERS))
    inverse = np.linalg.pinv(averages.slope)
    covariance = inverse @ (variance + survey.prior_precision) @ inverse.T
    is_usable = np.all(np.linalg.eigvalsh(covariance) > 0)
    return Estimate(coefficients, covariance if is_usable else None)


def predicted_opinions(survey: Survey, seed: Sequence[int]) -> Floats:
    """Fit the survey, and return each person's mean opinion given the others' answers."""
    coefficients, _ = _solve(survey, seed)
    fields = (survey.traits @ coefficients[1:])[:, None]
    batches = [
        np.tanh(coefficients[0] * (survey.ties @ opinions) + fields).mean(axis=1)
        for opinions in completions(survey, coefficients, seed)
    ]
    return np.mean(batches, axis=0)
