"""A user's function depends on all that it imports and reads, and a step on its libraries."""

import json
import sys
from importlib import metadata

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sweep
from support import kill_with_children, wait_until
from sweep.core.errors import UserError

GRAPH = "graphs.g.sbm = { sizes = [9], coupling = [[3]] }"
HEAD = "import importlib, os, sys\nfrom pathlib import Path\nHERE = Path(__file__).parent\n"


def save(study, name, content):
    path = study.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".parquet"):
        pq.write_table(pa.table({"value": [int(content)]}), path)
    else:
        path.write_text(f"VALUE = {content}" if name.endswith(".py") else str(content))


def function(study, top, value, replicates=2):
    model = f"{HEAD}{top}\ndef f(graph, rng):\n    return {{'y': int({value})}}"
    return study.write(f'task = "m.py:f"\nreplicates = {replicates}\n{GRAPH}', m_py=model)


def values(study):
    assert study.run(), study.table("failures").traceback[0]
    return study.table("results").y.tolist()


WAYS = {
    "sys.path": ("lib/h.py", "sys.path.insert(0, str(HERE / 'lib'))\nimport h", "h.VALUE"),
    "import_module": ("h.py", "", "importlib.import_module('h').VALUE"),
    "__import__": ("h.py", "", "__import__('h').VALUE"),
    "star": ("pkg/h.py", "from pkg import *", "h.VALUE"),
    "namespace": ("space/inner/h.py", "import space.inner.h", "space.inner.h.VALUE"),
    "runpy": ("h.py", "import runpy", "runpy.run_path(str(HERE / 'h.py'))['VALUE']"),
    "file": ("data/v.txt", "", "(HERE / 'data/v.txt').read_text()"),
    "file at import": ("v.txt", "V = (HERE / 'v.txt').read_text()", "V"),
    "working folder": ("v.txt", "import numpy", "numpy.loadtxt('v.txt')"),
    "pandas": ("v.csv", "import pandas", "pandas.read_csv(HERE / 'v.csv').columns[0]"),
    "compiled reader": (
        "data/v.parquet",
        "import pyarrow.parquet as pq",
        "pq.read_table(f'{HERE}/data/v.parquet')[0][0].as_py()",
    ),
    "child process": ("v.txt", "", "os.popen('cat v.txt').read()"),
}


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_to_anything_that_a_function_reads_reruns_it(study, monkeypatch, way):
    name, top, value = WAYS[way]
    monkeypatch.chdir(study.folder)
    save(study, name, 1)
    save(study, "pkg/__init__.py", "0\n__all__ = ['h']")
    assert values(function(study, top, value)) == [1, 1]
    save(study, "notes.txt", "Not read.")
    assert not study.missing()

    save(study, name, 2)
    assert values(function(study, top, value, replicates=3)) == [2, 2, 2]
    save(study, name, 1)
    assert not function(study, top, value).missing()


@pytest.mark.parametrize(
    "value", ["len([*(HERE / 'data').glob('*.txt')])", "1 + os.path.exists(HERE / 'data/b.txt')"]
)
def test_a_file_that_appears_reruns_a_function_that_looked_for_it(study, value):
    save(study, "data/a.txt", "")
    assert values(function(study, "", value)) == [1, 1]
    assert not study.missing()
    save(study, "data/b.txt", "")
    assert values(study) == [2, 2]


def test_what_a_function_writes_itself_is_not_its_input(study):
    top = """import subprocess
def cached():
    with open(HERE / "log.txt", "a") as log:
        print("called", file=log)
    if not (HERE / "cache.txt").exists():
        (HERE / "cache.txt").write_text("7")
    subprocess.run("sleep 0.02; date +%N > scratch.txt", shell=True, cwd=HERE)
    return len((HERE / "scratch.txt").read_text()) and (HERE / "cache.txt").read_text()"""
    assert values(function(study, top, "cached()")) == [7, 7]
    assert not study.missing()


@pytest.mark.slow
def test_workers_observe_too_and_a_moved_study_keeps_its_results(study, tmp_path_factory):
    save(study, "v.txt", 1)
    function(study, "", "(HERE / 'v.txt').read_text()")
    assert not study.command_run("--workers", 1).returncode
    moved = type(study)(study.folder.rename(tmp_path_factory.mktemp("new") / "study"))
    assert not moved.missing()
    save(moved, "v.txt", 2)
    assert "v.txt has changed" in moved.command_run("--dry-run").stdout
    assert values(moved) == [2, 2]


