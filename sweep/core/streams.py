"""The engine's own streams of random numbers. Each is independent of all others."""

from enum import IntEnum

import numpy as np


class EngineStream(IntEnum):
    SAMPLED_DESIGN = 1
    USER_TASK = 2
    DRAW_OF_ENSEMBLE = 3


def seed_sequence(
    random_seed: int, stream: EngineStream, number: int = 0
) -> np.random.SeedSequence:
    """NumPy pads a list of seeds with zeros, so [0, 0] repeats 0. A spawn key is kept apart."""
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
