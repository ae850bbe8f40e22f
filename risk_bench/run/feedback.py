"""When an agent learns its losses: at once, in batches, or late."""

import inspect
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents import Agent
from agents.adapters.third_party import has_own_batches
from agents.rollouts import known_before
from risk_envs import Problem, checks
from risk_envs.checks import Flags
from risk_envs.contexts import Position

from .factories import Player


@dataclass(frozen=True)
class Feedback:
    """Choices are made `batch` at a time. When a batch begins, the losses come in that are `delay` steps old."""

    batch: int = 1
    delay: int = 0

    def __post_init__(self) -> None:
        vars(self)["batch"] = checks.integer("batch", self.batch, 1, checks.MAX_HORIZON)
        vars(self)["delay"] = checks.integer("delay", self.delay, 0, checks.MAX_HORIZON)

    @property
    def is_late(self) -> bool:
        """Whether any choice is made before all earlier losses are known."""
        return self.batch > 1 or self.delay > 0


class Served:
    """An agent in the plain loop of `pulls` steps, which learns each loss when the feedback brings it."""

    def __init__(self, agent: Player, feedback: Feedback, pulls: int, problem: Problem) -> None:
        self._agent: Any = agent
        self._feedback, self._pulls, self._contexts = feedback, pulls, problem.contexts
        self._is_shown_any = bool(problem.contexts or problem.features)
        self.needs_bare_context = isinstance(agent, Agent) and bool(agent._adapter_options or agent.reads_features)
        # An update that is not the user's own reads an observation only as a context or as features.
        reads_any = self._is_shown_any or getattr(agent.update, "__func__", None) is not Agent.update
        self._takes_observation = reads_any and "observation" in inspect.signature(agent.update).parameters
        self._takes_mask = "allowed" in inspect.signature(agent.act).parameters
        self._observed, self._waiting, self._steps = deque[object](), deque[tuple[int, float]](), 0
        self._act: Callable[..., int] = agent.act

    def act(self, observation: Any, offered: Flags | None) -> int:
        """The next choice. The agent is told what is `offered`, if it can be."""
        if self._contexts and self._contexts.is_ambiguous and isinstance(observation, int | np.integer):
            observation = Position(observation)
        is_reused = self._takes_observation and isinstance(observation, np.ndarray)  # perhaps, by the environment
        self._observed.append(observation.copy() if is_reused else observation)
        if self._feedback.batch > 1 and self._steps % self._feedback.batch == 0:
            self._act = self._new_batch(min(self._feedback.batch, self._pulls - self._steps), offered is not None)
        if self._takes_mask and offered is not None:
            return self._act(observation, allowed=offered)
        return self._act(observation)

    def _new_batch(self, size: int, is_masked: bool) -> Callable[..., int]:
        """A user's own `act_many` makes it, unless the observations would have to be known ahead."""
        if has_own_batches(agent := self._agent) and not (self._is_shown_any or is_masked):
            if len(chosen := deque(agent.act_many(size))) != size:
                raise ValueError(f"act_many({size}) gave {len(chosen)} choices")
            return lambda observation: chosen.popleft()
        return agent.begin_batch() if isinstance(agent, Agent) else agent.act

    def record(self, arm: int, loss: float) -> None:
        """Take in the outcome of the last choice."""
        self._waiting.append((arm, loss))
        self._steps += 1
        self.deliver(still_waiting=self._steps - known_before(self._steps, self._feedback.batch, self._feedback.delay))

    def deliver(self, still_waiting: int = 0) -> None:
        """Hand over the oldest losses."""
        while len(self._waiting) > still_waiting:
            (arm, loss), observation = self._waiting.popleft(), self._observed.popleft()
            if self._takes_observation:
                self._agent.update(arm, loss=loss, observation=observation)
            else:
                self._agent.update(arm, loss=loss)
