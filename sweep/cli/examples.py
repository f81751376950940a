"""`sweep init`: example configs, with the files that they need."""

import shutil
from pathlib import Path

from sweep.core.errors import UserError, suggestion
from sweep.core.installed import EXAMPLES


def _configs() -> dict[str, Path]:
    """Return the examples by name: the quick starts, then those of the guides, then the rest."""

    def place(path: Path) -> tuple[bool, bool, bool, str]:
        name = path.stem
        return name != "quickstart", "quickstart" not in name, path.parent == EXAMPLES, name

    return {path.stem: path for path in sorted(EXAMPLES.glob("**/*.toml"), key=place)}


def list_examples() -> list[str]:
    """Return a line for each example, with the first sentence of its config."""
    lines = ["Write one with `sweep init NAME`:"]
    for name, path in _configs().items():
        comment = path.read_text(encoding="utf-8").partition("\ntask")[0].replace("# ", "")
        lines.append(f"  {name:<28}{' '.join(comment.split()).partition('. ')[0].rstrip('.')}")
    return lines


def write_example(name: str, destination: Path) -> list[str]:
    """Copy an example with its files, and return what to print. No file is overwritten."""
    if name not in (configs := _configs()):
        raise UserError(f"there is no example {name!r}. {suggestion(name, configs)}")
    config = configs[name]
    files = [config] if config.parent == EXAMPLES else sorted(config.parent.glob("*.*"))
    for file in files:
        if (destination / file.name).exists():
            raise UserError(f"{destination / file.name} exists already, so nothing was written.")
    for file in files:
        shutil.copyfile(file, destination / file.name)
    return [f"Wrote {', '.join(file.name for file in files)}", f"Next: sweep run {config.name}"]
