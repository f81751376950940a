"""Groups of replicates, which run as lanes of one call and so visit the same sites in turn.

That makes the chains of a group a little alike, so errors are also taken between groups.
"""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from sweep_tasks.ising.solvers.metropolis_kernel import MEMBERS
from sweep_tasks.numerics.arrays import Floats, Integers

# Replicates are dealt in turn to this many groups. When those are full, as many new ones begin.
GROUPS = 8


def place_of(replicate: Any) -> tuple[Any, Any]:
    """Return the group of a replicate, or of each in an array, and its number within that."""
    full_sets, rest = divmod(replicate, GROUPS * MEMBERS)
    member, group = divmod(rest, GROUPS)
    return full_sets * GROUPS + group, member


def shared_error(draws: Floats, groups: Integers) -> Any:
    """Return the error of a mean over the first axis, beyond what independent draws would have.

    It is the excess of the variance between the groups. That rests on few degrees of freedom, so it
    is raised by the ratio of Student's factors, and an interval can use that of all the draws.
    """
    count, group_count = len(draws), int(groups.max()) + 1
    if group_count in (1, count):
        return 0.0
    totals = np.zeros((group_count, *draws.shape[1:]))
    np.add.at(totals, groups, draws - draws.mean(axis=0))
    between = np.sum(totals**2, axis=0) * group_count / (group_count - 1) / count**2
    excess = np.maximum(between - draws.var(axis=0, ddof=1) / count, 0)
    return np.sqrt(excess) * stdtrit(group_count - 1, 0.975) / stdtrit(count - 1, 0.975)
