"""The rule that pulls the lowest plug-in risk less a width. Greedy play and most published bounds have this form."""

import math
from typing import Any, NamedTuple

from . import plug_in, variates
from .jit import inlined
from .ledger import Ledger, lowest_score, spread
from .plug_in import PlugIn
from .rule import Rule


class Width(NamedTuple):
    """scale * [(growth * sqrt(ln t) + constant) / sqrt(N)]^exponent in round t, for an arm pulled N times.

    With `in_spreads` the scale is a multiple of the losses' standard deviation. With `times_log_pulls` the
    bracket is multiplied by ln(1 + N).
    """

    scale: float = 0.0
    growth: float = 0.0
    constant: float = 0.0
    exponent: float = 1.0
    in_spreads: bool = False
    times_log_pulls: bool = False


class Index(NamedTuple):
    """An estimate is NaN once it is out of date. With probability `epsilon` a random arm is pulled instead."""

    plug_in: PlugIn
    estimates: Any
    width: Width
    epsilon: float
    truncating_sigma: float


@inlined
def _lowest_index(ledger: Ledger, index: Index) -> int:
    width = index.width
    scale = width.scale * spread(ledger) if width.in_spreads else width.scale
    numerator = width.growth * math.sqrt(math.log(ledger.total[0].steps + 1)) + width.constant if scale else 0.0
    for arm in range(ledger.arms.size):
        seen = ledger.arms[arm]
        seen.score = index.estimates[arm]
        if scale and seen.pulls:
            radius = numerator / math.sqrt(seen.pulls) * (math.log(1 + seen.pulls) if width.times_log_pulls else 1.0)
            seen.score -= scale * (radius if width.exponent == 1 else radius**width.exponent)
    return lowest_score(ledger)


@inlined
def _observe(ledger: Ledger, index: Index, arm: int, loss: float) -> bool:
    plug_in.observe(index.plug_in, arm, loss)
    index.estimates[arm] = math.nan
    return False


def rule(name: str, estimate: Any) -> Rule:
    """The rule for the kernel `estimate(ledger, index, arm)`."""

    @inlined
    def choose(ledger: Ledger, index: Index) -> int:
        for arm in range(ledger.arms.size):
            if math.isnan(index.estimates[arm]):
                index.estimates[arm] = estimate(ledger, index, arm)
        best = _lowest_index(ledger, index)
        if index.epsilon and ledger.arms[best].pulls and variates.uniform(ledger.rng) < index.epsilon:
            return variates.below(ledger.rng, ledger.arms.size)
        return best

    return Rule(name, choose, _observe)


@inlined
def _plug_in_estimate(ledger: Ledger, index: Index, arm: int) -> float:
    return plug_in.estimate(ledger, index.plug_in, arm)


RULE = rule("index", _plug_in_estimate)
