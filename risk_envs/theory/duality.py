"""Kinf in its dual form, for the mean, CVaR, their blends and VaR. The agents compile these functions too.

A blend's risk is the least mean, over thresholds v, of its surrogate. At one v the problem is that of the mean, whose
dual is the best growth rate of a bet. `end` is the end of the support towards which the risk is to move.
"""

import math
from typing import Any

import numpy as np

from ..checks import Floats
from ..measures.base import Blend
from ..measures.mean_cvar import blend_surrogate

_ALL_IN = 1 - 1e-15


def best_bet(ratios: Floats, weights: Floats, guess: float) -> float:
    """The b in [0, 1] that maximises `growth`, by Newton's steps within a bracket."""
    gains, low, high = ratios - 1, 0.0, _ALL_IN
    if (weights * gains).sum() <= 0:
        return low
    if (weights * gains / (1 + high * gains)).sum() >= 0:
        return high
    bet = guess if guess < high else low
    for _ in range(200):
        slopes = gains / (1 + bet * gains)
        slope = (weights * slopes).sum()
        step = slope / (weights * slopes * slopes).sum()
        if abs(step) <= 1e-5 * min(bet, 1 - bet) or high - low < 1e-15:
            break
        low, high = (bet, high) if slope > 0 else (low, bet)
        bet = bet + step if low < bet + step < high else (low + high) / 2
    return bet


def growth(ratios: Floats, weights: Floats, bet: float) -> float:
    """E ln(1 + b (R - 1)). At the best bet b, it is the least divergence that brings the mean of R >= 0 down to 1."""
    return float((weights * np.log1p(bet * (ratios - 1))).sum())


def ratio(blend: Blend, loss: Any, threshold: float, target: float, end: float) -> Any:
    """How far a loss's surrogate lies from that of the `end`, in units of how far the target does."""
    at_end = blend_surrogate(end, threshold, blend.alpha, blend.mean_weight)
    return (blend_surrogate(loss, threshold, blend.alpha, blend.mean_weight) - at_end) / (target - at_end)


def highest_threshold(blend: Blend, target: float, lowest: float) -> float:
    """No law above `lowest` whose VaR is higher has a risk as low as the target. Under the mean, VaR plays no part."""
    return lowest + (target - lowest) / (1 - blend.mean_weight) if blend.mean_weight < 1 else lowest


def blend_kinf(blend: Blend, atoms: Floats, weights: Floats, target: float, end: float, side: float) -> float:
    """From ascending atoms, whose risk is above the target if `side` is 1, and below it if that is -1."""
    if side * (target - end) <= 0:
        return math.inf
    if blend.mean_weight == 1:
        ratios = ratio(blend, atoms, end, target, end)
        return growth(ratios, weights, best_bet(ratios, weights, 0.0))
    below = np.cumsum(weights)
    at_var = min(int(np.searchsorted(below, blend.alpha)), atoms.size - 1)
    if side < 0:
        return _raising(blend, atoms, weights, below, at_var, target, end)
    return _lowering(blend, atoms, weights, below, at_var, target, end)


def _merged(blend: Blend, atoms: Floats, weights: Floats, below: Floats, place: int) -> tuple[Floats, Floats]:
    """Under CVaR all losses below the threshold count alike, so those up to the atom at `place` may stand as one."""
    if blend.mean_weight > 0 or place < 1:
        return atoms, weights
    merged = weights[place:].copy()
    merged[0] = below[place]
    return atoms[place:], merged


def _raising(
    blend: Blend, atoms: Floats, weights: Floats, below: Floats, at_var: int, target: float, end: float
) -> float:
    """Every threshold's mean must rise, so the costliest decides. It is the VaR of its own closest law."""
    low, high, most = atoms[at_var], min(highest_threshold(blend, target, atoms[0]), end), 0.0
    atoms, weights = _merged(blend, atoms, weights, below, at_var)
    threshold, bet = low, 0.0
    for _ in range(26):
        ratios = ratio(blend, atoms, threshold, target, end)
        bet = best_bet(ratios, weights, bet)
        most = max(most, growth(ratios, weights, bet))
        if bet > 0 and (weights / (1 + bet * (ratios - 1)) * (atoms <= threshold)).sum() < blend.alpha:
            low = threshold
        else:
            high = threshold
        threshold = (low + high) / 2
        if low == high:
            break
    return most


def _lowering(
    blend: Blend, atoms: Floats, weights: Floats, below: Floats, at_var: int, target: float, end: float
) -> float:
    """One threshold's mean must fall, so the cheapest decides. It is an atom or the end, but no convexity says which.

    So this is branch and bound. Between two thresholds a fixed bet's growth is at least its value at one of them, if
    the losses between the two count as at the higher: it is then concave in 1 / (the distance of the target).
    """
    last = min(at_var, int(np.searchsorted(atoms, highest_threshold(blend, target, end) - 1e-12 * (target - end))) - 1)
    # A span holds the places of atoms after its first; -1 stands for the end. The bet at its last may be known.
    least, spans = math.inf, [(-2, last, 0.0, False)]
    while len(spans) > 0:
        first, last, bet, is_known = spans.pop()
        low, high = atoms[first] if first >= 0 else end, atoms[last] if last >= 0 else end
        if not is_known:
            losses, masses = _merged(blend, atoms, weights, below, last)
            ratios = ratio(blend, losses, high, target, end)
            bet = best_bet(ratios, masses, bet)
            least = min(least, growth(ratios, masses, bet))
        if last - first > 1:
            losses, masses = _merged(blend, atoms, weights, below, int(np.searchsorted(atoms, high)) - 1)
            at_low = ratio(blend, np.where(losses < high, np.minimum(losses, low), losses), low, target, end)
            if growth(at_low, masses, bet) < least * (1 - 1e-7):
                tail = math.sqrt((atoms.size - first) * (atoms.size - last))  # short tails are likelier, and cheaper
                middle = min(max(atoms.size - int(tail), first + 1), last - 1)
                spans.insert(0, (first, middle, bet, False))
                spans.insert(0, (middle, last, bet, True))
    return least


def quantile_kinf(alpha: float, above: float) -> float:
    """Under VaR only the mass `above` the target matters, and it must become 1 - alpha."""
    at_or_below = (1 - above) * math.log((1 - above) / alpha) if above < 1 else 0.0
    return max(at_or_below + (above * math.log(above / (1 - alpha)) if above > 0 else 0.0), 0.0)
