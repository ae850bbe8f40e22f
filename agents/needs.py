"""What an agent may need of a problem. Refusals and the manual's table of agents are both made from these."""

import math
from collections.abc import Callable
from typing import NamedTuple

from risk_envs import Problem
from risk_envs.measures import Mean, Measure, VaR


class Unsuited(ValueError):
    """The agent cannot serve this measure or problem. The message names one that can.

    Examples:
        >>> from agents import MVTS
        >>> MVTS(Problem(2, "cvar:0.9"))
        Traceback (most recent call last):
        agents.needs.Unsuited: MVTS needs the measure MeanVariance; use RiskLCB
    """


class Need(NamedTuple):
    what: str
    met: Callable[[Problem], bool]


def measure(kind: type[Measure]) -> Need:
    """The need of a rule that has this measure's formula built in."""
    return Need(f"the measure {kind.__name__}", lambda problem: problem.risk.computes(kind))


MEAN, QUANTILE = measure(Mean), measure(VaR)
BLEND = Need("the mean, CVaR or mean-CVaR", lambda problem: problem.risk.as_blend() is not None)
MONOTONE = Need("a monotone measure", lambda problem: problem.risk.monotone)
BOUNDED = Need("a bounded support", lambda problem: math.isfinite(problem.loss_range))
SUB_GAUSSIAN = Need("a sigma or a bounded support", lambda problem: problem.sub_gaussian is not None)
BUDGET = Need("a budget", lambda problem: problem.horizon is not None and problem.delta is None)
HORIZON = Need("a known horizon", lambda problem: problem.horizon is not None)
CONFIDENCE = Need("a delta", lambda problem: problem.delta is not None)
CONFIDENCE_OR_BUDGET = Need("a delta or a budget", lambda problem: CONFIDENCE.met(problem) or BUDGET.met(problem))
NO_DELTA = Need("a problem without a delta", lambda problem: problem.delta is None)
ONE_ARM = Need("m = 1", lambda problem: problem.m == 1)
UNCONSTRAINED = Need("a problem without a constraint", lambda problem: problem.constraint is None)
FEATURES = Need("a problem with features", lambda problem: problem.features is not None)
ANY_REGRET = (NO_DELTA, ONE_ARM)
REGRET = (*ANY_REGRET, UNCONSTRAINED)
