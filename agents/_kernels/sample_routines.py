"""What a user's rule may ask of any sample: its risk under given weights, and its Kinf.

These are C functions, cached on disk and called by address, so that a rule need not compile them again.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from risk_envs import Problem
from risk_envs.checks import Floats
from risk_envs.measures import VaR
from risk_envs.measures.base import Blend
from risk_envs.theory import duality, tilting

from .._compiler import allocating, array_at, call_routine, floats_at, inlined, sample_function, with_helpers
from .measure import MeasureLink, Routine


class SampleRoutines(NamedTuple):
    """`weighted` and `kinf` are addresses, 0 unless the rule calls them. `kinf` is 0 too where the measure has none."""

    weighted: int = 0
    risk: Routine = (0, 0, 0)
    constraint: Routine = (0, 0, 0)
    kinf: int = 0
    of_kinf: Routine = (0, 0, 0)
    needs_bounds: bool = True

    @classmethod
    def of(cls, problem: Problem, link: MeasureLink, called: Collection[str]) -> "SampleRoutines":
        risk, blend, made = problem.risk, problem.risk.as_blend(), cls()
        if "risk_of" in called or "constraint_of" in called:
            measures = link.routine(risk), link.routine(problem.constraint or risk)
            made = cls(sample_function("weighted_risk", _weighted_risk), *measures)
        if "kinf" not in called or not risk.monotone:
            return made
        if isinstance(risk, VaR) and risk.computes(VaR):
            kinf, numbers = sample_function("quantile_kinf", _quantile_kinf), link.numbers([risk.alpha])
            return made._replace(kinf=kinf, of_kinf=numbers, needs_bounds=False)
        if blend:
            return made._replace(kinf=sample_function("blend_kinf", _blend_kinf), of_kinf=link.numbers(blend))
        return made._replace(kinf=sample_function("searched_kinf", _searched_kinf), of_kinf=link.routine(risk))


@inlined
def _risk(routine: Routine, atoms: Floats, weights: Floats) -> float:
    return call_routine(routine[0], (atoms.ctypes, weights.ctypes, atoms.size, floats_at(routine[1]), routine[2]))


@allocating
def _law(losses: Floats) -> tuple[Floats, Floats]:
    """The distinct values of ascending losses, and their shares."""
    atoms, weights, size = np.empty(losses.size), np.zeros(losses.size), 0
    for loss in losses:
        size += size == 0 or loss > atoms[size - 1]
        atoms[size - 1] = loss
        weights[size - 1] += 1
    return atoms[:size], weights[:size] / losses.size


blend_kinf = with_helpers(duality.blend_kinf, allocating)
_least_divergence = with_helpers(tilting.least_divergence, allocating, risk_of=_risk)
_bernoulli_kinf = inlined(duality.quantile_kinf)


def _weighted_risk(atoms: Floats, weights: Floats, routine: Routine, target: float, end: float, side: float) -> float:
    if (atoms[1:] < atoms[:-1]).any():
        order = atoms.argsort()
        atoms, weights = atoms[order], weights[order]
    shares = weights / weights.max()  # whose sum cannot overflow
    return _risk(routine, atoms, shares / shares.sum())


def _quantile_kinf(losses: Floats, _: Floats, routine: Routine, target: float, end: float, side: float) -> float:
    above = (losses >= target).mean() if side > 0 else (losses > target).mean()
    return _bernoulli_kinf(array_at(routine[1], 1)[0], above) if side * (target - end) > 0 else math.inf


def _blend_kinf(losses: Floats, _: Floats, routine: Routine, target: float, end: float, side: float) -> float:
    (atoms, weights), numbers = _law(losses), array_at(routine[1], 2)
    return blend_kinf(Blend(numbers[0], numbers[1]), atoms, weights, target, end, side)


def _searched_kinf(losses: Floats, _: Floats, routine: Routine, target: float, end: float, side: float) -> float:
    atoms, weights = _law(losses)
    return _least_divergence(routine, atoms, weights, target, end, side, tilting.QUICK)
