import functools
import gzip
import hashlib
import http.server
import threading

import networkx as nx
import numpy as np
import pytest

from support import assert_within_errors, edges_of
from sweep.core.errors import UserError
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.population import Blocks

PATH = {("1", "2"), ("2", "10"), ("10", "007")}


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 10\n10 007\n",
        "\ufeff1,2\r\n2,10\r\n\r\n10,007",
        "  1   2 \r 2\t10\r10 007\r",
        "# A comment\n% Another\n1\t2\n2\t10\n10\t007\n",
        "Source;Target;Weight\n1;2;0,5\n2;10;1,5\n;;\n10;007;1\n",
        "1 2 0,5\n2 10 1,5\n10 007 2,5\n",
        "1 2\n2 10 {'weight': 2, 'a': 1}\n10 007\n",
        'My network,\n\n"who","whom"\n"1", "2"\n"2","10"\n"10","007"\n',
        "Id,TARGET,source\n0,2,1\n1,10,2\n2,007,10\n",
        ",from,to\n0,1,2\n1,2,10\n2,10,007\n",
        "1 2\n2 1\n2 10\n10 2\n10 007\n007 10\n2 2\n",
        "4 6\n1\t2\n2\t1\n2\t10\n10\t2\n10\t007\n007\t10\n",
        "4 6\n1 2\n2 1\n2 10\n10 2\n10 007\n007 10\n",
    ],
)
def test_an_edge_list_reads_the_same_however_it_was_saved(load, text):
    network = load(text)
    assert edges_of(network) == PATH
    assert not network.edges.directed


def test_gzip(load):
    assert edges_of(load(gzip.compress(b"1 2\n2 10\n10 007\n"), "edges.txt.gz")) == PATH


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.graph", "% A comment\n4 2\n2\n1 4\n\n2\n"),
        ("g.graph", "4 2 11\r\n9 2 7\r\n9 1 7 4 8\r\n9\r\n9 2 8\r\n"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n4 2\n"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n4 4 3\n1 2 5\n2 4 1\n1 3 0\n"),
    ],
)
def test_metis_and_matrix_market_keep_isolated_nodes(load, name, text):
    network = load(text, name)
    assert edges_of(network) == {("1", "2"), ("2", "4")}
    assert network.ids.to_pylist() == ["1", "2", "3", "4"]


def test_weights_follow_their_edges(load, tmp_path):
    nx.write_graphml(nx.Graph([(3, 2, {"p": 0.5}), (1, 3, {"p": 0.25})]), tmp_path / "g.graphml")
    for network in [
        load("3 2 0.5\n1 3 0.25\n2 2 1\n", weight=3),
        load("a;b;P\n3;2;0,5\n1;3;0,25\n", weight="p"),
        load(name="g.graphml", weight="p"),
    ]:
        assert network.arc_weights.value.tolist() == [0.25, 0.5, 0.25, 0.5]


def test_names_are_ids(load):
    network = load('Ann Lee,"Roy, Bo"\nAnn Lee,NA\nNA,Žofia\n')
    assert network.ids.to_pylist() == ["Ann Lee", "NA", "Roy, Bo", "Žofia"]


def test_what_was_dropped_is_reported(load):
    notes = str(load("u v weight\n1 2 5\n1 2 6\n3 3 1\n"))
    for part in [
        "3 nodes, 1 edges, undirected",
        "1 isolated",
        "header",
        "weights",
        "1 self-loops",
        "1 repeated",
    ]:
        assert part in notes


@pytest.mark.parametrize(
    ("text", "message", "answer", "edges"),
    [
        ("1 2\n2 1\n2 3\n", "directed", {"directed": False}, 2),
        ("1 2\n2 1\n2 3\n", "directed", {"directed": True}, 3),
        ("x y\na b\nb c\n", "header", {"header": True}, 2),
        ("x y\na b\nb c\n", "header", {"header": False}, 3),
        ("4 3\n1 2\n2 3\n3 4\n", "counts", {"header": True}, 3),
        ("row,fan,star\n0,5,6\n1,5,7\n", "columns", {"columns": ["fan", "star"]}, 2),
        ("%C3%85land b\nb c\n", "comment", {"header": False}, 2),
        ("1 2\n2 3\nfrom too\n3 4\n", "'from too'", {"header": False}, 4),
        ("#a #b\n#b #c\n", "comment", {"header": False}, 2),
    ],
)
def test_an_ambiguous_list_asks_and_takes_an_answer(load, text, message, answer, edges):
    with pytest.raises(UserError, match=message):
        load(text)
    assert len(load(text, **answer).edges.codes) == edges


