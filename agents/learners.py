"""The learners of a `Composite`: who learns from which updates, and what each is told."""

import copy
import hashlib
import math
from collections.abc import Callable, Iterator
from typing import cast

import numpy as np

from risk_envs import Problem
from risk_envs.checks import Floats, Integers
from risk_envs.grouping import grouped

from .base import Agent
from .compiled import CompiledAgent
from .log import Log
from .seeds import entropy_of
from .supply import CourseSupply, Tick, known_before


class Learners:
    """One for each context, made when first needed. All follow from the `log`, but for their random states.

    With a window, every half window the older half of the log is dropped, and new learners take in the rest. That is
    the same as keeping two, of which the older acts.

    Attributes:
        contexts: The problem's, if each is learnt apart. If not, every update counts as of the context 0.
        specimen: A learner, for what holds of them all.
    """

    def __init__(
        self, make: Callable[..., Agent], problem: Problem, seed: int, window: int | None, apart: bool
    ) -> None:
        self._make, self._seed, self._window, self._apart = make, seed, window, apart
        self.pose(problem)
        self.log, self.made, self.torn = Log(), dict[int, Agent](), False
        self.specimen = self.of(0)

    def pose(self, problem: Problem) -> None:
        """At first, and with each new arm."""
        self.problem, self.contexts = problem, problem.contexts if self._apart else None

    def arms_of(self, context: int) -> Integers:
        """The problem's number for each of that learner's arms."""
        offered = self.contexts and self.contexts.offered
        return np.array(offered[context]) if offered else np.arange(self.problem.n_arms)

    def own_arms(self, context: int, arms: Integers) -> Integers:
        """That learner's numbers for some arms of the problem."""
        return self.arms_of(context).searchsorted(arms) if self.contexts and self.contexts.offered else arms

    def of(self, context: int) -> Agent:
        """Its learner, once any tear is mended."""
        self.mend()
        return self.as_it_is(context)

    def as_it_is(self, context: int) -> Agent:
        """Its learner, for one who has set `torn` and will `settle`."""
        if context not in self.made:
            self.made[context] = self._new(context)
        return self.made[context]

    def mend(self) -> None:
        """An update that was cut short counts wholly or not at all."""
        if self.torn:
            self.rebuild()

    def _new(self, context: int) -> Agent:
        problem = self.problem.within_context(self.arms_of(context).size, self._horizon(context))
        name = f"{entropy_of(self._seed)} {self.log.first} {context}".encode()
        own_seed = int.from_bytes(hashlib.blake2b(name, digest_size=4).digest())  # some generators take only 32 bits
        return self._make(problem, seed=own_seed if self.contexts or self.log.first else self._seed)

    def _horizon(self, context: int) -> int | None:
        """A context's share of the steps is random. A rule explores anew once past its horizon, so this errs high."""
        steps = min(filter(None, (self.problem.horizon, self._window)), default=None)
        if steps is None or not self.contexts:
            return steps
        share = self.contexts.shares[context]
        return min(math.floor(steps * share + 3 * math.sqrt(steps * share * max(1 - share, 0))) + 1, steps)

    @property
    def updates_left(self) -> float:
        """Until these learners are replaced."""
        return self.log.first + self._window // 2 * 2 - self.log.end if self._window else math.inf

    def learn(self, arm: int, loss: float, context: int) -> None:
        """Take in one checked update."""
        learner, offered = self.of(context), self.contexts and self.contexts.offered
        self.torn = True
        learner.update(offered[context].index(arm) if offered else arm, loss=loss)
        self.log.append(arm, loss, context)
        self.settle()

    def learn_many(self, arms: Integers, losses: Floats, contexts: Integers) -> None:
        """Take in checked updates."""
        self.mend()
        self.torn = True
        if arms.size < self.updates_left:
            self._teach(arms, losses, contexts)
        self.log.extend(arms, losses, contexts)
        self.settle()

    def settle(self) -> None:
        """Once the log is up to date, and so are the learners unless their time is over."""
        if self.updates_left <= 0:
            self.rebuild()
        self.torn = False

    def rebuild(self) -> None:
        """Make the learners anew, from as much of the log as they may remember."""
        self.torn, half = True, (self._window or 0) // 2
        self.log, self.made = self.log.since(half and max(self.log.end // half - 1, 0) * half), {}
        self._teach(*self.log.columns())
        self.torn = False

    def _teach(self, arms: Integers, losses: Floats, contexts: Integers) -> None:
        for context, places in self.shares(contexts):
            self.as_it_is(context)._update_checked(self.own_arms(context, arms[places]), losses[places])

    def follow(self, supply: CourseSupply, tick: Tick) -> None:
        """Run compiled. Learners share nothing, so each takes all its steps at once, up to where they are replaced."""
        course, contexts = supply.course, self.problem.contexts
        if course.n_arms != self.problem.n_arms or (contexts and course.regimes.max() >= len(contexts)):
            raise ValueError("the agent was made for other arms or contexts than the environment has")
        keys = course.regimes if self.contexts else np.zeros(course.arms.size, np.int32)
        masks = contexts.masks(course.n_arms) if contexts and contexts.offered and not self.contexts else None
        made = told = 0
        self.mend()
        while made < keys.size:
            batches = math.ceil(min(told + self.updates_left + course.delay, keys.size) / course.batch)
            end, done, self.torn = min(batches * course.batch, keys.size), told, True
            for context, places in self.shares(keys[told:end]):
                learner, steps = cast(CompiledAgent, self.as_it_is(context)), (told + places).astype(np.int32)
                learner._follow_part(supply, steps, made, self.arms_of(context), masks, _after(done, tick))
                done += steps.size
            known = end if end == keys.size else known_before(end, course.batch, course.delay)
            self.log.extend(course.arms[told:known], course.losses[told:known], keys[told:known])
            self.settle()
            made, told = end, known

    def snapshot(self) -> "Learners":
        """A copy that later updates leave alone."""
        twin = copy.copy(self)
        twin.log, twin.made = self.log.since(self.log.first), {key: copy.copy(each) for key, each in self.made.items()}
        twin.specimen = next(iter(twin.made.values()), self.specimen)
        return twin

    def shares(self, contexts: Integers) -> Iterator[tuple[int, Integers]]:
        """Each learner that has any of these updates or steps, with their places."""
        if self.contexts:
            order, spans = grouped(contexts)
            yield from ((context, order[start:end]) for context, start, end in spans)
        elif contexts.size:
            yield 0, np.arange(contexts.size)


def _after(steps: int, tick: Tick) -> Tick:
    return lambda more: tick(steps + more)
