from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from risk_envs import checks
from risk_envs.checks import Flags, Floats
from risk_envs.envs.layers import Info
from risk_envs.envs.vector.base import VectorBanditEnv
from risk_envs.measures import Measure

from ..episode.observations import Observations
from ..episode.rule import EpisodeRule, described
from ..episode.terms import Terms
from ..episode_risk import limit_of


def _limit_of(envs: VectorEnv) -> int | None:
    core = envs.unwrapped
    if isinstance(core, VectorBanditEnv):
        return core.goal.ends_at
    if isinstance(core, SyncVectorEnv | AsyncVectorEnv):
        first = core.envs[0] if isinstance(core, SyncVectorEnv) else core.env_fns[0]()
        limit = limit_of(first)
        if isinstance(core, AsyncVectorEnv):
            first.close()
        return limit
    return getattr(core, "max_episode_steps", None) or getattr(core.spec, "max_episode_steps", None)


class EpisodeRisk(VectorWrapper, EpisodeRule):
    """As `wrappers.EpisodeRisk`, with one search for the threshold among all the copies.

    Args:
        envs: Any Gymnasium vector environment, in any autoreset mode.
        risk: The mean, CVaR, mean-CVaR, mean-variance, entropic risk or an OCE.

    Attributes:
        terms: The `threshold` and the `scale` of each copy's episode.

    Examples:
        >>> import gymnasium as gym
        >>> EpisodeRisk(gym.make_vec("CartPole-v1", 64), "cvar:0.9").reset(seed=0)[0].shape
        (64, 6)
    """

    def __init__(self, envs: VectorEnv, risk: Measure | str) -> None:
        if not isinstance(envs, VectorEnv):
            raise TypeError(f"wrappers.vector.EpisodeRisk needs a Gymnasium vector environment, not {envs}")
        super().__init__(envs)
        self._set_rule(
            risk,
            _limit_of(envs),
            described(envs.single_observation_space, envs.single_action_space, envs.unwrapped.spec),
        )
        self._observations = Observations(envs.single_observation_space, self._limit)
        self.single_observation_space = self._observations.space
        self.observation_space = batch_space(self._observations.space, self.num_envs)
        # The attribute comes first, since Gymnasium's own keep the mode in metadata that their copies' class shares.
        mode = getattr(envs.unwrapped, "autoreset_mode", None) or envs.metadata.get("autoreset_mode")
        self._mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)
        self.terms = Terms(*np.ones((3, self.num_envs)))
        (self._totals, self._costs), self._steps = np.zeros((2, self.num_envs)), np.zeros(self.num_envs, np.int64)
        self._ended: Flags | None = None

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        mask = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        observations, info = self.env.reset(seed=seed, options=options)
        self._seed_thresholds(seed)
        self._begin(mask)
        self._ended = np.zeros(self.num_envs, bool) if self._ended is None else self._ended & ~mask
        return self._observed(observations), info

    def _begin(self, copies: Flags) -> None:
        if count := int(copies.sum()):
            terms = self._new_terms(count)
            for of_all, of_these in zip(self.terms, terms, strict=True):
                of_all[copies] = of_these
            self._totals[copies] = self._steps[copies] = 0
            self._costs[copies] = terms.cost_so_far(self.risk, self._projected(np.zeros(count), 0))

    def _observed(self, observations: Any) -> Any:
        return self._observations.of_many(
            observations, self._margin(self.terms, self._totals, self._steps), self._steps
        )

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, Info]:
        if (idle := self._ended) is None or (idle.any() and self._mode is AutoresetMode.DISABLED):
            raise ResetNeeded("a copy has no episode under way: call reset() before step()")
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if not isinstance(rewards, np.ndarray):
            raise TypeError("EpisodeRisk reads NumPy arrays; put the wrapper that converts them outside it")
        self._ended, ended = None, np.logical_or(terminated, truncated) & ~idle  # None, should a check fail
        self._totals += (losses := -checks.vector("the rewards", np.where(idle, 0, rewards)))
        if self._search.outlook and not self.frozen:
            self._search.outlook.note(self._steps[~idle], losses[~idle], ~ended[~idle])
        self._steps += ~idle
        self._check(abs(self._totals).max(), int(self._steps.max(where=~(ended | idle), initial=0)))
        before = self._costs - self._search.time_cost(self._limit or self._steps)
        self._costs = self.terms.cost_so_far(self.risk, self._projected(self._totals, self._steps))
        if ended.any():
            self._costs[ended] = self.terms.final_cost(self.risk, self._totals)[ended]
            if not self.frozen:
                timed_out = np.logical_not(terminated) | info.get("final_info", info).get("timed_out", False)
                outcomes = self.terms.threshold, self.terms.scale, self._totals, timed_out
                self._search.record(zip(*(each[ended].tolist() for each in outcomes), strict=True))
            info = self._with_totals(info, ended)
        paid, at_once = np.where(idle, 0.0, before - self._costs), self._mode is AutoresetMode.SAME_STEP
        self._begin(ended if at_once else idle)
        self._ended = ended & (not at_once)
        return self._observed(observations), paid, ended, np.zeros_like(ended), info

    def _with_totals(self, info: Info, ended: Flags) -> Info:
        totals = {"total_loss": np.where(ended, self._totals, 0.0), "_total_loss": ended.copy()}
        if self._mode is not AutoresetMode.SAME_STEP:
            return info | totals
        final, margins = np.full(self.num_envs, None, object), self._margin(self.terms, self._totals, self._steps)
        for copy in np.flatnonzero(ended).tolist():
            final[copy] = self._observations.of_one(info["final_obs"][copy], margins[copy], self._steps[copy])
        return info | {"final_obs": final, "final_info": info.get("final_info", {}) | totals}
