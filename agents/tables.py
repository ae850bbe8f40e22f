"""What an agent knows, as DataFrames. pandas is imported only here, and only when one is asked for."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from risk_envs import Problem
from risk_envs.arms import Empirical
from risk_envs.checks import Flags
from risk_envs.features import Features
from risk_envs.resampling import Resampled

from . import ids
from .learners.base import Learner
from .log import Decisions

_OWN_COLUMNS = ("id", "context", "arm", "probability", "loss")


def of_decisions(log: Decisions, problem: Problem, features: Features | None, first: int) -> pd.DataFrame:
    """As `Agent.decision_table`. A window has dropped the `first` decisions."""
    places = np.where(log.order > 0, log.order, first + 1 + np.arange(log.order.size)).argsort(kind="stable")
    rows = log.rows(places[log.id[places] > 0])
    columns: dict[str, Any] = {"id": np.array([*map(ids.text_of, rows.id.tolist())], object)}
    if problem.contexts:
        columns["context"] = np.array(problem.contexts.names, object)[rows.context]
    for name, values in features.values(rows.features).items() if features else ():
        if name in _OWN_COLUMNS:
            raise ValueError(f"the table has a column {name!r} of its own; give that feature another name")
        columns[name] = values
    arms = np.array(problem.arm_names, object)[rows.arm] if problem.arm_names else rows.arm
    return pd.DataFrame(columns | {"arm": arms, "probability": rows.probability, "loss": rows.loss})


def of_estimates(
    learners: dict[str | None, Learner], problem: Problem, is_kept: Flags, given_features: bool
) -> pd.DataFrame:
    """As `Agent.estimates`. The learners are by the name of their context, or the only one is under None."""
    rows = [
        (context, problem.arm_names[arm] if problem.arm_names else arm, *figures)
        for context, learner in learners.items()
        for arm, figures in zip(learner.arm_numbers.tolist(), _figures(learner, given_features), strict=True)
        if is_kept[arm]
    ]
    table = pd.DataFrame(rows, columns=["context", "arm", "pulls", "risk", "risk_low", "risk_high"])
    return table.drop(columns="context").set_index("arm") if None in learners else table.set_index(["context", "arm"])


def _figures(learner: Learner, given_features: bool) -> Iterator[tuple[int, float, float, float]]:
    log, modelled = learner.log.decisions(), learner.risks_given(learner.features[None]) if given_features else None
    samples = np.split(log.loss[log.arm.argsort(kind="stable")], learner.stats.arms["pulls"].cumsum()[:-1])
    for arm, losses in enumerate(samples):
        if not losses.size:
            yield 0, math.nan, -math.inf, math.inf
        elif modelled is not None:
            yield losses.size, modelled[0, arm] if np.isfinite(modelled[0, arm]) else math.nan, -math.inf, math.inf
        else:
            sample = Resampled(learner.problem.risk, Empirical(losses), arm, extremes=(log.loss.min(), log.loss.max()))
            yield losses.size, sample.risk, *sample.interval
