"""The leader-and-challenger step, on the bounds that a rule keeps in its plan."""

import math

from .._compiler import inlined
from .._kernels.statistics import NO_ARM, clearly_below
from ..history import History
from .plan import Plan, precedes


@inlined
def _first_outside(history: History, plan: Plan, by_upper: bool) -> int:
    """The arm of lowest upper, or lower, bound among those not leading."""
    first, held = -1, math.inf
    for arm in range(plan.arms.size):
        bound = plan.arms[arm].upper if by_upper else plan.arms[arm].lower
        if not plan.arms[arm].leading and precedes(history, plan, arm, bound, first, held):
            first, held = arm, bound
    return first


@inlined
def _last_leading(history: History, plan: Plan) -> int:
    arms, last = plan.arms, -1
    for arm in range(arms.size):
        if arms[arm].leading and (last < 0 or precedes(history, plan, last, arms[last].upper, arm, arms[arm].upper)):
            last = arm
    return last


@inlined
def contest(history: History, plan: Plan, m: int, slack: float) -> tuple[int, int]:
    """The weakest of the m lowest upper bounds, and the lowest lower bound outside them.

    If those two are apart, it answers with the m, and returns NO_ARM for both.
    """
    arms, leader = plan.arms, _last_leading(history, plan)
    if leader < 0:
        for arm in range(m):
            arms[arm].leading = True
        leader = _last_leading(history, plan)
    for _ in range(m):  # a round moves few bounds, so the last round's m need few exchanges
        entrant = _first_outside(history, plan, True)
        if not precedes(history, plan, entrant, arms[entrant].upper, leader, arms[leader].upper):
            break
        arms[leader].leading, arms[entrant].leading = False, True
        leader = _last_leading(history, plan)
    challenger = _first_outside(history, plan, False)
    if not clearly_below(arms[challenger].lower + slack, arms[leader].upper):
        for arm in range(arms.size):
            if arms[arm].leading:
                history.answer(arm)
        return NO_ARM, NO_ARM
    return leader, challenger
