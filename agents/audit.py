"""Decisions that have ids and probabilities. `Agent` explains each function, and holds its lock around it."""

import inspect
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from risk_envs import checks
from risk_envs.contexts import Position
from risk_envs.grouping import grouped

from . import arguments
from .ids import Decision, Open, new_key, text_of
from .log import Decisions, blank

PLAYING = ("act", "act_many", "begin_batch", "choose", "update", "explores", "done")
"""The attributes of an agent that a shortcut would skip, if a user had replaced any."""

_THOMPSON_DRAWS, _FEWEST_SORTED = 16, 30


def decide(agent: Any, observation: object, allowed: object, explore: float) -> Decision:
    if type(explore) is not float or not 0 <= explore <= 1:
        explore = checks.number("explore", explore, 0, 1, closed=True)
    if agent.identifies:
        agent._refuse_if_identifying("decide with a probability")
    if isinstance(observation, str):
        agent._refuse_pooling([observation])
    agent._decision_ids.check_room(1)
    learner, mask = agent._learner_and_mask(observation, allowed)
    contexts, is_own = agent.problem.contexts, not (agent._adapter_options or agent._keeps(PLAYING))
    context = learner.context or (contexts.position(observation) if contexts else 0)
    if agent._adapter_options:
        ask = agent._asking(learner, observation)
    else:
        ask = partial(agent.act, observation) if is_own else agent.choose
    share, n_picks = 0.0 if is_own else agent._uniform_share, _THOMPSON_DRAWS if agent._is_random else 1
    arm, probability = learner.draw(ask, mask, agent.explores, n_picks, share + (1 - share) * explore, share > 0)
    agent._count_choices(learner, observation, 1)
    arm, features = learner.arm_numbers.item(arm), learner.features.copy() if agent.problem.features else None
    top, still_open = agent._own_learner, agent._decision_ids.open
    still_open[key := new_key()] = context, arm, probability, features, top.first + top.log.size + len(still_open) + 1
    return Decision(text_of(key), arm, agent.problem.arm_name(arm), probability)


def resolve(agent: Any, key: int, decision: Open, loss: float) -> None:
    """The id is closed if the loss was logged, whatever then went wrong; so no retry can count it twice."""
    top, (context, arm, probability, features, order) = agent._own_learner, decision
    before, is_learnt = top.first + top.log.size, False
    watching = getattr(top, "inner", top) if "detect" in agent._adapter_options else None
    try:
        if watching:
            watching.overlap = max(watching.at(context if watching.problem.contexts else 0).n_pending - 1, 0)
        if agent._keeps(["update"]) or "observation" in inspect.signature(agent.update).parameters:
            agent.update(arm, loss=loss, observation=features if agent.problem.contexts is None else Position(context))
        else:
            agent.update(arm, loss=loss)
        is_learnt = True
    finally:
        if watching:
            watching.overlap = 0
        if is_logged := top.first + (log := top.log).size > before:
            columns, last = log.columns, log.size - 1
            columns.id[last], columns.probability[last], columns.context[last] = key, probability, context
            columns.order[last] = order
        if is_logged or is_learnt:
            agent._decision_ids.close([key])


def learn_many(agent: Any, new: Decisions, observations: Any, has_ids: bool) -> None:
    contexts, features = agent.problem.contexts, agent._observed_features
    if contexts and (agent._adapter_options.get("contexts") == "apart" or has_ids):
        new = new._replace(context=arguments.contexts_of(contexts, agent.problem.n_arms, new.arm, observations))
    shown = features.of_losses(observations, new.arm.size) if features else new.features
    new = new._replace(features=shown)
    new, still_open = agent._decision_ids.sifted(new) if has_ids else (new, None)
    new = new._replace(loss=agent._loss_check.many(new.loss))
    if "detect" in agent._adapter_options:
        _refuse_sorted(new)
    if is_ours := agent._keeps(["update"]):
        agent._own_learner.learn_many(new)
        agent._decision_ids.close(new.id.tolist() if still_open else [])
    elif still_open:
        for key, context, arm, probability, loss, row in zip(new.id.tolist(), *new[:5], strict=True):
            resolve(agent, key, (int(context), int(arm), probability, row if features else None, 0), loss)
    else:
        for arm, loss, more in arguments.one_by_one(agent.update, new, observations):
            agent.update(arm, loss=loss, **more)
    if still_open:
        agent._decision_ids.add_rows(still_open)
    if features:
        features.note_losses(observations, shown, new.arm.size * is_ours)


def _refuse_sorted(new: Decisions) -> None:
    """Losses that only rise or only fall were sorted by a user, and would each look like a change."""
    order, spans = grouped(new.arm) if new.arm.size >= _FEWEST_SORTED else (new.arm, [])
    for arm, start, end in spans:
        steps = np.sign(np.diff(new.loss[order[start:end]]))
        if abs(steps.sum()) == np.count_nonzero(steps) >= _FEWEST_SORTED:
            raise ValueError(
                f"the losses of the arm {arm} are sorted, which detect=True would take for changes; "
                "give the rows in the order of time, or shuffle them"
            )


def decisions(agent: Any) -> Decisions:
    """Choices that are pending with no id are known only by their number for each arm."""
    top, with_ids = agent._own_learner, agent._decision_ids.as_rows(width := agent.problem.width)
    parts, slots = [with_ids], with_ids.context * agent.problem.n_arms + with_ids.arm
    known = Counter((slots if agent._adapter_options.get("contexts") == "apart" else with_ids.arm).tolist())
    for context, learner in top.learners.items():
        counts = learner.at(0).log.pending["count"][:-1]
        counts = counts - [known[context * agent.problem.n_arms + arm] for arm in learner.arm_numbers.tolist()]
        parts.append(rows := blank(counts.clip(0).sum(), width))
        rows.context[:], rows.arm[:] = context, np.repeat(learner.arm_numbers, counts.clip(0))
        rows.loss[:] = rows.features[:] = np.nan
    log = top.log.decisions().followed_by(*parts)
    return log._replace(probability=np.where(log.probability > 0, log.probability, np.nan))
