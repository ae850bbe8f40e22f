import math
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..checks import Floats
from .base import Equivariance, Measure


@dataclass(frozen=True)
class EVaR(Measure):
    """Entropic value at risk: the infimum over t > 0 of ln(E exp(t X) / (1 - alpha)) / t.

    This is Chernoff's bound on VaR. It lies between CVaR and the highest loss, and is that loss where it has a
    probability of 1 - alpha or more. On a tail that is heavier than exponential it is infinite.

    See [Ahmadi-Javid (2012)](https://doi.org/10.1007/s10957-011-9968-2).

    Args:
        alpha: The level, in (0, 1), as in `CVaR`.

    Examples:
        >>> round(EVaR(0.95).estimate([0] * 98 + [100] * 2), 6)
        86.584951
    """

    alpha: float = 0.95
    monotone = True
    explosive = True
    _formula_fields = ("alpha",)

    def __post_init__(self) -> None:
        self._set(alpha=checks.level("alpha", self.alpha))

    @property
    def equivariance(self) -> Equivariance:
        return Equivariance(1.0, 1)

    def risk(self, atoms: Floats, weights: Floats) -> float:
        """At the best t, the law tilted by exp(t X) diverges from X's own by ln(1 / (1 - alpha)): Newton finds it."""
        atoms, weights, wanted = atoms[weights > 0], weights[weights > 0], -math.log1p(-self.alpha)
        below = atoms - atoms[-1]
        if weights[below == 0].sum() >= (1 - self.alpha) * (1 - 1e-14):
            return float(atoms[-1])
        unit = (weights * np.abs(below - (weights * below).sum())).sum()
        t, low, high, lowest = 1.0, 0.0, math.inf, 0.0
        for _ in range(200):
            log_mean, tilted_mean, tilted_variance = _tilted(below / unit, np.log(weights), t)
            lowest, excess = min(lowest, (log_mean + wanted) / t), t * tilted_mean - log_mean - wanted
            low, high = (low, t) if excess > 0 else (t, high)
            if abs(excess) <= 1e-9 * wanted or high - low <= 1e-9 * low:
                break
            t -= excess / max(t * tilted_variance, 1e-300)
            if not low < t < min(high, 16 * low if low else high):
                t = 16 * low if high == math.inf else (low + high) / 2
        return float(atoms[-1] + unit * lowest)


def _tilted(losses: Floats, log_weights: Floats, t: float) -> tuple[float, float, float]:
    """ln E exp(t X), and the mean and variance of the law tilted by it."""
    exponents = log_weights + t * losses
    masses = np.exp(exponents - exponents.max())
    mean = (masses * losses).sum() / masses.sum()
    return exponents.max() + math.log(masses.sum()), mean, (masses * (losses - mean) ** 2).sum() / masses.sum()
