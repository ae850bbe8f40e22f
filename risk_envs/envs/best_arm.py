"""The bandit that is judged by its answer."""

from dataclasses import replace
from functools import partial
from typing import Any, SupportsIndex

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from ..answers import AnswerKey, Verdict, allowed_actions, named_arms
from ..checks import Flags, Floats
from ..goals import DEFAULT_CAP, FixedBudget, FixedConfidence, Identification
from ..measures import Measure
from ..problem import Answer
from ..scenarios import Bandit, Knowledge, Observation, as_scenario
from .base import BanditEnv, Step
from .layers import Info

LIMITS = ("horizon", "budget", "max_pulls")


class BestArmEnv(BanditEnv):
    """Pull arms, then name the least risky: within a `budget` of pulls, or with a probability of error of `delta`.

    - Action: `Discrete(2K)`, where k pulls arm k, and K + k names it. Under a constraint, 2K answers that no arm is
        feasible. `answer` takes an agent's recommendation instead.
    - Observation: the share of the pulls that is left.
    - Reward: 1 for a right answer, otherwise 0. At fixed confidence each pull costs 1 / max_pulls. The loss is in the
        info, with `pulled`, `pulls`, `answered`, `correct`, `risk_gap` and `undecided`.
    - End: terminated once m arms are named. Also, as undecided, by a pull beyond the budget or on reaching `max_pulls`.

    Args:
        arms: As in `RiskBanditEnv`.
        risk: The measure, or its text form; CVaR 0.95 unless given.
        budget: The most pulls, above the number of arms. Give this or `delta`.
        delta: The largest probability of a wrong answer, for fixed confidence.
        epsilon: The slack in a right answer: in the level under VaR, otherwise in the risk's own units.
        m: How many arms an answer names.
        constraint: A second measure. Only arms for which it is at most `limit` are feasible.
        limit: See `constraint`.
        max_pulls: The cap on the pulls at fixed confidence; ten million unless given.
        horizon: Another name for the budget, or at fixed confidence for `max_pulls`.
        shuffle: Permute the arms for each episode.
        render_mode: "ansi" or "rgb_array", which show the pulls of each arm so far.
        support: The lowest and the highest loss that agents are told, in place of the truth. It must hold for the arms.
        sigma: A sub-Gaussian parameter that they are told, likewise.
        outcomes: Every possible loss that they are told, likewise.

    Examples:
        >>> env = BestArmEnv([[3.0], [1.0]], "mean", budget=10)
        >>> _ = env.reset(seed=0)
        >>> env.answer(1)[-1]["correct"]
        True
    """

    goal: Identification

    def __init__(
        self,
        arms: Bandit,
        risk: Measure | str | None = None,
        budget: int | None = None,
        delta: float | None = None,
        epsilon: float = 0.0,
        *,
        m: int = 1,
        constraint: Measure | str | None = None,
        limit: float | None = None,
        max_pulls: int | None = None,
        horizon: int | None = None,
        shuffle: bool = False,
        render_mode: str | None = None,
        support: tuple[float, float] | None = None,
        sigma: float | None = None,
        outcomes: ArrayLike | None = None,
    ) -> None:
        limits = [each for each in (horizon, budget, max_pulls) if each is not None]
        if horizon is not None and limits[-1] != horizon:
            name = "max_pulls" if budget is None else "budget"
            raise ValueError(f"horizon={horizon} and {name}={limits[-1]} are two names for one limit; give one")
        if (delta is None and (max_pulls is not None or not limits)) or (delta is not None and budget is not None):
            raise ValueError("give either a budget, or a delta with an optional cap max_pulls")
        pulls = limits[0] if limits else DEFAULT_CAP
        kind = FixedBudget if delta is None else partial(FixedConfidence, delta=delta)
        goal = kind(pulls, epsilon=epsilon, m=m, constraint=constraint, limit=limit)
        scenario = as_scenario(arms, risk, Knowledge.declared(support, sigma, outcomes))
        super().__init__(scenario, goal, shuffle, render_mode)
        self._last_key = scenario.instance and AnswerKey(scenario.instance, self.problem)
        self._steps, self._named = 0, list[int]()
        self._n_actions = 2 * self.problem.n_arms + (constraint is not None)
        self.action_space = gym.spaces.Discrete(self._n_actions)
        self.observation_space = gym.spaces.Box(0.0, 1.0, (1,), np.float32)

    def limit_pulls(self, pulls: int) -> None:
        """Set the budget, or at fixed confidence the cap, for the episodes to come."""
        goal = replace(self.goal, max_pulls=pulls)
        self.problem, self.goal = goal.posed(self.scenario.problem), goal

    def _key(self) -> AnswerKey:
        instance = self._known_instance()
        if not (self._last_key and self._last_key.instance is instance):
            self._last_key = AnswerKey(instance, self.problem)
        return self._last_key

    @property
    def feasible(self) -> Flags:
        """Which arms truly meet the constraint, if there is one."""
        return self._key().feasible[self.arm_order]

    @property
    def gaps(self) -> Floats:
        """Each true risk less the lowest feasible one, and at least 0."""
        return self._key().gaps[self.arm_order]

    @property
    def is_stock(self) -> bool:
        return self._keeps_methods_of(BestArmEnv)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        self._begin(seed, options)
        self._key()  # which refuses an episode that has no right answer
        self._named = []
        return self._observation(), {}

    def step(self, action: SupportsIndex) -> Step:
        action, n_arms = self._checked(action, self._n_actions), self.problem.n_arms
        self.last_pull = None
        if action == 2 * n_arms:
            return self.answer(None)
        if action >= n_arms:
            self._named.append(action - n_arms)
            return self._report() if len(self._named) < self.problem.m else self.answer(self._recommendation())
        if self._steps == self.goal.max_pulls:
            return self._report(undecided=True)
        loss, _ = self._pull(action)
        return self._report(loss=loss, pulled=True, undecided=self._steps >= self.goal.ends_at)

    def answer(self, recommendation: Answer) -> Step:
        """End the episode with an agent's `recommend()`: an arm, a list of m arms, or None for "none is feasible"."""
        self._checked(0, 1)
        correct, gap = self.judge(recommendation)
        self.last_pull = None
        return self._report(answered=True, correct=correct, risk_gap=gap)

    def action_masks(self) -> Flags:
        """Which actions can still lead to a right answer: not a pull that ends the episode, nor naming an arm twice."""
        can_pull = np.array([self._steps + 1 < self.goal.ends_at])
        return allowed_actions(self.problem, can_pull, np.array([self._named], np.int64))[0]

    def answering_actions(self, recommendation: Answer) -> list[int]:
        """The actions that give this answer through `step`."""
        n_arms = self.problem.n_arms
        return [n_arms + arm for arm in named_arms(recommendation, self.problem)] or [2 * n_arms]

    def judge(self, recommendation: Answer) -> Verdict:
        """The verdict on an answer, which this does not give."""
        return self._key().judge([self.arm_order[arm] for arm in named_arms(recommendation, self.problem)])

    def _recommendation(self) -> Answer:
        return self._named if self.problem.m > 1 else self._named[0]

    def _observation(self) -> Observation:
        return np.array([self.goal.share_left(self._steps)], np.float32)

    def _report(self, **facts: float) -> Step:
        info = {"loss": 0.0, "pulled": False, "pulls": self._steps, "answered": False, "correct": False}
        info |= {"risk_gap": 0.0, "undecided": False} | facts
        self._running = not (info["answered"] or info["undecided"])
        reward = self.goal.reward(float(info["pulled"]), float(info["correct"]))
        return self._observation(), reward, not self._running, False, info


def of_id(registered_limit: int | None, **options: Any) -> BestArmEnv:
    """The environment of an id. A limit on the pulls replaces the id's own, under whichever name either is given."""
    replaced = any(options.get(name) not in (None, registered_limit) for name in LIMITS)
    dropped = [name for name in LIMITS if replaced and options.get(name) == registered_limit]
    return BestArmEnv(**{name: value for name, value in options.items() if name not in dropped})


of_id.metadata = BanditEnv.metadata  # type: ignore[attr-defined]  # gym.make reads the render modes here
