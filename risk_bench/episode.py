"""One agent, one seed: the run, and the row that records it."""

import copy
from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents import Unsuited
from agents.compiled import CompiledAgent
from risk_envs import BestArmEnv, checks, theory
from risk_envs.checks import Floats
from risk_envs.envs.base import BanditEnv
from risk_envs.measures import MeanVariance

from .lineup import Factory

Row = dict[str, Any]
Tick = Callable[[int], None]
"""Told now and then how many steps a run has taken. It may raise, to stop the run."""


class Task(NamedTuple):
    """One run. `pulls` is its horizon, budget or cap."""

    agent: str
    pulls: int
    seed: int


def checkpoints(horizon: int) -> NDArray[np.int64]:
    """The steps at which curves are kept: enough for a linear and for a logarithmic axis."""
    steps = np.concatenate([np.geomspace(1, horizon, 30), np.linspace(1, horizon, 31)])
    return np.unique(steps.round().astype(np.int64))


def run(prototype: BanditEnv, factory: Factory, task: Task, tick: Tick) -> Row:
    """The outcome of `factory(problem, seed=seed)` on `env.reset(seed=seed)`."""
    env, observation, agent = start(prototype, factory, task)
    if _runs_compiled(agent):
        before = agent.history[0].size  # a factory may have given it logged history
        for steps in agent.play(env.next_block, env.max_pulls):
            tick(steps)
        arms, losses = (log[before:] for log in agent.history)
    else:
        arms, losses = _gymnasium_loop(env, observation, agent, tick)
    outcome = _verdict(env, agent, arms.size) if isinstance(env, BestArmEnv) else _regret(env, arms, losses)
    return {"agent": task.agent, "seed": task.seed, **outcome}


def rehearse(prototype: BanditEnv, factory: Factory, task: Task) -> None:
    """Make the agent and take one step, which compiles it."""
    env, _, agent = start(prototype, factory, task)
    if _runs_compiled(agent):
        next(agent.play(env.next_block, 1), None)


def start(prototype: BanditEnv, factory: Factory, task: Task) -> tuple[BanditEnv, Any, Any]:
    """The run's own environment, its first observation, and the agent."""
    env = copy.copy(prototype)  # a reset replaces all that a run changes
    if isinstance(env, BestArmEnv) and env.max_pulls != task.pulls:
        env.limit_pulls(task.pulls)
    observation, _ = env.reset(seed=task.seed)
    agent = factory(env.problem, seed=task.seed)
    if isinstance(agent, CompiledAgent) and hasattr(agent, "done") and not isinstance(env, BestArmEnv):
        raise Unsuited(f"{task.agent} names an arm, so it needs a budget or a delta; for regret, use RiskLCB")
    return env, observation, agent


def _runs_compiled(agent: Any) -> bool:
    """Whether the agent's kernels are all there is to it. A user's own methods must not be skipped."""
    methods = (getattr(agent, name, None) for name in ("act", "choose", "update"))
    return isinstance(agent, CompiledAgent) and all(
        getattr(method, "__module__", "").startswith("agents.") for method in methods
    )


def _gymnasium_loop(env: BanditEnv, observation: Any, agent: Any, tick: Tick) -> tuple[NDArray[np.int32], Floats]:
    arms, losses, answers = array("i"), array("d"), isinstance(env, BestArmEnv)
    while len(arms) < env.max_pulls and not (answers and getattr(agent, "done", False)):
        arm = checks.integer("the action", agent.act(observation), 0, env.problem.n_arms - 1)
        observation, _, _, _, info = env.step(arm)
        agent.update(arm, loss=info["loss"])
        arms.append(arm)
        losses.append(info["loss"])
        tick(len(arms))
    return np.asarray(arms), np.asarray(losses)


def _regret(env: BanditEnv, arms: NDArray[np.int32], losses: Floats) -> Row:
    gaps = env.gaps[arms]
    best_arm_share = float((gaps == 0).mean())
    curve = np.cumsum(gaps, out=gaps)[checkpoints(arms.size) - 1]
    row = {"regret": float(curve[-1]), "best_arm_share": best_arm_share, "curve": curve}
    if isinstance(env.problem.risk, MeanVariance):
        row["path_regret"] = theory.path_regret(losses, env.problem.risk, float(env.risks.min()))
    return row


def _verdict(env: BestArmEnv, agent: Any, pulls: int) -> Row:
    undecided = env.is_capped(pulls)
    correct, gap = (False, np.nan) if undecided else env.judge(agent.recommend())
    budget = {} if env.problem.delta else {"budget": env.max_pulls}
    return {**budget, "correct": correct, "undecided": undecided, "pulls": pulls, "risk_gap": gap}
