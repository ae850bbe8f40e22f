"""A finite-sample confidence interval for any monotone measure, from a band around the whole distribution function."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from ..checks import Floats

_STAND_INS = (1e100, 1e120)


class Interval(NamedTuple):
    low: float
    high: float


def band_interval(
    risk: Callable[[Floats, Floats], float], losses: Floats, confidence: float, support: tuple[float, float]
) -> Interval:
    """The risks of the band's two edges, for ascending `losses`.

    The mass at or above the c-th highest of N losses is at least a Beta(c, N + 1 - c) variate, ties or not; the same
    holds from below. The error is shared among both edges and the ranks used, which lie half a standard error apart.
    """
    size = losses.size
    angles = np.linspace(0, math.pi / 2, math.ceil(2 * math.pi * math.sqrt(size)))
    counts = np.unique(np.clip(np.round(size * np.sin(angles) ** 2), 1, size).astype(np.int64))
    certain = special.betaincinv(counts, size + 1 - counts, (1 - confidence) / (2 * counts.size))
    weights = np.diff(certain, prepend=0, append=1)

    def lower_edge(end: float) -> float:
        return risk(np.append(losses[size - counts], end)[::-1], weights[::-1])

    def upper_edge(end: float) -> float:
        return risk(np.append(losses[counts - 1], end), weights)

    return Interval(_at_the_end(lower_edge, support[0]), _at_the_end(upper_edge, support[1]))


def _at_the_end(edge: Callable[[float], float], end: float) -> float:
    """At an infinite end the edge is infinite too, unless the measure does not care how far out that mass lies."""
    if math.isfinite(end):
        return float(edge(end))
    with np.errstate(all="ignore"):
        far, farther = (edge(math.copysign(stand_in, end)) for stand_in in _STAND_INS)
    return float(far) if math.isclose(far, farther, rel_tol=1e-12) else end
