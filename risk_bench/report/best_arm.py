"""The verdict on one set of arms: which has the lowest risk, how sure that is, and on how much data."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk_envs import ties
from risk_envs.arms import Arm
from risk_envs.arms.base import joint_support
from risk_envs.measures import Measure
from risk_envs.resampling import FEWEST_CLUSTERS, Resampled, fewest_samples, probability_of_best

from .. import confounders
from .numbers import figure, figures

_SURE, _MOST_RIVALS, _MOST_NAMED = 0.95, 30, 5


class Limit(NamedTuple):
    """An arm is feasible if its value of the measure is at most this."""

    measure: Measure
    value: float

    def __str__(self) -> str:
        return f"{self.measure!r} <= {self.value:g}"


class BestArm:
    """The `leader` is the arm of lowest risk among those that have enough data, if any has.

    Args:
        samples: The arms' rows of a tidy table, if they came from one.
        others: That table's unused columns, if they are to be checked.
        limit: Only the arms that meet it take part. If none does, all are judged by its measure.

    Attributes:
        arms: By name, the lowest risk first.
        rivals: The arms after the leader. One with few samples is among them, since those flatter it if anything.
        unjudged: The arms with too few samples that seem better than the leader.
        provisos: A sentence on the arms that the limit rules out.
        borderline: The leader, and the arms of lower risk, for which the data leave open whether they meet it.
    """

    def __init__(
        self,
        measure: Measure,
        arms: Mapping[str, Arm],
        samples: pd.DataFrame | None = None,
        others: pd.DataFrame | None = None,
        limit: Limit | None = None,
    ) -> None:
        rows = {} if samples is None or "cluster" not in samples else dict([*samples.groupby("arm", observed=True)])
        extremes, self._limit = joint_support(tuple(arms.values())), limit

        def resampled(by: Measure) -> dict[str, Resampled]:
            risks = dict(zip(arms, by.of_each(arms), strict=True))
            each = {name: Resampled(by, arms[name], at, rows.get(name), extremes) for at, name in enumerate(arms)}
            return {name: each[name] for name in sorted(arms, key=risks.__getitem__)}

        self.measure, self.arms, self._samples, self._others = measure, resampled(measure), samples, others
        self.provisos, self.borderline, size = list[str](), list[str](), sum(arm.size for arm in self.arms.values())
        if limit:
            self._keep_feasible(limit, resampled(limit.measure))
        order = list(self.arms)
        place = next((at for at, name in enumerate(order) if self.arms[name].is_enough), len(order))
        self.unjudged, self.leader = order[:place], order[place] if place < len(order) else None
        self.rivals = [name for name in order[place + 1 :] if self.arms[name].size > 2][:_MOST_RIVALS]
        self.unjudged += [name for name in order[place + 1 :] if self.arms[name].size <= 2]
        self.size = size

    def _keep_feasible(self, limit: Limit, constrained: dict[str, Resampled]) -> None:
        least = np.array([each.risk - limit.measure.rounding_error(each.arm) for each in constrained.values()])
        meets = dict(zip(constrained, ties.at_most(least, limit.value), strict=True))
        for name in self.arms:
            low, high = constrained[name].interval
            self.borderline += [name] * (low < limit.value < high and constrained[name].size < math.inf)
            if meets[name] and self.arms[name].is_enough:
                break
        if not any(meets.values()):
            self.measure, self.arms = limit.measure, constrained
            self.provisos = [f"No arm meets {limit}, so they are judged by that measure."]
        elif failing := [name for name in self.arms if not meets[name]]:
            self.arms = {name: each for name, each in self.arms.items() if meets[name]}
            values = [f"{name} ({figure(constrained[name].risk)})" for name in failing]
            self.provisos = [f"The limit {limit} rules out {_listed(values)}."]

    @cached_property
    def probability(self) -> float:
        """The share of resamples in which the leader beats all its rivals; NaN with no leader, or no rival."""
        if self.leader is None or not self.rivals:
            return math.nan
        return probability_of_best(self.arms[self.leader], [self.arms[name] for name in self.rivals])

    @cached_property
    def findings(self) -> list[str]:
        """What the table's unused columns hide."""
        if self._samples is None or self._others is None:
            return []
        ranked = [self.leader, *self.rivals] if self.leader else list(self.arms)
        return confounders.findings(self._samples, self._others, self.measure, ranked)

    @property
    def is_sure(self) -> bool:
        """Whether the leader wins 95% of the resamples, and no unused column or limit casts doubt on that."""
        return self.probability >= _SURE and not (self.findings or self.borderline)

    @property
    def wins(self) -> str:
        """The `probability`, rounded down. Resamples never show that a winner is certain."""
        if math.isnan(self.probability):
            return "too few samples" if self.unjudged else ""
        return f"{math.floor(100 * self.probability + 1e-9)}%".replace(
            "100%", "over 99%" if self.size < math.inf else "100%"
        )

    def first_two(self) -> list[str]:
        """The leader and its first rival, each with its risk; an empty text for one that is lacking."""
        names = [self.leader, *self.rivals[:1]] if self.leader else []
        texts = figures(self.arms[name].risk for name in names)
        return [*(f"{name} ({text})" for name, text in zip(names, texts, strict=True)), "", ""][:2]

    def doubts(self) -> list[str]:
        """A sentence for each reason not to rely on the leader, beside its `probability`."""
        unsure = [f"The data leave open whether {self._limit} holds for {_listed(self.borderline)}."]
        found = unsure * bool(self.borderline) + self.findings
        if not self.unjudged:
            return found
        needed = f"{fewest_samples(self.measure):,} rows" + f" in {FEWEST_CLUSTERS} clusters" * self._has_clusters
        named = _listed([f"{name} ({self.arms[name].size:,})" for name in self.unjudged])
        return [f"There are too few samples to judge {named}: an arm needs {needed}.", *found]

    def sentences(self) -> list[str]:
        """The whole verdict."""
        return [*self.provisos, *self._on_the_leader()]

    def _on_the_leader(self) -> list[str]:
        if self.leader is None:
            return [f"No arm can be called best under {self.measure!r}.", *self.doubts()]
        leader, (first, second) = self.arms[self.leader], self.first_two()
        rows = f"{leader.size:,} of the {self.size:,} rows" + f", in {leader.clusters:,} clusters" * self._has_clusters
        if not self.rivals:
            only = f"Only {self.leader} can be judged" if self.unjudged else f"{self.leader} is the only arm"
            return [f"{only}. Its risk under {self.measure!r} is {figure(leader.risk)}.", *self.doubts()]
        among = " among the arms with enough data" * bool(self.unjudged)
        lowest = f"{first} has the lowest risk under {self.measure!r}{among}, ahead of {second}."
        if math.isinf(self.size):
            return [lowest if self.probability >= _SURE else f"{first} ties with {second} under {self.measure!r}."]
        noise = "so its lead is beyond noise" if self.probability >= _SURE else "so its lead is within noise"
        return [lowest, f"It has {rows}, and wins {self.wins} of the resamples, {noise}.", *self.doubts()]

    @property
    def _has_clusters(self) -> bool:
        return self._samples is not None and "cluster" in self._samples


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
