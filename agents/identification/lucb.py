"""The leader-and-challenger step, on the bounds that a rule keeps in its plan."""

import math

from ..core.jit import inlined
from ..core.ledger import Ledger, clearly_below
from . import plan
from .plan import Plan


@inlined
def contest(ledger: Ledger, state: Plan, m: int, slack: float) -> tuple[int, int]:
    """The weakest of the m lowest upper bounds, and the lowest lower bound outside them. Finishes if they are apart."""
    arms, leader = state.arms, -1
    for arm in range(arms.size):
        arms[arm].named = False
    for _ in range(m):
        leader, held = -1, math.inf
        for arm in range(arms.size):
            if not arms[arm].named and plan.precedes(ledger, state, arm, arms[arm].upper, leader, held):
                leader, held = arm, arms[arm].upper
        arms[leader].named = True
    challenger, held = -1, math.inf
    for arm in range(arms.size):
        if not arms[arm].named and plan.precedes(ledger, state, arm, arms[arm].lower, challenger, held):
            challenger, held = arm, arms[arm].lower
    if not clearly_below(held + slack, arms[leader].upper):
        plan.name(state, leader)
    return leader, challenger
