"""A game that is only a PettingZoo environment. It draws its own chance, from `reset`'s seed."""

from __future__ import annotations

from arena.environments.episode import Episode
from arena.environments.pool import Environments
from arena.environments.trial import Trial
from arena.support.notices import notice


class BlackBox(Environments):
    """A pool of environments that starts episodes, after trial games have set it up."""

    _trial: Trial | None = None

    def rendered(self) -> BlackBox:
        """A pool whose episodes print as the environment's own text, if it can render any."""
        if "ansi" not in self.metadata.get("render_modes", ()):
            return self
        others = BlackBox(self.game, "ansi")
        others.flaws = self.flaws
        return others

    def tried(self) -> Trial:
        """Play the trial games, once. They show how to make a deal follow from its seed."""
        if self._trial is None:
            known = len(self.flaws)
            self._trial, self.is_tried = Trial(self), True
            for text in self.flaws[known:]:
                notice(f"{self.game.spec}: {text}")
        return self._trial

    def start(self, seed: int) -> Episode:
        self.tried()
        return Episode(self, seed)
