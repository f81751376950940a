"""The engine's promises, in this process."""

import hashlib
import json
import tomllib

import duckdb
import numpy as np
import pytest

from support import assert_same_tables, tables_in
from sweep.cli import upkeep
from sweep.core import codec
from sweep.core.errors import UserError
from sweep.results.folder import ResultsFolder
from sweep.storage.directory import Directory
from sweep.storage.parts import Record
from sweep.storage.store import Store

TOY = """task = "toy"
graphs.path.path = "edges.txt"
params = {{ islands = {islands}, epochs = {epochs} }}
grid.x = {x}"""
ISING = """task = "ising.control"
replicates = {replicates}
graphs.g = {{ path = "edges.txt", nodes = "nodes.csv", blocks = ["team"] }}
params = {{ beta_factor = 2, budget = 3, ambient = "bias", steps = 100 }}
grid = {{ g = {g}, strategy = ["full", "snapshot"] }}"""
EDGES = "a b\nb c\nc d\nd e\nb e\n"
NODES = "id,team,bias,age\na,x,1,20\nb,x,0,30\nc,y,-1,40\nd,y,0.5,50\ne,y,0,60\n"


def toy(study, x="[1, 2, 3]", islands=2, epochs=2):
    return study.write(TOY.format(x=x, islands=islands, epochs=epochs), edges_txt=EDGES)


def ising(study, g="[0, 1]", replicates=3, edges=EDGES, nodes=NODES):
    config = ISING.format(g=g, replicates=replicates)
    return study.write(config, edges_txt=edges, nodes_csv=nodes)


def test_a_deep_pipeline_of_islands_with_migration(study):
    assert toy(study, x="[2]", islands=4, epochs=1200).run()
    states = 2 * 10 + np.arange(4.0)
    for _ in range(1200):
        states = (3 * states + np.roll(states, 1)) / 4 + 1
    assert study.table("islands").state.tolist() == states.tolist()
    assert set(study.table("islands").hub) == {"b"}
    assert toy(study, x="[2]", islands=4, epochs=1201).missing()["toy.epoch"] == 4


def test_nothing_is_computed_twice(study):
    assert ising(study).run()
    assert not study.missing()
    assert not ising(study, g="[1.0, -0.0, 1]").missing()
    # A new replicate has a chain for each of 2 values of g and of full, snapshot and uniform.
    more = ising(study, replicates=4).missing()
    assert (more["ising.chain"], more["ising.survey"], more["ising.gradient"]) == (6, 2, 0)
    wider = ising(study, g="{ from = -1, to = 1, count = 3 }").missing()
    assert (wider["ising.chain"], wider["ising.gradient"], wider["ising.lambda_max"]) == (9, 1, 0)


def test_a_change_invalidates_what_depends_on_it(study):
    assert ising(study).run()
    assert not ising(study, nodes=NODES.replace("20", "21")).missing()
    other_bias = ising(study, nodes=NODES.replace("0.5", "0.6")).missing()
    assert (other_bias["ising.chain"], other_bias["ising.lambda_max"]) == (18, 0)
    other_edges = ising(study, edges=EDGES + "a c\n").missing()
    assert (other_edges["ising.chain"], other_edges["ising.lambda_max"]) == (18, 1)
    study.config.write_text("random_seed = 5\n" + ising(study).config.read_text())
    assert (study.missing()["ising.chain"], study.missing()["ising.gradient"]) == (18, 0)


def test_a_new_version_of_a_step_invalidates_what_follows_it(study):
    assert toy(study).run()
    assert "3 cells stored" in study.command_run("--dry-run").stdout
    assert "0 cells stored" in study.command_run("--dry-run", TOY_VERSION="2").stdout


def test_the_order_of_rows_in_files_changes_nothing(study):
    assert ising(study).run()
    header, *rows = NODES.splitlines(keepends=True)
    assert ising(study, edges=EDGES[::-1], nodes="".join([header, *rows[::-1]])).run(
        study.folder / "other"
    )
    assert_same_tables(study.out, study.folder / "other")


def test_tables_hold_the_current_cells_and_old_ones_wait_for_prune(study):
    folder = ResultsFolder(study.out)
    assert ising(study, g="[0, 1, 2]").run()
    assert ising(study, g="[2, 2.0]").run()
    assert study.table("markup").g.tolist() == [2, 2]
    assert "did not use" in "".join(upkeep.status(folder))
    assert not ising(study, g="[0, 1, 2]").missing()

    ising(study, g="[2]")
    upkeep.prune(folder)
    assert "did not use" not in "".join(upkeep.status(folder))
    assert ising(study, g="[0, 1, 2]").missing()["ising.chain"] == 18
    assert ising(study, g="[2]", replicates=4).missing()["ising.chain"] == 3


def test_another_task_s_tables_are_removed_and_a_user_s_own_are_not(study):
    assert ising(study).run()
    (study.out / "mine.parquet").write_bytes(b"mine")
    assert toy(study).run()
    assert {path.stem for path in study.out.glob("*.parquet")} == {
        "islands",
        "cells",
        "failures",
        "mine",
    }


