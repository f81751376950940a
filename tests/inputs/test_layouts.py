"""Tables are read where their layout is beyond doubt, and formats keep what they declare."""

import io
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from answering import offered_keys

from support import edges_of
from sweep.config.config import PARSING_KEYS, GraphSpec
from sweep.core.errors import UserError


def described(network):
    """Return the edges as in "a-b b-c", the arcs as in "a>b", and any weights as in "a-b:2"."""
    ids, sign = network.ids.to_pylist(), ">" if network.edges.directed else "-"
    links = [f"{ids[u]}{sign}{ids[v]}" for u, v in zip(*network.edges.ends(), strict=True)]
    if network.weights is not None:
        links = [f"{link}:{weight:g}" for link, weight in zip(links, network.weights, strict=True)]
    return " ".join(links)


PAJEK = '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'
DL = "DL N=3 NM=2\nLABELS:\na,b,c\nLEVEL LABELS:\nlike\nhate\nDATA:\n0 1 0 1 0 0 0 0 0\n"


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("Village 1\n,a,b,c\na,-,1,0\nb,1,-,2\nc,0,2,-\n", {"weight": "w"}, "a-b:1 b-c:2"),
        (",a,b,c\na,,1,\nb,1,,\nc,1,,\n", {}, "a>b b>a c>a"),
        ('"X1" "X2" "X3"\n"1" 0 1 0\n"2" 1 0 1\n"3" 0 1 0\n', {}, "1-2 2-3"),
        ("0,1,9\n1,0,1\n9,1,0\n", {"missing": [9]}, "1-2 2-3"),
        ("1 2 5\n2 3 1\n3 4 2\n", {"weight": 3}, "1-2:5 2-3:1 3-4:2"),
        ("a b\nb c\na b\n", {"repeats": "count"}, "a-b:2 b-c:1"),
        ("from,to\n1,2\n3,NA\n2,n/a\n", {}, "1-2"),
        ("from,to,ok\n1,2,yes\n1,3,no\n2,3,n/a\n", {"tie": "ok"}, "1-2"),
        ("from,to\n1,2.0\n2,3.000e+00\n", {}, "1-2 2-3"),
        ("g|1 g|2\ng|2 g|3\n", {}, "g|1-g|2 g|2-g|3"),
        ("1|2\n2|3\n", {}, "1-2 2-3"),
        ("% bip\n1 1\n1 2\n", {}, "left-1-right-1 left-1-right-2"),
        ("1: 2 3\n2: 3\n3:\n", {"layout": "lists"}, "1-2 1-3 2-3"),
        ("ego,f1,f2\n1,2.0,3.0\n2,NA,\n3,2.0,\n", {"layout": "lists"}, "1>2 1>3 3>2"),
        (PAJEK + "*Edges\n1 2 3\n*Arcslist\n2 3\n", {"weight": "weight"}, "a>b:3 b>a:3 b>c:1"),
        ("*Vertices 3 1\n*Matrix\n1 1\n", {}, "1-2 1-3"),
        ("dl n=3 format=nodelist1\ndata:\n1 2 3\n", {}, "1>2 1>3"),
        ("dl n=2\nlabels embedded\ndata:\n a b\na 0 1\nb 0 0\n", {}, "a>b"),
        ('{"nodes": [{}, {}], "links": [{"source": 1, "target": 0}]}', {}, "0-1"),
    ],
)
def test_what_is_beyond_doubt_is_read_at_once(load, text, keys, expected):
    assert described(load(text, **keys)) == expected


