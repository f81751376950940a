"""Random graphs, written in every layout and format, are read back as themselves.

A reader may ask first. The answer must then be among the keys that its message offers.
"""

import json
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from answering import load_answering

SEEDS = range(1, 4)


def random_graph(seed, numbered=False):
    """Return a graph without isolated nodes, since an edge list cannot hold those."""
    rng = np.random.default_rng(seed)
    size = int(rng.integers(3, 14))
    graph = nx.gnp_random_graph(size, rng.uniform(0.2, 0.8), seed=seed, directed=seed % 2 == 1)
    graph.add_edges_from([(0, 1), (2, 1)])
    graph.remove_nodes_from(list(nx.isolates(graph)))
    labels = np.arange(1, len(graph) + 1)
    if not numbered and seed % 3 == 1:
        labels = rng.choice(900, len(graph), replace=False) + 100
    elif not numbered and seed % 3 == 2:
        labels = [f"{letter}ø" for letter in rng.permutation(list("abcdefghijklm"))]
    return nx.relabel_nodes(graph, dict(zip(graph, map(str, labels), strict=False)))


def matrix_of(graph):
    return nx.to_pandas_adjacency(graph, dtype=int)


# Each layout returns a DataFrame, whether its header is saved, and what its owner knows about it.
def plain_edges(graph):
    return nx.to_pandas_edgelist(graph), False, {}


def named_edges(graph):
    return nx.to_pandas_edgelist(graph), True, {}


def contacts(graph):
    frame = pd.concat([nx.to_pandas_edgelist(graph)] * 3, ignore_index=True)
    frame.insert(0, "t", 20_000 + 20 * frame.index)
    return frame, False, {"columns": [2, 3]}


def all_pairs(graph):
    rows = [(u, v, int(graph.has_edge(u, v))) for u in graph for v in graph if u != v]
    return pd.DataFrame(rows, columns=["ego", "alter", "knows"]), True, {"tie": "knows"}


def bare_matrix(graph):
    return matrix_of(graph), False, {"layout": "matrix"}


def matrix_with_header(graph):
    return matrix_of(graph), True, {"layout": "matrix"}


def matrix_with_row_labels(graph):
    return matrix_of(graph).reset_index(), False, {"layout": "matrix"}


def labelled_matrix(graph):
    return matrix_of(graph).iloc[:, ::-1].reset_index(names="id"), True, {}


def adjacency_lists(graph):
    rows = [[node, *graph[node]] for node in graph]
    width = max(map(len, rows))
    padded = [row + [None] * (width - len(row)) for row in rows]
    return pd.DataFrame(padded), False, {"layout": "lists", "missing": [""]}


def nominations(graph):
    frame = adjacency_lists(graph)[0]
    frame = frame.reindex(columns=range(frame.shape[1] + 1)).astype(object)
    frame.columns = ["ego", *(f"friend{number}" for number in range(1, frame.shape[1]))]
    return frame, True, {"layout": "lists"}


LAYOUTS = [
    plain_edges,
    named_edges,
    contacts,
    all_pairs,
    bare_matrix,
    matrix_with_header,
    matrix_with_row_labels,
    labelled_matrix,
    adjacency_lists,
    nominations,
]


def saved(frame, has_header, container, folder):
    """Return the keys that name the table, once it is in the container."""
    if container in ("frame", "parquet") and not has_header:
        frame = frame.set_axis(range(frame.shape[1]), axis=1)
    if container == "frame":
        return {"data": frame.reset_index(drop=True)}
    path = folder / f"table.{container}"
    if container == "parquet":
        frame.rename(columns=str).to_parquet(path, index=False)
    elif container == "xlsx":
        frame.to_excel(path, header=has_header, index=False)
    else:
        delimiter = {"txt": " ", "tsv": "\t", "csv.bz2": ";"}.get(container, ",")
        frame.to_csv(path, sep=delimiter, header=has_header, index=False)
    return {"name": path.name}


def assert_read_back(load, graph, truth, **keys):
    truth = truth | {"directed": graph.is_directed()}
    network, _ = load_answering(load, truth, **keys)
    if network.direction_is_assumed:  # It says so, and the owner corrects it.
        network, _ = load_answering(load, truth, **keys, directed=graph.is_directed())
    ids, read = np.array(network.ids.to_pylist()), network.edges.graph()
    assert set(ids) == set(graph)
    arcs = set(zip(ids[read.sources], ids[read.indices], strict=True))
    assert arcs == set(graph.to_directed().edges)


@pytest.mark.parametrize("container", ["csv", "txt", "tsv", "csv.bz2", "xlsx", "parquet", "frame"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_tables(load, tmp_path, layout, container):
    for seed in SEEDS:
        graph = random_graph(seed, numbered=layout is bare_matrix)
        frame, has_header, truth = layout(graph)
        keys = saved(frame, has_header, container, tmp_path)
        assert_read_back(load, graph, {"layout": "edges", "header": has_header} | truth, **keys)


def write_dl_matrix(graph, path):
    labels, rows = "\n".join(graph), matrix_of(graph).to_string(header=False, index=False)
    path.write_text(f"DL\nN={len(graph)}\nROW LABELS:\n{labels}\nDATA:\n{rows}\n")


def write_dl_edges(graph, path):
    rows = "\n".join(f"{u} {v}" for u, v in graph.to_directed().edges)
    path.write_text(f"dl n={len(graph)} format=edgelist1\nlabels embedded:\ndata:\n{rows}\n")


def write_metis(graph, path):
    rows = "\n".join(" ".join(graph[node]) for node in graph)
    path.write_text(f"{len(graph)} {len(graph.edges)}\n{rows}\n")


def write_zipped_graphml(graph, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/g.graphml", "\n".join(nx.generate_graphml(graph)))
        archive.writestr("readme.html", "About it")


FORMATS = {
    "g.graphml": nx.write_graphml,
    "g.gexf": nx.write_gexf,
    "g.gml": nx.write_gml,
    "g.net": nx.write_pajek,
    "g.adjlist": nx.write_adjlist,
    "g.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
    "g.dta": lambda graph, path: nx.to_pandas_edgelist(graph).to_stata(path, version=118),
    "matrix.dl": write_dl_matrix,
    "edges.dat": write_dl_edges,
    "g.zip": write_zipped_graphml,
}
NUMBERED_FORMATS = {
    "g.mtx": lambda graph, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(graph)),
    "g.mat": lambda graph, path: scipy.io.savemat(path, {"A": nx.to_scipy_sparse_array(graph)}),
    "g.npz": lambda graph, path: scipy.sparse.save_npz(path, nx.to_scipy_sparse_array(graph)),
    "g.npy": lambda graph, path: np.save(path, nx.to_numpy_array(graph)),
    "g.graph": write_metis,
}


@pytest.mark.parametrize("name", FORMATS | NUMBERED_FORMATS)
def test_formats(load, tmp_path, name):
    for seed in SEEDS:
        graph = random_graph(seed, numbered=name in NUMBERED_FORMATS)
        if name == "g.graph":
            graph = graph.to_undirected()
        (FORMATS | NUMBERED_FORMATS)[name](graph, tmp_path / name)
        assert_read_back(load, graph, {}, name=name)
