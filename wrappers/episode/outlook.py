"""What an episode can still expect to lose after each number of steps."""

import math

import numpy as np

from risk_envs import checks
from risk_envs.checks import Flags, Floats, Integers
from risk_envs.files import Json

_REACH = 0.2  # of a step's share of the spread


class Outlook:
    """It is added to the loss so far, so that what every episode loses at some step does not show in the margin.

    A step's typical loss is a robust mean, in which each loss is clipped to the neighbourhood of the last estimate.
    The plain mean follows rare windfalls, and would keep shifting the margin at which the threshold is passed.
    """

    def __init__(self) -> None:
        self._to_come, self._bounds = np.zeros(1), np.array([[-math.inf], [math.inf]])  # the last holds from there on
        self._sums = np.zeros((3, 0))  # for each step: the episodes that took it, their losses, and how many went on

    def after(self, steps: Integers | int) -> Floats:
        """The typical loss that is still to come after so many steps."""
        return self._to_come.take(steps, mode="clip")

    def note(self, steps: Integers, losses: Floats, goes_on: Flags) -> None:
        """Take in one step of each of some episodes, which had so many before."""
        self._make_room(int(steps.max(initial=0)))
        lows, highs = self._bounds.take(steps, axis=1, mode="clip")
        for sums, values in zip(
            self._sums, (np.ones(steps.size), np.clip(losses, lows, highs), 1.0 * goes_on), strict=True
        ):
            np.add.at(sums, steps, values)

    def note_one(self, step: int, loss: float, goes_on: bool) -> None:
        """As `note`, and far faster for one episode."""
        self._make_room(step)
        low, high = self._bounds[:, min(step, self._bounds.shape[1] - 1)].tolist()
        self._sums[:, step] += 1.0, min(max(loss, low), high), goes_on

    def _make_room(self, step: int) -> None:
        if step >= self._sums.shape[1]:
            self._sums = np.pad(self._sums, [(0, 0), (0, 2 * step + 1 - self._sums.shape[1])])

    def renew(self, kept: float, spread: float) -> None:
        """Bring the typical losses up to date, given the totals' `spread`. Then keep this share of what was noted."""
        counts, losses, going = self._sums[:, : np.count_nonzero(self._sums[0] > 1e-6)]
        if not counts.size:
            return
        typical, to_come = losses / counts, [0.0]
        for loss, share in zip(typical[::-1].tolist(), (going / counts)[::-1].tolist(), strict=True):
            to_come.append(loss + share * to_come[-1])
        reach = _REACH * spread * math.sqrt(counts[0] / counts.sum())
        self._bounds = np.column_stack([[typical - reach, typical + reach], [-math.inf, math.inf]])
        self._to_come, self._sums = np.array(to_come[::-1]), kept * self._sums

    def as_plain(self) -> Json:
        """For a file."""
        return {"to come": self._to_come.tolist(), "bounds": self._bounds.tolist(), "sums": self._sums.tolist()}

    def restored(self, plain: Json) -> "Outlook":
        """This new outlook, with what `as_plain` gave."""
        self._to_come = checks.vector("its losses to come", plain["to come"])
        self._bounds = np.array(plain["bounds"], np.float64).reshape(2, self._to_come.size)
        self._sums = np.array(plain["sums"], np.float64).reshape(3, len(plain["sums"][0]))
        return self
