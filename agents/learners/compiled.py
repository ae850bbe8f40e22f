"""The learner whose rule is compiled."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from risk_envs import Problem
from risk_envs.checks import Flags, Floats, Integers
from risk_envs.measures import Measure

from .._compiler import Pinned
from .._kernels.loops import PAUSE, PENDING, Rule
from .._kernels.loss_buffer import LossBuffer
from .._kernels.measure import CompiledMeasure, MeasureLink
from .._kernels.rollout import Part, Rollout
from .._kernels.statistics import NO_ARM, PAUSED, RUNNING, STOPPED, Statistics
from .._kernels.types import State
from ..history import Parts, Stores
from .base import Learner

_SECONDS_PER_STRETCH = 0.05


class Done(RuntimeError):
    def __str__(self) -> str:
        return "the agent is done and pulls no more: call recommend() for its answer"


class Program(NamedTuple):
    """A rule, set up for one learner with an empty log.

    Attributes:
        options: The values of the rule's options. Its state is in arrays among them, with room for the log's capacity.
        reads_losses: Whether it asks its history for a risk, a quantile or the losses.
        called: Which of the history's `risk_of`, `constraint_of` and `kinf` it calls.
        resume: Called with the learner whenever the rule has paused.
        objective: The measure that it minimises, if that is not the problem's.
        estimates: Each arm's estimate of that measure given each row of features, if the rule has a model of it.
        contenders: A live view of which arms it may yet name.
        needs_room: False if its state does not grow with the log, so that it is never set up anew for more room.
    """

    rule: Rule
    options: Mapping[str, Any] = {}
    reads_losses: bool = False
    called: tuple[str, ...] = ()
    resume: Callable[["CompiledLearner"], None] | None = None
    objective: Measure | None = None
    estimates: Callable[[Floats], Floats] | None = None
    contenders: Flags | slice = slice(None)
    needs_room: bool = True


class CompiledLearner(Learner):
    """Runs the `Program` that `set_up(learner)` returns."""

    is_compiled = True
    _DERIVED = (*Learner._DERIVED, "program", "parts", "_pinned", "_act", "_update")
    program: Program
    parts: Parts
    _pinned: Pinned

    def __init__(self, problem: Problem, seed: int, set_up: Callable[[Any], Program]) -> None:
        self._set_up, self.link = set_up, MeasureLink()
        super().__init__(problem, seed)

    @property
    def measure(self) -> CompiledMeasure:
        """The problem's measure, as kernels read it."""
        return self.link.compiled(self.problem.risk)

    @property
    def has_stopped(self) -> bool:
        """Whether the rule has given its answer."""
        return self.stats.status == STOPPED

    def is_done(self) -> bool:
        """Whether the rule would choose no more."""
        return self.has_stopped

    def answer(self) -> Integers:
        """The arms that the rule has named. Until then a guess: the best m contenders that look feasible."""
        if self.is_done():
            return np.flatnonzero(self.stats.arms["named"])
        self.require_data()
        arms = self.seemingly_feasible(np.arange(self.problem.n_arms)[self.program.contenders])
        return self.ranked(arms, self.estimates(self.problem.risk, arms))[: self.problem.m]

    def estimates(self, measure: Measure, arms: Integers) -> Floats:
        given = self.risks_given(self.features[None]) if measure is self.objective else None
        return super().estimates(measure, arms) if given is None or np.isinf(given[0, arms]).all() else given[0, arms]

    def risks_given(self, features: Floats) -> Floats | None:
        return self.program.estimates(features) if self.program.estimates else None

    def start_rule(self, has_grown: bool = False) -> None:
        """Set the rule up anew. It takes over the old state if that is only to have more room."""
        program = self.program if has_grown and not self.program.needs_room else self._set_up(self)
        stores = (
            Stores.empty(self.problem, self.link, self.log.capacity, program.called) if program.reads_losses else ()
        )
        options = (*[program.options[name] for name in program.rule.options],)
        if has_grown:
            _copy_into(options, self._pinned.value[2])  # the stores catch up with the log by themselves
        self.program, self.objective = program, program.objective or self.problem.risk
        self.parts = Parts.of(self.problem, self.stats, stores, self._notes())
        self._pinned = Pinned((self.parts, self._rng_of_rule(), options), program.rule.write)
        self._act, self._update = program.rule.act, program.rule.update

    def ask_rule(self, observation: object = None) -> int:
        try:
            if self._is_dirty:
                self._rebuild()
            arm = self._act.call(self._pinned)
            if self.link.errors:
                self.link.raise_errors()
        except BaseException:
            self._recover()
            raise
        if arm == NO_ARM:
            raise Done
        return arm

    def choose_many(self, n: int, observation: object, allowed: Flags) -> Integers:
        if not self.is_compiled:
            return super().choose_many(n, observation, allowed)
        chosen, self.may_await = np.empty(n, np.int64), True
        with self._in_kernel():
            for start, end in self.stretches(0, n):
                self.program.rule.act_many.call(self._pinned, chosen[start:end], allowed, self.n_old_arms)
                self.link.raise_errors()
        return chosen

    def learn(self, observation: Any, arm: int, loss: float) -> None:
        if (size := self.log.size + 1) > self._room or self._is_dirty:
            self.reserve(size)
        if self._has_features:
            self.log.columns.features[size - 1] = observation
        try:
            outcome = self._update.call(self._pinned, arm, loss)
            if outcome & PAUSE or self.link.errors:
                self._resume()
            self.log.size, self.may_await, self.sole = size, outcome >= PENDING, NO_ARM
        except BaseException:
            self._recover()
            raise

    def play(self, buffer: LossBuffer, steps: int) -> int:
        """Act and learn so many times, or until the rule stops, with nothing pending. Returns the steps taken."""
        self.reserve(end := self.log.size + steps)
        self.log.pending[:], arm = 0, NO_ARM
        with self._in_kernel():
            while self.log.size < end and not self.has_stopped:
                while (arm := self.program.rule.play.call(self._pinned, buffer.blocks, arm, end)) != NO_ARM:
                    self.link.raise_errors()
                    buffer.refill(arm)
                self._resume()
                self.log.size = self.stats.steps
        return steps - (end - self.log.size)

    def follow(self, rollout: Rollout, buffer: LossBuffer, steps: Integers, first: int, known: int) -> Iterator[int]:
        """Take these steps of a rollout from `first` on, and learn those before `known`. Yields the steps taken."""
        earlier, arms, cursor = self.log.size, self.arm_numbers, np.array([steps.searchsorted(first), NO_ARM])
        part = Part(steps, earlier, arms, arms.searchsorted(np.arange(arms[-1] + 1)), self.n_old_arms, known, cursor)
        self.reserve(earlier + (last := int(steps.searchsorted(known))))
        self.may_await = True
        for start, end in self.stretches(min(cursor.item(0), steps.size - 1), steps.size):
            with self._in_kernel():
                while cursor[0] < end or (end == steps.size and self.log.size < part.earlier + last):
                    slot = self.program.rule.follow.call(self._pinned, rollout, part, end)
                    self._resume()
                    self.log.size = self.stats.steps
                    if slot != NO_ARM:
                        buffer.refill(slot)
                    elif self.restarts:
                        learnt = self.log.size - part.earlier
                        self.heed_alarm()
                        part = part._replace(earlier=self.log.size - learnt)
            yield end - start

    def stretches(self, start: int, last: int) -> Iterator[tuple[int, int]]:
        """The start and the end of each part of some work, so cut that Python gets its turn often."""
        length = 1 if self.link.calls_python else 1024
        while start < last:
            began = time.perf_counter()
            yield start, (start := min(start + length, last))
            speed_up = _SECONDS_PER_STRETCH / max(time.perf_counter() - began, 1e-9)
            length = min(max(int(length * min(speed_up, 8)), 1), 2**18)

    def _notes(self) -> np.ndarray:
        return np.zeros((self.problem.n_arms + 1, 0))

    def _rng_of_rule(self) -> object:
        return self.rng

    def _use(self, stats: Statistics, has_grown: bool) -> None:
        super()._use(stats, has_grown)
        self.link = self.link if has_grown else MeasureLink()
        self.start_rule(has_grown)

    def _replay(self, end: int) -> None:
        while self.stats.steps < end and not self.stats.alarm:
            self.program.rule.replay.call(self._pinned, end)
            self._resume()

    def _resume(self) -> None:
        self.link.raise_errors()
        if self.stats.status == PAUSED:
            self.stats.total["status"] = RUNNING
            if self.program.rule.resume:
                self.program.rule.resume.call(self._pinned)
            if self.program.resume:
                self.program.resume(self)

    def _recover(self) -> None:
        """After a kernel was cut short. If a measure's error made it fail, that is raised as the cause."""
        self._is_dirty = True
        self.link.raise_errors()

    @contextmanager
    def _in_kernel(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._recover()
            raise

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"link": MeasureLink()}


def _copy_into(new: State, old: State) -> None:
    """Fill a roomier tuple of arrays with the contents of an old one."""
    if isinstance(old, tuple):
        for new_part, old_part in zip(new, old, strict=True):
            _copy_into(new_part, old_part)
    elif isinstance(old, np.ndarray) and new.flags.writeable:
        new[: len(old)] = old
