import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks
from ..checks import Floats
from .formula import FormulaMeasure, Lift, Routine
from .searching import body
from .user_curve import LOSSES, UserCurve


@dataclass(frozen=True, repr=False)
class Shortfall(FormulaMeasure):
    """Utility-based shortfall risk: the lowest z with E loss_function(X - z) <= threshold.

    The loss function must be convex and increasing, and take values on both sides of the threshold.

    >>> round(Shortfall(np.exp, 1).estimate([1000, 1001]), 9)
    1000.620114507
    """

    loss_function: Callable[[Any], Any]
    threshold: float
    monotone = True

    def __post_init__(self) -> None:
        curve = UserCurve("the loss function", self.loss_function, LOSSES)
        self._set(_curves=(curve,), threshold=checks.number("threshold", self.threshold))
        curve.require_rising()
        curve.require_convex()
        curve.require(curve(-1e30) < self.threshold < curve(1e30), f"pass through the threshold {self.threshold:g}")

    def _parameters(self) -> tuple[float, ...]:
        """The threshold, and the highest y at which the loss function meets it: a sure loss x has the risk x - y."""
        low, high = -1e30, 1e30
        while low < (middle := (low + high) / 2) < high and high - low > 1e-30:
            low, high = (middle, high) if self.user_curves[0](middle) <= self.threshold else (low, middle)
        return self.threshold, low

    def routine(self, lift: Lift) -> Routine:
        loss_function, start = lift(self.user_curves[0]), lift(body)

        def excess_at(z: float, atoms: Floats, weights: Floats, parameters: Floats) -> float:
            return (weights * loss_function(atoms - z, parameters)).sum() - parameters[0]

        excess = lift(excess_at)

        def risk(atoms: Floats, weights: Floats, parameters: Floats) -> float:
            median, width = start(atoms, weights)
            low = high = median - parameters[1]
            if width == 0:
                return low
            over = under = excess(low, atoms, weights, parameters)
            step = width
            while over <= 0:
                high, under, low, step = low, over, low - step, 2 * step
                over = excess(low, atoms, weights, parameters)
            while under > 0:
                low, over, high, step = high, under, high + step, 2 * step
                under = excess(high, atoms, weights, parameters)
            # False position, by the Illinois rule; a bisection now and then copes with overflow.
            last = 0.0
            for attempt in range(400):
                tolerance = 1e-14 * (min(abs(low), abs(high)) + width)
                if under == 0 or high - low <= 2 * tolerance:
                    break
                share = 0.5 if attempt % 6 == 5 or math.isinf(over) else under / (under - over)
                z = min(max(high - share * (high - low), low + tolerance), high - tolerance)
                value = excess(z, atoms, weights, parameters)
                damping, last = 0.5 if (value > 0) == (last > 0) else 1.0, value
                low, over, high, under = (
                    (z, value, high, under * damping) if value > 0 else (low, over * damping, z, value)
                )
            return high

        return risk

    def lipschitz(self, loss_range: float = math.inf) -> float:
        reach = abs(self.parameters[1]) + loss_range
        steepest, flattest = (self.user_curves[0].slope_beyond(point) for point in (reach, -reach))
        return float(np.divide(steepest, flattest)) if flattest > 0 else math.inf
