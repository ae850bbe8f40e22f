from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from risk_envs.envs.vector.base import VectorBanditEnv

from ..true_risk_reward import require_true_risks
from .base import VectorStep


class TrueRiskReward(VectorWrapper):
    """As `wrappers.TrueRiskReward`, for the environments of `risk_envs.make_vec`.

    Args:
        envs: From `risk_envs.make_vec`, under any vector wrappers. Put one that records returns outside this one.

    Examples:
        >>> from risk_envs import make_vec
        >>> envs = TrueRiskReward(make_vec("RiskBandit/Commute-v0", 2))
        >>> _ = envs.reset(seed=0)
        >>> envs.step([0, 1])[1].round(9).tolist()
        [-28.0, -11.0]
    """

    def __init__(self, envs: VectorEnv) -> None:
        self._bandits: Any = getattr(envs, "unwrapped", envs)
        require_true_risks(self._bandits, VectorBanditEnv)
        super().__init__(envs)

    def step(self, actions: Any) -> VectorStep:
        lowest = self._bandits.lowest_risks() if self._bandits.turns else None  # the step then refuses
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if lowest is not None and (pulls := self._bandits.last_pulls) and not self._bandits.goal.identifies:
            rewards = np.zeros(self.num_envs)  # as a step that only resets its copy is paid
            rewards[pulls.copies] = -(lowest[pulls.copies] + pulls.gaps)
        return observations, rewards, terminated, truncated, info
