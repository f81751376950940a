"""Users' own functions, named as `file.py:function`. They travel to workers as source text."""

import importlib
import inspect
import re
import secrets
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from sweep.core import codec
from sweep.core.errors import UserError, describe_error, suggestion
from sweep.core.steps import Input
from sweep.user import function_objects
from sweep.user.dependencies import Dependency, Ledger, Observations, Trace, code_of
from sweep.user.user_modules import SourceFile, UserModules, sources_to_send


def names_a_function(name: str) -> bool:
    """Return whether a task, method or strategy is a user's function and not a built-in one."""
    return bool(re.fullmatch(rf"(.+\.py:|{function_objects.PREFIX})\w+", name))


@dataclass(frozen=True, eq=False)
class UserFunction:
    """A user's function as a step receives it. Each call is observed."""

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
    """Return the function in a worker. It is cached, so it is imported once and not per batch."""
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


@contextmanager
def _explaining_import_errors(file: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        where = f" at line {frames[-1].lineno}" if frames else ""
        raise UserError(f"importing {file} failed{where}: {describe_error(error)}") from None


def _keywords(reference: str, modules: UserModules) -> dict[str, inspect.Parameter]:
    """Import the function, and return its parameters after `graph` and `rng`."""
    module_name, (file, _) = next(iter(modules.sources.items()))
    name = reference.rpartition(":")[2]
    with _explaining_import_errors(file), modules:
        module = importlib.__import__(module_name)
        defined = {key: each for key, each in vars(module).items() if callable(each)}
        signature = inspect.signature(defined[name], eval_str=True) if name in defined else None
    if signature is None:
        raise UserError(f"{file} has no function {name!r}. {suggestion(name, defined)}")
    parameters = list(signature.parameters.values())
    if len(parameters) < 2 or parameters[1].kind > inspect.Parameter.POSITIONAL_OR_KEYWORD:
        raise UserError(f"{reference} should be defined as `def {name}(graph, rng, *, ...)`.")
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return {each.name: each for each in parameters[2:] if each.kind in named}


def load_function(
    reference: str, folder: Path, ledger: Ledger, given: Callable[..., Any] | None = None
) -> LoadedFunction:
    """Load the function that a config names, and find the trace of what it reads.

    Args:
        reference: `file.py:function`, with the file relative to `folder`, or the name that the
            function object `given` goes by.
    """
    name_of_file, _, name = reference.rpartition(":")
    file, code_digest = (folder / name_of_file).resolve(), None
    if given:
        sources, code_digest = function_objects.wrap(given, name)
    elif file.is_file():
        with _explaining_import_errors(str(file)):
            sources = sources_to_send(file)
    else:
        raise UserError(f"there is no file {file}. A path is relative to the config file.")
    modules = _modules_of(sources)
    keywords = _keywords(reference, modules)
    if not code_digest:  # Only now, because importing may have found further modules.
        code = sorted((module, code_of(source.text)) for module, source in sources.items())
        code_digest = codec.digest(codec.encode(code)).hex()

    with modules, modules.observer.looking_away():  # With the import path that the function set.
        trace, change = ledger.trace_for(
            f"{reference} {code_digest}", str(file.parent), modules.observer.observations
        )
    function = UserFunction(name, modules, trace.name, secrets.token_hex(8))
    return LoadedFunction(Input(function, content=trace.name), keywords, code_digest, trace, change)
