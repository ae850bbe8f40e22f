import math
from typing import Any, Self

import numpy as np

from risk_envs import checks, ties
from risk_envs.checks import Numbers
from risk_envs.files import Json
from risk_envs.measures.arcsine import optimistic_risk

from ..moments import Moments
from ..running import GROWTH, Running
from .base import Signal

_RENEWALS_A_PULL = 8  # at most, on average, however many arms there are


def all_tie(lowest: Numbers, highest: Numbers) -> Any:
    """Whether estimates in this range differ by rounding alone."""
    return highest - lowest <= ties.RELATIVE_TOLERANCE * abs(lowest)


class OptimisticEstimate(Signal):
    """A pull costs its arm's `optimistic_risk`, which has almost no noise and settles at the true risk.

    The plain estimate would never clear an arm that began unluckily, since a learner stops pulling it.
    """

    _all_due = 0
    _range: tuple[float, float] | None = None

    def _renew(self, arms: list[int]) -> None:
        if self.pulls >= self._all_due:  # hope grows for the arms that are left alone
            arms = list(self._losses)
            self._all_due = self.pulls + max(self.pulls // GROWTH, len(arms) // _RENEWALS_A_PULL)
        if arms:
            super()._renew(arms)
            self._range = None

    def _value(self, losses: Running) -> float:
        losses.renew()
        return optimistic_risk(
            self.risk, losses.atoms, losses.weights, losses.count, math.log(self.pulls / losses.count)
        )

    def relative(self, cost: Numbers, moments: Moments) -> Numbers:
        """From 0 at the lowest estimate to 1 at the highest."""
        self._range = lowest, highest = self._range or (np.fmin.reduce(self.values), np.fmax.reduce(self.values))
        return (cost - lowest) / (math.inf if all_tie(lowest, highest) else highest - lowest)

    def as_plain(self) -> Json:
        return super().as_plain() | {"all_due": self._all_due}

    def restored(self, plain: Json) -> Self:
        self._all_due = checks.integer("the next renewal", plain["all_due"], 0)
        return super().restored(plain)
