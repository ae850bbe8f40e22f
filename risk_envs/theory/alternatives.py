"""The closest instances in which a rival beats the leader, and how many pulls it takes to rule them out.

The two risks must pass each other at some level c. That costs N_a Kinf(leader, up to c) + N_b Kinf(rival, down to c).
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..checks import Floats, Integers

Kinf = Callable[[float], float]


class Alternatives:
    """Both divergences at some levels c for each rival. More levels are added where they turn out to matter.

    Args:
        raising: The leader's Kinf towards a higher risk.
        lowering: Each rival's towards a lower one.
        low: The level up to which `raising` is 0.
        highs: Each rival's risk, which must be above that.
    """

    def __init__(self, raising: Kinf, lowering: Sequence[Kinf], low: float, highs: Floats) -> None:
        self._raising, self._lowering = raising, lowering
        # Kinf may jump at an arm's own risk, so the outer levels lie just beyond.
        self._table = self._at(low + np.outer(highs - low, [-1e-9, 0.25, 0.5, 0.75, 1 + 1e-9]))

    def optimal_pulls(self, rounds: int) -> tuple[float, Floats]:
        """The fewest pulls, of the leader and of each rival, under which every alternative costs one nat or more."""
        for _ in range(rounds):
            self._refine(self._rivals_pulls(self._leaders_pulls()).argmax(axis=-1))
        return (leader := self._leaders_pulls()), self._rivals_pulls(leader).max(axis=-1)

    def least_cost(self, leader: float, rivals: Floats | Integers, rounds: int) -> float:
        """The cost of the closest alternative, after so many pulls of the leader and of each rival."""
        for _ in range(rounds):
            self._refine(self._costs(leader, rivals).argmin(axis=-1))
        return float(self._costs(leader, rivals).min())

    def _costs(self, leader: float, rivals: Floats | Integers) -> Floats:
        return leader * self._table[1] + rivals[:, None] * self._table[2]

    def _rivals_pulls(self, leader: Floats | float) -> Floats:
        return np.maximum(1 - leader * self._table[1], 0) / self._table[2]

    def _leaders_pulls(self) -> float:
        """The sum of all the pulls is convex in the leader's."""
        low = (1 + 1e-12) / self._table[1][:, -1].min()  # with fewer, no pulls of the nearest rival would do
        high = 2 * low + self._rivals_pulls(2 * low).max(axis=-1).sum()
        for _ in range(5):
            tried = np.geomspace(low, high, 33)
            best = (tried + self._rivals_pulls(tried[:, None, None]).max(axis=-1).sum(axis=-1)).argmin()
            low, high = tried[max(best - 1, 0)], tried[min(best + 1, 32)]
        return float(tried[best])

    def _refine(self, places: Integers) -> None:
        levels = self._table[0]
        around = np.clip(places, 1, levels.shape[1] - 2)[:, None] + np.arange(-1, 2)
        near = np.take_along_axis(levels, around, axis=1)
        table = np.concatenate([self._table, self._at((near[:, :-1] + near[:, 1:]) / 2)], axis=2)
        self._table = np.take_along_axis(table, table[:1].argsort(axis=2), axis=2)

    def _at(self, levels: Floats) -> Floats:
        rows = levels.tolist()
        raised = [[*map(self._raising, row)] for row in rows]
        lowered = [[*map(kinf, row)] for kinf, row in zip(self._lowering, rows, strict=True)]
        return np.array([levels, *np.clip([raised, lowered], 1e-100, 1e6)])  # so that no 0 meets an infinity
