"""Which arm has the lowest risk under Dirichlet weights on its losses? Draws no more of the weights than it must.

Dirichlet weights aggregate: the mass of a node of an arm's tree splits between its children by a Beta draw. With each
block's mass put at its lowest, then at its highest loss, the drawn risk is bracketed. Blocks are split only while two
arms' brackets overlap, so the winner has exactly the law that drawing every weight would give it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from . import tree, variates
from .jit import inlined, kernel
from .ledger import Ledger, break_tie, clearly_below, floor
from .measure import CompiledMeasure, curve_at
from .tree import Forest

_BLOCK = np.dtype(
    [(name, "f8") for name in ("mass", "above", "weight_above", "weight_through", "least", "doubt")]
    + [("node", "i4"), ("following", "i4")]
)
_DRAW = np.dtype([(name, "f8") for name in ("lower", "upper", "widest", "anchored")])


class Race(NamedTuple):
    """Block k starts the list of arm k. A block adds from `least` to `least + doubt` to the risk."""

    measure: CompiledMeasure
    forest: Forest
    blocks: Any
    draws: Any

    @classmethod
    def empty(cls, measure: CompiledMeasure, n_arms: int, capacity: int) -> "Race":
        return cls(
            measure, Forest.empty(n_arms, capacity), np.empty(capacity + n_arms, _BLOCK), np.empty(n_arms, _DRAW)
        )


@inlined
def _weigh(race: Race, block: Any) -> None:
    node, weight = race.forest.nodes[block.node], block.weight_through - block.weight_above
    block.least, block.doubt = node.low * weight, (node.high - node.low) * weight


@inlined
def _start(ledger: Ledger, race: Race, arm: int) -> None:
    block, draw, size = race.blocks[arm], race.draws[arm], race.forest.nodes[arm].size
    if size == 0:
        draw.lower = draw.upper = ledger.known_floor
        draw.widest = 0.0
        return
    block.node, block.following, block.above, block.weight_above = arm, -1, 0.0, 0.0
    block.mass = math.exp(math.log(variates.uniform(ledger.rng)) / size)  # Beta(size, 1): all but the anchor's
    block.weight_through = curve_at(race.measure, race.measure.distortion, block.mass)
    _weigh(race, block)
    draw.anchored = floor(ledger, arm) * (1 - block.weight_through)
    draw.lower, draw.widest = draw.anchored + block.least, block.doubt
    draw.upper = draw.lower + block.doubt


@inlined
def _split(rng: Any, race: Race, block: Any, free: int) -> None:
    """`block` keeps the lower child, and the higher one follows it in slot `free`."""
    nodes, higher = race.forest.nodes, race.blocks[free]
    left = tree.left_child(race.forest, np.int64(block.node))
    low_draw, high_draw = variates.gamma(rng, nodes[left].size), variates.gamma(rng, nodes[left + 1].size)
    unit = block.mass / (low_draw + high_draw)
    higher.node, higher.following, higher.mass, higher.above = left + 1, block.following, high_draw * unit, block.above
    block.node, block.following, block.mass, block.above = left, free, low_draw * unit, block.above + higher.mass
    higher.weight_above = block.weight_above
    higher.weight_through = block.weight_above = curve_at(race.measure, race.measure.distortion, block.above)
    _weigh(race, block)
    _weigh(race, higher)


@inlined
def _refine(rng: Any, race: Race, arm: int, free: int) -> int:
    draw, index = race.draws[arm], arm
    tolerated, lower, doubt, widest = draw.widest / 3, draw.anchored, 0.0, 0.0
    while index >= 0:
        block = race.blocks[index]
        if block.doubt > tolerated:
            _split(rng, race, block, free)
            free += 1
        else:
            lower, doubt, widest = lower + block.least, doubt + block.doubt, max(widest, block.doubt)
            index = block.following
    draw.lower, draw.upper, draw.widest = lower, lower + doubt, widest
    return free


@kernel
def winner(ledger: Ledger, race: Race) -> int:
    """The arm of lowest drawn risk. Each arm in turn challenges the best so far."""
    n_arms, favourite = ledger.arms.size, 0
    for arm in range(n_arms):
        _start(ledger, race, arm)
        if ledger.arms[arm].pulls > ledger.arms[favourite].pulls:
            favourite = arm  # the likely winner goes first, so that few arms need a narrow bracket
    best, tied, free = favourite, 1, n_arms
    for arm in range(n_arms):
        while arm != favourite:
            holder, rival = race.draws[best], race.draws[arm]
            if clearly_below(holder.upper, rival.lower):
                break
            if clearly_below(rival.upper, holder.lower):
                best, tied = arm, 1
                break
            if not (holder.widest > 0 or rival.widest > 0):
                best, tied = break_tie(ledger, best, arm, tied)
                break
            wider = holder.widest > 0 and not (
                rival.widest > 0 and rival.upper - rival.lower > holder.upper - holder.lower
            )
            free = _refine(ledger.rng, race, best if wider else arm, free)
    return best
