"""The search for metastable states from many starts (Supplement 4), and what a level declares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sweep.task import Step
from sweep_tasks.choices import Choice
from sweep_tasks.ising.solvers.population import Field
from sweep_tasks.ising.system.system import Stream, System


class Search(NamedTuple):
    """What a level is asked to do."""

    system: System
    starts: int
    resolution: float

    @property
    def start_seed(self) -> list[int]:
        """The seed for `block_start`. All replicates and levels share their starts."""
        return self.system.seed(0, Stream.STARTS)


@dataclass(frozen=True, kw_only=True)
class Level(Choice):
    """A way to find the state that a start leads to.

    Attributes:
        plan: Takes a `Search`, and returns the step that makes the cell's rows.
        starts: The default of the parameter `starts`.
        simulates: Whether it runs chains. The phase diagram shades where those ended.
        preferred: Whether the answer describes this level's states, if a sweep has several levels.
    """

    plan: Callable[[Search], Step]
    starts: int
    simulates: bool = False
    preferred: bool = False


def block_start(number: int, blocks: int, seed: list[int]) -> Field:
    """Return the first magnetisation of each block, for the start with this number.

    Start 0 is all up and start 1 all down. The rest are uniform on [-1, 1] (Eqs. 47 and 48).
    """
    if number < 2:
        return Field(np.full(blocks, 1.0 if number == 0 else -1.0), by_node=False)
    return Field(np.random.default_rng([number, *seed]).uniform(-1, 1, blocks), by_node=False)
