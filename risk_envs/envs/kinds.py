"""Which of our environments a user's arms and options ask for."""

import inspect
from collections.abc import Callable, Mapping, Sequence, Sized
from typing import TypeGuard, cast

import numpy as np
from numpy.typing import ArrayLike

from ..arms import Arm
from ..scenarios import Cells
from ..scenarios.feature_arms import FeatureArms
from .base import BanditEnv
from .best_arm import BestArmEnv
from .features import FeatureBanditEnv, FeatureFamily
from .regret import RiskBanditEnv
from .switching import ContextualBanditEnv, DriftingBanditEnv


def environment_class(arms: object, options: Mapping[str, object]) -> Callable[..., BanditEnv]:
    """A dict of sets of arms is contexts, and a list of pairs of such a set and a number is phases."""
    identifies = options.get("budget") is not None or options.get("delta") is not None
    if isinstance(arms, Cells | FeatureArms | FeatureFamily) or options.get("features") is not None:
        if identifies:
            raise ValueError("with features there is no one best arm to name; leave out the budget or the delta")
        return FeatureBanditEnv
    first = next(iter(arms.values() if isinstance(arms, Mapping) else arms if _is_list(arms) else ()), None)
    has_contexts = isinstance(arms, Mapping) and _is_set_of_arms(first)
    has_phases = _is_list(arms) and _is_list(first) and len(first) == 2 and _is_set_of_arms(first[0])
    if identifies and (has_contexts or has_phases):
        raise ValueError("with contexts or phases there is no one best arm to name; leave out the budget or the delta")
    if has_contexts or has_phases:
        return ContextualBanditEnv if has_contexts else DriftingBanditEnv
    return BestArmEnv if identifies else RiskBanditEnv


def first_parameter(kind: Callable[..., BanditEnv]) -> str:
    """What that environment calls its arms."""
    return next(iter(inspect.signature(kind).parameters))


def _is_list(given: object) -> TypeGuard[Sequence[object]]:
    return isinstance(given, list | tuple)


def _is_set_of_arms(given: object) -> bool:
    """And not one arm, nor its losses."""
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        return True
    first = given[0] if _is_list(given) and given else None
    is_law = isinstance(first, Arm) or hasattr(first, "cdf")
    return is_law or (isinstance(first, Sized) and np.ndim(cast(ArrayLike, first)) == 1)
