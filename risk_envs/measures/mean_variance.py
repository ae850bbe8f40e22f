import math
from dataclasses import dataclass
from typing import Any

from .. import checks
from ..arms import Arm
from ..checks import Floats
from .formula import FormulaMeasure, Lift, Routine
from .variational import Variational


def mean_variance(mean: Any, variance: Any, gamma: float) -> Any:
    """The risk of a law with these moments."""
    return gamma * mean + variance


@dataclass(frozen=True)
class MeanVariance(FormulaMeasure, Variational):
    """A trade-off: gamma * mean + variance. Not monotone, and gamma has the unit of the losses."""

    gamma: float = 1.0

    def __post_init__(self) -> None:
        self._set(gamma=checks.number("gamma", self.gamma, 0, closed=True))

    def _parameters(self) -> tuple[float, ...]:
        return (self.gamma,)

    def routine(self, lift: Lift) -> Routine:
        combine = lift(mean_variance)

        def risk(atoms: Floats, weights: Floats, parameters: Floats) -> float:
            mean = (weights * atoms).sum()
            return combine(mean, (weights * (atoms - mean) ** 2).sum(), parameters[0])

        return risk

    def threshold(self, atoms: Floats, weights: Floats) -> float:
        return float((weights * atoms).sum())

    def surrogate(self, loss: float, threshold: float) -> float:
        return mean_variance(loss, (loss - threshold) ** 2, self.gamma)

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return self.gamma + 2 * loss_range

    def _true_risk(self, arm: Arm) -> float:
        return mean_variance(arm.expectation(), arm.variance(), self.gamma)
