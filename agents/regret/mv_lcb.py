import math
from typing import cast

from numpy.random import Generator

from risk_envs.measures import MeanVariance

from .. import needs
from ..history import History
from ..rules import CompiledLearner, Program, Rule, RuleAgent


def choose(history: History, rng: Generator, loss_range: float, gamma: float) -> int:
    scores, delta = history.scores, 1 / history.horizon**2
    scale = loss_range * (5 * loss_range + gamma) * math.sqrt(math.log(1 / delta) / 2)
    for arm in range(history.n_arms):
        width = scale / math.sqrt(history.pulls(arm) + history.pending(arm))
        scores[arm] = history.risk(arm) - width if history.pulls(arm) else -math.inf
    return history.lowest(scores)


_RULE = Rule("mv-lcb", choose)


class MVLCB(RuleAgent):
    """MV-LCB: the mean-variance estimate less a Hoeffding width.

    Rule: pull each arm once, then the lowest estimate - (5 + gamma) sqrt(ln(1/delta) / (2N)), for losses in [0, 1].

    Assumes: bounded losses and a known horizon n.

    Guarantee: regret of order ln^2 n for fixed gaps.

    Paper: [Sani, Lazaric and Munos (2012)](https://arxiv.org/abs/1301.1936).

    Differences: the width is scaled to the support. delta = 1 / n^2 was not confirmed in the paper.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.

    Examples:
        >>> from risk_envs import Problem
        >>> agent = MVLCB(Problem(2, "mean-variance:1", horizon=100, support=(0, 1)), seed=0)
        >>> for arm in [0, 1] * 40:
        ...     agent.update(arm, loss=1 - arm)
        >>> agent.act()
        1
    """

    needs = (*needs.REGRET, needs.measure(MeanVariance), needs.BOUNDED, needs.HORIZON)

    @classmethod
    def _program(cls, learner: CompiledLearner) -> Program:
        options = {"loss_range": learner.problem.loss_range, "gamma": cast(MeanVariance, learner.problem.risk).gamma}
        return Program(_RULE, options, reads_losses=True)
