"""From what a user names to the environment that is run."""

import importlib
from typing import Any

import gymnasium as gym

from risk_envs import names
from risk_envs.envs.base import BanditEnv


def registered_ids() -> list[str]:
    """The ids whose environments are ours."""
    return [name for name, spec in gym.registry.items() if str(spec.entry_point).startswith("risk_envs")]


def resolve(env: Any, **options: Any) -> BanditEnv:
    """The bare environment of an id or an instance. Wrappers are left behind: agents learn from raw losses."""
    given = {key: value for key, value in options.items() if value is not None}
    if isinstance(env, str):
        module, _, name = env.rpartition(":")
        if module:
            importlib.import_module(module)
        if name not in gym.registry:
            raise names.unknown("environment", name, registered_ids())
        env = gym.make(name, **given)
    elif given:
        raise ValueError(f"{' and '.join(given)} can be set only with an id; this environment is already made")
    if not isinstance(getattr(env, "unwrapped", None), BanditEnv):
        raise TypeError(f"{env} is not a risk-envs environment, so its true risks are unknown")
    return env.unwrapped
