from risk_envs import Problem

from .index_agent import IndexAgent


class Greedy(IndexAgent):
    """Pulls each arm once, then always the lowest estimated risk.

    Guarantee: none; one bad draw can shut the best arm out for good.
    """

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        super().__init__(problem, seed)
