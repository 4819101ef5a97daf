"""Tournament files."""

from pathlib import Path
from typing import Any

from pydantic import field_validator

from arena.settings import Settings, read_toml, tidy_keys, validate
from arena.tournament.entries import Entry


class LabelledSpec(Settings):
    spec: str
    label: str | None = None


class TournamentFile(Settings):
    game: str | None = None
    agents: list[LabelledSpec] = []  # noqa: RUF012 (pydantic copies it)
    deals: int | None = None
    seed: int | None = None
    questions: int | None = None

    @field_validator("agents", mode="before")
    @classmethod
    def _as_tables(cls, agents: Any) -> Any:
        if not isinstance(agents, list):
            return agents
        return [
            tidy_keys(agent, "agents") if isinstance(agent, dict) else {"spec": agent}
            for agent in agents
        ]

    @classmethod
    def read(cls, path: Path) -> "TournamentFile":
        return validate(cls, read_toml(path), str(path))

    def entries(self, path: Path) -> list[Entry]:
        return [Entry(agent.spec, agent.label, path.parent, str(path)) for agent in self.agents]
