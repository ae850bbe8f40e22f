import threading
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from agents import Agent, Unsuited
from risk_envs import Problem, checks
from wrappers.episode_statistics import EpisodeStatistics, RiskSpread, could_observe

_POLICY_IN_USE = threading.Lock()  # a policy keeps its last logits on one shared object


class PolicyAgent(Agent):
    """A trained model as an agent; `partial(PolicyAgent, model=model)` is a factory for `compare`.

    It learns nothing further. It is shown the environment's observation; or, if it was trained under `ArmStatistics`
    and the environment is not, the same statistics of this run. A recurrent policy keeps its state through the run.

    Args:
        problem: That of the environment that it plays.
        seed: Makes its draws repeatable.
        model: Trained on these arms.
        deterministic: If not, actions are drawn from the policy with the agent's own seed. DQN has only its best.
        normalizer: The `VecNormalize` that the model was trained under, if the model no longer holds it.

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
        normalizer: VecNormalize | None = None,
    ) -> None:
        super().__init__(problem, seed)
        if getattr(model.action_space, "n", 0) != problem.n_arms:
            raise Unsuited(f"the model's actions, {model.action_space}, are not the pulls of {problem.n_arms} arms")
        self._policy, self._shape = model.policy, model.observation_space.shape
        self._draws = not checks.flag("deterministic", deterministic) and hasattr(model.policy, "get_distribution")
        self._normalizer = normalizer or model.get_vec_normalize_env()
        # The last observations of its training show whether those were transformed, also in a model that was loaded.
        self._trained_on = None if self._normalizer and self._normalizer.norm_obs else model._last_obs
        self._statistics = EpisodeStatistics(problem.n_arms, problem.risk, problem.horizon, RiskSpread(problem.risk))
        self._observation: object = None
        self._context = 0
        self._memory: Any = None  # of a recurrent policy, which each run begins without

    def act(self, observation: object = None, allowed: ArrayLike | None = None) -> int:
        with self._exclusive:
            self._observation = observation
            return super().act(observation, allowed)

    def update(
        self,
        arm: int,
        *positional: object,
        loss: float | None = None,
        reward: float | None = None,
        observation: object = None,
    ) -> None:
        with self._exclusive:
            if self.problem.contexts and self._is_context(observation):
                self._context = self.problem.contexts.position(observation)
            super().update(arm, *positional, loss=loss, reward=reward)

    def _is_context(self, observation: object) -> bool:
        return bool(self.problem.contexts) and observation is not None and np.ndim(cast(ArrayLike, observation)) == 0

    def choose(self) -> int:
        observation = self._shown(self._observation)
        if self._normalizer:
            observation = self._normalizer.normalize_obs(observation)
        allowed = self._whole().arms["barred"] == 0
        if self.problem.contexts and self._is_context(self._observation):
            allowed &= self.problem.contexts.masks(self.problem.n_arms)[self._context]
        with _POLICY_IN_USE, torch.no_grad():
            logits = np.where(allowed, self._logits(observation), -np.inf)
        return int(np.argmax(logits + (self.rng.gumbel(size=self.problem.n_arms) if self._draws else 0)))

    def _logits(self, observation: Any) -> np.ndarray:
        """For a policy that has none, its values of the actions."""
        policy = self._policy
        policy.set_training_mode(False)
        seen = policy.obs_to_tensor(observation)[0]
        if shape := getattr(policy, "lstm_hidden_state_shape", None):
            memory = self._memory or (torch.zeros(shape, device=policy.device),) * 2
            choice, self._memory = policy.get_distribution(seen, memory, torch.zeros(1, device=policy.device))
        elif hasattr(policy, "get_distribution"):
            choice = policy.get_distribution(seen)
        elif hasattr(policy, "q_net"):
            return policy.q_net(seen)[0].cpu().numpy()
        else:
            return 1.0 * (np.arange(self.problem.n_arms) == policy.predict(observation, deterministic=True)[0])
        return choice.distribution.logits[0].cpu().numpy()

    def _shown(self, given: Any) -> Any:
        constant, first_step = np.ones(1, np.float32), not self._statistics.steps
        bare, n_arms, one_hot = given is None or np.array_equal(given, constant), self.problem.n_arms, np.empty(0, bool)
        if (contexts := self.problem.contexts) and self._is_context(given):
            given = self._context = contexts.position(given)
            one_hot = np.arange(len(contexts)) == given
        if not bare and (self._shape is None or np.shape(given) == self._shape):
            observation = given
        elif self._shape == constant.shape:
            observation = constant
        elif (bare or one_hot.size) and self._shape == (3 * n_arms + 1 + one_hot.size,):
            observation = self._statistics.observation(self._context, one_hot)
        else:
            raise Unsuited(f"the model observes {self._policy.observation_space}, which this environment does not give")
        checkable = first_step and self._trained_on is not None
        if checkable and _is_ours(observation, n_arms) and not _is_ours(self._trained_on, n_arms):
            raise Unsuited(
                "the model was trained on transformed observations; give its VecNormalize as normalizer=, "
                "or compare on the environment with the wrappers that it was trained under"
            )
        return observation

    def _learn(self, arm: int, loss: float) -> None:
        super()._learn(arm, loss)
        self._statistics.add(arm, loss, self._context)


def _is_ours(observations: object, n_arms: int) -> bool:
    """Whether each row could be the constant observation, or that of `ArmStatistics`."""
    if not isinstance(observations, np.ndarray) or observations.ndim == 0:
        return False
    return bool((observations == 1).all()) if observations.shape[-1] == 1 else could_observe(observations, n_arms)
