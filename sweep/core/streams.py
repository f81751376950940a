"""Streams of random numbers. Each is independent of all others."""

from enum import IntEnum

import numpy as np


class RandomStream(IntEnum):
    """Identifies an independent stream of random numbers. A task lists its own in a subclass.

    What is chosen on one stream can be scored on another, which it has never seen.
    """

    def seed(self, random_seed: int, replicate: int, *numbers: int) -> list[int]:
        """Return the seed of this stream in one replicate, as an argument for a step.

        It is the same in every cell, so cells can be compared replicate by replicate. Further
        `numbers`, such as that of an island, divide the stream into independent ones.
        """
        return [replicate, int(self), *numbers, random_seed]


class EngineStream(IntEnum):
    """The streams that the engine itself draws from."""

    SAMPLED_DESIGN = 1
    USER_TASK = 2
    DRAW_OF_ENSEMBLE = 3
    MISSING_TIES = 4


def seed_sequence(
    random_seed: int, stream: EngineStream, number: int = 0
) -> np.random.SeedSequence:
    """Return the seed of one of the engine's streams. `number` divides it into independent ones.

    NumPy pads a list of seeds with zeros, so [0, 0] would repeat 0. A spawn key is kept apart.
    """
    return np.random.SeedSequence(random_seed, spawn_key=(stream, number))


def seed_of_draw(random_seed: int, draw: int) -> int:
    """Return the seed of the cells on one draw of a generated graph.

    Draws that shared their chains or cascades would agree more than independent ones do, and the
    error of their mean would be too small.
    """
    if not draw:
        return random_seed
    sequence = seed_sequence(random_seed, EngineStream.DRAW_OF_ENSEMBLE, draw)
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1
