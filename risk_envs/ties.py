"""When two computed numbers count as equal."""

import numpy as np

from .checks import Flags, Floats, Integers

RELATIVE_TOLERANCE = 1e-12
"""Risks this close differ by rounding alone."""


def at_most(values: Floats, limit: Floats | float) -> Flags:
    """Whether each value is below the limit, or equal to it but for rounding."""
    return values <= limit + RELATIVE_TOLERANCE * np.abs(limit)


def gaps(risks: Floats) -> Floats:
    """How far each risk lies above the lowest; exactly 0 for those that tie with it. Each row counts apart."""
    lowest = np.ascontiguousarray(risks.T).min(axis=0)[..., None]  # NumPy is slow to reduce short rows
    return np.where(at_most(risks, lowest), 0.0, risks - lowest)


def levelled(risks: Floats, errors: Floats) -> Floats:
    """`risks`, where those that differ by no more than their `errors` all take the value of the most exact."""
    groups: list[list[int]] = []
    for arm in risks.argsort(kind="stable").tolist():
        first = groups[-1][0] if groups else arm
        if groups and risks[arm] - risks[first] <= errors[arm] + errors[first]:
            groups[-1].append(arm)
        else:
            groups.append([arm])
    level = risks.copy()
    for group in groups:
        level[group] = risks[min(group, key=errors.__getitem__)]
    return level


def ranks(values: Floats) -> Integers:
    """Each value's place among the distinct values, from 0."""
    order = values.argsort()
    places = np.zeros(values.size, np.int64)
    places[order[1:]] = np.cumsum(~at_most(values[order[1:]], values[order[:-1]]))
    return places


def tail_share(alpha: float) -> float:
    """The most mass that may lie above the alpha-quantile: 1 - alpha, with room for the rounding of summed weights."""
    return 1 - alpha + 1e-9 * min(alpha, 1 - alpha) + 1e-15
