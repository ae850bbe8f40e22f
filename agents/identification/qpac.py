import math
from typing import Any

from .._compiler import inlined
from ..history import History
from ..needs import CONFIDENCE, ONE_ARM, QUANTILE, UNCONSTRAINED
from ..rules import CompiledLearner, IdentificationAgent, Program, Rule
from .plan import Plan, choose, ends_round, precedes, program, quantile, request


@inlined
def _bound(history: History, arm: int, level: float, side: int, delta: float) -> float:
    pulls = float(history.pulls(arm))
    radius = math.sqrt(math.log(math.pi**2 * pulls**2 * history.n_arms / (3 * delta)) / (2 * pulls))
    return quantile(history, arm, level + side * radius)


def observe(history: History, pulled: int, loss: float, plan: Plan, alpha: float, epsilon: float, delta: float) -> None:
    if not ends_round(history, plan, pulled):
        return
    arms, ceiling, lowest, second = plan.arms, math.inf, math.inf, math.inf
    for arm in range(arms.size):
        if arms[arm].active:
            ceiling = min(ceiling, _bound(history, arm, alpha, 1, delta))
    for arm in range(arms.size):
        arms[arm].active = arms[arm].active and _bound(history, arm, alpha - epsilon, -1, delta) <= ceiling
        if arms[arm].active:
            lower = arms[arm].lower = _bound(history, arm, alpha, -1, delta)
            lowest, second = min(lowest, lower), min(second, max(lowest, lower))
    best, held = -1, math.inf
    for arm in range(arms.size):
        if arms[arm].active:
            upper = _bound(history, arm, alpha - epsilon, 1, delta)
            if upper <= (second if arms[arm].lower == lowest else lowest) and precedes(
                history, plan, arm, upper, best, held
            ):
                best, held = arm, upper
            request(history, plan, arm, 1)
    if best >= 0:
        history.answer(best)


_RULE = Rule("qpac", choose, observe)


class QPAC(IdentificationAgent):
    """Fixed confidence, VaR: pulls every arm in turn, and eliminates those that are clearly worse.

    Rule: with Q an arm's empirical quantile and c = sqrt(ln(pi^2 N^2 K / (3 delta)) / (2N)), drop an arm whose
    Q(alpha - epsilon - c) exceeds some Q(alpha + c). Name one whose Q(alpha - epsilon + c) is at most every other arm's
    Q(alpha - c).

    Assumes: nothing of the losses.

    Guarantee: a wrong answer has probability at most delta.

    Paper: [Szorenyi, Busa-Fekete, Weng and Huellermeier (2015)](https://scholar.google.com/scholar?q=Qualitative+Multi-Armed+Bandits+A+Quantile-Based+Approach).

    Differences: as in [Howard and Ramdas (2022)](https://arxiv.org/abs/1906.09712), an arm need not beat its own lower
    bound, which saves most pulls.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.

    Examples:
        >>> from risk_envs import Problem
        >>> agent = QPAC(Problem(2, "var:0.5", delta=0.05))
        >>> while not agent.done:
        ...     agent.update(arm := agent.act(), loss=1 - arm)
        >>> agent.recommend()
        1
    """

    needs = (CONFIDENCE, QUANTILE, ONE_ARM, UNCONSTRAINED)

    @classmethod
    def _program(cls, learner: CompiledLearner) -> Program:
        problem: Any = learner.problem
        options = {"alpha": problem.risk.alpha, "epsilon": problem.epsilon, "delta": problem.delta}
        return program(_RULE, learner, 1, **options)._replace(reads_losses=True)
