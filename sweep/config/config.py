"""What a config file may say."""

import math
import os
import re
import tomllib
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from sweep.config.sbm_spec import SbmSpec
from sweep.config.summary_spec import SummarySpec
from sweep.core.errors import SettingError, UserError
from sweep.core.limits import MAX_NODES
from sweep.core.settings import Integer, Number, Settings, validate
from sweep.networks.network import Network

Seed = Annotated[Integer, Field(ge=0, lt=2**63)]


class FileSpec(Settings):
    path: str | None = None
    url: str | None = None
    sha256: str | None = None
    save_as: str | None = None
    data: Any = Field(None, exclude=True)  # From Python: the object itself.

    @field_validator("sha256")
    @classmethod
    def _check_hash(cls, value: str) -> str:
        if len(value) != 64 or set(value.lower()) - set("0123456789abcdef"):
            raise ValueError("should be the 64 hexadecimal digits that `sha256sum FILE` prints.")
        return value.lower()

    def _check_source(self, *choices: str) -> None:
        if sum(getattr(self, choice) is not None for choice in (*choices, "data")) != 1:
            raise ValueError(f"give exactly one of {', '.join(choices)}.")
        if self.url is not None and self.sha256 is None:
            raise SettingError("sha256", "missing. A url needs the file's `sha256sum`.")


class NodeTableSpec(FileSpec):
    id: str | None = None
    sheet: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_source("path", "url")
        return self


def _as_table(value: object) -> object:
    """A path or an object stands for a table with that one key."""
    if isinstance(value, str | os.PathLike):
        return {"path": os.fspath(value)}
    is_plain = value is None or isinstance(value, dict | list | int | float | Settings)
    return value if is_plain else {"data": value}


class Binned(Settings):
    column: str
    bins: Any  # Cuts, or a number of bins of equal size.

    @field_validator("bins")
    @classmethod
    def _check(cls, bins: Any) -> Any:
        is_count = type(bins) is int and 2 <= bins <= 10_000
        is_list = isinstance(bins, list) and bins and {*map(type, bins)} <= {int, float}
        if is_count or (is_list and all(a < b for a, b in pairwise([*bins, math.inf]))):
            return bins
        raise ValueError(f"should be rising cuts such as [18, 65], or a count, not {bins!r}.")


class Between(Settings):
    min: Number = -math.inf
    max: Number = math.inf


def _as_filter(rule: Any) -> Any:
    if isinstance(rule, dict):
        return validate(Between, rule)
    return rule if isinstance(rule, list) else [rule]


def _as_block_column(rule: Any) -> Any:
    return rule if isinstance(rule, str) else validate(Binned, rule)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _as_summary(given: Any) -> Any:
    given = _as_table(given)
    if not isinstance(given, dict):
        raise ValueError(f"should be a path or a table, not {given!r}.")
    is_file = given.keys() & {"path", "url", "data"}
    return validate(NodeTableSpec, given) if is_file else validate(SummarySpec, given)


