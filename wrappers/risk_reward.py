from collections import defaultdict
from functools import partial
from typing import Any

import gymnasium as gym

from risk_envs import BestArmEnv
from risk_envs.measures import Measure
from risk_envs.measures.variational import Variational

from .base import LossWrapper
from .running import Running

_LARGEST_COST = 1e30  # an exponential surrogate can overflow, and learners keep rewards in float32


class RiskReward(LossWrapper, gym.utils.RecordConstructorArgs):
    """Reshapes the reward so that each arm's mean reward settles at minus its risk. The true risks are never read.

    Where the measure is a minimum over v of an expectation (CVaR: v + max(loss - v, 0) / (1 - alpha)), the reward is
    minus that expression, at the arm's own v, fixed before the draw. No policy can then earn more than the best arm.
    An arm's very first loss has no earlier v, and serves as its own. Under other measures the reward is minus the
    arm's running estimate.

    What was learnt lasts across episodes, follows shuffled arms, and is cleared by a seeded reset. A `BestArmEnv`
    already rewards the least risky answer, so its rewards pass through.

    Args:
        env: One of ours, or any bandit with discrete actions, whose loss is minus its reward.
        risk: The measure; by default the environment's.
    """

    def __init__(self, env: gym.Env[Any, Any], risk: Measure | str | None = None) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, risk=risk)
        super().__init__(env, risk)
        self._variational = self.risk if isinstance(self.risk, Variational) else None
        statistic = self._variational.threshold if self._variational else self.risk.risk
        self._learnt: dict[int, Running] = defaultdict(partial(Running, statistic))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        begun = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._learnt.clear()
        return begun

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = super().step(action)
        if self.last_pull and not isinstance(self._bandit, BestArmEnv):
            reward = -self._cost(*self.last_pull)
        return observation, reward, terminated, truncated, info

    def _cost(self, arm: int, loss: float) -> float:
        running = self._learnt[self._bandit.arm_order[arm] if self._bandit else arm]
        before = running.value
        running.add(loss)
        if self._variational:
            return min(float(self._variational.surrogate(loss, loss if before is None else before)), _LARGEST_COST)
        return running.value or 0.0
