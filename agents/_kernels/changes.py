"""Noticing that an arm's law has changed: a Shiryaev-Roberts test on the rank of each loss among the earlier ones.

While the law stays the same, a loss falls in the highest share q of the earlier ones with probability q, whatever that
law is. Each *hypothesis* says that this probability has become p, and keeps R <- (R + 1) times the likelihood ratio.
A tie, or a rank that straddles the share, gets the mean of the two ratios, which keeps the ratio's expectation at 1.
The change is taken to begin where Page's CUSUM of those ratios last started again.

Where c decisions are pending, their losses may come in any order, and if the loss is a delay the lowest come first. The
product of their ratios is the same in every order, so each statistic is marked down by what sorting c losses can gain.
"""

import math

import numpy as np

from risk_envs.checks import Floats

from .._compiler import curve_function, kernel, move, vectorised

_SHARES, _CHANGED = np.transpose(
    [
        *[
            (0.002, 0.5),
            (0.002, 0.04),
            (0.01, 0.06),
            (0.05, 0.15),
            (0.05, 0.4),
            (0.05, 0.005),
            (0.2, 0.05),
            (0.0005, 0.03),
        ],
        *[(0.5, 0.7), (0.5, 0.3), (0.5, 0.95), (0.5, 0.05), (0.95, 0.8), (0.95, 0.995), (0.99, 0.9), (0.998, 0.5)],
    ]
).copy()
_COUNT, _KEPT = _SHARES.size, 2048

# An arm's state is one row of floats. It has a run for each of these, with a place for each hypothesis: the loss that
# marks the share, how many losses lay above it and at it, the ratio for a loss on each side, and the statistics.
_THRESHOLD, _N_ABOVE, _N_AT, _ABOVE, _AT, _BELOW, _MARKDOWN, _R, _CUSUM, _START = range(0, 10 * _COUNT, _COUNT)
# Then its number of losses, the number at which the thresholds are renewed, the highest c of late, the c of the
# markdowns, and its first losses, ascending.
SEEN, _DUE, OVERLAP, _MARKED_FOR, _SORTED = range(10 * _COUNT, 10 * _COUNT + 5)


def new_rows(n_arms: int) -> Floats:
    """The state of arms with no losses."""
    rows = np.empty((n_arms, _SORTED + _KEPT))
    begin_anew(rows)
    return rows


def begin_anew(rows: Floats) -> None:
    """Forget the losses of one arm, or of several."""
    rows[..., :_SORTED] = 0


def losses_since_the_change(row: Floats) -> int:
    """After an alarm: how many of the arm's latest losses the likeliest hypothesis takes to be of the new law."""
    return int(row[SEEN] - row[_START + (row[_R : _R + _COUNT] * row[_MARKDOWN:_R]).argmax()])


@kernel
def _count_below(row: Floats, size: int, loss: float, or_equal: bool) -> int:
    place, left = 0, size
    while left:  # a binary search with no branch to mispredict
        half = left // 2
        value = row[_SORTED + place + half]
        place, left = place + ((value < loss) | (or_equal & (value == loss))) * (left - half), half
    return place


@kernel
def _renew(row: Floats, size: int) -> None:
    for each in range(_COUNT):
        q, p = _SHARES[each], _CHANGED[each]
        if size <= _KEPT:  # later the thresholds stay, and only their counts move
            row[_THRESHOLD + each] = threshold = row[_SORTED + size - 1 - min(int(q * (size + 1)), size - 1)]
            row[_N_ABOVE + each] = size - _count_below(row, size, threshold, True)
            row[_N_AT + each] = size - _count_below(row, size, threshold, False) - row[_N_ABOVE + each]
        # In ranks from the top: the losses above the threshold end here, and those that tie with it there.
        above = (row[_N_ABOVE + each] + 1) / (size + 1)
        through = above + max(row[_N_AT + each] - 1, 0) / (size + 1)
        for run, start, end in ((_ABOVE, 0.0, above), (_AT, above, through), (_BELOW, through, 1.0)):
            inside = min(max((q - start) / (end - start), 0.0), 1.0) if end > start else 1.0 * (q > start)
            row[run + each] = inside * p / q + (1 - inside) * (1 - p) / (1 - q)
        if row[_N_AT + each] == size:  # a sure loss that comes again says nothing
            row[_AT + each] = min(row[_AT + each], 1.0)


@kernel
def _mark_down(row: Floats) -> None:
    row[_MARKED_FOR] = overlap = 1.25 * row[OVERLAP]
    for each in range(_COUNT):
        q, p = _SHARES[each], _CHANGED[each]
        gain = max(q * math.log(p / q), (1 - q) * math.log((1 - p) / (1 - q)))
        row[_MARKDOWN + each] = math.exp(-2 * overlap * gain)


@vectorised
def _weigh(row: Floats, loss: float) -> float:
    total, seen = 0.0, row[SEEN]
    for each in range(_COUNT):
        threshold, above, at, below = row[_THRESHOLD + each], row[_ABOVE + each], row[_AT + each], row[_BELOW + each]
        ratio = above if loss > threshold else at if loss == threshold else below
        cusum, start = row[_CUSUM + each], row[_START + each]
        row[_R + each] = new = min((row[_R + each] + 1) * ratio, 1e300)
        row[_CUSUM + each], row[_START + each] = (ratio, seen) if cusum <= 1 else (min(cusum * ratio, 1e300), start)
        row[_N_ABOVE + each] += loss > threshold
        row[_N_AT + each] += loss == threshold
        total += new * row[_MARKDOWN + each]
    return total / _COUNT


def _watch(row: Floats, loss: float) -> float:
    """Take in a loss. Returns 1 for an alarm. The limit grows so fast that most runs, however long, never have one."""
    seen = int(row[SEEN])
    if not seen or not row[_MARKED_FOR] / 2 <= row[OVERLAP] <= row[_MARKED_FOR]:
        _mark_down(row)
    if seen < 4 * row[OVERLAP]:  # the losses so far are no fair sample yet
        row[_R : _R + 2 * _COUNT] = 0
    is_alarmed = _weigh(row, loss) > min(max(2.5e5, seen * seen / 50), 1e11)
    if seen < _KEPT:
        place = _count_below(row, seen, loss, True)
        move(row, _SORTED + place, _SORTED + place + 1, seen - place)
        row[_SORTED + place] = loss
    if seen + 1 >= row[_DUE] or seen + 1 == _KEPT:
        _renew(row, seen + 1)
        row[_DUE] = (seen + 1) * 1.0625
    row[SEEN] += 1
    return 1.0 * is_alarmed


def watcher() -> int:
    """The address of the test. Rules call it by that, so that those which run without it need not compile it."""
    return curve_function("watch", _watch)
