"""Anybody's Gymnasium bandit. Its loss is minus its reward, and nothing is known of its truth."""

import gymnasium as gym
from numpy.typing import ArrayLike

from risk_envs import Problem, checks
from risk_envs.envs.layers import GymEnv, Info, layers, time_limit
from risk_envs.goals import RealisedRisk
from risk_envs.measures import Measure
from risk_envs.scenarios import Knowledge
from wrappers.stack import loss_behind, reshaper_in

from .adapter import TRIAL_PULLS, EnvAdapter, Maker, Playing, Unrunnable

_LONGEST_UNSTATED = 100_000


class ThirdPartyAdapter(EnvAdapter):
    """A run is one episode; or with a `horizon`, so many pulls, across as many episodes as that takes."""

    def __init__(
        self,
        env: GymEnv,
        make: Maker | None = None,
        risk: Measure | str | None = None,
        horizon: int | None = None,
        support: tuple[float, float] | None = None,
        sigma: float | None = None,
        outcomes: ArrayLike | None = None,
    ) -> None:
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise Unrunnable(
                f"{env} has the actions {env.action_space}, and a bandit's arms must be Discrete; "
                "choose a few of them with gymnasium.wrappers.TransformAction"
            )
        if risk is None:
            raise Unrunnable(
                f"{env} is not a risk-envs environment, so it has no measure; give one, as risk='cvar:0.95'"
            )
        beneath = layers(reshaper_in(env) or env)
        if any(isinstance(layer, gym.wrappers.NormalizeReward) for layer in beneath):
            raise Unrunnable(f"NormalizeReward rescales the losses of {env} as they come; compare without it")
        super().__init__(env, make)
        told = Knowledge.declared(support, sigma, outcomes)
        self.problem, self._spans_episodes = told.problem(int(env.action_space.n), risk), horizon is not None
        self.description = str(told)
        self.goal = RealisedRisk(self._episode_length() if horizon is None else horizon)
        self.problem = self.goal.posed(self.problem)
        self._refuse_private_generators()
        self._refuse_hidden_generators()

    def _start(self, env: GymEnv, seed: int, pulls: int = 0) -> Playing:
        return _ThirdPartyRun(env, seed, self.problem, self._spans_episodes)

    def _episode_length(self) -> int:
        limit = time_limit(self._env, None)
        steps = len(self._start(self._own_copy(), 0).in_turn(2 if limit else _LONGEST_UNSTATED + 1))
        if steps == 1 or steps > _LONGEST_UNSTATED:
            lasts = "a single step" if steps == 1 else f"more than {_LONGEST_UNSTATED:,} steps"
            raise Unrunnable(f"an episode of {self._env} lasts {lasts}; give the pulls of a run, as horizon=1000")
        return limit or steps

    def _refuse_hidden_generators(self) -> None:
        """Any other shows by its effect: copies agree whatever the seed, while one seed does not repeat."""
        one, other = (
            [self._start(env, seed).in_turn(min(self.horizon, TRIAL_PULLS)) for _ in range(2)]
            for seed, env in enumerate([self._own_copy(), self._own_copy()])
        )
        if one == other and one[0] != one[1]:
            raise self._unseeded()


class _ThirdPartyRun(Playing):
    def __init__(self, env: GymEnv, seed: int, problem: Problem, spans_episodes: bool) -> None:
        super().__init__(env, seed)
        self.problem, self.goal, self._spans_episodes = problem, RealisedRisk(problem.horizon or 1), spans_episodes
        self._first_action = int(getattr(env.action_space, "start", 0))

    def pull(self, arm: int) -> tuple[float, Info]:
        reward, info = self._step(self._first_action + arm)
        try:
            loss = checks.loss(loss_behind(reward, self._reshaper), self.problem.support)
        except (ValueError, TypeError) as error:
            raise Unrunnable(f"in {self._env}, {error}") from None
        if self.ended and self._spans_episodes:
            self._reset(None)
        return loss, info

    def check_end(self) -> None:
        if not (self.ended or self._spans_episodes):
            raise Unrunnable(f"the episodes of {self._env} differ in length; give the pulls of a run, as horizon=1000")
