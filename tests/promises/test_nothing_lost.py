"""Finished work and written tables outlast other configs, lost stores, signals and bad cells."""

import shutil

import networkx as nx
import pyarrow as pa
import pytest
from pyarrow import fs

import sweep
from support import interrupt, tables_in
from sweep.cli import upkeep
from sweep.core.errors import UserError
from sweep.execution.scheduler import Scheduler
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder
from sweep.storage.directory import Directory

GRAPH = "graphs.g.sbm = { sizes = [30], coupling = [[4]] }"
TOY = f'task = "toy"\n{GRAPH}\ngrid.x = {{ from = 1, to = 16, count = 16 }}'


def test_another_config_does_not_take_over_a_folder(study):
    for name, x in [("a", 1), ("b", 2)]:
        (study.folder / name).mkdir()
        (study.folder / name / "study.toml").write_text(f'task = "toy"\n{GRAPH}\nparams.x = {x}')
    out = study.folder / "results" / "study"
    assert not study.command("run", "a/study.toml", "--workers", 0).returncode
    (out / "report.html").write_text("The first study's.")
    before = tables_in(out)

    refused = study.command("run", "b/study.toml", "--workers", 0)
    assert refused.returncode == 2
    assert "a/study.toml" in refused.stderr
    assert tables_in(out) == before

    assert not study.command("run", "b/study.toml", "--workers", 0, "--replace").returncode
    assert set(sweep.load(out).cells.x) == {2}
    assert not (out / "report.html").exists()


def test_a_renamed_config_is_still_the_folder_s_study(study):
    assert study.write(TOY).run()
    study.config = study.config.rename(study.folder / "renamed.toml")
    assert study.run()


def test_a_dict_on_other_graphs_does_not_take_over_the_default_folder(study, monkeypatch):
    monkeypatch.chdir(study.folder)

    def run(graph, x=1, **options):
        config = {"task": "toy", "graphs": {"g": graph}, "params": {"x": x}}
        return sweep.run(config, workers=0, **options)

    run(nx.path_graph(5))
    assert run(nx.path_graph(5), x=2).cells.x.item() == 2
    with pytest.raises(UserError, match="another study"):
        run(nx.star_graph(5))
    run(nx.path_graph(5), out="mine")
    assert run(nx.star_graph(5), out="mine").islands.hub.item() == "0"


@pytest.fixture
def without_store(study):
    assert study.write(TOY).run()
    shutil.rmtree(study.out / "store")
    return study


def test_an_interrupted_run_does_not_replace_tables_by_fewer_rows(without_store, monkeypatch):
    before = tables_in(without_store.out)
    interrupt(monkeypatch, Scheduler, "advance", calls=3)
    with pytest.raises(KeyboardInterrupt):
        without_store.run()
    assert tables_in(without_store.out) == before
    assert len(sweep.load(without_store.out).islands) == 16
    assert without_store.run()
    assert tables_in(without_store.out) == before


def test_nor_does_a_narrower_or_failing_run_where_the_store_is_gone(without_store, monkeypatch):
    before = tables_in(without_store.out)
    with pytest.raises(UserError, match="cannot rebuild"):
        without_store.write(TOY.replace("count = 16", "count = 2")).run()
    monkeypatch.setenv("TOY_RAISES", "2.0")
    for _ in range(2):
        assert not without_store.write(TOY).run()
        assert tables_in(without_store.out) == before


def test_prune_keeps_what_the_config_file_needs(study):
    assert study.write(TOY).run()
    for x in (98, 99):
        assert not study.command_run("--workers", 0, "--set", f"x={x}").returncode
    stored = study.store().keys()
    assert "Would remove 3 steps" in study.command("prune", study.out, "--dry-run").stdout
    assert study.store().keys() == stored
    assert "Removed 3 steps" in upkeep.prune(ResultsFolder(study.out))
    assert not study.missing()

    study.config.unlink()
    with pytest.raises(UserError, match="is gone"):
        upkeep.prune(ResultsFolder(study.out))


class SignalledBucket(fs.SubTreeFileSystem):
    """As S3 is when a signal arrives once an object has been opened: it is committed empty."""

    def open_output_stream(self, path, compression):
        super().open_output_stream(path, compression).close()
        raise KeyboardInterrupt


def test_a_signal_while_the_manifest_is_opened_in_a_bucket_leaves_it_whole(study):
    assert study.write(TOY).run()
    folder = ResultsFolder(study.out)
    before = folder.manifest()
    folder.root = Directory(SignalledBucket(str(study.folder), fs.LocalFileSystem()), "out", "s3")
    with pytest.raises(KeyboardInterrupt):
        folder.update_manifest(failed_cells=1)
    assert ResultsFolder(study.out).manifest() == before


def test_a_run_mends_an_empty_manifest(study):
    assert study.write(TOY).run()
    (study.out / "sweep.json").write_bytes(b"")
    assert study.run()
    assert len(sweep.load(study.out).islands) == 16


def test_a_wrong_id_in_any_seed_set_is_found_before_the_run(study):
    sets = [[first % 30, first // 30] for first in range(900) if first % 30 > first // 30][:300]
    sets[289] = ["nobody"]
    study.write(f'task = "cascade.spread"\nreplicates = 160\n{GRAPH}\ngrid.seed_nodes = {sets}')
    with pytest.raises(UserError, match=r"grid\.seed_nodes.*'nobody'"):
        Plan(study.config)


def test_a_cell_that_cannot_be_planned_late_in_a_run_fails_alone(study, small_windows):
    methods = ["degree", "pagerank", "random", "absent.py:f", "degree-discount"]
    config = f'task = "cascade.front"\n{GRAPH}\nparams.max_seed_fraction = 0.1\n'
    assert not study.write(f"{config}grid.method = {methods}").run()
    assert study.table("cells").status.tolist() == ["done"] * 3 + ["failed", "done"]
    assert "absent.py" in study.table("failures").error.item()
    assert "4 done, 1 failed" in "".join(upkeep.status(ResultsFolder(study.out)))


def test_a_value_that_parquet_has_no_type_for_is_kept_as_text(study):
    model = "def f(graph, rng, *, x):\n    return {'y': x} if x else {'events': [{}]}"
    assert study.write(f'task = "m.py:f"\n{GRAPH}\ngrid.x = [1, 0, 2]', m_py=model).run()
    assert study.table("results").events.dropna().tolist() == ["[{}]"]


def test_a_cell_whose_rows_do_not_fit_the_tables_fails_alone(study, monkeypatch):
    import toy_task

    def rows(*, degrees, states):
        wrong = states[0] > 15.5 * 0.99 * degrees.sum()
        return {"islands": {"island": [0], "state": ["text" if wrong else 1.0], "hub": [0]}}

    monkeypatch.setattr(toy_task.rows, "function", rows)
    assert not study.write(TOY).run()
    assert study.table("cells").status.tolist() == ["done"] * 15 + ["failed"]
    assert pa.ArrowInvalid.__name__ in study.table("failures").error.item()


def test_a_folder_that_is_deleted_during_a_run_can_be_used_again(study, monkeypatch):
    advance, deleted = Scheduler.advance, []

    def advance_and_delete(scheduler):
        if not deleted:
            deleted.append(shutil.rmtree(study.out))
        advance(scheduler)
        scheduler._store.flush()

    monkeypatch.setattr(Scheduler, "advance", advance_and_delete)
    with pytest.raises(UserError, match="deleted or moved"):
        study.write(TOY).run()
    assert study.run()
    assert len(study.table("islands")) == 16
