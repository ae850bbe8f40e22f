"""The base of the agents whose rule is compiled."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from risk_envs import Problem
from risk_envs.checks import Floats
from risk_envs.envs.streams import LARGEST_BLOCK

from .base import Agent
from .core.ledger import grown
from .core.linking import MeasureLink
from .core.rule import PAUSED, Feed, Rule
from .needs import REGRET, Need, Unsuited

_SECONDS_PER_STRETCH = 0.05


class CompiledAgent(Agent):
    """A `Rule` and its state. `options` are the subclass's own arguments, from which the agent can be made again."""

    needs: tuple[Need, ...] = REGRET
    _rule: Rule

    def __init__(self, problem: Problem, seed: int | None = None, **options: Any) -> None:
        super().__init__(problem, seed)
        self._require(problem, *self.needs)
        self.options = options
        self._link = MeasureLink()
        self._state = self._empty_state(self._capacity)
        self._begin()

    @classmethod
    def serves(cls, problem: Problem) -> bool:
        """Whether the agent, with its default options, can be made for the problem."""
        return all(need.met(problem) for need in cls.needs)

    def _require(self, problem: Problem, *needs: Need) -> None:
        from .registry import advice  # which imports every subclass

        for need in needs:
            if not need.met(problem):
                raise Unsuited(f"{type(self).__name__} needs {need.what}; {advice(problem, type(self))}")

    def _begin(self) -> None:
        """Whatever must happen before the first choice."""

    @abstractmethod
    def _empty_state(self, capacity: int) -> Any:
        """The rule's state before any update, with room for `capacity` of them."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self.options.items())})"

    def save(self, path: str | PathLike[str]) -> None:
        """Write the agent to a file, from which `agents.load` continues it."""
        from .saving import save  # which imports every subclass

        save(self, Path(path))

    def choose(self) -> int:
        arm = self._rule.act.call(self._ledger, self._state)
        self._link.raise_errors()
        return arm

    def _learn(self, arm: int, loss: float) -> None:
        self._reserve(self._steps + 1)
        self._rule.update.call(self._ledger, self._state, arm, loss)
        self._after_kernel(self._steps + 1)

    def _after_kernel(self, steps: int) -> None:
        self._steps = steps
        self._link.raise_errors()

    def _grow(self, capacity: int) -> None:
        self._state = grown(self._state, self._empty_state(capacity))
        super()._grow(capacity)

    def play(self, next_block: Callable[[int], Floats], steps: int) -> Iterator[int]:
        """Act and update `steps` times in compiled code, on the losses of an environment's `next_block`.

        Yields the number of steps taken so far about twenty times a second, so that the caller can show or stop it.
        """
        n_arms, first = self.problem.n_arms, self._steps
        feed = Feed(np.empty((n_arms, LARGEST_BLOCK)), np.zeros(n_arms, np.int64), np.zeros(n_arms, np.int64))
        # Room that is never written costs no memory, but a run that can stop early should not claim all it might need.
        self._reserve(first + (steps if self.problem.delta is None else min(steps, 2**16)))
        stretch = 1 if self._link.calls_python else 1024
        while self._steps < first + steps and not self._finished():
            began, last_step = time.perf_counter(), min(self._steps + stretch, first + steps)
            self._reserve(last_step)
            arm = self._rule.play.call(self._ledger, self._state, feed, PAUSED, last_step)
            while arm != PAUSED:
                block = self._checked_block(next_block(arm))
                feed.losses[arm, : block.size], feed.used[arm], feed.filled[arm] = block, 0, block.size
                arm = self._rule.play.call(self._ledger, self._state, feed, arm, last_step)
            self._after_kernel(int(self._ledger.total["steps"][0]))
            speed_up = _SECONDS_PER_STRETCH / max(time.perf_counter() - began, 1e-9)
            stretch = min(max(int(stretch * min(speed_up, 8)), 1), 2**18)
            yield self._steps - first

    def _finished(self) -> bool:
        return False

    def _checked_block(self, losses: Floats) -> Floats:
        self._checked(float(losses.min()))
        self._checked(float(losses.max()))
        return losses

    def __getstate__(self) -> dict[str, Any]:
        # The state holds addresses that mean nothing in another process, so a copy relives the history instead.
        kept = {key: value for key, value in vars(self).items() if key not in ("_ledger", "_state", "_link", "_rule")}
        return {"attributes": kept, "history": self.history, "rng": self._ledger.rng}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        attributes = saved["attributes"]
        vars(self).update(attributes)
        CompiledAgent.__init__(self, attributes["problem"], attributes["seed"], **attributes["options"])
        arms, losses = saved["history"]
        self._relive(arms, losses, saved["rng"])

    def _relive(self, arms: Any, losses: Any, rng: Any) -> None:
        """Bring a new agent to where one with this history and random state stood."""
        arms, losses = np.array(arms, np.int32), np.array(losses, np.float64)
        self._reserve(arms.size)
        while self._steps < arms.size:
            self._rule.replay.call(self._ledger, self._state, arms, losses)
            self._after_kernel(int(self._ledger.total["steps"][0]))
        self._ledger.rng[:] = rng
