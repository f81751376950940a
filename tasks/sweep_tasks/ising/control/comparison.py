"""A control's chains against those of the uniform control, replicate by replicate."""

from typing import Any, TypedDict

import numpy as np

from sweep_tasks.ising.control.settling import ENOUGH_CHAINS, Settling, judge
from sweep_tasks.ising.solvers.runs import Chain
from sweep_tasks.numerics.estimates import mean_and_error, ratio_and_error

# Uniform's M must be this many of its errors away from 0, or a ratio to it has no usable error.
_ERRORS_FROM_ZERO = 4.0


class Simulated(TypedDict):
    """The chains under one control. A chain that `target_se` did not need is None."""

    chains: list[Chain | None]
    probes: list[Chain | None]
    hot_probes: list[Chain | None]


def _judged(simulated: Simulated, burn_in: int, nodes: int) -> Settling:
    groups = (simulated["chains"], simulated["probes"], simulated["hot_probes"])
    chains, probes, hot_probes = ([*filter(None, group)] for group in groups)
    return judge(chains, probes, hot_probes, burn_in, nodes)


def _widened(columns: dict[str, Any], name: str, hidden_error: Any) -> dict[str, Any]:
    if f"{name}_se" in columns:
        columns[f"{name}_se"] = np.hypot(columns[f"{name}_se"], hidden_error)
    return columns


class Comparison:
    """Each method returns columns of a table. Errors allow for escapes too rare to be counted."""

    def __init__(self, own: Simulated, uniform: Simulated, burn_in: int, nodes: int) -> None:
        self.chains, baseline = ([*filter(None, each["chains"])] for each in (own, uniform))
        self._own, self._uniform = (_judged(each, burn_in, nodes) for each in (own, uniform))
        self.magnetisations = np.array([chain["magnetisation"] for chain in self.chains])
        self._baseline = np.array([chain["magnetisation"] for chain in baseline])
        self._gains = self.magnetisations - self._baseline
        # The uniform control gains exactly nothing over itself.
        hidden = max(self._own.hidden_error, self._uniform.hidden_error)
        self._hidden_error = hidden if self._gains.any() else 0.0

    def magnetisation(self) -> dict[str, Any]:
        columns = mean_and_error("magnetisation", self.magnetisations)
        return _widened(columns, "magnetisation", self._own.hidden_error)

    def block_magnetisations(self) -> dict[str, Any]:
        columns = mean_and_error("magnetisation", np.array([c["blocks"] for c in self.chains]))
        return _widened(columns, "magnetisation", self._own.hidden_block_errors)

    def markup(self) -> dict[str, Any]:
        return _widened(mean_and_error("markup", self._gains), "markup", self._hidden_error)

    def markup_ratio(self) -> dict[str, Any]:
        """This is 1 + markup / |uniform's M|, so that a larger gain always has a larger ratio."""
        baseline = _widened(mean_and_error("m", self._baseline), "m", self._uniform.hidden_error)
        if abs(baseline["m"]) <= _ERRORS_FROM_ZERO * baseline.get("m_se", 0):
            return {}
        size = self._baseline * np.sign(baseline["m"])
        columns = ratio_and_error("markup_ratio", size + self._gains, size)
        return _widened(columns, "markup_ratio", self._hidden_error / abs(baseline["m"]))

    def problem(self) -> str | None:
        """Return why the cell is not settled. A markup is no better than its baseline."""
        if self._own.problem:
            return f"chains {self._own.problem}"
        return self._uniform.problem and f"uniform chains {self._uniform.problem}"

    def settling(self) -> dict[str, Any]:
        verdict = True if len(self.chains) >= ENOUGH_CHAINS else None
        return {"drift": self._own.drift, "settled": False if self.problem() else verdict}
