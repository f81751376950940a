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
from sweep.core.function_names import name_of
from sweep.core.limits import MAX_NODES
from sweep.core.settings import Integer, Number, Settings, validate
from sweep.networks.network import Network

Seed = Annotated[Integer, Field(ge=0, lt=2**63)]


# The keys of a graph that change how its file is parsed. A parsed file is cached under them all.
PARSING_KEYS = (
    "directed",
    "header",
    "encoding",
    "sheet",
    "missing",
    "layout",
    "columns",
    "weight",
    "tie",
    "repeats",
    "split",
    "relation",
)


def _as_list(value: object) -> object:
    """Let one text or one table stand for a list of one."""
    return [value] if isinstance(value, str | dict) else value


def _as_texts(value: object) -> object:
    """Let whole numbers stand for their text, as the names of columns or as codes in cells."""
    values = [value] if type(value) is int else _as_list(value)
    if not isinstance(values, list):
        return values
    return [str(each) if type(each) is int else each for each in values]


def _check_column(value: object) -> object:
    if (isinstance(value, str) and value) or (type(value) is int and value >= 1):
        return value
    raise ValueError(f"should be a column's name, or its position from 1, not {value!r}.")


Column = Annotated[str | int, BeforeValidator(_check_column)]
Texts = Annotated[list[str], BeforeValidator(_as_texts)]


class FileSpec(Settings):
    """Where a file is, and how to read a table from it."""

    path: str | None = None
    url: str | None = None
    sha256: str | None = None
    save_as: str | None = None
    data: Any = Field(None, exclude=True)  # From Python: the object itself.
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: Texts | None = None

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f'{name!r} is not known. Try "cp1252" or "utf-16".') from None
        return name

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
    """A table with a row per node or, for a summary, a row per block."""

    id: Column | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_source("path", "url")
        return self


def _as_table(value: object) -> object:
    """Let a path or an object stand for a table with that one key."""
    if isinstance(value, str | os.PathLike):
        return {"path": os.fspath(value)}
    is_plain = value is None or isinstance(value, dict | list | int | float | Settings)
    return value if is_plain else {"data": value}


class Binned(Settings):
    """Blocks made by cutting a numeric column into ranges."""

    column: str
    bins: int | list[int | float]  # A number of bins of equal size, or the cuts between bins.

    @field_validator("bins", mode="before")
    @classmethod
    def _check(cls, bins: object) -> object:
        if type(bins) is int and 2 <= bins <= 10_000:
            return bins
        cuts = bins if isinstance(bins, list) else []
        are_numbers = all(type(cut) in (int, float) for cut in cuts)
        if cuts and are_numbers and all(a < b for a, b in pairwise([-math.inf, *cuts, math.inf])):
            return cuts
        raise ValueError(f"should be rising cuts such as [18, 65], or a count, not {bins!r}.")


class Between(Settings):
    """A filter on a numeric column. Both bounds are included."""

    min: Number = -math.inf
    max: Number = math.inf


def _as_filter(rule: object) -> Between | list[object]:
    if isinstance(rule, dict):
        return validate(Between, rule)
    return rule if isinstance(rule, list) else [rule]


Filter = Annotated[Any, BeforeValidator(_as_filter)]  # On one column: `Between`, or its values.


def _as_summary(given: object) -> NodeTableSpec | SummarySpec:
    """Return the spec of a summary's file, or the summary itself if the config spells it out."""
    given = _as_table(given)
    if not isinstance(given, dict):
        raise ValueError(f"should be a path or a table, not {given!r}.")
    is_file = given.keys() & {"path", "url", "data"}
    return validate(NodeTableSpec, given) if is_file else validate(SummarySpec, given)


