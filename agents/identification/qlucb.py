import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from risk_envs import checks
from risk_envs.checks import Flags, Floats

from .._compiler import inlined
from ..history import History
from ..needs import CONFIDENCE, ONE_ARM, QUANTILE, UNCONSTRAINED
from ..rules import CompiledLearner, IdentificationAgent, Program, Rule
from .lucb import contest
from .plan import Plan, choose, ends_round, program, quantile, request

_LOG_STEP = math.log(checks.MAX_HORIZON) / 4000


@lru_cache(maxsize=64)
def margins(level: float, error: float) -> Floats:
    """The root s of the beta-binomial mixture, for N = exp(0), exp(_LOG_STEP), ...; N where there is none."""
    u, sizes, surprise = level, np.exp(_LOG_STEP * np.arange(4002)), max(-math.log(2 * error), 1e-3)
    r = u * (1 - u) * max(1000 / (2 * surprise + math.log1p(2 * surprise)) - 1, 0.001)

    def log_beta(a: float | Floats, b: float | Floats) -> Floats:
        return special.betaln(a, b) + np.log(special.betainc(a, b, 1 - u))

    def crossed(s: Floats) -> Flags:
        hits, misses = u * sizes + s, (1 - u) * sizes - s
        mixture = log_beta(r / u + misses, r / (1 - u) + hits) - log_beta(r / u, r / (1 - u))
        return mixture - hits * math.log(u) - misses * math.log1p(-u) >= -math.log(error)

    low, high = np.zeros(sizes.size), (1 - u) * sizes
    has_root = crossed(high)
    for _ in range(45):
        middle = (low + high) / 2
        over = crossed(middle)
        low, high = np.where(over, low, middle), np.where(over, middle, high)
    table = np.where(has_root, high, sizes)
    table.flags.writeable = False
    return table


@inlined
def _margin(table: Floats, pulls: int) -> float:
    position = math.log(pulls) / _LOG_STEP
    node = int(position)
    return (table[node] + (position - node) * (table[node + 1] - table[node])) / pulls


def observe(
    history: History, arm: int, loss: float, plan: Plan, alpha: float, epsilon: float, above: Floats, below: Floats
) -> None:
    plan.arms[arm].upper = quantile(history, arm, alpha - epsilon + _margin(above, history.pulls(arm)))
    plan.arms[arm].lower = quantile(history, arm, alpha - _margin(below, history.pulls(arm)))
    if ends_round(history, plan, arm):
        for contender in contest(history, plan, 1, 0.0):
            if contender >= 0:
                request(history, plan, contender, 1)


_RULE = Rule("qlucb", choose, observe)


class QLUCB(IdentificationAgent):
    """Fixed confidence, VaR: pulls the leader and its challenger until their confidence sequences part.

    Rule: U is the empirical quantile at alpha - epsilon plus a beta-binomial mixture margin, L that at alpha less such
    a margin. The leader has the lowest U, the challenger the lowest L of the rest. Name the leader once U <= L; else
    pull both.

    Assumes: nothing of the losses.

    Guarantee: a wrong answer has probability at most delta.

    Paper: [Howard and Ramdas (2022)](https://arxiv.org/abs/1906.09712).

    Differences: the margins are interpolated from a table, in steps of 0.5% in N.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.

    Examples:
        >>> from risk_envs import Problem
        >>> agent = QLUCB(Problem(2, "var:0.5", delta=0.05))
        >>> while not agent.done:
        ...     agent.update(arm := agent.act(), loss=1 - arm)
        >>> agent.recommend()
        1
    """

    needs = (CONFIDENCE, QUANTILE, ONE_ARM, UNCONSTRAINED)

    @classmethod
    def _program(cls, learner: CompiledLearner) -> Program:
        problem: Any = learner.problem
        alpha, epsilon = problem.risk.alpha, problem.epsilon
        above, below = (margins(level, problem.delta / problem.n_arms) for level in (alpha - epsilon, 1 - alpha))
        made = program(_RULE, learner, 1, alpha=alpha, epsilon=epsilon, above=above, below=below)
        return made._replace(reads_losses=True)
