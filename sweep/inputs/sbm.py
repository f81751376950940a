"""Drawing a stochastic block model."""

import numpy as np
import pyarrow as pa

from sweep.config.sbm_spec import SbmSpec, possible_partners
from sweep.inputs.raw import RawGraph, numbered_ids


def generate(spec: SbmSpec, default_seed: int, draw: int = 0) -> RawGraph:
    """Return one draw, in time linear in its edges. Nodes and blocks are numbered from 0."""
    seed = default_seed if spec.seed is None else spec.seed
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[draw] if draw else []))
    sizes = np.array(spec.sizes)
    offsets = np.cumsum(sizes) - sizes
    probabilities = np.array(spec.coupling) / np.maximum(possible_partners(spec.sizes), 1)
    pairs = [np.empty((2, 0), np.int64)]
    for x, y in np.argwhere(np.triu(probabilities) > 0):
        slots = sizes[x] * sizes[y]
        chosen = rng.choice(slots, rng.binomial(slots, probabilities[x, y]), replace=False)
        ends = np.stack(np.divmod(chosen, sizes[y])) + offsets[[x, y], None]
        pairs.append(ends[:, ends[0] < ends[1]])  # Within a block each pair has two slots.
    sources, targets = np.concatenate(pairs, axis=1)
    ids = numbered_ids(0, sizes.sum())
    blocks = pa.array(np.repeat(np.arange(len(sizes)), sizes)).cast(pa.string())
    return RawGraph(ids, sources, targets, directed=False, attributes={"block": blocks})
