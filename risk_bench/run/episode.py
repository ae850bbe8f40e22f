"""One agent, one seed: the run, and the row that records it."""

import zlib
from array import array
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from agents import Agent, Decisions
from agents.log import blank
from agents.rollouts import Tick, roll_out
from risk_envs import checks
from risk_envs.answers import Verdict
from risk_envs.checks import Floats, Integers
from risk_envs.envs.base import BanditEnv
from risk_envs.goals import Run
from risk_envs.scenarios import Episode

from ..records import ARM_PULLS, COMPILED, FINGERPRINT, Row, Task, checkpoints
from . import factories, metrics
from .adapter import EnvAdapter, Playing
from .factories import Factory, Player
from .feedback import Feedback, Served


class _Steps(NamedTuple):
    """The agent's decisions; and for each, the place in the scenario of the arm that it pulled, and the goal's info."""

    decisions: Decisions
    places: Integers
    facts: dict[str, np.ndarray]


def run(adapter: EnvAdapter, factory: Factory, task: Task, tick: Tick) -> Row:
    """The outcome of `factory(problem, seed=seed)` on `env.reset(seed=seed)`."""
    return _play(adapter, factory, task, tick)[0]


def traced(adapter: EnvAdapter, factory: Factory, task: Task) -> tuple[Row, pd.DataFrame]:
    """A run's outcome, and a table with a row for each step."""
    row, steps = _play(adapter, factory, task, lambda steps: None)
    return row, _trace(adapter, steps)


def _trace(adapter: EnvAdapter, steps: _Steps) -> pd.DataFrame:
    context, action, _, loss, vectors, *_ = steps.decisions
    columns: dict[str, object] = {"context": context if adapter.problem.contexts else None, "action": action}
    columns |= {"arm": steps.places, "loss": loss, "regret": steps.facts.get("cumulative_risk_regret")}
    columns["violation"] = steps.facts.get("cumulative_violation")
    known = {name: values for name, values in columns.items() if values is not None}
    for name, values in features.values(vectors).items() if (features := adapter.problem.features) else ():
        known[feature_column(name)] = values
    return pd.DataFrame(known, pd.RangeIndex(1, action.size + 1, name="step"))


def feature_column(name: str) -> str:
    """What a trace calls a feature."""
    return f"{name} (feature)" if name in ("step", "action", "arm", "loss", "regret", "violation") else name


def _play(adapter: EnvAdapter, factory: Factory, task: Task, tick: Tick) -> tuple[Row, _Steps]:
    with adapter.playing(task.pulls, task.seed) as env:
        agent = factories.make(task.agent, factory, env.problem, env.goal, task.seed)
        is_compiled = _runs_compiled(env, agent)
        steps = (_compiled_loop if is_compiled else _loop)(env, agent, adapter.feedback, task.pulls, tick)
        cut_short = env.ended and steps.places.size < task.pulls and not env.goal.is_over(agent)

        def answer() -> Verdict:
            return env.answer(cast(Agent, agent).recommend())

        played = Run(env.problem, steps.decisions.loss, steps.facts, env.instance, cut_short, answer)
        score = env.goal.score(played, checkpoints(task.pulls))
    if adapter.metrics:
        score |= metrics.scores(adapter.metrics, _trace(adapter, steps), task)
    kept = {
        ARM_PULLS: np.bincount(steps.places, minlength=adapter.problem.n_arms),
        FINGERPRINT: zlib.crc32(steps.decisions.arm.data),
        COMPILED: is_compiled,
    }
    return {"agent": task.agent, "seed": task.seed, **score, **kept}, steps


def warm_up(adapter: EnvAdapter, agent: Player) -> None:
    """Compile what a compiled run of this spare agent will call."""
    if adapter.is_stock:
        with adapter.playing(adapter.horizon, seed=0) as env:
            if _runs_compiled(env, agent):
                _compiled_loop(env, agent, adapter.feedback, 1, lambda steps: None)


def _runs_compiled(env: Playing, agent: Player) -> bool:
    if env.blocks is None or not (isinstance(agent, Agent) and agent.runs_compiled):
        return False
    return all(
        getattr(agent.problem, name) == getattr(env.problem, name) for name in ("n_arms", "contexts", "features")
    )


def _compiled_loop(env: Playing, agent: Player, feedback: Feedback, pulls: int, tick: Tick) -> _Steps:
    bandit = cast(BanditEnv, env.blocks)

    def next_block(slot: int) -> Floats:
        return env.guarded(bandit.next_block, slot)

    episode = cast(Episode, bandit.episode_in_play)
    shown = episode.regimes_of(pulls), env.guarded(episode.features_of, pulls), episode.draws_by_step
    made = roll_out(cast(Agent, agent), next_block, pulls, tick, *shown, **vars(feedback))
    places = np.array(bandit.arm_order, np.int32)[made.arm] if bandit.shuffle else made.arm
    return _Steps(made, places, env.goal.facts_of(made.loss, partial(env.guarded, bandit.costs_of, made.arm)))


def _loop(env: Playing, agent: Player, feedback: Feedback, pulls: int, tick: Tick) -> _Steps:
    actions, places, contexts, losses, features = array("i"), array("i"), array("i"), array("d"), array("d")
    facts, served = {key: array("d") for key in env.goal.recorded}, Served(agent, feedback, pulls, env.problem)
    while len(actions) < pulls and not env.ended and not env.goal.is_over(agent):
        contexts.append(env.true_context())
        features.extend(env.true_features())
        observation = env.context if served.needs_bare_context else env.observation
        action = checks.integer("the action", served.act(observation, env.offered()), 0, env.problem.n_arms - 1)
        loss, info = env.pull(action)
        served.record(action, loss)
        actions.append(action)
        places.append(env.place_of(action))
        losses.append(loss)
        for key, values in facts.items():
            values.append(float(info[key]))
        tick(len(actions))
    served.deliver()
    env.check_end()
    vectors = np.reshape(features, (len(actions), env.problem.width))
    made = blank(len(actions), 0)._replace(
        context=np.asarray(contexts), arm=np.asarray(actions), loss=np.asarray(losses), features=vectors
    )
    return _Steps(made, np.asarray(places), {key: np.asarray(each) for key, each in facts.items()})
