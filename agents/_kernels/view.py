"""The `history` that a rule reads, in compiled code. `agents.History` says what each part of it means."""

import math
from typing import NamedTuple

import numba
import numpy as np
from numba.extending import overload_attribute, overload_method

from risk_envs import Problem
from risk_envs.checks import Floats
from risk_envs.ties import tail_share

from .._compiler.fingerprint import depends
from . import estimates, plug_in, samples, tree
from .estimates import Estimates
from .history import History, lowest_score
from .jit import INLINED, inlined, shared, spliced
from .measure import CompiledMeasure
from .memory import Pointer, floats_at, pointee, pointer_maker, read_only
from .plug_in import PlugIn
from .samples import Samples
from .types import Kernel, Record

_tail_share = inlined(tail_share)


class Stores(NamedTuple):
    """Each catches up with the history when it is read, so a rule pays only for what it uses.

    `notes` has a row for each arm, and one more.
    """

    estimates: Estimates
    arrivals: Samples
    ascending: Samples
    scores: Floats
    notes: Floats
    horizon: int
    support: tuple[float, float]

    @classmethod
    def empty(cls, measure: CompiledMeasure, problem: Problem, capacity: int, notes: Floats) -> "Stores":
        n_arms = problem.n_arms
        losses = Samples.empty(n_arms, capacity), Samples.empty(n_arms, capacity, sign=-1.0)
        told = problem.horizon or 0, problem.support
        return cls(Estimates.empty(measure, n_arms, capacity), *losses, np.zeros(n_arms), notes, *told)


class View(Pointer):
    """Points to (history, stores)."""


view_of = pointer_maker(View)


def _attribute(getter: Kernel) -> None:
    depends(getter.__name__, getter)
    overload_attribute(View, getter.__name__, strict=False, jit_options=INLINED)(lambda view: getter)


def _method(method: Kernel) -> None:
    def of_an_arm(view: View, arm: numba.types.Type) -> Kernel:
        if not isinstance(arm, numba.types.Integer):
            raise numba.TypingError(f"history.{method.__name__} takes one arm, a whole number, not {arm}")
        return method

    depends(method.__name__, method)
    options = INLINED | {"_nrt": method.__name__.endswith("losses")}  # which return arrays
    overload_method(View, method.__name__, prefer_literal=False, strict=False, jit_options=options)(of_an_arm)


def _array_attribute(getter: Kernel) -> None:
    depends(getter.__name__, getter)
    overload_attribute(View, getter.__name__, strict=False, jit_options=INLINED | {"_nrt": True})(lambda view: getter)


@inlined
def _seen(view: View, arm: int) -> Record:
    arms = pointee(view)[0].arms
    if not 0 <= arm < arms.size:
        raise IndexError("the rule asked the history for an arm outside 0 to n_arms - 1")
    return arms[arm]


@inlined
def _pulled(view: View, arm: int) -> Record:
    seen = _seen(view, arm)
    if not seen.pulls:
        raise ValueError(
            "the rule asked for a statistic of an arm with no losses yet; look at history.pulls(arm) first"
        )
    return seen


@_attribute
def n_arms(view: View) -> int:
    return pointee(view)[0].arms.size


@_attribute
def steps(view: View) -> int:
    return pointee(view)[0].total[0].steps


@_attribute
def horizon(view: View) -> int:
    return pointee(view)[1].horizon


@_attribute
def support(view: View) -> tuple[float, float]:
    return pointee(view)[1].support


@_attribute
def last_arm(view: View) -> int:
    history = pointee(view)[0]
    return history.logged_arms[history.total[0].steps - 1] if history.total[0].steps else -1


@_method
def pulls(view: View, arm: int) -> int:
    return _seen(view, arm).pulls


@_method
def pending(view: View, arm: int) -> int:
    return _seen(view, arm).pending


@_method
def allowed(view: View, arm: int) -> bool:
    return not _seen(view, arm).barred


@_method
def mean(view: View, arm: int) -> float:
    return _pulled(view, arm).mean


@_method
def variance(view: View, arm: int) -> float:
    seen = _pulled(view, arm)
    return seen.squares / seen.pulls


@_method
def risk(view: View, arm: int) -> float:
    _pulled(view, arm)
    history, stores = pointee(view)
    return estimates.risk(history, stores.estimates, np.int64(arm))


@shared
def _quantile(history: History, trees: PlugIn, arm: int, level: float) -> float:
    plug_in.catch_up(history, trees)
    return tree.quantile(trees.forest, arm, max(1 - _tail_share(level), 1e-300))


@overload_method(View, "quantile", strict=False, jit_options=INLINED)
def _quantile_method(view: View, arm: numba.types.Type, level: numba.types.Type) -> Kernel:
    def quantile(view: View, arm: int, level: float) -> float:
        _pulled(view, arm)
        if not 0 <= level <= 1:
            raise ValueError("history.quantile needs a level from 0 to 1")
        history, stores = pointee(view)
        return _quantile(history, stores.estimates.plug_in, np.int64(arm), np.float64(level))

    return quantile


@shared
def _bring_up_to_date(history: History, store: Samples, arm: int) -> None:
    samples.catch_up(store, history)
    if store.sign < 0:
        samples.leading(store, arm, history.arms[arm].pulls)


@inlined
def _span(view: View, arm: int, ascending: bool) -> tuple[int, int]:
    size, (history, stores) = _seen(view, arm).pulls, pointee(view)
    store = stores.ascending if ascending else stores.arrivals
    if store.use[0].steps < history.total[0].steps or (ascending and store.spans[arm].in_order < size):
        _bring_up_to_date(history, store, np.int64(arm))
    return numba.intp(store.losses.ctypes.data) + 8 * store.spans[arm].start, size


@_method
def losses(view: View, arm: int) -> Floats:
    address, size = _span(view, arm, False)
    return read_only(numba.carray(floats_at(address), size))


@_method
def sorted_losses(view: View, arm: int) -> Floats:
    address, size = _span(view, arm, True)
    return read_only(numba.carray(floats_at(address), size))


@inlined
def _scratch(view: View) -> tuple[int, int, int, int]:
    stores = pointee(view)[1]
    rows, width = stores.notes.shape
    return numba.intp(stores.scores.ctypes.data), numba.intp(stores.notes.ctypes.data), rows, width


@_array_attribute
def scores(view: View) -> Floats:
    address, _, rows, _ = _scratch(view)
    return numba.carray(floats_at(address), rows - 1)


@_array_attribute
def arm_notes(view: View) -> Floats:
    _, address, rows, width = _scratch(view)
    return numba.carray(floats_at(address), (rows - 1, width))


@_array_attribute
def notes(view: View) -> Floats:
    _, address, rows, width = _scratch(view)
    return numba.carray(floats_at(address + 8 * (rows - 1) * width), width)


@spliced
def _lowest_score(view: View) -> int:
    return lowest_score(pointee(view)[0])


@overload_method(View, "lowest", strict=False, jit_options=INLINED | {"_nrt": True})
def _lowest(view: View, scores: numba.types.Type) -> Kernel:
    def lowest(view: View, scores: Floats) -> int:
        if len(scores) != view.n_arms:
            raise ValueError("history.lowest needs one score for each arm")
        for arm in range(len(scores)):
            if math.isnan(scores[arm]):
                raise ValueError("history.lowest was given a score that is NaN")
            _seen(view, arm).score = scores[arm]
        return _lowest_score(view)

    return lowest


depends("quantile", _quantile_method)
depends("lowest", _lowest)
