"""Random streams, named by identity and never by the order in which work is done."""

import hashlib
import json

MAX_SEED = 2**63 - 1
BLOCK = 100  # deals in the unit of repeatability: an agent is made afresh for each block


def entropy(size: int, *identity: object) -> bytes:
    """A one-way hash, so that knowing one stream reveals nothing of another."""
    return hashlib.shake_128(json.dumps(identity).encode()).digest(size)


def stream(*identity: object) -> int:
    return int.from_bytes(entropy(8, *identity), "little")
