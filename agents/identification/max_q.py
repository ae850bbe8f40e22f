import math
from functools import partial
from typing import Any

import numpy as np

from ..needs import CONFIDENCE, ONE_ARM, QUANTILE, UNCONSTRAINED, Need
from ..rules import CompiledLearner, IdentificationAgent, Program
from .phased import Round, phased


def _decide(ended: Round, level: float) -> None:
    """An arm's index is its `lower` bound, and `upper` holds the number of losses that it was found from."""
    alpha, pulls, arms = ended.problem.risk.alpha, ended.pulls, ended.plan.arms
    for arm in np.flatnonzero(arms["upper"] != pulls).tolist():
        rank = math.floor(alpha * pulls[arm] - math.sqrt(3 * alpha * pulls[arm] * level))
        arms["lower"][arm], arms["upper"][arm] = np.partition(ended.losses(arm), rank)[rank], pulls[arm]
    best = ended.learner.ranked(np.arange(pulls.size), arms["lower"])[:1]
    if pulls[best[0]] > 10 * alpha * level / ended.problem.epsilon**2:
        return ended.answer(best)
    return ended.request(best, 2 * int(pulls[best[0]]))


class MaxQ(IdentificationAgent):
    """Fixed confidence, VaR: doubles the sample of the most promising arm until it is large enough.

    Rule: with l = 6 ln(K log2(20 alpha ln(1/delta) / epsilon^2)) + ln(1/delta), pull each arm floor(3l / alpha) + 1
    times. An arm's index is its j-th lowest loss, j = floor(alpha N - sqrt(3 alpha N l)) + 1. Name the lowest index if
    its N > 10 alpha l / epsilon^2, else double that N.

    Assumes: epsilon above 0. Any losses will do.

    Guarantee: a wrong answer has probability at most delta.

    Paper: Doubled Max-Q of [David and Shimkin (2016)](https://doi.org/10.1007/978-3-319-46128-1_35), as
    [Howard and Ramdas (2022)](https://arxiv.org/abs/1906.09712) implement it.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.

    Examples:
        >>> from risk_envs import Problem
        >>> agent = MaxQ(Problem(2, "var:0.5", delta=0.05, epsilon=0.3))
        >>> while not agent.done:
        ...     agent.update(arm := agent.act(), loss=1 - arm)
        >>> agent.recommend()
        1
    """

    needs = (CONFIDENCE, QUANTILE, ONE_ARM, UNCONSTRAINED, Need("an epsilon above 0", lambda known: known.epsilon > 0))

    @classmethod
    def _program(cls, learner: CompiledLearner) -> Program:
        problem: Any = learner.problem
        alpha, surprise = problem.risk.alpha, -math.log(problem.delta)
        level = 6 * math.log(problem.n_arms * math.log2(max(20 * alpha * surprise / problem.epsilon**2, 2))) + surprise
        return phased(learner, math.floor(3 * level / alpha) + 1, partial(_decide, level=level))
