"""The strategies by name."""

from sweep.task import Network
from sweep_tasks.choices import Registry
from sweep_tasks.ising.strategies import block, full, own_function
from sweep_tasks.ising.strategies.common.strategy import Strategy

STRATEGIES: Registry[Strategy] = Registry(
    "strategy",
    "sweep_tasks.ising.strategies",
    [
        "none",
        "uniform",
        "full",
        "block",
        "full_ascent",
        "block_ascent",
        "optimal",
        "block_optimal",
        "hesitant",
        "canceller",
        "snapshot",
    ],
    own=own_function.STRATEGY,
)
BASELINES = [name for name, strategy in STRATEGIES.items() if strategy.is_baseline]


def default_strategy(network: Network) -> str:
    """Return the name of the strategy for a config that gives none."""
    return block.STRATEGY.name if network.summary else full.STRATEGY.name
