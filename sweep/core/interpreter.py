"""Settings that Python reads only when it starts."""

import os
import sys

# The order of a set of strings follows their hashes, and Python salts those in each process. A
# user's function that loops over such a set would then give other numbers from the same seed.
FIXED_HASHES = {"PYTHONHASHSEED": "0"}
UTF_8 = {"PYTHONUTF8": "1"}


def restart_with(settings: dict[str, str]) -> None:
    """Start this command again in the same process, unless it has these variables already."""
    if not settings.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | settings)
