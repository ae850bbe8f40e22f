"""A comparison's configuration as plain data: enough to tell whether stored runs belong to it."""

import hashlib
from importlib.metadata import version
from typing import Any

import numpy as np

from risk_envs import BestArmEnv
from risk_envs.arms import Finite
from risk_envs.envs.base import BanditEnv
from risk_envs.measures.registry import signature

from .environments import name_of
from .factory_text import described
from .lineup import Factory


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
        "agents": {label: described(factory) for label, factory in factories.items()},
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
