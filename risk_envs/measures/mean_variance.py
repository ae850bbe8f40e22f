import math
from dataclasses import dataclass, replace

from .. import checks
from ..arms import Arm
from ..checks import Floats, Integers, Numbers
from .base import Equivariance
from .formula import Formula
from .mean import Mean
from .variational import Variational


def mean_variance(mean: Numbers, variance: Numbers, gamma: float) -> Numbers:
    """The risk of a law with these moments."""
    return gamma * mean + variance


@dataclass(frozen=True)
class MeanVariance(Variational):
    """A trade-off: gamma * mean + variance. Not monotone, and gamma has the unit of the losses.

    A sample's variance has the divisor N. The idea is that of
    [Markowitz (1952)](https://doi.org/10.1111/j.1540-6261.1952.tb01525.x), and this form that of
    [Sani, Lazaric and Munos (2012)](https://arxiv.org/abs/1301.1936), for losses.

    Args:
        gamma: The weight of the mean, at least 0. At 0 the risk is the variance.

    Examples:
        >>> MeanVariance(gamma=3).estimate([0, 4])  # the mean is 2, and the variance 4
        10.0
    """

    gamma: float = 1.0
    _formula_fields = ("gamma",)

    def __post_init__(self) -> None:
        self._set(gamma=checks.number("gamma", self.gamma, 0, closed=True))

    def risk(self, atoms: Floats, weights: Floats) -> float:
        mean = (weights * atoms).sum()
        return float(mean_variance(mean, (weights * (atoms - mean) ** 2).sum(), self.gamma))

    def risk_of_rows(self, rows: Floats, sizes: Integers) -> Floats:
        means = Mean().risk_of_rows(rows, sizes)
        return Mean().risk_of_rows(self.surrogate(rows, means[:, None]), sizes)

    def as_formula(self) -> Formula | None:
        formula = super().as_formula()
        return formula and replace(formula, gamma=self.gamma)

    @property
    def threshold(self) -> Mean:
        return Mean()

    def surrogate(self, loss: Numbers, threshold: Numbers) -> Numbers:
        return mean_variance(loss, (loss - threshold) ** 2, self.gamma)

    @property
    def equivariance(self) -> Equivariance:
        return Equivariance(self.gamma, 2)

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return self.gamma + 2 * loss_range

    def _true_risk(self, arm: Arm) -> float:
        return mean_variance(arm.expectation(), arm.variance(), self.gamma)
