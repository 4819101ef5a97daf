"""Check that a compiled game's `determinize` draws hidden things as chance would have."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from arena.core.states import CHANCE, TERMINAL
from arena.games.compiled_contract import Contract, History, random_move
from arena.testing.findings import Problem
from arena_kernels.compiled.checked_state import CheckedState

POSITIONS, MAX_MOVES, MAX_NODES = 24, 12, 2_000  # of the positions whose states are all listed
DRAWS = 5  # at each position, for each game that is asked for
PLAYOUT_MOVES = 40
FALSE_ALARMS = 1e-9  # the chance that one comparison fails a sound game


def check_determinize(contract: Contract, games: int) -> str:
    draws, listed = max(DRAWS * games // contract.cost, 1), 0
    for number in range(min(POSITIONS, games)):
        history = _turn_after(contract, number % MAX_MOVES)
        if history and (found := _possible_states(contract, history)):
            _compare_with_list(contract, history, *found, draws)
            listed += 1
    _compare_with_deals(contract, draws)
    return f"it draws as chance does at the first turn, and at {listed} turns with few states"


def _turn_after(contract: Contract, actions: int) -> History | None:
    """A seat's turn in a random game, after this many actions or at the last before its end."""
    history, turn = contract.start(), None
    while history.state.player != TERMINAL:
        if history.state.player != CHANCE:
            turn, actions = history, actions - 1
            if actions < 0:
                break
        history = history.after(random_move(history.state, contract.rng))
    return turn


def _possible_states(
    contract: Contract, history: History
) -> tuple[list[tuple[CheckedState, float]], bool] | None:
    """Each state that the seat to act may be in, with chance's probability. None for too many.

    Also whether those probabilities are all that counts, which holds unless some seat's action was
    hidden or told something about its secrets.
    """
    seat = history.state.player
    wanted, found, is_chance_alone, nodes = history.signals[seat], [], True, 0
    stack = [(contract.start().state, b"", 1.0)]
    while stack:
        state, signals, reach = stack.pop()
        if state.player == seat and signals == wanted:
            found.append((state, reach))
            continue
        if (nodes := nodes + len(state.moves)) > MAX_NODES:
            return None
        before = len(stack)
        for move, chance in zip(state.moves, state.chances or [1] * len(state.moves), strict=True):
            if wanted.startswith(longer := signals + state.signals(move, seat)):
                stack.append((state.after(move), longer, reach * chance))
        is_chance_alone &= state.player == CHANCE or len(stack) == before + 1
    return found, is_chance_alone


def _compare_with_list(
    contract: Contract,
    history: History,
    possible: Sequence[tuple[CheckedState, float]],
    is_chance_alone: bool,
    draws: int,
) -> None:
    seat = history.state.player
    seen, states = history.state.censored(seat), {state.data: state for state, _ in possible}
    drawn = Counter(seen.determinized(contract.rng.getrandbits(64)).data for _ in range(draws))
    for data in sorted(drawn.keys() - states.keys()):
        gaps = ([k for k, byte in enumerate(data) if byte != other[k]] for other in states)
        raise Problem(
            f"after the moves {history}, it drew a state that no play can lead to, given what "
            f"seat {seat} has seen. The nearest differs in the bytes {min(gaps, key=len)[:8]}."
        )
    if not is_chance_alone:
        return
    # States count as the seats see them, since `censor` may relabel cards, as by their suits.
    looks = {data: _looks(contract, state) for data, state in states.items()}
    chances, counts = defaultdict[bytes, float](float), Counter[bytes]()
    for state, reach in possible:
        chances[looks[state.data]] += reach
    for data, count in drawn.items():
        counts[looks[data]] += count
    total = sum(chances.values())
    for look, reach in chances.items():
        if _is_unlikely(counts[look], draws, reach / total):
            raise Problem(
                f"after the moves {history}, a state whose chance is {reach / total:.3g} came up "
                f"in {counts[look]:,} of {draws:,} draws. Draw as chance would have."
            )


def _looks(contract: Contract, state: CheckedState) -> bytes:
    return b"".join(state.censored(seat).data for seat in range(contract.seats))


def _is_unlikely(count: int, draws: int, chance: float) -> bool:
    """Whether a binomial count is this far out too rarely, by the Chernoff bound."""
    pairs = (count, draws * chance), (draws - count, max(draws * (1 - chance), 1e-9))
    return bool(sum(k * np.log(k / mean) for k, mean in pairs if k) > np.log(2 / FALSE_ALARMS))


def _compare_with_deals(contract: Contract, draws: int) -> None:
    """At a game's first turn, the true state and a drawn one must be alike in distribution.

    So each bit of what the seats see, then and after some random play, must be set as often in the
    one as in the other. This needs no list of states, so it reaches the large games.
    """
    ours: np.ndarray | int = 0
    theirs: np.ndarray | int = 0
    for _ in range(draws):
        state = contract.start().state
        while state.player == CHANCE:
            state = state.after(random_move(state, contract.rng))
        if state.player == TERMINAL:
            continue
        drawn = contract.determinized(state.censored(state.player), contract.rng.getrandbits(64))
        true, false = _bits(contract, state), _bits(contract, drawn)
        ours, theirs = ours + (true > false), theirs + (false > true)
    counts = zip(np.ravel(ours).tolist(), np.ravel(theirs).tolist(), strict=True)
    if any(_is_unlikely(one, one + other, 0.5) for one, other in set(counts)):
        raise Problem(
            "at the first turn, the states that it draws differ from those that chance deals, in "
            "what the seats see or in how games then end. Draw as chance would have."
        )


def _bits(contract: Contract, state: CheckedState) -> np.ndarray:
    first = _looks(contract, state)
    for _ in range(PLAYOUT_MOVES):
        if state.player != TERMINAL:
            state = state.after(random_move(state, contract.rng))
    shown = first + _looks(contract, state) + np.array(state.returns()).tobytes()
    return np.unpackbits(np.frombuffer(shown, np.uint8))
