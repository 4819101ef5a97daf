"""The C++ starter bot, as an entrant for the benchmarks."""

import subprocess
import sys
from pathlib import Path


def write_starter(folder: Path) -> Path:
    new = [sys.executable, "-m", "arena", "new", "mybot", "--language", "cpp"]
    subprocess.run(new, cwd=folder, check=True, capture_output=True)
    return folder / "mybot"
