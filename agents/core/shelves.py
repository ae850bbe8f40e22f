"""Each arm's losses side by side in one array, for rules that read a whole sample now and then."""

from typing import Any, NamedTuple

import numpy as np

from .jit import allocating, inlined, kernel

_SHELF = np.dtype([(name, "i8") for name in ("start", "room", "size", "in_order")])


class Shelves(NamedTuple):
    """A shelf that fills up moves to the end of `losses`, with twice the room."""

    losses: Any
    shelves: Any
    end: Any

    @classmethod
    def empty(cls, n_arms: int, capacity: int) -> "Shelves":
        return cls(np.empty(4 * capacity), np.zeros(n_arms, _SHELF), np.zeros(1, np.int64))

    def of(self, arm: int) -> Any:
        """The arm's losses, for Python. They are in order of arrival, unless `in_order` was called."""
        start, _, size, _ = self.shelves[arm].item()
        return self.losses[start : start + size]


@kernel
def _move(store: Shelves, arm: int) -> None:
    shelf = store.shelves[arm]
    for offset in range(shelf.size):
        store.losses[store.end[0] + offset] = store.losses[shelf.start + offset]
    shelf.start, shelf.room = store.end[0], max(2 * shelf.room, 1)
    store.end[0] += shelf.room


@inlined
def append(store: Shelves, arm: int, loss: float) -> None:
    """Add a loss to the arm's shelf."""
    shelf = store.shelves[arm]
    if shelf.size == shelf.room:
        _move(store, arm)
    store.losses[shelf.start + shelf.size] = loss
    shelf.size += 1


@allocating
def losses_of(store: Shelves, arm: int) -> Any:
    """The arm's losses, in any order."""
    shelf = store.shelves[arm]
    return store.losses[shelf.start : shelf.start + shelf.size]


@allocating
def _merge(losses: Any, in_order: int) -> None:
    fresh = np.sort(losses[in_order:])
    old = in_order - 1
    for new in range(fresh.size - 1, -1, -1):
        while old >= 0 and losses[old] > fresh[new]:
            losses[old + new + 1] = losses[old]
            old -= 1
        losses[old + new + 1] = fresh[new]


@allocating
def in_order(store: Shelves, arm: int) -> Any:
    """The arm's losses, ascending. Only those added since the last call are sorted, then merged in."""
    shelf, losses = store.shelves[arm], losses_of(store, arm)
    _merge(losses, shelf.in_order)
    shelf.in_order = shelf.size
    return losses
