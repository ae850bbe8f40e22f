from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from risk_envs.checks import Floats, Integers
from risk_envs.envs.vector.base import Pulls
from risk_envs.grouping import grouped
from risk_envs.measures import Measure

from ..memory import Memory
from ..reward_rule import RewardRule, refuse_constraint
from ..signals import Surrogate
from .base import VectorLossWrapper, VectorStep
from .cell_statistics import CellStatistics


class RiskReward(VectorLossWrapper, RewardRule):
    """As `wrappers.RiskReward`. Copies with the same arms pool what they learn; arms drawn anew are each copy's own.

    Args:
        envs: From `risk_envs.make_vec`, under any vector wrappers.
        risk: The measure; by default the environments'.
        signal: "estimate" or "surrogate"; by default the first, unless the arms are drawn anew.
        relative: Make the rewards free of units, for training.
        window: Remember only the last so many steps of all the copies, or half as many.

    Examples:
        >>> from risk_envs import RiskBanditEnv, make_vec
        >>> envs = RiskReward(make_vec(RiskBanditEnv([[10.0], [20.0], [50.0]]), 3), relative=True)
        >>> _ = envs.reset(seed=0)
        >>> envs.step([0, 1, 2])[1].tolist()
        [0.0, -0.25, -1.0]
    """

    reshapes_reward = True

    def __init__(
        self,
        envs: VectorEnv,
        risk: Measure | str | None = None,
        *,
        signal: str | None = None,
        relative: bool = False,
        window: int | None = None,
    ) -> None:
        super().__init__(envs, risk)
        refuse_constraint(self._bandits, risk)
        self._features = self._bandits.problem.features
        self._set_rule(signal, relative, window, self._bandits.scenario, self._bandits.goal.identifies)
        self._own_memories: dict[int, Memory] = {}
        self._thresholds: CellStatistics | None = None
        if not (self._arms_last or window) and isinstance(surrogate := self._new_signal(), Surrogate):
            cells = self._n_contexts * self._n_arms
            self._surrogate, self._thresholds = surrogate, CellStatistics(surrogate.threshold, self.num_envs, cells)

    def _begin_episodes(self, copies: Integers, seed: int | None) -> None:
        if self._bandits.scenario.changes and copies.size < self.num_envs:
            raise ValueError("the arms drift, so copies that pool their losses must stay in step; reset them all")
        self._after_reset(seed)
        if self._thresholds:
            self._thresholds.clear(copies)
        elif not (self._arms_last or self._bandits.goal.identifies):
            self._own_memories |= {copy: self._new_memory() for copy in copies.tolist()}

    def _reshaped(self, step: VectorStep) -> VectorStep:
        if self._bandits.goal.identifies:
            return step
        rewards = np.zeros(self.num_envs)  # as a step that only resets its copy is paid
        if pulls := self.last_pulls:
            rewards[pulls.copies] = self._pooled_rewards(pulls) if self._arms_last else self._own_rewards(pulls)
        return step[0], rewards, *step[2:]

    def _pooled_rewards(self, pulls: Pulls) -> Floats:
        if pulls.contexts is None:
            rewards = self._rewards_in(0, pulls.places, pulls.losses, pulls.features)
        else:
            (order, spans), rewards = grouped(pulls.contexts), np.empty(pulls.losses.size)
            places, losses = pulls.places[order], pulls.losses[order]
            each = [self._rewards_in(context, places[start:end], losses[start:end]) for context, start, end in spans]
            rewards[order] = np.concatenate(each)
        self._learnt.memory.step()
        return rewards

    def _rewards_in(self, context: int, places: Integers, losses: Floats, features: Floats | None = None) -> Floats:
        signals = self._learnt.memory.signals(context)
        costs = [signal.given(features).costs(places, losses) for signal in signals]
        return self._reward(costs[0], signals[0])

    def _own_rewards(self, pulls: Pulls) -> Floats:
        copies, _, places, losses, contexts, _, features = pulls
        contexts = np.zeros_like(copies) if contexts is None else contexts
        if self._thresholds:
            cells = contexts * self._n_arms + places
            costs = self._surrogate.cost_at(losses, self._thresholds.values(copies, cells))
            self._thresholds.add(copies, cells, losses)
            return self._reward(costs, self._surrogate)
        shown: Any = [None] * copies.size if features is None else features
        each = zip(copies.tolist(), contexts.tolist(), places.tolist(), losses.tolist(), shown, strict=True)
        return np.array([self._reward_of(self._own_memories[copy], *pull) for copy, *pull in each])