def test_a_declared_direction_holds_unless_the_config_overrides_it(load):
    assert load("# Directed graph\n1 2\n").edges.directed
    assert not load("# Directed graph\n1 2\n", directed=False).edges.directed
    assert not load("# Directed graph\n1 2\n2 1\n").edges.directed
    assert load("Source,Target,Type\n1,2,Directed\n").edges.directed
    assert not load(
        "%MatrixMarket matrix coordinate pattern symmetric\n2 1\n", "g.mtx"
    ).edges.directed
    assert not load("% sym\n1 2\n2 1\n2 3\n").edges.directed


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "edges.txt", "no rows"),
        ("source,target\n", "edges.csv", "no edges"),
        ("from,to\nx,2.0\n2,3.0\n", "edges.csv", "decimal point"),
        ('a,b\nb,"c\nc,a\n', "edges.csv", "quote"),
        ("1 1\n", "edges.txt", "no edge between"),
        ("1 2\n2 3\n3", "edges.txt", "without two node ids"),
        ("é,b\n".encode("latin-1"), "edges.csv", "UTF-8"),
        ("1 2\n".encode("utf-16-le"), "edges.txt", "UTF-8"),
        (gzip.compress(b"1 2\n" * 99, mtime=0)[:-12], "edges.gz", "cannot read"),
        ("3 2\n2\n1 3\n", "cut.graph", "cut short"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", "cut.mtx", "whole"),
        (b"RDX3", "g.rds", "R data.*write_graph"),
        ('*Vertices 3\n1 "a"\n*Edges\n1 2\n2', "cut.net", "Pajek"),
        ("graph [ node [ id 1 ] edge [ source 1", "cut.gml", "GML"),
        ("<gexf><graph><nodes>", "cut.gexf", "GEXF"),
        (b"PAR1 cut", "cut.parquet", "Parquet"),
        ("# Nodes: 4 Edges: 3\n1 2\n2 3\n", "snap.txt", "cut short"),
        ("% sym\n% 5 4 4\n1 2\n2 3\n", "out.konect", "cut short"),
        ("%%MatrixMarket matrix coordinate pattern general\n9 9 999999999999\n", "g.mtx", "limit"),
        ('<graphml><graph edgedefault="undirected"><node id="1"/', "cut.graphml", "GraphML"),
    ],
)
def test_a_bad_file_is_refused(load, content, name, message):
    with pytest.raises(UserError, match=message):
        load(content, name)


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_read_as_networkx_wrote_them(load, tmp_path, seed):
    graph = nx.gnm_random_graph(30, 50, seed=seed, directed=seed % 2 == 1)
    names = np.random.default_rng(seed).integers(2**63, size=30)
    graph = nx.relabel_nodes(graph, dict(enumerate(map(str, names))))
    nx.set_node_attributes(graph, dict(graph.degree), "degree")
    nx.write_graphml(graph, tmp_path / "g.graphml")
    nx.write_edgelist(graph, tmp_path / "edges.txt")
    from_graphml = load(name="g.graphml")
    for network in (from_graphml, load(directed=graph.is_directed())):
        ids, read = np.array(network.ids.to_pylist()), network.edges.graph()
        arcs = set(zip(ids[read.sources], ids[read.indices], strict=True))
        assert arcs == set(graph.to_directed().edges)
    degrees = [graph.degree[node] for node in from_graphml.ids.to_pylist()]
    assert from_graphml.numbers("degree").tolist() == degrees


