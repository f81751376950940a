"""How often the 95% intervals of `ising.fit` hold the true values, on simulated surveys."""

import argparse
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import sweep
from sweep.task import Graph
from sweep_tasks.ising.fit.rows import estimate_rows
from sweep_tasks.ising.fit.survey import fit
from sweep_tasks.ising.solvers.mean_field import largest_eigenvalue

NAMES = ["beta", "constant", "age", "urban"]
_SWEEPS = 300


class Case(NamedTuple):
    graph: Any
    beta_factor: float
    fields: tuple[float, float, float]  # Times beta: the constant, and those of age and urban.


def surveys(graph: Graph, beta: float, field: Any, count: int, rng: np.random.Generator) -> Any:
    """Return opinions shaped (count, nodes), by a Gibbs sampler that is not the program's own."""
    weights = np.ones(len(graph.indices)) if graph.weights is None else graph.weights
    ties = csr_array((weights, graph.indices, graph.indptr), shape=(graph.nodes,) * 2)
    colours = pd.Series(nx.greedy_color(nx.from_scipy_sparse_array(ties)))
    # People of one colour have no ties among them, so they can be drawn at once.
    parts = [(own.index, ties[own.index]) for _, own in colours.groupby(colours)]
    opinions = rng.choice([-1.0, 1.0], (graph.nodes, count))
    for _ in range(_SWEEPS):
        for people, rows in parts:
            means = np.tanh(beta * (rows @ opinions + field[people, None]))
            opinions[people] = np.where(rng.uniform(-1, 1, means.shape) < means, 1, -1)
    return opinions.T


def coverage(case: Case, missing: list[float], runs: int) -> pd.DataFrame:
    """Return a row for each estimate of each run, with whether its interval `covers`."""
    rng, graph = np.random.default_rng(0), case.graph.edges.graph()
    age, urban = rng.uniform(18, 80, graph.nodes), np.arange(graph.nodes) < graph.nodes / 3
    columns = np.column_stack([age, urban])
    beta = case.beta_factor / largest_eigenvalue(graph)
    true = np.append(beta, np.divide(case.fields, beta))
    found = []
    for run, opinions in enumerate(surveys(graph, beta, true[1] + columns @ true[2:], runs, rng)):
        for share in missing:
            given = {"answers": opinions * (rng.random(graph.nodes) >= share), "columns": columns}
            result = fit.function(graph=graph, seed=[run], **given)
            rows = estimate_rows.function(fit=result, names=NAMES, **given)["estimates"]
            found.append(pd.DataFrame(rows).assign(true=true, missing=share))
    rows = pd.concat(found)
    return rows.assign(covers=rows.true.between(rows.low, rows.high))


def cases() -> dict[str, Case]:
    from cascade_cases import graph_table

    two_blocks = sweep.read_graph(sbm={"sizes": [250, 250], "coupling": [[10, 2.5], [2.5, 2.5]]})
    small = sweep.read_graph(nx.powerlaw_cluster_graph(200, 3, 0.6, seed=1))
    return {
        "Two blocks, weak": Case(two_blocks, 0.8, (-0.5, 0.01, 0.2)),
        "Two blocks, strong": Case(two_blocks, 1.8, (-1.0, 0.02, -0.2)),
        "200 clustered nodes": Case(small, 1.5, (-1.0, 0.02, 0.2)),
        "PGP": Case(sweep.read_graph(**graph_table("pgp")), 8, (-0.5, 0.01, 0.1)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--missing", type=float, nargs="*", default=[0, 0.2, 0.5])
    options = parser.parse_args()
    for name, case in cases().items():
        rows = coverage(case, options.missing, options.runs)
        table = rows.pivot_table("covers", "missing", "parameter", sort=False)
        betas = rows[rows.parameter == "beta"]
        table["beta / true"] = (betas.estimate / betas.true).groupby(betas.missing).mean()
        table["no interval"] = betas.low.isna().groupby(betas.missing).mean()
        print(f"\n{name}\n{table.round(2).to_string()}", flush=True)


if __name__ == "__main__":
    main()
