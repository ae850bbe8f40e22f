"""Stable-Baselines3: logging while a policy trains, and the trained policy as an agent. Needs the extra `[sb3]`."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from agents import Agent, Unsuited
from risk_envs import Problem
from wrappers.scoreboard import Scoreboard

_LOGGED = {"risk_regret": "risk/regret_per_pull", "is_optimal": "risk/best_arm_share"}
_LOGGED_AT_THE_END = {"cumulative_risk_regret": "risk/episode_regret", "correct": "risk/correct", "pulls": "risk/pulls"}


class RiskCallback(BaseCallback):
    """Logs `risk/regret_per_pull`, `risk/best_arm_share` and `risk/episode_regret`, as means since the last dump.

    For identification it logs `risk/correct` and `risk/pulls`.
    """

    def _on_step(self) -> bool:
        for info, ended in zip(self.locals["infos"], self.locals["dones"], strict=True):
            for key, name in (_LOGGED | _LOGGED_AT_THE_END if ended else _LOGGED).items():
                if key in info:
                    self.logger.record_mean(name, float(info[key]))
        return True


class PolicyAgent(Agent):
    """A trained model as an agent; `partial(PolicyAgent, model=model)` is a factory for `compare`.

    It learns nothing further. A model trained under `ArmStatistics` is shown the same statistics of this run.
    Unless `deterministic`, actions are drawn from the policy with the agent's own seed; DQN has only its best action.
    """

    def __init__(self, problem: Problem, seed: int | None = None, *, model: Any, deterministic: bool = False) -> None:
        super().__init__(problem, seed)
        shapes = (1,), (3 * problem.n_arms + 1,)
        if getattr(model.action_space, "n", 0) != problem.n_arms or model.observation_space.shape not in shapes:
            raise Unsuited(f"the model was not trained on {problem.n_arms} arms, bare or under ArmStatistics")
        self._policy, self._draws = model.policy, not deterministic and hasattr(model.policy, "get_distribution")
        observes = model.observation_space.shape != (1,)
        self._scoreboard = Scoreboard(problem.n_arms, problem.risk, problem.horizon) if observes else None

    def choose(self) -> int:
        observation = self._scoreboard.observation() if self._scoreboard else np.ones(1, np.float32)
        if not self._draws:
            return int(self._policy.predict(observation, deterministic=True)[0])
        with torch.no_grad():
            logits = self._policy.get_distribution(self._policy.obs_to_tensor(observation)[0]).distribution.logits
        return int(np.argmax(logits[0].cpu().numpy() + self.rng.gumbel(size=self.problem.n_arms)))

    def _learn(self, arm: int, loss: float) -> None:
        super()._learn(arm, loss)
        if self._scoreboard:
            self._scoreboard.add(arm, loss)
