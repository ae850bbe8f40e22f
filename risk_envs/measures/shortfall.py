import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .. import checks
from ..checks import Floats
from .base import Equivariance, Measure
from .searching import body
from .user_curve import LOSSES, Curve, UserCurve


@dataclass(frozen=True, repr=False)
class Shortfall(Measure):
    """Utility-based shortfall risk: the lowest z with E loss_function(X - z) <= threshold.

    The loss function must be convex and increasing, and take values on both sides of the threshold.

    See [Föllmer and Schied (2002)](https://doi.org/10.1007/s007800200072).

    Args:
        loss_function: The cost of a loss beyond z. exp(theta y), with a threshold of 1, gives the entropic risk.
        threshold: The highest expected cost that is acceptable.

    Examples:
        >>> round(Shortfall(np.exp, 1).estimate([1000, 1001]), 9)
        1000.620114507
    """

    loss_function: Curve
    threshold: float
    _cost: UserCurve = field(init=False, repr=False, compare=False)
    monotone = True
    _formula_fields = ("threshold", "tolerated")

    def __post_init__(self) -> None:
        curve = UserCurve("the loss function", self.loss_function, LOSSES)
        self._set(_cost=curve, threshold=checks.number("threshold", self.threshold))
        curve.require_rising()
        curve.require_convex()
        curve.require(curve(-1e30) < self.threshold < curve(1e30), f"pass through the threshold {self.threshold:g}")

    @cached_property
    def tolerated(self) -> float:
        """The highest y at which the loss function meets the threshold: a sure loss x has the risk x - y."""
        low, high = -1e30, 1e30
        while low < (middle := (low + high) / 2) < high and high - low > 1e-30:
            low, high = (middle, high) if self._cost(middle) <= self.threshold else (low, middle)
        return low

    def risk(self, atoms: Floats, weights: Floats) -> float:
        median, width = body(atoms, weights)
        low = high = median - self.tolerated
        if width == 0:
            return float(low)
        over = under = _excess(self, low, atoms, weights)
        step = width
        while over <= 0:
            high, under, low, step = low, over, low - step, 2 * step
            over = _excess(self, low, atoms, weights)
        while under > 0:
            low, over, high, step = high, under, high + step, 2 * step
            under = _excess(self, high, atoms, weights)
        # False position, by the Illinois rule; a bisection now and then copes with overflow.
        last = 0.0
        for attempt in range(400):
            tolerance = 1e-14 * (min(abs(low), abs(high)) + width)
            if under == 0 or high - low <= 2 * tolerance:
                break
            share = 0.5 if attempt % 6 == 5 or math.isinf(over) else under / (under - over)
            z = min(max(high - share * (high - low), low + tolerance), high - tolerance)
            value = _excess(self, z, atoms, weights)
            damping, last = 0.5 if (value > 0) == (last > 0) else 1.0, value
            low, over, high, under = (z, value, high, under * damping) if value > 0 else (low, over * damping, z, value)
        return float(high)

    @property
    def explosive(self) -> bool:
        return self._cost.grows_exponentially()

    @property
    def equivariance(self) -> Equivariance:
        return Equivariance(1.0, None)

    def lipschitz(self, loss_range: float = math.inf) -> float:
        reach = abs(self.tolerated) + loss_range
        steepest, flattest = (self._cost.slope_beyond(point) for point in (reach, -reach))
        return float(np.divide(steepest, flattest)) if flattest > 0 else math.inf


def _excess(measure: Shortfall, z: float, atoms: Floats, weights: Floats) -> float:
    return (weights * measure._cost(atoms - z)).sum() - measure.threshold
