"""[uncertain] for tasks that make no plan, and the parameter `missing_ties`."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import sweep
from support import random_graph
from sweep.cli.share import share
from sweep.config.config import config_from
from sweep.config.overrides import overridden
from sweep.core.errors import UserError
from sweep.core.graph import Edges
from sweep.planning.plan import Plan
from sweep.report.page import write_report
from sweep.results.folder import ResultsFolder
from sweep_tasks.graphs.missing_ties import with_missing_ties
from sweep_tasks.hedging import Weighing, best_of_rounds, share_columns

MODEL = """
def model(graph, rng, dose, rate=1.0, place="here"):
    if rate == 13:
        raise ValueError("unlucky")
    return {"level": dose * rate, "noise": rng.random(), "ties": len(graph.indices) // 2}
"""
CONFIG = """
task = "model.py:model"
replicates = 2
graphs.g.sbm = { sizes = [30, 30], coupling = [[6, 1], [1, 6]] }
grid.dose = [1, 2]
[uncertain]
"""


def written(study, uncertain):
    return study.write(CONFIG + uncertain, model_py=MODEL)


def test_a_user_s_task_is_run_in_each_scenario_and_summed_up(study, capsys):
    assert written(study, "rate = [1, 10]\nmissing_ties = [0, 0.5]").run()
    cells, results, scenarios = map(study.table, ["cells", "results", "scenarios"])
    assert cells.dose.tolist() == [1, 2]
    assert cells[["rate", "missing_ties"]].isna().all(axis=None)
    assert len(results) == 2 * 4 * 2
    assert (results.level == results.dose * results.rate).all()
    assert scenarios.scenario.tolist() == [0, 1, 2, 3] * 2
    assert scenarios.ties.tolist()[:2] == [scenarios.ties[0], 2 * scenarios.ties[0]]
    by_scenario = results.groupby(["cell_id", "scenario"], sort=False).noise
    np.testing.assert_allclose(scenarios.noise, by_scenario.mean())
    np.testing.assert_allclose(scenarios.noise_se, by_scenario.sem())
    printed = " ".join(capsys.readouterr().err.split())
    assert "2 cells x 4 scenarios x 2 replicates" in printed
    assert "dose=2 11 2 missing_ties=0, rate=1 20 missing_ties=0, rate=10" in printed
    assert "matters most to level is rate" in printed
    assert "matters most to ties is missing_ties" in printed


def test_widening_the_scenarios_reuses_the_old_ones_as_a_grid_would(study):
    assert written(study, "rate = [1, 2]").run()
    assert written(study, "rate = [1, 2, 3]").missing()["user.task"] == 2 * 2
    assert not study.write(CONFIG.replace("[uncertain]", "grid.rate = [1, 2]")).missing()


def test_samples_and_pairs_are_scenarios_too(study):
    tables = """zip = { place = ["a", "b"], missing_ties = [0, 0.1] }
    sample = { count = 3, ranges.rate = { from = 2, to = 4 } }"""
    assert written(study, tables).run()
    scenarios = study.table("scenarios").query("dose == 1")
    assert [*zip(scenarios.place, scenarios.missing_ties, strict=True)][2:4] == [
        ("a", 0),
        ("b", 0.1),
    ]
    assert scenarios.rate.nunique() == 3
    assert scenarios.rate.between(2, 4).all()


def test_a_failure_names_its_scenario(study):
    assert not written(study, "rate = [1, 13]").run()
    assert study.table("failures").rate.tolist() == [13, 13]
    assert study.table("cells").status.tolist() == ["failed"] * 2


def test_a_shared_copy_hides_the_text_of_scenarios_and_has_a_report(study):
    assert written(study, 'place = ["Ann Lee", "Bo"]').run()
    copy = ResultsFolder(study.folder / "copy")
    share(ResultsFolder(study.out), copy, 5)
    write_report(copy)
    for name in ("results", "scenarios"):
        rows = pq.read_table(study.folder / "copy" / f"{name}.parquet")
        assert set(rows["place"].to_pylist()) == {"place 1", "place 2"}
    assert "Ann Lee" not in (study.folder / "copy" / "report.html").read_text()


def test_a_task_that_compares_cells_compares_scenarios_alike(study):
    config = """task = "ising.phase"
    graphs.g.sbm = { sizes = [50, 50], coupling = [[8, 1], [1, 8]] }
    TABLE.beta_factor = [0.5, 2, 3]"""
    assert study.write(config.replace("TABLE", "grid")).run()
    expected = study.table("branches")[["beta_factor", "state", "branch"]]
    assert study.write(config.replace("TABLE", "uncertain")).run()
    branches = study.table("branches")
    assert branches[expected.columns].equals(expected)
    assert branches.cell_id.unique().tolist() == study.table("cells").cell_id.tolist()
    assert branches.scenario.unique().tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("uncertain", "message"),
    [
        ("dose = [3]", r"uncertain.dose: is under \[grid\] too"),
        ("rat = [3]", "uncertain.rat: unknown key. Did you mean 'rate'"),
        ("rate = 3", "uncertain.rate: should be a list"),
        ("missing_ties = [1]", "uncertain.missing_ties: should be less than 1"),
        ("missing_ties = [0.99]", "uncertain.missing_ties: 0.99 is too large"),
        ('rate = [1]\nhedge = "wrost"', "hedge: 'wrost' is not known. Did you mean 'worst'"),
        ("sample = { count = 2 }", "uncertain.sample.ranges: missing"),
        ("rate = { from = 1, to = 2, count = 20_000 }", "uncertain: makes 20,000 scenarios"),
    ],
)
def test_mistakes_name_their_key(study, uncertain, message):
    with pytest.raises(UserError, match=message):
        Plan(written(study, uncertain).config)


def test_set_moves_a_parameter_in_and_out_of_uncertain(study):
    def scenarios(*assignments):
        source = config_from(written(study, "rate = [1, 2]").config)
        return Plan(overridden(source, assignments)).grid.scenarios

    assert scenarios("rate=5") == []
    assert scenarios("rate=[3]", "uncertain.dose=[7]") == [{"rate": 3, "dose": 7}]


@pytest.mark.parametrize("directed", [False, True])
def test_missing_ties_keep_the_recorded_ones_and_follow_communities_and_degrees(directed):
    rng = np.random.default_rng(0)
    graph = random_graph(200, 800, seed=1)
    hub = np.zeros(60, int), rng.choice(200, 60, replace=False)
    sources, targets = (
        np.concatenate([own, more, own + 200])
        for own, more in zip((graph.sources, graph.indices), hub, strict=True)
    )
    simple = Edges.simple(400, sources, targets, directed)
    recorded = Edges(400, simple.codes, directed, rng.choice([1.0, 3.0], len(simple.codes)))
    whole = with_missing_ties(recorded, 0.3, rng)
    is_new = ~np.isin(whole.codes, recorded.codes)
    assert len(whole.codes) == round(len(recorded.codes) / 0.7) == len(set(whole.codes))
    np.testing.assert_array_equal(whole.weights[~is_new], recorded.weights)
    assert set(whole.weights[is_new]) == {1, 3}
    near, far = (ends[is_new] for ends in whole.ends())
    assert (near != far).all()
    assert ((near < 200) == (far < 200)).all()  # The two halves have no tie between them.
    expected = recorded.graph().degrees[0] * 0.3 / 0.7
    assert abs((near == 0).sum() - expected) < 3 * np.sqrt(expected)


def test_missing_ties_leave_the_blocks_as_they_are(tmp_path):
    config = {
        "task": "ising.phase",
        "graphs": {"g": {"sbm": {"sizes": [80], "coupling": [[4]]}, "blocks": "leiden"}},
        "params": {"beta": 0.1},
        "grid": {"missing_ties": [0, 0.5]},
    }
    results = sweep.run(config, tmp_path, workers=0)
    assert results.graphs.edges.tolist() == [results.graphs.edges[0], 2 * results.graphs.edges[0]]
    sizes = results.blocks.groupby("missing_ties")["size"].agg(list)
    assert sizes[0] == sizes[0.5]


def test_the_rounds_of_a_hedge_approach_the_best_least_share():
    """A plan is an angle. It gains 100 cos in one scenario and sin in two, so pi / 4 is best."""

    def solve(weights):
        angle = np.arctan2(weights[1] + weights[2], 100 * weights[0])
        return angle, np.array([100 * np.cos(angle), np.sin(angle), np.sin(angle), -5])

    best, errors = np.array([100, 1, 1, 0.1]), np.array([1, 0.1, 0.1, 0.1])
    angle = best_of_rounds(solve, Weighing("worst", best, errors))
    assert min(np.cos(angle), np.sin(angle)) > 0.97 * np.sqrt(0.5)
    assert best_of_rounds(solve, Weighing("mean", best, errors)) == np.arctan2(2, 100)


def test_the_error_of_a_share_covers_and_noise_has_no_share():
    rng = np.random.default_rng(0)
    common, own, best = rng.normal(size=(3, 1000, 32))
    rows = [*map(share_columns, 1.5 + common + own, 3 + common + best)]
    covered = np.mean([abs(row["share"] - 0.5) < 2.04 * row["share_se"] for row in rows])
    assert abs(covered - 0.95) < 3 * np.sqrt(0.95 * 0.05 / 1000)
    assert np.mean(["share" in row for row in map(share_columns, own, best)]) < 0.01
