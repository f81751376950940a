"""Confidence limits on a spread. Each is wrong with a probability of at most its `risk`."""

from typing import Any

import numpy as np
from scipy.special import betaincinv

from sweep_tasks.cascade.arrays import Sizes

_STAKES = np.array([0.9, 0.5, 0.2, 0.07, 0.02, 0.006])[:, None]
_SHORTFALLS = np.geomspace(1e-4, 0.999, 600)


def highest_share(covered: Any, sets: int, risk: Any) -> Any:
    """Return Clopper and Pearson's upper limit on the chance that a reverse set is covered.

    Stratified sets differ in that chance. Their count then has lighter tails than the binomial
    (Hoeffding, 1956), so the limit holds all the more.
    """
    covered = np.floor(covered + 1e-6)  # A ceiling need not be whole, but a count is.
    missed = np.maximum(sets - covered, 1)
    return np.where(covered < sets, betaincinv(covered + 1, missed, 1 - risk), 1.0)


def lowest_share(covered: int, sets: int, risk: float) -> float:
    """Return the lower limit, likewise."""
    return 1 - float(highest_share(sets - covered, sets, risk))


def lowest_mean(sizes: Sizes, risk: float) -> float:
    """Return a lower limit on the mean size of a cascade, which holds however the draws stopped.

    It assumes only that sizes are not negative. If the mean were at most m, a gambler who stakes a
    share s of his wealth on each z = size / m - 1 could not expect to gain. So m is refuted if he
    multiplies it by 1 / risk (Ville's inequality). His wealth is bounded from below by
    log(1 + s z) >= s z + (log(1 - s) + s) z^2, of Fan, Grama and Liu.
    """
    if not (mean := sizes.mean()):
        return 0.0
    means = mean * (1 - _SHORTFALLS)
    excess = mean / means - 1
    squares = sizes.var() / means**2 + excess**2
    log_wealth = len(sizes) * (_STAKES * excess + (np.log1p(-_STAKES) + _STAKES) * squares)
    return float(means[log_wealth.max(axis=0) >= np.log(len(_STAKES) / risk)].max(initial=0))
