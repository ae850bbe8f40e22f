"""One learner for each context."""

import copy
import hashlib
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np

from risk_envs import Problem
from risk_envs.checks import Integers
from risk_envs.grouping import grouped

from .._kernels.loss_buffer import LossBuffer
from .._kernels.rollout import Rollout
from ..learners.base import Learner
from ..log import Decisions, Log
from ..seeds import entropy_of


class PerContext:
    """Learners share nothing, and each is made when it is first needed. It is told its context's arms and horizon.

    Args:
        make: `make(problem, seed)` returns a learner.
        problem: Without contexts if all decisions are to go to one learner.
        detects: Whether each learner restarts when the law of one of its arms changes.
        first: The number of earlier decisions that a window has dropped, when there were `n_old_arms` arms.

    Attributes:
        log: The decisions of all contexts, in order. The pending ones are in the learners' logs.
        overlap: That of the loss that is being learnt, if it may have come out of order.
        unanswered: Each context's choices less its losses, which tells the context of a loss that comes without one.
            Unlike pending decisions they are never written off, since a guess could file a loss in the wrong context.
    """

    may_await, overlap = True, 0

    def __init__(
        self,
        make: Callable[[Problem, int], Learner],
        problem: Problem,
        seed: int,
        detects: bool,
        first: int = 0,
        n_old_arms: int = 0,
    ) -> None:
        self.detects = detects
        self.make, self.problem, self.seed, self.first, self.n_old_arms = make, problem, seed, first, n_old_arms
        self.log, self.learners = Log(0, 0, problem.width), dict[int, Learner]()
        self.unanswered: dict[int, int] = {}

    def at(self, context: int) -> Learner:
        if context not in self.learners:
            offered = self.problem.contexts and self.problem.contexts.offered
            arms = np.array(offered[context]) if offered else np.arange(self.problem.n_arms)
            learner = self.make(self.problem.within_context(arms.size, self._horizon(context)), self._seed(context))
            learner.arm_numbers, learner.n_old_arms = arms, int(arms.searchsorted(self.n_old_arms))
            if self.detects:
                learner.watch()
            learner.context, self.learners[context] = context, learner
        return self.learners[context].at(0)

    def route(self, observation: object) -> Learner:
        return self.at(0 if (contexts := self.problem.contexts) is None else contexts.position(observation))

    def learn(self, observation: Any, arm: int, loss: float) -> None:
        context, own_arm, log = 0, arm, self.log
        if (contexts := self.problem.contexts) is not None:
            context = self._awaited_context() if observation is None else contexts.position(observation)
            if contexts.offered and arm not in contexts.offered[context]:
                raise contexts.not_offered(context, arm)
            own_arm = contexts.offered[context].index(arm) if contexts.offered else arm
        learner = self.learners.get(context) or self.at(context)
        if (size := log.size) == len(log.columns.arm):
            log.reserve(size + 1)
        positions, arms, _, losses, features, *_ = log.columns
        positions[size], arms[size], losses[size] = context, arm, loss
        if self.problem.features is None:
            observation = None
        else:
            features[size] = observation
        if self.detects:
            learner.reserve(learner.log.size + 1)
            log.columns.overlap[size] = learner.log.columns.overlap[learner.log.size] = self.overlap
        before = learner.log.size
        try:
            learner.learn(observation, own_arm, loss)
        finally:
            log.size += learner.log.size - before
        self._answer(context, 1)
        if self.detects and learner.stats.alarm:
            with self._relearning_on_failure([learner]):
                learner.heed_alarm()

    def learn_many(self, decisions: Decisions) -> None:
        shares, sizes = [*self._shares(decisions.context)], dict[Learner, int]()
        with self._relearning_on_failure([learner for learner, _ in shares] * self.detects):
            try:
                for learner, places in shares:
                    sizes[learner], rows = learner.log.size, self._in_own_terms(learner, decisions.rows(places))
                    (learner.learn_watching if self.detects else learner.learn_many)(rows)
                self.log.size = self.log.stage(decisions)
            except BaseException:
                for learner, size in () if self.detects else sizes.items():
                    if learner.log.size > size:
                        learner.rewind(size)
                raise
        for learner, places in shares:
            self._answer(learner.context, decisions.arm[places].size)

    def _in_own_terms(self, learner: Learner, rows: Decisions) -> Decisions:
        has_all = learner.arm_numbers.size == self.problem.n_arms
        return rows if has_all else rows._replace(arm=learner.arm_numbers.searchsorted(rows.arm))

    @contextmanager
    def _relearning_on_failure(self, learners: list[Learner]) -> Iterator[None]:
        """A learner that has restarted cannot be rewound, but the log has all that it ever learnt."""
        try:
            yield
        except BaseException:
            for learner in learners:
                log, awaited = self.log.decisions(), learner.log.pending.copy()
                learner.forget()
                learner.watch()
                own = log.rows(log.context == learner.context) if self.problem.contexts else log
                learner.learn_watching(self._in_own_terms(learner, own))
                learner.await_again(awaited)
            raise

    def follow(self, rollout: Rollout, buffer: LossBuffer, steps: Integers, first: int, known: int) -> Iterator[int]:
        """Each learner takes all its steps at once."""
        contexts = rollout.regimes[steps] if self.problem.contexts else np.zeros(steps.size, np.int32)
        learner: Any
        for learner, places in self._shares(contexts):
            yield from learner.follow(rollout, buffer, steps[places], first, known)
        told = rollout.decisions().rows(slice(steps[0], known))
        self.log.size = self.log.stage(told._replace(context=contexts[: known - steps[0]]))

    def count_choices(self, learner: Learner, count: int) -> None:
        """Note that a learner has made so many choices."""
        if count:
            self.unanswered[learner.context] = self.unanswered.get(learner.context, 0) + count

    def snapshot(self) -> Self:
        twin = copy.copy(self)
        twin.unanswered = self.unanswered.copy()
        twin.learners = {context: learner.snapshot() for context, learner in self.learners.items()}
        return twin

    def adopt(self, problem: Problem) -> None:
        """Take over the arms and the contexts of a problem that has gained one."""
        contexts = self.problem.contexts and problem.contexts
        self.problem = replace(self.problem, n_arms=problem.n_arms, contexts=contexts, arm_names=problem.arm_names)

    def with_arm(self, problem: Problem) -> Self:
        wider, widened = self.snapshot(), []
        wider.adopt(problem)
        try:
            for context, learner in self.learners.items():
                numbers = np.append(learner.arm_numbers, problem.n_arms - 1)
                wider.learners[context] = learner.with_arm(replace(learner.problem, n_arms=numbers.size))
                wider.learners[context].arm_numbers = numbers
                widened.append(learner)
        except BaseException:
            for learner in widened:
                learner.remake()
            raise
        return wider

    def reseed(self, seed: int) -> None:
        self.seed = seed
        for context, learner in self.learners.items():
            learner.reseed(self._seed(context))

    def _awaited_context(self) -> int:
        if (total := sum(self.unanswered.values())) != 1:
            raise ValueError(
                f"{total:,} choices await their losses, so this one's context is unknown; give observation="
            )
        return next(iter(self.unanswered))

    def _answer(self, context: int, count: int) -> None:
        if (left := self.unanswered.pop(context, 0) - count) > 0:
            self.unanswered[context] = left

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, log=state["log"].copy())  # an unpickled array may be read-only

    def _seed(self, context: int) -> int:
        if not (self.problem.contexts or self.first):
            return self.seed
        name = f"{entropy_of(self.seed)} {self.first} {context}".encode()
        return int.from_bytes(hashlib.blake2b(name, digest_size=4).digest())  # some generators take only 32 bits

    def _horizon(self, context: int) -> int | None:
        """A context's share of the steps is random. A rule explores anew once past its horizon, so this errs high."""
        if (steps := self.problem.horizon) is None or not self.problem.contexts:
            return steps
        share = self.problem.contexts.shares[context]
        return min(math.floor(steps * share + 3 * math.sqrt(steps * share * max(1 - share, 0))) + 1, steps)

    def _shares(self, contexts: Integers) -> Iterator[tuple[Learner, Any]]:
        """Each learner that has any of these decisions, with their places."""
        if self.problem.contexts:
            order, spans = grouped(contexts)
            yield from ((self.at(context), order[start:end]) for context, start, end in spans)
        elif contexts.size:
            yield self.at(0), slice(None)
