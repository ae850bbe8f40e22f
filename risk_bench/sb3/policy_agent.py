from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from stable_baselines3.common.base_class import BaseAlgorithm

from agents import Agent, Unsuited
from risk_envs import Problem, checks
from wrappers.episode_statistics import EpisodeStatistics, RiskSpread

from ..run.playback import Normalizer, Playback, are_ours


class PolicyAgent(Agent):
    """A trained model as an agent; `partial(PolicyAgent, model=model)` is a factory for `compare`.

    It learns nothing further. It is shown the environment's observation; or, if it was trained under `ArmStatistics`
    and the environment is not, the same statistics of this run. A recurrent policy keeps its state through the run.

    Args:
        problem: The problem of the environment that it plays.
        seed: Makes its draws repeatable.
        model: Trained on these arms.
        deterministic: If not, actions are drawn from the policy with the agent's own seed. DQN has only its best.
        normalizer: The `VecNormalize` that the model was trained under, if the model no longer holds it; or False.

    Examples:
        >>> from stable_baselines3 import PPO
        >>> from risk_bench.sb3 import make_vec_env
        >>> model = PPO("MlpPolicy", make_vec_env("RiskBandit/Commute-v0"))
        >>> PolicyAgent(Problem(2, "cvar:0.95"), model=model).act() in (0, 1)
        True
    """

    sees_contexts, explores = True, False

    def __init__(
        self,
        problem: Problem,
        seed: int | None = None,
        *,
        model: BaseAlgorithm,
        deterministic: bool = False,
        normalizer: Normalizer = None,
    ) -> None:
        super().__init__(problem, seed)
        if getattr(model.action_space, "n", 0) != problem.n_arms:
            raise Unsuited(f"the model's actions, {model.action_space}, are not the pulls of {problem.n_arms} arms")
        self._model, self._shape, self._playback = model, model.observation_space.shape, Playback(model, normalizer)
        self._draws = not checks.flag("deterministic", deterministic)
        # The last observations of its training show whether a wrapper transformed them.
        self._trained_on = None if self._playback.normalises or normalizer is False else model._last_obs
        self._statistics = EpisodeStatistics(problem.n_arms, problem.risk, problem.horizon, RiskSpread(problem.risk))
        self._observation: object = None
        self._context = 0

    def act(self, observation: object = None, allowed: ArrayLike | None = None) -> int:
        with self._exclusive:
            self._observation = observation
            return super().act(observation, allowed)

    def update(
        self,
        arm: int | str,
        *positional: object,
        loss: float | None = None,
        reward: float | None = None,
        observation: object = None,
    ) -> None:
        with self._exclusive:
            if self.problem.contexts and self._is_context(observation):
                self._context = self.problem.contexts.position(observation)
            features = observation if self.problem.features else None
            super().update(arm, *positional, loss=loss, reward=reward, observation=features)
            arms, losses = self.history
            self._statistics.add(arms.item(-1), losses.item(-1), self._context)

    def _is_context(self, observation: object) -> bool:
        return bool(self.problem.contexts) and observation is not None and np.ndim(cast(ArrayLike, observation)) == 0

    def choose(self) -> int:
        observation, allowed = self._shown(self._observation), self._own_learner.at(0).stats.arms["masked"] == 0
        if self.problem.contexts and self._is_context(self._observation):
            allowed &= self.problem.contexts.masks(self.problem.n_arms)[self._context]
        return int(self._playback.act(observation, allowed, self.rng if self._draws else None))

    def _shown(self, given: Any) -> Any:
        constant, first_step = np.ones(1, np.float32), not self._statistics.steps
        bare, n_arms, beside = given is None or np.array_equal(given, constant), self.problem.n_arms, np.empty(0, bool)
        if (contexts := self.problem.contexts) and self._is_context(given):
            given = self._context = contexts.position(given)
            beside = np.arange(len(contexts)) == given
        elif self.problem.features and np.shape(given) != self._shape:
            given = beside = self.features
        if not bare and (self._shape is None or np.shape(given) == self._shape):
            observation = given
        elif self._shape == constant.shape:
            observation = constant
        elif (bare or beside.size) and self._shape == (3 * n_arms + 1 + beside.size,):
            observation = self._statistics.observation(self._context, beside)
        else:
            raise Unsuited(f"the model observes {self._model.observation_space}, which this environment does not give")
        checkable = first_step and self._trained_on is not None
        if checkable and are_ours(observation, self._model) and not are_ours(self._trained_on, self._model):
            raise Unsuited(
                "the model was trained on transformed observations; "
                "compare on the environment with the wrappers that it was trained under"
            )
        return observation
