"""The rule that finds the lowest mean among the arms whose variance, or whose frequency of high losses, is small."""

import math
from typing import NamedTuple

import numpy as np

from risk_envs.checks import Integers

from .._compiler import inlined
from ..history import History
from ..rules import CompiledLearner, Program, Rule
from .plan import Plan, choose, ends_round, precedes, program, request


class Constraint(NamedTuple):
    """The variance, or with a finite `threshold` the frequency of losses above it, is to be at most `limit`.

    One unit of the confidence radius is `unit` of that statistic, and `mean_unit` of the mean.
    """

    limit: float
    unit: float
    mean_unit: float
    threshold: float = math.inf


@inlined
def _sift(history: History, plan: Plan, above: Integers, constraint: Constraint, delta: float) -> int:
    """Renew the bounds, and drop the surely infeasible arms. Returns the surely feasible arm of lowest mean, or -1."""
    arms, rounds = plan.arms, float(plan.arms.size + plan.status[0].round - 1)
    level, best, held = math.log(2 * arms.size * rounds**4 / delta), -1, math.inf
    plan.status[0].round += 1
    for arm in range(arms.size):
        if arms[arm].active:
            pulls, mean = history.pulls(arm), history.mean(arm)
            radius, is_variance = math.sqrt(level / (2 * pulls)), constraint.threshold == math.inf
            statistic = history.variance(arm) * pulls / (pulls - 1) if is_variance else above[arm] / pulls
            arms[arm].lower, arms[arm].upper = (
                mean - constraint.mean_unit * radius,
                mean + constraint.mean_unit * radius,
            )
            arms[arm].active = statistic - constraint.unit * radius <= constraint.limit
            is_sure = statistic + constraint.unit * radius <= constraint.limit
            if is_sure and precedes(history, plan, arm, mean, best, held):
                best, held = arm, mean
    return best


@inlined
def _lowest_active(history: History, plan: Plan, other_than: int, by_mean: bool) -> int:
    first, held = -1, math.inf
    for arm in range(plan.arms.size):
        value = history.mean(arm) if by_mean else plan.arms[arm].lower
        if plan.arms[arm].active and arm != other_than and precedes(history, plan, arm, value, first, held):
            first, held = arm, value
    return first


def observe(
    history: History,
    arm: int,
    loss: float,
    plan: Plan,
    above: Integers,
    constraint: Constraint,
    delta: float,
    epsilon: float,
) -> None:
    above[arm] += loss > constraint.threshold
    if not ends_round(history, plan, arm):
        return
    arms, best = plan.arms, _sift(history, plan, above, constraint, delta)
    rival = _lowest_active(history, plan, best, False)
    if rival < 0 or (best >= 0 and arms[rival].lower + epsilon > arms[best].upper):
        history.answer(best)
        return
    leader = _lowest_active(history, plan, -1, True)
    request(history, plan, leader, 1)
    challenger = _lowest_active(history, plan, leader, False)
    if challenger >= 0 and arms[challenger].lower <= arms[leader].upper:
        request(history, plan, challenger, 1)


_RULE = Rule("constrained", choose, observe)


def constrained(learner: CompiledLearner, constraint: Constraint) -> Program:
    """The rule's program for this constraint."""
    problem, above = learner.problem, np.zeros(learner.problem.n_arms, np.int64)
    return program(_RULE, learner, 2, above=above, constraint=constraint, delta=problem.delta, epsilon=problem.epsilon)
