"""Mistakes that a user can fix. They are shown as one message, without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Bad usage, config or input."""


class SettingError(UserError, ValueError):
    """A mistake in one key. The code that knows the file and the table adds them to the message."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key = key
        self.problem = problem

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.key, self.problem)


def describe_error(error: BaseException) -> str:
    """Return an error's type and message on one line."""
    return f"{type(error).__name__}: {error}"


def examples(values: Iterable[object], limit: int = 5) -> str:
    """Return the first few values as text, and how many more there are."""
    shown = [repr(value) for value in values]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def suggestion(wrong: str, choices: Iterable[str], otherwise: str | None = None) -> str:
    """Return a sentence that offers the choice closest to a wrong one.

    If none is close, it is `otherwise`, or else a list of the choices.
    """
    by_lower_case = {choice.lower(): choice for choice in choices}
    if closest := difflib.get_close_matches(wrong.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[closest[0]]!r}?"
    return otherwise or f"Choose from {examples(by_lower_case.values(), limit=30)}."


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """Add the config key to any UserError that is raised inside, unless it names one already."""
    try:
        yield
    except SettingError:
        raise
    except UserError as error:
        raise SettingError(key, str(error)) from None
