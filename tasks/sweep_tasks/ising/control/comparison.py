"""A control's chains against those of the uniform control, replicate by replicate."""

from typing import Any, TypedDict

import numpy as np

from sweep_tasks.ising.control.settling import ENOUGH_CHAINS, Settling, judge
from sweep_tasks.ising.solvers.groups import place_of, shared_error
from sweep_tasks.ising.solvers.runs import Chain
from sweep_tasks.numerics.arrays import Floats
from sweep_tasks.numerics.estimates import mean_and_error, ratio_and_error

# Uniform's M must be this many of its errors away from 0, or a ratio to it has no usable error.
_ERRORS_FROM_ZERO = 4.0


class Simulated(TypedDict):
    """The chains under one control. A chain that `target_se` did not need is None."""

    chains: list[Chain | None]
    probes: list[Chain | None]
    far_probes: list[Chain | None]
    grouped: bool  # Whether its replicates ran in groups.


def _ran(chains: list[Chain | None]) -> list[Chain]:
    return [chain for chain in chains if chain]


def _judged(simulated: Simulated, burn_in: int, nodes: int) -> Settling:
    chains = _ran(simulated["chains"])
    probes, far_probes = _ran(simulated["probes"]), _ran(simulated["far_probes"])
    return judge(chains, probes, far_probes, burn_in, nodes)


def _widened(columns: dict[str, Any], name: str, hidden_error: float | Floats) -> dict[str, Any]:
    """Add a further, independent error to the column `name_se`, if there is one."""
    if f"{name}_se" in columns:
        columns[f"{name}_se"] = np.hypot(columns[f"{name}_se"], hidden_error)
    return columns


class Comparison:
    """The estimates for one cell, as columns of its tables.

    Their standard errors allow for escapes that are too rare to be counted, and for what the
    chains of a group have in common.
    """

    def __init__(self, own: Simulated, uniform: Simulated, burn_in: int, nodes: int) -> None:
        self.chains, baseline = _ran(own["chains"]), _ran(uniform["chains"])
        self._own, self._uniform = (_judged(each, burn_in, nodes) for each in (own, uniform))
        self.magnetisations = np.array([chain["magnetisation"] for chain in self.chains])
        self._baseline = np.array([chain["magnetisation"] for chain in baseline])
        self.gains = self.magnetisations - self._baseline
        replicates = np.arange(len(self.chains))
        self.groups = place_of(replicates)[0] if own["grouped"] else replicates
        # The uniform control gains exactly nothing over itself.
        hidden = max(self._own.hidden_error, self._uniform.hidden_error)
        self._hidden_error = hidden if self.gains.any() else 0.0
        # What the error of the gain would lack, if it took the chains as all there is to know.
        self.further_error = self._further(self.gains, self._hidden_error)

    def _further(self, draws: Floats, hidden_error: float | Floats) -> Any:
        return np.hypot(hidden_error, shared_error(draws, self.groups))

    def _estimate(self, name: str, draws: Floats, hidden_error: float | Floats) -> dict[str, Any]:
        return _widened(mean_and_error(name, draws), name, self._further(draws, hidden_error))

    def magnetisation(self) -> dict[str, Any]:
        return self._estimate("magnetisation", self.magnetisations, self._own.hidden_error)

    def block_magnetisations(self) -> dict[str, Any]:
        by_block = np.array([chain["blocks"] for chain in self.chains])
        return self._estimate("magnetisation", by_block, self._own.hidden_block_errors)

    def markup(self) -> dict[str, Any]:
        """Return the mean gain in M over the uniform control, from paired differences."""
        return self._estimate("markup", self.gains, self._hidden_error)

    def markup_ratio(self) -> dict[str, Any]:
        """Return 1 + markup / |uniform's M|, or nothing if that M cannot be told from 0.

        With the absolute value, a larger gain always has a larger ratio.
        """
        baseline = self._estimate("m", self._baseline, self._uniform.hidden_error)
        if abs(baseline["m"]) <= _ERRORS_FROM_ZERO * baseline.get("m_se", 0):
            return {}
        size = self._baseline * np.sign(baseline["m"])
        columns = ratio_and_error("markup_ratio", size + self.gains, size)
        residuals = self.gains - (columns["markup_ratio"] - 1) * size
        further = self._further(residuals, self._hidden_error) / abs(baseline["m"])
        return _widened(columns, "markup_ratio", further)

    def problem(self) -> str | None:
        """Return why the cell is not settled. A markup is no better than its baseline."""
        if self._own.problem:
            return f"chains {self._own.problem}"
        if self._uniform.problem:
            return f"uniform chains {self._uniform.problem}"
        return None

    def settling(self) -> dict[str, Any]:
        """Return `drift` and `settled`, which is None if too few chains ran to tell."""
        settled = None
        if self.problem():
            settled = False
        elif len(self.chains) >= ENOUGH_CHAINS:
            settled = True
        return {"drift": self._own.drift, "settled": settled}
