"""Many graphs from one entry, and what `sweep graph` says about them."""

import pytest

from sweep.cli.catalogue import describe_graph, read_named_graph
from sweep.config.config import GraphSpec
from sweep.core.errors import UserError
from sweep.core.settings import validate
from sweep.inputs.load import load_networks
from sweep.networks.describe import describe_networks

CLASSES = "class,from,to\n10,a,b\n9,a,b\n9,b,c\n9,c,c\n"


@pytest.fixture
def family(tmp_path, monkeypatch):
    """Return a function that writes files, given by name, and loads an entry called `g`."""
    monkeypatch.chdir(tmp_path)

    def family(files, **spec):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return load_networks("g", validate(GraphSpec, spec), tmp_path, 0)

    return family


def test_a_placeholder_makes_a_graph_of_each_file_in_natural_order(family):
    files = {"10/ties_10.txt": "1 2\n", "9/ties_9.txt": "1 2\n2 3\n", "9/ties_old.txt": "7 8\n"}
    files |= {"10/people.csv": "id,age\n1,5\n2,6\n", "9/people.csv": "id,age\n1,7\n2,8\n3,9\n"}
    networks = family(files, path="{class}/ties_{class}.txt", nodes="{class}/people.csv")
    assert [(each.name, each.family) for each in networks] == [("g/9", "g"), ("g/10", "g")]
    assert [each.numbers("age").tolist() for each in networks] == [[7, 8, 9], [5, 6]]


@pytest.mark.parametrize("split", ["class", 1])
def test_split_gives_each_graph_its_own_rows_of_both_tables(family, split):
    people = "Class,id,age\n9,a,1\n9,b,2\n9,c,3\n10,a,4\n10,b,5\n"
    files = {"all.csv": CLASSES, "people.csv": people.replace("Class", str(split).title())}
    networks = family(files, path="all.csv", split=split, nodes={"path": "people.csv", "id": "id"})
    assert [each.numbers("age").tolist() for each in networks] == [[1, 2, 3], [4, 5]]
    assert describe_networks(networks) == [
        "g: 2 graphs, g/9 to g/10; 2 to 3 nodes, 1 to 2 edges, undirected",
        "g, over all its graphs: assumed undirected, as no direction is declared; "
        "header 'class from to' skipped; 1 self-loops dropped (in g/9)",
    ]


def test_a_file_with_braces_in_its_name_is_one_graph(family):
    (network,) = family({"{a}.txt": "1 2\n"}, path="{a}.txt")
    assert (network.name, network.family) == ("g", None)


@pytest.mark.parametrize(
    ("files", "spec", "message"),
    [
        ({}, {"path": "v{n}.txt"}, r"graphs\.g\.path: no file matches"),
        ({"v1.txt": "1 2\n", "v2.txt": "1 1\n"}, {"path": "v{n}.txt"}, r"graphs\.g: in g/2, "),
        ({"v1.txt": "1 2\n", "v2.txt": "1 2\n2 1\n"}, {"path": "v{n}.txt"}, r"g\.directed: g/1 "),
        (
            {"all.csv": CLASSES + "9,b,a\n"},
            {"path": "all.csv", "split": "class"},
            r"graphs\.g\.directed: in g/9, ",
        ),
        (
            {"v01.txt": "1 2\n", "v02.txt": "1 2\n", "people.csv": "n,id\n1,1\n1,2\n"},
            {"path": "v{n}.txt", "nodes": "people.csv"},
            r"graphs\.g\.nodes: in g/02, .* no row",
        ),
    ],
)
def test_an_error_names_the_key_and_the_member(family, files, spec, message):
    with pytest.raises(UserError, match=message):
        family(files, **spec)


def test_the_graph_command_pools_a_family(family):
    family({"all.csv": CLASSES}, path="all.csv")
    lines = describe_graph(read_named_graph("all.csv", None, ["split=class"]))
    assert lines[0].startswith("file: 2 graphs")
    assert len(lines) == 3


@pytest.mark.parametrize(
    ("text", "learned"),
    [("1 2\n2 1\n2 3\n", "3 nodes, 3 arcs"), ("t,i,j\n20,1,2\n", "2 rows of up to 3 cells")],
)
def test_the_graph_command_shows_what_it_learned_before_it_asks(tmp_path, capsys, text, learned):
    (tmp_path / "g.txt").write_text(text)
    with pytest.raises(UserError, match="--set"):
        read_named_graph(str(tmp_path / "g.txt"), None, [])
    assert learned in capsys.readouterr().out
