"""How well `missing_ties` predicts the reach on a whole network, from 70% of its ties.

The ties are hidden at random. The seeds are the best connected in what is left.
"""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

import sweep
from cascade_cases import GRAPHS, graph_table
from sweep.api import tables_of_one_cell

HIDDEN, SEEDS, SIMULATIONS = 0.3, 10, 1000
MODELS = {
    "IC 0.02": {"model": "ic", "p": 0.02},
    "IC 0.05": {"model": "ic", "p": 0.05},
    "IC 0.2": {"model": "ic", "p": 0.2},
    "WC": {"model": "wc"},
}


def compare(name: str) -> list[dict[str, object]]:
    edges = sweep.read_graph(**graph_table(name)).edges
    sources, targets = edges.ends()

    def graph_of(kept: np.ndarray) -> object:
        ties = coo_array((np.ones(kept.sum()), (sources[kept], targets[kept])), (edges.nodes,) * 2)
        return sweep.read_graph(ties + ties.T, directed=False)

    whole = graph_of(np.ones(len(sources), bool))
    seen = graph_of(np.random.default_rng(0).random(len(sources)) >= HIDDEN)
    best_connected = np.argsort(-seen.edges.graph().degrees, kind="stable")[:SEEDS]
    seeds = seen.ids.take(best_connected).to_pylist()
    rows = []
    for label, model in MODELS.items():
        given = model | {"seed_nodes": seeds, "simulations": SIMULATIONS}
        true, ignoring, completed = (
            tables_of_one_cell("cascade.spread", graph, given | more)["spread"].spread.item()
            for graph, more in [(whole, {}), (seen, {}), (seen, {"missing_ties": HIDDEN})]
        )
        errors = {"ignoring": ignoring / true - 1, "missing_ties": completed / true - 1}
        rows.append({"graph": name, "model": label, "true": true} | errors)
    return rows


def main() -> None:
    table = pd.DataFrame([row for name in [*GRAPHS][:5] for row in compare(name)])
    print(table.round(2).to_string(index=False))
    errors = table[["ignoring", "missing_ties"]].abs().groupby(table.model, sort=False).mean()
    print(f"\nThe mean size of the relative error\n{errors.round(3)}")


if __name__ == "__main__":
    main()
