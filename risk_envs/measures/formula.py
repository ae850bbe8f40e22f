"""Measures whose routine is written so that NumPy can run it and numba can compile it."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..checks import Floats
from .base import Measure
from .user_curve import UserCurve

Routine = Callable[[Floats, Floats, Floats], float]
"""The risk of (atoms, weights, parameters)."""

Lift = Callable[[Any], Any]
"""Makes a helper function callable from a routine: `as_it_is` here, and the compiler in `agents`."""


def as_it_is(function: Any) -> Any:
    """The `Lift` for running a routine in NumPy."""
    return function


class FormulaMeasure(Measure):
    """Parameters travel in an array, so one compiled routine serves every value of them."""

    def _parameters(self) -> tuple[float, ...]:
        return ()

    @property
    def user_curves(self) -> tuple[UserCurve, ...]:
        """The functions that the user gave, which the routine calls."""
        return vars(self).get("_curves", ())

    @cached_property
    def parameters(self) -> Floats:
        """The numbers that the routine and its curves read."""
        return np.array(self._parameters(), dtype=np.float64)

    @abstractmethod
    def routine(self, lift: Lift) -> Routine:
        """The function that computes the risk. It calls other functions only through `lift`."""

    def risk(self, atoms: Floats, weights: Floats) -> float:
        return float(self.routine(as_it_is)(atoms, weights, self.parameters))
