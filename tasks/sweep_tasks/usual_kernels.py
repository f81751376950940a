"""The kernels that each step usually needs, so that a first run can compile them on idle cores.

The engine runs this module as `PART PARTS STEP...`, with the steps in the order of their turns. A
step still compiles any kernel that is not listed here, so only the wait depends on this table.
"""

import signal
import sys
import threading
from collections.abc import Callable, Sequence

from sweep_tasks.cascade.methods.coverage import coverage_kernel
from sweep_tasks.cascade.methods.islands.breed_kernel import breed_kernel
from sweep_tasks.cascade.methods.sizing import ceilings_kernel
from sweep_tasks.cascade.methods.swapping.groups_kernel import groups_kernel
from sweep_tasks.cascade.methods.walking.walk_kernel import walk_kernel
from sweep_tasks.cascade.models.sampling.reverse_kernel import reverse_kernel
from sweep_tasks.cascade.models.sampling.transpose_kernel import transpose_kernel
from sweep_tasks.cascade.models.simulation import many_sets_kernel, spread_kernel
from sweep_tasks.cascade.models.simulation.threshold_kernel import adopt_kernel
from sweep_tasks.ising.solvers import mean_field_kernel, metropolis_kernel

Compile = Callable[[], object]

_SIMULATING: list[Compile] = [
    lambda: spread_kernel.grow_kernel(one_per_target=False, words=16),
    lambda: spread_kernel.count_kernel(words=16),
]
_SAMPLING: list[Compile] = [
    lambda: reverse_kernel(one_per_target=False),
    transpose_kernel,
    coverage_kernel.gains_kernel,
]
BY_STEP: dict[str, list[Compile]] = {
    "cascade.score": _SIMULATING,
    "cascade.spread_rows": _SIMULATING,
    "cascade.index": [
        *_SAMPLING,
        coverage_kernel.greedy_kernel,
        coverage_kernel.gains_along_kernel,
        ceilings_kernel.narrow_kernel,
        ceilings_kernel.step_kernel,
    ],
    "cascade.advice": [coverage_kernel.substitutes_kernel],
    "cascade.fitness_sample": _SAMPLING,
    "cascade.epoch": [coverage_kernel.score_kernel, breed_kernel],
    "cascade.stepwise": [adopt_kernel],
    "cascade.search_epoch": [groups_kernel],
    # The sets of a genetic search are not nested, so other kernels score them.
    "cascade.merge_islands": [
        lambda: many_sets_kernel.reach_kernel(width=4, with_values=False),
        lambda: spread_kernel.live_kernel(one_per_target=False),
    ],
    "cascade.refine": [walk_kernel],
    "ising.mean_field": [lambda: mean_field_kernel.iterate_kernel(width=16)],
    "ising.chain": [
        metropolis_kernel.draw_kernel,
        lambda: metropolis_kernel.sum_kernel(width=128),
        lambda: metropolis_kernel.advance_kernel(width=128, weighted=False),
    ],
}


def compile_part(part: int, parts: int, steps: Sequence[str]) -> None:
    """Compile a share of these steps' kernels, from the last, as the driver starts at the first."""
    # Dying between numba's writing of its index and of the code could leave old code in use.
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    kernels = [*dict.fromkeys(each for step in steps for each in BY_STEP.get(step, ()))]
    for compile_kernel in kernels[::-1][part::parts]:
        if not stop.is_set():
            compile_kernel()


if __name__ == "__main__":
    compile_part(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
