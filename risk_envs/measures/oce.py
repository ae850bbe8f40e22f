import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..checks import Floats
from .formula import FormulaMeasure, Lift, Routine, as_it_is
from .searching import body
from .user_curve import LOSSES, UserCurve
from .variational import Variational

_GOLDEN = (3 - math.sqrt(5)) / 2


@dataclass(frozen=True, repr=False)
class OCE(FormulaMeasure, Variational):
    """The optimised certainty equivalent: the minimum over z of z + E phi(X - z).

    phi must be convex and increasing, with phi(0) = 0 and phi(y) >= y, so that a sure loss is its own risk.

    >>> round(OCE(lambda y: max(y, 0) / 0.05).estimate(range(1, 101)), 9)
    98.0
    """

    phi: Callable[[Any], Any]
    monotone = True

    def __post_init__(self) -> None:
        phi = UserCurve("phi", self.phi, LOSSES)
        phi.require_rising()
        phi.require_convex()
        phi.require(abs(phi(0.0)) <= 1e-12, "be 0 at 0")
        phi.require((phi(LOSSES) >= LOSSES - 1e-9 * (1 + abs(LOSSES))).all(), "have phi(y) >= y, so a slope of 1 at 0")
        self._set(_curves=(phi,))

    def _minimiser(self, lift: Lift) -> Callable[[Floats, Floats, Floats], tuple[float, float]]:
        phi, start = lift(self.user_curves[0]), lift(body)

        def cost_at(z: float, atoms: Floats, weights: Floats, parameters: Floats) -> float:
            return z + (weights * phi(atoms - z, parameters)).sum()

        cost = lift(cost_at)

        def beyond_minimum(
            z: float, step: float, end: float, atoms: Floats, weights: Floats, parameters: Floats
        ) -> float:
            last = cost(z, atoms, weights, parameters)
            while (end - z - step) * step > 0:
                z, step, before = z + step, 2 * step, last
                last = cost(z, atoms, weights, parameters)
                if last >= before and not (step > 0 and math.isinf(last)):  # only a low z overflows
                    return z
            return end

        beyond = lift(beyond_minimum)

        def minimise(atoms: Floats, weights: Floats, parameters: Floats) -> tuple[float, float]:
            median, width = start(atoms, weights)
            low = beyond(median, -width, atoms[0], atoms, weights, parameters)
            high = beyond(median, width, atoms[-1], atoms, weights, parameters)
            z = low + _GOLDEN * (high - low)
            best = cost(z, atoms, weights, parameters)
            for _ in range(64):  # golden section, to 1e-13 of the bracket
                trial = z + _GOLDEN * (high - z if high - z > z - low else low - z)
                value = cost(trial, atoms, weights, parameters)
                if value < best or (math.isinf(best) and trial > z):
                    z, best, trial = trial, value, z
                low, high = (trial, high) if trial < z else (low, trial)
            return z, best

        return minimise

    def routine(self, lift: Lift) -> Routine:
        minimise = lift(self._minimiser(lift))
        return lambda atoms, weights, parameters: minimise(atoms, weights, parameters)[1]

    def threshold(self, atoms: Floats, weights: Floats) -> float:
        return self._minimiser(as_it_is)(atoms, weights, self.parameters)[0]

    def surrogate(self, loss: float, threshold: float) -> float:
        return threshold + float(self.user_curves[0](loss - threshold))

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return self.user_curves[0].slope_beyond(loss_range)
