import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.config.config import GraphSpec
from sweep.inputs.load import load_networks
from sweep.task import (
    NodeWorth,
    Selection,
    SettingError,
    Settings,
    ShownColumns,
    node_worth,
    selected_nodes,
    shown_columns,
    validate,
)


class Parameters(Settings):
    chosen: Selection | None = None
    value: NodeWorth = None
    show: ShownColumns | None = None


@pytest.fixture
def town():
    people = {
        "id": [*"abcd"],
        "willing": ["yes", None, "no", "yes"],
        "age": ["17", "40", None, "65"],
        "rooms": [1, 2, 0, 3],
        "phone": ["0123", "456", "789", None],
    }
    edges = pd.DataFrame({"source": [*"abc"], "target": [*"bcd"]})
    return sweep.read_graph(edges, nodes=pd.DataFrame(people))


@pytest.mark.parametrize(
    ("given", "nodes", "label"),
    [
        (["d", "b", "d"], [1, 3], "b, d"),
        (np.array(["c"]), [2], "c"),
        ("a", [0], "a"),
        ({"willing": "yes"}, [0, 3], "willing = yes"),
        ({"willing": ["yes", "no"]}, [0, 2, 3], "willing = yes or no"),
        ({"age": {"min": 18}}, [1, 3], "age >= 18"),
        ({"willing": ["yes"], "age": {"max": 64.5}}, [0], "age <= 64.5 and willing = yes"),
        ({"age": {"min": 20, "max": 30}}, [], "20 <= age <= 30"),
    ],
)
def test_a_selection_is_ids_or_a_filter_that_missing_values_fail(town, given, nodes, label):
    selection = validate(Parameters, {"chosen": given}).chosen
    assert selected_nodes(town, selection, "chosen").tolist() == nodes
    assert str(selection) == label


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "list of node ids"),
        ([1.5], "list of node ids"),
        (["z"], "has no node 'z'"),
        ({"willing": "yse"}, "no node has 'yse'.*'yes'"),
        ({"wiling": "yes"}, "no column 'wiling'"),
        ({"willing": {"min": 1}}, "plain numbers"),
        ({"age": {"least": 1}}, "unknown key"),
    ],
)
def test_a_wrong_selection_is_named(town, given, message):
    with pytest.raises(SettingError, match=message):
        selected_nodes(town, validate(Parameters, {"chosen": given}).chosen, "chosen")


def test_a_filter_may_name_a_value_that_only_other_graphs_of_the_family_have(tmp_path):
    (tmp_path / "ties.csv").write_text("source,target,village\na,b,1\nc,d,2\n")
    (tmp_path / "people.csv").write_text("id,adopted\na,no\nb,no\nc,no\nd,yes\n")
    spec = validate(GraphSpec, {"path": "ties.csv", "split": "village", "nodes": "people.csv"})
    villages = load_networks("villages", spec, tmp_path, 0)
    adopters = validate(Selection, {"adopted": "yes"})
    assert [selected_nodes(each, adopters, "active").tolist() for each in villages] == [[], [1]]
    with pytest.raises(SettingError, match="no node has 'yse'"):
        selected_nodes(villages[0], validate(Selection, {"adopted": "yse"}), "active")


def test_worth_is_a_column_or_one_for_each_selected_node(town):
    def worth(given):
        return node_worth(town, validate(Parameters, {"value": given}).value, "value").value

    assert worth("rooms").tolist() == [1, 2, 0, 3]
    assert worth({"rooms": {"max": 1}}).tolist() == [1, 0, 1, 0]
    for wrong, message in [
        ("age", "have no 'age'"),
        ({"age": {"min": 99}}, "no node"),
        (3, "not 3"),
    ]:
        with pytest.raises(SettingError, match=message):
            worth(wrong)


def test_shown_columns_keep_missing_values_and_leading_zeros(town):
    given = validate(Parameters, {"show": ["age", "phone"]}).show
    assert shown_columns(town, given, "show").value == {
        "age": [17, 40, None, 65],
        "phone": ["0123", "456", "789", None],
    }
