"""The types of the tables' columns."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sweep.results.folder import ResultsFolder
from sweep.results.migration import up_to_date
from sweep.results.table_files import snapshot
from sweep.task import NodeId, Number, Settings, Table, Task, step

GRAPH = 'task = "people"\ngraphs.g = { path = "edges.txt", directed = false }'


class Parameters(Settings):
    chance: Number | str | None = 1.0


@step("test.people")
def people(*, chance):
    return {"people": {"node": [0, 2], "friend": [None, 1], "age": [30, None]}}


TASK = Task(
    "People.",
    Parameters,
    {"people": Table("A row each.", {"node": NodeId, "friend": NodeId}, takes_more_columns=True)},
    lambda cell: [people(chance=cell.parameters.chance)],
)


@pytest.fixture(autouse=True)
def _task(monkeypatch):
    monkeypatch.setattr("sweep.planning.plan.find_task", lambda _: TASK)


@pytest.mark.parametrize(
    ("grid", "kind", "shown"),
    [
        ("", pa.float64(), [1.0]),
        ("grid.chance = [0.5, 1, 2]", pa.float64(), [0.5, 1.0, 2.0]),
        ("grid.chance = [0.5, 1, 'keen']", pa.string(), ["0.5", "1.0", "keen"]),
    ],
)
def test_a_number_or_a_name_is_a_number_unless_the_grid_has_a_name(
    study, small_windows, grid, kind, shown
):
    assert study.write(f"{GRAPH}\n{grid}", edges_txt="ann bo\nbo cy\n").run()
    cells = pq.read_table(study.out / "cells.parquet")
    assert (cells["chance"].type, cells["chance"].to_pylist()) == (kind, shown)
    current = up_to_date(snapshot(ResultsFolder(study.out)), TASK.all_tables, Parameters)
    assert current["people"].to_table()["chance"].type == kind


def test_ids_may_be_null_beside_further_columns(study, small_windows):
    assert study.write(f"{GRAPH}\ngrid.chance = [1, 2, 3]", edges_txt="ann bo\nbo cy\n").run()
    rows = pq.read_table(study.out / "people.parquet").to_pydict()
    assert (rows["friend"], rows["age"]) == ([None, "bo"] * 3, [30, None] * 3)
