"""The decision log: what was observed for each decision, its arm, probability and loss; and which are pending."""

from typing import Any, NamedTuple

import numpy as np

from risk_envs import checks
from risk_envs.checks import Floats, Integers

_PENDING = np.dtype([("count", "i8"), ("deadline", "i8")])


class Decisions(NamedTuple):
    """Decisions in order, as columns.

    Attributes:
        context: The position of each one's context; 0 where that is unknown.
        arm: The arm that was pulled.
        probability: With which that arm was drawn; NaN if the agent was not told.
        loss: NaN while the decision is pending.
        features: A row for each, which is empty if the problem has none, and NaN while the decision is pending.
        id: As 64 bits; 0 for a decision that has none. `Agent.decision_table` has the text.
        order: For a decision that was resolved, how many decisions had been made with it; else 0.
        overlap: For such a decision, how many others of its context were pending when its loss came.

    Examples:
        >>> from agents import Uniform
        >>> from risk_envs import Problem
        >>> (agent := Uniform(Problem(2, "mean"))).update(1, loss=3)
        >>> agent.decisions().loss.tolist()
        [3.0]
    """

    context: Integers
    arm: Integers
    probability: Floats
    loss: Floats
    features: Floats
    id: Integers
    order: Integers
    overlap: Integers

    def rows(self, index: Any) -> "Decisions":
        """Some of the decisions, by a slice or by their places."""
        return Decisions(*[column[index] for column in self])

    def followed_by(self, *later: "Decisions") -> "Decisions":
        """A copy of these and of those, as one."""
        return Decisions(*map(np.concatenate, zip(self, *later, strict=True)))


class Log:
    """The decisions that have been made.

    New rows are written into the spare room, by Python or by a kernel, and count once `size` has moved past them. So an
    interruption never leaves half a row.

    Attributes:
        columns: Their first `size` rows are the decisions whose losses are known. An unknown probability is held as 0,
            which costs no memory until it is written.
        pending: For each arm, the `count` of its decisions that await their losses, and the `deadline` at which they
            are written off. Time is counted in losses. A last row holds the whole count and the present time.
    """

    def __init__(self, n_arms: int, capacity: int, width: int) -> None:
        self.size, self.columns, self.pending = 0, blank(capacity, width), np.zeros(n_arms + 1, _PENDING)

    @property
    def capacity(self) -> int:
        return self.columns.arm.size

    def decisions(self) -> Decisions:
        """Views of the rows that count."""
        return self.columns.rows(slice(self.size))

    def reserve(self, size: int) -> None:
        """Make room for so many rows in all."""
        if checks.integer("the length of an agent's history", size, 0, checks.MAX_HORIZON) > self.capacity:
            self.columns = self._copied(max(size, min(2 * self.capacity, checks.MAX_HORIZON)))

    def stage(self, decisions: Decisions) -> int:
        """Write rows after the last one. Returns the `size` at which they count."""
        self.reserve(end := self.size + decisions.arm.size)
        for column, values in zip(self.columns, decisions, strict=True):
            column[self.size : end] = values
        return end

    def _copied(self, capacity: int) -> Decisions:
        columns = blank(capacity, self.columns.features.shape[1])
        for column, values in zip(columns, self.decisions(), strict=True):
            if values.any():
                column[: self.size] = values
        return columns

    def copy(self) -> "Log":
        """A log with arrays of its own, and no spare room."""
        twin = Log(0, 0, 0)
        twin.size, twin.columns, twin.pending = self.size, self._copied(self.size), np.array(self.pending)
        return twin


def blank(size: int, width: int) -> Decisions:
    """So many rows of zeros, with `width` features."""
    before, after = (
        [np.zeros(size, kind) for kind in kinds] for kinds in (("i4", "i4", "f8", "f8"), ("u8", "i8", "i4"))
    )
    return Decisions._make([*before, np.zeros((size, width)), *after])
