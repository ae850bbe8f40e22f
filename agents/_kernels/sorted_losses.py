"""Each arm's losses side by side in one array, sorted only as far as somebody reads."""

from typing import NamedTuple

import numpy as np

from risk_envs.checks import Floats

from .._compiler import inlined, kernel, move, spliced
from .statistics import Statistics
from .types import Records

_SPAN = np.dtype([(name, "i8") for name in ("start", "room", "size", "in_order", "sifted")])
_USE = np.dtype([("end", "i8"), ("steps", "i8")])


class SortedLosses(NamedTuple):
    """An arm's first `in_order` losses are its highest, descending; with a `sign` of -1 its lowest, ascending.

    The rest, up to `sifted`, are known to rank after those. A span that fills up moves to the end, with twice the room.
    """

    losses: Floats
    spans: Records
    use: Records
    scratch: Floats
    sign: float

    @classmethod
    def empty(cls, n_arms: int, capacity: int, sign: float = 1.0) -> "SortedLosses":
        """Reads of up to 64 places beyond a span stay within the array."""
        return cls(np.empty(4 * capacity + 64), np.zeros(n_arms, _SPAN), np.zeros(1, _USE), np.empty(capacity), sign)

    def of(self, arm: int) -> Floats:
        """The arm's losses, for Python. They are in order of arrival, unless `leading` was called."""
        span = self.spans[arm]
        return self.losses[span["start"] : span["start"] + span["size"]]


@spliced
def append(store: SortedLosses, arm: int, loss: float) -> None:
    """Add a loss to the arm's span."""
    span, use = store.spans[arm], store.use[0]
    if span.size == span.room:
        move(store.losses, span.start, use.end, span.size)
        span.start, span.room = use.end, max(2 * span.room, 1)
        use.end += span.room
    store.losses[span.start + span.size] = loss
    span.size += 1
    use.steps += 1


@inlined
def catch_up(store: SortedLosses, stats: Statistics) -> None:
    """Add the losses of the history that it lacks."""
    for step in range(store.use[0].steps, stats.total[0].steps):
        append(store, np.int64(stats.logged_arms[step]), stats.logged_losses[step])


@kernel
def _sink(heap: Floats, length: int, place: int, loss: float, sign: float) -> None:
    """Put `loss` at `place` or below, in a heap whose root ranks last."""
    while 2 * place + 1 < length:
        child = 2 * place + 1
        child += sign * heap[min(child + 1, length - 1)] < sign * heap[child]
        if sign * heap[child] >= sign * loss:
            break
        heap[place], place = heap[child], child
    heap[place] = loss


@kernel
def _select(losses: Floats, count: int, sign: float) -> None:
    """Put the leading `count` losses first, in order."""
    for place in range(count // 2 - 1, -1, -1):
        _sink(losses, count, place, losses[place], sign)
    root = np.int64(0)
    for outsider in range(count, losses.size):
        if sign * losses[outsider] > sign * losses[0]:
            loss, losses[outsider] = losses[outsider], losses[0]
            _sink(losses, count, root, loss, sign)
    for last in range(count - 1, 0, -1):
        loss, losses[last] = losses[last], losses[0]
        _sink(losses, last, root, loss, sign)


@kernel
def _put_in_order(store: SortedLosses, arm: int, count: int) -> None:
    span, losses, risen, sign = store.spans[arm], store.losses, store.scratch, store.sign
    if span.in_order == 0 and 128 < 4 * count < span.size:  # a part shows about where the leading losses begin
        span.sifted, span.in_order = span.size // 8, count // 6 + 6
        _select(losses[span.start : span.start + span.sifted], span.in_order, sign)
    start, end, risers = span.start, span.start + span.in_order, 0
    if span.in_order:
        last = sign * losses[end - 1]
        for place in range(start + span.sifted, start + span.size):
            if sign * losses[place] > last:
                risen[risers], losses[place] = losses[place], losses[end + risers]
                risers += 1
    if risers > 1:
        _select(risen[:risers], risers, sign)
    span.in_order, span.sifted = span.in_order + risers, span.size
    for riser in range(risers - 1, -1, -1):
        place, left = start, end - start
        while left:  # a binary search with no branch to mispredict
            half = left // 2
            ahead = sign * losses[place + half] >= sign * risen[riser]
            place, left = place + ahead * (left - half), half
        move(losses, place, place + riser + 1, end - place)
        losses[place + riser], end = risen[riser], place
    if span.in_order < count:
        more = min(count + count // 4 + 16, span.size) - span.in_order
        _select(losses[start + span.in_order : start + span.size], more, sign)
        span.in_order += more
    span.in_order = min(span.in_order, 2 * count + 64)  # keeping more in order would only slow the next risers


@spliced
def leading(store: SortedLosses, arm: int, count: int) -> int:
    """Bring the arm's leading `count` losses, at most all, into order. Returns where they start."""
    span = store.spans[arm]
    if span.in_order < count or span.sifted < span.size:
        _put_in_order(store, arm, count)
    return span.start


@kernel
def count_from(store: SortedLosses, arm: int, least: float) -> int:
    """How many of the arm's losses are at least this. They are brought into order, at the start of its span."""
    span = store.spans[arm]
    start = leading(store, arm, max(span.in_order // 2, 1))
    while span.in_order < span.size and store.losses[start + span.in_order - 1] >= least:
        leading(store, arm, min(2 * span.in_order, span.size))
    count, left = 0, span.in_order
    while left:
        half = left // 2
        count, left = (count + left - half if store.losses[start + count + half] >= least else count), half
    return count
