"""Identification goes in rounds: request some pulls, wait until they have all come in, then decide.

Each such rule takes this module's `choose`. Its `observe` asks `ends_round`, and then requests more or answers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from risk_envs.checks import Integers

from .._compiler import inlined
from .._kernels.statistics import clearly_below
from .._kernels.types import Records
from ..history import History
from ..rules import CompiledLearner, Program, Rule

_ARM = np.dtype(
    [("target", "i8"), ("tie_rank", "i8"), ("lower", "f8"), ("upper", "f8"), ("active", "?"), ("leading", "?")]
)
_STATUS = np.dtype([(name, "i8") for name in ("owed", "queued", "cursor", "round")])


class Plan(NamedTuple):
    """The arms in `queue[:queued]` are pulled in turn, each up to its `target`; `owed` pulls are still to come.

    In `arms` a rule keeps its bounds, which arms are `active` contenders, and which are `leading`. `tie_order` lists
    the arms by their `tie_rank`.
    """

    arms: Records
    queue: Integers
    tie_order: Integers
    status: Records

    def request_all(self, arms: Integers, targets: Integers | int, pulls: Integers) -> None:
        """From Python: start a round that brings each of `arms` to its target of pulls."""
        owed = targets - pulls[arms]
        owing, owed = arms[owed > 0], owed[owed > 0]
        self.arms["target"][owing] = pulls[owing] + owed
        self.queue[: owing.size] = owing[np.argsort(self.arms["tie_rank"][owing])]
        self.status[0] = owed.sum(), owing.size, 0, self.status["round"][0] + 1


def program(
    rule: Rule, learner: CompiledLearner, first_pulls: int, resume: Callable[..., None] | None = None, **options: Any
) -> Program:
    """The program of a rule with the option `plan`, whose first round pulls each arm so many times."""
    ranks, arms = learner.tie_ranks, np.zeros(learner.problem.n_arms, _ARM)
    arms["tie_rank"], arms["lower"], arms["upper"], arms["active"] = ranks, -np.inf, np.inf, True
    plan = Plan(arms, np.zeros(arms.size, np.int64), ranks.argsort(), np.zeros(1, _STATUS))
    plan.request_all(np.arange(arms.size), first_pulls, np.zeros(arms.size, np.int64))
    return Program(rule, {"plan": plan, **options}, resume=resume, contenders=arms["active"])


def choose(history: History, rng: Generator, plan: Plan) -> int:
    position = plan.status[0].cursor
    while history.pulls(plan.queue[position]) >= plan.arms[plan.queue[position]].target:
        position = (position + 1) % plan.status[0].queued
    return plan.queue[position]


@inlined
def ends_round(history: History, plan: Plan, arm: int) -> bool:
    """Count a loss of this arm towards the round. Returns whether that is now complete."""
    status = plan.status[0]
    if history.pulls(arm) <= plan.arms[arm].target:
        status.owed -= 1
        status.cursor = status.cursor + 1 if status.cursor + 1 < status.queued else 0
    if status.owed == 0:
        status.queued = status.cursor = 0
    return status.owed == 0


@inlined
def request(history: History, plan: Plan, arm: int, more: int) -> None:
    """Add `more` pulls of an arm to this round."""
    status = plan.status[0]
    plan.arms[arm].target = history.pulls(arm) + more
    plan.queue[status.queued] = arm
    status.queued += 1
    status.owed += more


@inlined
def precedes(history: History, plan: Plan, arm: int, value: float, holder: int, held: float) -> bool:
    """Whether `arm` beats the `holder` (-1 for none): by a lower value, then fewer pulls, then its random rank."""
    if holder < 0 or clearly_below(value, held):
        return True
    if clearly_below(held, value):
        return False
    surplus = history.pulls(arm) - history.pulls(holder)
    return surplus < 0 if surplus else plan.arms[arm].tie_rank < plan.arms[holder].tie_rank


@inlined
def quantile(history: History, arm: int, level: float) -> float:
    """A confidence bound on a quantile, which is infinite if its level lies outside (0, 1]."""
    return np.inf if level > 1 else -np.inf if level <= 0 else history.quantile(arm, level)
