"""The planner's only source of chance: a SHA-256 of the seed and an identity, the same on every machine."""

import hashlib


def rank(seed: int, *identity: object) -> int:
    """A 64-bit number that orders things of one kind. Lower comes first."""
    text = "\x1f".join(map(str, (seed, *identity)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])
