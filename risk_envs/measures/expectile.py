import math
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..arms import Arm
from ..checks import Floats
from .base import Equivariance, Measure


@dataclass(frozen=True)
class Expectile(Measure):
    """The z with tau E max(X - z, 0) = (1 - tau) E max(z - X, 0), for tau from 1/2, where it is the mean, to below 1.

    See [Newey and Powell (1987)](https://doi.org/10.2307/1911031).

    Args:
        tau: The weight of the losses above z, in [0.5, 1).

    Examples:
        >>> round(Expectile(0.9).estimate([0, 1]), 9)
        0.9
    """

    tau: float = 0.9
    monotone = True
    _formula_fields = ("tau",)

    def __post_init__(self) -> None:
        self._set(tau=checks.level("tau", self.tau))
        if self.tau < 0.5:
            raise ValueError(f"tau must be at least 0.5, not {self.tau}; for the worse side write {1 - self.tau:g}")

    def risk(self, atoms: Floats, weights: Floats) -> float:
        """z is the mean once the losses above it weigh tau and the others 1 - tau. Each pass moves it up to there."""
        z, first_above = (weights * atoms).sum(), -1
        while (atoms <= z).sum() > first_above:
            first_above = (atoms <= z).sum()
            tilted = weights * np.where(atoms > z, self.tau, 1 - self.tau)
            z += (tilted * (atoms - z)).sum() / tilted.sum()
        return float(z)

    @property
    def equivariance(self) -> Equivariance:
        return Equivariance(1.0, 1)

    def _true_risk(self, arm: Arm) -> float:
        z = mean = arm.expectation()
        for _ in range(200 * math.isfinite(mean)):  # Newton's steps, from below, on a convex function
            surplus = (2 * self.tau - 1) * arm.excess(z) - (1 - self.tau) * (z - mean)
            z += (step := surplus / ((2 * self.tau - 1) * arm.survival(z) + 1 - self.tau))
            if step <= 1e-12 * (z - mean):
                break
        return z

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return self.tau / (1 - self.tau)
