"""`cascade.block`: whom to vaccinate or remove, so that an outbreak stays small."""

from sweep.task import Hedging, Task, lazily
from sweep_tasks.cascade.block import hedged, planning
from sweep_tasks.cascade.block.parameters import UNKNOWNS, BlockParameters, resolve
from sweep_tasks.cascade.block.sharing import SHARING
from sweep_tasks.cascade.block.tables import TABLES

TASK = Task(
    description="Whom to vaccinate or remove, so that an outbreak stays small.",
    parameters=BlockParameters,
    tables=TABLES,
    plan=planning.plan,
    resolve=resolve,
    answer=lazily("sweep_tasks.cascade.block.answer:answer"),
    report=lazily("sweep_tasks.cascade.block.report:report"),
    sharing=SHARING,
    hedging=Hedging(UNKNOWNS, hedged.plan),
)
