from numpy.random import Generator

from risk_envs import Problem, checks

from .._compiler import spliced
from .._kernels.statistics import statistics
from ..history import History
from ..rules import CompiledLearner, Program, Rule, RuleAgent
from . import greedy, uniform

_greedy, _uniform = spliced(greedy.choose), spliced(uniform.choose)


def choose(history: History, rng: Generator, epsilon: float) -> int:
    best = _greedy(history, rng)
    if epsilon and history.pulls(best) and not statistics(history).total[0].mixes and rng.random() < epsilon:
        return _uniform(history, rng)
    return best


_RULE = Rule("epsilon-greedy", choose)


class EpsilonGreedy(RuleAgent):
    """Plays as `Greedy`, but pulls an arm at random with probability `epsilon`.

    Guarantee: none; its regret is linear, at least epsilon times that of uniform play.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.
        epsilon: The probability of a random pull.

    Examples:
        >>> agent = EpsilonGreedy(Problem(2, "cvar:0.9"), seed=0, epsilon=0.01)
        >>> for arm in [0, 1] * 40:
        ...     agent.update(arm, loss=1 - arm)
        >>> agent.act()
        1
    """

    def __init__(self, problem: Problem, seed: int | None = None, epsilon: float = 0.1) -> None:
        self._options = {"epsilon": checks.number("epsilon", epsilon, 0, 1, closed=True)}
        self._uniform_share = self._options["epsilon"]
        super().__init__(problem, seed)

    @classmethod
    def _program(cls, learner: CompiledLearner, epsilon: float) -> Program:
        return Program(_RULE, {"epsilon": epsilon}, reads_losses=True)
