"""What a config file may say."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from sweep.errors import SettingError, UserError
from sweep.inputs.sbm import SbmSpec
from sweep.settings import Integer, Settings, validate

Seed = Annotated[Integer, Field(ge=0, lt=2**63)]


class FileSpec(Settings):
    path: str | None = None
    url: str | None = None
    sha256: str | None = None
    save_as: str | None = None

    @field_validator("sha256")
    @classmethod
    def _check_hash(cls, value: str) -> str:
        if len(value) != 64 or set(value.lower()) - set("0123456789abcdef"):
            raise ValueError("should be the 64 hexadecimal digits that `sha256sum FILE` prints.")
        return value.lower()

    def _check_source(self, *choices: str) -> None:
        if sum(getattr(self, choice) is not None for choice in choices) != 1:
            raise ValueError(f"give exactly one of {', '.join(choices)}.")
        if self.url is not None and self.sha256 is None:
            raise SettingError("sha256", "missing. A url needs the file's `sha256sum`.")


class NodeTableSpec(FileSpec):
    id: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_source("path", "url")
        return self


def _as_file(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


class GraphSpec(FileSpec):
    sbm: SbmSpec | None = None
    directed: bool | None = None
    header: bool | None = None
    columns: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    weight: str | int | None = None
    nodes: Annotated[NodeTableSpec | None, BeforeValidator(_as_file)] = None
    blocks: list[str] | Literal["leiden"] | None = None

    @field_validator("weight", mode="before")
    @classmethod
    def _check_weight(cls, value: Any) -> Any:
        if not (isinstance(value, str) or (type(value) is int and value >= 1)):
            raise ValueError(f"should be a column's name, or its position from 1, not {value!r}.")
        return value

    @field_validator("blocks", mode="before")
    @classmethod
    def _check_blocks(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        if not (isinstance(names, list) and names and all(isinstance(n, str) for n in names)):
            raise ValueError(f'should be a list of node columns, or "leiden", not {value!r}.')
        return value if value == "leiden" else names

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_source("path", "url", "sbm")
        if self.sbm and self.directed:
            raise SettingError("directed", "a generated graph is undirected. Remove this key.")
        return self


class Config(Settings):
    task: str
    random_seed: Seed = 0
    replicates: Annotated[Integer, Field(ge=1)] = 1
    graphs: dict[str, GraphSpec]
    params: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _check_layout(cls, given: dict[str, Any]) -> dict[str, Any]:
        graphs = given.get("graphs")
        if not (
            graphs and isinstance(graphs, dict) and isinstance(next(iter(graphs.values())), dict)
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


def read_config(path: Path) -> Config:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: not valid TOML: {error}.") from None
    return validate(Config, given)
