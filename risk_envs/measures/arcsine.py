"""The arcsine band around a sample, whose optimistic edge agents and rewards both read."""

import math

import numpy as np

from ..checks import Floats, Numbers
from .base import Measure
from .rank_limit import tail_shares


def turned(share: Numbers, cosine: float, sine: float) -> Numbers:
    """`share` = sin^2(a) becomes sin^2(a - angle): on that scale a frequency has the same noise everywhere."""
    return np.maximum(np.sqrt(share) * cosine - np.sqrt(1 - share) * sine, 0.0) ** 2


def optimistic_risk(risk: Measure, atoms: Floats, weights: Floats, pulls: int, level: float) -> float:
    """The risk on the optimistic edge of the arcsine band. The mass that the tail loses goes to the lowest loss.

    That may raise a measure that is not monotone, so there the lowest of three laws counts: that edge, the sample,
    and the law in the band that is gathered most closely around its median.
    """
    angle = min(math.sqrt(level / (2 * pulls)), math.pi / 2)
    shares, turn = tail_shares(weights)[1:-1], (math.cos(angle), math.sin(angle))
    laws = [edge := turned(shares, *turn)]
    if not risk.monotone:
        laws += [shares, np.where(shares > 0.5, 1 - turned(1 - shares, *turn), edge)]
    return min(_risk_of(risk, atoms, law) for law in laws)


def _risk_of(risk: Measure, atoms: Floats, shares: Floats) -> float:
    """`shares` is the mass at or above each atom but the lowest."""
    weights = np.concatenate([[1], shares]) - np.concatenate([shares, [0]])
    kept = weights > 0
    return float(risk.risk(atoms[kept], weights[kept]))
