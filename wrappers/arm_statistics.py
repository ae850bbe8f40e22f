from typing import Any

import gymnasium as gym
import numpy as np

from risk_envs.measures import Measure

from .base import LossWrapper
from .scoreboard import Scoreboard


class ArmStatistics(LossWrapper, gym.utils.RecordConstructorArgs):
    """Observes this episode's pulls, mean and risk estimate of each arm, and the time left: see `Scoreboard`.

    With the clock in view, the horizon is a true end, so it terminates the episode instead of truncating it.

    Args:
        env: One of ours, or any bandit with discrete actions, whose loss is minus its reward.
        risk: The measure; by default that of a `RiskReward` further in, or the environment's.
    """

    def __init__(self, env: gym.Env[Any, Any], risk: Measure | str | None = None) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, risk=risk)
        super().__init__(env, risk)
        limits = (self._bandit and self._bandit.max_pulls, env.spec and env.spec.max_episode_steps)
        self._horizon = min((limit for limit in limits if limit), default=None)
        self.observation_space = gym.spaces.Box(-1.0, 1.0, (3 * self._n_arms + 1,), np.float32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        _, info = self.env.reset(seed=seed, options=options)
        self._scoreboard = Scoreboard(self._n_arms, self.risk, self._horizon)
        return self._scoreboard.observation(), info

    def step(self, action: Any) -> Any:
        _, reward, terminated, truncated, info = super().step(action)
        if self.last_pull:
            self._scoreboard.add(*self.last_pull)
        if truncated and self._scoreboard.steps == self._horizon:
            terminated, truncated = True, False
        return self._scoreboard.observation(), reward, terminated, truncated, info