def test_a_failure_spares_the_other_lanes_and_is_retried(study, monkeypatch, capsys):
    monkeypatch.setenv("TOY_RAISES", "2.0")
    assert not toy(study).run()
    assert "x=2: ValueError: no [bold]good[/bold]" in capsys.readouterr().err
    failure = study.table("failures").squeeze()
    assert (failure.x, failure.step) == (2, "toy.seed")
    assert "toy_task.py" in failure.traceback
    assert study.table("cells").status.tolist() == ["done", "failed", "done"]
    assert set(study.table("islands").x) == {1, 3}
    assert "2 done, 1 failed" in "".join(upkeep.status(ResultsFolder(study.out)))

    monkeypatch.delenv("TOY_RAISES")
    assert study.missing()["toy.seed"] == 2
    assert study.run()
    assert study.table("failures").empty


def test_a_damaged_part_is_computed_again(study):
    assert ising(study).run(study.folder / "undamaged")
    assert study.run()
    for part in (study.out / "store").glob("*.part"):
        data = bytearray(part.read_bytes())
        data[len(data) // 2] ^= 1
        part.write_bytes(data)
    assert study.missing()
    assert study.run()
    assert_same_tables(study.out, study.folder / "undamaged")


@pytest.mark.parametrize("seed", range(5))
def test_merging_parts_keeps_every_record(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("sweep.storage.store._PART_BYTES", 2000)
    monkeypatch.setattr("sweep.storage.index.RECENT_ENTRIES", 7)
    rng, store, expected = np.random.default_rng(seed), Store(Directory.at(tmp_path)), {}
    for _ in range(60):
        values = {rng.bytes(16): rng.bytes(rng.integers(1, 300)) for _ in range(rng.integers(4))}
        for key, value in values.items():
            store.add(Record(key, 1.0, value))
        store.flush()
        expected |= values
        if rng.random() < 0.2:
            store.compact(3)
        elif rng.random() < 0.1:
            expected = {key: value for key, value in expected.items() if rng.random() < 0.9}
            store.prune(keep=expected)
    for each in (store, Store(Directory.at(tmp_path))):
        assert each.read(each.keys()) == expected


def test_values_survive_encoding_and_objects_are_refused():
    value = {"a": [1, 2.5, None, "é"], "b": np.arange(6.0).reshape(2, 3).T, "c": np.empty(0, "u4")}
    np.testing.assert_equal(codec.decode(codec.encode(value)), value)
    with pytest.raises(TypeError, match="cannot store"):
        codec.encode(np.array([object()]))


def test_a_folder_of_other_files_is_left_alone(study):
    study.out.mkdir()
    (study.out / "cells.parquet").write_text("mine")
    with pytest.raises(UserError, match="other files"):
        toy(study).run()
    assert [path.name for path in study.out.iterdir()] == ["cells.parquet"]


def test_one_writer_at_a_time(study):
    with ResultsFolder(study.out).writing():
        refused = toy(study).command_run("--workers", 0)
    assert refused.returncode == 2
    assert "another run" in refused.stderr
    assert study.run()


def test_a_graph_file_is_parsed_once(study, monkeypatch):
    assert ising(study).run()
    monkeypatch.setattr("sweep.inputs.parsed_files.read_graph_file", None)
    upkeep.prune(ResultsFolder(study.out))
    before = tables_in(study.out)
    assert study.run()
    assert tables_in(study.out) == before
    with pytest.raises(TypeError, match="not callable"):
        ising(study, edges=EDGES + "a c\n").run()


def test_bad_input_leaves_stored_results_untouched(study):
    assert ising(study).run()
    before = {path: path.read_bytes() for path in study.out.rglob("*") if path.is_file()}
    for broken in ({"edges": EDGES + "a"}, {"edges": ""}, {"nodes": NODES.replace("0.5", "NaN")}):
        with pytest.raises(UserError):
            ising(study, **broken).run()
    assert before == {path: path.read_bytes() for path in study.out.rglob("*") if path.is_file()}


def test_a_newer_format_is_refused(study):
    assert toy(study).run()
    ResultsFolder(study.out).update_manifest(format_version=99)
    with pytest.raises(UserError, match="format version 99"):
        study.run()


def test_tables_are_plain_typed_parquet(study):
    assert ising(study).run()
    relation = duckdb.read_parquet(str(study.out / "markup.parquet"))
    types = dict(zip(relation.columns, map(str, relation.types), strict=True))
    assert set(types.values()) == {"VARCHAR", "DOUBLE", "BIGINT", "BOOLEAN"}
    assert (types["threshold"], types["burn_in"], types["ambient"]) == (
        "DOUBLE",
        "BIGINT",
        "VARCHAR",
    )


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def test_provenance_replays(study):
    assert ising(study, g="{ from = 0, to = 1, count = 4 }").run()
    record = json.loads((study.out / "provenance.json").read_text())
    assert record["format_version"] == 1
    assert {"influence-sweep", "ray", "numba"} <= record["packages"].keys()
    study.write("\n".join(f"{key} = {as_toml(value)}" for key, value in record["config"].items()))
    assert tomllib.loads(study.config.read_text())["params"]["dynamics"] == "metropolis"
    assert study.run(study.folder / "replayed")
    assert_same_tables(study.out, study.folder / "replayed")
    edges_hash = hashlib.sha256(EDGES.encode()).hexdigest()
    assert record["inputs"]["g"]["sha256"]["graph"] == edges_hash
