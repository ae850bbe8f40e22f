"""Changing an agent's arms and contexts. `Agent` explains each function, and holds its lock around it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from risk_envs.contexts import Contexts, offering


def add_arm(agent: Any, name: str | None) -> int:
    agent._refuse_if_identifying("take on another arm")
    arm, contexts, kept = agent.problem.n_arms, agent.problem.contexts, agent._kept_arms
    old = tuple(map(agent.problem.arm_name, range(arm)))
    if name in old and kept is not None and not kept[old.index(name)]:
        agent._kept_arms = kept | (np.arange(arm) == old.index(name))
        return old.index(name)
    if contexts and contexts.offered:
        contexts = replace(contexts, offered=tuple((*arms, arm) for arms in contexts.offered))
    named = (*old, str(arm) if name is None else name) if name is not None or agent.problem.arm_names else None
    wider = replace(agent.problem, n_arms=arm + 1, contexts=contexts, arm_names=named)
    learner, kept = agent._own_learner.with_arm(wider), None if kept is None else np.append(kept, True)
    # Ctrl-C cannot split one call.
    vars(agent).update(_own_learner=learner, _fixed_problem=wider, _last_arm=arm, _kept_arms=kept)
    return arm


def remove_arm(agent: Any, arm: int | str) -> None:
    agent._refuse_if_identifying("give up an arm")
    kept = np.arange(agent.problem.n_arms) != agent.problem.arm_number(arm)
    if not (kept := kept if agent._kept_arms is None else kept & agent._kept_arms).any():
        raise ValueError(f"the arm {arm!r} is the last one, so it cannot be removed; add another first")
    vars(agent).update(_kept_arms=kept, _acts_plainly=False)


def add_context(agent: Any, name: str, offered: Iterable[int | str] | None) -> int:
    if (old := agent.problem.contexts) is None:
        raise ValueError("the agent's problem has no contexts; make it with Problem(..., contexts=[...])")
    arms = old.offered and (*old.offered, tuple(range(agent.problem.n_arms)))
    contexts = Contexts((*old.names, name), (*old.shares, 0.0), arms)  # so its horizon counts as unknown
    wider = replace(agent.problem, contexts=contexts)
    if offered is not None:
        wider = replace(wider, contexts=offering(contexts, {name: map(wider.arm_number, offered)}, wider.n_arms))
    agent._own_learner.adopt(wider)
    vars(agent).update(_fixed_problem=wider)
    return len(old)
