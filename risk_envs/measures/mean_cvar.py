import math
from dataclasses import dataclass
from functools import cached_property

from .. import checks
from ..arms import Arm
from ..checks import Numbers
from .base import Blend, Measure
from .cvar import CVaR, tail_surrogate, tail_weight
from .rank_dependent import RankDependent
from .variational import Variational


def blend_surrogate(loss: Numbers, threshold: Numbers, alpha: float, mean_weight: float) -> Numbers:
    """The loss and CVaR's surrogate, blended as the two measures are."""
    return mean_weight * loss + (1 - mean_weight) * tail_surrogate(loss, threshold, alpha)


@dataclass(frozen=True)
class MeanCVaR(RankDependent, Variational):
    """A blend: mean_weight * mean + (1 - mean_weight) * CVaR(alpha).

    It is the objective of [Kagrecha, Nair and Jagannathan (2019)](https://arxiv.org/abs/1906.00569).

    Args:
        alpha: The level of the CVaR, in (0, 1).
        mean_weight: The weight of the mean, from 0 to 1.

    Examples:
        >>> MeanCVaR(0.75, mean_weight=0.5).estimate([0, 0, 0, 8])  # the mean is 2, and the CVaR 8
        5.0
    """

    alpha: float = 0.95
    mean_weight: float = 0.5
    kinked = True
    concave = True
    _formula_fields = ("alpha", "mean_weight")

    def __post_init__(self) -> None:
        self._set(
            alpha=checks.level("alpha", self.alpha),
            mean_weight=checks.number("mean_weight", self.mean_weight, 0, 1, closed=True),
        )

    @cached_property
    def _cvar(self) -> CVaR:
        return CVaR(self.alpha)

    def distortion(self, share: Numbers) -> Numbers:
        return self.mean_weight * share + (1 - self.mean_weight) * tail_weight(share, self.alpha)

    def _true_risk(self, arm: Arm) -> float:
        # A part of weight 0 is left out, since it may be infinite while the other is not.
        mean = self.mean_weight * arm.expectation() if self.mean_weight > 0 else 0.0
        return mean + ((1 - self.mean_weight) * self._cvar._true_risk(arm) if self.mean_weight < 1 else 0.0)

    @property
    def threshold(self) -> Measure:
        return self._cvar.threshold

    def surrogate(self, loss: Numbers, threshold: Numbers) -> Numbers:
        return blend_surrogate(loss, threshold, self.alpha, self.mean_weight)

    @property
    def reach(self) -> float:
        return 1.0 if self.mean_weight else self._cvar.reach

    @property
    def curved(self) -> tuple[float, float]:
        return self._cvar.curved

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return self.mean_weight + (1 - self.mean_weight) * self._cvar.lipschitz()

    def as_blend(self) -> Blend:
        return Blend(self.alpha, self.mean_weight)
