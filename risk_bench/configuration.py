"""A comparison's configuration as plain data: enough to tell whether stored runs belong to it."""

import dis
import hashlib
import inspect
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from types import CodeType
from typing import Any

import numpy as np

from agents import AGENTS
from risk_envs import BestArmEnv
from risk_envs.arms import Finite
from risk_envs.envs.base import BanditEnv
from risk_envs.measures.registry import signature

from .environments import name_of
from .lineup import Factory

_PLAIN = (str, int, float, bool, type(None), np.generic)
_DATA = (*_PLAIN, dict, tuple, list, np.ndarray)


def setting(env: BanditEnv, factories: dict[str, Factory], limits: list[int]) -> dict[str, Any]:
    """All that decides a run, but for its seed."""
    problem = env.problem
    return {
        "environment": name_of(env),
        "goal": "regret" if not isinstance(env, BestArmEnv) else "confidence" if problem.delta else "budget",
        "risk": repr(problem.risk),
        "horizon": limits[-1],
        "budgets": limits if len(limits) > 1 else None,
        "delta": problem.delta,
        "epsilon": problem.epsilon,
        "m": problem.m,
        "constraint": problem.constraint and f"{problem.constraint!r} <= {problem.limit}",
        "shuffle": bool(env.shuffle),
        "data_hash": _data_hash(env),
        "agents": {label: _described(factory) for label, factory in factories.items()},
    }


def versions() -> dict[str, str]:
    """Those of the packages that the numbers depend on."""
    return {name: version(name) for name in ("risk-envs", "gymnasium", "numba", "numpy", "scipy")}


def _data_hash(env: BanditEnv) -> str:
    """Of the arms and the measures. Computed numbers are rounded, as their last digits differ between machines."""
    digest, names, arms, risks = hashlib.sha256(), env.arm_names, env.arms, env.risks
    computed = [
        value for measure in (env.problem.risk, env.problem.constraint) if measure for value in signature(measure)
    ]
    for position in np.argsort(env.arm_order):
        arm = arms[position]
        digest.update(repr(names[position]).encode())
        if isinstance(arm, Finite):
            digest.update(arm.atoms.tobytes() + arm.weights.tobytes())
        else:
            digest.update(repr(arm).encode())
            computed += list(arm.sample(np.random.default_rng(0), 16))
        computed.append(risks[position])
    digest.update(" ".join(f"{value:.8g}" for value in computed).encode())
    return digest.hexdigest()


def _short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _described(value: Any, depth: int = 0) -> str:
    """A factory, or something it holds, as text that changes with its code and its settings."""
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, np.ndarray):
        return f"array {_short_hash(value.tobytes())}"
    if depth > 4:
        return type(value).__name__
    describe = partial(_described, depth=depth + 1)
    if isinstance(value, partial):
        return (
            describe(value.func)
            + describe(value.args or {}) * bool(value.args)
            + describe(value.keywords) * bool(value.keywords)
        )
    if isinstance(value, dict):
        return f"({', '.join(sorted(f'{key}={describe(each)}' for key, each in value.items()))})"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, type):
        with suppress(OSError, TypeError):  # a class typed at a prompt has no source
            if value not in AGENTS.values():
                return f"{value.__qualname__} {_short_hash(inspect.getsource(value).encode())}"
        return value.__qualname__
    if isinstance(value, CodeType):
        return _short_hash(value.co_code + describe((value.co_consts, value.co_names)).encode())
    if inspect.isfunction(value):
        return f"{value.__name__} {describe((value.__code__, value.__defaults__, value.__kwdefaults__, _held(value)))}"
    if hasattr(value, "policy") and hasattr(value.policy, "parameters_to_vector"):
        return f"{type(value).__name__} {describe(value.policy.parameters_to_vector())}"
    if inspect.ismethod(value):
        return describe((value.__func__, value.__self__))
    fields = {} if inspect.ismodule(value) else getattr(value, "__dict__", {})
    return type(value).__name__ + describe({key: each for key, each in fields.items() if isinstance(each, _DATA)})


def _held(function: Any) -> dict[str, Any]:
    """The outside variables that a function uses. If it writes to containers, those are logs and not settings."""
    seen, code = inspect.getclosurevars(function), function.__code__
    writes = {"append", "add", "extend"} & set(code.co_names) or dis.opmap["STORE_SUBSCR"] in code.co_code[::2]
    held = {**seen.globals, **seen.nonlocals}
    return {key: each for key, each in held.items() if not (writes and isinstance(each, list | dict))}
