"""Our own protocol: one JSON object a line. Only `hello` and `act` are answered."""

import contextlib
import dataclasses
import enum
import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from arena.core.observation import Observation
from arena.hosting.connections.contract import Fault, checked_action
from arena.hosting.programs.pipes import Pipes, quoted
from arena.hosting.programs.speaker import Speaker, Terms
from arena_kernels.errors import ArenaError
from arena_kernels.exchange import LineAsker
from arena_kernels.json_text import json_text

PROTOCOL = 1
MAX_REPLIES = 1_000  # that are remembered, so as not to be parsed again
ADVICE = "Print anything else on standard error"


def simplified(value: Any) -> Any:
    """A part of a view, in a type that `json_text` knows. Dataclasses keep their fields' names."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, str | int | float):  # of a subclass
        return json.loads(json.dumps(value))
    if hasattr(value, "_asdict"):
        return value._asdict()
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(_plain(key)): each for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=lambda k: (0, k) if type(k) is int else (1, repr(k)))
    if isinstance(value, Sequence):
        return list(value)
    raise ArenaError(
        f"the game's view holds a {type(value).__name__}, which cannot be sent to a program. "
        "Build views from plain data, arrays, named tuples and dataclasses."
    )


def _plain(value: Any) -> Any:
    return value if type(value) in (int, str) else json.loads(json_text(value, simplified))


def read_reply(line: bytes, key: str) -> dict[str, Any] | None:
    """None unless it is a JSON object with this key."""
    try:
        reply = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return reply if isinstance(reply, dict) and key in reply else None


@lru_cache(maxsize=4_096)
def _returns_text(returns: tuple[float, ...]) -> bytes:
    return json.dumps([int(k) if float(k).is_integer() else float(k) for k in returns]).encode()


class Texts(dict[object, dict[Any, bytes]]):
    """The JSON of observations, by the fields that were asked for. All programs share it."""

    close = dict.clear


class LineSpeaker(Speaker):
    finishes = True

    def __init__(
        self, start: Callable[[], Pipes], terms: Terms, seat: int, seed: int, texts: Texts
    ) -> None:
        self._texts = texts
        self._is_product = not isinstance(terms.game.action_space_of(seat), Discrete)
        self._asker = LineAsker(terms.limits.call_time, self._fields, _returns_text, self._go_on)
        super().__init__(start, terms, seat, seed)
        self.act = self._asker

    def greet(self) -> None:
        game = self.terms.game
        hello = {"type": "hello", "protocol": PROTOCOL, "game": game.spec}
        hello |= {"num_players": game.num_players, "num_actions": game.num_actions}
        if game.has_open_actions:
            hello["action_space"] = str(game.action_space_of(self.seat))
        self.pipes.send(json.dumps(hello).encode() + b"\n")
        reply = read_reply(line := self.pipes.line(), "ready")
        if not (reply and reply["ready"] is True):
            cause = f'answered hello with {quoted(line)}, not {{"ready": true}}. {ADVICE}'
            raise self.pipes.fault("illegal", cause)
        self.independent_games = reply.get("independent_games") is True
        self._features, asker = reply.get("features") is True, self._asker
        self._names = reply.get("action_names") is not False
        self._reads_ranges = reply.get("action_range") is True
        asker.reader, asker.writer = self.pipes.reader, self.pipes.writer
        asker.unsent, asker.actions = b"", {}
        asker.texts = self._texts.setdefault((self._features, self._names, self._reads_ranges), {})

    def reset(self, game: int) -> None:
        if self.pipes.child.alive:  # then nothing is waited for, so no second try is needed
            self._asker.reset(self.seat, self.game_seeds[game])
        else:
            super().reset(game)

    def new_game(self, seed: int) -> None:
        self._asker.reset(self.seat, seed)

    def _fields(self, obs: Observation) -> bytes:
        fields: dict[str, Any] = {}
        game, legal = self.terms.game, obs.legal_actions
        if legal and (amounts := game.action_range(obs)):
            named = game._named_actions(obs, amounts)
            fields["legal_actions"] = list(named) if self._reads_ranges else legal
            fields |= {"action_names": list(named.values())} if self._names else {}
            fields["action_range"] = amounts._asdict()
        elif legal:
            fields["legal_actions"] = legal
            fields |= {"action_names": game.describe_actions(obs)} if self._names else {}
        fields |= {"key": obs.key, "view": obs.view}
        if self._features and obs.legal_actions != ():
            fields["features"] = obs.features
        return json_text(fields, simplified)[1:-1]

    def _go_on(self, obs: Observation, request: bytes, sent: int, reply: bytes) -> Any:
        """With an exchange that was slow, or whose reply has not been seen before."""
        pipes, actions = self.pipes, self._asker.actions
        pipes.unread += reply
        pipes.begin(self.terms.limits.call_time)
        action = self._exchange(obs, request[sent:], asked=sent > 0)
        is_whole = reply.count(b"\n") == 1 and reply.endswith(b"}\n")
        if len(actions) < MAX_REPLIES and is_whole and not self._is_product:
            if not actions:
                pipes.child.share_core()
            actions[reply] = action
        return action

    def timed_act(self, observation: Observation, seconds: float) -> tuple[Any, float]:
        request = self._asker.request(observation, seconds)
        self.pipes.begin(seconds)
        return self._exchange(observation, request, asked=False), self.pipes.finish()

    def _exchange(self, obs: Observation, request: bytes, *, asked: bool) -> Any:
        if not asked:
            self._require_silence()
        self.pipes.send(request)
        reply = read_reply(line := self.pipes.line(), "action")
        is_open = obs.legal_actions is None
        kinds = (int, list, dict) if self._is_product else (int,)
        if not (reply and (is_open or type(reply["action"]) in kinds)):
            form = "JSON" if is_open else "NUMBER"
            cause = f'answered {quoted(line)}, not {{"action": {form}}}. {ADVICE}'
            raise self.pipes.fault("illegal", cause)
        if self.pipes.unread.strip():
            self._require_silence()
        self.pipes.unread = b""
        try:
            return checked_action(
                reply["action"], obs.legal_actions, partial(self.terms.game.number_of, self.seat)
            )
        except Fault:
            self.pipes.finish()
            raise

    def _require_silence(self) -> None:
        if extra := self.pipes.waiting_output():
            line = quoted(extra.partition(b"\n")[0])
            raise self.pipes.fault("illegal", f"wrote {line} without being asked. {ADVICE}")
        self.pipes.unread = b""

    def finish(self, observation: Observation, returns: Sequence[float]) -> None:
        self._asker.finish(observation, returns)

    def close(self) -> None:
        if self.pipes.child.alive and self._asker.unsent:
            with contextlib.suppress(OSError):
                os.write(self.pipes.writer, self._asker.unsent)
        super().close()
