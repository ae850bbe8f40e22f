"""The risk that other policies would have had, estimated from a log."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from agents import Agent
from risk_envs.measures import Measure, as_measure
from risk_envs.measures.interval import Interval
from risk_envs.scenarios.convert import DEFAULT_RISK

from ..data.arms import Columns
from ..report import page, terminal
from ..report.numbers import figures, interval
from ..report.tables import Table, of_reading, of_sentences
from . import logs
from .policies import NeverLogged, Policy, is_choice, probabilities_of
from .weighted import WeightedRisk, weights_of

LOGGED = "(logged)"
_SURE = 0.975


class LogEvaluation:
    """What `evaluate_log` returns. Printed, it is the answer of `risk-bench evaluate-log`.

    `risk`, `interval`, `effective_size` and `enough_data` are those of the policy; of several, see `summary()`.

    Args:
        measure: The measure.
        estimates: By label; the logging policy's is the last.
        reading: What was read of the table, and what was left out.
        cautions: A sentence for each reason to doubt an estimate.

    Examples:
        >>> log = pd.DataFrame({"arm": ["bus", "car"] * 50, "loss": [20, 10] * 50, "probability": 0.5})
        >>> evaluate_log(log, ["bus", "car"], "mean").summary()["risk"].to_dict()
        {'bus': 20.0, 'car': 10.0, '(logged)': 15.0}
    """

    def __init__(
        self, measure: Measure, estimates: dict[str, WeightedRisk], reading: dict[str, str], cautions: list[str]
    ) -> None:
        self.measure, self.reading, self.cautions, self._estimates = measure, reading, cautions, estimates
        self._verdicts = {
            label: _verdict(each, estimates[LOGGED], len(estimates) - 1) for label, each in estimates.items()
        }

    @property
    def _only(self) -> WeightedRisk:
        if len(self._estimates) > 2:
            raise ValueError("there are several policies; summary() has a row for each")
        return next(iter(self._estimates.values()))

    @property
    def risk(self) -> float:
        """The measure of the policy's losses, over all contexts together."""
        return self._only.risk

    @property
    def interval(self) -> Interval:
        """At 95%; unbounded if the data are too few."""
        return self._only.interval

    @property
    def effective_size(self) -> float:
        """So many decisions of the policy's own would say as much."""
        return self._only.effective_size

    @property
    def enough_data(self) -> bool:
        """Whether the effective size is 30 or more, with 10 of that beyond the measure's level."""
        return self._only.is_enough

    def summary(self) -> pd.DataFrame:
        """A row for each policy, and last one for the policy that made the log.

        The columns are `risk`, `risk_low`, `risk_high`, `effective_size`, the `tail_size` beyond the measure's level,
        `enough_data`, and the `verdict` against the logging policy.
        """
        columns = ["risk", "risk_low", "risk_high", "effective_size", "tail_size", "enough_data", "verdict"]
        rows = [
            (each.risk, *each.interval, each.effective_size, each.tail_size, each.is_enough, self._verdicts[label])
            for label, each in self._estimates.items()
        ]
        return pd.DataFrame(rows, pd.Index(self._estimates, name="policy"), columns)

    def tables(self) -> list[Table]:
        """All that the command prints."""
        summary, header = self.summary(), ["policy", "risk", "95% interval", "effective size", "in the tail", "verdict"]
        rows = [
            [
                str(row.Index),
                risk,
                interval(row.risk_low, row.risk_high) if row.enough_data else "n/a",
                f"{row.effective_size:,.0f}",
                f"{row.tail_size:,.0f}",
                row.verdict,
            ]
            for row, risk in zip(summary.itertuples(), figures(summary["risk"]), strict=True)
        ]
        cautions = [of_sentences("Caution", self.cautions)] * bool(self.cautions)
        return [*of_reading(self.reading), Table(f"Policies under {self.measure!r}", header, rows), *cautions]

    def __repr__(self) -> str:
        return terminal.as_text(self.tables())

    def _repr_html_(self) -> str:
        return page.fragment("", self.tables())


