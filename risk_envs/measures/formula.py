"""Measures whose routine is written so that NumPy can run it and numba can compile it."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..checks import Floats
from .base import Measure

Routine = Callable[[Floats, Floats, Floats], float]
"""The risk of (atoms, weights, parameters)."""

Curve = Callable[[Any, Floats], Any]
"""An elementwise function of (a number or an array, parameters)."""

Lift = Callable[[Any], Any]
"""Makes a helper function callable from a routine: the identity here, and the compiler in `agents`."""


class FormulaMeasure(Measure):
    """Parameters travel in an array, so one compiled routine serves every value of them."""

    def _parameters(self) -> tuple[float, ...]:
        return ()

    @cached_property
    def parameters(self) -> Floats:
        """The numbers that the routine and its curves read."""
        return np.array(self._parameters(), dtype=np.float64)

    @abstractmethod
    def routine(self, lift: Lift) -> Routine:
        """The function that computes the risk. It calls other functions only through `lift`."""

    def risk(self, atoms: Floats, weights: Floats) -> float:
        return float(self.routine(lambda function: function)(atoms, weights, self.parameters))
