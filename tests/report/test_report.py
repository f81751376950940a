"""Small versions of all shipped configs, and their reports."""

import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import sweep
from support import ROOT
from sweep.config.config import config_from
from sweep.report import choose_axes
from sweep.report.page import write_report
from sweep.results.folder import ResultsFolder

CONFIGS = {path.stem: path for path in (ROOT / "configs").glob("**/*.toml")}
HOSTILE = ["<script>document.title = 'ran'</script>", r"_$\frac{$ {{ 7 * 7 }} & 東京"]
FIGURES = {
    "ising-figure-1": ["Gain over", "Gain relative", "control on the graph", "s distribution"],
    "ising-figure-2": ["Phase diagram", "magnetisations by branch", "susceptibilities by branch"],
    "ising-figure-s3": ["Ambient field", "Couplings", "network of blocks", "Degree distributions"],
    "ising-figure-s5": ["Survey error"],
    "ising-figure-s6": ["Traces"],
    "no-network": ["control on the graph"],
    "cascade-pgp": ["Pareto", "Hyperarea", "Convergence", "Cost against", "Degrees before"],
    "cascade-costs-and-fairness": ["Pareto", "fairest"],
    "peer-leaders": ["Every plan in every scenario", "against simple rules"],
    "own-task": ["against threshold", "against initial"],
}


def town():
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(400, size=(1200, 2)), columns=["source", "target"])
    ages = ["ages_1-17", "ages_18-21", "ages_22-28", "ages_29-112"]
    nodes = pd.DataFrame(
        {"id": range(400), "region": [*"ab"] * 200, "age_group": np.repeat(ages, 100)}
    )
    return {"data": edges, "directed": False, "nodes": nodes}


def small(name):
    """The config with short runs and few values, and a generated town for any download."""
    config = config_from(CONFIGS[name]).content
    config["replicates"] = 2
    for key, spec in [*config["graphs"].items()]:
        if "url" in spec:
            del config["graphs"][key]
            config["graphs"]["town"] = town() | {"blocks": spec.get("blocks", "leiden")}
    params = config.setdefault("params", {})
    for key, limit in {"burn_in": 4000, "steps": 1000, "trace_points": 20}.items():
        if key in params:
            params[key] = limit
    if config["task"] == "cascade.front":
        params |= {"generations": 3, "population": 8, "samples": 20}
        if "max_seeds" not in params:
            params["max_seed_fraction"] = 0.1
    for key, axis in config.get("grid", {}).items():
        if isinstance(axis, dict):
            axis["count"] = 3
        elif key == "scale":
            config["grid"][key] = sorted({min(scale, 2) for scale in axis})
    return config


def report_of(out):
    write_report(ResultsFolder(out))
    return (out / "report.html").read_text()


@pytest.mark.parametrize("name", sorted(CONFIGS))
@pytest.mark.slow
def test_a_small_version_of_each_config(name, tmp_path, monkeypatch):
    monkeypatch.chdir(CONFIGS[name].parent)
    results = sweep.run(small(name), tmp_path, workers=0)
    assert set(results.cells.status) == {"done"}
    if name in FIGURES:
        shutil.rmtree(tmp_path / "store")
        titles = re.findall('alt="(.*?)"', report_of(tmp_path))
        assert [w for w in FIGURES[name] if not any(w in title for title in titles)] == []
        for ending, start in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
            files = (tmp_path / "figures").glob(f"*.{ending}")
            assert [file.read_bytes()[:4] for file in files] == [start] * len(titles)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    out = tmp_path_factory.mktemp("hostile")
    summary = {"names": HOSTILE, "sizes": [100, 300], "coupling": [[9, 3], [1, 2]]}
    config = {"task": "ising.control", "replicates": 4, "graphs": {"<b>": {"summary": summary}}}
    results = sweep.run(config | {"params": {"beta": 0.03, "budget": 400}}, out, workers=0)
    return results, report_of(out)


def test_the_page_opens_with_the_answer_and_names_stay_text(hostile):
    results, page = hostile
    row = results.markup.squeeze()
    opening = re.search(r"<section.*?<p>(.*?)</p>", page, re.DOTALL)[1]
    assert f"{row.markup:+.4f} (95% interval {row.markup - 3.1824 * row.markup_se:+.4f}" in opening
    assert "block &lt;script&gt;" in opening
    assert "<script" not in page
    assert "{{ 7 * 7 }} &amp; 東京" in page
    assert re.findall("<h2>(.*)</h2>", page)[-2:] == ["Provenance", "Failures"]
    assert set(re.findall(r'(?:src|href)="(data:|#|)', page)) == {"data:", "#"}


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_in_a_browser(hostile, tmp_path):
    # A copy without its folder, beside a page that may look into it.
    (tmp_path / "report.html").write_text(hostile[1])
    (tmp_path / "probe.html").write_text(
        """<iframe src="report.html" width="1100" onload="const page = this.contentDocument;
        document.title = [page.title == 'ran', page.documentElement.scrollWidth > 1100,
          [...page.images].filter(image => image.naturalWidth > 300).length].join()"></iframe>"""
    )
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
        --disable-background-networking --disable-component-update --allow-file-access-from-files"""
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND"] + ["--no-sandbox"] * (os.geteuid() == 0)
    seen = subprocess.run(
        [*command, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=60
    )
    assert f"<title>false,false,{hostile[1].count('<img')}</title>" in seen.stdout


def test_own_results_failures_and_a_second_report(study):
    config = """task = "model.py:run"
    replicates = 2
    graphs.g.sbm = {{ sizes = [9], coupling = [[3]] }}
    grid.rate = {rates}"""
    model = """import pandas
def run(graph, rng, *, rate: float):
    return pandas.DataFrame({"day": [1, 2], "size": rng.random(2), "odds": 1 / (rate - 1)})"""
    assert not study.write(config.format(rates=[1, 2, 3]), model_py=model).run()
    (study.folder / "model.py").unlink()
    page = report_of(study.out)
    assert re.findall('alt="(.*?)"', page) == ["size", "odds"]
    assert "ZeroDivisionError" in page.partition("<h2>Failures")[2]

    (study.out / "figures" / "01-mine.png").write_text("mine")
    assert not study.write(config.format(rates=[1]), model_py=model).run()
    assert "No cell has finished" in report_of(study.out)
    assert [path.name for path in (study.out / "figures").glob("*.p*")] == ["01-mine.png"]


def test_axes_leave_out_what_follows_from_others():
    cells = pd.MultiIndex.from_product(
        [["a", "b"], [1.0, 2.0, 3.0], ["full", "snapshot"], [0.1, 0.5]],
        names=["graph", "beta_factor", "strategy", "survey_fraction"],
    ).to_frame(index=False)
    cells["beta"] = cells.beta_factor / cells.graph.map({"a": 7, "b": 11})
    cells.loc[cells.strategy == "full", "survey_fraction"] = None
    axes = choose_axes(cells.drop_duplicates(), [*cells], series="strategy")
    assert axes == ("beta_factor", ["strategy", "survey_fraction"], ["graph"], [])


@pytest.mark.parametrize("name", ["ising-figure-s2", "cascade-quickstart"])
def test_a_run_that_has_not_ended(name, tmp_path, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sweep.results.table_files.join_pieces", killed)
    with pytest.raises(KeyboardInterrupt):
        sweep.run(small(name), tmp_path, workers=0)
    assert re.search('alt="[^"]*(Phase diagram|Pareto fronts)', report_of(tmp_path))
