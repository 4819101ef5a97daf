"""Conformance checks for the authors of agents and games. `arena check` runs the same ones."""

from arena.testing.agents import check_agent
from arena.testing.findings import CheckError
from arena.testing.games import check_game

__all__ = ["CheckError", "check_agent", "check_game"]
