from numpy.random import Generator

from ..history import History
from ..needs import ANY_REGRET
from ..rules import CompiledLearner, Program, Rule, RuleAgent


def choose(history: History, rng: Generator) -> int:
    arm = int(rng.integers(history.n_arms))
    while not history.allowed(arm):
        arm = int(rng.integers(history.n_arms))
    return arm


_RULE = Rule("uniform", choose)


class Uniform(RuleAgent):
    """Pulls an arm at random: the regret of learning nothing.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.

    Examples:
        >>> from risk_envs import Problem
        >>> sorted(set(Uniform(Problem(3, "cvar:0.9"), seed=0).act_many(100).tolist()))
        [0, 1, 2]
    """

    needs, _uniform_share = ANY_REGRET, 1.0

    @classmethod
    def _program(cls, learner: CompiledLearner) -> Program:
        return Program(_RULE)
