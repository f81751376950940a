"""No hang, no runaway memory and no traceback, on inputs that once caused one."""

import gc
import gzip
import pickle
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest

import sweep
from support import interrupt
from sweep.core.errors import SettingError, UserError
from sweep.execution.scheduler import Scheduler
from sweep.planning.plan import Plan
from sweep.report.page import write_report
from sweep.results.folder import ResultsFolder
from sweep_tasks.ising.solvers import mean_field

GRAPH = "graphs.g.sbm = { sizes = [9], coupling = [[3]] }"


def own(study, body, rest=""):
    model = f"import gc, time, numpy as np, pandas as pd\ndef f(graph, rng, *, x=0):\n    {body}"
    return study.write(f'task = "m.py:f"\n{GRAPH}\n{rest}', m_py=model)


@pytest.mark.slow
def test_a_graph_server_that_dies_each_time_stops_the_run(study):
    (study.folder / "sitecustomize.py").write_text(
        "import os, sys\n"
        "if 'default_worker' in ' '.join(sys.orig_argv):\n"
        "    from sweep.core.graph import Edges\n"
        "    Edges.graph = lambda _: os._exit(1)"
    )
    result = own(study, "return {}").command_run("--workers", 1, PYTHONPATH=str(study.folder))
    assert result.returncode == 2
    assert "keeps dying" in result.stderr


def test_the_eigenvalue_of_a_long_path_takes_few_products(monkeypatch):
    graph = sweep.read_graph(nx.path_graph(8000)).edges.graph()
    interrupt(monkeypatch, mean_field.Coupling, "__matmul__", calls=2000, error=TimeoutError)
    assert mean_field.largest_eigenvalue(graph) == pytest.approx(2 * np.cos(np.pi / 8001), rel=1e-5)


@pytest.fixture
def small_machine(monkeypatch):
    monkeypatch.setattr("sweep.core.limits.memory_bytes", lambda: 10**9)


def test_a_small_file_that_unpacks_to_too_much_is_refused(load, small_machine, monkeypatch):
    monkeypatch.setattr("sweep.inputs.delimited.decode", None)  # It must not get that far.
    with pytest.raises(UserError, match=r"edges\.gz needs about \d+ GB"):
        load(gzip.compress(b"1 2\n" * 2**20) * 100, "edges.gz")


def test_pajek_s_count_of_nodes_is_checked_first(load, monkeypatch):
    monkeypatch.setattr("igraph.Graph.Read_Pajek", None)
    with pytest.raises(UserError, match="60,000,000 nodes, past the limit"):
        load("*Vertices 60000000\n*Edges\n1 2\n", "huge.net")


def test_a_summary_with_too_many_stand_in_edges_is_refused():
    with pytest.raises(UserError, match=r"5,000,000,000 edges.*stand_in_nodes"):
        sweep.read_graph(summary={"sizes": [10**9], "coupling": [[10**4]]}, stand_in_nodes=10**6)


def test_more_draws_than_fit_are_refused_before_any_is_drawn(study, small_machine, monkeypatch):
    monkeypatch.setattr("sweep.inputs.sbm.generate", None)
    study.write(
        """task = "toy"
        graphs.g.sbm = { sizes = [1_000_000], coupling = [[10]] }
        params.x = 1
        grid.sbm_draw = { from = 0, to = 999, count = 1000 }"""
    )
    with pytest.raises(UserError, match=r"grid\.sbm_draw: holding 1,000 generated graphs"):
        Plan(study.config)


def test_plain_functions_keep_no_graph():
    graph = sweep.read_graph(nx.karate_club_graph())
    codes = weakref.ref(graph.edges.codes)
    sweep.ising.magnetisation(graph, beta=0.1, burn_in=50, steps=50)
    sweep.cascade.front(graph, max_seed_fraction=0.1, samples=5)
    sweep.cascade.spread(graph, [1])
    del graph
    gc.collect()
    assert codes() is None


def test_a_function_in_this_process_has_its_garbage_collected(study):
    assert own(study, "return {'threshold': gc.get_threshold()[0]}").run()
    assert study.table("results").threshold.item() <= gc.get_threshold()[0]


def test_large_frames_take_little_more_memory_than_their_numbers(study, monkeypatch):
    monkeypatch.setattr("sweep.driver.tables.PORTION_BYTES", 10**6)
    own(study, "return pd.DataFrame(rng.random((10_000, 4)))", f"grid.x = {[*range(50)]}")
    tracemalloc.start()
    try:
        assert study.run()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(study.table("results")) == 500_000
    assert peak < 5 * 500_000 * 4 * 8


def test_a_run_that_is_stopped_does_not_plan_the_cells_that_are_left(
    study, small_windows, monkeypatch
):
    monkeypatch.setattr("sweep.driver.run_state._LAST_PLANNING_SECONDS", -1, raising=False)
    interrupt(monkeypatch, Scheduler, "advance", calls=0)
    interrupt(monkeypatch, Plan, "_steps", calls=20, error=SystemExit)
    with pytest.raises(KeyboardInterrupt):
        own(study, "return {}", f"grid.x = {[*range(50)]}").run()
    assert study.table("cells").status.tolist() == ["pending"] * 50


def test_a_damaged_table_is_named_and_a_run_writes_it_anew(study):
    assert own(study, "return {'y': 1}").run()
    for path in study.out.glob("*.parquet"):
        path.write_bytes(path.read_bytes()[:-20])
    result = study.command("query", study.out, "select * from results")
    assert result.returncode == 2
    assert "results.parquet is damaged" in result.stderr
    assert study.run()
    assert sweep.load(study.out).results.y.item() == 1


def test_a_report_draws_what_it_can_of_absurd_values(study):
    body = "return {'y': x, 'y_se': -1.0, 'z': (x - 1) * 1e308, 'w': 1, 'w_se': 1e308}"
    assert own(study, body, "grid.x = [0, 1, 2]").run()
    write_report(ResultsFolder(study.out))
    assert "2 values are too large to draw" in (study.out / "report.html").read_text()


def test_a_time_limit_works_off_the_main_thread(study):
    own(
        study,
        "while x: time.sleep(0.01)\n    return {}",
        "grid.x = [0, 1]\ncell_limits.seconds = 1",
    )
    with ThreadPoolExecutor(1) as thread:
        assert not thread.submit(study.run).result()
    assert study.table("cells").status.tolist() == ["done", "failed"]


def test_accents_in_an_ascii_locale(study):
    (study.folder / "Zoë.txt").write_text("Zoë Bo\nBo Cy\nCy Zoë\n", encoding="utf-8")
    study.config.write_text(
        'task = "toy"\ngraphs.é.path = "Zoë.txt"\nparams.x = 1'.replace("é", '"é"'), "utf-8"
    )
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert not study.command_run("--workers", 0, **ascii_only).returncode
    assert "é" in study.command("query", study.out, "select graph from cells", **ascii_only).stdout


def test_a_setting_error_survives_pickling():
    error = pickle.loads(pickle.dumps(SettingError("grid.x", "is wrong.")))
    assert (error.key, str(error)) == ("grid.x", "grid.x: is wrong.")
