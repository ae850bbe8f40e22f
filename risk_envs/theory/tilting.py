"""Kinf under any monotone measure, for a law with finitely many atoms. The agents compile these functions too.

Mass that leaves the atoms is best put at the end of the support. At the optimum each atom's weight is divided by
a + b psi, with psi the measure's derivative by that weight, which grows away from that end. So the search is over such
shapes psi. Each gives one path of laws, which is followed until the measure itself meets the target: every value tried
is attained by some law, and the result is never too low. The problem is not convex, so there are many starts.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers

_LOG_RANGE = 300  # under EVaR the best law may leave the highest loss a weight of 1e-100


class Effort(NamedTuple):
    """Of the `starts` in each family of shapes, the best are `refined`, by derivatives at so many `knots`."""

    starts: int
    refined: int
    knots: int
    tolerance: float


THOROUGH, QUICK = Effort(48, 4, 150, 1e-8), Effort(3, 1, 24, 1e-3)


class _Search(NamedTuple):
    """Mass goes to the atom at the place `end`, which may have no weight. `side` is 1 if that is the lowest, or -1."""

    measure: Any
    atoms: Floats
    weights: Floats
    target: float
    end: int
    side: float


def risk_of(measure: Any, atoms: Floats, weights: Floats) -> float:
    """The one call of the measure, for which the agents put in their compiled form."""
    return measure.risk(atoms, weights)


def _shortfall(search: _Search, law: Floats) -> float:
    """How far the law's risk has yet to move."""
    held = law > 0
    return search.side * (risk_of(search.measure, search.atoms[held], law[held]) - search.target)


def _law(search: _Search, shape: Floats, progress: float) -> Floats:
    """Up to 1, the atoms are reweighted; from there to 2, all mass moves to the end."""
    law = search.weights / (1 + math.exp(_LOG_RANGE * (2 * min(progress, 1.0) - 1) ** 3) * shape)
    law *= min(2 - progress, 1.0) / law.sum()
    law[search.end] += max(progress - 1, 0.0)
    return law


def _follow(search: _Search, shape: Floats, cut: float, tolerance: float) -> tuple[float, Floats]:
    """The divergence of the first law on the shape's path that meets the target, and that law."""
    shape = shape / (shape * search.weights).sum()
    low, high, at_low, at_high, last_met = 0.0, 2.0, cut, -cut, False
    for step in range(100):  # bisection at first, and then the Illinois form of regula falsi
        middle = low + (high - low) * (0.5 if step < 5 or step % 4 == 0 else at_low / (at_low - at_high))
        value = _shortfall(search, _law(search, shape, middle)) + 1e-12 * cut
        if value <= 0:
            high, at_high, at_low = middle, value, at_low / (1 + last_met)
        else:
            low, at_low, at_high = middle, value, at_high / (2 - last_met)
        last_met = value <= 0
        if -tolerance * cut / 10 <= value <= 0 or high - low < 1e-15:
            break
    law, held = _law(search, shape, high), search.weights > 0
    return (search.weights[held] * np.log(search.weights[held] / law[held])).sum(), law


def _knots(weights: Floats, count: int) -> Integers:
    """The places of all the atoms, or of so many at even steps in the log-odds of the rank, with both ends."""
    if weights.size <= count:
        return np.arange(weights.size)
    ranks = np.cumsum(weights) - weights / 2
    odds = np.linspace(math.log(ranks[1] / 2), -math.log((weights[-1] + weights[-2]) / 4), count)
    places = np.searchsorted(ranks[:-1], 1 / (1 + np.exp(-odds)))
    places[0], places[-1] = 0, weights.size - 1
    return places[np.append(True, places[1:] > places[:-1])]


def _derivative(search: _Search, law: Floats, knots: Integers, cut: float) -> Floats:
    """How the shortfall grows as mass comes to each atom, over what it does at the end."""
    grown, before = np.empty(knots.size), _shortfall(search, law)
    for place, knot in enumerate(knots):
        nudge, change = 1e-3 * min(max(law[knot], 1e-4), 1e-1), math.inf
        # A tiny weight can matter greatly.
        while change == math.inf or (abs(change) > 1e-5 * cut and nudge > 1e-4 * law[knot] > 0):
            nudge /= 100
            moved = law * (1 - nudge)
            moved[knot] += nudge
            change = min(_shortfall(search, moved) - before, 1e300)
        grown[place] = change / nudge
    rise, knot = np.maximum(grown - grown[search.end], 0.0), np.searchsorted(knots[1:-1], np.arange(law.size))
    left, right = search.atoms[knots[knot]], search.atoms[knots[knot + 1]]
    return rise[knot] + (rise[knot + 1] - rise[knot]) * (search.atoms - left) / (right - left)


def _refined(search: _Search, shape: Floats, knots: Integers, cut: float, tolerance: float) -> float:
    """Move the shape towards the derivative at its law, for as long as that helps."""
    (best, law), step = _follow(search, shape, cut, tolerance), 1.0
    for _ in range(40 if best < math.inf else 0):
        wanted = _derivative(search, law, knots, cut)
        size = (wanted * search.weights).sum()
        if not size > 0:
            break
        trial = (1 - step) * shape / (shape * search.weights).sum() + step * wanted / size
        divergence, reached = _follow(search, trial, cut, tolerance)
        if abs(divergence - best) <= tolerance * best or step < 1e-2:
            return min(best, divergence)
        if divergence < best:
            best, law, shape = divergence, reached, trial
        else:
            step /= 2
    return best


def _start(search: _Search, knots: Integers, number: int, count: int) -> Floats:
    """A step is the shape of VaR, a hinge that of CVaR, and an exponential that of the entropic measures."""
    atoms, family, share = search.atoms, number // count, (number % count + 0.5) / count
    bend = atoms[knots[int(share * (knots.size - 1))]]
    if family == 0:
        rising = np.maximum(atoms - bend, 0.0)
    elif family == 2:
        rising = np.expm1(280**share * (atoms - atoms[0]) / (atoms[-1] - atoms[0]))
    else:
        rising = 1.0 * (atoms > (bend if family == 1 else search.target))
    return search.side * (rising - rising[search.end])


def least_divergence(
    measure: Any, atoms: Floats, weights: Floats, target: float, end: float, side: float, effort: Effort
) -> float:
    """The least KL divergence from distinct, ascending atoms to a law within `end` whose risk passes the target."""
    if side * (risk_of(measure, np.full(1, end), np.ones(1)) - target) >= 0:
        return math.inf
    if end < atoms[0]:
        atoms, weights = np.append(end, atoms), np.append(0.0, weights)
    elif end > atoms[-1]:
        atoms, weights = np.append(atoms, end), np.append(weights, 0.0)
    search = _Search(measure, atoms, weights, target, 0 if side > 0 else -1, side)
    knots, cut = _knots(weights, effort.knots), _shortfall(search, weights)
    if cut <= 0:
        return 0.0
    first, least = np.full(3 * effort.starts + 1, math.inf), math.inf
    for number in range(first.size):
        shape = _start(search, knots, number, effort.starts)
        if (shape * weights).sum() > 0:
            first[number] = _follow(search, shape, cut, effort.tolerance)[0]
    for _ in range(effort.refined):
        best = int(first.argmin())
        if first[best] < math.inf:
            shape = _start(search, knots, best, effort.starts)
            least = min(least, _refined(search, shape, knots, cut, effort.tolerance))
            first[first == first[best]] = math.inf
    return least
