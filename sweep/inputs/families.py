"""Families of graphs: the files that a path such as `village_{number}.csv` names."""

import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sweep.core.errors import SettingError, UserError

_PLACEHOLDER = re.compile(r"\{(\w+)\}")

# What each placeholder, or the `split` column, stands for in one graph of a family.
Member = dict[str, str]


class MemberError(SettingError):
    """A mistake in one of the graphs that `split` makes. Its key may be empty."""

    member: str

    @classmethod
    @contextmanager
    def naming(cls, member: str) -> Iterator[None]:
        """Attach a graph's `split` value to any UserError. A plain graph has the value ""."""
        try:
            yield
        except UserError as error:
            if not member:
                raise
            named = cls("", str(error))
            if isinstance(error, SettingError):
                named = cls(error.key, error.problem)
            named.member = member
            raise named from None


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Return a sort key that puts "village 9" before "village 10"."""
    parts = re.split(r"(\d+)", name)
    return [int(part) if part.isdecimal() else part for part in parts], name


def placeholders(path: str | None, folder: Path) -> list[str]:
    """Return the names in braces, or none if a file really has this name, braces included."""
    if path is None or (folder / Path(path).expanduser()).exists():
        return []
    return list(dict.fromkeys(_PLACEHOLDER.findall(path)))


def filled_in(path: str, member: Member) -> str:
    """Return the path of one member's file."""
    return _PLACEHOLDER.sub(lambda found: member.get(found[1], found[0]), path)


def matching_members(path: str, folder: Path) -> list[Member]:
    """Return a member for each file that matches `path`, in natural order."""
    template = Path(path).expanduser().as_posix()
    first_text, *rest = _PLACEHOLDER.split(template)
    wildcards, pattern = glob.escape(first_text), re.escape(first_text)
    names: list[str] = []
    for name, text in zip(rest[::2], rest[1::2], strict=True):
        wildcards += "*" + glob.escape(text)
        if name in names:  # It stands for the same text each time.
            pattern += f"(?:\\{names.index(name) + 1}){re.escape(text)}"
        else:
            pattern += f"([^/]+){re.escape(text)}"
            names.append(name)
    files = glob.glob(wildcards, root_dir=folder)  # noqa: PTH207 (Path.glob takes no absolute path.)
    matches = [re.fullmatch(pattern, file) for file in files if (folder / file).is_file()]
    members = [dict(zip(names, match.groups(), strict=True)) for match in matches if match]
    if not members:
        raise UserError(f"no file matches {folder / template}. A path is relative to the config.")
    return sorted(members, key=lambda member: natural_order("/".join(member.values())))