class GraphSpec(FileSpec):
    """One [graphs.NAME] table. docs/networks.md describes its keys."""

    sbm: SbmSpec | None = None
    summary: Annotated[Any, BeforeValidator(_as_summary)] = None
    stand_in_nodes: Annotated[Integer, Field(ge=2, le=MAX_NODES)] | None = None
    directed: bool | None = None
    layout: Literal["edges", "matrix", "lists"] | None = None
    columns: Annotated[list[Column], Field(min_length=2)] | None = None
    weight: Column | None = None
    tie: str | int | Literal[False] | None = None  # False says that every row is a tie.
    repeats: Literal["drop", "count"] | None = None
    split: Column | None = None
    relation: Texts | None = None
    nodes: Annotated[NodeTableSpec | None, BeforeValidator(_as_table)] = None
    drop_missing: Texts = Field(default_factory=list)
    keep: dict[str, Filter] = Field(default_factory=dict)
    largest_component: bool = False
    blocks: Any = None  # "leiden", or a list of column names and `Binned`.

    @field_validator("tie", mode="before")
    @classmethod
    def _check_tie(cls, value: object) -> object:
        return value if value is False or value is None else _check_column(value)

    @field_validator("sheet", mode="before")
    @classmethod
    def _number_as_name(cls, value: object) -> object:
        return str(value) if type(value) is int else value

    @field_validator("blocks", mode="before")
    @classmethod
    def _check_blocks(cls, value: object) -> str | list[str | Binned]:
        if value == "leiden":
            return "leiden"
        rules = _as_texts(value) if isinstance(value, list) else _as_list(value)
        if not (isinstance(rules, list) and rules and {*map(type, rules)} <= {str, dict}):
            raise ValueError(f'should be a list of node columns, or "leiden", not {value!r}.')
        return [rule if isinstance(rule, str) else validate(Binned, rule) for rule in rules]

    def refuse_all_but(self, *keys: str) -> None:
        """Refuse any other key that is set, as not applying to a summary."""
        for key in self.model_fields_set - set(keys):
            raise SettingError(key, "does not apply to a summary. Remove it.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_source("path", "url", "sbm", "summary")
        if self.summary is not None:
            self.refuse_all_but("summary", "stand_in_nodes", "data")
        elif self.stand_in_nodes:
            raise SettingError("stand_in_nodes", "applies only to a summary. Remove it.")
        for key in PARSING_KEYS:
            if isinstance(self.data, Network) and getattr(self, key) is not None:
                raise SettingError(key, "this graph is read already. Give it to `read_graph`.")
        if self.sbm and self.directed:
            raise SettingError("directed", "a generated graph is undirected. Remove this key.")
        self._check_layout()
        return self

    def _check_layout(self) -> None:
        """Refuse keys that contradict each other, or that the layout has no use for."""
        if self.repeats == "count" and self.weight is not None:
            raise SettingError("repeats", "makes the counts the weights. Remove it, or `weight`.")
        if self.columns and len(self.columns) > 2 and self.layout != "lists":
            raise SettingError(
                "columns",
                "should be the two columns of ids. For a node and its neighbours, add "
                '`layout = "lists"`.',
            )
        for key in ("tie", "split"):
            if getattr(self, key) and (self.sbm or self.layout in ("matrix", "lists")):
                raise SettingError(key, "applies only to a list of edges. Remove it.")
        if self.columns and self.layout == "matrix":
            raise SettingError("columns", "does not apply to a matrix. Remove it.")


class Sample(Settings):
    """The [sample] table: points drawn from ranges of parameters."""

    count: Annotated[Integer, Field(ge=1)]
    design: Literal["sobol", "random"] = "sobol"
    ranges: Annotated[dict[str, Any], Field(min_length=1)]


class Uncertain(Settings):
    """The [uncertain] table. Its own keys are written as those of [grid] are."""

    grid: dict[str, Any]
    zip: Annotated[list[dict[str, Any]], BeforeValidator(_as_list)] = Field(default_factory=list)
    sample: Sample | None = None

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> "Uncertain":
        inner = {key: table[key] for key in ("zip", "sample") if key in table}
        own = {key: value for key, value in table.items() if key not in inner}
        return validate(cls, {"grid": own, **inner})


class CellLimits(Settings):
    """The time and memory past which a cell fails."""

    seconds: Annotated[Number, Field(gt=0, le=1e8)] | None = None
    memory_gb: Annotated[Number, Field(gt=0, le=1e6)] | None = None


def _with_hedge_as_parameter(config: dict[str, Any]) -> dict[str, Any]:
    """Return the config with a `hedge` at its top, or under [uncertain], moved to [params]."""
    config = {key: dict(each) if type(each) is dict else each for key, each in config.items()}
    for table in (config, config.get("uncertain")):
        if isinstance(table, dict) and isinstance(table.get("hedge"), str):
            params, hedge = config.setdefault("params", {}), table.pop("hedge")
            if isinstance(params, dict) and params.setdefault("hedge", hedge) != hedge:
                raise SettingError("hedge", "is given twice. Keep one.")
    return config


class Config(Settings):
    """A whole config, checked."""

    task: str
    random_seed: Seed = 0
    replicates: Annotated[Integer, Field(ge=1)] = 1
    graphs: dict[str, Annotated[GraphSpec, BeforeValidator(_as_table)]]
    params: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Any] = Field(default_factory=dict)
    zip: Annotated[list[dict[str, Any]], BeforeValidator(_as_list)] = Field(default_factory=list)
    sample: Sample | None = None
    uncertain: dict[str, Any] = Field(default_factory=dict)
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
        for name, table in tables.items():
            if isinstance(table, dict) and "missing_ties" in table:
                problem = "is a parameter. Move it under [params], [grid] or [uncertain]."
                raise SettingError(f"{name}.missing_ties", problem)
        tables |= {name: given.get(name) for name in ("params", "grid", "uncertain")}
        for name, table in tables.items():
            for key in ("task", "random_seed", "replicates"):
                if isinstance(table, dict) and key in table:
                    raise SettingError(f"{name}.{key}", "move it above the first [table].")
        return _with_hedge_as_parameter(given)


class ConfigSource(NamedTuple):
    """A config before it is checked."""

    name: str  # For messages.
    folder: Path  # What its paths are relative to.
    default_out: Path
    content: dict[str, Any]
    file: Path | None = None  # None for a dict.
    assignments: tuple[str, ...] = ()  # From `--set`. They are in `content` already.


def _as_toml_values(value: Any) -> Any:
    """Return the value with its sequences, paths and NumPy numbers as a TOML file has them."""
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
    """Return the unchecked config in a TOML file or a dict."""
    if not isinstance(source, Path):
        task = source.get("task")
        name = re.sub(r"\W+", "-", name_of(task) if callable(task) else str(task))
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
    """Return the checked config in a TOML file."""
    return validate(Config, config_from(path).content)
