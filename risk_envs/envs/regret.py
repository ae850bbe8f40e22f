"""The bandit that is judged by its regret."""

import copy
from typing import SupportsIndex

import gymnasium as gym
from numpy.typing import ArrayLike

from .. import constraints
from ..checks import Flags, Floats, Integers
from ..goals import DEFAULT_HORIZON, ConstrainedRegret, Regret
from ..measures import Measure
from ..scenarios import Bandit, Knowledge, Observation, as_scenario
from ..subclasses import yielding
from .base import BanditEnv, Step
from .layers import Info


class RiskBanditEnv(BanditEnv):
    """Pull one arm a step, and suffer its random loss.

    - Action: `Discrete(K)`, the arm to pull.
    - Observation: the constant `[1.0]`, unless a scenario has its own.
    - Reward: minus the loss. The info holds `loss`, `risk_regret` (the arm's true risk less the lowest),
        `cumulative_risk_regret` and `is_optimal`. Under a constraint it also holds `violation` (by how much the arm's
        true value of that measure exceeds the limit) and `cumulative_violation`.
    - End: truncated after `horizon` pulls.

    Args:
        arms: A list, a dict from names to arms, a function of a NumPy generator that draws them anew at every reset, or
            a `Scenario`.
        risk: The measure, or its text form; CVaR 0.95 unless given.
        horizon: The pulls of an episode.
        shuffle: Permute the arms for each episode.
        render_mode: "ansi" or "rgb_array", which show the pulls of each arm so far.
        constraint: A second measure. Regret is then against the best arm for which that is at most `limit`.
        limit: See `constraint`.
        support: The lowest and the highest loss that agents are told, in place of the truth. It must hold for the arms.
        sigma: A sub-Gaussian parameter that they are told, likewise.
        outcomes: Every possible loss that they are told, likewise.

    Examples:
        >>> from risk_envs.arms import Uniform
        >>> env = RiskBanditEnv([Uniform(0, 1), Uniform(0, 2)], "cvar:0.95", horizon=3)
        >>> _ = env.reset(seed=0)
        >>> [round(env.step(arm)[-1]["cumulative_risk_regret"], 9) for arm in (0, 1, 1)]
        [0.0, 0.975, 1.95]
    """

    goal: Regret

    def __init__(
        self,
        arms: Bandit,
        risk: Measure | str | None = None,
        horizon: int = DEFAULT_HORIZON,
        shuffle: bool = False,
        render_mode: str | None = None,
        *,
        constraint: Measure | str | None = None,
        limit: float | None = None,
        support: tuple[float, float] | None = None,
        sigma: float | None = None,
        outcomes: ArrayLike | None = None,
    ) -> None:
        goal = (
            Regret(horizon) if constraint is None and limit is None else ConstrainedRegret(horizon, constraint, limit)
        )
        scenario = as_scenario(arms, risk, Knowledge.declared(support, sigma, outcomes))
        super().__init__(scenario, goal, shuffle, render_mode)
        self._is_constrained, truth = constraint is not None, scenario.regimes or scenario.instance
        self._costed = (truth, constraints.costs(truth, self.problem)) if self._is_constrained and truth else None
        self.action_space = gym.spaces.Discrete(self.problem.n_arms)
        self.observation_space = copy.deepcopy(self.scenario.observation_space)  # a space has a random state

    @property
    def is_stock(self) -> bool:
        return self._keeps_methods_of(RiskBanditEnv)

    @property
    def gaps(self) -> Floats:
        """The regret of a pull of each arm."""
        return self._cost_table()[0][..., self.arm_order] if self._is_constrained else super().gaps

    @yielding
    def violations(self) -> Floats:
        """By how much each arm's true value of the constraint's measure exceeds the limit; else 0."""
        return self._cost_table()[1][..., self.arm_order] if self._is_constrained else 0 * super().gaps

    @yielding
    def feasible(self) -> Flags:
        """Which arms truly meet the constraint, if there is one."""
        return self.violations == 0

    def _cost_table(self) -> Floats:
        truth = self.scenario.regimes or self._known_instance()
        if not (self._costed and self._costed[0] is truth):
            self._costed = truth, constraints.costs(truth, self.problem)
        return self._costed[1]

    def costs_of(self, arms: Integers) -> Floats:
        if not self._is_constrained:
            return super().costs_of(arms)
        regimes, places = self._episode.regimes_of(arms.size), self._places_of(arms)
        slots = places if regimes is None else regimes * self.problem.n_arms + places
        return self._cost_table().reshape(3, -1).take(slots, axis=1)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        self._begin(seed, options)
        self._regret = self._summed_violation = 0.0
        if self._is_constrained:
            self._cost_table()  # which refuses an episode whose arms are not known
        return self._episode.observation(), {}

    def step(self, action: SupportsIndex) -> Step:
        arm = self._checked(action, self.problem.n_arms)
        if self._is_constrained:
            loss, info = self._constrained_pull(arm)
        else:
            loss, gap = self._pull(arm)
            self._regret += gap
            info = Regret.account(loss, gap, self._regret)
        self._running = not (over := self._steps >= self.goal.ends_at)
        return self._episode.observation(), -loss, False, over, info

    def _constrained_pull(self, arm: int) -> tuple[float, Info]:
        table = self._cost_table()[:, self._episode.regime] if self.scenario.regimes else self._cost_table()
        (loss, _), costs = self._pull(arm), table[:, self.arm_order[arm]].tolist()
        self._regret, self._summed_violation = self._regret + costs[0], self._summed_violation + costs[1]
        return loss, ConstrainedRegret.constrained_account(loss, costs, self._regret, self._summed_violation)
