"""The parameters that name a survey, and the steps that fit the model to it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator
from scipy.sparse import csr_array

from sweep.task import (
    Graph,
    Input,
    Network,
    SettingError,
    Settings,
    Step,
    UserError,
    blaming,
    once_per_plan,
    parse_numbers,
    step,
)
from sweep_tasks.ising.fit import pseudolikelihood
from sweep_tasks.ising.fit.pseudolikelihood import Survey
from sweep_tasks.ising.system.node_values import NodeValues, node_input, values_of_labels
from sweep_tasks.ising.system.system import Stream
from sweep_tasks.numerics.arrays import Floats, Integers

ALWAYS_FITTED = ("beta", "constant")
_FEWEST_OF_EACH_OPINION = 5


class FieldColumns(Settings):
    """Node columns, each written as `ambient` is."""

    columns: list[NodeValues]

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, given: Any) -> Any:
        return {"columns": [*given] if isinstance(given, list | tuple) else [given]}

    def __str__(self) -> str:
        return ", ".join(map(str, self.columns))

    def __hash__(self) -> int:
        return hash(str(self))


def parameter_names(fields: FieldColumns | None) -> list[str]:
    return [*ALWAYS_FITTED, *(each.column for each in (fields.columns if fields else ()))]


OBSERVED = (
    "Each person's answer in a survey: a node column of +1 and -1, or { column = ..., values = "
    "{ yes = 1, no = -1 } }. A missing value or a 0 is someone who did not answer."
)


class FieldParameters(Settings):
    fields: FieldColumns | None = Field(
        None,
        description="Node columns that may explain the answers in `observed`, such as "
        '["age", "income"]. Each is written as ambient is. Default: a constant field alone.',
    )


@once_per_plan
def _as_numbers(labels: tuple[str, ...]) -> Floats:
    """Return the numbers that the labels spell, or NaN for all unless each is a number."""
    try:
        return parse_numbers(pa.array(labels, pa.string()), "")
    except UserError:
        return np.full(len(labels), np.nan)


@once_per_plan
def answers_input(network: Network, given: NodeValues) -> Input:
    """Return each node's answer, or 0 where there is none, in a byte."""
    if network.summary:
        raise SettingError("observed", f"needs a network, and {network.name!r} is a summary.")
    with blaming("observed"):
        texts = network.column(given.column, complete=False).dictionary_encode()
    labels = texts.dictionary.to_pylist()
    if given.values is None:
        by_label = _as_numbers(tuple(labels))
    else:
        by_label = values_of_labels(network, given, labels, "observed")
    if not set(by_label) <= {-1, 0, 1} or (given.values is None and set(by_label) == {0, 1}):
        example = ", ".join(f'"{label}" = ...' for label in sorted(labels)[:4])
        raise SettingError(
            "observed",
            "should be +1 for the promoted opinion, -1 for the other, and 0 for no answer. Say "
            f'which is which: `{{ column = "{given.column}", values = {{ {example} }} }}`.',
        )
    positions = texts.indices.fill_null(len(labels)).to_numpy()
    answers = np.append(by_label, 0).astype(np.int8).take(positions)
    in_favour, against = np.count_nonzero(answers > 0), np.count_nonzero(answers < 0)
    if min(in_favour, against) < _FEWEST_OF_EACH_OPINION:
        raise SettingError(
            "observed",
            f"graph {network.name!r} has {in_favour:,} answers of +1 and {against:,} of -1. A fit "
            f"needs at least {_FEWEST_OF_EACH_OPINION} of each.",
        )
    return Input(answers)


def with_constant(columns: Floats) -> Floats:
    """Return the columns with one of ones before them."""
    return np.column_stack([np.ones(len(columns)), columns])


@once_per_plan
def _columns_input(network: Network, observed: NodeValues, fields: FieldColumns | None) -> Input:
    """Return the fields, shaped (nodes, fields)."""
    answered = answers_input(network, observed).value != 0
    columns, taken = np.empty((len(answered), 0)), {*ALWAYS_FITTED, observed.column.lower()}
    for each in fields.columns if fields else ():
        if each.column.lower() in taken:
            problem = "is the survey itself, is listed twice, or has the name of an estimate"
            raise SettingError("fields", f"{each.column!r} {problem}. Remove or rename it.")
        taken.add(each.column.lower())
        columns = np.column_stack([columns, node_input(network, each, "fields").value])
        rows = with_constant(columns[answered])
        if np.linalg.matrix_rank(rows / np.abs(rows).max(axis=0).clip(1e-300)) < rows.shape[1]:
            raise SettingError(
                "fields",
                f"among those who answered in graph {network.name!r}, {each.column!r} is constant "
                "or follows from the columns before it. Remove it.",
            )
    return Input(columns)


class Standardised(NamedTuple):
    survey: Survey
    # Multiplies its coefficients, to give those of the columns as they were.
    to_given_units: Floats


def standardised(graph: Graph, answers: Integers, columns: Floats) -> Standardised:
    weights = np.ones(len(graph.indices)) if graph.weights is None else graph.weights
    ties = csr_array((weights, graph.indices, graph.indptr), shape=(graph.nodes,) * 2)
    fields = columns[answers != 0]
    matrix = np.diag([1, 1, *1 / fields.std(axis=0)])
    matrix[1, 2:] = -fields.mean(axis=0) / fields.std(axis=0)
    traits = with_constant(columns) @ matrix[1:, 1:]
    return Standardised(Survey(ties, answers.astype(float), traits), matrix)


class Fit(TypedDict):
    """Beta, and then beta times the constant and each column's g."""

    coefficients: Floats
    covariance: Floats | None  # None if the answers do not determine them.


def memory(size: Any) -> float:
    return 1500 * size.nodes + 200 * size.arcs


@step("ising.fit", memory=memory)
def fit(*, graph: Graph, answers: Integers, columns: Floats, seed: list[int]) -> Fit:
    """Return the estimate by pseudolikelihood."""
    survey, matrix = standardised(graph, answers, columns)
    coefficients, covariance = pseudolikelihood.estimate(survey, seed)
    return Fit(
        coefficients=matrix @ coefficients,
        covariance=None if covariance is None else matrix @ covariance @ matrix.T,
    )


def survey_arguments(network: Network, given: Any) -> Mapping[str, Input]:
    """Return the inputs of `fit`, from parameters that have `observed` and `fields`."""
    answers = answers_input(network, given.observed)
    if not len(network.edges.codes):
        raise SettingError("observed", f"graph {network.name!r} has no ties to fit beta on.")
    columns = _columns_input(network, given.observed, given.fields)
    return {"graph": network.weighted_graph, "answers": answers, "columns": columns}


def plan_fit(network: Network, given: Any, random_seed: int) -> Step:
    seed = Stream.MISSING_ANSWERS.seed(random_seed, 0)
    return fit(seed=seed, **survey_arguments(network, given))