@pytest.mark.parametrize(
    "table",
    [
        "id,team,bias\n2,b,-1.5\n1,a,2\n",
        "Survey of 2020;;\n\nID;Team;Bias\n1; a ;2\n2;b;-15e-1\n9;c;none\n",
        "team;bias;id\nb;\N{MINUS SIGN}1,5;2\na;2;1\n",
        'id\tteam\tbias\n"2"\t"b"\t-1.50\n1\ta\t+2\n',
    ],
)
def test_attributes_are_joined_by_id(load, table):
    network = load("1 2\n", table=table, blocks=["team"])
    assert network.numbers("bias").tolist() == [2, -1.5]
    assert network.partition(["team"])["labels"] == ["a", "b"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id,bias\n1,0\n", r"1 of the 2 nodes .* '2'"),
        ("id,bias\n1,0\n2,\n", r"1 of the 2 nodes .* '2'"),
        ("id;bias\n1;0\n2;1,234\n", "'1,234'"),
        ("id,bias\n1,0\n2,NaN\n", r"1 of the 2 nodes .* '2'"),
        ("id,bias\n1,0\n2,0,5\n", "more cells"),
        ("id,bias\n1,0\n2,0\n1,1\n", "several rows for '1'"),
        ("name,bias\nx,0\ny,0\n", "none of the graph's ids"),
        (",id,bias\n1,2,0\n2,1,5\n", "row numbers"),
        ("id,bias,bias\n1,0,1\n2,0,1\n", "2 columns named"),
    ],
)
def test_a_bad_node_table_is_refused(load, table, message):
    with pytest.raises(UserError, match=message):
        load("1 2\n", table=table).numbers("bias")


@pytest.mark.parametrize(("name", "values"), [("bias", [1.5, 2]), ("id", [8, 9])])
def test_graphml_attributes_that_only_networkx_reads(load, tmp_path, name, values):
    graph = nx.Graph([("b", "a")])
    nx.set_node_attributes(graph, dict(zip("ab", values, strict=True)), name)
    nx.write_graphml(graph, tmp_path / "g.graphml")
    network = load(name="g.graphml")
    assert edges_of(network) == {("a", "b")}
    assert network.numbers(name).tolist() == values


def test_labels_that_look_alike_are_one_block_or_an_error(load):
    accents = load("1 2\n", table="id,team\n1,\u00e9\n2,e\u0301\n", blocks=["team"])
    assert accents.partition(["team"])["labels"] == ["\u00e9"]
    with pytest.raises(UserError, match="both 'RED' and 'red'"):
        load("1 2\n", table="id,team\n1,red\n2,RED\n", blocks=["team"])


def test_an_sbm_has_the_coupling_that_it_was_asked_for(load):
    coupling, draws = [[3, 2], [0.5, 4]], []
    for seed in range(200):
        network = load(sbm={"sizes": [5, 20], "coupling": coupling}, seed=seed)
        blocks = Blocks.numbered(network.numbers("block").astype(np.uint32))
        found = Coupling.of_blocks(network.edges.graph(), blocks)
        draws.append(np.column_stack([found @ column for column in np.eye(2)]))
    assert_within_errors(draws, coupling)


@pytest.fixture
def url(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_DATA", str(tmp_path / "cache"))
    (tmp_path / "served.txt").write_text("1 2\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/served.txt"
        server.shutdown()


def test_a_url_is_downloaded_once_and_overwrites_nothing(load, url, tmp_path):
    sha256, namesake = hashlib.sha256(b"1 2\n").hexdigest(), tmp_path / "cache" / "served.txt"
    namesake.parent.mkdir()
    namesake.write_text("mine")
    assert edges_of(load(url=url, sha256=sha256)) == {("1", "2")}
    (tmp_path / "served.txt").unlink()
    assert edges_of(load(url=url, sha256=sha256)) == {("1", "2")}
    assert namesake.read_text() == "mine"


def test_a_wrong_hash_or_url_is_refused(load, url):
    with pytest.raises(UserError, match="does not match"):
        load(url=url, sha256="0" * 64)
    with pytest.raises(UserError, match="cannot download"):
        load(url=f"{url}.gone", sha256="0" * 64)
