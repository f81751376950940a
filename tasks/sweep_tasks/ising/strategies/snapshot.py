"""Target the blocks that a survey finds divided. It needs no knowledge of the edges (Eq. 18).

Each replicate surveys an uncontrolled chain of its own, at the end of burn-in. Those chains are
grouped as the scored ones are, so errors between groups allow for both.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypedDict

import numpy as np
import pydantic

from sweep.task import Number, Paused, Rows, Settings, Step, Table, step
from sweep_tasks.ising.solvers import runs
from sweep_tasks.ising.solvers.metropolis import Dynamics, Lattice
from sweep_tasks.ising.solvers.population import Blocks, Field, PackedCondition, Population, Setup
from sweep_tasks.ising.solvers.runs import Resumed, Schedule, chain_memory, observe, where_needed
from sweep_tasks.ising.strategies.common.controls import NOT_NEEDED, Control, evenly, in_proportion
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy
from sweep_tasks.ising.system.axis_labels import AXIS_LABELS
from sweep_tasks.ising.system.system import Stream
from sweep_tasks.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Plot

    from sweep.report import Frame, Legend, Section, Tables

_MOST_CELLS_DRAWN = 5000

SURVEYS = Table(
    "For snapshot: what each replicate's survey found in each block. `error` is its distance "
    "from the whole block's magnetisation, averaged over the replicates (Eq. 51).",
    {"replicate": int, "block": str, "asked": int, "magnetisation": float, "error": float},
)


class Parameters(Settings):
    survey_fraction: Annotated[Number, pydantic.Field(gt=0, le=1)] | None = pydantic.Field(
        1.0,
        description="The share of each block that the strategy snapshot asks for its opinion, "
        "rounded up to whole people.",
    )


class Survey(TypedDict):
    """One replicate's survey, before anyone is asked."""

    block_sums: Integers  # The sum of each block's spins.
    fraction: float
    seed: list[int]


class _Findings(NamedTuple):
    """What a survey found. Both arrays are shaped (blocks,)."""

    asked: Integers
    magnetisations: Floats  # Among those asked.


def _ask(blocks: Blocks, block_sums: Integers, fraction: float, seed: list[int]) -> _Findings:
    """Ask that fraction of each block, drawn without replacement."""
    sizes = blocks.sizes
    asked, up = sizes, (sizes + block_sums) // 2
    if fraction < 1:
        # Rounded first, because 0.07 * 100 is just over 7.
        asked = np.ceil(np.round(fraction * blocks.people, 6)).clip(1, sizes).astype(np.int64)
        up = np.random.default_rng(seed).hypergeometric(up, sizes - up, asked)
    return _Findings(asked, 2 * up / asked - 1)


@step(
    "ising.survey",
    version=4,
    shared=("lattice", "burn_in", "seed", "dynamics"),
    lanes=256,
    memory=chain_memory,
)
def uncontrolled_block_sums(
    *,
    lattice: Lattice,
    burn_in: int,
    seed: list[int],
    population: list[Population],
    condition: list[PackedCondition | None],
    member: list[int],
    dynamics: Dynamics = "metropolis",
    resume: Resumed = None,
) -> list[Integers | Paused | None]:
    """Return, for each lane, the sum of each block's spins at the end of burn-in."""
    schedule = Schedule(burn_in, steps=0, times=np.array([burn_in]), record=runs.block_sums)

    def compute(setups: list[Setup], progress: Resumed) -> list[Integers | Paused]:
        return observe(
            lattice,
            setups,
            schedule,
            lambda observed: observed.records[0],
            seed=seed,
            dynamics=dynamics,
            resume=progress,
        )

    setups = [
        people.setup(packed)._replace(member=number) if packed else None
        for people, packed, number in zip(population, condition, member, strict=True)
    ]
    return where_needed(compute, setups, resume)


