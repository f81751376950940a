"""Where the cascade tasks get their random numbers."""

from collections.abc import Sequence

import numpy as np

from sweep.task import RandomStream


class Stream(RandomStream):
    """The streams of `cascade.front`. No front is scored on cascades that its search has seen."""

    SCORING = 1
    DOWNSCALING = 2
    SAMPLING = 3
    EVOLVING = 4
    REFINING = 5
    ADVISING = 6
    HEDGING = 7

    def seed(self, random_seed: int, replicate: int, *numbers: int) -> list[int]:
        """Return this stream's seed. The first of `numbers` is the island, 0 by default."""
        return super().seed(random_seed, replicate, *(numbers or [0]))


def generator(seed: int | Sequence[int]) -> np.random.Generator:
    """Return the generator that a step draws from."""
    return np.random.Generator(np.random.SFC64(seed))