@pytest.mark.parametrize(
    ("text", "looks_like", "answer", "expected"),
    [
        ("0 1 1\n0 0 1\n0 0 0\n", "one side", {"directed": False}, "1-2 1-3 2-3"),
        ("0,1,1\nNA,0,1\n1,1,0\n", "missing entries", {"directed": False}, "1-2 1-3 2-3"),
        (",x,y,z\na,0,1,0\nb,1,0,0\nc,1,0,0\n", "labels", {"layout": "matrix"}, "a>b b>a c>a"),
        ("1 2 3\n2 3\n", "adjacency list", {"layout": "lists"}, "1-2 1-3 2-3"),
        ("1 2 3\n2 3\n", "adjacency list", {"layout": "edges"}, "1-2 2-3"),
        ("from,to\na,b;c\nb,c\nc,d\n", "one cell", {"layout": "lists"}, "a>b a>c b>c c>d"),
        ("2020-01-01 5 6\n2020-01-01 7 8\n", "time", {"columns": [2, 3]}, "5-6 7-8"),
        ("from to\n1 7 8\n2 8 9\n", "row names", {"columns": [2, 3]}, "7-8 8-9"),
        ("from,to,w\n1,2,1\n1,3,0\n2,3,1\n", "zeros", {"tie": "w"}, "1-2 2-3"),
        ("from,to,w\n1,2,1\n1,3,0\n2,3,1\n", "zeros", {"tie": False}, "1-2 1-3 2-3"),
        ("from,to\n1,2\n3,\n", "without two", {"missing": [""]}, "1-2"),
        ("é,b\nb,c\n".encode("cp1252"), "UTF-8", {"encoding": "cp1252"}, "b-c b-é"),
        (DL + "0 0 1 0 0 0 1 0 0", "'like', 'hate'", {"relation": "like"}, "a-b"),
        (PAJEK + '*Arcs :1 "x"\n1 2\n*Arcs :2\n2 3\n', "relations", {"relation": "x"}, "a>b"),
    ],
)
def test_a_doubt_is_named_with_the_key_that_settles_it(load, text, looks_like, answer, expected):
    with pytest.raises(UserError, match=looks_like) as refusal:
        load(text)
    assert answer in offered_keys(refusal.value)
    assert described(load(text, **answer)) == expected


def test_ids_that_may_be_typos_are_reported(load):
    assert "such as 'ANN', 'Ann'" in str(load("from,to\nAnn,Bo\nANN,Cy\n"))
    assert "words among numbers, such as '4?'" in str(load("1,2\n2,3\n3,4\n1,4?\n"))


def test_a_survey_s_other_columns_and_codes_are_not_nodes(load):
    survey, keys = "id,age,friend1,friend2\n1,30,2,-9\n2,41,3,1\n3,30,-9,-9\n", {}
    for question in ("nomination table", "code for no answer"):
        with pytest.raises(UserError, match=question) as refusal:
            load(survey, **keys)
        for offer in reversed(offered_keys(refusal.value)):
            keys |= offer
    assert described(load(survey, **keys)) == "1>2 2>1 2>3"


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("0,1,0,1\n1,0,1,0\n0,1,0,0\n", "cut.csv", "looks like a matrix"),
        (",a,b,c\na,0,1,x\nb,1,0,1\nc,0,1,0\n", "word.csv", "'x'"),
        (",a,b,c\na,0,1,1\nb,1,0,1\nc,1,1,0\nTotal,2,2,2\n", "total.csv", "a total"),
        ("1\n0,0\n1,0,1\n0,0,1,0\n", "half.csv", "without its diagonal"),
        ("1 2 3\n---\n2 3\n", "g.adjlist", "row without a node"),
        ("DL N=60000000\nDATA:\n0 1\n", "g.dl", "past the limit"),
        ("DL NR=2 NC=3\nDATA:\n0 1 0 1 0 1\n", "g.dl", "two modes"),
        ('{"nodes": [{"id": "a"}], "links": [{"source": 0, "target": 1}]}', "g.json", "node-link"),
        ("<!DOCTYPE html>\n<html lang=en>\n", "edges.csv", "web page"),
        ("digraph { a -> b }", "g.dot", "Graphviz"),
        (b"PK\x03\x04 cut", "g.zip", "cannot read"),
        (b"\0cut", "g.mat", "MATLAB"),
        (b"\0cut", "g.dta", "Stata"),
    ],
)
def test_what_cannot_be_read_is_named(load, text, name, message):
    with pytest.raises(UserError, match=message):
        load(text, name)


