"""`ising.fit`: estimate how far people follow their friends, and their leanings, from a survey."""

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from sweep.task import Cell, Network, Reader, Settings, Sharing, Step, Task, lazily
from sweep_tasks.ising.fit import rows, survey
from sweep_tasks.ising.system.node_values import NodeValues
from sweep_tasks.ising.system.system import Stream, lambda_max
from sweep_tasks.ising.system.system_parameters import check_network


class _Observed(Settings):
    observed: NodeValues = Field(description=survey.OBSERVED)


class FitParameters(survey.FieldParameters, _Observed):
    """The parameters of both classes, with `observed` first in tables."""


def resolve(given: FitParameters, network: Network) -> FitParameters:
    check_network(network)
    survey.survey_arguments(network, given)
    return given


def plan(cell: Cell[FitParameters]) -> list[Step]:
    """Return the steps that make a cell's rows."""
    inputs = survey.survey_arguments(cell.network, cell.parameters)
    graph, answers = inputs["graph"], inputs["answers"]
    seed = Stream.FOLDS.seed(cell.random_seed, 0)
    folds = [rows.held_out(fold=fold, seed=seed, **inputs) for fold in range(rows.FOLDS)]
    return [
        rows.estimate_rows(
            fit=survey.plan_fit(cell.network, cell.parameters, cell.random_seed),
            names=survey.parameter_names(cell.parameters.fields),
            answers=answers,
            columns=inputs["columns"],
        ),
        rows.fit_rows(
            graph=graph, answers=answers, folds=folds, seed=seed, largest=lambda_max(graph=graph)
        ),
    ]


def _shared_tables(read: Reader, smallest_group: int) -> dict[str, pa.Table]:
    """The estimate for a column that sets one person apart would give that person's answer."""
    return {name: read(name, pc.field("answers") >= smallest_group) for name in rows.TABLES}


TASK = Task(
    description="How far people follow their friends, and their leanings, estimated from a survey.",
    parameters=FitParameters,
    tables=rows.TABLES,
    plan=plan,
    resolve=resolve,
    answer=lazily("sweep_tasks.ising.fit.answer:answer"),
    report=lazily("sweep_tasks.ising.fit.answer:report"),
    sharing=Sharing(_shared_tables, is_public=lambda name, text: True),
)
