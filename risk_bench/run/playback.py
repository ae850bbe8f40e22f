"""Playing a trained model, for `evaluate` and `PolicyAgent` alike."""

import inspect
import threading
import warnings
from typing import Any, Literal

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector.utils import batch_space, iterate
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from agents import Unsuited
from risk_envs.checks import Flags
from wrappers.episode_statistics import could_observe

Normalizer = VecNormalize | Literal[False] | None
_IN_USE = threading.Lock()  # a policy keeps its last logits on one shared object


class Playback:
    """One episode of a model: it normalises as the training did, heeds masks, and keeps a recurrent policy's state.

    Neither the model nor the normaliser is changed.
    """

    def __init__(self, model: BaseAlgorithm, normalizer: Normalizer = None) -> None:
        self._model: Any = model
        self._state: Any = None
        self._normalizer = model.get_vec_normalize_env() if normalizer is None else normalizer
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters
        if self._normalizer is None and _was_normalised(model):
            raise Unsuited(
                "the model was trained under VecNormalize, which it no longer holds; give that as normalizer=, "
                "or normalizer=False if the observations need none"
            )
        if not isinstance(self._normalizer, VecNormalize | None) and self._normalizer is not False:
            raise TypeError(f"normalizer must be a VecNormalize, as VecNormalize.load gives, not {normalizer!r}")

    @property
    def normalises(self) -> bool:
        return bool(self._normalizer and self._normalizer.norm_obs)

    def act(self, observation: Any, allowed: Flags | None = None, rng: np.random.Generator | None = None) -> Any:
        """The best allowed action; or with an `rng`, a draw from the policy, if it has a distribution."""
        model, state = self._model, self._state
        observation = self._normalizer.normalize_obs(observation) if self._normalizer else observation
        masks = {"action_masks": allowed} if self._takes_masks and allowed is not None else {}
        noisy, was_training = rng is not None and hasattr(model.policy, "get_distribution"), model.policy.training
        with _IN_USE, torch.no_grad():
            try:
                action, self._state = model.predict(observation, state, deterministic=True, **masks)
                if noisy or not (allowed is None or masks or allowed[action]):
                    scores = np.where(True if allowed is None else allowed, self._scores(observation, state), -np.inf)
                    action = np.argmax(scores + (rng.gumbel(size=scores.size) if rng and noisy else 0))
            finally:
                model.policy.set_training_mode(was_training)
        return action.item() if np.ndim(action) == 0 and hasattr(action, "item") else action

    def _scores(self, observation: Any, state: Any) -> np.ndarray:
        """The logits of the discrete actions; for a policy that has none, their values."""
        policy = self._model.policy
        seen = policy.obs_to_tensor(observation)[0]
        if shape := getattr(policy, "lstm_hidden_state_shape", None):
            memory = [
                torch.as_tensor(each, dtype=torch.float32).to(policy.device) for each in state or [np.zeros(shape)] * 2
            ]
            choice, _ = policy.get_distribution(seen, memory, torch.zeros(1, device=policy.device))
        elif hasattr(policy, "get_distribution"):
            choice = policy.get_distribution(seen)
        else:
            return policy.q_net(seen)[0].cpu().numpy() if hasattr(policy, "q_net") else np.zeros(1)
        return choice.distribution.logits[0].cpu().numpy()


def _was_normalised(model: BaseAlgorithm) -> bool:
    """A model keeps its last observations, in its file too; under `VecNormalize`, the original ones as well."""
    original, last, space = model._last_original_obs, model._last_obs, model.observation_space
    if original is None or isinstance(space, gym.spaces.Discrete) or are_ours(last, model):
        return False
    if not isinstance(model, OffPolicyAlgorithm):
        return True
    # Such a model keeps them in any case, so only observations that no environment gave can show it.
    return last is not None and _fits(original, model) and not _fits(last, model)


def _fits(observations: Any, model: BaseAlgorithm) -> bool:
    space = model.observation_space
    with warnings.catch_warnings(action="ignore"):  # about casting
        return all(map(space.contains, iterate(batch_space(space, model.n_envs), observations)))


def are_ours(observations: object, model: BaseAlgorithm) -> bool:
    """Whether each row could be our bandits' constant observation, or that of `ArmStatistics`, untransformed."""
    if not isinstance(observations, np.ndarray) or observations.ndim == 0:
        return False
    if observations.shape[-1] == 1:
        return bool((observations == 1).all())
    return isinstance(model.action_space, gym.spaces.Discrete) and could_observe(
        observations, int(model.action_space.n)
    )
