"""How the blocks of a partly drawn Dirichlet sample bracket its risk, for each kind of measure."""

import math
from typing import Any, NamedTuple

from risk_envs.measures import MeanCVaR

from .jit import inlined
from .measure import OTHER, combine_moments, curve_at, risk_of

_tail_distortion = inlined(MeanCVaR.distortion)


class Bracketing(NamedTuple):
    """Three kernels, and by what factor a round of refinement lowers the doubt that a block may keep.

    Attributes:
        mark: (measure, share) -> the weights of the losses, and of the gains, among the worst `share`.
        weigh: (measure, draw, block, low, high) sets the block's `least` and `doubt`.
        close: (race, arm) turns their sums, found in `draw.lower` and `draw.upper`, into bounds on the risk.
    """

    name: str
    mark: Any
    weigh: Any
    close: Any
    zoom: float


@inlined
def _as_summed(race: Any, arm: int) -> None:
    pass


@inlined
def _mark_ranked(measure: Any, share: float) -> tuple[float, float]:
    return curve_at(measure, measure.distortion, share), 0.0


@inlined
def _mark_tail(measure: Any, share: float) -> tuple[float, float]:
    return _tail_distortion(share, measure.parameters), 0.0


@inlined
def _weigh_ranked(measure: Any, draw: Any, block: Any, low: float, high: float) -> None:
    weight = block.weight_through - block.weight_above
    block.least, block.doubt = low * weight, (high - low) * weight


@inlined
def _mark_two_sided(measure: Any, share: float) -> tuple[float, float]:
    gains = 1 - curve_at(measure, measure.gain_distortion, max(1 - share, 0.0))
    return curve_at(measure, measure.distortion, min(share, 1.0)), gains


@inlined
def _weigh_two_sided(measure: Any, draw: Any, block: Any, low: float, high: float) -> None:
    lost, gained = block.weight_through - block.weight_above, block.gain_through - block.gain_above
    block.least = low * (lost if low > 0 else gained)
    block.doubt = high * (lost if high > 0 else gained) - block.least


@inlined
def _no_marks(measure: Any, share: float) -> tuple[float, float]:
    return 0.0, 0.0


@inlined
def _weigh_moments(measure: Any, draw: Any, block: Any, low: float, high: float) -> None:
    """Mean-variance is E [gamma X + (X - c)^2] - (E X - c)^2 for any c. The first part adds up over the blocks."""
    gamma, centre = measure.parameters[0], draw.centre
    cheapest = min(max(centre - gamma / 2, low), high)
    least = combine_moments(cheapest, (cheapest - centre) ** 2, gamma)
    most = max(combine_moments(low, (low - centre) ** 2, gamma), combine_moments(high, (high - centre) ** 2, gamma))
    block.least, block.doubt = block.mass * least, block.mass * (most - least)


@inlined
def _close_moments(race: Any, arm: int) -> None:
    draw, index = race.draws[arm], arm
    low = high = draw.anchor_mass * (draw.anchor - draw.centre)
    while index >= 0:
        block = race.blocks[index]
        node = race.forest.nodes[block.node]
        low, high = low + block.mass * (node.low - draw.centre), high + block.mass * (node.high - draw.centre)
        index = block.following
    draw.lower -= max(-low, high) ** 2
    draw.upper -= max(low, -high, 0.0) ** 2


@inlined
def _weigh_any(measure: Any, draw: Any, block: Any, low: float, high: float) -> None:
    block.least, block.doubt = 0.0, math.sqrt(block.mass) * (high - low)  # the root favours the tails, as risks do


@inlined
def _risk_at_an_end(race: Any, arm: int, highest: bool) -> float:
    draw, index, atoms = race.draws[arm], arm, race.atoms
    atoms.losses[0], atoms.weights[0] = draw.anchor, draw.anchor_mass
    size = 1 if draw.anchor_mass > 0 else 0
    while index >= 0:
        block = race.blocks[index]
        node = race.forest.nodes[block.node]
        atoms.losses[size], atoms.weights[size] = node.high if highest else node.low, block.mass
        size, index = size + 1, block.following
    return risk_of(race.measure, atoms.losses[:size], atoms.weights[:size])


@inlined
def _close_any(race: Any, arm: int) -> None:
    draw = race.draws[arm]
    if draw.widest == 0:
        draw.lower = draw.upper = _risk_at_an_end(race, arm, False)
    elif race.measure.kind == OTHER:  # nothing is known until every weight is drawn
        draw.lower, draw.upper = -math.inf, math.inf
    else:
        draw.lower, draw.upper = _risk_at_an_end(race, arm, False), _risk_at_an_end(race, arm, True)


TAIL = Bracketing("tail", _mark_tail, _weigh_ranked, _as_summed, 1 / 5)
"""RANKED for CVaR and mean-CVaR, whose distortion costs less than a call through a pointer."""

RANKED = Bracketing("ranked", _mark_ranked, _weigh_ranked, _as_summed, 1 / 3)
TWO_SIDED = Bracketing("two-sided", _mark_two_sided, _weigh_two_sided, _as_summed, 1 / 3)
MOMENTS = Bracketing("moments", _no_marks, _weigh_moments, _close_moments, 1 / 3)
GENERAL = Bracketing("general", _no_marks, _weigh_any, _close_any, 1 / 6)
