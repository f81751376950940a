"""Parameters that change a graph.

Any graph takes `missing_ties`. A generated one takes `sbm_draw`, and `sbm_coupling_X_Y` for an
entry of its couplings.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field, create_model

from sweep.config.config import GraphSpec
from sweep.config.sbm_spec import SbmSpec
from sweep.core.errors import SettingError, blaming
from sweep.core.limits import check_memory
from sweep.core.settings import Integer, Number, Settings, validate

DRAW, MISSING_TIES = "sbm_draw", "missing_ties"
_TYPES = {
    DRAW: Annotated[Integer, Field(ge=0)],
    MISSING_TIES: Annotated[Number, Field(ge=0, lt=1)],
}
_NAME = re.compile(rf"{DRAW}|{MISSING_TIES}|sbm_coupling_(\d+)_(\d+)")


_HELD_BYTES_PER_NODE, _HELD_BYTES_PER_EDGE = 30, 8


def is_graph_parameter(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def graph_columns(names: Iterable[str]) -> list[str]:
    """Return those of a table's columns that together say which graph a row is about."""
    return [name for name in names if name == "graph" or is_graph_parameter(name)]


def graph_parameters(names: list[str]) -> type[Settings]:
    """Return a settings class that checks the parameters of these names."""
    fields: dict[str, Any] = {
        name: _TYPES.get(name, Annotated[Number, Field(ge=0)]) for name in names
    }
    return create_model("GraphParameters", __base__=Settings, **fields)


def of_generator(variant: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a graph's parameters that only a generated graph takes."""
    return {name: value for name, value in variant.items() if name != MISSING_TIES}


def varied(spec: GraphSpec, values: Mapping[str, Any]) -> GraphSpec:
    """Return a generated graph's spec with these entries of its coupling matrix changed.

    Two blocks share their edges, so an entry off the diagonal sets its mirror image too.
    """
    assert spec.sbm is not None
    sizes, coupling = spec.sbm.sizes, [[*row] for row in spec.sbm.coupling]
    for name, value in values.items():
        if name != DRAW:
            x, y = map(int, name.split("_")[-2:])
            if max(x, y) >= len(sizes):
                raise SettingError(name, f"the blocks are numbered from 0 to {len(sizes) - 1}.")
            if x != y and f"sbm_coupling_{y}_{x}" in values:
                raise SettingError(name, f"sets sbm_coupling_{y}_{x} too. Keep one.")
            coupling[x][y], coupling[y][x] = value, value * (sizes[x] / sizes[y])
            try:
                sbm = validate(SbmSpec, dict(spec.sbm) | {"coupling": coupling})
            except SettingError as error:
                raise SettingError(name, f"{value:g} is too large: {error}") from None
            spec = spec.model_copy(update={"sbm": sbm})
    return spec


def check_memory_of_draws(
    graphs: Mapping[str, GraphSpec], variants: Sequence[Mapping[str, Any]]
) -> None:
    """The driver holds every variant of each generated graph, so refuse more than would fit."""
    if not (distinct := {tuple(of_generator(variant).items()) for variant in variants} - {()}):
        return
    generated = [
        varied(spec, dict(variant)).sbm
        for spec in graphs.values()
        for variant in distinct
        if spec.sbm
    ]
    needed = sum(
        _HELD_BYTES_PER_NODE * sum(sbm.sizes) + _HELD_BYTES_PER_EDGE * sbm.expected_edges
        for sbm in generated
        if sbm
    )
    with blaming(next(iter(of_generator(variants[0])))):
        what = f"holding {len(generated):,} generated graphs"
        check_memory(needed, what, "Use fewer or smaller ones, or split them between runs.")
