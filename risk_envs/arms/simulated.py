"""An arm from a user's simulator."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from .finite import Empirical


class Simulated(Empirical):
    """Losses from a simulator, which is sampled once; pulls then resample those draws.

    So the true risk is exactly that of the stored draws, and only approaches the simulator's as they grow in number.

    Args:
        simulator: `simulator(rng, size)` returns `size` independent losses, drawn from the NumPy generator `rng`.
        draws: How many to store.
        seed: The seed of `rng`.

    Examples:
        >>> Simulated(lambda rng, size: rng.integers(1, 7, size) + rng.integers(1, 7, size)).quantile(0.95)
        11.0
    """

    def __init__(
        self, simulator: Callable[[np.random.Generator, int], ArrayLike], draws: int = 100_000, seed: int = 0
    ) -> None:
        checks.function("a simulator", simulator, "rng", "size")
        draws = checks.integer("draws", draws, 1, checks.MAX_HORIZON)
        returned = simulator(np.random.default_rng(checks.integer("seed", seed, 0)), draws)
        losses = checks.vector(f"the {draws:,} losses that the simulator returns", returned)
        if losses.size != draws:
            raise ValueError(f"the simulator was asked for {draws:,} losses, and returned {losses.size:,}")
        super().__init__(losses)
