"""A statistic of a stream of losses, in bounded time and memory."""

import math
from collections.abc import Callable

import numpy as np

from risk_envs.checks import Floats

_MOST_ATOMS = 4096
_CELL = 0.01  # in the log-odds of the rank, so 10^8 losses fill fewer than _MOST_ATOMS cells
_LONGEST_WAIT = 1024


class Running:
    """`statistic(atoms, weights)` of the losses so far, as `value`; None before the first.

    It is renewed on every loss at first, then when the count has grown by 1/32, and at once on a new extreme.
    Past 4,096 distinct losses, neighbours merge into their mean: coarsely in the body, and hardly at all in the tails.
    """

    def __init__(self, statistic: Callable[[Floats, Floats], float]) -> None:
        self._statistic = statistic
        self._atoms, self._counts = np.empty(0), np.empty(0)
        self._fresh: list[float] = []
        self._lowest, self._highest, self._wait = math.inf, -math.inf, 1
        self.value: float | None = None

    def add(self, loss: float) -> None:
        """Take in one loss."""
        self._fresh.append(loss)
        if len(self._fresh) >= self._wait or not self._lowest <= loss <= self._highest:
            self._lowest, self._highest = min(self._lowest, loss), max(self._highest, loss)
            self._renew()

    def _renew(self) -> None:
        atoms = np.concatenate([self._atoms, self._fresh])
        order = atoms.argsort(kind="stable")
        atoms, counts = atoms[order], np.concatenate([self._counts, np.ones(len(self._fresh))])[order]
        atoms, counts = _merged(atoms, counts, atoms)
        total = counts.sum()
        if atoms.size > _MOST_ATOMS:
            ranks = np.cumsum(counts) - counts / 2
            atoms, counts = _merged(atoms, counts, np.floor(np.log(ranks / (total - ranks)) / _CELL))
        self._atoms, self._counts, self._fresh = atoms, counts, []
        self._wait = min(int(total) // 32, _LONGEST_WAIT)
        self.value = float(self._statistic(atoms, counts / total))


def _merged(atoms: Floats, counts: Floats, keys: Floats) -> tuple[Floats, Floats]:
    """Each run of equal keys as one atom at its mean. The mean of equal atoms is exact."""
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    totals, firsts = np.add.reduceat(counts, starts), atoms[starts]
    offsets = atoms - np.repeat(firsts, np.diff(starts, append=atoms.size))
    return firsts + np.add.reduceat(counts * offsets, starts) / totals, totals
