"""Evidence, by betting, that one arm's risk is below another's: under the mean, CVaR or a blend of the two.

A bet of the fraction f on a ratio R >= 0 multiplies the wealth by 1 - f + f R. While R has a mean of at most 1, no
mixture of such bets can expect to gain, so its log wealth is evidence against that. The manual has the proof.
"""

import math
from typing import NamedTuple

import numpy as np

from risk_envs import Problem
from risk_envs.checks import Floats
from risk_envs.measures.base import Blend
from risk_envs.measures.mean_cvar import blend_surrogate
from risk_envs.theory import duality
from risk_envs.ties import RELATIVE_TOLERANCE

from .._compiler import inlined, kernel, spliced, vectorised, with_helpers
from . import sorted_losses
from .sorted_losses import SortedLosses

surrogate, _ratio, _highest_threshold = (
    with_helpers(each, inlined) for each in (blend_surrogate, duality.ratio, duality.highest_threshold)
)

# The base-2 logarithms of the odds f / (1 - f). Far from the usual sizes a few fractions do, at some loss.
_LOG_ODDS = np.array([6, 3.5, 2, 1, 0, -1, -2, -3, -4, -5.25, -6.5, -8, -10, -13, -17, -21])
_USUAL, _SPREAD = np.array([[1], [-3]]), np.array([[3], [2]])  # of the log odds that win, on a leader and on a rival
_LEADER, _RIVAL = np.arange(2)
_LARGEST_RATIO, _CHUNK = 1e6, 128  # no product of so many factors can underflow
_TOLERANCE = 0.04


class Bets(NamedTuple):
    """Each arm's losses, descending; and in their order of arrival, the `payoffs` and `ceilings` of its bets.

    Risks above the `last_level` tie with the highest loss, so no answer is wrong if the best arm's is among them.
    `fractions` and `log_priors` have a row for the bets on a leader, and one for those on a rival. `ratios` and
    `log_wealth` are scratch.
    """

    blend: Blend
    low: float
    high: float
    last_level: float
    losses: SortedLosses
    payoffs: SortedLosses
    ceilings: SortedLosses
    fractions: Floats
    log_priors: Floats
    ratios: Floats
    log_wealth: Floats

    @classmethod
    def empty(cls, problem: Problem, blend: Blend, capacity: int) -> "Bets":
        # A rival's ratio is near 0 or else of the order 1 / (1 - alpha), so its bets are smaller by that factor.
        odds = np.outer([1, 1 if blend.mean_weight == 1 else 1 - blend.alpha], 2**_LOG_ODDS)
        priors = -np.gradient(_LOG_ODDS) / (1 + ((_LOG_ODDS - _USUAL) / _SPREAD) ** 2) ** 1.5
        losses, payoffs, ceilings = (SortedLosses.empty(problem.n_arms, capacity) for _ in range(3))
        log_priors, scratch = np.log(priors / priors.sum(axis=1)[:, None]), (np.empty(capacity), np.empty(odds.shape))
        low, high = problem.support
        last_level = high - RELATIVE_TOLERANCE * max(-low, high)
        return cls(blend, low, high, last_level, losses, payoffs, ceilings, odds / (1 + odds), log_priors, *scratch)


@vectorised
def _product(ratios: Floats, start: int, end: int, fraction: float) -> float:
    product = 1.0
    for place in range(start, end):
        product *= 1 - fraction + fraction * ratios[np.uint64(place)]
    return product


@kernel
def _settle(bets: Bets, side: int, count: int, zeros: int, log_wealth: Floats) -> None:
    """The log wealth of each fraction, after the first `count` of the `ratios` and so many that are 0."""
    for place, fraction in enumerate(bets.fractions[side]):
        total, running = zeros * math.log1p(-fraction) if zeros else 0.0, 1.0
        for start in range(0, count, _CHUNK):
            product = _product(bets.ratios, start, min(start + _CHUNK, count), fraction)
            if product == math.inf:
                for ratio in bets.ratios[start : min(start + _CHUNK, count)]:
                    total += math.log(1 - fraction + fraction * ratio)
            elif 1e-40 < running * product < 1e40:
                running *= product
            else:
                total, running = total + math.log(running) + math.log(product), 1.0
        log_wealth[place] = total + math.log(running)


@kernel
def _mixed(log_priors: Floats, one: Floats, other: Floats) -> float:
    """The log wealth of the mixture, where each fraction has the lower of two."""
    most, total = -math.inf, 0.0
    for place in range(one.size):
        most = max(most, log_priors[place] + min(one[place], other[place]))
    for place in range(one.size):
        total += math.exp(log_priors[place] + min(one[place], other[place]) - most)
    return most + math.log(total)


