"""Random instances of three loss families, in which the arm of lowest mean has the widest spread."""

from collections.abc import Iterator

import numpy as np

from .. import checks
from ..arms import Arm, Beta, Gaussian, Lomax


def _means_and_spreads(n_arms: int, instance_seed: int) -> Iterator[tuple[float, float]]:
    """A point of the unit square for each arm, in random order: one to a row and a column, so none nearly tie."""
    n_arms = checks.integer("n_arms", n_arms, 2, checks.MAX_ARMS)
    rng = np.random.default_rng(checks.integer("instance_seed", instance_seed, 0))
    ranks = np.array([np.arange(n_arms), [n_arms - 1, *rng.permutation(n_arms - 1)]])
    means, spreads = rng.permutation((ranks + rng.uniform(0.3, 0.7, ranks.shape)) / n_arms, axis=1)
    return zip(means.tolist(), spreads.tolist(), strict=True)


def sub_gaussian(n_arms: int = 5, instance_seed: int = 0) -> list[Arm]:
    """Gaussian losses with means in (0, 1) and standard deviations in (0.4, 2)."""
    return [Gaussian(mean, 0.4 + 1.6 * spread) for mean, spread in _means_and_spreads(n_arms, instance_seed)]


def bounded(n_arms: int = 5, instance_seed: int = 0) -> list[Arm]:
    """Beta losses on [0, 1] with means in (0.25, 0.5) and standard deviations in (0.04, 0.36)."""
    points = _means_and_spreads(n_arms, instance_seed)
    return [Beta.with_moments(0.25 + 0.25 * mean, (0.04 + 0.32 * spread) ** 2) for mean, spread in points]


def heavy_tailed(n_arms: int = 5, instance_seed: int = 0) -> list[Arm]:
    """Shifted Lomax losses with means in (2, 3.5) and tail indices in (2.5, 4.5)."""
    arms = []
    for mean, spread in _means_and_spreads(n_arms, instance_seed):
        shape, tail_mean = 4.5 - 2 * spread, 0.3 + 1.2 * spread
        arms.append(Lomax(shape, tail_mean * (shape - 1)) + (2 + 1.5 * mean - tail_mean))
    return arms
