"""Users' own functions, named as `file.py:function`. They travel to workers as source text."""

import importlib
import inspect
import re
import secrets
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from sweep.core import codec
from sweep.core.errors import UserError, describe_error, suggestion
from sweep.core.steps import Input
from sweep.user.dependencies import Dependency, Ledger, Observations, Trace, code_of
from sweep.user.user_modules import SourceFile, UserModules, sources_to_send


def names_a_function(name: str) -> bool:
    return bool(re.fullmatch(r".+\.py:\w+", name))


@dataclass(frozen=True, eq=False)
class UserFunction:
    name: str
    modules: UserModules  # The first of its sources defines the function.
    trace_name: str
    run: str  # Differs in each run, so that no worker keeps what an earlier run imported.

    def __call__(self, graph: Any, rng: Any, /, **keywords: Any) -> Any:
        with self.modules:
            module = importlib.__import__(next(iter(self.modules.sources)))
            return getattr(module, self.name)(graph, rng, **keywords)

    @property
    def observations(self) -> Observations:
        return self.modules.observer.observations

    def __reduce__(self) -> tuple[Any, ...]:
        sources = tuple(self.modules.sources.items())
        return _in_this_worker, (self.name, sources, self.trace_name, self.run)


@lru_cache(maxsize=16)
def _in_this_worker(
    name: str, sources: tuple[tuple[str, SourceFile], ...], trace_name: str, run: str
) -> UserFunction:
    """Cached, so that a worker imports the function once and not for each batch."""
    return UserFunction(name, _modules_of(dict(sources)), trace_name, run)


def _modules_of(sources: dict[str, SourceFile]) -> UserModules:
    importlib.invalidate_caches()
    return UserModules(sources, str(Path(next(iter(sources.values())).path).parent))


@dataclass(frozen=True)
class LoadedFunction:
    input: Input  # Steps that are given this receive a `UserFunction`.
    keywords: Mapping[str, inspect.Parameter]  # Its parameters after `graph` and `rng`.
    code_digest: str  # Without comments, docstrings or layout.
    trace: Trace
    change: Dependency | None  # Why its stored results cannot be used.


def _import(file: Path, name: str) -> tuple[UserModules, inspect.Signature]:
    try:
        modules = _modules_of(sources_to_send(file))
        with modules:
            module = importlib.__import__(next(iter(modules.sources)))
            defined = {key: each for key, each in vars(module).items() if callable(each)}
            if name in defined:
                return modules, inspect.signature(defined[name], eval_str=True)
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)]
        where = f" at line {frames[-1].lineno}" if frames else ""
        raise UserError(f"importing {file} failed{where}: {describe_error(error)}") from None
    raise UserError(f"{file} has no function {name!r}. {suggestion(name, defined)}")


def load_function(reference: str, folder: Path, ledger: Ledger) -> LoadedFunction:
    name_of_file, _, name = reference.rpartition(":")
    file = (folder / name_of_file).resolve()
    if not file.is_file():
        raise UserError(f"there is no file {file}. A path is relative to the config file.")
    modules, signature = _import(file, name)
    parameters = list(signature.parameters.values())
    if len(parameters) < 2 or parameters[1].kind > inspect.Parameter.POSITIONAL_OR_KEYWORD:
        raise UserError(f"{reference} should be defined as `def {name}(graph, rng, *, ...)`.")
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    keywords = {each.name: each for each in parameters[2:] if each.kind in named}

    code = sorted((module, code_of(source.text)) for module, source in modules.sources.items())
    code_digest = codec.digest(codec.encode(code)).hex()
    with modules, modules.observer.looking_away():  # With the import path that the function set.
        trace, change = ledger.trace_for(
            f"{reference} {code_digest}", str(file.parent), modules.observer.observations
        )
    function = UserFunction(name, modules, trace.name, secrets.token_hex(8))
    return LoadedFunction(Input(function, content=trace.name), keywords, code_digest, trace, change)
