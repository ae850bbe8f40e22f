import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from risk_envs import checks
from risk_envs.checks import Integers
from risk_envs.envs.vector.base import MAX_CELLS
from risk_envs.measures import Measure

from ..episode_statistics import RiskSpread, Tallies, observation_space
from .base import VectorLossWrapper, VectorStep
from .cell_statistics import CellStatistics


class ArmStatistics(VectorLossWrapper):
    """As `wrappers.ArmStatistics`: each copy observes its own episode's statistics, and the horizon terminates it.

    Args:
        envs: From `risk_envs.make_vec`, under any vector wrappers.
        risk: The measure; by default that of a `RiskReward` further in, or the environments'.

    Examples:
        >>> from risk_envs import make_vec
        >>> ArmStatistics(make_vec("RiskBandit/Flights-v0", 64)).reset(seed=0)[0].shape
        (64, 13)
    """

    replaces_observation = True

    def __init__(self, envs: VectorEnv, risk: Measure | str | None = None) -> None:
        super().__init__(envs, risk)
        self._has_contexts, rows = bool(self._bandits.problem.contexts), self.num_envs * self._n_contexts
        checks.integer("copies times contexts times arms", rows * self._n_arms, 1, MAX_CELLS)
        self._shows_any = self._has_contexts or bool(self._bandits.problem.features)
        if self._shows_any and envs.single_observation_space != self._bandits.single_observation_space:
            raise TypeError("ArmStatistics shows the context as it is; put the wrapper that changes that outside it")
        contexts = envs.single_observation_space if self._shows_any else None
        self.single_observation_space = observation_space(self._n_arms, contexts)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._horizon, self._clock = self._bandits.goal.max_pulls, np.zeros(self.num_envs)
        self._tallies, self._samples = (
            Tallies(self._n_arms, rows, self._horizon, RiskSpread(self.risk)),
            CellStatistics(self.risk, rows, self._n_arms),
        )

    def _begin_episodes(self, copies: Integers, seed: int | None) -> None:
        rows = (copies[:, None] * self._n_contexts + np.arange(self._n_contexts)).ravel()
        self._tallies.clear(rows)
        self._samples.clear(rows)
        self._clock[copies] = 0

    def _reshaped(self, step: VectorStep) -> VectorStep:
        observations, rewards, terminated, truncated, info = step
        if pulls := self.last_pulls:
            rows = pulls.copies if pulls.contexts is None else pulls.copies * self._n_contexts + pulls.contexts
            self._samples.add(rows, pulls.arms, pulls.losses)
            self._tallies.add(rows, pulls.arms, pulls.losses, self._samples.values(rows, pulls.arms))
            self._clock[pulls.copies] += 1
        if "final_obs" in info:
            shown, ended = observations.copy(), info["_final_obs"]
            if self._shows_any:
                shown[ended] = np.stack(info["final_obs"][ended])
            last, final = self._observed(shown), np.full(self.num_envs, None, object)
            for copy in np.flatnonzero(info["_final_obs"]).tolist():
                final[copy] = last[copy]
            info = info | {"final_obs": final}
        at_horizon = truncated & (self._clock == self._horizon)
        return observations, rewards, terminated | at_horizon, truncated & ~at_horizon, info

    def _observed(self, observations: np.ndarray) -> np.ndarray:
        if not self._has_contexts:
            statistics = self._tallies.observations(self._clock)
            return np.hstack([statistics, observations], dtype=np.float32) if self._shows_any else statistics
        statistics = self._tallies.observations(self._clock, np.arange(self.num_envs) * self._n_contexts + observations)
        return np.hstack([statistics, observations[:, None] == np.arange(self._n_contexts)], dtype=np.float32)
