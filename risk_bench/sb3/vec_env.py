"""Our vector environments, as Stable-Baselines3 expects them."""

import time
from collections.abc import Sequence
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from risk_envs import checks, make_vec
from risk_envs.envs.layers import GymEnv, Info
from risk_envs.envs.vector.base import VectorBanditEnv
from wrappers.vector import ArmStatistics, RiskReward


def make_vec_env(
    id_or_env: str | GymEnv,
    n_envs: int = 1,
    statistics: bool = False,
    *,
    seed: int | None = None,
    signal: str | None = None,
    window: int | None = None,
    **options: object,
) -> "RiskVecEnv":
    """Copies that pay the relative `RiskReward`, and whose logs and evaluations count true risks.

    Args:
        id_or_env: An id, or one of our environments with no wrapper.
        n_envs: The number of copies.
        statistics: Whether they observe `ArmStatistics`.
        seed: The seed of the first reset.
        signal: As in `RiskReward`.
        window: As in `RiskReward`, for arms that drift.
        options: The id's options.

    Examples:
        >>> from stable_baselines3 import PPO
        >>> from stable_baselines3.common.evaluation import evaluate_policy
        >>> envs = make_vec_env("RiskBandit/Commute-v0", 4, horizon=10)
        >>> round(evaluate_policy(PPO("MlpPolicy", envs), envs)[0]) in (-110, -280)  # ten CVaRs of 11 or 28
        True
    """
    bandits = make_vec(id_or_env, n_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
    reward = RiskReward(bandits, signal=signal, relative=True, window=window)
    envs = RiskVecEnv(ArmStatistics(reward) if checks.flag("statistics", statistics) else reward, reward)
    if seed is not None:
        envs.seed(seed)
    return envs


class _LastInfo(dict[str, Any]):
    """A `VecMonitor` would replace the episode's return by the sum of the relative rewards, which ranks no policy."""

    def copy(self) -> "_LastInfo":
        return _LastInfo(self)

    def __setitem__(self, key: str, value: Any) -> None:
        if key == "episode" and key in self:
            value["r"] = self[key]["r"]  # in place, since the monitor then writes its own dict to its file
        super().__setitem__(key, value)


class RiskVecEnv(VecEnv):
    """It is its own `Monitor`. The return that it reports is minus the sum of the pulled arms' true risks.

    In identification that is the environment's own return, and `is_success` says whether the answer was right.

    Attributes:
        reward: The `RiskReward`, to `save` and `restore`.
    """

    def __init__(self, envs: VectorEnv, reward: RiskReward) -> None:
        self._envs, self._bandits, self.reward = envs, cast(VectorBanditEnv, envs.unwrapped), reward
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self._returns, self._lengths, self._began = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int), time.time()

    def reset(self) -> np.ndarray:
        observations, _ = self._envs.reset(seed=self._seeds[0], options=next(filter(None, self._options), None))
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        lowest_risks = self._bandits.lowest_risks()
        observations, rewards, terminated, truncated, info = self._envs.step(self._actions)
        ended, facts = terminated | truncated, _of_the_step(info)
        self._returns += rewards if self._bandits.goal.identifies else -(lowest_risks + facts["risk_regret"])
        self._lengths += 1
        columns = facts | {"TimeLimit.truncated": truncated & ~terminated}
        rows = zip(*(values.tolist() for values in columns.values()), strict=True)
        infos = [dict(zip(columns, row, strict=True)) for row in rows]
        for copy in np.flatnonzero(ended).tolist():
            episode = {"r": float(self._returns[copy]), "l": int(self._lengths[copy]), "t": time.time() - self._began}
            infos[copy] = _LastInfo(infos[copy], terminal_observation=info["final_obs"][copy], episode=episode)
            if "correct" in facts:
                infos[copy]["is_success"] = infos[copy]["correct"]
        self._returns[ended], self._lengths[ended] = 0, 0
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self._envs.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return cast(Sequence[np.ndarray], self._bandits.render())

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        copies = self._get_indices(indices)
        if attr_name in ("observation_space", "action_space"):
            return [getattr(self._envs, f"single_{attr_name}") for _ in copies]
        if attr_name == "action_masks":
            return [lambda copy=copy: self.env_method(attr_name, indices=copy)[0] for copy in copies]
        return [self._bandits.attribute_of(copy, attr_name) for copy in copies]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        raise ValueError(f"the copies are stepped as one, so {attr_name} cannot be set; give it to make_vec_env")

    def env_method(self, method_name: str, *arguments: object, indices: VecEnvIndices = None, **_: object) -> list[Any]:
        if method_name not in ("action_masks", "render"):
            raise ValueError(f"the copies are stepped as one, so {method_name} cannot be called on each")
        of_all = getattr(self._bandits, method_name)()
        return [of_all[copy] for copy in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def _of_the_step(info: Info) -> dict[str, np.ndarray]:
    """Gymnasium keeps the info of the copies that ended apart from the others'."""
    final = info.get("final_info", {})
    keys = [key for key in final or info if not key.startswith("_")]
    return {
        key: np.where(final[f"_{key}"], final[key], info.get(key, final[key])) if final else info[key] for key in keys
    }
