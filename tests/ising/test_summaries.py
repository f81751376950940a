"""Planning from block summaries, and generated graphs as axes."""

import numpy as np
import pandas as pd
import pytest

import sweep
from support import ROOT, assert_same_tables
from sweep.core.errors import UserError
from sweep.planning.plan import Plan
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.population import Blocks
from sweep_tasks.ising.system.coarse import draw_graph

CONFIG = """task = "ising.control"
replicates = 3
graphs.g = {{ summary = {summary}, stand_in_nodes = 600 }}
params = {{ beta = 0.1, budget = 3e6, burn_in = 20_000, steps = 5000 }}"""
INLINE = (
    '{ names = ["young", "old"], sizes = [2e7, 1e7], fields = [-0.5, 0.8], '
    "coupling = [[9, 1], [2, 4]] }"
)
CSV = (
    "block,size,field,coupling:young,coupling:old\nyoung,20000000,-0.5,9,1\nold,10000000,0.8,2,4\n"
)


def from_file(study, text):
    return study.write(CONFIG.format(summary='"s.csv"'), s_csv=text)


def test_the_control_solves_the_block_equations_for_the_whole_population(study):
    assert study.write(CONFIG.format(summary=INLINE)).run()
    coupling, sizes, m = np.array([[4, 2], [1, 9]]), np.array([1e7, 2e7]), np.ones(2)
    for _ in range(2000):
        m = np.tanh(0.1 * (coupling @ m + [0.8, -0.5]))
    gains = np.linalg.solve(np.diag(1 / (0.1 * (1 - m**2))) - coupling, np.ones(2))
    controls = study.table("controls")
    assert controls["size"].tolist() == sizes.tolist()
    assert controls.field.to_numpy() == pytest.approx(3e6 * gains / (gains @ sizes), rel=1e-3)
    assert controls.budget_share.sum() == pytest.approx(1)
    assert controls.beta_factor.isna().all()
    assert study.table("graphs").edges.item() == 130_000_000
    assert study.table("chains").magnetisation.nunique() == 3


def test_a_tiny_block_weighs_what_its_people_do():
    summary = {"sizes": [10**9, 10], "coupling": [[0, 0], [0, 0]], "fields": [0, 50]}
    graph = sweep.read_graph(summary=summary, stand_in_nodes=4)
    row = sweep.ising.control(graph, beta=1, budget=5e8, strategy="uniform").markup
    assert abs(row.magnetisation - np.tanh(0.5)) < 4 * row.magnetisation_se < 0.1


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "Block;Size;Field;Coupling: old;Coupling: young\r\nold;10000000;0,8;4;2\r\n"
        "young;20000000;-0,5;1;9\r\n",
        "block,size,field,edges:young,edges:old\nyoung,2e7,-0.5,9e7,2e7\nold,1e7,0.8,,2e7\n",
    ],
)
def test_a_file_gives_what_the_config_does(study, text):
    assert study.write(CONFIG.format(summary=INLINE)).run(study.folder / "inline")
    assert from_file(study, text).run()
    assert_same_tables(study.out, study.folder / "inline")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("coupling:young,coupling:old", "young,old", "coupling:young"),
        ("coupling:old", "coupling:aged", "only one of them for 'aged', 'old'"),
        (",2,4", ",3,4", "coupling.old.young: should be 2"),
        (",9,1", ",9,", "coupling:old"),
        ("20000000", "20.000", "without separators"),
        ("20000000", "-5", "sizes.0"),
        ("size", "people", "no column 'size'"),
        ("coupling:", "edges:", "1 edges one way and 2 the other"),
        ("field", "degrees", "like '1=40 2=25'"),
    ],
)
def test_mistakes_in_a_file(study, old, new, message):
    with pytest.raises(UserError, match=message):
        Plan(from_file(study, CSV.replace(old, new)).config)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("beta =", "beta_factor =", "lambda_max.*absolute `beta`"),
        ("beta =", 'strategy = "full", beta =', "needs a network"),
        ("stand_in_nodes = 600", "directed = false", "does not apply"),
        ("fields =", "degrees = [{ 3 = 1 }, { 6 = 1 }], fields =", "mean degree 3 here, and 10"),
        ("beta =", "start = { young = 1, odl = 0 }, beta =", "params.start: .*'old'"),
        ("beta =", "start = { young = 1 }, beta =", "params.start: add .*'old'"),
        ("beta =", "start = { young = 2, old = 0 }, beta =", "params.start.young"),
    ],
)
def test_mistakes_in_a_config(study, old, new, message):
    with pytest.raises(UserError, match=message):
        Plan(study.write(CONFIG.format(summary=INLINE).replace(old, new)).config)


