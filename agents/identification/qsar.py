import math
from functools import partial

import numpy as np

from risk_envs import Problem, checks
from risk_envs.measures import VaR

from ..needs import BUDGET, UNCONSTRAINED
from ..rules import CompiledLearner, IdentificationAgent, Program
from .phased import Round, phased
from .successive_rejects import Schedule, schedule


def _decide(ended: Round, phases: Schedule, interpolate: bool) -> None:
    """An accepted arm is `leading`, and a rejected one is no longer `active`."""
    arms, risk = ended.plan.arms, ended.problem.risk
    undecided, wanted = np.flatnonzero(arms["active"] & ~arms["leading"]), ended.problem.m - int(arms["leading"].sum())
    estimates = ended.risks(undecided, risk.alpha if interpolate and risk.computes(VaR) else math.nan)
    ranked, v = ended.learner.ranked(undecided, estimates), np.sort(estimates).tolist()
    best, worst = 0, undecided.size - 1
    for _ in range(undecided.size - phases.kept[undecided.size]):
        if not best < wanted <= worst:
            break
        accept = v[wanted] - v[best] > v[worst] - v[wanted - 1]
        best, worst = (best + 1, worst) if accept else (best, worst - 1)
    arms["leading"][ranked[:best]], arms["active"][ranked[worst + 1 :]] = True, False
    if best < wanted <= worst:
        ended.request(ranked[best : worst + 1], phases.pulls[worst + 1 - best])
    else:
        ended.answer(np.union1d(np.flatnonzero(arms["leading"]), ranked[:wanted]))


class QSAR(IdentificationAgent):
    """Fixed budget: finds the best m arms, accepting or rejecting one after each phase.

    Rule: the phases of `SuccessiveRejects`. With l arms still to accept and ascending estimates v_1 .. v_A, accept the
    best if v_(l+1) - v_1 > v_A - v_l, else reject the worst. VaR is interpolated linearly, unless `interpolate=False`.

    Assumes: a budget above K; the paper's bound also needs hazard rates that do not fall.

    Guarantee: an error that falls exponentially with the budget, under VaR.

    Paper: Q-SAR of [Zhang and Ong (2021)](https://arxiv.org/abs/2010.11568).

    Differences: it serves any measure, and stops as soon as the rest is decided. It interpolates VaR, as the paper's
    figures need, while the environment's VaR does not.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.
        interpolate: Whether VaR is interpolated between samples.

    Examples:
        >>> agent = QSAR(Problem(2, "var:0.5", horizon=20))
        >>> while not agent.done:
        ...     agent.update(arm := agent.act(), loss=1 - arm)
        >>> agent.recommend()
        1
    """

    needs = (BUDGET, UNCONSTRAINED)

    def __init__(self, problem: Problem, seed: int | None = None, interpolate: bool = True) -> None:
        self._options = {"interpolate": checks.flag("interpolate", interpolate)}
        super().__init__(problem, seed)

    @classmethod
    def _program(cls, learner: CompiledLearner, interpolate: bool) -> Program:
        phases = schedule(learner.problem.horizon, learner.problem.n_arms)
        return phased(learner, phases.pulls[-1], partial(_decide, phases=phases, interpolate=interpolate))
