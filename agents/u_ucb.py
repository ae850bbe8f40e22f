from risk_envs import Problem
from risk_envs.measures import CVaR

from . import needs
from .core.index import Width
from .index_agent import IndexAgent


class UUCB(IndexAgent):
    """U-UCB: the CVaR estimate less a width that allows for the worst case.

    Rule: pull each arm once, then the lowest estimate - (D / (1 - alpha)) sqrt(ln t / N), for a support of width D.
    Assumes: bounded losses.
    Guarantee: logarithmic regret, with a factor 1 / (1 - alpha)^2 that keeps it near round robin for long.
    Paper: Cassel, Mannor and Zeevi (2018).
    Differences: the constants are those that Baudry et al. (2021) compare with.
    """

    needs = (*needs.REGRET, needs.measure(CVaR), needs.BOUNDED)

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        self._width = Width(problem.loss_range * problem.risk.lipschitz(), growth=1.0)
        super().__init__(problem, seed)
