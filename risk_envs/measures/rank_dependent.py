"""Measures that weight each loss by its rank."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arms import Arm
from ..checks import Floats, Integers, Numbers
from ..subclasses import keeps
from .base import CONTAMINATION, Equivariance, Measure
from .formula import Formula
from .rank_limit import tail_shares, true_rank_risk


def rank_sum(values: Floats, distorted: Floats) -> float:
    """The sum of each value times the fall of the distorted tail share across it."""
    return float((values * (distorted[:-1] - distorted[1:])).sum())


def rank_sums(values: Floats, sizes: Integers, distortion: Callable[[Floats], Floats]) -> Floats:
    """`rank_sum` of each row's first `size` values, which are equally likely."""
    distinct, places = np.unique(sizes, return_inverse=True)
    shares = np.maximum(distinct[:, None] - np.arange(values.shape[1] + 1), 0) / distinct[:, None]
    falls = -np.diff(distortion(shares.ravel()).reshape(shares.shape))
    return np.einsum("ij,ij->i", values, falls[places])


class RankDependent(Measure):
    """The sum of x_i [g(S_i) - g(S_i+1)], with S_i the mass at or above the atom x_i and g the `distortion`.

    Attributes:
        kinked: Whether the distortion is two straight pieces, which cost less to compute in place than to call.
        concave: Whether it is, with no valuation: whether the measure is spectral.
    """

    monotone = True
    kinked = concave = False

    @abstractmethod
    def distortion(self, share: Numbers) -> Numbers:
        """The weight of the worst `share` of the losses: rising, 0 at 0 and 1 at 1."""

    def valuation(self, loss: Numbers) -> Numbers:
        """An increasing curve that is applied to the losses first."""
        return loss

    def risk(self, atoms: Floats, weights: Floats) -> float:
        return rank_sum(self.valuation(atoms), self.distortion(tail_shares(weights)))

    def risk_of_rows(self, rows: Floats, sizes: Integers) -> Floats:
        return rank_sums(self.valuation(rows.ravel()).reshape(rows.shape), sizes, self.distortion)

    @property
    def equivariance(self) -> Equivariance | None:
        return Equivariance(1.0, 1) if keeps(self, RankDependent, ["valuation"]) else None

    def influence(self, losses: Floats) -> Floats:
        """Mass at a loss raises the tail share at each step below that loss, and lowers it at each step above."""
        if self.equivariance is None:
            return super().influence(losses)
        shares, steps = np.arange(losses.size - 1, 0, -1) / losses.size, losses[1:] - losses[:-1]
        lowered = self.distortion((1 - CONTAMINATION) * shares)
        rises = steps * (self.distortion((1 - CONTAMINATION) * shares + CONTAMINATION) - lowered)
        return (np.concatenate([[0.0], rises.cumsum()]) + steps @ (lowered - self.distortion(shares))) / CONTAMINATION

    @property
    def curved(self) -> tuple[float, float]:
        """The tail shares between which the distortion bends. Outside them only the mean of the losses matters."""
        return 0.0, 1.0

    @property
    def reach(self) -> float:
        """The tail share beyond which losses have no weight."""
        return 1.0

    @property
    def _curves(self) -> tuple[str, ...]:
        return ("distortion",)

    def as_formula(self) -> Formula | None:
        formula = super().as_formula()
        return formula and replace(
            formula, curves=self._curves, curved=self.curved, reach=self.reach, kinked=self.kinked, concave=self.concave
        )

    def _equally_weighted(self, samples: Floats) -> tuple[Floats, Floats]:
        # Only the tail needs sorting; the body may lie on the highest of its losses.
        body = int(samples.size * (1 - self.reach)) - 1
        if body < 1:
            return super()._equally_weighted(samples)
        atoms = np.sort(np.partition(samples, body - 1)[body - 1 :])
        weights = np.full(atoms.size, 1 / samples.size)
        weights[0] *= body
        return atoms, weights

    def _true_risk(self, arm: Arm) -> float:
        return true_rank_risk(arm, self.distortion, self.valuation)
