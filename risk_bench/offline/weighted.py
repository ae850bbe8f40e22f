"""A policy's risk from importance weights, and whether those can bear it."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy import special

from risk_envs.arms import Finite
from risk_envs.checks import Floats, Integers
from risk_envs.measures import Measure
from risk_envs.resampling import FEWEST_CLUSTERS, Resampled, fewest_samples

from .logs import Log
from .policies import NeverLogged

_GROUPS, _PARTS = 2048, 10
_DOUBTFUL, _BEYOND_CHANCE = math.log(0.05), math.log(1e-5)


def weights_of(probabilities: Floats, log: Log) -> tuple[Floats, str]:
    """The policy's probability of each row's arm over the logged one; and any doubt that the log could play it all.

    If it could, the weights have mean 1 in any group of rows, and none exceeds one over the least probability. So
    Chernoff's bound says when their mean is too low for chance. Far too low is refused.
    """
    if (forced := np.flatnonzero((log.probabilities == 1) & (probabilities < 1 - 1e-9))).size:
        raise NeverLogged(
            f"in {forced.size:,} of the {probabilities.size:,} rows the log had no choice, "
            "and it may play another arm, as"
            f"{log.describe(log.situations[forced[0]])} in place of {log.arm_names[log.arms[forced[0]]]!r}; "
            "log with decide(explore=...) above 0, or judge it on the rows whose probability is below 1"
        )
    weights, doubt = probabilities / log.probabilities, ""
    if not weights.any():
        raise NeverLogged("no row of the log has an arm that it plays there")
    chance, shortfall, where = min(_least_likely(weights, log, *each) for each in _groupings(log))
    if (chance := chance + math.log(2 + log.observed.shape[1])) < _DOUBTFUL:
        doubt = (
            f"about {shortfall:.0%} of its decisions{where} seem to be of arms that the log never drew there, "
            "or else the logged probabilities are not those that were used"
        )
    if chance < _BEYOND_CHANCE:
        raise NeverLogged(doubt)
    return weights, doubt


def _groupings(log: Log) -> Iterator[tuple[Integers, Callable[[int], str]]]:
    """Each row's group, and the words for a row's. An arm may have been lacking anywhere, for a time, or somewhere."""
    size = log.losses.size
    yield np.zeros(size, np.int64), lambda row: ""
    yield np.arange(size) * _PARTS // size, lambda row: f" in the tenth of the log that begins at its row {row + 1:,}"
    if not log.has_features:
        yield log.situations, lambda row: log.describe(log.situations[row])
    for name, column in log.observed.items() if log.has_features else ():
        codes = pd.factorize(column.values, sort=True)[0][log.situations]
        if column.dtype.kind == "f":
            codes = (np.bincount(codes).cumsum() - 1)[codes] * _PARTS // size
        yield codes, lambda row, name=name, column=column: f" where {name} is about {column.iloc[log.situations[row]]}"  # type: ignore[misc]


def _least_likely(weights: Floats, log: Log, groups: Integers, words: Callable[[int], str]) -> tuple[float, float, str]:
    """For the group whose weights fall shortest: the log of a bound on that chance, their shortfall, and its name."""
    sizes, least = np.bincount(groups), np.ones(groups.max() + 1)
    np.minimum.at(least, groups, log.probabilities)
    # A group's own least probability counts only if it has rows enough to have shown a lower one of the log's.
    lowest = min(log.probabilities.min(), 0.5)
    least = np.where(sizes * lowest >= 5, least.clip(max=0.5), lowest)
    means = (np.bincount(groups, weights) / sizes.clip(1)).clip(max=1)
    surprises = sizes * (special.rel_entr(means * least, least) + special.rel_entr(1 - means * least, 1 - least))
    worst = int(surprises.argmax())
    return (
        math.log(np.count_nonzero(sizes)) - surprises[worst],
        1 - means[worst],
        words(int((groups == worst).argmax())),
    )


def effective_size(weights: Floats) -> float:
    """Kish's: so many equally weighted rows would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


class WeightedRisk(Resampled):
    """The rows are resampled in groups that are the same for every policy, so two policies can be compared in pairs.

    Attributes:
        doubt: Why the log may not cover the policy, if there is a reason. The data then count as too few.
        effective_size: Of all the rows.
        tail_size: Of the rows that lie beyond the measure's level; of all, if it has none.
    """

    def __init__(self, measure: Measure, weights: Floats, doubt: str, log: Log) -> None:
        self.doubt = doubt
        is_used, self._most_weight = weights > 0, 1 / log.probabilities.min()
        groups = np.random.default_rng(0).permutation(weights.size) % _GROUPS if log.clusters is None else log.clusters
        self._shortfall, losses, weights = weights.size - weights.sum(), log.losses[is_used], weights[is_used]
        arm = Finite(losses, weights / weights.sum())
        arm.counts = arm.weights * weights.sum()
        rows = pd.DataFrame(
            {
                "loss": losses,
                "count": weights,
                "cluster": pd.Categorical.from_codes(groups[is_used], range(groups.max() + 1)),
            }
        )
        super().__init__(measure, arm, rows=rows, extremes=(log.losses.min(), log.losses.max()))
        self.effective_size, alpha = effective_size(weights), getattr(measure, "alpha", 0)
        self.tail_size = effective_size(weights[losses >= arm.quantile(alpha)]) if alpha else self.effective_size
        self.clusters = min(self.clusters, self.effective_size)
        is_tail_seen = self.tail_size >= fewest_samples(measure) * (1 - alpha) * (1 - 1e-9)
        self.is_enough = (
            self.effective_size >= fewest_samples(measure) * (1 - 1e-9)
            and is_tail_seen
            and not doubt
            and self.clusters >= FEWEST_CLUSTERS
        )

    def _unseen(self, side: int) -> tuple[Floats, float]:
        """Rows of a great weight are rare, so the tail may have shown none of those."""
        losses, size = super()._unseen(side)
        heaviest = self._rows["count"].max()
        return losses, max(size, heaviest, min(self._shortfall, self._most_weight))
