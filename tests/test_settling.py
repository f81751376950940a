import numpy as np
import pytest

from sweep_tasks.ising.runs import TRACE_POINTS
from sweep_tasks.ising.settling import judge


def chains(levels, noise, drift=0.0, seed=0):
    rng, line = np.random.default_rng(seed), drift * np.linspace(-1, 0, TRACE_POINTS)
    return [
        {
            "magnetisation": rng.normal(level, noise),
            "trace": rng.normal(level + line, noise),
        }
        for level in levels
    ]


@pytest.mark.parametrize("replicates", [1, 2, 15, 150])
@pytest.mark.parametrize("noise", [0.0, 0.004, 0.1])
def test_noise_alone_is_rarely_flagged(replicates, noise):
    verdicts = [judge(chains([0.5] * replicates, noise, seed=seed), 20) for seed in range(200)]
    assert sum(verdict.problem is not None for verdict in verdicts) <= 3


@pytest.mark.parametrize("replicates", [1, 2, 15])
def test_drift_is_flagged_and_measured(replicates):
    drift, problem = judge(chains([0.5] * replicates, 0.004, drift=-0.06), 20)
    assert "drift" in problem
    assert drift == pytest.approx(-0.06, abs=4 * 0.004 / np.sqrt(replicates))


def test_a_significant_but_negligible_drift_is_not_flagged():
    assert judge(chains([0.5] * 1000, 0.004, drift=0.003), 20).problem is None


@pytest.mark.parametrize("levels", [[0.7, -0.7], [0.7] * 14 + [0.5]])
def test_chains_in_different_states_are_flagged(levels):
    assert "split" in judge(chains(levels, 0.01), 20).problem


def test_too_short_a_burn_in_proves_nothing():
    assert "burn-in" in judge(chains([1.0] * 5, 0.0), 0.1).problem
