"""A sliding window."""

import math
from collections.abc import Iterator

from risk_envs import Problem
from risk_envs.checks import Integers

from .._kernels.loss_buffer import LossBuffer
from .._kernels.rollout import Rollout, known_before
from ..learners.base import Learner
from ..log import Decisions, Log
from .per_context import PerContext


class SlidingWindow:
    """Whenever the log holds `size` decisions, its older half is dropped, and new learners take in the rest."""

    may_await = True

    def __init__(self, inner: PerContext, size: int) -> None:
        self.inner, self._half = inner, size // 2

    @property
    def log(self) -> Log:
        return self.inner.log

    @property
    def learners(self) -> dict[int, Learner]:
        return self.inner.learners

    def at(self, context: int) -> Learner:
        return self.inner.at(context)

    def route(self, observation: object) -> Learner:
        self.slide()  # in case that was interrupted
        return self.inner.route(observation)

    def learn(self, observation: object, arm: int, loss: float) -> None:
        self.inner.learn(observation, arm, loss)
        self.slide()

    def learn_many(self, decisions: Decisions) -> None:
        self.inner.learn_many(decisions)
        self.slide()

    def follow(self, rollout: Rollout, buffer: LossBuffer, steps: Integers, first: int, known: int) -> Iterator[int]:
        """In pieces, each of which ends with the last batch that is chosen before the window slides."""
        told, batch = 0, rollout.batch
        while first < steps.size:
            end = math.ceil((told + 2 * self._half - self.log.size + rollout.delay) / batch) * batch
            heard = known_before(end, batch, rollout.delay) if end < steps.size else known
            yield from self.inner.follow(rollout, buffer, steps[told:end], first, heard)
            self.slide()
            first, told = end, heard

    def count_choices(self, learner: Learner, count: int) -> None:
        self.inner.count_choices(learner, count)

    def snapshot(self) -> "SlidingWindow":
        return SlidingWindow(self.inner.snapshot(), 2 * self._half)

    @property
    def first(self) -> int:
        return self.inner.first

    def adopt(self, problem: Problem) -> None:
        self.inner.adopt(problem)

    def with_arm(self, problem: Problem) -> "SlidingWindow":
        return SlidingWindow(self.inner.with_arm(problem), 2 * self._half)

    def reseed(self, seed: int) -> None:
        self.inner.reseed(seed)

    def slide(self) -> None:
        """If the log is full. The new learners go on awaiting the pending decisions."""
        if (old := self.inner).log.size >= 2 * self._half:
            dropped = (old.log.size // self._half - 1) * self._half
            new = PerContext(old.make, old.problem, old.seed, old.detects, old.first + dropped, old.problem.n_arms)
            new.learn_many(old.log.decisions().rows(slice(dropped, None)))
            for context, learner in old.learners.items():
                if learner.n_pending:
                    new.at(context).await_again(learner.at(0).log.pending)
            self.inner, new.unanswered = new, old.unanswered