@inlined
def place_bet(bets: Bets, arm: int, loss: float, threshold: float, ceiling: float) -> None:
    """Record a bet on a low loss. Both the threshold and a ceiling on its surrogate were fixed before it came."""
    payoff = ceiling - surrogate(loss, threshold, bets.blend.alpha, bets.blend.mean_weight)
    sorted_losses.append(bets.payoffs, arm, max(payoff, 0.0))
    sorted_losses.append(bets.ceilings, arm, ceiling)


@kernel
def below(bets: Bets, arm: int, level: float) -> float:
    """The evidence that the arm's risk is below the level. It rises with the level."""
    if level >= bets.high:
        return math.inf
    span, log_wealth = bets.payoffs.spans[arm], bets.log_wealth[0]
    payoffs, ceilings = bets.payoffs.losses[span.start :], bets.ceilings.losses[span.start :]
    for place in range(span.size):
        bets.ratios[place] = min(payoffs[place] / (ceilings[place] - level), _LARGEST_RATIO)
    _settle(bets, _LEADER, span.size, np.int64(0), log_wealth)
    return _mixed(bets.log_priors[_LEADER], log_wealth, log_wealth)


@kernel
def _settle_above(bets: Bets, arm: int, level: float, threshold: float, counted_from: float, into: Floats) -> None:
    """The bets on high losses, at this threshold. No loss below `counted_from` is taken to exceed it."""
    span, blend = bets.losses.spans[arm], bets.blend
    count = span.size
    if blend.mean_weight == 0:  # all other ratios are 0
        count = sorted_losses.count_from(bets.losses, arm, counted_from)
    losses = bets.losses.losses[span.start :]
    for place in range(count):
        loss = losses[place] if losses[place] >= counted_from else min(losses[place], threshold)
        ratio = _ratio(blend, loss, threshold, level, bets.low)
        bets.ratios[place] = min(abs(ratio), _LARGEST_RATIO) if ratio == ratio else 0.0
    _settle(bets, _RIVAL, count, span.size - count, into)


@spliced
def loss_below(bets: Bets, arm: int, bound: float) -> float:
    """The arm's highest loss below the bound, or else the lowest possible."""
    span, count = bets.losses.spans[arm], sorted_losses.count_from(bets.losses, arm, bound)
    return bets.losses.losses[span.start + count] if count < span.size else bets.low


@spliced
def above(bets: Bets, arm: int, level: float, threshold: float) -> float:
    """The evidence that the arm's risk is above the level, were this its VaR. What counts is the least over those."""
    threshold = max(min(threshold, _highest_threshold(bets.blend, level, bets.low)), bets.low)
    _settle_above(bets, arm, level, threshold, threshold, bets.log_wealth[0])
    return _mixed(bets.log_priors[_RIVAL], bets.log_wealth[0], bets.log_wealth[0])


@spliced
def _is_above(bets: Bets, arm: int, level: float, needed: float) -> bool:
    """Whether `above` is at least what is needed at every threshold. They are covered by intervals, from the highest.

    Within an interval each fraction's log wealth is concave in 1 / (the ratios' denominator), so an end has the least.
    """
    upper = _highest_threshold(bets.blend, level, bets.low)
    step = (upper - bets.low) / 16
    while above(bets, arm, level, upper) >= needed + _TOLERANCE:
        if upper == bets.low:
            return True
        while True:
            lower = max(upper - step, bets.low)
            _settle_above(bets, arm, level, lower, upper, bets.log_wealth[1])
            if lower == upper or _mixed(bets.log_priors[_RIVAL], bets.log_wealth[0], bets.log_wealth[1]) >= needed:
                break
            step /= 2
        if lower == upper:
            break
        upper, step = lower, 2 * step
    return False


@spliced
def beats(bets: Bets, leader: int, rival: int, slack: float, needed: float) -> bool:
    """Whether, at every level c, the evidence for leader < c + slack and for rival > c sums to what is needed.

    The levels are covered by intervals. In each the first is least at the lower end, and the second at the upper.
    """
    level, step, at_level = bets.low, (bets.high - bets.low) / 16, below(bets, leader, bets.low + slack)
    while at_level < math.inf and level < bets.last_level:
        upper = min(level + step, bets.last_level)
        at_upper = below(bets, leader, upper + slack)
        if upper > level and _is_above(bets, rival, upper, needed - at_level):
            level, step, at_level = upper, 1.5 * step, at_upper
        elif at_upper - at_level < _TOLERANCE:
            return False
        else:
            step /= 2
    return True
