import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks
from ..checks import Floats
from .rank_dependent import RankDependent


@dataclass(frozen=True)
class ExponentialSpectral(RankDependent):
    """The spectral measure whose spectrum is k exp(-k (1 - u)) / (1 - exp(-k)).

    >>> round(ExponentialSpectral(5).estimate([1, 2, 3, 4]), 9)
    3.625583501
    """

    k: float = 5.0

    def __post_init__(self) -> None:
        self._set(k=checks.number("k", self.k, 0))

    def _parameters(self) -> tuple[float, ...]:
        return self.k, math.expm1(-self.k)

    @staticmethod
    def distortion(share: Any, parameters: Floats) -> Any:
        return np.expm1(-parameters[0] * share) / parameters[1]

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return -self.k / math.expm1(-self.k)
