"""How far a sample's risk may lie from the truth: the Bayesian bootstrap, with one loss that the sample has not shown.

The share 1 / (N + 1) of a law lies beyond its N samples, and a plain bootstrap takes it to be empty. Here each resample
has one more loss there, drawn from a Pareto tail that is fitted to the sqrt(N) most extreme ones. Where rows
come in clusters, the clusters stand in the place of the samples.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from . import ties
from .arms import Arm
from .checks import Floats
from .measures import Measure
from .measures.interval import Interval

RESAMPLES = 500
FEWEST_CLUSTERS = 10
_FEWEST, _FEWEST_IN_THE_TAIL = 30, 10
_CELLS = 4096
_DEPTHS = (np.arange(RESAMPLES) + 0.5) / RESAMPLES  # of the unseen losses, within the tail beyond the sample


def fewest_samples(measure: Measure) -> int:
    """For any verdict: 30, and 10 in the tail beyond the measure's level."""
    return max(_FEWEST, math.ceil(round(_FEWEST_IN_THE_TAIL / (1 - getattr(measure, "alpha", 0)), 6)))


class Resampled:
    """An arm's risk under resampling. An arm that is no sample has its exact risk every time.

    Args:
        stream: Tells its random weights from another arm's.
        rows: Its rows of a tidy table, if they come in clusters. A cluster has one weight, in every arm.
        extremes: The lowest and the highest loss of any arm, for a sample that shows no tail of its own.
    """

    def __init__(
        self,
        measure: Measure,
        arm: Arm,
        stream: int = 0,
        rows: Any = None,
        extremes: tuple[float, float] | None = None,
    ) -> None:
        self.measure, self.arm, self._stream, self._rows = measure, arm, stream, rows
        self.risk, self._extremes = measure.of(arm), extremes or arm.support
        self.size = math.inf if arm.counts is None else int(arm.counts.sum())
        self.clusters = self.size if rows is None else rows["cluster"].nunique()
        self.is_enough = self.size >= fewest_samples(measure) and self.clusters >= FEWEST_CLUSTERS

    @cached_property
    def interval(self) -> Interval:
        """At 95%; unbounded if the samples are too few."""
        if not self.is_enough:
            return Interval(-math.inf, math.inf)
        return Interval(float(np.quantile(self.flattering, 0.025)), float(np.quantile(self.pessimistic, 0.975)))

    @cached_property
    def flattering(self) -> Floats:
        """The draws whose unseen loss is a low one."""
        return self.draws(-1)

    @cached_property
    def pessimistic(self) -> Floats:
        """The draws whose unseen loss is a high one."""
        return self.draws(1)

    def draws(self, side: int, at_least: Floats | float = -math.inf) -> Floats:
        """With the unseen loss above all others (`side` 1) or below them (-1)."""
        if self.arm.counts is None:
            return np.full(RESAMPLES, self.risk)
        rng = np.random.default_rng(self._stream if self._rows is None else 0)
        atoms, counts, starts = _gathered(self.arm, self._unread())
        seen = rng.gamma(counts, size=(RESAMPLES, counts.size)) if self._rows is None else self._by_cluster(starts)
        (unseen, size), place = self._unseen(side), counts.size if side > 0 else 0
        weights = np.insert(seen, place, size * rng.exponential(size=RESAMPLES), axis=1)
        weights /= weights.sum(axis=1, keepdims=True)
        losses, risks = np.insert(atoms, place, 0), np.empty(RESAMPLES)
        for draw, loss in enumerate(np.maximum(unseen, at_least)):
            losses[place] = loss
            risks[draw] = self.measure.risk(losses, weights[draw])
        risks += self.risk - self.measure.risk(atoms, counts / counts.sum())
        if self._rows is not None:  # as Student's law widens the normal one
            freedom = max(self.clusters - 1, 1)
            risks = risks.mean() + (risks - risks.mean()) * np.sqrt(freedom / rng.chisquare(freedom, RESAMPLES))
        return risks

    def against(self, leader: "Resampled") -> Floats:
        """Its draws as a rival: flattering, but an unseen cluster is bad for both as far as clusters move both."""
        if self._rows is None or leader._rows is None:
            return self.flattering
        ours, theirs = (rows.groupby("cluster", observed=True)["loss"].mean() for rows in (self._rows, leader._rows))
        with np.errstate(invalid="ignore"):
            correlation = ours.corr(theirs, min_periods=FEWEST_CLUSTERS)
        shared = np.random.default_rng([0, 2]).random(RESAMPLES) ** 0.25 < correlation
        return np.where(shared, self.pessimistic, self.flattering) if shared.any() else self.flattering

    def _unread(self) -> float:
        """The share of the lowest losses that no resample brings within the measure's reach."""
        formula = self.measure.as_formula()
        reach = formula.reach if formula else 1.0
        return 1 - (math.sqrt(reach) + 5 / math.sqrt(self.clusters)) ** 2

    def _by_cluster(self, starts: Floats) -> Floats:
        rows = self._rows
        cells, clusters = starts.searchsorted(rows["loss"], "right") - 1, rows["cluster"].array.codes.astype(int)
        counts = rows["count"].to_numpy(float) if "count" in rows else np.ones(len(rows))
        table = sparse.csr_array((counts, (cells, clusters % _CELLS)), (starts.size, _CELLS))  # merged if very many
        return (table @ np.random.default_rng([0, 1]).exponential(size=(_CELLS, RESAMPLES))).T

    def _unseen(self, side: int) -> tuple[Floats, float]:
        """The unseen losses, by Hill's estimate of the tail's index; and how many rows such a loss comes in."""
        number, size = max(math.isqrt(int(self.clusters)), 3) + 1, 1.0
        if self._rows is None:
            atoms, counts = self.arm.discretised(0)[0][::-side], np.asarray(self.arm.counts)[::-side]
            extreme = np.repeat(atoms[:number], np.minimum(counts[:number], number))[:number]
        else:
            signed = side * self._rows["loss"]
            extreme = (
                side * signed.groupby(self._rows["cluster"].array, observed=True).max().nlargest(number).to_numpy()
            )
            beyond = self._rows[signed >= side * extreme[-1]]
            size = np.sum(beyond.get("count", len(beyond))) / beyond["cluster"].nunique()
        distances = side * (extreme - self.arm.quantile(0.5))
        if distances[0] == 0:
            return np.full(RESAMPLES, self._extremes[side > 0]), size
        index = np.log(distances[:-1] / distances[-1]).mean() if distances[-1] > 0 else 0.0
        return extreme[0] + side * distances[0] * (_DEPTHS ** -min(index, 1) - 1), size


