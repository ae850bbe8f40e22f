import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks
from ..arms import Arm
from ..checks import Floats
from .rank_dependent import RankDependent
from .var import VaR
from .variational import Variational


@dataclass(frozen=True)
class MeanCVaR(RankDependent, Variational):
    """A blend: mean_weight * mean + (1 - mean_weight) * CVaR(alpha)."""

    alpha: float = 0.95
    mean_weight: float = 0.5

    def __post_init__(self) -> None:
        self._set(
            alpha=checks.level("alpha", self.alpha),
            mean_weight=checks.number("mean_weight", self.mean_weight, 0, 1, closed=True),
        )

    def _parameters(self) -> tuple[float, ...]:
        return 1 - self.alpha, self.mean_weight

    @staticmethod
    def distortion(share: Any, parameters: Floats) -> Any:
        return parameters[1] * share + (1 - parameters[1]) * np.minimum(share / parameters[0], 1.0)

    @property
    def curved(self) -> tuple[float, float]:
        return 1 - self.alpha, 1 - self.alpha

    @property
    def reach(self) -> float:
        return 1.0 if self.mean_weight else 1 - self.alpha

    def threshold(self, atoms: Floats, weights: Floats) -> float:
        return VaR(self.alpha).risk(atoms, weights)

    def surrogate(self, loss: float, threshold: float) -> float:
        tail = threshold + max(loss - threshold, 0) / (1 - self.alpha)
        return self.mean_weight * loss + (1 - self.mean_weight) * tail

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return self.mean_weight + (1 - self.mean_weight) / (1 - self.alpha)

    def _true_risk(self, arm: Arm) -> float:
        # A part of weight 0 is left out, since it may be infinite while the other is not.
        risk = self.mean_weight * arm.expectation() if self.mean_weight > 0 else 0.0
        if self.mean_weight < 1:
            quantile = arm.quantile(self.alpha)
            risk += (1 - self.mean_weight) * (quantile + arm.excess(quantile) / (1 - self.alpha))
        return risk
