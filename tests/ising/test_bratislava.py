"""The real Pokec network against published and independently computed results."""

import numpy as np
import pandas as pd
import pytest

from support import ROOT, assert_same_tables
from sweep_tasks.ising.strategies.registry import STRATEGIES

pytestmark = pytest.mark.slow
PAPER_LENGTHS = "burn_in = 600_000\nsteps = 10_000"


@pytest.fixture
def run(study, data):
    def run(grid, params=f"beta_factor = 8\n{PAPER_LENGTHS}", nodes="", replicates=15):
        start = "" if "start" in grid else 'start = "positive"'
        assert study.write(
            f"""task = "ising.control"
            replicates = {replicates}
            [graphs.bratislava]
            path = '{data}/Bratislava_graph.graphml'
            nodes = '{data}/bratislava-nodes{nodes}.csv'
            blocks = ["region", "age_group"]
            [params]
            ambient = "age_score"
            budget = 2500
            {start}
            {params}
            [grid]
            {grid}"""
        ).run()
        return study.table("markup")

    return run


def beside(run, expected, **options):
    grid = f"g = {expected.g.unique().tolist()}\nstrategy = {expected.strategy.unique().tolist()}"
    both = expected.merge(run(grid, **options), on=["g", "strategy"], suffixes=("_expected", ""))
    assert len(both) == len(expected)
    return both.assign(gap=(both.magnetisation - both.magnetisation_expected).abs())


def test_attributes_paired_as_published_give_the_published_values(run, reference):
    published = pd.read_csv(reference / "pokec-published-positive.csv").query("strategy != 'block'")
    both = beside(run, published, nodes="-as-published", replicates=60)
    assert (both.gap < 0.01).all()


def test_attributes_joined_by_id_give_the_independent_values(run, reference, study):
    both = beside(run, pd.read_csv(reference / "pokec-by-id-positive.csv"), replicates=60)
    assert (both.gap < 4 * np.hypot(both.se, both.magnetisation_se)).all()
    assert study.table("graphs").lambda_max.item() == pytest.approx(18.11798, abs=1e-5)
    uniform = both.query("g == 0 and strategy == 'uniform'").squeeze()
    assert uniform.mean_field_magnetisation == pytest.approx(0.735, abs=5e-4)


@pytest.mark.parametrize("replicates", [1, 15, 60])
def test_the_paper_s_burn_in_settles_some_cells_only(run, replicates):
    grid = (
        'g = [0, 4]\nstart = ["positive", "negative"]\n'
        'strategy = ["none", "uniform", "full", "block", "hesitant", "snapshot"]'
    )
    markup = run(grid, replicates=replicates)
    verdict = True if replicates >= 32 else None
    assert set(markup.query("g == 0 and start == 'positive'").settled) == {verdict}
    assert set(markup.query("g == 4 and start == 'negative'").settled) == {False}


def test_the_default_burn_in_settles_what_the_paper_s_does_not(run):
    grid = 'g = [4, 6, 10]\nstart = ["positive", "negative"]'
    markup = run(grid, "beta_factor = 8\nstrategy = 'uniform'", replicates=4)
    assert markup.note.isna().all()  # No drift and no split.


def test_cold_strategies_spend_their_budget(run, study, monkeypatch):
    monkeypatch.setattr("sweep_tasks.ising.strategies.search.racing._MOST_TRIAL_RUNS", 2)
    grid = f"""beta_factor = [63, 1000]
        start = ["positive", "negative"]
        strategy = {[name for name in STRATEGIES if name != "none"]}"""
    assert run(grid, f"g = 4\n{PAPER_LENGTHS}", replicates=2).converged.all()
    blocks = study.table("controls")
    spent = (blocks.field * blocks["size"]).groupby(blocks.cell_id).sum()
    assert spent.to_numpy() == pytest.approx([2500] * 40, rel=1e-12)


def test_figure_4_is_the_same_however_it_is_run(study, data, disturbed_runs):
    """The shipped config, whose urls find the files in SWEEP_DATA."""
    config = (ROOT / "configs" / "ising-figure-4.toml").read_text()
    narrow = config.replace("-10, to = 10, count = 11", "-2, to = 4, count = 4")
    outs = disturbed_runs(config, narrow.replace("replicates = 15", "replicates = 4"))
    for out in outs:
        assert_same_tables(out, study.out)
    assert len(study.table("markup")) == 154
