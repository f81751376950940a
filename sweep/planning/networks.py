"""The networks of a config, each in every variant that the graph's own parameters ask for."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sweep.config.config import Config
from sweep.config.graph_axes import MISSING_TIES, of_generator
from sweep.core.errors import UserError, blaming
from sweep.core.limits import check_graph_size
from sweep.core.streams import EngineStream, seed_sequence
from sweep.inputs.load import ParsedFiles, load_networks
from sweep.networks.network import Network
from sweep.task import lazily

# Communities and block models belong to the science, which the engine loads only when it must.
_with_missing_ties = lazily("sweep_tasks.graphs.missing_ties:with_missing_ties")

Variant = Mapping[str, Any]


class Networks:
    """Makes each variant once, so that equal variants are one object."""

    def __init__(self, config: Config, folder: Path, parsed: ParsedFiles) -> None:
        self._config, self._folder, self._parsed = config, folder, parsed
        self._made: dict[tuple[Any, ...], list[Network]] = {}
        self._origins: dict[
            Network, tuple[str, int]
        ] = {}  # The entry, and the place in its family.

    def of_entry(self, name: str, variant: Variant, guess: int = 0) -> list[Network]:
        """Return the networks of [graphs.NAME]. Each `guess` draws other missing ties."""
        spec, share = self._config.graphs[name], variant.get(MISSING_TIES)
        own = of_generator(variant) if spec.sbm else {}
        key = name, tuple(sorted(own.items())), share, guess if share else 0
        if key not in self._made:
            if share is None:
                seed = self._config.random_seed
                made = load_networks(name, spec, self._folder, seed, self._parsed, own)
            else:
                made = [self._completed(each, share, guess) for each in self.of_entry(name, own)]
            self._made[key] = made
            self._origins |= {network: (name, place) for place, network in enumerate(made)}
        return self._made[key]

    def changed(self, network: Network, changes: Variant, guess: int = 0) -> Network:
        """Return the variant of this network that has these further parameters."""
        name, place = self._origins[network]
        return self.of_entry(name, {**network.variant, **changes}, guess)[place]

    def _completed(self, recorded: Network, share: float, guess: int) -> Network:
        """Return the network with a guess at its missing ties."""
        edges, notes = recorded.edges, recorded.notes
        if share:
            with blaming(MISSING_TIES):
                if recorded.summary:
                    raise UserError(f"{recorded.name!r} is a summary, which has no ties to add to.")
                check_graph_size(edges.nodes, len(edges.codes) / (1 - share))
                seed = seed_sequence(self._config.random_seed, EngineStream.MISSING_TIES, guess)
                edges = _with_missing_ties(edges, share, np.random.default_rng(seed))
            notes = [*notes, f"{len(edges.codes) - len(recorded.edges.codes):,} missing ties drawn"]
        variant = {**recorded.variant, MISSING_TIES: share}
        return replace(recorded, edges=edges, notes=notes, variant=variant, as_recorded=recorded)
