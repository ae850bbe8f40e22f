"""A policy's risk from importance weights, and whether those can bear it."""

import math

import numpy as np
import pandas as pd
from scipy import special

from risk_envs.arms import Finite
from risk_envs.checks import Floats
from risk_envs.measures import Measure
from risk_envs.resampling import FEWEST_CLUSTERS, Resampled, fewest_samples

from .logs import Log
from .policies import NeverLogged

_GROUPS = 2048
_BEYOND_CHANCE = math.log(1e-6)


def weights_of(probabilities: Floats, log: Log) -> Floats:
    """The policy's probability of each row's arm, over the logged one. Raises if it plays what the log never could.

    Otherwise the weights have mean 1, in each situation too, and none exceeds one over the least probability. So
    Chernoff's bound says when their mean is too low for chance.
    """
    for row in np.flatnonzero((log.probabilities == 1) & (probabilities < 1 - 1e-9))[:1]:
        raise NeverLogged(
            f"it may play another arm{log.describe(log.situations[row])}, and the log had no choice but "
            f"{log.arm_names[log.arms[row]]!r}; log with decide(explore=...) above 0"
        )
    weights, least = probabilities / log.probabilities, min(log.probabilities.min(), 0.5)
    for groups in (log.situations, np.zeros_like(log.situations)):
        sizes = np.bincount(groups)
        means = (np.bincount(groups, weights) / sizes).clip(max=1)
        divergences = special.rel_entr(means * least, least) + special.rel_entr(1 - means * least, 1 - least)
        if -(surprises := sizes * divergences).max() + math.log(sizes.size) < _BEYOND_CHANCE:
            where = log.describe(int(surprises.argmax())) * (sizes.size > 1)
            raise NeverLogged(
                f"about {1 - means[surprises.argmax()]:.0%} of its decisions{where} are of arms that the log never "
                "drew there, or else the logged probabilities are not those that were used"
            )
    if not weights.any():
        raise NeverLogged("no row of the log has an arm that it plays there")
    return weights


def effective_size(weights: Floats) -> float:
    """Kish's: so many equally weighted rows would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


class WeightedRisk(Resampled):
    """The rows are resampled in groups that are the same for every policy, so two policies can be compared in pairs.

    Attributes:
        effective_size: Of all the rows.
        tail_size: Of the rows that lie beyond the measure's level; of all, if it has none.
    """

    def __init__(self, measure: Measure, weights: Floats, log: Log) -> None:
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
            and self.clusters >= FEWEST_CLUSTERS
        )

    def _unseen(self, side: int) -> tuple[Floats, float]:
        """Rows of a great weight are rare, so the tail may have shown none of those."""
        losses, size = super()._unseen(side)
        heaviest = self._rows["count"].max()
        return losses, max(size, heaviest, min(self._shortfall, self._most_weight))
