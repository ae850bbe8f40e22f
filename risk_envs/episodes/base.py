"""A decision process that lists its outcomes, so that it can be both played and solved."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, Generic, NamedTuple, SupportsIndex, TypeVar

import gymnasium as gym
from gymnasium.error import ResetNeeded

from .. import checks
from ..envs.layers import GymStep, Info

State = TypeVar("State", bound=Hashable)


class Outcome(NamedTuple, Generic[State]):
    """One way in which a step may go.

    Attributes:
        chance: Its probability.
        loss: The loss of the step.
        state: The one that follows.

    Examples:
        >>> Outcome(0.25, loss=3.0, state="lost").chance
        0.25
    """

    chance: float
    loss: float
    state: State


class FiniteEpisodeEnv(gym.Env[Any, SupportsIndex], Generic[State]):
    """The base of a Gymnasium environment that `optimum` can solve. The reward is minus the loss.

    A new one sets these attributes and its `observation_space`, and writes `outcomes` and `observe`. For episodes
    that can end early it also writes `is_terminal`.

    Args:
        render_mode: None, or one of the `render_modes` of its metadata.

    Attributes:
        start: The first state.
        steps: The length of an episode that meets no terminal state.
        n_actions: The number of actions.

    Examples:
        >>> class Toss(FiniteEpisodeEnv):
        ...     start, steps, n_actions, observation_space = 0, 1, 1, gym.spaces.Discrete(1)
        ...     def outcomes(self, step, state, action):
        ...         return [Outcome(0.5, 0.0, 0), Outcome(0.5, 2.0, 0)]
        ...     def observe(self, step, state):
        ...         return 0
        >>> from risk_envs.episodes import optimum
        >>> optimum(Toss(), "cvar:0.5").risk
        2.0
    """

    start: State
    steps: int
    n_actions: int

    def __init__(self, render_mode: str | None = None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise TypeError(
                f"{type(self).__name__} got an unexpected render_mode: it has {self.metadata['render_modes']}"
            )
        self.action_space, self.render_mode = gym.spaces.Discrete(self.n_actions), render_mode
        self._step = self.steps

    @abstractmethod
    def outcomes(self, step: int, state: State, action: int) -> list[Outcome[State]]:
        """All that may follow the action, after so many steps."""

    @abstractmethod
    def observe(self, step: int, state: State) -> object:
        """What a learner sees."""

    def is_terminal(self, state: State) -> bool:
        """Whether an episode that reaches this state ends there."""
        return False

    @property
    def can_end_early(self) -> bool:
        """Whether it has an `is_terminal` of its own. Its info then says whether an episode has `timed_out`."""
        return type(self).is_terminal is not FiniteEpisodeEnv.is_terminal

    def picture(self, step: int, state: State) -> Any:
        """What `render` returns, for an environment that has render modes."""
        raise NotImplementedError

    def render(self) -> Any:
        return self.render_mode and self.picture(self._step, self._state)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[object, Info]:
        super().reset(seed=seed)
        self._step, self._state = 0, self.start
        return self.observe(0, self.start), {}

    def step(self, action: SupportsIndex) -> GymStep:
        if self._step == self.steps or self._has_arrived():
            raise ResetNeeded("no episode is under way: call reset() before step()")
        chosen, left = checks.integer("the action", action, 0, self.n_actions - 1), self.np_random.random()
        for outcome in self.outcomes(self._step, self._state, chosen):
            if (left := left - outcome.chance) < 0:
                break
        self._step, self._state, loss = self._step + 1, outcome.state, float(outcome.loss)
        is_last, has_arrived = self._step == self.steps, self._has_arrived()
        info = {"loss": loss, "timed_out": is_last and not has_arrived} if self.can_end_early else {"loss": loss}
        return self.observe(self._step, self._state), 0.0 - loss, is_last or has_arrived, False, info

    def _has_arrived(self) -> bool:
        return bool(self._step and self.is_terminal(self._state))