class GraphSpec(FileSpec):
    sbm: SbmSpec | None = None
    summary: Annotated[Any, BeforeValidator(_as_summary)] = None
    stand_in_nodes: Annotated[Integer, Field(ge=2, le=MAX_NODES)] | None = None
    directed: bool | None = None
    header: bool | None = None
    columns: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    weight: str | int | None = None
    nodes: Annotated[NodeTableSpec | None, BeforeValidator(_as_table)] = None
    drop_missing: Annotated[list[str], BeforeValidator(_as_list)] = Field(default_factory=list)
    keep: dict[str, Annotated[Any, BeforeValidator(_as_filter)]] = Field(default_factory=dict)
    largest_component: bool = False
    blocks: Any = None  # "leiden", or a list of column names and `Binned`.

    @field_validator("weight", mode="before")
    @classmethod
    def _check_weight(cls, value: Any) -> Any:
        if not (isinstance(value, str) or (type(value) is int and value >= 1)):
            raise ValueError(f"should be a column's name, or its position from 1, not {value!r}.")
        return value

    @field_validator("blocks", mode="before")
    @classmethod
    def _check_blocks(cls, value: Any) -> Any:
        rules = _as_list(value)
        if not (isinstance(rules, list) and rules and {*map(type, rules)} <= {str, dict}):
            raise ValueError(f'should be a list of node columns, or "leiden", not {value!r}.')
        return value if value == "leiden" else [*map(_as_block_column, rules)]

    def refuse_all_but(self, *keys: str) -> None:
        for key in self.model_fields_set - set(keys):
            raise SettingError(key, "does not apply to a summary. Remove it.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_source("path", "url", "sbm", "summary")
        if self.summary is not None:
            self.refuse_all_but("summary", "stand_in_nodes", "data")
        elif self.stand_in_nodes:
            raise SettingError("stand_in_nodes", "applies only to a summary. Remove it.")
        for key in ("directed", "header", "columns", "weight"):
            if isinstance(self.data, Network) and getattr(self, key) is not None:
                raise SettingError(key, "this graph is read already. Give it to `read_graph`.")
        if self.sbm and self.directed:
            raise SettingError("directed", "a generated graph is undirected. Remove this key.")
        return self


class Sample(Settings):
    count: Annotated[Integer, Field(ge=1)]
    design: Literal["sobol", "random"] = "sobol"
    ranges: Annotated[dict[str, Any], Field(min_length=1)]


class CellLimits(Settings):
    seconds: Annotated[Number, Field(gt=0, le=1e8)] | None = None
    memory_gb: Annotated[Number, Field(gt=0, le=1e6)] | None = None


class Config(Settings):
    task: str
    random_seed: Seed = 0
    replicates: Annotated[Integer, Field(ge=1)] = 1
    graphs: dict[str, Annotated[GraphSpec, BeforeValidator(_as_table)]]
    params: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Any] = Field(default_factory=dict)
    zip: Annotated[list[dict[str, Any]], BeforeValidator(_as_list)] = Field(default_factory=list)
    sample: Sample | None = None
    cell_limits: CellLimits = Field(default_factory=CellLimits)

    @model_validator(mode="before")
    @classmethod
    def _check_layout(cls, given: dict[str, Any]) -> dict[str, Any]:
        graphs = given.get("graphs")
        if not (isinstance(graphs, dict) and graphs) or any(
            isinstance(graphs.get(key), str) for key in ("path", "url", "summary")
        ):
            if "graph" in given:
                raise SettingError("graph", "unknown key. Did you mean 'graphs'?")
            raise SettingError("graphs", "name each graph in a table such as [graphs.friends].")
        tables = {f"graphs.{name}": table for name, table in graphs.items()}
        tables |= {name: given.get(name) for name in ("params", "grid")}
        for name, table in tables.items():
            for key in ("task", "random_seed", "replicates"):
                if isinstance(table, dict) and key in table:
                    raise SettingError(f"{name}.{key}", "move it above the first [table].")
        return given


class ConfigSource(NamedTuple):
    """A config before it is checked."""

    name: str  # For messages.
    folder: Path  # What its paths are relative to.
    default_out: Path
    content: dict[str, Any]
    file: Path | None = None  # None for a dict.
    assignments: tuple[str, ...] = ()  # From `--set`. They are in `content` already.


def _as_toml_values(value: Any) -> Any:
    """Python's own sequences and NumPy's numbers, as a file would have them."""
    if type(value) is dict:
        return {str(key): _as_toml_values(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        # By way of text, or a 32-bit 0.3 would become 0.30000001192092896.
        is_short = value.dtype in (np.float16, np.float32)
        return (value.astype(str).astype(float) if is_short else value).tolist()
    if isinstance(value, list | tuple | range):
        return [*map(_as_toml_values, value)]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def config_from(source: Path | Mapping[str, Any]) -> ConfigSource:
    if not isinstance(source, Path):
        name = re.sub(r"\W+", "-", str(source.get("task")))
        return ConfigSource("config", Path(), Path("results", name), _as_toml_values(dict(source)))
    try:
        content = tomllib.loads(source.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"{source}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UserError(f"{source}: not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{source}: not valid TOML: {error}.") from None
    return ConfigSource(str(source), source.parent, Path("results", source.stem), content, source)


def read_config(path: Path) -> Config:
    return validate(Config, config_from(path).content)
