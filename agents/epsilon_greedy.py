from risk_envs import Problem, checks

from .index_agent import IndexAgent


class EpsilonGreedy(IndexAgent):
    """Plays as `Greedy`, but pulls an arm at random with probability `epsilon`.

    Guarantee: none; its regret is linear, at least epsilon times that of uniform play.
    """

    def __init__(self, problem: Problem, seed: int | None = None, epsilon: float = 0.1) -> None:
        self._epsilon = checks.number("epsilon", epsilon, 0, 1, closed=True)
        super().__init__(problem, seed, epsilon=self._epsilon)
