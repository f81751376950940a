"""Files in the shapes that fieldwork has, against counts that were made independently."""

import csv
import shlex
import tomllib

import pytest
from answering import load_answering

from sweep.config.config import GraphSpec
from sweep.core.settings import validate
from sweep.inputs.load import load_networks
from sweep.networks.describe import describe_networks

# What the owner of each file would answer, if asked. The others must be read without a question.
ANSWERS = {
    "contacts-time-first.dat": {"columns": [2, 3]},
    "contacts-unix-time.txt": {"columns": [2, 3]},
    "contacts-header-tij.csv": {"columns": ["i", "j"]},
    "pajek-relations.net": {"relation": ["likes", "advises"]},
    "pajek-latin1.net": {"encoding": "cp1252"},
    "edges-latin1.csv": {"encoding": "cp1252"},
    "edges-utf16.txt": {"encoding": "utf-16"},
    "adjacency-list.txt": {"layout": "lists"},
    "adjacency-list-saved-as.csv": {"layout": "lists"},
    "nominations.csv": {"layout": "lists"},
    "nominations-names.csv": {"layout": "lists"},
    "all-dyads.csv": {"tie": "tie"},
    "all-dyads-from-to.csv": {"tie": "weight"},
}


def keys_of(options, folder):
    """Return the keys that the options of `sweep graph` stand for."""
    words, keys = shlex.split(options), {}
    for option, value in zip(words[::2], words[1::2], strict=True):
        if option == "--nodes":
            keys["nodes"] = str(folder / value)
        else:
            keys |= tomllib.loads(value.replace("=weight", '="weight"'))
    return keys


def test_every_small_file_is_read_at_once_or_with_the_key_that_its_message_gives(load, data):
    folder = data / "small"
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        keys = {"name": str(folder / row["file"])} | keys_of(row["options"], folder)
        network, _ = load_answering(load, ANSWERS.get(row["file"], {}), **keys)
        if "assumed" in row["or_message"]:
            assert network.direction_is_assumed
            assert "assumed undirected" in str(network)
            network = load(**keys, directed=True)
        direction = "directed" if network.edges.directed else "undirected"
        found = [str(len(network.ids)), str(len(network.edges.codes)), direction]
        assert found == [row["nodes"], row["edges"], row["direction"]], row


def test_the_villages_load_from_one_entry(data, reference):
    entry = """[graphs.villages]
    path = "adj_allVillageRelationships_HH_vilno_{village}.csv"
    nodes = { path = "household_characteristics.dta", id = "adjmatrix_key" }"""
    spec = validate(GraphSpec, tomllib.loads(entry)["graphs"]["villages"])
    villages = load_networks("villages", spec, data / "villages", 0)
    expected = csv.DictReader((reference / "villages.csv").read_text().splitlines())
    assert [(each.name, len(each.ids), len(each.edges.codes)) for each in villages] == [
        (f"villages/{row['village']}", int(row["nodes"]), int(row["edges"])) for row in expected
    ]
    for village in villages:
        assert set(village.column("village").to_pylist()) == {village.name.split("/")[1]}
        assert set(village.numbers("leader")) == {0, 1}
    assert len(describe_networks(villages)) == 2


@pytest.mark.parametrize("repeats", ["drop", "count"])
def test_the_primary_school_loads_from_its_two_files(load, data, repeats):
    school, _ = load_answering(
        load,
        {"columns": [2, 3]},
        name=str(data / "primaryschool.csv"),
        nodes=str(data / "metadata_primaryschool.txt"),
        repeats=repeats,
        blocks=[2],
    )
    assert (len(school.ids), len(school.edges.codes)) == (242, 8317)
    assert len(school.partition(school.block_rule)["labels"]) == 11
    if repeats == "count":
        assert school.weights.sum() == 125_773
