"""`cascade.spread` and `cascade.front` from config to tables."""

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from support import assert_same_tables
from sweep.core.errors import UserError
from sweep.planning.plan import Plan
from sweep_tasks.cascade.methods.registry import METHODS
from sweep_tasks.graphs.centrality import CENTRALITIES

SPREAD = """task = "cascade.spread"
graphs.g = {{ path = "edges.csv", directed = true, weight = "chance" }}
{rest}"""
EDGES = "from,chance,to\nAnn,0.5,007\n007,0.2,7\n"
FRONT = """task = "cascade.front"
replicates = {replicates}
graphs.g.sbm = {{ sizes = [200, 200, 400], coupling = [[9, 0.6, 0.6], [0.6, 5, 0], [0.3, 0, 3]] }}
[params]
population = 20
{rest}"""


def front(study, rest, replicates=1):
    return study.write(FRONT.format(rest=rest, replicates=replicates))


def test_spread_with_a_probability_per_edge_one_p_or_weighted(study):
    for rest, expected in [
        ("params.seed_nodes = ['Ann']", [1.6]),
        ("params.p = 0.1\ngrid.seed_nodes = [['007'], [7], [7, '7']]", [1.1, 1]),
        ("params.seed_nodes = ['Ann']\ngrid = { model = ['ic', 'wc'], p = [0, 1] }", [1, 3, 3]),
    ]:
        assert study.write(SPREAD.format(rest=rest), edges_csv=EDGES).run()
        table = study.table("spread")
        assert (abs(table.spread - expected) <= 4 * table.spread_se).all()


@pytest.mark.parametrize(
    ("rest", "edges", "message"),
    [
        ("params.seed_nodes = ['Anne']", EDGES, "params.seed_nodes: .* no node 'Anne'"),
        ("params.seed_nodes = []", EDGES, "params.seed_nodes: .* list of node ids"),
        ("params = { seed_nodes = [7], p = 1.5 }", EDGES, "params.p: .* 1"),
        ("params.seed_nodes = [7]", EDGES.replace("0.5", "5"), r"graphs.g.weight: .*\[0, 1\]"),
        ("params.seed_nodes = [7]", EDGES + "Ann,0.4,007\n", "graphs.g.weight: .*two weights"),
        ("params.seed_nodes = [7]", EDGES + "Ann,,7\n", "graphs.g.weight: .*numbers"),
    ],
)
def test_bad_spread_input(study, rest, edges, message):
    with pytest.raises(UserError, match=message):
        Plan(study.write(SPREAD.format(rest=rest), edges_csv=edges).config)


def test_every_method_is_scored_on_the_same_fresh_cascades(study):
    methods = [name for name in METHODS if name != "island-search"]  # It is slow under wc.
    assert front(study, f"model = 'wc'\ngenerations = 60\n[grid]\nmethod = {methods}").run()
    fronts, runs = study.table("fronts"), study.table("runs").set_index("method")
    assert (fronts.seed_nodes.map(lambda seeds: len(set(seeds))) == fronts.k).all()
    assert fronts.k.max() == 20
    assert (fronts.groupby(fronts.seed_nodes.map(frozenset)).spread.nunique() == 1).all()
    for method, rows in fronts.groupby("method"):
        assert rows.spread.is_monotonic_increasing
        area = rows.spread @ np.diff(rows.k, append=20) / (800 * 20)
        assert runs.hypervolume[method] == pytest.approx(area)
    bounded = fronts.merge(fronts.query("method == 'greedy'")[["k", "upper_bound"]], on="k")
    assert (bounded.spread - 4 * bounded.spread_se < bounded.upper_bound_y).all()
    assert runs.hypervolume.idxmin() == "random"
    assert runs.hypervolume.greedy > runs.hypervolume.max() - 4 * runs.hypervolume_se.max()
    assert (runs.seconds > 0).all()

    # The seeds' ids mean what they say: another task gives the same spread from them.
    best = fronts.query("method == 'nsga2'").iloc[-1]
    config = study.config.read_text().partition("[params]")[0].replace("front", "spread")
    assert study.write(f"{config}params = {{model='wc', seed_nodes={[*best.seed_nodes]}}}").run()
    again = study.table("spread").squeeze()
    assert abs(again.spread - best.spread) < 4 * np.hypot(again.spread_se, best.spread_se)


def test_centralities_share_one_search_and_methods_without_a_scale_one_cell(study):
    grid = f"method = ['nsga2', 'greedy']\nscale = [1, 4]\ncentrality = {[*CENTRALITIES]}"
    missing = front(study, f"generations = 20\n[grid]\n{grid}", replicates=4).missing()
    assert (missing["cascade.epoch"], missing["cascade.downscale"]) == (8, 4)
    assert (missing["centrality"], missing["leiden"], missing["cascade.greedy"]) == (7, 1, 4)
    assert study.run()

    table, runs = study.table("comparisons").set_index("cell_id"), study.table("runs")
    reference = runs.query("scale == 1").hypervolume
    assert len(table) == 9
    for cell_id, rows in runs.query("scale != 1").groupby("cell_id"):
        row = table.loc[cell_id]
        assert row.hyperarea == pytest.approx(rows.hypervolume.mean() / reference.mean())
        assert row.wilcoxon_p == mannwhitneyu(rows.hypervolume, reference).pvalue
        downscaled = rows.downscaled_hypervolume.mean() / reference.mean()
        assert row.downscaled_hyperarea == pytest.approx(downscaled, nan_ok=True)
    assert study.table("downscaled_fronts").k.max() <= 5
    assert len(study.table("generations")) == 8 * 4 * 21

    assert front(study, "generations = 20\nmethod = 'nsga2'\nscale = 4", replicates=4).run()
    assert study.table("comparisons").hyperarea.isna().all()


