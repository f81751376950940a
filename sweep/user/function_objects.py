"""Functions that are given as objects, as a notebook defines them, and not as `file.py:function`.

Such a function is copied with all that it refers to, and wrapped in a module of one line. From
there on it is treated as a function in a file is.
"""

import base64
import dis
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from sweep.core.errors import UserError, describe_error
from sweep.core.function_names import name_of
from sweep.user.user_modules import SourceFile, is_users_own

PREFIX = "python:"
_MODULE = "_sweep_function_object"
# What Python itself puts in a class or a module. None of it changes what the code computes.
_BOOKKEEPING = {
    *("__builtins__", "__cached__", "__dict__", "__doc__", "__file__", "__firstlineno__"),
    *("__loader__", "__path__", "__slotnames__", "__spec__", "__weakref__", "_abc_impl"),
}


def name_functions(content: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a config with a name in place of each function object, and the objects by name."""
    objects: dict[str, Any] = {}

    def named(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: named(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(named, value)]
        if not callable(value):
            return value
        name = first_name = PREFIX + name_of(value)
        for number in range(2, len(objects) + 3):  # Two lambdas, say, have the same name.
            if objects.setdefault(name, value) is value:
                break
            name = f"{first_name}_{number}"
        return name

    keys = [key for key in ("task", "params", "grid", "zip") if key in content]
    return content | {key: named(content[key]) for key in keys}, objects


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)


def _instructions(code: CodeType) -> list[Any]:
    """Return what the code does, without its docstring, line numbers and file name."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "NOP"]
    position = {each.offset: number for number, each in enumerate(steps)}
    is_jump = {*dis.hasjrel, *dis.hasjabs}
    return [
        (each.opname, position.get(each.argval) if each.opcode in is_jump else each.argval)
        for each in steps
    ]


class _ContentHasher(pickle.Pickler):
    """Hashes an object by what decides its behaviour, alike in every process.

    An ordinary pickle would not do. It holds line numbers, the notebook cell's name and the order
    of sets, and it holds a function of an imported module by name alone.
    """

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self.digest.update), protocol=5)
        self.own_modules: set[str] = set()
        self.libraries: set[str] = set()
        self._numbers: dict[int, tuple[int, object]] = {}  # Code may refer to itself.

    def _is_own(self, module_name: str | None) -> bool:
        top = (module_name or "__main__").partition(".")[0]
        if top != "__main__" and top in sys.modules and top not in self.own_modules:
            (self.own_modules if is_users_own(sys.modules[top]) else self.libraries).add(top)
        return top not in self.libraries

    def persistent_id(self, value: Any) -> Any:
        """Return what stands for this value in the hash, or None to pickle it as usual."""
        if isinstance(value, str):  # Or equal texts would differ by whether they are one object.
            return value.encode(errors="surrogatepass")
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, MappingProxyType):
            return dict(value)
        if isinstance(value, CodeType):
            return [value.co_varnames, value.co_argcount, _instructions(value)]
        if isinstance(value, property | staticmethod | classmethod):
            return [getattr(value, "fget", None) or getattr(value, "__func__", None)]
        if isinstance(value, ModuleType | FunctionType | type):
            return self._definition(value)
        if callable(value) and hasattr(value, "__wrapped__"):  # By numba or a cache, say.
            return [type(value), value.__wrapped__]
        return None

    def _definition(self, value: ModuleType | FunctionType | type) -> Any:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if not self._is_own(module) and "<locals>" not in getattr(value, "__qualname__", ""):
            return f"{module} {getattr(value, '__qualname__', '')}".encode()
        if id(value) in self._numbers:
            return self._numbers[id(value)][0]
        self._numbers[id(value)] = (len(self._numbers), value)
        if not isinstance(value, FunctionType):
            members = {name: each for name, each in vars(value).items() if name not in _BOOKKEEPING}
            return [getattr(value, "__bases__", ()), members]
        names = {name for code in _nested_code(value.__code__) for name in code.co_names}
        used = {name: value.__globals__[name] for name in sorted(names & value.__globals__.keys())}
        if not self._is_own(module):  # A library made it, as a decorator does.
            used = {}
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, used]


class WrappedFunction(NamedTuple):
    sources: dict[str, SourceFile]
    code_digest: str


def wrap(function: Callable[..., Any], name: str) -> WrappedFunction:
    """Return a module that defines a copy of the function under this name, and its digest."""
    import cloudpickle

    hasher = _ContentHasher()
    try:
        hasher.dump(function)
        with ExitStack() as registrations:
            # Workers cannot import the user's own modules as this program has them.
            registered = cloudpickle.list_registry_pickle_by_value()
            for module in map(sys.modules.get, hasher.own_modules - registered):
                cloudpickle.register_pickle_by_value(module)
                registrations.callback(cloudpickle.unregister_pickle_by_value, module)
            copy = cloudpickle.dumps(function)
    except (TypeError, ValueError, AttributeError, RecursionError, pickle.PicklingError) as error:
        raise UserError(
            f"{name} refers to something that cannot be sent to a worker, such as an open file "
            f"({describe_error(error)}). Create that inside the function."
        ) from None
    lines = [f"import {library}" for library in sorted(hasher.libraries | {"base64", "pickle"})]
    lines.append(f"{name} = pickle.loads(base64.b64decode({base64.b64encode(copy)!r}))")
    source = SourceFile(str(Path(f"{_MODULE}.py").absolute()), "\n".join(lines).encode())
    return WrappedFunction({_MODULE: source}, hasher.digest.hexdigest()[:32])
