"""Whether a cell's chains have come to rest, all in one state."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sweep_tasks.ising.runs import Chain

# A change in M smaller than this is ignored, however many replicates make it significant.
NEGLIGIBLE = 0.01
_DRIFT_ERRORS = 4.0
_SPLIT_RATIO = 3.0
# Points of a trace are correlated, so their scatter understates the error of a line through them.
_CORRELATION_ALLOWANCE = 1.5


class Settling(NamedTuple):
    drift: float  # The change in M over the second half of burn-in, along a fitted line.
    problem: str | None


def judge(chains: Sequence[Chain], burn_in_sweeps: float) -> Settling:
    traces = np.array([chain["trace"] for chain in chains])
    replicates, points = traces.shape
    time = np.linspace(-0.5, 0.5, points)
    drifts = np.sum(traces * time, axis=1) / np.sum(time**2)
    residuals = traces - traces.mean(axis=1, keepdims=True) - drifts[:, None] * time
    # The median, because a chain that jumps to another state has a large scatter.
    scatter = np.median(residuals.std(axis=1, ddof=2))

    drift = float(drifts.mean())
    drift_scatter, spread = _CORRELATION_ALLOWANCE * scatter, 0.0
    if replicates > 1:
        drift_scatter = max(drift_scatter, drifts.std(ddof=1))
        spread = float(np.std([chain["magnetisation"] for chain in chains], ddof=1))

    if burn_in_sweeps < 1:
        return Settling(drift, "have under one step of burn-in per node")
    if abs(drift) > max(NEGLIGIBLE, _DRIFT_ERRORS * drift_scatter / np.sqrt(replicates)):
        return Settling(drift, f"still drift ({drift:+.3f} over the second half of burn-in)")
    if spread > max(NEGLIGIBLE, _SPLIT_RATIO * scatter):
        return Settling(drift, "split between metastable states")
    return Settling(drift, None)
