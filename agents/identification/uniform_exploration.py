from functools import partial
from typing import Any

from ..rules import CompiledLearner, Program
from .budgeted import BudgetedAgent, estimated_risks
from .phased import Round, phased


def _decide(ended: Round, **estimator: Any) -> None:
    if (arms := ended.learner.seemingly_feasible(ended.learner.arm_numbers)).size:
        arms = ended.learner.ranked(arms, estimated_risks(ended, arms, **estimator))
    ended.answer(arms[: ended.problem.m])


class UniformExploration(BudgetedAgent):
    """Fixed budget: gives every arm the same share of it.

    Rule: pull each arm floor(n / K) times, then name the m lowest estimates among the arms that look feasible.

    Assumes: a budget n above K. Any measure and any constraint will do.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.
        estimator: "empirical", "clipped" or "truncated". It and the next four are as in `SuccessiveRejects`.
        q: The power of N at which the clipped estimator clips.
        p: The order of the moment that the truncated estimator relies on.
        centre: Where both measure losses from.
        scale: The unit in which they do.

    Examples:
        >>> from risk_envs import Problem
        >>> agent = UniformExploration(Problem(2, "cvar:0.9", horizon=20))
        >>> while not agent.done:
        ...     agent.update(arm := agent.act(), loss=1 - arm)
        >>> agent.recommend()
        1
    """

    @classmethod
    def _program(cls, learner: CompiledLearner, **estimator: Any) -> Program:
        return phased(learner, (learner.problem.horizon or 0) // learner.problem.n_arms, partial(_decide, **estimator))
