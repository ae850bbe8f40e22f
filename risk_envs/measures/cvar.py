import math
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..arms import Arm
from ..checks import Numbers
from .base import Blend
from .rank_dependent import RankDependent
from .var import VaR
from .variational import Variational


def tail_weight(share: Numbers, alpha: float) -> Numbers:
    """The worst 1 - alpha of the losses share all the weight evenly."""
    return np.minimum(share / (1 - alpha), 1.0)


def tail_surrogate(loss: Numbers, threshold: Numbers, alpha: float) -> Numbers:
    """Its mean is at least the CVaR, and equal to that where the threshold is the VaR."""
    return threshold + np.maximum(loss - threshold, 0) / (1 - alpha)


@dataclass(frozen=True)
class CVaR(RankDependent, Variational):
    """Conditional value at risk: the mean of the worst 1 - alpha of the losses, the boundary atom split.

    It equals VaR + E max(X - VaR, 0) / (1 - alpha), and no other threshold than VaR makes that expression lower.

    See [Rockafellar and Uryasev (2002)](https://doi.org/10.1016/S0378-4266(02)00271-6).

    Args:
        alpha: The level, in (0, 1): 0.95 means the worst 5%.

    Examples:
        >>> round(CVaR(0.95).estimate([0] * 98 + [100] * 2), 9)
        40.0
    """

    alpha: float = 0.95
    kinked = True
    concave = True
    _formula_fields = ("alpha",)

    def __post_init__(self) -> None:
        self._set(alpha=checks.level("alpha", self.alpha))

    def distortion(self, share: Numbers) -> Numbers:
        return tail_weight(share, self.alpha)

    def _true_risk(self, arm: Arm) -> float:
        value_at_risk = arm.quantile(self.alpha)
        return value_at_risk + arm.excess(value_at_risk) / (1 - self.alpha)

    @property
    def threshold(self) -> VaR:
        return VaR(self.alpha)

    def surrogate(self, loss: Numbers, threshold: Numbers) -> Numbers:
        return tail_surrogate(loss, threshold, self.alpha)

    @property
    def reach(self) -> float:
        return 1 - self.alpha

    @property
    def curved(self) -> tuple[float, float]:
        return self.reach, self.reach

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return 1 / (1 - self.alpha)

    def as_blend(self) -> Blend:
        return Blend(self.alpha, mean_weight=0.0)
