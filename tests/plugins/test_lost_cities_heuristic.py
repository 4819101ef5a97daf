import pytest

import arena


@pytest.mark.parametrize("game", ["lost_cities", "lost_cities(colours=6)"])
def test_it_beats_random_in_99_percent_of_games(game):
    results = arena.round_robin(game, ["lost_cities_heuristic", "random"], deals=300, workers=1)
    row = results.head_to_head().iloc[0]
    assert (row.agent, row.wins >= 0.99 * row.games) == ("lost_cities_heuristic", True)
    assert results.faults().empty


def test_it_never_stalls():
    turns = []

    class Watcher(arena.Agent):
        def setup(self, game):
            self.policy = arena.load_agent("lost_cities_heuristic", game)

        def act(self, obs):
            return self.policy.act(obs)

        def finish(self, obs, returns):
            turns.append((obs.view.deck_size, obs.view.turn < 100))

    arena.round_robin("lost_cities", [Watcher, "lost_cities_heuristic"], deals=40)
    assert turns == [(0, True)] * 80
