from risk_envs.measures import MeanVariance

from ..needs import BOUNDED, CONFIDENCE, MEAN, Need
from ..rules import CompiledLearner, IdentificationAgent, Program
from .constrained import Constraint, constrained


class VALUCB(IdentificationAgent):
    """Fixed confidence: the lowest mean among the arms whose variance is within a limit.

    Rule: pull each arm twice. In round t, counted from K, the mean and the variance have the radius
    sqrt(ln(2 K t^4 / delta) / (2N)). Drop arms that are surely infeasible. Stop when none is left, or when a surely
    feasible arm's mean is surely lowest; else pull the lowest mean and, if they overlap, its challenger.

    Assumes: bounded losses, and `constraint="mean-variance:0"`, which is the variance.

    Guarantee: a wrong answer has probability at most delta.

    Paper: VA-LUCB of [Hou, Tan and Zhong (2022)](https://arxiv.org/abs/2201.10142).

    Differences: the radii are scaled from [0, 1] to the support, and epsilon is slack in the mean.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.

    Examples:
        >>> from risk_envs import Problem
        >>> agent = VALUCB(Problem(2, "mean", support=(0, 1), delta=0.05, constraint="mean-variance:0", limit=0.2))
        >>> while not agent.done:
        ...     agent.update(arm := agent.act(), loss=1 - arm)
        >>> agent.recommend()
        1
    """

    needs = (CONFIDENCE, MEAN, Need("a variance limit", lambda known: known.constraint == MeanVariance(0)), BOUNDED)

    @classmethod
    def _program(cls, learner: CompiledLearner) -> Program:
        width = learner.problem.loss_range
        return constrained(learner, Constraint(learner.problem.limit or 0.0, width**2, width))
