"""An agent's seed, which must not give it the random stream of an environment."""

import secrets
from typing import Self

import numpy as np

from risk_envs import checks

# The keys of an agent's random streams. An environment given the same seed uses none of them.
KERNEL_KEY, PYTHON_KEY, TIE_KEY = range(0xA6E27, 0xA6E27 + 3)
_MASK = 0x5EEDA6E2  # below 2^31, so a seed that suits any generator still does


class AgentSeed(int):
    """The seed that `compare` hands an agent's factory for the run of seed `run`.

    As a number it differs from the run's seed, so `default_rng(seed)` does not replay the environment's draws. An
    `Agent` derives streams of its own anyway, and derives them from `run`: it plays as it does with `seed=run`.
    """

    def __new__(cls, run: int) -> Self:
        return super().__new__(cls, run ^ _MASK)

    def __getnewargs__(self) -> tuple[int]:
        return (self.run,)

    @property
    def run(self) -> int:
        return self ^ _MASK


def seed_or_random(seed: int | None) -> int:
    """An agent's seed, checked."""
    if isinstance(seed, AgentSeed):
        return seed
    return secrets.randbits(128) if seed is None else checks.integer("seed", seed, 0)


def entropy_of(seed: int) -> int:
    """The number from which an `Agent` of this seed derives its streams."""
    return seed.run if isinstance(seed, AgentSeed) else seed


def stream(seed: int, key: int) -> np.random.SeedSequence:
    """One of the random streams of an agent with this seed."""
    return np.random.SeedSequence(entropy_of(seed), spawn_key=(key,))
