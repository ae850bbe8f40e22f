"""The lowest loss that an optimist imagines for an arm: where a band puts the mass it moves, and a sampler its prior.

A measure that reads only the far tail hardly feels it, and takes `floor`; so does one that reads the worse half at
most, if that floor is known. For any other, no one place will do. Too near, and an arm with a rare gain is shut out
for good; too far, as when another arm's outlier sets it, and play is nearly uniform. So an arm is first *on trial*,
with the lowest possible loss as its anchor, and once it has had its quota of pulls takes `own_floor`. The quota grows
without bound, so every arm's estimate converges.
"""

import math
from typing import NamedTuple

from risk_envs import Problem, names

from .history import History, choices, next_power_of_two
from .jit import inlined, spliced
from .measure import MOMENTS, OTHER, CompiledMeasure
from .types import Record

_ANCHORS = ("adaptive", "lowest")
_FAR_TAIL, _HALF = 0.100001, 0.500001  # with room for the rounding of 1 - alpha


def checked(anchor: str) -> str:
    """The option `anchor` of an agent."""
    if anchor not in _ANCHORS:
        raise names.unknown("anchor", anchor, _ANCHORS)
    return anchor


class Anchoring(NamedTuple):
    """How an agent places its anchors.

    Attributes:
        adapts: Whether arms go on trial.
        trial_floor: The anchor of an arm on trial. Minus infinity says that it is simply pulled. That is so too where
            the measure is not monotone, since a far anchor may then raise the risk.
        reach: That of the measure.
        horizon: 0 if unknown.
        best_gain: How far below an arm's mean a rare loss lowers its risk most: gamma / 2 under mean-variance.
    """

    adapts: bool
    trial_floor: float
    reach: float
    horizon: int
    best_gain: float

    @classmethod
    def of(cls, anchor: str, measure: CompiledMeasure, problem: Problem) -> "Anchoring":
        lowest = problem.support[0]
        adapts = anchor == "adaptive" and measure.reach > (_HALF if lowest > -math.inf else _FAR_TAIL)
        trial_floor = -math.inf if measure.kind in (MOMENTS, OTHER) else lowest
        best_gain = measure.gamma / 2 if measure.kind == MOMENTS else math.inf
        return cls(adapts, trial_floor, measure.reach, problem.horizon or 0, best_gain)


class Quota(NamedTuple):
    """The fewest and the most pulls of a trial. Only a known floor makes it longer than the `least`."""

    least: float
    most: float
    log: float


@inlined
def _a_quarter_below(low: float, high: float) -> float:
    """`low` itself would not do: beside a sure arm, one bad draw would shut a better arm out."""
    return low - (high - low) / 4


@inlined
def floor(history: History, arm: int) -> float:
    """The lowest possible loss. Where that is unknown, a little below all those seen."""
    if history.known_floor > -math.inf:
        return history.known_floor
    return _a_quarter_below(history.total[0].lowest, history.arms[arm].highest)


@inlined
def lowest_mean(history: History) -> float:
    """Among the pulled arms."""
    lowest = math.inf
    for seen in history.arms:
        if seen.pulls:
            lowest = min(lowest, seen.mean)
    return lowest


@inlined
def own_floor(history: History, arm: int, to_beat: float) -> float:
    """A little below both the arm's own losses and the mean `to_beat`."""
    seen = history.arms[arm]
    return max(_a_quarter_below(min(seen.lowest, to_beat), seen.highest), history.known_floor)


@spliced
def run_length(history: History, horizon: int) -> float:
    """The horizon. Once that is passed, or if it is unknown (0), a power of two well above the steps so far."""
    steps = history.total[0].steps
    return horizon if steps <= horizon else 2 * next_power_of_two(steps)


@inlined
def quotas(history: History, length: float, reach: float) -> Quota:
    """With m pulls of the run to each arm: from min(sqrt(m), 0.75 ln^2 m) to max(0.6 m^(2/3), 2.75 ln^2 m).

    m^(2/3) is the rate of explore-then-commit, which bounds the cost both of seeking a gain that is not there and of
    missing one. A measure that reads the worst share `reach` of at most a half sees no rare gain, and needs only
    reach^N below 1 / m.
    """
    each = max(length / history.arms.size, 1.0)
    log = math.log(each)
    if reach <= _HALF:
        return Quota(log / -math.log(reach), 0.0, log)
    most = max(0.6 * math.exp(2 / 3 * log), 2.75 * log * log) if history.known_floor > -math.inf else 0.0
    return Quota(min(math.sqrt(each), 0.75 * log * log), most, log)


@inlined
def on_trial(history: History, anchoring: Anchoring, seen: Record, pulls: int, quota: Quota, to_beat: float) -> bool:
    """Whether after so many pulls an arm is still owed the benefit of the doubt.

    Anchored at a known floor, the rule itself stops early where that is near. An arm that is simply pulled stops once
    a gain at the floor would have shown, were it frequent enough to make up for the arm's spread and its lag.
    An arm that has shown one value only says nothing of the size of its others, and may have 4 ln^2 m pulls.
    """
    most = max(quota.most, 4 * quota.log**2) if quota.most and seen.lowest == seen.highest else quota.most
    if pulls < quota.least or pulls >= most or anchoring.trial_floor > -math.inf:
        return pulls < max(quota.least, most)
    unseen = seen.lowest - max(history.known_floor, seen.mean - anchoring.best_gain)
    return pulls * max(seen.highest - seen.lowest, seen.mean - to_beat) < quota.log * unseen


@spliced
def place(history: History, anchoring: Anchoring) -> None:
    """Make each arm's score its anchor."""
    if anchoring.adapts:
        quota = quotas(history, run_length(history, anchoring.horizon), anchoring.reach)
        far, to_beat = anchoring.trial_floor, lowest_mean(history)
        for arm in range(history.arms.size):
            seen = history.arms[arm]
            is_owed = on_trial(history, anchoring, seen, choices(seen), quota, to_beat)
            seen.score = far if is_owed else own_floor(history, arm, to_beat)
    else:
        for arm in range(history.arms.size):
            history.arms[arm].score = floor(history, arm)
