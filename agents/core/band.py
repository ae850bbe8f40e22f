"""The variance-aware confidence bound on an arm's risk, and the rule that pulls the lowest."""

import math
from typing import Any, NamedTuple

import numpy as np

from . import edges, shelves
from .atoms import Atoms
from .jit import inlined, kernel
from .ledger import Ledger, floor, lowest_score, next_power_of_two
from .measure import MOMENTS, OTHER, CompiledMeasure, combine_moments
from .rule import Rule
from .shelves import Shelves


class Band(NamedTuple):
    """`due[arm]` is the number of pulls at which the arm's bound is next computed. `horizon` is 0 if unknown."""

    measure: CompiledMeasure
    losses: Shelves
    atoms: Atoms
    bounds: Any
    due: Any
    horizon: int
    refresh: float

    @classmethod
    def empty(cls, measure: CompiledMeasure, n_arms: int, capacity: int, horizon: int, refresh: float) -> "Band":
        bounds, due = np.full(n_arms, -math.inf), np.ones(n_arms)
        return cls(measure, Shelves.empty(n_arms, capacity), Atoms.empty(capacity), bounds, due, horizon, refresh)


@inlined
def _moment_bound(band: Band, seen: Any, losses: Any, lowest: float, angle: float) -> float:
    sd, kurtosis = math.sqrt(seen.squares / seen.pulls), 0.0
    if sd > 0:
        for loss in losses:
            kurtosis += ((loss - seen.mean) * (1 / sd)) ** 4
    # 2 * angle is sqrt(2 level) standard errors of a mean, in units of sd.
    kept = edges.lowered(1.0, math.cos(angle), math.sin(angle))
    mean = max(seen.mean - 2 * angle * sd - (1 - kept) * (seen.mean - lowest), lowest)
    sd *= max(1 - angle * math.sqrt(kurtosis / seen.pulls), 0.0)
    return combine_moments(mean, sd * sd, band.measure.parameters[0])


@kernel
def _refresh(ledger: Ledger, band: Band, arm: int) -> None:
    seen, steps, lowest = ledger.arms[arm], ledger.total[0].steps, floor(ledger, arm)
    horizon = band.horizon if steps <= band.horizon else 2 * next_power_of_two(steps)
    level = math.log(horizon / seen.pulls) / 2
    angle = min(math.sqrt(level / (2 * seen.pulls)), math.pi / 2)
    if band.measure.kind == MOMENTS:
        band.bounds[arm] = _moment_bound(band, seen, shelves.losses_of(band.losses, arm), lowest, angle)
    else:
        losses, turn = shelves.in_order(band.losses, arm), (math.cos(angle), math.sin(angle))
        band.bounds[arm] = edges.arcsine_edge(band.measure, band.atoms, losses, lowest, seen.highest, *turn)
        if band.measure.kind == OTHER:
            band.bounds[arm] = min(band.bounds[arm], edges.squeezed_risk(band.measure, band.atoms, losses, *turn))
    band.due[arm] = seen.pulls * (1 + band.refresh)


@inlined
def _observe(ledger: Ledger, band: Band, arm: int, loss: float) -> bool:
    shelves.append(band.losses, arm, loss)
    steps = ledger.total[0].steps
    if steps & (steps - 1) == 0:  # the floor, and the stand-in for the horizon, move for every arm
        for each in range(ledger.arms.size):
            if ledger.arms[each].pulls:
                _refresh(ledger, band, each)
    elif ledger.arms[arm].pulls >= band.due[arm]:
        _refresh(ledger, band, arm)
    return False


@inlined
def _choose(ledger: Ledger, band: Band) -> int:
    for arm in range(ledger.arms.size):
        ledger.arms[arm].score = band.bounds[arm]
    return lowest_score(ledger)


RULE = Rule("band", _choose, _observe)
