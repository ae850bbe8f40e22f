"""Measures that weight each loss by its rank."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from ..arms import Arm
from ..checks import Floats
from .formula import FormulaMeasure, Lift, Routine
from .rank_limit import tail_shares, true_rank_risk


def rank_sum(values: Floats, distorted: Floats) -> float:
    """The sum of each value times the fall of the distorted tail share across it."""
    return (values * (distorted[:-1] - distorted[1:])).sum()


def _unchanged(loss: Any, parameters: Floats) -> Any:
    return loss


class RankDependent(FormulaMeasure):
    """The sum of x_i [g(S_i) - g(S_i+1)], with S_i the mass at or above the atom x_i and g the `distortion`."""

    monotone = True
    gain_distortion: ClassVar[Any] = None
    """Where negative values have weights of their own: the weight of the lowest `share` of the losses."""

    @staticmethod
    @abstractmethod
    def distortion(share: Any, parameters: Floats) -> Any:
        """The weight of the worst `share` of the losses: rising, 0 at 0 and 1 at 1."""

    @property
    def valuation(self) -> Any:
        """An increasing curve that is applied to the losses first, if any."""
        return None

    @property
    def curved(self) -> tuple[float, float]:
        """The tail shares between which the distortion bends. Outside them only the mean of the losses matters."""
        return 0.0, 1.0

    @property
    def reach(self) -> float:
        """The tail share beyond which losses have no weight."""
        return 1.0

    def routine(self, lift: Lift) -> Routine:
        shares_of, total = lift(tail_shares), lift(rank_sum)
        distortion, value = lift(self.distortion), lift(self.valuation or _unchanged)

        def risk(atoms: Floats, weights: Floats, parameters: Floats) -> float:
            return total(value(atoms, parameters), distortion(shares_of(weights), parameters))

        return risk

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
        value = self.valuation or _unchanged
        return true_rank_risk(
            arm, lambda share: self.distortion(share, self.parameters), lambda loss: value(loss, self.parameters)
        )
