"""The rule that pulls the lowest plug-in risk less a width. Greedy play and most published bounds have this form."""

import math
from typing import Any, NamedTuple

import numpy as np

from . import plug_in, variates
from .jit import inlined
from .ledger import Ledger, lowest_score, spread
from .plug_in import PlugIn
from .rule import Rule


class Width(NamedTuple):
    """scale * [(growth * sqrt(ln t) + constant) / sqrt(N)]^exponent in round t, for an arm pulled N times.

    With `in_spreads` the scale is a multiple of the losses' standard deviation.
    """

    scale: float = 0.0
    growth: float = 0.0
    constant: float = 0.0
    exponent: float = 1.0
    in_spreads: bool = False


class Index(NamedTuple):
    """An estimate is NaN once it is out of date. With probability `epsilon` a random arm is pulled instead."""

    plug_in: PlugIn
    estimates: Any
    width: Width
    epsilon: float

    @classmethod
    def empty(cls, plug_in: PlugIn, n_arms: int, width: Width, epsilon: float = 0.0) -> "Index":
        return cls(plug_in, np.full(n_arms, -math.inf), width, epsilon)


@inlined
def _choose(ledger: Ledger, index: Index) -> int:
    width = index.width
    scale = width.scale * spread(ledger) if width.in_spreads else width.scale
    numerator = width.growth * math.sqrt(math.log(ledger.total[0].steps + 1)) + width.constant if scale else 0.0
    for arm in range(ledger.arms.size):
        seen = ledger.arms[arm]
        if math.isnan(index.estimates[arm]):
            index.estimates[arm] = plug_in.estimate(ledger, index.plug_in, arm)
        seen.score = index.estimates[arm]
        if scale and seen.pulls:
            radius = numerator / math.sqrt(seen.pulls)
            seen.score -= scale * (radius if width.exponent == 1 else radius**width.exponent)
    best = lowest_score(ledger)
    if index.epsilon and ledger.arms[best].pulls and variates.uniform(ledger.rng) < index.epsilon:
        return variates.below(ledger.rng, ledger.arms.size)
    return best


@inlined
def _observe(ledger: Ledger, index: Index, arm: int, loss: float) -> bool:
    plug_in.observe(index.plug_in, arm, loss)
    index.estimates[arm] = math.nan
    return False


RULE = Rule("index", _choose, _observe)
