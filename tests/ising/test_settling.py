import numpy as np
import pytest

from sweep_tasks.ising.control.settling import judge
from sweep_tasks.ising.solvers.runs import TRACE_POINTS

NODES = 10_000


def chains(levels, noise, drift=0.0, seed=0):
    rng, line = np.random.default_rng(seed), drift * np.linspace(-1, 0, TRACE_POINTS)
    return [
        {
            "magnetisation": (mean := rng.normal(level, noise)),
            "blocks": np.array([mean]),
            "trace": rng.normal(level + line, noise),
        }
        for level in levels
    ]


def verdict(own, probes=(), far_probes=(), sweeps=20):
    return judge(own, probes, far_probes, burn_in=int(sweeps * NODES), nodes=NODES)


@pytest.mark.parametrize("replicates", [1, 2, 15, 150])
@pytest.mark.parametrize("noise", [0.0, 0.004, 0.1])
def test_noise_alone_is_rarely_flagged(replicates, noise):
    verdicts = [verdict(chains([0.5] * replicates, noise, seed=seed)) for seed in range(200)]
    assert sum(each.problem is not None for each in verdicts) <= 3


@pytest.mark.parametrize("replicates", [1, 2, 15])
def test_drift_is_flagged_and_measured(replicates):
    found = verdict(chains([0.5] * replicates, 0.004, drift=-0.06))
    assert "drift" in found.problem
    assert found.drift == pytest.approx(-0.06, abs=4 * 0.004 / np.sqrt(replicates))


def test_a_significant_but_negligible_drift_is_not_flagged():
    assert verdict(chains([0.5] * 1000, 0.004, drift=0.003)).problem is None


@pytest.mark.parametrize("levels", [[0.7, -0.7], [0.7] * 14 + [0.5]])
def test_chains_in_different_states_are_flagged(levels):
    assert "split" in verdict(chains(levels, 0.01)).problem


def test_a_probe_that_escapes_is_flagged_and_widens_the_error():
    steady = chains([0.7] * 32, 0.01)
    assert verdict(steady, chains([0.68] * 8, 0.01))[1:3] == (None, 0)
    found = verdict(steady, chains([0.68] * 7 + [-0.7], 0.01))
    assert "tipping point" in found.problem
    # Two errors cover the mean of a cell in which 3 chains of 32 would escape.
    assert 2 * found.hidden_error == pytest.approx(1.4 * 3 / 32, rel=0.05)


def test_an_escape_of_a_far_probe_alone_widens_the_error_a_little():
    found = verdict(chains([0.7] * 32, 0.01), chains([0.68] * 8, 0.01), chains([-0.7] * 4, 0.01))
    assert found.problem is None
    assert 2 * found.hidden_error == pytest.approx(1.4 * 0.004, rel=0.05)


def test_a_chain_that_arrived_late_is_flagged_although_all_end_in_one_state():
    own = chains([0.7] * 32, 0.01)
    own[5]["trace"][:4] = -0.5
    assert "tipping point" in verdict(own).problem


def test_too_short_a_burn_in_proves_nothing():
    assert "burn-in" in verdict(chains([1.0] * 5, 0.0), sweeps=0.1).problem
