"""Whole runs in compiled code, on losses that an environment draws in blocks."""

from collections.abc import Callable, Iterator

import numpy as np

from risk_envs import checks
from risk_envs.checks import Floats, Integers

from ._kernels.loss_buffer import LossBuffer
from ._kernels.rollout import Rollout, known_before
from .agent import Agent
from .log import Decisions

__all__ = ["Tick", "known_before", "play", "roll_out"]

Tick = Callable[[int], None]
"""Told now and then how many steps a run has taken. It may raise, to stop the run."""


def roll_out(
    agent: Agent,
    next_block: Callable[[int], Floats],
    steps: int,
    tick: Tick,
    regimes: Integers | None,
    features: Floats | None,
    by_step: bool,
    batch: int,
    delay: int,
) -> Decisions:
    """The decisions of an agent that `runs_compiled`, in a run of at most `steps`.

    `regimes` gives the set of arms at each step, which is the context if the problem has any, and `features` has a row
    for each step. `next_block` takes regime * n_arms + arm; or if the losses come `by_step`, it gives those of all the
    arms, step after step. Choices are made `batch` at a time, and a loss takes `delay` steps to come in.
    """
    if regimes is None and features is None and batch == 1 and not delay and not agent._adapter_options:
        before = agent._own_learner.log.size  # a factory may have given it logged history
        for taken in play(agent, next_block, steps):
            tick(taken)
        return agent._own_learner.log.decisions().rows(slice(before, None))
    regimes = np.zeros(steps, np.int32) if regimes is None else np.array(regimes, np.int32)
    n_arms, contexts, n_regimes = agent.problem.n_arms, agent.problem.contexts, int(regimes.max()) + 1
    if regimes.min() < 0 or (contexts and n_regimes > len(contexts)):
        raise ValueError("the agent was made for other contexts than the environment has")
    features = np.zeros((steps, 0)) if features is None else np.ascontiguousarray(features, np.float64)
    if features.shape != (steps, agent.problem.width):
        raise ValueError("the agent was made for other features than the environment has")
    is_masked = contexts and contexts.offered and agent._adapter_options["contexts"] == "ignore"
    offered = contexts.masks(n_arms) if contexts and is_masked else np.zeros((n_regimes, 0), bool)
    buffer, taken = LossBuffer(next_block, n_arms * n_regimes, agent._loss_check), 0
    made = np.zeros(steps, np.int32), np.empty(steps)
    rollout = Rollout(regimes, features, *made, buffer.blocks, by_step, offered, n_arms, batch, delay)
    with agent._exclusive:
        for more in agent._own_learner.follow(rollout, buffer, np.arange(steps, dtype=np.int32), 0, steps):
            tick(taken := taken + more)
    return rollout.decisions()


def play(agent: Agent, next_block: Callable[[int], Floats], steps: int) -> Iterator[int]:
    """The plain case. Yields the steps taken so far about twenty times a second, so the caller can show or stop it."""
    if agent._adapter_options or not agent._acts_plainly:
        raise TypeError("play is for an agent with no contexts, features, window or removed arm; use compare")
    buffer, taken = LossBuffer(next_block, agent.problem.n_arms, agent._loss_check), 0
    with agent._exclusive:
        learner = agent._own_learner.at(0)
        # Room that is never written costs no memory, but a run that can stop early should not claim all it might need.
        ahead = checks.integer("steps", steps, 0) if agent.problem.delta is None else min(steps, 2**16)
        learner.reserve(learner.log.size + ahead)
    for start, end in learner.stretches(0, steps):
        with agent._exclusive:
            if learner.at(0).has_stopped:
                return
            taken += learner.play(buffer, end - start)
        yield taken
