"""Play a batch of whole games, and keep some seats' steps for reinforcement learning."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arena_kernels.sampling.distributions import draw_actions
from arena_kernels.sampling.rollouts import Rollouts
from arena_plugins.trainers.neural.inputs import Inputs, Rows, join, take

Indices = NDArray[np.intp]
# Maps a seat's observations, and the games that they are in, to an action distribution for each and
# the indices of the steps to keep. It may add arrays to the rows.
Actor = Callable[[Rows, Indices], tuple[NDArray[np.float32], Indices]]


@dataclass(frozen=True)
class Steps:
    """One seat's kept steps, in order of time.

    Besides the observation, `rows` has the `action`, and the `reward` up to the `next` kept step of
    that game, which is −1 after the last. Steps in between count as part of the environment.
    """

    rows: Rows
    turns: list[slice]  # each holds at most one step of a game

    def __len__(self) -> int:
        return int(self.turns[-1].stop)


def play_episodes(
    games: Rollouts,
    deals: range,
    inputs: Inputs,
    actors: Mapping[int, Actor],
    others: Iterator[None] | None = None,
) -> dict[int, Steps]:
    """The steps of each seat in `actors`, if it moved at all. `others` moves the rest."""
    everyone = np.arange(len(deals))
    games.start(range(len(deals)), deals)
    kept: dict[int, list[Rows]] = {seat: [] for seat in actors}
    while (games.players >= 0).any():
        if others:
            next(others)
        for seat, actor in actors.items():
            waiting = np.flatnonzero(games.players == seat)
            if not len(waiting):
                continue
            rows = inputs.read(games, waiting)
            chances, keep = actor(rows, waiting)
            legal = inputs.legal(seat, rows)
            actions = draw_actions(chances[legal].astype(np.float64), legal, games.draws(waiting))
            step = take(rows | {"action": actions, "game": waiting}, keep)
            kept[seat].append(step | {"earned": games.returns(step["game"])[:, seat]})
            games.step(waiting, actions)
    returns = games.returns(everyone)
    return {seat: _linked(turns, returns[:, seat].copy()) for seat, turns in kept.items()}


def _linked(turns: list[Rows], earned_later: NDArray[np.float64]) -> Steps:
    if not turns:
        return Steps({}, [slice(0, 0)])
    ends = np.cumsum([len(turn["game"]) for turn in turns]).tolist()
    spans = list(map(slice, [0, *ends], ends))
    later = np.full(len(earned_later), -1)
    for turn, span in zip(reversed(turns), reversed(spans), strict=True):
        games, earned = turn.pop("game"), turn.pop("earned")
        turn["reward"] = (earned_later[games] - earned).astype(np.float32)
        turn["next"] = later[games]
        earned_later[games], later[games] = earned, np.arange(span.start, span.stop)
    return Steps(join(turns), spans)
