"""`ising.control`: spread a budget by some strategy, and simulate how far opinion shifts."""

from sweep.task import Hedging, Task, lazily
from sweep_tasks.ising.control import rows
from sweep_tasks.ising.control.parameters import ControlParameters, resolve
from sweep_tasks.ising.control.planning import plan, plan_hedged
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS
from sweep_tasks.ising.fit.scenarios import implied_axes
from sweep_tasks.ising.strategies.registry import STRATEGIES
from sweep_tasks.ising.system import sharing
from sweep_tasks.ising.system.graph_tables import GRAPH_TABLES, plan_graph_rows

_UNKNOWNS = ("beta_factor", "beta", "ambient", "g", "start", "burn_in", "dynamics", "fitted")
_STRATEGY_TABLES = {
    name: table for strategy in STRATEGIES.values() for name, table in strategy.tables.items()
}


TASK = Task(
    description="Whom to target to shift opinion most, in the Ising model (Garrod and Jones).",
    parameters=ControlParameters,
    tables=rows.TABLES | _STRATEGY_TABLES | GRAPH_TABLES,
    plan=plan,
    resolve=resolve,
    plan_graph=plan_graph_rows,
    answer=lazily("sweep_tasks.ising.control.answer:answer"),
    report=lazily("sweep_tasks.ising.control.report:report"),
    takes_summaries=True,
    replicates=ENOUGH_CHAINS,
    sharing=sharing.CONTROL,
    hedging=Hedging(_UNKNOWNS, plan_hedged, implied_axes),
)
