"""`ising.control` from config to tables."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from support import assert_within_errors
from sweep_tasks.ising.solvers.groups import shared_error
from sweep_tasks.ising.solvers.population import Blocks, Field, Population
from sweep_tasks.ising.strategies import snapshot
from sweep_tasks.ising.strategies.registry import STRATEGIES

THREE_BLOCKS = """
task = "ising.control"
replicates = {replicates}
[graphs.three]
sbm = {{ sizes = [40, 80, 120], coupling = [[8, 2, 0], [1, 4, 1.5], [0, 1, 3]] }}
[params]
budget = 30
burn_in = 24_000
steps = 4000
ambient = {{ column = "block", values = {{ 0 = 1, 1 = -0.25, 2 = -0.5 }} }}
{rest}
"""


def three_blocks(study, rest, replicates=4):
    assert study.write(THREE_BLOCKS.format(rest=rest, replicates=replicates)).run()
    return study


def test_every_strategy_spends_its_budget_at_any_temperature(study, monkeypatch):
    monkeypatch.setattr("sweep_tasks.ising.strategies.search.racing._MOST_TRIAL_RUNS", 2)
    three_blocks(
        study,
        f"""[grid]
        beta_factor = [0.1, 1, 8, 63, 1000]
        start = ["positive", "negative", "random"]
        strategy = {list(STRATEGIES)}""",
    )
    blocks, nodes = study.table("controls"), study.table("node_controls")
    assert blocks.cell_id.nunique() == 5 * 3 * 11
    assert blocks.field.min() >= 0
    for (_, strategy), rows in blocks.groupby(["cell_id", "strategy"]):
        share = 0 if strategy == "none" else 1
        assert rows.field @ rows["size"] == pytest.approx(30 * share, rel=1e-12)
        assert rows.budget_share.sum() == pytest.approx(share, rel=1e-12)
    assert set(nodes.strategy) == {"full", "full-ascent", "optimal"}
    assert nodes.groupby("cell_id").field.sum().to_numpy() == pytest.approx([30] * 45, rel=1e-12)
    assert np.isfinite(study.table("markup").magnetisation).all()


def test_the_heuristics_follow_their_definitions(study):
    three_blocks(study, 'beta = 0.2\n[grid]\ng = [2, 0, -2]\nstrategy = ["hesitant", "canceller"]')
    fields = study.table("controls").groupby(["strategy", "g"]).field.agg(list)
    for g in (2, 0, -2):
        assert fields["hesitant", g] == pytest.approx([0, 30 / 80, 0])
    assert fields["canceller", 2] == pytest.approx(np.array([0, 0.5, 1]) * 30 / 160)
    assert fields["canceller", -2] == pytest.approx([30 / 40, 0, 0])

    undefined = study.table("markup").query("strategy == 'canceller' and g == 0").squeeze()
    assert undefined[["magnetisation", "markup", "settled"]].isna().all()
    assert "negative" in undefined.note
    assert study.table("failures").empty


def test_a_threshold_applies_to_hesitant_alone(study):
    grid = '[grid]\nthreshold = [0.4, 1.1]\nstrategy = ["hesitant", "uniform"]'
    markup = three_blocks(study, f"beta = 0.2\ng = 2\n{grid}").table("markup")
    assert markup.threshold.fillna(0).tolist() == [0.4, 0, 1.1]
    assert "threshold" in markup.note[0]
    assert study.table("controls").query("threshold == 1.1").field.tolist() == [0, 0.15, 0.15]


def test_a_survey_has_the_error_of_sampling_without_replacement():
    blocks = Blocks.numbered(np.repeat([0, 1], [100, 2]))
    population = Population(blocks, ["a", "b"], np.arange(2), Field(np.zeros(2), by_node=False))

    def weight_ratio(block_sum, fraction, seed):
        sums = np.array([block_sum, 0])
        share = snapshot.snapshot.function(
            population=population, block_sums=sums, fraction=fraction, seed=[seed]
        )["share"].values
        return share[0] / share[1]

    assert weight_ratio(60, 1.0, 0) == pytest.approx(1 - 0.6**2)
    variance = (1 - 0.6**2) / 55 * (100 - 55) / 99  # Both nodes of the second block are asked.
    ratios = [weight_ratio(60, 0.55, seed) for seed in range(20_000)]
    assert_within_errors(ratios, 1 - 0.6**2 - variance)


def test_markup_is_paired_with_uniform_whether_or_not_the_grid_lists_it(study):
    alone = three_blocks(study, 'beta_factor = 2\nstrategy = "block"', 30).table("markup").squeeze()
    three_blocks(study, 'beta_factor = 2\n[grid]\nstrategy = ["block", "uniform"]', 30)
    chains = study.table("chains").pivot(index="replicate", columns="strategy").magnetisation
    paired = chains.block - chains.uniform
    assert alone.magnetisation == pytest.approx(chains.block.mean())
    groups = np.arange(30) % 8
    assert study.table("chains").chain_group[:30].tolist() == groups.tolist()

    def error(draws):
        return np.hypot(draws.sem(), shared_error(draws.to_numpy(), groups))

    assert alone.magnetisation_se == pytest.approx(error(chains.block))
    assert alone.markup == pytest.approx(paired.mean())
    assert alone.markup_se == pytest.approx(error(paired))
    assert alone.markup_ratio == pytest.approx(chains.block.mean() / chains.uniform.mean())
    assert alone.markup_se < np.hypot(chains.block.sem(), chains.uniform.sem())


def test_one_replicate_has_null_errors(study):
    markup = three_blocks(study, "beta = 0.2", replicates=1).table("markup")
    assert markup.filter(like="_se").isna().all(axis=None)
    assert markup.markup.notna().all()


def test_every_row_carries_its_cell_with_the_temperature_resolved(study):
    three_blocks(study, "beta_factor = 2\nmax_node_rows = 7")
    beta_c = study.table("graphs").beta_c.item()
    for name in ("markup", "chains", "controls", "node_controls", "cells"):
        table = study.table(name)
        assert table.beta.to_numpy() == pytest.approx(2 * beta_c)
        assert set(zip(table.graph, table.g, table.burn_in, strict=True)) == {("three", 1, 24_000)}
    top = study.table("node_controls")
    everyone = three_blocks(study, "beta_factor = 2").table("node_controls")
    assert top.node.tolist() == everyone.nlargest(7, "field").node.tolist()


def test_the_whole_pipeline_matches_an_exact_answer(study):
    """A star with fields by node, from files in an order of their own."""
    study.write(
        """task = "ising.control"
        replicates = 40
        [graphs.star]
        path = "edges.txt"
        nodes = "nodes.csv"
        blocks = ["id"]
        [params]
        beta = 0.4
        ambient = "bias"
        g = 2
        budget = 1.5
        strategy = "uniform"
        steps = 50_000""",
        edges_txt="007 hub\nhub 7\n",
        nodes_csv="id,bias\nhub,0.1\n7,-1\n007,0.5\n",
    ).run()
    hub, leaves = 0.7, np.array([-1.5, 1.5])
    weights = [np.exp(0.4 * hub * s) * np.cosh(0.4 * (leaves + s)).prod() for s in (1, -1)]
    means = [[*np.tanh(0.4 * (leaves + s)), s] for s in (1, -1)]
    found = study.table("controls").set_index("block").loc[["7", "007", "hub"]]
    error = found.magnetisation - np.average(means, axis=0, weights=weights)
    assert (error.abs() < 4 * found.magnetisation_se).all()


def test_default_lengths_scale_with_the_graph_and_random_starts_split(study, capsys):
    study.write(
        """task = "ising.control"
        [graphs.small]
        sbm = { sizes = [100], coupling = [[8]] }
        [graphs.large]
        sbm = { sizes = [300], coupling = [[8]] }
        [params]
        beta_factor = 3
        budget = 1
        [grid]
        start = ["positive", "random"]"""
    ).run()
    markup = study.table("markup")
    assert markup.burn_in.tolist() == [200_000, 200_000, 600_000, 600_000]
    assert markup.settled.tolist() == [True, False, True, False]
    assert markup.note.dropna().str.contains("split").all()
    assert "2 of 4 cells have not settled" in capsys.readouterr().err


def test_leiden_blocks_find_two_cliques(study):
    nx.write_edgelist(nx.barbell_graph(6, 0), study.folder / "edges.txt", data=False)
    study.write(
        """task = "ising.control"
        graphs.barbell = { path = "edges.txt", blocks = "leiden" }
        params = { beta = 0.1, budget = 1 }"""
    ).run()
    members = study.table("node_controls").astype({"node": int}).groupby("block").node.agg(set)
    assert sorted(members, key=min) == [set(range(6)), set(range(6, 12))]
    assert study.table("couplings").coupling.tolist() == pytest.approx([5, 1 / 6, 1 / 6, 5])


@pytest.fixture
def figure_1(study):
    study.write(
        """task = "ising.control"
        replicates = 60
        graphs.two.sbm = { sizes = [250, 250], coupling = [[10, 2.5], [2.5, 2.5]] }
        params = { burn_in = 10_000, steps = 20_000 }
        [grid]
        beta_factor = [0.5, 1.2, 1.5]
        budget = { from = 250, to = 25_000, count = 20, log = true }
        strategy = ["uniform", "block-ascent", "full-ascent"]"""
    ).run()
    return study.table("markup").round({"budget": 2})


def test_two_blocks_have_the_shape_of_figure_1(figure_1):
    for beta_factor, rows in figure_1.groupby("beta_factor"):
        table = rows.pivot(index="budget", columns="strategy")
        block, full = table.markup["block-ascent"], table.markup["full-ascent"]
        assert table.magnetisation.uniform.is_monotonic_increasing
        assert table.magnetisation.uniform.iloc[-1] > 0.98
        assert 0.5 < block.sum() / full.sum() < 1
        assert max(abs(block.iloc[-1]), abs(full.iloc[-1])) < 0.002
        if beta_factor > 1:
            assert 600 < block.idxmax() < 3000
            assert 600 < full.idxmax() < 3000
            assert 1.02 < table.markup_ratio["block-ascent"].max() < 1.07
        else:
            # The paper's gain of about 20% at small budgets, where M and so the ratio is noisy.
            ratio, error = table.markup_ratio["block-ascent"], table.markup_ratio_se["block-ascent"]
            assert (abs(ratio - 1.2) < 4 * error).loc[:500].all()
            assert (ratio - 4 * error).max() > 1.07


def test_two_blocks_follow_the_published_curves(figure_1, reference):
    """Their graph is another draw, so the curves agree in shape and not within errors."""
    keys = ["beta_factor", "budget", "strategy"]
    published = pd.read_csv(reference / "two-block-published.csv").set_index(keys).magnetisation
    ours = figure_1.set_index(keys).magnetisation[published.index]
    assert (ours - published).abs().max() < 0.04
    ours, published = ours.unstack(), published.unstack()
    for strategy in ("block-ascent", "full-ascent"):
        markups = ours[strategy] - ours.uniform, published[strategy] - published.uniform
        assert np.corrcoef(*markups)[0, 1] > 0.9


PAIR = """task = "ising.control"
replicates = {replicates}
graphs.g.sbm = {{ sizes = [500, 500], coupling = [[12, 0.1], [0.1, 12]] }}
[params]
beta_factor = 4
budget = 5
burn_in = 20_000
steps = 1000
{more}"""


@pytest.mark.parametrize(
    "start", ["{ 0 = 0.6, 1 = -0.4 }", '{ column = "block", values = { 0 = 0.6, 1 = -0.4 } }']
)
def test_a_start_from_block_magnetisations_and_its_traces(study, start):
    assert study.write(PAIR.format(replicates=30, more=f"start = {start}\ntrace_points = 22")).run()
    assert study.table("controls").magnetisation.to_numpy() == pytest.approx([1, -1], abs=0.02)
    assert study.table("markup").mean_field_magnetisation.item() == pytest.approx(0, abs=0.01)
    traces = study.table("traces").pivot(
        index="replicate", columns="sweeps", values="magnetisation"
    )
    assert traces.columns.tolist() == [*range(22)]
    assert_within_errors(traces[0], 0.1)

    traced = study.table("chains").magnetisation
    assert study.write(PAIR.format(replicates=30, more=f"start = {start}")).run()
    assert study.table("chains").magnetisation.equals(traced)


def test_survey_errors_are_those_of_sampling_without_replacement(study):
    more = 'strategy = "snapshot"\nsurvey_fraction = 0.1'
    assert study.write(PAIR.format(replicates=200, more=more).replace("= 4", "= 1e-6")).run()
    surveys = study.table("surveys")
    assert set(surveys.asked) == {50}
    # The spins are fair coins, so 50 of them have a variance of 1 / 50.
    assert_within_errors(surveys.error**2, 1 / 50)
