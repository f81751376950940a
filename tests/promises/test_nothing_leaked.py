"""Shared results hold nothing about a single person, and no secret leaves the config."""

import hashlib
import json
import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sweep
from support import ROOT, tables_in
from sweep.core.errors import UserError
from sweep.report.page import write_report
from sweep.results.folder import ResultsFolder

IDS = [f"person-{number}" for number in range(60)]
VILLAGE = {
    "data": nx.relabel_nodes(nx.barabasi_albert_graph(60, 3, seed=1), dict(enumerate(IDS))),
    "nodes": pd.DataFrame(
        {
            "id": IDS,
            "street": np.repeat(["the-mayor", "Lane", "Hill", "Shore"], [1, 9, 20, 30]),
            "vote": [1, -1, -1] * 20,
            "income": 1000 + 7.77 * np.arange(60),
        }
    ),
    "blocks": "street",
    "keep": {"id": IDS},
}
SHORT = {"beta": 0.1, "ambient": "vote", "burn_in": 600, "steps": 600}
STUDIES = {
    "ising.control": {
        "params": SHORT
        | {"budget": 5, "survey_fraction": 0.2}
        | {"start": {"the-mayor": 1, "Lane": 0, "Hill": 0, "Shore": 0}},
        "grid": {"strategy": ["canceller", "full", "snapshot"]},
    },
    "ising.phase": {"params": SHORT},
    "cascade.front": {
        "params": {"max_seed_fraction": 0.2, "costs": "income", "scale": 2, "export_graph": True},
        "grid": {"method": ["degree", "multilevel"]},
    },
    "cascade.spread": {"grid": {"seed_nodes": [IDS[:1], IDS[:2], IDS[:9]]}},
    "cascade.block": {
        "params": {"max_blocked": 6, "costs": "income", "show": ["street"], "effort": 0.01},
        "grid": {"active": [IDS[:1], IDS[:5]], "current": [IDS[9:10], IDS[9:15]]},
    },
    "m.py:f": {"params": {"token": "s3cret"}, "grid": {"who": [IDS[1], "person-99"]}},
    "m.py:by_person": {},
}
MODEL = """import pandas as pd
def f(graph, rng, *, who, token):
    return {"reach": graph.ids.index(who), "best": who, "all": graph.ids}
def by_person(graph, rng):
    return pd.DataFrame({"income": graph.numbers("income")})"""


def shared(study, monkeypatch, task):
    monkeypatch.chdir(study.write("", m_py=MODEL).folder)
    config = {"task": task, "replicates": 2, "graphs": {"village": VILLAGE}, **STUDIES[task]}
    whole = sweep.run(config, study.out, workers=0)
    from sweep.cli.share import share

    share(ResultsFolder(study.out), ResultsFolder("copy"), smallest_group=5)
    return whole, sweep.load("copy")


@pytest.mark.parametrize("task", STUDIES)
def test_a_shared_copy_names_nobody_and_gives_a_report(study, monkeypatch, task):
    whole, copy = shared(study, monkeypatch, task)
    assert copy.keys() == whole.keys()
    assert copy.cells.status.equals(whole.cells.status)
    write_report(ResultsFolder("copy"))
    assert not (copy.path / "store").exists()
    texts = [str(rows.to_pydict()) for rows in tables_in("copy").values()]
    texts += [
        (copy.path / name).read_text() for name in ("provenance.json", "sweep.json", "report.html")
    ]
    private = ["person-", "the-mayor", "s3cret", "1007.77", str(study.folder), *whole.cells.cell_id]
    assert [word for word in private if any(word in text for text in texts)] == []


def test_small_blocks_cannot_be_had_from_the_totals(study, monkeypatch):
    whole, copy = shared(study, monkeypatch, "ising.control")
    assert copy.markup.markup.equals(whole.markup.markup)
    for name in ("blocks", "controls", "couplings"):
        assert set(copy[name].block) == {"Hill", "Shore"}
    assert set(copy.couplings.other_block) == {"Hill", "Shore"}
    assert set(copy.surveys.block) == {"Shore"}  # On the Hill only four were asked.
    assert [len(copy[name]) for name in ("node_controls", "degrees", "layout")] == [0, 0, 0]


def test_shared_fronts_have_no_costs_and_no_degrees(study, monkeypatch):
    whole, copy = shared(study, monkeypatch, "cascade.front")
    assert copy.fronts.spread.tolist() == whole.fronts.query("k > 1").spread.tolist()
    assert copy.fronts[["cost", "seed_nodes"]].isna().all(axis=None)
    assert copy.graphs.max_degree.isna().all()
    assert copy.downscaled_edges.empty
    assert copy.downscaled_degrees.empty


def test_the_command_shares_into_a_new_folder_only(study):
    assert study.write((ROOT / "tests/released/format-1/ising.toml").read_text()).run()
    assert "node_controls: all" in study.command("share", study.out, "copy").stdout
    assert "4" in study.command("query", "copy", "select count(*) from markup").stdout
    assert study.command("share", study.out, "copy").returncode == 2


def test_the_layout_holds_no_ids(tmp_path):
    config = {"task": "ising.phase", "graphs": {"g": VILLAGE}, "params": {"beta": 0.1}}
    layout = sweep.run(config, tmp_path, workers=0).layout
    assert len(layout) == 60
    assert not layout.isin(IDS).any(axis=None)


def test_no_password_or_token_reaches_provenance_or_a_message(study, monkeypatch):
    monkeypatch.setenv("SWEEP_DATA", str(study.folder))
    url = "http://me:hunter2@127.0.0.1:9/edges.txt?token=s3cret"
    graph = f"graphs.g = {{ url = '{url}', sha256 = '{hashlib.sha256(b'1 2').hexdigest()}' }}"
    model = "def f(graph, rng, *, api_key):\n    return {}"
    config = f"task = 'm.py:f'\n{graph}\nparams.api_key = 'opensesame'"
    assert study.write(config, m_py=model, edges_txt="1 2").run()
    text = (study.out / "provenance.json").read_text()
    assert json.loads(text)["config"]["graphs"]["g"]["url"] == "http://127.0.0.1:9/edges.txt"

    def refuse(url, *_, **__):
        raise OSError(f"no answer from {url}, for /edges.txt?token=s3cret")

    monkeypatch.setattr("pooch.retrieve", refuse)
    with pytest.raises(UserError, match="cannot download") as error:
        study.run()
    for secret in ("hunter2", "s3cret", "opensesame"):
        assert secret not in f"{text} {error.value}"


def test_only_code_reaches_a_cluster(tmp_path, monkeypatch):
    from sweep.execution.ray import cluster

    sent = []

    def upload(address, runtime_env, **_):
        for number, path in enumerate(runtime_env["py_modules"]):
            sent.extend(shutil.copytree(path, tmp_path / str(number)).rglob("*.*"))

    monkeypatch.setattr(cluster.ray, "init", upload)
    cluster.join("auto", ["sweep_tasks"], tmp_path / "staging")
    assert {path.suffix for path in sent} == {".py"}
    assert {"runner.py", "metropolis.py"} <= {path.name for path in sent}
    assert not any("configs" in path.parts for path in sent)
