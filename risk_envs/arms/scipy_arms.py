"""Any SciPy distribution as an arm."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import stats

from ..checks import Floats
from .base import Arm
from .continuous import Continuous
from .density_table import tabulated_tail
from .families import Gaussian
from .finite import Finite
from .mixture import Mixture
from .scipy_snapshot import Snapshot
from .tails import UPPER, Tail

_MOST_ATOMS = 2**22


def from_scipy(distribution: Any) -> Arm:
    """The arm with the law of a frozen or new-style distribution."""
    if isinstance(distribution, stats.rv_continuous | stats.rv_discrete):
        if distribution.numargs:
            raise ValueError(f"give scipy.stats.{distribution.name} its parameters: {distribution.shapes}")
        distribution = distribution.freeze()
    if isinstance(distribution, stats.Mixture):
        return Mixture(distribution.components, distribution.weights)
    if not hasattr(distribution, "support"):
        raise TypeError(f"{type(distribution).__name__} is not a univariate distribution")
    if isinstance(getattr(distribution, "dist", None), type(stats.poisson_binom)):  # which no copy survives
        low, high = distribution.support()
        return Finite(atoms := np.arange(low, high + 1), distribution.pmf(atoms))
    snapshot = Snapshot(distribution)
    (low, _), law = snapshot.support, snapshot.law
    family = getattr(law, "dist", law)
    if isinstance(family, stats.Normal | type(stats.norm)):
        return Gaussian(law.mean(), math.sqrt(snapshot.variance()))
    if hasattr(family, "xk"):  # rv_discrete(values=...), whose atoms need not be whole numbers
        return Finite(family.xk + (low - family.xk.min()), family.pk)
    if isinstance(family, stats.rv_discrete) or "DiscreteDistribution" in (c.__name__ for c in type(law).__mro__):
        lattice = SciPyLattice(snapshot)
        return lattice.enumerated if snapshot.support[1] - low < _MOST_ATOMS else lattice
    return SciPyContinuous(snapshot)


@dataclass(frozen=True, repr=False)
class _SciPyArm(Arm):
    snapshot: Snapshot

    def __repr__(self) -> str:
        return repr(self.snapshot)

    def sample(self, rng: np.random.Generator, size: int) -> Floats:
        return self.snapshot.sample(rng, size)

    @property
    def support(self) -> tuple[float, float]:
        return self.snapshot.support


class SciPyContinuous(_SciPyArm, Continuous):
    """Moments come from the quantile function, since SciPy's own can be finite where the integral diverges."""

    def cut(self, share: Any, side: int) -> Any:
        return self.snapshot.isf(share) if side == UPPER else self.snapshot.ppf(share)

    def beyond(self, loss: Any, side: int) -> Any:
        return self.snapshot.sf(loss) if side == UPPER else self.snapshot.law.cdf(loss)

    def _tail(self, side: int) -> Tail:
        if math.isfinite(self.support[side == UPPER]):
            return super()._tail(side)
        median, quartile = self.quantile(0.5), float(self.cut(0.25, side))
        tabulated = tabulated_tail(self.snapshot.law.pdf, partial(self.beyond, side=side), median, quartile)
        return tabulated or super()._tail(side)


class SciPyLattice(_SciPyArm):
    """A law on evenly spaced atoms, too many to list."""

    @cached_property
    def enumerated(self) -> Finite:
        """The atoms around the median, as far as their probability is above 0 in floating point, within a limit."""
        law, (low, high) = self.snapshot.law, self.support
        median, reach = float(self.snapshot.ppf(0.5)), 64
        while reach < _MOST_ATOMS and law.pmf(np.array([median - reach, median + reach])).any():
            reach *= 2
        atoms = np.arange(max(low, median - reach), min(high, median + reach) + 0.5)
        weights = law.pmf(atoms)
        if weights[-1] > 0 and atoms[-1] < high:
            weights[-1] += max(1 - weights.sum(), 0)
        return Finite(atoms, weights / weights.sum())

    def expectation(self) -> float:
        return float(self.snapshot.law.mean())

    def variance(self) -> float:
        return self.snapshot.variance()

    def survival(self, loss: float) -> float:
        return self.enumerated.survival(loss)

    def quantile(self, alpha: float) -> float:
        quantile = self.enumerated.quantile(alpha)
        if quantile == self.enumerated.support[1]:
            raise ValueError(f"its {alpha} quantile lies more than {_MOST_ATOMS:,} atoms from its median")
        return quantile

    def excess(self, threshold: float) -> float:
        # The mean accounts exactly for the part of a power tail that was not enumerated.
        return self.enumerated.excess(threshold) + (self.expectation() - self.enumerated.expectation())

    def discretised(self, cells: int) -> tuple[Floats, Floats]:
        return self.enumerated.discretised(cells)

    def _affine(self, shift: float, scale: float) -> Arm:
        if self.enumerated.weights[-1] > 1e-100:
            raise ValueError(f"{self} has too many atoms to be shifted or scaled; use SciPy's loc to shift it")
        return self.enumerated._affine(shift, scale)
