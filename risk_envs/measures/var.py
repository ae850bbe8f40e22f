from dataclasses import dataclass
from typing import Any

from .. import checks, ties
from ..arms import Arm
from ..checks import Floats
from .rank_dependent import RankDependent


@dataclass(frozen=True)
class VaR(RankDependent):
    """Value at risk: the lowest x with P(X <= x) >= alpha.

    >>> VaR(0.95).estimate(range(1, 101))
    95.0
    """

    alpha: float = 0.95

    def __post_init__(self) -> None:
        self._set(alpha=checks.level("alpha", self.alpha))

    def _parameters(self) -> tuple[float, ...]:
        return (self.reach,)

    @staticmethod
    def distortion(share: Any, parameters: Floats) -> Any:
        return 1.0 * (share > parameters[0])

    @property
    def reach(self) -> float:
        return min(ties.tail_share(self.alpha), 1 - 1e-16)

    @property
    def curved(self) -> tuple[float, float]:
        return self.reach, self.reach

    def _true_risk(self, arm: Arm) -> float:
        return arm.quantile(self.alpha)
