"""Which arm has the lowest risk under Dirichlet weights on its losses? Draws no more of the weights than it must.

Dirichlet weights aggregate: the mass of a node of an arm's tree splits between its children by a Beta draw. With each
block's mass put at its lowest, then at its highest loss, the drawn risk is bounded. Blocks are split only while two
arms' intervals overlap, so the winner has exactly the law that drawing every weight would give it.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from risk_envs import Problem
from risk_envs.checks import Floats

from .._compiler import Kernel, inlined, kernel
from . import anchors, tree, variates
from .anchors import Anchoring
from .atoms import Atoms
from .draw_bounds import Bounding
from .loops import Rule
from .measure import OTHER, CompiledMeasure, valued
from .statistics import Statistics, break_tie, clearly_below, statistics
from .tree import Forest
from .types import Record, Records, RngState

_WEIGHTS = ("weight_above", "weight_through", "gain_above", "gain_through")
_BLOCK = np.dtype(
    [*((name, "f8") for name in ("mass", "above", "least", "doubt", *_WEIGHTS)), ("node", "i4"), ("following", "i4")]
)
_DRAW = np.dtype([(name, "f8") for name in ("lower", "upper", "widest", "anchor", "anchor_mass", "anchored", "centre")])


class Posteriors(NamedTuple):
    """Block k starts the list of arm k, from its lowest losses up. Each block adds `least` to `least + doubt`.

    Every arm starts with one of each loss in `prior`; if that is empty, with one anchor: see `anchors`.
    """

    measure: CompiledMeasure
    forest: Forest
    blocks: Records
    draws: Records
    atoms: Atoms
    prior: Floats
    anchoring: Anchoring

    @classmethod
    def empty(
        cls, measure: CompiledMeasure, problem: Problem, capacity: int, prior: tuple[float, ...], anchoring: Anchoring
    ) -> "Posteriors":
        n_arms, room = problem.n_arms, capacity + problem.n_arms * len(prior)
        scratch = np.empty(room + n_arms + 1, _BLOCK), np.zeros(n_arms, _DRAW), Atoms.empty(room)
        return cls(measure, Forest.empty(n_arms, room), *scratch, np.array(prior, np.float64), anchoring)


@inlined
def _insert(posteriors: Posteriors, arm: int, loss: float) -> None:
    tree.insert(posteriors.forest, arm, valued(posteriors.measure, loss))


@kernel
def _insert_prior(posteriors: Posteriors) -> None:
    for arm in range(posteriors.draws.size):
        for loss in posteriors.prior:
            _insert(posteriors, arm, loss)


@inlined
def _catch_up(stats: Statistics, posteriors: Posteriors) -> None:
    use, planted = posteriors.forest.use[0], posteriors.prior.size * stats.arms.size
    if use.entries < planted:
        _insert_prior(posteriors)
    for step in range(use.entries - planted, stats.total[0].steps):
        _insert(posteriors, np.int64(stats.logged_arms[step]), stats.logged_losses[step])


@inlined
def _start(stats: Statistics, posteriors: Posteriors, arm: int) -> None:
    """Begin a draw in which the arm's losses are one block. An arm that is simply to be pulled has no block at all."""
    block, draw, root = posteriors.blocks[arm], posteriors.draws[arm], posteriors.forest.nodes[arm]
    draw.anchor = 0.0 if posteriors.prior.size else stats.arms[arm].score
    if root.size == 0 or draw.anchor == -math.inf:
        block.node, draw.lower, draw.upper, draw.widest = -1, -math.inf, -math.inf, 0.0
        return
    block.node, block.following, block.mass, block.above, draw.centre = arm, -1, 1.0, 0.0, stats.arms[arm].mean
    if posteriors.prior.size == 0:
        block.mass = math.exp(math.log(variates.uniform(stats.rng)) / root.size)  # Beta(N, 1)
        draw.anchor, draw.anchor_mass = valued(posteriors.measure, draw.anchor), 1 - block.mass


def _bounder(bounding: Bounding) -> Kernel:
    mark, weigh, close = bounding.mark, bounding.weigh, bounding.close

    @inlined
    def bound(posteriors: Posteriors, arm: int) -> None:
        """Bound the risk by the blocks that the draw has so far."""
        measure, draw, anchor, index = posteriors.measure, posteriors.draws[arm], posteriors.blocks[-1], arm
        if posteriors.blocks[arm].node < 0:
            return
        marks = mark(measure, posteriors.blocks[arm].above + posteriors.blocks[arm].mass)
        anchor.mass, anchor.weight_through, anchor.gain_through = draw.anchor_mass, 1.0, 1.0
        anchor.weight_above, anchor.gain_above = marks
        weigh(measure, draw, anchor, draw.anchor, draw.anchor)
        lower, doubt, widest = anchor.least, 0.0, 0.0
        while index >= 0:
            block = posteriors.blocks[index]
            block.weight_through, block.gain_through = marks
            marks, node = (
                mark(measure, block.above) if block.following >= 0 else (0.0, 0.0),
                posteriors.forest.nodes[block.node],
            )
            block.weight_above, block.gain_above = marks
            weigh(measure, draw, block, node.low, node.high)
            lower, doubt, widest, index = (
                lower + block.least,
                doubt + block.doubt,
                max(widest, block.doubt),
                block.following,
            )
        draw.anchored, draw.lower, draw.upper, draw.widest = anchor.least, lower, lower + doubt, widest
        close(posteriors, arm)

    return bound


