"""The parameters that say how a search estimates spread."""

from typing import Annotated, Literal

from pydantic import Field

from sweep.task import Integer, Network, SettingError, Settings, blaming, check_memory
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.models.registry import MODELS

Count = Annotated[Integer, Field(ge=1, le=1_000_000)]
_FRESH_SIMULATIONS = 100
_MANY_FIXED, _FEW_FIXED, _SMALL_GRAPH = 256, 64, 1000


class SampleParameters(Settings):
    samples: Count | None = Field(
        None,
        description="For the methods that estimate spread: the cascades per node in their sample "
        "or, with fresh fitness, per candidate. Default: as many as the problem needs, but "
        f"{_FRESH_SIMULATIONS} if fresh. For island-search, and celf under threshold, the cascades "
        f"that all candidates share: by default {_MANY_FIXED}, but {_FEW_FIXED} above "
        f"{_SMALL_GRAPH:,} nodes.",
    )


class FitnessParameters(SampleParameters):
    fitness: Literal["sampled", "fresh"] | None = Field(
        None,
        description="For nsga2 and celf: how candidates are rated. sampled: on cascades that are "
        "sampled once. fresh: on new simulations for each, as in the paper, which is far slower. "
        "Default: sampled, if the model can be sampled.",
    )


def resolve_fitness(given: CellParameters, network: Network) -> dict[str, object]:
    """Return `fitness` and `samples`. A model that cannot be sampled gets fresh simulations."""
    can_be_sampled = MODELS[given.model].reverse_sets is not None
    if given.fitness == "sampled" and not can_be_sampled:
        raise SettingError(
            "fitness",
            f"the model {given.model!r} has no reverse-reachable sets, so its cascades cannot be "
            'sampled. Use "fresh".',
        )
    if given.fitness == "fresh" or not can_be_sampled:
        return {"fitness": "fresh", "samples": given.samples or _FRESH_SIMULATIONS}
    return {"fitness": "sampled"}


def fixed_samples(given: CellParameters, network: Network) -> int | None:
    """Return `samples` for a `FixedFitness`, or None if all cascades from a seed set are alike."""
    if not MODELS[given.model].is_random(given) and given.attendance is None:
        return None
    return given.samples or (_MANY_FIXED if len(network.ids) <= _SMALL_GRAPH else _FEW_FIXED)


def check_fits_in_memory(parameter: str, needed_bytes: float, network: Network) -> None:
    """Raise SettingError, blaming this parameter, if one worker cannot hold so many bytes."""
    with blaming(parameter):
        check_memory(needed_bytes, f"graph {network.name!r}", "Lower it, or the number of seeds.")
