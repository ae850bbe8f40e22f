"""What agents are told of the losses."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .. import checks
from ..arms import Arm
from ..arms.base import joint_outcomes, joint_support
from ..arms.named import naming_arm
from ..measures import Measure
from ..measures.limit import outgrows
from ..problem import Problem

_UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Knowledge:
    """The fields of `Problem` that describe the losses. None says nothing.

    Args:
        support: Bounds on every arm's losses.
        sigma: A sub-Gaussian parameter that holds for every arm.
        outcomes: Every possible loss, ascending.

    Examples:
        >>> from risk_envs.arms import Bernoulli
        >>> Knowledge.of((Bernoulli(0.1), Bernoulli(0.5)))
        Knowledge(support=(0.0, 1.0), sigma=0.5, outcomes=(0.0, 1.0))
    """

    support: tuple[float, float] | None = None
    sigma: float | None = None
    outcomes: tuple[float, ...] | None = None

    @classmethod
    def declared(cls, support: tuple[float, float] | None, sigma: float | None, outcomes: ArrayLike | None) -> Self:
        """From a user's arguments."""
        checked = Problem(1, "mean", None, _UNBOUNDED if support is None else support, sigma, outcomes=outcomes)
        return cls(None if support is None else checks.support(support), checked.sigma, checked.outcomes)

    @classmethod
    def of(cls, arms: tuple[Arm, ...]) -> Self:
        """All that is true of these arms."""
        sigmas = [sigma for arm in arms if (sigma := arm.sub_gaussian) is not None]
        few = all(arm.outcomes is not None and arm.outcomes.size <= checks.MAX_OUTCOMES for arm in arms)
        outcomes = joint_outcomes(arms) if few else None
        listed = None if outcomes is None or outcomes.size > checks.MAX_OUTCOMES else tuple(outcomes.tolist())
        return cls(joint_support(arms), max(sigmas) if len(sigmas) == len(arms) else None, listed)

    def over(self, default: "Knowledge") -> "Knowledge":
        """This, with the `default` for the rest. Beside another range that would give the true one away."""
        stated = self.support or (self.outcomes and (self.outcomes[0], self.outcomes[-1]))
        if stated and stated != (default.support or _UNBOUNDED):
            return self
        sigma = default.sigma if self.sigma is None else self.sigma
        return Knowledge(default.support, sigma, self.outcomes or default.outcomes)

    def problem(self, n_arms: int, risk: Measure | str) -> Problem:
        """The problem of so many arms, of which this is known."""
        return Problem(n_arms, risk, None, self.support or _UNBOUNDED, self.sigma, outcomes=self.outcomes)

    def check(self, arms: Mapping[str, Arm]) -> None:
        """Raise unless this is true of every arm."""
        for name, arm in arms.items():
            with naming_arm(name):
                if self.support and not self.support[0] <= arm.support[0] <= arm.support[1] <= self.support[1]:
                    raise ValueError(f"its losses span {arm.support}, and leave the support {self.support}; widen that")
                if self.outcomes:
                    _check_outcomes(arm, self.outcomes)
                if self.sigma is not None:
                    _check_sigma(arm, self.sigma)

    def __str__(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in vars(self).items() if value is not None)


NOTHING = Knowledge()


def _check_outcomes(arm: Arm, outcomes: Sequence[float]) -> None:
    if arm.outcomes is None:
        raise ValueError("it has infinitely many losses, so no outcomes can be declared")
    if (strays := np.setdiff1d(arm.outcomes, outcomes)).size:
        raise ValueError(f"its loss {strays[0]} is none of the outcomes; add it")


def _check_sigma(arm: Arm, sigma: float) -> None:
    if arm.sub_gaussian is not None and arm.sub_gaussian <= sigma:
        return
    if not (least := _least_sigma(arm)) <= sigma * (1 + 1e-4):
        others = f"any below {least:.4g}" if math.isfinite(least) else "any other"
        raise ValueError(
            f"it is not sub-Gaussian with sigma {sigma:g}, nor with {others}. "
            "To narrow an agent's bounds regardless, give the sigma to the agent"
        )


def _least_sigma(arm: Arm) -> float:
    """The largest sqrt(2 ln E exp(t (X - E X))) / |t| over a grid of t, and its limit at 0."""
    atoms, weights = arm.discretised(4096)
    (low, high), sd = arm.support, math.sqrt(arm.variance())
    tails = [(atoms, weights)] * math.isinf(high) + [(-atoms[::-1], weights[::-1])] * math.isinf(low)
    if arm.sub_gaussian is None and any(outgrows(*tail, power=2) for tail in tails):
        return math.inf
    if not 0 < sd < math.inf:
        return sd
    deviations, rates = (atoms - weights @ atoms) / sd, np.geomspace(1e-2, 1e2, 60)
    cumulants = (special.logsumexp(rate * deviations, b=weights) / rate**2 for rate in (*rates, *-rates))
    return sd * math.sqrt(max(2 * max(cumulants), 1.0))
