"""Measures that weight each loss by its rank."""

from abc import abstractmethod
from typing import Any

import numpy as np

from ..checks import Floats
from .formula import FormulaMeasure, Lift, Routine


def tail_shares(weights: Floats) -> Floats:
    """The mass at or above each atom, then 0. Summed from the top, so that small shares keep their digits."""
    shares = np.zeros(weights.size + 1)
    shares[:-1] = np.cumsum(weights[::-1])[::-1]
    return shares / shares[0]


class RankDependent(FormulaMeasure):
    """The sum of x_i [g(S_i) - g(S_i+1)], with S_i the mass at or above the atom x_i and g the `distortion`."""

    monotone = True

    @staticmethod
    @abstractmethod
    def distortion(share: Any, parameters: Floats) -> Any:
        """The weight of the worst `share` of the losses: rising, 0 at 0 and 1 at 1."""

    @property
    def curved(self) -> tuple[float, float]:
        """The tail shares between which the distortion bends. Outside them only the mean of the losses matters."""
        return 0.0, 1.0

    @property
    def reach(self) -> float:
        """The tail share beyond which losses have no weight."""
        return 1.0

    def routine(self, lift: Lift) -> Routine:
        shares_of, distortion = lift(tail_shares), lift(self.distortion)

        def risk(atoms: Floats, weights: Floats, parameters: Floats) -> float:
            distorted = distortion(shares_of(weights), parameters)
            return (atoms * (distorted[:-1] - distorted[1:])).sum()

        return risk
