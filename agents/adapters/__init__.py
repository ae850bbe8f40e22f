"""Adapters give any agent one learner for each context, a window, or restarts. They stand in for a `Learner`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from risk_envs import Problem, checks, names

from .per_context import PerContext
from .third_party import as_learner
from .window import SlidingWindow

_WAYS = ("apart", "ignore")


def adapted(
    factory: Callable[..., Any],
    problem: Problem,
    seed: int,
    window: int | None = None,
    contexts: str = "apart",
    detect: bool = False,
) -> tuple[PerContext | SlidingWindow, dict[str, Any]]:
    """The adapters around the agents that a factory makes, and their checked options."""
    if contexts not in _WAYS:
        raise names.unknown("way with contexts", contexts, _WAYS)
    window = None if window is None else checks.integer("window", window, 2, checks.MAX_HORIZON)
    horizon = min(filter(None, (problem.horizon, window)), default=None)
    told = replace(problem, horizon=horizon, contexts=problem.contexts if contexts == "apart" else None)
    detect = checks.flag("detect", detect)
    learners = PerContext(partial(as_learner, factory), told, seed, detect)
    learners.at(0)  # so that a refusal comes now
    options = {"window": window, "contexts": contexts} | ({"detect": True} if detect else {})
    return SlidingWindow(learners, window) if window else learners, options
