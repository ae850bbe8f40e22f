"""What a learner forgets once a change has been noticed."""

from dataclasses import dataclass

import numpy as np

from risk_envs.checks import Flags, Floats, Integers

from .._kernels import changes
from .._kernels.statistics import NO_ARM

_FIRST_WAIT, _HANDFUL = 500, 16


@dataclass(frozen=True)
class Restarts:
    """After an alarm a learner keeps only what has come since the change, for all its arms.

    A change that a handful of losses showed may be a passing incident, and an arm that is shut out for those could
    never clear itself. So while that `suspect` has less than an even share of the pulls, its losses are forgotten
    after a `wait` of 500 steps, then of 1,000, and so on.

    Attributes:
        count: The number of alarms so far.
        due: The size of the log at which the wait ends; 0 if there is none.
    """

    count: int = 0
    suspect: int = NO_ARM
    wait: int = 0
    due: int = 0

    def after(self, arms: Integers, n_arms: int, alarmed: Floats | None) -> tuple["Restarts", Flags]:
        """The next state, and which rows to keep. `alarmed` is the test of the last arm, if that raised it."""
        if alarmed is not None:
            own, since = np.flatnonzero(arms == arms[-1]), max(changes.losses_since_the_change(alarmed), 1)
            kept = np.arange(arms.size) >= max(own[-min(since, own.size)], arms.size / 2)  # so that restarts end
            wait = _FIRST_WAIT * (since <= _HANDFUL)
            return Restarts(self.count + 1, int(arms[-1]), wait, wait and wait + int(kept.sum())), kept
        if np.mean(arms[-self.wait // 2 :] == self.suspect) * n_arms >= 1:
            return Restarts(self.count), np.ones(arms.size, bool)
        kept = arms != self.suspect
        return Restarts(self.count, self.suspect, 2 * self.wait, 2 * self.wait + int(kept.sum())), kept
