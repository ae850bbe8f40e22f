import math
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..arms import Arm
from ..checks import Floats, Numbers
from .base import Equivariance
from .variational import Variational

_LARGEST_EXPONENT = 700


@dataclass(frozen=True)
class Entropic(Variational):
    """ln(E exp(theta X)) / theta: the certainty equivalent under exponential utility.

    It is the criterion of [Howard and Matheson (1972)](https://doi.org/10.1287/mnsc.18.7.356).

    Args:
        theta: The aversion to risk, above 0, per unit of loss. Towards 0 the risk is the mean.

    Examples:
        >>> round(Entropic(1).estimate([1000, 1001]), 9)
        1000.620114507
    """

    theta: float = 0.1
    monotone = True
    explosive = True
    _formula_fields = ("theta",)

    def __post_init__(self) -> None:
        self._set(theta=checks.number("theta", self.theta, 0))

    def risk(self, atoms: Floats, weights: Floats) -> float:
        exponents = self.theta * (atoms - atoms[-1])
        total = (weights * np.exp(exponents)).sum()
        # Near 1 the sum has lost the digits that a small theta needs.
        log = math.log1p((weights * np.expm1(exponents)).sum()) if total > 0.99 else math.log(total)
        return float(atoms[-1] + log / self.theta)

    @property
    def threshold(self) -> "Entropic":
        return self

    def surrogate(self, loss: Numbers, threshold: Numbers) -> Numbers:
        return threshold + np.expm1(np.minimum(self.theta * (loss - threshold), _LARGEST_EXPONENT)) / self.theta

    @property
    def equivariance(self) -> Equivariance:
        return Equivariance(1.0, None)

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return math.exp(self.theta * loss_range) if self.theta * loss_range < _LARGEST_EXPONENT else math.inf

    def _true_risk(self, arm: Arm) -> float:
        if parts := arm.parts():
            return self.estimate([self.of(part) for part, _ in parts], [share for _, share in parts])
        exact = arm.entropic_risk(self.theta)
        return super()._true_risk(arm) if exact is None else exact
