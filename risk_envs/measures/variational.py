"""Measures that are a minimum of an expectation."""

from abc import abstractmethod

from ..checks import Numbers
from ..subclasses import supersedes
from .base import Measure
from .formula import CURVES


class Variational(Measure):
    """risk(X) = min over v of E surrogate(X, v). So for any v fixed beforehand, the surrogate never flatters an arm."""

    @property
    @abstractmethod
    def threshold(self) -> Measure:
        """The statistic of X whose value is the best v."""

    @abstractmethod
    def surrogate(self, loss: Numbers, threshold: Numbers) -> Numbers:
        """What a loss costs at this v."""


def as_variational(measure: Measure) -> Variational | None:
    """The measure, if it has a surrogate. Its parent's does not hold for a subclass with another formula."""
    changed = (supersedes(type(measure), part, "surrogate") for part in ("risk", *CURVES))
    return measure if isinstance(measure, Variational) and not any(changed) else None
