"""What the system offers. `ARENA_PLATFORM=darwin` or `win32` takes that system's paths here."""

import os
import sys

_PLATFORM = os.environ.get("ARENA_PLATFORM", sys.platform)
IS_LINUX = _PLATFORM == "linux"  # with /proc, namespaces and a choice of cores
IS_POSIX = _PLATFORM != "win32"  # with forks, signals and process groups