def _gathered(arm: Arm, unread: float) -> tuple[Floats, Floats, Floats]:
    """Cells' means, counts and lowest losses. A large sample's body is gathered into cells; its tails are not."""
    atoms, counts = arm.discretised(0)[0], np.asarray(arm.counts, np.float64)
    ranks, starts = np.cumsum(counts) - counts / 2, np.arange(atoms.size)
    if atoms.size > _CELLS:
        odds = np.linspace(-1, 1, _CELLS) * math.log(2 * counts.sum())
        starts = ranks[:-1].searchsorted(counts.sum() / (1 + np.exp(-odds)))
    starts = np.union1d([0], starts[ranks[starts] + counts[starts] / 2 >= unread * counts.sum()])
    totals = np.add.reduceat(counts, starts)
    means = atoms[starts] if starts.size == atoms.size else np.add.reduceat(atoms * counts, starts) / totals
    return means, totals, atoms[starts]


def probability_of_best(leader: Resampled, rivals: Sequence[Resampled]) -> float:
    """The share of resamples in which the leader stays the best, with the benefit of the doubt going to its rivals."""
    borrowed = _tail_of(max(rivals, key=lambda rival: rival.size), leader)
    draws = np.array([leader.draws(1, at_least=borrowed), *(rival.against(leader) for rival in rivals)])
    best = ties.at_most(draws, draws.min(axis=0))
    return float((best[0] / best.sum(axis=0)).mean())


def _tail_of(rival: Resampled, leader: Resampled) -> Floats | float:
    """A larger sample shows what rare losses the leader's may have missed, in proportion to their spreads."""
    if rival.arm.counts is None or leader.arm.counts is None:
        return -math.inf
    atoms, weights = rival.arm.discretised(0)
    tail = atoms[-1 - np.cumsum(weights[:0:-1]).searchsorted(_DEPTHS / (leader.size + 1))]
    own, theirs = (each.arm.quantile(0.75) - each.arm.quantile(0.25) for each in (leader, rival))
    return leader.arm.quantile(0.5) + (tail - rival.arm.quantile(0.5)) * (own / theirs if own < theirs else 1)