def test_an_edit_during_a_run_stops_it_before_old_and_new_mix(study, monkeypatch):
    monkeypatch.setattr("sweep.execution.queue.MAX_BATCH_STEPS", 1)
    save(study, "v.txt", 1)
    top = """import builtins
def read():
    builtins.between_calls()
    return (HERE / "v.txt").read_text()"""
    edits = iter([1, 2])
    descriptor = (study.folder / "v.txt").open("r+b", buffering=0)  # As an editor would hold it.

    def edit():
        descriptor.seek(0)
        descriptor.write(b"%d\n" % next(edits, 2))

    monkeypatch.setattr("builtins.between_calls", edit, raising=False)
    with descriptor:
        with pytest.raises(UserError, match=r"v\.txt changed during the run"):
            function(study, top, "read()").run()
        assert values(study) == [2, 2]


def test_an_upgraded_package_reruns_only_the_function_that_imports_it(study, monkeypatch):
    site = study.folder / "site-packages"
    monkeypatch.syspath_prepend(site)

    def install(name, version, requires=""):
        save(study, f"site-packages/{name}/__init__.py", 0)
        (site / f"{name}-0.dist-info").mkdir(exist_ok=True)
        text = f"Name: {name}\nVersion: {version}\n{requires}"
        (site / f"{name}-0.dist-info/METADATA").write_text(text)

    install("outer_kit", "1.0", "Requires-Dist: inner-kit>=1")
    install("inner_kit", "1.0")
    install("other_kit", "1.0")
    assert values(function(study, "", "__import__('outer_kit').VALUE")) == [0, 0]
    del sys.modules["outer_kit"]
    install("other_kit", "2.0")
    assert not study.missing()
    install("inner_kit", "1.1")
    assert study.missing()["user.task"] == 2
    assert study.run()
    del sys.modules["outer_kit"]
    packages = json.loads((study.out / "provenance.json").read_text())["packages"]
    assert (packages["outer-kit"], packages["inner-kit"]) == ("1.0", "1.1")


def test_two_files_with_the_same_code_each_read_their_own_data(study):
    for folder, node in [("a", 1), ("b", 5)]:
        save(study, f"{folder}/ranking.txt", node)
        code = f"{HEAD}BEST = (HERE / 'ranking.txt').read_text()\nf = lambda graph, rng: [BEST]"
        (study.folder / folder / "m.py").write_text(code)
    grid = 'params.max_seed_fraction = 0.2\ngrid.method = ["a/m.py:f", "b/m.py:f"]'
    assert study.write(f'task = "cascade.front"\n{GRAPH}\n{grid}').run()
    assert study.table("fronts").seed_nodes.map(list).tolist() == [["1"], ["5"]]


def test_a_module_that_the_notebook_imported_earlier_is_read_afresh(study, monkeypatch):
    save(study, "lib/notebook_helper.py", 1)
    monkeypatch.syspath_prepend(study.folder / "lib")
    import notebook_helper

    monkeypatch.setitem(sys.modules, "notebook_helper", sys.modules.pop("notebook_helper"))
    save(study, "lib/notebook_helper.py", 2)
    assert values(function(study, "import notebook_helper", "notebook_helper.VALUE")) == [2, 2]
    assert sys.modules["notebook_helper"] is notebook_helper


def test_other_versions_of_the_numerical_libraries_compute_again(study):
    assert study.write(f'task = "toy"\n{GRAPH}\nparams.x = 1').run()
    newer = study.folder / "newer" / "leidenalg-99.dist-info"
    newer.mkdir(parents=True)
    (newer / "METADATA").write_text("Name: leidenalg\nVersion: 99")
    path = str(newer.parent)
    assert "0 cells stored" in study.command_run("--workers", 0, PYTHONPATH=path).stderr
    recorded = json.loads((study.out / "provenance.json").read_text())["packages"]
    assert (recorded["leidenalg"], recorded["numpy"]) == ("99", metadata.version("numpy"))


def test_the_report_of_an_unfinished_run_has_that_run_s_provenance(study):
    model = "import time\ndef f(graph, rng, *, nap):\n    return {'y': time.sleep(nap) or 1}"
    config = f'task = "m.py:f"\n{GRAPH}\n'
    assert study.write(f"random_seed = 11\n{config}grid.nap = [0]", m_py=model).run()
    run = study.write(f"random_seed = 22\n{config}grid.nap = [2.1, 600]").start_run("--workers", 0)
    wait_until(lambda: [*study.out.glob("store/pieces/cells*")], run)
    kill_with_children(run)
    assert sweep.load(study.out).results.nap.tolist() == [2.1]
    assert not study.command("report", study.out).returncode
    assert "22; 1" in (study.out / "report.html").read_text()
