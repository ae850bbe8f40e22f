"""Checks of users' arguments. Each returns the plain value, or raises an error that names the cause."""

import math
import numbers
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

MAX_ARMS = 10_000
MAX_OUTCOMES = 1000
MAX_HORIZON = 100_000_000


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, closed: bool = False) -> float:
    """A finite number between `low` and `high`, which are themselves allowed only if `closed`."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    plain = float(value)
    if not math.isfinite(plain):
        raise ValueError(f"{name} must be finite, not {plain}")
    if not (low <= plain <= high if closed else low < plain < high):
        if high == math.inf:
            allowed = f"at least {low:g}" if closed else f"above {low:g}"
        else:
            allowed = f"in [{low:g}, {high:g}]" if closed else f"in ({low:g}, {high:g})"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return plain


def level(name: str, value: Any) -> float:
    """A probability strictly between 0 and 1, with a hint for those who give a percentage."""
    if 1 < number(name, value) < 100:
        raise ValueError(f"{name} must be in (0, 1), not {value}; for {value}% write {value / 100:g}")
    return number(name, value, 0, 1)


def integer(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """A whole number from `low` to `high`."""
    try:
        whole = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not low <= whole <= high:
        allowed = f"at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be {allowed}, not {whole}")
    return whole


def vector(name: str, values: ArrayLike) -> Floats:
    """A flat, non-empty array of finite numbers."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} hold masked values; drop or fill them first")
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a flat list of numbers: {error}") from None
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} are empty: at least one is needed")
    if not np.isfinite(array).all():
        first = int(np.argmin(np.isfinite(array)))
        raise ValueError(f"{name} must be finite, but number {first} is {array[first]} (NaN and inf are never dropped)")
    return array


def weights(name: str, values: ArrayLike, size: int) -> Floats:
    """`size` non-negative numbers, not all zero."""
    array = vector(name, values)
    if array.size != size:
        raise ValueError(f"{size} {name} are needed, not {array.size}")
    if array.min() < 0 or array.max() == 0:
        raise ValueError(f"{name} must not be negative or all zero")
    return array


def probabilities(name: str, values: ArrayLike, size: int) -> Floats:
    """`size` weights that sum to 1."""
    array = weights(name, values, size)
    if abs(array.sum() - 1) > 1e-9:
        raise ValueError(f"{name} must sum to 1, not {array.sum():.10g}")
    return array / array.sum()


def support(bounds: Any) -> tuple[float, float]:
    """A pair (lowest, highest) of losses; either may be infinite."""
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        raise ValueError(f"support must be a pair (lowest, highest), not {bounds!r}") from None
    if not low <= high or low == math.inf or high == -math.inf:
        raise ValueError(f"support must run from a lowest to a highest loss, not {bounds!r}")
    return low, high


def loss(value: Any, bounds: tuple[float, float]) -> float:
    """A finite loss inside the declared support."""
    plain = value if type(value) is float and math.isfinite(value) else number("a loss", value)
    if not bounds[0] <= plain <= bounds[1]:
        raise ValueError(f"the loss {plain} lies outside the declared support {bounds}")
    return plain