def _verdict(policy: WeightedRisk, logged: WeightedRisk, n_policies: int) -> str:
    """The benefit of the doubt goes against each claim, and the 5% is shared among the policies."""
    if not (policy.is_enough and logged.is_enough) or policy is logged:
        return "" if policy.is_enough else "too few data"
    for word, low, high in (("lower", policy, logged), ("higher", logged, policy)):
        if low.risk < high.risk and np.mean(low.pessimistic < high.flattering) >= 1 - (1 - _SURE) / n_policies:
            return f"{word} than the log's, beyond noise"
    return "within noise of the log's"


def evaluate_log(
    table: str | PathLike[str] | pd.DataFrame,
    policy: Policy | Iterable[Policy] | Mapping[str, Policy],
    risk: Measure | str = DEFAULT_RISK,
    *,
    arm: str | int | None = None,
    loss: Columns = None,
    probability: str | int = "probability",
    context: Columns = None,
    features: Columns = None,
    **options: Any,
) -> LogEvaluation:
    """Estimate the risk that a policy would have had, from decisions that another one made.

    Each row is weighted by the policy's probability of its arm, over the logged one, and the measure is applied to the
    weighted losses, as in [Huang et al. (2021)](https://arxiv.org/abs/2104.08977). A policy that plays what the log
    never could is refused.

    Args:
        table: A path or a frame with a row for each decision, as `Agent.decision_table` gives.
        policy: An arm's name; an agent, which plays what it recommends; or a function from a row's context (None if
            there is none) or its dict of features, to an arm or to a dict of probabilities. Or several: a list, or a
            dict from labels to policies.
        risk: The measure, or its text form.
        arm: The column that names the arm.
        loss: The column of losses.
        probability: The column of the probabilities with which the arms were drawn.
        context: The column of contexts. By default the one called "context", if there is one.
        features: The columns of features. For an agent that has features they are those, unless given.
        options: Others of `read_arms`, such as `reward`, `missing`, `where` or `cluster`.

    Examples:
        >>> log = pd.DataFrame({"arm": ["bus", "car"] * 50, "loss": [20, 10] * 50, "probability": 0.5})
        >>> evaluate_log(log, lambda context: {"bus": 0.2, "car": 0.8}, "mean").risk
        12.0
    """
    measure, policies = as_measure(risk), _labelled(policy)
    agents = {label: each for label, each in policies.items() if isinstance(each, Agent)}
    for agent in agents.values() if context is None and features is None else ():
        context = "context" if agent.problem.contexts else context
        if agent.problem.features and (features := agent.feature_names or features):
            kinds = zip(agent.feature_names, agent.problem.features.categories, strict=False)
            options = {"categories": [name for name, listed in kinds if listed]} | options
    columns = {"arm": arm, "loss": loss, "probability": probability, "context": context, "features": features}
    log, estimates = logs.read(table, columns | options), {}
    for label, each in policies.items():
        try:
            estimates[label] = WeightedRisk(measure, *weights_of(probabilities_of(each, log), log), log)
        except NeverLogged as error:
            raise NeverLogged(f"the policy {label!r} cannot be judged from this log: {error}") from None
    estimates[LOGGED] = WeightedRisk(measure, np.ones(log.losses.size), "", log)
    cautions = [f"The policy {label}: {each.doubt}." for label, each in estimates.items() if each.doubt] + [
        f"{label} seems to have learnt from these very rows, which flatters it; judge it on rows that it has not seen."
        for label, agent in agents.items()
        if _has_seen(agent, log)
    ]
    return LogEvaluation(measure, estimates, log.reading, cautions)


def _labelled(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping) and not is_choice(given):
        pairs = [(str(label), each) for label, each in given.items()]
    else:
        listed = given if isinstance(given, list | tuple) else [given]
        pairs = [(getattr(each, "__name__", str(each)).replace("<lambda>", "policy"), each) for each in listed]
    if len({LOGGED, *dict(pairs)}) <= len(pairs) or not pairs:
        raise ValueError("give one policy or more, with different labels, as a dict from labels to policies")
    return dict(pairs)


def _has_seen(agent: Agent, log: logs.Log) -> bool:
    """Whether its history has the log's last 20 losses in a row, or the log those of its history."""
    ours, theirs = agent.history[1], log.losses
    runs = ((ours, theirs[-20:]), (theirs, ours[-20:]))
    return any(np.unique(run).size > 5 and run.tobytes() in whole.tobytes() for whole, run in runs)
