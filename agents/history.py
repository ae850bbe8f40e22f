"""The `history` that a rule reads. Each member is written once: numba compiles it, and Python calls that too."""

import functools
import inspect
import math
import operator
import types
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from risk_envs import Problem, ties
from risk_envs.checks import Floats

from ._compiler import Entry, Kernel, Pinned, array_at, declare, inlined, pointee, read_only, shared, spliced
from ._kernels import plug_in, sorted_losses, tree
from ._kernels.measure import CompiledMeasure, MeasureLink
from ._kernels.plug_in import PlugIn
from ._kernels.sorted_losses import SortedLosses
from ._kernels.statistics import NO_ARM, STOPPED, HistoryPointer, Statistics, lowest_score, statistics
from ._kernels.types import Record

_FROM_PYTHON: dict[object, Kernel] = {
    int: operator.index,
    float: float,
    ArrayLike: lambda values: np.array(values, np.float64, ndmin=1),
}


class Stores(NamedTuple):
    """The arms' losses in three forms. Each catches up with the log when read, so a rule pays for what it uses."""

    plug_in: PlugIn
    arrivals: SortedLosses
    ascending: SortedLosses

    @classmethod
    def empty(cls, measure: CompiledMeasure, n_arms: int, capacity: int) -> "Stores":
        lists = SortedLosses.empty(n_arms, capacity), SortedLosses.empty(n_arms, capacity, sign=-1.0)
        return cls(PlugIn.empty(measure, n_arms, capacity), *lists)


class Parts(NamedTuple):
    """What a `history` points to. `notes` has a row for each arm and one more. A built-in rule may lack `stores`."""

    stats: Statistics
    stores: Stores | tuple[()]
    scores: Floats
    notes: Floats
    horizon: int
    support: tuple[float, float]

    @classmethod
    def of(cls, problem: Problem, stats: Statistics, stores: Stores | tuple[()], notes: Floats) -> "Parts":
        return cls(stats, stores, np.zeros(problem.n_arms), notes, problem.horizon or 0, problem.support)


def _compiled(kind: type) -> type:
    """Declare each public member to numba, and replace it by a call of its compiled form."""
    for name, member in [*vars(kind).items()]:
        if not name.startswith("_"):
            function: Any = member.fget if isinstance(member, property) else member
            has_arrays = any(each in (Floats, ArrayLike) for each in function.__annotations__.values())
            declare(HistoryPointer, name, member, has_arrays)
            call = _caller(function, Entry(f"history.{name}", function, brief=True, has_arrays=has_arrays))
            setattr(kind, name, property(call) if isinstance(member, property) else call)
    return kind


def _caller(function: Kernel, entry: Entry) -> Kernel:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(history: Any, *arguments: object, **keywords: object) -> object:
        given = [*signature.bind(history, *arguments, **keywords).arguments.items()][1:]
        values = [_FROM_PYTHON[function.__annotations__[name]](value) for name, value in given]
        if any(np.ndim(value) > 1 for value in values):
            raise ValueError(f"history.{function.__name__} needs one score for each arm")
        result = entry.call(history._pinned, *values)
        history._link.raise_errors()
        if isinstance(result, np.ndarray):  # it owns no memory, so it must hold on to whatever does
            return np.asarray(types.SimpleNamespace(__array_interface__=result.__array_interface__, of=history._pinned))
        return tuple(map(np.float64, result)) if isinstance(result, tuple) else np.array(result)[()]  # 1 / 0 is inf

    return call


