"""The `llm` entrant."""

import json
import math
import threading
from collections.abc import Mapping
from typing import Any

import arena
from arena_kernels.errors import positive_number, whole_number
from arena_plugins.agents.llm.prompts import TEMPLATE, TOP_TOKENS, Menu, read_template
from arena_plugins.agents.llm.server import ChatServer

LISTED = 0.999  # a server that lists few tokens must give at least this much of their probability
_WORDING = threading.Lock()  # a game need not be safe for threads


class LanguageModel(arena.RemoteAgent):
    """A language model behind an OpenAI-compatible chat server. (model, base_url)"""

    unlabelled = ("base_url", "max_calls", "patience", "timeout", "key_variable")

    def __init__(
        self,
        model: str,
        base_url: str,
        temperature: float = 1.0,
        retries: int = 2,
        max_calls: int | None = None,
        template: str = TEMPLATE,
        max_tokens: int | None = None,
        logprobs: bool = True,
        key_variable: str = "OPENAI_API_KEY",
        timeout: float = 120.0,
        patience: float = 60.0,
    ) -> None:
        texts = {"model": model, "base_url": base_url, "template": template}
        for name, value in (texts | {"key_variable": key_variable}).items():
            if not (isinstance(value, str) and value.strip()):
                raise arena.ArenaError(f"llm: {name} must be text in quotes, not {value!r}")
        if isinstance(temperature, bool | str) or not 0 <= temperature <= 2:
            raise arena.ArenaError(f"llm: temperature is from 0 to 2, not {temperature!r}")
        self._settings: dict[str, Any] = {"model": model, "temperature": float(temperature)}
        if max_tokens is not None:
            self._settings["max_tokens"] = whole_number("max_tokens", max_tokens, 1, 10**6)
        if max_calls is not None:
            self.max_calls = whole_number("max_calls", max_calls, 0, 10**12)
        self._retries, self._logprobs = whole_number("retries", retries, 0, 20), logprobs
        self._template, self.patience = (
            read_template(template),
            positive_number("patience", patience),
        )
        self._server = ChatServer(base_url, key_variable, positive_number("timeout", timeout))

    def identity(self) -> str:
        return json.dumps([self._server.address, self._settings, self._retries, self._template])

    def send(self, request: Mapping[str, Any]) -> arena.RemoteReply:
        return self._server.send(request)

    def _question(self, obs: arena.Observation) -> tuple[Menu, str]:
        with _WORDING:
            menu, position = Menu(self.game.describe_actions(obs)), self.game.describe_position(obs)
            return menu, menu.prompt(self._template, self.game.describe_rules(), position)

    def decide(self, obs: arena.Observation, call: arena.Calls) -> int | str:
        if len(obs.legal_actions) == 1:
            return obs.legal_actions[0]
        (menu, prompt), messages = self._question(obs), []
        for _ in range(1 + self._retries):
            messages.append({"role": "user", "content": prompt})
            reply = call(self._settings | {"messages": list(messages)}, prompt).text
            if (place := menu.read(reply)) is not None:
                return obs.legal_actions[place]
            call.reject(reason := f"{reply.strip()[:100]!r} is not one of the legal actions")
            messages.append({"role": "assistant", "content": reply or "(nothing)"})
            prompt = f"{reason}. Reply with exactly one of these: {', '.join(menu.answers)}"
        return reply

    def distribution(self, obs: arena.Observation, call: arena.Calls) -> list[float] | None:
        """Servers differ on whether log-probabilities follow the temperature. At 1 they agree."""
        if not self._logprobs or len(obs.legal_actions) > TOP_TOKENS:
            return None
        menu, prompt = self._question(obs)
        asked = {"temperature": 1.0, "max_tokens": 1, "logprobs": True, "top_logprobs": TOP_TOKENS}
        messages = [{"role": "user", "content": prompt}]
        tokens = call(self._settings | asked | {"messages": messages}, prompt).data
        if not tokens:
            return None
        chances = menu.chances(tokens, self._settings["temperature"])
        # A legal action may be missing from a short list, and yet be likely.
        listed = sum(math.exp(log) for _, log in tokens)
        return (
            None if len(tokens) < TOP_TOKENS and listed < LISTED and not all(chances) else chances
        )
