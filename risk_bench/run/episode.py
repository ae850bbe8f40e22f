"""One agent, one seed: the run, and the row that records it."""

import zlib
from array import array
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from agents import Agent, Composite
from agents.compiled import CompiledAgent
from agents.supply import CourseSupply, Tick
from risk_envs import checks
from risk_envs.answers import Verdict
from risk_envs.checks import Floats, Integers
from risk_envs.envs.base import BanditEnv
from risk_envs.goals import Run
from risk_envs.scenarios import Episode

from ..records import ARM_PULLS, FINGERPRINT, Row, Task, checkpoints
from . import factories
from .factories import Factory, Player
from .feedback import Feedback, Served
from .given import GivenEnv, Playing


class _Steps(NamedTuple):
    """For each step: the agent's action, the arm's place in the scenario, the loss, any context, the goal's info."""

    actions: Integers
    arms: Integers
    losses: Floats
    contexts: Integers | None
    facts: dict[str, np.ndarray]


def run(given: GivenEnv, factory: Factory, task: Task, tick: Tick) -> Row:
    """The outcome of `factory(problem, seed=seed)` on `env.reset(seed=seed)`."""
    return _play(given, factory, task, tick)[0]


def traced(given: GivenEnv, factory: Factory, task: Task) -> tuple[Row, pd.DataFrame]:
    """The same, with a row for each step."""
    row, steps = _play(given, factory, task, lambda steps: None)
    columns = {"context": steps.contexts, "action": steps.actions, "arm": steps.arms, "loss": steps.losses}
    columns["regret"] = steps.facts.get("cumulative_risk_regret")
    known = {name: values for name, values in columns.items() if values is not None}
    return row, pd.DataFrame(known, pd.RangeIndex(1, steps.arms.size + 1, name="step"))


def _play(given: GivenEnv, factory: Factory, task: Task, tick: Tick) -> tuple[Row, _Steps]:
    with given.playing(task.pulls, task.seed) as env:
        agent = factories.make(task.agent, factory, env.problem, env.goal, task.seed)
        steps = (_compiled_loop if _runs_compiled(env, agent) else _loop)(env, agent, given.feedback, task.pulls, tick)
        cut_short = env.ended and steps.arms.size < task.pulls and not getattr(agent, "done", False)

        def answer() -> Verdict:
            return env.answer(cast(Agent, agent).recommend())

        played = Run(env.problem, steps.losses, steps.facts, env.instance, cut_short, answer)
        score = env.goal.score(played, checkpoints(task.pulls))
    kept = {
        ARM_PULLS: np.bincount(steps.arms, minlength=given.problem.n_arms),
        FINGERPRINT: zlib.crc32(steps.actions.data),
    }
    return {"agent": task.agent, "seed": task.seed, **score, **kept}, steps


def rehearse(given: GivenEnv, agent: Player) -> None:
    """Compile what a compiled run of this spare agent will call."""
    if given.is_stock:
        with given.playing(given.horizon, seed=0) as env:
            if _runs_compiled(env, agent):
                _compiled_loop(env, agent, given.feedback, 1, lambda steps: None)


def _runs_compiled(env: Playing, agent: Player) -> bool:
    if env.blocks is None or not (isinstance(agent, CompiledAgent | Composite) and agent.runs_compiled):
        return False
    if hasattr(agent, "done") and not agent.identifies:  # a subclass's own, which no kernel asks
        return False
    return (agent.problem.n_arms, agent.problem.contexts) == (env.problem.n_arms, env.problem.contexts)


def _compiled_loop(env: Playing, player: Player, feedback: Feedback, pulls: int, tick: Tick) -> _Steps:
    agent, bandit = cast(CompiledAgent, player), cast(BanditEnv, env.blocks)
    regimes = cast(Episode, bandit.episode_in_play).regimes_of(pulls)

    def next_block(cell: int) -> Floats:
        return env.guarded(bandit.next_block, cell)

    if regimes is None and not feedback.is_late and hasattr(agent, "play"):
        before = agent.history[0].size  # a factory may have given it logged history
        for steps in agent.play(next_block, pulls):
            tick(steps)
        arms, losses = agent.history[0][before:], agent.history[1][before:]
    else:
        regimes = np.zeros(pulls, np.int32) if regimes is None else regimes
        agent.follow(supply := CourseSupply(next_block, env.problem.n_arms, regimes, **vars(feedback)), tick)
        arms, losses = supply.course.arms, supply.course.losses
    facts, contexts = (
        env.goal.facts_of(losses, partial(bandit.gaps_of, arms)),
        regimes if env.problem.contexts else None,
    )
    places = np.array(bandit.arm_order, np.int32)[arms] if bandit.shuffle else arms
    return _Steps(arms, places, losses, contexts, facts)


def _loop(env: Playing, agent: Player, feedback: Feedback, pulls: int, tick: Tick) -> _Steps:
    actions, places, contexts, losses = array("i"), array("i"), array("i"), array("d")
    facts, last_arm, identifies = (
        {key: array("d") for key in env.goal.recorded},
        env.problem.n_arms - 1,
        env.goal.identifies,
    )
    has_contexts, wants_context = bool(env.problem.contexts), isinstance(agent, Composite)
    served = Served(agent, feedback, pulls, has_contexts)
    while len(actions) < pulls and not env.ended and not (identifies and getattr(agent, "done", False)):
        if has_contexts:
            contexts.append(env.true_context())
        observation = env.context if wants_context else env.observation
        action = checks.integer("the action", served.act(observation, env.offered()), 0, last_arm)
        loss, info = env.pull(action)
        served.record(action, loss, observation)
        actions.append(action)
        places.append(env.place_of(action))
        losses.append(loss)
        for key, values in facts.items():
            values.append(float(info[key]))
        tick(len(actions))
    served.deliver()
    env.check_end()
    seen, read = np.asarray(contexts) if has_contexts else None, {key: np.asarray(each) for key, each in facts.items()}
    return _Steps(np.asarray(actions), np.asarray(places), np.asarray(losses), seen, read)
