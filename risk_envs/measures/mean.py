import math
from dataclasses import dataclass
from typing import Any

from ..arms import Arm
from ..checks import Floats
from .rank_dependent import RankDependent


@dataclass(frozen=True)
class Mean(RankDependent):
    """The expected loss: no regard for risk."""

    curved = (0.0, 0.0)

    @staticmethod
    def distortion(share: Any, parameters: Floats) -> Any:
        return share

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return 1.0

    def _true_risk(self, arm: Arm) -> float:
        return arm.expectation()