def test_cascades_refuse_a_summary(study):
    with pytest.raises(UserError, match="needs a network's edges"):
        Plan(study.write(f'task = "cascade.front"\ngraphs.g.summary = {INLINE}').config)


@pytest.mark.parametrize("degrees", [None, [{"2": 3, "34": 1}, {"6": 1}]])
def test_drawn_graphs_have_the_summary_s_couplings_and_degrees(degrees):
    given = {"sizes": [2e7, 1e7], "coupling": [[9, 1], [2, 4]], "degrees": degrees}
    network = sweep.read_graph(summary=given)
    blocks, summary = Blocks.numbered(network.partition(["block"])["of_node"]), network.summary
    coupling = Coupling.of_summary(summary)
    graph = draw_graph(coupling, summary["degrees"], blocks, np.random.default_rng(0))
    assert Coupling.of_blocks(graph, blocks).weights == pytest.approx([9, 1, 2, 4], rel=0.005)
    variance = graph.degrees[blocks.of_node == 0].var()
    assert variance == pytest.approx(192 if degrees else 10, rel=0.07)


def test_an_exported_summary_gives_the_network_s_block_control(study):
    folder = ROOT / "configs" / "own-data"
    people = pd.read_csv(folder / "people.csv").assign(lean=lambda rows: rows.index % 5 / 4)
    people["district"] = "=" + people.district
    people.to_csv(study.folder / "people.csv", index=False)
    options = ["--nodes", "people.csv", "--set", "blocks=district", "--mean", "lean"]
    export = ["graph", folder / "friends.csv", *options, "--summary", "s.csv"]
    assert study.command(*export).returncode == 0
    written = (study.folder / "s.csv").read_text()
    assert "\n'=" in written
    assert not any(name in written for name in people.iloc[:, 0])
    assert "exists already" in study.command(*export).stderr

    whole = sweep.read_graph(folder / "friends.csv", nodes=people, blocks="district")
    given = {"beta_factor": 2, "ambient": "lean", "budget": 5, "strategy": "block"}
    given["start"] = "positive"
    expected = sweep.ising.control(whole, **given).blocks
    found = sweep.ising.control(sweep.read_graph(summary=study.folder / "s.csv"), **given).blocks
    assert found.block.tolist() == expected.block.tolist()
    assert found.field.to_numpy() == pytest.approx(expected.field, rel=1e-9)


ENSEMBLE = """task = "ising.phase"
graphs.g.sbm = { sizes = [2000, 1000], coupling = [[4, 1], [2, 3]] }
graphs.file.path = "edges.txt"
params = { beta = 0.1, level = "full", starts = 1 }
"""


def test_draws_and_couplings_are_axes(study):
    assert study.write(ENSEMBLE, edges_txt="1 2\n2 3\n").run()
    usual = study.table("graphs").lambda_max[0]
    assert study.write(ENSEMBLE + "grid = { sbm_draw = [0, 1], sbm_coupling_0_1 = [1, 3] }").run()
    graphs = study.table("graphs")
    assert graphs.lambda_max[0] == usual
    assert graphs.lambda_max.nunique() == study.table("cells").cell_id.nunique() == 5
    assert graphs.sbm_draw.isna().tolist() == [False] * 4 + [True]
    back = study.table("couplings").query("block == '1' and other_block == '0'")
    assert back.coupling.to_numpy() == pytest.approx(2 * back.sbm_coupling_0_1, rel=0.08)


@pytest.mark.parametrize(
    ("axis", "message"),
    [
        ("sbm_coupling_0_2 = [1]", "numbered from 0 to 1"),
        ("sbm_coupling_0_0 = [5000]", "too large"),
        ("sbm_draw = [0.5]", "integer"),
        ("sbm_coupling_0_1 = [1], sbm_coupling_1_0 = [1]", "Keep one"),
    ],
)
def test_mistakes_in_graph_axes(study, axis, message):
    with pytest.raises(UserError, match=f"grid.sbm_.*{message}"):
        Plan(study.write(f"{ENSEMBLE}grid = {{ {axis} }}", edges_txt="1 2\n2 3\n").config)
