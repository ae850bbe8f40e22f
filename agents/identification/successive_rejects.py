import math
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from risk_envs.checks import Floats, Integers
from risk_envs.theory.constants import logbar

from .._compiler import inlined
from .._kernels import sorted_losses
from .._kernels.statistics import statistics
from ..history import History
from ..needs import BUDGET, ONE_ARM, UNCONSTRAINED
from ..rules import CompiledLearner, Program, Rule
from .budgeted import BudgetedAgent, estimated_risks
from .phased import Round, Sample, estimate, phased
from .plan import Plan, choose, ends_round, precedes, program, request


@lru_cache(maxsize=64)
def phase_lengths(budget: int, n_arms: int) -> tuple[int, ...]:
    """The pulls that each surviving arm has had by the end of each phase. Exact, so that none overruns the budget.

    Examples:
        >>> phase_lengths(100, 4)
        (16, 21, 31)
    """
    share = math.ceil((budget - n_arms) / logbar(n_arms))
    return tuple(-(-share // survivors) for survivors in range(n_arms, 1, -1))


class Schedule(NamedTuple):
    """By the number of survivors: the pulls that each is to have had, and how many stay after that phase.

    Phases that follow with no further pull end with it, on the same estimates.
    """

    pulls: Integers
    kept: Integers


@lru_cache(maxsize=64)
def schedule(budget: int, n_arms: int) -> Schedule:
    """The phases of Successive Rejects for this budget and so many arms."""
    pulls = np.array([budget + 1, budget + 1, *phase_lengths(budget, n_arms)[::-1]])
    kept = np.searchsorted(-pulls, -pulls) - 1
    pulls.flags.writeable = kept.flags.writeable = False
    return Schedule(pulls, kept)


class _Survivors(NamedTuple):
    """The first `size[0]` of `arms` are left."""

    arms: Integers
    size: Integers
    risks: Floats
    scratch: Integers


@inlined
def _rank(history: History, plan: Plan, arms: Integers, values: Floats, scratch: Integers) -> None:
    """Sort `arms` by their `values`, under the tie rule: a merge sort."""
    width = 1
    while width < arms.size:
        for start in range(0, arms.size, 2 * width):
            left, end = start, min(start + 2 * width, arms.size)
            right = middle = min(start + width, arms.size)
            for place in range(start, end):
                ahead = left == middle or (
                    right < end
                    and precedes(history, plan, arms[right], values[arms[right]], arms[left], values[arms[left]])
                )
                scratch[place] = arms[right if ahead else left]
                left, right = left + (not ahead), right + ahead
        for place in range(arms.size):
            arms[place] = scratch[place]
        width *= 2


def observe(
    history: History, pulled: int, loss: float, plan: Plan, sample: Sample, phases: Schedule, left: _Survivors
) -> None:
    sorted_losses.append(sample.losses, pulled, loss)
    ends_round(history, plan, pulled)
    while not plan.status[0].owed:
        survivors = left.arms[: left.size[0]]
        for arm in survivors:
            left.risks[arm] = estimate(sample, arm, statistics(history).arms[arm])
        _rank(history, plan, survivors, left.risks, left.scratch)
        kept = left.size[0] = phases.kept[survivors.size]
        for arm in survivors[kept:]:
            plan.arms[arm].active = False
        if kept == 1:
            history.answer(survivors[0])
            return
        for arm in plan.tie_order:
            if plan.arms[arm].active and history.pulls(arm) < phases.pulls[kept]:
                request(history, plan, arm, phases.pulls[kept] - history.pulls(arm))


_RULE = Rule("sr", choose, observe)


def _decide(ended: Round, phases: Schedule, **estimator: Any) -> None:
    """The end of a phase, for the estimators that only Python has."""
    survivors = np.flatnonzero(ended.plan.arms["active"])
    ranked, kept = (
        ended.learner.ranked(survivors, estimated_risks(ended, survivors, **estimator)),
        phases.kept[survivors.size],
    )
    ended.plan.arms["active"][ranked[kept:]] = False
    ended.answer(ranked[:1]) if kept == 1 else ended.request(ranked[:kept], phases.pulls[kept])


class SuccessiveRejects(BudgetedAgent):
    """Fixed budget: drops the worst-looking arm after each of K - 1 ever longer phases.

    Rule: in phase k bring each survivor to ceil((n - K) / (logbar (K + 1 - k))) pulls, logbar = 1/2 + 1/2 + ... + 1/K,
    then drop the highest estimate. A few pulls may be left unused.

    Assumes: a budget n above K. Any measure will do, but VaR only where the distribution function grows at the
    quantile: at the edge of an atom the estimate never settles, whatever the budget.

    Guarantee: an error that falls exponentially with the budget, on light tails, under the mean or CVaR.

    Paper: [Audibert, Bubeck and Munos (2010)](https://enpc.hal.science/hal-00654404); under CVaR,
    [Prashanth, Jagannathan and Kolla (2020)](https://arxiv.org/abs/1901.00997); with the clipped estimator,
    [Kagrecha, Nair and Jagannathan (2019)](https://arxiv.org/abs/1906.00569).

    Differences: the heavy-tailed estimators take their centre and scale from the data; `centre=0, scale=1` is the
    papers' rule.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.
        estimator: "empirical"; or "clipped" or "truncated", for heavy tails under the mean, CVaR or mean-CVaR.
        q: The power of N at which the clipped estimator clips: below 1/2, or 1 under the mean; 0.3 unless given.
        p: The order of the moment that the truncated estimator relies on: in (1, 2]; 2 unless given.
        centre: Where both measure losses from; by default the median of the contenders' losses.
        scale: The unit in which they do; by default the size of those losses around the centre.

    Examples:
        >>> from risk_envs import Problem
        >>> agent = SuccessiveRejects(Problem(2, "cvar:0.9", horizon=20))
        >>> while not agent.done:
        ...     agent.update(arm := agent.act(), loss=1 - arm)
        >>> agent.recommend()
        1
    """

    needs = (BUDGET, ONE_ARM, UNCONSTRAINED)

    @classmethod
    def _program(cls, learner: CompiledLearner, **estimator: Any) -> Program:
        phases = schedule(learner.problem.horizon, n_arms := learner.problem.n_arms)
        if estimator["estimator"] != "empirical":
            return phased(learner, phases.pulls[n_arms], partial(_decide, phases=phases, **estimator))
        left = _Survivors(np.arange(n_arms), np.array([n_arms]), np.empty(n_arms), np.empty(n_arms, np.int64))
        return program(_RULE, learner, phases.pulls[n_arms], sample=Sample.empty(learner), phases=phases, left=left)
