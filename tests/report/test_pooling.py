"""A family of graphs is pooled, and none of its graphs is missing from the answer."""

import html

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sweep.report.axes import Axes
from sweep.report.families import merged_for_curves
from sweep.report.page import write_report
from sweep.results.folder import ResultsFolder

SIZES = range(40, 70, 2)
STUDIES = {
    "ising.control": "params = { beta_factor = 0.5, budget = 9, burn_in = 900, steps = 900 }\n"
    'grid.strategy = ["full", "full-ascent"]',
    "ising.phase": 'params.level = "full"\ngrid.beta_factor = [0.5, 3]',
    "cascade.front": 'params.max_seed_fraction = 0.1\ngrid.method = ["degree", "random"]',
    "cascade.spread": "params = { seed_nodes = [0], simulations = 64 }\ngrid.p = [0.1, 0.2]",
    "m.py:f": "grid.x = [1, 2]",
}


def run(study, task):
    for size in SIZES:
        graph = nx.barabasi_albert_graph(size, 2, seed=size)
        nx.write_edgelist(graph, study.folder / f"village{size}.txt", data=False)
    config = f'task = "{task}"\nreplicates = 2\ngraphs.villages.path = "village{{size}}.txt"\n'
    model = "f = lambda graph, rng, x: {'y': x * graph.nodes}"
    assert study.write(config + STUDIES[task], m_py=model).run()


@pytest.mark.parametrize("task", STUDIES)
def test_every_task_pools_a_family_and_answers_for_each_graph(study, task, capsys):
    run(study, task)
    printed = capsys.readouterr().err
    assert printed.count("Graph villages") <= 2
    assert "over the 15 graphs of villages" in printed
    write_report(ResultsFolder(study.out))
    answer = html.unescape((study.out / "report.html").read_text()).split("</section>")[0]
    assert [size for size in SIZES if f"villages/{size}" not in answer] == []


def test_the_pooled_interval_is_taken_between_graphs(study, capsys):
    run(study, "m.py:f")
    low, high = stats.t.interval(0.95, len(SIZES) - 1, np.mean(SIZES), stats.sem(SIZES))
    assert f"54 (95% interval {low:.4g} to {high:.4g})" in capsys.readouterr().err


def test_a_pooled_curve_has_the_same_graphs_behind_every_point():
    axes = Axes(x="k", series=[], panels=["graph"], sampled=[])
    rows = pd.DataFrame({"graph": ["v/1", "v/1", "v/2", "v/2", "v/2"], "k": [1, 2, 1, 2, 3]})
    merged, caption = merged_for_curves(rows, axes)
    assert (merged.graph.unique().tolist(), merged.k.tolist()) == (["v"], [1, 2, 1, 2])
    assert "left out" in caption
    unshared = rows.assign(k=range(5))
    assert merged_for_curves(unshared, axes)[0].equals(unshared)
