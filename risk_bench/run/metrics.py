"""A user's own scores of a run, each computed from its trace."""

import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from risk_envs import names
from risk_envs.goals import Goal, RealisedRisk
from risk_envs.measures import Measure, as_measure
from risk_envs.values import lasting_repr

from ..records import RESERVED_COLUMNS, Task
from ..store import provenance

Metric = Callable[[pd.DataFrame], float]
MetricsArgument = Iterable[Metric | str] | Mapping[str, Metric | str] | None

_REALISED_RISK = "realised_risk"


class MetricFailed(ValueError):
    """A metric, and no agent, is why a comparison cannot go on."""


@dataclass(frozen=True)
class _RealisedRisk:
    measure: Measure

    def __call__(self, trace: pd.DataFrame) -> float:
        return self.measure.estimate(trace["loss"].to_numpy())


def resolve(given: MetricsArgument, risk: Measure, goal: Goal) -> dict[str, Metric]:
    """Metrics by the name of their column."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given] * (given is not None)
        pairs = [(each if isinstance(each, str) else getattr(each, "__name__", "<lambda>"), each) for each in listed]
    metrics, taken = dict[str, Metric](), set(RESERVED_COLUMNS)
    for name, each in pairs:
        metric = _of_text(each, risk) if isinstance(each, str) else each
        if not callable(metric):
            raise TypeError(f"a metric is a function of a run's trace, or the text {_REALISED_RISK!r}; not {each!r}")
        if not isinstance(name, str) or name == "<lambda>":
            raise TypeError("each metric needs a name, as in metrics={'worst': lambda trace: trace.loss.max()}")
        if name == _REALISED_RISK and isinstance(goal, RealisedRisk):
            if metric == _RealisedRisk(risk):  # which such runs have anyway
                continue
            taken.add(name)
        if not taken.isdisjoint(columns := {name, f"{name}_low", f"{name}_high"}):
            raise ValueError(f"the results have a column {min(columns & taken)!r} already; rename the metric {name!r}")
        metrics[name], taken = metric, taken | columns
    return metrics


def _of_text(text: str, risk: Measure) -> object:
    name, _, measure = text.partition(":")
    if name == _REALISED_RISK:
        return _RealisedRisk(as_measure(measure) if measure else risk)
    function, options = names.parse("metric", text, {_REALISED_RISK: _RealisedRisk}, leading=1)
    return partial(function, **options)


def described(metric: Metric) -> str:
    """As a manifest says it."""
    if isinstance(metric, _RealisedRisk):
        return f"realised {lasting_repr(metric.measure)}"
    return provenance.described(metric)


def scores(metrics: Mapping[str, Metric], trace: pd.DataFrame, task: Task) -> dict[str, float]:
    """Each metric's value on one run."""
    values, run = dict[str, float](), f"the run of {task.agent} under seed {task.seed}"
    for name, metric in metrics.items():
        try:
            value = metric(trace.copy())
        except Exception as error:
            raise MetricFailed(f"the metric {name!r} raised {type(error).__name__} on {run}: {error}") from error
        if not isinstance(value, numbers.Real | np.bool_):
            raise MetricFailed(
                f"the metric {name!r} must return one number, but gave a {type(value).__name__} on {run}"
            )
        if not math.isfinite(value):
            raise MetricFailed(f"the metric {name!r} gave {float(value)} on {run}; it must return a finite number")
        values[name] = float(value)
    return values
