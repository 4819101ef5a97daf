"""The search for an entrant's worst games, which reads a part of the deals at a time."""

import pytest

import arena
from arena.report import worst_games
from arena.stats.analysis import Analysis
from arena.store.sqlite import Store


@pytest.mark.parametrize("game", ["leduc_poker", "kuhn_poker"])
def test_reading_in_parts_finds_the_worst_of_all_games(game, tmp_path, monkeypatch):
    field = {"a": "random", "b": "random"}
    arena.round_robin(game, field, deals=4_000, seed=1, workers=1, questions=0, out=tmp_path / "r")
    analysis = Analysis(Store.for_reading(tmp_path / "r"))
    (table,) = analysis.record.tables
    returns = table.games(range(4_000)).returns
    games = [
        (returns[number, seating.index("a"), deal], deal)
        for number, seating in enumerate(table.seatings)
        for deal in range(4_000)
    ]
    monkeypatch.setattr(worst_games, "DEALS_A_READ", 100)
    found = worst_games.WorstGames(analysis)._against("a", "b", 0)
    assert [each[:2] for each in found] == sorted(games)[: worst_games.MAX_GAMES]
