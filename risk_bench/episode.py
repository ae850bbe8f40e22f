"""One agent, one seed: the run, and the row that records it."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.compiled import CompiledAgent
from risk_envs.envs.base import BanditEnv

from .lineup import Factory

Row = dict[str, Any]
Tick = Callable[[int], None]
"""Told now and then how many steps a run has taken. It may raise, to stop the run."""


def checkpoints(horizon: int) -> NDArray[np.int64]:
    """The steps at which curves are kept: enough for a linear and for a logarithmic axis."""
    steps = np.concatenate([np.geomspace(1, horizon, 30), np.linspace(1, horizon, 31)])
    return np.unique(steps.round().astype(np.int64))


def run(prototype: BanditEnv, factory: Factory, seed: int, tick: Tick) -> Row:
    """The outcome of `factory(problem, seed=seed)` on `env.reset(seed=seed)`."""
    env = copy.copy(prototype)  # a reset replaces all that a run changes
    observation, _ = env.reset(seed=seed)
    agent = factory(env.problem, seed=seed)
    if runs_compiled(agent):
        for steps in agent.play(env.next_block, env.max_pulls):
            tick(steps)
        return _regret_row(env, agent.history[0])
    arms = np.empty(env.max_pulls, np.int32)
    for step in range(env.max_pulls):
        arm = agent.act(observation)
        observation, _, _, _, info = env.step(arm)
        agent.update(arm, loss=info["loss"])
        arms[step] = arm
        tick(step + 1)
    return _regret_row(env, arms)


def runs_compiled(agent: Any) -> bool:
    """Whether the agent's kernels are all there is to it. A subclass's own methods must not be skipped."""
    return isinstance(agent, CompiledAgent) and all(
        getattr(getattr(agent, method), "__func__", None) is getattr(CompiledAgent, method)
        for method in ("act", "choose", "update")
    )


def _regret_row(env: BanditEnv, arms: NDArray[np.int32]) -> Row:
    gaps = env.gaps[arms]
    best_arm_share = float((gaps == 0).mean())
    curve = np.cumsum(gaps, out=gaps)[checkpoints(arms.size) - 1]
    return {"regret": float(curve[-1]), "best_arm_share": best_arm_share, "curve": curve}
