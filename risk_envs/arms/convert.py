"""Whatever may stand as an arm, as an `Arm`."""

import numbers
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .. import checks
from .base import Arm
from .finite import Empirical


def as_arm(arm: Any) -> Arm:
    """One of our arms, any SciPy distribution, or an array of observed losses."""
    if isinstance(arm, Arm):
        return arm
    if any(kind.__module__.startswith("scipy.stats") for kind in type(arm).__mro__):
        from .scipy_arms import from_scipy  # scipy.stats is slow to import

        return from_scipy(arm)
    if isinstance(arm, numbers.Real):
        raise TypeError(f"the number {arm} is no distribution; write Constant({arm}) for a sure loss")
    if isinstance(arm, str) or not hasattr(arm, "__len__"):
        raise TypeError(f"expected an Arm, a SciPy distribution or an array of losses, not {arm!r}")
    return Empirical(arm)


def as_arms(arms: Any) -> dict[str, Arm]:
    """Arms by name, from a dict or from a list, whose arms are named by their positions."""
    if isinstance(arms, str) or not hasattr(arms, "__len__") or hasattr(arms, "columns"):
        raise TypeError(f"arms must be a list of arms or a dict from names to arms, not a {type(arms).__name__}")
    if len(arms) == 0:
        raise ValueError("no arms were given: at least one is needed")
    checks.integer("the number of arms", len(arms), 1, checks.MAX_ARMS)
    converted = {}
    for name, arm in arms.items() if isinstance(arms, Mapping) else enumerate(arms):
        if str(name) in converted:
            raise ValueError(f"two arms are named {str(name)!r}")
        with naming_arm(name):
            converted[str(name)] = as_arm(arm)
    return converted


@contextmanager
def naming_arm(name: Any) -> Iterator[None]:
    """Put the arm's name in front of any complaint about it."""
    try:
        yield
    except (ValueError, TypeError) as error:
        error.args = (f"arm {name!r}: {error}",)
        raise
