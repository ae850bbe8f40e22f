"""When two computed numbers count as equal."""

import numpy as np

from .checks import Floats

RELATIVE_TOLERANCE = 1e-12
"""Risks this close differ by rounding alone."""


def gaps(risks: Floats) -> Floats:
    """How far each risk lies above the lowest; exactly 0 for those that tie with it."""
    lowest = risks.min()
    return np.where(risks - lowest <= RELATIVE_TOLERANCE * abs(lowest), 0.0, risks - lowest)


def tail_share(alpha: float) -> float:
    """The most mass that may lie above the alpha-quantile: 1 - alpha, with room for the rounding of summed weights."""
    return 1 - alpha + 1e-9 * min(alpha, 1 - alpha) + 1e-15
