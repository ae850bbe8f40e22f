"""A running statistic for each arm of each copy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from risk_envs.checks import Floats, Integers
from risk_envs.measures import Measure

from ..running import GROWTH, LONGEST_WAIT, MOST_ATOMS, Running

_LEAST_ROOM = 8
_MOST_AT_ONCE = 2**16  # losses, so that a block of rows stays in the processor's cache


class CellStatistics:
    """For each cell, the `statistic` of a `Running` of its losses, renewed at the same moments.

    A cell is one arm of one copy. Its losses lie in a stretch of one array, whose room doubles as needed and is
    padded with infinity; so all those of equal room are sorted together. A full stretch moves into a `Running`.
    """

    def __init__(self, statistic: Measure, copies: int, n_arms: int) -> None:
        self._statistic, self._n_arms, cells = statistic, n_arms, copies * n_arms
        self._values, self._lowest, self._highest = np.full((3, cells), np.nan)
        self._starts, self._rooms, self._sizes, self._due = np.zeros((4, cells), np.int64)
        self._losses, self._used = np.empty(0), 0
        self._summaries: dict[int, Running] = {}
        self._is_summarised = np.zeros(cells, bool)

    def clear(self, copies: Integers) -> None:
        """These begin a new episode."""
        cells = (copies[:, None] * self._n_arms + np.arange(self._n_arms)).ravel()
        for cell in cells[self._is_summarised[cells]].tolist():
            del self._summaries[cell]
        self._values[cells] = self._lowest[cells] = self._highest[cells] = np.nan
        self._rooms[cells] = self._sizes[cells] = self._due[cells] = self._is_summarised[cells] = 0

    def values(self, copies: Integers, arms: Integers) -> Floats:
        """NaN for an arm that has no loss yet."""
        return self._values[copies * self._n_arms + arms]

    def add(self, copies: Integers, arms: Integers, losses: Floats) -> None:
        """Take in one loss for each of these distinct copies."""
        cells = copies * self._n_arms + arms
        sizes = self._sizes[cells]
        if (full := sizes == self._rooms[cells]).any():
            self._move(cells[full], np.maximum(2 * sizes[full], _LEAST_ROOM))
        self._losses[self._starts[cells] + sizes] = losses
        self._sizes[cells] = sizes = sizes + 1
        lowest, highest = self._lowest[cells], self._highest[cells]
        due = (sizes >= self._due[cells]) | (losses < lowest) | (losses > highest)
        self._lowest[cells], self._highest[cells] = np.fmin(lowest, losses), np.fmax(highest, losses)
        self._renew(cells[due])

    def _renew(self, cells: Integers) -> None:
        sizes = self._sizes[cells]
        self._due[cells] = sizes + (wait := sizes // GROWTH)
        summarised = self._is_summarised[cells] | (sizes + wait > MOST_ATOMS)
        for cell in cells[summarised].tolist():
            self._summarise(cell)
        cells = cells[~summarised]
        for block, room in self._blocks(cells):
            sizes = self._sizes[block]
            rows = sliding_window_view(self._losses, room)[:, : sizes.max()][self._starts[block]]
            rows.sort()
            np.minimum(rows, self._highest[block, None], out=rows)
            self._values[block] = self._statistic.risk_of_rows(rows, sizes)

    def _summarise(self, cell: int) -> None:
        summary, start = self._summaries.setdefault(cell, Running()), self._starts[cell]
        summary.extend(self._losses[start : start + self._sizes[cell]])
        summary.renew()
        self._values[cell], self._is_summarised[cell] = self._statistic.risk(summary.atoms, summary.weights), True
        self._rooms[cell], self._sizes[cell], self._due[cell] = 0, 0, min(summary.count // GROWTH, LONGEST_WAIT)

    def _blocks(self, cells: Integers) -> list[tuple[Integers, int]]:
        """The cells that have any room, in groups of equal room."""
        rooms, blocks = self._rooms[cells], []
        present = int(np.bitwise_or.reduce(rooms))  # each room is a power of two
        for room in (1 << bit for bit in range(present.bit_length()) if present >> bit & 1):
            alike, most = cells[rooms == room], _MOST_AT_ONCE // room
            blocks += [(alike[first : first + most], room) for first in range(0, alike.size, most)]
        return blocks

    def _move(self, cells: Integers, rooms: Integers) -> None:
        """Give the cells new stretches at the end. If that is full, all move to a new array, with no gaps between."""
        source = self._losses
        if self._used + rooms.sum() > source.size:
            every = self._rooms.copy()
            every[cells] = rooms
            cells, rooms = np.flatnonzero(every), every[every > 0]
            self._losses, self._used = np.empty(3 * rooms.sum() // 2), 0
        ends, blocks = self._used + rooms.cumsum(), self._blocks(cells)
        self._losses[self._used : ends[-1]] = np.inf
        sources = [self._starts[block] for block, _ in blocks]
        self._starts[cells], self._rooms[cells], self._used = ends - rooms, rooms, ends[-1]
        for (block, room), starts in zip(blocks, sources, strict=True):
            stretches = sliding_window_view(self._losses, room, writeable=True)
            stretches[self._starts[block]] = sliding_window_view(source, room)[starts]
