"""A wrapped environment, layer by layer."""

from collections.abc import Iterator
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium.vector.utils import concatenate, create_empty_array

from ..subclasses import keeps

GymEnv = gym.Env[Any, Any]
"""Anybody's environment, whatever its spaces."""

Info = dict[str, Any]
"""Gymnasium's info."""

GymStep = tuple[object, SupportsFloat, bool, bool, Info]

_CHECKS = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


def layers(env: GymEnv) -> Iterator[GymEnv]:
    """The environment itself, then each one further in."""
    yield env
    while isinstance(env, gym.Wrapper):
        yield (env := env.env)


def without_checks(env: GymEnv) -> GymEnv:
    """What lies inside the wrappers that `gym.make` adds unasked, which only watch."""
    return next(
        layer for layer in layers(env) if not (type(layer) in _CHECKS and keeps(layer, type(layer), ["step", "reset"]))
    )


def time_limit(env: GymEnv, horizon: int | None) -> int | None:
    """The `horizon`, or that of a `TimeLimit` among the layers if it is shorter."""
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit)]
    return min(filter(None, [horizon, *limits]), default=None)


def stacked(space: gym.Space[Any], observations: list[Any]) -> Any:
    """Observations of one space, as a vector environment would give them."""
    empty: Any = create_empty_array(space, len(observations))
    return concatenate(space, observations, empty)
