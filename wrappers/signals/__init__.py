"""What a pull costs a learner, given the losses that its arm has shown."""

from .base import Signal
from .estimate import OptimisticEstimate
from .surrogate import Surrogate

SIGNALS: dict[str, type[Signal]] = {"estimate": OptimisticEstimate, "surrogate": Surrogate}

__all__ = ["SIGNALS", "OptimisticEstimate", "Signal", "Surrogate"]