@step("ising.snapshot", version=2)
def snapshot(
    *, population: Population, block_sums: Integers | None, fraction: float, seed: list[int]
) -> Control:
    """Return a control in proportion to 1 - M^2 of each block, as a survey finds it (Eq. 18)."""
    if block_sums is None:
        return NOT_NEEDED
    weights = 1 - _ask(population.blocks, block_sums, fraction, seed).magnetisations ** 2
    if weights.any():
        return in_proportion(Field(weights, by_node=False), population.blocks)
    return evenly(
        population, "a survey found every block unanimous, so its budget was spread evenly"
    )


@step("ising.survey_rows", version=2)
def survey_rows(*, population: Population, surveys: list[Survey]) -> Rows:
    """Return the rows of `surveys`. Replicates that `target_se` did not need have no sums."""
    blocks = population.blocks
    taken = [each for each in surveys if each["block_sums"] is not None]
    asked, found = np.stack([_ask(blocks, **each) for each in taken], axis=1)
    truth = np.mean([each["block_sums"] for each in taken], axis=0) / blocks.sizes
    columns = {
        "replicate": np.repeat(np.arange(len(taken)), len(truth)),
        "asked": asked.ravel().astype(np.int64),
        "magnetisation": found.ravel(),
        "error": np.abs(found - truth).ravel(),
    }
    return {"surveys": population.listed(columns, repeats=len(taken))}


def _plan_surveys(problem: Problem[Parameters]) -> list[dict[str, Any]]:
    """Plan a `Survey` for each replicate."""
    system = problem.system
    return [
        {
            "block_sums": uncontrolled_block_sums(
                condition=system.condition(),
                **system.grouped_chain_arguments(replicate, Stream.SURVEYED_CHAIN),
            ),
            "fraction": problem.parameters.survey_fraction,
            "seed": system.seed(replicate, Stream.SURVEY_SAMPLE),
        }
        for replicate in system.replicates
    ]


def plan(problem: Problem[Parameters]) -> list[Step]:
    population = problem.system.structure.population
    return [snapshot(population=population, **survey) for survey in _plan_surveys(problem)]


def plan_rows(rounds: Sequence[Problem[Parameters]]) -> list[Step]:
    surveys = [survey for problem in rounds for survey in _plan_surveys(problem)]
    return [survey_rows(population=rounds[0].system.structure.population, surveys=surveys)]


def report(tables: "Tables", cells: "Frame") -> list["Section"]:
    """Return figures of how the size of the survey matters, if the sweep varies it."""
    # Imported here, because a run needs no plotting library.
    from sweep.report import Axes, Section, choose_axes, curves, panel_chart, set_scale

    cells = cells.head(_MOST_CELLS_DRAWN)
    if cells.survey_fraction.nunique() < 2:
        return []
    axes = choose_axes(cells, tables.parameters, x="survey_fraction")
    panels = [*axes.series, *axes.panels]

    def draw(plot: "Plot", rows: "Frame", legend: "Legend") -> None:
        each = legend.style("one survey", linestyle="", alpha=0.3, markersize=2.5)
        plot.plot(rows.survey_fraction, rows.magnetisation, **each)
        means = rows.groupby("survey_fraction").magnetisation.agg(["mean", "sem"])
        style = legend.style("mean", color="black")
        plot.errorbar(means.index, means["mean"], means["sem"], **style)
        plot.set(xlabel=AXIS_LABELS["survey_fraction"], ylabel=AXIS_LABELS["magnetisation"])
        set_scale(plot, "x", means.index.to_numpy())

    surveys, chains = (tables.read(name, cell_id=cells.cell_id) for name in ("surveys", "chains"))
    by_block = Axes("survey_fraction", ["block"], panels, [])
    caption = "The distance of a survey's estimate from the block's magnetisation."
    charts = [
        *curves("Survey error by block", caption, surveys, by_block, "error", words=AXIS_LABELS),
        *panel_chart("Mean opinion under each survey's control", "", chains, panels, draw),
    ]
    return [Section("Surveys", charts)]


STRATEGY = Strategy(
    name="snapshot",
    description="Surveys each block's mean opinion M, and spends in proportion to 1 - M^2.",
    parameters=Parameters,
    plan=plan,
    needs_blocks=True,
    tables={"surveys": SURVEYS},
    plan_rows=plan_rows,
    report=report,
)