@pytest.mark.parametrize("name", ["g.zip", "g.npz", "g.xlsx"])
def test_an_archive_that_unpacks_to_too_much_is_refused(load, monkeypatch, name):
    monkeypatch.setattr("sweep.core.limits.memory_bytes", lambda: 10**9)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("edges.txt", "1 2\n")
        archive.infolist()[0].file_size = 10**9
    with pytest.raises(UserError, match=r"needs about \d+ GB"):
        load(packed.getvalue(), name)


def test_frames_and_sparse_matrices_keep_their_meaning(load):
    gephi = pd.DataFrame({"Source": [1, 2], "Target": [2, 3], "Type": ["Directed", "Undirected"]})
    gephi["month"] = pd.period_range("2020-01", periods=2, freq="M")
    assert described(load(data=gephi)) == "1>2 2>3 3>2"
    assert described(load(data=nx.to_pandas_adjacency(nx.path_graph(3)))) == "0-1 1-2"
    assert described(load(data=pd.DataFrame(nx.to_numpy_array(nx.path_graph(3))))) == "1-2 2-3"
    repeated = scipy.sparse.coo_array(([1, 2, 3], ([0, 0, 1], [1, 1, 0])))
    assert described(load(data=repeated, weight="w")) == "0-1:3"
    assert described(load(data=repeated, directed=True)) == "0>1 1>0"


def test_a_project_s_partitions_are_node_columns(load):
    network = load(f"*Network n\n{PAJEK}*Edges\n1 2\n*Partition side.clu\n*Vertices 3\n7\n8\n8\n")
    assert network.numbers("side").tolist() == [7, 8, 8]


def test_graphml_keeps_defaults_gaps_and_long_numbers(load):
    network = load(
        """<graphml>
        <key id="w" for="edge" attr.name="p" attr.type="double"><default>2</default></key>
        <key id="u" for="node" attr.name="uid" attr.type="long"/><graph edgedefault="undirected">
        <node id="a"><data key="u">1234567890123456789</data></node><node id="b"/>
        <edge source="a" target="b"/></graph></graphml>""",
        weight="p",
    )
    assert described(network) == "a-b:2"
    assert network.column("uid", complete=False).to_pylist() == ["1234567890123456789", None]


@pytest.mark.parametrize(
    ("table", "keys", "column", "values"),
    [
        ("2 x\n1 y\n", {}, "2", ["y", "x"]),
        ("x,2\ny,1\n", {"id": 2}, "1", ["y", "x"]),
        ('"id" "age"\n"7" 2 30\n"8" 1 NA\n', {}, "age", [None, "30"]),
        ("id,town\n1,n/a\n2,None\n", {}, "town", [None, "None"]),
        ("id,region\n1,NA\n2,EU\n", {}, "region", ["NA", "EU"]),
        ("id,age\n1,-9\n2,30\n", {"missing": [-9]}, "age", [None, "30"]),
    ],
)
def test_node_tables_as_fieldwork_has_them(load, table, keys, column, values):
    network = load("1 2\n", table=table, nodes={"path": "nodes.csv", **keys})
    assert network.column(column, complete=False).to_pylist() == values


def test_a_sheet_of_edges_is_chosen_by_name(load, tmp_path):
    with pd.ExcelWriter(tmp_path / "g.xlsx") as book:
        pd.DataFrame(np.eye(2)).to_excel(book, sheet_name="Notes")
        pd.DataFrame({"from": [1], "to": [2]}).to_excel(book, sheet_name="Ties", index=False)
    assert edges_of(load(name="g.xlsx", sheet="Ties")) == {("1", "2")}


def test_every_key_is_in_the_cache_key_or_acts_after_parsing():
    sources = {"path", "url", "sha256", "save_as", "data", "sbm", "summary", "stand_in_nodes"}
    after_parsing = {"nodes", "drop_missing", "keep", "largest_component", "blocks"}
    assert set(GraphSpec.model_fields) - sources - after_parsing == set(PARSING_KEYS)