@_compiled
class History:
    """All that a rule knows. Asking for a statistic of an arm that has no losses yet is an error.

    The agent makes it, and hands it to the functions of a `rule`.

    Args:
        pinned: The address of the agent's statistics.
        link: Its way to call the measure.

    Examples:
        >>> from agents import rule
        >>> last = rule(lambda history, rng: history.n_arms - 1)
        >>> last(Problem(3, "mean"), compiled=False).act()
        2
    """

    def __init__(self, pinned: Pinned, link: MeasureLink) -> None:
        self._pinned, self._link = pinned, link

    @property
    def n_arms(self) -> int:
        """The number of arms."""
        return statistics(self).arms.size

    @property
    def steps(self) -> int:
        """The number of losses so far."""
        return statistics(self).total[0].steps

    @property
    def horizon(self) -> int:
        """The pulls of the whole run; 0 if that is unknown."""
        return pointee(self).horizon

    @property
    def support(self) -> tuple[float, float]:
        """The lowest and the highest possible loss, which may be infinite."""
        return pointee(self).support

    @property
    def last_arm(self) -> int:
        """The arm of the last update; -1 before the first."""
        return statistics(self).logged_arms[self.steps - 1] if self.steps else NO_ARM

    @property
    def scores(self) -> Floats:
        """A number for each arm, to be overwritten: it spares making an array in each call."""
        return array_at(_scratch(self)[0], self.n_arms)

    @property
    def notes(self) -> Floats:
        """The rule's own state: numbers that start at 0 and last from call to call."""
        _, address, width = _scratch(self)
        return array_at(address + 8 * self.n_arms * width, width)

    @property
    def arm_notes(self) -> Floats:
        """A row of such numbers for each arm."""
        _, address, width = _scratch(self)
        return array_at(address, (self.n_arms, width))

    def pulls(self, arm: int) -> int:
        """How many losses the arm has given."""
        return _record(self, arm).pulls

    def pending(self, arm: int) -> int:
        """How many choices of the arm await their losses. Count those as pulls in a width, or one arm gets all."""
        _record(self, arm)
        return statistics(self).pending[arm].count

    def allowed(self, arm: int) -> bool:
        """Whether the arm may be chosen now. `lowest` sees to that by itself."""
        return not _record(self, arm).masked

    def mean(self, arm: int) -> float:
        """The mean of the arm's losses."""
        return _pulled(self, arm).mean

    def variance(self, arm: int) -> float:
        """The variance of the arm's losses, with the divisor N."""
        return _pulled(self, arm).squares / self.pulls(arm)

    def risk(self, arm: int) -> float:
        """The problem's measure of the arm's losses."""
        _pulled(self, arm)
        return plug_in.risk(statistics(self), pointee(self).stores.plug_in, np.int64(arm))

    def quantile(self, arm: int, level: float) -> float:
        """The VaR of the arm's losses. Unlike a rank of `sorted_losses`, it costs no more as they grow."""
        _pulled(self, arm)
        if not 0 <= level <= 1:
            raise ValueError("history.quantile needs a level from 0 to 1")
        return _quantile(statistics(self), pointee(self).stores.plug_in, np.int64(arm), np.float64(level))

    def losses(self, arm: int) -> Floats:
        """The arm's losses in their order of arrival. Read-only."""
        return read_only(array_at(_address_of_losses(self, arm, False), self.pulls(arm)))

    def sorted_losses(self, arm: int) -> Floats:
        """The arm's losses, ascending. Read-only."""
        return read_only(array_at(_address_of_losses(self, arm, True), self.pulls(arm)))

    def lowest(self, scores: ArrayLike) -> int:
        """The allowed arm of lowest score. Ties go to the fewest pulls, then at random."""
        values: Any = scores
        if len(values) != self.n_arms:
            raise ValueError("history.lowest needs one score for each arm")
        for arm in range(len(values)):
            if math.isnan(values[arm]):
                raise ValueError("history.lowest was given a score that is NaN")
            _record(self, arm).score = values[arm]
        return _lowest_score(self)

    def answer(self, arm: int) -> int:
        """Stop, and name the best arm: `return history.answer(arm)`. Call it for each of m arms; -1 names none."""
        if arm != NO_ARM:
            _record(self, arm).named = True
        statistics(self).total[0].status = STOPPED
        return NO_ARM


@inlined
def _record(history: History, arm: int) -> Record:
    if not 0 <= arm < statistics(history).arms.size:
        raise IndexError("the rule asked the history for an arm outside 0 to n_arms - 1")
    return statistics(history).arms[arm]


@inlined
def _pulled(history: History, arm: int) -> Record:
    if not _record(history, arm).pulls:
        raise ValueError("the rule asked for a statistic of an arm with no losses yet; check history.pulls(arm) first")
    return _record(history, arm)


@inlined
def _scratch(history: History) -> tuple[Any, Any, int]:
    parts = pointee(history)
    return np.intp(parts.scores.ctypes.data), np.intp(parts.notes.ctypes.data), parts.notes.shape[1]


@spliced
def _lowest_score(history: History) -> int:
    return lowest_score(statistics(history))


_tail_share = inlined(ties.tail_share)


@shared
def _quantile(stats: Statistics, trees: PlugIn, arm: int, level: float) -> float:
    plug_in.catch_up(stats, trees)
    return tree.quantile(trees.forest, arm, max(1 - _tail_share(level), 1e-300))


@shared
def _bring_up_to_date(stats: Statistics, store: SortedLosses, arm: int) -> None:
    sorted_losses.catch_up(store, stats)
    if store.sign < 0:
        sorted_losses.leading(store, arm, stats.arms[arm].pulls)


@inlined
def _address_of_losses(history: History, arm: int, ascending: bool) -> int:
    size, stats, stores = _record(history, arm).pulls, statistics(history), pointee(history).stores
    store = stores.ascending if ascending else stores.arrivals
    if store.use[0].steps < stats.total[0].steps or (ascending and store.spans[arm].in_order < size):
        _bring_up_to_date(stats, store, np.int64(arm))
    return np.intp(store.losses.ctypes.data) + 8 * store.spans[arm].start
