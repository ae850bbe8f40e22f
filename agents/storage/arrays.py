"""An agent's log and random state, as the arrays of a file.

The `COLUMNS` are those of the log, with 0 for a probability that is unknown. With `open_` in front, they are the
decisions that await `resolve`. `closed` has the ids that have had their losses, and `removed` the removed arms.
A window has dropped `first` earlier decisions, when there were `old_arms` arms.

`learners` lists the contexts that have a learner; each has a row of `rng`, and a run of rows of `pending`. `awaiting`
counts each context's unanswered choices. Under features `unanswered` counts those, and `sole` has the features of the
only one, if they are known.
"""

from typing import Any

import numpy as np

from risk_envs import checks

from .. import arguments
from ..adapters.window import SlidingWindow
from ..log import Decisions

COLUMNS = ("contexts", "arms", "probabilities", "losses", "features", "ids", "orders", "overlaps")


def of(agent: Any) -> dict[str, Any]:
    """Copies, all of one moment if the caller holds the agent's lock."""
    if isinstance(top := agent._own_learner, SlidingWindow):
        top.slide()
        top = top.inner
    first, old_arms, unanswered = (top.first, top.n_old_arms, top.unanswered) if agent._adapter_options else (0, 0, {})
    logged, observed = dict(zip(COLUMNS, map(np.copy, top.log.decisions()), strict=True)), agent._observed_features
    if observed:
        logged |= {"unanswered": observed.unanswered, "sole": np.empty(0) if observed.sole is None else observed.sole}
    still_open, kept = agent._decision_ids.as_rows(agent.problem.width), agent._kept_arms
    logged |= {f"open_{name}": column for name, column in zip(COLUMNS, still_open, strict=True)}
    return logged | {
        "closed": agent._decision_ids.closed,
        "removed": np.flatnonzero([] if kept is None else ~kept),
        "first": first,
        "old_arms": old_arms,
        "awaiting": np.array([*unanswered.items()], np.int64).reshape(-1, 2),
        "learners": np.array([*top.learners]),
        "rng": np.array([learner.rng for learner in top.learners.values()]),
        "pending": np.array(
            [row for each in top.learners.values() for row in each.at(0).log.pending.tolist()], np.int64
        ),
    }


def restore(agent: Any, state: dict[str, Any]) -> None:
    """Bring a new agent to that state. Kernels trust it, so it is checked here."""
    top, problem, window = agent._own_learner, agent.problem, agent.options.get("window")
    first, is_apart = checks.integer("its first decision", state["first"], 0), agent.options.get("contexts") == "apart"
    n_contexts = len(problem.contexts) if problem.contexts and is_apart else 1
    if state["arms"].size >= window // 2 * 2 if window else first:
        raise ValueError("its history does not fit its window")
    if window:
        top.inner.first, top.inner.n_old_arms, top.inner.learners = first, int(state["old_arms"]), {}
    if observed := agent._observed_features:
        observed.unanswered = checks.integer("a count", state["unanswered"], 0)
        observed.sole = observed.of_choice(state["sole"]) if state["sole"].size else None
    if (log := _checked_rows(agent, *(state[name] for name in COLUMNS))).arm.size:
        top.learn_many(log._replace(loss=agent._loss_check.many(log.loss)))
    still_open = [np.zeros(state["open_arms"].size) if name == "losses" else state[f"open_{name}"] for name in COLUMNS]
    agent._decision_ids.add_rows(_checked_rows(agent, *still_open))
    agent._decision_ids.add_closed(state["closed"])
    for arm in state["removed"].tolist():
        agent.remove_arm(arm)
    for context, count in state["awaiting"].tolist():
        top.count_choices(
            top.at(checks.integer("a context", context, 0, n_contexts - 1)), checks.integer("a count", count, 0)
        )
    rows = iter(state["pending"].tolist())
    for context, rng in zip(state["learners"].tolist(), state["rng"], strict=True):
        if (rng.shape, rng.dtype.kind, rng.dtype.itemsize) != ((4,), "u", 8):
            raise ValueError("its random state is not four 64-bit words")
        learner = top.at(checks.integer("a learner's context", context, 0, n_contexts - 1))
        learner.rng[:] = rng
        awaited = np.array([tuple(next(rows, (0, 0))) for _ in learner.log.pending], learner.log.pending.dtype)
        if not 0 <= awaited["count"].min() <= awaited["count"][-1] == awaited["count"][:-1].sum() < 2**48:
            raise ValueError("its pending decisions do not add up")
        learner.await_again(awaited)


def _checked_rows(agent: Any, *columns: np.ndarray) -> Decisions:
    (contexts, arms, probabilities, losses, features, ids, orders, overlaps), problem = columns, agent.problem
    if (
        losses.dtype.kind != "f"
        or features.shape != (arms.size, problem.width)
        or {ids.shape, orders.shape, overlaps.shape} != {arms.shape}
    ):
        raise ValueError("its losses are not numbers, or its columns differ in length")
    rows = arguments.decisions_of(problem, arms, losses, None, np.where(probabilities == 0, np.nan, probabilities))
    if problem.contexts and arms.size:
        positions = problem.contexts.as_observations(contexts)
        is_apart = agent.options["contexts"] == "apart"  # or else a context of 0 may stand for an unknown one
        known = (
            arguments.contexts_of(problem.contexts, problem.n_arms, rows.arm, positions)
            if is_apart
            else problem.contexts.positions(positions)
        )
        rows = rows._replace(context=known)
    if agent.reads_features and problem.features and arms.size:
        features = agent._observed_features.of_losses(features, arms.size)
    return rows._replace(
        features=features.astype(np.float64), id=ids.astype(np.uint64, casting="safe"), order=orders, overlap=overlaps
    )
