"""Kills the driver at random moments, and the head node once, and checks every row each time."""

import argparse
import itertools
import random
import subprocess
import tempfile
from pathlib import Path

import psutil

from hosts import Cluster
from support import Study, assert_same_tables, finish, tables_in
from sweep.core.errors import UserError
from sweep.results.folder import ResultsFolder
from sweep.results.table_files import snapshot

GRAPH = "graphs.g.sbm = { sizes = [500, 500], coupling = [[8, 1], [1, 3]] }"
SWEEPS = [
    f"""task = "model.py:many_rows"
    {GRAPH}
    grid.x = {{ from = 0, to = 1, count = 100 }}""",
    f"""task = "ising.control"
    replicates = 30
    {GRAPH}
    params = {{ beta_factor = 3, burn_in = 1e7 }}
    grid = {{ budget = [50, 200], strategy = ["full", "block", "snapshot"] }}""",
    f"""task = "cascade.front"
    replicates = 3
    {GRAPH}
    params = {{ method = "nsga2", model = "wc", islands = 2, generations = 2000 }}
    grid.scale = [1, 2]""",
    f"""task = "model.py:draw"
    {GRAPH}
    grid.x = {{ from = 0, to = 1, count = 130_000 }}""",
]
# The first has so many rows that workers encode them.
MODEL = """import time, pandas
def many_rows(graph, rng, *, x: float):
    time.sleep(0.1)
    return pandas.DataFrame({"y": x + rng.random(60_000)})
def draw(graph, rng, *, x: float):
    return {"y": x + rng.random()}"""


def check_unfinished(out, expected, stored_before):
    """What was stored still is, and each cell shown as done has exactly its rows."""
    folder = ResultsFolder(out)
    stored = folder.open_store().keys()
    assert stored >= stored_before
    try:
        tables = {name: each.to_table() for name, each in snapshot(folder).datasets.items()}
    except UserError:  # It was killed before it wrote any.
        return stored
    cells = tables["cells"].to_pandas()
    done = set(cells.cell_id[cells.status == "done"])
    assert cells.cell_id.is_unique
    for name in {"chains", "markup", "fronts", "results"} & tables.keys():
        shown, whole = tables[name].to_pandas(), expected[name].to_pandas()
        assert done <= set(shown.cell_id)
        whole = whole[whole.cell_id.isin(shown.cell_id)].reset_index(drop=True)
        assert len(shown) == len(whole)
        assert shown.empty or shown.equals(whole)
    return stored


def soak(folder, cluster, kills, longest, rng):
    studies = []
    for number, config in enumerate(SWEEPS):
        (folder / str(number)).mkdir()
        studies.append(Study(folder / str(number)).write(config, model_py=MODEL))
        assert studies[-1].run()
    cluster.start(1, cpus=2)
    killed, head_dies_at = 0, rng.randrange(kills)
    for round_, study in enumerate(itertools.cycle(studies), 1):
        out, expected, stored = folder / f"round-{round_}", tables_in(study.out), set()
        command = ["sweep", "run", study.config, "--out", out, "--address", cluster.address]
        # So that a slow sweep leaves some kills for the others.
        quota = min(kills, kills * round_ / len(studies))
        while True:
            run = cluster.command(*command, cwd=folder)
            try:
                run.communicate(timeout=rng.uniform(0.3, longest) if killed < quota else 300)
                break
            except subprocess.TimeoutExpired:
                if killed == head_dies_at and stored:
                    cluster.kill(1)
                    cluster.start(1, cpus=2)
                    print("Killed the head node.", flush=True)
                    head_dies_at = None
                else:
                    for driver in psutil.Process(run.pid).children():
                        driver.kill()
                    head_dies_at = (
                        head_dies_at if head_dies_at is None else max(head_dies_at, killed + 1)
                    )
                    killed += 1
                finish(run)
            stored = check_unfinished(out, expected, stored)
        assert run.returncode == 0
        assert_same_tables(out, study.out)
        print(
            f"Sweep {round_} equals the undisturbed one. Drivers killed so far: {killed}.",
            flush=True,
        )
        if killed >= kills:
            assert head_dies_at is None
            return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--longest", type=float, default=7, help="seconds before a kill")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Cluster([]) as cluster:
        soak(Path(folder), cluster, given.kills, given.longest, random.Random(given.seed))


if __name__ == "__main__":
    main()
