"""Learners for the risk of an episode, and the two things that they must get right."""

from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, TypeVar

import gymnasium as gym
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from risk_envs import checks
from risk_envs.envs.layers import GymEnv, layers
from risk_envs.measures import Measure
from wrappers import EpisodeRisk

_Model = TypeVar("_Model", bound=BaseAlgorithm)

PPO_SETTINGS: Mapping[str, Any] = MappingProxyType(
    {"n_envs": 32, "n_steps": 250, "batch_size": 500, "learning_rate": 1e-3, "gae_lambda": 0.9, "ent_coef": 0.02}
)
"""For `episode_learner`: the settings with which the manual's figures were reached."""


def episode_learner(
    algorithm: type[_Model],
    env: str | Callable[[], GymEnv],
    risk: Measure | str,
    n_envs: int = 8,
    **settings: Any,
) -> tuple[_Model, EpisodeRisk]:
    """A model of discount 1, on copies of an environment under one `EpisodeRisk` search; and a copy to deploy it in.

    That copy is frozen and shares the search, so it always plays the best threshold so far. `save` it beside the model.
    The model's logs show the environment's own returns.

    Args:
        algorithm: Such as `PPO`.
        env: An id, or a function that makes the environment.
        risk: A measure that `EpisodeRisk` takes.
        n_envs: The number of copies that the model learns on.
        settings: The algorithm's arguments. The policy is a plain network, unless one is named.

    Examples:
        >>> from stable_baselines3 import PPO
        >>> model, deployed = episode_learner(PPO, "RiskEpisode/TwoStep-v0", "cvar:0.75", n_steps=32)
        >>> model.learn(256).gamma, deployed.frozen
        (1, True)
    """
    if not (isinstance(env, str) or callable(env)):
        raise TypeError(f"each copy is made anew, so give an id or a function, as in lambda: gym.make(...); not {env}")
    _refuse_discount(settings.setdefault("gamma", 1))
    make = partial(gym.make, env) if isinstance(env, str) else env
    (deployed := EpisodeRisk(make(), risk)).freeze()

    def sharing() -> GymEnv:
        (wrapped := EpisodeRisk(Monitor(make()), risk)).share(deployed)
        return wrapped

    envs = DummyVecEnv([sharing] * checks.integer("n_envs", n_envs, 1))
    settings.setdefault(
        "policy", "MultiInputPolicy" if isinstance(envs.observation_space, gym.spaces.Dict) else "MlpPolicy"
    )
    return algorithm(env=envs, **settings), deployed


def _refuse_discount(gamma: float) -> None:
    if gamma != 1:
        raise ValueError(f"EpisodeRisk's rewards add up to the risk only with no discount; give gamma=1, not {gamma}")


def checked_wrapper(model: BaseAlgorithm, envs: VecEnv) -> EpisodeRisk | None:
    """An `EpisodeRisk` of the model's environments, if they have any. Raises unless it can learn from them."""
    if not any(envs.env_is_wrapped(EpisodeRisk)):
        return None
    _refuse_discount(getattr(model, "gamma", 1))
    copies = getattr(envs.unwrapped, "envs", [])
    ours = [layer for each in copies for layer in layers(each) if isinstance(layer, EpisodeRisk)]
    if len(ours) < envs.num_envs or not all(each.shares_with(ours[0]) for each in ours):
        raise ValueError(
            "each copy's EpisodeRisk has thresholds and units of its own; make the model with episode_learner, "
            "or keep the copies in one process and call share(first) on each"
        )
    if any(each.frozen for each in ours):
        raise ValueError("EpisodeRisk is frozen, so its threshold would not follow the learner; call unfreeze() first")
    return ours[0]
