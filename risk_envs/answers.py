"""Which answers are right in identification."""

from typing import NamedTuple

import numpy as np

from . import checks, constraints, ties
from .checks import Flags, Integers
from .problem import Answer, Problem
from .scenarios import Instance


class Verdict(NamedTuple):
    """Whether an answer is right, and by how much its arms' summed risk exceeds the best answer's."""

    correct: bool
    risk_gap: float


def named_arms(answer: Answer, problem: Problem) -> list[int]:
    """The arms that an answer names, checked."""
    if answer is None and problem.constraint:
        return []
    named = np.atleast_1d(np.asarray(answer)).tolist()
    if answer is None or len(named) != problem.m:
        raise ValueError(f"the answer must name {problem.m} arm(s), not {answer!r}")
    return [checks.integer("an answer", arm, 0, problem.n_arms - 1) for arm in named]


def allowed_actions(problem: Problem, can_pull: Flags, named: Integers) -> Flags:
    """For each of some episodes, which actions can still lead to a right answer. -1 in `named` is no arm."""
    n_arms = problem.n_arms
    allowed = np.ones((can_pull.size, 2 * n_arms + (problem.constraint is not None)), bool)
    allowed[:, :n_arms] = can_pull[:, None]
    episodes, places = np.nonzero(named >= 0)
    allowed[episodes, n_arms + named[episodes, places]] = False
    return allowed


class AnswerKey:
    """The truth of one instance, as a problem of identification reads it.

    Attributes:
        feasible: Which arms meet the constraint.
        gaps: Each true risk less the lowest feasible one, and at least 0.
    """

    def __init__(self, instance: Instance, problem: Problem) -> None:
        self.instance, risks = instance, instance.risks
        self._on_one_arm: dict[int, Verdict] = {}
        lenient, slack = problem.risk.relaxed(problem.epsilon)
        self._lenient_risks = (risks if lenient is problem.risk else constraints.flattering(lenient, instance)) - slack
        self.feasible = constraints.feasible(instance, problem)
        self.gaps = ties.gaps(np.maximum(risks, risks[self.feasible].min() if self.feasible.any() else risks.max()))

    def judge(self, named: list[int]) -> Verdict:
        """The verdict on naming these arms; on none, that no arm is feasible."""
        if len(named) != 1:
            return self._judged(named)
        if named[0] not in self._on_one_arm:  # copies of an environment give the same answers again and again
            self._on_one_arm[named[0]] = self._judged(named)
        return self._on_one_arm[named[0]]

    def _judged(self, named: list[int]) -> Verdict:
        feasible, gaps = self.feasible, self.gaps
        if not named:
            return Verdict(not feasible.any(), float(gaps.max()))
        rivals = np.delete(np.where(feasible, self.instance.risks, np.inf), named)
        good_enough = ties.at_most(self._lenient_risks[named], rivals.min())
        correct = len(set(named)) == len(named) and feasible[named].all() and good_enough.all()
        return Verdict(bool(correct), max(float((np.sort(gaps[named]) - np.sort(gaps)[: len(named)]).sum()), 0.0))
