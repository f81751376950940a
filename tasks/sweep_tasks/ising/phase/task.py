"""`ising.phase`: the metastable states that opinion can rest in."""

from typing import Annotated, Literal

from pydantic import Field

from sweep.task import Cell, Integer, Network, Number, Step, Table, Task, lazily
from sweep_tasks.ising.phase import states
from sweep_tasks.ising.phase.branches import branch_rows
from sweep_tasks.ising.solvers.belief import arcs_of
from sweep_tasks.ising.system import sharing
from sweep_tasks.ising.system.graph_tables import GRAPH_TABLES, plan_graph_rows
from sweep_tasks.ising.system.system import Purpose, plan_system, plan_temperature_columns
from sweep_tasks.ising.system.system_parameters import SystemParameters, require_blocks

_STARTS = {"block": 100, "full": 16, "belief-propagation": 16, "monte-carlo": 25}
_MAGNETISATION = {"magnetisation": float, "magnetisation_se": float}

TABLES = {
    "states": Table(
        "A row per cell and metastable state, numbered from the most negative. `share` is that of "
        "the starts which end there.",
        {"state": int, **_MAGNETISATION, "share": float},
    ),
    "state_blocks": Table(
        "A row per state and block. `susceptibility` is the gain in total magnetisation per unit "
        "of budget spent on the block.",
        {
            "state": int,
            "block": str,
            **_MAGNETISATION,
            "susceptibility": float,
            "susceptibility_se": float,
        },
    ),
    "branches": Table(
        "A row per state. Those of one branch continue each other as beta rises.",
        {"state": int, "branch": int},
        compares_cells=True,
    ),
    "outcomes": Table(
        "A row per start and replicate. `state` is null unless it came to rest in a stable one.",
        {"replicate": int, "start": int, "magnetisation": float, "state": int},
    ),
}


class PhaseParameters(SystemParameters):
    level: Literal[tuple(_STARTS)] = Field(  # type: ignore[valid-type]
        "block", description="block or full mean field, belief-propagation, or monte-carlo."
    )
    starts: Annotated[Integer, Field(ge=1, le=10_000)] | None = Field(
        None,
        description="All up, all down, and the rest with a random magnetisation in each block. "
        f"Default: {', '.join(f'{count} for {level}' for level, count in _STARTS.items())}.",
    )
    resolution: Annotated[Number, Field(gt=0, le=2)] = Field(
        0.05, description="Ends whose block magnetisations all lie this close are one state."
    )


def resolve(given: PhaseParameters, network: Network) -> PhaseParameters:
    changes = given.resolved_system(network) | {"starts": given.starts or _STARTS[given.level]}
    if given.level == "block":
        require_blocks(network, 'level "block"')
    if given.level != "monte-carlo":
        changes |= dict.fromkeys(["burn_in", "steps", "dynamics"])
    return given.model_copy(update=changes)


def plan(cell: Cell[PhaseParameters]) -> list[Step]:
    given, system = cell.parameters, plan_system(cell, "random")
    structure, seed = system.structure, system.seed(0, Purpose.STARTS)
    grouping = {
        "population": structure.population,
        "starts": given.starts,
        "resolution": given.resolution,
    }
    if given.level == "monte-carlo":
        chains = [
            states.sampled_chain(
                **system.chain_arguments(replicate, Purpose.SCORING, start),
                steps=system.steps,
                start=start,
                start_seed=seed,
                condition=system.condition(),
            )
            for replicate in range(cell.replicates)
            for start in range(given.starts or 0)
        ]
        found = states.sampled_states(chains=chains, **grouping)
    else:
        by_block = given.level == "block"
        links = structure.block_coupling if by_block else system.graph_and_lattice(0)[0]
        if given.level == "belief-propagation":
            links = arcs_of(graph=links)
        found = states.fixed_points(
            links=links, beta=system.beta, g=system.g, seed=seed, **grouping
        )
    return [plan_temperature_columns(system, given.beta_factor), found]


TASK = Task(
    description="The metastable states of the Ising model, against temperature and field.",
    parameters=PhaseParameters,
    tables=TABLES | GRAPH_TABLES,
    plan=plan,
    resolve=resolve,
    plan_graph=plan_graph_rows,
    compare=lambda read: branch_rows(read("state_blocks")),
    answer=lazily("sweep_tasks.ising.phase.report:answer"),
    report=lazily("sweep_tasks.ising.phase.report:report"),
    takes_summaries=True,
    sharing=sharing.PHASE,
)
