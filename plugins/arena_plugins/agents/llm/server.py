"""Calls to a chat server. Nothing that leaves this file has the key in it."""

import os
from collections.abc import Mapping
from math import isfinite
from typing import Any
from urllib.parse import urlsplit

import arena

NO_KEY = "none"  # the client needs one, and a local server does not
SHORTEST_SECRET = 8  # a shorter key is a dummy, and hiding it would garble the replies


class ChatServer:
    def __init__(self, base_url: str, key_variable: str, timeout: float) -> None:
        try:
            parts = urlsplit(base_url)
            is_plain = parts.port != 0 and not (parts.username or parts.password or parts.query)
        except ValueError:
            raise arena.ArenaError("llm: base_url is no URL") from None
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise arena.ArenaError('llm: base_url must be such as "http://127.0.0.1:8000/v1"')
        if not is_plain:
            raise arena.ArenaError(f"llm: base_url takes no key or query. Set {key_variable}.")
        try:
            import openai
        except ImportError:
            raise arena.ArenaError("llm needs the openai package: pip install openai") from None
        self.address = base_url.rstrip("/").removesuffix("/chat/completions")
        self._variable, self._key = key_variable, os.environ.get(key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise arena.ArenaError(f"llm: {key_variable} has characters that no key has")
        # Its one retry heeds Retry-After. The harness repeats the call after that.
        self._client = openai.OpenAI(
            base_url=self.address, api_key=self._key or NO_KEY, timeout=timeout, max_retries=1
        )

    def send(self, request: Mapping[str, Any]) -> arena.RemoteReply:
        """Its `data` has the likeliest first tokens, if the server gave them."""
        import openai

        try:
            response = self._client.chat.completions.with_raw_response.create(**request)
            return self._read(response.http_response.json())
        except openai.APIStatusError as error:
            status, cause = error.status_code, self._hidden(error.message)[:300]
            if status in (408, 409, 429) or status >= 500:
                raise ConnectionError(f"{self.address} says {status}: {cause}") from None
            if status in (400, 422) and request.get("logprobs"):
                return arena.RemoteReply("")
            advice = f" Set {self._variable}." if status in (401, 403) else ""
            raise arena.ArenaError(f"{self.address} refused the call: {cause}.{advice}") from None
        except openai.APIConnectionError as error:
            raise ConnectionError(f"{self.address}: {self._hidden(str(error))}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ConnectionError(f"{self.address} sent what is no chat completion") from None

    def _read(self, body: Any) -> arena.RemoteReply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        first = ((choice.get("logprobs") or {}).get("content") or [{}])[0]
        tokens = [
            (self._hidden(each["token"]), min(each["logprob"], 0.0))
            for each in first.get("top_logprobs") or ()
            if each["logprob"] is not None and isfinite(each["logprob"])
        ]
        counts = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
        text = self._hidden(choice["message"].get("content") or "")
        return arena.RemoteReply(text, next(counts), next(counts), tokens)

    def _hidden(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= SHORTEST_SECRET else text[:]
