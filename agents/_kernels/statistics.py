"""What every learner keeps of its log: each arm's running moments. And the tie rule, which reads them."""

import math
from typing import Any, NamedTuple

import numpy as np

from risk_envs import Problem
from risk_envs.checks import Floats, Integers
from risk_envs.ties import RELATIVE_TOLERANCE

from .._compiler import Pointer, call_curve, inlined, pointee, pointer_maker, spliced
from ..log import Log
from . import variates
from .changes import OVERLAP
from .types import Records, RngState

NO_ARM = -1
RUNNING, PAUSED, STOPPED = range(3)
"""A rule's `status`. It is paused while it waits for Python to do something, and stopped once it has answered."""

CHANGED, WAITED = 1, 2
"""Why there is an `alarm`."""

_UNWATCHED = np.empty((0, 0))
_ARM = np.dtype(
    [(name, "i8") for name in ("pulls", "masked", "named")]
    + [(name, "f8") for name in ("mean", "squares", "lowest", "highest", "score", "constraint")]
)
_TOTAL = np.dtype(
    [(name, "i8") for name in ("steps", "observed", "status", "redraws", "replay_end", "longest_wait")]
    + [(name, "i8") for name in ("mixes", "watcher", "due", "alarm")]
    + [("lowest", "f8"), ("residual", "f8")]
)


class Statistics(NamedTuple):
    """The sums of a log, beside the log's own arrays and the random state.

    Attributes:
        arms: A record for each arm. `squares` sums the squared deviations, `named` marks the answer, and `score` and
            `constraint` are scratch for a choice. `masked` is 0 except during a choice.
        total: One record. The rule has `observed` so many of the `steps`, and chooses nothing before `replay_end`.
            No loss is awaited for more than `longest_wait` steps and a margin. While the caller `mixes` uniform play
            into a choice, the rule adds none. `watcher` is the address of the test for a change, or 0. That reads the
            loss, or a `residual` if the rule sets one, and raises the `alarm`; so does reaching the step `due`.
        watched: Each arm's state in that test.
        features: Those of the choice that is being made.
    """

    arms: Records
    total: Records
    pending: Records
    logged_arms: Integers
    logged_losses: Floats
    logged_features: Floats
    logged_overlaps: Integers
    features: Floats
    watched: Floats
    rng: RngState
    known_floor: float

    @classmethod
    def empty(cls, problem: Problem, log: Log, features: Floats, rng: RngState) -> "Statistics":
        arms = np.zeros(problem.n_arms, _ARM)
        total = np.array([(0, 0, RUNNING, 0, 0, problem.horizon or 10**5, 0, 0, 0, 0, math.inf, math.nan)], _TOTAL)
        arms["lowest"], arms["highest"] = math.inf, -math.inf
        floor, columns = problem.support[0], logged(log)
        return cls(
            arms, total, log.pending, **columns, features=features, watched=_UNWATCHED, rng=rng, known_floor=floor
        )

    @property
    def steps(self) -> int:
        return self.total.item(0)[0]

    @property
    def status(self) -> int:
        return self.total.item(0)[2]

    @property
    def alarm(self) -> int:
        return self.total.item(0)[-3]


def logged(log: Log) -> dict[str, Any]:
    """The fields of `Statistics` that are columns of the log."""
    _, arms, _, losses, features, _, _, overlaps = log.columns
    return {"logged_arms": arms, "logged_losses": losses, "logged_features": features, "logged_overlaps": overlaps}


class HistoryPointer(Pointer):
    """The compiled type of a rule's `history`. It points to a tuple with the field `stats`: see `agents.History`."""


history_at = pointer_maker(HistoryPointer)


@spliced
def statistics(history: Any) -> Statistics:
    """The statistics behind a rule's `history`, for the built-in rules that need its raw records."""
    return pointee(history).stats


@spliced
def pause(history: Any) -> None:
    """From a built-in rule's `observe`: have Python call the `resume` of its `Program` before anything else."""
    statistics(history).total[0].status = PAUSED


@spliced
def add_loss(stats: Statistics, arm: int, loss: float) -> None:
    """Log one loss, and update the moments by Welford's rule."""
    total, record = stats.total[0], stats.arms[arm]
    if total.steps >= stats.logged_arms.size:  # nothing else is checked, and every rule's room follows the log's
        raise IndexError("the agent's log has no room left")
    stats.logged_arms[total.steps], stats.logged_losses[total.steps] = arm, loss
    total.steps += 1
    total.lowest = min(total.lowest, loss)
    record.pulls += 1
    deviation = loss - record.mean
    record.mean += deviation * (1 / record.pulls)
    record.squares += deviation * (loss - record.mean)
    record.lowest, record.highest = min(record.lowest, loss), max(record.highest, loss)


@spliced
def watch(stats: Statistics, arm: int, loss: float) -> bool:
    """After each loss. Returns whether there is an alarm, on which Python must act before anything else is learnt."""
    total = stats.total[0]
    if total.watcher:
        row, value = stats.watched[arm], loss if math.isnan(total.residual) else total.residual
        row[OVERLAP] = max(row[OVERLAP] - 1 / 16, stats.logged_overlaps[total.steps - 1])
        has_changed = call_curve(total.watcher, (value, row.ctypes, row.size))
        total.alarm = CHANGED if has_changed else WAITED * (total.steps == total.due)
    return total.alarm != 0


@inlined
def clearly_below(a: float, b: float) -> bool:
    """Whether a < b by more than rounding."""
    return b - a > RELATIVE_TOLERANCE * min(abs(a), abs(b), 1e300)


@spliced
def choices(stats: Statistics, arm: int) -> int:
    """An arm's pulls, with those whose losses are still pending."""
    return stats.arms[arm].pulls + stats.pending[arm].count


@spliced
def break_tie(stats: Statistics, holder: int, rival: int, tied: int) -> tuple[int, int]:
    """Fewest pulls, then at random. `tied` counts the arms that `holder` was drawn from; returns both anew."""
    surplus = choices(stats, rival) - choices(stats, holder)
    if surplus:
        return (rival, 1) if surplus < 0 else (holder, tied)
    return rival if variates.below(stats.rng, tied + 1) == 0 else holder, tied + 1


@inlined
def lowest_score(stats: Statistics) -> int:
    """The arm of lowest `score`, among those that are not masked."""
    arms, best, tied = stats.arms, 0, 1
    while arms[best].masked:
        best += 1
    for arm in range(best + 1, arms.size):
        if arms[arm].masked:
            continue
        if clearly_below(arms[arm].score, arms[best].score):
            best, tied = arm, 1
        elif not clearly_below(arms[best].score, arms[arm].score):
            best, tied = break_tie(stats, best, arm, tied)
    return best


@inlined
def keep_as_constraints(stats: Statistics) -> None:
    """Set the scores aside, as the arms' values of the constraint's measure."""
    for record in stats.arms:
        record.constraint = record.score


@inlined
def heed_limit(stats: Statistics, limit: float) -> None:
    """Put the arms whose `constraint` exceeds the limit last. If all the allowed ones do, that becomes their score."""
    is_any_feasible = False
    for record in stats.arms:
        is_any_feasible |= not (record.masked or clearly_below(limit, record.constraint))
    for record in stats.arms:
        if clearly_below(limit, record.constraint):
            record.score = math.inf if is_any_feasible else record.constraint


@inlined
def next_power_of_two(steps: int) -> float:
    """The lowest power of two above `steps`: a stand-in for an unknown horizon."""
    return math.ldexp(1.0, math.frexp(steps)[1])
