"""Mean field with one magnetisation for each block (Eq. 11)."""

from typing import Any

from sweep.task import Network, Settings, Step
from sweep_tasks.ising.phase.fixed_points import plan_fixed_points
from sweep_tasks.ising.phase.search import Level, Search
from sweep_tasks.ising.system.system_parameters import require_blocks


def plan(search: Search) -> Step:
    return plan_fixed_points(search, search.system.structure.block_coupling)


def resolve(given: Settings, network: Network) -> dict[str, Any]:
    require_blocks(network, 'level "block"')
    return {}


LEVEL = Level(
    name="block",
    description="Mean field on the couplings between blocks.",
    resolve=resolve,
    plan=plan,
    starts=100,
    preferred=True,
)
