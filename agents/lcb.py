import math

from risk_envs import Problem, checks
from risk_envs.measures import Mean, Measure

from .core.index import Width
from .index_agent import IndexAgent


class LCB(IndexAgent):
    """The risk-neutral baseline: seeks the lowest mean, whatever the problem's measure.

    Rule: pull each arm once, then the lowest mean - sigma sqrt(8 ln t / N).
    Assumes: sigma-sub-Gaussian losses; `sigma` is the problem's unless given.
    Guarantee: logarithmic regret in the mean, and none in any other measure.
    Paper: UCB1 of Auer, Cesa-Bianchi and Fischer (2002), for losses.
    Differences: where no sigma is known, the standard deviation of the losses seen stands in for it.
    """

    def __init__(self, problem: Problem, seed: int | None = None, sigma: float | None = None) -> None:
        known = problem.sub_gaussian if sigma is None else checks.number("sigma", sigma, 0)
        self._width = Width(1.0 if known is None else known, math.sqrt(8), in_spreads=known is None)
        super().__init__(problem, seed, sigma=sigma)

    def _objective(self) -> Measure:
        return Mean()