def _refiner(bounding: Bounding) -> Kernel:
    mark, weigh, close, zoom = bounding.mark, bounding.weigh, bounding.close, bounding.zoom

    @inlined
    def split(rng: RngState, posteriors: Posteriors, draw: Record, block: Record, free: int) -> None:
        """`block` keeps the lower child, and the higher one follows it in slot `free`."""
        left, upper = tree.left_child(posteriors.forest, np.int64(block.node)), posteriors.blocks[free]
        lows, highs = posteriors.forest.nodes[left], posteriors.forest.nodes[left + 1]
        low_draw, high_draw = variates.gamma(rng, lows.size), variates.gamma(rng, highs.size)
        unit = block.mass / (low_draw + high_draw)
        upper.node, upper.following, upper.mass, upper.above = left + 1, block.following, high_draw * unit, block.above
        block.node, block.following, block.mass, block.above = left, free, low_draw * unit, block.above + upper.mass
        upper.weight_above, upper.gain_above = block.weight_above, block.gain_above
        block.weight_above, block.gain_above = mark(posteriors.measure, block.above)
        upper.weight_through, upper.gain_through = block.weight_above, block.gain_above
        weigh(posteriors.measure, draw, block, lows.low, lows.high)
        weigh(posteriors.measure, draw, upper, highs.low, highs.high)

    @inlined
    def refine(rng: RngState, posteriors: Posteriors, arm: int, free: int) -> int:
        draw, index = posteriors.draws[arm], arm
        tolerated = 0.0 if posteriors.measure.kind == OTHER else min(draw.widest, 1e308) * zoom
        lower, doubt, widest = draw.anchored, 0.0, 0.0
        while index >= 0:
            block = posteriors.blocks[index]
            if block.doubt > tolerated:
                split(rng, posteriors, draw, block, free)
                free += 1
            else:
                lower, doubt, widest = lower + block.least, doubt + block.doubt, max(widest, block.doubt)
                index = block.following
        draw.lower, draw.upper, draw.widest = lower, lower + doubt, widest
        close(posteriors, arm)
        return free

    return refine


def _tournament(refine: Kernel) -> Kernel:
    @inlined
    def winner(stats: Statistics, posteriors: Posteriors, free: int) -> int:
        """Each arm in turn challenges the best so far. The most pulled goes first, so few need a narrow interval."""
        n_arms, favourite = stats.arms.size, 0
        for arm in range(n_arms):
            record, leader = stats.arms[arm], stats.arms[favourite]
            if not record.masked and (leader.masked or record.pulls > leader.pulls):
                favourite = arm
        best, tied = favourite, 1
        for arm in range(n_arms):
            while arm != favourite and not stats.arms[arm].masked:
                holder, rival = posteriors.draws[best], posteriors.draws[arm]
                if clearly_below(holder.upper, rival.lower):
                    break
                if clearly_below(rival.upper, holder.lower):
                    best, tied = arm, 1
                    break
                if not (holder.widest > 0 or rival.widest > 0):
                    best, tied = break_tie(stats, best, arm, tied)
                    break
                vaguer = rival.widest > 0 and rival.upper - rival.lower > holder.upper - holder.lower
                free = refine(stats.rng, posteriors, best if holder.widest > 0 and not vaguer else arm, free)
        return best

    return winner


@cache
def rule(bounding: Bounding) -> Rule:
    """Pulls the lowest drawn risk."""
    bound, winner = _bounder(bounding), _tournament(_refiner(bounding))

    @kernel
    def choose(stats: Statistics, posteriors: Posteriors) -> int:
        _catch_up(stats, posteriors)
        anchors.place(stats, posteriors.anchoring)
        for arm in range(stats.arms.size):
            _start(stats, posteriors, arm)
            bound(posteriors, arm)
        return winner(stats, posteriors, stats.arms.size)

    return Rule(f"dirichlet.{bounding.name}", lambda history, rng, posteriors: choose(statistics(history), posteriors))


@cache
def constrained_rule(of_risk: Bounding, of_constraint: Bounding) -> Rule:
    """One draw serves both measures: it is refined until its side of the limit shows, and then weighed anew.

    The option `limited` is the same `Posteriors`, with the constraint's measure.
    """
    bound_risk, lowest_risk = _bounder(of_risk), _tournament(_refiner(of_risk))
    bound, refine = _bounder(of_constraint), _refiner(of_constraint)
    lowest_constraint = _tournament(refine)

    @kernel
    def choose(stats: Statistics, posteriors: Posteriors, limited: Posteriors, limit: float) -> int:
        _catch_up(stats, posteriors)
        anchors.place(stats, posteriors.anchoring)
        free, is_any_feasible = stats.arms.size, False
        for arm in range(stats.arms.size):
            _start(stats, posteriors, arm)
            bound(limited, arm)
            draw, is_allowed = posteriors.draws[arm], not stats.arms[arm].masked
            while is_allowed and draw.widest > 0 and draw.upper > limit and not clearly_below(limit, draw.lower):
                free = refine(stats.rng, limited, arm, free)
            is_any_feasible |= is_allowed and not clearly_below(limit, draw.lower)
        if not is_any_feasible:
            return lowest_constraint(stats, limited, free)
        for arm, draw in enumerate(posteriors.draws):
            if clearly_below(limit, draw.lower):
                draw.lower, draw.upper, draw.widest = math.inf, math.inf, 0.0
            else:
                bound_risk(posteriors, arm)
        return lowest_risk(stats, posteriors, free)

    return Rule(
        f"dirichlet.{of_risk.name}.{of_constraint.name}",
        lambda history, rng, posteriors, limited: choose(statistics(history), posteriors, limited, history.limit),
    )
