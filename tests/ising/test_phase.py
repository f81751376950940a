"""`ising.phase`, on the three blocks of Figure 2 and on systems with known answers."""

import numpy as np
import pytest

import sweep
from support import ROOT
from sweep_tasks.ising.phase.branches import follow

LEVELS = ["block", "full", "monte-carlo"]


@pytest.fixture(scope="module")
def figure_2(tmp_path_factory):
    config = ROOT / "configs" / "ising-figure-2.toml"
    return sweep.run(config, tmp_path_factory.mktemp("phase"), workers=0)


@pytest.mark.parametrize("level", LEVELS)
def test_one_two_then_four_states(figure_2, level):
    counts = figure_2.states.query("level == @level").groupby("beta_factor").size()
    assert counts.is_monotonic_increasing
    assert (counts.iloc[0], counts.iloc[-1]) == (1, 4)
    # Chains hold a majority only at a somewhat lower temperature than mean field does.
    expected, allowance = (2.2, 0.15) if level == "monte-carlo" else (2.0, 0.25)
    assert counts.index[counts >= 2][0] == pytest.approx(expected, abs=allowance)
    # Within their 100 sweeps, chains leave a state that mean field has only just found.
    expected, allowance = (3.7, 0.4) if level == "monte-carlo" else (3.0, 0.25)
    assert counts.index[counts == 4][0] == pytest.approx(expected, abs=allowance)


def test_the_mixed_states_have_the_reference_magnetisation(figure_2):
    coldest = figure_2.states.query("level == 'block' and beta_factor == 5")
    assert coldest.magnetisation.iloc[1:3].tolist() == pytest.approx([-0.328, 0.328], abs=0.005)
    assert coldest.share.sum() == pytest.approx(1)


@pytest.mark.parametrize("level", LEVELS)
def test_the_least_polarised_block_is_the_most_susceptible(figure_2, level):
    cold = figure_2.state_blocks.query("level == @level and beta_factor >= 4.5")
    states = cold.assign(polarisation=cold.magnetisation.abs()).groupby(["cell_id", "state"])
    assert states.ngroups == 24
    assert states.polarisation.idxmin().equals(states.susceptibility.idxmax())


@pytest.mark.parametrize("level", LEVELS)
def test_branches_keep_their_identity(figure_2, level):
    states = figure_2.states.merge(figure_2.branches).query("level == @level")
    assert states.branch.nunique() == 4
    assert states.groupby("branch").magnetisation.diff().abs().max() < 0.1


def test_a_branch_outlasts_a_gap_and_an_ended_one_is_not_reused():
    steps = [[0.0], [-0.5, 0.1], [0.2], [-0.6, 0.3], [0.35, 0.9]]
    branches = follow([np.array(states)[:, None] for states in steps])
    assert branches == [[0], [1, 0], [0], [1, 0], [0, 2]]


def test_an_unstable_fixed_point_is_no_state_and_gains_are_curie_weiss_s():
    graph = sweep.read_graph(summary={"sizes": [10**9], "coupling": [[4]]})
    warm, cold = (sweep.ising.phase(graph, beta=beta).blocks for beta in (0.2, 0.5))
    assert warm.susceptibility.item() == pytest.approx(0.2 / (1 - 0.8), rel=1e-4)
    m = cold.magnetisation.to_numpy()
    assert m == pytest.approx([-0.957504, 0.957504], abs=1e-5)
    assert cold.susceptibility.to_numpy() == pytest.approx(1 / (2 / (1 - m**2) - 4), rel=1e-4)


def test_simulated_susceptibility_is_that_of_a_ring():
    import networkx

    ring, beta = networkx.cycle_graph(200), 0.3
    (block,) = sweep.ising.phase(
        ring, beta=beta, level="monte-carlo", starts=60
    ).blocks.itertuples()
    assert abs(block.susceptibility - beta * np.exp(2 * beta)) < 4 * block.susceptibility_se
