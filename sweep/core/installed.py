"""Telling installed packages, which have versions, from a user's own modules, which have none."""

import re
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

OUR_PACKAGES = ("sweep", "sweep_tasks")
EXAMPLES = Path(__file__).parent.parent / "configs"  # In a clone, a link to its `configs/`.
_STANDARD_LIBRARY = (sysconfig.get_path("stdlib") + "/", sysconfig.get_path("platstdlib") + "/")


def is_in_a_library_folder(path: str) -> bool:
    """Return whether an absolute path is in the standard library or among installed packages."""
    in_site = "/site-packages/" in path or "/dist-packages/" in path
    return in_site or path.startswith(_STANDARD_LIBRARY)


def _distribution(name: str) -> metadata.Distribution | None:
    # Ray puts copies of some packages on the path of the processes that have imported it.
    folders = [each for each in sys.path if not each.endswith("thirdparty_files")]
    return next(iter(metadata.distributions(name=name, path=folders)), None)


def installed_version(name: str) -> str | None:
    """Return the version of a package as it is on disk now, or None if it is not installed."""
    return found.version if (found := _distribution(name)) else None


def requirements_of(name: str) -> list[str]:
    """Return the names of the packages that this one needs, without those of its extras."""
    found = _distribution(name)
    required = [each for each in (found and found.requires) or () if "extra ==" not in each]
    return [re.split(r"[^\w.-]", each)[0] for each in required]


def packages_that_provide(module: str, location: str) -> list[str]:
    """Return the installed packages that hold a top-level module, given its file or folder."""
    folder = Path(location).parent
    if any(folder.glob(f"{module}-*.dist-info")):
        return [module]
    own = Path(location).name
    return [
        metadata.PathDistribution(record.parent).name
        for record in folder.glob("*.dist-info/RECORD")
        if re.search(rf"^{re.escape(own)}[/,]", record.read_text("utf-8"), re.MULTILINE)
    ]
