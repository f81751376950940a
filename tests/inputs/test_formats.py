"""One graph and one node table in every format and kind of object."""

import gzip

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

from support import edges_of
from sweep.core.errors import UserError
from sweep.inputs import delimited
from sweep.inputs.parsed_files import decode_structures, encode_structures
from sweep.inputs.structure import Structure

WRITERS = {
    "g.graphml": nx.write_graphml,
    "g.gml": nx.write_gml,
    "g.gexf": nx.write_gexf,
    "g.net": nx.write_pajek,
    "g.parquet": lambda graph, path: nx.to_pandas_edgelist(graph).to_parquet(path),
    "g.csv": lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path),
}


def named_graph(seed):
    graph = nx.gnm_random_graph(12, 40, seed=seed, directed=True)
    names = ["007", "7", str(2**63 + 1), "Ann Lee", "Žofia", "NA", *"abcdef"]
    nx.set_edge_attributes(graph, {edge: sum(edge) / 32 for edge in graph.edges}, "weight")
    return nx.relabel_nodes(
        graph, dict(enumerate(np.random.default_rng(seed).permutation(names).tolist()))
    )


def assert_is(network, graph):
    ids, ends = np.array(network.ids.to_pylist()), network.edges.ends()
    found = zip(ids[ends[0]], ids[ends[1]], network.weights, strict=True)
    assert set(found) == set(graph.edges(data="weight"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", WRITERS)
def test_ids_and_weights_survive_every_format(load, tmp_path, name, seed):
    graph = named_graph(seed)
    WRITERS[name](graph, tmp_path / name)
    assert_is(load(name=name, directed=True, weight="weight"), graph)
    zipped = gzip.compress((tmp_path / name).read_bytes())
    assert_is(load(zipped, f"{name.upper()}.gz", directed=True, weight="weight"), graph)


def test_ids_and_weights_survive_every_kind_of_object(load):
    graph = named_graph(1)
    as_igraph = igraph.Graph.from_networkx(graph, vertex_attr_hashable="name")
    for data in (graph, as_igraph, nx.to_pandas_edgelist(graph)):
        assert_is(load(data=data, directed=True, weight="weight"), graph)
    matrix = nx.to_scipy_sparse_array(graph)
    numbered = nx.relabel_nodes(graph, {node: str(i) for i, node in enumerate(graph)})
    assert_is(load(data=matrix, directed=True, weight="weight"), numbered)
    with pytest.raises(UserError, match="not a ndarray"):
        load(data=matrix.toarray())
    with pytest.raises(UserError, match="same id"):
        load(data=nx.Graph([(1, "1")]))


def test_weights_in_matrix_market_and_metis(load, tmp_path):
    scipy.io.mmwrite(tmp_path / "g.mtx", scipy.sparse.coo_array([[0, 3, 0], [3, 0, 5], [0, 5, 0]]))
    for network in (
        load(name="g.mtx", weight="w"),
        load("3 2 1\n2 3\n1 3 3 5\n2 5", "g.graph", weight="w"),
    ):
        assert network.weights.tolist() == [3, 5]


@pytest.mark.parametrize("seed", range(24))
def test_long_lists_read_the_same_on_the_fast_path_and_the_general_one(load, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    delimiter, ending = rng.choice([*" \t,;"]), rng.choice(["\n", "\r\n"])
    pairs = np.sort(rng.integers(900, size=(12_000, 2)), axis=1).astype(str).tolist()
    oddity = [
        ["007", "8"],
        ["5", str(2**64)],
        ["x", "3"],
        ["1", "2", "3"],
        [""],
        ["# note"],
        ["1 ", "2"],
    ]
    if seed % 8 < len(oddity):
        pairs.insert(11_000, oddity[seed % 8])
    text = "".join(delimiter.join(row) + ending for row in pairs)
    fast = load(text, directed=False)
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 10**9)
    monkeypatch.setattr("sweep.networks.labels._rank_numbers", lambda values: None)
    general = load(text, directed=False)
    assert fast.ids.equals(general.ids)
    assert edges_of(fast) == edges_of(general)


PEOPLE = pd.DataFrame({"id": [2, 1, 2**53 + 1], "team": ["b", "a", "a"], "bias": [-1.5, 2, 0]})


@pytest.mark.parametrize("kind", ["tsv", "parquet", "xlsx", "frame", "indexed frame"])
def test_node_tables_in_every_form(load, tmp_path, kind):
    nodes = {"frame": PEOPLE, "indexed frame": PEOPLE.set_index("id")}.get(kind, f"people.{kind}")
    PEOPLE.to_csv(tmp_path / "people.tsv", sep="\t", index=False)
    PEOPLE.to_parquet(tmp_path / "people.parquet")
    # A spreadsheet keeps long ids only as text.
    PEOPLE.astype({"id": str}).to_excel(tmp_path / "people.xlsx", index=False, startrow=2)
    network = load(f"1 2\n2 {2**53 + 1}\n", nodes=nodes, blocks=["team"])
    assert network.numbers("bias").tolist() == [2, -1.5, 0]
    assert network.partition(["team"])["of_node"].tolist() == [0, 1, 0]


def test_a_workbook_of_several_sheets_needs_one_named(load, tmp_path):
    with pd.ExcelWriter(tmp_path / "people.xlsx") as book:
        PEOPLE.assign(bias=9).to_excel(book, sheet_name="2019", index=False)
        PEOPLE.to_excel(book, sheet_name="2020", index=False)
    with pytest.raises(UserError, match="'2019', '2020'"):
        load("1 2\n", nodes="people.xlsx")
    network = load("1 2\n", nodes={"path": "people.xlsx", "sheet": "2020"})
    assert network.numbers("bias").tolist() == [2, -1.5]


def test_dropping_filtering_and_binning(load):
    table = "id,age,town\n1,17,x\n2,18,x\n3,40,x\n4,,x\n5,30,y\n6,30,x\n7,99,x\n8,50,x\n9,50,x\n"
    network = load(
        "1 2 0.1\n2 3 0.2\n3 4 1\n3 5 1\n3 6 0.3\n6 7 1\n8 9 1\n9 10 1\n",
        table=table,
        weight=3,
        drop_missing=["age"],
        keep={"town": "x", "age": {"max": 65}},
        largest_component=True,
        blocks=[{"column": "age", "bins": [18, 40]}],
    )
    assert edges_of(network) == {("1", "2"), ("2", "3"), ("3", "6")}
    assert network.weights.tolist() == [0.1, 0.2, 0.3]
    labels = ["age <18", "age 18 to <40", "age >=40", "age 18 to <40"]
    assert network.column("age_bin").to_pylist() == labels
    for fact in ["2 nodes dropped for lack of age", "filter on town", "2 nodes dropped outside"]:
        assert fact in str(network)
    halves = load("1 2\n3 5\n", table=table, blocks={"column": "age", "bins": 2})
    assert np.bincount(halves.partition(halves.block_rule)["of_node"]).tolist() == [2, 2]


def test_a_parsed_graph_survives_the_cache(load):
    graph = named_graph(2)
    nx.set_node_attributes(graph, {"7": "x"}, "team")
    network = load(data=graph, weight="weight")
    structure = Structure(network.edges, network.ids, network.attributes, ["a"])
    back = decode_structures(encode_structures({"": structure}))[""]
    np.testing.assert_equal(vars(back.edges), vars(network.edges))
    assert (back.ids, back.attributes, back.notes) == (network.ids, network.attributes, ["a"])


@pytest.mark.parametrize(
    ("name", "nodes", "edges"),
    [
        ("Bratislava_graph.graphml", 29_582, 69_452),
        ("ego-facebook.txt", 4_039, 88_234),
        ("politician_edges.csv", 5_908, 41_706),
        ("public_figure_edges.csv", 11_565, 67_038),
        ("HU_edges.csv", 47_538, 222_887),
        ("PGPgiantcompo.graph", 10_680, 24_316),
        ("deezer_europe_edges.csv", 28_281, 92_752),
        ("soc-brightkite.mtx", 56_739, 212_945),
        ("wiki-Vote.txt", 7_115, 103_689),
        ("email-Eu-core.txt", 1_005, 24_929),
        ("NetHEPT.txt", 15_233, 32_213),
        ("formats/ca-GrQc.txt", 5_242, 14_484),
        ("formats/out.foodweb-baydry", 128, 2_137),
        ("formats/socfb-Caltech36.mtx", 769, 16_656),
        ("formats/ca-netscience.mtx", 379, 914),
        ("formats/soc-hamsterster.edges", 2_426, 16_630),
        ("formats/netscience.net", 1_589, 2_742),
        ("formats/polblogs.gml", 1_490, 19_022),
        ("formats/quakers-network.graphml", 96, 162),
        ("formats/got-edges.csv", 107, 352),
        ("formats/LesMiserables.gexf", 77, 254),
    ],
)
def test_real_networks_have_their_published_counts(load, data, name, nodes, edges):
    undeclared = name in ("email-Eu-core.txt", "NetHEPT.txt")
    network = load(name=str(data / name), directed=True if undeclared else None)
    assert (len(network.ids), len(network.edges.codes)) == (nodes, edges)
