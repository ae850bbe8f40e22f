import math
from typing import cast

from risk_envs import Problem
from risk_envs.measures import MeanVariance

from . import needs
from .core.index import Width
from .index_agent import IndexAgent


class MVLCB(IndexAgent):
    """MV-LCB: the mean-variance estimate less a Hoeffding width.

    Rule: pull each arm once, then the lowest estimate - (5 + gamma) sqrt(ln(1/delta) / (2N)), for losses in [0, 1].
    Assumes: bounded losses and a known horizon n.
    Guarantee: regret of order ln^2 n for fixed gaps.
    Paper: Sani, Lazaric and Munos (2012).
    Differences: the width is scaled to the support. delta = 1 / n^2 was not confirmed in the paper.
    """

    needs = (*needs.REGRET, needs.measure(MeanVariance), needs.BOUNDED, needs.HORIZON)

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        self._require(problem, *self.needs)
        scale = problem.loss_range * (5 * problem.loss_range + cast(MeanVariance, problem.risk).gamma)
        self._width = Width(scale, constant=math.sqrt(math.log(problem.horizon or 1)))
        super().__init__(problem, seed)
