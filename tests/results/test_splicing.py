"""Parquet files that are joined without decoding read as if they had been written at once."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sweep.results.splicing import Splicer


def rows(count, seed):
    rng = np.random.default_rng(seed)
    columns = {f"x{number}": rng.random(count) for number in range(20)}  # Thrift's long lists.
    return pa.table(
        columns
        | {
            "part": pa.array([seed] * count, pa.int64()),
            "name": pa.array([f"Zoë {n}" for n in rng.integers(50, size=count)], pa.string()),
            "seeds": pa.array([["a", "b"][: n % 3] for n in range(count)], pa.list_(pa.string())),
            "flag": pa.array([None if n % 2 else n > 5 for n in range(count)], pa.bool_()),
            "nothing": pa.nulls(count),
        }
    )


def spliced(path, sources):
    with path.open("wb") as file:
        splicer = Splicer(file)
        for source in sources:
            with pa.OSFile(str(source)) as opened:
                splicer.append(opened)
        splicer.close()
    return path


def test_three_readers_get_every_row(tmp_path):
    parts = [rows(count, seed) for seed, count in enumerate([3, 0, 20_000, 1, 700])]
    paths = [tmp_path / str(number) for number in range(len(parts))]
    for part, path in zip(parts, paths, strict=True):
        pq.write_table(part, path, row_group_size=1000, store_schema=False, write_page_index=False)
    halves = [spliced(tmp_path / "a", paths[:2]), spliced(tmp_path / "b", paths[2:])]
    path, whole = spliced(tmp_path / "whole.parquet", halves), pa.concat_tables(parts)

    assert pq.read_table(path).equals(whole)
    assert pq.read_table(path, filters=[("part", "=", 4)]).equals(parts[4])
    assert pd.read_parquet(path).equals(whole.to_pandas())
    assert duckdb.read_parquet(str(path)).fetchall() == [(*r.values(),) for r in whole.to_pylist()]
    assert duckdb.read_parquet(str(path)).filter("part = 3").count("*").fetchall() == [(1,)]
