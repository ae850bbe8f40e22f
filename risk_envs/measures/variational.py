"""Measures that are a minimum of an expectation."""

from abc import abstractmethod

from ..checks import Floats
from .base import Measure


class Variational(Measure):
    """risk(X) = min over v of E surrogate(X, v). So for any v fixed beforehand, the surrogate never flatters an arm."""

    @abstractmethod
    def threshold(self, atoms: Floats, weights: Floats) -> float:
        """The v that attains the minimum."""

    @abstractmethod
    def surrogate(self, loss: float, threshold: float) -> float:
        """What one loss costs at this v."""
