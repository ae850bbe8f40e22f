import math

from numpy.random import Generator

from ..history import History
from ..rules import CompiledLearner, Program, Rule, RuleAgent


def choose(history: History, rng: Generator) -> int:
    scores = history.scores
    for arm in range(history.n_arms):
        scores[arm] = history.risk(arm) if history.pulls(arm) else -math.inf
    return history.lowest(scores)


_RULE = Rule("greedy", choose)


class Greedy(RuleAgent):
    """Pulls each arm once, then always the lowest estimated risk.

    Guarantee: none; one bad draw can shut the best arm out for good.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.

    Examples:
        >>> from risk_envs import Problem
        >>> agent = Greedy(Problem(2, "cvar:0.9"), seed=0)
        >>> for arm in [0, 1] * 40:
        ...     agent.update(arm, loss=1 - arm)
        >>> agent.act()
        1
    """

    @classmethod
    def _program(cls, learner: CompiledLearner) -> Program:
        return Program(_RULE, reads_losses=True)
