import numpy as np
import pytest
from scipy.optimize import brentq, minimize

from support import adjacency, graph_of, random_graph, with_weights
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.mean_field import Coupling, State, largest_eigenvalue, susceptibility
from sweep_tasks.ising.solvers.population import Blocks, UnitSetup
from sweep_tasks.ising.strategies.common.ascent import ascend, project

GRAPH = random_graph(60, 140, seed=1)
UNEQUAL_BLOCKS = Blocks.numbered(np.repeat([0, 1, 2], [6, 15, 39]))
LEVELS = {
    "weighted": Coupling.of_nodes(with_weights(GRAPH)),
    "nodes": Coupling.of_nodes(GRAPH),
    "blocks": Coupling.of_blocks(GRAPH, UNEQUAL_BLOCKS),
}
PAIR = Coupling.of_nodes(graph_of(2, [(0, 1)]))
levels = pytest.mark.parametrize("coupling", LEVELS.values(), ids=LEVELS)


def solve(coupling, setup):
    (state,) = mean_field.solve(coupling, [setup], tolerance=1e-14)
    return state


def total_magnetisation(coupling, setup, control):
    state = solve(coupling, setup._replace(field=setup.field + control))
    return state.magnetisations @ coupling.sizes


def random_setup(coupling, beta, start="positive"):
    return UnitSetup(beta, np.random.default_rng(2).normal(size=len(coupling.sizes)), start)


@pytest.mark.parametrize(
    "graph",
    [GRAPH, graph_of(2, [(0, 1)]), graph_of(9, [(i, (i + 1) % 8) for i in range(8)])],
    ids=["random", "pair", "regular and bipartite"],
)
def test_lambda_max(graph):
    assert largest_eigenvalue(graph) == pytest.approx(np.linalg.eigvalsh(adjacency(graph))[-1])


@pytest.mark.parametrize("graph", [GRAPH, with_weights(GRAPH)])
def test_block_coupling_is_the_mean_number_of_neighbours(graph):
    membership = np.eye(3)[UNEQUAL_BLOCKS.of_node]
    expected = membership.T @ adjacency(graph) @ membership / UNEQUAL_BLOCKS.sizes[:, None]
    found = np.column_stack(
        [Coupling.of_blocks(graph, UNEQUAL_BLOCKS) @ column for column in np.eye(3)]
    )
    assert found == pytest.approx(expected)
    assert not np.allclose(found, found.T)


@levels
@pytest.mark.parametrize("beta", [0.01, 0.2, 0.5, 50.0])
def test_states_solve_the_self_consistency_equations(coupling, beta):
    setup = random_setup(coupling, beta)
    values, converged = solve(coupling, setup)
    assert converged
    assert values == pytest.approx(np.tanh(beta * (coupling @ values + setup.field)), abs=1e-10)


@pytest.mark.parametrize(("start", "sign"), [("positive", 1), ("negative", -1), ("random", 1)])
def test_the_start_selects_a_stable_state(start, sign):
    expected = brentq(lambda m: np.tanh(1.5 * m) - m, 0.1, 1)
    state = solve(PAIR, UnitSetup(1.5, np.zeros(2), start))
    assert state.magnetisations == pytest.approx([sign * expected] * 2)


def test_an_unstable_fixed_point_has_no_valid_susceptibility():
    at_zero = State(np.zeros(2), converged=True)
    assert susceptibility(PAIR, UnitSetup(0.9, np.zeros(2), "random"), at_zero).valid
    assert not susceptibility(PAIR, UnitSetup(1.5, np.zeros(2), "random"), at_zero).valid


def test_a_solver_that_runs_out_of_sweeps_says_so():
    critical, warm = (UnitSetup(beta, np.zeros(2), "positive") for beta in (1.0, 0.5))
    states = mean_field.solve(PAIR, [critical, warm], tolerance=1e-12)
    assert [state.converged for state in states] == [False, True]


def test_a_lane_does_not_depend_on_its_companions():
    coupling = LEVELS["nodes"]
    setups = [random_setup(coupling, beta, "negative") for beta in np.linspace(0.05, 1, 21)]
    alone = [mean_field.solve(coupling, [setup])[0] for setup in setups]
    np.testing.assert_equal(mean_field.solve(coupling, setups), alone)


@levels
@pytest.mark.parametrize("beta", [0.05, 0.2, 0.4])
@pytest.mark.parametrize("start", ["positive", "negative"])
def test_susceptibility_matches_finite_differences(coupling, beta, start):
    setup, spent = random_setup(coupling, beta, start), 1e-4
    gains = susceptibility(coupling, setup, solve(coupling, setup))
    # Spending on a block raises its field by the amount over its size.
    differences = [
        total_magnetisation(coupling, setup, control)
        - total_magnetisation(coupling, setup, -control)
        for control in np.diag(spent / coupling.sizes)
    ]
    assert gains.valid
    assert np.exp(gains.log_gains) == pytest.approx(np.array(differences) / (2 * spent), rel=1e-4)


def test_gains_keep_their_ratios_where_they_underflow():
    setup = UnitSetup(1000.0, np.array([0.0, 0.001]), "positive")
    gains = susceptibility(PAIR, setup, solve(PAIR, setup))
    assert not np.exp(gains.log_gains).any()
    assert gains.relative() == pytest.approx([1, np.exp(-2)])


@pytest.mark.parametrize("seed", range(20))
def test_projection_meets_the_conditions_for_the_closest_point(seed):
    rng = np.random.default_rng(seed)
    values, sizes = rng.normal(size=8) * 10 ** rng.uniform(-2, 6), rng.integers(1, 50, 8) * 1.0
    budget = 10 ** rng.uniform(-3, 3)
    projected = project(values, sizes, budget)
    shifts = (values - projected)[projected > 0]
    assert projected.min() >= 0
    assert projected @ sizes == pytest.approx(budget, rel=1e-10)
    assert shifts == pytest.approx(shifts[0])
    assert np.all(values[projected == 0] <= shifts[0])


@levels
@pytest.mark.parametrize("budget", [1.0, 40.0, 400.0])
def test_ascent_matches_a_general_optimiser_where_the_optimum_is_unique(coupling, budget):
    setup = random_setup(coupling, 0.15)
    setup = setup._replace(field=np.abs(setup.field))  # M is concave in positive fields.
    uniform = np.full(len(coupling.sizes), budget / 60)
    baseline = total_magnetisation(coupling, setup, uniform)
    best = minimize(
        lambda control: -total_magnetisation(coupling, setup, control),
        uniform,
        method="SLSQP",
        bounds=[(0, None)] * len(uniform),
        constraints={"type": "eq", "fun": lambda control: control @ coupling.sizes - budget},
        options={"ftol": 1e-12, "maxiter": 500},
    )
    control, converged = ascend(coupling, setup, budget)
    gain = total_magnetisation(coupling, setup, control) - baseline
    assert converged
    assert control @ coupling.sizes == pytest.approx(budget)
    assert gain == pytest.approx(-best.fun - baseline, rel=0.005)
