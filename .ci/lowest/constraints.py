"""Print a pip constraint for each lower bound in pyproject.toml: `a>=2.0` gives `a==2.0`."""

import re
import tomllib
from pathlib import Path

settings = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
project = settings["project"]
extras = [each for name, each in project["optional-dependencies"].items() if name != "dev"]
pins = {}
for group in (settings["build-system"]["requires"], project["dependencies"], *extras):
    for requirement in group:
        name, lowest = re.fullmatch(r"([\w-]+)(?:\[.*\])?(?:>=(.+))?", requirement).groups()
        if lowest:
            pins[name] = lowest
        elif name not in pins:
            raise SystemExit(f"pyproject.toml: {requirement} has no lower bound")
print(*(f"{name}=={lowest}" for name, lowest in pins.items()), sep="\n")
