"""Random instances of three loss families, in which the arm of lowest mean has the widest spread."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..arms import Arm, Beta, Gaussian, Lomax
from ..scenarios import Knowledge


@dataclass(frozen=True)
class Family:
    """Draws `n_arms` arms, each made by `arm(mean, spread)` from a point of the unit square.

    There is one point to a row and a column, so that none nearly tie. `knowledge` holds for every draw.
    """

    arm: Callable[[float, float], Arm]
    n_arms: int
    knowledge: Knowledge

    def __call__(self, rng: np.random.Generator) -> list[Arm]:
        n_arms = checks.integer("n_arms", self.n_arms, 2, checks.MAX_ARMS)
        ranks = np.array([np.arange(n_arms), [n_arms - 1, *rng.permutation(n_arms - 1)]])
        means, spreads = rng.permutation((ranks + rng.uniform(0.3, 0.7, ranks.shape)) / n_arms, axis=1)
        return list(map(self.arm, means.tolist(), spreads.tolist()))

    def of(self, instance_seed: int | None) -> "list[Arm] | Family":
        """The instance of that seed; for None, the family itself, from which each episode draws its own."""
        if instance_seed is None:
            return self
        return self(np.random.default_rng(checks.integer("instance_seed", instance_seed, 0)))


def _gaussian(mean: float, spread: float) -> Arm:
    return Gaussian(mean, 0.4 + 1.6 * spread)


def _beta(mean: float, spread: float) -> Arm:
    return Beta.with_moments(0.25 + 0.25 * mean, (0.04 + 0.32 * spread) ** 2)


def _lomax(mean: float, spread: float) -> Arm:
    shape, tail_mean = 4.5 - 2 * spread, 0.3 + 1.2 * spread
    return Lomax(shape, tail_mean * (shape - 1)) + (2 + 1.5 * mean - tail_mean)


def sub_gaussian(n_arms: int = 5, instance_seed: int | None = 0) -> list[Arm] | Family:
    """Gaussian losses with means in (0, 1) and standard deviations in (0.4, 2)."""
    return Family(_gaussian, n_arms, Knowledge(sigma=2.0)).of(instance_seed)


def bounded(n_arms: int = 5, instance_seed: int | None = 0) -> list[Arm] | Family:
    """Beta losses on [0, 1] with means in (0.25, 0.5) and standard deviations in (0.04, 0.36)."""
    return Family(_beta, n_arms, Knowledge(support=(0.0, 1.0), sigma=0.5)).of(instance_seed)


def heavy_tailed(n_arms: int = 5, instance_seed: int | None = 0) -> list[Arm] | Family:
    """Shifted Lomax losses with means in (2, 3.5) and tail indices in (2.5, 4.5)."""
    return Family(_lomax, n_arms, Knowledge(support=(0.5, math.inf))).of(instance_seed)
