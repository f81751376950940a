"""`cascade.front`: the seed sets of every size that spread a cascade furthest."""

from sweep.task import Hedging, Task, lazily
from sweep_tasks.cascade import sharing
from sweep_tasks.cascade.front import hedged, planning
from sweep_tasks.cascade.front.comparisons import compare
from sweep_tasks.cascade.front.parameters import UNKNOWNS, FrontParameters, resolve
from sweep_tasks.cascade.front.tables import TABLES
from sweep_tasks.cascade.methods.downscaling.rows import graph_rows

TASK = Task(
    description="Which seed nodes spread a cascade furthest, for every size of seed set.",
    parameters=FrontParameters,
    tables=TABLES,
    plan=planning.plan,
    resolve=resolve,
    plan_graph=lambda network: [graph_rows(graph=network.graph)],
    compare=compare,
    answer=lazily("sweep_tasks.cascade.front.answer:answer"),
    hedging=Hedging(UNKNOWNS, hedged.plan),
    sharing=sharing.FRONT,
    report=lazily("sweep_tasks.cascade.front.report:report"),
)
