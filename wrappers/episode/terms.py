"""The terms that an episode is played on, and what it observes and is paid under them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, cast

import numpy as np

from risk_envs.checks import Numbers
from risk_envs.measures.variational import Variational

from ..signals.surrogate import LARGEST_COST

LARGEST_MARGIN = 20.0


@dataclass(frozen=True)
class Terms(Generic[Numbers]):
    """They are fixed when an episode begins. Until the totals have shown a spread, `spread` and `scale` are infinite.

    Attributes:
        threshold: The v of the measure's expression.
        spread: The spread of recent totals, and so the unit of what is observed.
        scale: The spread of the expression at this threshold, and so the unit of the rewards.
    """

    threshold: Numbers
    spread: Numbers
    scale: Numbers

    def __iter__(self) -> Iterator[Numbers]:
        return iter((self.threshold, self.spread, self.scale))

    def margin(self, total: Numbers, zoom: float) -> Numbers:
        """How far a total lies below the threshold. Far out it grows as a logarithm, to suit a network."""
        margin = np.arcsinh(zoom * (self.threshold - total) / self.spread)
        return np.minimum(np.maximum(margin, -LARGEST_MARGIN), LARGEST_MARGIN)

    def final_cost(self, risk: Variational, total: Numbers) -> Numbers:
        """The expression of an episode that ends with this total, less that at the threshold."""
        excess = risk.surrogate(total, self.threshold) - risk.surrogate(self.threshold, self.threshold)
        return np.minimum(excess, LARGEST_COST * self.scale) / self.scale

    def cost_so_far(self, risk: Variational, total: Numbers) -> Numbers:
        """As `final_cost`, with the total kept near the threshold.

        Any function would do, since the steps' differences cancel. Far out, where an episode may well begin, a square
        or an exponential would drown the end in rewards that no action changes.
        """
        reach = self.spread * (1 if risk.explosive else 4)
        near = np.minimum(np.maximum(total, self.threshold - reach), self.threshold + reach)
        return self.final_cost(risk, cast(Numbers, near))
