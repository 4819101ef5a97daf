"""Rounds of betting, in words."""

from collections.abc import Sequence

FOLD = 0
ACTIONS = ("fold", "call", "raise")


def betting_text(
    rounds: Sequence[Sequence[int]], players: int, openers: Sequence[int] = (0, 0)
) -> str:
    """Who did what. In each round the seats act in turn from its opener, but for the folded."""
    folded, lines = set[int](), []
    for number, (actions, seat) in enumerate(zip(rounds, openers, strict=False), 1):
        moves = []
        for action in actions:
            while seat in folded:
                seat = (seat + 1) % players
            moves.append(f"seat {seat} {ACTIONS[action]}s")
            folded |= {seat} if action == FOLD else set()
            seat = (seat + 1) % players
        lines += [f"Round {number}: {', '.join(moves)}."] if moves else []
    return "\n".join(lines) or "Nobody has acted yet."


def betting_caption(pot: float, rounds: Sequence[Sequence[int]]) -> str:
    lines = (", ".join(ACTIONS[action] for action in each) for each in rounds if each)
    return "\n".join([f"pot {pot}", *lines])
