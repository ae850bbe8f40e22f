import numpy as np

from risk_envs import Problem
from risk_envs.measures import VaR

from ..needs import BUDGET, UNCONSTRAINED
from .phased import PhasedAgent
from .successive_rejects import phase_lengths


class QSAR(PhasedAgent):
    """Fixed budget: finds the best m arms, accepting or rejecting one after each phase.

    Rule: the phases of `SuccessiveRejects`. With l arms still to accept and ascending estimates v_1 .. v_A, accept the
        best if v_(l+1) - v_1 > v_A - v_l, else reject the worst. VaR is interpolated linearly,
        unless `interpolate=False`.
    Assumes: a budget above K; the paper's bound also needs hazard rates that do not fall.
    Guarantee: an error that falls exponentially with the budget, under VaR.
    Paper: Q-SAR of Zhang and Ong (2021).
    Differences: it serves any measure, and stops as soon as the rest is decided.
    """

    needs = (BUDGET, UNCONSTRAINED)

    def __init__(self, problem: Problem, seed: int | None = None, interpolate: bool = True) -> None:
        super().__init__(problem, seed, interpolate=bool(interpolate))

    def _estimate(self, arm: int) -> float:
        risk, losses = self.problem.risk, self._sample(arm)
        if isinstance(risk, VaR) and self.options["interpolate"]:
            return float(np.interp(risk.alpha * (losses.size - 1), np.arange(losses.size), np.sort(losses)))
        return risk.estimate(losses)

    def _decide(self, rounds: int) -> None:
        arms = self._plan.arms
        active, wanted = np.flatnonzero(arms["active"]), self.problem.m - int(arms["named"].sum())
        if rounds:
            estimates = np.array([self._estimate(arm) for arm in active.tolist()])
            ranked, v = self._ranked(active, estimates), np.sort(estimates)
            accept = bool(v[wanted] - v[0] > v[-1] - v[wanted - 1])
            leaving = ranked[0 if accept else -1]
            arms["active"][leaving], arms["named"][leaving] = False, accept
            active, wanted = active[active != leaving], wanted - accept
        if wanted in (0, active.size):
            self._name(active[:wanted])
        else:
            self._request(active, phase_lengths(self.problem.horizon, self.problem.n_arms)[rounds])
