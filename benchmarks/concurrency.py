"""200 Kuhn games against a mock chat server that takes 0.5 s, and often says 429."""

import random
import sys
import time
from pathlib import Path

import arena

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from chat_server import ChatServer

REFUSED = 0.3


def seconds_with(concurrency: int) -> float:
    rng = random.Random(1)
    with ChatServer(seconds=0.5, refusal=lambda: 429 * (rng.random() < REFUSED)) as server:
        started, agents = time.perf_counter(), [server.spec(), "random"]
        arena.round_robin("kuhn_poker", agents, deals=100, questions=0, concurrency=concurrency)
        return time.perf_counter() - started


if __name__ == "__main__":
    together, alone = seconds_with(32), seconds_with(1)
    print(f"1: {alone:.1f} s; 32: {together:.1f} s; {alone / together:.1f} times as fast")