def test_fresh_fitness_counts_attempts_and_a_smaller_graph_needs_fewer(study):
    grid = "[grid]\nmethod = ['nsga2', 'celf']\nscale = [1, 4]"
    assert front(study, f"generations = 25\nfitness = 'fresh'\nupscaling = 'rank'\n{grid}").run()
    runs, generations = study.table("runs"), study.table("generations")
    assert runs.samples.tolist() == [100] * 3
    assert runs.attempts[0] > 2 * runs.attempts[1] > 0
    assert runs.attempts[2] > 0
    assert generations.groupby("scale").attempts.max().tolist() == runs.attempts[:2].tolist()


def test_an_exported_graph_is_the_one_that_the_table_describes(study):
    assert front(study, "generations = 1\nmethod = 'nsga2'\nscale = 2.5\nexport_graph = true").run()
    described = study.table("downscaled_graphs").squeeze()
    sql = "select source, target from downscaled_edges"
    exported = study.command("query", study.out, sql, "--format", "csv").stdout
    study.write('task = "cascade.front"\ngraphs.small.path = "small.csv"', small_csv=exported)
    assert len(Plan(study.config).networks[0].edges.codes) == described.edges
    assert described.nodes == pytest.approx(800 / 2.5, abs=int(described.original_communities))


def test_directed_graphs_with_edge_probabilities_go_through_every_stage(study):
    rng = np.random.default_rng(1)
    arcs = np.unique(
        rng.integers(100, size=(1500, 2)) + 100 * rng.integers(4, size=(1500, 1)), axis=0
    )
    study.write(
        """task = "cascade.front"
        graphs.g = { path = "arcs.txt", directed = true, weight = 3 }
        params = { generations = 30, export_graph = true }
        grid = { method = ["greedy", "nsga2"], scale = [1, 2] }""",
        arcs_txt="".join(f"{a} {b} {rng.choice([0.1, 0.3])}\n" for a, b in arcs),
    )
    assert study.run()
    assert study.table("comparisons").p.isna().all()
    assert set(study.table("downscaled_edges").probability) == {0.1, 0.3}


def test_too_large_a_scale_is_explained(study):
    with pytest.raises(UserError, match=r"params.scale: 21 is too large .* at most 20"):
        Plan(front(study, "method = 'nsga2'\nscale = 21").config)
    assert not front(study, "method = 'nsga2'\nscale = 400\nmax_seed_fraction = 1").run()
    assert "largest community" in study.table("failures").error.item()


def test_more_generations_continue_a_stored_search(study):
    assert front(study, "method = 'nsga2'\ngenerations = 400").run()
    assert front(study, "method = 'nsga2'\ngenerations = 600").missing()["cascade.epoch"] == 1


@pytest.mark.slow
def test_island_tables_are_the_same_however_the_sweep_is_run(study, disturbed_runs):
    rest = "method = 'nsga2'\nislands = 3\nmigration_interval = 40\ngenerations = {}\n[grid]\n{}"
    config = FRONT.format(
        rest=rest.format(400, "scale = [1, 2]\nmodel = ['ic', 'wc']"), replicates=3
    )
    narrower = FRONT.format(rest=rest.format(80, "scale = [2]"), replicates=1)
    for out in disturbed_runs(config, narrower):
        assert_same_tables(out, study.out)
    assert set(study.table("generations").island) == {0, 1, 2}


@pytest.mark.slow
def test_pgp_meets_the_reference_hypervolumes(study, data):
    """Independent greedy runs, and Cunegatti et al.'s NSGA-II and hyperareas at scale 8."""
    assert study.write(
        f"""task = "cascade.front"
        replicates = 2
        graphs.pgp.path = '{data}/PGPgiantcompo.graph'
        grid = {{ model = ["ic", "wc"], method = ["greedy", "nsga2"], scale = [1, 8] }}"""
    ).run()
    targets = [0.99 * 0.0553, 0.99 * 0.052, 0.82 * 0.052, 0.99 * 0.234, 0.99 * 0.223, 0.68 * 0.223]
    assert (study.table("comparisons").hypervolume >= targets).all()
    shapes = study.table("downscaled_graphs")
    assert shapes.original_exponent.to_numpy() == pytest.approx(2.11, abs=0.005)
    assert (abs(shapes.exponent - 2.11) < 0.2).all()


@pytest.mark.parametrize("model", ["ic", "lt"])
def test_probabilities_on_a_list_of_unknown_direction_are_asked_about(study, model):
    config = SPREAD.format(rest=f"params = {{ seed_nodes = ['Ann'], model = '{model}' }}")
    study.write(config.replace("directed = true, ", ""), edges_csv=EDGES)
    with pytest.raises(UserError, match=r"graphs\.g\.directed: .*holds both ways"):
        Plan(study.config)
    assert study.write(config.replace("true", "false")).run()
