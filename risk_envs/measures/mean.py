import math
from dataclasses import dataclass
from typing import Any

from ..arms import Arm
from ..checks import Floats
from .rank_dependent import RankDependent
from .variational import Variational


@dataclass(frozen=True)
class Mean(RankDependent, Variational):
    """The expected loss: no regard for risk."""

    curved = (0.0, 0.0)

    @staticmethod
    def distortion(share: Any, parameters: Floats) -> Any:
        return share

    def threshold(self, atoms: Floats, weights: Floats) -> float:
        return 0.0

    def surrogate(self, loss: float, threshold: float) -> float:
        return loss

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return 1.0

    def _true_risk(self, arm: Arm) -> float:
        return arm.expectation()
