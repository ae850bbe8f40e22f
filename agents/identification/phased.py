"""The rules with few, long rounds, which read whole samples between them. Python decides there."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from risk_envs.checks import Floats, Integers

from .._compiler import Entry, kernel
from .._kernels import atoms, sorted_losses
from .._kernels.atoms import Atoms
from .._kernels.measure import MOMENTS, RANKED, CompiledMeasure, combine_moments
from .._kernels.sorted_losses import SortedLosses
from .._kernels.statistics import STOPPED, pause
from .._kernels.types import Record, Records
from ..history import History
from ..rules import CompiledLearner, Program, Rule
from .plan import Plan, choose, ends_round, program


class Sample(NamedTuple):
    """The arms' losses, and what it takes to find their risks."""

    losses: SortedLosses
    atoms: Atoms
    measure: CompiledMeasure

    @classmethod
    def empty(cls, learner: CompiledLearner) -> "Sample":
        capacity = learner.log.capacity
        return cls(SortedLosses.empty(learner.problem.n_arms, capacity), Atoms.empty(capacity), learner.measure)


@kernel
def estimate(sample: Sample, arm: int, record: Record) -> float:
    """The risk of a pulled arm's losses. Where the distortion is straight they stand as one atom, and stay unsorted."""
    measure, losses, pulls = sample.measure, sample.losses.losses, record.pulls
    if measure.kind == MOMENTS:
        return combine_moments(record.mean, record.squares / pulls, measure.gamma)
    count = min(int(measure.curved_to * pulls) + 2, pulls) if measure.kind == RANKED else pulls
    start, cursor = sorted_losses.leading(sample.losses, arm, count), atoms.begin(sample.atoms)
    for rank in range(count):
        cursor = atoms.add(sample.atoms, cursor, losses[start + rank], (rank + 1) / pulls)
    last, below = losses[start + count - 1], 0.0
    if measure.reach > measure.curved_to:
        for rank in range(count, pulls):
            below += last - losses[start + rank]
    return atoms.finish(sample.atoms, cursor, last - below / max(pulls - count, 1), measure)


def _risks(sample: Sample, records: Records, arms: Integers, found: Floats, level: float) -> None:
    for place, arm in enumerate(arms):
        if math.isnan(level):
            found[place] = estimate(sample, arm, records[arm])
        else:
            size, below = records[arm].pulls, math.floor(level * (records[arm].pulls - 1))
            last = sorted_losses.leading(sample.losses, arm, size - below) + size - below - 1
            low, high = sample.losses.losses[last], sample.losses.losses[last - (below < size - 1)]
            found[place] = low + (level * (size - 1) - below) * (high - low)


def observe(history: History, arm: int, loss: float, plan: Plan, sample: Sample) -> None:
    sorted_losses.append(sample.losses, arm, loss)
    if ends_round(history, plan, arm):
        pause(history)


_RULE, _RISKS = Rule("phased", choose, observe), Entry("phased.risks", _risks)


class Round:
    """A round that has just ended. Whoever decides keeps its state in the `plan`, and calls `request` or `answer`."""

    def __init__(self, learner: CompiledLearner) -> None:
        self.learner, self.pulls = learner, learner.stats.arms["pulls"]
        self.problem: Any = learner.problem
        self.plan, self._sample = learner.program.options["plan"], learner.program.options["sample"]

    def losses(self, arm: int) -> Floats:
        return self._sample.losses.of(arm)

    def risks(self, arms: Integers, interpolated_at: float = math.nan) -> Floats:
        """The risks of pulled `arms`; or their linearly interpolated quantiles, at the level given."""
        found = np.empty(arms.size)
        _RISKS.call(self._sample, self.learner.stats.arms, np.array(arms, np.int64), found, interpolated_at)
        self.learner.link.raise_errors()
        return found

    def request(self, arms: Integers, targets: Integers | int) -> None:
        self.plan.request_all(arms, targets, self.pulls)

    def answer(self, arms: Integers) -> None:
        self.learner.stats.arms["named"][arms], self.learner.stats.total["status"] = True, STOPPED


def phased(learner: CompiledLearner, first_pulls: int, decide: Callable[[Round], None]) -> Program:
    """The program that pulls each arm so many times, and then calls `decide` after each round."""
    return program(_RULE, learner, first_pulls, partial(_decide_until_owed, decide), sample=Sample.empty(learner))


def _decide_until_owed(decide: Callable[[Round], None], learner: CompiledLearner) -> None:
    ended = Round(learner)
    while not (ended.plan.status["owed"][0] or learner.has_stopped):
        decide(ended)
