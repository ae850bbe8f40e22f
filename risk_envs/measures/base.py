"""What a risk measure is. One routine, the risk of weighted atoms, serves estimates, true values and agents."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..arms import Arm, as_arm
from ..checks import Floats
from ..values import Value
from .interval import Interval, band_interval
from .limit import risk_in_the_limit


class Measure(Value, ABC):
    """A map from loss distributions to numbers. A new one needs only `risk`.

    Attributes:
        monotone: Whether larger losses never lower the risk. Confidence bands and fast sampling rest on this.
    """

    monotone: bool = False

    @abstractmethod
    def risk(self, atoms: Floats, weights: Floats) -> float:
        """The risk of ascending `atoms` with `weights` that sum to 1. Neither is checked, nor may it be changed."""

    def estimate(self, samples: ArrayLike, weights: ArrayLike | None = None) -> float:
        """The risk of a sample. A weight of 2 counts as the sample given twice."""
        atoms = checks.vector("samples", samples)
        if weights is None:
            atoms, shares = self._equally_weighted(atoms)
        else:
            shares = checks.weights("weights", weights, atoms.size)
            order = np.argsort(atoms)
            order = order[shares[order] > 0]
            atoms, shares = atoms[order], shares[order] / shares.max()
            shares /= shares.sum()
        return self._finite(self.risk(atoms, shares), "these samples")

    def of(self, arm: Any) -> float:
        """The true risk of an arm, a SciPy distribution or an array of losses. No sampling goes into it."""
        law = as_arm(arm)
        exact = law.outcomes is not None
        return self._finite(self.risk(*law.discretised(0)) if exact else self._true_risk(law), law)

    def interval(
        self, samples: ArrayLike, confidence: float = 0.95, support: tuple[float, float] = (-math.inf, math.inf)
    ) -> Interval:
        """(low, high), which hold the true risk with at least this confidence, for any law and any sample size.

        An edge that depends on an end of the support is infinite unless that end is given.
        """
        if not self.monotone:
            raise ValueError(f"an interval needs a monotone measure, which {self!r} is not")
        losses, bounds = np.sort(checks.vector("samples", samples)), checks.support(support)
        for extreme in (losses[0], losses[-1]):
            checks.loss(extreme, bounds)
        return band_interval(self.risk, losses, checks.level("confidence", confidence), bounds)

    def holder(self, loss_range: float = math.inf) -> tuple[float, float]:
        """(L, h) such that two laws within `loss_range` differ in risk by at most L W1^h; L is infinite if none do."""
        return self.lipschitz(loss_range), 1.0

    def lipschitz(self, loss_range: float = math.inf) -> float:
        """L such that two laws within `loss_range` differ in risk by at most L W1; infinite if there is none."""
        return math.inf

    def _equally_weighted(self, samples: Floats) -> tuple[Floats, Floats]:
        """Atoms and weights with the risk of these samples."""
        return np.sort(samples), np.full(samples.size, 1 / samples.size)

    def _true_risk(self, arm: Arm) -> float:
        """The risk of an arm with infinitely many outcomes. Measures with a closed form override this."""
        return risk_in_the_limit(self.risk, arm)

    def _finite(self, value: float, subject: Any) -> float:
        if not math.isfinite(value):
            raise ValueError(f"{self!r} of {subject} is infinite or undefined")
        return float(value)

    def __repr__(self) -> str:
        names = getattr(self, "__dataclass_fields__", [name for name in vars(self) if not name.startswith("_")])
        values = {name: getattr(self, name) for name in names}
        shown = (f"{name}={getattr(value, '__name__', None) or repr(value)}" for name, value in values.items())
        return f"{type(self).__name__}({', '.join(shown)})"
