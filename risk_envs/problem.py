"""All that an agent may know."""

import math
from dataclasses import dataclass

from . import checks
from .measures import Measure, as_measure


@dataclass(frozen=True, init=False)
class Problem:
    """A bandit problem, without its ground truth.

    Args:
        n_arms: The number of arms.
        risk: The measure to minimise, or its text form.
        horizon: The number of pulls, if known.
        support: Bounds on every arm's losses.
        sigma: A sub-Gaussian parameter that holds for every arm, if there is one.
    """

    n_arms: int
    risk: Measure
    horizon: int | None
    support: tuple[float, float]
    sigma: float | None

    def __init__(
        self,
        n_arms: int,
        risk: Measure | str,
        horizon: int | None = None,
        support: tuple[float, float] = (-math.inf, math.inf),
        sigma: float | None = None,
    ) -> None:
        self.__dict__.update(
            n_arms=checks.integer("n_arms", n_arms, 1, checks.MAX_ARMS),
            risk=as_measure(risk),
            horizon=None if horizon is None else checks.integer("horizon", horizon, 1, checks.MAX_HORIZON),
            support=checks.support(support),
            sigma=None if sigma is None else checks.number("sigma", sigma, 0, closed=True),
        )

    @property
    def loss_range(self) -> float:
        """The width of the support; infinite unless both its ends are known."""
        return self.support[1] - self.support[0]
