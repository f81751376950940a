"""Whether a cell's chains have come to rest, all in one state that they are unlikely to leave."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sweep_tasks.ising.solvers.runs import Chain
from sweep_tasks.numerics.arrays import Floats

# Fewer chains can neither show that a cell is settled, nor give an error that is safe to stop on.
ENOUGH_CHAINS = 32
# Near a tipping point one chain in a hundred may escape, and move the mean by more than its error.
# No affordable number of chains would show that. So this many *probes* run a little hotter, which
# makes an escape far more likely, and shifts a state that holds by only about its own noise.
PROBES = 8
# Still rarer events need *far probes*, this many of each of two kinds. Much hotter ones show a
# state that a chain could fall into, and colder ones a state that it could be left behind in. What
# only they show has a chance of a few in a thousand at most.
FAR_PROBES = 4
_CHANCE_OF_RARE_ESCAPE = 0.004
# A change in M smaller than this is ignored, however many replicates make it significant.
NEGLIGIBLE = 0.01
_NEGLIGIBLE_PEOPLE = 5  # So is an escape of this many people.
_DRIFT_ERRORS = 4.0  # A drift counts if it is over this many standard errors.
# The next two are multiples of the standard deviation of M within a chain.
_SPLIT_RATIO = 3.0  # Chains are split if the deviation between them is larger.
_ESCAPE_RATIO = 5.0  # A chain has escaped if it is further from the median chain.
# Points of a trace are correlated, so their scatter understates the error of a line through them.
_CORRELATION_ALLOWANCE = 1.5
# An event that n chains miss may still have a chance of this over n.
_UNSEEN_ESCAPES = 3.0


class ProbeTemperatures(NamedTuple):
    """As multiples of the cell's temperature."""

    warm: float
    hot: float
    cold: float


def probe_temperatures(nodes: int) -> ProbeTemperatures:
    """They near 1 as 1 / sqrt(nodes) does, because the noise of a state falls in that way."""
    noise = 1 / math.sqrt(nodes)
    return ProbeTemperatures(warm=1 + 1.5 * noise, hot=1 + 4 * noise, cold=1 / (1 + 1.5 * noise))


class Settling(NamedTuple):
    drift: float  # The change in M over the second half of burn-in, along a fitted line.
    problem: str | None  # Why the chains have not settled, as the end of a sentence about them.
    # What escapes that are too rare to count may add to the error of M, overall and by block.
    hidden_error: float
    hidden_block_errors: Floats


def _drifts_and_scatter(chains: Sequence[Chain]) -> tuple[Floats, float]:
    """Return each chain's drift, and the standard deviation of M within a typical chain."""
    traces = np.array([chain["trace"] for chain in chains])
    time = np.linspace(-0.5, 0.5, traces.shape[1])
    drifts = np.sum(traces * time, axis=1) / np.sum(time**2)
    residuals = traces - traces.mean(axis=1, keepdims=True) - drifts[:, None] * time
    # The median, because a chain that jumps to another state has a large scatter.
    return drifts, float(np.median(residuals.std(axis=1, ddof=2)))


def judge(
    chains: Sequence[Chain],
    probes: Sequence[Chain],
    far_probes: Sequence[Chain],
    burn_in: int,
    nodes: int,
) -> Settling:
    """Return whether the chains under one control have settled, and what their errors may miss.

    They have not if they drift, if they are split between states, or if a probe has escaped from
    the state of the median chain. Nor have they if one reached that state only in the second half
    of burn-in, since another might then not reach it at all. An escape of a far probe only widens
    the errors.
    """
    drifts, scatter = _drifts_and_scatter(chains)
    replicates, drift = len(chains), float(drifts.mean())
    runs = [*chains, *probes, *far_probes]
    means = np.array([chain["magnetisation"] for chain in runs])
    by_block = np.array([chain["blocks"] for chain in runs])
    drift_scatter, spread = _CORRELATION_ALLOWANCE * scatter, 0.0
    if replicates > 1:
        drift_scatter = max(drift_scatter, drifts.std(ddof=1))
        spread = float(means[:replicates].std(ddof=1))

    typical = np.argsort(means[:replicates], kind="stable")[replicates // 2]
    distances = np.abs(means - means[typical])
    smallest_escape = max(NEGLIGIBLE, 2 * _NEGLIGIBLE_PEOPLE / nodes, _ESCAPE_RATIO * scatter)
    escaped = distances > smallest_escape
    is_far = np.arange(len(runs)) >= replicates + len(probes)
    # Two errors must cover the shift of the mean, had such escapes their largest likely chance.
    unseen = _UNSEEN_ESCAPES / replicates
    chances = np.where(is_far, min(_CHANCE_OF_RARE_ESCAPE, unseen), unseen)
    weights = np.where(escaped, chances / 2, 0)
    hidden_error = np.max(weights * distances)
    hidden_by_block = np.max(weights[:, None] * np.abs(by_block - by_block[typical]), axis=0)

    halfway = np.array([chain["trace"][:2].mean() for chain in chains])
    lag = float(np.abs(halfway - np.median(halfway)).max())
    if arrived_late := lag > smallest_escape:
        hidden_error = max(hidden_error, unseen / 2 * lag)
        hidden_by_block = np.maximum(hidden_by_block, unseen / 2 * lag)

    problem = None
    if burn_in < nodes:
        problem = "have under one step of burn-in per node"
    elif abs(drift) > max(NEGLIGIBLE, _DRIFT_ERRORS * drift_scatter / np.sqrt(replicates)):
        problem = f"still drift ({drift:+.3f} over the second half of burn-in)"
    elif spread > max(NEGLIGIBLE, _SPLIT_RATIO * scatter) or escaped[:replicates].any():
        problem = "split between metastable states"
    elif arrived_late or escaped[~is_far].any():
        problem = "are near a tipping point, where a few more may split off"
    return Settling(drift, problem, float(hidden_error), hidden_by_block)
