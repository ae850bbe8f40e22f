from typing import cast

import numpy as np
from gymnasium.vector import AutoresetMode

from ... import constraints
from ...checks import Integers
from ...goals import ConstrainedRegret, Regret
from ..base import BanditEnv, no_one_risk
from .base import Pulls, VectorBanditEnv
from .copies import Steps


class VectorRiskBanditEnv(VectorBanditEnv):
    """Many copies of a `RiskBanditEnv`."""

    def _begin(self, copies: Integers) -> None:
        super()._begin(copies)
        if copies.size == self.num_envs:
            self._regrets = np.zeros(self.num_envs)
        self._regrets[copies] = 0

    def _play(self, copies: Integers, actions: Integers) -> Steps:
        (losses, gaps), these = self._pull(copies, actions), self._whole_or(copies)
        self._regrets[these] = regrets = self._regrets[these] + gaps
        over = self._steps[these] >= self.goal.ends_at
        return Steps(-losses, np.zeros(copies.size, bool), over, Regret.account(losses, gaps, regrets))

    def _observations(self) -> np.ndarray:
        return self._batch.observations()


class VectorConstrainedEnv(VectorRiskBanditEnv):
    """Many copies of a `RiskBanditEnv` with a constraint. The costs have a row for each regime, or for each copy."""

    def __init__(self, bandit: BanditEnv, num_envs: int, autoreset_mode: AutoresetMode | str) -> None:
        super().__init__(bandit, num_envs, autoreset_mode)
        truth, n_arms = self.scenario.regimes or self.scenario.instance, self.problem.n_arms
        self._violations = np.zeros(self.num_envs)
        self._costs = constraints.costs(truth, self.problem) if truth else np.zeros((3, self.num_envs, n_arms))

    def _begin(self, copies: Integers) -> None:
        super()._begin(copies)
        self._violations[copies] = 0
        for copy in () if self.scenario.lasts else copies.tolist():
            if (instance := self._batch.instance(copy)) is None:
                raise no_one_risk(self.scenario)
            self._costs[:, copy] = constraints.costs(instance, self.problem)

    def _play(self, copies: Integers, actions: Integers) -> Steps:
        rows = self._batch.regimes(copies) if self.scenario.regimes else 0 if self.scenario.instance else copies
        (losses, _), these = self._pull(copies, actions), self._whole_or(copies)
        slots = rows * self.problem.n_arms + cast(Pulls, self.last_pulls).places
        costs = [*self._costs.reshape(3, -1).take(slots, axis=1)]
        self._regrets[these] = regrets = self._regrets[these] + costs[0]
        self._violations[these] = violations = self._violations[these] + costs[1]
        info = ConstrainedRegret.constrained_account(losses, costs, regrets, violations)
        return Steps(-losses, np.zeros(copies.size, bool), self._steps[these] >= self.goal.ends_at, info)
