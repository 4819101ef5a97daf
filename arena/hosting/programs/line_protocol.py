"""Our own protocol: one JSON object a line. Only `hello` and `act` are answered."""

import contextlib
import dataclasses
import enum
import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from math import isfinite
from typing import Any

import numpy as np

from arena.core.observation import Observation
from arena.hosting.contract import Fault, checked_action
from arena.hosting.programs.pipes import Pipes, quoted
from arena.hosting.programs.speaker import Speaker, Terms
from arena_kernels.errors import ArenaError
from arena_kernels.exchange import quick_exchange

PROTOCOL = 1
MAX_CACHED, MAX_CACHED_BYTES = 20_000, 256  # observations, and the size of one
ADVICE = "Print anything else on standard error"


def plain(value: Any) -> Any:
    """A view as JSON's data. Named tuples and dataclasses keep their fields' names."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if value is None or isinstance(value, str | int | float):
        return None if isinstance(value, float) and not isfinite(value) else value
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if dataclasses.is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=lambda k: (0, k) if type(k) is int else (1, repr(k)))
    if isinstance(value, Sequence):
        return list(map(plain, value))
    raise ArenaError(
        f"the game's view holds a {type(value).__name__}, which cannot be sent to a program. "
        "Build views from plain data, arrays, named tuples and dataclasses."
    )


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


class LineSpeaker(Speaker):
    """`reset` and `finish` go out with the next `act`, which saves waking the program for them."""

    finishes = True

    def __init__(
        self,
        start: Callable[[], Pipes],
        terms: Terms,
        seat: int,
        seed: int,
        texts: dict[Any, bytes],
    ) -> None:
        self._texts = texts  # of observations, by their bytes; all its lives share them
        self._actions: dict[bytes, int] = {}  # of replies that were seen before
        self._time = b"%r}\n" % terms.limits.call_time
        super().__init__(start, terms, seat, seed)

    def greet(self) -> None:
        game = self.terms.game
        hello = {"type": "hello", "protocol": PROTOCOL, "game": game.spec}
        hello |= {"num_players": game.num_players, "num_actions": game.num_actions}
        self.pipes.send(json.dumps(hello).encode() + b"\n")
        reply = read_reply(line := self.pipes.line(), "ready")
        if not (reply and reply["ready"] is True):
            cause = f'answered hello with {quoted(line)}, not {{"ready": true}}. {ADVICE}'
            raise self.pipes.fault("illegal", cause)
        self.independent_games = reply.get("independent_games") is True
        self._features, self._unsent, self._moved = reply.get("features") is True, b"", False

    def new_game(self, seed: int) -> None:
        self._unsent += b'{"type": "reset", "seat": %d, "seed": %d}\n' % (self.seat, seed)

    def _text(self, obs: Observation) -> bytes:
        """Its fields, without the braces."""
        portable = getattr(obs._source, "portable", None)
        data = portable and portable()
        key = obs.seat, obs.legal_actions, self._features, data
        if text := self._texts.get(key):
            return text
        fields: dict[str, Any] = {}
        if obs.legal_actions:
            fields["legal_actions"] = obs.legal_actions
            fields["action_names"] = self.terms.game.describe_actions(obs)
        fields |= {"key": obs.key, "view": plain(obs.view)}
        if self._features and obs.legal_actions:
            fields["features"] = plain(obs.features)
        text = json.dumps(fields).encode()[1:-1]
        if data and len(data) <= MAX_CACHED_BYTES and len(self._texts) < MAX_CACHED:
            self._texts[key] = text
        return text

    def _request(self, obs: Observation, time: bytes) -> bytes:
        unsent, self._unsent = self._unsent, b""
        return b'%b{"type": "act", %b, "time_left": %b' % (unsent, self._text(obs), time)

    def untimed_act(self, observation: Observation) -> Any:
        """A prompt reply that has been seen before is not parsed again."""
        pipes, request = self.pipes, self._request(observation, self._time)
        if not self._moved:
            self._moved = True
            pipes.share_core()
        sent, reply = quick_exchange(pipes.reader, pipes.writer, request)
        if (action := self._actions.get(reply)) is not None and sent == len(request):
            return action
        pipes.unread += reply
        pipes.begin(self.terms.limits.call_time)
        action = self._exchange(observation, request[sent:], asked=sent > 0)
        if len(self._actions) < 1_000 and reply.count(b"\n") == 1 and reply.endswith(b"}\n"):
            self._actions[reply] = action
        return action

    def timed_act(self, observation: Observation, seconds: float) -> tuple[Any, float]:
        request = self._request(observation, b"%r}\n" % seconds)
        self.pipes.begin(seconds)
        return self._exchange(observation, request, asked=False), self.pipes.finish()

    def _exchange(self, obs: Observation, request: bytes, *, asked: bool) -> int:
        if not asked:
            self._require_silence()
        self.pipes.send(request)
        reply = read_reply(line := self.pipes.line(), "action")
        if not (reply and type(reply["action"]) is int):
            cause = f'answered {quoted(line)}, not {{"action": NUMBER}}. {ADVICE}'
            raise self.pipes.fault("illegal", cause)
        if self.pipes.unread.strip():
            self._require_silence()
        self.pipes.unread = b""
        try:
            return checked_action(reply["action"], obs.legal_actions)
        except Fault:
            self.pipes.finish()
            raise

    def _require_silence(self) -> None:
        if extra := self.pipes.waiting_output():
            line = quoted(extra.partition(b"\n")[0])
            raise self.pipes.fault("illegal", f"wrote {line} without being asked. {ADVICE}")
        self.pipes.unread = b""

    def finish(self, observation: Observation, returns: Sequence[float]) -> None:
        fields = _returns_text(tuple(returns)), self._text(observation)
        self._unsent += b'{"type": "finish", "returns": %b, %b}\n' % fields

    def close(self) -> None:
        if self.pipes.alive and self._unsent:
            with contextlib.suppress(OSError):
                os.write(self.pipes.writer, self._unsent)
        super().close()
