"""Numbers as text."""

import math
from collections.abc import Iterable

_MOST_DIGITS = 12


def figure(value: float, digits: int = 4) -> str:
    """So many significant digits, or all of the whole ones."""
    if math.isnan(value):
        return "n/a"
    if 1000 <= abs(value) < 1e12:
        return f"{value:,.{max(digits - len(str(int(abs(value)))), 0)}f}"
    return f"{value:.{digits}g}"


def figures(values: Iterable[float]) -> list[str]:
    """Each with the digits that it takes to tell them all apart, but for rounding errors.

    >>> figures([100.01, 100.04, 7])
    ['100.01', '100.04', '7']
    """
    listed = list(values)
    distinct = len({figure(value, _MOST_DIGITS) for value in listed})
    tries = ([figure(value, digits) for value in listed] for digits in range(4, _MOST_DIGITS + 1))
    return next(texts for texts in tries if len(set(texts)) >= distinct)


def interval(low: float, high: float) -> str:
    """Both ends of an interval."""
    return "n/a" if math.isnan(low) else " to ".join(figures([low, high]))
