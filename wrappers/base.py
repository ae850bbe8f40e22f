"""How a wrapper learns which arm was pulled and what it lost, on our environments and on others."""

from typing import Any

import gymnasium as gym

from risk_envs import checks
from risk_envs.envs.base import BanditEnv
from risk_envs.measures import Measure, as_measure


class LossWrapper(gym.Wrapper[Any, Any, Any, Any]):
    """Reads raw losses, even if a wrapper of ours further in has reshaped the reward.

    Attributes:
        risk: The measure given, else that of the nearest such wrapper, else the environment's.
        last_pull: The arm and the loss of the last step, if it was a pull.
    """

    def __init__(self, env: gym.Env[Any, Any], risk: Measure | str | None) -> None:
        if not isinstance(getattr(env, "action_space", None), gym.spaces.Discrete):
            raise TypeError(f"{type(self).__name__} needs a single environment with Discrete actions, not {env}")
        super().__init__(env)
        self._bandit = env.unwrapped if isinstance(env.unwrapped, BanditEnv) else None
        self._inner = _nearest(env)
        actions: Any = env.action_space
        self._first_action = int(actions.start)
        self._n_arms = self._bandit.problem.n_arms if self._bandit else int(actions.n)
        if risk is None and self._inner:
            risk = self._inner.risk
        if risk is None and self._bandit:
            risk = self._bandit.problem.risk
        if risk is None:
            raise ValueError(f"{env.unwrapped} has no risk measure of its own; give one, as in risk='cvar:0.95'")
        self.risk: Measure = as_measure(risk)
        self.last_pull: tuple[int, float] | None = None

    def step(self, action: Any) -> Any:
        first: int = self._first_action
        if not self._bandit:  # ours check for themselves
            checks.integer("the action", action, first, first + self._n_arms - 1)
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self._bandit:
            self.last_pull = self._bandit.last_pull
        elif self._inner:
            self.last_pull = self._inner.last_pull
        else:
            self.last_pull = int(action) - first, -checks.number("the reward", reward)
            info = {"loss": self.last_pull[1], **info}
        return observation, reward, terminated, truncated, info


def _nearest(env: Any) -> LossWrapper | None:
    while isinstance(env, gym.Wrapper) and not isinstance(env, LossWrapper):
        env = env.env
    return env if isinstance(env, LossWrapper) else None
