"""From what a user names to the environment that is run."""

import importlib
import inspect
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, cast

import gymnasium as gym
import pandas as pd
from gymnasium.envs.registration import load_env_creator

from risk_envs import names
from risk_envs.arms import ArmsLike
from risk_envs.catalogue import IDS
from risk_envs.envs.base import BanditEnv
from risk_envs.envs.kinds import environment_class
from risk_envs.envs.layers import GymEnv
from risk_envs.scenarios import Cells
from risk_envs.scenarios.contextual import ArmsByContext

from ..data import is_frame, is_path
from ..data.arms import DEFAULTS, read
from ..data.options import Options
from .adapter import EnvAdapter, Maker
from .feedback import Feedback
from .native import native
from .third_party import ThirdPartyAdapter

EnvArgument: TypeAlias = str | GymEnv | Maker | PathLike[str] | pd.DataFrame
"""An id, an environment, a function that makes one, or a table of losses as a path or a frame."""

_OF_A_THIRD_PARTY_RUN = set(inspect.signature(ThirdPartyAdapter).parameters) - {"make"}
_NONE_MEANS_SOMETHING = ("instance_seed",)


def is_table(env: object) -> bool:
    """Whether `env` stands for a table of losses."""
    if isinstance(env, str) and env.rpartition(":")[2] in gym.registry:
        return False
    return is_path(env) or is_frame(env)


def resolve(env: EnvArgument, **options: object) -> EnvAdapter:
    """The environment of an id or a table; one that is made already stays as it is."""
    given: dict[str, Any] = {
        key: value for key, value in options.items() if value is not None or key in _NONE_MEANS_SOMETHING
    }
    reading, feedback = {key: given.pop(key) for key in DEFAULTS.keys() & given.keys()}, _popped_feedback(given)
    resolved = _resolved(env, given, reading).serve(feedback)
    spec = env.unwrapped.spec if isinstance(env, gym.Env) else None
    resolved.options = (spec.kwargs if spec and spec.id in IDS else {}) | given | reading
    return resolved


def _resolved(env: EnvArgument, given: dict[str, Any], reading: dict[str, Any]) -> EnvAdapter:
    if is_table(env):
        arms, table = read(env, Options(**DEFAULTS | reading))
        made = named("table" if is_frame(env) else Path(cast(str, env)).name, arms, given, arms.reading)
        made.table = table
        return made
    if reading:
        raise ValueError(f"{min(reading)} is an option for a table of losses, which {env} is not")
    if isinstance(env, str):
        return _of_id(env, given)
    make = env if callable(env) and not isinstance(env, gym.Env) else None
    if not isinstance(env := make() if make else env, gym.Env):
        raise TypeError(
            "expected an id, a single Gymnasium environment, a function that makes one, or a table of losses, "
            f"not {reprlib.repr(env)}"
        )
    if fixed := given.keys() - (set() if _is_native(env) else _OF_A_THIRD_PARTY_RUN):
        raise ValueError(
            f"{' and '.join(sorted(fixed))} can be set only with an id or a table; this environment is already made"
        )
    return native(env, make) if _is_native(env) else ThirdPartyAdapter(env, make, **given)


def named(
    name: str, arms: ArmsLike | ArmsByContext | Cells, options: Mapping[str, object], reading: Mapping[str, str] = {}
) -> EnvAdapter:
    """An environment that has no id, but a name for its results."""
    feedback = _popped_feedback(options := dict(options))
    env = environment_class(arms, options)(arms, **options)
    env.metadata |= {"name": name, "reading": dict(reading)}
    return native(env).serve(feedback)


def _popped_feedback(options: dict[str, Any]) -> Feedback:
    return Feedback(**{key: options.pop(key) for key in ("batch", "delay") if key in options})


def _is_native(env: GymEnv) -> bool:
    return isinstance(env.unwrapped, BanditEnv)


def _of_id(id: str, options: dict[str, Any]) -> EnvAdapter:
    module, _, name = id.rpartition(":")
    if module:
        importlib.import_module(module)
    if name not in gym.registry:
        raise names.unknown("environment", name, IDS)
    of_the_run = {key: value for key, value in options.items() if key in _OF_A_THIRD_PARTY_RUN}
    if name not in IDS and of_the_run and (env := _third_party(name, options)):
        return ThirdPartyAdapter(env, **of_the_run)
    return resolve(gym.make(name, **options))


def _third_party(name: str, options: dict[str, Any]) -> GymEnv | None:
    """The id's environment, unless it is ours, which only making it can show. It gets a horizon if it names one."""
    entry_point = gym.spec(name).entry_point
    creator = load_env_creator(entry_point) if isinstance(entry_point, str) else cast(type, entry_point)
    takes = inspect.signature(creator).parameters
    withheld = _OF_A_THIRD_PARTY_RUN - ({"horizon"} & takes.keys())
    try:
        env = gym.make(name, **{key: value for key, value in options.items() if key not in withheld})
    except (TypeError, ValueError):
        with suppress(TypeError):
            if _is_native(gym.make(name, **options)):  # and needs what was withheld
                return None
        raise
    if _is_native(env):
        return None
    for key in takes.keys() & options.keys() & withheld - {"risk"}:
        raise ValueError(
            f"{key} may be meant for {name} or for the agents; make the environment yourself, with gym.make"
        )
    return env
