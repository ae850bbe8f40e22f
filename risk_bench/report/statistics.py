"""Intervals and comparisons across seeds."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from risk_envs.checks import Flags, Floats

FEWEST_SEEDS = 5
"""For a verdict. With fewer, equal agents differ the same way on every seed in one comparison of eight or more."""


def mean_interval(
    values: ArrayLike, confidence: float = 0.95, worst: ArrayLike = -np.inf
) -> tuple[Floats, Floats, Floats]:
    """The mean along the first axis and the ends of its interval, which are NaN for a single value.

    Student's interval is too short on the long side of a skewed sample. So each end is also found by the Bayesian
    bootstrap, with one more value beyond the sample's extreme, and the wider holds. A `worst` value that could have
    come, but need not have shown, takes that place at the upper end.
    """
    values = np.asarray(values, dtype=np.float64)
    mean, level = values.mean(axis=0), (1 + confidence) / 2
    if len(values) < 2:
        return mean, mean * np.nan, mean * np.nan
    return mean, mean - _reach(mean - values, level, -np.inf), mean + _reach(values - mean, level, worst - mean)


def _reach(deviations: Floats, level: float, worst: ArrayLike) -> Floats:
    """How far above the sample's mean the true one may lie."""
    count, highest = len(deviations), deviations.max(axis=0)
    student = special.stdtrit(count - 1, level) * deviations.std(axis=0, ddof=1) / np.sqrt(count)
    lopsided = np.maximum(highest + deviations.min(axis=0) - 2 * np.median(deviations, axis=0), 0)
    unseen = np.maximum(highest + lopsided, worst)
    unit = np.maximum(np.maximum(unseen, -deviations.min(axis=0)), 1e-300)
    # The mean under flat Dirichlet weights has these moments. A gamma law that has them too gives its quantile.
    centred = (np.concatenate([deviations, [unseen]]) - (shift := unseen / (count + 1))) / unit
    spread = np.sqrt((centred**2).mean(axis=0) / (count + 2))
    skewness = 2 * (centred**3).mean(axis=0) / ((count + 2) * (count + 3) * np.maximum(spread, 1e-50) ** 3)
    shape = 4 / np.maximum(skewness, 1e-3) ** 2
    return np.maximum(student, shift + unit * spread * (special.gammaincinv(shape, level) - shape) / np.sqrt(shape))


def sign_test(differences: Floats) -> float:
    """The exact two-sided p-value for paired outcomes that are each right or wrong (McNemar's test)."""
    worse, better = int((differences > 0).sum()), int((differences < 0).sum())
    return min(2 * float(special.bdtr(min(worse, better), worse + better, 0.5)), 1.0) if worse + better else 1.0


def share_interval(outcomes: Flags) -> tuple[float, float, float]:
    """The share of true outcomes, and the ends of its exact (Clopper-Pearson) 95% interval."""
    hits, misses = int(np.sum(outcomes)), int(np.sum(~outcomes))
    low = special.betaincinv(hits, misses + 1, 0.025) if hits else 0.0
    high = special.betaincinv(hits + 1, misses, 0.975) if misses else 1.0
    return hits / (hits + misses), float(low), float(high)
